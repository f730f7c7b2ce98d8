"""Zeros, undefined rows, and inputs on which floating-point implementations go wrong."""

import pytest
from sympy import Rational, oo

import exactrsa as rsa
from exactrsa import papers

alpha, epsilon, weight = rsa.positive("alpha"), rsa.rate("epsilon"), rsa.positive("weight")
SCALE = {"some": ["few", "every"], "all": ["every"]}


def test_large_alpha_does_not_underflow():
    circle = papers.reference_game(1100).listener(1).p("blue circle", given="blue")
    assert circle.expr() == Rational(2, 2**1100 + 3)
    assert str(circle.evalf(12)) == str(Rational(2, 2**1100 + 3).evalf(12))


def test_uncovered_meaning_has_only_its_own_row_undefined():
    model = rsa.Model(SCALE, meanings=["zero", "few", "every"])
    with pytest.raises(rsa.UndefinedError, match="'zero'.*Add an utterance"):
        model.speaker(1).p("some", given="zero").expr()
    assert model.speaker(1).to_dict() == {
        "zero": None,
        "few": {"some": 1, "all": 0},
        "every": {"some": Rational(1, 3), "all": Rational(2, 3)},
    }
    assert model.listener(2).p("few", given="some").expr() == Rational(5, 6)
    assert "undefined" in str(model.speaker(1))


@pytest.mark.parametrize(
    "evaluate", [rsa.Quantity.expr, rsa.Quantity.evalf, rsa.Quantity.steps, float]
)
def test_word_true_of_nothing_has_only_its_own_row_undefined(evaluate):
    model = rsa.Model(SCALE | {"none": []})
    with pytest.raises(rsa.UndefinedError, match="'none'.*true of no meaning"):
        evaluate(model.listener(1).p("few", given="none"))
    assert model.listener(1).p("few", given="some").expr() == Rational(3, 4)
    assert model.speaker(2).p("none", given="few").expr() == 0


def test_limit_at_zero_alpha_is_truthful():
    speaker = papers.reference_game(alpha).speaker(1)
    limits = speaker.limit(alpha, 0).to_dict()["blue square"]
    assert limits == {"blue": Rational(1, 2), "square": Rational(1, 2), "circle": 0, "green": 0}
    with pytest.raises(rsa.ModelError, match=r"limit\(alpha, 0\)"):
        speaker.subs({alpha: 0})


def test_costs_that_are_equal_as_decimals_tie():
    costs = {"a": 7 * Rational("0.1"), "b": Rational("0.3") + Rational("0.4"), "c": 0.7}
    speaker = rsa.Model(dict.fromkeys(costs, ["m"]), alpha=alpha, cost=costs).speaker(1)
    assert speaker.p("a", given="m").limit(alpha, oo) == Rational(1, 3)


def test_prior_of_counts_is_normalized():
    listener = rsa.Model(SCALE, prior={"few": 30, "every": 10}).listener(0)
    assert listener.p("few", given="some").expr() == Rational(3, 4)


def test_float_is_the_decimal_that_it_prints_as():
    listener = rsa.Model({"a": ["a"], "b": ["b"]}, noise=rsa.confusion(0.00005)).listener(0)
    assert listener.p("b", given="a").expr() == Rational(1, 20000)


def test_impossible_outcomes_are_shown_in_the_declared_order():
    listener = rsa.Model(SCALE, meanings=["every", "zero", "few"]).listener(1)
    assert list(listener.to_dict()["all"].items()) == [("every", 1), ("zero", 0), ("few", 0)]
    assert str(listener).splitlines()[-1].split() == ["all", "1", "0", "0"]


def test_uninformative_data_leave_the_prior_unchanged():
    models = {
        "first": rsa.Model({"dax": ["x", "y"], "wug": ["x", "z"]}),
        "swapped": rsa.Model({"wug": ["x", "y"], "dax": ["x", "z"]}),
    }
    learner = rsa.learn(models, said=[("dax", "x")], prior={"first": 9, "swapped": 1})
    assert learner.p("first").expr() == Rational(9, 10)


def test_synonyms_leave_the_listener_at_the_prior():  # float64 drifts to 1.0 here
    costs = {"a": 1, "b": 2, "c": 5}
    model = rsa.Model(dict.fromkeys(costs, ["x", "y"]), prior={"x": 2, "y": 1}, cost=costs, alpha=3)
    deep = model.listener(40).p("x", given="c")
    assert deep.expr() == Rational(2, 3)
    assert float(deep) == 2 / 3


def test_value_at_a_point_is_not_a_limit():
    restored = papers.ellipsis(epsilon=epsilon).listener(1).p("Bob", given="Bob")
    with pytest.raises(rsa.UndefinedError, match=r"'Bob'.*epsilon.*\.limit\(\)"):
        restored.subs({epsilon: 0}).expr()
    assert restored.limit(epsilon, 0) == 1


def test_substituted_zero_rules_an_utterance_out():
    model = rsa.Model({"some": ["few", "every"], "all": {"few": weight, "every": 1}}, alpha=alpha)
    assert model.speaker(1).p("all", given="few").subs({weight: 0}).expr() == 0


def test_utterance_whose_noise_can_exclude_the_meaning_is_never_said():
    noise = {"a": {"a": 1}, "b": {"b": "9/10", "?": "1/10"}, "hm": {"a": "1/2", "?": "1/2"}}
    speaker = rsa.Model({"a": [1], "b": [2]}, fragments=["hm"], noise=noise).speaker(1)
    assert [speaker.p("hm", given=meaning).expr() for meaning in (1, 2)] == [0, 0]


def test_condition_that_cannot_occur_is_undefined():
    listener = rsa.Model(SCALE, beliefs={"sure": ["every"], "unsure": ["few", "every"]}).listener(1)
    with pytest.raises(rsa.UndefinedError, match="'unsure'.*probability 0"):
        listener.p("few", given={"utterance": "all", "observation": "unsure"}).expr()


def test_weights_of_a_model_narrow_its_parameters():
    probability = (
        papers.exhaustivity(epsilon=epsilon)
        .listener(0)
        .p("Bob", given={"utterance": "Bob", "prosody": "plain"})
    )
    with pytest.raises(rsa.ModelError, match="negative"):
        probability.subs({epsilon: "3/5"})
