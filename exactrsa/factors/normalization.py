"""The operations on the rows of a tensor of weights: normalization and argmax."""

from collections.abc import Callable, Sequence

from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core.graph import Node
from exactrsa.core.labels import AxisLabels, LabelTuple, quote_ambiguous
from exactrsa.core.step_names import StepName
from exactrsa.errors import ErrorHint, ModelError, UndecidedError
from exactrsa.factors.entry_signs import EntrySignResolver
from exactrsa.factors.guards import Guard, GuardFailure, quantify_guards
from exactrsa.factors.sparse_tensor import (
    SparseTensor,
    TensorProduct,
    compute_support,
    eliminate_variables,
    expand_product,
)
from exactrsa.factors.sparsity import SparsityPattern
from exactrsa.factors.tensor_operations import (
    FactoredTensor,
    add_tensors,
    multiply_tensors,
    split_by_sign,
)
from exactrsa.factors.vectors import map_entries, name_entries
from exactrsa.solver.domain import Domain

NO_MASS_TEMPLATE = "the row{coordinate} has no mass to normalise (otherwise=0 would make it zero)"

# It takes a row's labels, and to name an entry rather than the row's total, the outcome's labels.
type StepNameFactory = Callable[..., StepName]


def _extract_weights(
    tensor: FactoredTensor, outcome: AxisLabels, signs: EntrySignResolver
) -> TensorProduct:
    """Return the weights up to a scale for each row, or raise if one is negative."""
    positive, negative = split_by_sign(tensor, signs, "positive")
    negative_pattern = compute_support(negative)
    if negative_pattern.size:
        template = "The weight{coordinate} is negative, so it cannot be normalised."
        raise ModelError(
            str(GuardFailure(template, negative_pattern, is_complement=False)),
            "Make it zero or more. If these are utilities, use .softmax().",
        )
    return tuple(
        SparseTensor(factor.pattern) if factor.pattern.variables.isdisjoint(outcome) else factor
        for factor in positive
    )


def _find_rows_with_mass(tensor: FactoredTensor, outcome: AxisLabels) -> SparsityPattern:
    pattern = compute_support(tensor.to_product())
    return pattern.project_onto(pattern.variables.difference(outcome))


def require_mass(tensor: FactoredTensor, outcome: AxisLabels) -> FactoredTensor:
    """Make the rows that have no mass undefined."""
    rows = _find_rows_with_mass(tensor, outcome)
    if rows.is_full:
        return tensor
    guards = [*tensor.guards, Guard.from_required(rows, NO_MASS_TEMPLATE)]
    return FactoredTensor.from_product(tensor.to_product(), guards)


def fill_empty_rows(
    tensor: FactoredTensor, default: FactoredTensor, outcome: AxisLabels, signs: EntrySignResolver
) -> FactoredTensor:
    """Return the weights, with those of `default` in the rows that have no mass."""
    weights = FactoredTensor.from_product(_extract_weights(tensor, outcome, signs), tensor.guards)
    empty_rows = _find_rows_with_mass(weights, outcome).compute_complement()
    mask = FactoredTensor.from_product([SparseTensor(empty_rows)]).with_positivity(True)
    masked = multiply_tensors(mask, default, signs)
    fallback = FactoredTensor.from_product(_extract_weights(masked, outcome, signs), masked.guards)
    return add_tensors([weights, fallback]).with_positivity(True)


def normalize_rows(
    tensor: FactoredTensor,
    outcome: AxisLabels,
    given: AxisLabels,
    signs: EntrySignResolver,
    make_name: StepNameFactory | None,
) -> FactoredTensor:
    """Make each row sum to 1, or to 0 if it has no mass. With `make_name`, name each entry."""
    weights = _extract_weights(tensor, outcome, signs)
    guards = quantify_guards(tensor.guards, outcome)
    if make_name is not None:
        named = _normalize_with_names(weights, outcome, given, make_name)
        return FactoredTensor.from_product([named], guards)
    totals, _ = eliminate_variables(weights, outcome)
    scales = [total.map_values("inverse") for total in totals if total.vector]
    return FactoredTensor.from_product([*weights, *scales], guards)


def _normalize_with_names(
    weights: TensorProduct, outcome: AxisLabels, given: AxisLabels, make_name: StepNameFactory
) -> SparseTensor:
    """Return the normalized entries as named steps, each of which uses its row's named total.

    The only entry of a row is 1, so neither it nor its total gets a name.
    """
    expanded = expand_product(weights)
    pattern = expanded.pattern.broadcast_to({**given, **outcome})
    rows, values = pattern.project_onto(frozenset(given)), expanded.gather_values(pattern)
    is_row_named = [len(row) > 1 for row in pattern.group_indices(rows.variables).values()]
    row_labels = _list_step_labels(rows, given)

    total_names = [
        make_name(labels) if is_named else None
        for labels, is_named in zip(row_labels, is_row_named)
    ]
    totals, _ = eliminate_variables((SparseTensor(pattern, values),), outcome)
    named_totals = name_entries(expand_product(totals).gather_values(rows), total_names)
    scales = SparseTensor(rows, named_totals).map_values("inverse")

    entry_names = [
        make_name(row_labels[row], labels) if is_row_named[row] else None
        for row, labels in zip(pattern.find_indices_in(rows), _list_step_labels(pattern, outcome))
    ]
    probabilities = map_entries("mul", values, scales.gather_values(pattern))
    return SparseTensor(pattern, name_entries(probabilities, entry_names))


def _list_step_labels(pattern: SparsityPattern, axes: AxisLabels) -> list[LabelTuple]:
    """Return the labels of each entry, quoted where two labels would print the same."""
    replacements = list(map(quote_ambiguous, axes.values()))
    coordinates = pattern.iterate_coordinates(list(axes))
    if not any(replacements):
        return list(coordinates)
    return [
        tuple(quoted.get(label, label) for quoted, label in zip(replacements, labels))
        for labels in coordinates
    ]


def compute_argmax(
    tensor: FactoredTensor, outcome: AxisLabels, signs: EntrySignResolver
) -> FactoredTensor:
    """Return 1 for the largest weights of each row, including exact ties."""
    expanded = expand_product(_extract_weights(tensor, outcome, signs))
    pattern, values = expanded.pattern, expanded.values.evaluate_entries(SYMBOLIC_INTERPRETER)
    indices = []
    for row in pattern.group_indices(pattern.variables.difference(outcome)).values():
        maxima = _find_maxima(list(dict.fromkeys(map(values.__getitem__, row))), signs.domain)
        indices += [index for index in row if values[index] in maxima]
    return FactoredTensor.from_product(
        [SparseTensor(pattern.take_entries(indices))], quantify_guards(tensor.guards, outcome)
    )


def _find_maxima(values: Sequence[Node], domain: Domain) -> list[Node]:
    """Return the values that no other exceeds, or raise unless they are equal on `domain`."""
    maxima: list[Node] = []
    for value in values:
        signs = [domain.find_sign(value - maximum) for maximum in maxima]
        if -1 not in signs:
            maxima = [maximum for maximum, sign in zip(maxima, signs) if sign != 1] + [value]
    for other in maxima[1:]:
        difference = other - maxima[0]
        if domain.find_sign(difference) != 0:
            raise UndecidedError(
                f"Which response is best depends on {', '.join(sorted(difference.symbols))}.",
                ErrorHint.SUBSTITUTE,
                "For all the cases, make alpha a symbol and take its limit.",
            )
    return maxima
