"""Word noise on one model's sentences. The heard strings are enumerated only on demand."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from math import inf
from typing import Any

from exactrsa.core import graph
from exactrsa.core.budget import (
    EXACT_WORK_LIMIT,
    BudgetExceeded,
    charge_work,
    limit_public_call,
    limit_work,
    make_budget_error,
)
from exactrsa.core.cache import LRUCache
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import Label, format_value
from exactrsa.errors import ModelError
from exactrsa.models.channels import ChannelRows, CompactChannel
from exactrsa.models.edit_automaton import (
    EditAutomaton,
    EditSlot,
    SentenceLikelihoods,
    SentenceSet,
    Words,
)
from exactrsa.solver.queries.input_reader import Weights

_ENUMERATION_WORK_LIMIT = 2 * EXACT_WORK_LIMIT  # the same as for building a model
_CONVOLUTION_TERM_COST = 80
_STRING_COST = 2
_LIKELIHOOD_COST = 4
_OUTCOME_COST = 1
_CACHED_STRING_COUNT = 64  # a string is aligned to validate its label, and again to evaluate it


@dataclass(frozen=True)
class EditChannel(CompactChannel):
    """As a collection, it holds every string that can be heard."""

    sentences: dict[Label, Words]
    slots: dict[Label, EditSlot]  # for each word
    gap: EditSlot
    vocabulary: dict[Words, None]
    max_edits: int | None
    normalizers: Weights  # for each sentence, 1 / P(at most `max_edits` edits)

    def __reduce__(self) -> tuple[Any, ...]:  # omits the automaton, which cannot be pickled
        return EditChannel, tuple(getattr(self, field.name) for field in fields(self))

    def _list_slots(self, sentence: Label) -> list[EditSlot]:
        """Return the slots of the sentence's words, with a gap between them and at each end."""
        slots = [self.gap]
        for word in self.sentences[sentence]:
            slots += self.slots[word], self.gap
        return slots

    def condition_on_max_edits(self) -> EditChannel:
        """Return this channel with its `normalizers` computed."""
        normalizers = dict.fromkeys(self.sentences, ONE)
        convolve = cache(_convolve_edit_counts)  # most words have the same probabilities
        for sentence, words in self.sentences.items():
            slot_count = 2 * len(words) + 1
            if self.max_edits is None or self.max_edits >= slot_count:
                continue
            distribution: tuple[Node, ...] = (ONE,)
            for slot in self._list_slots(sentence):
                choice_count = len(self.vocabulary) - (slot.words in self.vocabulary)
                distribution = convolve(distribution, slot.probabilities, choice_count)
                distribution = distribution[: self.max_edits + 1]
            total = graph.make_sum(distribution)
            if total is ZERO:
                raise ModelError(
                    f"At these rates {format_value(sentence)} always has more edits than "
                    f"max_edits={self.max_edits}. Raise it."
                )
            normalizers[sentence] = ONE / total
        return replace(self, normalizers=normalizers)

    # Conversion between labels and words.

    @cached_property
    def irregular_labels(self) -> dict[str, Label] | None:
        """The sentences with irregular spacing, by their normalized text. None for tuples."""
        texts = [sentence for sentence in self.sentences if isinstance(sentence, str)]
        if not texts:
            return None
        normalized = {" ".join(text.split()): text for text in texts}
        return {key: text for key, text in normalized.items() if key != text}

    def _join_label(self, words: Any) -> Label:
        if self.irregular_labels is None:
            return words
        text = " ".join(words)
        return self.irregular_labels.get(text, text)

    def _split_label(self, heard: Any) -> Words | None:
        """Return the words of `heard`, or None if no words join to exactly that label."""
        label_type = tuple if self.irregular_labels is None else str
        if not isinstance(heard, label_type):
            return None
        words = tuple(heard.split() if isinstance(heard, str) else heard)
        return words if self._join_label(words) == heard else None

    # The likelihoods of given strings.

    def _build_sentence_set(self) -> SentenceSet:
        slots = {sentence: self._list_slots(sentence) for sentence in self.sentences}
        return SentenceSet(slots, self.vocabulary, self.max_edits)

    @cached_property
    def _automaton(self) -> EditAutomaton:
        return EditAutomaton([self._build_sentence_set()])

    @cached_property
    def _alignment_cache(self) -> LRUCache:
        return LRUCache(_CACHED_STRING_COUNT)

    def _align_string(self, words: Words) -> SentenceLikelihoods:
        compute = partial(self._automaton.compute_likelihoods, words)
        return self._alignment_cache.get_or_compute(words, compute)

    def __contains__(self, heard: object) -> bool:
        hint = "Use shorter sentences, or mark more phrases as units."
        with limit_public_call(EXACT_WORK_LIMIT, "Aligning this string with the sentences", hint):
            words = self._split_label(heard)
            return words is not None and bool(self._align_string(words))

    def compute_likelihoods(self, heard_labels: Iterable[Label]) -> dict[Label, Weights]:
        """Return P(heard | sentence) as {heard: {sentence: probability}}, without zeros."""
        splits = {label: self._split_label(label) for label in heard_labels}
        strings = {label: words for label, words in splits.items() if words is not None}
        charge_work(_STRING_COST * len(strings))
        if len(strings) == 1:
            columns = [self._align_string(words) for words in strings.values()]
        else:
            with _limit_enumeration(self):
                columns = self._automaton.compute_all_likelihoods(strings.values())
        distinct_columns = {id(column): column for column in columns}
        weights = {key: self._convert_column(column) for key, column in distinct_columns.items()}
        return {label: weights[id(column)] for label, column in zip(strings, columns)}

    def _convert_column(self, column: SentenceLikelihoods) -> Weights:
        ring = self._automaton.ring
        charge_work(_LIKELIHOOD_COST * len(column))
        return {
            sentence: ring.to_node(likelihood) * self.normalizers[sentence]
            for (_, sentence), likelihood in column.items()
        }

    # The enumeration of all strings.

    def _enumerate_strings(self, sentence: Label) -> dict[Words, None]:
        max_edits, edit_increment = (inf, 0) if self.max_edits is None else (self.max_edits, 1)
        prefixes: dict[tuple[Words, int], None] = {((), 0): None}  # with their edit counts
        for slot in self._list_slots(sentence):
            unedited = [] if slot.unchanged is ZERO else [(slot.words, 0)]
            outcomes = unedited + [(words, edit_increment) for words in self._list_edits(slot)]
            outcome_count = sum(len(outcomes) if edits < max_edits else 1 for _, edits in prefixes)
            charge_work(_OUTCOME_COST * outcome_count)
            prefixes = {
                (prefix + words, edits + increment): None
                for prefix, edits in prefixes
                for words, increment in (outcomes if edits < max_edits else unedited)
            }
        return {words: None for words, _ in prefixes}

    def _list_edits(self, slot: EditSlot) -> list[Words]:
        """Return what an edit with a nonzero probability can leave in `slot`."""
        results = []
        if slot.replaced is not ZERO:
            results += [phrase for phrase in self.vocabulary if phrase != slot.words]
        if slot.deleted is not ZERO:
            results.append(())
        return results

    @cached_property
    def _strings_by_sentence(self) -> dict[Label, dict[Words, None]]:
        with _limit_enumeration(self):
            return {sentence: self._enumerate_strings(sentence) for sentence in self.sentences}

    @cached_property
    def _labels(self) -> dict[Words, Label]:
        strings = {words: None for row in self._strings_by_sentence.values() for words in row}
        return {words: self._join_label(words) for words in strings}

    def __iter__(self) -> Iterator[Label]:
        return iter(self._labels.values())

    def __len__(self) -> int:
        return len(self._labels)

    def build_rows(self) -> ChannelRows:
        likelihoods = self.compute_likelihoods(self)
        rows = {}
        for sentence, strings in self._strings_by_sentence.items():
            labels = (self._labels[words] for words in strings)
            rows[sentence] = {heard: likelihoods[heard][sentence] for heard in labels}
        return rows


def _convolve_edit_counts(
    distribution: tuple[Node, ...], probabilities: tuple[Node, Node, Node], choice_count: int
) -> tuple[Node, ...]:
    """Return the probability of each number of edits, after one more slot."""
    charge_work(_CONVOLUTION_TERM_COST * len(distribution))
    unchanged, deleted, replaced = probabilities
    edited = deleted + graph.make_constant(choice_count) * replaced
    pairs = zip((*distribution, ZERO), (ZERO, *distribution))
    return tuple(same_count * unchanged + one_fewer * edited for same_count, one_fewer in pairs)


@contextmanager
def _limit_enumeration(channel: EditChannel) -> Iterator[None]:
    """Limit a pass over the heard strings, and say in the error how to reduce their number."""
    try:
        with limit_work(_ENUMERATION_WORK_LIMIT):
            yield
    except BudgetExceeded:
        action = "set" if channel.max_edits is None else "lower"
        raise make_budget_error(
            f"its sentences can be heard in too many ways (in word_noise, {action} max_edits, "
            "shorten the vocabulary or mark more phrases as units)"
        ) from None


def build_merged_rows(channels: Sequence[EditChannel]) -> list[ChannelRows]:
    """Return the rows of each channel, with one label for each class of heard strings.

    Within a class the likelihoods are proportional, across all of the channels, so every listener
    has the same posterior. The channels must have the same `irregular_labels`.
    """
    tables: list[ChannelRows] = [
        {sentence: {} for sentence in channel.sentences} for channel in channels
    ]
    with _limit_enumeration(channels[0]):
        automaton = EditAutomaton([channel._build_sentence_set() for channel in channels])
        to_node = automaton.ring.to_node
        make_product = cache(graph.make_product)  # few of the products differ
        for string_class in automaton.list_string_classes():
            charge_work(_LIKELIHOOD_COST * len(string_class.likelihoods))
            heard = channels[0]._join_label(string_class.example)
            scale = to_node(string_class.scale)
            for (index, sentence), likelihood in string_class.likelihoods.items():
                factors = scale, to_node(likelihood), channels[index].normalizers[sentence]
                tables[index][sentence][heard] = make_product(factors)
    return tables
