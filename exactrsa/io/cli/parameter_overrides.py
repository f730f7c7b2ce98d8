"""Applying --set, --free and --limit to a model."""

from argparse import Namespace

import sympy

from exactrsa.api.factors import Table
from exactrsa.core.labels import format_value, require_known_label
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.value_reader import ParsedExpression
from exactrsa.errors import ModelError, prefix_errors
from exactrsa.io.cli.model_sources import resolve_model_source
from exactrsa.io.formula_parser import IDENTIFIER, parse_formula
from exactrsa.models.model import Model
from exactrsa.solver.limits.approach import read_endpoint


def _parse_infinity(text: str) -> float | None:
    """Return inf or -inf if `text` spells one, and otherwise None."""
    try:
        endpoint = read_endpoint(text, "", {})
    except ModelError:
        return None
    return endpoint if isinstance(endpoint, float) else None


class ParameterOverrides:
    """The options' changes to parameters. One that no option mentions keeps its default."""

    def __init__(self, options: Namespace) -> None:
        self._source = source = resolve_model_source(options.model)
        self._parameters: SymbolTable = source.default_parameters | source.free_parameters
        self._symbols = dict(self._parameters)  # with the new names that --set introduces
        self._assigned_names = {name for name, _ in options.set}
        self._symbolic_names: set[str] = set()
        self._values: dict[str, ParsedExpression] = {}
        self._limits: dict[str, ParsedExpression | float] = {}
        for name, text in options.set:
            with prefix_errors(f"--set {name}"):
                self._set_value(name, text)
        for name in options.free:
            with prefix_errors("--free"):
                self.make_symbolic(name)
        for name, text in options.limit:
            with prefix_errors(f"--limit {name}"):
                self._add_limit(name, text)
        has_nothing_to_fit = options.command == "fit" and not (
            source.free_parameters or options.free
        )
        if has_nothing_to_fit and "alpha" in self._parameters.keys() - self._assigned_names:
            self.make_symbolic("alpha")

    def _set_value(self, name: str, text: str) -> None:
        require_known_label(name, "parameter", self._parameters)
        if name in self._values:
            raise ModelError("it is given two values. Remove one of them.")
        if _parse_infinity(text) is not None:
            raise ModelError(f"a value must be finite. Use --limit {name}={text}.")
        is_new_name = IDENTIFIER.fullmatch(text) and text not in self._symbols
        if is_new_name:  # it renames the parameter, so it has the same range
            self._symbols[text] = sympy.Symbol(text, **self._symbols[name].assumptions0)
        formula = parse_formula(text, self._symbols)
        self._values[name] = formula
        for other_name in formula.symbols.keys() - {name}:
            self.make_symbolic(other_name)

    def _add_limit(self, name: str, text: str) -> None:
        self.make_symbolic(name)
        if name in self._limits:
            raise ModelError("it is given two limits. Remove one of them.")
        self._limits[name] = self.parse_endpoint(text)

    def make_symbolic(self, name: str) -> None:
        """Replace the default of the parameter `name` by its symbol."""
        require_known_label(name, "parameter", self._symbols)
        if name in self._assigned_names:
            raise ModelError(
                f"{format_value(name)} is used as a symbol, but --set gives it a value."
            )
        self._symbolic_names.add(name)

    def parse_endpoint(self, text: str) -> ParsedExpression | float:
        """Parse a formula or an infinity, and make the formula's parameters symbolic."""
        infinity = _parse_infinity(text)
        if infinity is not None:
            return infinity
        formula = parse_formula(text, self._symbols)
        for name in formula.symbols:
            self.make_symbolic(name)
        return formula

    def build_model(self) -> Model | Table:
        build, default_parameters, free_parameters = self._source
        overrides = {name: self._symbols[name] for name in self._symbolic_names} | self._values
        model = build(**{name: overrides[name] for name in default_parameters if name in overrides})
        values = {name: value for name, value in self._values.items() if name in free_parameters}
        with prefix_errors("--set"):
            return model.subs(values) if values else model

    def apply_limits(self, table: Table) -> Table:
        for name, target in self._limits.items():
            with prefix_errors(f"--limit {name}"):
                table = table.limit(name, target)
        return table
