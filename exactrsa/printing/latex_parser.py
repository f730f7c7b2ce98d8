"""Parses LaTeX math into measured boxes. No other module reads the structure of LaTeX source.

Parsing is unavoidable because two producers return only text: sympy's printer, which formats every
scalar expression, and the user, who supplies symbols and names. Use it through `LatexFragment`.

Widths are in ems. They are slightly above those of Computer Modern, which is wider than most fonts.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

TALL_ROW_SEPARATOR = r"\\[2ex]"  # keeps the fractions of adjacent cases apart
AND, OR, IFF = (rf"\mathrel{{\text{{ {word} }}}}" for word in ("and", "or", "if and only if"))
CASES_BRACE_WIDTH_EM = 1.4

_PREFERRED_BREAK = r"\linebreak[3]"
_COMMAND = r"\\(?:\\\[2ex\]|(?:begin|end)\{\w+\}|linebreak\[3\]|big[lr](?:\\\w+|\\?\W)|[a-zA-Z]+|.)"
_MATH_TOKEN = re.compile(rf"(?:{_COMMAND}|\d{{1,10}}|.)\s*", re.DOTALL)
_TEXT_TOKEN = re.compile(f"{_COMMAND}|.", re.DOTALL)
_TEXT_BREAK_POINT = re.compile(r"(?<= )(?=[^} ].*\})|\\allowbreak\{\}")
_END_OF_INPUT = ""
_GROUP_ENDS = frozenset({"}", r"\right", r"\end{cases}", _END_OF_INPUT})
_CELL_SEPARATORS = frozenset({"&", r"\\", TALL_ROW_SEPARATOR})
_CONNECTIVE = re.compile(
    r"\\(?:partial|log|exp|neg|q?quad)\b(?!\{)"  # with a braced argument, these are factors
    r"|\\(?:sum|lim|arg|max|displaystyle)(?![a-zA-Z])"
    r"|\\operatorname\{\w+\} |\\frac\{\\partial\}"
    r"|\\bigl|\\[ ;]|[,;/]"
)

_MAX_EXPONENT_WIDTH_EM = 12  # a wider exponent may be moved to the baseline
_MIN_LINE_WIDTH_EM = 4  # a narrower numerator or denominator does not merit its own line
_SCRIPT_SCALE = 0.85
_FRACTION_PADDING_EM = 0.24
_RADICAL_WIDTH_EM = 1.1
_RADICAL_INDEX_CHARACTER_WIDTH_EM = 0.2
_PARENTHESES_WIDTH_EM = 0.8  # both, at their normal size
_DELIMITER_PADDING_EM = 0.2  # around \left and \right
_CASES_COLUMN_GAP_EM = 1
# Defaults for tokens that the tables below do not list.
_DIGIT_WIDTH_EM = 0.5
_MATH_CHARACTER_WIDTH_EM = 0.62
_MATH_COMMAND_WIDTH_EM = 0.9
_TEXT_TOKEN_WIDTH_EM = 1.03


def _make_width_table(tokens_by_width: Mapping[float, str]) -> frozendict[str, float]:
    return frozendict(
        (token, width) for width, tokens in tokens_by_width.items() for token in tokens.split()
    )


_CAPITALS = " ".join("ABCDEFGHJKLNOPQRSTUVXYZ")
_OPERATOR_WIDTHS = _make_width_table(
    {
        0: _PREFERRED_BREAK,
        0.84: r"\cdot \mid",
        1.23: r"+ - \pm \times \cup \cap \wedge \vee \setminus",
        1.4: r"= < > \le \ge \ne \leq \geq \neq \approx \propto \in \sim \to \rightarrow",
        2.8: r"\iff \longrightarrow \Longrightarrow \Longleftrightarrow",
    }
)
_OPERATORS = frozenset({*_OPERATOR_WIDTHS, AND, OR, IFF})
_TERM_ENDS = _GROUP_ENDS | _OPERATORS | {",", ";", r"\bigr)", r"\bigr]"}
_MATH_WIDTHS = _OPERATOR_WIDTHS | _make_width_table(
    {
        0: r"\displaystyle \! \tilde \hat \bar \vec \mathit \mathrm \mathcal \mathbf \mathbin",
        0.4: r"( ) [ ] . | ' i l t \, \;",
        0.5: ", ; / c e j o r s",
        0.66: r"\alpha \beta \gamma \delta \epsilon \varepsilon \lambda \theta \partial",
        0.92: _CAPITALS + " m w",
        1.1: r"M W \infty \quad",
        2: r"\sum \log \exp \sin \cos \qquad",
    }
)
_TEXT_WIDTHS = frozendict({" ": 0.34}) | _make_width_table(
    {
        0: r"""{ } \allowbreak \ensuremath \' \` \" \^ \~ \= \. \c \v \u \H \r \d \b""",
        0.31: "i j l f . , : ; ' ! [ ]",
        0.4: "r s t I ( ) -",
        0.51: "a c e g o z 0 1 2 3 4 5 6 7 8 9 / * ?",
        0.56: "b d h k n p q u v x y",
        0.84: _CAPITALS + " m w + = @",
        1.4: r"\textellipsis",
    }
)


class LatexBox(NamedTuple):
    """A part of a formula inside which TeX cannot break a line, with its trailing whitespace."""

    latex: str
    width: float
    breakable_latex: str = ""  # equivalent source that consists of smaller boxes, if there is any
    cases: tuple[tuple[str, str], ...] = ()  # the values and conditions of a cases environment

    @property
    def is_operator(self) -> bool:
        """Whether this is a binary operator or a relation, after which TeX may break the line."""
        return self.latex.strip() in _OPERATORS

    @property
    def is_connective(self) -> bool:
        """Whether this is a prefix operator, an opening delimiter or a separator."""
        return _CONNECTIVE.match(self.latex) is not None

    @property
    def is_factor(self) -> bool:
        """Whether placing this beside another box denotes a product."""
        return not (self.is_operator or self.is_connective)


@lru_cache(maxsize=1024)
def parse_boxes(latex: str) -> tuple[LatexBox, ...]:
    """Return the top-level boxes of a formula. An unmatched closing token is a box of width 0."""
    parser = _BoxParser(latex.lstrip())
    boxes = parser.parse_sequence()
    while parser.next_token != _END_OF_INPUT:
        boxes.append(LatexBox(parser.pop_token(), 0))
        boxes += parser.parse_sequence()
    return tuple(boxes)


def estimate_text_width(latex: str) -> float:
    """Return the width in ems of escaped text-mode source."""
    tokens = _TEXT_TOKEN.findall(latex)
    return sum(_TEXT_WIDTHS.get(token, _TEXT_TOKEN_WIDTH_EM) for token in tokens)


def sum_widths(boxes: Sequence[LatexBox]) -> float:
    return sum(box.width for box in boxes)


def _concatenate_boxes(boxes: Sequence[LatexBox]) -> LatexBox:
    return LatexBox("".join(box.latex for box in boxes), sum_widths(boxes))


class _BoxParser:
    """A recursive-descent parser that accepts any input."""

    def __init__(self, latex: str) -> None:
        self._stack = [_END_OF_INPUT, *reversed(_MATH_TOKEN.findall(latex))]

    @property
    def next_token(self) -> str:
        """The next token, without its trailing whitespace."""
        return self._stack[-1].strip()

    def pop_token(self) -> str:
        """Consume the next token, and return it with its trailing whitespace."""
        return self._stack.pop() if len(self._stack) > 1 else _END_OF_INPUT

    def parse_sequence(self, terminator: str = _END_OF_INPUT) -> list[LatexBox]:
        """Parse boxes up to `terminator` or the end of the group, which is not consumed."""
        boxes = []
        while self.next_token not in _GROUP_ENDS and self.next_token != terminator:
            boxes.append(self._parse_suffixes(self._parse_box()))
        return boxes

    def _parse_suffixes(self, base: LatexBox) -> LatexBox:
        """Attach the scripts and arguments that follow `base`."""
        while True:
            if self.next_token in ("^", "_"):
                marker = self.pop_token()
            elif self.next_token in ("{", "(") and base.latex[-1] not in " /":
                marker = ""
            else:
                return base
            base = _attach_suffix(base, marker, self._parse_box())

    def _parse_box(self) -> LatexBox:
        name, token = self.next_token, self.pop_token()
        match name:
            case "{":
                return self._parse_braces(token)
            case "(":
                return self._parse_parentheses(token)
            case r"\left":
                return self._parse_delimited(token)
            case r"\begin{cases}":
                return self._parse_cases(token)
            case r"\frac" | r"\dfrac" | r"\tfrac":
                return self._parse_fraction(token)
            case r"\sqrt":
                return self._parse_radical(token)
        if name.startswith(r"\text") and self.next_token == "{":
            return self._parse_text(token)
        return LatexBox(token, _get_token_width(name))

    def _parse_braces(self, opening: str) -> LatexBox:
        body = _concatenate_boxes(self.parse_sequence())
        closing = self.pop_token()
        return LatexBox(opening + body.latex + closing, body.width, body.latex + closing[1:])

    def _parse_parentheses(self, opening: str) -> LatexBox:
        body = _concatenate_boxes(self.parse_sequence(terminator=")"))
        closing, breakable_latex = "", rf"\bigl({body.latex}"
        if self.next_token == ")":
            closing = self.pop_token()
            breakable_latex += rf"\bigr{closing}"
        width = body.width + _PARENTHESES_WIDTH_EM
        return LatexBox(opening + body.latex + closing, width, breakable_latex)

    def _parse_delimited(self, left_command: str) -> LatexBox:
        opening = self.pop_token()
        body = _concatenate_boxes(self.parse_sequence())
        right_command, closing = self.pop_token(), self.pop_token()
        latex = left_command + opening + body.latex + right_command + closing
        width = body.width + 2 * _estimate_delimiter_width(latex) + _DELIMITER_PADDING_EM
        return LatexBox(latex, width, rf"\bigl{opening}{body.latex}\bigr{closing}")

    def _parse_cases(self, opening: str) -> LatexBox:
        boxes = self.parse_sequence()
        latex = opening + _concatenate_boxes(boxes).latex + self.pop_token()
        cells = [""]
        for box in boxes:
            if box.latex.strip() in _CELL_SEPARATORS:
                cells.append("")
            else:
                cells[-1] += box.latex
        values, conditions = cells[::2], cells[1::2]
        body_width = _estimate_column_width(values) + _estimate_column_width(conditions)
        width = body_width + CASES_BRACE_WIDTH_EM + _CASES_COLUMN_GAP_EM
        return LatexBox(latex, width, cases=tuple(zip(values, conditions)))

    def _parse_fraction(self, command: str) -> LatexBox:
        numerator, denominator = self._parse_box(), self._parse_box()
        are_both_wide = min(numerator.width, denominator.width) > _MIN_LINE_WIDTH_EM
        slash = _PREFERRED_BREAK + "/" if are_both_wide else "/"
        breakable_latex = _bracket_operand(numerator) + slash + _bracket_operand(denominator)
        if self.next_token not in _TERM_ENDS:  # a factor follows
            breakable_latex = rf"\bigl({breakable_latex}\bigr) "
        width = max(numerator.width, denominator.width) + _FRACTION_PADDING_EM
        return LatexBox(command + numerator.latex + denominator.latex, width, breakable_latex)

    def _parse_radical(self, command: str) -> LatexBox:
        index = ""  # with its square brackets
        if self.next_token == "[":
            index = _concatenate_boxes(self.parse_sequence(terminator="]")).latex + self.pop_token()
        radicand = self._parse_box()
        base, degree = radicand.breakable_latex or radicand.latex, index[1:-1] or "2"
        width = radicand.width + _RADICAL_WIDTH_EM + _RADICAL_INDEX_CHARACTER_WIDTH_EM * len(index)
        breakable_latex = rf"\bigl({base}\bigr)^{{1/{degree}}} "
        return LatexBox(command + index + radicand.latex, width, breakable_latex)

    def _parse_text(self, command: str) -> LatexBox:
        """Parse the argument of a text command. The breakable form has one command per word."""
        argument = self._parse_box().latex
        words = _TEXT_BREAK_POINT.sub(lambda _: "}" + command.strip() + "{", argument)
        breakable_latex = "" if words == argument else command + words
        return LatexBox(command + argument, estimate_text_width(argument), breakable_latex)


def _attach_suffix(base: LatexBox, marker: str, suffix: LatexBox) -> LatexBox:
    """Join `base` with a script, if `marker` is ^ or _, or with an argument, if it is empty."""
    suffix_latex = suffix.breakable_latex or suffix.latex
    if not marker and 0 < base.width < suffix.width:
        breakable_latex = rf"{base.latex}\,{suffix_latex}"
    elif marker == "^" and suffix.width > _MAX_EXPONENT_WIDTH_EM:
        function = r"\exp" if base.latex == "e" else base.latex + r"\mathbin{\hat{\ }}"
        breakable_latex = rf"{function}\bigl({suffix_latex}\bigr)"
    elif base.breakable_latex:
        breakable_latex = base.breakable_latex + marker + suffix.latex
    else:
        breakable_latex = ""
    scale = _SCRIPT_SCALE if marker else 1
    width = base.width + suffix.width * scale
    return LatexBox(base.latex + marker + suffix.latex, width, breakable_latex)


def _bracket_operand(box: LatexBox) -> str:
    """Return a numerator or denominator as an operand of a slash."""
    latex = (box.breakable_latex or box.latex).strip()
    return latex if latex.isdigit() or len(latex) == 1 else rf"\left[{latex}\right]"


def _get_token_width(token: str) -> float:
    if token in _MATH_WIDTHS:
        return _MATH_WIDTHS[token]
    if token.isdigit():
        return _DIGIT_WIDTH_EM * len(token)
    return _MATH_CHARACTER_WIDTH_EM if len(token) == 1 else _MATH_COMMAND_WIDTH_EM


def _estimate_delimiter_width(delimited_latex: str) -> float:
    """Return the width of one delimiter, which grows with the height of its contents."""
    if "frac" in delimited_latex:
        return 0.9
    return 0.7 if "^" in delimited_latex else 0.5


def _estimate_column_width(cells: Sequence[str]) -> float:
    return max((sum_widths(parse_boxes(cell)) for cell in cells), default=0)
