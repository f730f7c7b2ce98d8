"""Substitutions of values for parameters."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactrsa.arithmetic.intervals import to_fmpq
from exactrsa.arithmetic.symbolic import Substitution
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.parameters import SymbolTable

type RationalPoint = Mapping[str, Fraction]


class Binding(Substitution):
    """Values for some parameters, with the symbols that those values introduce."""

    def __init__(self, values: Mapping[str, Node], symbols: SymbolTable) -> None:
        super().__init__(values)
        self.symbols = symbols

    def __reduce__(self) -> tuple[Any, ...]:
        return Binding, (self.values, self.symbols)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Binding) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @cached_property
    def key(self) -> frozenset[Any]:
        return frozenset(self.values.items()) | frozenset(self.symbols.values())

    def compose(self, later: Binding) -> Binding:
        """Return the substitution that applies this one and then `later`."""
        if not later.values:
            return self
        values = {name: later(value) for name, value in self.values.items()}
        return Binding({**later.values, **values}, self.symbols | later.symbols)


EMPTY_BINDING = Binding({}, {})


class FittedValues(dict[str, float]):
    """A fit's estimates. They may cover several tables, so `subs` ignores the unknown names."""


def make_point_binding(point: RationalPoint) -> Binding:
    return Binding({name: graph.make_constant(to_fmpq(value)) for name, value in point.items()}, {})
