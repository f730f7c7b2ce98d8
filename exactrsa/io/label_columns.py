"""Columns whose cells name a model's labels."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction

from exactrsa.core.labels import Label, format_label, format_label_list, make_unknown_label_error
from exactrsa.errors import ErrorHint
from exactrsa.io.cell_parsing import normalize_label, strip_quotes
from exactrsa.io.table_reader import SheetRow
from exactrsa.io.typed_cells import make_cell


def _list_spellings(label: Label) -> list[str]:
    """Return a label as it prints, as a typed cell holds it and, for a tuple, as files write it."""
    spellings = [format_label(label), make_cell(label)]
    if isinstance(label, tuple):
        spellings += [str(label), ", ".join(map(format_label, label))]
    return spellings


class LabelColumn:
    """A column whose cells match `labels`: exactly, or else after `normalize_label`.

    `kind` is what messages call a label, such as "utterance".
    """

    def __init__(self, column: str, kind: str, labels: Collection[Label]) -> None:
        self.column, self.kind, self.labels = column, kind, labels
        self._labels_by_text: dict[str, list[Label]] = defaultdict(list)
        self._labels_by_key: dict[str | Fraction, list[Label]] = defaultdict(list)
        for label in labels:
            self._labels_by_text[format_label(label)].append(label)
            for key in set(map(normalize_label, _list_spellings(label))):
                self._labels_by_key[key].append(label)

    @property
    def columns(self) -> list[str]:
        return [self.column]

    def find_labels(self, cell: str) -> list[Label]:
        if cell in self._labels_by_text:
            return self._labels_by_text[cell]
        if strip_quotes(cell) in self._labels_by_text:
            return self._labels_by_text[strip_quotes(cell)]
        return self._labels_by_key.get(normalize_label(cell), []) if cell else []

    def find_unknown_text(self, row: SheetRow) -> str | None:
        """Return the row's cell if it matches no label, and otherwise None."""
        cell = row.get_cell(self.column)
        return None if self.find_labels(cell) else cell

    def read_label(self, row: SheetRow, *hints: ErrorHint | str) -> Label:
        return self.match_label(row.read_required_text(self.column, *hints), row, *hints)

    def match_label(self, cell: str, row: SheetRow, *hints: ErrorHint | str) -> Label:
        """Return the one label that `cell` matches, or raise an error that is located at `row`."""
        matches = self.find_labels(cell)
        if not matches:
            row.check_cell(cell)
            cause = str(make_unknown_label_error(cell, self.kind, self.labels))
            raise row.make_error(cause, self.column, *hints)
        if len(matches) > 1:
            raise row.make_error(
                f"this could be any of {format_label_list(matches)}. "
                "Use labels that print differently.",
                self.column,
            )
        return matches[0]


def split_slots(label: Label) -> tuple[Label, ...]:
    """Return the parts of a tuple, or of text such as "Mary, Bill", which is TOML's tuple."""
    if isinstance(label, str):
        return tuple(part.strip() for part in label.split(","))
    return label if isinstance(label, tuple) else (label,)


class SlotColumns:
    """Columns that together name a label, with one column for each of its slots."""

    def __init__(self, columns: Sequence[str], kind: str, labels: Collection[Label]) -> None:
        self.columns, self.kind = list(columns), kind
        self._labels_by_slots: dict[tuple[Label, ...], list[Label]] = defaultdict(list)
        for label in labels:
            slots = split_slots(label)
            if len(slots) == len(columns):
                self._labels_by_slots[slots].append(label)
        self._slot_columns = [
            LabelColumn(column, f"part of the {kind}", dict.fromkeys(slot_values))
            for column, slot_values in zip(columns, zip(*self._labels_by_slots))
        ]

    def _read_slots(self, row: SheetRow, *hints: ErrorHint | str) -> tuple[Label, ...]:
        return tuple(column.read_label(row, *hints) for column in self._slot_columns)

    def find_unknown_text(self, row: SheetRow) -> str | None:
        """Return the row's cells, joined, if they match no label, and otherwise None."""
        are_slots_known = all(slot.find_unknown_text(row) is None for slot in self._slot_columns)
        if are_slots_known and self._read_slots(row) in self._labels_by_slots:
            return None
        return ", ".join(map(row.get_cell, self.columns))

    def read_label(self, row: SheetRow, *hints: ErrorHint | str) -> Label:
        slots = self._read_slots(row, *hints)
        matches = self._labels_by_slots.get(slots)
        if not matches:
            cause = str(make_unknown_label_error(slots, self.kind, self._labels_by_slots))
            raise row.make_error(cause, None, *hints)
        if len(matches) > 1:
            raise row.make_error(
                f"this could be any of {format_label_list(matches)}. Give them distinct slots."
            )
        return matches[0]
