"""Tables of data, whose rows are selected and read by column name."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from exactrsa.errors import prefix_errors
from exactrsa.io.cell_parsing import normalize_heading
from exactrsa.io.file_reader import FileContent, FileSource, read_file
from exactrsa.io.pcibex import is_pcibex, parse_pcibex
from exactrsa.io.row_selection import read_selection, select_rows
from exactrsa.io.table_reader import DataSheet, LeadingRowsBySeparator, SheetRow, require_column


def read_sheet(
    source: FileSource, columns: Collection[str], alternative_columns: Iterable[str] = ()
) -> DataSheet:
    """Return the table whose header is the first row that names the most of `columns`.

    Ties go to a row that names several `alternative_columns`. If there are none of those, all of
    `columns` are required.
    """
    expected_names = set(map(normalize_heading, columns))
    alternative_names = set(map(normalize_heading, alternative_columns))

    def score_header(separator: str, row: SheetRow) -> tuple[int, ...]:
        names = set(map(normalize_heading, row.cells))
        expected_count = len(expected_names & names)
        alternative_count = max(len(alternative_names & names) - 1, 0)  # a data row may have one
        # Prefer the earliest row that has a match and, if none has, the widest row.
        position_score = -row.line if expected_count or alternative_count else row.width
        # Any title splits into words at its spaces, so a space is the least likely separator.
        return expected_count, alternative_count, separator != " ", position_score, len(row.cells)

    def find_header(leading_rows: LeadingRowsBySeparator) -> tuple[str, SheetRow]:
        candidates = [(separator, row) for separator, rows in leading_rows.items() for row in rows]
        separator, header = max(candidates, key=lambda candidate: score_header(*candidate))
        if not alternative_names:
            for column in columns:
                require_column(header, column)
        return separator, header

    file = read_file(source)
    lines = file.split_lines()
    if is_pcibex(lines, columns):
        with prefix_errors(file.name):
            file = FileContent(file.name, grid=parse_pcibex(lines))
    return DataSheet(file, find_header)


def read_records(
    source: FileSource, columns: Iterable[str], only: Mapping[str, Any] | None = None
) -> list[SheetRow]:
    """Return the rows that match `only`, from a table that has `columns` in any letter case."""
    selection = read_selection(only)
    return select_rows(read_sheet(source, [*columns, *selection]), selection)
