"""The output formats of `show`. Only the text format truncates a table."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from exactrsa.api.batch_evaluation import build_table_data
from exactrsa.api.factors import Table
from exactrsa.core.number_reader import parse_number
from exactrsa.errors import ErrorHint, TooLargeError
from exactrsa.io.cli.error_hints import format_error
from exactrsa.io.cli.output import print_message
from exactrsa.printing.plain_text import (
    format_cell_text,
    format_heading_text,
    format_table_notes,
    format_table_text,
    join_labels,
)
from exactrsa.printing.table_data import MissingValue, TableCell, TableData

_MAX_TEXT_SHAPE = (200, 40)  # rows and columns
_MAX_PADDED_WIDTH = 40  # characters; a longer Markdown cell does not widen its column
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$^@#{}!]")


def _format_text(table: Table) -> str:
    data = build_table_data(table._view, max_shape=_MAX_TEXT_SHAPE)
    text = format_table_text(data, format_error)
    return f"{text} Use --format csv for all of it." if any(data.omitted_counts) else text


def _format_cells(
    rows: list[list[TableCell]], format_cell: Callable[[TableCell], str]
) -> list[list[str]]:
    """Format each distinct object once. The key is its id, because sympy's hashing is slow."""
    distinct_cells = {id(cell): cell for row in rows for cell in row}
    texts = {key: format_cell(cell) for key, cell in distinct_cells.items()}
    return [[texts[id(cell)] for cell in row] for row in rows]


def _add_headers(
    data: TableData, body: list[list[str]], escape: Callable[[str], str]
) -> list[list[str]]:
    """Return `body` with a header row, and with each row's labels in its first columns."""
    headings = [*data.heading.given, *map(join_labels, data.format_column_labels())]
    rows = [[*map(escape, labels), *row] for labels, row in zip(data.format_row_labels(), body)]
    return [list(map(escape, headings)), *rows]


def _escape_markdown(text: str) -> str:
    return " ".join(_MARKDOWN_SPECIAL.sub(r"\\\g<0>", text).split())


def _format_markdown(table: Table) -> str:
    data = build_table_data(table._view)
    notes = format_table_notes(data, format_error)
    missing = {cell for row in data.cells for cell in row if isinstance(cell, MissingValue)}
    if missing - {MissingValue.UNDEFINED}:
        raise TooLargeError(f"Some entries are missing. {' '.join(notes)}", ErrorHint.RAISE_BUDGET)

    def format_cell(cell: TableCell) -> str:
        text = format_cell_text(cell, mark_approximations=data.digits is None)
        return text if isinstance(cell, MissingValue) or cell.is_Number else f"`{text}`"

    rows = _add_headers(data, _format_cells(data.cells, format_cell), _escape_markdown)
    rows.insert(1, ["---"] * len(rows[0]))
    widths = [min(max(map(len, column)), _MAX_PADDED_WIDTH) for column in zip(*rows)]
    body = "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
    heading = _escape_markdown(format_heading_text(data.heading))
    return "\n\n".join([heading, body, *notes])


def _format_exact_cell(cell: TableCell | None) -> str:
    return "" if cell is None else format_cell_text(cell, mark_approximations=False)


def _extract_values(table: Table) -> tuple[TableData, list[list[str]]]:
    """Return the labels, and every value in full. An undefined cell is "", and such a row is []."""
    cells = [list(row.values()) if row else [] for row in table.to_dict().values()]
    values = _format_cells(cells, _format_exact_cell)
    row_labels = [tuple(condition.values()) for condition in table.conditions]
    column_labels = [tuple(outcome.values()) for outcome in table.outcomes]
    undefined_rows = [labels for labels, row in zip(row_labels, values) if not row]
    if undefined_rows:
        other_count = len(undefined_rows) - 1
        verb = f"and {other_count:,} more have" if other_count else "has"
        first_row = join_labels(undefined_rows[0])
        print_message(f"the row for {first_row!r} {verb} no probability mass, or no limit.")
    return TableData(
        table._view.heading, row_labels, column_labels, [], table._view.digits, (0, 0)
    ), values


@lru_cache(maxsize=4096)
def _escape_formula(text: str) -> str:
    """Prefix a quote to text that a spreadsheet would run as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and parse_number(text) is None
    return "'" + text if is_formula else text


def _format_csv_row(cells: Iterable[str]) -> str:
    # The writer quotes only the characters of its line terminator, so keep the default, CRLF.
    buffer = io.StringIO()
    csv.writer(buffer).writerow(cells)
    return buffer.getvalue().removesuffix("\r\n")


def _format_csv(table: Table) -> str:
    data, values = _extract_values(table)
    undefined_row = [""] * len(data.columns)
    body = [[_escape_formula(cell or "NA") for cell in row or undefined_row] for row in values]
    return "\n".join(map(_format_csv_row, _add_headers(data, body, _escape_formula)))


def _format_json(table: Table) -> str:
    data, values = _extract_values(table)
    heading = data.heading
    document = {
        "table": format_heading_text(heading),
        "digits": data.digits,
        "given": [dict(zip(heading.given, labels)) for labels in data.format_row_labels()],
        "outcomes": [dict(zip(heading.outcome, labels)) for labels in data.format_column_labels()],
        "values": [[cell or None for cell in row] if row else None for row in values],
    }
    return json.dumps(document, ensure_ascii=False)


TABLE_FORMATTERS: frozendict[str, Callable[[Table], str]] = frozendict(
    text=_format_text,
    markdown=_format_markdown,
    latex=Table.latex,
    csv=_format_csv,
    json=_format_json,
)
