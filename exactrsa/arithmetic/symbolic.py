"""The interpreter whose values are expression graphs, and substitution, which builds on it."""

from collections.abc import Iterable, Mapping

from flint import fmpq

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.step_names import StepName


class SymbolicInterpreter(Interpreter[Node]):
    """Records a computation as a graph with shared subexpressions."""

    operation_cost = 5
    power_cost = 10

    def from_rational(self, value: fmpq) -> Node:
        return graph.make_constant(value)

    def evaluate_symbol(self, name: str) -> Node:
        return graph.make_symbol(name)

    def evaluate_inactive(self, node: Node) -> Node:
        return node

    def sum(self, terms: Iterable[Node]) -> Node:
        return graph.make_sum(terms)

    def product(self, factors: Iterable[Node]) -> Node:
        return graph.make_product(factors)

    def pow_int(self, base: Node, exponent: int) -> Node:
        return graph.make_power(base, graph.make_constant(exponent))

    def power(self, base: Node, exponent: Node) -> Node:
        return graph.make_power(base, exponent)

    def exp(self, argument: Node) -> Node:
        return graph.exp(argument)

    def log(self, argument: Node) -> Node:
        return graph.log(argument)

    def call_function(self, function: str, argument: Node) -> Node:
        return graph.make_call(function, argument)

    def attach_name(self, value: Node, name: StepName) -> Node:
        return graph.make_node(graph.NamedNode, (value,), name)


class Substitution(SymbolicInterpreter):
    """Replaces symbols simultaneously. An instance memoizes its results across calls."""

    def __init__(self, values: Mapping[str, Node]) -> None:
        self.active_symbols: frozenset[str] = frozenset(values)
        self.values = values
        self._memo: dict[Node, Node] = {}

    def evaluate_symbol(self, name: str) -> Node:
        return self.values[name]

    def __call__(self, root: Node) -> Node:
        if self.active_symbols.isdisjoint(root.symbols):
            return root
        return self.evaluate_expression(root, self._memo)


def substitute_symbols(root: Node, values: Mapping[str, Node]) -> Node:
    return Substitution(values)(root)


SYMBOLIC_INTERPRETER = SymbolicInterpreter()
