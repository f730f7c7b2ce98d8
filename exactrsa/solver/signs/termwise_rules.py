"""The rules of termwise comparison. Each decomposes a sum of power products into simpler sums."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto
from fractions import Fraction
from functools import reduce
from math import inf
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from exactrsa.algebra.log_derivatives import LogDifferentiator
from exactrsa.algebra.polynomial_ring import (
    LOG,
    SYMBOL,
    GeneratorBase,
    RationalFunction,
    RingGenerator,
)
from exactrsa.algebra.power_products import PowerProductField, RationalTerms, is_rational_factor
from exactrsa.algebra.rational_functions import make_generator_power
from exactrsa.arithmetic.intervals import Interval, to_fmpq
from exactrsa.core.graph import Node

MAX_TERM_COUNT = 120
MINUS_ONE_TERM = RationalFunction(fmpq(-1), {})
_MAX_LOG_COEFFICIENT = 12  # which exponentiation turns into an exponent
_MAX_COEFFICIENT_TEST_DEGREE = 12


class TermwiseRule(Enum):
    """How an inequality follows from its premises."""

    IDENTITY = auto()  # the terms cancel
    FACTORS = auto()  # it is a product, and the premises sign its factors
    TERMS = auto()  # every term is positive
    INTERVALS = auto()  # interval arithmetic
    LOGARITHM = auto()  # the logarithm is increasing
    EXPONENTIAL = auto()  # the exponential is increasing
    COEFFICIENTS = auto()  # the premises are its coefficients in one variable
    PARTS = auto()  # it is the sum of the premises
    DEFINITION = auto()  # an atom is expanded
    AVERAGE = auto()  # it is linear in an average, and holds for each value averaged
    DERIVATIVE = auto()  # the logarithmic derivative of an atom is expanded
    SIGN_CHART = auto()  # it has one parameter, and no root


class Decomposition(NamedTuple):
    """A sum has the sign of a combination of `parts` with positive weights."""

    rule: TermwiseRule
    parts: Sequence[RationalTerms]
    operand: Node | None = None  # the atom or the variable that the rule uses


def list_generators(terms: RationalTerms) -> list[RingGenerator]:
    generators = [*term.powers for term in terms]
    return list(dict.fromkeys(generators))


def list_logarithms(term: RationalFunction) -> list[RingGenerator]:
    return [generator for generator in term.powers if generator.is_base_of_kind(LOG)]


def collect_symbols(field: PowerProductField, generator: RingGenerator) -> frozenset[str]:
    """Return the symbols in a generator's base and in its exponent."""
    symbols = field.base_to_node(generator.base).symbols
    for inner in generator.exponent.powers if generator.exponent else ():
        symbols |= collect_symbols(field, inner)
    return symbols


def take_logarithms(field: PowerProductField, terms: RationalTerms) -> Iterator[Decomposition]:
    """x − y has the sign of log x − log y, in which exponents become factors."""
    negative, positive = sorted(terms, key=lambda term: field.find_sign(term) or 0)
    powers = [*term.powers.items() for term in terms]
    if all(generator.exponent is None and exponent == 1 for generator, exponent in powers):
        return
    if field.find_sign(negative) == -1 and field.find_sign(positive) == 1:
        ratio = field.product((positive, MINUS_ONE_TERM, field.inverse(negative)))
        logarithms = [
            field.mul(exponent, field.make_base_log(base))
            for base, exponent in field.iterate_positive_factors(ratio)
        ]
        yield Decomposition(TermwiseRule.LOGARITHM, [logarithms])


def take_exponential(field: PowerProductField, terms: RationalTerms) -> Iterator[Decomposition]:
    """x has the sign of exp(x) − 1. That helps if it gives the latest atom a small exponent."""

    def get_latest_atom_index(term: RationalFunction) -> int:
        return max(field.atom_indices.get(log.base.content, -1) for log in list_logarithms(term))

    logarithmic_terms = [term for term in terms if list_logarithms(term)]
    latest_index = max(map(get_latest_atom_index, logarithmic_terms))
    latest = [term for term in logarithmic_terms if get_latest_atom_index(term) == latest_index]
    are_bare_logarithms = all(list(term.powers.values()) == [1] for term in latest)
    largest_coefficient = max(abs(term.coefficient) for term in latest)
    if are_bare_logarithms and largest_coefficient <= _MAX_LOG_COEFFICIENT:
        exponential = field.product(map(field.exp, terms))
        yield Decomposition(TermwiseRule.EXPONENTIAL, [[exponential, MINUS_ONE_TERM]])


def split_by_coefficients(
    field: PowerProductField, terms: RationalTerms
) -> Iterator[Decomposition]:
    """Apply the coefficient test in one variable, with all the others fixed."""
    monomials = [*field.expand_polynomials(term) for term in terms]
    if len(monomials) > MAX_TERM_COUNT:
        return
    for generator, unit, (low, high) in _iterate_variables(field, monomials):
        degrees = [int((term.powers.get(generator, fmpq()) / unit).floor()) for term in monomials]
        max_degree = max(degrees)
        is_polynomial = min(degrees) >= 0 and 0 < max_degree <= _MAX_COEFFICIENT_TEST_DEGREE
        if isinstance(low, float) or not is_polynomial:
            continue
        # For t > 0, the variable is low + t, or on a bounded range (low + high·t)/(1 + t).
        if isinstance(high, float):
            numerator, denominator = fmpq_poly([to_fmpq(low), 1]), fmpq_poly([1])
        else:
            numerator, denominator = fmpq_poly([to_fmpq(low), to_fmpq(high)]), fmpq_poly([1, 1])
        coefficients: dict[int, RationalTerms] = defaultdict(list)
        for term, degree in zip(monomials, degrees):
            cofactor = field.mul(term, make_generator_power(generator, -degree * unit))
            image = numerator**degree * denominator ** (max_degree - degree)
            for power, number in enumerate(image.coeffs()):
                if number:
                    coefficients[power].append(field.mul(cofactor, field.from_rational(number)))
        variable = field.to_node(make_generator_power(generator, unit))
        parts = [coefficients[power] for power in sorted(coefficients)]
        yield Decomposition(TermwiseRule.COEFFICIENTS, parts, variable)
        constant_part = [term for term, degree in zip(monomials, degrees) if degree == 0]
        varying_part = [term for term, degree in zip(monomials, degrees) if degree > 0]
        if constant_part and max_degree > 1:
            yield Decomposition(TermwiseRule.PARTS, [constant_part, varying_part])


def _iterate_variables(
    field: PowerProductField, terms: RationalTerms
) -> Iterator[tuple[RingGenerator, fmpq, Interval]]:
    """Yield each symbol, and then each exponential above 1, with its unit exponent and range."""
    generators = list_generators(terms)
    for generator in generators:
        if generator.is_base_of_kind(SYMBOL):
            yield generator, fmpq(1), field.intervals.box[generator.base.content]
    for generator in generators:
        has_constant_base = not field.base_to_node(generator.base).symbols
        is_exponential = has_constant_base and collect_symbols(field, generator)
        if is_exponential and field.intervals(field.generator_to_node(generator)).low >= 1:
            unit = reduce(fmpq.gcd, (term.powers.get(generator, fmpq()) for term in terms))
            yield generator, abs(unit), Interval(Fraction(1), inf)


def group_by_common_factor(
    terms: RationalTerms, differentiator: LogDifferentiator
) -> list[RationalTerms]:
    """Group the logarithms and logarithmic derivatives that have the same cofactor."""
    groups: dict[Hashable, RationalTerms] = defaultdict(list)
    for term in terms:
        cofactor = {
            generator: exponent
            for generator, exponent in term.powers.items()
            if not is_rational_factor(generator, exponent)
            and not generator.is_base_of_kind(LOG)
            and generator.base not in differentiator.atom_by_placeholder
        }
        groups[RationalFunction(term.coefficient, cofactor).key].append(term)
    return list(groups.values())


def expand_average(
    terms: RationalTerms,
    placeholder: GeneratorBase,
    differentiator: LogDifferentiator,
    may_expand_exactly: bool,
) -> Iterator[Decomposition]:
    """The logarithmic derivative of an atom is a weighted average of those of its summands.

    A sum that is linear in that average is nonnegative if it is so for each value averaged.
    """
    field = differentiator.field
    atom = differentiator.atom_by_placeholder[placeholder]
    generator = field.intern_generator(placeholder)
    inverse = make_generator_power(generator, fmpq(-1))
    constant_part = [term for term in terms if generator not in term.powers]
    coefficients = [field.mul(term, inverse) for term in terms if generator in term.powers]
    summands = field.atom_terms[atom]
    vertices = []
    for summand in summands:
        derivative = differentiator.differentiate_log(summand)
        products = [field.mul(c, term) for term in derivative for c in coefficients]
        vertices.append(constant_part + products)
    yield Decomposition(TermwiseRule.AVERAGE, vertices, field.base_to_node(atom))
    if may_expand_exactly:
        weighted = [field.mul(s, term) for s, vertex in zip(summands, vertices) for term in vertex]
        yield Decomposition(TermwiseRule.DERIVATIVE, [weighted], field.base_to_node(atom))
