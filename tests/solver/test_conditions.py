"""Conditions and solution sets, against hand derivations and against exact values at points."""

import random
from itertools import product

import pytest
import sympy
from sympy import Interval, exp, log, oo
from sympy import Rational as R

import exactrsa as rsa

alpha, c, c1, c2, k = map(rsa.positive, ["alpha", "c", "c1", "c2", "k"])
p, q, x_s, x_c, eps = map(rsa.rate, ["p", "q", "x_s", "x_c", "epsilon"])
x, z = rsa.real("x"), sympy.Symbol("z", nonnegative=True)
SCALAR_LEXICON = {"some": ["few", "every"], "all": ["every"]}
CONJUNCTION_LEXICON = {"A": ["a", "ab"], "AB": ["ab"], "AnB": ["a"]}
OFFSET = R(1, 10**12)


def make_reversal_claim(alpha=alpha, c1=c1, c2=c2):
    model = rsa.Model(
        CONJUNCTION_LEXICON, alpha=alpha, prior={"ab": p, "a": 1 - p}, cost={"AB": c1, "AnB": c2}
    )
    return model.listener(1).p("ab", given="A") > p


def make_overinformative_claim():
    def compute_truth_value(utterance, meaning):
        fidelities = {word: x_s if word in ("small", "big") else x_c for word in utterance.split()}
        return sympy.Mul(
            *(v if word in meaning.split() else 1 - v for word, v in fidelities.items())
        )

    objects = ["small blue", "big blue", "big red"]
    utterances = ["small", "big", "blue", "red", *objects]
    lexicon = {u: {m: compute_truth_value(u, m) for m in objects} for u in utterances}
    model = rsa.Model(lexicon, alpha=alpha, cost={u: c * len(u.split()) for u in utterances})
    long, short = (model.speaker(1).p(u, given="small blue") for u in ("small blue", "small"))
    return long > short


def make_colour_claim(weights=(1, 1, 1)):
    objects = ["green square", "green circle", "blue circle"]
    prior, cost = dict(zip(objects, weights)), {"green": c, "blue": c}
    speaker = rsa.reference_game(objects, alpha=alpha, cost=cost, prior=prior).speaker(1)
    return speaker.p("blue", given="blue circle") > speaker.p("circle", given="blue circle")


def make_stress_claim():
    channel = rsa.confusion(eps)
    prosody = {"plain": channel, "stress": channel.stressed(factor=2)}
    speaker = rsa.Model({"A": ["a"], "B": ["b"]}, alpha=alpha, prosody=prosody).speaker(1)
    plain, stress = (
        speaker.p({"utterance": "A", "prosody": label}, given="a") for label in prosody
    )
    return stress > plain


def compute_all_probability(alpha=alpha, cost=0):
    return (
        rsa.Model(SCALAR_LEXICON, alpha=alpha, cost={"all": cost})
        .speaker(1)
        .p("all", given="every")
    )


def make_quantity(expr):
    return compute_all_probability(1) * 0 + expr


@pytest.mark.parametrize(
    ("claim", "symbol", "boundary", "side"),
    [
        (make_reversal_claim, p, 1 / (1 + exp(c1 - c2)), 1),
        (lambda: make_reversal_claim(2), p, 1 / (1 + exp(c1 - c2)), 1),
        (lambda: make_reversal_claim(R(5, 2), R(1, 2), 1), p, 1 / (1 + exp(-R(1, 2))), 1),
        (make_overinformative_claim, c, log(x_c * (2 - x_s) / (1 - x_s + x_c * x_s)), -1),
        (make_colour_claim, c, log(2), -1),
        (lambda: make_colour_claim((71, 30, 139)), c, log(R(169, 139)), -1),
        (make_stress_claim, eps, R(2, 3), -1),
    ],
)
def test_boundary_matches_hand_derivation(claim, symbol, boundary, side):
    condition, solutions = rsa.when(claim()), rsa.solve(claim(), symbol)
    assert condition.free_symbols == {symbol, *boundary.free_symbols}
    assert sympy.count_ops(condition) < 12 and not solutions.atoms(sympy.Float)
    other_values = {c1: R(1, 3), c2: 2, x_s: R(4, 5), x_c: R(9, 10)}
    threshold = R(str(boundary.subs(other_values).evalf(30)))
    for step in (1, -1):
        test_value = threshold + step * OFFSET
        assert condition.subs(other_values | {symbol: test_value}) == (step == side)
        assert solutions.subs(other_values).contains(test_value) == (step == side)


def test_parametric_equation_is_solved_where_solvable():
    solutions = rsa.solve(compute_all_probability() == x, alpha)
    assert sympy.simplify(*solutions.subs(x, R(8, 9))) == 3  # 2³/(2³ + 1)
    assert {solutions.subs(x, y) for y in (-1, 0, R(1, 2), 1, 2)} == {sympy.S.EmptySet}


def test_cancelling_parameter_is_absent_from_solution_set():
    assert rsa.solve(make_colour_claim(), c) == Interval.open(0, log(2))


def test_compound_claims_and_ranges():
    colour = make_colour_claim()
    assert rsa.when(colour | (c > R(1, 2))) is sympy.true
    assert rsa.when(colour, {c: (1, 2)}) is sympy.false
    assert rsa.when(colour & (c < 1)) == (c < log(2))
    assert rsa.when(~colour & (alpha > 1)) == (c >= log(2)) & (alpha > 1)
    assert rsa.when(make_quantity(p) > q, {p: (q, 1)}) is sympy.true
    assert rsa.solve(colour, c, {c: (R(1, 2), oo)}) == Interval.open(R(1, 2), log(2))


def test_conditions_account_for_closed_ends_and_poles():
    assert rsa.when(make_quantity(z * c) > 0).subs({z: 0, c: 1}) is sympy.false
    assert rsa.when(make_quantity(z * c) >= 0) is sympy.true
    assert rsa.when(1 / make_quantity((x - c) ** 2) > 0).subs({x: 1, c: 1}) is sympy.false
    assert rsa.solve(make_quantity(z * c) <= 0, c).subs(z, 0) == Interval.open(0, oo)
    assert rsa.when(make_quantity(2**c) >= z).subs({z: 0, c: 1}) is sympy.true
    assert rsa.solve(make_quantity(z) < c, z) == Interval.Ropen(0, c)


def test_irreducible_claim_raises_undecided_error():
    listener = rsa.papers.scalar_stress(alpha, eps).listener(2)
    claim = listener.p({"observation": "aced"}, given={"utterance": "aced", "prosody": "plain"})
    with pytest.raises(rsa.UndecidedError, match="plot.region"):
        rsa.when(claim > "9/10")
    with pytest.raises(rsa.UndecidedError, match="subs"):
        rsa.solve(make_quantity(x + exp(x)) > c, x)


TERMS = [
    x, c, p, 1, 2, R(1, 2), x * c, p * x, x**2, exp(c), 2**c, p**c, log(c), log(p), 1 / c, z,
    (1 - p) ** c, x * z, sympy.sqrt(c), c * log(2), exp(x),
]  # fmt: skip
GRID = {x: [-2, 0, R(1, 2), 1, 3], c: [R(1, 4), 1, 2], p: [R(1, 4), R(1, 2)], z: [0, 1]}
RELATIONS = [sympy.Gt, sympy.Ge, sympy.Lt, sympy.Le, sympy.Eq, sympy.Ne]


def check_random_claim(seed):
    """Compare `when` and `solve` with a random claim at points. Return whether both answered."""
    rng = random.Random(seed)

    def make_comparison():
        first, second, third = rng.sample(TERMS, 3)
        left = rng.choice([first, first + second, first * second, first - second])
        return rng.choice(RELATIONS)(left, third, evaluate=False)

    claim = rng.choice([sympy.And, sympy.Or])(*(make_comparison() for _ in range(1 + seed % 2)))
    symbols = sorted(claim.free_symbols, key=str) or [x]
    symbol, condition, solutions = rng.choice(symbols), claim, None
    try:
        condition = rsa.when(claim)
        solutions = rsa.solve(claim, symbol) if claim.free_symbols else None
    except rsa.UndecidedError:
        assert len(symbols) > 1
    points = list(product(*map(GRID.get, symbols)))
    for values in rng.sample(points, min(len(points), 10)):
        point = dict(zip(symbols, map(sympy.S, values)))
        expected = claim.xreplace(point).simplify()
        assert condition.xreplace(point).simplify() == expected, point
        if solutions is not None:
            coordinate = point.pop(symbol)
            substituted = solutions.subs(point)
            assert isinstance(substituted, sympy.Set)
            assert substituted.contains(coordinate).simplify() == expected, (point, coordinate)
    return solutions is not None


def test_random_conditions_and_sets_match_pointwise_evaluation():
    assert sum(map(check_random_claim, range(30))) >= 16


@pytest.mark.parametrize("assumptions", [{}, {"nonnegative": True}])
def test_depth_range_includes_zero_for_any_declaration(assumptions):
    n = sympy.Symbol("n", integer=True, **assumptions)
    few = rsa.Model(SCALAR_LEXICON).listener(n).p("few", given="some")  # (2n + 1)/(2n + 2)
    assert rsa.prove(few > "1/2").counterexample == {n: 0}
    assert rsa.solve(few > "1/4", n) == sympy.Range(0, oo)
    assert rsa.when(few > "1/2").subs(n, 0) is sympy.false
