"""Value, gradient and order bounds near a limit, against mpmath and hand derivations."""

from itertools import product

import mpmath
import pytest
from flint import arb, arb_mat, fmpq
from random_graphs import DIGITS, contains

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.intervals import get_exact_endpoints
from exactrsa.arithmetic.perturbations import (
    DualBall,
    PerturbationInterpreter,
    VanishingBound,
    VanishingDivisorError,
)

RADIUS, BOUND = 2.0**-10, 2.0**-8  # of the box around (x, y) = (2, 3), and of the vanishing z


@pytest.fixture
def interpreter():
    with working_precision(128), mpmath.workdps(DIGITS):
        yield PerturbationInterpreter(2)


def make_inputs():
    x = DualBall(arb(2, RADIUS), arb_mat([[1, 0, 0]]))
    y = DualBall(arb(3, RADIUS), arb_mat([[0, 1, 0]]))
    return x, y, VanishingBound(arb(BOUND), arb(1))


def assert_encloses(ball, expected):
    assert ball.is_finite() and ball.rad() < 0.5
    assert contains(*get_exact_endpoints(ball), expected)


OPERATIONS = {
    "sum": (lambda ops, x, y, z: ops.sum([x, y, z]), lambda x, y, z: x + y + z),
    "product": (lambda ops, x, y, z: ops.mul(ops.add(x, z), y), lambda x, y, z: (x + z) * y),
    "scaled z": (lambda ops, x, y, z: ops.add(x, ops.mul(y, z)), lambda x, y, z: x + y * z),
    "reciprocal": (
        lambda ops, x, y, z: ops.pow_int(ops.add(x, z), -2),
        lambda x, y, z: (x + z) ** -2,
    ),
    "root": (
        lambda ops, x, y, z: ops.power(x, ops.from_rational(fmpq(1, 2))),
        lambda x, y, z: x**0.5,
    ),
    "variable exponent": (lambda ops, x, y, z: ops.power(x, y), lambda x, y, z: x**y),
    "vanishing exponent": (lambda ops, x, y, z: ops.power(y, z), lambda x, y, z: y**z),
    "exp": (lambda ops, x, y, z: ops.exp(ops.add(x, z)), lambda x, y, z: mpmath.exp(x + z)),
    "log": (lambda ops, x, y, z: ops.log(ops.add(y, z)), lambda x, y, z: mpmath.log(y + z)),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_encloses_value_gradient_and_perturbation(name, interpreter):
    build_result, function = OPERATIONS[name]
    result = build_result(interpreter, *make_inputs())
    x_derivative, y_derivative, perturbation = result.gradient.entries()
    offsets = [mpmath.mpf(sign) * RADIUS for sign in (-1, 0, 1)]
    for dx, dy, z in product(offsets, offsets, [0, BOUND / 2, BOUND]):
        x, y = 2 + dx, 3 + dy
        assert_encloses(result.ball, function(x, y, z))
        assert_encloses(x_derivative, mpmath.diff(function, (x, y, 0), (1, 0, 0)))
        assert_encloses(y_derivative, mpmath.diff(function, (x, y, 0), (0, 1, 0)))
        assert_encloses(perturbation, function(x, y, z) - function(x, y, 0))


def test_vanishing_values_have_hand_derived_bounds_and_orders(interpreter):
    linear = VanishingBound(arb(4), arb(1))  # 4t, for t ≤ 1
    cubic = VanishingBound(arb(2), arb(3))  # 2t³
    assert interpreter.sum([cubic, linear]) == (6, 1)
    assert interpreter.mul(linear, cubic) == (8, 4)
    assert interpreter.mul(interpreter.from_rational(fmpq(-3)), cubic) == (6, 3)
    assert interpreter.pow_int(cubic, 2) == (4, 6)
    assert interpreter.power(linear, interpreter.from_rational(fmpq(1, 2))) == (2, 0.5)


@pytest.mark.parametrize("exponent", [arb(-1), arb(0), arb(1, 2), arb("nan")])
def test_vanishing_base_requires_positive_exponent(exponent, interpreter):
    with pytest.raises(VanishingDivisorError):
        interpreter.power(make_inputs()[2], DualBall(exponent))


def test_vanishing_value_has_no_reciprocal_or_logarithm(interpreter):
    for operation in (interpreter.inverse, interpreter.log):
        with pytest.raises(VanishingDivisorError):
            operation(make_inputs()[2])


def test_divisor_that_may_be_zero_gives_non_finite_ball(interpreter):
    divisor = interpreter.add(interpreter.from_rational(fmpq(1, 1000)), make_inputs()[2])
    assert not interpreter.inverse(divisor).ball.is_finite()
