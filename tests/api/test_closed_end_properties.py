"""At each closed end, every operation agrees with the model after `subs`, or else it refuses."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from random import Random
from typing import NamedTuple

import pytest
import sympy
from sympy import Rational, Symbol, oo, sqrt

import exactrsa as rsa

alpha = rsa.positive("alpha")
x, y = rsa.real("x"), rsa.real("y")
z = Symbol("z", nonnegative=True)
size = Symbol("size", integer=True, positive=True)
depth = Symbol("depth", integer=True)

# Each weight is 0 at the first value of its symbol, and positive at the second.
WEIGHTS = [
    (z, z, (0, 2)),
    (size - 1, size, (1, 3)),
    (sqrt(x + 2), x, (-2, 7)),
    ((y - 1) ** 2, y, (1, -1)),
    (abs(y), y, (0, -3)),
]
LEXICONS = [
    {"u": ["a", "b"], "v": ["b"]},
    {"u": ["a", "b"], "v": ["a", "b"]},
    {"u": ["a", "b"], "v": ["b"], "w": ["a"]},
]
SEEDS = range(24)
# An UndefinedError arises where a best-responding speaker never says the conditioning utterance.
REFUSALS = (rsa.UndecidedError, rsa.TooLargeError, rsa.UndefinedError)


class Example(NamedTuple):
    table: rsa.Table
    outcome: str
    condition: str
    points: list[dict]

    @property
    def quantity(self):
        return self.table.p(self.outcome, given=self.condition)


def make_example(seed, rationalities, allow_symbolic_depth=False):
    random = Random(seed)
    lexicon = dict(random.choice(LEXICONS))
    arguments = {"prior": {"a": 1, "b": 1}, "cost": {}, "alpha": random.choice(rationalities)}
    values = {}
    for role in random.sample(["prior", "cost", "truth"], random.choice([1, 2])):
        weight, symbol, symbol_values = random.choice([w for w in WEIGHTS if w[1] not in values])
        values[symbol] = symbol_values
        if role == "prior":
            arguments["prior"]["a"] = weight
        elif role == "cost":
            arguments["cost"][random.choice("uv")] = weight
        else:
            lexicon["u"] = {"a": weight, "b": 1}
    model, level = rsa.Model(lexicon, **arguments), random.choice([1, 1, 2])
    if allow_symbolic_depth and arguments["alpha"] == 1 and random.random() < 0.5:
        table, entry = model.listener(depth), ("b", "u")
        values[depth] = (0, 2)
    elif random.random() < 0.5:
        table, entry = model.listener(level), ("b", "u")
    else:
        table, entry = model.speaker(level), ("u", "b")
    points = [dict(zip(values, map(sympy.S, point))) for point in product(*values.values())]
    return Example(table, *entry, points)


def assert_equal(actual, expected, point):
    if expected.is_infinite:
        assert actual == expected, point
    else:
        assert actual.free_symbols == set(), point
        assert abs(complex(sympy.N(actual - expected, 30))) < 1e-12, (point, actual, expected)


def substitute_steps(steps, point):
    values = dict(point)
    for symbol, expr in steps:
        values[symbol] = expr.xreplace(values)
    return values[steps[-1].symbol]


def iterate_values(quantity, points):
    """Yield each point at which the model has a value, with the quantity there."""
    for point in points:
        try:
            restricted = quantity.subs(point)
            float(restricted.subs(dict.fromkeys(restricted.parameters, 1)))
        except rsa.UndefinedError:
            continue
        yield point, restricted


def check_expr(seed):
    example = make_example(seed, [1, 2, "1/2", oo], allow_symbolic_depth=True)
    formula = example.quantity.expr()
    for point, restricted in iterate_values(example.quantity, example.points):
        assert_equal(formula.subs(point), restricted.expr(), point)


def check_steps(seed):
    example = make_example(seed, [1, 2, "1/2", oo])
    steps = example.quantity.steps()
    for point, restricted in iterate_values(example.quantity, example.points):
        assert_equal(substitute_steps(steps, point), restricted.expr(), point)


def check_limit(seed):
    example = make_example(seed, [alpha])
    target = oo if seed % 3 else 0
    formula = example.quantity.limit(alpha, target)
    for point, restricted in iterate_values(example.quantity, example.points):
        assert_equal(formula.subs(point), restricted.limit(alpha, target), point)


def check_table_limit(seed):
    example = make_example(seed, [alpha])
    target = oo if seed % 3 else 0
    formula = example.table.limit(alpha, target).p(example.outcome, given=example.condition).expr()
    for point, restricted in iterate_values(example.quantity, example.points):
        assert_equal(formula.subs(point), restricted.limit(alpha, target), point)


def check_series(seed):
    example = make_example(seed, [alpha])
    formula = example.quantity.series(alpha, 0, 2).removeO()
    for point, restricted in iterate_values(example.quantity, example.points):
        expected = restricted.series(alpha, 0, 2).removeO()
        difference = formula.subs(point) - expected
        for coefficient in (difference, difference.diff(alpha)):  # two terms reach at least α¹
            assert_equal(coefficient.subs(alpha, 0), sympy.S.Zero, point)


def check_diff(seed):
    example = make_example(seed, [alpha])
    formula = example.quantity.diff(alpha).expr()
    for point, restricted in iterate_values(example.quantity, example.points):
        expected = restricted.diff(alpha).subs(alpha, 2).expr()
        assert_equal(formula.subs(point).subs(alpha, 2), expected, point)


def check_lambdify(seed):
    pytest.importorskip("numpy")
    example = make_example(seed, [1, 2, oo], allow_symbolic_depth=True)
    function = rsa.lambdify(list(example.points[0]), example.quantity)
    for point, restricted in iterate_values(example.quantity, example.points):
        assert function(*map(float, point.values())) == pytest.approx(float(restricted)), point


def make_claim(seed):
    """Return a claim whose two sides are equal at a closed end, and its truth at each point."""
    example = make_example(seed, [1, 2, oo], allow_symbolic_depth=True)
    values = list(iterate_values(example.quantity, example.points))
    threshold = values[0][1].expr() if values else Rational(1, 2)
    compare = Random(seed).choice(["__lt__", "__le__", "__gt__", "__ge__"])
    truths = [(point, bool(getattr(value, compare)(threshold))) for point, value in values]
    return getattr(example.quantity, compare)(threshold), truths


def check_when(seed):
    claim, truths = make_claim(seed)
    condition = sympy.S(rsa.when(claim, budget=0.1))
    for point, truth in truths:
        assert bool(condition.subs(point).simplify()) is truth, point


def check_prove(seed):
    claim, truths = make_claim(seed)
    if rsa.prove(claim, budget=0.1):
        assert all(truth for _, truth in truths)


def check_solve(seed):
    claim, truths = make_claim(seed)
    symbol = next(iter(truths[0][0]))
    solutions = rsa.solve(claim, symbol, budget=0.1)
    for point, truth in truths:
        others = {other: value for other, value in point.items() if other != symbol}
        assert bool(solutions.subs(others).contains(point[symbol]).simplify()) is truth, point


@pytest.mark.parametrize(
    ("check", "minimum_answered"),
    [
        (check_expr, 12),
        (check_steps, 18),
        (check_limit, 23),
        (check_table_limit, 23),
        (check_series, 23),
        (check_diff, 23),
        (check_lambdify, 12),
        (check_when, 11),
        (check_prove, 17),
        (check_solve, 11),
    ],
)
def test_operation_agrees_with_subs_at_closed_ends(
    check: Callable[[int], None], minimum_answered: int
):
    answered_count = 0
    for seed in SEEDS:
        with suppress(*REFUSALS):
            check(seed)
            answered_count += 1
    assert answered_count >= minimum_answered
