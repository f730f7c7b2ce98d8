"""Reading counts of responses, and matching the cells to a table's labels."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactrsa.api.factors import Table
from exactrsa.core.labels import Label, format_label, format_value
from exactrsa.errors import ErrorHint, ModelError
from exactrsa.fitting.dropped_rows import format_dropped_rows
from exactrsa.fitting.likelihood import require_table
from exactrsa.io.column_layouts import (
    ColumnLayout,
    choose_layout,
    list_columns,
    list_layouts,
    read_layout_label,
)
from exactrsa.io.file_reader import FileSource
from exactrsa.io.label_columns import LabelColumn
from exactrsa.io.records import read_sheet
from exactrsa.io.row_selection import read_selection, select_rows
from exactrsa.io.table_reader import DataSheet, SheetRow, require_column
from exactrsa.io.wide_counts import find_wide_columns, mark_nan_as_missing

_WIDE_TABLE_HINT = "If each response has a column of counts, rename the column 'response'."


class Counts(dict[Label, dict[Label, Any]]):
    """{given: {response: count}}. `dropped` is the number of rows dropped for each reason."""

    dropped: Mapping[str, int]


def _read_count(row: SheetRow, column: str) -> int | Fraction:
    count = row.read_number(column, is_count=True)
    if count < 0:
        raise row.make_error(f"a count cannot be negative, as {row.get_cell(column)} is.", column)
    return count.numerator if count.denominator == 1 else count


@dataclass(frozen=True)
class _CountColumns:
    """The columns to read. A wide table has `wide`, and no `response` or `count`."""

    given: ColumnLayout
    response: ColumnLayout
    count: str | None  # None if each row is one response
    wide: Mapping[str, Label]  # the response that each column counts

    def list_count_columns(self, row: SheetRow) -> list[str]:
        if self.count:
            return [self.count]
        # In a wide table, a blank cell is a response that no one gave.
        return [column for column in self.wide if row.get_cell(column)]

    def find_drop_reason(self, row: SheetRow) -> str | None:
        layout = self.given + self.response
        is_count_missing = any(map(row.is_number_missing, self.list_count_columns(row)))
        if is_count_missing or not all(map(row.read_optional_text, list_columns(layout))):
            return "with a missing value"
        for variable in layout:
            text = variable.find_unknown_text(row)
            if text is not None:
                return f"with the unknown {variable.kind} {format_value(text)}"
        return None

    def add_row(self, totals: dict[Label, Any], row: SheetRow, hints: Sequence[ErrorHint]) -> None:
        """Add the counts in `row` to `totals`. `hints` go into the error for a bad label."""
        response_totals = totals[read_layout_label(self.given, row, hints)]
        if self.wide:
            for column in self.list_count_columns(row):
                response_totals[self.wide[column]] += _read_count(row, column)
        else:
            response = read_layout_label(self.response, row, hints)
            response_totals[response] += _read_count(row, self.count) if self.count else 1


def _require_count_column(sheet: DataSheet, column: str, outcomes: LabelColumn) -> None:
    hints: list[ErrorHint | str] = [ErrorHint.COUNT_COLUMN, ErrorHint.ROWS_ARE_TRIALS]
    if sheet.has_column("response") and any(map(outcomes.find_labels, sheet.column_names)):
        hints.insert(0, _WIDE_TABLE_HINT)
    require_column(sheet.header, column, *hints)


def _sum_rows(
    rows: list[SheetRow], columns: _CountColumns, drop: bool, hints: Sequence[ErrorHint]
) -> Counts:
    totals: dict[Label, Any] = defaultdict(Counter)
    dropped = Counter[str]()
    for row in rows:
        drop_reason = columns.find_drop_reason(row) if drop else None
        if drop_reason:
            dropped[drop_reason] += 1
        else:
            columns.add_row(totals, row, hints)
    if not totals:
        raise ModelError(
            f"{rows[0].sheet.name}: every row was dropped: {format_dropped_rows(dropped)}."
        )
    counts = Counts({condition: dict(responses) for condition, responses in totals.items()})
    counts.dropped = dict(dropped)
    return counts


def read_counts(
    path: FileSource,
    table: Table,
    *,
    given: str | Sequence[str] = "given",
    response: str | Sequence[str] = "response",
    count: str | None = "count",
    only: Mapping[str, Any] | None = None,
    drop: bool = False,
) -> Counts:
    """Return {given: {response: count}} from a file or a DataFrame, in the labels of `table`.

    Rows for the same response are summed. A wide table has a column of counts for each response.

    Parameters
    ----------
    path : path, open file or DataFrame
    table : Table
        The listener or speaker whose labels the cells name.
    given, response : str or list of str
        The column of the main variable, or one column for each variable. A tuple label may have
        one column for each slot.
    count : str or None
        The column of counts, or None if each row is one response.
    only : dict, optional
        {column: value or list of values}. Keeps the rows that match; "" matches blank cells.
    drop : bool
        Drop rows with a missing value or an unknown label, and count them in `dropped`.
    """
    labels = require_table(table)._view.conditional.axes
    selection = read_selection(only)
    given_layouts = list_layouts(given, table._view.given_variables, labels, "given")
    response_layouts = list_layouts(response, table._view.outcome_variables, labels, "response")
    outcome_variable = table._view.outcome_variables[0]
    outcomes = LabelColumn("response", outcome_variable, labels[outcome_variable])
    expected_columns = [*list_columns(given_layouts[0] + response_layouts[0]), *selection]
    sheet = read_sheet(path, expected_columns, map(format_label, outcomes.labels))

    wide_columns = {}
    if (response, count) == ("response", "count"):
        wide_columns = find_wide_columns(sheet, given_layouts[0], outcomes, selection)
    if wide_columns:
        mark_nan_as_missing(sheet, wide_columns)
        response_layouts, count = [[]], None
    label_columns = list_columns(given_layouts[0] + response_layouts[0])
    for column in (*label_columns, *selection):
        require_column(sheet.header, column)
    if count:
        _require_count_column(sheet, count, outcomes)

    rows = select_rows(sheet, selection)
    columns = _CountColumns(
        choose_layout(given_layouts, rows),
        choose_layout(response_layouts, rows),
        count,
        wide_columns,
    )
    hints = [ErrorHint.DROP_ROWS]
    used_column_count = len(label_columns) + (1 if count else len(wide_columns))
    if not selection and len(sheet.column_names) > used_column_count:
        hints.insert(0, ErrorHint.SELECT_ROWS)
    return _sum_rows(rows, columns, drop, hints)
