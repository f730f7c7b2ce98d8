"""Joins the values of a computation in all its cases into one expression or a Piecewise."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import sympy

from exactrsa.algebra.series.opaque_coefficient import OpaqueCoefficient
from exactrsa.algebra.simplification import MAX_LEAF_COUNT
from exactrsa.core.budget import (
    COST_PER_WORK_UNIT,
    attempt_within,
    charge_work,
    get_remaining_budget,
    scale_limit,
)
from exactrsa.core.graph import Node
from exactrsa.errors import UndefinedError
from exactrsa.solver.case_split import Case, group_cases, make_case_count_error
from exactrsa.solver.cases.branch_conditions import (
    build_group_condition,
    drop_redundant_ends,
    iterate_in_display_order,
)
from exactrsa.solver.cases.tree import ComputeValue, ValueCase, build_value_tree
from exactrsa.solver.domain import Domain
from exactrsa.solver.guards import list_domain_guards, list_radicands
from exactrsa.solver.limits.series_expansion import SeriesPrefix

_FEASIBILITY_WORK_LIMIT = 0.5  # to find a point in one case
_NORMALIZATION_WORK_LIMIT = 0.25
_CONDITION_COST = 3000  # for each case


class Piecewise(sympy.Piecewise):
    """A series by cases. sympy's own removeO() does not look inside them.

    sympy's printers dispatch on the name of a function's class, so it must equal that of the base.
    """

    def removeO(self) -> sympy.Expr:
        cases = ((terms.removeO(), condition) for terms, condition in self.args)
        return sympy.Piecewise(*cases, evaluate=False)


def build_piecewise(
    domain: Domain,
    compute: ComputeValue,
    max_leaf_count: int = MAX_LEAF_COUNT,
    strict: Sequence[Node] = (),
    names: Collection[str] | None = None,
) -> sympy.Expr:
    """Return the value as one expression, or as a Piecewise if the cases differ.

    The cases include the closed ends at which each expression in `strict` is positive. If `names`
    is given, only the ends of those parameters can differ from the interior.
    """
    tree = build_value_tree(domain, compute, strict, names)
    cases = list(iterate_in_display_order(tree))
    groups = group_cases(cases, _is_valid_in)
    exporter = _GroupExporter(domain, max_leaf_count)
    if isinstance(tree, Case) or len(groups) == 1:
        return exporter.export_group(groups[0])
    if not all(map(_is_shown_feasible, groups)):  # a branch that may be empty is never returned
        raise make_case_count_error(tree.node)
    groups.sort(key=lambda group: cases.index(group[0]))
    charge_work(_CONDITION_COST * len(cases))
    tree = drop_redundant_ends(tree, groups)
    conditions = [build_group_condition(tree, group) for group in groups]
    branches = zip(map(exporter.export_group, groups), conditions)
    defined = [(value, condition) for value, condition in branches if value is not sympy.nan]
    return sympy.Piecewise(*defined, evaluate=False)


def _is_shown_feasible(group: list[ValueCase]) -> bool:
    return any(
        case.region.domain.zeros or case.region.is_feasible(proof_units)
        for proof_units in (0, _FEASIBILITY_WORK_LIMIT)
        for case in group
    )


def _is_valid_in(general: ValueCase, case: ValueCase) -> bool:
    """Return whether the formula that is printed for `general` is also right in `case`."""
    region, formula, value = general.region, general.value, case.value

    def normalize(node: Node) -> Node:
        """Return `node` as it is printed, or raise if that form is undefined in `case`."""
        node = region.solved(node)
        if node.symbols:
            with attempt_within(_NORMALIZATION_WORK_LIMIT):
                node = region.domain.field.to_node(region.domain.field(node))
        for guard in list_domain_guards(node):
            allowed_signs = (0, 1) if guard in list_radicands(node) else (1,)
            if case.region.find_sign(guard) not in allowed_signs:
                raise UndefinedError("The formula is undefined in this case.")
        return node

    if value is sympy.nan and isinstance(formula, Node):  # both may be undefined in this case
        try:
            case.region.solved(normalize(formula))
        except UndefinedError:
            return True
    with suppress(UndefinedError):
        if isinstance(formula, SeriesPrefix) and isinstance(value, SeriesPrefix):
            return all(
                formula.map_nodes(rewrite).is_equal_on(value, case.region)
                for rewrite in (region.solved, normalize)
            )
        if isinstance(formula, Node) and isinstance(value, Node):
            return case.region.is_zero(normalize(formula) - value)
        return formula is value
    return False


class _GroupExporter:
    """Writes the value of each group in sympy. Opaque coefficients are numbered across groups."""

    def __init__(self, domain: Domain, max_leaf_count: int) -> None:
        self._domain, self._max_leaf_count = domain, max_leaf_count
        self._opaque_numbers: dict[Node, int] = {}

    def export_group(self, group: list[ValueCase]) -> sympy.Expr:
        """Return the value of the first case, in a form that is defined in the others too."""
        region, value = group[0].region, group[0].value
        superset = self._domain if len(group) > 1 else None

        def export_node(node: Node) -> sympy.Expr:
            return region.domain.to_sympy(region.solved(node), self._max_leaf_count, superset)

        def export_coefficient(node: Node) -> sympy.Expr:
            if node not in self._opaque_numbers:
                remaining_units = get_remaining_budget() / scale_limit(COST_PER_WORK_UNIT)
                with attempt_within(remaining_units / 2):
                    return export_node(node)
                self._opaque_numbers[node] = len(self._opaque_numbers) + 1
            number = self._opaque_numbers[node]
            return OpaqueCoefficient.from_node(node, number, region.domain.symbols)

        if isinstance(value, SeriesPrefix):
            series = value.map_nodes(region.solved)
            return series.to_sympy(export_coefficient, region.domain.symbols)
        return export_node(value) if isinstance(value, Node) else value
