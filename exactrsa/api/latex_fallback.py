"""Chooses what to typeset for a quantity or a table: closed forms if they fit, or else steps."""

from collections.abc import Callable, Sequence
from itertools import islice

import sympy

from exactrsa.api.cell_evaluation import format_computation
from exactrsa.api.steps import Steps, derive_steps
from exactrsa.core.budget import NUMERIC_WORK_LIMIT, limit_public_call
from exactrsa.core.labels import LabelTuple, format_value
from exactrsa.core.step_names import CELL_AGENT, StepName
from exactrsa.errors import Error, ErrorHint, TooLargeError, UndecidedError
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM, LatexEquation
from exactrsa.printing.latex_escape import Raw
from exactrsa.printing.latex_tables import (
    EM_DASH,
    FixedPointText,
    LatexCellValue,
    LatexTableSpec,
    format_cell_reference,
)
from exactrsa.printing.latex_values import build_step_equations
from exactrsa.printing.notation import Notation
from exactrsa.printing.number_format import format_sympy_number, make_fixed_point_spec
from exactrsa.printing.plain_text import join_labels
from exactrsa.printing.subexpressions import abbreviate_subexpressions
from exactrsa.printing.table_data import MissingValue, TableCell, TableData
from exactrsa.recursion.depth_queries import find_depth_symbols
from exactrsa.solver.queries.computation import Computation

# In the units of `_estimate_printed_size`.
_MAX_READABLE_SIZE = 400  # about a quarter of a page
_EQUATION_OVERHEAD_SIZE = 15  # the space that starting a new line wastes
_BITS_PER_SIZE_UNIT = 8
_MAX_MEASURED_NODE_COUNT = 200_000  # bounds the time for a tree with many shared subexpressions


def _estimate_printed_size(expr: sympy.Basic) -> float:
    """Count operators and leaves. Unlike `count_sympy_leaves`, weight numbers by their length."""
    size = 0.0
    for node in islice(sympy.preorder_traversal(expr), _MAX_MEASURED_NODE_COUNT):
        size += 1
        if node.is_Rational:
            size += (node.p.bit_length() + node.q.bit_length()) / _BITS_PER_SIZE_UNIT
    return size


def _estimate_equations_size(right_sides: Sequence[sympy.Expr]) -> float:
    return sum(_EQUATION_OVERHEAD_SIZE + _estimate_printed_size(expr) for expr in right_sides)


def choose_formula_or_steps(
    compute_formula: Callable[[], sympy.Expr], compute_steps: Callable[[], Steps]
) -> sympy.Expr | Steps:
    """Return the closed form, unless it is long even when abbreviated and the steps are shorter."""
    try:
        formula = compute_formula()
    except TooLargeError:
        return compute_steps()
    except UndecidedError as error:
        if ErrorHint.RECURRENCE not in error.hints:
            raise
        return compute_steps()
    if _estimate_printed_size(formula) <= _MAX_READABLE_SIZE:
        return formula
    abbreviated, definitions = abbreviate_subexpressions(formula, Notation(), DEFAULT_WIDTH_EM)
    definitions_size = _estimate_equations_size(list(definitions.values()))
    formula_size = _estimate_printed_size(abbreviated) + definitions_size
    try:
        steps = compute_steps()
    except TooLargeError, UndecidedError:
        return formula
    steps_size = _estimate_equations_size([step.expr for step in steps])
    return steps if formula_size > max(_MAX_READABLE_SIZE, steps_size) else formula


def build_table_spec(
    table: TableData,
    get_entry: Callable[[LabelTuple, LabelTuple], Computation],
    notation: Notation,
    name: str | None,
    decimals: int | None = None,
) -> LatexTableSpec:
    """Return a table in which each cell is a value, a reference to a derivation, or a dash."""
    referenced_entries: list[Computation] = []

    def convert_cell(cell: TableCell, row: LabelTuple, column: LabelTuple) -> LatexCellValue:
        if cell is MissingValue.UNDEFINED:
            return EM_DASH
        if isinstance(cell, MissingValue):
            entry = get_entry(row, column)
            if cell is not MissingValue.TOO_LARGE and not find_depth_symbols(entry):
                raise _make_missing_entry_error(cell, row, column)
            referenced_entries.append(entry)
            return Raw(f"${format_cell_reference(len(referenced_entries))}$")
        if decimals is None or not isinstance(cell, sympy.Number) or not cell.is_finite:
            return cell
        spec = make_fixed_point_spec(decimals)
        text = format_sympy_number(cell, spec)
        if text is None:  # the cell is a Float with too few digits
            text = format_computation(get_entry(row, column), spec, str)
        return FixedPointText(text)

    headers, row_labels, legend = table.abbreviate_labels()
    rows = []
    for row, label_texts, cells in zip(table.rows, row_labels, table.cells):
        values = [convert_cell(cell, row, column) for cell, column in zip(cells, table.columns)]
        rows.append([*label_texts, *values])
    note = ""
    if any(cell is MissingValue.UNDEFINED for cells in table.cells for cell in cells):
        note = f"A dash marks what is undefined: {table.heading.undefined_reason}."
    return LatexTableSpec(
        headers=headers,
        rows=rows,
        label_column_count=len(table.heading.given),
        title=name or notation.format_heading(table.heading),
        note=note,
        legend=legend,
        mark_approximations=table.digits is None,
        cell_definitions=_build_cell_definitions(referenced_entries, notation),
    )


def _make_missing_entry_error(reason: MissingValue, row: LabelTuple, column: LabelTuple) -> Error:
    error_type = UndecidedError if reason is MissingValue.UNDECIDED else TooLargeError
    return error_type(
        f"latex() cannot typeset the table: the entry for {format_value(join_labels(column))} "
        f"given {format_value(join_labels(row))} is {reason.value}.",
        ErrorHint.DIGITS,
        ErrorHint.ONE_ENTRY,
    )


def _build_cell_definitions(
    entries: Sequence[Computation], notation: Notation
) -> list[LatexEquation]:
    """Return one derivation that defines the reference of every entry."""
    if not entries:
        return []
    cell_names = [StepName(CELL_AGENT, number, (), ()) for number in range(1, len(entries) + 1)]
    with limit_public_call(
        NUMERIC_WORK_LIMIT, "The table, even as steps,", ErrorHint.SUBSTITUTE, ErrorHint.DIGITS
    ):
        steps = derive_steps(entries, cell_names)
    references = {
        symbol: format_cell_reference(name.depth or 0)
        for symbol, name in steps.names.items()
        if name.agent == CELL_AGENT
    }
    return build_step_equations(steps, steps.names, notation, references)
