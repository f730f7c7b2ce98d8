"""pandas tables as the nested arguments of a model, in which a blank cell has the weight 0."""

from numbers import Real
from typing import Any

from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ZERO
from exactrsa.core.mappings import is_pandas_table, unwrap_pandas
from exactrsa.core.number_reader import try_read_number
from exactrsa.core.scalars import unwrap_scalar
from exactrsa.errors import ModelError
from exactrsa.solver.queries.input_reader import format_subscript

_CELL_COST = 1


def convert_table(table: Any, context: str) -> Any:
    """Return a DataFrame or a Series as nested dicts, and any other value unchanged.

    pandas stores both a blank and a missing value as NaN. In a table that writes no zero, NaN is
    a blank. In one that does, NaN is a missing value, and an error.
    """
    if not is_pandas_table(table):
        return unwrap_pandas(table, context)
    charge_work(_CELL_COST * table.size)
    rows = {
        label: unwrap_pandas(row, format_subscript(context, label))
        for label, row in unwrap_pandas(table, context, nested=True).items()
    }
    blanks = [(row, column) for row in rows for column, cell in rows[row].items() if _is_nan(cell)]
    if blanks and any(_is_zero(cell) for row in rows.values() for cell in row.values()):
        row, column = blanks[0]
        cell_context = format_subscript(format_subscript(context, row), column)
        raise ModelError(
            f"{cell_context} is NaN, in a table that has explicit zeros, "
            "so its value is missing. Fill it in, or use .fillna(0) if NaN means 0."
        )
    for row, column in blanks:
        rows[row][column] = 0
    return rows


def _is_nan(cell: Any) -> bool:
    return isinstance(cell, Real) and cell != cell


def _is_zero(cell: Any) -> bool:
    cell = unwrap_scalar(cell)
    return cell == 0 if isinstance(cell, Real) else try_read_number(cell) is ZERO
