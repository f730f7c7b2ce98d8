"""Recognizing a wide table of counts, which has one column for each response."""

from collections.abc import Iterable, Sequence

from exactrsa.core.labels import Label, format_label_list
from exactrsa.io.cell_parsing import parse_number_by_decimal_mark
from exactrsa.io.column_layouts import ColumnLayout, list_columns, matches_any_row
from exactrsa.io.label_columns import LabelColumn
from exactrsa.io.table_reader import DataSheet
from exactrsa.io.typed_cells import NAN_CELL


def _find_given_column(sheet: DataSheet, given: LabelColumn, names: Sequence[str]) -> str | None:
    """Return the one of `names` that holds conditions. Row or participant numbers may match too."""
    cells = {name: sheet.list_cells(sheet.column_names.index(name)) for name in names}
    matches = {name: list(map(given.find_labels, cells[name])) for name in cells}
    candidates = [name for name in matches if any(matches[name])]
    if "" in candidates and len(candidates) > 1 and all(map(str.isdigit, cells[""])):
        candidates.remove("")  # the row numbers of pandas and R
    if any(matches[name] != matches[candidates[0]] for name in candidates):
        raise sheet.header.make_error(
            f"the {given.kind} could be in any of the columns {format_label_list(candidates)}. "
            "Rename the right one to 'given'."
        )
    return candidates[0] if candidates else None


def _list_other_columns(sheet: DataSheet, excluded: Iterable[str]) -> list[str]:
    indices = {sheet.get_column_index(name) for name in excluded if sheet.has_column(name)}
    return [name for index, name in enumerate(sheet.column_names) if index not in indices]


def find_wide_columns(
    sheet: DataSheet,
    given_layout: ColumnLayout,
    response: LabelColumn,
    filter_columns: Iterable[str],
) -> dict[str, Label]:
    """Return the response that each column counts, or {} if the table is not wide.

    If the default column "given" is absent, `given_layout` is pointed at the column of conditions.
    """
    if sheet.has_column("response") and matches_any_row([response], sheet.rows):
        return {}
    given_columns = list_columns(given_layout)
    names = _list_other_columns(sheet, [*given_columns, *filter_columns, "response"])
    wide_columns = {
        name: response.match_label(name, sheet.header)
        for name in names
        if response.find_labels(name)
    }
    if not wide_columns:
        for name in names:
            sheet.header.check_cell(name)
        return {}
    if given_columns == ["given"] and not sheet.has_column("given"):
        (given,) = given_layout
        assert isinstance(given, LabelColumn)
        other_names = [name for name in names if name not in wide_columns]
        given_name = _find_given_column(sheet, given, other_names)
        if given_name is not None:
            names.remove(given_name)
            given.column = given_name
    if len(set(wide_columns.values())) < len(wide_columns):
        raise sheet.header.make_error("two columns count the same response. Add them up.")
    if len(wide_columns) < len(response.labels):  # another heading may be a misspelt response
        for name in filter(None, names):
            response.match_label(name, sheet.header, "Remove it, or give every response a column.")
    return wide_columns


def mark_nan_as_missing(sheet: DataSheet, columns: Iterable[str]) -> None:
    """Replace a DataFrame's NaN by NA if `columns` also hold zeros, so that it is not read as 0."""
    indices = list(map(sheet.get_column_index, columns))
    nan_cells = [
        (row, index) for row in sheet.rows for index in indices if row.cells[index] is NAN_CELL
    ]
    if not nan_cells:
        return
    distinct_cells = {*sheet.list_cells(index) for index in indices}
    if any(0 in parse_number_by_decimal_mark(cell).values() for cell in distinct_cells):
        for row, index in nan_cells:
            row.cells[index] = "NA"
