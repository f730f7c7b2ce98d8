"""Finding tags in free text, taken as a bag of words."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from exactrsa.core.labels import format_value, normalize_text
from exactrsa.errors import ModelError

TAG_SEPARATORS = ",;|"
_SEPARATOR_PATTERN = re.compile(rf"[\s{TAG_SEPARATORS}]+")
_COMPOUND_PATTERN = re.compile(r"\w['’_-]\w")  # free text may join the parts differently
# Scripts that do not separate words: Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
_UNSPACED_CHARACTER = "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
_UNSPACED_PATTERN = re.compile(_UNSPACED_CHARACTER)
_SEGMENTED_PATTERN = re.compile(rf"{_UNSPACED_CHARACTER}\s+{_UNSPACED_CHARACTER}")
_CACHED_TOKEN_COUNT = 2**16  # about the number of distinct tokens in a large corpus


@lru_cache(maxsize=_CACHED_TOKEN_COUNT)
def _replace_punctuation(text: str) -> str:
    """Return `text` with a space for each punctuation mark and symbol."""
    # A regular expression's \w would also split words at the vowel signs of Indic scripts.
    return "".join(" " if unicodedata.category(char)[0] in "PS" else char for char in text)


def _pad_words(text: str) -> str:
    """Return `text` with one space around each word, so that a substring matches whole words."""
    return f" {' '.join(text.split())} "


def _is_phrase(tag: str) -> bool:
    if " " in tag:
        return True
    return "=" not in tag and _COMPOUND_PATTERN.search(tag) is not None


class Vocabulary:
    """A tag such as hair.colour=dark is matched whole, and other text splits at punctuation."""

    def __init__(self, tags: Iterable[str]) -> None:
        self._tags = dict.fromkeys(tags)
        self._phrases = {
            tag: _pad_words(_replace_punctuation(tag)) for tag in self._tags if _is_phrase(tag)
        }

    def _split_token(self, token: str) -> list[str]:
        if token in self._tags:
            return [token]
        spaced = _replace_punctuation(token)
        stripped = token[len(spaced) - len(spaced.lstrip()) : len(spaced.rstrip())]
        return [stripped] if stripped in self._tags else spaced.split()

    def require_segmented(self, texts: Sequence[str]) -> None:
        """Reject descriptions whose tags are inside runs of text that have no spaces."""
        unspaced_tags = [tag for tag in self._tags if _UNSPACED_PATTERN.search(tag)]
        if not unspaced_tags:
            return
        unsegmented_texts = [text for text in texts if not _SEGMENTED_PATTERN.search(text)]
        missed = []
        for text in unsegmented_texts:
            matched, normalized_text = self.find_tags(text, self._tags), normalize_text(text)
            contained = [tag for tag in unspaced_tags if tag in normalized_text]
            unmatched = [tag for tag in contained if not any(tag in other for other in matched)]
            if unmatched:
                missed.append((text, unmatched[0]))
        # Segmented data may also have a one-word description that contains a shorter tag.
        if len(missed) > len(texts) - len(unsegmented_texts):
            text, tag = missed[0]
            raise ModelError(
                f"The description {format_value(text)} contains the tag {format_value(tag)}, "
                "but has no spaces to show whether it is a word. "
                "Segment the descriptions into words first."
            )

    def find_tags(self, text: str, candidates: Collection[str]) -> set[str]:
        """Return the tags among `candidates` that a description uses."""
        tokens = _SEPARATOR_PATTERN.split(normalize_text(text))
        words = [*self._split_token(token) for token in tokens]
        matched = {word for word in words if word in candidates}
        if self._phrases:
            # A word that still has its "_" is a whole tag, and matches no shorter one.
            parts = (word if "_" in word else _replace_punctuation(word) for word in words)
            padded_text = _pad_words(" ".join(parts))
            phrases = (tag for tag in candidates if tag in self._phrases)
            matched.update(tag for tag in phrases if self._phrases[tag] in padded_text)
        return matched
