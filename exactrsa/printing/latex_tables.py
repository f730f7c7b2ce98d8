"""Tables in booktabs style, split into panels if too wide and into pages if too long."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

import sympy

from exactrsa.core.budget import scale_limit
from exactrsa.errors import ErrorHint, TooLargeError
from exactrsa.printing.latex_environments import (
    LatexEquation,
    format_display_math,
    format_environment,
    format_inline_math,
    format_nonfloating_block,
    validate_width,
)
from exactrsa.printing.latex_escape import Raw, escape_latex_text, format_label_command
from exactrsa.printing.latex_fragment import LatexFragment
from exactrsa.printing.latex_parser import estimate_text_width
from exactrsa.printing.notation import Notation
from exactrsa.printing.panels import partition_columns

EM_DASH = Raw("---")

_MAX_CELL_COUNT = 50_000
_COLUMN_GAP_EM = 1.2
_ROUNDING_MARGIN_EM = 0.01  # so that columns of the maximum width still fit after rounding
_MAX_LABEL_WIDTH_RATIO = 0.5  # of the text width, for all label columns together
_MIN_LABEL_WIDTH_EM = 2
_MIN_COLUMN_WIDTH_EM = 3.5  # kept even if the column is then alone in its panel
_MIN_HEADER_WRAP_WIDTH_EM = 7  # a narrower header is not wrapped to match its cells
_HEADER_CHARACTERS_PER_EM = 8  # limits a wrapped header to about four lines
_MAX_TITLE_WIDTH_EM = 28  # longtable's captions are narrower than the text
_RAGGED_TEXT_EXPANSION = 1.3  # wrapped text needs this many lines per full line of characters

# Heights, in lines of text.
_MAX_UNBROKEN_HEIGHT = 32  # a taller table may break across pages
_FRACTION_HEIGHT = 2.5
_RULES_HEIGHT = 2
_ROW_SPACE_HEIGHT = 0.6
_LEGEND_ENTRY_PADDING = 0.3

_ALIGNMENT_COMMANDS = frozendict(l=r"\raggedright", c=r"\centering", r=r"\raggedleft")
_REFERENCE_NOTE = "Entries in angle brackets are defined below."


class FixedPointText(str):
    """A number with a fixed count of decimals. Its column is right-aligned."""


type LatexCellValue = str | sympy.Basic  # a string is plain text, unless it is `Raw`


class LatexTableSpec(NamedTuple):
    """The contents of a table. Its first `label_column_count` columns identify the rows."""

    headers: list[str]
    rows: Sequence[Sequence[LatexCellValue]]
    label_column_count: int
    title: str | None = None  # LaTeX math
    note: str = ""
    mark_approximations: bool = False
    cell_definitions: Sequence[LatexEquation] = ()  # for each `format_cell_reference` in `rows`
    legend: Mapping[str, str] = frozendict()  # the full label for each abbreviation


class _LatexCell(NamedTuple):
    latex: str
    width: float  # ems
    height: float = 1  # lines


class _LatexColumn(NamedTuple):
    alignment: str
    cells: list[_LatexCell]  # the header first

    @property
    def width(self) -> float:
        return max(cell.width for cell in self.cells) + _COLUMN_GAP_EM


def format_cell_reference(number: int) -> str:
    """Return the placeholder for a cell that an equation below the table defines."""
    return rf"\langle {number} \rangle"


def check_table_size(row_count: int, column_count: int) -> None:
    cell_count = row_count * column_count
    if cell_count > scale_limit(_MAX_CELL_COUNT):
        cause = f"A table of {cell_count:,} cells is too large to typeset."
        raise TooLargeError(cause, ErrorHint.FEWER_ROWS, ErrorHint.FEWER_COLUMNS, ErrorHint.EXPORT)


def _format_text_cell(
    text: str, wrap_width: float, max_width: float, anchor: str = "t", alignment: str = "l"
) -> _LatexCell:
    """Return text wrapped at `wrap_width`. Only words wider than `max_width` are split.

    `anchor` is the line that is aligned with the row: "t" for the top one, "b" for the bottom one.
    """
    latex = escape_latex_text(text)
    text_width = estimate_text_width(latex)
    word_widths = [estimate_text_width(word) for word in latex.split()]
    box_width = max([min(wrap_width, max_width), *word_widths])
    if box_width > max_width:
        box_width = max_width
        latex = escape_latex_text(text, max_word_length=int(max_width))
    elif text_width <= box_width:
        return _LatexCell(latex, text_width)
    body = rf"{_ALIGNMENT_COMMANDS[alignment]}\strut {latex}\strut"
    line_count = ceil(_RAGGED_TEXT_EXPANSION * text_width / box_width)
    return _LatexCell(rf"\parbox[{anchor}]{{{box_width:.2f}em}}{{{body}}}", box_width, line_count)


def _choose_alignment(values: Sequence[LatexCellValue]) -> str:
    if any(isinstance(value, FixedPointText) for value in values):
        return "r"
    # Significant digits are left-aligned like text, because nearly all of them start with "0.".
    if any(isinstance(value, str | sympy.Float) and not isinstance(value, Raw) for value in values):
        return "l"
    return "c"


class _ColumnFormatter:
    """Formats columns. A formula that is too wide is replaced by a reference to `definitions`."""

    def __init__(self, table: LatexTableSpec, notation: Notation) -> None:
        self.definitions = list(table.cell_definitions)
        self._notation = notation
        self._mark_approximations = table.mark_approximations
        self._reference_count = sum(left.startswith(r"\langle") for left, _ in self.definitions)
        self._cells_by_formula: dict[sympy.Basic, _LatexCell] = {}  # equal ones share a reference

    def format_column(
        self, header: str, values: Sequence[LatexCellValue], max_width: float
    ) -> _LatexColumn:
        cells = [self._format_cell(value, max_width) for value in values]
        alignment = _choose_alignment(values)
        header_width = max(
            _MIN_HEADER_WRAP_WIDTH_EM,
            len(header) / _HEADER_CHARACTERS_PER_EM,
            *(cell.width for cell in cells),
        )
        header_cell = _format_text_cell(header, header_width, max_width, "b", alignment)
        return _LatexColumn(alignment, [header_cell, *cells])

    def _format_cell(self, value: LatexCellValue, max_width: float) -> _LatexCell:
        if isinstance(value, FixedPointText):
            number = LatexFragment(value)
            if number.width <= max_width:
                return _LatexCell(f"${number.latex}$", number.width)
        if isinstance(value, str):
            return _format_text_cell(value, max_width, max_width)
        cell = self._cells_by_formula.get(value)
        if cell is None or cell.width > max_width:
            cell = self._cells_by_formula[value] = self._format_formula_cell(value, max_width)
        return cell

    def _format_formula_cell(self, value: sympy.Basic, max_width: float) -> _LatexCell:
        latex = self._notation.format_expression(value)
        relation = r"\approx " if value.is_Float and self._mark_approximations else ""
        formula = LatexFragment(relation + latex)
        if formula.width > max_width:
            self._reference_count += 1
            formula = LatexFragment(format_cell_reference(self._reference_count))
            self.definitions.append((formula.latex, (relation or "= ") + latex))
        line_count = 1 + formula.latex.count("\\\\")
        if r"\frac" in formula.latex:
            height = line_count * _FRACTION_HEIGHT
            return _LatexCell(rf"$\displaystyle {formula.latex}$", formula.width, height)
        return _LatexCell(f"${formula.latex}$", formula.width, line_count)


class _Panel:
    """The label columns, with as many value columns as fit beside them."""

    def __init__(self, columns: list[_LatexColumn]) -> None:
        rows = list(zip(*(column.cells for column in columns)))
        heights = [max(cell.height for cell in row) for row in rows]
        header, *lines = (" & ".join(cell.latex for cell in row) + r" \\" for row in rows)
        self._column_spec = "{" + "".join(column.alignment for column in columns) + "}"
        self._head = f"\\toprule\n{header}\n\\midrule"
        self.height = sum(heights) + _RULES_HEIGHT
        if max(heights[1:]) > 1:
            self._body = " \\addlinespace[1.5ex]\n".join(lines)
            self.height += len(lines) * _ROW_SPACE_HEIGHT
        else:
            self._body = "\n".join(lines)

    def format_tabular(self) -> str:
        lines = self._head, self._body, r"\bottomrule"
        return format_environment("tabular", *lines, options=self._column_spec)

    def format_longtable(self, caption_command: str, title: str) -> str:
        """Return a table that can break across pages. It is numbered only if it has a caption."""
        lines = []
        if caption_command:
            lines.append(caption_command + r" \\")
        if title:
            lines.append(rf"\caption*{{{title}}} \\")
        lines += [self._head, r"\endfirsthead"]
        lines += [r"\caption*{(continued)} \\", self._head, r"\endhead"]
        lines += [r"\bottomrule", r"\endfoot", self._body]
        longtable = format_environment("longtable", *lines, options=self._column_spec)
        return longtable if caption_command else longtable + "\n\\addtocounter{table}{-1}"


class _TableLayout(NamedTuple):
    panels: list[_Panel]
    definitions: list[LatexEquation]
    has_isolated_column: bool  # whether one of several panels has a single value column


def _build_layout(
    table: LatexTableSpec, notation: Notation, width: float, columns_per_panel: int
) -> _TableLayout:
    """Lay out `table` with value columns narrow enough for `columns_per_panel` to fit."""
    formatter = _ColumnFormatter(table, notation)
    contents = list(zip(table.headers, zip(*table.rows)))
    label_count = table.label_column_count

    label_columns: list[_LatexColumn] = []
    for index, (header, values) in enumerate(contents[:label_count]):
        used_width = sum(column.width for column in label_columns)
        share = (width * _MAX_LABEL_WIDTH_RATIO - used_width) / (label_count - index)
        max_width = max(share - _COLUMN_GAP_EM, _MIN_LABEL_WIDTH_EM)
        label_columns.append(formatter.format_column(header, values, max_width))

    free_width = width - sum(column.width for column in label_columns)
    max_width = max(
        free_width / columns_per_panel - _COLUMN_GAP_EM - _ROUNDING_MARGIN_EM,
        min(free_width - _COLUMN_GAP_EM, _MIN_COLUMN_WIDTH_EM),
    )
    value_columns = [
        formatter.format_column(header, values, max_width)
        for header, values in contents[label_count:]
    ]
    slices = partition_columns([column.width for column in value_columns], free_width)
    groups = [value_columns[column_slice] for column_slice in slices]
    panels = [_Panel(label_columns + group) for group in groups]
    has_isolated_column = len(groups) > 1 and min(map(len, groups)) == 1
    return _TableLayout(panels, formatter.definitions, has_isolated_column)


def _choose_layout(table: LatexTableSpec, notation: Notation, width: float) -> _TableLayout:
    """Return the layout with the widest columns that leaves no column alone in a panel."""
    for columns_per_panel in (1, 2, 3):  # any larger count is a sum of twos and threes
        layout = _build_layout(table, notation, width, columns_per_panel)
        if not layout.has_isolated_column:
            break
    return layout


def _estimate_height(panels: list[_Panel], legend: Mapping[str, str], width: float) -> float:
    legend_height = sum(
        ceil(estimate_text_width(label) / width + _LEGEND_ENTRY_PADDING)
        for label in legend.values()
    )
    return sum(panel.height for panel in panels) + legend_height


def _format_legend(legend: Mapping[str, str], width: float) -> str:
    style = r"\footnotesize\raggedright\hangindent=2em\noindent"
    entries = []
    for abbreviation, label in legend.items():
        label_latex = escape_latex_text(label, max_word_length=int(width / 2))
        entries.append(rf"{{{style} {escape_latex_text(abbreviation)}: {label_latex}\par}}")
    return "\n".join(entries)


def _format_note(note: str, has_references: bool) -> str:
    if has_references:
        note = f"{note} {_REFERENCE_NOTE}".lstrip()
    return rf"{{\footnotesize {note}\par}}" if note else ""


def format_table_latex(
    table: LatexTableSpec,
    notation: Notation,
    width: float,
    caption: str | None,
    label: str | None,
    floating: bool,
) -> str:
    """Return a table for a text of `width` ems, followed by the definitions of its references."""
    width = validate_width(width)
    panels, definitions, _ = _choose_layout(table, notation, width)

    title = ""
    if table.title:
        title = f"${format_inline_math(table.title, min(width, _MAX_TITLE_WIDTH_EM))}$"
    label_command = format_label_command(label)
    if caption is None and label_command:  # only a caption has a number to refer to
        caption, title = Raw(title), ""
    caption_command = ""
    if caption is not None:
        caption_command = rf"\caption{{{escape_latex_text(caption)}}}{label_command}"
    note = _format_note(table.note, has_references=bool(definitions))
    legend = _format_legend(table.legend, width)

    if _estimate_height(panels, table.legend, width) > _MAX_UNBROKEN_HEIGHT:
        blocks = [panels[0].format_longtable(caption_command, title)]
        blocks += [panel.format_longtable("", "(more columns)") for panel in panels[1:]]
        if note:
            blocks.append(format_environment("center", note))
        if legend:
            blocks.append(legend)
    else:
        tabulars = [panel.format_tabular() for panel in panels]
        paragraphs = filter(None, [caption_command, title, *tabulars, note, legend])
        body = "\n\\par\\medskip\n".join(paragraphs)
        if caption_command and floating and not definitions:
            blocks = [format_environment("table", r"\centering", body, options="[htbp]")]
        else:
            blocks = [format_nonfloating_block(body, "table" if caption_command else None)]
    if definitions:
        blocks.append(format_display_math(definitions, width))
    return "\n".join(blocks)
