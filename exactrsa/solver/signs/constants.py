"""The sign of a constant, and whether an expression is a rational constant."""

from contextlib import suppress

from flint import fmpq

from exactrsa.algebra.abstraction import find_constant_by_abstraction, rewrite_ill_conditioned_sums
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.arithmetic.adaptive_precision import evaluate_adaptively
from exactrsa.arithmetic.balls import get_ball_sign
from exactrsa.arithmetic.rationals import RATIONAL_INTERPRETER, NotRationalError
from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import ConstantNode, Node

_ABSTRACTION_WORK_LIMIT = 1
_REWRITING_WORK_LIMIT = 0.3
_INITIAL_BITS = 128


def get_rational_sign(value: fmpq) -> int:
    return (value > 0) - (value < 0)


def find_rational_value(node: Node, field: RationalFunctionField) -> fmpq | None:
    """Return the value of `node` if it is shown to be a rational constant."""
    value = find_constant_by_abstraction(node, field, _ABSTRACTION_WORK_LIMIT)
    if value is not None:
        return value
    if not node.symbols:
        with suppress(NotRationalError):
            return RATIONAL_INTERPRETER.evaluate_expression(node, {})
    factored = field(node)
    return None if factored.powers else factored.coefficient


def require_constant_sign(node: Node) -> int:
    """Return the sign of an expression without symbols, or raise UndecidedError."""
    if node.is_positive:
        return 1
    if isinstance(node, ConstantNode):
        return get_rational_sign(node.value)

    def find_exact_value() -> fmpq | None:
        """Return the exact value. Failing that, leave a `node` that needs less precision."""
        nonlocal node
        field = RationalFunctionField({})
        with attempt_within(_REWRITING_WORK_LIMIT):
            node = rewrite_ill_conditioned_sums(node, field)
        return None if node.is_positive else find_rational_value(node, field)

    return evaluate_adaptively(
        lambda balls: balls.evaluate_expression(node, {}),
        _INITIAL_BITS,
        get_ball_sign,
        find_exact_value,
        get_rational_sign,
    )
