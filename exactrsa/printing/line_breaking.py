"""Rewrites a formula so that TeX can break it into lines.

TeX breaks a formula in a paragraph after any operator, but never inside a fraction, a root, an
exponent or \\left and \\right. Those that are too wide are replaced by breakable equivalents, and
TeX chooses the line breaks.
"""

import re
from collections.abc import Iterator

from exactrsa.printing.latex_fragment import LatexFragment
from exactrsa.printing.latex_parser import CASES_BRACE_WIDTH_EM, TALL_ROW_SEPARATOR, LatexBox

_NO_BREAK_BEFORE = re.compile(r"\\bigr[^^]*$|\\[,;]|\\q?quad|[,;.]")
_CASE_STYLE = r"\raggedright\hangindent=1em \binoppenalty=0 \lineskiplimit=3pt \lineskip=3pt"
_CASE_MARGIN_EM = 3  # for the hanging indent, and the operator that ends a line
_MIN_CASE_SEGMENT_WIDTH_EM = 4


def split_formula(formula: LatexFragment, max_width: float) -> list[str]:
    """Return segments of about `max_width` ems or less, after each of which TeX may break."""
    segments, segment_width = [""], 0.0
    previous = LatexBox("", 0)
    for box in _expand_wide_boxes(formula, max_width):
        follows_operand = bool(segments[-1]) and not _is_opening_delimiter(previous)
        can_break = (
            follows_operand and not box.is_operator and not _NO_BREAK_BEFORE.match(box.latex)
        )
        if can_break and (segment_width + box.width > max_width or _is_opening_delimiter(box)):
            segments[-1] += _get_continuation_mark(previous, box)
            segments.append("")
            segment_width = 0
        segments[-1] += box.latex
        segment_width += box.width
        previous = box
        if box.is_operator and follows_operand:
            segments.append("")
            segment_width = 0
    return [segment.strip() for segment in segments if segment]


def _is_opening_delimiter(box: LatexBox) -> bool:
    return box.latex.startswith(r"\bigl")


def _expand_wide_boxes(formula: LatexFragment, max_width: float) -> Iterator[LatexBox]:
    """Yield the boxes of `formula`, with those wider than `max_width` replaced by smaller ones."""
    for box in formula.boxes:
        if box.width > max_width and box.cases:
            latex = _format_wrapped_cases(box.cases, max_width - CASES_BRACE_WIDTH_EM)
            yield LatexBox(latex, max_width)
        elif box.width > max_width and box.breakable_latex:
            yield from _expand_wide_boxes(LatexFragment(box.breakable_latex), max_width)
        else:
            yield box


def _format_wrapped_cases(cases: tuple[tuple[str, str], ...], width: float) -> str:
    """Return a cases environment in which each row is a paragraph: a value, then its condition."""
    segment_width = max(width - _CASE_MARGIN_EM, _MIN_CASE_SEGMENT_WIDTH_EM)
    rows = []
    for case in cases:
        value, condition = (
            "\n".join(split_formula(LatexFragment(cell), segment_width)) for cell in case
        )
        paragraph = rf"{_CASE_STYLE} ${value}$ \quad ${condition}$"
        rows.append(rf"\parbox[t]{{{width:.1f}em}}{{{paragraph}}}")
    return r"\begin{cases} " + f" {TALL_ROW_SEPARATOR}\n".join(rows) + r" \end{cases}"


def _get_continuation_mark(before: LatexBox, after: LatexBox) -> str:
    """Return the operator that ends a line broken between two boxes of one term."""
    if before.latex[-1] in "0123456789." and after.latex[0].isdigit():
        return r"\hookrightarrow"
    follows_factor = before.latex.endswith(" ") and before.is_factor
    starts_factor = r"\bigr" not in after.latex and not after.latex.startswith((r"\text{ ", r"\ "))
    return r"\times" if follows_factor and starts_factor else r"\allowbreak"
