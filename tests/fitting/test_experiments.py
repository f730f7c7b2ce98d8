import sys
from math import inf
from random import Random

import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats
from sympy import Rational

import exactrsa as rsa
from derivations import betting, production
from exactrsa.experiments import (
    analyse_bets,
    analyse_production,
    pearson,
    read_bets,
    read_corpus,
    read_frequencies,
    spearman,
)

TRIALS = "n_target_feature,n_other_feature,bet_target,include\n1,2,70,TRUE\n"
BALLS = {"a": "red striped ball", "b": "red ball", "c": "blue ball"}
DESCRIPTIONS = [("a", "Striped, red."), ("a", "the striped one"), ("c", "blue ball")]


@pytest.fixture
def write_csv(tmp_path):
    def write_file(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return write_file


def test_correlations_agree_with_scipy():
    random = Random(0)
    xs, ys = ([random.randint(0, 5) for _ in range(40)] for _ in range(2))
    assert pearson(xs, ys) == approx(stats.pearsonr(xs, ys)[0])
    assert spearman(xs, ys) == approx(stats.spearmanr(xs, ys)[0])


def test_correlation_needs_variation_and_three_points():
    assert pearson([0.1] * 3, [1, 2, 3]) is None
    assert pearson([1, 2], [1, 2]) is None


def test_bets_that_follow_eq_12_at_alpha_two():
    bets = analyse_bets({(1, 1): 50, (1, 2): 80, (1, 3): 90, (2, 1): 20})
    assert list(bets.predictions.values()) == [50, Rational(200, 3), 75, Rational(100, 3)]
    assert (bets.alpha, bets.spearman) == (approx(2), approx(1))


@pytest.mark.parametrize(
    ("means", "alpha"), [({(1, 2): 100}, inf), ({(1, 2): 40}, 0), ({(2, 2): 55}, None)]
)
def test_alpha_on_boundary_or_unidentified(means, alpha):
    assert analyse_bets(means).alpha == alpha


def test_bootstrap_is_seeded_and_ignores_order():
    bets = [Random(n).uniform(0, 100) for n in range(50)]
    first, reordered, reseeded = (
        analyse_bets({(1, 2): values}, seed=seed).intervals
        for values, seed in ((bets, 0), (bets[::-1], 0), (bets, 1))
    )
    assert first == reordered != reseeded


def test_bootstrap_of_binary_bets_is_binomial():
    interval = analyse_bets({(1, 2): [100] * 70 + [0] * 30}).intervals[1, 2]
    assert interval == approx(stats.binom.interval(0.95, 100, 0.7), abs=1)


@pytest.mark.parametrize(("bets", "text"), [([2.67, 2.68], "2.68"), ([66.66, 66.67], "66.66")])
def test_mean_is_rounded_in_decimal(bets, text):  # a tie goes to the even digit
    assert analyse_bets({(1, 2): bets}).records()[0]["mean bet"] == text


def test_proportions_need_their_stake():
    with pytest.raises(rsa.ModelError, match="stake"):
        analyse_bets({(1, 2): [0.8]})
    assert analyse_bets({(1, 2): [0.8]}, stake=1).alpha == approx(2)


def test_excluded_trials_are_counted_and_not_read(write_csv):
    assert read_bets(write_csv(TRIALS + "1,2,NA,FALSE\n")) == ({(1, 2): [70]}, 1)
    assert read_bets(write_csv(TRIALS + "1,2,10,0\n"), include=False) == ({(1, 2): [70, 10]}, 0)


@pytest.mark.parametrize("row", ["1,2,NA,1", "1,2,101,1", "0,2,50,1", "1.5,2,50,1", "1,2,50,NA"])
def test_invalid_trial_error_has_line_number(write_csv, row):
    with pytest.raises(rsa.ModelError, match="line 3"):
        read_bets(write_csv(TRIALS + row))


def test_unused_tags_are_excluded_after_normalization():
    result = analyse_production(BALLS, DESCRIPTIONS)
    assert result.points == [
        ("a", "red", approx(3 / 11), 0.5),  # 1/2 out of 1/2 + 1 + 1/3
        ("a", "striped", approx(6 / 11), 1),
        ("c", "blue", 0.75, 1),
        ("c", "ball", 0.25, 1),
    ]
    assert result.unused == 1


def test_frequency_multiplies_tag_weight():
    frequencies = {"Red": 1, "striped": 1, "blue": 2, "ball": 12}
    result = analyse_production(BALLS, DESCRIPTIONS, frequencies=frequencies)
    assert result.points[2].prediction == 1 / 3
    with pytest.raises(rsa.ModelError, match="no frequency for 'striped'"):
        analyse_production(BALLS, DESCRIPTIONS, frequencies={"red": 1})


def test_extensions_are_counted_within_a_context():
    objects = {(1, "a"): "red ball", (1, "b"): "ball", (2, "a"): "red"}
    assert analyse_production(objects, [((1, "a"), "red")]).points[0].prediction == approx(2 / 3)


@pytest.mark.parametrize(
    ("tag", "text", "is_used"),
    [
        ("red", "“RED”/blue", True),
        ("red", "red-and-white", True),
        ("red", "bored", False),
        ("cat", "the cat’s face", True),
        ("café", "cafe\u0301!", True),
        ("नीली", "नीली, गेंद", True),
        ("polka dot", "Polka-dot ball", True),
        ("polka dot", "a dot, polka", False),
        ("polka_dot", "a polka dot ball", True),
        ("o'clock", "six o’clock", True),
        ("hair_colour=dark", "hair_colour=dark_red", False),
        ("hair=dark", "(hair=dark)", True),
        ("hair=dark", "hair=fair skin=dark", False),
    ],
)
def test_tags_are_matched_in_free_text(tag, text, is_used):
    result = analyse_production({"a": [tag]}, [("a", text)], keep_unused=True)
    assert result.points[0].share == is_used


def test_groups_partition_the_points():
    result = analyse_production(BALLS, DESCRIPTIONS, groups={"b": ["b*"]})
    assert [row["points"] for row in result.records()] == [4, 2, 2]
    with pytest.raises(rsa.ModelError, match="No tag is in the group 'colours'"):
        analyse_production(BALLS, DESCRIPTIONS, groups={"colours": ["mauve"]})


def test_tags_of_several_words_need_a_separator(write_csv):
    files = write_csv('object,tags\na,"red, polka dot"\n'), write_csv("object,description\na,red\n")
    with pytest.raises(rsa.ModelError, match="line 2.*'polka dot' could be one tag or several"):
        read_corpus(*files)
    assert read_corpus(*files, separator=",").objects == {"a": ["red", "polka dot"]}


@pytest.mark.parametrize(
    ("objects", "descriptions", "message"),
    [
        ("a,red\na,blue", "a,red", "line 3.*listed twice"),
        ("a,['red']", "a,red", "line 2.*without brackets"),
        ('a,ball\nb,"c(""red"", ""ball"")"', "a,ball", "line 3.*without brackets"),
        ("a,t.v.\nb,red ball.", "b,red ball", "line 3.*full stop"),
        ("a,red", "b,red", "line 2.*Unknown object 'b'"),
        ("-,\na,red", "a,red", "line 2: this row holds units"),
        ("(id),[words]\na,red", "a,red", "line 2: this row holds units"),
        ("a,red", "a,NA", "line 2.*blank or NA"),
    ],
)
def test_invalid_corpus_is_rejected(write_csv, objects, descriptions, message):
    with pytest.raises(rsa.ModelError, match=message):
        read_corpus(
            write_csv(f"object,tags\n{objects}"), write_csv(f"object,description\n{descriptions}")
        )


def test_tag_does_not_match_inside_longer_tag():
    result = analyse_production({"a": "dark_red dark_red_hair"}, [("a", "dark_red_hair")])
    assert [point.tag for point in result.points] == ["dark_red_hair"]


def test_inconsistent_context_spelling_is_rejected(write_csv):
    objects = write_csv("context,object,tags\nA,1,red ball\na,2,ball\n")
    with pytest.raises(rsa.ModelError, match="line 3.*same context as 'A'"):
        read_corpus(objects, write_csv("context,object,description\nA,1,red\n"))


def test_object_names_are_normalized(write_csv):
    files = (
        write_csv("object,tags\n1,red\nB,red\n"),
        write_csv("object,description\n1.0,red\nb,red\n"),
    )
    assert read_corpus(*files).descriptions == [("1", "red"), ("B", "red")]


def test_frequencies_are_positive(write_csv):
    assert read_frequencies(write_csv("tag,frequency\nRed,12\n")) == {"red": 12}
    with pytest.raises(rsa.ModelError, match="line 2.*positive"):
        read_frequencies(write_csv("tag,frequency\nred,0\n"))


def test_bets_plot_shows_each_mean():
    ax = analyse_bets({(1, 1): [40, 60], (1, 3): [70, 90]}).plot(Figure().subplots())
    assert ax.lines[-1].get_xydata().tolist() == [[50, 50], [75, 80]]


@pytest.mark.parametrize(
    ("script", "credit"), [(betting, "Frank & Goodman (2014)"), (production, "is made up")]
)
@pytest.mark.parametrize("has_extras", [True, False])
def test_scripts_run_without_input_files(script, credit, has_extras, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["script", "--plot", "plot.svg"])
    for module in () if has_extras else ("matplotlib", "numpy", "scipy.optimize"):
        monkeypatch.setitem(sys.modules, module, None)
    script.main()
    output = " ".join(capsys.readouterr().out.split())
    assert credit in output and "cannot be reproduced" in output and "Pearson r = 0." in output
    assert (tmp_path / "plot.svg").exists() == has_extras


def test_bets_with_a_missing_value_are_dropped_on_request(tmp_path):
    path = tmp_path / "bets.csv"
    path.write_text("n_target_feature,n_other_feature,bet_target\n1,2,60\n1,2,NaN\n,3,70\n")
    assert read_bets(path, drop=True) == ({(1, 2): [60]}, 2)
