"""Splits a domain's requirements into a box and the constraints that a box cannot express."""

from collections.abc import Iterable
from typing import NamedTuple

from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.algebra.sign_factorization import factorize_sign
from exactrsa.arithmetic.intervals import Interval, IntervalBox, IntervalInterpreter, to_fraction
from exactrsa.arithmetic.symbolic import substitute_symbols
from exactrsa.arithmetic.sympy_interpreter import SympyInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.core.graph import ConstantNode, Node, ProductNode, SumNode, SymbolNode
from exactrsa.core.parameters import SymbolTable, get_declared_range
from exactrsa.errors import ModelError, UndefinedError

_FACTORING_WORK_LIMIT = 0.05
# Beyond these sizes, a message does not quote an expression.
_MAX_QUOTED_NODE_COUNT, _MAX_QUOTED_BITS = 25, 200


class BoundingBox(NamedTuple):
    box: dict[str, Interval]
    constraints: tuple[Node, ...]  # the requirements that the box does not imply


def compute_bounding_box(symbols: SymbolTable, requirements: Iterable[Node]) -> BoundingBox:
    """Narrow the declared ranges by each linear requirement in one parameter, to a fixed point."""
    box = {name: Interval(*get_declared_range(symbol)) for name, symbol in symbols.items()}
    constraints = list(requirements)
    while True:
        intervals = IntervalInterpreter(dict(box))
        unsatisfied = [node for node in constraints if intervals(node).sign != 1]
        normalized = [_normalize_constraint(node, box) for node in unsatisfied]
        constraints = [node for node in normalized if node.symbols]
        for constraint in constraints:
            _narrow_box(box, constraint, symbols)
        if box == intervals.box:
            return BoundingBox(box, tuple(dict.fromkeys(constraints)))


def format_for_message(node: Node, symbols: SymbolTable) -> str:
    """Return an expression as text, unless it is too long for an error message."""
    nodes = graph.walk_nodes(node)
    bit_counts = [part.value.height_bits() for part in nodes if isinstance(part, ConstantNode)]
    if len(nodes) > _MAX_QUOTED_NODE_COUNT or max(bit_counts, default=0) > _MAX_QUOTED_BITS:
        return "a long expression"
    return str(SympyInterpreter(symbols).evaluate_expression(node, {}))


def _narrow_box(box: dict[str, Interval], constraint: Node, symbols: SymbolTable) -> None:
    if len(constraint.symbols) != 1 or not _is_polynomial(constraint):
        return
    (name,) = constraint.symbols
    derivative = differentiate_expression(constraint, name)
    if not isinstance(derivative, ConstantNode) or derivative is graph.ZERO:
        return
    root = substitute_symbols(-constraint, {name: graph.ZERO}) / derivative
    if not isinstance(root, ConstantNode):
        return
    low, high = box[name]
    if derivative.is_positive:
        low = max(low, to_fraction(root.value))
    else:
        high = min(high, to_fraction(root.value))
    if low >= high:
        raise ModelError(
            f"No value of {name} is in its range and makes "
            f"{format_for_message(constraint, symbols)} positive, along with every other weight. "
            "Check the weights and ranges that use it."
        )
    box[name] = Interval(low, high)


def _is_polynomial(root: Node) -> bool:
    """Return whether `root` is written with sums and products alone."""
    kinds = ConstantNode, SymbolNode, SumNode, ProductNode
    return all(isinstance(node, kinds) for node in graph.walk_nodes(root))


def _normalize_constraint(node: Node, box: IntervalBox) -> Node:
    """Divide a constraint by its factors of known sign, so that 1 − ε/k becomes k − ε."""
    if _is_polynomial(node) and not isinstance(node, ProductNode):
        return node
    with attempt_within(_FACTORING_WORK_LIMIT, UndefinedError):
        field = RationalFunctionField(box)
        sign, factors = factorize_sign(field, field(node))
        if sign and len(factors) <= 1 and all(exponent % 2 for exponent in factors.values()):
            parts = [graph.make_constant(sign), *map(field.base_to_node, factors)]
            normalized = graph.make_product(parts)
            return node if normalized is graph.MINUS_ONE else normalized
    return node
