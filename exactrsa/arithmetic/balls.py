"""Ball arithmetic: FLINT's `arb`, a midpoint with a rigorous error radius."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from operator import add, mul

from flint import acb, arb, ctx, fmpq

from exactrsa.arithmetic.interpreter import Interpreter, TermSelector
from exactrsa.core.budget import LOCK, charge_work
from exactrsa.core.graph import parse_polygamma_order

_CARRY_BITS = 32  # enough for a sum of 2³² terms
_MAX_SPREAD_FACTOR = 4  # times the precision; a wider range of exponents makes fixed point slow


class working_precision:  # a class, because this is entered for every number that is printed
    """Sets FLINT's process-wide precision for a block, and holds the global lock."""

    __slots__ = ("_bits", "_previous_bits")

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def __enter__(self) -> None:
        LOCK.acquire()
        self._previous_bits = ctx.prec
        ctx.prec = self._bits

    def __exit__(self, *exception_info: object) -> None:
        ctx.prec = self._previous_bits
        LOCK.release()


def get_ball_sign(ball: arb) -> int | None:
    """Return the sign of every number in a ball, or None if they differ or it is NaN."""
    if not ball.is_finite():
        return None
    if ball > 0:
        return 1
    if ball < 0:
        return -1
    return 0 if ball.is_zero() else None


def _to_fixed_point(numbers: Iterable[arb], max_spread: int) -> tuple[list[int], int] | None:
    """Return exact `numbers` as integer multiples of 2ⁿ, and n.

    Return None if their binary exponents differ by more than `max_spread`.
    """
    pairs = [(int(mantissa), int(exponent)) for mantissa, exponent in map(arb.man_exp, numbers)]
    exponents = [exponent for mantissa, exponent in pairs if mantissa]
    scale = min(exponents, default=0)
    if max(exponents, default=0) - scale > max_spread:
        return None
    integers = [mantissa << (exponent - scale) if mantissa else 0 for mantissa, exponent in pairs]
    return integers, scale


class BallInterpreter(Interpreter[arb]):
    """Balls of a given precision. Use them inside `with working_precision(bits)`."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        word_count = bits / 64  # the cost formulas are fitted to FLINT's running times
        self.operation_cost = 0.15 + 0.003 * word_count**1.52
        self.power_cost = 1.2 + 0.06 * word_count**1.65

    def __hash__(self) -> int:
        return self.bits

    def __eq__(self, other: object) -> bool:
        return type(other) is BallInterpreter and other.bits == self.bits

    def from_rational(self, value: fmpq) -> arb:
        return arb(value)

    sum = staticmethod(partial(reduce, add))
    add = staticmethod(add)  # type: ignore[assignment]

    def sum_batches(self, selectors: Sequence[TermSelector], values: Sequence[arb]) -> list[arb]:
        """Add in fixed point, which is exact and faster, unless the magnitudes are far apart.

        Each ball is packed into one integer: its radius in the low bits, and its midpoint above.
        """
        if not all(map(arb.is_finite, values)):
            return super().sum_batches(selectors, values)
        fixed_midpoints = _to_fixed_point(map(arb.mid, values), _MAX_SPREAD_FACTOR * self.bits)
        fixed_radii = _to_fixed_point(map(arb.rad, values), _MAX_SPREAD_FACTOR * self.bits)
        if fixed_midpoints is None or fixed_radii is None:
            return super().sum_batches(selectors, values)
        midpoints, midpoint_scale = fixed_midpoints
        radii, radius_scale = fixed_radii
        radius_bits = max(radii).bit_length() + _CARRY_BITS
        radius_mask = (1 << radius_bits) - 1
        packed = [(midpoint << radius_bits) | radius for midpoint, radius in zip(midpoints, radii)]
        totals = [sum(select(packed)) for select in selectors]
        return [  # unary plus rounds to the working precision
            +arb((total >> radius_bits, midpoint_scale), (total & radius_mask, radius_scale))
            for total in totals
        ]

    def pow_int(self, base: arb, exponent: int) -> arb:
        charge_work(self.operation_cost * exponent.bit_length())
        if exponent > 0 and base.contains(0):  # where FLINT's own power gives NaN
            bound = base.abs_upper() ** exponent
            return bound.union(-bound if exponent % 2 else arb())
        return base**exponent

    inverse = staticmethod(arb(1).__truediv__)  # type: ignore[assignment]
    power = staticmethod(pow)  # type: ignore[assignment]
    exp = staticmethod(arb.exp)  # type: ignore[assignment]
    log = staticmethod(arb.log)  # type: ignore[assignment]

    def call_function(self, function: str, argument: arb) -> arb:
        if function == "Abs":
            return abs(argument)
        charge_work(self.power_cost * self.bits / 16)
        order = parse_polygamma_order(function)
        if order is not None:
            return acb(argument).polygamma(acb(order)).real
        return getattr(argument, function)()

    # Utilities are real logarithms here, so one logarithm serves every power of a probability.

    to_utility = staticmethod(arb.log)  # type: ignore[assignment]
    scale_utility = staticmethod(mul)  # type: ignore[assignment]
    sum_utilities = sum
    from_utility = exp  # type: ignore[assignment]
