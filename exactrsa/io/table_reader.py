"""The reader of all tables: it finds the header, aligns the rows, and reads cells by column."""

import csv
import unicodedata
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from exactrsa.core.labels import find_close_matches, format_label_list, format_value
from exactrsa.errors import ErrorHint, ModelError, prefix_errors
from exactrsa.io.cell_parsing import (
    normalize_heading,
    parse_number_by_decimal_mark,
    parse_truth_value,
    strip_quotes,
)
from exactrsa.io.file_reader import FileSource, read_file
from exactrsa.io.markdown import parse_markdown
from exactrsa.io.merged_cells import fill_merged_range
from exactrsa.io.typed_cells import CellGrid, NumberCell, TypedCell

MISSING_CELLS = frozenset({"", "NA", "#N/A"})
_MISSING_NUMBERS = frozenset({"", "na", "nan", "n/a", "null"})
_SEPARATORS = "\t;,| "  # in order of preference, since a label more often contains the later ones
_NO_SEPARATOR = ""  # for a source that is already split into cells
_LEADING_ROW_COUNT = 100  # rows that are searched for the header
# A column name from Qualtrics, and the cell below it in the second header row.
_QUALTRICS_FIELDS = frozenset({("StartDate", "Start Date"), ("ResponseId", "Response ID")})

type LeadingRowsBySeparator = dict[str, list[SheetRow]]  # as each separator splits them
type HeaderFinder = Callable[[LeadingRowsBySeparator], tuple[str, SheetRow]]


class SheetRow(NamedTuple):
    sheet: DataSheet
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is not blank."""
        return next(count for count in range(len(self.cells), 0, -1) if self.cells[count - 1])

    def make_error(
        self, cause: str, column: str | None = None, *hints: ErrorHint | str
    ) -> ModelError:
        location = f"{self.sheet.name}, line {self.line}"
        if column is not None:
            location += f", column {format_value(column)}"
        return ModelError(f"{location}: {cause}", *hints)

    def get_cell(self, column: str) -> str:
        return self.cells[self.sheet.get_column_index(column)]

    def check_cell(self, cell: str, column: str | None = None) -> None:
        """Raise the `error_message` of `cell`, if any, such as for a label that became a date."""
        if isinstance(cell, TypedCell) and cell.error_message:
            raise self.make_error(cell.error_message, column)

    def read_optional_text(self, column: str) -> str | None:
        """Return a cell's text, or None if it is blank or NA."""
        cell = self.get_cell(column)
        self.check_cell(cell, column)
        return None if cell in MISSING_CELLS else cell

    def is_number_missing(self, column: str) -> bool:
        text = self.read_optional_text(column)
        return text is None or strip_quotes(text).casefold() in _MISSING_NUMBERS

    def read_required_text(self, column: str, *hints: ErrorHint | str) -> str:
        text = self.read_optional_text(column)
        if text is None:
            raise self.make_error(
                "it is blank or NA. Fill it in or remove the row.", column, *hints
            )
        return text

    def read_bool(self, column: str) -> bool:
        text = self.read_required_text(column)
        value = parse_truth_value(text)
        if value not in (0, 1):
            raise self.make_error(f"{format_value(text)} is not 1, 0, TRUE or FALSE.", column)
        return bool(value)

    def read_number(self, column: str, is_count: bool = False) -> Fraction:
        """Return a cell's exact value. The rest of its column disambiguates 1,250 and 1.250."""
        cell = self.read_required_text(column)
        if is_count and isinstance(cell, TypedCell) and cell.merged_range:
            raise self.make_error(
                f"the merged cells {cell.merged_range} hold one count, which could be a total "
                "or apply to each. Unmerge them, and give each its own count.",
                column,
            )
        if isinstance(cell, NumberCell):
            return cell.value
        values = parse_number_by_decimal_mark(cell)
        if not values:
            raise self.make_error(
                f"{format_value(cell)} is not a number, such as 12, 0.5 or 1/3.", column
            )
        if len(values) == 1 or values["."] == values[","]:
            return next(iter(values.values()))
        decimal_mark = self.sheet.infer_decimal_mark(cell, column, is_count)
        if decimal_mark is None:
            raise self.make_error(
                f"the mark in {cell} could be decimal or could group thousands. "
                f"Write {max(values.values(), key=abs)} for thousands or, for a decimal, add a "
                f"fourth digit: {cell}0.",
                column,
            )
        return values[decimal_mark]


class _ColumnFormat:
    """What the cells of one column imply about the format of its numbers."""

    def __init__(self, cells: list[str]) -> None:
        self._cells = cells

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks in the text cells that are numbers under only one mark."""
        texts = {cell for cell in self._cells if not isinstance(cell, TypedCell)}
        return {*values for values in map(parse_number_by_decimal_mark, texts) if len(values) == 1}

    @cached_property
    def has_integers(self) -> bool:
        return any(map(str.isdigit, self._cells))


class DataSheet:
    """A header and the rows below it, all of one width."""

    def __init__(self, source: FileSource, find_header: HeaderFinder) -> None:
        """`find_header` chooses a separator, and one of the rows that this separator gives."""
        file = read_file(source)
        self.name = file.name
        self._column_indices: dict[str, int] = {}  # by each name that has been looked up
        lines = file.split_lines()
        grid = file.grid
        if grid is None:
            with prefix_errors(self.name):
                grid = parse_markdown(lines)
        if grid is None:
            self._read_lines(lines, find_header)
        else:
            self._read_grid(grid, find_header)
        self.column_names = self.header.cells
        del self.rows[: self._count_qualtrics_header_rows()]
        if not self.rows:
            raise self.header.make_error("there are no rows below this header.")
        if grid is None and self._has_row_names(lines):
            self.column_names.insert(0, "")
        self._align_rows()
        self._remove_left_margin()
        self._unify_unicode_forms()

    def has_column(self, column: str) -> bool:
        return normalize_heading(column) in map(normalize_heading, self.column_names)

    def get_column_index(self, column: str) -> int:
        if column not in self._column_indices:
            self._column_indices[column] = self._find_column_index(column)
        return self._column_indices[column]

    def list_cells(self, column_index: int) -> list[str]:
        return [row.cells[column_index] for row in self.rows]

    def infer_decimal_mark(self, text: str, column: str, is_count: bool) -> str | None:
        """Return the decimal mark for ambiguous `text`, such as 1.250, or None if it is unknown."""
        column_format = self._column_formats[self.get_column_index(column)]
        marks = column_format.decimal_marks
        if marks:
            return min(marks) if len(marks) == 1 else None
        may_be_grouped_count = is_count and column_format.has_integers
        if "." not in text or may_be_grouped_count or self._may_use_decimal_commas:
            return None
        return "."

    @cached_property
    def _column_formats(self) -> list[_ColumnFormat]:
        return [_ColumnFormat(self.list_cells(index)) for index in range(len(self.column_names))]

    @cached_property
    def _may_use_decimal_commas(self) -> bool:
        """Whether the file may come from a locale in which a point groups thousands."""
        return self._separator == ";" or any(
            "," in column.decimal_marks for column in self._column_formats
        )

    def _find_column_index(self, column: str) -> int:
        """Return the index of the exact match or, if there is none, of the normalized match."""
        require_column(self.header, column)
        names = list(self.column_names)
        key = column
        if column not in names:
            names, key = list(map(normalize_heading, names)), normalize_heading(column)
        if names.count(key) > 1:
            raise self.header.make_error(
                f"two columns are named {format_value(column)}. Rename one."
            )
        return names.index(key)

    def _make_empty_error(self) -> ModelError:
        return ModelError(f"{self.name}: the file is empty, or does not start with a table.")

    def _read_grid(self, grid: CellGrid, find_header: HeaderFinder) -> None:
        rows = [
            SheetRow(self, line, list(cells)) for line, cells in grid.rows.items() if any(cells)
        ]
        if not rows:
            raise self._make_empty_error()
        self._separator, self.header = find_header({_NO_SEPARATOR: rows[:_LEADING_ROW_COUNT]})
        self.rows = rows[rows.index(self.header) + 1 :]
        if grid.merged_ranges:
            cells_by_line = {row.line: row.cells for row in (self.header, *self.rows)}
            with prefix_errors(self.name):
                for merged in grid.merged_ranges:
                    fill_merged_range(merged, cells_by_line, self.header.line)

    def _read_lines(self, lines: list[str], find_header: HeaderFinder) -> None:
        leading_rows = {}
        for separator in _SEPARATORS:
            rows = list(islice(self._split_lines(lines, separator), _LEADING_ROW_COUNT))
            if rows:
                leading_rows[separator] = rows
        has_content = any(line.strip(_SEPARATORS + '"\r\n') for line in lines)
        if not leading_rows or not has_content:
            raise self._make_empty_error()
        self._separator, header = find_header(leading_rows)
        try:
            rows = list(self._split_lines(lines, self._separator, header.line, strict=True))
        except ModelError:  # R's write.table escapes a quote with a backslash, and CSV doubles it
            lines = [line.replace('\\"', '""') for line in lines]
            rows = list(self._split_lines(lines, self._separator, header.line, strict=True))
        self.header, *self.rows = rows

    def _split_lines(
        self, lines: list[str], separator: str, first_line: int = 1, strict: bool = False
    ) -> Iterator[SheetRow]:
        """Yield the nonempty rows. A malformed row is an error if `strict`, and else the end."""
        remaining_lines = islice(lines, first_line - 1, None)
        reader = csv.reader(
            remaining_lines, delimiter=separator, skipinitialspace=True, strict=strict
        )
        line = first_line
        try:
            for raw_cells in reader:
                cells = list(map(str.strip, raw_cells))
                if any(cells):
                    yield SheetRow(self, line, cells)
                line = first_line + reader.line_num
        except csv.Error as error:
            if strict:
                cause = f"the row cannot be split into cells ({error}). Check its quotes."
                raise SheetRow(self, line, []).make_error(cause) from None

    def _count_qualtrics_header_rows(self) -> int:
        """Return the number of extra header rows from Qualtrics: questions, then import codes."""
        for count, row in enumerate(self.rows[:2], 1):
            if any(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in row.cells):
                return count
        first_cells = self.rows[0].cells if self.rows else []
        return 0 if _QUALTRICS_FIELDS.isdisjoint(zip(self.column_names, first_cells)) else 1

    def _has_row_names(self, lines: list[str]) -> bool:
        """Return whether each row starts with a name that has no heading, as in R's write.table."""
        rows = self.rows
        if any(len(row.cells) != len(self.column_names) + 1 for row in rows):
            return False
        names = self.list_cells(0)
        if len(set(names)) < len(names) or not any(row.cells[-1] for row in rows):
            return False
        # Otherwise the extra cell could also come from a separator inside an unquoted cell.
        are_quoted = all(lines[row.line - 1].startswith('"') for row in rows)
        are_row_numbers = names == [str(number) for number in range(1, len(rows) + 1)]
        return are_quoted or are_row_numbers or self._separator == "\t"

    def _align_rows(self) -> None:
        """Trim each row to the header's width, and raise ModelError if it does not fit."""
        width = self.header.width
        del self.column_names[width:]
        for row in self.rows:
            cells = row.cells
            if len(cells) != width:
                if len(cells) < width or any(cells[width:]):
                    raise self._make_width_error(row)
                del cells[width:]
            if cells == self.column_names and not any(map(parse_number_by_decimal_mark, cells)):
                raise row.make_error("this row repeats the header. Remove it.")

    def _make_width_error(self, row: SheetRow) -> ModelError:
        hint = "Give each column a heading and each row one cell for it"
        if self._separator != _NO_SEPARATOR:
            hint += f", and quote any cell that contains {self._separator!r}"
        return row.make_error(
            f"the header on line {self.header.line} has {len(self.column_names)} cells, and this "
            f"row has {len(row.cells)}. {hint}."
        )

    def _remove_left_margin(self) -> None:
        rows = [self.header, *self.rows]
        while not any(row.cells[0] for row in rows):
            for row in rows:
                del row.cells[0]

    def _unify_unicode_forms(self) -> None:
        """Give é the same code points in every row, whether it was typed as one or as two."""
        spellings: dict[str, str] = {}
        for row in self.rows:
            if "".join(row.cells).isascii():
                continue
            for index, cell in enumerate(row.cells):
                first_spelling = spellings.setdefault(unicodedata.normalize("NFC", cell), cell)
                if first_spelling != cell:
                    row.cells[index] = first_spelling


def require_column(header: SheetRow, column: str, *hints: ErrorHint | str) -> None:
    if normalize_heading(column) in map(normalize_heading, header.cells):
        return
    names = list(filter(None, header.cells))
    cause = f"there is no column {format_value(column)}."
    for name in find_close_matches(column, names):
        cause += f" Is it {format_value(name)}?"
    raise header.make_error(f"{cause} The columns are {format_label_list(names)}.", None, *hints)
