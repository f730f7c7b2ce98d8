"""A fit is immutable, reports what it did not find, and its checks reject wrong candidates."""

import pickle
from itertools import permutations
from math import inf, log

import numpy
import pytest
import sympy
from pytest import approx

import exactrsa as rsa
from exactrsa.fitting import profiles
from exactrsa.fitting.coordinates import EDGE
from exactrsa.fitting.narrow_ranges import find_saturated_end, solve_narrow_parameters
from exactrsa.fitting.peaks import verify_peak
from exactrsa.fitting.scales import Scales
from exactrsa.fitting.search import Candidate, Search
from exactrsa.fitting.surface import Surface
from exactrsa.solver.domain import Domain

ALPHA, NOISE = rsa.positive("alpha"), rsa.rate("p")
X, Y = rsa.real("x"), rsa.real("y")
SCALE = {"some": ["few", "every"], "all": ["every"]}
SPEAKER = rsa.Model(SCALE, alpha=ALPHA).speaker(1)
LAPSE_COUNTS = {"every": {"all": 80, "some": 20}, "few": {"all": 5, "some": 95}}
ATTRIBUTES = ("values", "point", "log_likelihood", "aic", "bic", "estimates", "notes")


def make_quantity(formula):
    return rsa.factor(formula).sum()


def make_search(loss):
    """Return a search in which a real parameter is sinh of its coordinate."""
    computation = make_quantity(loss)._computation
    symbols = dict(sorted(computation.domain.symbols.items()))
    surface = Surface(computation, Domain(symbols))
    return Search(surface, [[] for _ in surface.names])


@pytest.fixture(autouse=True)
def ignore_float_warnings():
    with numpy.errstate(all="ignore"):
        yield


def test_attributes_do_not_depend_on_the_order_of_reading():
    snapshots = []
    for first in permutations(["values", "estimates", "point"], 2):
        result = rsa.fit(SPEAKER, LAPSE_COUNTS, lapse=True)
        early = {name: getattr(result, name) for name in first}
        snapshots.append({name: getattr(result, name) for name in ATTRIBUTES})
        assert early.items() <= snapshots[-1].items()
    assert all(snapshot == snapshots[0] for snapshot in snapshots)


def test_caller_cannot_mutate_a_fit_or_a_comparison():
    counts = {given: dict(row) for given, row in LAPSE_COUNTS.items()}
    result = rsa.fit(SPEAKER, counts, lapse=True)
    comparison = rsa.compare({"free": result})
    expected = (str(result), str(comparison), dict(result.point), result.predictions()[0].copy())
    for mapping in (result.values, result.point, result.estimates, result.predictions()[0]):
        mapping.clear()
    result.dropped["reason"] = 1
    comparison.fits.clear()
    counts["every"].clear()
    with pytest.raises(AttributeError):
        result.level = 0.5
    assert (str(result), str(comparison), result.point, result.predictions()[0]) == expected


def test_interrupted_interval_search_leaves_no_state(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    result, expected = (rsa.fit(SPEAKER, LAPSE_COUNTS, lapse=True) for _ in range(2))
    before = pickle.dumps(result._optimum._search.visited)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(profiles.Profile, "_find_end", interrupt)
        str(result)
    assert pickle.dumps(result._optimum._search.visited) == before
    assert result.estimates == expected.estimates


def test_better_optimum_found_later_is_reported_and_not_adopted(monkeypatch):
    # A spike at (0.1, 0.1) lies on the profiles' first steps, and far from the grid of a scan.
    spike = 5 * sympy.exp(-(10**4) * ((X - Y) ** 2 + (X + Y - sympy.Rational(1, 5)) ** 2))
    monkeypatch.setattr(Search, "_choose_starts", lambda search: [(0.0, 0.0)])
    monkeypatch.setattr("exactrsa.fitting.calibration.estimate_scales", make_unit_scales)
    result = rsa.fit(make_quantity(spike - 100 * (X - Y) ** 2 - (X + Y) ** 2))
    before = (result.values, result.point, result.log_likelihood)
    assert result.log_likelihood == approx(0, abs=1e-9)
    assert [estimate[1:3] for estimate in result.estimates.values()] == [(None, None)] * 2
    assert "only a local optimum" in result.notes[0] and "is 4.96" in result.notes[0]
    assert (result.values, result.point, result.log_likelihood) == before


def make_unit_scales(tape, defaults):
    return Scales(defaults, [[] for _ in defaults])


def test_end_that_was_not_found_is_none():
    # By hand: at a small ε the odds of "all" are 2^α given "every", and about (2ε)^α given "few".
    # So the interval reaches α = 0, but only with an ε far below any that the search can try.
    noisy = rsa.Model(SCALE, alpha=ALPHA, noise=rsa.confusion(NOISE)).speaker(1)
    result = rsa.fit(noisy, {"every": {"all": 12, "some": 8}, "few": {"all": 2, "some": 18}})
    assert result.estimates["alpha"][1:3] == (None, inf)
    assert "[not found, inf]" in str(result)
    note = "The lower end of the interval of alpha was not found"
    assert note in str(result) and note in str(rsa.compare({"noisy": result}))


def test_distant_end_is_not_the_end_of_the_range():
    # With α refitted, 10⁷ responses without a lapse bound the lapse by about 2 × 1.92 / 10⁷.
    counts = LAPSE_COUNTS | {"few": {"all": 1, "some": 10**7}}
    _, low, high, status = rsa.fit(SPEAKER, counts, lapse=True).estimates["lapse"]
    for expected_count in (10**7 * low / 2, 10**7 * high / 2):  # Poisson, with 1 observed
        assert expected_count - 1 - log(expected_count) == approx(1.920729, abs=1e-3)
    assert status == "interior"


def test_failed_evaluation_is_not_an_end(monkeypatch):
    compute_losses = Surface.compute_losses

    def fail_above_one(surface, points):
        return numpy.where(points[:, 0] > 1, inf, compute_losses(surface, points))

    monkeypatch.setattr(Surface, "compute_losses", fail_above_one)
    profile = profiles.Profile(make_search(X**2 / 4), 0, [Candidate(0, (0.0,))], rise=1)
    assert (profile.low, profile.high) == (approx(numpy.asinh(-2)), None)


def test_failed_refit_is_not_an_end():
    search = make_search(X**2 / 4 + Y**2)
    end = numpy.asinh(2)
    profile = profiles.Profile(search, 0, [Candidate(0, (0.0, 0.0))], rise=1)
    assert profile.high == approx(end) and profile._verify_crossing(profile.high)
    profile._add_sample(Candidate(0.5, (1.0, 0.0)))
    profile._add_sample(Candidate(9, (1 + 1e-8, 3.0)))
    assert not profile._verify_crossing(1.0)


@pytest.mark.parametrize(
    ("loss", "points"),
    [
        (X**2 + Y**2, [(1.0, 0.0)]),
        ((X - Y) ** 2, [(1.0, 1.0)]),
        (X**2 + Y**2 - 3 * X * Y * sympy.exp(-(X**2) - Y**2), [(0.0, 0.0)]),
        ((X**2 - 1) ** 2 + Y**2, [(numpy.asinh(1), 0.0), (numpy.asinh(-1), 0.0)]),
        (abs(X - Y), [(1.0, 1.0)]),
    ],
    ids=["slope", "ridge", "saddle", "two optima", "ridge at a kink"],
)
def test_peak_check_rejects_a_wrong_candidate(loss, points):
    search = make_search(loss)
    assert verify_peak(search, search.evaluate_points(points)) is None


def test_peak_check_rejects_an_unconverged_point():
    search = make_search(X**2 + Y**2)
    search.unconverged.add((0.0, 0.0))
    assert verify_peak(search, search.evaluate_points([(0.0, 0.0)])) is None


def test_peak_check_rejects_a_peak_with_a_competing_optimum():
    search = make_search((X**2 - 1) ** 2 + X / 10 + Y**2)
    optima = search.descend_all([(-1.0, 0.0), (1.0, 0.0)])
    assert verify_peak(search, optima[:1]) is not None
    assert verify_peak(search, optima) is None


def test_peak_check_rejects_a_value_that_drifts():
    drift = 1 / (1 + sympy.log(1 + Y**2))
    search = make_search((X - drift) ** 2 + drift + 1 / (1 + sympy.exp(Y)))
    assert verify_peak(search, [search.descend_from((0.0, EDGE), fixed=1)]) is None


def test_peak_check_rejects_a_corner_where_either_end_suffices():
    search = make_search(1 / (1 + sympy.exp(X)) / (1 + sympy.exp(Y)))
    assert verify_peak(search, search.evaluate_points([(3.0, 3.0)])) is None


def test_distant_crossing_needs_a_converged_refit():
    search = make_search(X**2 / 10**4 + Y**2)
    profile = profiles.Profile(search, 0, [Candidate(0, (0.0, 0.0))], rise=1)
    assert profile.high == approx(numpy.asinh(100))
    search.unconverged.update(search.visited)
    assert not profile._verify_crossing(profile.high)


def test_descent_leaves_a_concave_region_in_few_steps():
    search, batch_sizes = make_search(10**4 / (1 + X**2) + X**2 + Y**2), []
    search.surface.on_batch = batch_sizes.append
    best = search.descend_from((1e-5, 0.0))
    assert numpy.sinh(best.point[0]) == approx(99**0.5)
    assert len(batch_sizes) < 20  # doubling the distance from the maximum takes 23 steps


def test_peak_check_accepts_a_peak_and_a_boundary():
    search = make_search(X**2 + 1 / (1 + sympy.exp(Y)))
    assert verify_peak(search, search.evaluate_points([(0.0, EDGE)])) == {0: 0, 1: EDGE}


def test_ball_check_rejects_a_wrong_loss():
    search = make_search(X**2 + 1)
    assert search.verify_candidates([Candidate(1, (0.0,))])
    assert not search.verify_candidates([Candidate(1 + 1e-5, (0.0,))])
    assert not search.surface.trusts_floats


def test_profiles_replace_a_wrong_optimum():
    search = make_search((X - 1) ** 2 + Y**2)
    first, _ = profiles.compute_profiles(search, search.evaluate_points([(0.0, 0.0)]), rise=1)
    assert numpy.sinh([first.best.point[0], first.low, first.high]) == approx([1, 0, 2], abs=1e-6)


def test_distant_peak_is_not_a_boundary():
    search = make_search(sympy.log(1 + X**2 / 10**8 - X / 5000 + 1) + Y**2)
    best = search.descend_from((9.9, 0.0))
    profile = profiles.Profile(search, 0, [best], rise=1)
    profile.high = None
    assert profile.boundary_side is None and profile.has_single_optimum


def test_saturation_check_rejects_a_wrong_candidate():
    tiny = sympy.Rational(1, 10**20)
    for loss in (1 / (1 + sympy.exp(X)), tiny / (1 + X**2), tiny * (sympy.atan(X) + sympy.atan(Y))):
        search = make_search(loss)
        assert find_saturated_end(search, search.evaluate_points([search.centre])[0]) is None
    search = make_search(tiny * sympy.atan(X))
    assert find_saturated_end(search, search.evaluate_points([search.centre])[0]).point == (-EDGE,)


def test_narrow_range_check_rejects_a_worse_point():
    search = make_search(NOISE * (NOISE - 1))
    assert solve_narrow_parameters(search, Candidate(-0.25, (0.0,)), {0: 1})[1] == {0: approx(0)}
    assert solve_narrow_parameters(search, Candidate(-0.26, (0.0,)), {0: 1})[1] == {}
