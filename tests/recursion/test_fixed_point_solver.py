"""The limit at infinite depth, against analytic derivations and deep levels in floats."""

import pickle

import pytest
from reference_iterations import RandomGame
from sympy import Rational, exp, oo, sqrt

import exactrsa as rsa

SOME = {"some": ["few", "every"], "all": ["every"]}
OR = {"a": ["A", "AB"], "b": ["B", "AB"], "or": ["A", "B", "AB"]}
U, M = "utterance", "meaning"


def compute_few(**options):
    return rsa.Model(SOME, **options).listener(oo).p("few", given="some")


@pytest.mark.parametrize(
    ("alpha", "limit"), [("1/2", Rational(3, 4)), (1, 1), ("1.01", 1), (2, 1), (oo, 1)]
)
def test_limit_of_scalar_implicature(alpha, limit):
    # 1 − 1/t, where t tends to a root of t = t^α + 2
    assert compute_few(alpha=alpha).expr() == limit


def test_quadratic_irrational_limit_has_closed_form():
    probability = rsa.Model(OR).listener(oo).p("AB", given="or")
    assert probability.expr() == sqrt(5) - 2
    assert str(probability.evalf(200)) == str((sqrt(5) - 2).evalf(230).evalf(200))


def test_speaker_at_infinite_depth():
    speaker = rsa.Model({"a": [1], "b": [1], "c": [1, 2]}, cost={"b": 1}, alpha=2).speaker(oo)
    assert speaker.p("a", given=1) == 1 / (1 + exp(-2))
    assert speaker.p("c", given=1).expr() == 0


@pytest.mark.parametrize(
    ("prior", "limit"),
    [((1, 1), 1), ((1, 3), Rational(1, 2)), ((1001, 1000), 1), ((999, 1000), "1998/1999")],
)
def test_sinkhorn_limit_with_slowly_vanishing_entries(prior, limit):
    # each word ends up with half of all the mass
    assert compute_few(prior=dict(zip(SOME["some"], prior))).expr() == Rational(limit)


def test_infinite_depth_preserves_unstable_ties():
    costs = {"a": 1, "b": 2, "c": 5}
    lexicon = dict.fromkeys(costs, ["x", "y"])
    model = rsa.Model(lexicon, prior={"x": 2, "y": 1}, cost=costs, alpha=3)
    assert model.listener(oo).p("x", given="c").expr() == Rational(2, 3)
    wider = {"a": ["x", "y", "z"], "b": ["x", "y"], "c": ["z"]}
    model = rsa.Model(wider, prior={"x": 2, "y": 1, "z": 1}, cost=costs, alpha=3)
    assert float(model.listener(oo).p("x", given="b")) == 2 / 3


def test_infinite_depth_resolves_small_asymmetry():
    lexicon = {"a": {"x": 1, "y": 1}, "b": {"x": 1, "y": 1 + Rational(1, 10**40)}}
    assert rsa.Model(lexicon, alpha=2).listener(oo).p("y", given="b").expr() == 1


@pytest.mark.parametrize(
    ("name", "alpha", "stressed", "plain"),
    [
        ("exhaustivity", 2, "0.992357726464807", "0.0"),
        ("exhaustivity", 1, "0.247850230887770", "0.236328466770156"),
        ("exhaustivity", "1/2", "0.222655087686837", "0.222164096897524"),
        ("scalar_stress", 2, "0.997401346419902", "0.0"),
        ("scalar_stress", 1, "0.318676820273081", "0.347989846393585"),
    ],
)
def test_limits_of_bergen_and_goodman_models(name, alpha, stressed, plain):
    listener = getattr(rsa.papers, name)(alpha).listener(oo)
    word = "Bob" if name == "exhaustivity" else "passed"
    actual = [
        listener.p({"observation": f"only {word}"}, given={U: word, "prosody": prosody}).evalf()
        for prosody in ("stressed", "plain")
    ]
    assert list(map(str, actual)) == [stressed, plain]


def test_limit_with_two_stress_positions():
    listener = rsa.papers.two_places().listener(oo)
    known = {"observation": [("Mary", "Bill"), ("Mary", "at least Bill")]}
    actual = [listener.p(known, given={U: ("Mary", "Bill"), "prosody": s}) for s in ("X", "plain")]
    assert [str(p.evalf()) for p in actual] == ["0.981166196382183", "0.613955951379964"]


@pytest.mark.parametrize("seed", range(24))
def test_limit_of_random_game_matches_deep_levels(seed):
    game = RandomGame(seed)
    limit = game.build_model().listener(oo).evalf(12).to_dict()
    late, later = (
        game.compute_listener(depth) for depth in ((200, 400) if game.alpha == 1 else (60, 120))
    )
    for (heard, meaning), value in later.items():  # bounded by the last change
        assert abs(limit[heard][meaning] - value) <= 1.1 * abs(value - late[heard, meaning]) + 1e-10


def test_limit_with_latents_level_overrides_and_factors():
    def build_model(lexicon):
        return rsa.Model(lexicon, levels={3: {"alpha": "1/2"}})

    listener = rsa.uncertain(build_model, lexicon=[SOME | {"some": ["few"]}, SOME]).listener(oo)
    assert listener.p("few", given="some").expr() == Rational(3, 4)
    truth = rsa.factor(OR, U, M)
    speaker = rsa.iterate(truth.normalize(U), lambda s: s.normalize(M).normalize(U))
    assert speaker(oo).p("or", given="AB").expr() == sqrt(5) - 2


def test_best_responses_converge_or_cycle():
    literal = rsa.factor(OR, U, M).normalize(M)

    def respond(listener):
        return listener.softmax(U, alpha=oo).log().softmax(M, alpha=oo, otherwise=literal)

    assert rsa.iterate(literal, respond)(oo).p("AB", given="or").expr() == 1
    beats = rsa.factor(
        {"rock": ["scissors"], "paper": ["rock"], "scissors": ["paper"]}, "mine", "x"
    )
    hand = rsa.iterate(
        rsa.factor(["rock"], x=beats.variables["x"]).normalize("x"),
        lambda hand: (beats * hand).sum("x").softmax("mine", alpha=oo).rename(mine="x"),
    )
    with pytest.raises(rsa.UndefinedError, match="cycle of period 3"):
        hand(oo).p("rock").expr()


def test_asymptotic_cycle_is_detected():
    first = rsa.factor({"a": 2, "b": 1}, "x").normalize("x")
    alternating = rsa.iterate(first, lambda previous: (-previous).softmax("x", alpha=5))
    with pytest.raises(rsa.UndefinedError, match="cycle of period 2"):
        alternating(oo).p("a").evalf()


def test_limit_error_separates_cause_from_hint():
    levels = rsa.iterate(rsa.factor({"x": 5}, "index"), lambda previous: previous / 2 - 1)
    with pytest.raises(rsa.UndecidedError, match=r"may be negative\. Use a finite depth\.$"):
        levels(oo).to_dict()


def test_limit_requires_parameter_values():
    alpha = rsa.positive("alpha")
    probability = pickle.loads(pickle.dumps(compute_few(alpha=alpha)))
    with pytest.raises(rsa.UndecidedError, match="alpha.*subs"):
        probability.expr()
    assert [row["value"] for row in rsa.sweep(probability, {alpha: [0.5, 2]})] == [0.75, 1]


def test_limit_without_a_closed_form_has_digits():
    probability = compute_few(alpha="2/3", cost={"all": 1})
    with pytest.raises(rsa.UndecidedError, match="No closed form.*evalf"):
        probability.expr()
    deep = rsa.Model(SOME, alpha="2/3", cost={"all": 1}).listener(300).p("few", given="some")
    assert probability.evalf(30) == deep.evalf(30)
