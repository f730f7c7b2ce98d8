"""Speakers' goals, biases and levels, against analytic results."""

import pytest
from sympy import Interval, Rational, exp, log, oo

import exactrsa as rsa
from exactrsa import expected, informative

alpha, bias, w = rsa.positive("alpha"), rsa.positive("b"), rsa.rate("w")
SCALE = {"some": ["few", "every"], "all": ["every"]}
REVIEWS = {"bad": {0: 9, 1: 1}, "good": {0: 1, 1: 9}}


def compute_all_probability(depth=1, **options):
    return rsa.Model(SCALE, **options).speaker(depth).p("all", given="every")


@pytest.mark.parametrize(
    "goal",
    [
        2 * informative(),
        informative() + informative("meaning"),
        sum(informative(about) for about in (["meaning"], str)),
        informative({"meaning": {"few": 0, "every": 1}}) / 0.5,
        informative(iter(["meaning"])) * "2" + expected(lambda meaning: 7) - 0 * informative(),
    ],
)
def test_equivalent_goals_give_equal_speakers(goal):
    assert compute_all_probability(goal=goal, levels={2: {"alpha": 3}}).expr() == Rational(4, 5)
    at_depth_two = compute_all_probability(2, goal=goal, levels={2: {"alpha": "1/2"}})
    assert at_depth_two.expr() == Rational(6, 7)


def test_alpha_scales_costs_but_not_the_bias():
    assert compute_all_probability(alpha=alpha, cost={"all": log(2)}).expr() == Rational(1, 2)
    biased = compute_all_probability(alpha=alpha, speaker_bias={"some": bias, "all": 1})
    assert biased == 2**alpha / (2**alpha + bias)


def test_goal_weight_does_not_scale_costs():
    probability = compute_all_probability(goal=2 * informative(), cost={"all": log(2)})
    assert probability.expr() == Rational(2, 3)


def test_utterance_prior_has_no_effect_without_noise():
    assert compute_all_probability(utterance_prior={"some": 100, "all": 1}).expr() == Rational(2, 3)


def test_question_merges_meanings_with_equal_answers():
    lexicon = {"one": [1], "odd": [1, 3], "low": [1, 2]}
    speaker = rsa.Model(lexicon, question=lambda n: n % 2).speaker(1)
    assert speaker.to_dict()[3] == dict(
        zip(lexicon, [Rational(2, 5), Rational(2, 5), Rational(1, 5)])
    )


def test_level_settings_apply_from_their_depth_upwards():
    levels = {2: {"alpha": 2}, 3: {"cost": {"all": log(2)}}}
    # L(every | some) is 1/2, 1/4 and 1/18 at depths 0, 1 and 2.
    actual = [compute_all_probability(depth, levels=levels).expr() for depth in (1, 2, 3)]
    assert actual == [Rational(2, 3), Rational(16, 17), Rational(81, 82)]


def test_level_can_change_the_listeners_prior():
    listener = rsa.Model(SCALE, levels={1: {"prior": {"few": 1, "every": 3}}}).listener(1)
    assert listener.p("few", given="some").expr() == Rational(1, 2)


def test_goal_with_no_weight_on_information_allows_falsehoods():
    goal = (1 - w) * informative() + w * expected({"few": 0, "every": 1})
    falsehood = rsa.Model(SCALE, goal=goal).speaker(1).p("all", given="few")
    assert falsehood.expr() == falsehood.limit(w, 1) == 0
    assert falsehood.subs({w: 1}) == 1 / (1 + exp(-Rational(1, 2)))


def test_symbolic_goal_weights_get_closed_forms_limits_and_proofs():
    goal = (1 - w) * informative() + w * expected({0: 0, 1: 5})
    falsehood = rsa.Model(REVIEWS, alpha=alpha, goal=goal).speaker(1).p("good", given=0)
    assert falsehood == 1 / (1 + exp(alpha * ((1 - w) * log(9) - 4 * w)))
    assert falsehood.subs({w: "1/2"}).limit(alpha, oo) == 1
    assert rsa.prove(falsehood.diff(w) > 0).holds
    threshold = log(3) / (log(3) + 2)
    assert rsa.solve(falsehood.subs({alpha: 1}) > 0.5, w) == Interval.open(threshold, 1)


def test_expected_value_is_averaged_over_what_may_be_heard():
    clear, mumbled = rsa.confusion(0), rsa.confusion("1/4")
    model = rsa.Model(
        {"bad": [0], "good": [1]},
        prosody={"clear": clear, "mumbled": mumbled},
        goal=expected(lambda stars: 8 * log(2) * stars),
    )
    # The listener expects 0 and 1 after clear speech, and 3/8 and 5/8 on average after mumbling.
    probability = model.speaker(1).p({"utterance": "bad", "prosody": "mumbled"}, given=0)
    assert probability.expr() == Rational(8, 1 + 256 + 8 + 32)


def test_speaker_can_value_being_believed_without_the_logarithm():
    def build(true_meaning):
        believed = {meaning: meaning == true_meaning for meaning in SCALE["some"]}
        return rsa.Model(
            SCALE,
            prior=believed,
            literal_prior=dict.fromkeys(believed, 1),
            goal=expected(believed),
            speaker_bias={word: true_meaning in SCALE[word] for word in SCALE},
        )

    model, few = rsa.uncertain(build, true_meaning=SCALE["some"]), Rational(1, 2)
    for depth in (1, 2, 3):
        few = (1 + exp(few)) / (2 + exp(few))
        assert str(model.listener(depth).p("few", given="some").evalf()) == str(few.evalf())


def test_infinite_rationality_is_the_best_response():
    assert compute_all_probability(alpha=oo).expr() == 1
    tie = {"alpha": oo, "cost": {"all": log(2)}}
    assert compute_all_probability(**tie).expr() == Rational(1, 2)
    assert compute_all_probability(**tie, speaker_bias={"some": 3, "all": 1}) == "1/4"
    unavailable = compute_all_probability(alpha=float("inf"), speaker_bias={"some": 1, "all": 0})
    assert unavailable.expr() == 0
    assert compute_all_probability(2, alpha=oo, levels={2: {"alpha": 1}}).expr() == 1
    with pytest.raises(rsa.UndecidedError, match="best depends on b"):
        compute_all_probability(alpha=oo, cost={"all": bias}).expr()
    assert compute_all_probability(alpha=oo, cost={"all": bias}).subs(bias, 1).expr() == 0


def test_alpha_latent_can_include_infinity():
    listener = rsa.uncertain(lambda a: rsa.Model(SCALE, alpha=a), a=[1, oo]).listener(1)
    assert listener.p({"a": oo}, given="all").expr() == 1 / (1 + Rational(2, 3))


def compute_lexical_speaker_probability(beta):  # Potts & Levy: L(m | u, x)^5 · L(x | u)^β
    def build(x):
        goal = informative(["meaning", "x"]) + (beta / 5 - 1) * informative("x")
        lexicon = {"a": [1], "b": [2], "x": [1] if x else [1, 2]}
        return rsa.Model(lexicon, levels={2: {"goal": goal, "alpha": 5}})

    return rsa.uncertain(build, x=[0, 1]).speaker(2).p("x", given={"meaning": 1, "x": 1})


def test_weight_may_have_any_sign():
    # L1(1 | u, x = 1) is 1 for both words. L1(x = 1 | u) is 3/7 for "x" and for "a".
    symbolic, numeric = map(compute_lexical_speaker_probability, (bias, Rational(2)))
    assert symbolic.subs(bias, 2).expr() == numeric.expr() == Rational(1, 2)
    verdict = rsa.prove(symbolic == "1/2", where={bias: (0, 10)})
    assert verdict.holds and verdict.ranges == {bias: Interval.open(0, 10)}
    graded = rsa.Model(REVIEWS, goal=-informative())
    assert graded.speaker(1).p("good", given=0).expr() == Rational(9, 10)


def test_negative_weight_on_impossible_meaning_is_undefined():
    with pytest.raises(rsa.UndefinedError, match="logarithm is taken of 0.*'all'"):
        rsa.Model(SCALE, goal=-informative()).speaker(1).p("all", given="few").expr()
    falsehood = rsa.Model(SCALE, goal=(bias - 1) * informative()).speaker(1).p("all", given="few")
    with pytest.raises(rsa.ModelError, match="b - 1"):
        rsa.prove(falsehood == 0, where={bias: (0.5, 2)})
