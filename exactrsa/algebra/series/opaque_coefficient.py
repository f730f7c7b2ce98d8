"""A sympy expression for a coefficient that is too long to print, but can still be evaluated."""

from functools import partial
from typing import Any, Self

import sympy
from sympy.printing.printer import Printer

from exactrsa.arithmetic.adaptive_precision import evaluate_adaptively
from exactrsa.arithmetic.rounding import digits_to_bits, round_to_digits
from exactrsa.arithmetic.symbolic import substitute_symbols
from exactrsa.core.budget import NUMERIC_WORK_LIMIT, attempt_within
from exactrsa.core.graph import Node
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.value_reader import read_value
from exactrsa.errors import Error

_PRINTED_DIGITS = 12  # of a coefficient that has no parameters
_GUARD_DIGITS = 3  # sympy rounds the result of `_eval_evalf` again
_GUARD_BITS = 64  # so that the first attempt usually suffices


class _CoefficientDefinition(sympy.Atom):
    """An expression graph, with an index that distinguishes it within one result."""

    node: Node
    index: int

    def __new__(cls, node: Node, index: int) -> Self:
        self = super().__new__(cls)
        self.node, self.index = node, index
        return self

    def __getnewargs__(self) -> tuple[Node, int]:
        """sympy calls this to copy or pickle an atom."""
        return self.node, self.index

    def _hashable_content(self) -> tuple[int, int]:
        return self.index, self.node.serial


class OpaqueCoefficient(sympy.Expr):
    """Its arguments are a definition, and the values of the parameters in alphabetical order."""

    is_commutative = is_real = True

    @staticmethod
    def from_node(node: Node, index: int, symbols: SymbolTable) -> OpaqueCoefficient:
        parameters = map(symbols.get, sorted(node.symbols))
        return OpaqueCoefficient(_CoefficientDefinition(node, index), *parameters)

    @property
    def _index(self) -> int:
        return self.args[0].index

    @property
    def is_number(self) -> bool:
        return not self.free_symbols

    def sort_key(self, order: str | None = None) -> tuple[Any, ...]:
        arguments_key = (1, (str(self._index),))
        return self.class_key(), arguments_key, sympy.S.One.sort_key(), sympy.S.One

    def as_graph(self, description: str, symbols: SymbolTable) -> Node:
        """Return the definition at the current arguments. `description` names it in errors."""
        definition, *values = self.args
        nodes = [read_value(value, description, symbols) for value in values]
        bindings = dict(zip(sorted(definition.node.symbols), nodes))
        return substitute_symbols(definition.node, bindings)

    def _try_evaluate(self, digit_count: int) -> sympy.Float | None:
        if not self.is_number:
            return None
        with attempt_within(NUMERIC_WORK_LIMIT, Error):
            node = self.as_graph("A coefficient", {})
            round_value = partial(round_to_digits, digits=digit_count)
            return evaluate_adaptively(
                lambda interpreter: interpreter.evaluate_expression(node, {}),
                digits_to_bits(digit_count) + _GUARD_BITS,
                round_value,
                lambda: None,  # there is no exact value to fall back on
                round_value,
            )
        return None

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        digit_count = prec * 31 // 100 + _GUARD_DIGITS  # log10(2) < 0.31
        value = self._try_evaluate(digit_count)
        return None if value is None else sympy.Float(value, precision=prec)

    def _sympystr(self, printer: Printer) -> str:
        value = self._try_evaluate(_PRINTED_DIGITS)
        if value is not None:
            return f"({value}...)"
        return f"C{self._index}({self._format_arguments(printer)})"

    def _latex(self, printer: Printer) -> str:
        value = self._try_evaluate(_PRINTED_DIGITS)
        if value is not None:
            return rf"\left({printer._print(value)}\ldots\right)"
        return rf"C_{{{self._index}}}\left({self._format_arguments(printer)}\right)"

    def _format_arguments(self, printer: Printer) -> str:
        return ", ".join(map(printer._print, self.args[1:]))
