"""Rounding and interval bounds on inputs at which a naive implementation is wrong."""

from fractions import Fraction
from math import inf

import mpmath
import pytest
from flint import arb, fmpq
from random_graphs import to_mpf
from sympy import Float, Rational

import exactrsa as rsa
from exactrsa.arithmetic.adaptive_precision import evaluate_adaptively
from exactrsa.arithmetic.balls import BallInterpreter, get_ball_sign, working_precision
from exactrsa.arithmetic.intervals import (
    Interval,
    IntervalInterpreter,
    compute_lower_bound,
    get_exact_endpoints,
)
from exactrsa.arithmetic.log_taylor_models import LogTaylorInterpreter
from exactrsa.arithmetic.rationals import RATIONAL_INTERPRETER, NotRationalError
from exactrsa.arithmetic.rounding import (
    compute_decimal_bounds,
    reduce_digits,
    round_all_to_digits,
    round_ball_to_float,
    round_to_decimal,
)
from exactrsa.arithmetic.taylor_models import NotSmoothError, TaylorBackend, enclose_taylor_model

INTERVALS = IntervalInterpreter({})


@pytest.fixture(autouse=True)
def set_precision():
    with working_precision(128), mpmath.workdps(400):
        yield


def make_interval(low, high):
    return Interval(Fraction(low), Fraction(high))


@pytest.mark.parametrize("ball", [arb("nan"), arb("inf"), arb(0, 1e-300), arb(1, 2)])
def test_ball_without_one_sign_has_no_sign(ball):
    assert get_ball_sign(ball) is None


def test_ball_that_contains_a_tie_is_not_rounded():
    assert round_to_decimal(arb(0.125, 1e-30), 2) is None
    assert round_to_decimal(arb(0.125) + 1e-20, 2) == (13, -2)
    assert round_ball_to_float(arb(1) + arb(2.0**-53, 1e-30)) is None
    assert round_ball_to_float(arb(1) + 2.0**-53 + 1e-30) == 1 + 2.0**-52


def test_ball_across_a_power_of_ten_is_not_rounded():
    assert round_to_decimal(arb(1.01, 0.03), 2) is None  # contains 0.99 and 1.0


def test_table_entry_below_a_power_of_ten_keeps_its_last_digit():
    assert list(map(str, round_all_to_digits([arb(2.5), arb(0.96), arb("nan")], 2))) == [
        "2.5",
        "0.96",
        "None",
    ]


def test_rounded_number_is_not_rounded_again_at_a_tie():
    with pytest.raises(rsa.UndecidedError, match="already rounded"):
        reduce_digits(Float("0.125", 3), 2)


@pytest.mark.parametrize("value", [Rational(1, 3), Rational(-2, 3), Rational(10**40, 7)])
def test_decimal_bounds_contain_value(value):
    low, high = compute_decimal_bounds(arb(fmpq(value.p, value.q)), 5)
    assert low < value < high and high - low < abs(value) / 10**5


def test_adaptive_evaluation_never_reads_a_non_finite_ball():
    def enclose(balls):
        return arb(3) if balls.bits > 64 else arb("nan")

    assert (
        evaluate_adaptively(enclose, 64, lambda ball: ball.contains(5), lambda: None, float)
        is False
    )


@pytest.mark.parametrize("exponent", [2, 3])
def test_power_of_ball_around_zero_contains_every_power(exponent):
    power = BallInterpreter(128).pow_int(arb(-1, 2), exponent)
    assert power.is_finite() and all(power.contains(base**exponent) for base in (-3, 0, 1))


def test_fractional_power_of_rational_is_not_truncated():
    with pytest.raises(NotRationalError):
        RATIONAL_INTERPRETER.power(fmpq(2), fmpq(1, 2))


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("exponent", [-500, 0, 500])
def test_lower_bound_is_below_ball_of_any_magnitude(sign, exponent):
    assert compute_lower_bound(sign * arb(2) ** exponent) <= sign * Fraction(2) ** exponent
    assert compute_lower_bound(arb("nan")) == -inf


@pytest.mark.parametrize("offset", [-1, 1])
def test_long_rational_is_rounded_outwards(offset):
    value = 1 + Fraction(offset, 2**500)
    constant = INTERVALS.from_rational(fmpq(*value.as_integer_ratio()))
    total = INTERVALS.sum([Interval(value, value)])
    assert constant.low < value < constant.high and total.low < value < total.high


def test_interval_that_attains_zero_has_no_sign():
    around_zero = make_interval(-1, 2)
    assert INTERVALS.pow_int(around_zero, 2).sign is None
    assert INTERVALS.call_function("Abs", around_zero).sign is None
    assert INTERVALS.power(around_zero, make_interval("1/2", "1/2")).sign is None
    assert INTERVALS.pow_int(around_zero, -1) == (-inf, inf)


def test_gamma_of_negative_interval_is_not_bounded_like_a_positive_one():
    low, high = INTERVALS.call_function("gamma", make_interval("-0.51", "-0.49"))
    assert to_mpf(low) < -2 * mpmath.sqrt(mpmath.pi) < to_mpf(high)


def test_open_interval_contains_extremum_of_function():
    low, high = INTERVALS.call_function("cosh", make_interval("-1e-30", "1e-30"))
    assert low < 1 < high
    low, high = INTERVALS.call_function("sin", make_interval(0, 0))
    assert low <= 0 <= high


@pytest.mark.parametrize("radius", [1, 2])
def test_taylor_model_rejects_box_with_a_singularity(radius):
    backend = TaylorBackend({"x": arb(1, radius)})
    x = backend.evaluate_symbol("x")
    for operation in (
        lambda: backend.pow_int(x, -1),
        lambda: backend.log(x),
        lambda: backend.call_function("Abs", x),
        lambda: backend.call_function("gamma", x),
    ):
        with pytest.raises(NotSmoothError):
            operation()


def test_exponential_times_negative_value_has_a_model():
    interpreter = LogTaylorInterpreter(TaylorBackend({"x": arb(-1, 0.01)}))
    x = interpreter.evaluate_symbol("x")
    ball = enclose_taylor_model(
        interpreter.get_value_model(interpreter.product([interpreter.exp(x), x]))
    )
    low, high = get_exact_endpoints(ball)
    assert -1 < to_mpf(low) < -mpmath.exp(-1) < to_mpf(high) < 0
