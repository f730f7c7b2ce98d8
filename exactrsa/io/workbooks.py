"""The cells of an Excel workbook's sheet."""

import io
import warnings
from collections.abc import Iterator
from datetime import date, time, timedelta
from fractions import Fraction
from itertools import islice
from math import isclose
from typing import Any, NamedTuple
lazy from xml.etree.ElementTree import iterparse
lazy from zipfile import ZipFile

lazy from openpyxl import load_workbook
lazy from openpyxl.utils import range_boundaries

from exactrsa.core.labels import format_value
from exactrsa.core.scalars import FLOAT64
from exactrsa.errors import Error, ModelError, TooLargeError
from exactrsa.io.typed_cells import (
    CellGrid,
    MergedRange,
    TypedCell,
    make_cell,
    make_date_cell,
    may_be_simple_fraction,
)

ZIP_SIGNATURE = b"PK\x03\x04"
_SAMPLED_ROW_COUNT = 100  # rows that are read to distinguish a table from a sheet of notes
_XML_EXPANSION = 4  # bytes of XML that are allowed for each byte of a text file
_SIGNIFICANT_DIGITS = 15  # all that a spreadsheet shows, and all that LibreOffice saves
_RELATIVE_ROUNDING_ERROR = 5 * 10.0**-_SIGNIFICANT_DIGITS
# Below this magnitude, under one in 10,000 arbitrary values matches a simple fraction.
_MAX_FRACTION_MAGNITUDE = 100


class _Worksheet(NamedTuple):
    """One sheet, opened twice: openpyxl gives either the saved values or the formulas."""

    values: Any
    formulas: Any


def _remove_rounding_error(value: float) -> float | int:
    """Return the intended number: 0.3 for =1-0.7, and the float 1/3 for 0.333333333333333."""
    denominator_limit = FLOAT64.denominator_limit
    if abs(value) < _MAX_FRACTION_MAGNITUDE and may_be_simple_fraction(
        value, _RELATIVE_ROUNDING_ERROR, denominator_limit
    ):
        fraction = Fraction(value).limit_denominator(denominator_limit - 1)
        if fraction.denominator > 1 and isclose(fraction, value, rel_tol=_RELATIVE_ROUNDING_ERROR):
            return float(fraction)
    rounded = float(f"{value:.{_SIGNIFICANT_DIGITS}g}")
    return int(rounded) if rounded.is_integer() else rounded


def _read_cell(cell: Any, formula_cell: Any) -> str:
    value = cell.value
    if value is None:
        if formula_cell.data_type == "f" and cell.data_type == "n":
            raise ModelError(
                f"the formula in {formula_cell.coordinate} has no saved value. "
                "Open the file in a spreadsheet, and save it."
            )
        return ""
    if isinstance(value, float):
        return make_cell(_remove_rounding_error(value))
    if isinstance(value, (date, time, timedelta)):
        return make_date_cell(value, f"cell {cell.coordinate}")
    if cell.data_type == "e" and value != "#N/A":
        error_cell = TypedCell(value)
        error_cell.error_message = (
            f"cell {cell.coordinate} holds the formula error {value}. Correct it."
        )
        return error_cell
    return make_cell(value)


def _read_rows(sheet: _Worksheet) -> Iterator[list[str]]:
    """Yield each row without its trailing blank cells."""
    for view in sheet:
        view.reset_dimensions()  # some programs save wrong ones
    for value_cells, formula_cells in zip(sheet.values.rows, sheet.formulas.rows):
        row = list(map(_read_cell, value_cells, formula_cells))
        while row and not row[-1]:
            row.pop()
        yield row


def _read_merged_ranges(sheet: _Worksheet) -> Iterator[MergedRange]:
    """Read the ranges from the XML, because openpyxl's streaming mode omits them."""
    with sheet.values._get_source() as source:
        xml = source.read()
    is_ascii_compatible = b"sheetData" in xml
    if is_ascii_compatible and b"mergeCell" not in xml:  # the usual case needs no third parse
        return
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}mergeCell"):
            name = element.attrib["ref"]
            left, top, right, bottom = range_boundaries(name)
            yield MergedRange(name, range(top, bottom + 1), range(left - 1, right))
        element.clear()


def _has_one_column(sheet: _Worksheet) -> bool:
    return all(len(row) <= 1 for row in islice(_read_rows(sheet), _SAMPLED_ROW_COUNT))


def _read_first_row(sheet: _Worksheet) -> list[str]:
    """Return the first row that is not blank, or [] if the sheet is empty."""
    return next(filter(any, _read_rows(sheet)), [])


def _list_sheets(content: bytes) -> list[tuple[_Worksheet, list[str]]]:
    """Return each visible, nonempty sheet with its first row. Those of one column come last."""
    value_book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    formula_book = load_workbook(io.BytesIO(content), read_only=True, data_only=False)
    sheets = []
    for sheet in map(_Worksheet, value_book.worksheets, formula_book.worksheets):
        first_row = _read_first_row(sheet) if sheet.values.sheet_state == "visible" else []
        if first_row:
            sheets.append((sheet, first_row))
    return sorted(sheets, key=lambda entry: _has_one_column(entry[0]))


def _read_grid(sheet: _Worksheet, max_cell_count: int) -> CellGrid:
    rows, width = [], 1
    for row in _read_rows(sheet):
        rows.append(row)
        width = max(width, len(row))
        if len(rows) * width > max_cell_count:
            raise TooLargeError(
                f"the workbook is too large: its sheet has more than {max_cell_count:,} cells. "
                "Remove the rows and columns that are not needed."
            )
    padded_rows = {line: row + [""] * (width - len(row)) for line, row in enumerate(rows, 1)}
    return CellGrid(padded_rows, list(_read_merged_ranges(sheet)))


def _read_first_sheet(content: bytes, max_bytes: int) -> tuple[str, CellGrid]:
    unpacked_size = sum(member.file_size for member in ZipFile(io.BytesIO(content)).filelist)
    if unpacked_size > _XML_EXPANSION * max_bytes:
        raise TooLargeError(
            f"the workbook is too large: it unpacks to {unpacked_size // 2**20:,} MB. "
            "Remove the sheets, rows and columns that are not needed."
        )
    sheets = _list_sheets(content)
    if not sheets:
        return "", CellGrid({})
    (sheet, first_row), *other_sheets = sheets
    title = format_value(sheet.values.title)
    for other_sheet, other_first_row in other_sheets:
        if other_first_row == first_row:
            raise ModelError(
                f"the sheets {title} and {format_value(other_sheet.values.title)} have the same "
                "first row, so either could be meant. Put the rows to read on one sheet, and hide "
                "the other."
            )
    name_suffix = f", sheet {title}" if other_sheets else ""
    return name_suffix, _read_grid(sheet, max_cell_count=max_bytes // 2)  # as many as in a CSV file


def read_workbook(content: bytes, max_bytes: int) -> tuple[str, CellGrid]:
    """Return the suffix that names the sheet in messages, and the sheet's cells."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            return _read_first_sheet(content, max_bytes)
    except Error:
        raise
    except ImportError:
        raise ImportError("An .xlsx file needs openpyxl: pip install openpyxl") from None
    except Exception:  # a damaged file can fail anywhere in zipfile, the XML parser or openpyxl
        raise ModelError("this is not an .xlsx workbook, or is damaged. Save it again.") from None
