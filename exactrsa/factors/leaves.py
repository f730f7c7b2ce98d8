"""Factors whose entries are given explicitly."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import AxisLabels, Label
from exactrsa.errors import ErrorHint, ModelError, UndecidedError, UndefinedError
from exactrsa.factors.guards import Guard
from exactrsa.factors.sparse_tensor import SparseTensor
from exactrsa.factors.sparsity import SparsityPattern, charge_entry_scan, repeat_items
from exactrsa.factors.tensor_operations import FactoredTensor
from exactrsa.factors.vectors import make_constant_vector
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import CaseSplitRequired, Domain
from exactrsa.solver.queries.computation import Computation, substitute_input
from exactrsa.solver.queries.extended_reals import InfiniteValueError
from exactrsa.solver.queries.query import has_queries

type _EntryValue = Node | UndefinedError


class TensorLeaf:
    """A value at each coordinate of `pattern`. If `nodes` is None, each is 1.

    A value can contain lazy queries. If its branch depends on the parameters, it cannot be
    compiled until they are substituted.

    Parameters
    ----------
    is_known_positive
        Whether `domain` already requires the values without queries to be positive.
    if_zero
        The error to raise if a value is 0.
    is_nonnegative
        Whether to raise if a value with queries is negative. The default is `is_known_positive`.
    """

    def __init__(
        self,
        pattern: SparsityPattern,
        nodes: Sequence[Node] | None,
        domain: Domain,
        is_known_positive: bool = False,
        if_zero: ModelError | None = None,
        is_nonnegative: bool | None = None,
    ) -> None:
        self.pattern, self.nodes, self.domain = pattern, nodes, domain
        self._if_zero = if_zero
        self._is_nonnegative = is_known_positive if is_nonnegative is None else is_nonnegative
        self._values: dict[Node, _EntryValue] = {}  # each distinct node, with its queries expanded
        self._branch_conditions: list[Node] = []
        self.positivity_conditions = self._resolve_values(is_known_positive)
        if if_zero is not None and ZERO in self._values.values():
            raise ModelError(if_zero.cause, *if_zero.hints)

    def _resolve_values(self, is_known_positive: bool) -> tuple[Node, ...] | None:
        """Fill `_values`. Return those of undecided sign, or None if a value is negative."""
        undecided, has_negative = [], False
        for node in dict.fromkeys(self.nodes or ()):
            try:
                value = self._values[node] = _expand_queries(node, self.domain)
            except CaseSplitRequired as split:
                self._values[node] = node
                self._branch_conditions.append(split.node)
                continue
            if isinstance(value, UndefinedError) or value.is_positive:
                continue
            if is_known_positive and value is node:
                continue
            sign = self.domain.find_sign(value)
            if sign is None:
                undecided.append(value)
            elif sign == 0:
                self._values[node] = ZERO
            elif sign == -1:
                if self._is_nonnegative and value is not node:
                    raise ModelError(
                        f"These values make a weight {self.domain.format_node(value)}, which is "
                        "negative. Choose values for which it is positive."
                    )
                has_negative = True
        return None if has_negative else tuple(undecided)

    def __reduce__(self) -> tuple[Any, ...]:
        # `_values` can hold exceptions and large graphs, so a worker process recomputes it.
        options = False, self._if_zero, self._is_nonnegative
        return TensorLeaf, (self.pattern, self.nodes, self.domain, *options)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorLeaf):
            return False
        return self.pattern.columns == other.pattern.columns and self.nodes == other.nodes

    @property
    def constant(self) -> Node | None:
        """The value, if there are no variables and it is a number."""
        if self.pattern.variables or self._branch_conditions:
            return None
        if not self.pattern.size:
            return ZERO
        value = self._values[self.nodes[0]] if self.nodes else ONE
        return value if isinstance(value, Node) else None

    def build_tensor(self) -> FactoredTensor:
        if self._branch_conditions:
            raise UndecidedError(
                "A value of this model or factor has branches, and which one applies depends on "
                f"the sign of {self.domain.format_node(self._branch_conditions[0])}.",
                ErrorHint.SUBSTITUTE,
            )
        pattern, distinct = self.pattern, self._values.values()
        if all(value is ONE for value in distinct):
            return FactoredTensor.from_product([SparseTensor(pattern)])
        charge_entry_scan(pattern.size)
        values: list[Any] = list(map(self._values.__getitem__, self.nodes or ()))
        errors = [value for value in distinct if isinstance(value, UndefinedError)]
        if not errors and ZERO not in distinct:
            vector = make_constant_vector(values)
            return FactoredTensor.from_product([SparseTensor(pattern, vector)])
        indices = [
            index
            for index, value in enumerate(values)
            if isinstance(value, Node) and value is not ZERO
        ]
        vector = make_constant_vector([values[index] for index in indices])
        finite = FactoredTensor.from_product([SparseTensor(pattern.take_entries(indices), vector)])
        guards = self._build_guards(values, errors)
        return finite._replace(
            neg_inf_guards=tuple(guard for sign, guard in guards.items() if sign != 1),
            pos_inf_guards=tuple(guard for sign, guard in guards.items() if sign != -1),
        )

    def _build_guards(
        self, values: Sequence[_EntryValue], errors: Sequence[UndefinedError]
    ) -> dict[int | None, Guard]:
        """Return a guard against each kind of non-finite entry, by `_get_infinity_sign`."""
        guards = {}
        for sign, error in {_get_infinity_sign(error): error for error in errors}.items():
            indices = [
                index for index, value in enumerate(values) if _get_infinity_sign(value) == sign
            ]
            template = f"the entry{{coordinate}} is not a number ({error.cause})"
            guards[sign] = Guard.from_forbidden(self.pattern.take_entries(indices), template)
        return guards

    def substitute(self, binding: Binding) -> TensorLeaf:
        domain = self.domain.substitute(binding)
        results = {node: substitute_input(node, binding) for node in self._values}
        charge_entry_scan(len(self.nodes or ()))
        nodes = None if self.nodes is None else list(map(results.__getitem__, self.nodes))
        is_unchanged = all(old is new for old, new in results.items())
        is_known_positive = is_unchanged and self.positivity_conditions == ()
        return TensorLeaf(
            self.pattern, nodes, domain, is_known_positive, self._if_zero, self._is_nonnegative
        )


def _expand_queries(node: Node, domain: Domain) -> _EntryValue:
    try:
        return Computation(node, domain).build_graph() if has_queries(node) else node
    except UndefinedError as error:
        return error


def _get_infinity_sign(value: _EntryValue) -> int | None:
    """Return ±1 for ±∞, 0 for an undefined value, and None for a number."""
    if isinstance(value, Node):
        return None
    return value.sign if isinstance(value, InfiniteValueError) else 0


def flatten_nested_entries(
    axes: AxisLabels, nested: Any, is_flat: bool = False
) -> tuple[SparsityPattern, list[Node] | None]:
    """Return the pattern and the values of `nested` dicts, which have a level for each variable.

    If `is_flat`, the innermost level only lists labels, each of weight 1.
    """
    columns: dict[str, Sequence[Label]] = {}
    items: list[Any] = [nested]
    size = 1
    for depth, name in enumerate(axes, 1):
        lengths = list(map(len, items))
        size = sum(lengths)
        charge_entry_scan(size, depth)
        columns = {other: repeat_items(column, lengths) for other, column in columns.items()}
        columns[name] = list(chain.from_iterable(items))
        if depth == len(axes) and is_flat:
            return SparsityPattern(axes, columns, size), None
        items = [*row.values() for row in items]
    pattern = SparsityPattern(axes, columns, size)
    if ZERO not in items:
        return pattern, items
    indices = [index for index, node in enumerate(items) if node is not ZERO]
    return pattern.take_entries(indices), [items[index] for index in indices]
