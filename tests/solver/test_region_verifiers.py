"""Conditions, solution sets and tiles exclude poles, empty ranges and unproved signs."""

from fractions import Fraction

import pytest
import sympy
from graph_inputs import make_domain, make_graph
from sympy import Rational, exp, oo

import exactrsa as rsa
from exactrsa.arithmetic.intervals import Interval
from exactrsa.solver.conditions.quadtree import Quadtree, Tile, TileStatus
from exactrsa.solver.conditions.reduction import (
    ReducedFormula,
    reduce_by_proof,
    reduce_to_thresholds,
)
from exactrsa.solver.logic import SignComparison
from exactrsa.solver.signs.sign_reduction import SignReduction

x, y, w = rsa.real("x"), rsa.real("y"), rsa.positive("w")
POSITIVE, NONNEGATIVE = frozenset({1}), frozenset({0, 1})


def test_formula_is_false_at_a_pole():
    subject, factor = make_graph(x**-2), make_graph(x)
    reduced = ReducedFormula.from_formula(SignComparison(subject, NONNEGATIVE), [], make_domain(x))
    assert [reduced.evaluate({factor: sign}.get) for sign in (-1, 0, 1)] == [True, False, True]


def test_formula_is_false_where_a_cancelled_divisor_is_zero():
    subject, divisor = make_graph(w), make_graph(x)
    reduced = ReducedFormula.from_formula(
        SignComparison(subject, POSITIVE), [divisor], make_domain(x, w)
    )
    assert [reduced.evaluate({divisor: sign}.get) for sign in (-1, 0, 1)] == [True, False, True]


def test_long_reduction_with_a_pole_is_not_undone():
    divisor = make_graph(sum(exp(index * x) / index for index in range(1, 30)) - 9)
    subject = make_graph(1) / divisor
    reductions = {subject: SignReduction(1, {divisor: -1})}
    reduced = ReducedFormula(SignComparison(subject, NONNEGATIVE), [], reductions)
    assert reduced.restore_large_subjects(["x"]).poles == [divisor]


def test_threshold_without_a_sign_change_has_even_multiplicity():
    sign, factors = reduce_to_thresholds(make_graph((x - 1) ** 2 * (x - 2)), make_domain(x))
    assert (sign, factors) == (1, {make_graph(x - 1): 2, make_graph(x - 2): 1})


def test_sign_change_across_a_gap_in_the_domain_has_no_thresholds():
    assert reduce_to_thresholds(make_graph(x), make_domain(x, requirements=[x**2 - 1])) is None


def test_sign_at_sample_points_is_not_assumed_everywhere():
    square, margin = (w - Rational(1, 3)) ** 2, Rational(1, 10**20)
    assert reduce_by_proof(make_graph(square - margin), make_domain(w)) is None
    assert reduce_by_proof(make_graph(square + margin), make_domain(w)) == (1, {})


def test_solution_set_is_empty_where_the_range_is():
    solutions = rsa.solve(x > y - 5, x, where={x: (y, 2 * y + 1)})
    assert solutions.subs(y, 1) == sympy.Interval.open(1, 3)
    assert solutions.subs(y, -3) == sympy.EmptySet


def test_solution_set_of_integer_parameter_has_only_integers():
    size = sympy.Symbol("size", integer=True)
    solutions = rsa.solve(size > y, size).subs(y, 0)
    assert 2 in solutions and Rational(5, 2) not in solutions


def test_boundary_case_keeps_its_own_solution_set():
    solutions = rsa.solve(y * x > -1, x)
    expected = [sympy.Interval.open(-oo, 1), sympy.Reals, sympy.Interval.open(-1, oo)]
    assert [solutions.subs(y, value) for value in (-1, 0, 1)] == expected


def make_quadtree(subject, constraints, low, high):
    pytest.importorskip("numpy")
    node, interval = make_graph(subject), Interval(Fraction(low), Fraction(high))
    reduced = ReducedFormula(
        SignComparison(node, POSITIVE), [], {node: SignReduction(1, {node: 1})}
    )
    return Quadtree(reduced, list(map(make_graph, constraints)), {"x": interval, "y": interval})


def test_tile_narrower_than_rounding_error_has_no_sign_at_a_zero():
    grid = 2**60
    for low in range(-9, 0):
        quadtree = make_quadtree(x, [], Fraction(low, 7), Fraction(1, 3))
        index = Fraction(-low, 7) * grid // (Fraction(1, 3) - Fraction(low, 7))  # contains x = 0
        assert quadtree._compute_signs([Tile(grid, (index, 0))]) == [(0,)]


def test_tiles_are_decided_only_strictly_inside_the_constraint_and_the_claim():
    quadtree = make_quadtree(x - y, [1 - x - y], 0, 1)
    quadtree.refine(0.3)
    conditions = {
        TileStatus.TRUE: lambda u, v: u > v and u + v < 1,
        TileStatus.FALSE: lambda u, v: u < v and u + v < 1,
        TileStatus.OUTSIDE: lambda u, v: u + v > 1,
    }
    for status, holds in conditions.items():
        corners = [corner for tile in quadtree.list_corners(status) for corner in tile]
        assert len(corners) >= 100 and all(holds(*corner) for corner in corners)
