"""Assigning a table's columns to a model's variables, with one column per variable or per slot."""

from collections.abc import Sequence
from itertools import product

from exactrsa.core.labels import Label, LabelFilter, format_label_list
from exactrsa.errors import ErrorHint, ModelError
from exactrsa.io.label_columns import LabelColumn, SlotColumns, split_slots
from exactrsa.io.table_reader import SheetRow

type ColumnLayout = list[LabelColumn | SlotColumns]  # the columns of each variable


def _make_layout(
    columns: list[str], variables: Sequence[str], widths: Sequence[int], labels: LabelFilter
) -> ColumnLayout:
    """Give each variable the next `width` columns."""
    layout: ColumnLayout = []
    start = 0
    for variable, width in zip(variables, widths):
        if width == 1:
            layout.append(LabelColumn(columns[start], variable, labels[variable]))
        else:
            layout.append(SlotColumns(columns[start : start + width], variable, labels[variable]))
        start += width
    return layout


def list_layouts(
    columns: str | Sequence[str], variables: Sequence[str], labels: LabelFilter, parameter: str
) -> list[ColumnLayout]:
    """Return the ways to assign `columns` to all of `variables`, or to the first one alone."""
    columns = [columns] if isinstance(columns, str) else list(columns)
    if not variables:
        return [[]]
    possible_widths = []
    for variable in variables:
        slot_counts = {len(split_slots(label)) for label in labels[variable]}
        possible_widths.append(sorted({1, *slot_counts} - {0}))
    candidates = dict.fromkeys([*product(*possible_widths), *product(possible_widths[0])])
    layouts = [
        _make_layout(columns, variables, widths, labels)
        for widths in candidates
        if sum(widths) == len(columns)
    ]
    if not layouts:
        raise ModelError(
            f"{parameter} names {len(columns)} columns. Name one for the {variables[0]}, or one "
            f"for each of {format_label_list(variables)}. A tuple label may have one for each slot."
        )
    return layouts


def list_columns(layout: ColumnLayout) -> list[str]:
    return [*variable.columns for variable in layout]


def matches_any_row(layout: ColumnLayout, rows: Sequence[SheetRow]) -> bool:
    """Return whether some row has a known label for every variable of `layout`."""
    return any(all(variable.find_unknown_text(row) is None for variable in layout) for row in rows)


def choose_layout(layouts: list[ColumnLayout], rows: Sequence[SheetRow]) -> ColumnLayout:
    """Return the first layout that matches a row, or else the first, whose error is reported."""
    if len(layouts) == 1:
        return layouts[0]
    return next((layout for layout in layouts if matches_any_row(layout, rows)), layouts[0])


def read_layout_label(layout: ColumnLayout, row: SheetRow, hints: Sequence[ErrorHint]) -> Label:
    """Return the label of the one variable of `layout`, or a tuple with one label for each."""
    if len(layout) == 1:
        return layout[0].read_label(row, *hints)
    return tuple(variable.read_label(row, *hints) for variable in layout)
