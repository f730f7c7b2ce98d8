"""Conversion of any user value to a graph. No string reaches sympy or Python's evaluator."""

from math import isinf
from numbers import Real
from typing import Any, NamedTuple, Protocol

import sympy

from exactrsa.core.graph import Node
from exactrsa.core.labels import format_value
from exactrsa.core.number_reader import make_infinite_value_error, try_read_number, try_read_scalar
from exactrsa.core.parameters import SymbolTable, declare_symbol
from exactrsa.core.scalars import unwrap_scalar
from exactrsa.core.sympy_reader import PiecewiseReader, SympyReader
from exactrsa.errors import ModelError, TooLargeError, UndefinedError


class ParsedExpression(NamedTuple):
    """A value that is already a graph, with the sympy symbol for each of its names."""

    node: Node
    symbols: SymbolTable


class SupportsSymbols(Protocol):
    @property
    def symbols(self) -> SymbolTable: ...


class GraphSource(Protocol):
    """What `read_value` needs from the solver's `Computation`, which core cannot import."""

    @property
    def domain(self) -> SupportsSymbols: ...

    def build_uniform_graph(self) -> Node: ...


class DeferredValue[Source: GraphSource = Any]:
    """A value that is computed from a model on demand. `Quantity` supplies the type `Source`."""

    _computation: Source


def read_value(
    value: object, where: str, symbols: SymbolTable, read_piecewise: PiecewiseReader | None = None
) -> Node:
    """Return a user's value as a graph, and add its symbols to `symbols`.

    `where` names the value in error messages. A graph has no branches, so each Piecewise is passed
    to `read_piecewise`, and rejected if that is None.
    """
    number = try_read_number(value)
    if number is not None:
        return number
    value = unwrap_scalar(value)
    if isinstance(value, DeferredValue):
        source: GraphSource = value._computation
        value = ParsedExpression(source.build_uniform_graph(), source.domain.symbols)
    if isinstance(value, ParsedExpression):
        for symbol in value.symbols.values():
            declare_symbol(symbols, symbol)
        return value.node
    if isinstance(value, sympy.Basic):
        try:
            return SympyReader(where, symbols, read_piecewise).read_expression(value)
        except RecursionError:
            raise TooLargeError(f"{where} is nested too deeply. Simplify it first.") from None
        except UndefinedError as error:
            if value.has(sympy.Piecewise):  # the selected branch is undefined, not the input
                raise
            raise ModelError(f"{where} has no value. {error}") from None
    number = try_read_scalar(value)
    if number is not None:
        return number
    if isinstance(value, Real) and isinf(value):
        raise make_infinite_value_error(where)
    raise ModelError(
        f"{where} is {format_value(value)}, which is not a finite number. Give a number, a string "
        "such as '1/100', or a sympy expression in symbols such as exactrsa.positive('a')."
    )
