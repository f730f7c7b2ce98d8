"""Correlations, and bootstrap intervals of a mean."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from math import isfinite
from statistics import correlation
from typing import SupportsFloat

from exactrsa.errors import ModelError
from exactrsa.fitting.arrays.optional_imports import import_numeric_module
from exactrsa.printing.number_format import format_float

_RESAMPLE_COUNT = 10_000  # enough for the ends of a 95% interval to about 1% of its width
_BATCH_SIZE = 100  # resamples that are held in memory at once


def _read_pairs(
    xs: Iterable[SupportsFloat], ys: Iterable[SupportsFloat]
) -> tuple[list[float], list[float]]:
    first, second = list(map(float, xs)), list(map(float, ys))
    if len(first) != len(second) or not all(map(isfinite, first + second)):
        raise ModelError(
            "A correlation needs equally many finite numbers in xs and ys, which have lengths "
            f"{len(first)} and {len(second)}."
        )
    return first, second


def pearson(xs: Iterable[SupportsFloat], ys: Iterable[SupportsFloat]) -> float | None:
    """Return Pearson's r, or None if there are under three pairs or one side does not vary.

    >>> pearson([1, 2, 3], [1, 3, 2])
    0.5
    """
    first, second = _read_pairs(xs, ys)
    if len(first) < 3 or len(set(first)) == 1 or len(set(second)) == 1:
        return None
    return max(-1.0, min(correlation(first, second), 1.0))


def spearman(xs: Iterable[SupportsFloat], ys: Iterable[SupportsFloat]) -> float | None:
    """Return the correlation of the ranks. Tied values share their mean rank."""
    return pearson(*map(_compute_ranks, _read_pairs(xs, ys)))


def _compute_ranks(values: list[float]) -> list[float]:
    sorted_values = sorted(values)
    return [
        (bisect_left(sorted_values, value) + bisect_right(sorted_values, value)) / 2
        for value in values
    ]


def format_correlation(r: float | None) -> str:
    return "undefined" if r is None else format_float(r, "z.4f")


def compute_bootstrap_interval(values: Sequence[float], seed: Sequence[int]) -> tuple[float, float]:
    """Return the 95% percentile interval of the mean, whatever order the values are in."""
    numpy = import_numeric_module("numpy")
    random, size = numpy.random.default_rng(seed), len(values)
    distinct, counts = map(numpy.array, zip(*sorted(Counter(values).items())))
    # Bets repeat, so drawing how often each one recurs is far quicker than drawing each trial.
    totals = [
        random.multinomial(size, counts / size, _BATCH_SIZE) @ distinct
        for _ in range(_RESAMPLE_COUNT // _BATCH_SIZE)
    ]
    low, high = numpy.quantile(totals, [0.025, 0.975]) / size
    return float(low), float(high)
