"""Factors as lazy expressions. Building one checks its variables, and computes nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import sympy

from exactrsa.core.budget import charge_work
from exactrsa.core.cache import LRUCache
from exactrsa.core.graph import Node
from exactrsa.core.labels import HEARD, UTTERANCE, AxisLabels, make_unknown_label_error
from exactrsa.core.traversal import sort_topologically
from exactrsa.errors import ModelError
from exactrsa.factors.operations import (
    ArgmaxOp,
    BroadcastOp,
    DepthFamilyOp,
    DivideOp,
    ExpOp,
    IndicatorOp,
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
    SumOp,
    TensorOperation,
)
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain

if TYPE_CHECKING:
    from exactrsa.factors.compiler import CompiledTensor

NEXT_DEPTH_SUBSCRIPT = "following"  # as `TensorName.subscript`: the depth of the next speaker
SUBSTITUTION_CACHE_SIZE = 8  # bindings; enough for the entries of one point to share their tables
NODE_COPY_COST = 10

_SIGNAL_VARIABLES = (HEARD, UTTERANCE, "heard", "word", "message", "signal")
_VALUE_PRESERVING_OPS = (DepthFamilyOp, RenameOp, BroadcastOp, NameOp, RequireMassOp)
_NONNEGATIVE_OPS = (ExpOp, IndicatorOp, ArgmaxOp, NormalizeOp, PowerOp)
_WEIGHT_PRESERVING_OPS = (MultiplyOp, DivideOp, SumOp, *_VALUE_PRESERVING_OPS)
_WEIGHT_CONSUMING_OPS = (NormalizeOp, LogOp, PowerOp)  # their first operand must not be negative

_serials = count()


class UntraceableStep(BaseException):
    """A step does more with the previous level than factor arithmetic, so it cannot be traced.

    It is a BaseException so that it passes through any `except Exception` in the user's step.
    """


class TensorExpression:
    """One operation on factors, with what can be inferred about its result without computing it.

    Attributes
    ----------
    positivity_conditions
        Values whose positivity implies that no entry is negative, or None if none are known.
    outcome
        The variables over which each row is known to sum to 1, or to 0.
    agent_letter, depth
        The agent that this is, or is derived from. `depth` is relative to `base_depth`, if the
        expression depends on an infinite or symbolic level, or else to `previous_level`.
    previous_level
        The placeholder that this depends on, if it is part of the step of an iteration.
    compiled
        The results of `compile_expression`, by its argument `named_steps`.
    """

    domain: Domain
    positivity_conditions: tuple[Node, ...] | None

    def __init__(
        self, operation: TensorOperation, operands: Sequence[TensorExpression], axes: AxisLabels
    ) -> None:
        self.operation, self.operands, self.axes = operation, operands, axes
        self.serial = next(_serials)
        self.compiled: dict[bool, CompiledTensor] = {}
        self.outcome: tuple[str, ...] | None = None
        self.previous_level: TensorExpression | None = None
        self.agent_letter, self.depth = "P", -1
        self.base_depth: sympy.Expr | None = None
        match operation:
            case LeafOp(leaf):
                self.domain, self.positivity_conditions = leaf.domain, leaf.positivity_conditions
            case PreviousLevelOp(initial_level):
                self._copy_level_properties(initial_level)
                self.domain, self.previous_level, self.depth = initial_level.domain, self, 0
            case LevelOp(iteration, step_count):
                self._copy_level_properties(iteration.step)
                self.domain = iteration.get_domain(step_count)
                if isinstance(step_count, int):
                    self.depth = iteration.get_depth(step_count)
                else:
                    self.depth, self.base_depth = 0, iteration.get_unbounded_depth(step_count)
            case _:
                self._infer_depth()
                self._infer_agent()
                self._infer_domain()
                self.positivity_conditions = self._infer_positivity_conditions()

    # Inference.

    def _copy_level_properties(self, level: TensorExpression) -> None:
        self.outcome, self.agent_letter = level.outcome, level.agent_letter
        self.positivity_conditions = () if level.positivity_conditions == () else None

    def _infer_depth(self) -> None:
        """Take the depth of the deepest operand, and the operands' common previous level."""
        first = self.operands[0]
        self.previous_level = first.previous_level
        self.base_depth, self.depth = first.base_depth, first.depth
        for operand in self.operands[1:]:
            if self.previous_level is None:
                self.previous_level = operand.previous_level
            elif operand.previous_level not in (None, self.previous_level):
                raise UntraceableStep
            if self.base_depth is None and operand.base_depth is not None:
                self.base_depth, self.depth = operand.base_depth, operand.depth
            elif self.base_depth == operand.base_depth:
                self.depth = max(self.depth, operand.depth)

    def _infer_agent(self) -> None:
        operation, first = self.operation, self.operands[0]
        if isinstance(operation, _VALUE_PRESERVING_OPS):
            self.agent_letter, self.outcome = first.agent_letter, first.outcome
            if isinstance(operation, RenameOp) and first.outcome:
                new_names = dict(operation.names)
                self.outcome = tuple(new_names.get(name, name) for name in first.outcome)
        elif isinstance(operation, NormalizeOp):
            self.outcome = operation.variables
            if isinstance(first.operation, NameOp) and first.operation.name.description:
                self.agent_letter = ""  # an input of a model, such as its prior, is no step
            else:
                self.agent_letter = _guess_agent_letter(operation.variables, self.axes)
            if self.agent_letter == "S":
                self.depth += 1
            elif self.agent_letter == "L":
                self.depth = max(self.depth, 0)

    def _infer_domain(self) -> None:
        operation, first = self.operation, self.operands[0]
        self.domain = first.domain
        if any(operand.domain is not first.domain for operand in self.operands):
            self.domain = Domain.intersect(operand.domain for operand in self.operands)
        if isinstance(operation, DepthFamilyOp):
            self.domain = operation.family.restrict_domain(self.domain)
        elif isinstance(operation, _WEIGHT_CONSUMING_OPS):
            conditions = first.positivity_conditions
            if conditions and not self.is_operand_positive(first):
                self.domain = self.domain.assume_positive(conditions)

    def _infer_positivity_conditions(self) -> tuple[Node, ...] | None:
        if isinstance(self.operation, _NONNEGATIVE_OPS):
            return ()
        if isinstance(self.operation, LogOp):
            return None
        conditions: tuple[Node, ...] = ()
        for operand in self.operands:
            if operand.positivity_conditions is None:
                return None
            conditions += operand.positivity_conditions
        if not conditions:
            return ()
        # Each weight of a product must be positive, but x·x and 1 + x require less of x.
        are_distinct = len(set(conditions)) == len(conditions)
        if are_distinct and isinstance(self.operation, _WEIGHT_PRESERVING_OPS):
            return conditions
        return None

    # Queries.

    def is_operand_positive(self, operand: TensorExpression) -> bool:
        """Return whether all nonzero entries of `operand` are positive on this domain."""
        conditions = operand.positivity_conditions
        if conditions is None:
            return False
        return not conditions or set(conditions).issubset(self.domain.requirements)

    @property
    def agent_and_depth(self) -> tuple[str, int | None]:
        """The letter of this table, and for an agent its depth, which may be a sympy expression."""
        depth = self.depth if self.base_depth is None else self.base_depth + self.depth
        return self.agent_letter or "P", depth if self.agent_letter in ("L", "S") else None

    def is_valid_step_from(self, placeholder: TensorExpression) -> bool:
        """Return whether this depends on `placeholder`, and has every property assumed of it."""
        return (
            self.previous_level is placeholder
            and set(self.outcome or ()) == set(placeholder.outcome or ())
            and (self.positivity_conditions == ()) == (placeholder.positivity_conditions == ())
            and self.axes.keys() == placeholder.axes.keys()
            and all(
                axis is placeholder.axes[name] or axis.keys() == placeholder.axes[name].keys()
                for name, axis in self.axes.items()
            )
        )

    def list_nodes(
        self, is_included: Callable[[TensorExpression], bool] = bool
    ) -> list[TensorExpression]:
        """Return this and the included expressions that it depends on, operands first."""
        return sort_topologically([self], attrgetter("operands"), is_included)

    def is_structurally_equal(self, other: TensorExpression) -> bool:
        """Return whether both apply the same operations to the same values."""
        pending = [(self, other)]
        visited = set()
        while pending:
            left, right = pending.pop()
            if left is right or (left, right) in visited:
                continue
            visited.add((left, right))
            match left.operation, right.operation:
                case PreviousLevelOp(left_initial), PreviousLevelOp(right_initial):
                    pending.append((left_initial, right_initial))
                case LevelOp() as left_level, LevelOp() as right_level:
                    if left_level.count != right_level.count:
                        return False
                    pending.append((left_level.iteration.step, right_level.iteration.step))
                case _ if left.operation != right.operation:
                    return False
            pending += zip(left.operands, right.operands)
        return True

    # Transformations.

    def replace_node(self, old: TensorExpression, new: TensorExpression) -> TensorExpression:
        """Return this step with `new` in place of `old`, which depends on the previous level."""
        copies = {old: new}
        for node in self.list_nodes(
            lambda node: node.previous_level is not None and node is not old
        ):
            if node is not old and node.operands:
                operands = [copies.get(operand, operand) for operand in node.operands]
                copies[node] = TensorExpression(node.operation, operands, node.axes)
        return copies.get(self, self)

    @cached_property
    def _substitutions(self) -> LRUCache:
        return LRUCache(SUBSTITUTION_CACHE_SIZE)

    def substitute(self, binding: Binding) -> TensorExpression:
        """Return the expression with values substituted, so that its zeros are found again."""
        results: dict[TensorExpression, TensorExpression] = {}

        def is_affected(node: TensorExpression) -> bool:
            return not binding.active_symbols.isdisjoint(node.domain.symbols)

        def needs_operands(node: TensorExpression) -> bool:
            if not is_affected(node) or isinstance(node.operation, DepthFamilyOp):
                return False
            return binding.key not in node._substitutions

        def rebuild_node(node: TensorExpression) -> TensorExpression:
            charge_work(NODE_COPY_COST)
            if isinstance(node.operation, DepthFamilyOp):
                return node.operation.family.substitute(binding)
            operation = _substitute_operation(node.operation, binding)
            return TensorExpression(operation, list(map(get_result, node.operands)), node.axes)

        def get_result(node: TensorExpression) -> TensorExpression:
            if node in results:
                return results[node]
            if not is_affected(node):
                result = node
            elif node.previous_level is not None:  # its iteration caches the whole step
                result = rebuild_node(node)
            else:
                result = node._substitutions.get_or_compute(binding.key, lambda: rebuild_node(node))
            results[node] = result
            return result

        if needs_operands(self):
            for node in self.list_nodes(needs_operands):  # in this order, recursion is shallow
                get_result(node)
        return get_result(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # A flat list, because pickle would recurse once for each level.
        indices = {node: index for index, node in enumerate(self.list_nodes())}
        records = [
            (node.operation, [indices[operand] for operand in node.operands], node.axes)
            for node in indices
        ]
        return _build_from_records, (records,)


def _substitute_operation(operation: TensorOperation, binding: Binding) -> TensorOperation:
    match operation:
        case LeafOp(leaf):
            return LeafOp(leaf.substitute(binding))
        case PreviousLevelOp(initial_level):
            return PreviousLevelOp(initial_level.substitute(binding))
        case LevelOp(iteration):
            return replace(operation, iteration=iteration.substitute(binding))
    return operation


def _build_from_records(
    records: Iterable[tuple[TensorOperation, list[int], AxisLabels]],
) -> TensorExpression:
    nodes: list[TensorExpression] = []
    for operation, indices, axes in records:
        nodes.append(TensorExpression(operation, [nodes[index] for index in indices], axes))
    return nodes[-1]


def merge_axes(left: AxisLabels, right: AxisLabels) -> AxisLabels:
    """Return the variables of both, or raise if a shared one has different labels."""
    for name in left.keys() & right.keys():
        known, other = left[name], right[name]
        if known is other or known.keys() == other.keys():
            continue
        if not other.keys() - known.keys():
            known, other = other, known
        label = next(label for label in other if label not in known)
        raise ModelError(
            make_unknown_label_error(label, name, known, "one of two factors").cause,
            "Factors must have the same labels for a variable that they share. To give the "
            f"rest the value 0, declare them all, as in factor(..., {name}=[...]).",
        )
    if right.keys() <= left.keys():
        return left
    return left | {name: axis for name, axis in right.items() if name not in left}


def _guess_agent_letter(outcome: Sequence[str], axes: AxisLabels) -> str:
    """Tell a speaker from a listener by the names of the variables. It only affects printing."""
    signal = next((name for name in _SIGNAL_VARIABLES if name in axes), None)
    if signal is None or len(outcome) == len(axes):
        return "P"
    return "S" if signal in outcome else "L"
