"""Open intervals with rational or infinite endpoints: coarse, but valid on unbounded ranges."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from math import inf
from typing import NamedTuple

from flint import arb, fmpq

from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core.budget import make_budget_error, scale_limit
from exactrsa.core.graph import Node
from exactrsa.core.parameters import Endpoint

_MAX_ENDPOINT_BITS = 400  # a longer endpoint is rounded outwards, so that operations stay fast
_MAX_MAGNITUDE = Fraction(2**_MAX_ENDPOINT_BITS)
_MIN_MAGNITUDE = 1 / _MAX_MAGNITUDE  # also the margin by which an open interval passes a value
_ZERO = Fraction(0)
_PRECISION_BITS = 64  # for rounding endpoints and evaluating functions at them
_RELATIVE_MARGIN = 2.0**-50  # keeps a rounded endpoint strictly outside the exact one
_ABSOLUTE_MARGIN = 2.0**-200  # the same for the image under a special function
_MAX_EXACT_EXPONENT = 30_000  # bits; for a ball's endpoint that is converted to a fraction
_MAX_MULTIPLIED_EXPONENT = 16  # larger integer powers are computed through logarithms
_GAMMA_LOWER_BOUND = Fraction(7, 8)  # on positive arguments, where the minimum is 0.8856


class Interval(NamedTuple):
    """The numbers strictly between two endpoints, or one number if they are equal."""

    low: Endpoint
    high: Endpoint

    @property
    def sign(self) -> int | None:
        if self.low == self.high == 0:
            return 0
        if self.low >= 0:
            return 1
        return -1 if self.high <= 0 else None

    @property
    def endpoint_magnitudes(self) -> list[Endpoint]:
        """The absolute values of the endpoints, the smaller first."""
        return sorted([max(self.low, -self.low), max(self.high, -self.high)])

    @property
    def is_bounded(self) -> bool:
        return self.low != -inf and self.high != inf


REAL_LINE = Interval(-inf, inf)
# Strict bounds on absolute values.
_FUNCTION_BOUNDS = frozendict(
    erf=Fraction(1), atan=Fraction(11, 7), sin=1 + _MIN_MAGNITUDE, cos=1 + _MIN_MAGNITUDE
)
type IntervalBox = Mapping[str, Interval]


def to_fmpq(value: Endpoint) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def to_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def get_exact_endpoints(ball: arb) -> tuple[Endpoint, Endpoint]:
    """Return a ball's endpoints. Raise BudgetExceeded if they are too long as fractions."""
    if not ball.is_finite():
        return -inf, inf
    low, high = ball.lower(), ball.upper()
    max_exponent = max(abs(int(endpoint.man_exp()[1])) for endpoint in (low, high))
    if max_exponent > scale_limit(_MAX_EXACT_EXPONENT):
        raise make_budget_error("it holds a number too large or too small to write as a fraction")
    return to_fraction(low.fmpq()), to_fraction(high.fmpq())


def compute_lower_bound(ball: arb) -> Endpoint:
    """Return a short rational, or −∞, that is at most every number in `ball`."""
    if not ball.is_finite():
        return -inf
    mantissa, exponent = map(int, ball.lower().man_exp())
    log_magnitude = mantissa.bit_length() + exponent
    if log_magnitude > _MAX_ENDPOINT_BITS:
        return _MAX_MAGNITUDE if mantissa > 0 else -inf
    if log_magnitude < -_MAX_ENDPOINT_BITS:
        return _ZERO if mantissa >= 0 else -_MIN_MAGNITUDE
    return mantissa * Fraction(2) ** exponent


def _compute_upper_bound(ball: arb) -> Endpoint:
    return -compute_lower_bound(-ball)


def _round_down_if_long(endpoint: Endpoint) -> Endpoint:
    if isinstance(endpoint, float):
        return endpoint
    if max(abs(endpoint.numerator), endpoint.denominator).bit_length() < _MAX_ENDPOINT_BITS:
        return endpoint
    with working_precision(_PRECISION_BITS):
        ball = arb(to_fmpq(endpoint))
        return compute_lower_bound(ball - abs(ball) * _RELATIVE_MARGIN)


def _round_outwards(low: Endpoint, high: Endpoint) -> Interval:
    return Interval(_round_down_if_long(low), -_round_down_if_long(-high))


def _map_increasing(
    function: Callable[[arb], arb], interval: Interval, exact_values: Mapping[Endpoint, Endpoint]
) -> Interval:
    """Enclose the image under an increasing function. `exact_values` must cover infinite inputs."""

    def map_endpoint(endpoint: Endpoint, compute_bound: Callable[[arb], Endpoint]) -> Endpoint:
        if endpoint in exact_values:
            return exact_values[endpoint]
        return compute_bound(function(arb(to_fmpq(endpoint))))

    with working_precision(_PRECISION_BITS):
        low = map_endpoint(interval.low, compute_lower_bound)
        high = map_endpoint(interval.high, _compute_upper_bound)
    return Interval(low, high)


def _invert_endpoint(endpoint: Endpoint, interval_sign: int) -> Endpoint:
    if isinstance(endpoint, float):
        return _ZERO
    return 1 / endpoint if endpoint else interval_sign * inf


def _get_function_range(function: str, argument_sign: int | None) -> Interval:
    """Return an interval that contains the function's value for every argument of this sign."""
    bound = _FUNCTION_BOUNDS.get(function, inf)
    match function, argument_sign:
        case "gamma", 1:
            return Interval(_GAMMA_LOWER_BOUND, inf)
        case "atan" | "erf", 1:
            return Interval(_ZERO, bound)
        case "atan" | "erf", -1:
            return Interval(-bound, _ZERO)
    return Interval(-bound, bound)


class IntervalInterpreter(Interpreter[Interval]):
    operation_cost = 6
    power_cost = 40

    def __init__(self, box: IntervalBox, positive: Iterable[Node] = ()) -> None:
        """Enclose values on the subset of `box` on which the nodes in `positive` are positive."""
        self.box, self.positive_nodes = box, tuple(positive)
        self._memo: dict[Node, Interval] = {}
        for node in self.positive_nodes:
            low, high = self(node)
            if low < 0 < high:
                self._memo[node] = Interval(_ZERO, high)

    def __call__(self, node: Node) -> Interval:
        return self.evaluate_expression(node, self._memo)

    def evaluate_symbol(self, name: str) -> Interval:
        return self.box[name]

    def from_rational(self, value: fmpq) -> Interval:
        if value.height_bits() < _MAX_ENDPOINT_BITS:
            return Interval(to_fraction(value), to_fraction(value))
        with working_precision(_PRECISION_BITS):
            ball = arb(value) * arb(1, _RELATIVE_MARGIN)
            return Interval(compute_lower_bound(ball), _compute_upper_bound(ball))

    def sum(self, terms: Iterable[Interval]) -> Interval:
        low: Endpoint = _ZERO
        high: Endpoint = _ZERO
        for term in terms:
            low, high = _round_outwards(low + term.low, high + term.high)
        return Interval(low, high)

    @staticmethod
    def mul(left: Interval, right: Interval) -> Interval:
        # 0·∞ counts as 0, because infinite endpoints are not attained.
        corners = [x * y if x and y else _ZERO for x in left for y in right]
        return _round_outwards(min(corners), max(corners))

    def pow_int(self, base: Interval, exponent: int) -> Interval:
        low, high = base
        sign = base.sign
        if exponent < 0:
            if not sign:
                return REAL_LINE
            reciprocal = _round_outwards(_invert_endpoint(high, sign), _invert_endpoint(low, sign))
            return self.pow_int(reciprocal, -exponent)
        if exponent == 1 or sign == 0:
            return base
        if sign == 1 and exponent > _MAX_MULTIPLIED_EXPONENT:
            return self.power(base, self.from_rational(fmpq(exponent)))
        if sign == 1:
            return self.product([base] * exponent)
        is_odd = exponent % 2 == 1
        if sign == -1:
            magnitude = self.pow_int(Interval(-high, -low), exponent)
            return Interval(-magnitude.high, -magnitude.low) if is_odd else magnitude
        # An even power attains zero, so the open interval must extend below it.
        bound = self.pow_int(Interval(_ZERO, max(-low, high)), exponent).high
        return Interval(-bound if is_odd else -_MIN_MAGNITUDE, bound)

    def power(self, base: Interval, exponent: Interval) -> Interval:
        if base.sign != 1:
            return Interval(-_MIN_MAGNITUDE, inf)
        return self.exp(self.mul(self.log(base), exponent))

    def exp(self, argument: Interval) -> Interval:
        interval = _map_increasing(arb.exp, argument, {-inf: _ZERO, 0: Fraction(1), inf: inf})
        return Interval(max(interval.low, _ZERO), interval.high)

    def log(self, argument: Interval) -> Interval:
        if argument.high <= 0:
            return REAL_LINE
        positive_part = Interval(max(argument.low, _ZERO), argument.high)
        return _map_increasing(arb.log, positive_part, {0: -inf, 1: _ZERO, inf: inf})

    def call_function(self, function: str, argument: Interval) -> Interval:
        if function == "Abs":
            return Interval(_ZERO if argument.sign else -_MIN_MAGNITUDE, inf)
        function_range = _get_function_range(function, argument.sign)
        if not argument.is_bounded:
            return function_range
        with working_precision(_PRECISION_BITS):
            ball = arb(to_fmpq(argument.low)).union(arb(to_fmpq(argument.high)))
            image = BallInterpreter(_PRECISION_BITS).call_function(function, ball)
            image += arb(0, _ABSOLUTE_MARGIN)
            low, high = compute_lower_bound(image), _compute_upper_bound(image)
        return Interval(max(low, function_range.low), min(high, function_range.high))
