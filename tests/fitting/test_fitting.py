import sys
from fractions import Fraction
from math import exp, inf, log, log2
from random import Random

import pytest
import sympy
from pytest import approx

import exactrsa as rsa
from exactrsa.fitting import compare, fit, log_likelihood

ALPHA, K, COST = rsa.positive("alpha"), rsa.positive("k"), rsa.real("c")
P, Q = rsa.rate("p"), rsa.rate("q")
SCALE = {"some": ["few", "every"], "all": ["every"]}
MOSTLY_ALL = {"every": {"all": 80, "some": 20}}
RISE = 3.841458820694124 / 2  # half the 95% point of chi-squared with one degree of freedom


def make_speaker(alpha=ALPHA, **options):
    """S1(all | every) has the odds (2 / exp(cost)) ** alpha."""
    return rsa.Model(SCALE, alpha=alpha, **options).speaker(1)


def compute_binomial_likelihood(probability, successes, failures):
    return successes * log(probability) + failures * log(1 - probability)


def compute_binomial_deficit(probability, successes, failures):
    """Return how far the log-likelihood at `probability` is below its maximum."""
    maximum = compute_binomial_likelihood(successes / (successes + failures), successes, failures)
    return maximum - compute_binomial_likelihood(probability, successes, failures)


def get_statuses(result):
    return {name: estimate.status for name, estimate in result.estimates.items()}


def test_likelihood_is_exact():
    likelihood = log_likelihood(make_speaker(), MOSTLY_ALL)
    assert likelihood.subs({ALPHA: 1}) == 80 * sympy.log(2) - 100 * sympy.log(3)
    assert likelihood.diff(ALPHA).subs({ALPHA: 2}) == 0


def test_lapse_is_uniform_over_outcomes():
    likelihood = log_likelihood(
        make_speaker(), {"few": {"all": Fraction(1, 2), "some": 0}}, lapse=0.1
    )
    assert float(likelihood) == approx(log(0.05) / 2)


@pytest.mark.parametrize("scale", [1, 10**7])
def test_interval_ends_at_the_chi_squared_threshold(scale):
    successes, failures = 80 * scale, 20 * scale
    result = fit(make_speaker(), {"every": {"all": successes, "some": failures}})
    value, low, high, status = result.estimates["alpha"]
    assert (value, status) == (approx(2), "interior")
    assert result.log_likelihood == approx(
        compute_binomial_likelihood(0.8, successes, failures), rel=1e-12
    )
    assert low < 2 < high
    for end in (low, high):
        deficit = compute_binomial_deficit(1 / (1 + 2**-end), successes, failures)
        assert deficit == approx(RISE, abs=1e-3)
    assert result.bic == approx(log(successes + failures) - 2 * result.log_likelihood)


def test_perfect_speaker_has_infinite_rationality():
    result = fit(make_speaker(), {"every": {"all": 50}})
    low = -log2(exp(RISE / 50) - 1)
    assert result.estimates["alpha"] == (inf, approx(low), inf, "boundary")
    assert "alpha is on a boundary" in str(result)


def test_speaker_below_chance_has_zero_rationality():
    result = fit(make_speaker(), {"every": {"all": 40, "some": 60}})
    value, low, _, status = result.estimates["alpha"]
    assert (value, low, status) == (0, 0, "boundary")


def test_optimum_near_boundary_is_interior():
    result = fit(make_speaker(), {"every": {"all": 5005, "some": 4995}})
    assert result.estimates["alpha"][::3] == (approx(log2(5005 / 4995), rel=1e-3), "interior")


def test_two_parameters_on_boundaries():
    result = fit(make_speaker(), {"every": {"all": 50}}, lapse=True)
    assert result.values == {"alpha": inf, "lapse": 0}


def test_where_narrows_the_range():
    assert fit(make_speaker(), MOSTLY_ALL, where={ALPHA: (0, 1)}).estimates["alpha"].value == 1


def make_simplex_listener():
    return rsa.Model({"w": list("abc")}, prior={"a": P, "b": Q, "c": 1 - P - Q}).listener(0)


def test_profiles_within_a_constraint():
    result = fit(make_simplex_listener(), {"w": {"a": 20, "b": 30, "c": 50}})
    assert result.values == approx({"p": 0.2, "q": 0.3}, abs=1e-6)
    for end in result.estimates["p"][1:3]:  # a multinomial's profile is a binomial
        assert compute_binomial_deficit(end, 20, 80) == approx(RISE, abs=1e-5)


def test_optimum_on_constraint_is_boundary():
    result = fit(make_simplex_listener(), {"w": {"a": 20, "b": 30}})
    assert result.values == approx({"p": 0.4, "q": 0.6}, abs=1e-5)
    assert get_statuses(result) == {"p": "boundary", "q": "boundary"}
    assert "-p - q + 1 = 0" in str(result)


@pytest.mark.parametrize(
    ("table", "lapse"),
    [(make_speaker(ALPHA * K), 0), (make_speaker(cost={"all": COST}), 0), (make_speaker(), True)],
    ids=["product", "cost", "lapse"],
)
def test_only_a_combination_is_identified(table, lapse):
    result = fit(table, MOSTLY_ALL, lapse=lapse)
    assert list(result.values.values()) == [None, None]
    assert result.estimates["alpha"].high == inf
    assert "only a combination" in str(result)
    at_point = log_likelihood(table, MOSTLY_ALL, lapse=lapse).subs(result.point)
    assert float(at_point) == approx(compute_binomial_likelihood(0.8, 80, 20))


def test_identified_parameter_beside_unidentified_pair():
    counts = MOSTLY_ALL | {"few": {"all": 5, "some": 95}}
    result = fit(make_speaker(ALPHA * K), counts, lapse=True)
    assert result.values == {"alpha": None, "k": None, "lapse": approx(0.1, abs=1e-5)}


def test_unused_parameter_is_unidentified():
    result = fit(make_speaker(), {"few": {"some": 10}})
    assert result.estimates["alpha"] == (None, 0, inf, "unidentified")
    assert (result.size, result.log_likelihood) == (0, 0)


def test_two_equal_optima_are_unidentified():
    result = fit(make_speaker(1, cost={"all": COST**2}), {"every": {"all": 20, "some": 80}})
    assert get_statuses(result) == {"c": "unidentified"}
    assert "gap" in str(result)


def test_distant_global_optimum_is_found():
    cost = (COST**2 + Fraction(1, 10)) * (COST - 9) ** 2 / 50
    result = fit(make_speaker(1, cost={"all": cost}), {"every": {"all": 7000, "some": 3000}})
    assert result.values["c"] == approx(9, abs=1e-4)


def test_deep_recursion_keeps_its_accuracy():
    # With synonyms alone the listener keeps the prior at every depth. Floats drift away from it.
    # Their truths are equal in value but not in form, or simplification would remove the recursion.
    lexicon = {"x": {"a": 1, "b": 1}, "y": {"a": 0.3, "b": 0.3}, "z": {"a": 0.7, "b": 0.7}}
    cost = {"x": 1, "y": 2, "z": 5}
    model = rsa.Model(lexicon, prior={"a": P, "b": 1 - P}, cost=cost, alpha=3)
    result = fit(model.listener(40), {"z": {"a": 70, "b": 30}})
    assert result.values["p"] == approx(0.7)
    for end in result.estimates["p"][1:3]:
        assert compute_binomial_deficit(end, 70, 30) == approx(RISE, abs=1e-4)


def test_parameter_without_effect_at_a_boundary_is_unidentified():
    # With α → ∞ the speaker always picks the truest word, however slightly truer it is.
    lexicon = {"u": {"a": P, "b": 1 - P}, "v": {"a": 1 - P, "b": P}}
    table = rsa.Model(lexicon, alpha=ALPHA).speaker(1)
    assert fit(table, {"a": {"u": 20}, "b": {"v": 20}}).values["p"] is None


def test_optimum_at_kink_is_found():
    first, second = (rsa.factor(rsa.real(name)).sum() for name in "xy")
    assert fit(-abs(first - 2) - abs(first + second)).values == approx({"x": 2, "y": -2})


def test_infinite_bare_log_likelihood_is_rejected():
    with pytest.raises(rsa.UndefinedError, match="rate of guessing"):
        fit(make_speaker().p("all", given="few").log())


def fit_with_a_cost(all_count, some_count, rare_count, common_count):
    """The odds of "rare" are 3 ** alpha, which separates alpha from the cost of "all"."""
    size_speaker = rsa.papers.size_principle({"rare": 1, "common": 3}, ALPHA).speaker(1)
    return fit(
        [
            (make_speaker(cost={"all": COST}), {"every": {"all": all_count, "some": some_count}}),
            (size_speaker, {"target": {"rare": rare_count, "common": common_count}}),
        ]
    )


def test_rationality_vanishes_as_a_cost_grows():
    result = fit_with_a_cost(20, 80, 40, 60)
    assert result.values == {"alpha": 0, "c": inf}
    assert result.log_likelihood == approx(
        compute_binomial_likelihood(0.2, 20, 80) + 100 * log(0.5)
    )
    assert "go to their ends together" in str(result)


def test_cost_is_unbounded_where_rationality_may_vanish():
    # As α → 0 with α × cost → 0, both tasks have even odds, which these counts accept.
    assert fit_with_a_cost(35, 34, 32, 34).estimates["c"][1:3] == (-inf, inf)


def test_unbounded_ridge_has_open_interval():
    # Any large alpha fits, with a cost ever nearer log 2.
    result = fit_with_a_cost(80, 20, 30, 0)
    assert result.estimates["alpha"].high == inf
    assert result.estimates["alpha"].status != "interior"
    assert result.estimates["c"].high == approx(log(2), abs=1e-4)


@pytest.mark.parametrize("sign", [1, -1000])
def test_interval_that_ends_at_zero_on_a_ridge_is_exact(sign):
    # For two synonyms only α × cost = log 4 is identified, so the cost tends to 0 as α → ∞.
    model = rsa.Model({"a": ["m"], "b": ["m"]}, alpha=ALPHA, cost={"a": sign * COST})
    estimate = fit(model.speaker(1), {"m": {"a": 20, "b": 80}}).estimates["c"]
    assert estimate[1:3] == ((0, inf) if sign > 0 else (-inf, 0))


@pytest.mark.parametrize("seed", range(4))
def test_fit_and_intervals_agree_with_grid_search(seed):
    random = Random(seed)
    counts = [random.randint(1, 40) for _ in range(4)]

    def compute_expected(alpha, cost):
        first = compute_binomial_likelihood(1 / (1 + (2 / exp(cost)) ** -alpha), *counts[:2])
        return first + compute_binomial_likelihood(1 / (1 + 3**-alpha), *counts[2:])

    result = fit_with_a_cost(*counts)
    for point in ((alpha / 10, cost / 5) for alpha in range(1, 40) for cost in range(-20, 20)):
        deficit = result.log_likelihood - compute_expected(*point)
        assert deficit > -1e-6
        if deficit < RISE:
            for name, value in zip(["alpha", "c"], point):
                assert result.estimates[name].low <= value <= result.estimates[name].high


def test_learner_counts_have_no_condition():
    result = fit(rsa.papers.bet(1, 3, ALPHA), {"red": 90, "circle": 10})
    assert result.values["alpha"] == approx(2)


def test_conditions_with_several_variables():
    listener = rsa.papers.scalar_stress().listener(1)
    likelihood = log_likelihood(listener, {("passed", "stressed"): {"aced": 3}})
    probability = listener.p("aced", given={"utterance": "passed", "prosody": "stressed"})
    assert float(likelihood) == approx(3 * log(probability))


@pytest.mark.parametrize("call", [fit, log_likelihood])
def test_error_names_impossible_response(call):
    with pytest.raises(rsa.UndefinedError, match=r"'all' given 'few' \(count 5\).*lapse=True"):
        call(make_speaker(), {"few": {"all": 5, "some": 20}})


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ({"evry": {"all": 1}}, {}, "Did you mean 'every'"),
        ({"every": {"al": 0}}, {}, "Did you mean 'all'"),
        ({"every": {"all": -1}}, {}, "not negative"),
        ({"every": {"all": float("nan")}}, {}, "not a finite number"),
        ({"every": {"all": 0}}, {}, "no response"),
        ({"every": 3}, {}, "must be a dict"),
        (MOSTLY_ALL, {"lapse": 1}, "lapse=True"),
        (MOSTLY_ALL, {"level": 95}, "0.95"),
    ],
)
def test_invalid_input_is_rejected(counts, options, message):
    with pytest.raises(rsa.ModelError, match=message):
        fit(make_speaker(), counts, **options)


def test_model_is_rejected_as_table():
    with pytest.raises(rsa.ModelError, match=r"model.listener\(depth\)"):
        fit(rsa.Model(SCALE), MOSTLY_ALL)


def test_fit_raises_when_over_budget():
    with rsa.budget(1e-5), pytest.raises(rsa.TooLargeError):
        fit(make_speaker(), MOSTLY_ALL)


def test_comparison_penalizes_parameters():
    models = {"free": make_speaker(), "one": make_speaker(1), "two": make_speaker(2)}
    result = compare(models, MOSTLY_ALL)
    assert list(result.fits) == ["two", "free", "one"]
    assert result.fits["one"].aic == approx(-2 * compute_binomial_likelihood(2 / 3, 80, 20))
    assert log(result.weights["two"] / result.weights["free"]) == approx(1)


def test_comparison_needs_the_same_responses():
    fits = {
        "a": fit(make_speaker(), MOSTLY_ALL),
        "b": fit(make_speaker(), {"every": {"all": 8, "some": 2}}),
    }
    with pytest.raises(rsa.ModelError, match="different responses"):
        compare(fits)


def test_comparison_names_the_model_that_fails():
    with pytest.raises(rsa.UndefinedError, match="the model 'strict'"):
        compare({"strict": make_speaker()}, {"few": {"all": 1}})


def test_missing_numpy_raises_import_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(ImportError, match="pip install scipy"):
        fit(make_speaker(), MOSTLY_ALL)


def test_estimate_does_not_depend_on_the_search_bounds():
    # At a small ε the odds of "all" are 2^α given "every", and about (2ε)^α given "few".
    # Even odds are the best for "every", so no positive α is the maximum.
    noisy = make_speaker(noise=rsa.confusion(P))
    result = fit(noisy, {"every": {"all": 8, "some": 12}, "few": {"all": 2, "some": 18}})
    assert result.values["alpha"] is None


def test_value_that_drifts_along_a_ridge_is_unidentified():
    # The best fit has α → ∞ as the noise goes to 1/2, so no one noise rate is the optimum.
    counts = {"every": {"all": 120, "some": 30}, "few": {"all": 12, "some": 180}}
    assert fit(make_speaker(noise=rsa.confusion(P)), counts).values["p"] is None


def make_overspecifier(cost, is_colour_enough, shared_count):
    """One feature separates the target from three others, and some of them share its second one."""
    colour, size = rsa.rate("colour"), rsa.rate("size")
    objects = {"target": (True, True)} | {
        n: (False, n < shared_count) if is_colour_enough else (n < shared_count, False)
        for n in range(3)
    }
    by_colour = {name: colour if has else 1 - colour for name, (has, _) in objects.items()}
    by_size = {name: size if has else 1 - size for name, (_, has) in objects.items()}
    both = {name: by_colour[name] * by_size[name] for name in objects}
    lexicon = {"colour": by_colour, "size": by_size, "both": both}
    return rsa.Model(lexicon, alpha=ALPHA, cost={"both": cost}).speaker(1)


@pytest.mark.parametrize("cost", [COST, rsa.positive("c")], ids=["real", "positive"])
def test_ridge_has_no_interior_optimum(cost):
    # The likelihood rises monotonically as α → ∞, with α × (1 − size) and α × cost constant.
    counts_by_context = {
        (True, 1): (5, 0, 0),
        (False, 1): (0, 1, 4),
        (False, 2): (0, 2, 3),
        (False, 3): (0, 5, 0),
    }
    parts = [
        (
            make_overspecifier(cost, *context),
            {"target": dict(zip(["colour", "size", "both"], counts))},
        )
        for context, counts in counts_by_context.items()
    ]
    result = fit(parts)
    assert result.values["alpha"] in (inf, None)
    assert "interior" not in get_statuses(result).values()


def test_point_substitutes_into_each_table():
    # A lapse of 1/10 explains "few", and then 0.9 × 5/6 + 0.05 = 0.8 explains "every".
    counts = MOSTLY_ALL | {"few": {"all": 5, "some": 95}}
    point = fit(make_speaker(), counts, lapse=True).point
    assert float(make_speaker().subs(point).p("all", given="every")) == approx(5 / 6)
    parts = [(make_speaker(), MOSTLY_ALL), (make_speaker(K), {"every": {"all": 8, "some": 1}})]
    point = fit(parts).point
    assert float(make_speaker(K).p("all", given="every").subs(point)) == approx(8 / 9)


def test_tie_prints_no_negative_zero():
    tied = {"plain": make_speaker(), "scaled": make_speaker(3 * K), "root": make_speaker(K**2)}
    assert "-0.0" not in str(compare(tied, MOSTLY_ALL))
    assert "-0.0" not in str(fit(make_speaker(), {"every": {"all": 50}}))
