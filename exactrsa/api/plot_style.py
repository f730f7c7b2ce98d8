"""The colors, axes, ticks and legends that all figures share."""

from collections.abc import Sequence
from importlib.util import find_spec
from math import ceil, inf
from typing import Any, Literal

from sympy.printing.pretty.pretty_symbology import greek_unicode
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from exactrsa.core.labels import Label, format_label
from exactrsa.printing.number_format import format_float
from exactrsa.printing.table_data import format_distinct_labels
lazy from exactrsa.printing.plot_text import disable_text_markup

# Okabe and Ito's palette, which readers with color blindness can tell apart.
COLOR_PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv"
MAX_TICK_LABELS = 80  # on one axis; more would overlap

_MIN_FIGURE_WIDTH, _MIN_FIGURE_HEIGHT = 5.5, 3.6  # inches; the text width of a typical paper
_INCHES_PER_CHARACTER = 0.08  # at the default font size
_MAX_LABEL_INCHES = 10  # so that one long label cannot make the figure huge
_USABLE_WIDTH_FRACTION = 0.87  # of the axes, since layout later shrinks them for labels and legends
_MAX_LEGEND_ROWS = 14  # that fit the minimum height
_MAX_INNER_LEGEND_ENTRIES = 4  # a longer legend would cover the data
_TICK_DIGITS = range(3, 18)  # 17 significant digits distinguish any two floats


def get_or_create_axes(ax: Axes | None, width: float = 0, height: float = 0) -> Axes:
    """Return `ax`, or else the axes of a new figure of at least `width` by `height` inches."""
    if ax is not None:
        return ax
    if find_spec("matplotlib") is None:
        raise ImportError("Figures need matplotlib. Install it with: pip install matplotlib")
    size = max(width, _MIN_FIGURE_WIDTH), max(height, _MIN_FIGURE_HEIGHT)
    _, new_axes = pyplot.subplots(figsize=size, layout="constrained")
    return new_axes


def get_cyclic_item(choices: Sequence[str], index: int) -> str:
    return choices[index % len(choices)]


def estimate_label_inches(labels: list[str]) -> float:
    """Return the width of the longest of `labels`."""
    return min(max(map(len, labels)) * _INCHES_PER_CHARACTER, _MAX_LABEL_INCHES)


def format_column_name(name: Label) -> str:
    return greek_unicode.get(name) or format_label(name)


def format_tick_labels(values: Sequence[Label]) -> list[str]:
    """Return a label for each value, with floats to the fewest digits that distinguish them."""
    exact_labels = format_distinct_labels(values)
    for digits in _TICK_DIGITS:
        labels = [
            _format_float_tick(value, digits) if isinstance(value, float) else exact_label
            for value, exact_label in zip(values, exact_labels)
        ]
        if len(set(labels)) == len(set(values)):
            break
    return labels


def _format_float_tick(value: float, digits: int) -> str:
    """Keep the trailing zeros of a rounded value, so that 0.9999 is 1.00 and only 1 is 1."""
    if value == inf:
        return "∞"
    unrounded = format_float(value, f".{max(digits, 15)}g")
    rounded = format_float(value, f"#.{digits}g").removesuffix(".")
    return min(unrounded, rounded, key=len)


def label_categorical_axis(
    ax: Axes,
    side: Literal["x", "y"],
    title: str,
    labels: list[str],
    max_labels: int = MAX_TICK_LABELS,
) -> None:
    """Put `labels` at the positions 0, 1, 2 and so on, or a regular subset of them."""
    stride = ceil(len(labels) / max_labels)
    shown_labels = labels[::stride]
    needed_inches = len(shown_labels) * estimate_label_inches(shown_labels)
    available_inches = _USABLE_WIDTH_FRACTION * ax.bbox.width / ax.figure.dpi
    text_options: dict[str, Any] = {}
    if side == "x" and needed_inches > available_inches:
        text_options = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_ticks(range(0, len(labels), stride), shown_labels, **text_options)
    disable_text_markup([axis.set_label_text(title), *axis.get_ticklabels()])


def add_legend(
    ax: Axes, handles: list[Any], labels: list[str], title: str = "", outside_axes: bool = False
) -> None:
    position: dict[str, Any] = {}
    if outside_axes or len(labels) > _MAX_INNER_LEGEND_ENTRIES:
        position = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    # The labels are set afterwards, because matplotlib drops those that begin with "_".
    legend = ax.legend(
        handles,
        ["?"] * len(labels),
        frameon=False,
        fontsize="small",
        alignment="left",
        ncols=ceil(len(labels) / _MAX_LEGEND_ROWS),
        **position,
    )
    legend.set_title(title)
    for text, label in zip(legend.get_texts(), labels):
        text.set_text(label)
    disable_text_markup([legend.get_title(), *legend.get_texts()])
