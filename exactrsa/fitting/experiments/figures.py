"""Plots of observations against the model's predictions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, linear_regression

lazy from matplotlib.axes import Axes
lazy from matplotlib.lines import Line2D

from exactrsa.api.plot_style import (
    COLOR_PALETTE,
    MARKERS,
    add_legend,
    get_cyclic_item,
    get_or_create_axes,
)

_MAX_LABEL_COUNT = 8  # more conditions than this are too crowded to name


def _draw_regression_line(
    ax: Axes, xs: Sequence[float], ys: Sequence[float], color: str
) -> list[Line2D]:
    if len(set(xs)) < 2:
        return []
    slope, intercept = linear_regression(xs, ys)
    ends = [min(xs), max(xs)]
    return ax.plot(ends, [intercept + slope * x for x in ends], color=color, linewidth=1.2)


def _label_axes(ax: Axes, x_label: str, y_label: str) -> Axes:
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _annotate_point(ax: Axes, text: str, x: float, y: float) -> None:
    """Put the text on the side of the point that is away from the diagonal."""
    offset, alignment = ((-4, 4), "right") if y > x else ((5, -9), "left")
    ax.annotate(text, (x, y), offset, textcoords="offset points", size="small", ha=alignment)


def draw_bets(
    means: Mapping[tuple[int, int], float],
    predictions: Mapping[tuple[int, int], float],
    intervals: Mapping[tuple[int, int], tuple[float, float]],
    ax: Axes | None,
) -> Axes:
    ax = get_or_create_axes(ax)
    xs, ys = [predictions[condition] for condition in means], list(means.values())
    ends = [min(xs + ys), max(xs + ys)]
    lines = ax.plot(ends, ends, color="0.6", linestyle="--", linewidth=1)
    lines += _draw_regression_line(ax, xs, ys, COLOR_PALETTE[1])
    for condition, (low, high) in intervals.items():
        ax.vlines(predictions[condition], low, high, color=COLOR_PALETTE[0], linewidth=1.2)
    ax.plot(xs, ys, "o", color=COLOR_PALETTE[0], markersize=5)
    if len(means) <= _MAX_LABEL_COUNT:
        for (n1, n2), x, y in zip(means, xs, ys):
            _annotate_point(ax, f"{n1} v {n2}", x, y)
    ax.margins(0.12, 0.06)
    add_legend(ax, lines, ["bet = prediction", "line of best fit"][: len(lines)])
    return _label_axes(ax, "predicted bet (eq. 12)", "mean bet")


def draw_production(
    groups: Mapping[str, Sequence[tuple[str, float, float]]], ax: Axes | None
) -> Axes:
    """Draw each group's points (tag, prediction, share), with a marker at each tag's mean."""
    ax, handles = get_or_create_axes(ax), []
    for index, points in enumerate(groups.values()):
        color, points_by_tag = get_cyclic_item(COLOR_PALETTE, index), defaultdict(list)
        for tag, x, y in points:
            points_by_tag[tag].append((x, y))
        _, xs, ys = zip(*points)
        ax.plot(xs, ys, ".", color=color, alpha=0.35, markersize=5, markeredgewidth=0, zorder=1)
        mean_xs = [fmean(x for x, _ in pairs) for pairs in points_by_tag.values()]
        mean_ys = [fmean(y for _, y in pairs) for pairs in points_by_tag.values()]
        marker = get_cyclic_item(MARKERS, index)
        handles += ax.plot(mean_xs, mean_ys, marker, color=color, markersize=4, markeredgewidth=0)
        _draw_regression_line(ax, xs, ys, color)
    add_legend(ax, handles, list(groups), outside_axes=True)
    return _label_axes(ax, "predicted probability of the tag (eq. 10)", "share of descriptions")
