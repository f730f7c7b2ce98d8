"""sympy's LaTeX printer, adapted to large expressions and to the conventions of papers."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Flag, auto
from typing import Any

import sympy
from sympy import default_sort_key
from sympy.printing.latex import LatexPrinter

from exactrsa.core.sympy_numbers import UnevaluatedPower, format_rational_latex
from exactrsa.printing.latex_fragment import format_power_base, parenthesize, starts_with_number
from exactrsa.printing.latex_parser import AND, OR, TALL_ROW_SEPARATOR
from exactrsa.printing.plain_text import format_expression_text
from exactrsa.printing.term_order import TermOrderMixin, is_sortable

_WORD_COMMAND = re.compile(r"\\(text|mathit)")
_MAX_RADICAL_DEGREE = 3  # a higher root is printed as a fractional power


class _Enclosure(Flag):
    """The constructs around the subexpression that is being printed."""

    FRACTION = auto()
    POWER = auto()


class _LatexExpressionPrinter(TermOrderMixin, LatexPrinter):
    _print_Rational = staticmethod(format_rational_latex)
    parenthesize_super = staticmethod(format_power_base)
    is_typeset = True
    _enclosure = _Enclosure(0)

    @contextmanager
    def _enter(self, construct: _Enclosure) -> Iterator[None]:
        outer = self._enclosure
        self._enclosure = outer | construct
        yield
        self._enclosure = outer

    def _print_Float(self, expr: sympy.Float) -> str:
        digits, _, exponent = format_expression_text(expr).partition("e")
        mantissa = digits.rstrip(".")
        return rf"{mantissa} \times 10^{{{exponent.lstrip('+')}}}" if exponent else mantissa

    def _print_Add(self, expr: sympy.Add, order: str | None = None) -> str:
        """Keep the terms of a series in their asymptotic order."""
        return super()._print_Add(expr, "none" if expr.args[-1].is_Order else order)

    def _print_Mul(self, expr: sympy.Expr) -> str:
        """Replace sympy's method, which simplifies exponents and may not terminate."""
        coefficient, factors = expr.as_coeff_mul()
        numerator, denominator = self._split_fraction(coefficient, factors)
        sign = "- " if coefficient.p < 0 else ""
        if not denominator:
            return sign + self._format_product(numerator)
        # At its default size, a fraction of sums inside another fraction is too small to read.
        needs_full_size = self._enclosure == _Enclosure.FRACTION and expr.has(sympy.Add)
        command = r"\dfrac" if needs_full_size else r"\frac"
        with self._enter(_Enclosure.FRACTION):
            top, bottom = map(self._format_fraction_side, (numerator, denominator))
        return f"{sign}{command}{{{top}}}{{{bottom}}}"

    def _split_fraction(
        self, coefficient: sympy.Rational, factors: tuple[sympy.Expr, ...]
    ) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
        """Return the factors of the numerator and of the denominator, without the sign."""
        numerator = [] if abs(coefficient.p) == 1 else [sympy.Integer(abs(coefficient.p))]
        denominator = [] if coefficient.q == 1 else [sympy.Integer(coefficient.q)]
        if self.order != "none":
            factors = tuple(sorted(factors, key=default_sort_key))
        for factor in factors:
            if not self._is_divisor(factor):
                numerator.append(factor)
                continue
            base, exponent = factor.args
            divisor = base if exponent == -1 else sympy.Pow(base, -exponent, evaluate=False)
            denominator.append(divisor)
        return numerator, denominator

    def _is_divisor(self, factor: sympy.Expr) -> bool:
        """Return whether `factor` is a negative power that is printed in the denominator."""
        if not isinstance(factor, sympy.Pow | UnevaluatedPower):
            return False
        exponent = factor.args[1]
        if _Enclosure.FRACTION in self._enclosure and not exponent.is_Number:
            return False
        return bool(exponent.as_coeff_Mul()[0] < 0)

    def _format_fraction_side(self, factors: list[sympy.Expr]) -> str:
        return self._print(factors[0]) if len(factors) == 1 else self._format_product(factors)

    def _format_product(self, factors: list[sympy.Expr]) -> str:
        if not factors:
            return "1"
        operands = []
        for factor in factors:
            latex = self._print(factor)
            needs_parentheses = factor.is_Add or factor.is_Piecewise or latex.startswith("-")
            operands.append(parenthesize(latex) if needs_parentheses else latex)
        space = r" \, " if any(map(_WORD_COMMAND.search, operands)) else " "
        sources = operands[:1]
        for operand in operands[1:]:
            sources += [r" \cdot " if starts_with_number(operand) else space, operand]
        return "".join(sources)

    def _print_Pow(self, expr: sympy.Pow) -> str:
        if expr.exp.is_Rational and expr.exp < 0:
            return self._print_Mul(expr)
        is_high_root = expr.exp.is_Rational and expr.exp.q > _MAX_RADICAL_DEGREE
        with self._enter(_Enclosure.POWER):
            if expr.base.is_Float:  # which may be printed as a product with a power of 10
                return f"{parenthesize(self._print(expr.base))}^{{{self._print(expr.exp)}}}"
            if is_high_root and not expr.base.is_Function:
                return self._helper_print_standard_power(expr, "%s^{%s}")
            return super()._print_Pow(expr)

    @property
    def _is_letter_e_used(self) -> bool:
        """Whether a parameter is printed as e, so that Euler's number needs another notation."""
        return "e" in self._settings["symbol_names"].values()

    def _print_ExpBase(self, expr: sympy.Expr, exp: str | None = None) -> str:
        if self._is_letter_e_used:
            return self._do_exponent(rf"\exp{{{parenthesize(self._print(expr.args[0]))}}}", exp)
        with self._enter(_Enclosure.POWER):
            return super()._print_ExpBase(expr, exp)

    def _print(self, expr: sympy.Basic, **options: Any) -> str:
        # sympy.E has its own `_latex` method, so it reaches no `_print_*` method.
        if expr is sympy.E and self._is_letter_e_used:
            return r"\exp{\left(1\right)}"
        return super()._print(expr, **options)

    def _print_And(self, expr: sympy.And) -> str:
        return self._join_conditions(expr, AND)

    def _print_Or(self, expr: sympy.Or) -> str:
        return self._join_conditions(expr, OR)

    def _join_conditions(self, expr: sympy.And | sympy.Or, connective: str) -> str:
        operands = []
        for condition in sorted(expr.args, key=default_sort_key):
            latex = self._print(condition)
            is_compound = isinstance(condition, sympy.And | sympy.Or)
            operands.append(parenthesize(latex) if is_compound else latex)
        return f" {connective} ".join(operands)

    def _print_Piecewise(self, expr: sympy.Piecewise) -> str:
        rows = []
        for value, condition in expr.args:
            style = "" if value.is_Atom else r"\displaystyle "
            if condition is sympy.true:
                condition_latex = r"\text{otherwise}"
            else:
                condition_latex = rf"\text{{if }}{self._print(condition)}"
            rows.append(f"{style}{self._print(value)} & {condition_latex}")
        separator = TALL_ROW_SEPARATOR if any(r"\frac" in row for row in rows) else r"\\"
        return r"\begin{cases} " + f" {separator} ".join(rows) + r" \end{cases}"


_NUMBER_PRINTER = _LatexExpressionPrinter()  # shared, because tables print many numbers


def format_sympy_latex(expr: sympy.Basic, latex_by_symbol: Mapping[sympy.Symbol, str]) -> str:
    """Return `expr` as LaTeX math. `latex_by_symbol` must cover all of its symbols."""
    if expr.is_Number:
        return _NUMBER_PRINTER.doprint(expr)
    settings = {"symbol_names": latex_by_symbol, "order": None if is_sortable(expr) else "none"}
    return _LatexExpressionPrinter(settings).doprint(expr)
