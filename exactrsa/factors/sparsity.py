"""Sparsity patterns: the coordinates at which a tensor is not zero.

A coordinate is one label for each variable. A pattern holds no numbers, so whatever is computed
from it serves every interpreter, every level of a recursion and every point of a sweep.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial, reduce, wraps
from itertools import chain, compress, count, groupby, product, repeat
from math import prod
from operator import is_, is_not, itemgetter
from typing import Any, cast

from exactrsa.core.budget import charge_work
from exactrsa.core.cache import LRUCache
from exactrsa.core.labels import AxisLabels, Label, LabelTuple

type Variables = frozenset[str]
type ItemSelector = Callable[[Sequence[Any]], Sequence[Any]]

_CACHE_SIZE = 64  # results for each pattern; a step of a recursion needs far fewer
_MIN_RUN_SCAN_SIZE = 1000  # entries, above which it pays to look for runs of equal labels
_FREE_SCAN_SIZE = 32  # entries, which the fixed cost of each operation already covers
_ENTRY_SCAN_COST, _COLUMN_SCAN_COST = 0.05, 0.07


def make_selector(indices: Sequence[int]) -> ItemSelector:
    """Return a function that takes the items at `indices` from a sequence, as a sequence."""
    if len(indices) > 1:
        return itemgetter(*indices)
    return itemgetter(slice(indices[0], indices[0] + 1) if indices else slice(0))


def charge_entry_scan(entry_count: float, column_count: int = 1) -> None:
    """Charge for one pass over `entry_count` entries that reads `column_count` labels of each."""
    if entry_count > _FREE_SCAN_SIZE:
        charge_work(entry_count * (_ENTRY_SCAN_COST + _COLUMN_SCAN_COST * column_count**2))


def _cache_result[Method: Callable[..., Any]](method: Method) -> Method:
    """Store a method's results in its pattern's `LRUCache`, so they are freed with the pattern."""

    @wraps(method)
    def get_result(pattern: SparsityPattern, *arguments: Hashable) -> Any:
        key = (method, *arguments)
        result = pattern._cache.get(key)  # a hit is too frequent to pay for the lock
        if result is None:
            result = pattern._cache.get_or_compute(key, partial(method, pattern, *arguments))
        return result

    return cast(Method, get_result)


class SparsityPattern:
    """A list of distinct coordinates, stored as one column of labels for each variable."""

    __slots__ = ("axes", "columns", "size", "variables", "is_full", "_cache", "__weakref__")

    def __init__(self, axes: AxisLabels, columns: Mapping[str, Sequence[Label]], size: int) -> None:
        self.axes = {name: axes[name] for name in columns}
        self.columns, self.size, self.variables = columns, size, frozenset(columns)
        self.is_full = size == prod(map(len, self.axes.values()))
        self._cache = LRUCache(_CACHE_SIZE)

    @staticmethod
    def from_axes(axes: AxisLabels) -> SparsityPattern:
        """Return the full pattern, which has every coordinate."""
        size = prod(map(len, axes.values()))
        charge_entry_scan(size, len(axes) + 1)
        return SparsityPattern(axes, dict(zip(axes, zip(*product(*axes.values())))), size)

    @staticmethod
    def from_coordinates(axes: AxisLabels, coordinates: Sequence[LabelTuple]) -> SparsityPattern:
        charge_entry_scan(len(coordinates), len(axes))
        columns = zip(*coordinates) if coordinates else repeat(())
        return SparsityPattern(axes, dict(zip(axes, columns)), len(coordinates))

    # Lookup.

    def iterate_coordinates(self, names: Sequence[str]) -> Iterable[LabelTuple]:
        """Return each entry's labels for the variables `names`, in that order."""
        return zip(*map(self.columns.__getitem__, names)) if names else repeat((), self.size)

    def iterate_keys(self, variables: Variables) -> Iterable[Hashable]:
        """Return a key for each entry's labels of `variables`, comparable across patterns."""
        charge_entry_scan(self.size, len(variables))
        if len(variables) == 1:
            return self.columns[min(variables)]
        return self.iterate_coordinates(sorted(variables))

    @_cache_result
    def _get_index_by_key(self) -> dict[Hashable, int]:
        return dict(zip(self.iterate_keys(self.variables), count()))

    @_cache_result
    def group_indices(self, variables: Variables) -> dict[Hashable, list[int]]:
        """Return the indices of the entries that share each key of `variables`."""
        return self.group_items(variables, range(self.size))

    def group_items(self, variables: Variables, items: Sequence[Any]) -> dict[Hashable, list[Any]]:
        """Group `items`, of which there is one for each entry, by the keys of `variables`."""
        runs = self._find_runs(min(variables)) if len(variables) == 1 else None
        if runs:
            return {label: list(items[run]) for label, run in runs.items()}
        groups: dict[Hashable, list[Any]] = defaultdict(list)
        # This is `groups[key].append(item)` for each entry, with the loop in C.
        deque(map(list.append, map(groups.__getitem__, self.iterate_keys(variables)), items), 0)
        charge_entry_scan(len(groups), 2)
        return dict(groups)

    def _find_runs(self, name: str) -> dict[Label, slice] | None:
        """Return each label's slice, if the pattern is large and equal labels are adjacent."""
        return self._scan_runs(name) if self.size > _MIN_RUN_SCAN_SIZE else None

    @_cache_result
    def _scan_runs(self, name: str) -> dict[Label, slice] | None:
        runs: dict[Label, slice] = {}
        start = 0
        for label, run in groupby(self.columns[name]):
            if label in runs:
                return None
            end = start + len(list(run))
            runs[label] = slice(start, end)
            start = end
        charge_entry_scan(self.size + 5 * len(runs))
        return runs

    @_cache_result
    def find_indices_in(self, other: SparsityPattern) -> Sequence[Any]:
        """Return each entry's index in `other`, or None. `other` has no further variables."""
        if other is self:
            return range(self.size)
        return tuple(map(other._get_index_by_key().get, self.iterate_keys(other.variables)))

    def find_matching_indices(self, coordinate: Mapping[str, Label]) -> list[int]:
        """Return the indices of the entries that agree with `coordinate` in shared variables."""
        shared = self.variables.intersection(coordinate)
        labels = tuple(map(coordinate.__getitem__, sorted(shared)))
        return self.group_indices(shared).get(labels[0] if len(shared) == 1 else labels, [])

    def find_join_partners(self, other: SparsityPattern) -> list[Sequence[int]]:
        """Return, for each entry, the indices in `other` that agree in the shared variables."""
        shared = self.variables & other.variables
        return list(map(other.group_indices(shared).get, self.iterate_keys(shared), repeat(())))

    def has_same_coordinates(self, other: SparsityPattern) -> bool:
        if self.variables != other.variables or self.size != other.size:
            return False
        return self.filter_by(other).size == self.size

    @_cache_result
    def call_cached(self, function: Callable[..., Any], *arguments: Hashable) -> Any:
        """Return `function(*arguments)`, and cache the result with this pattern."""
        return function(*arguments)

    # Relational operations.

    def take_entries(
        self, indices: Sequence[int], variables: Variables | None = None
    ) -> SparsityPattern:
        """Return the entries at `indices`, with only the columns of `variables` if it is given."""
        names = self.columns if variables is None else variables
        charge_entry_scan(len(indices) * len(names))
        select = make_selector(indices)
        columns = {name: select(self.columns[name]) for name in names}
        return SparsityPattern(self.axes, columns, len(indices))

    @_cache_result
    def project_onto(self, variables: Variables) -> SparsityPattern:
        """Return the distinct coordinates of `variables`, in the order of `group_indices`."""
        if variables == self.variables:
            return self
        if len(variables) == 1:  # avoids `group_indices`, which long sums do not need
            (name,) = variables
            labels = list(self._find_runs(name) or dict.fromkeys(self.iterate_keys(variables)))
            return SparsityPattern(self.axes, {name: labels}, len(labels))
        keys: list[Any] = list(self.group_indices(variables))
        columns = zip(*keys) if keys else repeat(())
        return SparsityPattern(self.axes, dict(zip(sorted(variables), columns)), len(keys))

    def filter_by(self, other: SparsityPattern) -> SparsityPattern:
        """Return the entries that are in `other`, which has no further variables."""
        return self if other.is_full or other is self else self._filter_entries(other, is_not)

    def subtract_pattern(self, other: SparsityPattern) -> SparsityPattern:
        """Return the entries that are not in `other`, which has no further variables."""
        return self._filter_entries(other, is_)

    @_cache_result
    def _filter_entries(
        self, other: SparsityPattern, compare_with_none: Callable[[Any, None], bool]
    ) -> SparsityPattern:
        mask = map(compare_with_none, self.find_indices_in(other), repeat(None))
        indices = list(compress(range(self.size), mask))
        return self if len(indices) == self.size else self.take_entries(indices)

    @_cache_result
    def compute_complement(self) -> SparsityPattern:
        if self.is_full:
            return self.take_entries([])
        return SparsityPattern.from_axes(self.axes).subtract_pattern(self)

    def join_with(self, other: SparsityPattern) -> SparsityPattern:
        """Return the natural join: the coordinates over all variables that are in both."""
        if other.variables <= self.variables:
            return self.filter_by(other)
        if self.variables <= other.variables:
            return other.filter_by(self)
        return self._join_pairs(other)

    @_cache_result
    def _join_pairs(self, other: SparsityPattern) -> SparsityPattern:
        partners = self.find_join_partners(other)
        partner_counts = list(map(len, partners))
        charge_entry_scan(sum(partner_counts), len(self.variables | other.variables))
        left = self.take_entries(repeat_items(range(self.size), partner_counts))
        right_indices = list(chain.from_iterable(partners))
        right = other.take_entries(right_indices, other.variables - self.variables)
        return SparsityPattern(self.axes | other.axes, {**left.columns, **right.columns}, left.size)

    def broadcast_to(self, axes: AxisLabels) -> SparsityPattern:
        """Return this pattern, repeated for every label of each further variable in `axes`."""
        new_axes = {name: axis for name, axis in axes.items() if name not in self.variables}
        return self.join_with(SparsityPattern.from_axes(new_axes)) if new_axes else self

    @_cache_result
    def rename_variables(self, names: tuple[tuple[str, str], ...]) -> SparsityPattern:
        new_names = {name: dict(names).get(name, name) for name in self.columns}
        if all(old == new for old, new in new_names.items()):
            return self
        axes = {new: self.axes[old] for old, new in new_names.items()}
        columns = {new: self.columns[old] for old, new in new_names.items()}
        return SparsityPattern(axes, columns, self.size)


SCALAR_PATTERN, EMPTY_PATTERN = SparsityPattern({}, {}, 1), SparsityPattern({}, {}, 0)


def repeat_items[Item](items: Iterable[Item], counts: Iterable[int]) -> list[Item]:
    """Return each of `items`, repeated as often as the corresponding one of `counts`."""
    return list(chain.from_iterable(map(repeat, items, counts)))


def collect_axes(patterns: Iterable[SparsityPattern]) -> AxisLabels:
    return {name: axis for pattern in patterns for name, axis in pattern.axes.items()}


def join_patterns(patterns: Sequence[SparsityPattern]) -> SparsityPattern:
    """Join patterns, the widest first, so that the others only filter it where they can."""
    if len(patterns) > 2:
        patterns = sorted(patterns, key=lambda pattern: -len(pattern.variables))
    return reduce(SparsityPattern.join_with, patterns) if patterns else SCALAR_PATTERN


def compute_union(patterns: Sequence[SparsityPattern]) -> SparsityPattern:
    """Return the coordinates that are in any of `patterns`, which have the same variables."""
    largest = max(patterns, key=lambda pattern: pattern.size)
    remainders = [pattern.subtract_pattern(largest) for pattern in patterns]
    if not any(remainder.size for remainder in remainders):
        return largest
    names = list(largest.axes)
    coordinates = chain.from_iterable(
        pattern.iterate_coordinates(names) for pattern in (largest, *remainders)
    )
    return SparsityPattern.from_coordinates(largest.axes, list(dict.fromkeys(coordinates)))
