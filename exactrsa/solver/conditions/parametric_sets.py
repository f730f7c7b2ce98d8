"""The values of one parameter for which a formula holds, as a function of the other parameters."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cmp_to_key

import sympy

from exactrsa.algebra.sign_factorization import find_linear_root
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError
from exactrsa.solver.case_split import (
    Case,
    Hypotheses,
    group_cases,
    iterate_cases,
    split_into_cases,
)
from exactrsa.solver.cases.feasible_region import FeasibleRegion
from exactrsa.solver.conditions.cover import find_separating_formula
from exactrsa.solver.conditions.reduction import (
    FACTOR_WORK_LIMIT,
    ReducedFormula,
    reduce_by_proof,
    reduce_to_thresholds,
)
from exactrsa.solver.conditions.relations import require_short, to_sympy_condition
from exactrsa.solver.conditions.solution_sets import build_real_set, build_solution_set
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Formula, map_subjects
from exactrsa.solver.region import Region
from exactrsa.solver.roots.breakpoints import StepFunction, overlay_step_functions
from exactrsa.solver.roots.symbolic_roots import find_symbolic_roots
from exactrsa.solver.signs.sign_reduction import SignReduction

# Inside a case, a factor whose sign is not proved only costs one more branch.
_NESTED_FACTOR_WORK_LIMIT = 0.05

type _SetCase = Case[FeasibleRegion, sympy.Set]


def build_parametric_set(
    formula: Formula[Node],
    divisors: list[Node],
    domain: Domain,
    name: str,
    list_closed_ends: Callable[[Region], list[Node]],
    digits: int,
) -> sympy.Basic:
    """Return a set, or a Piecewise of sets.

    `list_closed_ends` returns the closed ends of `name` at which the formula holds in a region.
    """

    def solve_case(hypotheses: Hypotheses[FeasibleRegion]) -> sympy.Set:
        region = hypotheses.region
        solved, subdomain = region.solved, region.domain
        work_units = _NESTED_FACTOR_WORK_LIMIT if hypotheses.signs else FACTOR_WORK_LIMIT

        def prove_sign(factor: Node) -> SignReduction | None:
            is_univariate = factor.symbols == {name}
            return None if is_univariate else reduce_by_proof(factor, subdomain, work_units)

        def split_on_independent(factor: Node) -> SignReduction | None:
            if name in factor.symbols:
                return None
            require_short(factor)
            return SignReduction(subdomain.require_sign(factor))

        def find_roots(factor: Node) -> SignReduction:
            thresholds = reduce_to_thresholds(factor, subdomain)
            return thresholds or find_symbolic_roots(factor, name, subdomain)

        case_formula, case_divisors = map_subjects(formula, solved), list(map(solved, divisors))
        reduced = ReducedFormula.from_formula(case_formula, case_divisors, subdomain)
        reduced = reduced.refine_factors(prove_sign).refine_factors(split_on_independent)
        constraints = [node for node in subdomain.constraints if name in node.symbols]
        if all(node.symbols == {name} for node in (*reduced.factors, *constraints)):
            univariate = map_subjects(case_formula, lambda n: _make_product(reduced.reductions[n]))
            closed_ends = list_closed_ends(region)
            return build_solution_set(
                univariate, reduced.poles, subdomain, name, closed_ends, digits
            )
        reduced = reduced.refine_factors(find_roots)
        return _solve_between_roots(reduced, constraints, subdomain, name, list_closed_ends(region))

    tree = split_into_cases(FeasibleRegion.from_domain(domain), solve_case)
    return _join_cases(list(iterate_cases(tree)), domain)


def _make_product(reduction: SignReduction) -> Node:
    """Return an expression with the sign that `reduction` describes."""
    powers = [
        factor if exponent % 2 else factor * factor
        for factor, exponent in reduction.factors.items()
    ]
    return graph.make_product([graph.make_constant(reduction.sign), *powers])


def _solve_between_roots(
    reduced: ReducedFormula,
    constraints: Sequence[Node],
    domain: Domain,
    name: str,
    closed_ends: list[Node],
) -> sympy.Set:
    """Each factor is name − root. Order the roots, and evaluate the formula in each cell."""

    def compare(left: Node, right: Node) -> int:
        return domain.require_sign(left - right)

    bounds: dict[int, list[Node]] = {1: [], -1: []}
    for constraint in (*domain.list_box_edges(name), *constraints):
        linear_root = find_linear_root(domain.field, constraint, name)
        if linear_root is None:
            raise UndecidedError(f"the range of {name} has no formula in the other parameters")
        bound, side = linear_root
        bounds[side].append(bound)
    low = max(bounds[1], key=cmp_to_key(compare), default=None)
    high = min(bounds[-1], key=cmp_to_key(compare), default=None)
    if low is not None and high is not None and compare(low, high) >= 0:
        return sympy.S.EmptySet

    def chart_factor(factor: Node) -> StepFunction[Node, int]:
        """A root outside the range is omitted, so that it is never compared with the others."""
        root = graph.make_symbol(name) - factor
        if low is not None and compare(root, low) <= 0:
            return StepFunction([], [1])
        if high is not None and compare(root, high) >= 0:
            return StepFunction([], [-1])
        return StepFunction([root], [-1, 0, 1])

    def is_closed_end(bound: Node | None) -> bool:
        return bound is not None and any(compare(bound, end) == 0 for end in closed_ends)

    factors = reduced.factors
    roots, cell_signs = overlay_step_functions(list(map(chart_factor, factors)), compare)
    holds = [reduced.evaluate(dict(zip(factors, signs)).get) is True for signs in cell_signs]
    at_points = [is_closed_end(low), *holds[1::2], is_closed_end(high)]
    points = [
        -sympy.oo if low is None else domain.to_sympy(low),
        *map(domain.to_sympy, roots),
        sympy.oo if high is None else domain.to_sympy(high),
    ]
    solutions = build_real_set(points, at_points, holds[::2])
    if domain.symbols[name].is_integer and solutions is not sympy.S.EmptySet:
        return sympy.Intersection(solutions, sympy.S.Integers, evaluate=False)
    return solutions


def _join_cases(cases: list[_SetCase], domain: Domain) -> sympy.Basic:
    groups = group_cases(cases, _is_valid_in)
    if not groups:
        return sympy.S.EmptySet
    *conditional_groups, default = sorted(groups, key=lambda g: g[0].value is sympy.S.EmptySet)
    if not conditional_groups:
        return default[0].value
    branches = []
    for group in conditional_groups:
        inside = [case.hypotheses for case in group]
        outside = [case.hypotheses for case in cases if case not in group]
        condition = to_sympy_condition(find_separating_formula(inside, outside), domain)
        branches.append((group[0].value, condition))
    return sympy.Piecewise(*branches, (default[0].value, True), evaluate=False)


def _is_valid_in(general: _SetCase, case: _SetCase) -> bool:
    """Return whether the set of `general` becomes that of `case` under the case's equations."""
    if general.value == case.value:
        return True
    if sympy.S.EmptySet in (general.value, case.value):
        return False
    solved, domain = case.region.solved.values, case.region.domain
    symbols = [symbol for symbol in general.value.free_symbols if symbol.name in solved]
    with suppress(ValueError, TypeError):  # an endpoint may be undefined there
        values = {symbol: domain.to_sympy(solved[symbol.name]) for symbol in symbols}
        return general.value.subs(values) == case.value
    return False
