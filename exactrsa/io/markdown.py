"""Markdown: the cells of a pipe table, and the content of a code block."""

import re

from exactrsa.errors import ModelError
from exactrsa.io.typed_cells import CellGrid

_DELIMITER_ROW = re.compile(r"(?=.*\|)(?=.*(--|:-|-:))[-|:+ \t]+")
_UNESCAPED_PIPE = re.compile(r"(?<!\\)\|")
_ESCAPED_PUNCTUATION = re.compile(r"\\([!-/:-@\[-`{-~])")
_STYLED_TEXT = re.compile(r"(\*{1,3}|_{1,3}|`)((?:(?!\1).)+)\1")  # bold, italics or code
_CODE_BLOCK = re.compile(r"(\s*+)```\w*+(.*[\r\n])```\s*+", re.DOTALL)


def strip_code_fence(text: str) -> str:
    """Return the content of text that is one fenced code block, with its line numbers kept."""
    block = _CODE_BLOCK.fullmatch(text)
    return block[1] + block[2] if block else text


def _strip_markup(cell: str) -> str:
    styled = _STYLED_TEXT.fullmatch(cell)
    return _ESCAPED_PUNCTUATION.sub(r"\1", styled[2] if styled else cell)


def _split_row(line: str) -> list[str]:
    cells = _UNESCAPED_PIPE.split(line)
    if line.startswith("|"):
        del cells[0]
    if line.endswith("|") and not line.endswith("\\|"):
        del cells[-1]
    return [_strip_markup(cell.strip()) for cell in cells]


def _find_delimiter_row(lines: list[str]) -> int | None:
    """Return the index of the row of dashes below the header, unless it is in a quoted CSV cell."""
    quote_count = 0
    for index in range(1, len(lines)):
        header, line = lines[index - 1], lines[index]
        quote_count += header.count('"')
        if "|" in header and _DELIMITER_ROW.fullmatch(line) and quote_count % 2 == 0:
            # In a pipe-separated file, dashes below the first row are data.
            is_inside_table = index > 1 and lines[index - 2].count("|") == line.count("|") > 1
            return None if is_inside_table else index
    return None


def parse_markdown(lines: list[str]) -> CellGrid | None:
    """Return the one table in `lines`, or None if they have no Markdown table."""
    lines = [line.strip() for line in lines]
    delimiter_index = _find_delimiter_row(lines)
    if delimiter_index is None:
        return None
    header_line = delimiter_index  # lines are numbered from 1
    rows = {header_line: _split_row(lines[delimiter_index - 1])}
    has_ended = False
    for line_number, line in enumerate(lines[delimiter_index + 1 :], header_line + 2):
        if _DELIMITER_ROW.fullmatch(line) or (has_ended and line.startswith("|")):
            raise ModelError(
                f"line {line_number} belongs to a second Markdown table, after the one on line "
                f"{header_line}. Keep one table in the file."
            )
        if line and "|" not in line:
            has_ended = True
        if line and not has_ended:
            rows[line_number] = _split_row(line)
    return CellGrid(rows)
