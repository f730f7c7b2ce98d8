"""Cells that are infinite or undefined in the interior of the range, but not at a closed end.

For a nonnegative z, the entry z · log 0 is −∞ where z > 0, and 0 where z = 0.
"""

from collections.abc import Sequence

import sympy

from exactrsa.api.steps import build_face_condition
from exactrsa.errors import ModelError, UndefinedError
from exactrsa.printing.table_data import MissingValue, TableCell
from exactrsa.solver.binding import Binding
from exactrsa.solver.cases.faces import iterate_faces
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.extended_reals import InfiniteValueError


def is_nonfinite(cell: TableCell) -> bool:
    return cell is MissingValue.UNDEFINED or cell is sympy.oo or cell is sympy.S.NegativeInfinity


def add_closed_end_cases(
    entries: Sequence[Computation], interior_cells: Sequence[TableCell]
) -> list[TableCell]:
    """Replace each cell by a Piecewise if a closed end changes it, with nan for undefined.

    `entries` are the cells' queries, all on one domain.
    """
    names = {*entry.find_sensitive_symbols() for entry in entries}
    if not names:
        return list(interior_cells)
    domain = entries[0].domain
    interior_values = list(map(_compute_extended_value, entries))
    case_lists: list[list[tuple[sympy.Expr, sympy.Basic]]] = [[] for _ in entries]
    for face, face_domain in iterate_faces(domain, [], names):
        if not face.values:
            continue
        try:
            face_values = [_compute_extended_value(entry, face) for entry in entries]
        except ModelError:  # the model rejects these values, so they are outside the range
            continue
        condition = build_face_condition(face, face_domain, domain)
        for cases, value, interior_value in zip(case_lists, face_values, interior_values):
            # A face may lie inside an earlier one, so it must precede that one's case.
            if cases or value != interior_value:
                cases.insert(0, (value, condition))
    return [
        sympy.Piecewise(*cases, (interior_value, True), evaluate=False) if cases else cell
        for cell, cases, interior_value in zip(interior_cells, case_lists, interior_values)
    ]


def _compute_extended_value(entry: Computation, face: Binding | None = None) -> sympy.Expr:
    """Return the closed form of `entry` on `face`, or else ±oo, or nan if it is undefined."""
    try:
        return (entry if face is None else entry.substitute(face)).to_sympy()
    except InfiniteValueError as error:
        return error.sign * sympy.oo
    except UndefinedError:
        return sympy.nan
