"""Symbolic differentiation of expression graphs."""

from collections.abc import Mapping

from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE, ZERO, Node

_ARGUMENT_COST = 25  # for each argument of a node that is differentiated


def differentiate_expression(root: Node, name: str) -> Node:
    """Return the partial derivative in the symbol `name`. It shares nodes with `root`."""
    derivatives: dict[Node, Node] = {}
    for node in graph.walk_nodes(root, active_symbols=frozenset((name,))):
        charge_work(_ARGUMENT_COST * len(node.args))
        if isinstance(node, graph.ProductNode) and name in node.symbols:
            charge_work(len(node.args) ** 2)  # the product rule copies every factor for each term
        derivatives[node] = differentiate_node(node, name, derivatives)
    return derivatives[root]


def differentiate_node(node: Node, name: str, derivatives: Mapping[Node, Node]) -> Node:
    """Return the derivative of one node in `name`, given the `derivatives` of its arguments."""
    if name not in node.symbols:
        return ZERO
    match node:
        case graph.ProductNode(factors):
            return graph.make_sum(
                graph.make_product((*factors[:index], derivatives[factor], *factors[index + 1 :]))
                for index, factor in enumerate(factors)
                if derivatives[factor] is not ZERO
            )
        case graph.SumNode(terms):
            return graph.make_sum(derivatives[term] for term in terms)
        case graph.PowerNode(base, exponent) if derivatives[exponent] is ZERO:
            return exponent * graph.make_power(base, exponent - ONE) * derivatives[base]
        case graph.PowerNode(base, exponent):
            exponent_term = derivatives[exponent] * graph.log(base)
            return node * (exponent_term + exponent * derivatives[base] / base)
        case graph.SymbolNode():
            return ONE
        case graph.ExpNode(argument):
            return node * derivatives[argument]
        case graph.LogNode(argument):
            return derivatives[argument] / argument
        case graph.CallNode(function, argument):
            return derivatives[argument] * _differentiate_function(function, argument)
        case graph.NamedNode(step_name, argument):
            derivative_name = step_name.append_derivative(name)
            return graph.make_node(graph.NamedNode, (derivatives[argument],), derivative_name)
    raise TypeError(f"A {type(node).__name__} must be expanded before it is differentiated.")


def _differentiate_function(function: str, argument: Node) -> Node:
    """Return the derivative of a special function at `argument`."""
    match function:
        case "Abs":
            return graph.make_call("Abs", argument) / argument
        case "sin":
            return graph.make_call("cos", argument)
        case "cos":
            return -graph.make_call("sin", argument)
        case "atan":
            return ONE / (ONE + argument * argument)
        case "erf":
            gaussian = graph.exp(-argument * argument)
            quarter_pi = graph.make_call("atan", ONE)
            return gaussian / graph.make_power(quarter_pi, ONE / graph.make_constant(2))
        case "gamma":
            return graph.make_call("gamma", argument) * graph.make_polygamma(0, argument)
    order = graph.parse_polygamma_order(function)
    if order is None:
        raise ValueError(f"The function {function!r} has no differentiation rule.")
    return graph.make_polygamma(order + 1, argument)
