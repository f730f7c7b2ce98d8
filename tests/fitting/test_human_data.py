"""Published human data. Each expected value is from that data set's SOURCE.md."""

import os
import subprocess
import sys
from collections import defaultdict
from math import log2
from pathlib import Path
from statistics import fmean

import pytest
from pytest import approx

import exactrsa as rsa
from exactrsa import read_counts
from exactrsa.experiments import (
    analyse_bets,
    analyse_production,
    pearson,
    read_bets,
    read_corpus,
)
from exactrsa.fitting import fit
from exactrsa.io.records import read_records

ALPHA = rsa.positive("alpha")
SIX_DECIMALS, FOUR_DECIMALS = {"abs": 6e-7}, {"abs": 6e-5}


@pytest.fixture
def data_directory(reference):
    return reference / "data"


def run_script(name, working_directory, *arguments):
    command = [sys.executable, "-m", f"derivations.{name}", *arguments]
    root = str(Path(__file__).parents[2])
    process = subprocess.run(
        command,
        cwd=working_directory,
        env={**os.environ, "PYTHONPATH": root},
        capture_output=True,
        check=True,
    )
    return " ".join(process.stdout.decode().split())


def test_bets_of_frank_and_goodman_2014(data_directory):
    trials = read_bets(data_directory / "frank_goodman_2014/exp1_trials.csv")
    bets = analyse_bets(trials.bets)
    assert list(map(len, bets.trials.values())) == [194, 190, 194, 189]
    assert trials.excluded == 804 - 767
    assert list(bets.means.values()) == approx(
        [50.2165, 66.8158, 70.2938, 56.7196], **FOUR_DECIMALS
    )
    assert bets.pearson == approx(0.977890, **SIX_DECIMALS)
    assert bets.alpha == approx(0.8366, **FOUR_DECIMALS)
    low, high = bets.intervals[1, 3]
    assert (high - low) / 2 == approx(1.96 * 27.73 / 194**0.5, rel=0.05)


def test_betting_script_reports_correlation_and_alpha(data_directory, tmp_path):
    output = run_script("betting", tmp_path, data_directory / "frank_goodman_2014/exp1_trials.csv")
    assert "r = 0.9779" in output and "α = 0.8366" in output


def test_production_in_b5_ref(data_directory):
    corpus = read_corpus(
        data_directory / "b5_ref/objects.csv", data_directory / "b5_ref/descriptions.csv"
    )
    result = analyse_production(*corpus, groups={"colours": "hair.colour=* eye.colour=* skin=*"})
    assert [row["points"] for row in result.records()] == [260, 35, 225]
    assert list(result.correlations.values()) == approx(
        [0.247664, 0.124815, 0.260792], **SIX_DECIMALS
    )
    with_unused = analyse_production(*corpus, keep_unused=True)
    assert (len(with_unused.points), with_unused.pearson) == (324, approx(0.298161, **SIX_DECIMALS))


def test_production_script_reports_correlation(data_directory, tmp_path):
    files = data_directory / "b5_ref/objects.csv", data_directory / "b5_ref/descriptions.csv"
    assert "r = 0.2477" in run_script("production", tmp_path, *files)


def load_qing_franke(data_directory, task, **options):
    objects = {name: name.split("_") for name in ("blue_circle", "green_square", "blue_square")}
    model = rsa.reference_game(
        objects, alpha=ALPHA, literal_prior=dict.fromkeys(objects, 1), **options
    )
    table = getattr(model, task)(1)
    return table, read_counts(
        data_directory / "qing_franke_2015/counts.csv", table, only={"task": task}
    )


def test_speaker_of_qing_and_franke(data_directory):
    assert fit(*load_qing_franke(data_directory, "speaker")).values["alpha"] == approx(
        log2(254 / 34), **SIX_DECIMALS
    )


def test_listener_of_qing_and_franke_with_uniform_prior(data_directory):
    table, counts = listener = load_qing_franke(data_directory, "listener")
    estimate = fit(table, counts).estimates["alpha"]
    assert (estimate.value, estimate.status) == (0, "boundary")
    assert fit(table, {"blue": counts["blue"]}).values["alpha"] == approx(
        log2(33 / 13), **SIX_DECIMALS
    )
    joint = fit([load_qing_franke(data_directory, "speaker"), listener])
    assert joint.values["alpha"] == approx(1.4712, **FOUR_DECIMALS)


def test_listener_of_qing_and_franke_with_salience_prior(data_directory):
    rows = read_records(
        data_directory / "qing_franke_2015/counts.csv", ["task", "response", "count"]
    )
    prior = {
        r.read_required_text("response"): r.read_number("count")
        for r in rows
        if r.read_required_text("task") == "salience"
    }
    parts = [
        load_qing_franke(data_directory, task, prior=prior) for task in ("listener", "speaker")
    ]
    assert fit(parts[:1]).values["alpha"] == approx(2.4409, **FOUR_DECIMALS)
    assert fit(parts).values["alpha"] == approx(2.5963, **FOUR_DECIMALS)


def read_2012_trials(data_directory, task):
    rows = read_records(data_directory / f"frank_goodman_2012/{task}.csv", ["include"])
    return [row for row in rows if row.read_bool("include")]


def test_speaker_of_frank_and_goodman_2012(data_directory):
    bets = defaultdict(list)
    for row in read_2012_trials(data_directory, "speaker"):
        sizes = [int(row.read_number(f"num_objs{word}")) for word in (1, 2)]
        rarer = 1 if sizes[0] <= sizes[1] else 2
        bets[min(sizes), max(sizes)].append(row.read_number(f"bet_adj{rarer}"))
    speakers = [rsa.papers.size_principle({"rare": a, "common": b}).speaker(1) for a, b in bets]
    predictions = [speaker.p("rare", given="target") for speaker in speakers]
    assert pearson(predictions, map(fmean, bets.values())) == approx(0.979419, **SIX_DECIMALS)
    assert analyse_bets(bets).alpha == approx(1.5332, **FOUR_DECIMALS)


def average_by_trial_type(data_directory, task):
    """Return the mean likelihoods and mean bets, with objects sorted by falling likelihood."""
    groups = defaultdict(list)
    for row in read_2012_trials(data_directory, task):
        feature_indices = [
            ["color", "pattern", "shape"].index(row.read_required_text(f"feature{n}"))
            for n in (1, 2)
        ]
        objects = {
            n: [row.read_required_text(f"obj{n}").split()[index] for index in feature_indices]
            for n in (1, 2, 3)
        }
        speaker = rsa.reference_game(objects).speaker(1)
        probabilities = {
            n: float(speaker.p(row.read_required_text("adj1"), given=n)) for n in objects
        }
        order = sorted(objects, key=lambda n: -probabilities[n])
        first, second = (
            {n for n in objects if row.read_required_text(f"adj{i}") in objects[n]} for i in (1, 2)
        )
        kind = *sorted([len(first), len(second)]), first == second
        groups[kind].append(
            [probabilities[n] / sum(probabilities.values()) for n in order]
            + [row.read_number(f"bet_obj{n}") for n in order]
        )
    means = {kind: list(map(fmean, zip(*rows))) for kind, rows in groups.items()}
    return {kind: (row[:3], row[3:]) for kind, row in means.items()}


def test_listener_of_frank_and_goodman_2012(data_directory):
    salience, predictions, observed_bets = average_by_trial_type(data_directory, "salience"), [], []
    for kind, (likelihoods, bets) in average_by_trial_type(data_directory, "listener").items():
        # Bayes' rule on the pooled likelihoods: a literal listener for whom truth is graded.
        lexicon, prior = {"word": dict(enumerate(likelihoods))}, dict(enumerate(salience[kind][1]))
        listener = rsa.Model(lexicon, prior=prior).listener(0)
        predictions += [listener.p(index, given="word") for index in prior]
        observed_bets += bets
    assert len(observed_bets) == 21
    assert pearson(predictions, observed_bets) == approx(0.985393, **SIX_DECIMALS)


@pytest.mark.parametrize(("depth", "r"), list(enumerate([0.735737, 0.858152, 0.928187, 0.947265])))
def test_listeners_of_pragmods(data_directory, depth, r):
    games, conditions = defaultdict(dict), defaultdict(dict)
    for row in read_records(data_directory / "pragmods_2016/games.csv", ["matrix"]):
        games[row.read_required_text("matrix")][row.read_required_text("object")] = (
            row.read_optional_text("features") or ""
        )
    for row in read_records(data_directory / "pragmods_2016/listener_counts.csv", ["matrix"]):
        key = tuple(map(row.read_required_text, ["matrix", "query", "expt", "cond"]))
        conditions[key][row.read_required_text("object")] = row
    predictions, shares = [], []
    for (matrix, word, *_), rows in conditions.items():
        listener = rsa.reference_game(games[matrix]).listener(depth)
        # With flat priors below it, the last listener's prior just reweights its row.
        weights = {
            name: listener.p(name, given=word) * (row.read_number("prior_count") if depth else 1)
            for name, row in rows.items()
        }
        predictions += [weight / sum(weights.values()) for weight in weights.values()]
        shares += [row.read_number("count") / row.read_number("n") for row in rows.values()]
    assert len(shares) == 57
    assert pearson(predictions, shares) == approx(r, **SIX_DECIMALS)
