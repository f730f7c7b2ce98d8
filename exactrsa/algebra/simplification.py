"""The choice between the flat and the nested form of an expression, and its export to sympy."""

from contextlib import AbstractContextManager
from math import inf

import sympy

from exactrsa.algebra.flat_forms import find_flat_form
from exactrsa.algebra.form_search import LONG_FORMULA_LEAVES, find_shortest_form
from exactrsa.algebra.nested_products import NestedProductBuilder, SignLookup
from exactrsa.algebra.polynomial_ring import RationalFunction
from exactrsa.algebra.printed_size import PrintedSizeEstimator, estimate_min_leaf_count, is_shallow
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.algebra.sympy_export import NestedFormExporter, RationalFunctionExporter
from exactrsa.arithmetic.sympy_interpreter import count_sympy_leaves, to_sympy_rational
from exactrsa.core.budget import (
    COST_PER_WORK_UNIT,
    attempt_within,
    charge_work,
    get_remaining_budget,
    scale_limit,
)
from exactrsa.core.graph import Node
from exactrsa.core.parameters import SymbolTable

MAX_LEAF_COUNT = 30_000  # symbols and numbers in the printed formula
_TRIVIAL_LEAVES = 4  # no nested form is two leaves shorter than a flat form of this size
_SHORT_FLAT_LEAVES = 12  # a flat form of this size is preferred even if it is one leaf longer
_MAX_NESTED_EXCESS = 100  # without expansion, an expression shrinks by less than this factor
_REFACTORING_LEAVES = 3000  # a longer nested form justifies a second attempt at factoring

_FACTORING_WORK_LIMIT = 0.25
_SEARCH_WORK_LIMIT = 0.6
_LEAF_EXPORT_COST = 25
# A full search runs if the remaining budget covers this much per allowed leaf, up to a maximum.
_LEAF_RESERVE_COST = 120
_MAX_RESERVE_COST = 2 * COST_PER_WORK_UNIT


def simplify_expression(
    field: RationalFunctionField,
    node: Node,
    symbols: SymbolTable,
    find_closed_sign: SignLookup,
    max_leaves: int = MAX_LEAF_COUNT,
    is_open: bool = True,
) -> sympy.Expr:
    """Return the shortest form found. Raise BudgetExceeded if it has over `max_leaves` leaves.

    The flat form wins a tie, since equal values then print identically. Unless the domain
    `is_open`, the formula must also hold at boundary points where `node` may divide by zero.
    """
    leaf_limit = scale_limit(max_leaves)
    estimator = PrintedSizeEstimator(field)
    builder = NestedProductBuilder(field, find_closed_sign)

    def export_flat_form(function: RationalFunction, limit: float) -> sympy.Expr:
        flat_form = find_flat_form(estimator, function, limit)
        charge_work(_LEAF_EXPORT_COST * estimator.count_leaves(flat_form))
        return RationalFunctionExporter(estimator, symbols).to_sympy(flat_form)

    factored = None
    with _attempt_within_half_budget(_FACTORING_WORK_LIMIT):
        factored = field(node)
    if factored is not None and not factored.powers:
        return to_sympy_rational(factored.coefficient)

    nested = None
    if factored is None or not _is_trivial(estimator, factored):
        nested = _find_nested_form(builder, node, factored, leaf_limit)
    if builder.may_be_singular and not is_open:
        # A pole may cancel, so the search must start from the flat form.
        nested = None
        if factored is not None and estimate_min_leaf_count(factored) <= LONG_FORMULA_LEAVES:
            nested = _find_nested_form(builder, field.to_node(factored), factored, leaf_limit)
    if nested is None:
        return export_flat_form(field(node), leaf_limit)

    leaf_count = builder.leaf_counter(nested)
    charge_work(_LEAF_EXPORT_COST * leaf_count)
    nested_formula = NestedFormExporter(symbols).evaluate_expression(nested, {})
    with _attempt_within_half_budget(_SEARCH_WORK_LIMIT):
        if factored is None and leaf_count > _REFACTORING_LEAVES:
            factored = field(node)
        # The margins allow for the error of the estimates. The exported formulas decide.
        if factored is not None and estimate_min_leaf_count(factored) <= leaf_count + 2:
            flat_formula = export_flat_form(factored, 2 * leaf_count + 4)
            return _select_formula(flat_formula, nested_formula)
    return nested_formula


def _attempt_within_half_budget(work_limit: float) -> AbstractContextManager[None]:
    """Like `attempt_within`, but leave half of the remaining budget for the next step."""
    half_budget = get_remaining_budget() / scale_limit(2 * COST_PER_WORK_UNIT)
    return attempt_within(min(work_limit, half_budget))


def _is_trivial(estimator: PrintedSizeEstimator, factored: RationalFunction) -> bool:
    return (
        estimate_min_leaf_count(factored) <= _TRIVIAL_LEAVES
        and estimator.count_leaves(factored) <= _TRIVIAL_LEAVES
    )


def _find_nested_form(
    builder: NestedProductBuilder, node: Node, factored: RationalFunction | None, max_leaves: float
) -> Node | None:
    """Return the result of a limited search, if it is short and shallow enough for sympy."""
    if factored is None and builder.leaf_counter(node) > _MAX_NESTED_EXCESS * max_leaves:
        return None
    # The later cells of a large table search less, and then not at all, so that all are exported.
    reserve = min(_LEAF_RESERVE_COST * max_leaves, scale_limit(_MAX_RESERVE_COST))
    budget_ratio = get_remaining_budget() / reserve
    flat_size = inf if factored is None else estimate_min_leaf_count(factored)
    if budget_ratio < 1 / 2 and 4 * flat_size <= min(max_leaves, LONG_FORMULA_LEAVES):
        return None
    with _attempt_within_half_budget(_SEARCH_WORK_LIMIT):
        form = find_shortest_form(
            builder, node, factored, max_leaves, use_fast_search=budget_ratio < 1
        )
        if form is not None and builder.leaf_counter(form) <= max_leaves and is_shallow(form):
            return form
    return None


def _select_formula(flat: sympy.Expr, nested: sympy.Expr) -> sympy.Expr:
    flat_leaf_count = count_sympy_leaves(flat)
    margin = 1 if flat_leaf_count <= _SHORT_FLAT_LEAVES else 0
    return flat if flat_leaf_count <= count_sympy_leaves(nested) + margin else nested
