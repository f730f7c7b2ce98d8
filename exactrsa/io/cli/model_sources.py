"""Resolving the MODEL argument to a paper's model or a file."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from exactrsa.api.factors import Table
from exactrsa.core.labels import make_unknown_label_error
from exactrsa.core.parameters import SymbolTable, positive, rate, real
from exactrsa.errors import ModelError, prefix_errors
from exactrsa.io.cli.argument_parser import PAPER_NAMES
from exactrsa.models import papers
from exactrsa.models.model import Model
lazy from exactrsa.io.model_loader import read_model_arguments

# The numeric parameters of the papers' models, and the function that makes each one's symbol.
_SYMBOL_FACTORIES = frozendict(
    **dict.fromkeys(("alpha", "k", "n1", "n2"), positive),
    **dict.fromkeys(("epsilon", "insertion", "replacement"), rate),
    **dict.fromkeys(("cost", "stress_cost"), real),
)


class ModelSource(NamedTuple):
    """`build` takes any of `default_parameters` as keywords. `free_parameters` have no default."""

    build: Callable[..., Model | Table]
    default_parameters: SymbolTable
    free_parameters: SymbolTable


def _make_paper_source(build: Callable[..., Model | Table]) -> ModelSource:
    symbols = {
        name: _SYMBOL_FACTORIES[name](name)
        for name, parameter in inspect.signature(build).parameters.items()
        if name in _SYMBOL_FACTORIES and parameter.default is not None
    }
    return ModelSource(build, symbols, {})


def _read_file_source(path: str) -> ModelSource:
    arguments, free_parameters = read_model_arguments(path)

    def build(**values: Any) -> Model:
        with prefix_errors(path):
            return Model(**arguments, **values)

    has_alpha = "alpha" in arguments or "alpha" in free_parameters
    return ModelSource(build, {} if has_alpha else {"alpha": positive("alpha")}, free_parameters)


def resolve_model_source(name: str) -> ModelSource:
    paper_name = name.replace("-", "_").lower()
    if paper_name in PAPER_NAMES:
        return _make_paper_source(getattr(papers, paper_name))
    if Path(name).suffix:
        return _read_file_source(name)
    cause = make_unknown_label_error(name, "model", PAPER_NAMES).cause
    raise ModelError(cause, "A model may also be a .toml file or a .csv truth table.")
