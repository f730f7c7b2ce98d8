"""The operations on factors, implemented on sparse storage.

A utility stays a sum of weighted logarithms until it is exponentiated. It then becomes a product
of powers, so that exact interpreters never take a logarithm.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import permutations
from math import prod
from typing import NamedTuple

from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE, LogNode, Node
from exactrsa.core.labels import AxisLabels, Label
from exactrsa.factors.entry_signs import EntrySignResolver, SignAssumption
from exactrsa.factors.guards import (
    Guard,
    Guards,
    add_premises,
    are_guards_equivalent,
    drop_tautologies,
    eliminate_premises,
    prune_guards,
    quantify_guards,
)
from exactrsa.factors.sparse_tensor import (
    SparseTensor,
    TensorProduct,
    add_sparse_tensors,
    combine_factors,
    compute_support,
    eliminate_variables,
    expand_product,
)
from exactrsa.factors.sparsity import (
    EMPTY_PATTERN,
    SCALAR_PATTERN,
    SparsityPattern,
    collect_axes,
    compute_union,
)
from exactrsa.factors.vectors import (
    ConstantsOperation,
    LazyVector,
    concatenate_vectors,
    gather_entries,
    make_constant_vector,
    map_entries,
    sort_vectors,
)

_MIN_DIAGONAL_SIZE = 16  # entries, above which it pays to check whether a tensor is diagonal
_MIN_DISTRIBUTION_GAIN = 4  # a sum stays split if its dense form has this many times the entries

_ZERO_PRODUCT: TensorProduct = (SparseTensor(EMPTY_PATTERN),)


class TensorTerm(NamedTuple):
    """The product `factors`, times the logarithm of the positive product `log_argument` if any."""

    factors: TensorProduct
    log_argument: TensorProduct | None = None

    @property
    def tensors(self) -> tuple[SparseTensor, ...]:
        return self.factors + (self.log_argument or ())

    def map_products(self, transform: Callable[[TensorProduct], TensorProduct]) -> TensorTerm:
        if self.log_argument is None:
            return TensorTerm(transform(self.factors))
        return TensorTerm(transform(self.factors), transform(self.log_argument))


class FactoredTensor(NamedTuple):
    """A sum of terms over the extended reals.

    It is −∞ where one of `neg_inf_guards` fails, +∞ where one of `pos_inf_guards` fails, and
    undefined where both happen. It is constant along any variable that none of its patterns has.
    """

    terms: tuple[TensorTerm, ...]
    neg_inf_guards: Guards = ()
    pos_inf_guards: Guards = ()
    is_positive: bool = False  # wherever it has an entry

    @staticmethod
    def from_product(
        product: Iterable[SparseTensor], guards: Iterable[Guard] = ()
    ) -> FactoredTensor:
        """Return a product that is undefined where one of `guards` fails."""
        guards = prune_guards(guards)
        return FactoredTensor(
            _drop_zero_terms([TensorTerm(combine_factors(product))]), guards, guards
        )

    def with_positivity(self, is_positive: bool) -> FactoredTensor:
        return FactoredTensor(self.terms, self.neg_inf_guards, self.pos_inf_guards, is_positive)

    @property
    def guards(self) -> Guards:
        """The guards that all hold exactly where this is finite."""
        if self.neg_inf_guards is self.pos_inf_guards:
            return self.neg_inf_guards
        return self.neg_inf_guards + self.pos_inf_guards

    @property
    def has_logarithm(self) -> bool:
        return any(term.log_argument for term in self.terms)

    def has_same_infinities(self, other: FactoredTensor) -> bool:
        """Return whether both are infinite, and undefined, at the same coordinates."""
        if not are_guards_equivalent(self.neg_inf_guards, other.neg_inf_guards):
            return False
        return are_guards_equivalent(self.pos_inf_guards, other.pos_inf_guards)

    def to_product(self) -> TensorProduct:
        """Return the finite part as one product."""
        products = list(map(_evaluate_logarithm, self.terms))
        if len(products) < 2:
            return products[0] if products else _ZERO_PRODUCT
        return (_add_expanded(list(map(expand_product, products)), self.guards),)

    def map_tensors(self, transform: Callable[[SparseTensor], SparseTensor]) -> FactoredTensor:
        """Apply a change of coordinates to every sparse tensor, and to the guards."""

        def transform_product(product: TensorProduct) -> TensorProduct:
            return combine_factors(map(transform, product))

        def transform_pattern(pattern: SparsityPattern) -> SparsityPattern:
            return transform(SparseTensor(pattern)).pattern

        return FactoredTensor(
            _drop_zero_terms([term.map_products(transform_product) for term in self.terms]),
            prune_guards(guard.map_patterns(transform_pattern) for guard in self.neg_inf_guards),
            prune_guards(guard.map_patterns(transform_pattern) for guard in self.pos_inf_guards),
        )


def _evaluate_logarithm(term: TensorTerm) -> TensorProduct:
    if not term.log_argument:
        return term.factors
    return combine_factors(term.factors, [expand_product(term.log_argument).map_values("log")])


def _drop_zero_terms(terms: Iterable[TensorTerm]) -> tuple[TensorTerm, ...]:
    """Drop the terms that have an empty tensor, or the logarithm of only ones."""
    return tuple(
        term
        for term in terms
        if all(tensor.pattern.size for tensor in term.tensors)
        if term.log_argument is None or any(tensor.vector for tensor in term.log_argument)
    )


def _find_finite_region(axes: AxisLabels, guards: Iterable[Guard]) -> SparsityPattern | None:
    """Return coordinates over `axes` outside which a guard fails, if one has all the variables."""
    for guard in guards:
        if not guard.premises and guard.conclusion.variables >= axes.keys():
            return guard.conclusion.project_onto(frozenset(axes))
    return None


def split_by_sign(
    tensor: FactoredTensor, signs: EntrySignResolver, assumption: SignAssumption
) -> tuple[TensorProduct, TensorProduct]:
    """Return the positive entries and the negative. An undecided sign counts as positive."""
    if tensor.is_positive:
        return tensor.to_product(), _ZERO_PRODUCT
    expanded = expand_product(tensor.to_product())
    pattern = expanded.pattern
    for guard in eliminate_premises(tensor.guards):  # where one fails, the terms are meaningless
        pattern = pattern.join_with(guard.conclusion)
    values = expanded.gather_values(pattern)
    entry_signs = signs.resolve_signs(values, assumption)

    def select_sign(expected: int) -> TensorProduct:
        indices = [index for index, sign in enumerate(entry_signs) if sign == expected]
        return (SparseTensor(pattern.take_entries(indices), gather_entries(values, indices)),)

    return select_sign(1), select_sign(-1)


# Addition.


def add_tensors(tensors: Sequence[FactoredTensor]) -> FactoredTensor:
    charge_work(sum(len(tensor.terms) for tensor in tensors))  # each f + f doubles the count
    return FactoredTensor(
        tuple([*tensor.terms for tensor in tensors]),
        prune_guards([*tensor.neg_inf_guards for tensor in tensors]),
        prune_guards([*tensor.pos_inf_guards for tensor in tensors]),
    )


def _add_expanded(tensors: Sequence[SparseTensor], guards: Guards) -> SparseTensor:
    """Return the sum of `tensors`. It may omit entries at which one of `guards` fails."""
    axes = collect_axes(tensor.pattern for tensor in tensors)
    region = _find_finite_region(axes, guards)
    if region is not None:
        patterns = [region.filter_by(tensor.pattern) for tensor in tensors]
    elif len(tensors) == 2 and tensors[0].pattern.is_full:
        return _add_to_full(tensors[0], tensors[1])
    elif len(tensors) == 2 and tensors[1].pattern.is_full:
        return _add_to_full(tensors[1], tensors[0])
    else:
        patterns = [tensor.pattern.broadcast_to(axes) for tensor in tensors]
    aligned = list(map(SparseTensor.reindex_to, tensors, patterns))
    return add_sparse_tensors(aligned, compute_union(patterns))


def _add_to_full(full: SparseTensor, other: SparseTensor) -> SparseTensor:
    """Add two tensors, of which the first has a full pattern."""
    if other.pattern.is_full:
        pattern = full.pattern.join_with(other.pattern)
        sums = map_entries("add", full.gather_values(pattern), other.gather_values(pattern))
        return SparseTensor(pattern, sums)
    pattern = full.pattern.broadcast_to(other.pattern.axes)
    overlap = other.pattern.join_with(full.pattern)
    sums = map_entries("add", full.gather_values(overlap), other.gather_values(overlap))
    sources = zip(pattern.find_indices_in(full.pattern), pattern.find_indices_in(overlap))
    indices = [
        full_index if sum_index is None else full.pattern.size + sum_index
        for full_index, sum_index in sources
    ]
    return SparseTensor(pattern, gather_entries(concatenate_vectors([full.values, sums]), indices))


# Multiplication.


def multiply_tensors(
    left: FactoredTensor, right: FactoredTensor, signs: EntrySignResolver
) -> FactoredTensor:
    for summands, multiplier in ((left, right), (right, left)):
        if _should_distribute(summands):
            return _distribute_product(summands, multiplier, signs)
    if left.has_logarithm:
        left, right = right, left
    weight = left.to_product()
    terms = right.terms if right.has_logarithm else [TensorTerm(right.to_product())]
    right_neg, right_pos = _scale_infinities(right, left, signs)
    left_neg, left_pos = _scale_infinities(left, right, signs)
    weighted = [
        TensorTerm(combine_factors(weight, term.factors), term.log_argument) for term in terms
    ]
    return FactoredTensor(
        _drop_zero_terms(weighted),
        prune_guards(right_neg + left_neg),
        prune_guards(right_pos + left_pos),
    )


def _should_distribute(tensor: FactoredTensor) -> bool:
    """Return whether this is a sum of positive terms that are far smaller than its dense form."""
    if len(tensor.terms) < 2 or not tensor.is_positive or tensor.guards or tensor.has_logarithm:
        return False
    patterns = [factor.pattern for term in tensor.terms for factor in term.factors]
    dense_size = prod(map(len, collect_axes(patterns).values()))
    return _MIN_DISTRIBUTION_GAIN * sum(pattern.size for pattern in patterns) < dense_size


def _distribute_product(
    summands: FactoredTensor, multiplier: FactoredTensor, signs: EntrySignResolver
) -> FactoredTensor:
    if not multiplier.has_logarithm:
        single_term = _drop_zero_terms([TensorTerm(multiplier.to_product())])
        multiplier = multiplier._replace(terms=single_term)
    products = [
        multiply_tensors(summands._replace(terms=(term,)), multiplier, signs)
        for term in summands.terms
    ]
    return add_tensors(products)


def _scale_infinities(
    tensor: FactoredTensor, weight: FactoredTensor, signs: EntrySignResolver
) -> tuple[list[Guard], list[Guard]]:
    """Return the guards against −∞ and +∞ that `tensor` contributes to `tensor · weight`."""
    neg_inf, pos_inf = tensor.neg_inf_guards, tensor.pos_inf_guards
    if not weight.is_positive:
        neg_inf, pos_inf = drop_tautologies(neg_inf), drop_tautologies(pos_inf)
    if not neg_inf and not pos_inf:
        return [], []
    # The sign of the weight matters for an infinite entry, but not for an undefined one.
    positive, negative = split_by_sign(weight, signs, None if neg_inf == pos_inf else "positive")
    positive_cases = _list_sign_cases(positive, weight.pos_inf_guards)
    negative_cases = _list_sign_cases(negative, weight.neg_inf_guards)
    return (
        add_premises(neg_inf, positive_cases) + add_premises(pos_inf, negative_cases),
        add_premises(pos_inf, positive_cases) + add_premises(neg_inf, negative_cases),
    )


def _list_sign_cases(finite: TensorProduct, guards: Guards) -> list[list[SparsityPattern]]:
    """Return where a tensor has one sign: in its `finite` part, or where one of `guards` fails."""
    infinite = [[guard.conclusion.compute_complement()] for guard in eliminate_premises(guards)]
    return [[tensor.pattern for tensor in finite], *infinite]


def divide_tensors(
    numerator: FactoredTensor, reciprocal: FactoredTensor, signs: EntrySignResolver
) -> FactoredTensor:
    """Return the product, but undefined wherever `reciprocal` is, so that 0/0 has no value."""
    undefined = FactoredTensor((), reciprocal.neg_inf_guards, reciprocal.pos_inf_guards)
    return add_tensors([multiply_tensors(numerator, reciprocal, signs), undefined])


# Operations on variables.


def sum_tensor(tensor: FactoredTensor, axes: AxisLabels) -> FactoredTensor:
    terms = [_sum_term(*_eliminate_diagonal(term, axes)) for term in tensor.terms]
    return FactoredTensor(
        _drop_zero_terms(terms),
        quantify_guards(tensor.neg_inf_guards, axes),
        quantify_guards(tensor.pos_inf_guards, axes),
    )


def _eliminate_diagonal(term: TensorTerm, axes: AxisLabels) -> tuple[TensorTerm, AxisLabels]:
    """Sum over a variable that a diagonal factor equates with another, by renaming it.

    Return the new term and the axes that remain to be summed.
    """
    for index, (pattern, vector) in enumerate(term.factors):
        if pattern.size <= _MIN_DIAGONAL_SIZE:
            continue
        for name, new_name in permutations(pattern.columns, 2):
            if name not in axes or pattern.columns[name] != pattern.columns[new_name]:
                continue
            rest = term._replace(factors=term.factors[:index] + term.factors[index + 1 :])
            if any(new_name in tensor.pattern.variables for tensor in rest.tensors):
                continue
            if pattern.axes[name].keys() == pattern.axes[new_name].keys():
                diagonal = SparseTensor(pattern.project_onto(pattern.variables - {name}), vector)
                rest = rest.map_products(partial(_rename_product, ((name, new_name),)))
                remaining = {other: axis for other, axis in axes.items() if other != name}
                return rest._replace(factors=combine_factors([diagonal], rest.factors)), remaining
    return term, axes


def _sum_term(term: TensorTerm, axes: AxisLabels) -> TensorTerm:
    factors, log_argument = term
    if not log_argument or all(part.pattern.variables.isdisjoint(axes) for part in log_argument):
        factors, _ = eliminate_variables(factors, axes)
        return TensorTerm(factors, log_argument)
    logarithms = expand_product(log_argument).map_values("to_utility")
    factors, utility = eliminate_variables(factors, axes, logarithms)
    assert utility is not None
    factors = combine_factors(factors, [SparseTensor(utility.pattern)])
    return TensorTerm(factors, (utility.map_values("from_utility"),))


def select_labels(tensor: FactoredTensor, labels: Mapping[str, Label]) -> FactoredTensor:
    def slice_tensor(sparse: SparseTensor) -> SparseTensor:
        pattern, vector = sparse
        if pattern.variables.isdisjoint(labels):
            return sparse
        indices = pattern.find_matching_indices(labels)
        sliced = pattern.take_entries(indices, pattern.variables.difference(labels))
        return SparseTensor(sliced, None if vector is None else gather_entries(vector, indices))

    return tensor.map_tensors(slice_tensor)


def rename_tensor(tensor: FactoredTensor, names: tuple[tuple[str, str], ...]) -> FactoredTensor:
    return tensor.map_tensors(partial(_rename_sparse, names))


def _rename_product(names: tuple[tuple[str, str], ...], product: TensorProduct) -> TensorProduct:
    return tuple(_rename_sparse(names, tensor) for tensor in product)


def _rename_sparse(names: tuple[tuple[str, str], ...], tensor: SparseTensor) -> SparseTensor:
    return SparseTensor(tensor.pattern.rename_variables(names), tensor.vector)


# Elementwise functions.


def compute_indicator(tensor: FactoredTensor) -> FactoredTensor:
    """Return 1 where a tensor of weights has an entry."""
    patterns = [SparseTensor(factor.pattern) for factor in tensor.to_product()]
    return FactoredTensor.from_product(patterns, tensor.guards)


def log(tensor: FactoredTensor, signs: EntrySignResolver) -> FactoredTensor:
    positive, negative = split_by_sign(tensor, signs, "positive")
    nonzero = Guard.from_required(
        compute_support(positive), "a logarithm is taken of 0{coordinate}"
    )
    nonnegative = Guard.from_forbidden(
        compute_support(negative),
        "a logarithm or fractional power is taken of a negative entry{coordinate}",
    )
    defined = (*tensor.neg_inf_guards, nonnegative)
    return FactoredTensor(
        _drop_zero_terms([TensorTerm((), positive)]),
        prune_guards([*defined, nonzero]),
        prune_guards([*tensor.pos_inf_guards, *defined]),
    )


def exp(tensor: FactoredTensor) -> FactoredTensor:
    guards = eliminate_premises(tensor.neg_inf_guards)  # the result is 0 where one fails
    product = [SparseTensor(guard.conclusion) for guard in guards]
    for factors, log_argument in tensor.terms:
        if log_argument is None:
            product.append(_fill_with_ones(_exponentiate(expand_product(factors)), guards))
        else:
            product += [
                _compute_power(base, factors, guards) for base in log_argument if base.vector
            ]
    return FactoredTensor.from_product(product, tensor.pos_inf_guards)


def _fill_with_ones(tensor: SparseTensor, guards: Guards) -> SparseTensor:
    """Store exp(0) where a term had no entry, except perhaps where one of `guards` fails."""
    if tensor.pattern.is_full:
        return tensor
    axes = tensor.pattern.axes
    region = _find_finite_region(axes, guards) or SparsityPattern.from_axes(axes)
    return tensor.fill_missing(region, ONE)


def _exponentiate(tensor: SparseTensor) -> SparseTensor:
    result = tensor.map_values("exp")
    if not _has_constant_logarithm(result.values):
        return result
    # Simplify symbolically, so that exp(−2 log 2) is 1/4 for the rational interpreter too.
    nodes = result.values.evaluate_entries(SYMBOLIC_INTERPRETER)
    return SparseTensor(result.pattern, make_constant_vector(nodes))


def _has_constant_logarithm(vector: LazyVector) -> bool:
    """Return whether `vector` depends only on constant vectors, and one has a logarithm."""
    if vector.has_unbound_input:
        return False
    nodes: set[Node] = set()
    for source in sort_vectors([vector], lambda _: True):
        if source.inputs:
            continue
        if not isinstance(source.operation, ConstantsOperation):
            return False
        nodes.update(node for node in source.operation.nodes if node.args)
    return any(isinstance(part, LogNode) for node in nodes for part in graph.walk_nodes(node))


def _compute_power(base: SparseTensor, factors: TensorProduct, guards: Guards) -> SparseTensor:
    """Return exp(factors · log base)."""
    exponent = expand_product([factor for factor in factors if factor.vector])
    has_variables = any(factor.pattern.variables for factor in factors)
    pattern = base.pattern
    if has_variables:
        axes = collect_axes(tensor.pattern for tensor in (base, *factors))
        region = _find_finite_region(axes, guards) or SCALAR_PATTERN
        pattern = compute_support([SparseTensor(region), base, *factors])
    values = base.gather_values(pattern)
    if exponent.vector is not None:
        is_scalar = not exponent.pattern.variables
        exponents = exponent.vector if is_scalar else exponent.gather_values(pattern)
        values = map_entries("power", values, exponents)
    result = SparseTensor(pattern, values)
    return _fill_with_ones(result, guards) if has_variables else result


def pow_int(tensor: FactoredTensor, exponent: int, signs: EntrySignResolver) -> FactoredTensor:
    """Return an integer power. It is undefined where `tensor` is infinite."""
    product, guards = tensor.to_product(), list(tensor.guards)
    if exponent == 0:
        return FactoredTensor.from_product((), guards)
    if exponent < 0:
        if not tensor.is_positive:
            (positive,), (negative,) = split_by_sign(tensor, signs, "nonzero")
            nonzero = compute_union([positive.pattern, negative.pattern])
            product = (add_sparse_tensors([positive, negative], nonzero),)
        template = "it divides by 0{coordinate}"
        guards += [Guard.from_required(factor.pattern, template) for factor in product]
    powers = [
        factor.map_values("pow_int", exponent) if factor.vector else factor for factor in product
    ]
    return FactoredTensor.from_product(powers, guards)
