"""LaTeX math with its precedence and its width."""

import re
from enum import IntEnum, auto
from functools import cached_property

from exactrsa.printing.latex_parser import LatexBox, parse_boxes, sum_widths

_ABSOLUTE_VALUE = re.compile(r"\|[^|]+\|")
_LEADING_NUMBER = re.compile(r"\d|\\[dt]?frac\{\d+\}\{\d+\}")


class Precedence(IntEnum):
    """How tightly the outermost operation of a formula binds, from loosest to tightest."""

    SUM = auto()
    PREFIX_OPERATOR = auto()  # such as \sum and \log, which extend to the end of their term
    PRODUCT = auto()
    ATOM = auto()  # one symbol, with any accents, scripts and arguments


class LatexFragment:
    """A formula, or a part of one.

    Code that builds a fragment states its `precedence`. For source from sympy or from the user,
    omit it, and it is inferred on first use. If `is_negative`, the value is the negation of
    `latex`, and `precedence` describes `latex` alone.
    """

    def __init__(
        self, latex: str, precedence: Precedence | None = None, is_negative: bool = False
    ) -> None:
        self.latex = latex
        self.is_negative = is_negative
        if precedence is not None:
            self.precedence = precedence

    @cached_property
    def precedence(self) -> Precedence:
        if not all(box.is_factor for box in self.boxes):
            return Precedence.SUM
        symbol_count = sum(box.width > 0 and box.latex != "'" for box in self.boxes)
        if symbol_count <= 1 or _ABSOLUTE_VALUE.fullmatch(self.latex):
            return Precedence.ATOM
        return Precedence.PRODUCT

    @property
    def signed_latex(self) -> str:
        if not self.is_negative:
            return self.latex
        is_sum = self.precedence is Precedence.SUM
        return f"- {parenthesize(self.latex) if is_sum else self.latex}"

    @property
    def boxes(self) -> tuple[LatexBox, ...]:
        """The unbreakable parts of `latex`, from left to right."""
        return parse_boxes(self.latex)

    @cached_property
    def width(self) -> float:
        """An upper estimate of the typeset width of `signed_latex`, in ems."""
        return sum_widths(parse_boxes(self.signed_latex))

    def replace_sign(self, is_negative: bool) -> LatexFragment:
        return LatexFragment(self.latex, self.precedence, is_negative)

    def format_operand(self, required: Precedence) -> str:
        """Return the source, in parentheses if it binds less tightly than `required`."""
        precedence = Precedence.SUM if self.is_negative else self.precedence
        return parenthesize(self.signed_latex) if precedence < required else self.signed_latex


def parenthesize(latex: str) -> str:
    return rf"\left({latex}\right)"


def starts_with_number(latex: str) -> bool:
    """Return whether a factor needs a multiplication dot, without which 2 · ½ would read as 2½."""
    return _LEADING_NUMBER.match(latex) is not None


def format_power_base(latex: str) -> str:
    """Return a symbol's LaTeX, in parentheses unless an exponent would apply to all of it."""
    is_parenthesized = latex.startswith(r"\left(") and latex.endswith(r"\right)")
    if ("^" in latex and not is_parenthesized) or latex.startswith(r"\frac"):
        return parenthesize(latex)
    return LatexFragment(latex).format_operand(Precedence.ATOM)


def make_fraction(numerator: LatexFragment, denominator: LatexFragment) -> LatexFragment:
    latex = rf"\frac{{{numerator.signed_latex}}}{{{denominator.signed_latex}}}"
    return LatexFragment(latex, Precedence.PRODUCT)
