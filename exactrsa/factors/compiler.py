"""Compiles a tensor expression to sparse storage, whose vectors any interpreter can evaluate."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from exactrsa.core.budget import charge_work
from exactrsa.core.graph import Node
from exactrsa.core.labels import AxisLabels
from exactrsa.core.step_names import StepDepth, StepName
from exactrsa.factors import normalization, tensor_operations
from exactrsa.factors.entry_signs import EntrySignResolver
from exactrsa.factors.operations import (
    AddOp,
    ArgmaxOp,
    BroadcastOp,
    DepthFamilyOp,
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
from exactrsa.factors.tensor_expression import TensorExpression, UntraceableStep
from exactrsa.factors.tensor_operations import FactoredTensor

_OPERATION_COST = 50


class CompiledTensor(NamedTuple):
    tensor: FactoredTensor
    assumptions: tuple[Node, ...] = ()  # values assumed positive, beyond the expression's domain


def compile_expression(
    root: TensorExpression,
    named_steps: bool = False,
    previous_level: CompiledTensor | None = None,
    previous_depth: StepDepth = 0,
) -> CompiledTensor:
    """Compile an expression. With `named_steps`, the entries of its tables are named steps.

    The step of an iteration also needs its `previous_level`, which is at `previous_depth`.
    """
    if named_steps in root.compiled:
        return root.compiled[named_steps]
    if root.previous_level is not None and previous_level is None:
        raise UntraceableStep
    level_results: dict[TensorExpression, CompiledTensor] = {}  # valid for this level only
    for node in root.list_nodes(lambda node: named_steps not in node.compiled):
        charge_work(_OPERATION_COST)
        operands = [
            operand.compiled[named_steps]
            if operand.previous_level is None
            else level_results[operand]
            for operand in node.operands
        ]
        match node.operation:
            case PreviousLevelOp():
                assert previous_level is not None
                result = previous_level
            case LeafOp(leaf):
                result = CompiledTensor(leaf.build_tensor())
            case BroadcastOp() | NameOp():
                result = operands[0]
            case DepthFamilyOp(family):
                result = operands[0]
                family.verify_early_depths(node.operands[0], result)
            case LevelOp(iteration, count):
                result = iteration.compile_level(count, named_steps)
            case _:
                depth = _get_step_depth(node, previous_depth) if named_steps else None
                result = _compile_operation(node, operands, depth)
        if node.previous_level is None:
            node.compiled[named_steps] = result
        else:
            level_results[node] = result
    return result


def _get_step_depth(node: TensorExpression, previous_depth: StepDepth) -> StepDepth:
    if node.previous_level is not None:
        return node.depth + previous_depth
    return node.depth if node.base_depth is None else node.depth + node.base_depth


def _compile_operation(
    node: TensorExpression, operands: Sequence[CompiledTensor], depth: StepDepth | None
) -> CompiledTensor:
    signs = EntrySignResolver(node.domain)
    inputs = [
        compiled.tensor.with_positivity(node.is_operand_positive(operand))
        for compiled, operand in zip(operands, node.operands)
    ]
    tensor = _apply_operation(node, inputs, signs, depth)
    assumptions = dict.fromkeys([*operand.assumptions for operand in operands]) | signs.assumptions
    return CompiledTensor(tensor, tuple(assumptions))


def _apply_operation(
    node: TensorExpression,
    inputs: Sequence[FactoredTensor],
    signs: EntrySignResolver,
    depth: StepDepth | None,
) -> FactoredTensor:
    """Return the result of one operation. With a `depth`, a table's entries are named steps."""
    first = inputs[0]
    match node.operation:
        case MultiplyOp():
            return tensor_operations.multiply_tensors(first, inputs[1], signs)
        case DivideOp():
            return tensor_operations.divide_tensors(first, inputs[1], signs)
        case AddOp():
            return tensor_operations.add_tensors(inputs)
        case LogOp():
            return tensor_operations.log(first, signs)
        case ExpOp():
            return tensor_operations.exp(first)
        case IntegerPowerOp(exponent):
            return tensor_operations.pow_int(first, exponent, signs)
        case PowerOp():
            logarithm = tensor_operations.log(first, signs)
            scaled = tensor_operations.multiply_tensors(inputs[1], logarithm, signs)
            return tensor_operations.exp(scaled)
        case SelectOp(labels):
            return tensor_operations.select_labels(first, dict(labels))
        case RenameOp(names):
            return tensor_operations.rename_tensor(first, names)
        case IndicatorOp():
            return tensor_operations.compute_indicator(first)
        case SumOp(variables):
            return tensor_operations.sum_tensor(first, _get_operand_axes(node, variables))
        case ArgmaxOp(variables):
            return normalization.compute_argmax(first, _get_operand_axes(node, variables), signs)
        case RequireMassOp(variables):
            return normalization.require_mass(first, _get_operand_axes(node, variables))
        case NormalizeOp(variables):
            outcome = _get_operand_axes(node, variables)
            given = {name: axis for name, axis in node.axes.items() if name not in outcome}
            if len(inputs) > 1:
                first = normalization.fill_empty_rows(first, inputs[1], outcome, signs)
            make_name = _make_name_factory(node, depth)
            return normalization.normalize_rows(first, outcome, given, signs, make_name)
    raise AssertionError(f"compile_expression() handles {node.operation} itself")


def _get_operand_axes(node: TensorExpression, variables: Sequence[str]) -> AxisLabels:
    return {name: node.operands[0].axes[name] for name in variables}


def _make_name_factory(
    table: TensorExpression, depth: StepDepth | None
) -> normalization.StepNameFactory | None:
    if depth is None or not table.agent_letter:
        return None
    _, agent_depth = table.agent_and_depth
    return partial(StepName, table.agent_letter, None if agent_depth is None else depth)
