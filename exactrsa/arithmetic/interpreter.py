"""The interface of an interpreter, and the evaluation of an expression graph through it."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

from flint import fmpq

from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ConstantNode, Node, PowerNode, ProductNode, SumNode
from exactrsa.core.step_names import StepName

type TermSelector = Callable[[Sequence[Any]], Sequence[Any]]  # selects the terms of one sum

_NODE_COST = 1  # the overhead of evaluating any node
# These are charged `operation_cost` for each argument, and all other nodes `power_cost`.
_ARITHMETIC_KINDS = frozenset(
    {SumNode, ProductNode, graph.QuotientNode, ConstantNode, graph.SymbolNode}
)


class Interpreter[T](ABC):
    """Arithmetic on values of type T. Every algorithm is written once, against this interface."""

    mul: Callable[[T, T], T] = staticmethod(operator.mul)
    operation_cost: float = 0.5  # the cost of one addition or multiplication
    power_cost: float = 2  # the cost of one power, exponential or logarithm
    # If this is set, nodes that depend on none of these symbols go to `evaluate_inactive`.
    active_symbols: frozenset[str] | None = None

    @abstractmethod
    def from_rational(self, value: fmpq) -> T: ...

    @abstractmethod
    def sum(self, terms: Iterable[T]) -> T: ...

    @abstractmethod
    def pow_int(self, base: T, exponent: int) -> T:
        """Return an integer power of a base of any sign."""

    @abstractmethod
    def power(self, base: T, exponent: T) -> T:
        """Return any power of a positive base."""

    @abstractmethod
    def exp(self, argument: T) -> T: ...

    @abstractmethod
    def log(self, argument: T) -> T: ...

    @abstractmethod
    def call_function(self, function: str, argument: T) -> T: ...

    def add(self, left: T, right: T) -> T:
        return self.sum((left, right))

    def sum_batches(self, selectors: Sequence[TermSelector], values: Sequence[T]) -> list[T]:
        """Return, for each selector, the sum of the `values` that it selects."""
        return [self.sum(select(values)) for select in selectors]

    def product(self, factors: Iterable[T]) -> T:
        return reduce(self.mul, factors)

    def inverse(self, value: T) -> T:
        return self.pow_int(value, -1)

    # A utility is a weighted sum of logarithms. By default it is represented by exp(utility),
    # so that exact interpreters compute a product of powers and take no logarithm.

    def to_utility(self, probability: T) -> T:
        return probability

    def scale_utility(self, utility: T, weight: T) -> T:
        return self.power(utility, weight)

    def sum_utilities(self, utilities: Iterable[T]) -> T:
        return self.product(utilities)

    def from_utility(self, utility: T) -> T:
        return utility

    # Evaluation of graphs.

    def evaluate_inactive(self, node: Node) -> T:
        """Return the value of a node that depends on none of the `active_symbols`."""
        raise NotImplementedError

    def evaluate_symbol(self, name: str) -> T:
        raise NotImplementedError

    def evaluate_query(self, query: Any) -> T:
        """Return the value of the `LazyQuery` of a QueryNode."""
        return query.evaluate(self)

    def attach_name(self, value: T, name: StepName) -> T:
        """Mark `value` as a step of a derivation, if this interpreter records steps."""
        return value

    def evaluate_expression(self, root: Node, memo: dict[Node, T]) -> T:
        """Return the value of a graph. `memo` supplies and receives the values of its nodes."""
        if root not in memo:
            if isinstance(root, ConstantNode) and self.active_symbols is None:
                memo[root] = self.from_rational(root.value)
            else:
                self.evaluate_nodes(graph.walk_nodes(root, memo, self.active_symbols), memo)
        return memo[root]

    def evaluate_nodes(self, nodes: Sequence[Node], memo: dict[Node, T]) -> None:
        """Store in `memo` the value of each of `nodes`, which are in topological order."""
        active_symbols, get_value = self.active_symbols, memo.__getitem__
        # This is the hottest loop. `isinstance` is faster than `match`, and common kinds are first.
        for node in nodes:
            if type(node) in _ARITHMETIC_KINDS:
                charge_work(_NODE_COST + len(node.args) * self.operation_cost)
            else:
                charge_work(_NODE_COST + self.power_cost)
            if active_symbols is not None and active_symbols.isdisjoint(node.symbols):
                value = self.evaluate_inactive(node)
            elif isinstance(node, ProductNode):
                value = self.product(map(get_value, node.args))
            elif isinstance(node, SumNode):
                value = self.sum(map(get_value, node.args))
            elif isinstance(node, PowerNode):
                exponent = node.exponent
                if isinstance(exponent, ConstantNode) and exponent.is_integer:
                    value = self.pow_int(memo[node.base], int(exponent.value.p))
                else:
                    value = self.power(memo[node.base], memo[exponent])
            elif isinstance(node, ConstantNode):
                value = self.from_rational(node.value)
            elif isinstance(node, graph.SymbolNode):
                value = self.evaluate_symbol(node.name)
            elif isinstance(node, graph.ExpNode):
                value = self.exp(memo[node.argument])
            elif isinstance(node, graph.LogNode):
                value = self.log(memo[node.argument])
            elif isinstance(node, graph.CallNode):
                value = self.call_function(node.function, memo[node.argument])
            elif isinstance(node, graph.NamedNode):
                value = self.attach_name(memo[node.argument], node.name)
            else:
                assert isinstance(node, graph.QueryNode)
                value = self.evaluate_query(node.query)
            memo[node] = value
