"""Subdivision proves no false claim, even when no counterexample is searched for first."""

from fractions import Fraction

import pytest
from graph_inputs import make_domain, make_graph
from sympy import Rational, exp

import exactrsa as rsa
from exactrsa.arithmetic.intervals import Interval
from exactrsa.core.budget import limit_work
from exactrsa.solver.bounds.bisection import LeafReason
from exactrsa.solver.bounds.box_subdivision import BoxSubdivision
from exactrsa.solver.proofs.box_coordinates import transform_to_box

p, q, w = rsa.rate("p"), rsa.rate("q"), rsa.positive("w")
x = rsa.real("x")


def prove_positive(expression, requirements=()):
    domain = make_domain(*sorted(expression.free_symbols, key=str), requirements=requirements)
    with limit_work(0.2):
        BoxSubdivision({make_graph(expression): frozenset({1})}, domain, lambda point: None).prove()


def test_positive_function_is_proved():
    prove_positive(exp(p) - q + p * q + Rational(1, 10))


@pytest.mark.parametrize(
    ("expression", "requirements"),
    [
        pytest.param(-1 - p * q, [], id="negative everywhere"),
        pytest.param(p - q - Rational(1, 100), [p**2 - q**2], id="negative near a constraint"),
        pytest.param(p + q - Rational(1, 100), [], id="negative near a corner"),
        pytest.param(x**2 * (w + 1), [], id="zero on a cut"),
        pytest.param(p + 100 - w, [], id="negative near infinity"),
    ],
)
def test_function_that_is_not_positive_is_not_proved(expression, requirements):
    with pytest.raises(rsa.UndecidedError):
        prove_positive(expression, requirements)


@pytest.mark.parametrize("sign", [-1, 1])
def test_series_decides_a_box_at_an_end_only_with_the_claimed_sign(sign):
    clause = {make_graph(sign * p * (1 + q)): frozenset({1})}
    subdivision = BoxSubdivision(clause, make_domain(p, q), lambda point: None)
    box = {"p": Interval(Fraction(0), Fraction(1, 64)), "q": Interval(Fraction(0), Fraction(1))}
    assert (subdivision._classify_box(box) is LeafReason.SERIES) == (sign == 1)


def test_change_of_variables_stays_in_the_range():
    domain, change = transform_to_box(
        make_domain(x, w, requirements=[w - x**3])
    )  # w > x³ allows no w < 0
    assert domain.find_sign(change(make_graph(w))) == 1
