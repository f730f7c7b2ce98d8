"""Noise on the words of a sentence, and the fragments that deletion leaves."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from exactrsa.core import graph
from exactrsa.core.budget import charge_work, limit_public_call
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.labels import Label, LabelSet, format_value, read_unique_labels
from exactrsa.errors import ModelError
from exactrsa.models.channels import StressableChannel
from exactrsa.models.edit_automaton import EditSlot, Words
from exactrsa.models.edit_channel import EditChannel
from exactrsa.models.types import ValueLike
from exactrsa.solver.queries.input_reader import InputReader, read_integer

_FRAGMENTS_WORK_LIMIT = 1  # a model could not use a longer list anyway
_SUBSEQUENCE_COST = 4
_WORD_COST = 50


def fragments(sentences: Iterable[Label], *, units: Iterable[str] = ()) -> list[Label]:
    """Return everything else that deleting words from `sentences` leaves, down to nothing.

    Parameters
    ----------
    sentences : list of str, or list of tuples of words
    units : list of str, optional
        Phrases that each count as one word.

    Examples
    --------
    >>> fragments(["Bob went home"], units=["went home"])
    ['Bob', 'went home', '']
    """
    tokenized = _tokenize_sentences(read_unique_labels(sentences, "sentences"), units)
    labels: LabelSet = {}
    hint = "Mark phrases as units, or list fragments by hand."
    with limit_public_call(_FRAGMENTS_WORK_LIMIT, "The list of fragments", hint):
        for sentence, words in tokenized.items():
            for subsequence in _list_subsequences(words):
                labels[_join_words(subsequence, sentence)] = None
    full_sentences = {_join_words(words, sentence) for sentence, words in tokenized.items()}
    return [label for label in labels if label not in full_sentences]


def _list_subsequences(words: Words) -> list[Words]:
    subsequences: list[Words] = [()]
    for word in words:
        charge_work(_SUBSEQUENCE_COST * len(subsequences))
        extended = [*((*prefix, word), prefix) for prefix in subsequences]
        subsequences = list(dict.fromkeys(extended))
    return subsequences


def word_noise(
    *,
    deletion: ValueLike = 0,
    insertion: ValueLike = 0,
    replacement: ValueLike = 0,
    vocabulary: Iterable[Label] | None = None,
    units: Iterable[str] = (),
    max_edits: int | None = None,
) -> WordNoise:
    """Return a channel that edits each word independently.

    Parameters
    ----------
    deletion : value
        The probability that a word is deleted.
    insertion : value
        The probability that a gap, the two ends included, gains one word of `vocabulary`.
    replacement : value
        The probability that a word which is not deleted becomes another word of `vocabulary`.
    vocabulary : list, optional
        By default, the words of the model's utterances.
    units : list of str, optional
        Phrases that each count as one word.
    max_edits : int, optional
        If given, the channel is conditioned on making at most this many edits to a sentence.
    """
    words = None if vocabulary is None else read_unique_labels(vocabulary, "vocabulary")
    if words == {}:
        raise ModelError("The vocabulary is empty. Give at least one word, or leave it out.")
    if max_edits is not None:
        max_edits = read_integer(max_edits, 0, "max_edits")
    phrases = tuple(read_unique_labels(units, "units"))
    return WordNoise(deletion, insertion, replacement, words, phrases, max_edits)


@dataclass(frozen=True)
class WordNoise(StressableChannel):
    """The channel that `word_noise` returns."""

    _deletion: ValueLike
    _insertion: ValueLike
    _replacement: ValueLike
    _vocabulary: LabelSet | None
    _units: tuple[Label, ...]
    _max_edits: int | None

    def _apply_to_utterances(
        self, reader: InputReader, utterances: Collection[Label]
    ) -> EditChannel:
        sentences = _tokenize_sentences(utterances, self._units)
        words = dict.fromkeys([*sentence for sentence in sentences.values()])
        vocabulary = words if self._vocabulary is None else self._vocabulary
        is_text = isinstance(next(iter(sentences)), str)
        if is_text:
            _require_text_vocabulary(vocabulary)
        deletion = reader.read_weight(self._deletion, "The deletion rate")
        insertion = reader.read_weight(self._insertion, "The insertion rate")
        replacement = reader.read_weight(self._replacement, "The replacement rate")

        def split_unit(unit: Any) -> Words:
            return tuple(unit.split()) if is_text else (unit,)

        stays_empty, inserted = _divide_rate(reader, insertion, len(vocabulary), "insertion")
        gap = EditSlot(words=(), unchanged=stays_empty, deleted=ZERO, replaced=inserted)
        slots = {}
        for word, multiplier in self._compute_noise_multipliers(reader, words, "word").items():
            charge_work(_WORD_COST)
            choice_count = len(vocabulary) - (word in vocabulary)
            unchanged, replaced = _divide_rate(
                reader, replacement * multiplier, choice_count, "replacement"
            )
            deleted = deletion * multiplier
            kept = _compute_complement(reader, deleted, "deletion")
            slots[word] = EditSlot(split_unit(word), kept * unchanged, deleted, kept * replaced)
        _require_distinct_sentences(sentences)
        phrases = dict.fromkeys(map(split_unit, vocabulary))
        channel = EditChannel(sentences, slots, gap, phrases, self._max_edits, normalizers={})
        return channel.condition_on_max_edits()


def _compute_complement(reader: InputReader, rate: Node, edit_kind: str) -> Node:
    context = f"One minus the {edit_kind} rate"
    return reader.require_nonnegative(ONE - rate, context, "Keep the rate at most 1.")


def _divide_rate(
    reader: InputReader, rate: Node, choice_count: int, edit_kind: str
) -> tuple[Node, Node]:
    """Return the probability of no edit, and that of each of `choice_count` equally likely ones."""
    complement = _compute_complement(reader, rate, edit_kind)
    if not choice_count:
        return ONE, ZERO
    return complement, rate / graph.make_constant(choice_count)


def _require_text_vocabulary(vocabulary: LabelSet) -> None:
    for word in vocabulary:
        if not isinstance(word, str) or word.split() != word.split(" "):
            raise ModelError(
                f"The vocabulary contains {format_value(word)}. The sentences are strings, so give "
                "words or phrases, with single spaces between words and none around them."
            )


def _require_distinct_sentences(sentences: Mapping[Label, Words]) -> None:
    sentence_by_text: dict[Label, Label] = {}
    for sentence, words in sentences.items():
        first = sentence_by_text.setdefault(_join_words(words, sentence), sentence)
        if first is not sentence:
            raise ModelError(
                f"{format_value(first)} has the same words as another utterance, "
                f"{format_value(sentence)}. Drop one."
            )


# Tokenization.


def _tokenize_sentences(sentences: Iterable[Label], units: object) -> dict[Label, Words]:
    """Split each sentence into its words, of which each of `units` counts as one."""
    phrases = _read_units(units)
    tokenized: dict[Label, Words] = {}
    for sentence in sentences:
        if isinstance(sentence, tuple):
            tokenized[sentence] = sentence
        elif isinstance(sentence, str):
            tokenized[sentence] = _tokenize_text(sentence, phrases)
        else:
            raise ModelError(
                f"{format_value(sentence)} has no words. "
                "A sentence is a string or a tuple of words."
            )
    used_words = {*words for words in tokenized.values()}
    for phrase in map(" ".join, phrases):
        if phrase not in used_words:
            raise ModelError(f"The unit {phrase!r} is in no sentence. Check its spelling.")
    if len({isinstance(sentence, str) for sentence in tokenized}) > 1:
        raise ModelError("Some sentences are strings and some are tuples. Use one kind for all.")
    return tokenized


def _read_units(units: object) -> list[list[str]]:
    """Return the words of each unit, the longest unit first."""
    phrases = []
    for unit in read_unique_labels(units, "units"):
        if not isinstance(unit, str) or not unit.split():
            raise ModelError(
                f"Each of units is a phrase such as 'the movies', not {format_value(unit)}."
            )
        phrases.append(unit.split())
    return sorted(phrases, key=len, reverse=True)


def _tokenize_text(sentence: str, phrases: Sequence[list[str]]) -> Words:
    """Split `sentence` from the left, keeping the first of `phrases` that matches as one token."""
    words = sentence.split()
    tokens = []
    start = 0
    while start < len(words):
        matches = (phrase for phrase in phrases if words[start : start + len(phrase)] == phrase)
        token_words = next(matches, [words[start]])
        tokens.append(" ".join(token_words))
        start += len(token_words)
    return tuple(tokens)


def _join_words(words: Any, sentence: Label) -> Label:
    """Return `words` as a label of the same type as `sentence`."""
    return " ".join(words) if isinstance(sentence, str) else words
