"""Claims joined by &, | and ~, and their truth values. P equals t at 2^α = (2t − 1)/(1 − t)."""

# ruff: noqa: SIM300
import operator
import os
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
import sympy
from noisy_games import build_implicature
from sympy import FiniteSet, Interval, Rational, log, oo

import exactrsa as rsa

alpha, w, n1, n2 = map(rsa.positive, ["alpha", "w", "n1", "n2"])
x, y, eps = rsa.real("x"), rsa.real("y"), rsa.rate("epsilon")
P = build_implicature(alpha=alpha)
ONE = build_implicature() * Rational(4, 3)
DEEP_NOISY = build_implicature(
    3, alpha=alpha, prior={"few": w, "every": 1}, noise=rsa.confusion(eps)
)


def test_union_of_bounded_and_unbounded_intervals():
    solutions = rsa.solve((P > "7/10") & (P < "9/10") | (P > "99/100"), alpha)
    endpoints = [float(end) for part in solutions.args for end in (part.inf, part.sup)]
    assert endpoints == pytest.approx(
        [float(e) for e in (log(Rational(4, 3), 2), 3, log(98, 2), oo)]
    )


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (~((P > "3/4") & (P < "9/10")), Interval.Lopen(0, 1) | Interval(3, oo)),
        ((P >= "3/4") & (P <= "3/4"), FiniteSet(1)),
        ((P > "3/4") | (alpha <= 1), Interval.open(0, oo)),
        ((alpha < 2) & (P > "3/4"), Interval.open(1, 2)),
        (sympy.Not(sympy.And(alpha > 1, alpha < 2)), Interval.Lopen(0, 1) | Interval(2, oo)),
        (~(1 / (P - "3/4") > 0), Interval.open(0, 1)),
        ((1 / (P - "3/4") > 0) | (P <= "3/4"), Interval.open(0, 1) | Interval.open(1, oo)),
    ],
)
def test_solution_sets(claim, expected):
    assert rsa.solve(claim, alpha) == expected


def test_comparisons_share_root_without_closed_form():
    noisy = build_implicature(noise=rsa.confusion(eps / 2))
    assert rsa.solve((noisy > "0.6") | (ONE * Rational(3, 5) >= noisy), eps) == Interval.open(0, 1)


@pytest.mark.parametrize(
    "claim",
    [
        (DEEP_NOISY > "1/2") | (DEEP_NOISY <= "1/2"),
        (DEEP_NOISY > "0.7") | (DEEP_NOISY < "0.8"),
        (DEEP_NOISY == w) | (w * ONE != DEEP_NOISY) | (DEEP_NOISY != w),
        ~((DEEP_NOISY > P) & (P > w) & (DEEP_NOISY < w)),
        (P > "2/3") & (P < 1),
        (P > "3/4") | (alpha < 2),
        (ONE * x > 0) | (y > 0) | (x * y >= 0),
        (rsa.papers.bet(n1, n2, alpha).p("red") > "1/2") | (n1 >= n2),
        (ONE * x**2 + y**2 > 1) | (x + y < Rational(3, 2)),
        sympy.Or(x > y, x < y + 1),
        alpha > 0,
    ],
)
def test_valid_claim_is_proved(claim):
    assert rsa.prove(claim).holds is True


def test_hypothesis_restricts_range_of_conclusion():
    noisy = build_implicature(alpha=alpha, noise=rsa.confusion(eps))
    hypothesis = (eps > Rational(1, 100)) & (eps < Rational(1, 10)) & (alpha > 1) & (alpha < 2)
    assert rsa.prove(~hypothesis | (noisy > "0.6")).holds


def test_counterexamples():
    assert rsa.prove((P > "3/4") | (P < "3/4")).counterexample == {alpha: 1}
    counterexample = rsa.prove((ONE * x != y + Rational(1, 777)) | (x * y < 500)).counterexample
    assert counterexample[x] == counterexample[y] + Rational(1, 777)
    assert rsa.prove((DEEP_NOISY.diff(w) > 0) & (P > "3/4")).holds is False


def test_claim_with_undefined_point_is_not_proved():
    pole = 1 / (P - "3/4") > 0
    assert rsa.prove(pole | ~pole).holds is None


def test_bool_is_true_if_valid_and_false_if_unsatisfiable(caplog):
    assert 0.5 < P < 1 and not P > 1 and P != 2 and not P == 2  # noqa: SIM201
    assert "counterexample alpha = 1" in caplog.text
    assert max(P, P / 2) is P
    assert (ONE > 0) & ~(ONE > 1) and not (ONE < 0) | (ONE > 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: (P > "7/10" and P < "9/10") or P > "99/100",
        lambda: 0.75 < P < 0.9,
        lambda: max(P, P * 0 + "23/30"),
        lambda: not P > "3/4",
        lambda: bool(P == "3/4"),
        lambda: bool(P != "3/4"),
    ],
)
def test_bool_of_contingent_claim_raises(call):
    with pytest.raises(rsa.Error, match=r"alpha = .* holds at alpha = .*& and \|.*prove"):
        call()


def test_bool_raises_if_negation_is_undecided():
    with pytest.raises(rsa.UndecidedError, match=r"counterexample alpha = 1.*1\.58496.*prove"):
        bool(P == "4/5")


def test_joining_non_claim_raises_model_error():
    with pytest.raises(rsa.ModelError, match="compares a quantity"):
        (P > 0) | (alpha == 1)


def test_claim_can_be_pickled():
    assert pickle.loads(pickle.dumps((P > 0) & (P < 1)))


def test_failed_assert_shows_counterexample(tmp_path):
    (tmp_path / "test_user.py").write_text(
        "import exactrsa as rsa\n"
        "game = rsa.papers.reference_game(rsa.positive('a'))\n"
        "p = game.listener(1).p('blue square', given='blue')\n"
        "def test_contingent(): assert p > '2/3'\n"
        "def test_unsatisfiable(): assert p > 2\n"
    )
    env = os.environ | {"PYTHONPATH": str(Path(rsa.__file__).parents[1])}
    command = [sys.executable, "-m", "pytest"]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    for right in ("2/3", "2"):
        assert f"a = 1: the left side is 3/5 and the right side is {right}." in result.stdout


def make_random_claim(random, symbols, depth):
    """Return a claim about small polynomials, and the equivalent predicate on Fractions."""
    if not depth:
        compare = random.choice([operator.lt, operator.le, operator.gt, operator.ge, operator.ne])
        a, b, c = (random.randint(-2, 2) for _ in range(3))
        polynomial = lambda v: a * v[0] + b * v[-1] * v[0] ** (c % 2) + c  # noqa: E731
        return compare(ONE * polynomial(symbols), 0), lambda v: compare(polynomial(v), 0)
    (first, f), (second, g) = (make_random_claim(random, symbols, depth - 1) for _ in range(2))
    return random.choice(
        [
            (first | second, lambda v: f(v) or g(v)),
            (~(first & second), lambda v: not (f(v) and g(v))),
            (~first & second, lambda v: not f(v) and g(v)),
        ]
    )


GRID = [Fraction(n, 4) for n in range(-10, 11)]


@pytest.mark.parametrize("seed", range(20))
def test_random_solution_sets(seed):
    claim, predicate = make_random_claim(Random(seed), [x], 2)
    solutions = rsa.solve(claim & (ONE * x < 100), x)
    assert [bool(solutions.contains(Rational(v))) for v in GRID] == [predicate([v]) for v in GRID]


@pytest.mark.parametrize("seed", range(25))
def test_random_verdicts(seed):
    random = Random(seed)
    (first, f), (second, g) = (make_random_claim(random, [x, y], 2) for _ in range(2))
    verdict = rsa.prove(first | second | (ONE * x * y > 100))
    points = [[u, v] for u in GRID for v in GRID]
    if verdict.holds is False:
        points = [[Fraction(verdict.counterexample[s]) for s in (x, y)]]
    assert verdict.holds is all(f(point) or g(point) for point in points)
