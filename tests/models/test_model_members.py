"""Models, channels and goals expose only their documented members."""

import pytest

import exactrsa as rsa

SCALE = {"some": ["few", "every"], "all": ["every"]}
MODEL_MEMBERS = {"latex", "listener", "meanings", "parameters", "speaker", "subs", "utterances"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (rsa.Model(SCALE), MODEL_MEMBERS),
        (rsa.uncertain(rsa.Model, lexicon=[SCALE]), MODEL_MEMBERS),
        (rsa.confusion(0.1), {"stressed"}),
        (rsa.word_noise(deletion=0.1), {"stressed"}),
        (rsa.per_slot(None), set()),
        (rsa.informative() + rsa.expected(len), set()),
    ],
)
def test_only_documented_members_are_public(value, expected):
    assert {name for name in dir(value) if not name.startswith("_")} == expected
