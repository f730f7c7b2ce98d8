"""`factor`, which builds a factor from nested dicts, a function or a value."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from itertools import product
from math import prod
from numbers import Real
from typing import Any

from exactrsa.api.claim import Claim
from exactrsa.api.factors import Factor, FactorLike, convert_to_expression, make_factor
from exactrsa.api.quantity import convert_to_computation
from exactrsa.api.tensor_arithmetic import make_leaf_expression
from exactrsa.core.budget import EXACT_WORK_LIMIT, charge_work, limit_public_call
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import (
    AxisLabels,
    Label,
    LabelSet,
    call_user_function,
    format_assignment,
    format_value,
    freeze_label,
    read_unique_labels,
)
from exactrsa.core.mappings import read_mapping
from exactrsa.errors import ModelError
from exactrsa.factors.leaves import TensorLeaf, flatten_nested_entries
from exactrsa.factors.sparsity import SparsityPattern
from exactrsa.solver.queries.input_reader import InputReader, reject_matrix_rows, require_all_known

_CONSTRUCTION_WORK_LIMIT = 2 * EXACT_WORK_LIMIT
_FUNCTION_CALL_COST = 2  # for each entry of a factor that is given as a function
_DICT_COST = 3  # for each nested dict or list
_DICT_ITEM_COST = 0.5

# Any iterable can list labels, and a pandas object can stand for a dict.
type FactorValues = FactorLike | Iterable[object] | Callable[..., object]


def limit_construction_work(task: str) -> AbstractContextManager[None]:
    return limit_public_call(_CONSTRUCTION_WORK_LIMIT, task, "Use fewer labels, or less depth.")


def factor(values: FactorValues, /, *variables: str, **labels: Iterable[object]) -> Factor:
    """Return the factor that has these values.

    Parameters
    ----------
    values : dict, function or value
        Nested dicts with a level for each of `variables`, in which an omitted entry is 0, and a
        list at the last level gives its labels the weight 1. Or a function that takes the
        variables as keywords. Or one value for every entry.
    *variables : str
        The names of the variables. By default they are the keywords of `labels`.
    **labels : iterable
        The labels of a variable, in order.

    Examples
    --------
    >>> factor({"some": ["few", "every"], "all": ["every"]}, "utterance", "meaning").to_dict()
    {'some': {'few': 1, 'every': 1}, 'all': {'few': 0, 'every': 1}}
    >>> factor(lambda height: height > 1, height=[1, 2]).to_dict()
    {1: 0, 2: 1}
    """
    names = list(read_unique_labels(list(variables or labels), "the variables of factor()"))
    for name in names:
        if not isinstance(name, str):
            raise ModelError(
                f"In factor(), a variable's name must be a string, not {format_value(name)}."
            )
    require_all_known(labels, "variable", names, "factor()")
    if names:
        with limit_construction_work("The factor"):
            return make_factor(make_leaf_expression(_read_leaf(values, names, labels)))
    expression = None if isinstance(values, Mapping) else convert_to_expression(values)
    if expression is None:
        raise ModelError("Name the variables, as in factor(lexicon, 'utterance', 'meaning').")
    return make_factor(expression)


def _read_leaf(values: object, names: list[str], labels: Mapping[str, object]) -> TensorLeaf:
    reader = InputReader()
    axes = {name: _read_axis(labels[name], name) if name in labels else {} for name in names}
    nodes: list[Node] | None
    if convert_to_computation(values) is not None:
        pattern, nodes = _tabulate_function(reader, lambda **_: values, axes)
    elif callable(values):
        pattern, nodes = _tabulate_function(reader, values, axes)
    else:
        dict_reader = _NestedDictReader(reader, axes, set(labels))
        entries = dict_reader.read_level(values, names, "values")
        pattern, nodes = flatten_nested_entries(axes, entries, dict_reader.has_only_lists)
    for name in names:
        if not axes[name]:
            raise ModelError(f"{name} has no labels. List them, as in factor(..., {name}=[...]).")
    return TensorLeaf(pattern, nodes, reader.build_domain())


def _read_axis(labels: object, name: str) -> LabelSet:
    if isinstance(labels, list | tuple):
        labels = list(map(freeze_label, labels))
    return read_unique_labels(labels, f"the labels of {name}")


def _tabulate_function(
    reader: InputReader, function: Callable[..., object], axes: AxisLabels
) -> tuple[SparsityPattern, list[Node]]:
    """Call `function` at each assignment, and return the nonzero entries."""
    charge_work(_FUNCTION_CALL_COST * prod(map(len, axes.values())))
    coordinates, nodes = [], []

    def describe_entry() -> str:  # called only for an error message
        return f"The value for {format_assignment(assignment)}"

    for labels in product(*axes.values()):
        assignment = dict(zip(axes, labels))
        value = call_user_function(function, "The function of a factor", **assignment)
        if isinstance(value, Claim):
            value = bool(value)
        node = ZERO if value is False else reader.read_entry(value, describe_entry)
        if node is not ZERO:
            coordinates.append(labels)
            nodes.append(node)
    return SparsityPattern.from_coordinates(axes, coordinates), nodes


def _reject_vector(values: Any, name: str, labels: LabelSet) -> None:
    """Reject one number for each declared label, since the numbers would be read as labels."""
    is_sequence = isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1
    has_label_count = is_sequence and len(values) == len(labels) > 1
    if has_label_count and all(isinstance(value, Real) for value in values):
        raise ModelError(
            f"In factor(), values has a number for each {name}, but a list here names labels. "
            "Write {label: value}, as with dict(zip(labels, values)), or 1 for the same weight "
            "on all."
        )


class _NestedDictReader:
    """Reads nested dicts, and adds their labels to each of `axes` that was not declared."""

    def __init__(self, reader: InputReader, axes: AxisLabels, declared_names: set[str]) -> None:
        self._reader = reader
        self._axes = axes
        self._declared_names = declared_names
        self.has_only_lists = True  # at the last level, so that every entry is 1

    def read_level(self, values: object, names: list[str], path: str) -> dict[Label, Any]:
        """Read `values`, which has a level for each of `names`. `path` locates it in errors."""
        name = names[0]
        if len(names) > 1:
            level = self._read_outer_level(values, names, path)
        else:
            level = self._read_last_level(values, name, path)
        charge_work(_DICT_COST + _DICT_ITEM_COST * len(level))
        if name in self._declared_names:
            require_all_known(level, name, self._axes[name], path)
        else:
            self._axes[name].update(level)
        return level

    def _read_outer_level(self, values: object, names: list[str], path: str) -> dict[Label, Any]:
        form = f"{{{names[0]}: ...}}, with a level for each of {', '.join(names)}"
        rows = read_mapping(values, path, form, nested=True)
        if len(names) == 2:
            reject_matrix_rows(rows, path)
        return {
            label: self.read_level(row, names[1:], f"{path}[{format_value(label)}]")
            for label, row in rows.items()
        }

    def _read_last_level(self, values: object, name: str, path: str) -> dict[Label, Any]:
        if isinstance(values, Mapping):
            self.has_only_lists = False
            return self._reader.read_values(values, path, name, values)
        if hasattr(values, "keys"):  # a pandas Series
            mapping = read_mapping(values, path, f"{{{name}: value}}")
            return self._read_last_level(mapping, name, path)
        if len(self._axes) == 1:
            _reject_vector(values, name, self._axes[name])
            reject_matrix_rows({name: values}, path)
        return read_unique_labels(values, path, ONE)
