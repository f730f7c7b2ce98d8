"""Exact, symbolic analysis of Rational Speech Act models."""

# Each name is imported on first use, so that the command line starts without loading sympy.
lazy from exactrsa import errors, experiments, fitting, papers, plot  # noqa: F401
lazy from exactrsa.api.claim import Claim, prove, solve, when
lazy from exactrsa.api.constructors import factor
lazy from exactrsa.api.document import Document
lazy from exactrsa.api.factors import Factor, Table
lazy from exactrsa.api.iteration import iterate
lazy from exactrsa.api.latex_export import latex, macros
lazy from exactrsa.api.quantity import Quantity
lazy from exactrsa.api.steps import Steps
lazy from exactrsa.api.sweeps import sweep
lazy from exactrsa.api.verdict import Verdict
lazy from exactrsa.core.budget import budget
lazy from exactrsa.core.parameters import positive, rate, real
lazy from exactrsa.errors import Error, ModelError, TooLargeError, UndecidedError, UndefinedError
lazy from exactrsa.fitting import Fit, compare, fit, log_likelihood
lazy from exactrsa.fitting.arrays.array_functions import lambdify
lazy from exactrsa.io.counts import read_counts
lazy from exactrsa.io.model_loader import load
lazy from exactrsa.models.channels import confusion, per_slot
lazy from exactrsa.models.goals import expected, informative
lazy from exactrsa.models.lexicons import refinements
lazy from exactrsa.models.model import Model, Uncertain, learn, reference_game, uncertain
lazy from exactrsa.models.word_noise import fragments, word_noise
lazy from exactrsa.printing.latex_escape import Raw

__all__ = [
    "Claim",
    "Document",
    "Error",
    "Factor",
    "Fit",
    "Model",
    "ModelError",
    "Quantity",
    "Raw",
    "Steps",
    "Table",
    "TooLargeError",
    "Uncertain",
    "UndecidedError",
    "UndefinedError",
    "Verdict",
    "budget",
    "compare",
    "confusion",
    "expected",
    "experiments",
    "factor",
    "fit",
    "fragments",
    "informative",
    "iterate",
    "lambdify",
    "latex",
    "learn",
    "load",
    "log_likelihood",
    "macros",
    "papers",
    "per_slot",
    "plot",
    "positive",
    "prove",
    "rate",
    "read_counts",
    "real",
    "reference_game",
    "refinements",
    "solve",
    "sweep",
    "uncertain",
    "when",
    "word_noise",
]
