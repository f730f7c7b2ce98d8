"""Subdivision, series at an end and closed-form roots report no sign or root that is false."""

from fractions import Fraction
from math import inf

import mpmath
import pytest
from flint import arb, fmpq
from graph_inputs import make_domain, make_graph
from sympy import FiniteSet, Rational, exp, log, sqrt

import exactrsa as rsa
from exactrsa.arithmetic.intervals import Interval
from exactrsa.solver.bounds.bisection import Cut, LeafReason, bisect_box
from exactrsa.solver.bounds.boundary_series import BoundarySeries
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.roots.breakpoints import (
    Root,
    compare_breakpoints,
    find_adjacent_integer,
)
from exactrsa.solver.roots.exact_roots import _list_real_radicals
from exactrsa.solver.roots.isolation import RootIsolator
from exactrsa.solver.roots.sign_chart import build_sign_chart, is_positive_on_line
from exactrsa.solver.roots.symbolic_roots import find_symbolic_roots

x, k, w = rsa.real("x"), rsa.positive("k"), rsa.positive("w")
UNIT = Interval(Fraction(0), Fraction(1))


def test_bisection_visits_both_halves():
    leaves = []

    def cut_twice(box, cut_count):
        if cut_count == 2:
            leaves.append(box["x"])
            return LeafReason.ENCLOSURE
        return Cut("x", sum(box["x"]) / 2)

    assert bisect_box({"x": UNIT}, cut_twice).leaf_count == 4
    assert leaves == [(Fraction(index, 4), Fraction(index + 1, 4)) for index in range(4)]


def test_bisection_that_does_not_terminate_is_undecided():
    def cut_next_to_zero(box, cut_count):
        return Cut("x", box["x"].high / 2) if box["x"].low == 0 else LeafReason.ENCLOSURE

    with pytest.raises(rsa.UndecidedError):
        bisect_box({"x": UNIT}, cut_next_to_zero)


@pytest.mark.parametrize("expression", [(w - 1) ** 2, (w**2 - 2) ** 2, w - 1, -w], ids=str)
def test_function_with_a_zero_or_negative_value_is_not_positive(expression):
    assert not is_positive_on_line(make_domain(w), make_graph(expression))
    assert is_positive_on_line(make_domain(w), make_graph(expression**2 + 1))


def test_chart_is_undecided_if_the_sign_in_a_gap_is_unknown(monkeypatch):
    monkeypatch.setattr(FunctionBounds, "find_sign_at", lambda *arguments, **options: None)
    with pytest.raises(rsa.UndecidedError):
        build_sign_chart([make_graph(w - 1)], make_domain(w), "w")


def test_isolation_does_not_drop_root_if_the_sign_at_an_end_is_unknown(monkeypatch):
    node, find_sign_at = make_graph(exp(x) - Rational(2718, 1000)), FunctionBounds.find_sign_at

    def hide_sign_at_one(function, point, use_algebra=False):
        return None if point["x"] == 1 else find_sign_at(function, point, use_algebra)

    monkeypatch.setattr(FunctionBounds, "find_sign_at", hide_sign_at_one)
    isolator = RootIsolator(node, make_domain(x), "x", lambda point: None)
    isolator.isolate_roots(UNIT)
    (root,) = isolator.roots
    assert float(root.enclose()) == pytest.approx(float(mpmath.log(2.718)))


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param(w - 100 * w**2, id="second term"),  # root at 0.01
        pytest.param(w + w**2 + 1 - exp(10**60 * w**30), id="remainder"),  # root near 0.0085
        pytest.param(w / (1 - 100 * w), id="radius of convergence"),  # pole at 0.01
        pytest.param(w * (2 - exp(100 * w)), id="exponential"),  # root near 0.0069
    ],
)
def test_series_gives_no_sign_beyond_the_first_sign_change(expression):
    series = BoundarySeries(make_graph(expression), make_domain(w))
    assert series.find_series_sign({"w": Interval(Fraction(0), Fraction(1, 10**6))}, "w", 1) == 1
    for high in (Fraction(11, 1000), Fraction(1, 10)):
        assert series.find_series_sign({"w": Interval(Fraction(0), high)}, "w", 1) is None


def test_series_at_infinity_gives_no_sign_across_zero():
    series = BoundarySeries(make_graph(x + 1), make_domain(x))
    assert series.find_series_sign({"x": Interval(Fraction(10), inf)}, "x", -1) == 1
    assert series.find_series_sign({"x": Interval(Fraction(-10), inf)}, "x", -1) is None


@pytest.mark.parametrize(
    "expression",
    [
        log(w) + k * log(w + 1) - 1,
        w * log(w) - k,
        w**3 + w - k,
        w + exp(w) - k,
    ],
    ids=str,
)
def test_equation_without_an_elementary_solution_has_no_symbolic_roots(expression):
    with pytest.raises(rsa.UndecidedError, match="no formula"):
        find_symbolic_roots(make_graph(expression), "w", make_domain(k, w))


def test_quadratic_with_zero_discriminant_keeps_its_double_root():
    sign, factors = find_symbolic_roots(make_graph(x**2 - 2 * sqrt(2) * x + 2), "x", make_domain(x))
    assert (sign, list(factors.values())) == (1, [2])


def test_roots_that_cannot_be_separated_are_not_ordered():
    with pytest.raises(rsa.UndecidedError):
        compare_breakpoints(Root(lambda: arb(2).sqrt()), Root(lambda: arb(8).sqrt() / 2))


def test_root_that_may_be_an_integer_is_not_rounded():
    with pytest.raises(rsa.UndecidedError):
        find_adjacent_integer(Root(lambda: arb(2).sqrt() ** 2), 1)


def solve_equation(expression, symbol):
    return rsa.solve(~((expression > 0) | (expression < 0)), symbol)


def test_negative_value_of_an_exponential_is_not_a_root():
    assert solve_equation(exp(2 * x) + exp(x) - 1, x).evalf(12) == FiniteSet(
        log((sqrt(5) - 1) / 2)
    ).evalf(12)


def test_even_power_has_no_negative_value():
    assert solve_equation((x**4 + 2) * (x - 1), x) == FiniteSet(1)
    assert _list_real_radicals(fmpq(-2), 4) == []


def test_root_on_positive_range_has_its_index_among_all_real_roots():
    (root,) = solve_equation(w**3 + 3 * w**2 - 1, w)  # the other two roots are negative
    assert float(root) == pytest.approx(float(2 * mpmath.cos(2 * mpmath.pi / 9) - 1))


def test_polynomial_of_high_degree_keeps_its_negative_roots():
    roots = sorted(map(float, solve_equation(x**26 + x - Rational(3), x)))
    expected = [float(mpmath.findroot(lambda t: t**26 + t - 3, start)) for start in (-1.05, 1.03)]
    assert roots == pytest.approx(expected)
