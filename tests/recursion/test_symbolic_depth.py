"""Formulas, recurrences and claims in a symbolic depth, against analytic derivations."""

import pickle

import pytest
from sympy import Range, Rational, Symbol, oo, simplify

import exactrsa as rsa

SOME = {"some": ["few", "every"], "all": ["every"]}
OR = {"a": ["A", "AB"], "b": ["B", "AB"], "or": ["A", "B", "AB"]}
n, alpha = Symbol("n", integer=True), rsa.positive("alpha")


def compute_few(depth=n, **options):
    return rsa.Model(SOME, **options).listener(depth).p("few", given="some")


def compute_stress_gap(name, rationality, depth=n):
    listener = getattr(rsa.papers, name)(rationality).listener(depth)
    word = "Bob" if name == "exhaustivity" else "passed"
    heard = ({"utterance": word, "prosody": prosody} for prosody in ("stressed", "plain"))
    stressed, plain = (listener.p({"observation": f"only {word}"}, given=each) for each in heard)
    return stressed - plain


def test_formulas_in_the_depth():
    assert simplify(compute_few().expr() - (2 * n + 1) / (2 * n + 2)) == 0
    assert (
        simplify(rsa.Model(SOME).speaker(n).p("some", given="every").expr() - 1 / (2 * n + 1)) == 0
    )
    square = rsa.papers.reference_game().listener(n).p("blue square", given="blue")
    assert simplify(square.expr() - (2 ** (n + 1) - 1) / (3 * 2**n - 1)) == 0
    assert square.limit(n, oo) == Rational(2, 3)


def test_formula_with_an_irrational_rate():
    formula = rsa.Model(OR).listener(n).p("AB", given="or").expr()
    for depth in (0, 1, 7):
        exact = rsa.Model(OR).listener(depth).p("AB", given="or").expr()
        assert abs((formula.subs(n, depth) - exact).evalf(50)) < 1e-40


def test_formula_from_factors():
    truth = rsa.factor(SOME, "utterance", "meaning")
    listener = rsa.iterate(
        truth.normalize("meaning"),
        lambda previous: previous.normalize("utterance").normalize("meaning"),
    )
    assert listener(n + 1).p("every", given="some") == 1 / (2 * n + 4)


def test_formula_is_refused_unless_it_covers_every_depth():
    late = {"levels": {2: {"cost": {"all": 0}}}, "cost": {"all": 1}}
    with pytest.raises(rsa.UndecidedError, match="does not cover n = 0"):
        compute_few(**late).expr()
    with pytest.raises(rsa.UndecidedError, match="No formula.*steps"):
        compute_few(alpha=2).expr()


@pytest.mark.parametrize(
    ("lexicon", "cost", "limit"),
    [
        ({"a": ["m"], "b": ["m"]}, {"b": 1}, 1),
        ({"a": ["m", "k"], "b": ["m", "k"]}, {}, Rational(1, 2)),
        ({"a": ["m", "k"], "b": ["k"]}, {}, 1),
    ],
)
def test_best_response_has_a_limit_and_proofs_but_no_formula(lexicon, cost, limit):
    listener = rsa.Model(lexicon, alpha=oo, cost=cost).listener(n)
    entry = listener.p("m", given="a")
    with pytest.raises(rsa.UndecidedError, match="No formula.*are zero.*integer depth"):
        listener.to_dict()
    with pytest.raises(rsa.UndecidedError, match=r"No recurrence.*values\. Use an integer depth"):
        entry.steps()
    assert entry.limit(n, oo) == limit
    assert rsa.prove(entry >= "1/2").holds
    assert rsa.prove(entry < limit).holds is False


@pytest.mark.parametrize("depth", [0, 1, 2, 5])
def test_substituting_an_integer_depth_gives_that_level(depth):
    def build_model(lexicon):
        return rsa.Model(lexicon, alpha=alpha, levels={3: {"alpha": 3}})

    model = rsa.uncertain(build_model, lexicon=rsa.refinements(SOME))
    for agent, outcome, given in ((model.listener, "few", "some"), (model.speaker, "all", "every")):
        general = pickle.loads(pickle.dumps(agent(n + 1).p(outcome, given=given)))
        expected = agent(depth + 1).p(outcome, given=given).subs(alpha, 2).expr()
        assert general.subs({n: depth, alpha: 2}).expr() == expected
        assert general.subs(alpha, 2).subs(n, n - 1).subs(n, depth + 1).expr() == expected
    assert model.listener(n).subs(n, 0).to_dict() == model.listener(0).to_dict()


def test_sweep_over_a_symbolic_depth():
    assert [row["value"] for row in rsa.sweep(compute_few(), {n: [0, 1]})] == [0.5, 0.75]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compute_few(alpha), "cannot be alpha.*integer=True"),
        (lambda: compute_few(2 * n), r"cannot be 2\*n"),
        (lambda: compute_few(-oo), "whole number|integer"),
        (lambda: compute_few().subs(n, -1), "negative|from 0 up"),
        (lambda: rsa.Model(SOME).speaker(n).subs(n, 0), "from 1 up"),
        (lambda: compute_few().subs(n, "1/2"), "integer|whole"),
    ],
)
def test_invalid_depth_is_rejected(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call()


def test_claims_are_decided_by_formula():
    assert rsa.prove(compute_few().subs(n, n + 1) > compute_few()).holds
    assert rsa.prove(compute_few() > "1/2").counterexample == {n: 0}
    assert rsa.solve(compute_few() > "9/10", n) == Range(5, oo)


@pytest.mark.parametrize("name", ["exhaustivity", "scalar_stress"])
def test_stress_strengthens_the_reading_at_every_depth(name):
    verdict = rsa.prove(compute_stress_gap(name, 2) > 0, where={n: (0, oo)})
    assert verdict.holds and "never leave" in verdict.method


def test_counterexample_is_found_at_depth_115():
    assert rsa.prove(compute_stress_gap("scalar_stress", 1) > 0).counterexample == {n: 115}
    assert rsa.prove(compute_stress_gap("scalar_stress", 1) > 0, where={n: (0, 115)}).holds
    assert rsa.prove(compute_stress_gap("scalar_stress", 1) > 0, where={n: (0, 116)}).holds is False


def test_claims_over_a_large_finite_range_of_depths():
    assert rsa.prove(compute_stress_gap("exhaustivity", 2) > 0, where={n: (0, 10**9)}).holds
    assert (
        rsa.prove(compute_stress_gap("scalar_stress", 1) > 0, where={n: (0, 10**9)}).holds is False
    )


def test_claims_are_decided_by_one_step():
    assert rsa.prove((compute_few(alpha=alpha) >= "1/2") & (compute_few(alpha=alpha) < 1)).holds
    assert rsa.prove(compute_few(alpha=alpha) < "9/10").holds is False


def test_claim_that_fails_only_in_the_deep_levels():  # the limit is 3/4, from below
    assert (
        rsa.prove(compute_few(alpha="1/2") < Rational(3, 4) - Rational(1, 10**40)).holds is not True
    )
    assert rsa.prove(compute_few(alpha="1/2") < Rational(3, 4) - Rational(1, 10**9)).holds is False
    assert rsa.prove(compute_few(alpha="1/2") < "0.7501").holds


def test_limit_in_the_depth_without_a_formula():
    assert (2 * compute_few(alpha="1/2") - compute_few(alpha=2)).limit(n, oo) == Rational(1, 2)
    assert rsa.Model(SOME, alpha=2).listener(n).limit(n, oo).to_dict()["some"]["few"] == 1
    every = rsa.Model(SOME, alpha=2).listener(n).p("every", given="some")
    with pytest.raises(rsa.UndecidedError, match="how fast"):
        (every * (1 / every)).limit(n, oo)


def test_recurrence_gives_every_level():  # Ln(few | some) = 1 − 1/t, where t ← t^α + 2 from 2
    steps = compute_few(alpha=alpha).steps()
    defined = {symbol for symbol, _ in steps}
    state = {s for _, formula in steps for s in formula.free_symbols} - defined - {alpha}
    level, t = {}, 2
    for depth in range(1, 4):
        known = {alpha: 2}
        for symbol, formula in steps:
            for unknown in formula.free_symbols & state:
                labels = unknown.name.rpartition("(")[2]
                first = (v for s, v in known.items() if s.name == f"L_0({labels}")
                known[unknown] = level[labels] if depth > 1 else next(first)
            known[symbol] = formula.subs(known)
        level = {
            s.name.rpartition("(")[2]: v for s, v in known.items() if s.name.startswith("L_n(")
        }
        t = t**2 + 2
        assert known[symbol] == 1 - Rational(1, t)
    assert "L_{n - 1}" in steps.latex()
