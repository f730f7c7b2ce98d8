"""Python's float format specifications, applied to values with more digits than a float."""

import locale
import re
from itertools import batched
from numbers import Integral
from typing import NamedTuple

import sympy
from flint import arb, fmpq

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.rounding import digits_to_bits, round_ball_to_float, round_to_decimal
from exactrsa.core.graph import ConstantNode
from exactrsa.core.labels import format_value
from exactrsa.core.number_reader import parse_number
from exactrsa.errors import ModelError, TooLargeError

_STRING_SPEC = re.compile(r"(.?[<>^])?([1-9]\d*)?|.*s", re.DOTALL)
_NUMBER_SPEC = re.compile(
    r"(?P<align>.?[<>=^])?(?P<sign>[-+ ]?)(?P<z>z?)(?P<alternate>#?)(?P<zero>0?)(?P<width>\d*)"
    r"(?P<grouping>[,_]?)(?:\.(?=[\d,_])(?P<precision>\d*)(?P<fraction_grouping>[,_](?!n))?)?"
    r"(?P<type>[eEfFgGn%]?)",
    re.DOTALL,
)
_MAX_INTEGER_DIGITS = 4000  # below Python's limit of 4,300 digits for `int` of a string
_DEFAULT_PRECISION = 6  # digits, for a specification with a type
_UNTYPED_PRECISION = 15  # digits, for one without
_GUARD_DIGITS = 3  # so that the first evaluation usually decides the rounding
_GUARD_BITS = 64
_FLOAT_EXTRA_BITS = 7  # a sympy Float stores up to this many bits beyond its decimal digits
_MIN_POSITIONAL_EXPONENT = -4  # the "g" type prints smaller numbers with an exponent


class _RoundedDigits(NamedTuple):
    integer: str
    fraction: str
    exponent: int | None  # None in positional notation


def get_format_precision_bits(spec: str) -> int | None:
    """Return the precision that a numeric `spec` needs, or None if `spec` is not numeric."""
    fields = _NUMBER_SPEC.fullmatch(spec)
    if fields is None or _STRING_SPEC.fullmatch(spec):
        return None
    return digits_to_bits(int(fields["precision"] or _UNTYPED_PRECISION) + _GUARD_DIGITS)


def make_fixed_point_spec(decimals: object, digits: int | None = None) -> str:
    """Validate the `decimals` option, and return its format specification."""
    if digits is not None:
        raise ModelError(
            f"digits={format_value(digits)} and decimals={format_value(decimals)} both specify "
            "the rounding. Pass only one of them."
        )
    if isinstance(decimals, bool) or not isinstance(decimals, Integral) or decimals < 0:
        raise ModelError(f"decimals must be a non-negative integer, not {format_value(decimals)}.")
    return f".{decimals}f"


def format_sympy_number(number: sympy.Number, spec: str) -> str | None:
    """Format a Rational, or the value that a Float approximates.

    Return None if the Float has too few digits to determine the result.
    """
    if number.is_Rational:
        return format_ball_or_rational(fmpq(number.p, number.q), spec)
    with working_precision(2 * number._prec + _GUARD_BITS):
        sign_bit, mantissa, exponent, _ = number._mpf_
        value = arb((-1) ** sign_bit * int(mantissa)) * arb(2) ** int(exponent)
        relative_error = arb(2) ** (_FLOAT_EXTRA_BITS - number._prec)
        return format_ball_or_rational(value * arb(1, relative_error), spec)


def format_float(value: float, spec: str) -> str:
    """Format the decimal that is the repr of `value`, so that 0.015 rounds as a tie."""
    decimal = parse_number(repr(float(value)))
    if not isinstance(decimal, ConstantNode):  # an infinity or a NaN
        return format(value, spec)
    return format_ball_or_rational(decimal.value, spec) or format(value, spec)


def format_ball_or_rational(value: arb | fmpq, spec: str) -> str | None:
    """Format `value` like a float. Return None unless all points of a ball give the same text."""
    fields = _NUMBER_SPEC.fullmatch(spec)
    assert fields is not None
    default_precision = _DEFAULT_PRECISION if fields["type"] else _UNTYPED_PRECISION
    precision = int(fields["precision"] or default_precision)
    digits = _round_digits(value, fields["type"].lower(), precision, bool(fields["alternate"]))
    if digits is None:
        return None
    if len(digits.integer) > _MAX_INTEGER_DIGITS:
        raise TooLargeError(
            f"The format {spec!r} gives {len(digits.integer):,} digits before the point. "
            "Use the format type 'e'."
        )
    rounds_to_zero = not (digits.integer + digits.fraction).strip("0")
    is_negative = value < 0 and not (fields["z"] and rounds_to_zero)
    return _pad_number(is_negative, digits.integer, _format_suffix(digits, fields), fields)


def _format_suffix(digits: _RoundedDigits, fields: re.Match[str]) -> str:
    """Return everything after the integer part: the point, the fraction and any exponent."""
    format_type, suffix = fields["type"], digits.fraction
    if fields["fraction_grouping"]:
        groups = map("".join, batched(digits.fraction, 3, strict=False))
        suffix = fields["fraction_grouping"].join(groups)
    if digits.fraction or fields["alternate"]:
        point = str(locale.localeconv()["decimal_point"]) if format_type == "n" else "."
        suffix = point + suffix
    if format_type == "%":
        suffix += "%"
    if digits.exponent is not None:
        marker = "E" if format_type.isupper() else "e"
        suffix += f"{marker}{digits.exponent:+03d}"
    return suffix


def _pad_number(is_negative: bool, integer_digits: str, suffix: str, fields: re.Match[str]) -> str:
    """Apply the sign, grouping and padding, by delegating to the formats of `int` and `str`."""
    default_alignment = "=" if fields["zero"] else ">"
    alignment = (fields["align"] or default_alignment).rjust(2, fields["zero"] or " ")
    pads_after_sign = alignment.endswith("=")
    width = int(fields["width"] or 0)
    integer_width = max(width - len(suffix), 1) if pads_after_sign else ""
    integer_type = "n" if fields["type"] == "n" else "d"
    integer_spec = f"{alignment}{fields['sign']}{integer_width}{fields['grouping']}{integer_type}"
    # An `int` has no negative zero, so 0 is formatted as 1, and then the last digit is restored.
    magnitude = max(int(integer_digits), 1)
    integer_text = format(-magnitude if is_negative else magnitude, integer_spec)
    text = integer_text[:-1] + integer_digits[-1] + suffix
    return text if pads_after_sign else format(text, f"{alignment}{width or ''}")


def _round_digits(
    value: arb | fmpq, format_type: str, precision: int, keep_trailing_zeros: bool
) -> _RoundedDigits | None:
    """Round for a lower-case `format_type`. Return None if the sign or a digit is undetermined."""
    if isinstance(value, arb) and value.contains(0) and round_ball_to_float(value) != 0:
        return None
    if format_type in ("f", "%"):
        decimal_count = precision + 2 if format_type == "%" else precision
        rounded = round_to_decimal(value, decimal_count, True)
        return None if rounded is None else _split_digits(str(abs(rounded[0])), precision, None)

    digit_count = precision + 1 if format_type == "e" else max(precision, 1)
    rounded = round_to_decimal(value, digit_count, False)
    if rounded is None:
        return None
    mantissa, last_exponent = rounded
    text = str(abs(mantissa)).zfill(digit_count)
    exponent = last_exponent + digit_count - 1
    # Without a type, positional notation needs room for one digit after the point.
    max_integer_digits = digit_count if format_type else digit_count - 1
    is_positional = format_type != "e" and _MIN_POSITIONAL_EXPONENT <= exponent < max_integer_digits
    if is_positional:
        digits = _split_digits(text, -last_exponent, None)
    else:
        digits = _split_digits(text, digit_count - 1, exponent)
    if format_type == "e" or keep_trailing_zeros:
        return digits
    min_fraction = "0" if is_positional and not format_type else ""
    return digits._replace(fraction=digits.fraction.rstrip("0") or min_fraction)


def _split_digits(text: str, fraction_length: int, exponent: int | None) -> _RoundedDigits:
    text = text.zfill(fraction_length + 1)
    point_index = len(text) - fraction_length
    return _RoundedDigits(text[:point_index], text[point_index:], exponent)
