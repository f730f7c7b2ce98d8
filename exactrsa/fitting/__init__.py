"""Fitting models to people's responses."""

from exactrsa.fitting.comparison import Comparison, compare
from exactrsa.fitting.estimates import Estimate
from exactrsa.fitting.fits import Fit, fit
from exactrsa.fitting.likelihood import log_likelihood
from exactrsa.fitting.ratings import Ratings

__all__ = [
    "Comparison",
    "Estimate",
    "Fit",
    "Ratings",
    "compare",
    "fit",
    "log_likelihood",
]
