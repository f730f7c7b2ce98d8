"""Proves a clause in several parameters by bisecting its box."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from math import inf
from typing import NamedTuple

from exactrsa.arithmetic.intervals import Interval, IntervalBox
from exactrsa.core.graph import Node
from exactrsa.solver.binding import RationalPoint
from exactrsa.solver.bounds.bisection import BisectionTree, Cut, LeafReason, bisect_box
from exactrsa.solver.bounds.boundary_series import BoundarySeries
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Clause, SignSet
from exactrsa.solver.sampling import choose_midpoint

# A series is tried once a box has this fraction of a range. A regular end is decided before that.
_SERIES_WIDTH_FRACTION = Fraction(1, 16)
_OPEN_BOX_MARGIN = Fraction(1, 1024)  # of a box's width


class _BoundedComparison(NamedTuple):
    function: FunctionBounds
    boundary: BoundarySeries
    signs: SignSet


class BoxSubdivision:
    """`check_point` is called with the midpoint of each box that is cut, and may raise."""

    def __init__(
        self, clause: Clause[Node], domain: Domain, check_point: Callable[[RationalPoint], None]
    ) -> None:
        names = {*node.symbols for node in clause}
        self._root = {name: domain.box[name] for name in sorted(names)}
        self._comparisons = [
            _BoundedComparison(FunctionBounds(node), BoundarySeries(node, domain), signs)
            for node, signs in clause.items()
        ]
        self._constraints = [FunctionBounds(c) for c in domain.constraints if c.symbols <= names]
        self._check_point = check_point

    def prove(self) -> BisectionTree:
        """Return a tree on each of whose leaves the clause holds, or raise UndecidedError."""
        return bisect_box(self._root, self._decide_box)

    def _decide_box(self, box: IntervalBox, depth: int) -> Cut | LeafReason:
        outcome = self._classify_box(box)
        if isinstance(outcome, LeafReason):
            return outcome
        midpoint = {name: choose_midpoint(interval) for name, interval in box.items()}
        self._check_point(midpoint)
        return Cut(outcome, midpoint[outcome])

    def _classify_box(self, box: IntervalBox) -> LeafReason | str:
        """Return why the clause holds on `box`, or else the variable to cut along."""
        unbounded = [name for name, interval in box.items() if not interval.is_bounded]
        split_variable = None
        if unbounded:
            open_box = self._widen_box(box)
            if any(c.boundary.find_interval_sign(open_box) in c.signs for c in self._comparisons):
                return LeafReason.INTERVALS
            if len(unbounded) > 1:
                return self._choose_widest(box, unbounded)
        else:
            if any(c.find_sign_on_box(box).sign == -1 for c in self._constraints):
                return LeafReason.OUTSIDE
            for comparison in self._comparisons:
                sign, split_variable = comparison.function.find_sign_on_box(box)
                if sign in comparison.signs:
                    return LeafReason.ENCLOSURE
        candidates = unbounded or list(box)
        for name, side in self._list_open_ends(box, candidates):
            if self._holds_by_series(box, name, side):
                return LeafReason.SERIES
            if self._holds_by_series(_collapse_box(box, name), name, side):
                # The series holds at the midpoint of the other variables, so cut one of them.
                return self._choose_widest(box, (other for other in box if other != name))
        if split_variable is not None and len(self._comparisons) == 1:
            return split_variable
        return self._choose_widest(box, candidates)

    def _widen_box(self, box: IntervalBox) -> IntervalBox:
        """Return an open box that also contains the cuts around `box`."""
        widened = {}
        for name, (low, high) in box.items():
            root_low, root_high = self._root[name]
            margin = min(high - low, 1) * _OPEN_BOX_MARGIN
            widened[name] = Interval(max(root_low, low - margin), min(root_high, high + margin))
        return widened

    def _holds_by_series(self, box: IntervalBox, name: str, side: int) -> bool:
        return any(
            comparison.boundary.find_series_sign(box, name, side) in comparison.signs
            for comparison in self._comparisons
        )

    def _list_open_ends(self, box: IntervalBox, names: list[str]) -> list[tuple[str, int]]:
        """Return each end of the root that a narrow box touches. The side 1 is a lower end."""
        return [
            (name, side)
            for name in names
            for end, root_end, side in zip(box[name], self._root[name], (1, -1))
            if end == root_end and self._measure_width(box, name) <= _SERIES_WIDTH_FRACTION
        ]

    def _measure_width(self, box: IntervalBox, name: str) -> Fraction | float:
        """Return the fraction of the root's range that a box covers."""
        interval, root = box[name], self._root[name]
        if interval == (-inf, inf):
            return 1
        smaller_magnitude, larger_magnitude = interval.endpoint_magnitudes
        if not interval.is_bounded:
            return 1 / (1 + smaller_magnitude)
        scale = root.high - root.low if root.is_bounded else max(larger_magnitude, 1)
        return (interval.high - interval.low) / scale

    def _choose_widest(self, box: IntervalBox, names: Iterable[str]) -> str:
        """Logarithms are steep near 0, so a width also counts relative to the value."""

        def measure_coarseness(name: str) -> Fraction | float:
            low, high = box[name]
            relative_width = (high - low) / high if low >= 0 and high != inf else 0
            return max(relative_width, self._measure_width(box, name) / 4)

        return max(names, key=measure_coarseness)


def _collapse_box(box: IntervalBox, kept_name: str) -> IntervalBox:
    """Return the segment through a box's midpoint along the variable `kept_name`."""
    midpoints = {name: choose_midpoint(interval) for name, interval in box.items()}
    points = {name: Interval(value, value) for name, value in midpoints.items()}
    return points | {kept_name: box[kept_name]}
