"""Contraction plans: which entries of some patterns are multiplied, and which products added."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, count
from math import prod
from operator import add

from exactrsa.core.budget import charge_work
from exactrsa.core.cache import LRUCache
from exactrsa.core.labels import AxisLabels
from exactrsa.factors.sparsity import (
    SparsityPattern,
    Variables,
    charge_entry_scan,
    join_patterns,
    make_selector,
    repeat_items,
)
from exactrsa.factors.vector_sums import (
    BATCH_SIZE,
    LongSumsOperation,
    SumIndices,
    SumOfProductsOperation,
)
from exactrsa.factors.vectors import LazyVector, VectorOperation, gather_entries

# To bound memory, the indices of a product with more terms are recomputed on each run, unless it
# is hardly larger than its operands, as with sparse noise.
_MAX_STORED_TERMS = 200_000
_MAX_STORED_TERMS_PER_ENTRY = 4

_PAIR_COST = 0.5
_OPERATION_CACHE_SIZE = 8  # one for each subset of two operands, as a utility or not


class ContractionPlan(ABC):
    """The plan for a product of operands, summed over all but some output variables."""

    pattern: SparsityPattern  # of the result
    term_counts: list[int]  # of each entry of the result
    _total_term_count: int
    _is_stored = True

    def __init__(self, patterns: Sequence[SparsityPattern], output_variables: Variables) -> None:
        self._patterns, self._output_variables = patterns, output_variables
        self._operations = LRUCache(_OPERATION_CACHE_SIZE)

    @abstractmethod
    def _iterate_terms(self, operands: Sequence[int]) -> Iterator[SumIndices]:
        """Yield the terms in batches, with indices only for the patterns numbered `operands`."""

    def contract_vectors(
        self, vectors: Sequence[LazyVector | None], is_utility: bool
    ) -> LazyVector:
        """Return the result's values, given each pattern's vector. None stands for ones."""
        operands = tuple([index for index, vector in enumerate(vectors) if vector])
        inputs = [vector for vector in vectors if vector]
        if len(inputs) == 1 and self._total_term_count == self.pattern.size:  # a permutation
            indices = [*terms.indices[0] for terms in self._iterate_terms(operands)]
            return gather_entries(inputs[0], indices)
        operation = self._operations.get_or_compute(
            (operands, is_utility), partial(self._build_operation, operands, is_utility)
        )
        return LazyVector(operation, inputs, self.pattern.size)

    def _build_operation(self, operands: Sequence[int], is_utility: bool) -> VectorOperation:
        return SumOfProductsOperation(
            partial(self._iterate_terms, operands),
            self._total_term_count * len(operands),
            is_utility=is_utility,
            is_stored=self._is_stored,
        )


class _JoinedPlan(ContractionPlan):
    """One pattern has all the variables, so the join is no larger than it, and is stored."""

    def __init__(self, patterns: Sequence[SparsityPattern], output_variables: Variables) -> None:
        super().__init__(patterns, output_variables)
        self._join = join_patterns(patterns)
        self.pattern = self._join.project_onto(output_variables)
        self._total_term_count = self._join.size

    @cached_property
    def term_counts(self) -> list[int]:  # type: ignore[override]
        return list(map(len, self._join.group_indices(self._output_variables).values()))

    def _iterate_terms(self, operands: Sequence[int]) -> Iterator[SumIndices]:
        join = self._join
        charge_entry_scan(join.size * (len(operands) + 1))
        groups = join.group_indices(self._output_variables).values()
        sort_by_sum = make_selector(list(chain.from_iterable(groups)))
        indices = [sort_by_sum(join.find_indices_in(self._patterns[index])) for index in operands]
        return SumIndices(indices, self.term_counts).iterate_batches()

    def _build_operation(self, operands: Sequence[int], is_utility: bool) -> VectorOperation:
        join, first = self._join, self._patterns[operands[0]]
        is_plain = len(operands) == 1 and not is_utility
        if is_plain and LongSumsOperation.is_worthwhile(join.size, self.pattern.size, first.size):
            sums = join.group_items(self._output_variables, join.find_indices_in(first))
            return LongSumsOperation(sums.values())
        return super()._build_operation(operands, is_utility)


class _PairwisePlan(ContractionPlan):
    """Two patterns each have a variable of their own, as in a matrix product."""

    def __init__(self, patterns: Sequence[SparsityPattern], output_variables: Variables) -> None:
        super().__init__(patterns, output_variables)
        left, right = patterns
        self._partners = left.find_join_partners(right)
        self._total_term_count = sum(map(len, self._partners))
        charge_work(self._total_term_count * _PAIR_COST)
        max_stored = max(_MAX_STORED_TERMS, _MAX_STORED_TERMS_PER_ENTRY * (left.size + right.size))
        self._is_stored = self._total_term_count <= max_stored
        self._stored_pairs = list(self._iterate_pairs()) if self._is_stored else None

        self.term_counts = []
        columns: dict[str, list[Hashable]] = {name: [] for name in output_variables}
        for terms in self._stored_pairs or self._iterate_pairs():
            charge_entry_scan(len(terms.term_counts), len(columns))
            self.term_counts += terms.term_counts
            select_first_terms = make_selector(terms.offsets[:-1])
            left_indices, right_indices = map(select_first_terms, terms.indices)
            for name, column in columns.items():
                if name in left.variables:
                    column += map(left.columns[name].__getitem__, left_indices)
                else:
                    column += map(right.columns[name].__getitem__, right_indices)
        self.pattern = SparsityPattern(left.axes | right.axes, columns, len(self.term_counts))

    def _iterate_pairs(self) -> Iterator[SumIndices]:
        """Yield the terms in batches, each of which covers some rows of the left pattern."""
        left, right = self._patterns
        row_variables = self._output_variables & left.variables
        rows = list(left.group_indices(row_variables).values())
        # A sum is identified by an integer: its row's identifier plus its column's.
        row_ids = [index * right.size for index in _index_keys(left.iterate_keys(row_variables))]
        column_ids = _index_keys(right.iterate_keys(self._output_variables - left.variables))
        rows_per_batch = 1 + len(rows) * BATCH_SIZE // (self._total_term_count + 1)
        for start in range(0, len(rows), rows_per_batch):
            entries = list(chain.from_iterable(rows[start : start + rows_per_batch]))
            partners = make_selector(entries)(self._partners)
            left_indices = repeat_items(entries, map(len, partners))
            right_indices = list(chain.from_iterable(partners))
            term_rows = make_selector(left_indices)(row_ids)
            term_columns = make_selector(right_indices)(column_ids)
            sum_ids = _index_keys(map(add, term_rows, term_columns))
            sort_by_sum = make_selector(sorted(range(len(sum_ids)), key=sum_ids.__getitem__))
            term_counts = list(Counter(sum_ids).values())
            yield SumIndices([sort_by_sum(left_indices), sort_by_sum(right_indices)], term_counts)

    def _iterate_terms(self, operands: Sequence[int]) -> Iterator[SumIndices]:
        for terms in self._stored_pairs or self._iterate_pairs():
            yield SumIndices([terms.indices[index] for index in operands], terms.term_counts)


def _index_keys(keys: Iterable[Hashable]) -> list[int]:
    """Return, for each key, the index of its first occurrence."""
    first_indices: dict[Hashable, int] = {}
    return list(map(first_indices.setdefault, keys, count()))


def plan_contraction(
    patterns: Sequence[SparsityPattern], output_variables: Variables
) -> ContractionPlan:
    """Return the cached plan. Either one pattern has all the variables, or there are two."""
    left, right = patterns[0].variables, patterns[-1].variables
    is_joined = len(patterns) != 2 or left <= right or right <= left
    plan_type = _JoinedPlan if is_joined else _PairwisePlan
    return patterns[0].call_cached(plan_type, tuple(patterns), output_variables)


def choose_elimination(
    patterns: Sequence[SparsityPattern], names: Sequence[str]
) -> tuple[str, Variables]:
    """Return the variable of `names` to sum over next, and all that can be summed along with it.

    The choice is greedy: its patterns have the smallest dense join.
    """
    if len(names) == 1:
        return names[0], frozenset(names)
    joined_axes: dict[str, AxisLabels] = {name: {} for name in names}
    for pattern in patterns:
        for name in pattern.variables.intersection(names):
            joined_axes[name] |= pattern.axes
    chosen = min(names, key=lambda name: prod(map(len, joined_axes[name].values())))
    candidates = frozenset({chosen, *joined_axes[chosen]}).intersection(names)
    used_elsewhere = [pattern.variables for pattern in patterns if chosen not in pattern.variables]
    return chosen, candidates.difference(*used_elsewhere)
