"""Converts users' weights and values to graphs, and collects their symbols and requirements.

A `context` parameter names the value in error messages, as in "prior['few']".
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

import sympy
from flint import fmpq

from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import (
    Label,
    format_label_list,
    format_value,
    read_unique_labels,
    require_known_label,
)
from exactrsa.core.mappings import read_mapping, unwrap_pandas
from exactrsa.core.number_reader import try_read_number
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.scalars import get_narrow_format, infer_float_format, unwrap_scalar
from exactrsa.core.value_reader import DeferredValue, ParsedExpression, read_value
from exactrsa.errors import ModelError, UndecidedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.guards import list_domain_guards, list_radicands, list_squared_divisors
from exactrsa.solver.queries.piecewise_query import read_piecewise

type Weights = dict[Label, Node]  # an omitted label has weight zero

NO_PARAMETERS = Domain({})

_ENTRY_COST = 0.5  # to copy one number out of a mapping
_NUMBER_COST = 1
_EXPRESSION_COST = 20
_DIVISION_COST = 5

# A float sum errs by up to one epsilon per term. This many more cover exp, log and the division.
_SOFTMAX_EPSILON_COUNT = 32
# An absolute cap for 16-bit floats, below the error of probabilities rounded to two decimals.
_MAX_SUM_TOLERANCE = 2.0**-7


class WeightRow(NamedTuple):
    weights: Weights
    labels: Mapping[Label, Any]  # its keys are all the labels in the input, even of weight zero


class InputReader:
    """Reads the values of one model or factor, and builds the domain on which they are valid."""

    def __init__(self) -> None:
        self.symbols: SymbolTable = {}
        self._requirements: dict[Node, None] = {}
        self._radicands: list[Node] = []
        self._squared_divisors: list[Node] = []
        self._declared_domain = NO_PARAMETERS
        self._has_queries = False
        self._expression_nodes: dict[sympy.Basic, Node] = {}

    def _get_declared_domain(self) -> Domain:
        """Return the declared ranges of the symbols that were read so far."""
        if self._declared_domain.symbols != self.symbols:
            self._declared_domain = Domain(dict(self.symbols))
        return self._declared_domain

    def build_domain(self) -> Domain:
        """Return the domain on which every value is valid, or raise ModelError if it is empty."""
        if not self._requirements:
            return self._get_declared_domain()
        domain = Domain(
            self.symbols,
            self._requirements,
            self._radicands,
            squared_divisors=self._squared_divisors,
        )
        domain.box  # noqa: B018 (computing the box raises if it is empty)
        return domain

    # Single values.

    def read_value(self, value: object, context: str) -> Node:
        """Read a real value of any sign."""
        if isinstance(value, DeferredValue):
            return self._read_deferred_value(value, context)
        read_branches = partial(self._read_piecewise, context=context)
        node = read_value(value, context, self.symbols, read_branches)
        charge_work(_EXPRESSION_COST if try_read_number(value) is None else _NUMBER_COST)
        self._radicands += list_radicands(node)
        for guard in list_domain_guards(node):
            self.require_nonnegative(
                guard, f"In {context}, the argument of a root, power or logarithm"
            )
        for square in list_squared_divisors(node):
            self.require_nonnegative(square, context)
            self._squared_divisors.append(square)
        return node

    def _read_deferred_value(self, value: DeferredValue, context: str) -> Node:
        """Keep the queries of a quantity unexpanded, so that a substitution finds its zeros."""
        computation = value._computation
        self._has_queries = True
        self._requirements |= dict.fromkeys(computation.domain.requirements)
        self._radicands += computation.domain.radicands
        self._squared_divisors += computation.domain.squared_divisors
        expression = ParsedExpression(computation.node, computation.domain.symbols)
        return read_value(expression, context, self.symbols)

    def _read_piecewise(self, piecewise: sympy.Piecewise, context: str) -> Node:
        self._has_queries = True
        return read_piecewise(piecewise, context, self.symbols)

    def read_entry(self, value: object, format_context: Callable[[], str]) -> Node:
        """Read one entry of a large table, in which most values are numbers or repeat."""
        number = try_read_number(value)
        if number is not None:
            return number
        if not isinstance(value, sympy.Basic):
            return self.read_value(value, format_context())
        if value not in self._expression_nodes:
            self._expression_nodes[value] = self.read_value(value, format_context())
        return self._expression_nodes[value]

    def read_weight(self, value: object, context: str) -> Node:
        return self.require_nonnegative(self.read_value(value, context), context)

    def read_positive(self, value: object, context: str) -> Node:
        """Read a weight that must be positive. The caller rejects ZERO, with its own message."""
        node = self.read_value(value, context)
        return self.require_nonnegative(node, context, "Make it positive.")

    def require_nonnegative(
        self, node: Node, context: str, hint: str = "Make it zero or more."
    ) -> Node:
        """Return `node`, or ZERO if it is identically zero. Raise ModelError if it is negative.

        If its sign depends on the parameters, it becomes a requirement of the domain.
        """
        if node.is_positive or node in self._requirements:
            return node
        try:
            expanded = self._expand_queries(node)
        except UndecidedError:
            if node.symbols:  # its branch depends on the parameters; TensorLeaf checks it later
                return node
            raise
        domain = self._get_declared_domain()
        try:
            sign = domain.find_sign(expanded)
        except UndecidedError:
            raise UndecidedError(
                f"{context} is too close to zero to determine its sign. Simplify it."
            ) from None
        if sign == -1:
            text = domain.format_node(expanded)
            raise ModelError(f"{context} is {text}, which is negative. {hint}")
        if expanded.symbols and sign is None:
            self._requirements[expanded] = None
        if expanded is not node and node.symbols:  # a query that is 0 may be nonzero at an end
            return node
        return ZERO if sign == 0 else node

    def _expand_queries(self, node: Node) -> Node:
        return SYMBOLIC_INTERPRETER.evaluate_expression(node, {}) if self._has_queries else node

    # Collections.

    def read_weights(self, values: Mapping[Label, object], context: str) -> Weights:
        """Read a mapping of weights, and drop the zeros."""
        charge_work(_ENTRY_COST * len(values))
        weights = {}
        for label, value in values.items():
            node = try_read_number(value)
            if node is None or not (node.is_positive or node is ZERO):
                node = self.read_weight(value, format_subscript(context, label))
            if node is not ZERO:
                weights[label] = node
        return weights

    def read_row(self, row: object, context: str) -> WeightRow:
        """Read a mapping of weights, or a list of labels that each have the weight 1."""
        row = unwrap_labelled_series(row, context)
        if isinstance(row, Mapping):
            return WeightRow(self.read_weights(row, context), row)
        if callable(row) or hasattr(row, "keys"):  # a Series indexed 0, 1, ... is ambiguous
            raise ModelError(
                f"{context} is a {type(row).__name__}. Write it out as a list of labels, or as a "
                "dict of the form {label: weight}."
            )
        weights = read_unique_labels(row, context, ONE)
        return WeightRow(weights, weights)

    def read_rows(self, rows: Mapping[Label, object], context: str) -> dict[Label, WeightRow]:
        reject_matrix_rows(rows, context)
        return {
            label: self.read_row(row, format_subscript(context, label))
            for label, row in rows.items()
        }

    def read_distribution(
        self, values: object, context: str, label_kind: str, labels: Collection[Label]
    ) -> Weights:
        """Read a mapping that has a weight for each of `labels`."""
        mapping = read_mapping(values, context, f"{{{label_kind}: weight}}")
        require_all_known(mapping, label_kind, labels, context)
        if len(mapping) < len(labels):
            missing = [label for label in labels if label not in mapping]
            raise ModelError(
                f"{context} has no weight for {format_label_list(missing)}. "
                f"Give every {label_kind} a weight, 0 if it is impossible."
            )
        weights = self.read_weights(mapping, context)
        if not weights:
            raise ModelError(f"Every weight in {context} is zero. Make at least one positive.")
        return weights

    def read_values(
        self, values: object, context: str, label_kind: str, labels: Collection[Label]
    ) -> Weights:
        """Read a mapping that has a real value for some of `labels`."""
        mapping = read_mapping(values, context, f"{{{label_kind}: value}}")
        require_all_known(mapping, label_kind, labels, context)
        charge_work(_ENTRY_COST * len(mapping))
        return {
            label: self.read_entry(value, partial(format_subscript, context, label))
            for label, value in mapping.items()
        }

    def require_unit_sum(
        self, weights: Weights, input_values: Collection[object], context: str
    ) -> Weights:
        """Return `weights`, which were read from `input_values`, with a sum of exactly 1.

        If the rounding of floats explains the difference from 1, the weights are normalized.
        """
        domain = self._get_declared_domain()
        lazy_total = graph.make_sum(weights.values())
        total = self._expand_queries(lazy_total)
        if total is ONE or domain.find_sign(total - ONE) == 0:
            return weights
        tolerance = _compute_sum_tolerance(input_values)
        margins = tolerance + (total - ONE), tolerance - (total - ONE)
        if all(domain.find_sign(margin) == 1 for margin in margins):
            charge_work(_DIVISION_COST * len(weights))
            return {label: weight / lazy_total for label, weight in weights.items()}
        if total is ZERO:
            hint = "Give at least one of them."
        else:
            hint = "Correct them, with fractions such as '1/3' for any decimal that was rounded."
        raise ModelError(f"{context} sum to {domain.format_node(total)}, not exactly 1. {hint}")


def _compute_sum_tolerance(values: Collection[object]) -> Node:
    """Return a bound on the rounding error in a sum of probabilities: 0 if none is a float."""
    formats = filter(None, map(infer_float_format, values))
    epsilon = max((float_format.epsilon for float_format in formats), default=0.0)
    tolerance = min(epsilon * (len(values) + _SOFTMAX_EPSILON_COUNT), _MAX_SUM_TOLERANCE)
    return graph.make_constant(fmpq(*tolerance.as_integer_ratio()))


def format_subscript(context: str, label: Label) -> str:
    """Return the context of one entry of a mapping, such as "prior['few']"."""
    return f"{context}[{format_value(label)}]"


def reject_matrix_rows(rows: Mapping[Label, Any], context: str) -> None:
    """Reject rows of truth values, which would be read as lists of the labels 0 and 1.

    Numbers are accepted as labels if every row is strictly ascending, or every row descending.
    """
    matrix = []
    for row in rows.values():
        is_sequence = isinstance(row, list | tuple) or len(getattr(row, "shape", ())) == 1
        if not is_sequence or len(row) < 2 or not all(map(_is_truth_value, row)):
            return
        matrix.append(list(map(unwrap_scalar, row)))
    is_rectangular = len({len(row) for row in matrix}) == 1
    neighbours = [*pairwise(row) for row in matrix]
    is_ascending = all(left < right for left, right in neighbours)
    is_descending = all(left > right for left, right in neighbours)
    if is_rectangular and not (is_ascending or is_descending):
        raise ModelError(
            f"{context} looks like the rows of a matrix, but a list here names labels. Write each "
            "row as {label: value}, as with dict(zip(labels, row)). If these numbers are the "
            "labels, list each once, in ascending order."
        )


def _is_truth_value(value: Any) -> bool:
    """Return whether `value` is a scalar from 0 to 1."""
    value = unwrap_scalar(value)
    is_number = isinstance(value, Real) or get_narrow_format(value) is not None
    return is_number and getattr(value, "shape", ()) == () and bool(0 <= value <= 1)


def require_all_known(
    labels: Iterable[Label], label_kind: str, known_labels: Collection[Label], context: str
) -> None:
    if not all(map(known_labels.__contains__, labels)):
        for label in labels:
            require_known_label(label, label_kind, known_labels, context)


def unwrap_labelled_series(value: object, context: str) -> Any:
    """Return a Series as a dict, unless its index is 0, 1, ..., so that it may be a list."""
    mapping = unwrap_pandas(value, context)
    if mapping is value or list(mapping) == list(range(len(mapping))):
        return value
    return mapping


def copy_argument(argument: object) -> Any:
    """Copy the containers of an argument that is read later. Labels are not copied."""
    argument = unwrap_pandas(argument, "an argument")
    if isinstance(argument, Mapping):
        return {key: copy_argument(value) for key, value in argument.items()}
    if isinstance(argument, set):
        return frozenset(argument)
    return list(argument) if isinstance(argument, list) else argument


def is_infinite(value: object) -> bool:
    """Return whether a rationality or a depth is +∞, as `oo`, a float or a string."""
    value = unwrap_scalar(value)
    is_float = isinstance(value, float) or get_narrow_format(value) is not None
    if is_float or isinstance(value, str):
        return str(value).strip().casefold() in ("oo", "inf", "infinity", "∞")
    return value is sympy.oo


def read_integer(value: object, minimum: int, context: str) -> int:
    value = unwrap_scalar(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ModelError(
            f"{context} must be an integer from {minimum} up, not {format_value(value)}."
        )
    return int(value)
