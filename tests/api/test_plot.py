import io
import math
import subprocess
import sys

import pytest

import exactrsa as rsa
from exactrsa import plot
from exactrsa.api.sweeps import sweep

matplotlib = pytest.importorskip("matplotlib")
from matplotlib.figure import Figure  # noqa: E402

alpha = rsa.positive("alpha")
LISTENER = rsa.Model({"some": ["few", "every"], "all": ["every"], "none": []}).listener(1)
MARKUP_LABELS = ["$5 or $6", "_hidden", r"$\bad{$"]


@pytest.fixture
def ax():
    return Figure().subplots()


def get_texts(artists):
    return [artist.get_text() for artist in artists]


def get_cells(ax):
    return ax.collections[0].get_array().tolist()


def test_curves_are_sorted_and_grouped(ax):
    game = rsa.papers.reference_game(alpha)
    records = sweep(
        lambda n: game.listener(n).p("blue square", given="blue"), {alpha: [2, 1]}, depths=[0, 1]
    )
    assert plot.curves(records, alpha, by="depth", ax=ax) is ax
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[1, 1 / 2], [2, 1 / 2]],
        [[1, 3 / 5], [2, 5 / 7]],
    ]
    assert get_texts(ax.get_legend().get_texts()) == ["depth = 0", "depth = 1"]
    assert ax.get_xlabel() == "α"


def test_undefined_point_is_nan(ax):
    plot.curves([{"x": 0, "y": None}, {"x": 1, "y": 0.5}], "x", ax=ax)
    assert math.isnan(ax.lines[0].get_ydata()[0])


def test_close_values_get_different_labels(ax):
    plot.curves([{"x": 0, "y": 1, "k": k} for k in (1.0001, 1.0002)], "x", by="k", ax=ax)
    assert get_texts(ax.get_legend().get_texts()) == ["k = 1.0001", "k = 1.0002"]


def test_bars_have_the_heights_of_the_table(ax):
    plot.bars(LISTENER, ax=ax)
    few, every = ([bar.get_height() for bar in group] for group in ax.containers)
    assert (few[:2], every[:2]) == ([3 / 4, 0], [1 / 4, 1])
    assert math.isnan(few[2])
    assert get_texts(ax.get_xticklabels()) == ["some", "all", "none (undefined)"]


def test_heatmap_has_the_cells_of_the_table(ax):
    plot.heatmap(LISTENER, ax=ax)
    assert get_cells(ax) == [[3 / 4, 1 / 4], [0, 1], [None, None]]
    assert get_texts(ax.get_xticklabels()) == ["few", "every"]
    assert ax.yaxis_inverted()


def test_heatmap_marks_entry_near_one_as_approximate(ax):
    plot.heatmap(rsa.Model({"a": {"x": 9999, "y": 1}}).listener(0), ax=ax)
    assert get_texts(ax.texts) == ["≈1", "0.0001"]


@pytest.mark.parametrize(
    ("rationality", "complement"), [(80, "8e-25"), (2000, "9e-603")]
)  # 1/(2^α + 2)
def test_heatmap_annotations_exceed_float_precision(ax, rationality, complement):
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=rationality)
    plot.heatmap(model.listener(1), ax=ax)
    assert get_texts(ax.texts) == ["≈1", complement, "0", "1"]


def test_tick_labels_are_correctly_rounded(ax):
    plot.surface([{"x": x, "y": 0, "value": 0.5} for x in (0.5, 0.99999, 1234.0)], "x", "y", ax=ax)
    assert get_texts(ax.get_xticklabels()) == ["0.5", "1.00", "1234"]


def test_infinite_depth_is_horizontal_line_or_separate_curve(ax):
    records = [{"depth": 0, "x": 1, "p": 0.5}, {"depth": float("inf"), "x": 1, "p": 0.75}]
    plot.curves(records, "depth", "p", ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 0.5]]
    assert ax.collections[0].get_segments()[0][:, 1].tolist() == [0.75, 0.75]
    assert ax.get_ylim()[1] >= 0.75
    plot.curves(records, "x", "p", by="depth", ax=ax)
    assert get_texts(ax.get_legend().get_texts())[-1] == "depth = ∞"


def test_later_call_extends_legend(ax):
    ax.axhline(0)
    plot.curves([{"x": 0, "a": 1, "b": 2}], "x", ax=ax)
    plot.curves([{"x": 0, "c": 3}], "x", ax=ax)
    assert (
        get_texts(ax.get_legend().get_texts())
        == get_texts(ax.legend().get_texts())
        == ["a", "b", "c"]
    )
    assert ax.get_ylabel() == ""


def test_surface_masks_missing_cells_and_centers_signed_values(ax):
    records = [{"x": 2, "y": 0, "value": -1}, {"x": 1, "y": 0, "value": 3}]
    plot.surface([*records, {"x": 1, "y": 5, "value": 0}], "x", "y", ax=ax)
    assert get_cells(ax) == [[3, -1], [0, None]]
    assert ax.collections[0].get_clim() == (-3, 3)


def draw_markup_labels(kind, ax):
    if kind == "curves":
        plot.curves([dict.fromkeys(["$x$", *MARKUP_LABELS], n) for n in (0, 1)], "$x$", ax=ax)
    else:
        getattr(plot, kind)(
            rsa.Model(dict.fromkeys(MARKUP_LABELS, MARKUP_LABELS)).listener(0), ax=ax
        )


@pytest.mark.parametrize("kind", ["curves", "bars", "heatmap"])
def test_labels_are_not_parsed_as_markup(kind, ax):
    draw_markup_labels(kind, ax)
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    for label in MARKUP_LABELS:
        assert svg.getvalue().count(f">{label}</text>") == (1 if kind == "curves" else 2)


def test_new_figure_is_created_without_ax():
    from matplotlib import pyplot

    figure = plot.heatmap(LISTENER).figure
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)


CONFLICTING_RECORDS = [{"x": 0, "y": 0, "value": value} for value in (1, 2)]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: plot.curves(CONFLICTING_RECORDS, "x"), "by="),
        (lambda: plot.surface(CONFLICTING_RECORDS, "x", "y"), "two parameters"),
        (lambda: plot.curves(CONFLICTING_RECORDS, "x", "valeu"), "Did you mean 'value'"),
        (lambda: plot.curves([], "x"), "one or more"),
        (lambda: plot.curves(LISTENER, "x"), "bars"),
        (lambda: plot.curves([{"x": 1}], "x"), "nothing to draw"),
        (lambda: plot.surface([{"x": "a", "y": 1, "value": 1}], "x", "y"), "not a number"),
        (lambda: plot.bars(CONFLICTING_RECORDS), "curves"),
        (lambda: plot.heatmap(rsa.papers.reference_game(alpha).listener(1)), "alpha.*subs"),
    ],
)
def test_invalid_argument_raises_model_error(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call()


def test_too_many_bars_are_refused():
    with pytest.raises(rsa.TooLargeError, match="2,500 bars"):
        plot.bars(rsa.Model({n: [n] for n in range(50)}).listener(0))


def test_matplotlib_is_only_needed_to_draw():
    code = (
        "import sys; sys.modules['matplotlib'] = None; from exactrsa import papers, plot;"
        "plot.bars(papers.bet())"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install matplotlib" in result.stderr


def test_heatmap_marks_an_entry_that_rounds_to_one_as_a_float(ax):
    # L1(every | some) = 1/(2**5000 + 2), which underflows a float.
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=5000)
    assert get_texts(plot.heatmap(model.listener(1), ax=ax).texts) == ["≈1", "7e-1506", "0", "1"]
