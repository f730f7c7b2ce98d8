"""Finds the heard labels in a channel's row that are probably misspelt utterances."""

from collections.abc import Collection
from difflib import SequenceMatcher
from functools import lru_cache

from exactrsa.core.budget import charge_work
from exactrsa.core.labels import Label, format_label

_MIN_SIMILARITY = 0.75  # the fraction of matching characters, as in "smoe" for "some"
_MAX_LENGTH_DIFFERENCE = 2  # characters; a larger difference is not a typing error
_MAX_COMPARED_LENGTH = 200  # characters, because a comparison takes quadratic time
_COMPARISON_COST = 4


def find_misspellings(row: Collection[Label], utterances: Collection[Label]) -> dict[Label, Label]:
    """Map each label that is not an utterance to the most similar one that `row` omits."""
    misspellings = {}
    for heard in row:
        if heard in utterances:
            continue
        for utterance in _list_similar_utterances(heard, tuple(utterances)):
            if utterance not in row:
                misspellings[heard] = utterance
                break
    return misspellings


@lru_cache(maxsize=1024)  # the same label occurs in many rows
def _list_similar_utterances(heard: Label, utterances: tuple[Label, ...]) -> list[Label]:
    """Return the utterances that are spelt nearly like `heard`, the most similar first."""
    charge_work(_COMPARISON_COST * len(utterances))
    heard_text = _normalize_spelling(heard)
    matcher = SequenceMatcher(b=heard_text)
    similarities = {}
    for utterance in utterances:
        text = _normalize_spelling(utterance)
        are_strings = isinstance(heard, str) and isinstance(utterance, str)
        has_similar_length = abs(len(text) - len(heard_text)) <= _MAX_LENGTH_DIFFERENCE
        if text == heard_text or (are_strings and has_similar_length):
            matcher.set_seq1(text)
            if matcher.quick_ratio() >= _MIN_SIMILARITY and matcher.ratio() >= _MIN_SIMILARITY:
                similarities[utterance] = matcher.ratio()
    return sorted(similarities, key=similarities.__getitem__, reverse=True)


def _normalize_spelling(label: Label) -> str:
    return format_label(label).strip().casefold()[:_MAX_COMPARED_LENGTH]
