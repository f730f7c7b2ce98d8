"""The cells of a PCIbex or Ibex results file, whose column names are in comment lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import takewhile
from urllib.parse import unquote

from exactrsa.errors import ModelError
from exactrsa.io.cell_parsing import normalize_heading
from exactrsa.io.typed_cells import CellGrid

_BLOCK_START = re.compile(r"# (Columns|The lines) below this comment")
_GROUP_LINE = re.compile(r"# Line \d+:")  # in a block whose rows cycle through several layouts
_COLUMN_NAME = re.compile(r"#\s+(?:Col\. )?(\d{1,4})[.:] (.*?)\.?")
_PERCENT_ESCAPE = re.compile("%(25|2C|0A|0D)")  # the only characters that Ibex percent-encodes

type ColumnNamesByIndex = dict[int, str]  # column names, by their number from 1


def _is_data_line(line: str) -> bool:
    return not line.startswith("#") and bool(line.strip(", \t\r\n"))


def _match_column_name(line: str) -> re.Match[str] | None:
    return _COLUMN_NAME.fullmatch(line.rstrip(", \r\n"))


def is_pcibex(lines: list[str], columns: Collection[str]) -> bool:
    """Return whether comments name the columns, and no header row has one of `columns`."""
    comments = list(takewhile(lambda line: not _is_data_line(line), lines))
    if any(map(_BLOCK_START.match, comments)):
        return True
    if len(comments) == len(lines):
        return False
    name_count = sum(1 for line in comments if _match_column_name(line))
    cells = lines[len(comments)].replace('"', "").split(",")
    is_header = not set(map(normalize_heading, columns)).isdisjoint(map(normalize_heading, cells))
    return len(cells) == name_count > 1 and not is_header


def _decode_cell(cell: str) -> str:
    return _PERCENT_ESCAPE.sub(lambda match: unquote(match[0]), cell)


def _read_rows(lines: list[str]) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yield the line number, the column names and the cells of each row."""
    layouts: list[ColumnNamesByIndex] = [{}]
    row_index, min_width = 0, 0
    for line_number, line in enumerate(lines, 1):
        column = _match_column_name(line)
        if _BLOCK_START.match(line):
            layouts, row_index = [{}], 0
        elif _GROUP_LINE.match(line):
            layouts = [*filter(None, layouts), {}]
        elif column:
            # PCIbex may rename only some columns. A row then has at least those.
            min_width = int(column[1])
            layouts[-1][min_width] = column[2].strip()
        elif _is_data_line(line):
            layout = layouts[row_index % len(layouts)]
            row_index += 1
            cells = [cell.strip() for cell in line.split(",")]
            while len(cells) > len(layout) and not cells[-1]:
                cells.pop()
            names = [layout.get(index, "") for index in range(1, len(cells) + 1)]
            required_width = len(layout) if len(layouts) > 1 else min_width
            if not all(names) or len(cells) < required_width:
                raise ModelError(
                    f"line {line_number} has {len(cells)} cells, but the comments above it name "
                    f"{len(layout)} columns. Write any comma inside a cell as %2C."
                )
            yield line_number, names, list(map(_decode_cell, cells))


def _make_keys(names: list[str]) -> Iterator[tuple[str, int]]:
    """Yield each name with its occurrence number, which distinguishes two columns of one name."""
    occurrences = Counter[str]()
    for name in names:
        occurrences[name] += 1
        yield name, occurrences[name]


def parse_pcibex(lines: list[str]) -> CellGrid:
    """Return one table with the columns of every block. A column that a row lacks is NA."""
    records = {
        line: dict(zip(_make_keys(names), cells)) for line, names, cells in _read_rows(lines)
    }
    keys = dict.fromkeys([*record for record in records.values()])
    name_lines = (number for number, line in enumerate(lines, 1) if _match_column_name(line))
    header_line = next(name_lines, 1)
    rows = {line: [record.get(key, "NA") for key in keys] for line, record in records.items()}
    return CellGrid({header_line: [name for name, _ in keys]} | rows)
