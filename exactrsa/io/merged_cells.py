"""The values of a workbook's merged cells."""

from copy import copy

from exactrsa.core.labels import format_value
from exactrsa.errors import ModelError
from exactrsa.io.typed_cells import MergedRange, TypedCell


def _make_error(merged: MergedRange, cause: str) -> ModelError:
    return ModelError(f"the merged cells {merged.name} {cause}. Unmerge them, and fill in each.")


def _check_merged_heading(merged: MergedRange, rows: dict[int, list[str]], heading: str) -> None:
    """Raise ModelError unless the range covers only the header and otherwise empty columns."""
    header_line, *lower_lines = merged.lines
    extra_columns = slice(merged.column_indices.start + 1, merged.column_indices.stop)
    if any(any(cells[extra_columns]) for line, cells in rows.items() if line != header_line):
        raise _make_error(merged, f"give several columns the heading {format_value(heading)}")
    if any(line in rows for line in lower_lines):
        raise _make_error(merged, f"extend the heading {format_value(heading)} into the data")


def fill_merged_range(merged: MergedRange, rows: dict[int, list[str]], header_line: int) -> None:
    """Copy a merged value to every cell of its range, or raise ModelError if that is ambiguous.

    `rows` has the header and the nonempty rows below it, by line number.
    """
    first_line = merged.lines[0]
    columns = slice(merged.column_indices.start, merged.column_indices.stop)
    cells = rows.get(first_line, [])[columns]
    if not cells or not cells[0]:  # a title above the header, or a blank range
        return
    value = cells[0]
    if first_line == header_line:
        _check_merged_heading(merged, rows, value)
        return
    is_row_label = not any(rows[first_line][: columns.start])
    if is_row_label and len(cells) > 1:
        raise _make_error(
            merged, f"spread the row label {format_value(value)} over several columns"
        )
    cell = copy(value) if isinstance(value, TypedCell) else TypedCell(value)
    cell.merged_range = merged.name
    lines = [line for line in merged.lines if line in rows]
    if len(lines) < len(merged.lines):  # this could be one tall row or two equal rows
        cell.error_message = _make_error(merged, "extend into a row that has no other value").cause
    for line in lines:
        rows[line][columns] = [cell] * len(cells)
