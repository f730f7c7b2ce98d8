"""Arithmetic on tensor expressions, which omits additions of 0 and multiplications by 1."""

from functools import lru_cache

from exactrsa.api.operators import BinaryOperator
from exactrsa.core.graph import MINUS_ONE, ONE, ZERO, ConstantNode, Node
from exactrsa.factors.leaves import TensorLeaf
from exactrsa.factors.operations import (
    AddOp,
    DivideOp,
    IntegerPowerOp,
    LeafOp,
    MultiplyOp,
    PowerOp,
    TensorOperation,
)
from exactrsa.factors.sparsity import SCALAR_PATTERN
from exactrsa.factors.tensor_expression import TensorExpression, merge_axes
from exactrsa.solver.queries.input_reader import NO_PARAMETERS


def make_leaf_expression(leaf: TensorLeaf) -> TensorExpression:
    return TensorExpression(LeafOp(leaf), (), leaf.pattern.axes)


@lru_cache(maxsize=64)
def make_scalar_expression(number: Node) -> TensorExpression:
    return make_leaf_expression(TensorLeaf(SCALAR_PATTERN, [number], NO_PARAMETERS))


def apply_binary_operator(
    operator: BinaryOperator, left: TensorExpression, right: TensorExpression
) -> TensorExpression:
    match operator:
        case BinaryOperator.ADD:
            return _combine(AddOp(), left, right, ZERO)
        case BinaryOperator.SUBTRACT:
            if right is make_scalar_expression(ZERO):
                return left
            negated = _combine(MultiplyOp(), make_scalar_expression(MINUS_ONE), right, ONE)
            return _combine(AddOp(), left, negated, ZERO)
        case BinaryOperator.MULTIPLY:
            return _combine(MultiplyOp(), left, right, ONE)
        case BinaryOperator.DIVIDE:
            reciprocal = TensorExpression(IntegerPowerOp(-1), (right,), right.axes)
            return _combine(DivideOp(), left, reciprocal, ONE)
        case BinaryOperator.POWER:
            exponent = _get_constant(right)
            has_parameters = bool(right.domain.symbols)
            if isinstance(exponent, ConstantNode) and exponent.is_integer and not has_parameters:
                return TensorExpression(IntegerPowerOp(int(exponent.value.p)), (left,), left.axes)
            return _combine(PowerOp(), left, right)


def _combine(
    operation: TensorOperation,
    left: TensorExpression,
    right: TensorExpression,
    identity: Node | None = None,
) -> TensorExpression:
    """Apply `operation`, unless an operand equals `identity` and adds no parameters."""
    if identity is not None:
        for operand, other in ((left, right), (right, left)):
            is_identity = _get_constant(operand) is identity
            if is_identity and operand.domain in (NO_PARAMETERS, other.domain):
                return other
    return TensorExpression(operation, (left, right), merge_axes(left.axes, right.axes))


def _get_constant(expression: TensorExpression) -> Node | None:
    operation = expression.operation
    return operation.leaf.constant if isinstance(operation, LeafOp) else None
