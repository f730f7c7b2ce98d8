"""The factors at whose zeros a value reaches 0 without changing sign, as x does in x² and |x|."""

from contextlib import suppress

from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.algebra.sign_factorization import factorize_sign
from exactrsa.arithmetic.intervals import IntervalBox, IntervalInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import BudgetExceeded, limit_work_independently
from exactrsa.core.graph import CallNode, ConstantNode, Node, PowerNode, ProductNode, SumNode
from exactrsa.errors import UndecidedError, UndefinedError

_FACTORING_WORK_LIMIT = 0.05  # independent of the caller's, because the result is cached


def find_even_factors(node: Node, box: IntervalBox) -> list[Node]:
    """Return the even factors of `node` as it is written, and those of its factorization."""
    intervals = IntervalInterpreter(box)
    factors = _find_written_even_factors(node, intervals)
    with (
        suppress(BudgetExceeded, UndecidedError, UndefinedError),
        limit_work_independently(_FACTORING_WORK_LIMIT),
    ):
        field = RationalFunctionField(box)
        for base, exponent in factorize_sign(field, field(node)).unknown_sign_factors.items():
            if exponent > 0 and exponent % 2 == 0:
                factors.append(field.base_to_node(base))
    return [factor for factor in dict.fromkeys(factors) if intervals(factor).sign is None]


def _find_written_even_factors(node: Node, intervals: IntervalInterpreter) -> list[Node]:
    match node:
        case CallNode("Abs", argument):
            return [argument]
        case PowerNode(base, ConstantNode(exponent)) if exponent.q == 1 and exponent > 0:
            return [base] if exponent.p % 2 == 0 else _find_written_even_factors(base, intervals)
        case ProductNode(factors):
            return [*_find_written_even_factors(factor, intervals) for factor in factors]
        case SumNode(terms) if _is_nonnegative(node, intervals):
            # The sum is 0 only where every term is, so the zeros of one term contain its zeros.
            for term in terms:
                even_factors = _find_written_even_factors(term, intervals)
                if even_factors:
                    return even_factors
    return []


def _is_nonnegative(node: Node, intervals: IntervalInterpreter) -> bool:
    if intervals(node).sign == 1:
        return True
    match node:
        case PowerNode(_, ConstantNode(exponent)) if exponent.q == 1:
            return exponent.p % 2 == 0
        case PowerNode() | CallNode("Abs"):
            return True
        case SumNode(args) | ProductNode(args):
            return all(_is_nonnegative(arg, intervals) for arg in args)
    return False


def split_product(node: Node) -> list[Node]:
    """Return expressions with symbols such that `node` is 0 only where one of them is 0."""
    match node:
        case ProductNode(factors):
            return [*split_product(factor) for factor in factors]
        case PowerNode(base, exponent) if exponent.is_integer:
            return split_product(base) if exponent.is_positive else []
        case CallNode("Abs", argument):
            return split_product(argument)
        case SumNode(terms) if all(map(_is_square, terms)):
            return split_product(terms[0])
    return [node] if node.symbols and not node.is_positive else []


def _is_square(node: Node) -> bool:
    return isinstance(node, PowerNode) and node.exponent is graph.make_constant(2)
