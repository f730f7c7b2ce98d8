"""sympy objects as labels and as values."""

import pickle
from math import comb

import pytest
import sympy
from sympy import Eq, Ne, Piecewise, Rational, beta, binomial, log, oo

import exactrsa as rsa

ALPHA, COST, X = rsa.positive("alpha"), rsa.positive("c"), rsa.real("x")
N, K = sympy.symbols("n k", integer=True)
SOME = {"some": ["few", "every"], "all": ["every"]}
QUARTER, HALF = Rational(1, 4), Rational(1, 2)
ONE = rsa.Model(SOME).listener(0).p("every", given="all")

# A best responder says "all" for every if its cost is below log 2, and is indifferent at log 2.
LIMIT = rsa.Model(SOME, alpha=ALPHA, cost={"all": COST}).speaker(1).p("all", given="every")
LIMIT = LIMIT.limit(ALPHA, oo)
BRANCHES = [(HALF, 1), (log(2), HALF), (1, 0)]


def test_rationals_are_labels():
    model = rsa.Model({"low": [QUARTER, HALF], "high": [HALF, 3 * QUARTER]})
    assert model.listener(1).p(QUARTER, given="low").expr() == Rational(2, 3)
    assert rsa.factor([QUARTER, HALF], "degree").to_dict() == {QUARTER: 1, HALF: 1}
    informed = rsa.Model({"any": [QUARTER, HALF]}, beliefs={"unsure": [QUARTER, HALF]})
    assert informed.listener(0).p(HALF, given="any").expr() == HALF


def test_matrix_of_sympy_integers_is_rejected():
    with pytest.raises(rsa.ModelError, match="rows of a matrix"):
        rsa.Model(dict(zip("ab", sympy.eye(2).tolist())))


def test_binomial_of_integers_equals_the_count():
    quantity = ONE * binomial(N, K)
    for n in range(4):
        for k in range(6):
            assert quantity.subs({N: n, K: k}).expr() == comb(n, k)
    assert quantity.subs({N: 3, K: -1}).expr() == 0
    assert quantity.subs({N: -2, K: 3}).expr() == -4  # (-2)(-3)(-4)/3!


def test_binomial_and_beta_are_weights():
    model = rsa.Model(SOME, prior={"few": binomial(ALPHA, 2), "every": beta(COST, 3)})
    few = model.listener(0).p("few", given="some")
    assert few.subs({ALPHA: 4, COST: 2}).expr() == Rational(72, 73)  # 6 : 1/12
    assert few.subs({ALPHA: 1, COST: 2}).expr() == 0


def test_binomial_of_reals_is_undefined_at_a_pole():
    quantity = ONE * binomial(ALPHA, COST)
    assert quantity.subs({ALPHA: 5, COST: 2}).expr() == 10
    with pytest.raises(rsa.UndefinedError, match="integer=True"):
        quantity.subs({ALPHA: 2, COST: 3}).evalf()


@pytest.mark.parametrize(("cost", "expected"), BRANCHES)
def test_piecewise_selects_its_branch(cost, expected):
    quantity = pickle.loads(pickle.dumps(ONE * LIMIT))
    assert quantity.subs({COST: cost}).expr() == expected
    in_two_steps = quantity.subs({COST: 2 * ALPHA}).subs({ALPHA: cost / sympy.S(2)})
    assert float(in_two_steps) == float(expected)
    assert quantity.expr().subs(COST, cost) == expected
    assert rsa.prove(quantity.subs({COST: cost}) == expected).holds


@pytest.mark.parametrize(("cost", "weight"), BRANCHES)
def test_piecewise_is_a_models_value(cost, weight):
    noise = {"some": {"some": LIMIT, "all": 1 - LIMIT}, "all": {"some": HALF, "all": HALF}}
    listener = rsa.Model(SOME, noise=noise).listener(0)
    expected = weight / (2 * weight + HALF)
    assert listener.p("few", given="some").subs({COST: cost}).expr() == expected
    model = rsa.Model(SOME, prior={"few": LIMIT, "every": 1}).subs({COST: cost})
    assert model.listener(0).p("few", given="some").expr() == weight / (weight + sympy.S.One)


def test_branch_that_depends_on_a_parameter_is_undecided():
    few = rsa.Model(SOME, prior={"few": LIMIT, "every": 1}).listener(0).p("few", given="some")
    with pytest.raises(rsa.UndecidedError, match="branches"):
        few.expr()
    assert not rsa.prove(ONE * LIMIT != HALF).holds  # it fails only at the boundary
    assert rsa.prove(ONE * LIMIT == 0, where={COST: (1, 2)}).holds
    with pytest.raises(rsa.UndecidedError, match="branch depends on c"):
        (ONE * ALPHA).subs({ALPHA: LIMIT})


def test_branch_at_a_closed_end():
    size = sympy.Symbol("size", nonnegative=True)
    weight = Piecewise((0, size * COST > 0), (1, True))
    few = rsa.Model(SOME, prior={"few": weight, "every": 1}).listener(0).p("few", given="some")
    assert few.subs({size: 0, COST: 1}).expr() == HALF
    assert rsa.prove(few == 0).holds is False


@pytest.mark.parametrize(
    ("value", "x", "expected"),
    [
        (Piecewise((1 / X, Ne(X, 0)), (7, True)), 0, 7),
        (Piecewise((log(X), X > 0), (7, True)), -1, 7),
        (Piecewise((2, (X > 0) & (log(X) > 1)), (7, True)), -1, 7),
        (Piecewise((oo, X > 0), (7, Eq(X, 0))), 0, 7),
        (Piecewise((1 + Piecewise((6, X >= 2), (0, True)), X > 1), (0, True)), 2, 7),
    ],
)
def test_other_branches_may_be_undefined(value, x, expected):
    assert (ONE * value).subs({X: x}).expr() == expected


def test_piecewise_without_a_matching_branch_is_undefined():
    with pytest.raises(rsa.UndefinedError, match="No branch"):
        (ONE * Piecewise((1, X > 0))).subs({X: 0}).expr()


@pytest.mark.parametrize(
    "arguments", [{"alpha": LIMIT - HALF}, {"prior": {"few": LIMIT - HALF, "every": 1}}]
)
def test_negative_branch_is_rejected_as_a_weight(arguments):
    with pytest.raises(rsa.ModelError, match="negative"):
        rsa.Model(SOME, **arguments).listener(1).p("few", given="some").subs({COST: 1}).expr()


def test_unsupported_branch_is_rejected_when_it_is_read():
    with pytest.raises(rsa.ModelError, match="zeta"):
        rsa.Model(SOME, cost={"all": Piecewise((sympy.zeta(X), X > 2), (0, True))})
