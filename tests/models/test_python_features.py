"""Features of recent Python versions in users' code."""

from types import MappingProxyType

import pytest
from sympy import Rational

import exactrsa as rsa

SOME = {"some": ["few", "every"], "all": ["every"]}


def test_annotations_of_a_lexicon_function_are_not_evaluated():
    def is_true(meaning: Undefined, utterance: rsa.Undefined) -> Undefined:  # noqa: F821
        return meaning in SOME[utterance]

    model = rsa.Model(is_true, utterances=list(SOME), meanings=["few", "every"])
    assert model.listener(1).p("few", given="some").expr() == Rational(3, 4)


@pytest.mark.parametrize("make_mapping", [frozendict, MappingProxyType])
def test_any_mapping_is_an_argument(make_mapping):
    def build_model(lexicon):
        return rsa.Model(lexicon, prior=make_mapping({"few": 1, "every": 1}))

    lexicons = [make_mapping(SOME), make_mapping(SOME | {"some": ["few"]})]
    listener = rsa.uncertain(build_model, lexicon=lexicons).listener(1)
    assert listener.p("few", given="some").expr() == Rational(6, 7)  # 1 + 1 : 1/3
    assert listener.p({"lexicon": lexicons[1]}, given="some").expr() == Rational(3, 7)


@pytest.mark.parametrize(
    "spec", [".6_f", "._f", "+020,.7,f", "._", ".9_e", "z.4_f", "#.8,g", ".5_%"]
)
@pytest.mark.parametrize("value", [12345.6875, -(2.0**-16)])
def test_fraction_digits_are_grouped_as_for_a_float(value, spec):
    quantity = rsa.Model(SOME).listener(0).p("every", given="all") * value
    assert format(quantity, spec) == format(value, spec)
