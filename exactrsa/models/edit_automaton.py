"""The probability that a sentence is heard as a string, summed over all their alignments.

The sentences form a trie, which is a weighted automaton with one transition for each word or gap.
Its forward algorithm reads the heard string word by word.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import inf
from typing import Any, NamedTuple

from flint import fmpq_mpoly

from exactrsa.core.budget import charge_work
from exactrsa.core.graph import Node
from exactrsa.core.labels import Label
from exactrsa.models.rate_polynomials import RatePolynomialRing

type Words = tuple[Label, ...]
# A state of the trie, the number of edits so far, and the pending words of a multi-word phrase.
type AlignmentState = tuple[int, int, Words]
type StateProbabilities = dict[AlignmentState, fmpq_mpoly]
type SentenceKey = tuple[int, Label]  # the index of a SentenceSet, and one of its sentences
type SentenceLikelihoods = dict[SentenceKey, fmpq_mpoly]  # of one heard string

_ANY_INTERCHANGEABLE_WORD = object()

_SLOT_COST = 4
_CACHED_STEP_COST = 0.5
_SUCCESSOR_COST = 2
# The fitted cost of a pass over some polynomials, which grows with their coefficients.
_PASS_COST, _POLYNOMIAL_COST, _TERM_COST = 5, 2, 0.25
_COEFFICIENT_UNIT_BITS, _COEFFICIENT_COST_EXPONENT = 250, 1.35


class EditSlot(NamedTuple):
    """A word or phrase, or a gap if `words` is empty, with the probability of each outcome."""

    words: Words
    unchanged: Node
    deleted: Node
    replaced: Node  # by each other entry of the vocabulary; in a gap, that is an insertion

    @property
    def probabilities(self) -> tuple[Node, Node, Node]:
        return self.unchanged, self.deleted, self.replaced


class SentenceSet(NamedTuple):
    """The sentences of one channel."""

    slots: Mapping[Label, Sequence[EditSlot]]
    vocabulary: Collection[Words]
    max_edits: int | None


class StringClass(NamedTuple):
    """Heard strings with proportional likelihoods, whose total is `scale` times `likelihoods`."""

    example: Words  # one of the shortest members
    scale: fmpq_mpoly
    likelihoods: SentenceLikelihoods


class _Transition(NamedTuple):
    """An EditSlot with polynomials for its probabilities, and the settings of its channel."""

    target: int
    words: Words
    unchanged: fmpq_mpoly
    deleted: fmpq_mpoly
    replaced: fmpq_mpoly
    vocabulary: Collection[Words]
    edit_increment: int  # 0 if edits are unlimited, so that they do not split the states
    max_edits: float


@dataclass(slots=True, eq=False)
class _PrefixState:
    """The forward probabilities that some prefixes of heard strings have in common."""

    likelihoods: SentenceLikelihoods  # if the string ends here
    replaceable: StateProbabilities  # the states at which any vocabulary word may follow
    expecting: dict[Label, StateProbabilities]  # the states whose own next word is the key
    successors: dict[Hashable, _PrefixState] = field(default_factory=dict)


type _PrefixCounts = dict[_PrefixState, tuple[Words, int]]  # one of its strings, and their number


class EditAutomaton:
    def __init__(self, sentence_sets: Sequence[SentenceSet]) -> None:
        slots = dict.fromkeys(
            [*row for sentence_set in sentence_sets for row in sentence_set.slots.values()]
        )
        self.ring = RatePolynomialRing([*slot.probabilities for slot in slots])
        self._transitions: list[list[_Transition]] = []  # from each state, to later states
        self._final_states: dict[int, SentenceKey] = {}
        roots = [self._add_trie(index, sentences) for index, sentences in enumerate(sentence_sets)]
        self._initial = self._add_silent_steps({(root, 0, ()): self.ring.one for root in roots})

        vocabularies = [sentence_set.vocabulary for sentence_set in sentence_sets]
        phrases = [slot.words for slot in slots] + [*vocabulary for vocabulary in vocabularies]
        self._phrases_by_first_word: dict[Label, list[Words]] = defaultdict(list)
        for phrase in filter(None, dict.fromkeys(phrases)):
            self._phrases_by_first_word[phrase[0]].append(phrase)
        self._words = list(dict.fromkeys([*phrase for phrase in phrases]))
        # These words all have the same effect on a prefix that expects none of them.
        self._interchangeable_words = {
            word
            for word, candidates in self._phrases_by_first_word.items()
            if candidates == [(word,)] and all((word,) in vocabulary for vocabulary in vocabularies)
        }
        self._prefix_states: dict[Hashable, _PrefixState] = {}
        self._empty_prefix = self._build_prefix_state(self._initial)

    def _add_state(self) -> int:
        self._transitions.append([])
        return len(self._transitions) - 1

    def _add_trie(self, set_index: int, sentences: SentenceSet) -> int:
        """Add states for `sentences`, which share their common prefixes, and return the root."""
        root = self._add_state()
        edit_increment, max_edits = (0, inf)
        if sentences.max_edits is not None:
            edit_increment, max_edits = 1, sentences.max_edits
        children: dict[tuple[int, EditSlot], int] = {}
        templates: dict[EditSlot, _Transition] = {}  # complete but for the target
        for sentence, slots in sentences.slots.items():
            charge_work(_SLOT_COST * len(slots))
            state = root
            for slot in slots:
                if slot not in templates:
                    unchanged, deleted, replaced = map(self.ring.from_node, slot.probabilities)
                    templates[slot] = _Transition(
                        root,
                        slot.words,
                        unchanged,
                        deleted,
                        replaced,
                        sentences.vocabulary,
                        edit_increment,
                        max_edits,
                    )
                if (state, slot) not in children:
                    target = children[state, slot] = self._add_state()
                    self._transitions[state].append(templates[slot]._replace(target=target))
                state = children[state, slot]
            self._final_states[state] = set_index, sentence
        return root

    # The forward algorithm.

    def compute_likelihoods(self, heard: Words) -> SentenceLikelihoods:
        """Return the probability of `heard`, for each sentence that can produce it."""
        probabilities = self._initial
        for word in heard:
            probabilities = self._add_silent_steps(self._consume_word(probabilities, word))
        return self._sum_final_states(probabilities)

    def _consume_word(self, probabilities: StateProbabilities, word: Label) -> StateProbabilities:
        """Return the forward probabilities immediately after `word` is heard."""
        _charge_passes(probabilities)
        reached: StateProbabilities = {}
        phrases = self._phrases_by_first_word.get(word, ())
        for (state, edits, pending), probability in probabilities.items():
            if pending:
                if pending[0] == word:
                    _accumulate(reached, (state, edits, pending[1:]), probability)
                continue
            for step in self._transitions[state]:
                for phrase in phrases:
                    if phrase == step.words:
                        if step.unchanged:
                            successor = step.target, edits, phrase[1:]
                            _accumulate(reached, successor, probability * step.unchanged)
                    elif edits < step.max_edits and step.replaced and phrase in step.vocabulary:
                        successor = step.target, edits + step.edit_increment, phrase[1:]
                        _accumulate(reached, successor, probability * step.replaced)
        return reached

    def _add_silent_steps(self, probabilities: StateProbabilities) -> StateProbabilities:
        """Add, in place, the states that empty gaps and deletions reach: the ε-closure."""
        queue = _sort_completed_states(probabilities)
        for state, edits, _ in queue:  # a successor is always inserted after the current position
            for step in self._transitions[state]:
                if step.words:
                    step_probability, new_edits = step.deleted, edits + step.edit_increment
                else:
                    step_probability, new_edits = step.unchanged, edits
                if step_probability and new_edits <= step.max_edits:
                    successor = step.target, new_edits, ()
                    if successor not in probabilities:
                        insort(queue, successor)
                    probability = probabilities[state, edits, ()] * step_probability
                    _accumulate(probabilities, successor, probability)
        _charge_passes(probabilities)
        return probabilities

    def _sum_final_states(self, probabilities: StateProbabilities) -> SentenceLikelihoods:
        likelihoods: SentenceLikelihoods = {}
        for state, edits, _ in _sort_completed_states(probabilities):
            if state in self._final_states:
                _accumulate(likelihoods, self._final_states[state], probabilities[state, edits, ()])
        return likelihoods

    # Many strings at once. Prefixes with equal forward probabilities share their work.

    def compute_all_likelihoods(self, strings: Collection[Words]) -> list[SentenceLikelihoods]:
        """Return the likelihoods of each string. Strings with the same state share one dict."""
        charge_work(_CACHED_STEP_COST * sum(map(len, strings)))
        return [
            reduce(self._extend_prefix, heard, self._empty_prefix).likelihoods for heard in strings
        ]

    def list_string_classes(self) -> list[StringClass]:
        """Partition all heard strings into classes with proportional likelihoods."""
        classes: dict[Hashable, StringClass] = {}
        for prefix, (example, count) in self._count_strings().items():
            likelihoods = prefix.likelihoods
            if not likelihoods:
                continue
            _charge_passes(likelihoods, pass_count=3)
            divisor = reduce(fmpq_mpoly.gcd, likelihoods.values())
            divisor *= (next(iter(likelihoods.values())) / divisor).leading_coefficient()
            reduced = {sentence: value / divisor for sentence, value in likelihoods.items()}
            key = tuple(zip(reduced, map(str, reduced.values())))
            scale = count * divisor
            if key in classes:
                example, scale = classes[key].example, classes[key].scale + scale
            classes[key] = StringClass(example, scale, reduced)
        return list(classes.values())

    def _build_prefix_state(self, probabilities: StateProbabilities) -> _PrefixState:
        replaceable: StateProbabilities = {}
        expecting: dict[Label, StateProbabilities] = defaultdict(dict)
        for alignment, probability in probabilities.items():
            state, edits, pending = alignment
            if pending:
                expecting[pending[0]][alignment] = probability
                continue
            for step in self._transitions[state]:
                if step.words:
                    expecting[step.words[0]][alignment] = probability
                if edits < step.max_edits and step.replaced:
                    replaceable[alignment] = probability
        return _PrefixState(self._sum_final_states(probabilities), replaceable, expecting)

    def _extend_prefix(self, prefix: _PrefixState, word: Label) -> _PrefixState:
        is_interchangeable = word in self._interchangeable_words and word not in prefix.expecting
        word_key = _ANY_INTERCHANGEABLE_WORD if is_interchangeable else word
        if word_key not in prefix.successors:
            reached = self._consume_word(prefix.replaceable | prefix.expecting.get(word, {}), word)
            _charge_passes(reached, pass_count=2)
            key = frozenset(zip(reached, map(str, reached.values())))
            if key not in self._prefix_states:
                self._prefix_states[key] = self._build_prefix_state(self._add_silent_steps(reached))
            prefix.successors[word_key] = self._prefix_states[key]
        return prefix.successors[word_key]

    def _count_strings(self) -> _PrefixCounts:
        """Count the strings that reach each prefix state, by breadth-first search."""
        totals: _PrefixCounts = {}
        frontier: _PrefixCounts = {self._empty_prefix: ((), 1)}
        while frontier:
            next_frontier: _PrefixCounts = {}
            for prefix, (example, count) in frontier.items():
                charge_work(_SUCCESSOR_COST * len(self._words))
                _add_count(totals, prefix, example, count)
                for word in self._words:
                    successor = self._extend_prefix(prefix, word)
                    if successor.likelihoods or successor.expecting or successor.replaceable:
                        _add_count(next_frontier, successor, (*example, word), count)
            frontier = next_frontier
        return totals


def _sort_completed_states(probabilities: StateProbabilities) -> list[AlignmentState]:
    """Return the states without pending words, in topological order."""
    return sorted(alignment for alignment in probabilities if not alignment[2])


def _add_count(counts: _PrefixCounts, prefix: _PrefixState, example: Words, count: int) -> None:
    first_example, previous_count = counts.get(prefix, (example, 0))
    counts[prefix] = first_example, previous_count + count


def _accumulate[Key](totals: dict[Key, fmpq_mpoly], key: Key, value: fmpq_mpoly) -> None:
    totals[key] = totals[key] + value if key in totals else value


def _charge_passes(polynomials: dict[Any, fmpq_mpoly], pass_count: int = 1) -> None:
    if not polynomials:
        return
    bits = next(reversed(polynomials.values())).leading_coefficient().height_bits()
    coefficient_cost = (bits / _COEFFICIENT_UNIT_BITS) ** _COEFFICIENT_COST_EXPONENT
    term_count = sum(map(len, polynomials.values()))
    cost = len(polynomials) * (_POLYNOMIAL_COST + coefficient_cost) + _TERM_COST * term_count
    charge_work(_PASS_COST + pass_count * cost)
