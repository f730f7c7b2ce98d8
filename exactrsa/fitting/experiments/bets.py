"""Frank et al. (2009), Experiment 1: bets on which of two features a novel word names."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from math import inf
from numbers import Integral, Real
from operator import add
from typing import Any, NamedTuple

import sympy
from tabulate import tabulate
lazy from matplotlib.axes import Axes

from exactrsa.core.labels import format_value
from exactrsa.core.mappings import read_mapping
from exactrsa.core.parameters import positive
from exactrsa.errors import ModelError
from exactrsa.fitting.experiments.figures import draw_bets
from exactrsa.fitting.experiments.statistics import (
    compute_bootstrap_interval,
    format_correlation,
    pearson,
    spearman,
)
from exactrsa.fitting.fits import fit
from exactrsa.models import papers
from exactrsa.printing.number_format import format_float

type BetCondition = tuple[int, int]  # the object counts of the feature bet on and of the other

_MIN_PERCENT_STAKE = 10  # with a larger stake, bets that are all at most 1 are likely proportions


class Trials(NamedTuple):
    bets: dict[BetCondition, list[float]]
    excluded: int  # rows that the include column excludes, or that were dropped


@dataclass(frozen=True, repr=False)
class Bets:
    """Mean bets against eq. 12, for each condition (n1, n2). Made by `analyse_bets`.

    Attributes
    ----------
    trials : {condition: bets}, which are empty where only the mean is known.
    means : {condition: mean bet}.
    predictions : {condition: exact prediction at α = 1}, in the units of the bets.
    stake, seed : the arguments of `analyse_bets`.
    """

    trials: dict[BetCondition, list[float]]
    means: dict[BetCondition, float]
    predictions: dict[BetCondition, sympy.Rational]
    stake: float
    seed: int

    @property
    def pearson(self) -> float | None:
        """Pearson's r over the conditions, or None if it is undefined."""
        return pearson(self.predictions.values(), self.means.values())

    @property
    def spearman(self) -> float | None:
        """Spearman's ρ over the conditions, or None if it is undefined."""
        return spearman(self.predictions.values(), self.means.values())

    @cached_property
    def intervals(self) -> dict[BetCondition, tuple[float, float]]:
        """Bootstrap 95% intervals of the means that have two trials or more. This needs SciPy."""
        return {
            condition: compute_bootstrap_interval(bets, (self.seed, *condition))
            for condition, bets in self.trials.items()
            if len(bets) > 1
        }

    @cached_property
    def alpha(self) -> float | None:
        """The least-squares α: 0 or inf on a boundary, None if unidentified. This needs SciPy."""
        alpha = positive("alpha")
        squares = [
            (papers.bet(*condition, alpha).p("red") * 100 - 100 * mean / self.stake) ** 2
            for condition, mean in self.means.items()
        ]
        return fit(-reduce(add, squares)).values["alpha"]

    def _get_available_intervals(self) -> dict[BetCondition, tuple[float, float]]:
        with suppress(ImportError):
            return self.intervals
        return {}

    def records(self) -> list[dict[str, str | int | sympy.Rational]]:
        """Return a row for each condition, as {heading: cell}, with the numbers rounded."""
        rows, intervals = [], self._get_available_intervals()
        for condition, mean in self.means.items():
            row: dict[str, str | int | sympy.Rational] = dict(zip(("n1", "n2"), condition))
            if any(self.trials.values()):
                trial_count = len(self.trials[condition])
                row["trials"] = trial_count if trial_count else "-"
            row["mean bet"] = format_float(mean, ".2f")
            if intervals:
                ends = ", ".join(format_float(end, ".2f") for end in intervals.get(condition, ()))
                row["95% interval"] = f"[{ends}]" if ends else "-"
            rows.append(row | {"eq. 12": self.predictions[condition]})
        return rows

    def summary(self) -> str:
        """Return the correlations and the best α, as sentences."""
        r, rho = map(format_correlation, (self.pearson, self.spearman))
        text = f"Pearson r = {r}, Spearman ρ = {rho}, over {len(self.means)} conditions."
        try:
            alpha = self.alpha
        except ImportError as error:
            return f"{text} The best α and the intervals are left out. {error}"
        if alpha is None:
            return f"{text} These conditions do not identify α."
        if alpha in (0, inf):
            return f"{text} The best fit is on a boundary, as α → {alpha:g}."
        return f"{text} Least-squares α = {format_float(alpha, '.4f')}."

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the means and intervals against the predictions, as in the paper's Figure 2."""
        predictions = {condition: float(value) for condition, value in self.predictions.items()}
        return draw_bets(self.means, predictions, self._get_available_intervals(), ax)

    def __repr__(self) -> str:
        return f"{tabulate(self.records(), 'keys', disable_numparse=True)}\n{self.summary()}"


def _is_integer_at_least(value: object, minimum: int) -> bool:
    return isinstance(value, Integral) and int(value) >= minimum


def _read_amounts(condition: Any, value: Any, stake: float) -> list[float]:
    is_pair = isinstance(condition, tuple) and len(condition) == 2
    if not is_pair or not all(_is_integer_at_least(size, 1) for size in condition):
        raise ModelError(
            f"analyse_bets() got the condition {format_value(condition)}. "
            "Give (n1, n2), two positive integers."
        )
    amounts = list(value) if isinstance(value, Iterable) else [value]
    if not amounts or not all(isinstance(x, Real) and 0 <= float(x) <= stake for x in amounts):
        raise ModelError(
            f"The bets for {condition} must be numbers from 0 to {stake:g}, "
            f"not {format_value(value)}."
        )
    return list(map(float, amounts))


def _compute_decimal_mean(amounts: list[float]) -> float:
    """Return the mean of the decimals that the floats print as, so that it rounds correctly."""
    return float(sum(Fraction(repr(amount)) for amount in amounts) / len(amounts))


def analyse_bets(
    bets: Mapping[BetCondition, float | Iterable[float]], *, stake: float = 100, seed: int = 0
) -> Bets:
    """Compare bets with the learner of Frank et al. (2009), eq. 12.

    Parameters
    ----------
    bets : dict
        Maps (n1, n2) to the bets on the feature that n1 objects have, or to their mean.
    stake : float
        The sum of the bets on the two features.
    seed : int
        The seed of the bootstrap.

    Examples
    --------
    >>> analyse_bets({(1, 2): [60, 80]}).predictions
    {(1, 2): 200/3}
    """
    bets = read_mapping(bets, "The bets", "{(n1, n2): [bets]}")
    if not bets:
        raise ModelError("analyse_bets() got no bets. Give them as {(n1, n2): [bets]}.")
    if not _is_integer_at_least(seed, 0):
        raise ModelError(f"analyse_bets() got seed={format_value(seed)}. Give an integer from 0.")
    if not isinstance(stake, Real) or not 0 < stake < inf:
        raise ModelError(f"analyse_bets() got stake={format_value(stake)}. Give a positive number.")
    amounts = dict(sorted((key, _read_amounts(key, value, stake)) for key, value in bets.items()))
    largest_bet = max(map(max, amounts.values()))
    if stake > _MIN_PERCENT_STAKE and 0 < largest_bet <= 1:
        raise ModelError(
            f"No bet is above 1 out of {stake:g}. For proportions, set the stake to 1."
        )
    return Bets(
        trials={key: amounts[key] if isinstance(bets[key], Iterable) else [] for key in amounts},
        means={key: _compute_decimal_mean(amounts[key]) for key in amounts},
        predictions={key: (papers.bet(*key).p("red") * stake).expr() for key in amounts},
        stake=stake,
        seed=seed,
    )
