"""The derivative of the log-odds, which has the sign of the probability's derivative."""

import random
from itertools import islice

import pytest
from sympy import Rational as R
from sympy import exp

import exactrsa as rsa
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.bounds.log_odds import differentiate_log_odds
from exactrsa.solver.sampling import iterate_scattered_points

alpha, c, w = map(rsa.positive, ["alpha", "c", "w"])
eps, phi = rsa.rate("eps"), rsa.rate("phi")


def compare_derivative_signs(seed):
    """Compare both derivatives of a random model, and count the points where both have a sign."""
    rng = random.Random(seed)
    lexicon = {u: rng.sample(range(3), rng.randint(1, 2)) for u in "ab"} | {"c": [0, 1, 2]}
    noise = {u: {v: 1 - eps if u == v else eps / 2 for v in "abc"} for u in "abc"}
    goal = phi * rsa.informative() + (1 - phi) * rsa.expected({0: 0, 1: -1, 2: 2})
    options = rng.choice([{}, {"noise": noise}, {"goal": goal}])
    model = rsa.Model(lexicon, alpha=alpha, cost={"a": c}, prior={0: w, 1: 1, 2: 2}, **options)
    entry = model.listener(rng.randint(1, 2)).p(rng.randrange(3), given="c")._computation
    value, domain = entry.build_graph(), entry.domain
    point_count = 0
    for name in sorted(value.symbols):
        log_odds = FunctionBounds(differentiate_log_odds(value, name, domain.field.intervals))
        derivative = FunctionBounds(differentiate_expression(value, name))
        points = islice(iterate_scattered_points(domain.box, (1, 2, 4)), 12)
        signs = [(derivative.find_sign_at(point), log_odds.find_sign_at(point)) for point in points]
        assert {(1, -1), (-1, 1), (1, 0), (-1, 0)}.isdisjoint(signs), seed
        point_count += sum(map(all, signs))
    return point_count


def test_log_odds_derivative_has_sign_of_derivative():
    assert sum(map(compare_derivative_signs, range(12))) >= 450


@pytest.mark.parametrize("location", [R(1, 3), R(1, 10**12)])
def test_narrow_local_minimum_prevents_proof_of_monotonicity(location):
    weight = 2 + w - exp(-(((w / location - 1) * 10**6) ** 2)) / 1000
    model = rsa.Model({"a": [0, 1], "b": [1]}, alpha=R(5, 2), prior={0: weight, 1: 1})
    derivative = model.listener(1).p(0, given="a").diff(w)
    assert rsa.prove(derivative > 0, budget=0.1).holds is not True


def test_derivative_in_goal_weight_is_proved_negative_at_depth_4():
    lexicon = {"a": [0, 3], "b": [0, 1, 2], "c": [2, 3]}
    goal = phi * rsa.informative() + (1 - phi) * rsa.expected({m: m for m in range(4)})
    model = rsa.Model(lexicon, alpha=3, cost={"b": 1}, prior={0: 1, 1: 1, 2: 2, 3: 1}, goal=goal)
    p = model.listener(4).p(0, given="b")
    assert rsa.prove(p.diff(phi) < 0).holds
    values = [p.subs(phi, R(n, 10)).evalf(30) for n in range(1, 10)]
    assert values == sorted(values, reverse=True)
