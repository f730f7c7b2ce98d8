"""The size of an expression graph: plain counts, and the weighted cost that the simplifier uses."""

from collections.abc import Container
from typing import NamedTuple
from zlib import crc32

from exactrsa.core import graph
from exactrsa.core.graph import ConstantNode, LogNode, Node, PowerNode, ProductNode, SumNode

# Weights in leaves, where a short number is 1. Each comment shows the form that it favours.
_SYMBOL_WEIGHT = 1.05  # α·(1 − 2ε), not α − 2αε
_NEGATIVE_EXPONENT_WEIGHT = 0.1  # x/(x + 1), not 1/(1 + 1/x); (x/y)^α, not x^α·y^−α
_FRACTION_WEIGHT = 0.9  # 2/(2 − x), not 1/(1 − x/2)
_NEGATIVE_CONSTANT_WEIGHT = 0.7  # 1 − p + p·x, not p·(x − 1) + 1
_QUOTIENT_MINUS_CONSTANT_WEIGHT = 1.5  # (1 − p)/p, not 1/p − 1
_LOG_WEIGHT = 1  # log(x/y), not log x − log y
_BITS_PER_LEAF = 32  # of a long number
_MAX_COST = 1e100  # costs grow exponentially with depth, and must not overflow

# The hash of a class differs between processes, so the tie-breaker hashes these numbers.
_KIND_CODES: frozendict[type[Node], int] = frozendict(
    {
        ConstantNode: 0,
        graph.SymbolNode: 1,
        SumNode: 2,
        ProductNode: 3,
        graph.QuotientNode: 3,
        PowerNode: 4,
        graph.ExpNode: 5,
        LogNode: 6,
        graph.CallNode: 7,
        graph.NamedNode: 8,
        graph.QueryNode: 9,
    }
)


class ExpressionSize(NamedTuple):
    node_count: int  # distinct nodes of the graph
    leaf_count: int  # symbols and numbers of the formula that has no shared subexpressions


def measure_expression(root: Node) -> ExpressionSize:
    leaf_counts: dict[Node, int] = {}
    for node in graph.walk_nodes(root):
        leaf_counts[node] = sum(leaf_counts[arg] for arg in node.args) if node.args else 1
    return ExpressionSize(len(leaf_counts), leaf_counts[root])


class SimplificationCost:
    """The simplifier's objective: the leaf count of the printed formula, weighted for readability.

    Call an instance on a graph. Results are memoized in `costs`, where a caller may preset the
    cost of a symbol with a long name.
    """

    def __init__(self) -> None:
        self.costs: dict[Node, float] = {}
        self._tie_breakers: dict[Node, int] = {}

    def __call__(self, root: Node) -> float:
        costs = self.costs
        if root not in costs:
            for node in _list_missing_nodes(root, costs):
                cost = sum(map(costs.__getitem__, node.args), _compute_own_cost(node))
                if isinstance(node, PowerNode) and isinstance(node.base, ProductNode):
                    # The exponent is printed again for each non-integer power in the base.
                    repeat_count = sum(map(_is_non_integer_power, node.base.args))
                    cost += costs[node.exponent] * repeat_count
                costs[node] = min(cost, _MAX_COST)
        return costs[root]

    def compute_tie_breaker(self, root: Node) -> int:
        """Return a structural hash, which does not depend on the order of node creation."""
        hashes = self._tie_breakers
        if root not in hashes:
            for node in _list_missing_nodes(root, hashes):
                arg_hashes = [hashes[arg] for arg in node.args]
                if not isinstance(node, PowerNode):  # the only non-commutative operation
                    arg_hashes.sort()
                (attribute,) = node.attributes or (None,)
                attribute_hash = crc32(str(attribute).encode(errors="replace"))
                hashes[node] = hash((_KIND_CODES[type(node)], attribute_hash, *arg_hashes))
        return hashes[root]


def _list_missing_nodes(root: Node, known: Container[Node]) -> list[Node]:
    if all(map(known.__contains__, root.args)):  # the usual case, which needs no traversal
        return [root]
    return graph.walk_nodes(root, known)


def _compute_own_cost(node: Node) -> float:
    """Return the cost of a node without that of its arguments."""
    if isinstance(node, ProductNode):
        return _compute_distribution_cost(node)
    if isinstance(node, SumNode):
        return _compute_sum_cost(node)
    if isinstance(node, PowerNode):
        is_negated = graph.MINUS_ONE in (node.exponent, *node.exponent.args[:1])
        return _NEGATIVE_EXPONENT_WEIGHT if is_negated else 0
    if isinstance(node, ConstantNode):
        return 1 + (node.value.height_bits() - 1) / _BITS_PER_LEAF
    if isinstance(node, LogNode):
        return _LOG_WEIGHT
    return 0 if node.args else _SYMBOL_WEIGHT


def _compute_sum_cost(node: SumNode) -> float:
    cost = 0.0
    first_term = node.args[0]  # a constant term is stored first and printed last
    if isinstance(first_term, ConstantNode) and not first_term.is_positive:
        cost += _NEGATIVE_CONSTANT_WEIGHT
        if any(map(_has_divisor, node.args)):
            cost += _QUOTIENT_MINUS_CONSTANT_WEIGHT
    coefficients = map(_get_first_factor, node.args)
    if any(isinstance(factor, ConstantNode) and not factor.is_integer for factor in coefficients):
        cost += _FRACTION_WEIGHT
    return cost


def _compute_distribution_cost(node: ProductNode) -> float:
    """Return the cost that sympy adds when it distributes a number over a sum."""
    if len(node.args) != 2:
        return 0
    number, total = node.args
    if not (isinstance(number, ConstantNode) and isinstance(total, SumNode)):
        return 0
    new_coefficient_count = sum(
        not isinstance(_get_first_factor(term), ConstantNode) for term in total.args
    )
    fraction_count = 0 if number.is_integer else len(total.args)
    return new_coefficient_count - 1 + _FRACTION_WEIGHT * fraction_count


def _get_first_factor(term: Node) -> Node:
    return term.args[0] if isinstance(term, ProductNode) else term


def _is_non_integer_power(node: Node) -> bool:
    return isinstance(node, PowerNode) and not node.exponent.is_integer


def _has_divisor(term: Node) -> bool:
    operands = term.args if isinstance(term, (SumNode, ProductNode)) else (term,)
    return any(
        isinstance(operand, PowerNode) and operand.exponent is graph.MINUS_ONE
        for operand in operands
    )
