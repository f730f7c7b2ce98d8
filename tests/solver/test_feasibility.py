"""A system of sign conditions is reported as feasible, or infeasible, only if it is."""

import pytest
import sympy
from graph_inputs import make_domain, make_graph
from sympy import Rational, exp, log, oo, sqrt

import exactrsa as rsa
from exactrsa.solver.cases.feasibility import (
    NONNEGATIVE,
    POSITIVE,
    ZERO,
    FeasibilitySolver,
    SignCondition,
)
from exactrsa.solver.cases.feasible_region import FeasibleRegion
from exactrsa.solver.cases.piecewise import build_piecewise

x, y, z = map(rsa.real, "xyz")
size = sympy.Symbol("size", integer=True)
SIGNS = {">": POSITIVE, ">=": NONNEGATIVE, "==": ZERO}
THIRD, TINY = Rational(1, 3), Rational(1, 10**30)


def check_feasibility(*relations):
    symbols = sorted({s for relation in relations for s in relation.free_symbols}, key=str)
    conditions = [SignCondition(make_graph(r.lhs - r.rhs), SIGNS[r.rel_op]) for r in relations]
    return FeasibilitySolver(make_domain(*symbols)).is_feasible(conditions)


@pytest.mark.parametrize(
    "relations",
    [
        (x > y, y > x),
        (x > y, y >= x),
        (x > y, y > z, z > x),
        (size > 0, -size > -1),
        (sympy.Eq(2 * size, 1, evaluate=False),),
        (x > y, x**2 + y**2 > 1, -(x**2) - y**2 > -THIRD),
    ],
    ids=str,
)
def test_infeasible_system_is_not_reported_feasible(relations):
    assert check_feasibility(*relations) is not True


@pytest.mark.parametrize(
    "relations",
    [
        pytest.param((x >= y, y >= x), id="closed bounds that meet"),
        pytest.param((x * y >= 0, -x * y >= 0, y >= 0, -y >= 0), id="zero coefficient"),
        pytest.param((x > THIRD, -x > -THIRD - TINY), id="interval between samples"),
    ],
)
def test_feasible_system_is_reported_feasible(relations):
    assert check_feasibility(*relations) is True


def test_undecided_subproblem_does_not_make_a_system_infeasible():
    assert check_feasibility(x > y**2 + z**2, -x > -(y**4) - z**4) is not False


def test_condition_without_a_chart_does_not_make_a_system_feasible(monkeypatch):
    monkeypatch.setattr(FeasibilitySolver, "_find_line_signs", lambda *arguments: None)
    assert check_feasibility(x > 1, -x > 0) is None


def test_threshold_is_replaced_only_by_an_exact_root(monkeypatch):
    factor, solver = make_graph(x**3 - 8), FeasibilitySolver(make_domain(x))
    assert solver.find_threshold(factor, []) is make_graph(x - 2)
    wrong_cells = solver._intersect_on_line([SignCondition(make_graph(x - 3), ZERO)], "x")
    monkeypatch.setattr(solver, "_intersect_on_line", lambda *arguments: wrong_cells)
    assert solver.find_threshold(factor, []) is factor


def make_region(*signs):
    """Return the region of the (x, y) plane where each expression has the sign paired with it."""
    region = FeasibleRegion.from_domain(make_domain(x, y))
    for expression, sign in signs:
        region = dict(region.split(make_graph(expression)))[sign]
    return region


def test_region_between_sample_points_is_kept_and_has_nonzero_values():
    region = make_region((x - THIRD, 1), (x - THIRD - TINY, -1))
    assert not region.is_zero(make_graph(x))
    assert region.find_sign(make_graph(x - THIRD - TINY / 2)) is None


def test_region_whose_feasibility_is_unknown_is_kept(monkeypatch):
    monkeypatch.setattr(FeasibilitySolver, "is_feasible", lambda *arguments: None)
    region = make_region((x - THIRD, 1), (x - THIRD - TINY, -1))
    assert region.find_sign(make_graph(y)) is None


def test_factor_that_touches_zero_has_no_sign():
    assert make_region().find_sign(make_graph((x - THIRD - TINY) ** 2 + y**2)) is None
    assert make_region().find_sign(make_graph(x**2 - 2 * sqrt(3) * x + 3)) is None
    assert make_region().find_sign(make_graph(exp(x - THIRD - TINY) - 1 - x + THIRD + TINY)) is None


def test_reciprocal_of_zero_factor_has_no_sign():
    region = make_region((x**2 + y**2 - 1, 0))
    with pytest.raises(rsa.UndefinedError):
        region.require_sign(make_graph(1 / (x**2 + y**2 - 1)))


def test_case_that_may_be_empty_is_not_returned(monkeypatch):
    monkeypatch.setattr(FeasibleRegion, "is_feasible", lambda *arguments: None)
    with pytest.raises(rsa.UndecidedError):
        build_piecewise(
            make_domain(x), lambda region: make_graph(abs(region.require_sign(make_graph(x)) + 1))
        )


def test_formula_is_not_extended_to_a_boundary_where_it_has_a_pole():
    def compute(region):
        divisor = make_graph(x**2 + y**2 - 1)
        return make_graph(exp(x)) / divisor if region.require_sign(divisor) else make_graph(7)

    assert build_piecewise(make_domain(x, y), compute).subs({x: 0, y: 1}) == 7


def test_formula_is_not_extended_to_a_case_where_its_logarithm_is_undefined():
    def compute(region):
        if region.require_sign(make_graph(x)) > 0:
            return make_graph(y * log(x))
        return make_graph(5 * abs(region.require_sign(make_graph(y))))

    branches = build_piecewise(make_domain(x, y), compute).args
    assert next(value for value, condition in branches if condition.subs({x: -1, y: 0})) == 0


def test_series_with_different_terms_are_not_merged():
    rate, alpha = rsa.rate("rate"), rsa.positive("alpha")
    table = rsa.factor({"a": rate**alpha, "b": rate}, "label").normalize("label")
    leading_term = table.p("a").series(rate, 0, 1).removeO()
    expected = [1, Rational(1, 2), rate**2]
    assert [leading_term.subs(alpha, value) for value in (THIRD, 1, 3)] == expected


def test_cases_with_different_values_are_not_merged():
    alpha, weight = rsa.positive("alpha"), rsa.positive("weight")
    table = rsa.factor({"a": weight**alpha, "b": 1}, "label").normalize("label")
    limit = table.p("a").limit(alpha, oo)
    assert [limit.subs(weight, value) for value in (THIRD, 1, 3)] == [0, Rational(1, 2), 1]
