"""Likelihoods of the user's own, ratings, mixtures of people, and what a fit predicts."""

import io
import pickle
import re
import sys
from math import inf, log, log2, pi, sqrt
from pathlib import Path

import numpy
import pandas
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.stats import norm

import exactrsa as rsa
from exactrsa.experiments import analyse_bets, analyse_production
from exactrsa.fitting import Ratings

ALPHA, COST, P, Q = rsa.positive("alpha"), rsa.real("c"), rsa.rate("p"), rsa.rate("q")
SCALE = {"some": ["few", "every"], "all": ["every"]}
MODEL, PLAIN = rsa.Model(SCALE, alpha=ALPHA), rsa.Model(SCALE)
FEW = MODEL.listener(1).p("few", given="some")
LAPSE_COUNTS = {"every": {"all": 80, "some": 20}, "few": {"all": 5, "some": 95}}


def find_minimum(loss, start):
    return minimize(loss, start, method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-11})


def test_mixture_of_depths_over_trials():
    mixed = P * PLAIN.listener(1) + (1 - P) * PLAIN.listener(0)  # 3/4 and 1/2 make 3/5 at 2/5
    counts = {"some": {"few": 60, "every": 40}}
    assert rsa.fit(mixed.normalize("meaning"), counts).values == approx({"p": 0.4})
    few = mixed.at(utterance="some", meaning="few")
    bare = rsa.fit(60 * few.log() + 40 * (1 - few).log())
    assert (bare.values, bare.bic, bare.size) == (approx({"p": 0.4}), None, 1)
    assert "BIC" not in str(bare)
    assert rsa.compare({"bare": bare, "literal": PLAIN.listener(0)}, counts).best == "bare"


def test_least_squares_as_a_quantity_and_as_ratings():
    ratings = [0.7, 0.8, 0.9]
    assert rsa.fit(-sum((FEW - x) ** 2 for x in ratings)).values == approx({"alpha": log2(3)})
    result = rsa.fit(FEW, Ratings(ratings))
    assert result.values == approx({"alpha": log2(3), "sd": sqrt(0.02 / 3)})
    assert result.log_likelihood == approx(-1.5 * (1 + log(2 * pi * 0.02 / 3)))
    assert result.predictions()[0]["predicted"] == approx(0.8)


def test_censored_ratings_agree_with_scipy():
    uncensored = numpy.array([0.55, 0.7, 0.95, 0.8])

    def compute_loss(x):
        noise = norm(1 - 1 / (2 ** x[0] + 2), x[1])
        return -noise.logpdf(uncensored).sum() - noise.logcdf(0) - 3 * noise.logsf(1)

    rated = Ratings({"some": {"few": [*uncensored, 0, 1, 1, 1]}}, ends=(0, 1))
    result, expected = rsa.fit(MODEL.listener(1), rated), find_minimum(compute_loss, [2, 0.5])
    assert [result.values["alpha"], result.values["sd"]] == approx(expected.x, rel=1e-5)
    assert result.log_likelihood == approx(-expected.fun)


def test_float32_series_of_ratings_is_read_at_its_own_precision():
    series = pandas.Series([0.1], dtype=numpy.float32)
    assert rsa.log_likelihood(FEW, Ratings(series)) == rsa.log_likelihood(FEW, Ratings(["1/10"]))


@pytest.mark.parametrize(
    ("page", "make_instance"),
    [
        ("fitting", lambda: rsa.fit(FEW.log())),
        ("fitting", lambda: rsa.compare({"bare": FEW.log()})),
        ("experiments", lambda: analyse_bets({(1, 2): 60})),
        ("experiments", lambda: analyse_production({"a": "red"}, [("a", "red")])),
    ],
    ids=["Fit", "Comparison", "Bets", "Production"],
)
def test_public_members_are_documented(page, make_instance):
    text = (Path(__file__).parents[2] / f"docs/{page}.md").read_text(encoding="utf-8")
    members = {name for name in dir(make_instance()) if not name.startswith("_")}
    assert members <= set(re.findall(r"`(\w+)[`(]", text))


def test_censored_outlier_does_not_underflow():
    likelihood = rsa.log_likelihood(FEW, Ratings([0], ends=(0, 1), sd="1/100"))
    assert rsa.lambdify(ALPHA, likelihood)(1) == approx(norm.logcdf(-75))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rsa.fit(FEW, Ratings([70], ends=(0, 1))), "70 is not between the ends"),
        (lambda: rsa.fit(FEW, Ratings([0.5, float("nan")])), "not a finite number"),
        (lambda: rsa.fit(FEW, Ratings([0.5]), lapse=True), "ratings have none"),
        (lambda: Ratings([0.5], ends=(1, 0)), r"\(low, high\)"),
        (lambda: Ratings([0.5], sd=0), "sd=0"),
        (lambda: rsa.fit(FEW.log()).held_out(LAPSE_COUNTS), "no single table"),
        (lambda: rsa.fit(FEW.log(), lapse=True), "Mix the lapse"),
        (lambda: rsa.fit(FEW.log()).predictions(), "what was observed"),
        (lambda: rsa.fit(1 * MODEL.speaker(1) * 2, LAPSE_COUNTS), r"\.normalize\(\)"),
        (lambda: rsa.fit(PLAIN.speaker(1), {"few": {"some": 1}}).held_out(FEW), "not fitted"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call()


@pytest.mark.parametrize("group_sizes", [(6, 3, 3), (6, 6, 0)], ids=["inside", "on the constraint"])
def test_mixture_of_depths_over_participants(group_sizes):
    probabilities = numpy.array([1 / 2, 3 / 4, 5 / 6])  # of "few" given "some"
    few_counts = numpy.repeat([98, 149, 170], group_sizes)
    counts = {
        n: {"few": count, "every": 200 - count} for n, count in enumerate(few_counts.tolist())
    }
    listener = sum(
        rsa.factor({d: 1}, "depth", depth=range(3)) * PLAIN.listener(d) for d in range(3)
    )
    logs = rsa.factor(counts, "person", "meaning") * listener.at(utterance="some").log()
    share = rsa.factor({0: P, 1: Q, 2: 1 - P - Q}, "depth").normalize("depth")
    result = rsa.fit((share * logs.sum("meaning").exp()).sum("depth").log().sum("person"))
    successes = few_counts[:, None]
    likelihoods = probabilities**successes * (1 - probabilities) ** (200 - successes)
    shares = numpy.full(3, 1 / 3)
    for _ in range(500):  # the EM algorithm
        shares = (likelihoods * shares / (likelihoods @ shares)[:, None]).mean(0)
    assert result.values == approx({"p": shares[0], "q": shares[1]}, abs=1e-6)
    assert result.estimates["q"].status == ("interior" if group_sizes[2] else "boundary")


def test_many_contexts_as_one_factor_and_as_pairs_agree_with_numpy():
    random = numpy.random.default_rng(0)
    truth = random.uniform(0.05, 1, (600, 2, 3)).round(2)

    def compute_probabilities(x):
        weights = (truth[..., 0] / truth.sum(2) / numpy.exp([0, x[1]])) ** x[0]
        return weights / weights.sum(1, keepdims=True)

    def compute_loss(x):
        return -(counts * numpy.log(compute_probabilities(x))).sum()

    counts = random.multinomial(2, compute_probabilities([2, 0.3]))
    expected = find_minimum(compute_loss, [1, 0]).x
    lexicons = [{u: dict(enumerate(row)) for u, row in enumerate(context)} for context in truth]
    count_rows = [dict(enumerate(row)) for row in counts]
    literal = rsa.factor(dict(enumerate(lexicons)), "context", "word", "object").normalize("object")
    utility = literal.at(object=0).log() - rsa.factor({0: 0, 1: COST}, "word")
    models = (rsa.Model(lexicon, alpha=ALPHA, cost={1: COST}) for lexicon in lexicons)
    for result in (
        rsa.fit(utility.softmax("word", alpha=ALPHA), dict(enumerate(count_rows))),
        rsa.fit([(model.speaker(1), {0: row}) for model, row in zip(models, count_rows)]),
    ):
        assert [result.values["alpha"], result.values["c"]] == approx(expected, rel=1e-5)


def test_long_sum_of_quantities_is_fitted():
    total = sum(-((FEW - n / 4000) ** 2) for n in range(2200, 4201))  # their mean is 0.8
    assert rsa.fit(total).values == approx({"alpha": log2(3)})


def test_predictions_include_lapse():
    result = rsa.fit(
        MODEL.speaker(1), LAPSE_COUNTS, lapse=True
    )  # two parameters fit two shares exactly
    predicted = {(r["given"], r["response"]): r["predicted"] for r in result.predictions()}
    assert predicted == approx(
        {(g, r): LAPSE_COUNTS[g][r] / 100 for g in LAPSE_COUNTS for r in LAPSE_COUNTS[g]}
    )
    assert result.r_squared == approx(1)
    assert result.held_out({"few": {"all": 2}}) == approx(2 * log(0.05))
    assert result.held_out(MODEL.listener(0), {"all": {"few": 1}}) == approx(log(0.05))
    assert pickle.loads(pickle.dumps(result)).estimates == result.estimates


def test_predictions_on_boundary_include_unobserved_responses():
    result = rsa.fit(MODEL.speaker(1), {"every": {"all": 50}})
    records = [(r["response"], r["observed"], r["predicted"]) for r in result.predictions()]
    assert (result.values, records) == ({"alpha": inf}, [("some", 0, approx(0)), ("all", 1, 1)])


def test_predictions_of_several_tables_are_in_part_order():
    parts = [(MODEL.speaker(1), {"every": {"all": 8, "some": 2}}), (FEW, Ratings([0.7, 0.9]))]
    records = [(r["part"], r["response"], r["observed"]) for r in rsa.fit(parts).predictions()]
    assert records == [(1, "some", 0.2), (1, "all", 0.8), (2, None, 0.8)]


def test_r_squared_and_plot():
    result = rsa.fit(PLAIN.speaker(1), LAPSE_COUNTS | {"few": {"some": 9}})
    predicted, observed = [1 / 3, 2 / 3, 1, 0], [0.2, 0.8, 1, 0]
    assert result.r_squared == approx(numpy.corrcoef(predicted, observed)[0, 1] ** 2)
    figure = pytest.importorskip("matplotlib.figure").Figure()
    points = result.plot(figure.subplots()).lines[-1].get_xydata()
    assert points == approx(numpy.transpose([predicted, observed]))


def test_series_counts_and_dropped_rows():
    trials = pandas.DataFrame({"given": "every", "response": ["all"] * 8 + ["some"] * 2 + [None]})
    assert rsa.fit(MODEL.speaker(1), trials.value_counts()).values == approx({"alpha": 2})
    counts = rsa.read_counts(trials, MODEL.speaker(1), count=None, drop=True)
    assert "Rows dropped: 1 with a missing value." in str(rsa.fit(MODEL.speaker(1), counts))


def test_values_do_not_need_intervals(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.optimize", None)  # which only the intervals use
    result = rsa.fit(MODEL.speaker(1), LAPSE_COUNTS | {"few": {"some": 9}}, lapse=True)
    assert result.values == {"alpha": approx(2), "lapse": 0}
    with pytest.raises(ImportError, match="pip install scipy"):
        str(result)


def test_long_fit_shows_progress_in_terminal(monkeypatch):
    import tqdm

    bar, terminal = tqdm.tqdm, type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(tqdm, "tqdm", lambda **options: bar(**options | {"delay": 0}))
    monkeypatch.setattr(sys, "stderr", terminal)
    rsa.fit(FEW.log())
    assert "fitting" in terminal.getvalue()
