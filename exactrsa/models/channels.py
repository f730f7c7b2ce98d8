"""Noise channels that are defined by a rule, and the validation of explicit rows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any, NamedTuple, Self

from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import UTTERANCE, Label, LabelSet, format_value, read_unique_labels
from exactrsa.core.mappings import read_mapping
from exactrsa.errors import ModelError
from exactrsa.models.pandas_input import convert_table
from exactrsa.models.spelling import find_misspellings
from exactrsa.models.types import ValueLike
from exactrsa.solver.queries.input_reader import (
    InputReader,
    Weights,
    copy_argument,
    format_subscript,
    require_all_known,
)

type ChannelRows = dict[Label, Weights]  # {intended: {heard: probability}}
type AppliedChannel = ChannelRows | CompactChannel  # a channel on one model's utterances
type Noise = Channel | Mapping[Any, Mapping[Any, ValueLike]]

_MAX_EXPLICIT_TARGETS = 16  # up to this many, explicit rows are faster than a CompactConfusion

_ENTRY_COST = 0.5
_CONFUSION_ROW_COST = 2
_EXPLICIT_ROW_COST = 10
_SLOT_FACTOR_COST = 10


@dataclass(frozen=True)
class CompactChannel(ABC):
    """A channel on one model's utterances, whose fields are far smaller than its rows."""

    @abstractmethod
    def build_rows(self) -> ChannelRows: ...


class Channel(ABC):
    """A rule for P(heard | intended), which a model applies to its own utterances."""

    @abstractmethod
    def _build_rows(self, reader: InputReader, utterances: Collection[Label]) -> ChannelRows: ...

    def _apply_to_utterances(
        self, reader: InputReader, utterances: Collection[Label]
    ) -> AppliedChannel:
        return self._build_rows(reader, utterances)


class _Stress(NamedTuple):
    words: LabelSet | None  # None is every word
    factor: ValueLike


@dataclass(frozen=True)
class StressableChannel(Channel):
    """A channel whose noise `stressed` can reduce."""

    _stresses: tuple[_Stress, ...] = field(default=(), kw_only=True)

    def stressed(self, words: str | Iterable[Label] | None = None, factor: ValueLike = 2) -> Self:
        """Return this channel with less noise on some words.

        Parameters
        ----------
        words : str or list, optional
            The stressed words, or for `confusion` the stressed utterances. By default, all.
        factor : value above 0
            The divisor of their noise rates.
        """
        if isinstance(words, str):
            words = [words]
        labels = None if words is None else read_unique_labels(words, "The stressed words")
        return replace(self, _stresses=(*self._stresses, _Stress(labels, factor)))

    @abstractmethod
    def _apply_to_utterances(
        self, reader: InputReader, utterances: Collection[Label]
    ) -> AppliedChannel: ...

    def _build_rows(self, reader: InputReader, utterances: Collection[Label]) -> ChannelRows:
        return expand_channel(self._apply_to_utterances(reader, utterances))

    def _compute_noise_multipliers(
        self, reader: InputReader, words: Collection[Label], label_kind: str
    ) -> Weights:
        """Return the reciprocal of each word's total stress factor."""
        multipliers = dict.fromkeys(words, ONE)
        for stress in self._stresses:
            factor = reader.read_positive(stress.factor, "The stress factor")
            if factor is ZERO:
                raise ModelError("The stress factor is 0, and noise is divided by it. Try 2.")
            stressed_words = words if stress.words is None else stress.words
            require_all_known(stressed_words, label_kind, words, "stressed()")
            for word in stressed_words:
                multipliers[word] /= factor
        return multipliers


@dataclass(frozen=True)
class CompactConfusion(CompactChannel):
    """Each utterance is heard correctly, or as each other one of `targets` at its error rate."""

    correct_rates: Weights
    error_rates: Weights
    targets: LabelSet

    def build_rows(self) -> ChannelRows:
        charge_work(_ENTRY_COST * len(self.error_rates) * len(self.targets))
        rows = {utterance: {utterance: rate} for utterance, rate in self.correct_rates.items()}
        for utterance, rate in self.error_rates.items():
            rows[utterance] |= {target: rate for target in self.targets if target != utterance}
        return {
            utterance: {heard: rate for heard, rate in row.items() if rate is not ZERO}
            for utterance, row in rows.items()
        }


@dataclass(frozen=True)
class Confusion(StressableChannel):
    """The channel that `confusion` returns."""

    _rate: ValueLike
    _among: LabelSet | None
    _heard_as: LabelSet | None

    def _apply_to_utterances(
        self, reader: InputReader, utterances: Collection[Label]
    ) -> AppliedChannel:
        rate = reader.read_weight(self._rate, "The rate of confusion()")
        sources = utterances if self._among is None else self._among
        targets = sources if self._heard_as is None else self._heard_as
        require_all_known([*sources, *targets], UTTERANCE, utterances, "confusion()")
        charge_work(_CONFUSION_ROW_COST * len(utterances))
        multipliers = self._compute_noise_multipliers(reader, utterances, UTTERANCE)
        correct_rates, error_rates = dict.fromkeys(utterances, ONE), {}
        shared_rates: dict[tuple[Node, int], tuple[Node, Node]] = {}  # few rows differ
        for utterance, multiplier in multipliers.items():
            error_count = len(targets) - (utterance in targets)
            if utterance not in sources or not error_count:
                continue
            key = multiplier, error_count
            if key not in shared_rates:
                error_rate = rate * multiplier
                correct_rate = reader.require_nonnegative(
                    ONE - graph.make_constant(error_count) * error_rate,
                    f"In confusion(), the probability that {format_value(utterance)} is heard "
                    "correctly",
                    "Lower the rate, which is the probability of each wrong utterance.",
                )
                shared_rates[key] = error_rate, correct_rate
            error_rates[utterance], correct_rates[utterance] = shared_rates[key]
        channel = CompactConfusion(correct_rates, error_rates, dict.fromkeys(targets))
        return channel if len(targets) > _MAX_EXPLICIT_TARGETS else channel.build_rows()


def confusion(
    rate: ValueLike,
    among: Iterable[Label] | None = None,
    *,
    heard_as: Iterable[Label] | None = None,
) -> Confusion:
    """Return a channel in which an utterance can be heard as another one.

    Parameters
    ----------
    rate : value
        The probability of each wrong utterance.
    among : list, optional
        The utterances that can be misheard. By default, all.
    heard_as : list, optional
        The utterances that they can be heard as. By default, those of `among`.
    """
    return Confusion(
        rate,
        None if among is None else read_unique_labels(among, "among"),
        None if heard_as is None else read_unique_labels(heard_as, "heard_as"),
    )


@dataclass(frozen=True)
class PerSlot(Channel):
    """The channel that `per_slot` returns."""

    _slot_channels: tuple[Noise | None, ...]

    def _build_rows(self, reader: InputReader, utterances: Collection[Any]) -> ChannelRows:
        slot_count = len(self._slot_channels)
        for utterance in utterances:
            if not isinstance(utterance, tuple) or len(utterance) != slot_count:
                raise ModelError(
                    f"per_slot() has {slot_count} channels, so each utterance must be a "
                    f"tuple of {slot_count} parts, and {format_value(utterance)} is not."
                )
        slot_tables = []
        for index, channel in enumerate(self._slot_channels):
            fillers = dict.fromkeys(utterance[index] for utterance in utterances)
            context = f"slot {index + 1} of per_slot()"
            slot_tables.append(read_channel(reader, channel, fillers, context))
        rows: ChannelRows = {}
        for utterance in utterances:
            slot_rows = [table[filler] for table, filler in zip(slot_tables, utterance)]
            charge_work(_SLOT_FACTOR_COST * slot_count * prod(map(len, slot_rows)))
            probabilities = map(graph.make_product, product(*(row.values() for row in slot_rows)))
            rows[utterance] = dict(zip(product(*slot_rows), probabilities))
        return rows


def per_slot(*channels: Noise | None) -> PerSlot:
    """Return a channel for utterances that are tuples, with independent noise on each part.

    Parameters
    ----------
    *channels : channel, {intended: {heard: probability}} or None
        The noise on each part, in order. None is no noise.
    """
    tables = (convert_table(channel, "A channel of per_slot()") for channel in channels)
    return PerSlot(tuple(map(copy_argument, tables)))


def expand_channel(channel: AppliedChannel) -> ChannelRows:
    return channel.build_rows() if isinstance(channel, CompactChannel) else channel


def make_identity_rows(utterances: Iterable[Label]) -> ChannelRows:
    return {utterance: {utterance: ONE} for utterance in utterances}


def read_channel(
    reader: InputReader, channel: object, utterances: Collection[Label], context: str
) -> ChannelRows:
    """Return a row for each utterance. None is the channel without noise."""
    if channel is None:
        return make_identity_rows(utterances)
    if isinstance(channel, Channel):
        return channel._build_rows(reader, utterances)
    expected_form = "{intended: {heard: probability}}, or a channel such as confusion(0.01)"
    table = read_mapping(convert_table(channel, context), context, expected_form)
    require_all_known(table, UTTERANCE, utterances, context)
    rows = {}
    for utterance in utterances:
        if utterance not in table:
            raise ModelError(
                f"{context} has no row for {format_value(utterance)}. "
                f"If it is always heard correctly, give it {{{format_value(utterance)}: 1}}."
            )
        row_context = format_subscript(context, utterance)
        rows[utterance] = _read_channel_row(reader, table[utterance], utterances, row_context)
    return rows


def _read_channel_row(
    reader: InputReader, row: object, utterances: Collection[Label], context: str
) -> Weights:
    entries = read_mapping(row, context, "{heard: probability}")
    charge_work(_EXPLICIT_ROW_COST)
    misspellings = find_misspellings(entries, utterances)
    if misspellings:
        heard, suggestion = map(format_value, next(iter(misspellings.items())))
        raise ModelError(
            f"Unknown utterance {heard} in {context}. Did you mean {suggestion}? "
            f"If it really is another thing to hear, add {suggestion}: 0 to that row."
        )
    weights = reader.read_weights(entries, context)
    return reader.require_unit_sum(weights, entries.values(), f"The probabilities in {context}")
