"""Parsing names, numbers and truth values as people, spreadsheets and R write them."""

import re
from fractions import Fraction
from functools import lru_cache

from exactrsa.core.graph import ConstantNode
from exactrsa.core.labels import normalize_text
from exactrsa.core.number_reader import parse_number
from exactrsa.errors import TooLargeError

_TRUE_WORDS = "true t yes y wahr vrai verdadero vero waar verdadeiro"
_FALSE_WORDS = "false f no n falsch faux falso onwaar"
_DIGITS_BY_TRUTH_WORD = frozendict(
    dict.fromkeys(_TRUE_WORDS.split(), "1") | dict.fromkeys(_FALSE_WORDS.split(), "0")
)
# For labels. T, F, Y and N are excluded, because they also serve as codes for conditions.
_DIGITS_BY_BOOLEAN = frozendict(true="1", false="0")
_TO_ASCII = str.maketrans("\xa0\u202f−０１２３４５６７８９．，／－", "  -0123456789.,/-")


def strip_quotes(text: str) -> str:
    """Return the content of a cell that is still a JSON string, as Mechanical Turk saves them."""
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _parse_localized_number(text: str, decimal_mark: str, group_mark: str) -> Fraction | None:
    """Parse a number whose thousands may be grouped by `group_mark`, apostrophes or spaces."""
    grouped = re.fullmatch(
        rf"[+-]?[1-9]\d{{0,2}}([{group_mark}'’ ])\d{{3}}(?:\1\d{{3}})*(?:[{decimal_mark}]\d*)?",
        text,
    )
    if grouped:
        text = text.replace(grouped[1], "")
    if group_mark in text:
        return None
    try:
        constant = parse_number(text.replace(decimal_mark, "."))
    except TooLargeError:
        return None
    if not isinstance(constant, ConstantNode):
        return None
    return Fraction(int(constant.value.p), int(constant.value.q))


@lru_cache(maxsize=4096)
def parse_number_by_decimal_mark(text: str) -> dict[str, Fraction]:
    """Return the value of `text` for each decimal mark under which it is a number.

    >>> parse_number_by_decimal_mark("1,250")
    {'.': Fraction(1250, 1), ',': Fraction(5, 4)}
    """
    text = strip_quotes(text).translate(_TO_ASCII)
    values = {
        ".": _parse_localized_number(text, decimal_mark=".", group_mark=","),
        ",": _parse_localized_number(text, decimal_mark=",", group_mark="."),
    }
    return {mark: value for mark, value in values.items() if value is not None}


@lru_cache(maxsize=4096)
def parse_truth_value(text: str) -> Fraction | None:
    """Return a cell's value in [0, 1], or None. In that range 1,000 and 1.000 are unambiguous."""
    text = strip_quotes(text) or "0"
    text = _DIGITS_BY_TRUTH_WORD.get(text.casefold(), text)
    scale = 100 if text.endswith("%") else 1
    for value in parse_number_by_decimal_mark(text.removesuffix("%").strip()).values():
        if 0 <= value <= scale:
            return value / scale
    return None


def normalize_heading(text: str) -> str:
    """Return one key for the column names bet_target, bet.target (from R) and Bet Target."""
    return normalize_text(text.replace("_", " ").replace(".", " "))


def normalize_label(text: str) -> str | Fraction:
    """Return one key for Red and red, for big_dog and big dog, and for 1, 1.0 and TRUE."""
    text = normalize_text(strip_quotes(text))
    values = parse_number_by_decimal_mark(_DIGITS_BY_BOOLEAN.get(text, text))
    is_ambiguous = "," in text and len(values) > 1  # such as 1,250
    if not values or is_ambiguous:
        return normalize_text(text.replace("_", " "))
    return values["."] if "." in values else values[","]
