"""A depth that is infinite or symbolic, and the representations of the levels that it denotes."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from math import inf
from typing import Any

import sympy

from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.labels import format_value
from exactrsa.core.parameters import declare_symbol
from exactrsa.errors import ModelError
from exactrsa.solver.binding import Binding
from exactrsa.solver.queries.input_reader import is_infinite, read_integer


class DepthMode(Enum):
    """How the level at a symbolic depth is represented."""

    FORMULA = auto()  # by a proved formula in the depth's symbol
    RECURRENCE = auto()  # in terms of state variables for the entries of an earlier level
    TAIL = auto()  # by bounds that hold from some depth on
    LIMIT = auto()  # by its limit as the depth grows


@dataclass(frozen=True)
class SymbolicDepth:
    """A symbol plus an integer. It compares as deeper than any number."""

    symbol: sympy.Symbol
    offset: int = 0
    mode: DepthMode = DepthMode.FORMULA

    def __add__(self, other: int) -> SymbolicDepth:
        return replace(self, offset=self.offset + other)

    def __sub__(self, other: int) -> SymbolicDepth:
        return replace(self, offset=self.offset - other)

    def __ge__(self, other: int) -> bool:
        return True

    def __str__(self) -> str:
        return f"({self.symbol + self.offset})"

    @property
    def node(self) -> Node:
        return graph.make_symbol(self.symbol.name) + graph.make_constant(self.offset)


type RecursionDepth = int | float | SymbolicDepth  # a float is infinite


def parse_depth(depth: Any, minimum: int, description: str) -> RecursionDepth:
    """Validate a depth from the user. `description` is the subject of any error message."""
    if is_infinite(depth):
        return inf
    if not isinstance(depth, sympy.Expr) or not depth.free_symbols:
        return read_integer(depth, minimum, description)
    offset, symbol = depth.as_coeff_Add()
    if not (symbol.is_Symbol and symbol.is_integer and offset.is_Integer):
        raise ModelError(
            f"{description} cannot be {format_value(depth)}.",
            "Give an integer, oo, or a symbol such as sympy.Symbol('n', integer=True), "
            "to which an integer may be added.",
        )
    declare_symbol({}, symbol)
    return SymbolicDepth(symbol, int(offset))


class DepthModeBinding(Binding):
    """A substitution that leaves the depth `symbol` as it is, but changes its `DepthMode`."""

    def __init__(self, symbol: sympy.Symbol, mode: DepthMode) -> None:
        super().__init__({symbol.name: graph.make_symbol(symbol.name)}, {symbol.name: symbol})
        self.mode = mode

    @cached_property
    def key(self) -> frozenset[Any]:
        return frozenset([*self.symbols.values(), self.mode])
