"""Parameter ranges, from declarations, weights and `where`. Expected values are derived by hand."""

import pytest
import sympy
from noisy_games import build_implicature
from sympy import FiniteSet, Interval, Rational, Symbol, log, oo, sqrt

import exactrsa as rsa

alpha, k, m = map(rsa.positive, ["alpha", "k", "m"])
eps, x, y = rsa.rate("epsilon"), rsa.real("x"), rsa.real("y")
z = Symbol("z", nonnegative=True)
ONE = build_implicature() * Rational(4, 3)
CONSTRAINED = build_implicature(alpha=alpha, prior={"few": 1 - 2 * eps, "every": 1})


@pytest.mark.parametrize(
    "call",
    [
        lambda where: rsa.prove(CONSTRAINED > 0, where),
        lambda where: rsa.solve(CONSTRAINED.subs(alpha, 1) > 0, eps, where),
        lambda where: CONSTRAINED.limit(alpha, oo, where=where),
        lambda where: CONSTRAINED.series(alpha, 0, 1, where=where),
    ],
)
def test_endpoint_with_negative_weight_is_rejected(call):
    call({eps: (0, "1/2")})
    call({eps: ("1/4", oo)})
    for endpoints in ((0, "0.5000001"), (0, log(2)), ("3/4", 1)):
        with pytest.raises(rsa.ModelError, match=r"epsilon cannot reach .* 1 - 2\*epsilon"):
            call({eps: endpoints})


def test_constraint_on_several_parameters_is_stated():
    probability = build_implicature(prior={"few": 1 - k - m, "every": k})
    assert "and 1 - k - m > 0" in str(rsa.prove(probability > 0, {k: (0, 1)}))
    with pytest.raises(rsa.ModelError, match="k cannot reach 2"):
        rsa.prove(probability > 0, {k: (0, 2)})
    with pytest.raises(rsa.ModelError, match="k cannot reach -1"):
        rsa.prove(probability > 0, {k: (-1, 1)})


def test_integer_endpoint_is_checked_at_adjacent_integer():
    n = Symbol("n", integer=True, positive=True)
    assert rsa.solve(rsa.papers.bet(n, 3).p("red") > "1/2", n, {n: (0, 9)}) == sympy.Range(1, 3)
    with pytest.raises(rsa.ModelError, match="n - 2"):
        rsa.prove(build_implicature(prior={"few": n - 2, "every": 1}) >= 0, {n: (0, 9)})


@pytest.mark.parametrize(
    ("claim", "where", "expected"),
    [
        (ONE * k > 1, {k: (log(3), oo)}, "for all log(3) < k < oo, by"),
        (ONE * k > m, {k: (m, oo)}, "for all m < k < oo and 0 < m < oo, by"),
        (ONE * k > m - 1, {k: (m - 1, oo)}, "m - 1 < k < oo and 0 < m < oo and k > 0, by"),
        (ONE * z >= 0, None, "for all 0 <= z < oo"),
        (ONE * z > 0, {z: (0, 1)}, "for all 0 < z < 1"),
        (ONE / z > 0, None, "for all 0 < z < oo"),
    ],
)
def test_verdict_states_its_range(claim, where, expected):
    assert expected in str(rsa.prove(claim, where))


def test_range_of_nonnegative_symbol_includes_zero():
    probability = build_implicature(cost={"all": z})  # 3/4 at no cost, and decreasing in the cost
    assert rsa.prove(probability < "3/4").counterexample == {z: 0}
    assert r"z \ge 0" in rsa.prove(probability <= "3/4").latex()
    assert rsa.solve(probability > "3/5", z) == Interval.Ropen(0, 2 * log(2))
    assert rsa.solve(probability >= "3/4", z) == FiniteSet(0)
    other = Symbol("other", nonpositive=True)
    assert rsa.prove(ONE * z > other).counterexample == {z: 0, other: 0}


def test_limit_combines_zero_case_with_sign_cases():
    lexicon = {"one": ["a"], "other": ["a"]}
    model = rsa.Model(lexicon, alpha=alpha, cost={"one": x * z, "other": z})
    limit = model.speaker(1).p("one", given="a").limit(alpha, oo)  # of 1/(1 + exp(αz(x − 1)))
    points = [{x: 2, z: 0}, {x: 1, z: 1}, {x: 2, z: 1}, {x: 0, z: 1}]
    assert [limit.subs(point) for point in points] == [Rational(1, 2), Rational(1, 2), 0, 1]


def test_limit_covers_zero_prior_weight():
    limit = build_implicature(prior={"few": z, "every": 1}, noise=rsa.confusion(eps)).limit(eps, 0)
    assert [limit.subs(z, value) for value in (0, 1)] == [0, Rational(3, 4)]


def test_limit_has_case_for_zero_cost():
    model = rsa.Model({"short": ["a"], "long": ["a"]}, alpha=alpha, cost={"long": z})
    long = model.speaker(1).p("long", given="a")  # 1/(1 + exp(αz))
    assert [long.limit(alpha, oo).subs(z, value) for value in (0, 1)] == [Rational(1, 2), 0]
    assert long.limit(alpha, oo, where={z: (0, 1)}) == 0
    limit = model.speaker(1).limit(alpha, oo).p("long", given="a")
    assert rsa.prove(limit == 0).counterexample == {z: 0}


def test_range_includes_zeros_of_radicand():
    solutions = rsa.solve(ONE * sqrt(1 - x**2) >= x, x)
    assert (solutions.inf, float(solutions.sup)) == (
        -1,
        pytest.approx(0.5**0.5),
    ) and not solutions.left_open
    assert rsa.solve(ONE * sqrt(x + 2) > x, x) == Interval.Ropen(-2, 2)
    assert rsa.solve(ONE * sqrt(x + 2) == 0, x) == FiniteSet(-2)
    assert rsa.solve(ONE * sqrt(2 - x**2) >= 0, x) == Interval(-sqrt(2), sqrt(2))
    assert rsa.solve(ONE / sqrt(x + 2) > 1, x) == Interval.open(-2, -1)
    assert rsa.prove(build_implicature(cost={"all": sqrt(x + 2)}) < "3/4").counterexample == {x: -2}
    counterexample = rsa.prove(ONE * sqrt(x - y) > 0).counterexample
    assert counterexample[x] == counterexample[y]
    assert rsa.prove(ONE * sqrt(2 - x**2) > 0).holds is None


@pytest.mark.parametrize(
    "assumption", ["even", "odd", "prime", "nonzero", "rational", "irrational", "zero", "unknown"]
)
def test_unsupported_assumptions_are_rejected(assumption):
    symbol = Symbol("n", **{assumption: True})
    for call in (lambda: ONE * symbol, lambda: (ONE * x).subs(x, symbol)):
        with pytest.raises(rsa.ModelError, match=f"n assumes .*{assumption}=True"):
            call()


def test_extended_sign_and_integer_assumptions_are_supported():
    assert ONE * Symbol("e", extended_positive=True) > 0
    n, j = sympy.symbols("n j", integer=True)
    assert (ONE * n).subs(n, 2 * j) == 2 * j
    for value in (x, j / 2, "1/2"):
        with pytest.raises(rsa.ModelError, match="integer"):
            (ONE * n).subs(n, value)


@pytest.mark.parametrize(
    "other",
    [rsa.rate("k"), Symbol("k", nonnegative=True), Symbol("k", positive=True, integer=True)],
)
def test_symbols_with_same_name_and_different_ranges_are_rejected(other):
    for call in (lambda: ONE * k + ONE * other, lambda: (ONE * k > 0) & (ONE * other > 0)):
        with pytest.raises(rsa.ModelError, match="Two symbols are named 'k'"):
            call()
    assert ONE * x == Symbol("x")


def test_formula_has_case_where_zero_weight_changes_support():
    model = rsa.Model({"x": {"a": z}, "y": ["a", "b"]})
    formula = model.listener(1).p("b", given="y").expr()
    # For z > 0, S1(y | a) = 1/3. For z = 0, y is the only utterance.
    assert [formula.subs(z, value) for value in (5, 0)] == [sympy.Rational(3, 4), sympy.S.Half]


@pytest.mark.parametrize("divisor", [k * m - 1, k**2 + m**2 - 1], ids=str)
def test_zeros_of_divisor_are_not_closed_ends(divisor):
    def make_probability(weight):
        return build_implicature(prior={"few": weight, "every": 1})

    weight = rsa.positive("weight")
    expected = make_probability(weight).expr().subs(weight, 1 / divisor)
    for probability in (
        make_probability(1 / divisor),
        make_probability(weight).subs(weight, 1 / divisor),
        make_probability(1 / divisor.subs(k, alpha)).subs(alpha, k),
    ):
        assert sympy.cancel(probability.expr() - expected) == 0
        assert rsa.prove(probability * ONE > 0).holds


def test_divisor_does_not_hide_zeros_of_squared_weight():
    probability = build_implicature(prior={"few": (k - 1) ** 2 / (k - 2) ** 2, "every": 1})
    assert rsa.prove(probability > 0).counterexample == {k: 1}
