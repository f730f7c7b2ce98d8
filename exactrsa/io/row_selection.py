"""Selecting the rows of a table by `only={column: value}`."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from math import isnan
from typing import Any

from exactrsa.core.labels import format_label_list, format_value
from exactrsa.core.mappings import read_mapping
from exactrsa.errors import ModelError
from exactrsa.io.cell_parsing import normalize_label, strip_quotes
from exactrsa.io.table_reader import MISSING_CELLS, DataSheet, SheetRow
from exactrsa.io.typed_cells import make_cell

type RowSelection = Mapping[str, list[bool | str]]  # the accepted flags and cells of each column


def _normalize_value(value: object) -> bool | str:
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
        return bool(value)
    is_nan = isinstance(value, float) and isnan(value)
    return "" if value is None or is_nan else make_cell(value)


def read_selection(only: Mapping[str, Any] | None) -> RowSelection:
    """Return `only` with a list of values for each column."""
    if only is None:
        return {}
    selection = {}
    for column, entry in read_mapping(only, "only", "{column: value}").items():
        is_scalar = isinstance(entry, str) or getattr(entry, "shape", None) == ()
        values = list(entry) if isinstance(entry, Iterable) and not is_scalar else [entry]
        if not values:
            raise ModelError(f"only[{format_value(column)}] is empty. List at least one value.")
        selection[column] = list(map(_normalize_value, values))
    return selection


def _match_cells(value: str, cells: Collection[str]) -> tuple[list[str], list[str]]:
    """Return the cells that `value` selects, and all that equal it after `normalize_label`."""
    if not value:
        return [cell for cell in cells if strip_quotes(cell) in MISSING_CELLS], []
    key = normalize_label(value)
    similar = [cell for cell in cells if normalize_label(cell) == key]
    exact = [cell for cell in similar if value in (cell, strip_quotes(cell))]
    return exact or similar, similar


def _reject_trailing_punctuation(rows: list[SheetRow], column: str, values: list[str]) -> None:
    """Raise ModelError if only trailing punctuation keeps a row from matching one of `values`."""
    values_by_key = {normalize_label(value): value for value in values if value}
    first_rows = {row.get_cell(column): row for row in reversed(rows)}
    for cell, row in first_rows.items():
        value = values_by_key.get(normalize_label(cell.rstrip(".,;:")))
        if value and normalize_label(cell) not in values_by_key:
            raise row.make_error(
                f"{format_value(cell)} is almost {format_value(value)}. Correct or rename it.",
                column,
            )


def _reject_omitted_repeats(sheet: DataSheet, column: str, accepted: Collection[str]) -> None:
    """Raise ModelError if `column` seems to name each group only in the group's first row."""
    cells = sheet.list_cells(sheet.get_column_index(column))
    has_repeats = any(cell and cell == above for above, cell in pairwise(cells))
    if "" in accepted or not cells[0] or has_repeats:
        return
    for (above, cell), row in zip(pairwise(cells), sheet.rows[1:]):
        if above in accepted and not cell:
            raise row.make_error(
                f"this blank may or may not repeat the {format_value(above)} above it. "
                "Fill in every row, with NA for no value.",
                column,
            )


def _find_accepted_cells(sheet: DataSheet, column: str, values: list[str]) -> set[str]:
    """Match against the whole column, so that other columns' filters cannot hide an exact match."""
    cells = dict.fromkeys(sheet.list_cells(sheet.get_column_index(column)))
    matches = {value: _match_cells(value, cells) for value in values}
    accepted = {*selected for selected, _ in matches.values()}
    location = f"{sheet.name}, column {format_value(column)}"
    for value, (selected, similar) in matches.items():
        excluded = [cell for cell in similar if cell not in accepted]
        if excluded:
            warnings.warn(
                f"{location}: {format_value(value)} matches exactly, so the rows with "
                f"{format_label_list(excluded)} are not selected. "
                f"List them too if they mean {format_value(value)}.",
                stacklevel=2,
            )
        elif value and accepted and not selected:
            warnings.warn(
                f"{location}: no row has {format_value(value)}. Check its spelling.", stacklevel=2
            )
    return accepted


def _filter_rows(rows: list[SheetRow], column: str, values: list[bool | str]) -> list[SheetRow]:
    sheet = rows[0].sheet
    flags = [value for value in values if isinstance(value, bool)]
    texts = [value for value in values if isinstance(value, str)]
    accepted = _find_accepted_cells(sheet, column, texts)
    _reject_omitted_repeats(sheet, column, accepted)
    unmatched_rows = [row for row in rows if row.get_cell(column) not in accepted]
    _reject_trailing_punctuation(unmatched_rows, column, texts)

    def is_selected(row: SheetRow) -> bool:
        if row.get_cell(column) in accepted:
            return True
        return bool(flags) and row.read_bool(column) in flags

    return list(filter(is_selected, rows))


def select_rows(sheet: DataSheet, selection: RowSelection) -> list[SheetRow]:
    """Return the rows, at least one, that have an accepted value in every selected column."""
    rows = sheet.rows
    for column, values in selection.items():
        selected_rows = _filter_rows(rows, column, values)
        if not selected_rows:
            expected = " or ".join(str(value) or "blank" for value in values)
            actual = format_label_list(dict.fromkeys(row.get_cell(column) for row in rows))
            raise ModelError(
                f"{sheet.name}: no row has {column} = {expected}. The column has {actual}."
            )
        rows = selected_rows
    return rows
