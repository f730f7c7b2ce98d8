"""Input that is probably a mistake gives the intended result, or an error that names the cause."""

from fractions import Fraction
from random import Random

import numpy
import pytest
from sympy import Rational

import exactrsa as rsa

SCALE = {"some": ["few", "every"], "all": ["every"]}


def compute_few(**options):
    return rsa.Model(SCALE, **options).listener(0).p("few", given="some")


@pytest.mark.parametrize(
    ("intended", "heard", "suggestion"),
    [
        ("some", "al", "all"),
        ("all", "Some", "some"),
        ("all", "some ", "some"),
        ("all", "smoe", "some"),
    ],
)
def test_misspelt_heard_label_is_rejected(intended, heard, suggestion):
    noise = {word: {word: 1} for word in SCALE} | {intended: {intended: "9/10", heard: "1/10"}}
    with pytest.raises(
        rsa.ModelError, match=f"{heard!r}.*Did you mean {suggestion!r}.*{suggestion!r}: 0"
    ):
        compute_few(noise=noise)
    noise[intended][suggestion] = 0
    assert compute_few(noise=noise).expr() == Rational(1, 2)


def test_heard_label_of_another_type_is_rejected():
    with pytest.raises(rsa.ModelError, match="'2'.*Did you mean 2"):
        rsa.Model({1: ["a"], 2: ["b"]}, noise={1: {1: 0.9, "2": 0.1}, 2: {2: 1}})


@pytest.mark.parametrize(
    "rows",
    [
        [[True, False], [False, True]],
        numpy.eye(2),
        numpy.eye(2, dtype=bool),
        numpy.eye(3),
        [[1, 1], [0, 1]],
        [[0.9, 0.1], [0.2, 0.8]],
    ],
)
@pytest.mark.parametrize("meanings", [None, [0, 1]])
def test_rows_of_a_matrix_are_not_read_as_labels(rows, meanings):
    with pytest.raises(rsa.ModelError, match="lexicon looks like the rows of a matrix"):
        rsa.Model(dict(zip("abc", rows)), meanings=meanings)
    with pytest.raises(rsa.ModelError, match="beliefs looks like the rows of a matrix"):
        rsa.Model({"a": [0], "b": [1]}, beliefs=dict(zip("abc", rows)))


def test_probabilities_can_be_meanings():
    model = rsa.Model({"unlikely": [0, 0.25], "likely": [0.75, 1]})
    assert model.listener(0).p(1, given="likely").expr() == Rational(1, 2)


def test_float_that_is_nearest_to_a_simple_fraction_is_that_fraction():
    assert compute_few(prior={"few": 1 / 3, "every": 2 / 3}).expr() == Rational(1, 3)
    assert compute_few(prior={"few": 1, "every": 2}) == 1 / 3
    random, one = Random(0), 2 * compute_few()
    for _ in range(300):
        exact = Fraction(random.randint(-(10**6), 10**6), random.randint(1, 9999))
        assert (one * float(exact)).expr() == exact


@pytest.mark.parametrize("text", ["0.3333333333", "0.1234567890123", "1e-30", "123456789012.345"])
def test_any_other_float_is_the_decimal_that_it_prints_as(text):
    assert (2 * compute_few() * float(text)).expr() == Rational(text)


def test_approx_works_as_for_a_float():
    assert compute_few() == pytest.approx(0.5000001) and compute_few() != pytest.approx(0.51)
    assert (compute_few() != pytest.approx(0.5000001)) is False
