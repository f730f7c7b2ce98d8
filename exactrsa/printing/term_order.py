"""The conventional order of the terms of a sum, as in 1 − p instead of −p + 1."""

import sympy
from sympy.printing.printer import Printer

from exactrsa.arithmetic.sympy_interpreter import count_sympy_leaves

_MAX_ASCENDING_TERM_COUNT = 12  # a longer polynomial stays in descending order
_MAX_SORTABLE_BASE_BITS = 10_000  # below Python's limit of 4,300 digits for `str` of an integer


def is_sortable(expr: sympy.Basic) -> bool:
    """Return whether sympy can sort the terms of `expr`, for which it calls `str` on each base."""
    bases = (power.base for power in expr.atoms(sympy.Pow) if power.base.is_Rational)
    return all(max(abs(base.p), base.q).bit_length() < _MAX_SORTABLE_BASE_BITS for base in bases)


def _has_negative_coefficient(term: sympy.Expr) -> bool:
    return term.as_coeff_Mul()[0] < 0


def _is_compound(term: sympy.Expr) -> bool:
    """Return whether `term` has a divisor, or a factor whose base is a sum or a product."""
    for factor in sympy.Mul.make_args(term):
        base, exponent = factor.args if factor.is_Pow else (factor, 1)
        if base.is_Add or base.is_Mul or exponent == -1:
            return True
    return False


def _measure_term(term: sympy.Expr) -> tuple[int, int]:
    """Return the leaf count and the degree of `term` without its coefficient."""
    _, monomial = term.as_coeff_Mul()
    exponents = (factor.as_base_exp()[1] for factor in sympy.Mul.make_args(monomial))
    degree = sum(abs(int(exponent)) if exponent.is_Integer else 1 for exponent in exponents)
    return count_sympy_leaves(monomial), degree


def _reorder_terms(terms: list[sympy.Expr], is_typeset: bool) -> list[sympy.Expr]:
    """Amend sympy's order to give 1 − p + p·x and k − ε, and if `is_typeset` also 1 + (x/y)^α."""
    if any(term.is_Order for term in terms):
        return terms
    constants = [term for term in terms if term.is_Rational and term > 0]
    others = [term for term in terms if term not in constants]
    is_short = len(terms) <= _MAX_ASCENDING_TERM_COUNT
    if constants and is_short and any(map(_has_negative_coefficient, others)):
        return [*constants, *sorted(others, key=_measure_term)]
    if is_typeset and constants == [1] and any(map(_is_compound, others)):
        return [*constants, *others]
    for index, term in enumerate(terms):
        if not _has_negative_coefficient(term):
            return [term, *terms[:index], *terms[index + 1 :]]
    return terms


class TermOrderMixin(Printer):
    """Makes a sympy printer use the conventional order, unless its `order` is "none"."""

    is_typeset = False

    def _as_ordered_terms(self, expr: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        terms = super()._as_ordered_terms(expr, order)
        if (order or self.order) == "none":
            return terms
        return _reorder_terms(terms, self.is_typeset)
