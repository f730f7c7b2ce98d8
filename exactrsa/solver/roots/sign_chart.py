"""The sign chart of functions of one parameter: their roots in order, and their signs between."""

from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from exactrsa.algebra.sign_factorization import factorize_sign
from exactrsa.arithmetic.intervals import Interval
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within, limit_work
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError
from exactrsa.solver.bounds.bisection import BisectionTree
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.domain import Domain
from exactrsa.solver.roots.breakpoints import (
    Breakpoint,
    Root,
    StepFunction,
    compare_breakpoints,
    find_rational_between,
    make_breakpoint,
    sort_breakpoints,
)
from exactrsa.solver.roots.exact_roots import find_exact_roots
from exactrsa.solver.roots.isolation import RootIsolator
from exactrsa.solver.sampling import choose_midpoint
from exactrsa.solver.signs.algebra_context import get_closed_form_work_limit, has_fractional_power

# A larger expression with fractional powers has no factors that are worth the search.
_MAX_FACTORED_NODE_COUNT = 100
_EXACT_ROOTS_WORK_LIMIT = 1  # on top of that for the closed form

type _LabelledBreakpoint = tuple[Breakpoint, Node | None]  # None labels an excluded point


class ChartCell(NamedTuple):
    """The sign of each function at a root, or on the whole gap that contains `point`."""

    point: Root
    signs: dict[Node, int]


class SignChart(NamedTuple):
    """A cell is None if it is outside the domain, as the first and last breakpoints are."""

    breakpoints: list[Breakpoint]  # the ends of the range, and between them all roots in order
    roots: list[ChartCell | None]  # at each breakpoint
    gaps: list[ChartCell | None]  # between each breakpoint and the next
    bisections: list[BisectionTree]  # of the factors whose roots algebra did not find

    def to_step_function(self, node: Node) -> StepFunction[Breakpoint, int | None]:
        """Return the signs of one function, with None outside the domain."""
        cells = [None, *[*pair for pair in zip(self.roots, [*self.gaps, None])]]
        signs = [None if cell is None else cell.signs[node] for cell in cells]
        return StepFunction(self.breakpoints, signs)


def build_sign_chart(
    nodes: Collection[Node],
    domain: Domain,
    name: str,
    divisors: Iterable[Node] = (),
    check_point: Callable[[Fraction], None] = lambda point: None,
    proxies: Mapping[Node, Node] = frozendict(),
) -> SignChart:
    """Return the chart of `nodes` in the parameter `name`, or raise UndecidedError.

    The zeros of `divisors` are excluded from the domain. `check_point` is called with each point
    that bisection evaluates. A node's entry in `proxies` has the same sign everywhere and is
    easier to bound. A large node that has an entry, if only itself, is not factored.
    """
    return _ChartBuilder(domain, name).build(nodes, divisors, check_point, proxies)


def is_positive_on_line(domain: Domain, node: Node) -> bool:
    """Return whether an expression in one parameter is shown to be positive on a box."""
    if domain.constraints:
        return False
    gap, *other_gaps = build_sign_chart([node], domain, min(node.symbols)).gaps
    return not other_gaps and gap is not None and gap.signs[node] == 1


class _ChartBuilder:
    def __init__(self, domain: Domain, name: str) -> None:
        self._name, self._range = name, domain.box[name]
        symbols, edges = {name: domain.symbols[name]}, domain.list_box_edges(name)
        constraints = [node for node in domain.constraints if node.symbols == {name}]
        self._constraints = list(map(FunctionBounds, constraints))
        self._line = Domain(symbols, (*edges, *constraints))
        self._unconstrained_line = Domain(symbols, edges)
        self._bisections: list[BisectionTree] = []

    def build(
        self,
        nodes: Collection[Node],
        divisors: Iterable[Node],
        check_point: Callable[[Fraction], None],
        proxies: Mapping[Node, Node],
    ) -> SignChart:
        labelled: list[_LabelledBreakpoint] = [(make_breakpoint(end), None) for end in self._range]
        labelled += self._find_excluded_points(each.node for each in self._constraints)
        intervals = self._list_feasible_intervals(labelled)
        roots: list[_LabelledBreakpoint] = []
        for node in nodes:
            found = self._find_roots(node, self._line, intervals, check_point, proxies.get(node))
            roots += [(root, node) for root in found]
        labelled += self._find_excluded_points(divisors) + roots
        ordered = sort_breakpoints(labelled, compare_breakpoints)
        breakpoints = [point for point, _ in ordered]
        functions = list(map(FunctionBounds, nodes))
        gaps = [self._evaluate_gap(functions, *ends) for ends in pairwise(breakpoints)]
        root_cells: list[ChartCell | None] = []
        for (point, labels), gap_below in zip(ordered, [None, *gaps]):
            if gap_below is None or None in labels or not isinstance(point, Root):
                root_cells.append(None)
            else:
                zeros = {node: 0 for node in labels if node is not None}
                root_cells.append(ChartCell(point, gap_below.signs | zeros))
        return SignChart(breakpoints, root_cells, gaps, self._bisections)

    def _find_excluded_points(self, nodes: Iterable[Node]) -> list[_LabelledBreakpoint]:
        """A constraint is positive on `_line`, so its roots are sought without the constraints."""
        return [
            (root, None)
            for node in nodes
            for root in self._find_roots(node, self._unconstrained_line, [self._range])
        ]

    def _list_feasible_intervals(self, excluded: list[_LabelledBreakpoint]) -> list[Interval]:
        """A function may be undefined beyond a constraint, so bisection stays inside if it can."""
        endpoints = []
        for point, _ in sort_breakpoints(excluded, compare_breakpoints):
            endpoint = point if isinstance(point, float) else point.rational
            if endpoint is None:
                return [self._range]
            endpoints.append(endpoint)
        intervals = [Interval(low, high) for low, high in pairwise(endpoints)]
        return [interval for interval in intervals if self._is_feasible(choose_midpoint(interval))]

    def _is_feasible(self, point: Fraction) -> bool:
        return all(self._require_sign(constraint, point) > 0 for constraint in self._constraints)

    def _require_sign(self, function: FunctionBounds, point: Fraction) -> int:
        sign = function.find_sign_at({self._name: point}, use_algebra=True)
        if sign is None:
            raise UndecidedError(f"the sign at {self._name} = {point} could not be determined")
        return sign

    def _evaluate_gap(
        self, functions: list[FunctionBounds], low: Breakpoint, high: Breakpoint
    ) -> ChartCell | None:
        point = find_rational_between(low, high)
        if not self._is_feasible(point):
            return None
        signs = {function.node: self._require_sign(function, point) for function in functions}
        return ChartCell(Root.from_value(point), signs)

    def _find_roots(
        self,
        node: Node,
        domain: Domain,
        intervals: list[Interval],
        check_point: Callable[[Fraction], None] = lambda point: None,
        proxy: Node | None = None,
    ) -> list[Root]:
        """Return the points where `node` can change sign: by algebra, and the rest by bisection."""
        node_count = measure_expression(node).node_count
        is_large = node_count > _MAX_FACTORED_NODE_COUNT and has_fractional_power(node)
        if proxy is not None and is_large:
            factors = [node]
        else:
            factors = list(domain.algebra.reduce_to_shortest_factors(node).factors)
        exact_roots: list[Root] = []
        unsolved: list[Node] = []
        for factor in factors:
            factor_roots, unsolved_factors = self._solve_factor(factor, domain)
            exact_roots += factor_roots
            unsolved += unsolved_factors
        low, high = map(make_breakpoint, self._range)
        roots = [
            root
            for root in exact_roots
            if compare_breakpoints(low, root) < 0 < compare_breakpoints(high, root)
        ]
        if not unsolved:
            return roots
        remainder = graph.make_product(unsolved)
        # Without its denominators a deep expression is steeper, and so harder to bound.
        if not exact_roots and 2 * measure_expression(remainder).node_count > node_count:
            remainder = proxy or node
        isolator = RootIsolator(remainder, domain, self._name, check_point)
        self._bisections += map(isolator.isolate_roots, intervals)
        return roots + isolator.roots

    def _solve_factor(self, factor: Node, domain: Domain) -> tuple[list[Root], list[Node]]:
        """Return the roots that algebra finds, and the factors whose roots it does not find."""
        closed_form_limit = get_closed_form_work_limit(factor)
        with attempt_within(closed_form_limit + _EXACT_ROOTS_WORK_LIMIT):
            with limit_work(closed_form_limit):
                field = domain.field
                bases = factorize_sign(field, field(factor)).unknown_sign_factors
            solutions = {base: find_exact_roots(domain, base, self._name) for base in bases}
            unsolved = [field.base_to_node(base) for base in bases if solutions[base] is None]
            if not unsolved or len(unsolved) < len(bases):
                return [*roots for roots in solutions.values() if roots is not None], unsolved
        return [], [factor]
