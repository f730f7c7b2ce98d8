"""Reduction of the sign of a rational function to the signs of its simplest factors."""

from typing import NamedTuple

from flint import fmpq

from exactrsa.algebra.polynomial_ring import (
    CALL,
    EULER,
    INTEGER,
    LOG,
    GeneratorBase,
    RationalFunction,
    RingGenerator,
    compute_content,
)
from exactrsa.algebra.rational_functions import DEFAULT_MAX_SUBDIVISIONS, RationalFunctionField
from exactrsa.core import graph
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError

_MAX_LOG_DEGREE = 24  # total degree of the product that replaces a sum of logarithms
_MINUS_ONE = RationalFunction(fmpq(-1), {})


class SignFactorization(NamedTuple):
    """A function has the sign of `sign` times each of `unknown_sign_factors` to its exponent."""

    sign: int
    unknown_sign_factors: dict[GeneratorBase, int]


def factorize_sign(
    field: RationalFunctionField,
    factored: RationalFunction,
    max_subdivisions: int = DEFAULT_MAX_SUBDIVISIONS,
) -> SignFactorization:
    sign = (factored.coefficient > 0) - (factored.coefficient < 0)
    unknown: dict[GeneratorBase, int] = {}
    for generator, exponent in factored.powers.items():
        if generator.exponent is not None:  # a real power is positive
            continue
        multiplicity = int(exponent.p)
        base_sign, base_factors = _factorize_base_sign(field, generator.base, max_subdivisions)
        sign *= base_sign if multiplicity % 2 else abs(base_sign)
        for base, inner_multiplicity in base_factors.items():
            unknown[base] = unknown.get(base, 0) + inner_multiplicity * multiplicity
    return SignFactorization(sign, unknown)


def _factorize_base_sign(
    field: RationalFunctionField, base: GeneratorBase, max_subdivisions: int
) -> SignFactorization:
    sign = field.find_base_sign(base, max_subdivisions)
    if sign is not None:
        return SignFactorization(sign, {})
    equivalent = field.try_simplify_base(base)
    if equivalent is None:
        equivalent = find_sign_equivalent(field, base)
    if equivalent is None:
        return SignFactorization(1, {base: 1})
    return factorize_sign(field, equivalent, max_subdivisions)


def find_sign_equivalent(
    field: RationalFunctionField, base: GeneratorBase
) -> RationalFunction | None:
    """Return a simpler function with the sign of `base`, by the monotonicity of the logarithm."""
    if base.kind == LOG:  # log x has the sign of x − 1
        return field.sum((field.from_base(base.content), _MINUS_ONE))
    terms = field.list_summands(base, _MAX_LOG_DEGREE)
    if not terms:
        return None
    if _is_binomial_of_powers(base, terms):  # a^x − b^x has the sign of x·log(a/b)
        negative_term, minuend = sorted(terms, key=lambda term: field.find_sign(term) or 0)
        subtrahend = field.mul(negative_term, _MINUS_ONE)
        if field.find_sign(subtrahend) == field.find_sign(minuend) == 1:
            return field.log(field.mul(minuend, field.pow_int(subtrahend, -1)))
    return _exponentiate_sum_of_logs(field, terms)


def _is_binomial_of_powers(base: GeneratorBase, terms: list[RationalFunction]) -> bool:
    """Return whether the sum `base` has two terms, with powers that a logarithm would remove."""
    powers = [*term.powers.items() for term in terms]
    if len(terms) != 2 or any(generator.is_base_of_kind(CALL) for generator, _ in powers):
        return False
    # A polynomial would be factored into its radicals again, so only an atom gets rid of them.
    has_radical = base.kind == CALL and any(_is_symbolic_radical(*power) for power in powers)
    return has_radical or any(generator.exponent is not None for generator, _ in powers)


def _is_symbolic_radical(generator: RingGenerator, exponent: fmpq) -> bool:
    return exponent.q > 1 and generator.base.kind not in (INTEGER, EULER)


def _exponentiate_sum_of_logs(
    field: RationalFunctionField, terms: list[RationalFunction]
) -> RationalFunction | None:
    """Return x^m·y^n·e^c − 1 if `terms` are proportional to m·log x + n·log y + c."""
    log_terms = [term for term in terms if term.powers]
    if not all(map(_is_multiple_of_log, log_terms)):
        return None
    content = compute_content(term.coefficient for term in log_terms)
    if sum(abs(term.coefficient) for term in log_terms) > _MAX_LOG_DEGREE * content:
        return None
    exponential = field.exp(field.mul(field.sum(terms), field.from_rational(1 / content)))
    return field.sum((exponential, _MINUS_ONE))


def _is_multiple_of_log(term: RationalFunction) -> bool:
    (generator, exponent), *other_powers = term.powers.items()
    return not other_powers and generator.is_base_of_kind(LOG) and exponent == 1


def find_linear_root(
    field: RationalFunctionField, node: Node, name: str
) -> tuple[Node, int] | None:
    """If `node` is slope·(name − root) for a slope of known sign, return the root and that sign."""
    try:
        derivative = field(differentiate_expression(node, name))
    except UndecidedError:
        return None
    slope = field.to_node(derivative)
    if name in slope.symbols:
        return None
    sign = field.find_sign(derivative)
    if not sign:
        return None
    root = field.to_node(field(graph.make_symbol(name) - node / slope))
    return None if name in root.symbols else (root, sign)
