"""Variables whose labels follow from a rule, and may be too many to enumerate.

A query about a few of the labels is evaluated on a copy of the expression that has only those.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

from exactrsa.core.budget import charge_work
from exactrsa.core.labels import AxisLabels, Label, LabelSet
from exactrsa.factors.operations import (
    ArgmaxOp,
    LeafOp,
    NormalizeOp,
    RenameOp,
    RequireMassOp,
    SelectOp,
    SumOp,
)
from exactrsa.factors.tensor_expression import NODE_COPY_COST, TensorExpression
from exactrsa.factors.tensor_operations import FactoredTensor
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain


class LazyAxis(Mapping[Label, None], ABC):
    """The labels of a variable. They are enumerated only when they are counted or iterated."""

    @abstractmethod
    def enumerate_labels(self) -> LabelSet: ...

    @cached_property
    def _enumerated_labels(self) -> LabelSet:
        return self.enumerate_labels()

    def __getstate__(self) -> dict[str, Any]:
        # The labels may be too many to send to each worker of a process pool.
        return {name: value for name, value in vars(self).items() if name != "_enumerated_labels"}

    def __getitem__(self, label: Label) -> None:
        return self._enumerated_labels[label]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._enumerated_labels)

    def __len__(self) -> int:
        return len(self._enumerated_labels)


class TensorBuilder(Protocol):
    def build_tensor(self, axes: AxisLabels, bindings: Sequence[Binding]) -> FactoredTensor:
        """Return the entries at the labels of `axes`, after `bindings`. None may be negative."""


@dataclass(frozen=True, eq=False)
class LazyTensorLeaf:
    """A replacement for `TensorLeaf` whose weights are computed only when it is compiled."""

    builder: TensorBuilder
    axes: AxisLabels
    domain: Domain
    bindings: tuple[Binding, ...] = ()
    positivity_conditions = ()
    constant = None

    def build_tensor(self) -> FactoredTensor:
        return self.builder.build_tensor(self.axes, self.bindings)

    def substitute(self, binding: Binding) -> LazyTensorLeaf:
        domain = self.domain.substitute(binding)
        return replace(self, domain=domain, bindings=(*self.bindings, binding))


def restrict_lazy_axis(
    root: TensorExpression, variable: str, labels: Collection[Label]
) -> TensorExpression | None:
    """Return a copy of `root` in which the lazy `variable` has only `labels`.

    Return None if the entries at those labels, or the range of the parameters, may depend on the
    entries at other labels.
    """
    names = _trace_axis(root, variable)
    if names is None:
        return None
    restricted_axis = dict.fromkeys(labels)
    copies: dict[TensorExpression, TensorExpression] = {}
    for node in root.list_nodes(names.__contains__):
        charge_work(NODE_COPY_COST)
        operation, axes = node.operation, node.axes | {names[node]: restricted_axis}
        if isinstance(operation, LeafOp) and isinstance(operation.leaf, LazyTensorLeaf):
            operation = LeafOp(replace(operation.leaf, axes=axes))
        operands = [copies.get(operand, operand) for operand in node.operands]
        copies[node] = TensorExpression(operation, operands, axes)
    return copies[root]


def _trace_axis(root: TensorExpression, variable: str) -> dict[TensorExpression, str] | None:
    """Return the name of `variable` in each node that has its axis, if all are pointwise in it."""
    axis, names = root.axes[variable], {root: variable}
    nodes = root.list_nodes(lambda node: any(other is axis for other in node.axes.values()))
    for node in reversed(nodes):
        name = names.get(node)
        if name is None or node.positivity_conditions is None or not _is_pointwise(node, name):
            return None
        if isinstance(node.operation, RenameOp):
            name = {new: old for old, new in node.operation.names}.get(name, name)
        for operand in node.operands:
            if name not in operand.axes:
                continue
            if operand.axes[name] is not axis or names.setdefault(operand, name) != name:
                return None
    return names


def _is_pointwise(node: TensorExpression, name: str) -> bool:
    """Return whether an operation treats each label of the variable `name` independently."""

    def count_uses(axes: AxisLabels) -> int:
        return sum(axis is node.axes[name] for axis in axes.values())

    if count_uses(node.axes) > 1:
        return False
    match node.operation:
        case SumOp() | SelectOp():
            return count_uses(node.operands[0].axes) == 1
        case NormalizeOp(variables) | RequireMassOp(variables) | ArgmaxOp(variables):
            return name not in variables
        case LeafOp(leaf):
            return isinstance(leaf, LazyTensorLeaf)
    return bool(node.operands)
