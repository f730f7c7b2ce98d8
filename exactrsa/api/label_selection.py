"""Validation of the variables and labels that users pass to factors and tables."""

from collections.abc import KeysView, Sequence
from dataclasses import replace
from typing import Any

from exactrsa.api.table_view import TableView
from exactrsa.core.labels import (
    AxisLabels,
    LabelFilter,
    LabelTuple,
    format_value,
    freeze_label,
    is_assignment,
    read_unique_labels,
    require_known_label,
)
from exactrsa.errors import ModelError
from exactrsa.factors.conditionals import AgentMetadata

_GIVEN_CONTEXT = "given"


def read_variables(names: Sequence[object], axes: AxisLabels, context: str) -> tuple[str, ...]:
    """Return distinct variables of `axes`, from varargs or from one list in place of them."""
    if len(names) == 1 and isinstance(names[0], list | tuple):
        names = names[0]
    for name in names:
        require_known_label(name, "variable", axes, context)
    return tuple(read_unique_labels(list(names), f"the variables of {context}"))


def read_event(view: TableView, outcome: object, given: object) -> tuple[LabelFilter, LabelFilter]:
    """Return the arguments of `Table.p` as label filters."""
    axes = view.conditional.axes
    for side, variables in ((outcome, view.outcome_variables), (given, view.given_variables)):
        if variables and not is_assignment(side, axes[variables[0]]):
            _check_bare_label(view, side, variables)
    outcome_axes = {name: axes[name] for name in view.outcome_variables}
    outcome_filter = _read_filter(outcome, outcome_axes, "the outcome")
    if given is None:
        if not view.given_variables:
            return outcome_filter, {}
        main_variable = view.given_variables[0]
        if None not in axes[main_variable]:
            raise ModelError(f"Say which {main_variable} is given, as in .p(outcome, given=...).")
    return outcome_filter, _read_filter(given, axes, _GIVEN_CONTEXT)


def select_rows(view: TableView, condition: object) -> tuple[LabelTuple, ...]:
    """Return the rows of `view` that match the argument of `Table.given`."""
    variables = view.given_variables
    if not variables:
        raise ModelError(
            f"given() cannot select {format_value(condition)}: this table has one row, with "
            "nothing given. Use it as it is."
        )
    row_axes = {name: view.conditional.axes[name] for name in variables}
    row_filter = _read_filter(condition, row_axes, _GIVEN_CONTEXT)
    fixed_labels = {name: labels for name, labels in row_filter.items() if len(labels) == 1}
    restricted = view.conditional.restrict_rows(fixed_labels)  # avoids listing a lazy axis
    labels_by_index = {variables.index(name): labels for name, labels in row_filter.items()}
    rows = tuple(
        row
        for row in replace(view, conditional=restricted).list_row_labels()
        if all(row[index] in labels for index, labels in labels_by_index.items())
    )
    if not rows:
        raise ModelError(
            f"No row of this table matches the condition {format_value(condition)}. "
            "See .conditions."
        )
    return rows


def _check_bare_label(view: TableView, label: object, variables: tuple[str, ...]) -> None:
    """Reject a label that is ambiguous, or belongs to another variable than `variables[0]`."""
    has_main_variable = type(view.conditional.agent) is not AgentMetadata  # as in a model's table
    if label is not None and len(variables) > 1 and not has_main_variable:
        text = format_value(label)
        raise ModelError(
            f"That side of .p() has the variables {', '.join(variables)}, so say which one "
            f"{text} belongs to, as in {{{variables[0]!r}: {text}}}."
        )
    if not isinstance(label, str):
        return
    owners = [name for name, labels in view.conditional.axes.items() if label in labels]
    if owners and variables[0] not in owners:
        text = format_value(label)
        raise ModelError(
            f"Unknown {variables[0]} {text}: it is a value of {owners[0]}. Check the order of "
            f".p(outcome, given=...), or name the variable, as in {{{owners[0]!r}: {text}}}."
        )


def _read_filter(selection: Any, axes: LabelFilter, context: str) -> LabelFilter:
    """Read {variable: label or labels}. A bare label belongs to the first variable of `axes`."""
    main_labels = next(iter(axes.values()), ())
    if not is_assignment(selection, main_labels):
        selection = {next(iter(axes)): selection}
    label_filter = {}
    for name, value in selection.items():
        require_known_label(name, "variable", axes, context)
        is_collection = isinstance(value, list | set | range | KeysView)
        labels = list(map(freeze_label, value if is_collection else [value]))
        for label in labels:
            require_known_label(label, name, axes[name], context)
        if not labels and context == _GIVEN_CONTEXT:
            raise ModelError(
                f"The given list of values for {format_value(name)} is empty. Add one."
            )
        label_filter[name] = dict.fromkeys(labels)
    return label_filter
