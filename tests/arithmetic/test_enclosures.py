"""An enclosure contains the true value, and a reported sign is correct. mpmath is the reference."""

from fractions import Fraction
from math import inf
from random import Random

import pytest
from flint import arb
from random_graphs import contains, draw_cases, get_sign

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.intervals import (
    Interval,
    IntervalInterpreter,
    get_exact_endpoints,
    to_fmpq,
)
from exactrsa.arithmetic.log_taylor_models import LogTaylorInterpreter
from exactrsa.arithmetic.taylor_models import (
    TAYLOR_DEGREES,
    NotSmoothError,
    TaylorBackend,
    enclose_taylor_model,
)
from exactrsa.solver.bounds.enclosures import interval_to_ball
from exactrsa.solver.sampling import find_simplest_rational

SEEDS = range(4)


@pytest.mark.parametrize("seed", SEEDS)
def test_interval_contains_every_value(seed):
    signed_count = 0
    for node, box, values in draw_cases(Random(seed), 150):
        interval = IntervalInterpreter(box)(node)
        signed_count += interval.sign is not None
        for point, value in values:
            assert contains(*interval, value), point
            assert interval.sign in (None, get_sign(value)) or 0 < abs(value) < 1e-80, point
    assert signed_count > 30


def make_narrow_box(random):
    starts = [
        Fraction(random.randint(-20, 40), 10) for _ in range(random.choice(list(TAYLOR_DEGREES)))
    ]
    width = Fraction(1, random.choice([1, 4, 30, 1000]))
    return {name: Interval(start, start + width) for name, start in zip("uvwxyz", starts)}


@pytest.mark.parametrize("seed", SEEDS)
def test_taylor_model_encloses_value_on_its_box(seed):
    smooth_count = 0
    for node, box, values in draw_cases(Random(seed), 80, make_narrow_box):
        with working_precision(128):
            balls = {name: interval_to_ball(interval) for name, interval in box.items()}
            interpreter = LogTaylorInterpreter(TaylorBackend(balls))
            try:
                model = interpreter.get_value_model(interpreter.evaluate_expression(node, {}))
            except NotSmoothError:
                continue
            smooth_count += 1
            radix = 2 * TAYLOR_DEGREES[len(box)] + 1
            for point, value in values:
                offsets = [(arb(to_fmpq(point[n])) - b.mid()) / b.rad() for n, b in balls.items()]
                value_at_point = arb()
                for index, term in enumerate(model.coeffs()):
                    if term.is_zero():
                        continue
                    for variable, offset in enumerate(offsets):
                        for _ in range(index // radix**variable % radix):
                            term *= offset
                    value_at_point += term
                for ball in (value_at_point, enclose_taylor_model(model)):
                    assert ball.is_finite() and contains(*get_exact_endpoints(ball), value), point
    assert smooth_count > 50


def test_simplest_rational_has_smallest_denominator():
    random = Random(0)
    for _ in range(300):
        low = Fraction(random.randint(-60, 60), random.randint(1, 30))
        high = random.choice([inf, *(low + Fraction(1, n) for n in (1, 7, 100))])
        result = find_simplest_rational(low, high)
        assert low < result < high
        assert not any(
            (low * q // 1 + 1) / q < high for q in map(Fraction, range(1, result.denominator))
        )
