"""Evaluation of all the cells of a table.

Cells without parameters are computed as one tensor, which is many times faster than a query for
each. Queries compute the cells that remain.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import sympy
from flint import fmpq, fmpz

from exactrsa.api.cell_evaluation import (
    PREVIEW_WORK_LIMIT,
    SHOWN_DIGITS,
    compute_digits,
    compute_display_cells,
    compute_rounded_cell,
    is_long_number,
    limit_numeric_work,
)
from exactrsa.api.nonfinite_cells import add_closed_end_cases, is_nonfinite
from exactrsa.api.table_view import TableView
from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.rationals import RATIONAL_INTERPRETER, NotRationalError
from exactrsa.arithmetic.rounding import digits_to_bits, round_all_to_digits
from exactrsa.arithmetic.sympy_interpreter import to_sympy_rational
from exactrsa.core.budget import (
    EXACT_WORK_LIMIT,
    NUMERIC_WORK_LIMIT,
    BudgetExceeded,
    charge_work,
    get_remaining_budget,
    limit_public_call,
    limit_work,
    make_budget_error,
    scale_limit,
)
from exactrsa.core.labels import LabelTuple
from exactrsa.errors import ErrorHint, ModelError, UndecidedError, UndefinedError
from exactrsa.factors.guards import Guard, eliminate_premises
from exactrsa.factors.sparsity import SparsityPattern
from exactrsa.factors.vectors import LazyVector
from exactrsa.printing.table_data import MissingValue, TableCell, TableData
from exactrsa.solver.queries.computation import Computation, estimate_working_bits

_DISPLAY_WORK_LIMIT = EXACT_WORK_LIMIT / 2  # for exact cells, and as much again for digits
_MAX_CELLS = 4_000_000  # bounds the memory of the dense list of cells
_GUARD_BITS = 32  # so that few cells are too near a rounding boundary for the first precision
_QUERY_COST = 60  # to build the query of one cell
_CONVERSION_COST = 2  # to convert one value to sympy
_RATIONAL_BITS_PER_COST = 100  # a long rational costs more to convert

type _PartialCells = list[TableCell | None]  # row-major, with None for a cell not yet computed


class _TableBlock(NamedTuple):
    """Some rows and columns of a table."""

    view: TableView
    rows: list[LabelTuple]
    columns: list[LabelTuple]

    def build_entries(self, indices: Sequence[int]) -> list[Computation]:
        """Return a query for each of these row-major indices."""
        if len(indices) * _QUERY_COST > get_remaining_budget():
            raise make_budget_error(f"it has {len(self.rows) * len(self.columns):,} entries")
        charge_work(len(indices) * _QUERY_COST)
        width = len(self.columns)
        return [
            self.view.build_cell_entry(self.rows[index // width], self.columns[index % width])
            for index in indices
        ]

    def split_rows[Cell](self, cells: list[Cell]) -> list[list[Cell]]:
        width = len(self.columns)
        return [cells[start : start + width] for start in range(0, len(cells), width)]


def compute_table_values(view: TableView) -> TableData:
    """Return every cell, however long, or raise. The only missing value is UNDEFINED."""
    work_limit = NUMERIC_WORK_LIMIT if view.digits else EXACT_WORK_LIMIT
    hints = ErrorHint.DIGITS, ErrorHint.FEWER_COLUMNS, ErrorHint.ONE_ENTRY
    with limit_public_call(work_limit, "The table", *hints):
        block = _TableBlock(view, view.list_row_labels(), view.list_column_labels())
        batch_cells = _try_batch_evaluation(block, view.digits)
        entries = _build_missing_entries(block, batch_cells)
        query_cells = [_compute_cell(entry, view.digits) for entry in entries]
        cells = _fill_missing(batch_cells, query_cells)
        _update_closed_end_cells(block, cells, _list_closed_end_indices(view, cells))
    rows = block.split_rows(cells)
    return TableData(view.heading, block.rows, block.columns, rows, view.digits, (0, 0))


def build_table_data(
    view: TableView,
    work_limit: float = _DISPLAY_WORK_LIMIT,
    max_shape: tuple[int, int] | None = None,
) -> TableData:
    """Return the cells to display, for at most `max_shape` rows and columns."""
    max_rows, max_columns = max_shape or (None, None)
    with limit_numeric_work():
        rows, columns = view.list_row_labels(), view.list_column_labels()
        block = _TableBlock(view, rows[:max_rows], columns[:max_columns])
        cells = _evaluate_for_display(block, work_limit)
        indices = _list_closed_end_indices(view, cells)
        try:
            with limit_work(work_limit):
                _update_closed_end_cells(block, cells, indices)
        except BudgetExceeded, UndecidedError:
            for index in indices:
                cells[index] = MissingValue.UNDECIDED
    omitted_shape = len(rows) - len(block.rows), len(columns) - len(block.columns)
    return TableData(
        view.heading, block.rows, block.columns, block.split_rows(cells), view.digits, omitted_shape
    )


def _evaluate_for_display(block: _TableBlock, work_limit: float) -> list[TableCell]:
    """Return the most informative form of each cell that takes about `work_limit` in all."""
    digits = block.view.digits
    if digits is not None and work_limit > PREVIEW_WORK_LIMIT:
        cells = _try_batch_evaluation(block, digits)
        entries = _build_missing_entries(block, cells)
        return _fill_missing(cells, [compute_rounded_cell(entry, digits) for entry in entries])
    with limit_work(work_limit):
        cells = _try_batch_evaluation(block, digits)
    if digits is None and any(map(is_long_number, cells)):
        with limit_work(work_limit):
            rounded_cells = _try_batch_evaluation(block, SHOWN_DIGITS)
        cells = [
            rounded if is_long_number(exact) else exact
            for exact, rounded in zip(cells, rounded_cells)
        ]
    entries = _build_missing_entries(block, cells)
    return _fill_missing(cells, compute_display_cells(entries, work_limit, digits))


# One query for each cell.


def _build_missing_entries(block: _TableBlock, cells: _PartialCells) -> list[Computation]:
    return block.build_entries([index for index, cell in enumerate(cells) if cell is None])


def _fill_missing(cells: _PartialCells, missing_cells: Iterable[TableCell]) -> list[TableCell]:
    replacements = iter(missing_cells)
    return [next(replacements) if cell is None else cell for cell in cells]


def _compute_cell(entry: Computation, digits: int | None) -> TableCell:
    try:
        value = entry.to_sympy() if digits is None else compute_digits(entry, digits)
    except UndefinedError:
        return MissingValue.UNDEFINED
    return sympy.S.Zero if value.is_Float and value.is_zero else value


def _list_closed_end_indices(view: TableView, cells: list[TableCell]) -> list[int]:
    """Return the cells that are not finite in the interior, if the range has a closed end."""
    if not view.domain.closed_symbols:
        return []
    return [index for index, cell in enumerate(cells) if is_nonfinite(cell)]


def _update_closed_end_cells(
    block: _TableBlock, cells: list[TableCell], indices: list[int]
) -> None:
    interior_cells = [cells[index] for index in indices]
    entries = block.build_entries(indices)
    for index, cell in zip(indices, add_closed_end_cases(entries, interior_cells)):
        if block.view.digits is not None and isinstance(cell, sympy.Piecewise):
            names = ", ".join(sorted(symbol.name for symbol in cell.free_symbols))
            raise ModelError(
                f"evalf() has no digits for an entry that depends on {names}.", ErrorHint.SUBSTITUTE
            )
        cells[index] = cell


# One tensor for all cells.


def _try_batch_evaluation(block: _TableBlock, digits: int | None) -> _PartialCells:
    cell_count = len(block.rows) * len(block.columns)
    if cell_count > scale_limit(_MAX_CELLS):
        raise make_budget_error(f"it has {cell_count:,} entries")
    cells: _PartialCells = [None] * cell_count
    if not block.view.deferred_limits:
        with suppress(NotRationalError, BudgetExceeded, UndecidedError, UndefinedError):
            _evaluate_batch(block, digits, cells)
    return cells


def _evaluate_batch(block: _TableBlock, digits: int | None, cells: _PartialCells) -> None:
    """Write the cells that are not finite, and then the others if there are no parameters.

    If the second part raises, the results of the first remain in `cells`.
    """
    table = block.view.conditional
    rows, columns, tensor = table.extract_block(
        block.view.outcome_variables, block.rows, block.columns
    )
    negative_indices = _find_guard_failures(tensor.neg_inf_guards, rows, columns)
    positive_indices = _find_guard_failures(tensor.pos_inf_guards, rows, columns)
    nonfinite_cells: dict[int, TableCell] = dict.fromkeys(negative_indices, -sympy.oo)
    for index in positive_indices:
        nonfinite_cells[index] = MissingValue.UNDEFINED if index in negative_indices else sympy.oo
    for index, cell in nonfinite_cells.items():
        cells[index] = cell
    if table.domain.symbols:
        return
    ((pattern, vector),) = tensor.to_product()
    assert vector is not None
    values = _evaluate_vector(vector, digits, table.expression.depth)
    nonzero_cells = dict(zip(_list_cell_indices(pattern, rows, columns), values))
    cells[:] = [sympy.S.Zero] * len(cells)
    for index, value in (nonzero_cells | nonfinite_cells).items():
        cells[index] = value


def _find_guard_failures(
    guards: tuple[Guard, ...], rows: SparsityPattern, columns: SparsityPattern
) -> set[int]:
    """Return the row-major indices of the cells at which any of `guards` fails."""
    indices: set[int] = set()
    for guard in eliminate_premises(guards):
        failures = rows.join_with(columns).subtract_pattern(guard.conclusion)
        indices.update(_list_cell_indices(failures, rows, columns))
    return indices


def _list_cell_indices(
    pattern: SparsityPattern, rows: SparsityPattern, columns: SparsityPattern
) -> list[int]:
    pairs = zip(pattern.find_indices_in(rows), pattern.find_indices_in(columns))
    return [row * columns.size + column for row, column in pairs]


def _evaluate_vector(
    vector: LazyVector, digits: int | None, depth: int
) -> Sequence[TableCell | None]:
    """Return exact entries, or rounded ones with None where the precision is insufficient."""
    if digits is None:
        return _convert_rationals(vector.evaluate_entries(RATIONAL_INTERPRETER))
    bits = estimate_working_bits(digits_to_bits(digits) + _GUARD_BITS, depth)
    with working_precision(bits):
        balls = vector.evaluate_entries(BallInterpreter(bits))
        charge_work(_CONVERSION_COST * len(balls))
        return round_all_to_digits(balls, digits)


def _convert_rationals(values: Iterable[fmpq]) -> list[TableCell]:
    """Convert each distinct value to sympy once."""
    converted: dict[tuple[fmpz, fmpz], TableCell] = {}
    cells = []
    for value in values:
        key = value.p, value.q  # faster to hash than the rational
        if key not in converted:
            charge_work(_CONVERSION_COST + value.height_bits() / _RATIONAL_BITS_PER_COST)
            converted[key] = to_sympy_rational(value)
        cells.append(converted[key])
    return cells
