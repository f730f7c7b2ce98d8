"""Inline and displayed formulas that stay within the text width."""

from collections.abc import Iterable, Sequence
from itertools import batched, groupby
from numbers import Real

from exactrsa.core.labels import format_value
from exactrsa.errors import ModelError
from exactrsa.printing.latex_escape import escape_latex_text, format_label_command
from exactrsa.printing.latex_fragment import LatexFragment
from exactrsa.printing.line_breaking import split_formula

DEFAULT_WIDTH_EM = 32.0  # the minimum text width of LaTeX's article class, over its font sizes
EQUATION_NUMBER_WIDTH_EM = 3.5
_MIN_WIDTH_EM, _MAX_WIDTH_EM = 18, 1000
_MAX_INLINE_WIDTH_RATIO = 0.8  # of the text width; a wider inline formula is made breakable
_MAX_LEFT_SIDE_WIDTH_RATIO = 0.4  # of the text width; wider left sides are not aligned
_RELATION_SPACE_EM = 0.3
_CONTINUATION_MARGIN_EM = 5  # for a continued line's indent, and the operator and brackets after it
_MAX_ALIGNED_LINES = 6  # a longer equation becomes a paragraph, which can break across pages
_MAX_ALIGN_ROWS = 120  # per environment, because amsmath holds a whole one in memory
# Ends a line early, if that is the only way to keep the next segment out of the margin.
_RAGGED_BREAK = "\\hfil\\penalty500\\hfilneg\n"

type LatexEquation = tuple[str, str]  # the left side, and the relation with the right side
type ParagraphPart = str | tuple[str]  # plain text, or LaTeX math in a tuple


def validate_width(width: object) -> float:
    if not isinstance(width, Real) or not _MIN_WIDTH_EM <= float(width) <= _MAX_WIDTH_EM:
        raise ModelError(
            f"width must be the text width in ems, from {_MIN_WIDTH_EM} to {_MAX_WIDTH_EM}, "
            f"not {format_value(width)}."
        )
    return float(width)


def format_inline_math(latex: str, width: float) -> str:
    """Return math for a paragraph, without delimiters. A wide formula is made breakable."""
    max_width = validate_width(width) * _MAX_INLINE_WIDTH_RATIO
    formula = LatexFragment(latex.replace(r"\dfrac", r"\frac"))
    if formula.width <= max_width:
        return formula.latex
    has_cases = r"\begin{cases}" in latex  # narrow cases would be too tall
    segment_width = max_width if has_cases else max_width / 2
    return _RAGGED_BREAK.join(split_formula(formula, segment_width))


def format_display_math(
    equations: Sequence[LatexEquation], width: float, label: str | None = None
) -> str:
    """Return displayed equations. With a `label`, the last one is numbered."""
    label_command = format_label_command(label)
    width = validate_width(width)
    if label_command:
        width -= EQUATION_NUMBER_WIDTH_EM

    def is_too_long_to_align(equation: LatexEquation) -> bool:
        return LatexFragment(equation[1]).width > _MAX_ALIGNED_LINES * width

    groups: list[list[LatexEquation]] = []
    for is_too_long, run in groupby(equations, is_too_long_to_align):
        if is_too_long:
            groups += [[equation] for equation in run]
        else:
            groups.append(list(run))

    environments = []
    for group in groups:
        group_label = label_command if group is groups[-1] else ""
        if len(group) == 1:
            environments.append(_format_single_equation(group[0], width, group_label))
        else:
            environments.append(_format_aligned_equations(group, width, group_label))
    return "\n".join(environments)


def _format_single_equation(equation: LatexEquation, width: float, label_command: str) -> str:
    formula = LatexFragment(" ".join(equation).strip())
    if formula.width <= width:
        environment = "equation" if label_command else "equation*"
        return format_environment(environment, formula.latex + label_command)
    number = ""
    if label_command:
        number = rf"\hspace*{{\fill}}\refstepcounter{{equation}}{label_command}(\theequation)"
    return format_environment("flushleft", _format_multiline_math(formula, width), number)


def _format_aligned_equations(
    equations: Sequence[LatexEquation], width: float, label_command: str
) -> str:
    """Align equations at their relations, or at the left margin if their left sides are wide."""
    left_width = max(LatexFragment(left).width for left, _ in equations)
    if left_width > width * _MAX_LEFT_SIDE_WIDTH_RATIO:
        equations = [("", f"{left} {right}") for left, right in equations]
        left_width = 0
    right_width = width - left_width - _RELATION_SPACE_EM
    rows = []
    for left, right in equations:
        if LatexFragment(right).width > right_width:
            lines = _format_multiline_math(LatexFragment("{}" + right), right_width)
            right = rf"\parbox[t]{{{right_width:.1f}em}}{{\raggedright{lines}}}"
        rows.append(f"{left} &{right}".lstrip())
    *blocks, last_block = batched(rows, _MAX_ALIGN_ROWS, strict=False)
    environments = [_format_align(block, "") for block in blocks]
    environments.append(_format_align(last_block, label_command))
    return "\n".join([r"\begingroup\allowdisplaybreaks", *environments, r"\endgroup"])


def _format_align(rows: Sequence[str], label_command: str) -> str:
    """Return one align environment. With a `label_command`, only its last row is numbered."""
    if label_command:
        return format_environment("align", " \\notag \\\\\n".join(rows) + label_command)
    return format_environment("align*", " \\\\\n".join(rows))


def _format_multiline_math(formula: LatexFragment, width: float) -> str:
    """Return a formula as the body of a ragged paragraph, which TeX breaks at operators."""
    segments = "\n".join(split_formula(formula, width - _CONTINUATION_MARGIN_EM))
    return rf"\hangindent=2em \binoppenalty=0 \openup\jot $\displaystyle {segments}$"


def format_paragraph_latex(parts: Iterable[ParagraphPart], width: float) -> str:
    """Return a paragraph of text and inline math that stays within the margins."""
    sources = [
        escape_latex_text(part)
        if isinstance(part, str)
        else f"${format_inline_math(part[0], width)}$"
        for part in parts
    ]
    return wrap_paragraphs("".join(sources))


def wrap_paragraphs(body: str) -> str:
    """Return paragraphs in a group that lets TeX stretch lines instead of overfilling them.

    The group has no braces: a beamer frame would take a leading brace group as its title.
    """
    start = "\\begingroup\\setlength{\\emergencystretch}{\\linewidth}%\n"
    return start + body + r"\par\endgroup"


def format_nonfloating_block(body: str, caption_type: str | None) -> str:
    """Return a centred block whose caption is numbered as a "table" or as a "figure"."""
    setup = r"\centering"
    if caption_type:
        setup += rf"\expandafter\def\csname @captype\endcsname{{{caption_type}}}"
    minipage = format_environment("minipage", setup, body, options=r"{\linewidth}")
    return format_environment("center", minipage)


def format_environment(name: str, *lines: str, options: str = "") -> str:
    """Return an environment that contains the non-empty `lines`."""
    return "\n".join([rf"\begin{{{name}}}{options}", *filter(None, lines), rf"\end{{{name}}}"])
