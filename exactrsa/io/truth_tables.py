"""A lexicon as a table: meanings across and utterances down, or a row for each pair."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import compress
from typing import Any, NamedTuple

from exactrsa.core.labels import format_value, normalize_text
from exactrsa.errors import ModelError, TooLargeError
from exactrsa.io.cell_parsing import normalize_heading, parse_truth_value
from exactrsa.io.file_reader import MAX_TABLE_BYTES, FileSource, get_source_path
from exactrsa.io.table_reader import MISSING_CELLS, DataSheet, SheetRow
from exactrsa.io.truth_table_layout import (
    PairColumns,
    find_grid_columns,
    find_header,
    find_pair_columns,
    is_truth_value,
)
from exactrsa.io.typed_cells import NAN_CELL, TypedCell

_SUFFIXES = (".csv", ".tsv", ".txt", ".md", ".xlsx")
_MAX_CELL_COUNT = MAX_TABLE_BYTES // 2  # as many as the largest CSV file has
_TOTAL_LABEL = re.compile("totals?|sum|grand total", re.IGNORECASE)
_SUBJECT = "(utterance|word|message|production|meaning|state|world|object|referent|literal|log)s?"
_WEIGHT = "(prior|cost|salience|base ?rate|prob|freq|probabilit(y|ie)|frequenc(y|ie))s?"
_PRIOR_OR_COST_LABEL = re.compile(  # such as "Priors", "word cost (nats)" or "P(meaning)"
    rf"({_SUBJECT} ?)?{_WEIGHT}( ?{_WEIGHT}| weights?| of {_SUBJECT})?( ?[(\[].*|:)?"
    rf"|pr?\({_SUBJECT}\)"
)


class _TruthGrid(NamedTuple):
    """`rows` has a row for each utterance, with a cell for each meaning."""

    utterances: list[str]
    meanings: list[str]
    rows: list[SheetRow]


def _make_duplicate_error(kind: str, label: str, row: SheetRow) -> ModelError:
    if isinstance(label, TypedCell) and label.merged_range:
        return row.make_error(
            f"the merged cells {label.merged_range} give the {kind} {format_value(label)} two "
            f"rows. Unmerge them, and give each row its own {kind}."
        )
    return row.make_error(
        f"the {kind} {format_value(label)} is listed twice. Rename or remove one."
    )


def _check_labels(
    kind: str, labels: list[str], rows: Iterable[SheetRow], in_model_file: bool
) -> None:
    """Reject blank and duplicate labels, and priors and costs. `rows` locates each label."""
    seen_labels = set()
    for label, row in zip(labels, rows):
        row.check_cell(label)
        if not label:
            raise row.make_error(f"some values have no {kind}. Add one.")
        if label in seen_labels:
            raise _make_duplicate_error(kind, label, row)
        seen_labels.add(label)
        if _PRIOR_OR_COST_LABEL.fullmatch(normalize_heading(label)):
            error = row.make_error(
                f"{format_value(label)} looks like a prior or a cost, but a truth table would read "
                f"it as one more {kind}. Remove it and set `prior` or `cost`, or else rename it."
            )
            if not in_model_file:  # format 1 accepts it
                raise error
            warnings.warn(str(error), stacklevel=2)


def _reject_invalid_cells(
    columns: list[str], rows: list[SheetRow], values: dict[str, Fraction]
) -> None:
    for row in rows:
        for column, cell in zip(columns, row.cells):
            if cell not in values:
                row.check_cell(cell, column)
                cause = "is missing data" if cell in MISSING_CELLS else "is not a truth value"
                raise row.make_error(
                    f"{format_value(cell)} {cause}. "
                    "Write 1 or TRUE, 0 or FALSE or nothing, or a number between 0 and 1.",
                    column,
                )


def _reject_nan_cells(columns: list[str], rows: list[SheetRow]) -> None:
    for row in rows:
        for column, cell in zip(columns, row.cells):
            if cell is NAN_CELL:
                raise row.make_error(
                    "NaN is missing data, because this table has 0 or False elsewhere. "
                    "Fill it in or, if it is false, use .fillna(0).",
                    column,
                )


def _parse_cells(columns: list[str], rows: list[SheetRow]) -> dict[str, Fraction]:
    """Return the truth value of each distinct cell."""
    texts = {*row.cells for row in rows}
    if texts <= {"", "x", "X"}:  # beside other marks, a cross might mean false
        return {text: Fraction(1 if text else 0) for text in texts}
    parsed = {text: parse_truth_value(text) for text in texts}
    values = {text: value for text, value in parsed.items() if value is not None}
    if len(values) < len(texts):
        _reject_invalid_cells(columns, rows, values)
    # pandas reads both a blank and NA as NaN. In a table with explicit zeros, it is missing data.
    has_explicit_zero = any(text and value == 0 for text, value in values.items())
    if "" in texts and has_explicit_zero:
        _reject_nan_cells(columns, rows)
    return values


def _ends_with_total(cells: Sequence[str], values: dict[str, Fraction]) -> bool:
    *terms, total = (values[cell] for cell in cells)
    return len(terms) > 1 and sum(terms) == total


def _reject_totals(grid: _TruthGrid, values: dict[str, Fraction]) -> None:
    body = [row.cells for row in grid.rows]
    if _TOTAL_LABEL.fullmatch(grid.utterances[-1]) and all(
        _ends_with_total(column, values) for column in zip(*body)
    ):
        raise grid.rows[-1].make_error("this row holds totals. Remove it.")
    if _TOTAL_LABEL.fullmatch(grid.meanings[-1]) and all(
        _ends_with_total(row, values) for row in body
    ):
        header = grid.rows[0].sheet.header
        raise header.make_error("this column holds totals. Remove it.", grid.meanings[-1])


def _reject_variant_spellings(pairs: list[tuple[str, str]], rows: list[SheetRow]) -> None:
    """Reject "Some" beside "some" as first items, unless both are paired with one second item."""
    partners: dict[str, set[str]] = defaultdict(set)
    for label, partner in pairs:
        partners[label].add(partner)
    spellings: dict[str, str] = {}
    for (label, _), row in zip(pairs, rows):
        first_spelling = spellings.setdefault(normalize_text(label).rstrip(".,;:"), label)
        if first_spelling != label and partners[label].isdisjoint(partners[first_spelling]):
            raise row.make_error(
                f"{format_value(label)} may or may not be the same as "
                f"{format_value(first_spelling)}. Spell them identically or, if they differ, list "
                "their false pairs too."
            )


def _check_pairs(pairs: list[tuple[str, str]], rows: list[SheetRow]) -> None:
    seen_pairs = set()
    for pair, row in zip(pairs, rows):
        for label in pair:
            row.check_cell(label)
        if not all(pair):
            raise row.make_error("this row needs both an utterance and a meaning. Fill it in.")
        if pair in seen_pairs:
            raise row.make_error(f"the pair {format_value(pair)} is listed twice. Remove one.")
        seen_pairs.add(pair)
    _reject_variant_spellings(pairs, rows)
    _reject_variant_spellings([(meaning, utterance) for utterance, meaning in pairs], rows)


def _is_table_of_pairs(sheet: DataSheet, columns: PairColumns) -> bool:
    """Return False for a grid whose meanings happen to be named like "state" and "value"."""
    if sheet.has_column("meaning") and sheet.has_column("truth"):
        return True
    has_repeated_utterances = len(set(sheet.list_cells(columns.utterance))) < len(sheet.rows)
    return has_repeated_utterances or not all(
        map(is_truth_value, sheet.list_cells(columns.meaning))
    )


def _read_pairs(sheet: DataSheet, columns: PairColumns) -> _TruthGrid:
    pairs = list(zip(sheet.list_cells(columns.utterance), sheet.list_cells(columns.meaning)))
    first_rows: dict[str, SheetRow] = {}
    for (utterance, _), row in zip(pairs, sheet.rows):
        first_rows.setdefault(utterance, row)
    meanings = list(dict.fromkeys(meaning for _, meaning in pairs))
    if len(first_rows) * len(meanings) > _MAX_CELL_COUNT:
        raise TooLargeError(
            f"{sheet.name}: a table of {len(first_rows):,} utterances by {len(meanings):,} "
            "meanings is too large. Use a TOML file."
        )
    _check_pairs(pairs, sheet.rows)
    if columns.truth is None:
        truth_cells = dict.fromkeys(pairs, "1")
    else:
        truth_cells = dict(zip(pairs, sheet.list_cells(columns.truth)))
        # Validate the cells now, so that an error has the line of its own pair.
        truth_rows = [row._replace(cells=[row.cells[columns.truth]]) for row in sheet.rows]
        _parse_cells([sheet.column_names[columns.truth]], truth_rows)
    rows = [
        row._replace(cells=[truth_cells.get((utterance, meaning), "") for meaning in meanings])
        for utterance, row in first_rows.items()
    ]
    return _TruthGrid(list(first_rows), meanings, rows)


def _read_grid(sheet: DataSheet) -> _TruthGrid:
    pair_columns = find_pair_columns(sheet.column_names)
    if pair_columns is not None and _is_table_of_pairs(sheet, pair_columns):
        return _read_pairs(sheet, pair_columns)
    utterance_index, is_meaning = find_grid_columns(sheet)
    meanings = list(compress(sheet.column_names, is_meaning)) or [""]  # a blank is reported later
    rows = [row._replace(cells=list(compress(row.cells, is_meaning))) for row in sheet.rows]
    return _TruthGrid(sheet.list_cells(utterance_index), meanings, rows)


def read_truth_table(source: FileSource, in_model_file: bool = False) -> dict[str, Any]:
    """Return the arguments `lexicon` and `meanings` of `Model`.

    If `in_model_file`, a label that looks like a prior or a cost is a warning, not an error.
    """
    path = get_source_path(source)
    if path is not None and path.suffix.lower() not in _SUFFIXES:
        raise ModelError(
            f"{path}: a model's file ends in .toml, and a truth table in {', '.join(_SUFFIXES)}. "
            "Rename it or, from a spreadsheet, save it as one of those."
        )
    sheet = DataSheet(source, find_header)
    grid = _read_grid(sheet)
    _check_labels("meaning", grid.meanings, [sheet.header] * len(grid.meanings), in_model_file)
    _check_labels("utterance", grid.utterances, grid.rows, in_model_file)
    values = _parse_cells(grid.meanings, grid.rows)
    _reject_totals(grid, values)

    meanings = list(map(str, grid.meanings))  # plain strings, not TypedCell
    true_cells = {cell for cell, value in values.items() if value}
    is_graded = any(values[cell] != 1 for cell in true_cells)
    lexicon: dict[str, list[str] | dict[str, Fraction]] = {}
    for utterance, row in zip(map(str, grid.utterances), grid.rows):
        if is_graded:
            cells = zip(meanings, row.cells)
            lexicon[utterance] = {name: values[cell] for name, cell in cells if cell in true_cells}
        else:
            lexicon[utterance] = list(compress(meanings, map(true_cells.__contains__, row.cells)))
    return {"lexicon": lexicon, "meanings": meanings}
