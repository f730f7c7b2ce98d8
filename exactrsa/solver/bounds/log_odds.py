"""The derivative of the log-odds, which has the sign of the derivative and is easier to bound.

At a large depth a probability is very close to 0 or 1. Its derivative then spans many orders of
magnitude, or is a difference of two terms that nearly cancel. That of its log-odds does neither.
"""

from collections.abc import Sequence

from exactrsa.arithmetic.intervals import IntervalInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.differentiation import differentiate_node
from exactrsa.core.graph import ZERO, Node

_NODE_COST = 15  # for each node, and again for each of its arguments


def differentiate_log_odds(value: Node, name: str, intervals: IntervalInterpreter) -> Node | None:
    """Return a positive multiple of the derivative of `value` in the symbol `name`.

    It is the derivative of log(x/y) if `value` is x/(x + y), and otherwise that of log(value).
    Return None unless the structure of `value` or `intervals` shows that it is positive.
    """
    log_derivatives = _compute_log_derivatives(value, name, intervals)
    if value not in log_derivatives:
        return None
    factors = value.args if isinstance(value, graph.ProductNode) else ()
    for factor in factors:
        match factor:
            case graph.PowerNode(graph.SumNode(terms), graph.MINUS_ONE):
                numerator = graph.make_product(other for other in factors if other is not factor)
                if numerator in terms and all(term in log_derivatives for term in terms):
                    other_terms = list(terms)
                    other_terms.remove(numerator)
                    others_derivative = _differentiate_log_sum(other_terms, log_derivatives)
                    return log_derivatives[numerator] - others_derivative
    return log_derivatives[value]


def _compute_log_derivatives(
    root: Node, name: str, intervals: IntervalInterpreter
) -> dict[Node, Node]:
    """Return the derivative of log(node) for each node under `root` that is shown positive."""
    derivatives: dict[Node, Node] = {}
    log_derivatives: dict[Node, Node] = {}
    for node in graph.walk_nodes(root):
        charge_work(_NODE_COST * (1 + len(node.args)))
        if name in node.symbols:
            log_derivative = _apply_log_rule(node, derivatives, log_derivatives)
            if log_derivative is not None:
                derivatives[node], log_derivatives[node] = node * log_derivative, log_derivative
                continue
        if isinstance(node, graph.LogNode) and node.argument in log_derivatives:
            derivatives[node] = log_derivatives[node.argument]
        else:
            derivatives[node] = differentiate_node(node, name, derivatives)
        if node.is_positive or intervals(node).sign == 1:
            log_derivatives[node] = derivatives[node] / node
    return log_derivatives


def _apply_log_rule(
    node: Node, derivatives: dict[Node, Node], log_derivatives: dict[Node, Node]
) -> Node | None:
    """Return the derivative of log(node), if the node is positive because its arguments are."""
    match node:
        case graph.ExpNode(argument):
            return derivatives[argument]
        case graph.PowerNode(base, exponent) if base in log_derivatives:
            if derivatives[exponent] is ZERO:
                return exponent * log_derivatives[base]
            exponent_term = derivatives[exponent] * graph.log(base)
            return exponent * log_derivatives[base] + exponent_term
        case graph.SumNode(terms) if all(term in log_derivatives for term in terms):
            return _differentiate_log_sum(terms, log_derivatives)
        case graph.ProductNode(factors) if all(factor in log_derivatives for factor in factors):
            return graph.make_sum(log_derivatives[factor] for factor in factors)
    return None


def _differentiate_log_sum(terms: Sequence[Node], log_derivatives: dict[Node, Node]) -> Node:
    """Return the derivative of log(Σ terms), a weighted mean of the terms' log-derivatives."""
    total = graph.make_sum(terms)
    return graph.make_sum(term / total * log_derivatives[term] for term in terms)
