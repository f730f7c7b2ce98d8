"""Values and signs of factored rational functions, against mpmath on random expressions."""

from fractions import Fraction
from math import prod
from random import Random

import pytest
from flint import fmpz_mpoly_ctx
from random_graphs import contains, draw_box, draw_cases, draw_point, get_sign

from exactrsa.algebra.coefficient_signs import find_polynomial_sign, list_used_variables
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.algebra.sign_factorization import factorize_sign
from exactrsa.arithmetic.balls import BallInterpreter, get_ball_sign, working_precision
from exactrsa.arithmetic.intervals import get_exact_endpoints
from exactrsa.core.budget import BudgetExceeded, limit_work
from exactrsa.solver.binding import make_point_binding

SEEDS = range(4)


def evaluate_ball(node, point):
    with working_precision(400):
        return BallInterpreter(400).evaluate_expression(make_point_binding(point)(node), {})


@pytest.mark.parametrize("seed", SEEDS)
def test_factored_form_preserves_value_and_sign(seed):
    signed_count = 0
    for node, box, values in draw_cases(Random(seed), 100):
        field = RationalFunctionField(box)
        try:
            with limit_work(0.1):
                factored = field(node)
                field_sign = field.find_sign(factored)
                factorization = factorize_sign(field, factored)
        except BudgetExceeded:
            continue
        signed_count += field_sign is not None
        for point, value in values[:6]:
            ball = evaluate_ball(field.to_node(factored), point)
            with working_precision(400):
                assert ball.is_finite() and contains(*get_exact_endpoints(ball), value), point
            if get_sign(value) or not value:  # else it is too small for mpmath to resolve
                factor_signs = [
                    (get_ball_sign(evaluate_ball(field.base_to_node(base), point)) or 0)
                    ** (2 - multiplicity % 2)
                    for base, multiplicity in factorization.unknown_sign_factors.items()
                ]
                assert field_sign in (None, get_sign(value)), point
                assert factorization.sign * prod(factor_signs) == get_sign(value), point
    assert signed_count > 20


@pytest.mark.parametrize("seed", SEEDS)
def test_coefficient_test_reports_only_correct_signs(seed):
    random, signed_count = Random(seed), 0
    x, y = fmpz_mpoly_ctx.get(("x", 2), "lex").gens()

    def make_factor():
        a, b, c = (random.randint(-2, 2) for _ in range(3))
        return random.choice([x, y, x * y]) * (a or 1) + y * b + c

    for _ in range(150):
        # Squares touch zero without crossing it, which is what a subdivision can miss.
        polynomial = make_factor() ** 2 * random.choice([1, -1, make_factor()])
        polynomial += random.choice([0, 0, 1, -1])
        if polynomial.is_constant():
            continue
        box = draw_box(random)
        ranges = [list(box.values())[index] for index in list_used_variables(polynomial)]
        reported_sign = find_polynomial_sign(polynomial, ranges, random.choice([0, 6, 40]))
        if reported_sign:
            signed_count += 1
            for _ in range(30):
                u, v = draw_point(random, box).values()
                terms = polynomial.terms()
                value = sum(Fraction(int(c)) * u ** int(i) * v ** int(j) for (i, j), c in terms)
                assert value * reported_sign > 0, (polynomial, box, u, v)
    assert signed_count > 30
