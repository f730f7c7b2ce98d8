"""Extended real arithmetic: log 0 is −∞, exp(−∞) is 0, and 0 times anything is 0."""

from collections.abc import Callable
from math import prod
from typing import Any

from exactrsa.core import graph
from exactrsa.core.graph import (
    ZERO,
    ConstantNode,
    ExpNode,
    LogNode,
    Node,
    PowerNode,
    ProductNode,
    QueryNode,
    QuotientNode,
    SumNode,
)
from exactrsa.errors import UndefinedError

type ExtendedValue = Node | UndefinedError
type SignFinder = Callable[[Node], int | None]


class InfiniteValueError(UndefinedError):
    """The value is `sign` times ∞."""

    sign = -1


def make_infinite_error(
    sign: int, cause: str = "it takes the logarithm of 0"
) -> InfiniteValueError:
    infinity = "+∞" if sign > 0 else "−∞"
    error = InfiniteValueError(f"This is {infinity}, so it has no finite value: {cause}.")
    error.sign = sign
    return error


def resolve_infinities(
    root: Node, find_constant: Callable[[Any], Node | None], find_sign: SignFinder
) -> Node:
    """Return `root` without the subgraphs that a zero absorbs, or raise if it is not finite.

    `find_constant` takes a query, and returns its value if that is a constant.
    """
    if isinstance(root, QueryNode):
        return root
    values: dict[Node, ExtendedValue] = {}
    for node in graph.walk_nodes(root):
        try:
            if isinstance(node, QueryNode):
                constant = find_constant(node.query)
                values[node] = node if constant is None else constant
            else:
                values[node] = _apply_operation(node, [values[arg] for arg in node.args], find_sign)
        except UndefinedError as error:
            values[node] = error
    result = values[root]
    if isinstance(result, UndefinedError):
        raise result
    return result


def _apply_operation(node: Node, args: list[ExtendedValue], find_sign: SignFinder) -> Node:
    """Return the operation of `node` on `args`, or raise if the result is not finite."""
    absorbs_zero = isinstance(node, ProductNode) and not isinstance(node, QuotientNode)
    if absorbs_zero and ZERO in args:
        return ZERO
    finite_args = [arg for arg in args if isinstance(arg, Node)]
    if len(finite_args) == len(args):
        return _apply_finite_operation(node, finite_args)
    factor_signs = list(map(find_sign, finite_args)) if isinstance(node, ProductNode) else []
    if absorbs_zero and 0 in factor_signs:  # a factor that is 0 without being the node ZERO
        return ZERO
    for arg in args:
        if not isinstance(arg, Node | InfiniteValueError):
            raise arg
    infinity_signs = [arg.sign for arg in args if isinstance(arg, InfiniteValueError)]
    match node:
        case ExpNode() if infinity_signs == [-1]:
            return ZERO
        case SumNode() if len(set(infinity_signs)) == 1:
            raise make_infinite_error(infinity_signs[0])
        case ProductNode() if all(factor_signs):
            raise make_infinite_error(prod([*infinity_signs, *filter(None, factor_signs)]))
    raise UndefinedError("This does arithmetic on the logarithm of 0, and so has no value.")


def _apply_finite_operation(node: Node, args: list[Node]) -> Node:
    """Fold constants, so that later operations see the zeros. Simplify nothing else."""
    are_constants = all(isinstance(arg, ConstantNode) for arg in args)
    match node:
        case LogNode() if args[0] is ZERO:
            raise make_infinite_error(-1)
        case SumNode() if are_constants and args:
            return graph.make_sum(args)
        case ProductNode() if are_constants and args:
            return graph.make_product(args)
        case PowerNode() if are_constants and args[0] is ZERO:
            return graph.make_power(*args)
        case _:
            return node.replace_args(args)
