"""The vector operations that add entries: sums of products, and long sums over one vector."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.factors.sparsity import ItemSelector, charge_entry_scan, make_selector
from exactrsa.factors.vectors import ENTRY_COST, LazyVector, VectorKernel, VectorOperation

BATCH_SIZE = 4096  # terms; about this many products are in memory at once

_MIN_LONG_SUM_REUSE = 30  # terms for each input and output, from which converting them pays
_SUM_COST = 0.25
_RECOMPUTED_INDEX_COST = 0.3


class SumIndices:
    """The terms of some sums.

    `term_counts` has each sum's length, and `indices[i]` has the index in input i of every term.
    """

    def __init__(self, indices: Sequence[Sequence[int]], term_counts: Sequence[int]) -> None:
        self.indices, self.term_counts = indices, term_counts
        self.offsets = list(accumulate(term_counts, initial=0))

    def iterate_batches(self) -> Iterator[SumIndices]:
        offsets, start = self.offsets, 0
        while offsets[-1] - offsets[start] > 2 * BATCH_SIZE:
            end = bisect_left(offsets, offsets[start] + BATCH_SIZE)
            yield self._slice_sums(start, end)
            start = end
        yield self._slice_sums(start, len(self.term_counts)) if start else self

    def _slice_sums(self, start: int, end: int) -> SumIndices:
        terms = slice(self.offsets[start], self.offsets[end])
        return SumIndices([indices[terms] for indices in self.indices], self.term_counts[start:end])


class _LazySlices:
    """Slices that are created on demand. Millions of stored ones slow the garbage collector."""

    def __init__(self, offsets: Sequence[int]) -> None:
        self._offsets = offsets

    def __iter__(self) -> Iterator[slice]:
        return map(slice, self._offsets, self._offsets[1:])


class SumOfProductsOperation(VectorOperation):
    """Sums of products. If `is_utility`, the first input is a utility and the rest are weights.

    Unless `is_stored`, each run calls `iterate_terms` again, so that the indices of a large
    product are never all in memory. `factor_count` counts the factors of all terms.
    """

    def __init__(
        self,
        iterate_terms: Callable[[], Iterable[SumIndices]],
        factor_count: int,
        *,
        is_utility: bool,
        is_stored: bool,
    ) -> None:
        self._iterate_terms, self._factor_count = iterate_terms, factor_count
        self._is_utility = is_utility
        self._stored_batches = list(self._iterate_batches()) if is_stored else None

    def _iterate_batches(self) -> Iterator[tuple[list[ItemSelector], Iterable[slice]]]:
        for terms in self._iterate_terms():
            selectors = list(map(make_selector, terms.indices))
            slices = _LazySlices(terms.offsets)
            yield selectors, slices if self._factor_count > BATCH_SIZE else list(slices)

    def build_kernel[T](self, interpreter: Interpreter[T]) -> VectorKernel:
        multiply = interpreter.scale_utility if self._is_utility else interpreter.mul
        add_terms = interpreter.sum_utilities if self._is_utility else interpreter.sum

        def compute_sums(first: Sequence[T], *others: Sequence[T]) -> list[T]:
            sums: list[T] = []
            batches = self._stored_batches or self._iterate_batches()
            for (select_first, *selectors), slices in batches:
                terms = select_first(first)
                for select, other in zip(selectors, others):
                    terms = list(map(multiply, terms, select(other)))
                sums += map(add_terms, map(terms.__getitem__, slices))
            return sums

        return compute_sums

    def estimate_cost(self, interpreter: Interpreter[Any], size: int) -> float:
        index_cost = ENTRY_COST if self._stored_batches else _RECOMPUTED_INDEX_COST
        operation_count = self._factor_count - size  # n operands take n − 1 operations
        overhead = size * _SUM_COST + self._factor_count * index_cost
        return overhead + operation_count * interpreter.operation_cost


def sum_products(vectors: Sequence[LazyVector], terms: SumIndices) -> LazyVector:
    factor_count = terms.offsets[-1] * len(vectors)
    charge_entry_scan(factor_count)
    operation = SumOfProductsOperation(
        terms.iterate_batches, factor_count, is_utility=False, is_stored=True
    )
    return LazyVector(operation, vectors, len(terms.term_counts))


class LongSumsOperation(VectorOperation):
    """Sums that read each entry of one vector many times, which an interpreter may optimize.

    Each of `sums` lists the indices of its terms in the vector.
    """

    def __init__(self, sums: Collection[Sequence[int]]) -> None:
        self._term_count = sum(map(len, sums))
        charge_entry_scan(self._term_count)
        self._selectors = list(map(make_selector, sums))

    @staticmethod
    def is_worthwhile(term_count: int, sum_count: int, input_size: int) -> bool:
        return term_count >= _MIN_LONG_SUM_REUSE * (sum_count + input_size)

    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        return partial(interpreter.sum_batches, self._selectors)

    def estimate_cost(self, interpreter: Interpreter[Any], size: int) -> float:
        return self._term_count * interpreter.operation_cost
