"""Typed cells, from the formats that store more than text: workbooks and DataFrames."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from math import isfinite
from numbers import Rational, Real
from typing import Any, NamedTuple

from exactrsa.core.graph import ConstantNode
from exactrsa.core.labels import format_label, format_value
from exactrsa.core.number_reader import SHORT_REPR_LENGTH, parse_number
from exactrsa.core.scalars import FLOAT32, FLOAT64, FloatFormat, get_narrow_format
from exactrsa.core.value_reader import read_value


class TypedCell(str):
    """A cell's text, with what the source records about it."""

    error_message: str | None = None  # raised if the cell is read
    merged_range: str | None = None  # such as "B2:C2"


class NumberCell(TypedCell):
    """A number. Its text is exact, and is either a fraction or a decimal with a point."""

    @cached_property
    def value(self) -> Fraction:
        return Fraction(self)


# A DataFrame's missing value, which was either a blank or NA before pandas read it.
NAN_CELL = TypedCell("")


class MergedRange(NamedTuple):
    """A workbook's merged cells. The first one holds the value."""

    name: str
    lines: range
    column_indices: range


class CellGrid(NamedTuple):
    """A table that is already split into cells. `rows` is keyed by line number."""

    rows: Mapping[int, Sequence[str]]
    merged_ranges: Sequence[MergedRange] = ()


def may_be_simple_fraction(value: float, relative_error: float, denominator_limit: int) -> bool:
    """Return False only if no p/q with q < `denominator_limit` is within `relative_error`.

    This prefilter rejects almost every measured float64, and is faster than the integer search in
    `number_reader`. The remainders of Euclid's algorithm on (value, 1), which are exact in floats,
    are |q * value - p| for the convergents p/q. The first one below `threshold` is no larger than
    that of any fraction with q < `denominator_limit`.
    """
    threshold = 0.5 / denominator_limit
    previous, remainder = 1.0, abs(value) % 1.0
    while remainder > threshold:
        previous, remainder = remainder, previous % remainder
    return remainder <= denominator_limit * relative_error * abs(value)


@lru_cache(maxsize=4096, typed=True)
def _make_number_cell(value: Any, text: str) -> NumberCell:
    """Read a finite number as a scalar argument is read, so that the float 1/3 is exactly 1/3."""
    constant = read_value(value, "A cell", {})
    assert isinstance(constant, ConstantNode)
    exact = constant.value
    cell = NumberCell(text if parse_number(text) is constant else exact)
    cell.value = Fraction(int(exact.p), int(exact.q))
    return cell


def _make_float_cell(value: Any, float_format: FloatFormat) -> NumberCell:
    """Skip the exact arithmetic of `_make_number_cell` if the result is the printed decimal."""
    text = str(value)
    is_short_double = float_format is FLOAT64 and len(text) <= SHORT_REPR_LENGTH
    if not is_short_double and may_be_simple_fraction(
        float(value), float_format.epsilon, float_format.denominator_limit
    ):
        return _make_number_cell(value, text)
    return NumberCell(text)


def make_date_cell(value: object, address: str) -> TypedCell:
    """Return a cell for a date or time, which is an error only if it is read."""
    cell = TypedCell(make_cell(value))
    cell.error_message = (
        f"{address} holds the date or time {format_value(cell)}. Spreadsheets convert input such "
        "as 1/3 or 1-2 to a date. Format the cell as text, and type it again."
    )
    return cell


def _is_finite_number(value: object) -> bool:
    return isinstance(value, Rational) or (isinstance(value, Real | Decimal) and isfinite(value))


def make_cell(value: object) -> str:
    """Return the cell for a Python value."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, int):  # the text of an integer or a bool is exact and unambiguous
        return str(value)
    if isinstance(value, float) and isfinite(value):
        return _make_float_cell(value, FLOAT64)
    if isinstance(value, Real) and get_narrow_format(value) is FLOAT32 and isfinite(value):
        return _make_float_cell(value, FLOAT32)
    if _is_finite_number(value):
        return _make_number_cell(value, str(value))
    if hasattr(value, "isoformat"):
        return str(value).removesuffix(" 00:00:00")
    return format_label(value)
