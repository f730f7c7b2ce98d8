"""The parameters whose closed ends can change the structure of a factor.

Compiling decides which entries are zero, infinite or tied in the interior of the range. If no
closed end of a parameter can change those decisions, the interior's formula is valid there too,
and the model need not be run again. A cost at a finite rationality is the usual example. The
analysis is conservative: a parameter that it reports needlessly only costs more runs.
"""

from functools import reduce
from typing import NamedTuple

from exactrsa.core.budget import charge_work
from exactrsa.factors.iteration import Iteration
from exactrsa.factors.leaves import TensorLeaf
from exactrsa.factors.operations import (
    AddOp,
    BroadcastOp,
    DivideOp,
    ExpOp,
    IndicatorOp,
    IntegerPowerOp,
    LeafOp,
    LevelOp,
    LogOp,
    MultiplyOp,
    NameOp,
    NormalizeOp,
    PowerOp,
    PreviousLevelOp,
    RenameOp,
    RequireMassOp,
    SelectOp,
    SumOp,
)
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.solver.queries.query import has_queries

_OPERATION_COST = 5


class _Sensitivity(NamedTuple):
    vanishing: frozenset[str] = frozenset()  # at these parameters' ends, an entry may become 0
    structural: frozenset[str] = frozenset()  # at these, a structural decision may change
    may_be_infinite: bool = False

    def merge(self, other: _Sensitivity) -> _Sensitivity:
        return _Sensitivity(
            self.vanishing | other.vanishing,
            self.structural | other.structural,
            self.may_be_infinite or other.may_be_infinite,
        )


def find_sensitive_symbols(expression: TensorExpression) -> frozenset[str]:
    """Return the parameters at whose ends an entry may jump, or become 0 or undefined."""
    sensitivity = _analyze_expression(expression, _Sensitivity())
    return sensitivity.structural | sensitivity.vanishing


def _analyze_expression(root: TensorExpression, previous_level: _Sensitivity) -> _Sensitivity:
    results: dict[TensorExpression, _Sensitivity] = {}
    for node in root.list_nodes():
        charge_work(_OPERATION_COST)
        match node.operation:
            case PreviousLevelOp():
                results[node] = previous_level
            case LeafOp(TensorLeaf() as leaf):
                results[node] = _analyze_leaf(leaf)
            case LevelOp(iteration, int()):
                results[node] = _analyze_iteration(iteration)
            case _:
                operands = [results[operand] for operand in node.operands]
                results[node] = _analyze_operation(node, operands)
    return results[root]


def _analyze_leaf(leaf: TensorLeaf) -> _Sensitivity:
    result = _Sensitivity()
    for value in dict.fromkeys(leaf.nodes or ()):
        if has_queries(value):
            result = result.merge(_Sensitivity(value.symbols, value.symbols, may_be_infinite=True))
        elif not value.is_positive and not leaf.domain.find_closed_sign(value):
            result = result.merge(_Sensitivity(vanishing=value.symbols))
    return result


def _analyze_iteration(iteration: Iteration) -> _Sensitivity:
    """Return a result that covers every level: the least fixed point of the step."""
    result = _analyze_expression(iteration.initial_level, _Sensitivity())
    while True:
        widened = result.merge(_analyze_expression(iteration.step, result))
        if widened == result:
            return result
        result = widened


def _analyze_operation(node: TensorExpression, operands: list[_Sensitivity]) -> _Sensitivity:
    symbols = frozenset(node.domain.symbols)
    merged = reduce(_Sensitivity.merge, operands, _Sensitivity())
    zero_tested = merged.structural | merged.vanishing  # if the operation tests entries for 0
    match node.operation:
        case SelectOp() | RenameOp() | BroadcastOp() | NameOp():
            return merged
        case IntegerPowerOp(exponent) if exponent > 0:
            return merged
        case AddOp() | SumOp():
            can_cancel = any(operand.positivity_conditions != () for operand in node.operands)
            return merged._replace(vanishing=symbols) if can_cancel else merged
        case MultiplyOp():
            structural = merged.structural
            for operand, other in (operands, operands[::-1]):
                if other.may_be_infinite:  # 0 · ∞ is 0
                    structural |= operand.vanishing
            return merged._replace(structural=structural)
        case ExpOp():
            return _Sensitivity(structural=merged.structural)
        case NormalizeOp() | RequireMassOp() | IndicatorOp():
            return _Sensitivity(structural=zero_tested)
        case LogOp():
            return _Sensitivity(symbols, zero_tested, may_be_infinite=True)
        case PowerOp() | IntegerPowerOp() | DivideOp():
            return _Sensitivity(structural=zero_tested, may_be_infinite=True)
    # A best response, a lazy leaf, or an infinite or symbolic depth can jump at any end.
    return _Sensitivity(symbols, symbols, may_be_infinite=True)
