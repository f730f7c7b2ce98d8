"""Sparse tensors, and products of them that are expanded only where an operation needs it.

Without noise, every level is the truth table times one tensor for each variable, so it costs two
short vectors however large the table is.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from exactrsa.core import graph
from exactrsa.core.graph import ONE, Node
from exactrsa.core.labels import AxisLabels
from exactrsa.factors.contraction import choose_elimination, plan_contraction
from exactrsa.factors.sparsity import SCALAR_PATTERN, SparsityPattern, Variables, join_patterns
from exactrsa.factors.vector_sums import SumIndices, sum_products
from exactrsa.factors.vectors import (
    InterpreterMethod,
    LazyVector,
    concatenate_vectors,
    gather_entries,
    make_constant_vector,
    map_entries,
)


class SparseTensor(NamedTuple):
    """Values at the coordinates of `pattern`, and 0 elsewhere. Without a `vector`, each is 1."""

    pattern: SparsityPattern
    vector: LazyVector | None = None

    @property
    def values(self) -> LazyVector:
        """The vector, with explicit ones if there is none."""
        if self.vector is None:
            return gather_entries(make_constant_vector([ONE]), [0] * self.pattern.size)
        return self.vector

    def gather_values(self, pattern: SparsityPattern) -> LazyVector:
        """Return the values at the coordinates of `pattern`, which all lie in this tensor's."""
        if pattern is self.pattern:
            return self.values
        return gather_entries(self.values, pattern.find_indices_in(self.pattern))

    def reindex_to(self, pattern: SparsityPattern) -> SparseTensor:
        """Return the tensor on `pattern`, whose coordinates all lie in this tensor's."""
        return SparseTensor(pattern, None if self.vector is None else self.gather_values(pattern))

    def fill_missing(self, pattern: SparsityPattern, value: Node) -> SparseTensor:
        """Return the tensor on `pattern`, with `value` where it had no entry."""
        if pattern.filter_by(self.pattern) is pattern:
            return self.reindex_to(pattern)
        padded = concatenate_vectors([self.values, make_constant_vector([value])])
        indices = [
            self.pattern.size if index is None else index
            for index in pattern.find_indices_in(self.pattern)
        ]
        return SparseTensor(pattern, gather_entries(padded, indices))

    def map_values(self, method: InterpreterMethod, *parameters: int) -> SparseTensor:
        return SparseTensor(self.pattern, map_entries(method, self.values, None, *parameters))


type TensorProduct = tuple[SparseTensor, ...]  # no two of its tensors have the same variables


def make_scalar_tensor(value: Node) -> SparseTensor:
    return SparseTensor(SCALAR_PATTERN, make_constant_vector([value]))


def compute_support(tensors: Iterable[SparseTensor]) -> SparsityPattern:
    """Return the coordinates at which the product of `tensors` has an entry."""
    return join_patterns([tensor.pattern for tensor in tensors])


def combine_factors(*groups: Iterable[SparseTensor]) -> TensorProduct:
    """Return the product of all tensors. Only those with the same variables are multiplied."""
    by_variables: dict[Variables, SparseTensor] = {}
    for group in groups:
        for tensor in group:
            if tensor.vector is None and tensor.pattern.is_full:
                continue
            variables = tensor.pattern.variables
            earlier = by_variables.get(variables)
            if earlier is not None:
                tensor = _multiply_all((earlier, tensor))
            by_variables[variables] = tensor
    return tuple(by_variables.values())


def expand_product(tensors: Sequence[SparseTensor]) -> SparseTensor:
    """Return the product of `tensors` as one tensor."""
    return tensors[0] if len(tensors) == 1 else _multiply_all(_absorb_subsets(tensors))


def _multiply_all(tensors: Sequence[SparseTensor]) -> SparseTensor:
    pattern = compute_support(tensors)
    vector = scalar = None
    for tensor in tensors:
        if tensor.vector is None:
            continue
        if scalar is None and tensor.pattern.size == 1 < pattern.size:
            scalar = tensor.vector
        elif vector is None:
            vector = tensor.gather_values(pattern)
        else:
            vector = map_entries("mul", vector, tensor.gather_values(pattern))
    if scalar is None:
        return SparseTensor(pattern, vector)
    if vector is None:
        return SparseTensor(pattern, gather_entries(scalar, [0] * pattern.size))
    return SparseTensor(pattern, map_entries("mul", vector, scalar))


def _absorb_subsets(tensors: Iterable[SparseTensor]) -> list[SparseTensor]:
    """Multiply each tensor into the narrowest other one that has a vector and all its variables."""
    pending = sorted(tensors, key=lambda tensor: len(tensor.pattern.variables))
    result = []
    while pending:
        tensor = pending.pop(0)
        for index, other in enumerate(pending if tensor.vector else ()):
            if other.vector and tensor.pattern.variables <= other.pattern.variables:
                pending[index] = _multiply_all((other, tensor))
                break
        else:
            result.append(tensor)
    return result


def add_sparse_tensors(tensors: Sequence[SparseTensor], union: SparsityPattern) -> SparseTensor:
    """Return the sum of `tensors`, given the `union` of their patterns."""
    sums: list[list[int]] = [[] for _ in range(union.size)]
    targets = chain.from_iterable(tensor.pattern.find_indices_in(union) for tensor in tensors)
    for term_index, sum_index in enumerate(targets):
        sums[sum_index].append(term_index)
    terms = concatenate_vectors([tensor.values for tensor in tensors])
    indices = SumIndices([list(chain.from_iterable(sums))], list(map(len, sums)))
    return SparseTensor(union, sum_products([terms], indices))


def eliminate_variables(
    product: TensorProduct, axes: AxisLabels, utility: SparseTensor | None = None
) -> tuple[TensorProduct, SparseTensor | None]:
    """Sum `product` over `axes` by bucket elimination. It may be the weight of a `utility`."""
    remaining = list(axes)
    while remaining:
        patterns = [tensor.pattern for tensor in (*product, utility) if tensor is not None]
        name, summed = choose_elimination(patterns, remaining)
        remaining = [other for other in remaining if other not in summed]
        bucket = [tensor for tensor in product if name in tensor.pattern.variables]
        product = tuple(tensor for tensor in product if name not in tensor.pattern.variables)
        if utility is not None and name in utility.pattern.variables:
            weights = [expand_product(bucket)] if bucket else []
            utility = _sum_product([utility, *weights], summed, is_utility=True)
        elif bucket:
            product = combine_factors(product, [_sum_product(_arrange_operands(bucket), summed)])
        else:
            label_count = graph.make_constant(len(axes[name]))
            product = combine_factors(product, [make_scalar_tensor(label_count)])
    return product, utility


def _arrange_operands(tensors: list[SparseTensor]) -> list[SparseTensor]:
    """Regroup `tensors` for `plan_contraction`: one has all the variables, or there are two."""
    if len(tensors) <= 2:
        return tensors
    widest, *others = sorted(tensors, key=lambda tensor: -len(tensor.pattern.variables))
    variables = widest.pattern.variables
    inner = [tensor for tensor in others if tensor.pattern.variables <= variables]
    outer = [tensor for tensor in others if not tensor.pattern.variables <= variables]
    if not outer:
        return [widest, *_absorb_subsets(inner)]
    return [expand_product([widest, *inner]), expand_product(outer)]


def _sum_product(
    tensors: Sequence[SparseTensor], summed: Variables, is_utility: bool = False
) -> SparseTensor:
    patterns = [tensor.pattern for tensor in tensors]
    variables = frozenset().union(*[pattern.variables for pattern in patterns])
    plan = plan_contraction(patterns, variables - summed)
    vectors = [tensor.vector for tensor in tensors]
    if any(vectors):
        return SparseTensor(plan.pattern, plan.contract_vectors(vectors, is_utility))
    # Every term is 1, so each sum is its number of terms.
    constants = {count: graph.make_constant(count) for count in set(plan.term_counts)}
    if constants.keys() <= {1}:
        return SparseTensor(plan.pattern)
    sums = list(map(constants.__getitem__, plan.term_counts))
    return SparseTensor(plan.pattern, make_constant_vector(sums))
