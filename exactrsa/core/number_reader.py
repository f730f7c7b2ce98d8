"""Exact constants from Python numbers, NumPy scalars and decimal text."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import count
from math import isfinite
from numbers import Rational, Real
from typing import Any

import sympy
from flint import fmpq, fmpz

from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.labels import format_value
from exactrsa.core.scalars import FLOAT64, FloatFormat, get_narrow_format, is_numpy_scalar
from exactrsa.errors import ModelError, TooLargeError

MAX_LITERAL_DIGITS = 100_000  # of a number written out, so "1e999999999" cannot exhaust memory
# Characters. A float64 that prints in so few is read as that decimal, never as another fraction.
SHORT_REPR_LENGTH = 11
_MAX_EXPONENT_LENGTH = 12  # characters; checked first, because int() rejects very long text
_TEN = fmpq(10)
_DECIMAL_PATTERN = re.compile(r"\s*([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?\s*", re.ASCII)


def try_read_number(value: object) -> Node | None:
    """Return the constant for a finite number of a common type, and None for any other value."""
    if isinstance(value, float):
        return _read_float(value)
    if isinstance(value, str):
        return parse_number(value)
    if isinstance(value, int | Fraction | sympy.Rational):
        return _make_ratio(value.numerator, value.denominator)
    return None


def try_read_scalar(value: object) -> Node | None:
    """Extend `try_read_number` to the slower cases: NumPy, FLINT, Decimal and other real types."""
    if isinstance(value, float | str):
        return try_read_number(value)
    float_format = get_narrow_format(value)
    if float_format is not None and is_numpy_scalar(value):
        return _read_narrow_float(value, float_format)
    if isinstance(value, Rational | fmpq):
        return _make_ratio(int(value.numerator), int(value.denominator))
    if isinstance(value, Real | Decimal):
        return parse_number(str(value))
    return None


@lru_cache(maxsize=4096)
def parse_number(text: str) -> Node | None:
    """Return the exact value of text such as "0.01", "1e-5" or "1/100"; None for other text."""
    numerator_text, slash, denominator_text = text.partition("/")
    numerator = _parse_decimal(numerator_text)
    if not slash:
        return None if numerator is None else graph.make_constant(numerator)
    denominator = _parse_decimal(denominator_text)
    if numerator is None or denominator is None or denominator == 0:
        return None
    return graph.make_constant(numerator / denominator)


def make_infinite_value_error(where: str) -> ModelError:
    return ModelError(
        f"{where} is infinite, and must be a finite number. Make it a symbol, such as "
        "exactrsa.positive('a'), and use .limit(symbol, sympy.oo)."
    )


def _parse_decimal(text: str) -> fmpq | None:
    match = _DECIMAL_PATTERN.fullmatch(text)
    if match is None:
        return None
    sign, integer_digits, fraction_digits, exponent = match.groups("0")
    if (
        len(text) > MAX_LITERAL_DIGITS
        or len(exponent) > _MAX_EXPONENT_LENGTH
        or abs(int(exponent)) > MAX_LITERAL_DIGITS
    ):
        raise TooLargeError(
            f"The number {format_value(text)} has more than {MAX_LITERAL_DIGITS:,} digits. "
            "Use a symbol for it and take a limit."
        )
    value = fmpz(integer_digits + fraction_digits) * _TEN ** (int(exponent) - len(fraction_digits))
    return -value if sign == "-" else value


@lru_cache(maxsize=4096)
def _make_ratio(numerator: int, denominator: int) -> Node:
    return graph.make_constant(fmpq(int(numerator), int(denominator)))


@lru_cache(maxsize=4096)
def _read_float(value: float) -> Node | None:
    """Return the simple fraction that rounds to `value`, or else the decimal that it prints as."""
    text = float.__repr__(value)
    decimal = parse_number(text)
    if not isinstance(decimal, graph.ConstantNode):  # infinity or NaN
        return None
    if len(text) <= SHORT_REPR_LENGTH or decimal.value.q < FLOAT64.denominator_limit:
        return decimal
    fraction = _find_simple_fraction(float(value), FLOAT64)
    return decimal if fraction is None else _make_ratio(*fraction)


def _read_narrow_float(value: Any, float_format: FloatFormat) -> Node | None:
    """Apply the rule of `_read_float` at the precision of a NumPy scalar such as a float32.

    A decimal of up to `float_format.decimal_digits` digits takes precedence over a fraction. So
    does any decimal over a fraction with a long numerator, which may round to `value` by chance.
    """
    if not isfinite(value):
        return None
    text = str(value) if isinstance(value, Real) else _find_shortest_decimal(value)
    significant_digits = text.partition("e")[0].replace(".", "").strip("-0")
    if len(significant_digits) > float_format.decimal_digits:
        fraction = _find_simple_fraction(value, float_format)
        if fraction is not None and abs(fraction[0]) < float_format.denominator_limit**2:
            return _make_ratio(*fraction)
    return parse_number(text)


def _find_shortest_decimal(value: Any) -> str:
    """Return the shortest decimal that rounds to a bfloat16, whose `str` has excess digits."""
    candidates = (f"{float(value):.{digit_count}g}" for digit_count in count(1))
    return next(text for text in candidates if type(value)(float(text)) == value)


def _find_simple_fraction(value: Any, float_format: FloatFormat) -> tuple[int, int] | None:
    """Return the first convergent that rounds to the finite `value`, as (numerator, denominator).

    Return None if there is none with a denominator below `float_format.denominator_limit`.
    """
    widened = float(value)
    tolerance = abs(widened) * float_format.epsilon  # avoids most of the slow NumPy conversions
    dividend, divisor = widened.as_integer_ratio()
    numerator, previous_numerator, denominator, previous_denominator = 1, 0, 0, 1
    while divisor:
        quotient = dividend // divisor
        dividend, divisor = divisor, dividend % divisor
        numerator, previous_numerator = quotient * numerator + previous_numerator, numerator
        denominator, previous_denominator = (
            quotient * denominator + previous_denominator,
            denominator,
        )
        if denominator >= float_format.denominator_limit:
            break
        ratio = numerator / denominator
        if abs(ratio - widened) <= tolerance and type(value)(ratio) == value:
            return numerator, denominator
    return None
