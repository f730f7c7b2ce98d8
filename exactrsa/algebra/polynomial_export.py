"""Polynomials in symbols as sympy expressions, built without sympy's evaluation.

Evaluation queries the assumptions of each term, which costs ten times as much as the algebra that
produced it. Nothing here needs evaluating, so it is enough to give the arguments in sympy's order.
"""

import sympy
from flint import fmpz_mpoly

from exactrsa.arithmetic.sympy_interpreter import (
    SYMPY_SORT_KEY,
    make_raw_product,
    make_raw_sum,
    to_sympy_integer,
    wrap_long_coefficient,
)


def polynomial_to_sympy(polynomial: fmpz_mpoly, symbols: dict[int, sympy.Symbol]) -> sympy.Expr:
    """`symbols` has the symbol for the index of each variable that `polynomial` uses."""
    degrees_by_variable = list(zip(*polynomial.monoms()))
    powers = {
        (index, degree): make_integer_power(symbol, int(degree))
        for index, symbol in symbols.items()
        for degree in set(degrees_by_variable[index])
        if degree
    }
    # Each distinct power is ranked once by sympy's key, so that terms are sorted as integers.
    sorted_keys = sorted(powers, key=lambda key: SYMPY_SORT_KEY(powers[key]))
    ranks = {key: rank for rank, key in enumerate(sorted_keys, 1)}
    factor_by_rank = {rank: powers[key] for key, rank in ranks.items()}
    ranks_by_variable = [
        [ranks.get((index, degree), 0) for degree in degrees_by_variable[index]]
        for index in symbols
    ]
    ranked_terms = [
        (int(coefficient), sorted(filter(None, term_ranks)))
        for coefficient, term_ranks in zip(polynomial.coeffs(), zip(*ranks_by_variable))
    ]
    terms = []
    for coefficient, term_ranks in sorted(ranked_terms, key=_make_term_sort_key):
        factors = [factor_by_rank[rank] for rank in term_ranks]
        if coefficient == 1 and factors:
            terms.append(make_raw_product(factors, True))
            continue
        number = wrap_long_coefficient(to_sympy_integer(coefficient))
        if factors:
            terms.append(make_raw_product([*sympy.Mul.make_args(number), *factors], True))
        else:
            terms.append(number)
    return make_raw_sum(terms, True)


def _make_term_sort_key(term: tuple[int, list[int]]) -> tuple[int, bool, bool, int, list[int]]:
    """Order terms as sympy does: the constant, then products by length and by their arguments."""
    coefficient, ranks = term
    if not ranks:
        argument_count = 0
    elif coefficient == 1:
        argument_count = len(ranks)
    else:
        argument_count = len(ranks) + 1
    return argument_count, coefficient == 1, coefficient != -1, coefficient, ranks


def make_integer_power(base: sympy.Expr, exponent: int) -> sympy.Expr:
    return base if exponent == 1 else sympy.Pow(base, exponent, evaluate=False)
