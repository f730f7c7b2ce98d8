"""Random expressions, with zeros, infinities and undefined entries, against dense arithmetic."""

import pytest
from dense_reference import (
    LABELS,
    DenseFactor,
    NegativeWeightError,
    RandomFactors,
    add_values,
    list_coordinates,
    multiply_values,
    normalize_dense,
)
from naive import mp

import exactrsa as rsa


def assert_entries_match(factor, dense):
    nested = (factor * 1).evalf(20).to_dict()
    names = list((factor * 1).variables)
    for key in list_coordinates(names):
        coordinate = dict(zip(names, key))
        actual, expected = nested, dense(coordinate)
        for label in key:
            actual = actual[label]
        if mp.isnan(expected):
            assert actual is None
        elif mp.isinf(expected):
            assert float(actual) == expected
        else:
            for value in (actual, factor.at(**coordinate).evalf(20)):
                assert abs(mp.mpf(str(value)) - expected) <= 1e-18 * abs(expected)
        if not mp.isfinite(expected):
            with pytest.raises(rsa.UndefinedError):
                factor.at(**coordinate).evalf()


def draw_valid(make):
    """Return the first expression in which no weight is negative."""
    while True:
        try:
            return make()
        except NegativeWeightError:
            continue


@pytest.mark.parametrize("seed", range(150))
def test_random_expression_matches_dense_reference(seed):
    random = RandomFactors(seed)
    assert_entries_match(*draw_valid(lambda: random.draw_expression(1 + seed % 4)))


@pytest.mark.parametrize("seed", range(40))
def test_random_iteration_matches_dense_reference(seed):
    random = RandomFactors(seed)
    (first, dense), (one, a), (other, b) = (random.draw_leaf(is_signed=False) for _ in range(3))
    ones = rsa.factor(lambda **_: 1, **LABELS)
    over, summed = random.sample(sorted(LABELS), 2)
    otherwise = random.choice([None, 0])

    def step(previous):
        return (previous * one + (previous * other).sum(summed)).normalize(
            over, otherwise=otherwise
        )

    levels, dense = rsa.iterate(first * ones, step), DenseFactor(LABELS, dense)
    for depth in range(1, 8):
        weights = dense.map_entries(multiply_values, a).map_entries(
            lambda p, q: p + q,
            dense.map_entries(multiply_values, b).reduce_over(add_values, [summed]),
        )
        dense = normalize_dense(weights, [over], mp.nan if otherwise is None else 0)
        if depth in (1, 4, 7):
            assert_entries_match(levels(depth), dense)
