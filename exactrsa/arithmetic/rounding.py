"""Correct rounding of balls and rationals to decimals and floats."""

from collections.abc import Iterable
from math import ceil, inf, log2
from typing import Any

import sympy
from flint import arb, ctx, fmpq, fmpz

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.intervals import to_fraction
from exactrsa.arithmetic.sympy_interpreter import make_raw_float, to_sympy_rational
from exactrsa.core.budget import charge_work, scale_limit
from exactrsa.core.labels import format_value
from exactrsa.errors import ModelError, TooLargeError, UndecidedError

_TEN, _HALF = arb(10), arb(0.5)
_BITS_PER_DIGIT = log2(10)
_GUARD_BITS = 64  # extra precision for intermediate results
_MIN_EXTRA_ACCURACY_BITS = 10  # a ball needs these beyond its digits before rounding is attempted
_MAX_FLOAT_EXPONENT = 1200  # bits; beyond this, every value overflows or underflows a float
_EXPONENT_COST = 8  # for finding the decimal exponent of a table entry
_FLOAT_COST = 12  # for creating a sympy Float

_MAX_DIGITS = 100_000
_MAX_RATIONAL_BOUND_EXPONENT = 100_000  # decimal; beyond it a bound is a Float, not a Rational


def digits_to_bits(digits: Any) -> int:
    """Validate a user's `digits` argument, and return the equivalent number of bits."""
    if isinstance(digits, bool) or not hasattr(digits, "__index__") or digits < 1:
        raise ModelError(f"digits must be an integer from 1 up, not {format_value(digits)}.")
    max_digits = scale_limit(_MAX_DIGITS)
    if digits > max_digits:
        raise TooLargeError(
            f"digits is {format_value(digits)}, but at most {max_digits:,.0f} digits "
            "can be proved. Ask for fewer."
        )
    return ceil(int(digits) * _BITS_PER_DIGIT)


def _find_last_digit_exponent(ball: arb, digits: int) -> int | None:
    """Return the power of ten of the last significant digit, or None if `ball` is too wide.

    For the rest of the `working_precision` block, this adds the bits that such a power needs.
    """
    if ball.rel_accuracy_bits() < digits * _BITS_PER_DIGIT + _MIN_EXTRA_ACCURACY_BITS:
        return None
    ctx.prec += 2 * int(ball.mid().man_exp()[1]).bit_length()
    leading_exponent = (abs(ball.mid()).log() / arb.const_log10()).mid().floor()
    return int(leading_exponent.fmpz()) + 1 - digits


def _round_to_integer(ball: arb) -> fmpz | None:
    """Return the integer nearest to every number in `ball`, or None if there is no single one."""
    shifted = ball + _HALF
    return None if shifted.contains_integer() else shifted.floor().unique_fmpz()


def round_to_decimal(
    value: arb | fmpq, digits: int, fixed: bool = False
) -> tuple[fmpz, int] | None:
    """Return m and e such that m·10^e is the decimal nearest to a rational or to all of a ball.

    The digits are significant ones, or if `fixed` those after the point. A rational tie rounds to
    even. A ball that contains a tie gives None.
    """
    if value == 0:
        return fmpz(0), -digits if fixed else 1 - digits
    with working_precision(4 * digits + _GUARD_BITS if isinstance(value, fmpq) else ctx.prec):
        exponent = -digits if fixed else _find_last_digit_exponent(arb(value), digits)
        if exponent is None:
            return None
        mantissa: fmpz | None
        if isinstance(value, fmpq):
            mantissa = fmpz(round(to_fraction(value / fmpq(10) ** exponent)))
        else:
            mantissa = _round_to_integer(value * _TEN**-exponent)
    if mantissa is None:
        return None
    has_carried = not fixed and abs(mantissa) == fmpz(10) ** digits
    return (mantissa // 10, exponent + 1) if has_carried else (mantissa, exponent)


def _make_binary_float(value: arb, bits: int) -> sympy.Float:
    mantissa, exponent = map(int, value.man_exp())
    parts = int(mantissa < 0), abs(mantissa), exponent, mantissa.bit_length()
    return make_raw_float(parts, bits, zero=False)


def _make_decimal_float(mantissa: fmpz, exponent: int, digits: int) -> sympy.Float:
    bits = round((digits + 1) * _BITS_PER_DIGIT)  # what sympy prints with this many digits
    with working_precision(bits + _GUARD_BITS + 2 * exponent.bit_length()):
        return _make_binary_float((_TEN**exponent * mantissa).mid(), bits)


def round_to_digits(value: arb | fmpq, digits: int) -> sympy.Float | None:
    """Return the result of `round_to_decimal` as a Float that prints those digits."""
    decimal = round_to_decimal(value, digits)
    return None if decimal is None else _make_decimal_float(*decimal, digits)


def round_all_to_digits(balls: Iterable[arb], digits: int) -> list[sympy.Float | None]:
    """Round many balls. It reuses the previous entry's exponent, and Floats with equal digits."""
    floats: dict[tuple[int, int], sympy.Float] = {}
    min_mantissa, max_mantissa = fmpz(10) ** (digits - 1), fmpz(10) ** digits
    exponent, scale = 0, arb(1)

    def round_ball(ball: arb) -> sympy.Float | None:
        nonlocal exponent, scale
        mantissa = _round_to_integer(ball * scale)
        if mantissa is None or not min_mantissa < mantissa < max_mantissa:
            charge_work(_EXPONENT_COST)
            decimal = round_to_decimal(ball, digits) if ball.is_finite() else None
            if decimal is None:
                return None
            mantissa, exponent = decimal
            scale = _TEN**-exponent
        key = int(mantissa), exponent
        if key not in floats:
            charge_work(_FLOAT_COST + digits / 10)
            floats[key] = _make_decimal_float(mantissa, exponent, digits)
        return floats[key]

    return list(map(round_ball, balls))


def reduce_digits(number: sympy.Float, digits: int) -> sympy.Float:
    """Return at most this many digits of the value that a Float is a rounding of."""
    digits_to_bits(digits)
    mantissa_text, _, exponent_text = sympy.sstr(number, full_prec=True).partition("e")
    integer_digits, _, fraction_digits = mantissa_text.partition(".")
    known_mantissa = fmpz(integer_digits + fraction_digits)
    if len(str(abs(known_mantissa))) <= digits:
        return number
    # The two results differ exactly if the known digits are a tie.
    from_below = round_to_decimal(known_mantissa - fmpq(1, 4), digits)
    from_above = round_to_decimal(known_mantissa + fmpq(1, 4), digits)
    if from_below is None or from_below != from_above:
        raise UndecidedError(
            f"{number} is already rounded, and the value that it stands for may round up or down "
            f"at {digits} digits. Ask for one more digit, or start from the exact value."
        )
    mantissa, exponent = from_below
    if exponent_text:
        exponent += int(exponent_text)
    return _make_decimal_float(mantissa, exponent - len(fraction_digits), digits)


def compute_decimal_bounds(ball: arb, digits: int) -> tuple[sympy.Number, sympy.Number] | None:
    """Return two decimals around the ball that agree to at least this many digits."""
    if ball.is_zero():
        return sympy.S.Zero, sympy.S.Zero
    exponent = _find_last_digit_exponent(ball, digits + 2)
    if exponent is None:
        return None
    if abs(exponent) > _MAX_RATIONAL_BOUND_EXPONENT:
        bits = ctx.prec
        return _make_binary_float(ball.lower(), bits), _make_binary_float(ball.upper(), bits)
    scaled, unit = ball * _TEN**-exponent, fmpq(10) ** exponent
    low, high = scaled.lower().floor().fmpz(), scaled.upper().ceil().fmpz()
    return to_sympy_rational(low * unit), to_sympy_rational(high * unit)


def round_rational_to_float(value: fmpq) -> float:
    try:
        return int(value.p) / int(value.q)  # Python rounds this correctly
    except OverflowError:
        return inf if value > 0 else -inf


def round_ball_to_float(ball: arb) -> float | None:
    """Return the float nearest to every number in `ball`, or None if there is no single one."""
    endpoints = []
    for endpoint in (ball.lower(), ball.upper()):
        mantissa, exponent = map(int, endpoint.man_exp())
        mantissa_bits = mantissa.bit_length()
        exponent = min(max(exponent, -_MAX_FLOAT_EXPONENT - mantissa_bits), _MAX_FLOAT_EXPONENT)
        endpoints.append(round_rational_to_float(fmpq(mantissa) * fmpq(2) ** exponent))
    low, high = endpoints
    return low + 0.0 if low == high else None  # adding 0.0 turns -0.0 into 0.0
