"""Noise channels in a TOML file."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from exactrsa.core.labels import Label, find_close_matches, format_value, make_unknown_label_error
from exactrsa.errors import ModelError
from exactrsa.io.label_columns import split_slots
from exactrsa.io.toml_entries import FieldReaders, TomlEntry
from exactrsa.models.channels import Channel, ChannelRows, confusion, per_slot, read_channel
from exactrsa.models.spelling import find_misspellings
from exactrsa.models.word_noise import word_noise
from exactrsa.solver.queries.input_reader import InputReader

# The difflib ratio from which a heard label is taken as a misspelling of the row's own utterance.
_MISSPELLING_SIMILARITY = 0.75


@dataclass(frozen=True)
class _TextSlotChannel(Channel):
    """`per_slot` for utterances written as "Mary, Bill", since a TOML key cannot be a tuple."""

    channel: Channel

    def _build_rows(self, reader: InputReader, utterances: Collection[Any]) -> ChannelRows:
        utterances_by_slots: dict[Any, Label] = {}
        for utterance in utterances:
            other = utterances_by_slots.setdefault(split_slots(utterance), utterance)
            if other != utterance:
                raise ModelError(
                    f"{format_value(utterance)} has the same slots as {format_value(other)}. "
                    "Remove one of them."
                )

        def join_slots(slots: Any) -> Label:
            return utterances_by_slots.get(slots, ", ".join(slots))

        return {
            join_slots(intended): {join_slots(heard): value for heard, value in row.items()}
            for intended, row in self.channel._build_rows(reader, utterances_by_slots).items()
        }


@dataclass(frozen=True)
class _ExplicitRowsChannel(Channel):
    """Rows in which a likely misspelling of another utterance only warns, as format 1 requires."""

    rows: dict[str, dict[Any, Any]]
    key_path: str

    def _build_rows(self, reader: InputReader, utterances: Collection[Any]) -> ChannelRows:
        rows = {intended: dict(row) for intended, row in self.rows.items()}
        for intended, row in rows.items():
            self._accept_misspellings(intended, row, utterances)
        return read_channel(reader, rows, utterances, self.key_path)

    def _accept_misspellings(
        self, intended: str, row: dict[Any, Any], utterances: Collection[Any]
    ) -> None:
        """Warn of each misspelling, and add its correction to `row` with probability 0."""
        misspellings = find_misspellings(row, utterances)
        while misspellings:
            heard, correction = misspellings.popitem()
            is_own_utterance = correction == intended
            if is_own_utterance and find_close_matches(intended, [heard], _MISSPELLING_SIMILARITY):
                raise make_unknown_label_error(heard, "utterance", utterances, self.key_path)
            row[correction] = 0
            warnings.warn(
                f"{self.key_path}: {format_value(intended)} is heard as {format_value(heard)}, "
                f"which is not an utterance. Correct it to {format_value(correction)}, or give "
                "that the probability 0.",
                stacklevel=2,
            )
            misspellings = find_misspellings(row, utterances)


def _read_stresses(entry: TomlEntry) -> list[dict[str, Any]]:
    readers: FieldReaders = {"words": TomlEntry.read_labels, "factor": TomlEntry.read_value}
    return [item.read_fields(readers) for item in entry.read_list_or_item()]


def _build_channel(
    build: Callable[..., Any],
    entry: TomlEntry,
    readers: FieldReaders,
    required: Collection[str] = (),
) -> Channel:
    """Call `build` with the fields of `entry`, and then apply its optional field `stressed`."""
    arguments = entry.read_fields({**readers, "stressed": _read_stresses}, required)
    stresses = arguments.pop("stressed", [])
    channel = build(**arguments)
    for stress in stresses:
        channel = channel.stressed(**stress)
    return channel


def _read_confusion(entry: TomlEntry) -> Channel:
    readers: FieldReaders = {
        "rate": TomlEntry.read_value,
        "among": TomlEntry.read_labels,
        "heard_as": TomlEntry.read_labels,
    }
    return _build_channel(confusion, entry, readers, required=["rate"])


def _read_word_noise(entry: TomlEntry) -> Channel:
    readers: FieldReaders = {
        **dict.fromkeys(("deletion", "insertion", "replacement"), TomlEntry.read_value),
        **dict.fromkeys(("vocabulary", "units"), TomlEntry.read_labels),
        "max_edits": lambda field: field.raw,
    }
    return _build_channel(word_noise, entry, readers)


def _read_per_slot(entry: TomlEntry) -> Channel:
    return _TextSlotChannel(per_slot(*map(read_toml_channel, entry.read_list())))


_CHANNEL_READERS: FieldReaders = frozendict(
    confusion=_read_confusion, word_noise=_read_word_noise, per_slot=_read_per_slot
)


def _is_row(key: str, value: object) -> bool:
    """Return whether `key = value` is a row, as shown by an entry for the utterance itself."""
    return isinstance(value, dict) and key in value


def read_toml_channel(entry: TomlEntry) -> Channel | None:
    """Read a builder's name with its arguments, or rows. An empty table is None, for no noise."""
    entry.require_type(dict, "a table, such as {confusion = {rate = 0.01}}")
    if not entry.raw:
        return None
    if len(entry.raw) == 1:
        ((key, value),) = entry.raw.items()
        if key in _CHANNEL_READERS:
            return _CHANNEL_READERS[key](entry.get_child(key))
        if not _is_row(key, value):
            raise make_unknown_label_error(key, "channel", _CHANNEL_READERS, entry.key_path)
    for key, value in entry.raw.items():
        if key in _CHANNEL_READERS and not _is_row(key, value):
            raise entry.make_error(
                f"{key} must be the only key here, with its arguments inside it."
            )
    return _ExplicitRowsChannel(entry.read_table(TomlEntry.read_value_table), entry.key_path)
