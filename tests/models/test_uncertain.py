"""Latent variables, against analytic results."""

import pytest
from sympy import Interval, Rational, oo

import exactrsa as rsa

alpha, w, epsilon = rsa.positive("alpha"), rsa.rate("w"), rsa.rate("epsilon")
HEIGHTS = [1, 2, 3]
SCALE = {"some": ["few", "every"], "all": ["every"]}


def make_adjective_model(thresholds=(2, 3), **options):
    """At alpha = 1, S1 says "tall" with 3/5 above threshold 2, and with 3/4 at threshold 3."""

    def build(threshold):
        return rsa.Model({"tall": [h for h in HEIGHTS if h >= threshold], "": HEIGHTS}, **options)

    return rsa.uncertain(build, threshold=thresholds)


@pytest.mark.parametrize(
    ("outcome", "given", "thirteenths"),
    [
        ({"meaning": 3, "threshold": 3}, "tall", 5),
        (3, "tall", 9),
        ({"threshold": 2}, "tall", 8),
        ({"meaning": [1, 2]}, {"utterance": "tall"}, 4),
        (3, {"utterance": "tall", "threshold": 2}, Rational(13, 2)),
        ({"threshold": 3}, {"utterance": "tall", "meaning": 3}, Rational(65, 9)),
        (3, {"utterance": ["tall", ""]}, Rational(13, 3)),
    ],
)
def test_joint_marginal_and_conditional_queries(outcome, given, thirteenths):
    probability = make_adjective_model().listener(1).p(outcome, given=given)
    assert probability.expr() == thirteenths / Rational(13)


def test_marginal_table():
    table = make_adjective_model().listener(1).marginal("threshold").to_dict()
    assert table["tall"] == {2: Rational(8, 13), 3: Rational(5, 13)}


def test_latent_omitted_from_speaker_condition_is_averaged():
    speaker = make_adjective_model({2: 1, 3: 3}).speaker(1)
    assert speaker.p("tall", given={"meaning": 3, "threshold": 2}).expr() == Rational(3, 5)
    assert speaker.p("tall", given=3).expr() == (Rational(3, 5) + 3 * Rational(3, 4)) / 4


def test_later_speakers_address_the_joint_listener():
    # L1(2 | tall) = 4/13 and L1(2 | "") = 28/81, whatever the speaker's own threshold.
    probability = make_adjective_model().speaker(2).p("tall", given={"meaning": 2, "threshold": 3})
    assert probability.expr() == Rational(4, 13) / (Rational(4, 13) + Rational(28, 81))


def test_goal_can_be_about_a_latent():
    speaker = make_adjective_model(levels={2: {"goal": rsa.informative("threshold")}}).speaker(2)
    probability = speaker.p("tall", given={"meaning": 1, "threshold": 2})
    assert probability.expr() == Rational(8, 13) / (Rational(8, 13) + Rational(36, 81))


def test_symbolic_latent_priors_get_closed_forms_limits_and_proofs():
    tallest = make_adjective_model({2: 1 - w, 3: w}, alpha=alpha).listener(1).p(3, given="tall")
    luce = tallest.subs({alpha: 1})
    assert luce == (4 + w) / (8 - 3 * w)
    assert tallest.limit(alpha, oo) == 1 / (2 - w)
    assert tallest.limit(w, 0) == tallest.subs({w: 0}).expr() == Rational(1, 2)
    assert rsa.prove(tallest.diff(w) > 0).holds
    assert rsa.solve(luce > Rational(9, 13), w) == Interval.open(Rational(1, 2), 1)


def test_latents_and_goals_combine_with_prosody():
    def build(weight):
        noise = rsa.confusion(epsilon)
        prosody = {"plain": noise, "loud": noise.stressed()}
        return rsa.Model(SCALE, prosody=prosody, goal=weight * rsa.informative())

    listener = rsa.uncertain(build, weight=[1, 2]).listener(1)
    high_weight_posterior = listener.p({"weight": 2}, given={"utterance": "all", "prosody": "loud"})
    expected = Rational(4, 5) / (Rational(2, 3) + Rational(4, 5))
    assert high_weight_posterior.limit(epsilon, 0) == expected


def test_each_model_normalizes_its_own_prior():
    priors = [{"few": 1, "every": 1}, {"few": 300, "every": 100}]
    model = rsa.uncertain(
        lambda prior: rsa.Model({"": ["few", "every"]}, prior=prior), prior=priors
    )
    assert model.listener(1).p({"prior": priors[1]}, given="").expr() == Rational(1, 2)
    assert model.listener(1).p("few", given="").expr() == Rational(5, 8)


def test_meaning_that_only_some_lexicons_cover_is_still_possible():
    def build(covered):
        return rsa.Model({"it": range(covered)}, levels={2: {"alpha": 2}})

    model = rsa.uncertain(build, covered=[1, 2])
    assert model.listener(1).p(0, given="it").expr() == Rational(2, 3)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_explicit_meanings_are_not_extended(depth):
    def build(count):
        return rsa.Model({"it": range(count)}, meanings=range(count))

    listener = rsa.uncertain(build, count=[1, 2]).listener(depth)
    assert listener.p(0, given="it").expr() == Rational(3, 4)


def test_speaker_uses_only_utterances_of_its_own_model():
    model = rsa.uncertain(lambda word: rsa.Model({word: [1], "it": [1, 2]}), word=["dax", "wug"])
    assert model.listener(1).p({"word": "dax"}, given="dax").expr() == 1
    assert model.speaker(2).p("wug", given={"meaning": 1, "word": "dax"}).expr() == 0


def test_refinements_keep_some_meanings_of_each_word():
    lexicons = rsa.refinements(SCALE | {"": ["few", "every"]}, fixed=[""])
    assert [lexicon["some"] for lexicon in lexicons] == [("few", "every"), ("few",), ("every",)]
    assert all(lexicon[""] == ("few", "every") for lexicon in lexicons)
    assert len(rsa.refinements({"a": [1, 2, 3], "b": [1, 2], "c": []})) == 7 * 3


def test_lexicon_latent_can_be_queried_with_a_plain_dict():
    listener = rsa.uncertain(rsa.Model, lexicon=rsa.refinements(SCALE)).listener(1)
    # The three speakers say "some" with 1 + 1/3, 1 and 1/2, summed over the meanings.
    strong = {"lexicon": {"all": ["every"], "some": ["few"]}}
    assert listener.p(strong, given="some").expr() == Rational(6, 17)


def test_learner_multiplies_independent_evidence():
    models = {
        "rare": rsa.Model({"dax": ["a"], "wug": ["a", "b"]}),
        "common": rsa.Model({"dax": ["a", "b"], "wug": ["a"]}),
    }
    assert rsa.learn(models, []).p("rare").expr() == Rational(1, 2)
    assert rsa.learn(models, [("dax", "a")] * 3).p("rare").expr() == Rational(8, 9)
    assert rsa.learn(models, [("dax", "b")]).p("rare").expr() == 0
    with pytest.raises(rsa.UndefinedError, match="nothing to learn"):
        rsa.learn(models, [("dax", "b"), ("wug", "b")]).p("rare").expr()
