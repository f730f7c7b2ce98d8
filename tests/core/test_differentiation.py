"""Each differentiation rule, against sympy's derivative."""

import pytest
import sympy
from flint import arb
from graph_inputs import make_graph

import exactrsa as rsa
from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.core.differentiation import differentiate_expression

x, y = rsa.real("x"), rsa.real("y")
FUNCTIONS = [sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.atan, sympy.erf, sympy.gamma]


@pytest.mark.parametrize(
    "expression",
    [
        y,
        x * y * (x + 1) + x,
        (x + y) ** -3,
        (x + y) ** (x * y),
        sympy.Abs(x - y),
        sympy.polygamma(1, x * y),
        *(function(x * y) for function in FUNCTIONS),
    ],
    ids=str,
)
def test_derivative_matches_sympy(expression):
    derivative = differentiate_expression(make_graph(expression), "x")
    with working_precision(128):
        point = {make_graph(x): arb(0.5), make_graph(y): arb(3)}
        actual = BallInterpreter(128).evaluate_expression(derivative, point)
    expected = expression.diff(x).subs({x: sympy.Rational(1, 2), y: 3})
    assert float(actual) == pytest.approx(float(expected), rel=1e-13)
