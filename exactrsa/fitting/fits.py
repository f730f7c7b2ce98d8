"""Maximum-likelihood fits."""

from collections.abc import Mapping, Sequence
from math import log
from numbers import Real
from typing import Any

from tabulate import tabulate
lazy from matplotlib.axes import Axes

from exactrsa.api.quantity import Quantity
from exactrsa.core.labels import format_value
from exactrsa.errors import ModelError, UndefinedError
from exactrsa.fitting.arrays.optional_imports import import_numeric_module
from exactrsa.fitting.dropped_rows import format_dropped_rows
from exactrsa.fitting.estimates import INTERIOR, Estimate
from exactrsa.fitting.experiments.statistics import pearson
from exactrsa.fitting.likelihood import (
    LapseLike,
    Predictor,
    PredictorPairs,
    ResponseData,
    Responses,
    limit_fit_work,
)
from exactrsa.fitting.predictions import PredictionRecord, draw_predictions, evaluate_at_point
from exactrsa.models.types import ValueLike
from exactrsa.printing.number_format import format_float
from exactrsa.solver.binding import FittedValues
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.ranges import restrict_domain
lazy from exactrsa.fitting.optimum import Optimum, format_point

_PREDICTION_DIGITS = 12  # decimals: predictions that differ by less are equal, for `r_squared`
_MIN_RELATIVE_SD = 1e-10  # a smaller share of the ratings is within the precision of the search


class Fit:
    """The best values of a model's free parameters. These are numerical results, not proved ones.

    A fit is immutable. Its intervals are computed when `estimates` or `notes` is first read, or
    it is printed, which changes no other attribute.
    """

    def __init__(
        self,
        optimum: Optimum,
        level: float,
        data: Responses | None,
        table: object,
        lapse: LapseLike,
    ) -> None:
        self._optimum, self._level, self._data = optimum, level, data
        self._table, self._lapse = table, lapse

    @property
    def level(self) -> float:
        """The confidence level of the intervals."""
        return self._level

    @property
    def values(self) -> dict[str, float | None]:
        """Each parameter's best value, or None if the data do not identify it."""
        return dict(self._optimum.values)

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Each parameter's value, interval and status. An end that was not found is None."""
        return dict(self._optimum.report.estimates)

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences that are printed under the table of estimates."""
        notes = self._optimum.report.notes
        if self.dropped:
            return (*notes, f"Rows dropped: {format_dropped_rows(self.dropped)}.")
        return notes

    @property
    def dropped(self) -> dict[str, int]:
        """The number of rows that `read_counts` excluded, for each reason."""
        return dict(self._data.dropped) if self._data else {}

    @property
    def point(self) -> dict[str, float]:
        """Values that reach the best fit, for `.subs()`, even on a boundary or if unidentified."""
        return FittedValues(self._optimum.point)

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood at the best fit."""
        return 0 - self._optimum.loss  # negation would give -0.0

    @property
    def size(self) -> int:
        """The number of parameters that the predictions depend on."""
        return self._optimum.parameter_count

    @property
    def responses(self) -> float | None:
        """The number of responses, which the fit of a bare quantity does not know."""
        return float(self._data.response_count) if self._data else None

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.size - 2 * self.log_likelihood

    @property
    def bic(self) -> float | None:
        """The Bayesian information criterion, or None if `responses` is."""
        if self.responses is None:
            return None
        return self.size * log(self.responses) - 2 * self.log_likelihood

    def predictions(
        self,
        table: Predictor | PredictorPairs | ResponseData | None = None,
        counts: ResponseData | None = None,
    ) -> list[PredictionRecord]:
        """Return a record for each response in each condition, with any lapse mixed in.

        `observed` is its share of the `size` responses there, or their mean rating. By default
        these are the data that were fitted; other data are given as for `held_out`.
        """
        with limit_fit_work("The predictions"):
            data = self._data if table is None else self._read_responses(table, counts)
            if data is None:
                raise ModelError(
                    "The fit of a bare log-likelihood does not record what was observed. Give a "
                    "table and its counts, as in .predictions(table, counts)."
                )
            cells = data.list_cells()
            probabilities = [cell.predicted for cell in cells]
            values = evaluate_at_point(probabilities, data.likelihood.domain, self.point)
        records = [
            PredictionRecord(
                given=cell.given,
                response=cell.response,
                size=float(cell.size),
                observed=float(cell.observed),
                predicted=value,
            )
            for cell, value in zip(cells, values)
        ]
        if cells[-1].part == 1:
            return records
        return [{"part": cell.part, **record} for cell, record in zip(cells, records)]

    @property
    def r_squared(self) -> float | None:
        """The squared correlation of the predictions with the data, if both vary."""
        records = self.predictions()
        correlation = pearson(
            (round(record["predicted"], _PREDICTION_DIGITS) for record in records),
            (round(record["observed"], _PREDICTION_DIGITS) for record in records),
        )
        return None if correlation is None else correlation**2

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the observations against the predictions, on `ax` or a new figure."""
        return draw_predictions(self.predictions(), ax)

    def held_out(
        self, table: Predictor | PredictorPairs | ResponseData, counts: ResponseData | None = None
    ) -> float:
        """Return the log-likelihood of other data at the fitted values, with the same lapse.

        The arguments are those of `fit`. If one table was fitted, new counts for it are enough.
        """
        with limit_fit_work("The likelihood"):
            if isinstance(table, Quantity) and counts is None:
                likelihood = table._computation
            else:
                likelihood = self._read_responses(table, counts).likelihood
            return evaluate_at_point([likelihood], likelihood.domain, self.point)[0]

    def _read_responses(self, table: object, counts: object) -> Responses:
        if counts is None and not isinstance(table, list | tuple):
            if self._table is None:
                raise ModelError(
                    "This fit has no single table to predict the counts. Pass (table, counts)."
                )
            table, counts = self._table, table
        return Responses(table, counts, self._lapse)

    def _format_estimates(self) -> str:
        headers = ["parameter", "estimate", f"{100 * self.level:g}% interval"]
        if any(estimate.status != INTERIOR for estimate in self.estimates.values()):
            headers.append("status")
        rows = []
        for name, (value, low, high, status) in self.estimates.items():
            interval = f"[{_format_end(low)}, {_format_end(high)}]"
            row = [name, format_estimate(value, status), interval]
            if status != INTERIOR:
                row.append(status)
            rows.append(row)
        return tabulate(rows, headers, disable_numparse=True)

    def __repr__(self) -> str:
        summary = f"log-likelihood {format_float(self.log_likelihood, 'z.4f')}"
        summary += f", AIC {format_score(self.aic)}"
        if self.responses:
            summary += f", BIC {format_score(self.bic)}"
            summary += f", {format_float(self.responses, ',.12g')} responses"
        table = [self._format_estimates()] if self.estimates else []
        return "\n".join([*table, summary, *self.notes])


def format_score(score: float | None) -> str:
    return "-" if score is None else format_float(score, "z.2f")


def format_estimate(value: float | None, status: str = "") -> str:
    """Return five significant digits, or an integer for an integral value that is not interior."""
    if value is None:
        return "-"
    is_exact = value.is_integer() and status != INTERIOR  # the end of a range is exact
    return format_float(value, "zg" if is_exact else "z#.5g").rstrip(".")


def _format_end(end: float | None) -> str:
    return "not found" if end is None else format_estimate(end)


def fit(
    table: Predictor | PredictorPairs,
    counts: ResponseData | None = None,
    *,
    lapse: LapseLike = 0,
    where: Mapping[Any, Sequence[ValueLike]] | None = None,
    level: float = 0.95,
) -> Fit:
    """Return the maximum-likelihood values of the free parameters, with profile intervals.

    Parameters
    ----------
    table : Table, list of (table, counts) pairs, or Quantity
        A quantity without `counts` is the log-likelihood itself.
    counts : dict or Ratings
        {given: {response: count}}.
    lapse : number, symbol or bool
        The probability that a response is a uniform guess. True makes it a parameter.
    where : dict, optional
        {parameter: (low, high)}, which narrows the ranges that are searched.
    level : float
        The confidence level of the intervals, from 0.5 to below 1.

    Examples
    --------
    >>> from exactrsa import Model, positive
    >>> model = Model({"some": ["few", "every"], "all": ["every"]}, alpha=positive("alpha"))
    >>> round(fit(model.speaker(1), {"every": {"all": 80, "some": 20}}).values["alpha"], 6)
    2.0
    """
    if not isinstance(level, Real) or not 0.5 <= level < 1:
        raise ModelError(
            f"fit() got level={format_value(level)}. Give one from 0.5 to below 1, such as 0.95."
        )
    import_numeric_module("numpy")
    with limit_fit_work("The fit"):
        if isinstance(table, Quantity) and counts is None:
            if lapse not in (0, None):
                raise ModelError(
                    f"fit() got lapse={format_value(lapse)}, but a bare log-likelihood has no "
                    "outcomes to guess among. Mix the lapse into it."
                )
            data, likelihood = None, table._computation
        else:
            data = Responses(table, counts, lapse)
            likelihood = data.likelihood
        optimum = Optimum(likelihood, restrict_domain(likelihood.domain, where), float(level))
        if data is not None:
            _require_bounded_likelihood(data, optimum)
    return Fit(optimum, float(level), data, None if counts is None else table, lapse)


def _require_bounded_likelihood(data: Responses, optimum: Optimum) -> None:
    """Reject ratings with no residual, whose likelihood would only show the search's precision."""
    domain = data.likelihood.domain
    for sd, scale in data.free_noise_scales.items():
        [sd_value] = evaluate_at_point([Computation(sd, domain)], domain, optimum.point)
        if sd_value <= _MIN_RELATIVE_SD * float(scale or 1):
            point = format_point(optimum.point)
            raise UndefinedError(
                f"The predictions equal the ratings at {point}, so the likelihood has no maximum: "
                "it grows without bound as the standard deviation goes to 0.",
                "Give the standard deviation, as in Ratings(values, sd=0.1).",
            )
