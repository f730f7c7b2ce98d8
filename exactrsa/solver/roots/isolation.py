"""Isolates every root of a function of one parameter by bisection with proved bounds."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

from flint import arb, ctx

from exactrsa.arithmetic.balls import get_ball_sign, working_precision
from exactrsa.arithmetic.intervals import Interval, IntervalBox, to_fmpq
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.core.graph import Node
from exactrsa.core.parameters import Endpoint
from exactrsa.errors import UndecidedError
from exactrsa.solver.bounds.bisection import BisectionTree, Cut, LeafReason, bisect_box, format_hull
from exactrsa.solver.bounds.boundary_series import BoundarySeries
from exactrsa.solver.bounds.enclosures import FunctionBounds, interval_to_ball
from exactrsa.solver.domain import Domain
from exactrsa.solver.roots.breakpoints import Root
from exactrsa.solver.sampling import choose_midpoint, find_simplest_rational

_EPSILON_BALL, _EPSILON_BALL_BITS = arb(0, 2.0**-100), 128
# Bisection depths from which a series is tried. At a regular end it is seldom needed.
_SINGULAR_SERIES_DEPTH, _REGULAR_SERIES_DEPTH = 5, 12
_CUT_CANDIDATE_COUNT = 3
_RATIONAL_ROOT_BITS = 48  # to which a root is refined before testing whether it is rational


class RootIsolator:
    """Collects the `roots` of `node`. `check_point` is called with each cut, and may raise."""

    def __init__(
        self, node: Node, domain: Domain, name: str, check_point: Callable[[Fraction], None]
    ) -> None:
        self._function, self._boundary = FunctionBounds(node), BoundarySeries(node, domain)
        self._name, self._check_point = name, check_point
        self._signs: dict[Endpoint, int | None] = {}
        self._open_ends: set[Endpoint] = set()  # where only a series may show the adjacent sign
        self.roots: list[Root] = []

    @cached_property
    def _derivative(self) -> FunctionBounds | None:
        with suppress(UndecidedError):
            return FunctionBounds(differentiate_expression(self._function.node, self._name))
        return None

    def isolate_roots(self, interval: Interval) -> BisectionTree:
        """Add the roots in an open interval to `roots`, or raise UndecidedError."""
        self._open_ends = set(interval)
        return bisect_box({self._name: interval}, self._decide_box)

    def _decide_box(self, box: IntervalBox, depth: int) -> Cut | LeafReason:
        interval = box[self._name]
        if self._has_interval_sign(interval, depth):
            return LeafReason.INTERVALS
        if self._has_series_sign(interval, depth):
            return LeafReason.SERIES
        reason = self._decide_by_enclosure(interval, depth) if interval.is_bounded else None
        if reason is not None:
            return reason
        cut = self._choose_cut(interval)
        if self._find_sign(cut) == 0:
            self.roots.append(Root.from_value(cut))
            self._open_ends.add(cut)
        return Cut(self._name, cut)

    def _find_sign(self, point: Endpoint) -> int | None:
        if point not in self._signs:
            values = {self._name: Fraction(point)}
            self._signs[point] = self._function.find_sign_at(values, use_algebra=True)
        return self._signs[point]

    def _choose_cut(self, interval: Interval) -> Fraction:
        """Return a point near the middle at which the sign is known."""
        cut = choose_midpoint(interval)
        for _ in range(_CUT_CANDIDATE_COUNT):
            if self._find_sign(cut) is not None:
                self._check_point(cut)
                return cut
            cut = choose_midpoint(Interval(cut, choose_midpoint(Interval(cut, interval.high))))
        hull = format_hull([{self._name: interval}])
        raise UndecidedError(f"the sign could not be determined for {hull}")

    def _has_interval_sign(self, interval: Interval, depth: int) -> bool:
        if depth > _SINGULAR_SERIES_DEPTH:
            return False
        if all(self._is_regular_end(end) for end in interval if end in self._open_ends):
            return False
        return bool(self._boundary.find_interval_sign({self._name: interval}))

    def _has_series_sign(self, interval: Interval, depth: int) -> bool:
        if depth < _SINGULAR_SERIES_DEPTH:
            return False
        return any(
            self._boundary.find_series_sign({self._name: interval}, self._name, side)
            for end, side in zip(interval, (1, -1))
            if end in self._open_ends
            if depth >= _REGULAR_SERIES_DEPTH or not self._is_regular_end(end)
        )

    def _is_regular_end(self, end: Endpoint) -> bool:
        """Return whether the function is defined and nonzero on both sides of `end`."""
        if isinstance(end, float):
            return False
        with working_precision(_EPSILON_BALL_BITS):
            ball = self._function.enclose({self._name: to_fmpq(end) + _EPSILON_BALL})
            return bool(get_ball_sign(ball))

    def _decide_by_enclosure(self, interval: Interval, depth: int) -> LeafReason | None:
        """Show that the function has one sign on `interval`, or is monotone there."""
        box = {self._name: interval}
        end_signs = {self._signs.get(end) for end in interval}
        if end_signs <= {1, None} or end_signs <= {-1, None}:
            if self._function.find_sign_on_box(box).sign:
                return LeafReason.ENCLOSURE
            # Monotonicity helps with such signs only next to an end, where there may be a root.
            if depth < _SINGULAR_SERIES_DEPTH or None not in end_signs:
                return None
        if self._derivative is None:
            return None
        derivative_sign = self._derivative.find_sign_on_box(box).sign
        if not derivative_sign:
            return None
        low_sign, high_sign = map(self._find_sign, interval)
        if low_sign is None or high_sign is None:
            return None
        if low_sign * high_sign < 0:
            self.roots.append(self._locate_root(interval, derivative_sign))
        return LeafReason.MONOTONE

    def _locate_root(self, interval: Interval, derivative_sign: int) -> Root:
        """Return the root of a function that is monotone on `interval` and changes sign there."""

        def refine_interval(bits: int) -> None:
            nonlocal interval
            while (interval.high - interval.low) * 2**bits > interval.endpoint_magnitudes[1]:
                cut = self._choose_cut(interval)
                sign = self._signs.pop(cut)
                if sign == 0:
                    interval = Interval(cut, cut)
                elif sign == derivative_sign:
                    interval = Interval(interval.low, cut)
                else:
                    interval = Interval(cut, interval.high)

        def enclose() -> arb:
            refine_interval(ctx.prec)
            return interval_to_ball(interval)

        refine_interval(_RATIONAL_ROOT_BITS)
        low, high = interval
        candidate = Fraction(low) if low == high else find_simplest_rational(low, high)
        return Root.from_value(candidate) if self._find_sign(candidate) == 0 else Root(enclose)
