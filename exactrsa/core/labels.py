"""Labels of meanings, utterances and other variables: validation, and formatting for messages."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from typing import Any

from exactrsa.errors import Error, ModelError

type Label = Hashable
type LabelSet = dict[Label, Any]  # an ordered set
type AxisLabels = dict[str, LabelSet]  # the labels of each variable
type LabelFilter = Mapping[str, Collection[Label]]  # the selected labels of some variables
type LabelTuple = tuple[Label, ...]

MEANING, OBSERVATION, UTTERANCE, PROSODY = "meaning", "observation", "utterance", "prosody"
HEARD = "what is heard"  # the internal variable; a user's latent may be named "heard"

_MAX_LABEL_COUNT = 10_000_000  # stops an infinite iterator
_MAX_VALUE_LENGTH = 80  # characters of one value in a message
_MAX_LISTED_LABELS = 8  # in a message
# The search for a similar label is quadratic in length, and runs for each error.
_MAX_COMPARED_LABELS = 5000
_MAX_COMPARED_LENGTH = 200  # characters


def format_label(label: Label) -> str:
    """Return a label as it is printed in tables."""
    if isinstance(label, tuple):
        return "(" + ", ".join(map(format_label, label)) + ")"
    if isinstance(label, frozenset):
        return "{" + ", ".join(sorted(map(format_label, label))) + "}"
    if callable(label) and hasattr(label, "__name__"):
        return label.__name__
    text = str(label)
    return text if text else '""'


class _QuotedString(str):
    """Equals the string that it wraps, and prints in quotes."""

    __str__ = str.__repr__


def quote_ambiguous(labels: Collection[Label]) -> dict[Label, Label]:
    """Return a replacement for each string that prints like another label, as "1" does beside 1."""
    if not isinstance(labels, dict):  # the strings that noise can produce are too many to list
        return {}
    texts = {format_label(label) for label in labels if not isinstance(label, str)}
    return {text: _QuotedString(text) for text in texts if text in labels}


def format_value(value: object) -> str:
    """Return a repr that is short enough for a message."""
    try:
        text = repr(value).partition("\n")[0]  # for a table, its heading
    except ValueError, RecursionError:
        return "a value too long to print"
    if len(text) <= _MAX_VALUE_LENGTH:
        return text
    return text[: _MAX_VALUE_LENGTH - len("...")] + "..."


def format_label_list(labels: Collection[Any]) -> str:
    text = ", ".join(map(format_value, islice(labels, _MAX_LISTED_LABELS)))
    omitted_count = len(labels) - _MAX_LISTED_LABELS
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text


def format_assignment(assignment: Mapping[str, Label]) -> str:
    return ", ".join(f"{name} = {format_value(label)}" for name, label in assignment.items())


def find_close_matches(label: object, known: Iterable[Any], cutoff: float = 0.6) -> list[Any]:
    """Return a list of the most similar known label, or an empty one if none reaches `cutoff`."""
    label_by_text = {
        format_label(other).casefold()[:_MAX_COMPARED_LENGTH]: other
        for other in islice(known, _MAX_COMPARED_LABELS)
    }
    text = label if isinstance(label, str) else format_value(label)
    matches = get_close_matches(text.casefold()[:_MAX_COMPARED_LENGTH], label_by_text, 1, cutoff)
    return [label_by_text[match] for match in matches]


def _differs_only_in_type(label: Any, other: Any) -> bool:
    """Return whether two labels are one number in two types, such as 0.5 and "0.5"."""
    with suppress(TypeError, ValueError, OverflowError):
        return type(label) is not type(other) and float(label) == float(other)
    return False


def _suggest_label(label: object, known: Collection[Any]) -> str | None:
    """Return a sentence about the known label that was probably intended."""
    for other in islice(known, _MAX_COMPARED_LABELS):
        if _differs_only_in_type(label, other):
            return (
                f"It is of type {type(label).__name__}, and the label {format_value(other)} is of "
                f"type {type(other).__name__}. Use the same type in both places."
            )
    matches = find_close_matches(label, known)
    return f"Did you mean {format_value(matches[0])}?" if matches else None


def make_unknown_label_error(
    label: object, kind: str, known: Collection[Any], where: str = ""
) -> ModelError:
    """Return the error for a label of this `kind`, such as "meaning", that is not in `known`."""
    # A collection that is too large to list has a `sample`: some labels, and a note on the rest.
    known, note = getattr(known, "sample", (known, ""))
    location = f" in {where}" if where else ""
    sentences = [f"Unknown {kind} {format_value(label)}{location}."]
    suggestion = _suggest_label(label, known)
    if suggestion is not None:
        sentences.append(suggestion)
    if known:
        sentences.append(f"The known ones are {format_label_list(known)}{note}.")
    else:
        sentences.append("There are none here.")
    return ModelError(" ".join(sentences))


def require_known_label(label: object, kind: str, known: Collection[Any], where: str = "") -> None:
    with suppress(TypeError):  # an unhashable value is not a label
        if label in known:
            return
    raise make_unknown_label_error(label, kind, known, where)


def read_unique_labels(labels: object, where: str, value: object = None) -> dict[Any, Any]:
    """Return an iterable of labels as the keys of a dict, each with `value`. Reject duplicates."""
    is_scalar = isinstance(labels, str | bytes) or getattr(labels, "shape", None) == ()
    if is_scalar or not isinstance(labels, Iterable):
        raise ModelError(f"{where} must be a list, not {format_value(labels)}. Put it in brackets.")
    if isinstance(labels, set | frozenset):
        labels = sorted(labels, key=format_label)  # the same order in every run
    items = labels if isinstance(labels, list) else list(islice(labels, _MAX_LABEL_COUNT + 1))
    if len(items) > _MAX_LABEL_COUNT:
        raise ModelError(f"{where} has more than ten million labels. Give a finite, shorter list.")
    try:
        unique_labels = dict.fromkeys(items, value)
    except TypeError:
        unhashable = next((item for item in items if not _is_hashable(item)), items)
        raise ModelError(
            f"{where} contains {format_value(unhashable)}, which cannot be a label. "
            "Use strings, numbers or tuples."
        ) from None
    if len(unique_labels) < len(items):
        duplicate, _ = Counter(items).most_common(1)[0]
        raise ModelError(
            f"{format_value(duplicate)} is listed twice in {where}. Remove one of them."
        )
    return unique_labels


def call_user_function(
    function: Callable[..., Any], where: str, /, *labels: Label, **named_labels: Label
) -> Any:
    """Call a user's function, and convert a failure to a ModelError that names the arguments."""
    try:
        return function(*labels, **named_labels)
    except Error:
        raise
    except Exception as error:
        arguments = format_label_list(labels) if labels else format_assignment(named_labels)
        if named_labels:
            hint = "Make it take each variable by name, and handle every value."
        else:
            hint = "Make it handle every value."
        raise ModelError(
            f"{where} failed on {arguments} with "
            f"{type(error).__name__}: {str(error).rstrip('.')}. {hint}"
        ) from error


class FrozenLexicon(Mapping[Label, Any]):
    """A hashable lexicon, for use as a label. Equality ignores the order of an entry's meanings.

    `meanings` are those of the lexicon that it refines, if any.
    """

    def __init__(self, entries: Mapping[Label, Any], meanings: tuple[Label, ...] = ()) -> None:
        self._entries = {word: freeze_label(entry) for word, entry in entries.items()}
        self.meanings = meanings
        try:
            self._equality_key = frozenset(
                (word, frozenset(entry) if isinstance(entry, tuple) else entry)
                for word, entry in self._entries.items()
            )
        except TypeError:
            raise ModelError(
                f"{format_value(entries)} cannot be a label. "
                "Its values must be strings, numbers or lists."
            ) from None

    def __getitem__(self, word: Label) -> Any:
        return self._entries[word]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(self._equality_key)

    def __eq__(self, other: object) -> bool:
        other = freeze_label(other)
        return isinstance(other, FrozenLexicon) and self._equality_key == other._equality_key

    def __repr__(self) -> str:
        entries = (f"{format_label(word)}: {format_label(entry)}" for word, entry in self.items())
        return "{" + ", ".join(entries) + "}"


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def is_assignment(value: object, labels: Collection[Label]) -> bool:
    """Return whether a value has the form {variable: label}, and is not itself one of `labels`."""
    if not isinstance(value, Mapping) or isinstance(value, FrozenLexicon):
        return False
    return not (_is_hashable(value) and value in labels)


def freeze_label(value: Any) -> Any:
    """Return a mapping, list or set in a hashable form, and any other value unchanged."""
    if isinstance(value, Mapping) and not _is_hashable(value):
        return FrozenLexicon(value)
    if isinstance(value, list):
        return tuple(map(freeze_label, value))
    return frozenset(value) if isinstance(value, set) else value


def normalize_text(text: str) -> str:
    """Return `text` case-folded, in Unicode form NFKC, and with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
