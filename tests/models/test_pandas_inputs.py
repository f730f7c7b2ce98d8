import pytest
from pandas import DataFrame, Series
from sympy import Rational

import exactrsa as rsa

SCALE = {"some": ["few", "every"], "all": ["every"]}
TRUTH = Series({("some", "few"): 1, ("some", "every"): 1, ("all", "every"): 1})
ARGUMENTS = {
    "prior": {"few": 0.25, "every": 0.75},
    "cost": {"all": 1},
    "speaker_bias": {"some": 2, "all": 1},
    "question": {"few": "no", "every": "yes"},
    "lexicon": SCALE,
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_series_is_read_as_dict(name):
    from_dict, from_series = (
        rsa.Model(**{"lexicon": SCALE, name: convert(ARGUMENTS[name])})
        for convert in (dict, Series)
    )
    assert from_series.listener(1).to_dict() == from_dict.listener(1).to_dict()


def test_two_level_index_is_read_as_nested_dicts():
    assert rsa.Model(TRUTH).listener(1).p("few", given="some") == "3/4"
    assert rsa.factor(TRUTH, "word", "state").sum("state").to_dict() == {"some": 2, "all": 1}


def test_series_of_values_for_parameters_goals_and_objects():
    alpha = rsa.positive("alpha")
    probability = rsa.Model(SCALE, alpha=alpha).listener(1).p("few", given="some")
    assert probability.subs(Series({"alpha": 2})) == "5/6"
    goal = rsa.expected(Series({"few": 0, "every": 0}))
    assert rsa.Model(SCALE, goal=goal).speaker(1).p("all", given="every") == "1/2"
    assert rsa.reference_game(Series({"a": "red hat", "b": "red"})).meanings == ("a", "b")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lexicon": SCALE, "prior": Series([1, 2, 3], ["few", "every", "few"])}, "listed twice"),
        ({"lexicon": {"low": Series([1, 2])}}, "Write it out"),
    ],
)
def test_ambiguous_series_is_rejected(arguments, message):
    with pytest.raises(rsa.ModelError, match=message):
        rsa.Model(**arguments)


def test_table_gives_records():
    frame = DataFrame(rsa.Model(SCALE).listener(1).records("p"))
    assert list(frame) == ["utterance", "meaning", "p"]
    assert frame.values.tolist()[0] == ["some", "few", Rational(3, 4)]
    assert frame.p.astype(float).tolist() == [0.75, 0.25, 0, 1]
