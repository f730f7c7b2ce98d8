"""The strategies that sample points or bound values. `strategy_table.py` orders and limits them.

Each takes a goal in box coordinates. One that samples never returns a proof: it raises
CounterexampleFound, or returns None.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, pairwise, product

from exactrsa.arithmetic.balls import working_precision
from exactrsa.core.budget import limit_work
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.solver.binding import RationalPoint, make_point_binding
from exactrsa.solver.bounds.bisection import BisectionTree, LeafReason
from exactrsa.solver.bounds.box_subdivision import BoxSubdivision
from exactrsa.solver.bounds.log_odds import differentiate_log_odds
from exactrsa.solver.logic import Clause
from exactrsa.solver.proof_steps import InProcess, ProofRule, ProofStep, Subdivision
from exactrsa.solver.proofs.goal import ProofGoal
from exactrsa.solver.roots.breakpoints import Root, find_adjacent_integer
from exactrsa.solver.roots.sign_chart import ChartCell, SignChart, build_sign_chart
from exactrsa.solver.sampling import iterate_scattered_points, iterate_simple_points

SIMPLE_POINT_COUNT = 90
_CORNER_POINT_COUNT = 600
_CORNER_OCTAVES = (1, 2, 2, 3, 4, 8, 16, 40)
_LINE_ORIGIN_COUNT = 2  # for a single comparison; a longer clause uses every simple point
_LINE_WORK_LIMIT = 0.15
_ROOT_BITS, _ROOT_DIGITS = 192, 12  # of a root that a message quotes


def sample_centre(goal: ProofGoal, work_units: float) -> None:
    goal.search.check_point({}, use_algebra=True)


def sample_simple_points(goal: ProofGoal, work_units: float) -> None:
    goal.search.check_points(iterate_simple_points(goal.domain.box, SIMPLE_POINT_COUNT))


def sample_corners(goal: ProofGoal, work_units: float) -> None:
    points = iterate_scattered_points(goal.domain.box, _CORNER_OCTAVES)
    goal.search.check_points(islice(points, _CORNER_POINT_COUNT))


def search_lines(goal: ProofGoal, work_units: float) -> None:
    """Chart lines along each axis, to find a failure that is too narrow for sampling."""
    points: Iterator[RationalPoint] = iterate_simple_points(goal.domain.box, SIMPLE_POINT_COUNT)
    if len(goal.clause) == 1:
        points = islice(points, _LINE_ORIGIN_COUNT)
    for point, name in product(points, goal.names):
        fix_others = make_point_binding({other: point[other] for other in point if other != name})
        try:
            with limit_work(_LINE_WORK_LIMIT):
                clause = {fix_others(node): signs for node, signs in goal.clause.items()}
                _chart_line(goal, clause, point, name)
        except UndecidedError, UndefinedError:
            continue


def prove_by_sign_chart(goal: ProofGoal, work_units: float) -> ProofStep:
    (name,) = goal.names
    chart = _chart_line(goal, goal.clause, goal.search.centre, name)
    if not chart.bisections:
        return goal.conclude(ProofRule.EXACT_ROOTS, InProcess(chart))
    witness = Subdivision(chart.bisections, InProcess(chart))
    return goal.conclude(_get_subdivision_rule(chart.bisections), witness)


def prove_by_subdivision(goal: ProofGoal, work_units: float) -> ProofStep:
    strict_signs = [goal.observed_signs[node] & signs - {0} for node, signs in goal.clause.items()]
    if not goal.names or not any(strict_signs):
        raise UndecidedError(
            "the two sides agree at every point tried, but not by algebra known here"
        )
    if strict_signs == [{-1, 1}]:
        raise UndecidedError("the difference takes both signs, but no rational point makes it zero")
    trees = [BoxSubdivision(goal.clause, goal.domain, goal.search.check_point).prove()]
    return goal.conclude(_get_subdivision_rule(trees), Subdivision(trees))


def _get_subdivision_rule(trees: list[BisectionTree]) -> ProofRule:
    uses_series = any(LeafReason.SERIES in tree.decisions for tree in trees)
    return ProofRule.SUBDIVISION_WITH_SERIES if uses_series else ProofRule.SUBDIVISION


def _chart_line(
    goal: ProofGoal, clause: Clause[Node], origin: RationalPoint, name: str
) -> SignChart:
    """Return a chart on which `clause` holds along a line through `origin`, or raise."""

    def check_point(value: Fraction, use_algebra: bool = False) -> None:
        goal.search.check_point({**origin, name: value}, use_algebra)

    # Where the sides may be equal, only a factor with an exact root can show that they touch.
    proxies = {node: _find_proxy(goal, node) for node, signs in clause.items() if 0 not in signs}
    chart = build_sign_chart(clause, goal.domain, name, (), check_point, proxies)
    failures = _list_failures(chart, clause, bool(goal.domain.symbols[name].is_integer))
    rational_failures = [point.rational for point in failures if point.rational is not None]
    for value in rational_failures:
        check_point(value, use_algebra=True)
    if rational_failures:
        raise UndecidedError("it may fail in part of the range, but at no admissible point")
    if failures:
        with working_precision(_ROOT_BITS):
            digits = failures[0].enclose().str(_ROOT_DIGITS, radius=False)
        raise UndecidedError(
            f"the two sides meet at {name} ≈ {digits}, which gives no rational counterexample"
        )
    return chart


def _find_proxy(goal: ProofGoal, node: Node) -> Node:
    """Return an expression with the sign of `node` that is easier to bound, or else `node`."""
    origin = goal.origins.get(node)
    if origin is None or origin.derivative is None:
        return node
    return differentiate_log_odds(*origin.derivative, goal.domain.field.intervals) or node


def _list_failures(chart: SignChart, clause: Clause[Node], is_integer: bool) -> list[Root]:
    """Return a point of each cell in which the clause fails, or an integer if it must be one."""

    def fails_in(cell: ChartCell) -> bool:
        return all(cell.signs[node] not in signs for node, signs in clause.items())

    failures = [cell.point for cell in (*chart.gaps, *chart.roots) if cell and fails_in(cell)]
    if not is_integer:
        return failures
    integers = [
        point
        for point in failures
        if find_adjacent_integer(point, 1, False) == find_adjacent_integer(point, -1, False)
    ]
    for (low, high), gap in zip(pairwise(chart.breakpoints), chart.gaps):
        if gap is not None and fails_in(gap):
            first, last = find_adjacent_integer(low, 1), find_adjacent_integer(high, -1)
            if first <= last:
                nearest_to_zero = min(max(first, 0), last)
                integers.append(Root.from_value(Fraction(nearest_to_zero)))
    return integers
