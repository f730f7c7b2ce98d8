"""The subexpressions whose signs determine where an expression is defined."""

from exactrsa.core import graph
from exactrsa.core.graph import LogNode, Node, PowerNode


def list_domain_guards(root: Node) -> list[Node]:
    """Return what must be nonnegative for `root` to be real, innermost first."""
    guards = []
    for node in graph.walk_nodes(root) if root.args else ():
        match node:
            case LogNode(argument):
                guards.append(argument)
            case PowerNode(base, exponent) if not exponent.is_integer:
                guards.append(base)
    return [guard for guard in guards if not guard.is_positive]


def list_radicands(root: Node) -> list[Node]:
    """Return the bases of non-integer powers: the guards that may also be zero."""
    return [power.base for power in _list_powers(root) if not power.exponent.is_integer]


def list_squared_divisors(root: Node) -> list[Node]:
    """Return expressions that are positive exactly where `root` does not divide by zero."""
    return [
        power.base * power.base
        for power in _list_powers(root)
        if power.symbols and power.exponent.is_integer and not power.exponent.is_positive
    ]


def _list_powers(root: Node) -> list[PowerNode]:
    if not root.symbols:
        return []
    return [node for node in graph.walk_nodes(root) if isinstance(node, PowerNode)]
