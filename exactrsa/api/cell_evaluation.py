"""Evaluation of single values for display: exact if the result is short, otherwise as digits."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

import sympy

from exactrsa.arithmetic.rounding import digits_to_bits, round_to_digits
from exactrsa.core.budget import (
    COST_PER_WORK_UNIT,
    NUMERIC_WORK_LIMIT,
    BudgetExceeded,
    get_remaining_budget,
    limit_public_call,
    limit_work,
    scale_limit,
)
from exactrsa.errors import TooLargeError, UndecidedError, UndefinedError
from exactrsa.printing.number_format import format_ball_or_rational, get_format_precision_bits
from exactrsa.printing.plain_text import format_expression_text
from exactrsa.printing.table_data import MissingValue, TableCell
from exactrsa.solver.queries.computation import Computation

PREVIEW_WORK_LIMIT = 0.2  # for repr(), which the user has not asked to compute anything
SHOWN_DIGITS = 6
_MAX_NUMBER_LENGTH = 60  # characters; a longer exact number is less informative than its digits
_MAX_FORMULA_LEAVES = 400  # symbols and numbers; a larger formula is unreadable in a cell
_BITS_PER_DIGIT = 3  # a lower bound on log2(10)


def limit_numeric_work() -> AbstractContextManager[None]:
    return limit_public_call(
        NUMERIC_WORK_LIMIT, "Proving these digits", "Ask for fewer, or for less depth."
    )


def compute_digits(value: Computation, digits: int) -> sympy.Float:
    """Return `value`, correctly rounded to `digits` significant digits."""
    round_value = partial(round_to_digits, digits=digits)
    return value.evaluate_adaptively(digits_to_bits(digits), round_value, round_value)


def format_computation(value: Computation, spec: str, get_text: Callable[[], str]) -> str:
    """Apply a numeric format `spec` to `value`, and any other to the result of `get_text`."""
    bits = get_format_precision_bits(spec)
    if bits is None:
        return format(get_text(), spec)
    format_number = partial(format_ball_or_rational, spec=spec)
    with limit_numeric_work():
        return str(value.evaluate_adaptively(bits, format_number, format_number))


def compute_display_cells(
    values: Sequence[Computation], work_limit: float, digits: int | None = None
) -> list[TableCell]:
    """Spend about `work_limit` on exact forms, and as much again on digits where those fail."""
    cells: list[TableCell] = []
    with limit_work(work_limit + PREVIEW_WORK_LIMIT):
        for value in values:
            if digits is not None and not value.node.symbols:
                cells.append(MissingValue.TOO_LARGE)  # the second pass computes its digits
                continue
            # No cell may take more than a third of the limit, or a quarter of what remains.
            remaining_units = get_remaining_budget() / scale_limit(COST_PER_WORK_UNIT)
            with limit_work(min(work_limit / 3, remaining_units / 4)):
                cells.append(_compute_exact_cell(value))
    with limit_work(work_limit):
        for index, value in enumerate(values):
            has_failed = cells[index] in (MissingValue.TOO_LARGE, MissingValue.UNDECIDED)
            if has_failed and not value.node.symbols:
                try:
                    cells[index] = compute_rounded_cell(value, digits or SHOWN_DIGITS)
                except TooLargeError:
                    cells[index] = MissingValue.PENDING
    if work_limit <= PREVIEW_WORK_LIMIT:  # exceeding so low a limit says nothing about the size
        return [MissingValue.PENDING if cell is MissingValue.TOO_LARGE else cell for cell in cells]
    return cells


def compute_rounded_cell(value: Computation, digits: int) -> TableCell:
    try:
        cell = compute_digits(value, digits)
    except UndefinedError:
        return MissingValue.UNDEFINED
    except UndecidedError:
        return MissingValue.UNDECIDED
    return sympy.S.Zero if cell.is_zero else cell


def _compute_exact_cell(value: Computation) -> TableCell:
    has_parameters = bool(value.node.symbols)
    try:
        expr = value.to_sympy(_MAX_FORMULA_LEAVES if has_parameters else _MAX_NUMBER_LENGTH)
    except UndefinedError:
        return MissingValue.UNDEFINED
    except UndecidedError:
        return MissingValue.UNDECIDED
    except BudgetExceeded:
        return MissingValue.TOO_LARGE
    if not has_parameters and is_long_number(expr):
        return MissingValue.TOO_LARGE
    return expr


def is_long_number(cell: TableCell | None) -> bool:
    """Return whether `cell` is an exact value that should be displayed as digits instead."""
    if not isinstance(cell, sympy.Expr):
        return False
    if cell.is_Rational:
        bit_count = cell.p.bit_length() + cell.q.bit_length()
        if bit_count < _BITS_PER_DIGIT * _MAX_NUMBER_LENGTH:
            return False
    return len(format_expression_text(cell)) > _MAX_NUMBER_LENGTH
