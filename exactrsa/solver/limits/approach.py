"""A parameter and the value that it tends to."""

from functools import lru_cache
from math import inf
from numbers import Real
from typing import NamedTuple

import sympy

from exactrsa.arithmetic.intervals import to_fraction
from exactrsa.core import graph
from exactrsa.core.graph import ConstantNode, Node
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.scalars import unwrap_scalar
from exactrsa.core.value_reader import read_value
from exactrsa.errors import ModelError
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.guards import list_domain_guards, list_squared_divisors

_INFINITY_NAMES = frozenset(("oo", "inf", "infinity", "∞"))


def read_endpoint(value: object, description: str, symbols: SymbolTable) -> Node | float:
    """Like `read_value`, but return ±inf for an infinite `value`."""
    value = unwrap_scalar(value)
    if isinstance(value, str):
        text = value.strip()
        if text.lstrip("+-").casefold() in _INFINITY_NAMES:
            return -inf if text.startswith("-") else inf
    elif value is sympy.oo:
        return inf
    elif value is -sympy.oo:
        return -inf
    elif isinstance(value, Real) and abs(value) == inf:
        return float(value)
    return read_value(value, description, symbols)


class Approach(NamedTuple):
    symbol: sympy.Symbol
    target: Node | float  # a float is ±inf
    target_symbols: tuple[sympy.Symbol, ...] = ()

    @staticmethod
    def read(domain: Domain, parameter: sympy.Symbol | str, to: object) -> Approach:
        """Validate the arguments of `limit` or `series`."""
        name = domain.resolve_name(parameter)
        symbols: SymbolTable = {}
        target = read_endpoint(to, f"The value that {name} tends to", symbols)
        if name in symbols:
            raise ModelError(
                f"{name} cannot tend to {to}, because that value depends on {name}. Choose a "
                "number, or an expression in the other parameters."
            )
        approach = Approach(domain.symbols[name], target, tuple(symbols.values()))
        if isinstance(target, (float, ConstantNode)):
            value = target if isinstance(target, float) else to_fraction(target.value)
            low, high = domain.box[name]
            if not low <= value <= high:
                raise ModelError(
                    f"{name} cannot tend to {approach.target_expr}, because here it ranges from "
                    f"{low} to {high}. Choose a value in that range, or one of its ends."
                )
        return approach

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def target_expr(self) -> sympy.Expr:
        if isinstance(self.target, float):
            return sympy.oo if self.target > 0 else -sympy.oo
        return _make_target_domain(self).to_sympy(self.target)

    @property
    def sides(self) -> tuple[int, ...]:
        """The signs of parameter − target to consider, or the sign of an infinite target."""
        if isinstance(self.target, float):
            return (1,) if self.target > 0 else (-1,)
        return (1, -1)

    def get_remaining_domain(self, domain: Domain) -> Domain:
        """Return the domain of the limit's value."""
        return _make_remaining_domain(self, domain)

    def substitute(self, binding: Binding) -> Approach:
        if isinstance(self.target, float):
            return self
        symbols = _make_target_domain(self).substitute_symbol_table(binding)
        return Approach(self.symbol, binding(self.target), tuple(symbols.values()))

    def make_local_parameter(self, side: int) -> Node:
        """Return the parameter in terms of a small positive t, which reuses its name."""
        variable, direction = graph.make_symbol(self.name), graph.make_constant(side)
        if isinstance(self.target, float):
            return direction / variable
        return self.target + direction * variable


def _make_target_domain(approach: Approach) -> Domain:
    """Return the domain on which the target has a value."""
    symbols = {symbol.name: symbol for symbol in approach.target_symbols}
    target = approach.target
    if isinstance(target, float):
        return Domain(symbols)
    squares = list_squared_divisors(target)
    return Domain(symbols, (*list_domain_guards(target), *squares), squared_divisors=squares)


@lru_cache(maxsize=16)  # the entries of a table then share one domain, and its memoized algebra
def _make_remaining_domain(approach: Approach, domain: Domain) -> Domain:
    return Domain.intersect([domain.drop_parameter(approach.name), _make_target_domain(approach)])
