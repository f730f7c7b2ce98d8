"""Results for notebooks: HTML, with math for MathJax."""

from collections.abc import Iterable, Sequence
from html import escape

from exactrsa.printing.latex_environments import LatexEquation, ParagraphPart
from exactrsa.printing.notation import Notation
from exactrsa.printing.plain_text import (
    escape_control_characters,
    format_cell_text,
    format_heading_text,
    format_table_notes,
)
from exactrsa.printing.table_data import MissingValue, TableCell, TableData

MATHJAX_NOTATION = Notation(mathjax=True)
_MATHJAX_IGNORE_CLASSES = "tex2jax_ignore mathjax_ignore"  # for MathJax 2, and for later versions


def format_equations_mathjax(equations: Sequence[LatexEquation]) -> str:
    rows = " \\\\\n".join(f"{left} &{right}" for left, right in equations)
    return f"$\\displaystyle \\begin{{aligned}}\n{rows}\n\\end{{aligned}}$"


def format_text_html(text: str, tag: str = "span") -> str:
    """Return an element that MathJax ignores, so that "$5 or $6" is not read as math."""
    content = escape(escape_control_characters(text))
    return f'<{tag} class="{_MATHJAX_IGNORE_CLASSES}">{content}</{tag}>'


def format_paragraph_html(parts: Iterable[ParagraphPart]) -> str:
    content = "".join(
        format_text_html(part) if isinstance(part, str) else escape(f"${part[0]}$")
        for part in parts
    )
    return f"<p>{content}</p>"


def _format_cell_html(cell: TableCell, mark_approximations: bool) -> str:
    if isinstance(cell, MissingValue):
        return f"<td><em>{cell.value}</em></td>"
    if cell.is_Number:
        return f"<td>{format_cell_text(cell, mark_approximations)}</td>"
    return f"<td>$\\displaystyle {escape(MATHJAX_NOTATION.format_expression(cell))}$</td>"


def format_table_html(table: TableData) -> str:
    headers, row_labels, legend = table.abbreviate_labels()
    header_cells = "".join(format_text_html(header, "th") for header in headers)
    lines = [
        "<table>",
        format_text_html(format_heading_text(table.heading), "caption"),
        f"<thead><tr>{header_cells}</tr></thead><tbody>",
    ]
    for labels, cells in zip(row_labels, table.cells):
        label_cells = "".join(format_text_html(label, "th") for label in labels)
        value_cells = "".join(_format_cell_html(cell, table.digits is None) for cell in cells)
        lines.append(f"<tr>{label_cells}{value_cells}</tr>")
    lines.append("</tbody></table>")
    lines += [format_text_html(f"{name}: {label}", "p") for name, label in legend.items()]
    lines += [format_text_html(note, "p") for note in format_table_notes(table)]
    return "\n".join(lines)
