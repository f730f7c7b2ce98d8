"""The coefficient test and the reductions of a sign reject inputs that they do not cover."""

from fractions import Fraction
from math import inf

import pytest
from flint import fmpz_mpoly_ctx
from graph_inputs import make_domain, make_graph
from sympy import Abs, Rational, atan, exp, log

import exactrsa as rsa
from exactrsa.algebra.abstraction import (
    AbstractionSignTester,
    find_constant_by_abstraction,
    find_signed_abstraction,
)
from exactrsa.algebra.coefficient_signs import find_polynomial_sign
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.algebra.sign_factorization import factorize_sign, find_linear_root
from exactrsa.arithmetic.intervals import Interval
from exactrsa.arithmetic.symbolic import substitute_symbols

(t,) = fmpz_mpoly_ctx.get(("t", 1), "lex").gens()
x, y, alpha = rsa.real("x"), rsa.real("y"), rsa.positive("alpha")
REALS, POSITIVE = Interval(-inf, inf), Interval(Fraction(0), inf)


@pytest.mark.parametrize(
    ("polynomial", "interval"),
    [
        pytest.param(t + 1, REALS, id="positive coefficients on a negative range"),
        pytest.param(t**2, REALS, id="zero at the origin"),
        pytest.param((t - 1) ** 2, POSITIVE, id="zero on the first subdivision"),
        pytest.param((2 * t - 1) ** 2, POSITIVE, id="zero below the first subdivision"),
        pytest.param((t - 3) ** 2, POSITIVE, id="zero above the first subdivision"),
        pytest.param((10 * t - 3) * (25 * t - 8), POSITIVE, id="narrow negative interval"),
    ],
)
def test_polynomial_with_a_zero_has_no_sign(polynomial, interval):
    assert find_polynomial_sign(polynomial, [interval], 40) is None
    assert find_polynomial_sign(polynomial**2 + 1, [interval], 40) == 1


def test_even_power_of_negative_base_is_positive():
    field = make_domain(alpha).field
    for exponent in (-2, -1, 2, 3):
        power = field(make_graph(log(alpha / (1 + 2 * alpha)) ** exponent))
        assert factorize_sign(field, power) == ((-1) ** (exponent % 2), {})
    field = make_domain(x, requirements=[-x]).field
    assert factorize_sign(field, field(make_graph(x**2))) == (1, {})


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param(x * y - 1, id="slope without a sign"),
        pytest.param(exp(x) - 2, id="variable slope"),
        pytest.param(x + Abs(x) / x, id="discontinuity"),
        pytest.param(y - 1, id="zero slope"),
    ],
)
def test_nonlinear_expression_has_no_linear_root(expression):
    assert find_linear_root(make_domain(x, y).field, make_graph(expression), "x") is None


def test_linear_root_has_sign_of_slope():
    root, sign = find_linear_root(make_domain(x).field, make_graph(6 - 2 * x), "x")
    assert (root, sign) == (make_graph(3), -1)


def test_base_of_unknown_sign_is_not_extracted_from_root_or_absolute_value():
    field = make_domain(x).field
    base = field(make_graph(x))
    root = field.power(field.pow_int(base, 2), field(make_graph(Rational(1, 2))))
    for value in (root, field.call_function("Abs", base)):
        node = substitute_symbols(field.to_node(value), {"x": make_graph(-3)})
        assert make_domain().find_rational(node) == 3


def test_power_of_zero_or_logarithm_of_negative_value_is_undefined():
    field = make_domain(x, alpha).field
    with pytest.raises(rsa.UndefinedError):
        field.power(field(make_graph(0)), field(make_graph(x)))
    with pytest.raises(rsa.UndefinedError):
        field.log(field(make_graph(-alpha)))


@pytest.mark.parametrize("constraint", [x * y, x**2], ids=str)
def test_positive_product_gives_no_sign_to_its_factors(constraint):
    field = RationalFunctionField({"x": REALS, "y": REALS}, (), [make_graph(constraint)])
    assert field.find_sign(field(make_graph(x))) is None
    assert field.find_sign(field(make_graph(y))) is None


def test_abstraction_gives_no_sign_or_constant_if_value_changes_sign():
    positive = sum(exp(index * alpha) for index in range(1, 15))  # long enough to be abstracted
    field = make_domain(alpha).field
    for factor in (log(alpha), 1 - alpha, atan(1 - alpha)):
        node = make_graph(factor * positive)
        assert find_signed_abstraction(node, field, 1) is None
        assert find_constant_by_abstraction(node, field, 1) is None
        assert AbstractionSignTester(node, field).find_sign({"alpha": POSITIVE}) is None
    assert find_signed_abstraction(
        make_graph(log(1 + exp(alpha * (1 - alpha))) * positive), field, 1
    )
