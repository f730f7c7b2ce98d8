"""Values and derivations as LaTeX that can be pasted into a paper."""

from collections.abc import Mapping, Sequence

import sympy

from exactrsa.core.budget import scale_limit
from exactrsa.core.step_names import StepName
from exactrsa.errors import ErrorHint, ModelError, TooLargeError
from exactrsa.printing.derivation_steps import DerivationStep
from exactrsa.printing.latex_environments import (
    EQUATION_NUMBER_WIDTH_EM,
    LatexEquation,
    format_display_math,
    format_inline_math,
    validate_width,
)
from exactrsa.printing.latex_fragment import LatexFragment
from exactrsa.printing.latex_parser import IFF
from exactrsa.printing.notation import Notation
from exactrsa.printing.subexpressions import abbreviate_subexpressions

_MAX_STEP_COUNT = 5000
_MIN_LEFT_SIDE_WIDTH_EM = 1  # an abbreviation's letter
_RELATION_WIDTH_EM = 2


def format_value_latex(
    value: sympy.Basic,
    notation: Notation,
    width: float,
    name: str | None,
    label: str | None,
    display: bool | None,
) -> str:
    """Return `name = value` with its math delimiters.

    If `display` is None, a wide, tall or labelled value is displayed, and any other is inline.
    """
    left = name or ""
    relation = _choose_relation(value) if name else ""
    right = relation + notation.format_expression(value)
    formula = LatexFragment(f"{left} {right}".strip())
    if display is None:
        is_wide = formula.width > validate_width(width) / 2
        is_tall = r"\begin" in formula.latex or r"\dfrac" in formula.latex
        display = is_wide or is_tall or label is not None
    if not display:
        if label is not None:
            raise ModelError(
                f"label={label!r} needs a displayed equation: inline math has no number. "
                "Remove either label or display=False."
            )
        return f"${format_inline_math(formula.latex, width)}$"

    max_width = _compute_right_side_width(width, left, is_numbered=label is not None)
    abbreviated, definitions = abbreviate_subexpressions(value, notation, max_width, left)
    if not definitions:
        return format_display_math([(left, right)], width, label)
    equation = left, relation + notation.format_expression(abbreviated)
    definition_equations = [
        (notation.format_expression(symbol), f"= {notation.format_expression(definition)}")
        for symbol, definition in definitions.items()
    ]
    main = format_display_math([equation], width, label)
    return f"{main}\nwhere\n{format_display_math(definition_equations, width)}"


def _choose_relation(value: sympy.Basic) -> str:
    if isinstance(value, sympy.Expr) and any(value.atoms(sympy.Float)):
        return r"\approx "
    if isinstance(value, sympy.logic.boolalg.Boolean) and not value.is_Symbol:
        return IFF + " "
    return r"\in " if isinstance(value, sympy.Set) else "= "


def _compute_right_side_width(width: float, left_side: str, is_numbered: bool) -> float:
    used_width = max(LatexFragment(left_side).width, _MIN_LEFT_SIDE_WIDTH_EM) + _RELATION_WIDTH_EM
    if is_numbered:
        used_width += EQUATION_NUMBER_WIDTH_EM
    return max(validate_width(width) - used_width, width / 2)


def build_step_equations(
    steps: Sequence[DerivationStep],
    step_names: Mapping[sympy.Symbol, StepName],
    notation: Notation,
    overrides: Mapping[sympy.Symbol, str],
) -> list[LatexEquation]:
    """Return one equation per step. `overrides` has LaTeX to use instead of some steps' names."""
    if len(steps) > scale_limit(_MAX_STEP_COUNT):
        raise TooLargeError(
            f"A derivation of {len(steps):,} steps is too long to typeset. Use a smaller depth.",
            ErrorHint.SUBSTITUTE,
            ErrorHint.DIGITS,
        )
    latex_by_symbol = dict(overrides)
    defined_symbols = {step.symbol for step in steps}
    for symbol, name in step_names.items():
        if symbol not in defined_symbols:  # such as the previous level of a recurrence
            latex_by_symbol[symbol] = notation.format_step_name(name)

    used_names: set[str] = set()
    for symbol, _ in steps:
        if symbol in overrides:
            continue
        if symbol in step_names:
            latex = _format_unused_step_name(step_names[symbol], notation, used_names)
        else:
            stem = symbol.name.rstrip("'")
            primes = symbol.name.removeprefix(stem)
            latex = Notation().format_symbol(stem) + primes
        latex_by_symbol[symbol] = latex
        used_names.add(latex)
    return [
        (latex_by_symbol[symbol], "= " + notation.format_expression(expr, latex_by_symbol))
        for symbol, expr in steps
    ]


def _format_unused_step_name(name: StepName, notation: Notation, used_names: set[str]) -> str:
    """Add primes to the agent until the name is new, since two models can have equal names."""
    latex = notation.format_step_name(name)
    while latex in used_names:
        name = name._replace(agent=name.agent + "'")
        latex = notation.format_step_name(name)
    return latex
