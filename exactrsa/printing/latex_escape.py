"""Escapes user text for LaTeX and MathJax, and validates user-supplied LaTeX."""

import re
import unicodedata
import warnings
from functools import lru_cache

lazy from pylatexenc.latexencode import get_builtin_uni2latex_dict

from exactrsa.core.labels import format_value
from exactrsa.errors import ModelError
from exactrsa.printing.plain_text import escape_control_characters

_MAX_WORD_LENGTH = 20  # characters; a line may break anywhere inside a longer word
_TEXT_ESCAPES = frozendict(
    {
        **{char: "\\" + char for char in "%&_#${}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\`{}",
        **{char: rf"\ensuremath{{{{}}_{digit}}}" for digit, char in enumerate("₀₁₂₃₄₅₆₇₈₉")},
        "¬": r"\ensuremath{\neg}",
        "◇": r"\ensuremath{\Diamond}",
        "◻": r"\ensuremath{\Box}",
        "⊨": r"\ensuremath{\vDash}",
        "⟦": r"\ensuremath{[\![}",
        "⟧": r"\ensuremath{]\!]}",
    }
)
_ACCENT_COMMANDS = frozendict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0323\u0331", "`'^~=u.\"rvdb")
)
_T1_CHARACTERS = "«»‹›‚„ÐðÞþĐđŊŋĄąĘęĮįŲų"  # absent from the default font encoding
# For characters outside these ranges, and for those listed next, pylatexenc needs other packages.
_SUPPORTED_RANGES = re.compile("[\xa0-\u017f\u02b7\u02bc\u0386-\u03f6\u2010-\u27ff]")
_UNSUPPORTED = "ŉΐϒℋℐℒℛℬℰℱℳ⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞↜↝⇅⇵∟∯∰∱∻∾≆≋≌≙≛≸≹⊧⊫⊶⊷⊹⊾⋘⋙⋨⋰⌆⌕\u2329\u232a♩♭♮♯"
_LIGATURE = re.compile(r"([-',])(?=\1)")
_MATHJAX_SPECIAL_CHARACTER = re.compile(r"([%&_#${}\\~^<>])")
_MATHJAX_ESCAPES = frozendict(
    {
        "\\": r"{\backslash}",
        "~": r"{\sim}",
        "^": r"{\hat{\ }}",
        "<": r"{\lt}",
        ">": r"{\gt}",
    }
)


class Raw(str):
    """LaTeX source that is not escaped where plain text is expected, as in a caption.

    Examples
    --------
    >>> from exactrsa import Document
    >>> r"Let $\\alpha > 0$." in Document("Notes").text("Let ", Raw(r"$\\alpha > 0$"), ".").latex()
    True
    """


@lru_cache(maxsize=4096)
def encode_latex_character(char: str) -> str | None:
    """Return source that typesets `char` under plain pdflatex, or None if there is none."""
    if char in _TEXT_ESCAPES or char.isascii():
        return _TEXT_ESCAPES.get(char, char)
    command = get_builtin_uni2latex_dict().get(ord(char))
    if command and _SUPPORTED_RANGES.match(char) and char not in _UNSUPPORTED:
        font_switch = r"\fontencoding{T1}\selectfont" if char in _T1_CHARACTERS else ""
        return f"{{{font_switch}{command}}}"
    decomposed = unicodedata.normalize("NFD", char)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENT_COMMANDS:
        return f"{{\\{_ACCENT_COMMANDS[accent]}{{{letter}}}}}"
    return None


def _split_words(text: str) -> list[str]:
    words = re.split(r"\s+", unicodedata.normalize("NFC", text))
    return [escape_control_characters(word) for word in words]


def escape_latex_text(text: str, max_word_length: int = _MAX_WORD_LENGTH) -> str:
    """Return `text` for LaTeX's text mode. Warn of characters that plain pdflatex lacks."""
    if not isinstance(text, str):
        raise ModelError(f"A title, caption or text must be a string, not {format_value(text)}.")
    if isinstance(text, Raw):
        return text
    words = _split_words(text)
    characters = dict.fromkeys("".join(words))
    unsupported = "".join(char for char in characters if encode_latex_character(char) is None)
    if unsupported:
        warnings.warn(
            f"Plain pdflatex cannot typeset {format_value(unsupported)} in {format_value(text)}. "
            "Compile with lualatex or xelatex and a font that has it, or use another label.",
            stacklevel=2,
        )
    escaped_words = []
    for word in words:
        separator = r"\allowbreak{}" if len(word) > max_word_length else ""
        escaped_words.append(separator.join(encode_latex_character(char) or char for char in word))
    latex = _LIGATURE.sub(r"\1{}", " ".join(escaped_words))
    # A preceding `\\` would read a leading [ or * as its own argument.
    return "{}" + latex if latex.lstrip().startswith(("[", "*")) else latex


def escape_math_text(text: str) -> str:
    """Return `text` for LaTeX's math mode."""
    return rf"\text{{{escape_latex_text(text)}}}"


def escape_mathjax_text(text: str) -> str:
    """Return `text` for MathJax, whose text mode has no escapes for special characters."""
    sources = []
    for part in _MATHJAX_SPECIAL_CHARACTER.split(" ".join(_split_words(text))):
        if _MATHJAX_SPECIAL_CHARACTER.fullmatch(part):
            sources.append(_MATHJAX_ESCAPES.get(part, "\\" + part))
        elif part:
            sources.append(rf"\text{{{part}}}")
    return "".join(sources)


def read_latex_math(source: object, description: str) -> str:
    """Validate user-supplied math, and replace characters such as α by commands.

    `description` names the argument in error messages.
    """
    if not isinstance(source, str) or not source.strip("$ "):
        raise ModelError(
            f"{description} must be LaTeX math such as r'\\lambda', not {format_value(source)}."
        )
    latex = re.sub(r"^\$(.*)\$$", r"\1", " ".join(source.split()))
    stray_character = _find_stray_character(latex)
    if stray_character is not None:
        raise ModelError(
            f"{description} is read as LaTeX math, and {format_value(source)} has a stray "
            f"{stray_character!r}. Escape it with a backslash, or remove it."
        )
    return re.sub(r"[^\x00-\x7f]", lambda match: _encode_math_character(match[0]), latex).strip()


def _find_stray_character(latex: str) -> str | None:
    """Return the first unbalanced brace or unescaped special character."""
    remainder = re.sub(r"\\.", "", latex)
    removed_count = 1
    while removed_count:
        remainder, removed_count = re.subn(r"\{([^{}]*)\}", r"\1", remainder)
    match = re.search(r"[{}%#&$\\]", remainder)
    return match[0] if match else None


def _encode_math_character(char: str) -> str:
    match = re.fullmatch(r"\{\\ensuremath\{(\\[a-zA-Z]+)\}\}", encode_latex_character(char) or "")
    return match[1] + " " if match else escape_math_text(char)


def format_label_command(label: object) -> str:
    """Return the \\label command for a key, or an empty string for None."""
    if label is None:
        return ""
    if not isinstance(label, str) or not re.fullmatch(r"[\w:./+ -]+", label):
        raise ModelError(
            f"label must be a key for \\ref, such as 'tab:listener', not {format_value(label)}. "
            "Use only letters, digits and : . / + _ -"
        )
    return rf"\label{{{label}}}"
