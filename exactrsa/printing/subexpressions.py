"""Replaces subexpressions of a wide formula by letters, for printing as "… where …"."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

import sympy

from exactrsa.arithmetic.sympy_interpreter import count_sympy_leaves, make_raw_product, make_raw_sum
from exactrsa.printing.latex_fragment import LatexFragment
from exactrsa.printing.notation import Notation

_LETTERS = "ABCDFGHJKMQRTVWXY"  # excludes the agents' letters, and those that resemble digits
_MAX_DEFINITION_COUNT = 4 * len(_LETTERS)
_MAX_LEAF_COUNT = 4000  # searching a larger formula takes too long
_MAX_TRIVIAL_LEAF_COUNT = 3  # a subexpression this short is repeated, and gets no letter
_MIN_SAVED_LEAF_COUNT = 8  # by a letter for a repeated subexpression
_MIN_ABBREVIATED_WIDTH_RATIO = 1 / 4  # of the line, for a subexpression that occurs only once


def abbreviate_subexpressions(
    value: sympy.Basic, notation: Notation, max_width: float, left_side: str = ""
) -> tuple[sympy.Basic, dict[sympy.Symbol, sympy.Expr]]:
    """Return `value` with terms that fit in `max_width` ems, and the definitions of its letters.

    No letter occurs in `left_side`, which is the LaTeX on the left of the equation.
    """
    finder = _SubexpressionFinder(notation, max_width)
    if not finder.needs_abbreviation(value):
        return value, {}
    formulas: list[sympy.Basic] = [value]  # then the definition of each symbol
    symbols: list[sympy.Symbol] = []
    for symbol in _generate_unused_symbols(value, notation, left_side):
        subexpression = finder.find_most_repeated(formulas)
        if subexpression is None:
            subexpression = finder.find_too_wide(formulas)
        if subexpression is None:
            break
        formulas = [_replace_subexpression(formula, subexpression, symbol) for formula in formulas]
        formulas.append(subexpression)
        symbols.append(symbol)
        if len(symbols) == _MAX_DEFINITION_COUNT:
            break
    return formulas[0], dict(zip(symbols, formulas[1:]))


def _generate_unused_symbols(
    value: sympy.Basic, notation: Notation, left_side: str
) -> Iterator[sympy.Symbol]:
    """Yield A, B, …, and then A1, B1, …, skipping letters that are already in use."""
    names = [symbol.name for symbol in value.atoms(sympy.Symbol)]
    used_text = "".join(
        [left_side, *names, *map(notation.format_symbol, names), *notation.overrides]
    )
    letters = [letter for letter in _LETTERS if letter not in used_text]
    if not letters:
        return
    yield from map(sympy.Symbol, letters)
    for number in count(1):
        yield from (sympy.Symbol(f"{letter}{number}") for letter in letters)


class _SubexpressionFinder:
    """Chooses what to abbreviate next. Each subexpression is measured only once."""

    def __init__(self, notation: Notation, max_width: float) -> None:
        self._notation = notation
        self._max_width = max_width
        self._leaf_counts: dict[sympy.Basic, int] = {}
        self._widths: dict[sympy.Basic, float] = {}

    def _count_leaves(self, expr: sympy.Basic) -> int:
        if expr not in self._leaf_counts:
            self._leaf_counts[expr] = count_sympy_leaves(expr)
        return self._leaf_counts[expr]

    def _measure_width(self, expr: sympy.Basic) -> float:
        if expr not in self._widths:
            self._widths[expr] = LatexFragment(self._notation.format_expression(expr)).width
        return self._widths[expr]

    def needs_abbreviation(self, expr: sympy.Basic) -> bool:
        if not _get_operands(expr) or self._count_leaves(expr) > _MAX_LEAF_COUNT:
            return False
        return self._measure_width(expr) > self._max_width

    def find_most_repeated(self, formulas: list[sympy.Basic]) -> sympy.Basic | None:
        """Return the subexpression whose abbreviation saves the most leaves, if it saves enough."""
        use_counts = Counter(*_walk_subexpressions(formula) for formula in formulas)
        savings = {}
        for expr, use_count in use_counts.items():
            if use_count == 1 or (expr.is_Pow and expr.exp.is_Integer):
                continue
            leaf_count = self._count_leaves(expr)
            saved_leaf_count = (leaf_count - 1) * (use_count - 1)
            if leaf_count > _MAX_TRIVIAL_LEAF_COUNT and saved_leaf_count >= _MIN_SAVED_LEAF_COUNT:
                savings[expr] = saved_leaf_count
        return max(savings, key=savings.__getitem__, default=None)

    def find_too_wide(self, formulas: list[sympy.Basic]) -> sympy.Basic | None:
        """Return the widest sum or case in the first term that does not fit on a line."""
        min_width = self._max_width * _MIN_ABBREVIATED_WIDTH_RATIO
        for formula in formulas:
            for term in formula.args if formula.is_Add else (formula,):
                if self._measure_width(term) <= self._max_width:
                    continue
                candidates = _get_operands(term) if term.is_Piecewise else _list_outer_sums(term)
                widest = max(candidates, key=self._measure_width, default=None)
                if widest is not None and self._measure_width(widest) > min_width:
                    return widest
        return None


def _get_operands(expr: sympy.Basic) -> tuple[sympy.Basic, ...]:
    """Return the direct subexpressions that may be abbreviated."""
    if expr.is_Piecewise:
        return tuple(value for value, _ in expr.args)
    if expr.is_Add or expr.is_Mul or expr.is_Pow or isinstance(expr, sympy.exp | sympy.log):
        return expr.args
    return ()


def _walk_subexpressions(expr: sympy.Basic) -> Iterator[sympy.Basic]:
    """Yield each occurrence of a proper, non-atomic subexpression, in preorder."""
    for operand in _get_operands(expr):
        if operand.args:
            yield operand
            yield from _walk_subexpressions(operand)


def _list_outer_sums(term: sympy.Basic) -> list[sympy.Basic]:
    """Return the outermost sums outside exponents. For 1 + x, prefer the sums inside x."""
    sums = []
    for operand in (term.base,) if term.is_Pow else _get_operands(term):
        if not operand.is_Add:
            sums += _list_outer_sums(operand)
        elif len(operand.args) == 2 and operand.args[0].is_Number:
            sums += _list_outer_sums(operand) or [operand]
        else:
            sums.append(operand)
    return sums


def _replace_subexpression(expr: sympy.Basic, old: sympy.Basic, new: sympy.Symbol) -> sympy.Basic:
    """Replace `old` without sympy's evaluation, which may not terminate on a large formula."""
    if expr == old:
        return new
    old_operands = _get_operands(expr)
    operands = [_replace_subexpression(operand, old, new) for operand in old_operands]
    if all(operand is old_operand for operand, old_operand in zip(operands, old_operands)):
        return expr
    if expr.is_Add:
        return make_raw_sum(operands, True)
    if expr.is_Mul:
        return make_raw_product(operands, True)
    if expr.is_Piecewise:
        operands = [(value, condition) for value, (_, condition) in zip(operands, expr.args)]
    return expr.func(*operands, evaluate=False)
