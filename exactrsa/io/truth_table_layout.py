"""Detecting a truth table's separator, its header row, and the role of each column."""

import re
from statistics import mode
from typing import NamedTuple

from exactrsa.io.cell_parsing import parse_truth_value
from exactrsa.io.table_reader import DataSheet, LeadingRowsBySeparator, SheetRow

# It also matches a blank cell, as in the corner above the utterances.
_UTTERANCE_HEADING = re.compile("((utterance|word|message|answer)s?)?", re.IGNORECASE)
_MEANING_HEADING = re.compile("(meaning|state|world|object|referent)s?", re.IGNORECASE)
_TRUTH_HEADING = re.compile("truth([ ._]?value)?|true|value|weight", re.IGNORECASE)
_NOTE_HEADING = re.compile("(note|comment|remark)s?|gloss", re.IGNORECASE)
_SAMPLED_CELL_COUNT = 50  # cells of each row that are parsed to detect the separator


class PairColumns(NamedTuple):
    """The column indices in a table that has a row for each (utterance, meaning) pair."""

    utterance: int
    meaning: int
    truth: int | None  # None if every listed pair is true


def is_truth_value(cell: str) -> bool:
    return cell in ("x", "X") or parse_truth_value(cell) is not None


def _is_value_row(row: SheetRow) -> bool:
    return all(map(is_truth_value, row.cells[1:]))


def _starts_with_corner(row: SheetRow) -> bool:
    return _UTTERANCE_HEADING.fullmatch(row.cells[0]) is not None


def _find_headings(pattern: re.Pattern[str], names: list[str]) -> list[int]:
    return [index for index, name in enumerate(names) if name and pattern.fullmatch(name)]


def find_pair_columns(names: list[str]) -> PairColumns | None:
    """Return the columns of a table of pairs, or None if `names` are not such a header."""
    patterns = _UTTERANCE_HEADING, _MEANING_HEADING, _TRUTH_HEADING
    match [_find_headings(pattern, names) for pattern in patterns]:
        case [[utterance], [meaning], [truth]]:
            return PairColumns(utterance, meaning, truth)
        case [[utterance], [meaning], []] if len(names) - names.count("") == 2:
            return PairColumns(utterance, meaning, None)
    return None


def _score_separator(separator: str, rows: list[SheetRow]) -> tuple[bool, bool, int]:
    """Rank by the number of truth values or, if there are none, of cells. A space ranks last."""
    sampled_cells = [*row.cells[1:_SAMPLED_CELL_COUNT] for row in rows]
    value_count = sum(map(is_truth_value, sampled_cells))
    if value_count:
        return True, separator != " ", value_count
    return False, separator != " ", sum(len(row.cells) for row in rows)


def _find_grid_header(rows: list[SheetRow]) -> SheetRow:
    """Return the header of a grid: the first row as wide as the table, or one next to it."""
    split_rows = [row for row in rows if len(row.cells) > 1]
    if not split_rows:
        raise rows[0].make_error(
            "this is not a truth table, because it has only one column. Put the meanings across "
            "the first row, and the utterances down the first column."
        )
    usual_cell_count = mode(len(row.cells) for row in reversed(split_rows))
    width = min(usual_cell_count, max(row.width for row in split_rows))
    index = next((index for index, row in enumerate(rows) if row.width == width), 0)
    candidate = rows[index]
    if _starts_with_corner(candidate):
        return candidate
    if not _is_value_row(candidate):
        below = rows[min(index + 1, len(rows) - 1)]
        is_title = _starts_with_corner(below) and not _is_value_row(below)
        return below if is_title else candidate
    if index > 0:  # the header is above this row of values, and is one cell short if R wrote it
        above = rows[index - 1]
        if len(above.cells) == width - 1 or _starts_with_corner(above):
            return above
    raise candidate.make_error(
        "this row holds truth values, and no row above it names every meaning. Add one or, if "
        "these are the meanings, leave the first cell blank."
    )


def find_header(leading_rows: LeadingRowsBySeparator) -> tuple[str, SheetRow]:
    """Return the separator and the header row."""
    for separator, rows in leading_rows.items():
        candidates = rows[:1] if separator == " " else rows  # prose also splits at spaces
        for row in candidates:
            pair_columns = find_pair_columns(row.cells)
            if pair_columns is not None and pair_columns.truth is not None:
                return separator, row
    separator, rows = max(leading_rows.items(), key=lambda item: _score_separator(*item))
    return separator, _find_grid_header(rows)


def _is_text_column(sheet: DataSheet, index: int) -> bool:
    """Return whether a column has text and no truth value, beside which text may be a typo."""
    texts = set(sheet.list_cells(index)) - {""}
    return bool(texts) and not any(map(is_truth_value, texts))


def find_grid_columns(sheet: DataSheet) -> tuple[int, list[bool]]:
    """Return the index of the column of utterances, and whether each column is a meaning."""
    names = sheet.column_names
    utterance_index = 0
    for index in _find_headings(_UTTERANCE_HEADING, names):
        if not all(map(is_truth_value, sheet.list_cells(index))):
            utterance_index = index
            break
    # R and pandas number the rows, in a column without a heading.
    is_numbered = not names[0] and all(map(str.isdigit, sheet.list_cells(0)))
    may_follow_row_numbers = is_numbered and utterance_index == 0 and len(names) > 2
    if may_follow_row_numbers and (
        _UTTERANCE_HEADING.fullmatch(names[1]) or _is_text_column(sheet, 1)
    ):
        utterance_index = 1
    is_meaning = [True] * len(names)
    for index in _find_headings(_NOTE_HEADING, names):
        is_meaning[index] = not _is_text_column(sheet, index)
    if is_numbered:
        is_meaning[0] = False
    is_meaning[utterance_index] = False
    return utterance_index, is_meaning
