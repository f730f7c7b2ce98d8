"""The sign next to an open end of a range, where a function may vanish or be singular.

A series with a bounded remainder shows that its first term dominates up to some distance δ.
"""

from functools import cached_property
from typing import NamedTuple

from exactrsa.algebra.abstraction import AbstractionSignTester
from exactrsa.algebra.series.asymptotic_scale import POWER_RATE, InsufficientOrderError
from exactrsa.algebra.series.truncated_series import SeriesInterpreter, TruncatedSeries, make_abs
from exactrsa.arithmetic.balls import BallInterpreter, get_ball_sign, working_precision
from exactrsa.arithmetic.intervals import Interval, IntervalBox, to_fmpq
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import Node
from exactrsa.core.parameters import Endpoint
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.solver.bounds.enclosures import interval_to_ball
from exactrsa.solver.domain import Domain
from exactrsa.solver.limits.approach import Approach
from exactrsa.solver.limits.neighbourhood import Neighbourhood
from exactrsa.solver.region import Region

_MAX_EXTENDED_TERM_COUNT = 6  # up to this, a series is extended to get a smaller remainder
_INTERVAL_WORK_LIMIT, _SERIES_WORK_LIMIT = 0.04, 5
_CONDITION_BITS = 192


class _DominantTerm(NamedTuple):
    """The function has `sign` within δ of an end, if all of `conditions` are positive at δ.

    In the conditions, δ has the name of the parameter that approaches the end.
    """

    sign: int
    conditions: list[Node]


class BoundarySeries:
    """Signs of `node` on boxes that touch an open end. Each end is expanded once."""

    def __init__(self, node: Node, domain: Domain) -> None:
        self._node, self._domain = node, domain
        self._dominant_terms: dict[tuple[str, Endpoint, int], _DominantTerm | None] = {}

    @cached_property
    def _abstraction(self) -> AbstractionSignTester:
        return AbstractionSignTester(self._node, self._domain.field)

    def find_interval_sign(self, box: IntervalBox) -> int | None:
        """Return a sign that needs no series, on an open box that may be unbounded."""
        with attempt_within(_INTERVAL_WORK_LIMIT):
            return self._abstraction.find_sign({**self._domain.box, **box})
        return None

    def find_series_sign(self, box: IntervalBox, name: str, side: int) -> int | None:
        """Return the sign on a box that is open at one end of `name`: the lower if `side` is 1.

        The ranges of the other parameters must be bounded.
        """
        low, high = box[name]
        end, far_end = (low, high) if side > 0 else (high, low)
        # At an infinite end, δ is 1/|far_end|, which must be below 1 and on the end's side of 0.
        if isinstance(far_end, float) or (isinstance(end, float) and side * far_end >= -1):
            return None
        key = name, end, side
        if key not in self._dominant_terms:
            self._dominant_terms[key] = self._find_dominant_term(name, end, side)
        dominant = self._dominant_terms[key]
        if dominant is None:
            return None
        delta = 1 / abs(far_end) if isinstance(end, float) else abs(far_end - end)
        intervals = {**box, name: Interval(delta, delta)}
        with working_precision(_CONDITION_BITS):
            interpreter = BallInterpreter(_CONDITION_BITS)
            balls = {graph.make_symbol(n): interval_to_ball(intervals[n]) for n in intervals}
            for condition in dominant.conditions:
                if get_ball_sign(interpreter.evaluate_expression(condition, balls)) != 1:
                    return None
        return dominant.sign

    def _find_dominant_term(self, name: str, end: Endpoint, side: int) -> _DominantTerm | None:
        symbol = self._domain.symbols[name]
        if isinstance(end, float):
            approach, direction = Approach(symbol, end), -side
        else:
            approach, direction = Approach(symbol, graph.make_constant(to_fmpq(end))), side
        region = Region.from_domain(approach.get_remaining_domain(self._domain))
        neighbourhood = Neighbourhood(region, self._domain, approach, direction)
        with attempt_within(_SERIES_WORK_LIMIT, UndecidedError, UndefinedError):
            return neighbourhood.expand_series(self._node, _extract_dominant_term, is_bounded=True)
        return None


def _extract_dominant_term(
    interpreter: SeriesInterpreter, series: TruncatedSeries
) -> _DominantTerm | None:
    series, sign = interpreter.strip_leading_zeros(series)
    bounder = interpreter.remainder_bounder
    if sign == 0 or bounder is None:
        return None
    (leading_monomial, leading_coefficient), *other_terms = series.terms
    if series.remainders and interpreter.term_count < _MAX_EXTENDED_TERM_COUNT:
        # A remainder that is smaller only by a logarithm would need a tiny δ.
        _, rate = interpreter.scale.compare_with_rate(leading_monomial, series.remainders[0][0])
        if rate < POWER_RATE:
            raise InsufficientOrderError
    direction, two = graph.make_constant(sign), graph.make_constant(2)
    opposing_terms = [  # max(0, −sign·coefficient) is the part that opposes the leading term
        (monomial, (make_abs(coefficient) - direction * coefficient) / two)
        for monomial, coefficient in other_terms
    ]
    bound = bounder.bound_terms(opposing_terms + series.remainders, leading_monomial)
    return _DominantTerm(sign, [*bounder.conditions, direction * leading_coefficient - bound])
