"""Ratings that the model reproduces exactly have an unbounded likelihood if `sd` is fitted."""

from math import log2

import pytest

import exactrsa as rsa
from exactrsa.fitting import Ratings

MODEL = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=rsa.positive("alpha"))
BELIEF = MODEL.listener(1).p("few", given="some")  # (2^α + 1) / (2^α + 2)


@pytest.mark.parametrize("unit", [1, 100, 10**6])
@pytest.mark.parametrize("count", [1, 3])
def test_fit_without_residual_is_rejected(unit, count):
    with pytest.raises(rsa.UndefinedError, match="alpha = 1.58496.*no maximum"):
        rsa.fit(unit * BELIEF, Ratings([0.8 * unit] * count))


def test_given_standard_deviation_bounds_the_likelihood():
    result = rsa.fit(BELIEF, Ratings([0.8, 0.8], sd=0.1))
    assert result.values["alpha"] == pytest.approx(log2(3))


def test_small_residual_is_fitted():
    result = rsa.fit(BELIEF, Ratings(["0.799999", "0.800001"]))
    assert result.values == pytest.approx({"alpha": log2(3), "sd": 1e-6}, rel=1e-4)
