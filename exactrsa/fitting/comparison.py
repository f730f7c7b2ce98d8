"""Several models, or depths, fitted to the same responses."""

from collections.abc import Mapping
from itertools import pairwise
from math import exp
from typing import Any

from tabulate import tabulate

from exactrsa.core.labels import Label, format_label, format_value
from exactrsa.core.mappings import read_mapping
from exactrsa.errors import ModelError, prefix_errors
from exactrsa.fitting.fits import Fit, fit, format_estimate, format_score
from exactrsa.fitting.likelihood import LapseLike, Predictor, PredictorPairs, ResponseData
from exactrsa.printing.number_format import format_float

_AIC_DIGITS = 6  # decimals: models whose rounded AICs are equal keep their input order


class Comparison:
    """Several fits to the same responses. It is immutable, as they are."""

    def __init__(self, fits: Mapping[Label, Fit]) -> None:
        self._fits = frozendict(fits)

    @property
    def fits(self) -> dict[Label, Fit]:
        """Each model's fit, from the lowest AIC to the highest."""
        return dict(self._fits)

    @property
    def best(self) -> Label:
        """The name of the model with the lowest AIC."""
        return next(iter(self._fits))

    @property
    def weights(self) -> dict[Label, float]:
        """Akaike weights: each exp(−AIC/2), as a share of their sum."""
        lowest_aic = self._fits[self.best].aic
        odds = {name: exp((lowest_aic - each.aic) / 2) for name, each in self._fits.items()}
        total = sum(odds.values())
        return {name: value / total for name, value in odds.items()}

    def __repr__(self) -> str:
        lowest_aic, weights = min(each.aic for each in self._fits.values()), self.weights
        rows, notes = [], []
        for name, result in self._fits.items():
            label = format_label(name)
            scores = (result.log_likelihood, result.aic, result.aic - lowest_aic, result.bic)
            numbers = [*map(format_score, scores), format_float(weights[name], ".3f")]
            rows.append([label, str(result.size), *numbers, _format_values(result)])
            notes += [f"{label}: {note}" for note in result.notes]
        headers = ["model", "k", "log-likelihood", "AIC", "ΔAIC", "BIC", "weight", "estimates"]
        alignments = ["left", *["right"] * 6, "left"]
        table = tabulate(rows, headers, disable_numparse=True, colalign=alignments)
        return "\n".join([table, *notes])


def _format_values(result: Fit) -> str:
    return ", ".join(
        f"{name} = {format_estimate(estimate.value, estimate.status)}"
        for name, estimate in result.estimates.items()
        if estimate.value is not None
    )


def compare(
    models: Mapping[Any, Predictor | PredictorPairs | Fit],
    counts: ResponseData | None = None,
    *,
    lapse: LapseLike = 0,
    level: float = 0.95,
) -> Comparison:
    """Return the fits of several models to the same responses, ranked by AIC.

    Parameters
    ----------
    models : dict
        {name: model}. A model is a table, a list of (table, counts) pairs, a log-likelihood, or
        a `Fit` that was made with options of its own.
    counts, lapse, level
        As for `fit`. They apply to every model that is not a `Fit`.

    Examples
    --------
    >>> from exactrsa import Model
    >>> model = Model({"some": ["few", "every"], "all": ["every"]})
    >>> depths = {depth: model.listener(depth) for depth in range(4)}
    >>> compare(depths, {"some": {"few": 75, "every": 25}}).best
    1
    """
    models = read_mapping(models, "The models", "{name: table}")
    if not models:
        raise ModelError("compare() needs at least one model, as {name: table}.")
    fits = {}
    for name, model in models.items():
        with prefix_errors(f"For the model {format_value(name)}"):
            if isinstance(model, Fit):
                fits[name] = model
            else:
                fits[name] = fit(model, counts, lapse=lapse, level=level)
    fingerprints = {name: each._data.fingerprint for name, each in fits.items() if each._data}
    for first, second in pairwise(fingerprints):
        if fingerprints[first] != fingerprints[second]:
            raise ModelError(
                f"The models {format_value(first)} and {format_value(second)} are fitted to "
                "different responses, so compare() cannot rank their likelihoods. "
                "Give every model the same counts."
            )
    return Comparison(dict(sorted(fits.items(), key=lambda item: round(item[1].aic, _AIC_DIGITS))))
