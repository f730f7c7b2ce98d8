"""Values and tables as plain text."""

import re
from collections.abc import Callable

import sympy
from sympy.printing.str import StrPrinter
from tabulate import tabulate

from exactrsa.core.labels import Label, format_label
from exactrsa.core.step_names import format_depth
from exactrsa.core.sympy_numbers import format_rational
from exactrsa.errors import Error, ErrorHint
from exactrsa.printing.panels import partition_columns
from exactrsa.printing.table_data import MissingValue, TableCell, TableData, TableHeading
from exactrsa.printing.term_order import TermOrderMixin, is_sortable

# Characters.
_MAX_LINE_LENGTH = 100  # a wider table is printed in panels
_MAX_CELL_LENGTH = 60  # a longer formula is printed below the table
_COLUMN_GAP = _HEADER_PADDING = 2  # tabulate's defaults

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class _TextExpressionPrinter(TermOrderMixin, StrPrinter):
    _print_Integer = _print_Rational = staticmethod(format_rational)

    def _print_Exp1(self, expr: sympy.Expr) -> str:
        return "exp(1)"  # E may be a parameter


_SORTED_PRINTER = _TextExpressionPrinter({"full_prec": True})
_UNSORTED_PRINTER = _TextExpressionPrinter({"full_prec": True, "order": "none"})


def escape_control_characters(text: str) -> str:
    """Replace newlines and other control characters, which would break a layout, by escapes."""
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], text)


def format_expression_text(expr: sympy.Basic) -> str:
    printer = _SORTED_PRINTER if expr.is_Atom or is_sortable(expr) else _UNSORTED_PRINTER
    return printer.doprint(expr)


def format_cell_text(cell: TableCell, mark_approximations: bool = True) -> str:
    if isinstance(cell, MissingValue):
        return cell.value
    text = format_expression_text(cell)
    return f"≈{text}" if mark_approximations and cell.is_Float else text


def format_heading_text(heading: TableHeading) -> str:
    variables = " | ".join(", ".join(group) for group in heading.argument_groups if group)
    text = f"{heading.agent}{format_depth(heading.depth)}({variables})"
    if heading.limits:
        text += " as " + ", then ".join(f"{symbol} → {target}" for symbol, target in heading.limits)
    return escape_control_characters(text)


def join_labels(labels: tuple[Label, ...]) -> str:
    return ", ".join(map(format_label, labels))


def _make_missing_value_note(reason: MissingValue, heading: TableHeading) -> Error:
    match reason:
        case MissingValue.UNDEFINED:
            return Error(f"undefined: {heading.undefined_reason}.")
        case MissingValue.TOO_LARGE:
            cause = "too large: no short form was found."
            return Error(cause, ErrorHint.ONE_ENTRY, ErrorHint.SUBSTITUTE)
        case MissingValue.UNDECIDED:
            return Error("undecided: the entry alone gives the reason.", ErrorHint.ONE_ENTRY)
        case MissingValue.PENDING:
            return Error("not computed: time ran out.", ErrorHint.SUBSTITUTE, ErrorHint.DIGITS)


def format_table_notes(table: TableData, format_note: Callable[[Error], str] = str) -> list[str]:
    """Return a line for each reason why `table` is incomplete.

    Each note is an `Error`, so that `format_note` can word its hints for Python or for the shell.
    """
    cells = [*row for row in table.cells]
    reasons = {cell for cell in cells if isinstance(cell, MissingValue)}
    notes = [
        _make_missing_value_note(reason, table.heading)
        for reason in MissingValue
        if reason in reasons
    ]
    if table.digits is not None:
        symbols = {*cell.free_symbols for cell in cells if not isinstance(cell, MissingValue)}
        if symbols:
            names = ", ".join(sorted({symbol.name for symbol in symbols}))
            notes.append(Error(f"Digits need a value for {names}.", ErrorHint.SUBSTITUTE))
    row_count, column_count = table.omitted_counts
    if row_count:
        cause = f"{row_count:,} more rows are not shown."
        notes.append(Error(cause, ErrorHint.FEWER_ROWS, ErrorHint.EXPORT))
    if column_count:
        cause = f"{column_count:,} more columns are not shown."
        notes.append(Error(cause, ErrorHint.FEWER_COLUMNS, ErrorHint.EXPORT))
    return [format_note(note) for note in notes]


def format_table_text(table: TableData, format_note: Callable[[Error], str] = str) -> str:
    """Return the heading and the panels, then any long formulas, abbreviations and notes."""
    references: dict[str, str] = {}  # such as "[1]", for each long formula
    texts_by_cell: dict[TableCell, str] = {}
    for cell in dict.fromkeys(*row for row in table.cells):
        text = escape_control_characters(format_cell_text(cell, table.digits is None))
        if len(text) > _MAX_CELL_LENGTH:
            text = references.setdefault(text, f"[{len(references) + 1}]")
        texts_by_cell[cell] = text

    headers, row_labels, legend = table.abbreviate_labels()
    rows = [list(map(escape_control_characters, headers))]
    for labels, cells in zip(row_labels, table.cells):
        label_texts = [escape_control_characters(label) for label in labels]
        rows.append(label_texts + [texts_by_cell[cell] for cell in cells])

    lines = [format_heading_text(table.heading), _format_panels(rows, len(table.heading.given))]
    lines += [f"{reference} = {text}" for text, reference in references.items()]
    lines += [escape_control_characters(f"{name}: {label}") for name, label in legend.items()]
    return "\n".join(lines + format_table_notes(table, format_note))


def _format_panels(rows: list[list[str]], label_count: int) -> str:
    """Format `rows`, the header first. Each panel repeats the first `label_count` columns."""
    columns = list(zip(*rows))
    widths = [
        max(len(header) + _HEADER_PADDING, *map(len, cells)) + _COLUMN_GAP
        for header, *cells in columns
    ]
    label_columns, value_columns = columns[:label_count], columns[label_count:]
    free_width = _MAX_LINE_LENGTH + _COLUMN_GAP - sum(widths[:label_count])
    panels = []
    for column_slice in partition_columns(widths[label_count:], free_width):
        panel_rows = zip(*label_columns, *value_columns[column_slice])
        panels.append(tabulate(panel_rows, "firstrow", disable_numparse=True))
    return "\n\n".join(panels)
