"""A fit does not depend on a parameter's unit, or on the width of a range around its optimum."""

from functools import cache, partial
from itertools import pairwise
from math import inf, log, log2

import numpy
import pytest
import sympy
from pytest import approx
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import expit, log_softmax
from scipy.stats import chi2
from sympy import Rational

import exactrsa as rsa
from exactrsa.fitting import Ratings

X, Y, REAL = rsa.positive("x"), rsa.positive("y"), rsa.real("r")
MICRO, GIGA = Rational(1, 10**6), Rational(10**9)
UNITS = [MICRO, Rational(1, 1000), Rational(1), Rational(1000), GIGA]
RISE = chi2.ppf(0.95, 1) / 2
MOSTLY_ALL = {"every": {"all": 80, "some": 20}}
PRICES, EXPENSIVE_COUNTS = numpy.arange(100, 600, 100), numpy.array([0, 1, 3, 15, 19])


def make_speaker(alpha, cost=0):
    """S1(all | every) has the odds (2 / exp(cost)) ** alpha."""
    lexicon = {"some": ["few", "every"], "all": ["every"]}
    return rsa.Model(lexicon, alpha=alpha, cost={"all": cost}).speaker(1)


def make_two_tasks(alpha, cost):
    """The odds of "rare" are 3 ** alpha, which separates alpha from the cost."""
    sizes = rsa.papers.size_principle({"rare": 1, "common": 3}, alpha).speaker(1)
    return [
        (make_speaker(alpha, cost), {"every": {"all": 30, "some": 20}}),
        (sizes, {"target": {"rare": 35, "common": 10}}),
    ]


def compute_binomial_loss(log_odds, successes, failures):
    return successes * numpy.logaddexp(0, -log_odds) + failures * numpy.logaddexp(0, log_odds)


def compute_two_task_loss(alpha, cost):
    first = compute_binomial_loss(alpha * (log(2) - cost), 30, 20)
    return first + compute_binomial_loss(alpha * log(3), 35, 10)


def compute_estimate(loss, low, high):
    """Return the minimum of a loss and its interval, which must lie between `low` and `high`."""
    best = minimize_scalar(loss, bounds=(low, high), options={"xatol": 1e-10})
    ends = [brentq(lambda x: loss(x) - best.fun - RISE, best.x, end) for end in (low, high)]
    return best.x, *ends


def assert_estimate(estimate, expected, unit=1, status="interior"):
    assert estimate.status == status
    assert [x / float(unit) for x in estimate[:3]] == approx(expected, rel=1e-5, abs=0)


def fit_threshold(theta, alpha=2, offset=0, **options):
    prices = (PRICES + offset).tolist()
    expensive = {price: 1 / (1 + sympy.exp((theta - price) / 50)) for price in prices}
    model = rsa.Model({"expensive": expensive, "null": dict.fromkeys(prices, 1)}, alpha=alpha)
    counts = {
        price: {"expensive": n, "null": 20 - n}
        for price, n in zip(prices, EXPENSIVE_COUNTS.tolist())
    }
    return rsa.fit(model.speaker(1), counts, lapse="1/10", **options)


def compute_threshold_loss(theta, alpha=2):
    truth = expit((PRICES - theta) / 50)
    probability = 0.9 * expit(alpha * numpy.log(5 * truth / truth.sum())) + 0.05
    null_counts = 20 - EXPENSIVE_COUNTS
    return -(EXPENSIVE_COUNTS @ numpy.log(probability) + null_counts @ numpy.log1p(-probability))


@cache
def estimate_threshold_with_free_rationality():
    def profile_theta(theta):  # the loss has up to two minima in α
        loss = partial(compute_threshold_loss, theta)
        brackets = pairwise([0.5, 2, 4, 8, 50])
        return min(minimize_scalar(loss, bounds=bounds).fun for bounds in brackets)

    value, low, _ = compute_estimate(profile_theta, 320, 520)
    # As α → ∞, 15 of 20 at the price 400 is fitted while that price's truth is above the mean.
    high = brentq(lambda x: expit((400 - x) / 50) - expit((PRICES - x) / 50).mean(), 400, 600)
    return value, low, high


THRESHOLD = compute_estimate(compute_threshold_loss, 300, 700)
RATIONALITY = compute_estimate(lambda x: compute_binomial_loss(x * log(2), 80, 20), 0, 9)


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("symbol", [X, REAL])
def test_threshold_is_interior_in_any_unit(symbol, unit):
    result = fit_threshold(symbol / unit)
    assert result.values[symbol.name] / float(unit) == approx(THRESHOLD[0])
    assert_estimate(result.estimates[symbol.name], THRESHOLD, unit)


@pytest.mark.parametrize("unit", [MICRO, 1, GIGA])
@pytest.mark.parametrize("symbol", [X, REAL])
def test_threshold_with_free_rationality_is_interior_in_any_unit(symbol, unit):
    expected = estimate_threshold_with_free_rationality()
    assert expected == approx([393.08, 335.10, 488.25], abs=0.005)
    result = fit_threshold(symbol / unit, Y)
    values = result.values
    assert_estimate(result.estimates[symbol.name], expected, unit)
    assert result.values == values
    # At any large α, some θ predicts 0.05, 0.05, 0.05, 0.75 and 0.95, which is accepted.
    assert result.estimates["y"][2:] == (inf, "interior")


@pytest.mark.parametrize("offset", [-(10**4), 10**7])
def test_threshold_is_found_far_from_zero(offset):
    value, low, high, status = fit_threshold(REAL, offset=offset).estimates["r"]
    assert [x - offset for x in (value, low, high)] == approx(THRESHOLD, rel=1e-5)
    assert status == "interior"


@pytest.mark.parametrize("unit", [MICRO, 1, GIGA])
@pytest.mark.parametrize("ends", [(0, 3), (0, 10**15), (MICRO, 10**100), (1, sympy.oo)])
def test_wide_range_has_no_effect(ends, unit):
    where = {X: [end * unit for end in ends]}
    result = rsa.fit(make_speaker(X / unit), MOSTLY_ALL, where=where)
    assert_estimate(result.estimates["x"], RATIONALITY, unit)


@pytest.mark.parametrize("ends", [(-(10**15), 10**15), (-(10**30), 1000), (-1, 10**20)])
def test_wide_real_range_has_no_effect(ends):
    assert_estimate(fit_threshold(REAL, where={REAL: ends}).estimates["r"], THRESHOLD)


@pytest.mark.parametrize("unit", [MICRO, GIGA])
@pytest.mark.parametrize("width", [Rational(1, 20), Rational(1, 10**4), 1 / GIGA])
def test_narrow_range_keeps_its_optimum(width, unit):
    def fit_within(low, high):
        where = {X: (low * unit, high * unit)}
        result = rsa.fit(make_speaker(X / unit), MOSTLY_ALL, where=where)
        value, *ends, status = result.estimates["x"]
        assert ends == [float(low * unit), float(high * unit)]
        return (value / float(unit) - float(low)) / float(high - low), status

    assert fit_within(2 - width, 2 + 3 * width) == (approx(1 / 4, abs=1e-4), "interior")
    assert fit_within(3, 3 + width) == (approx(0, abs=1e-4), "boundary")
    assert fit_within(0, width) == (approx(1), "boundary")


def test_two_narrow_ranges_keep_their_optimum():
    alpha = log(35 / 10) / log(3)
    expected = {"x": alpha, "r": log(2) - log(30 / 20) / alpha}
    where = {X: ("1.14031", "1.14032"), REAL: ("0.33757", "0.33758")}
    result = rsa.fit(make_two_tasks(X, REAL), where=where)
    assert result.values == approx(expected, rel=1e-9)


def test_narrow_range_does_not_identify_a_factor_of_a_product():
    result = rsa.fit(make_speaker(X * Y), MOSTLY_ALL, where={X: (1, 1 + MICRO)})
    assert result.values == {"x": None, "y": None}


@pytest.mark.parametrize("has_ranges", [False, True])
@pytest.mark.parametrize("units", [(MICRO, GIGA), (GIGA, MICRO), (GIGA, GIGA)])
def test_parameters_with_different_units(units, has_ranges):
    def profile_alpha(alpha):
        return minimize_scalar(lambda cost: compute_two_task_loss(alpha, cost)).fun

    def profile_cost(cost):
        return minimize(lambda x: compute_two_task_loss(x[0], cost), [1], tol=1e-10).fun

    where = {X: (0, 10**25), REAL: (-(10**25), 10**20)} if has_ranges else None
    result = rsa.fit(make_two_tasks(X / units[0], REAL / units[1]), where=where)
    assert_estimate(result.estimates["x"], compute_estimate(profile_alpha, 0.1, 5), units[0])
    assert_estimate(result.estimates["r"], compute_estimate(profile_cost, -2, 2), units[1])


@pytest.mark.parametrize("unit", [MICRO, GIGA])
def test_boundaries_and_ridges_in_any_unit(unit):
    perfect = rsa.fit(make_speaker(X / unit), {"every": {"all": 50}})
    low = -log2(numpy.expm1(RISE / 50))
    assert_estimate(perfect.estimates["x"], (inf, low, inf), unit, "boundary")
    high = brentq(lambda x: compute_binomial_loss(x * log(2), 40, 60) - 100 * log(2) - RISE, 0, 1)
    below_chance = rsa.fit(make_speaker(X / unit), {"every": {"all": 40, "some": 60}})
    assert_estimate(below_chance.estimates["x"], (0, 0, high), unit, "boundary")
    ridge = rsa.fit(make_speaker(X * Y / unit), MOSTLY_ALL)
    assert set(ridge.estimates.values()) == {(None, 0, inf, "unidentified")}


@pytest.mark.parametrize("unit", [MICRO, GIGA])
def test_constraint_in_any_unit(unit):  # the profile of a multinomial is a binomial
    prior = {"a": X, "b": Y, "c": unit - X - Y}
    listener = rsa.Model({"w": list("abc")}, prior=prior).listener(0)
    for counts, status in [((20, 30, 50), "interior"), ((20, 80, 0), "boundary")]:
        result = rsa.fit(listener, {"w": dict(zip("abc", counts))})
        share = compute_estimate(lambda p: -20 * log(p) - 80 * log(1 - p), 0.01, 0.99)
        assert_estimate(result.estimates["x"], share, unit, status)


def test_distant_optimum_in_a_narrow_valley_is_interior():
    def compute_loss(x):  # in log α, α² × cost and log(α × weight), which straighten the valley
        alpha = numpy.exp(x[0])
        cost, prior = x[1] / alpha**2, numpy.array([numpy.exp(x[2]) / alpha, 1, 1])
        with numpy.errstate(divide="ignore"):
            listener = log_softmax(numpy.log(truth * prior), 1)
        speakers = []
        for _ in range(2):
            speakers.append(log_softmax(alpha * (listener - [[cost], [0], [cost], [0]]), 0))
            listener = log_softmax(speakers[-1] + numpy.log(prior), 1)
        return -(
            speaker_counts[speaker_counts > 0] @ speakers[0][speaker_counts > 0]
            + listener_counts[listener_counts > 0] @ listener[listener_counts > 0]
        )

    def nest_counts(counts):
        return {i: {j: n for j, n in enumerate(row) if n} for i, row in enumerate(counts.tolist())}

    truth = numpy.array([[1, 1, 0], [1, 0, 1], [0, 0, 1], [0, 1, 0]])
    speaker_counts = numpy.array([[63, 9, 0], [81, 0, 25], [0, 0, 119], [0, 135, 0]])
    listener_counts = numpy.array([[115, 65, 0], [62, 0, 117], [0, 0, 0], [0, 0, 0]])
    model = rsa.Model(
        nest_counts(truth), alpha=X, cost={0: REAL, 2: REAL}, prior={0: Y, 1: 1, 2: 1}
    )
    parts = [
        (model.speaker(1), nest_counts(speaker_counts.T)),
        (model.listener(2), nest_counts(listener_counts[:2])),
    ]
    result = rsa.fit(parts)
    expected = minimize(compute_loss, [7, 1, 1], method="Nelder-Mead", tol=1e-8)
    assert result.log_likelihood == approx(-expected.fun, abs=1e-5)
    assert result.values["x"] == approx(numpy.exp(expected.x[0]), rel=1e-2)


def test_rate_with_a_tiny_optimum():
    rate = rsa.rate("p")
    result = rsa.fit(make_speaker(10**9 * rate), MOSTLY_ALL)
    assert_estimate(result.estimates["p"], RATIONALITY, 1e-9)


@pytest.mark.parametrize("unit", [MICRO, GIGA])
def test_ratings_in_any_unit(unit):  # L1(few | some) = 1 − 1/(2^α + 2)
    listener = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=X).listener(1)
    ratings = [unit * Rational(n, 10) for n in (7, 8, 9)]
    result = rsa.fit(unit * listener, Ratings({"some": {"few": ratings}}))
    assert result.values["x"] == approx(log2(3))
    assert result.values["sd"] / float(unit) == approx(numpy.std([0.7, 0.8, 0.9]))


@pytest.mark.parametrize("digits", [8, 20, 40])
def test_tiny_constant_does_not_set_the_scale(digits):
    result = rsa.fit(make_speaker(X + Rational(1, 10**digits)), MOSTLY_ALL)
    assert_estimate(result.estimates["x"], RATIONALITY)


@pytest.mark.parametrize("unit", [*UNITS, Rational(1, 500)])
def test_sum_of_squares_in_any_unit(unit):
    listener = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=X).listener(1)
    predicted = unit * listener.p("few", given="some")
    result = rsa.fit(-sum((predicted - unit * Rational(n, 10)) ** 2 for n in (7, 8, 9)))
    assert result.estimates["x"][::3] == (approx(log2(3), rel=1e-5), "interior")
    assert result.log_likelihood / float(unit) ** 2 == approx(-0.02)


def test_range_in_which_the_fit_is_nearly_perfect():
    result = rsa.fit(make_speaker(X), {"every": {"all": 50}}, where={X: (30, sympy.oo)})
    assert result.estimates["x"] == (inf, 30, inf, "boundary")


@pytest.mark.parametrize("lapse", [0, "1/10"])
@pytest.mark.parametrize(("low", "high"), [(100, sympy.oo), (1000, sympy.oo), (100, 200)])
def test_saturated_likelihood_is_best_at_a_boundary(low, high, lapse):
    def estimate_rationality(counts, alpha=X):
        result = rsa.fit(
            make_speaker(alpha), {"every": counts}, lapse=lapse, where={X: (low, high)}
        )
        return result.estimates["x"]

    ends = float(low), float(high)
    assert estimate_rationality({"all": 50}) == (ends[1], *ends, "boundary")
    assert estimate_rationality({"all": 50}, 100 + 1 / X) == (low, *ends, "boundary")


def test_saturated_likelihood_with_an_interior_peak_is_not_a_boundary():
    result = rsa.fit(make_speaker(100 + X / (1 + X**2)), {"every": {"all": 50}})
    assert result.estimates["x"].status == "unidentified"


def test_rounding_error_is_not_amplified_into_an_optimum():
    one = sympy.sin(REAL) ** 2 + sympy.cos(REAL) ** 2
    assert rsa.fit(rsa.factor(one).sum() - 1).values == {"r": None}
