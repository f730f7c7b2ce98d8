"""Equal monomials are equal numbers, so values that differ must get different monomials."""

import pytest
from flint import fmpq
from graph_inputs import make_graph
from sympy import Rational, sqrt

import exactrsa as rsa
from exactrsa.arithmetic.exponent_vectors import ExponentVectorInterpreter

x, y = rsa.real("x"), rsa.real("y")


@pytest.fixture
def interpreter():
    return ExponentVectorInterpreter()


def test_root_of_square_differs_from_base_that_may_be_negative(interpreter):
    half = interpreter.from_rational(fmpq(1, 2))
    positive, signed = interpreter.make_variable("positive"), interpreter.evaluate_symbol("x")
    assert interpreter.power(interpreter.pow_int(positive, 2), half) == positive
    negative = interpreter.from_rational(fmpq(-3))
    for base in (signed, negative, interpreter.add(signed, interpreter.from_rational(fmpq(1)))):
        assert interpreter.power(interpreter.pow_int(base, 2), half) != base


def test_root_of_prime_is_not_truncated_in_a_sum(interpreter):
    root = interpreter.power(
        interpreter.from_rational(fmpq(2)), interpreter.from_rational(fmpq(1, 2))
    )
    assert interpreter.add(root, interpreter.from_rational(fmpq(1))) != interpreter.from_rational(
        fmpq(2)
    )


def test_terms_that_cancel_do_not_sum_to_either_term(interpreter):
    term = interpreter.make_variable("term")
    opposite = interpreter.mul(term, interpreter.from_rational(fmpq(-1)))
    assert interpreter.add(term, opposite) not in (term, opposite)


def test_factoring_introduces_no_factor_that_may_be_negative(interpreter):
    t, one = interpreter.make_variable("t"), interpreter.from_rational(fmpq(1))
    total = interpreter.sum([one, *(interpreter.pow_int(t, exponent) for exponent in (1, 3, 4))])
    square_root = interpreter.power(
        interpreter.pow_int(total, 2), interpreter.from_rational(fmpq(1, 2))
    )
    assert square_root == total  # (1 + t)²(1 − t + t²) is positive


@pytest.mark.parametrize(
    ("left", "right"),
    [(x + y, x + 2 * y), (x**2 + y**2, (x + y) ** 2), (sqrt(2) + 1, Rational(2))],
    ids=str,
)
def test_different_sums_have_different_monomials(left, right, interpreter):
    left_monomial = interpreter.evaluate_expression(make_graph(left), {})
    right_monomial = interpreter.evaluate_expression(make_graph(right), {})
    assert left_monomial != right_monomial
