"""The set of values of one parameter for which a formula in that parameter holds."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from math import inf
from typing import NamedTuple

import sympy

from exactrsa.arithmetic.adaptive_precision import retry_with_precision
from exactrsa.arithmetic.rounding import digits_to_bits, round_to_digits
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import LogNode, Node, PowerNode
from exactrsa.errors import UndecidedError
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Formula, evaluate_formula, list_subjects, map_subjects
from exactrsa.solver.roots.breakpoints import (
    Breakpoint,
    Root,
    compare_breakpoints,
    find_adjacent_integer,
)
from exactrsa.solver.roots.sign_chart import ChartCell, build_sign_chart
from exactrsa.solver.sampling import choose_midpoint

_EXTRA_DIGIT_COUNTS = (0, 5, 15, 40, 100)  # tried in turn, until rounded endpoints are distinct
_MAX_RADICAL_NESTING = 3  # each level multiplies the time that sympy takes to order two endpoints
_GUARD_BITS = 16
_IDENTITY_WORK_LIMIT, _CLOSED_FORM_WORK_LIMIT = 2, 1


class _Component(NamedTuple):
    """A connected part of a set. `first` and `last` are the indices of its endpoints."""

    first: int
    last: int
    is_left_open: bool
    is_right_open: bool


def build_solution_set(
    formula: Formula[Node],
    divisors: list[Node],
    domain: Domain,
    name: str,
    closed_ends: list[Node],
    digits: int,
) -> sympy.Set:
    """`name` is the only parameter. `closed_ends` are those at which the formula holds."""

    def simplify_identity(subject: Node) -> Node:
        if not FunctionBounds(subject).find_sign_at({name: choose_midpoint(domain.box[name])}):
            with attempt_within(_IDENTITY_WORK_LIMIT):
                if domain.find_rational(subject) == 0:
                    return graph.ZERO
        return subject

    formula = map_subjects(formula, simplify_identity)

    def holds_in(cell: ChartCell | None) -> bool:
        return cell is not None and evaluate_formula(formula, cell.signs.__getitem__)

    def is_closed_end(point: Breakpoint) -> bool:
        return any(compare_breakpoints(point, Root.from_value(end)) == 0 for end in closed_ends)

    chart = build_sign_chart(list_subjects(formula), domain, name, divisors)
    in_gaps = list(map(holds_in, chart.gaps))
    at_points = [
        is_closed_end(point) if cell is None else holds_in(cell)
        for point, cell in zip(chart.breakpoints, chart.roots)
    ]
    if domain.symbols[name].is_integer:
        return _build_integer_set(chart.breakpoints, at_points, in_gaps)
    return build_real_set(_export_breakpoints(chart.breakpoints, digits), at_points, in_gaps)


def build_real_set(
    points: list[sympy.Expr], at_points: Sequence[bool], in_gaps: Sequence[bool]
) -> sympy.Set:
    """Return the union of the selected ascending `points` and the selected gaps between them."""
    components = list(_iterate_components(at_points, in_gaps))
    parts = [
        sympy.Interval(points[first], points[last], is_left_open, is_right_open)
        for first, last, is_left_open, is_right_open in components
        if first != last
    ]
    isolated = [points[first] for first, last, _, _ in components if first == last]
    if isolated:
        parts.append(sympy.FiniteSet(*isolated))
    # The parts are disjoint, and sympy cannot verify that for endpoints which are very close.
    return sympy.Union(*parts, evaluate=len(parts) < 2)


def _iterate_components(at_points: Sequence[bool], in_gaps: Sequence[bool]) -> Iterator[_Component]:
    first = 0
    for index, (holds_below, holds_above) in enumerate(pairwise([False, *in_gaps, False])):
        if holds_below and holds_above and at_points[index]:
            continue
        if holds_below:
            yield _Component(first, index, not at_points[first], not at_points[index])
        elif at_points[index] and not holds_above:
            yield _Component(index, index, False, False)
        first = index


def _build_integer_set(
    points: list[Breakpoint], at_points: list[bool], in_gaps: list[bool]
) -> sympy.Set:
    spans: list[tuple[float, float]] = []
    for component in _iterate_components(at_points, in_gaps):
        first = find_adjacent_integer(points[component.first], 1, component.is_left_open)
        last = find_adjacent_integer(points[component.last], -1, component.is_right_open)
        if first > last:
            continue
        if spans and spans[-1][1] + 1 == first:
            first, _ = spans.pop()
        spans.append((first, last))
    if spans == [(-inf, inf)]:
        return sympy.S.Integers
    ranges = [sympy.Range(sympy.sympify(first), sympy.sympify(last + 1)) for first, last in spans]
    return sympy.Union(*ranges, evaluate=len(ranges) < 2)


def _export_breakpoints(points: list[Breakpoint], digits: int) -> list[sympy.Expr]:
    """Return closed forms, or else Floats with enough digits to keep the points in order."""
    closed_forms = list(map(_find_closed_form, points))
    for extra_digits in _EXTRA_DIGIT_COUNTS:
        exported, rounded = list(closed_forms), list(points)
        for index, point in enumerate(points):
            if closed_forms[index] is None and isinstance(point, Root):
                exported[index] = _round_root(point, digits + extra_digits)
                rounded[index] = Root.from_value(Fraction(sympy.Rational(exported[index])))
        if all(compare_breakpoints(left, right) < 0 for left, right in pairwise(rounded)):
            return exported
    raise UndecidedError(
        f"two roots agree to {digits + extra_digits} digits; ask for more with digits="
    )


def _find_closed_form(point: Breakpoint) -> sympy.Expr | None:
    """Return a point's closed form, unless it has none or that is too long."""
    if isinstance(point, float):
        return sympy.sympify(point)
    if point.rational is not None:
        return sympy.Rational(point.rational)
    is_too_nested = point.node is not None and _measure_nesting(point.node) > _MAX_RADICAL_NESTING
    if point.to_sympy is not None and not is_too_nested:
        with attempt_within(_CLOSED_FORM_WORK_LIMIT):
            return point.to_sympy()
    return None


def _measure_nesting(root: Node) -> int:
    """Return how deeply logarithms and the radicals of compound expressions are nested."""
    depths: dict[Node, int] = {}
    for node in graph.walk_nodes(root):
        depths[node] = max((depths[arg] for arg in node.args), default=0)
        match node:
            case LogNode():
                depths[node] += 1
            case PowerNode(base, exponent) if base.args and not exponent.is_integer:
                depths[node] += 1
    return depths[root]


def _round_root(root: Root, digits: int) -> sympy.Expr:
    bits = digits_to_bits(digits) + _GUARD_BITS
    value = retry_with_precision(
        lambda: round_to_digits(root.enclose(), digits), bits, max_attempts=4
    )
    if value is None:
        raise UndecidedError("a root is too close to a tie in rounding; ask for one more digit")
    return value
