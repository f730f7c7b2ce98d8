"""Factored rational functions, and the polynomial ring in which their sums are computed.

Each is a rational times a product of powers of generators. A generator is a base raised to a
monomial, such as p + q, 2^α or e^(αc). Products and powers only add and scale exponents, so
factors that the recursion introduces and later cancels are never expanded.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from math import comb, lcm, prod
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly_ctx, fmpz, fmpz_mpoly, fmpz_mpoly_ctx

from exactrsa.algebra.coefficient_signs import list_used_variables
from exactrsa.arithmetic.rationals import charge_rational_operation
from exactrsa.core.budget import charge_work, make_budget_error, scale_limit
from exactrsa.core.graph import Node

_INITIAL_VARIABLE_COUNT = 8  # doubled on demand; every term stores an exponent for each variable
_MAX_GENERATOR_COUNT = 1024
_MAX_POLYNOMIAL_WORDS = 20_000_000  # 64-bit words; FLINT aborts if an allocation fails
_UNCHECKED_PRODUCT_WORDS = 100_000  # a smaller product is not worth a tight size estimate
_MAX_DEGREE_BITS = 256  # FLINT stores every exponent of a polynomial as wide as the widest
_MAX_EXPANDED_RADICAND_POWER = 4  # higher powers of a sum add more terms than they can cancel

_ZERO = fmpq()


class GeneratorKind(IntEnum):
    """The kind of a `GeneratorBase`. Each comment gives the type of its `content`."""

    INTEGER = 0  # int, normally a prime
    EULER = 1  # None
    SYMBOL = 2  # str, the name
    POLYNOMIAL = 3  # fmpz_mpoly
    LOG = 4  # GeneratorBase, the argument
    CALL = 5  # Node, which is treated as opaque


INTEGER, EULER, SYMBOL, POLYNOMIAL, LOG, CALL = GeneratorKind


@dataclass(eq=False, slots=True)
class GeneratorBase:
    """An integer, e, a symbol, a polynomial, the logarithm of a base, or a function's value."""

    kind: GeneratorKind
    content: Any
    sign: int | None = None  # throughout the domain, if known
    subdivisions_tried: int = -1  # in the last search for `sign`
    is_irreducible: bool = False
    height_bits: int = 0  # bounds a polynomial's coefficients
    node: Node | None = None  # the base as an expression, once it is needed


@dataclass(eq=False, slots=True)
class RingGenerator:
    """A base raised to a monomial. The ring's variable is its root of degree `root_degree`."""

    base: GeneratorBase
    exponent: RationalFunction | None  # a monomial with coefficient 1; None stands for 1
    variable_index: int | None = None  # None until it occurs in a polynomial
    root_degree: int = 1

    @property
    def is_power(self) -> bool:
        """Whether the generator is a real power of a positive base, and so is positive."""
        return self.exponent is not None or self.root_degree > 1

    def is_base_of_kind(self, kind: GeneratorKind) -> bool:
        return self.exponent is None and self.base.kind == kind

    def scale_exponent(self, factor: fmpq) -> RationalFunction:
        """Return the exponent of the base in this generator raised to `factor`."""
        return RationalFunction(factor, {} if self.exponent is None else self.exponent.powers)


type GeneratorPowers = Mapping[RingGenerator, fmpq]


class RationalFunction(NamedTuple):
    coefficient: fmpq
    powers: GeneratorPowers

    @property
    def key(self) -> frozenset[tuple[RingGenerator, int, int]]:
        """A hashable identifier of `powers`, independent of the coefficient."""
        return frozenset(
            (generator, int(exponent.p), int(exponent.q))
            for generator, exponent in self.powers.items()
        )

    @property
    def polynomial_powers(self) -> dict[RingGenerator, fmpq]:
        """The factors that are integer powers of polynomials."""
        return {
            generator: exponent
            for generator, exponent in self.powers.items()
            if generator.is_base_of_kind(POLYNOMIAL) and exponent.q == 1
        }

    def drop_generators(self, generators: Iterable[RingGenerator]) -> RationalFunction:
        powers = dict(self.powers)
        for generator in generators:
            del powers[generator]
        return RationalFunction(self.coefficient, powers)


def compute_content(coefficients: Iterable[fmpq]) -> fmpq:
    """Return the greatest rational of which each coefficient is an integer multiple."""
    return reduce(fmpq.gcd, coefficients, _ZERO)


def compute_common_powers(terms: Sequence[RationalFunction]) -> dict[RingGenerator, fmpq]:
    """Return each generator's minimum exponent over `terms`, even if that is 0."""
    generators = dict.fromkeys(generator for term in terms for generator in term.powers)
    return {
        generator: min(term.powers.get(generator, _ZERO) for term in terms)
        for generator in generators
    }


def divide_powers(powers: GeneratorPowers, common_powers: GeneratorPowers) -> GeneratorPowers:
    """Return `powers` over `common_powers`, which must have a key for each of its generators."""
    quotient = {}
    for generator, minimum in common_powers.items():
        exponent = powers.get(generator, _ZERO) - minimum
        if exponent:
            quotient[generator] = exponent
    return quotient


def _compute_height_bits(polynomial: fmpz_mpoly) -> int:
    return max(map(fmpz.bit_length, polynomial.coeffs()), default=0)


class PolynomialRing:
    """Integer polynomials in generators, which get their variables on demand.

    Adding or refining a variable rewrites every interned polynomial in place. `is_consistent` stays
    False if a KeyboardInterrupt arrives during that rewrite.
    """

    def __init__(self) -> None:
        self.generators: list[RingGenerator] = []
        self.is_consistent = True
        self._context = fmpz_mpoly_ctx.get(("x", _INITIAL_VARIABLE_COUNT), "lex")
        self._base_buckets: dict[Hashable, list[GeneratorBase]] = {}
        self._degree_bits = 16

    # Variables.

    def allocate_variables(self, root_degrees: Mapping[RingGenerator, int]) -> None:
        """Give each generator a variable that can represent its root of the given degree."""
        for generator, root_degree in root_degrees.items():
            self._reserve_degree(root_degree)
            if generator.variable_index is None:
                if len(self.generators) == self._context.nvars():
                    self._double_variable_count()
                self.generators.append(generator)
                generator.root_degree = root_degree
                generator.variable_index = len(self.generators) - 1
            elif generator.root_degree % root_degree:
                self._refine_variable(generator, lcm(generator.root_degree, root_degree))

    def get_used_generators(self, polynomial: fmpz_mpoly) -> dict[int, RingGenerator]:
        """Return the generators that occur in `polynomial`, by variable index."""
        return {index: self.generators[index] for index in list_used_variables(polynomial)}

    def _reserve_degree(self, degree: int) -> None:
        if degree.bit_length() > _MAX_DEGREE_BITS:
            raise make_budget_error(f"it has an exponent of more than {_MAX_DEGREE_BITS} bits")
        self._degree_bits = max(self._degree_bits, degree.bit_length())

    def _double_variable_count(self) -> None:
        old_count = self._context.nvars()
        if 2 * old_count > scale_limit(_MAX_GENERATOR_COUNT):
            raise make_budget_error(f"it has more than {old_count} distinct symbols and powers")
        bases = self._list_bases_to_rewrite(2 * old_count)
        context = fmpz_mpoly_ctx.get(("x", 2 * old_count), "lex")
        padding = (0,) * old_count
        padded_polynomials = [
            context.from_dict({degrees + padding: value for degrees, value in base.content.terms()})
            for base in bases
        ]
        self.is_consistent = False
        self._context = context
        for base, polynomial in zip(bases, padded_polynomials):
            base.content = polynomial
        self.is_consistent = True

    def _refine_variable(self, generator: RingGenerator, root_degree: int) -> None:
        """Make the variable of `generator` its root of `root_degree`, a multiple of the old one."""
        index = generator.variable_index
        assert index is not None
        multipliers = [1] * self._context.nvars()
        multipliers[index] = root_degree // generator.root_degree
        all_bases = self._list_bases_to_rewrite(len(multipliers))
        bases = [base for base in all_bases if base.content.degrees()[index]]
        max_degree = max((int(base.content.degrees()[index]) for base in bases), default=0)
        self._reserve_degree(max(root_degree, max_degree * multipliers[index]))
        inflated_polynomials = [base.content.inflate(multipliers) for base in bases]
        self.is_consistent = False
        generator.root_degree = root_degree
        for base, polynomial in zip(bases, inflated_polynomials):
            base.content, base.is_irreducible = polynomial, False
        self.is_consistent = True

    def _list_bases_to_rewrite(self, variable_count: int) -> list[GeneratorBase]:
        """Return all interned bases, and charge for rewriting them."""
        bases = [*bucket for bucket in self._base_buckets.values()]
        term_count = sum(len(base.content) + 2 for base in bases)
        charge_work(term_count * variable_count * self._degree_bits / 64)
        return bases

    # Polynomials.

    def intern_polynomial(self, polynomial: fmpz_mpoly, is_positive: bool = False) -> GeneratorBase:
        """Return the unique base for `polynomial`. One that is assumed positive is distinct."""
        # Polynomials are unhashable, so the key uses what rewriting the variables preserves.
        last_coefficient = polynomial.coefficient(len(polynomial) - 1)
        bucket = self._base_buckets.setdefault((len(polynomial), last_coefficient, is_positive), [])
        charge_work(2 + len(bucket) / 10)
        for base in bucket:
            if base.content == polynomial:
                return base
        sign = 1 if is_positive else None
        height_bits = _compute_height_bits(polynomial)
        bucket.append(GeneratorBase(POLYNOMIAL, polynomial, sign, height_bits=height_bits))
        return bucket[-1]

    def expand_product(self, coefficient: fmpz, powers: GeneratorPowers) -> fmpz_mpoly:
        """Expand a product whose exponents are positive and whose variables are allocated."""
        degrees = [0] * self._context.nvars()
        charge_work(4 + len(degrees) / 8 + len(powers))
        factors = []
        for generator, exponent in powers.items():
            if generator.is_base_of_kind(POLYNOMIAL) and exponent.q == 1:
                factors.append((generator.base, int(exponent.p)))
            else:
                assert generator.variable_index is not None
                degrees[generator.variable_index] = int(exponent * generator.root_degree)
        self._reserve_degree(max(degrees))
        result = self._context.term(coefficient, tuple(degrees))
        height_bits = coefficient.bit_length()
        for base, multiplicity in sorted(factors, key=lambda factor: len(factor[0].content)):
            height_bits += multiplicity * (base.height_bits + len(base.content).bit_length())
            charge_rational_operation(height_bits)
            factor = self._expand_power(base.content, multiplicity, height_bits)
            self._check_product_size(result, factor, height_bits)
            self._charge_multiplication(len(result) * len(factor), height_bits)
            result *= factor
        return result

    def _expand_power(self, polynomial: fmpz_mpoly, exponent: int, height_bits: int) -> fmpz_mpoly:
        if exponent == 1:
            return polynomial
        dense_bound = prod(int(degree) * exponent + 1 for degree in polynomial.degrees() if degree)
        multinomial_bound = comb(len(polynomial) + exponent - 1, min(exponent, len(polynomial) - 1))
        term_count = min(dense_bound, multinomial_bound)
        self._check_size(term_count, height_bits)
        self._charge_multiplication(term_count * len(polynomial), height_bits)
        return polynomial**exponent

    def reduce_radicals(self, polynomial: fmpz_mpoly) -> fmpz_mpoly:
        """Reduce by the relation between the variable for a root and its radicand."""
        for index in reversed(list_used_variables(polynomial)):
            generator = self.generators[index]
            is_integer = generator.is_base_of_kind(INTEGER)
            is_radical = is_integer or generator.is_base_of_kind(POLYNOMIAL)
            if not is_radical or polynomial.degrees()[index] < generator.root_degree:
                continue
            if is_integer:
                charge_work(len(polynomial))
                radicand = generator.base.content
                polynomial %= self._context.gen(index) ** generator.root_degree - radicand
            else:
                polynomial = min(polynomial, self._expand_radicand(polynomial, index), key=len)
        return polynomial

    def _expand_radicand(self, polynomial: fmpz_mpoly, index: int) -> fmpz_mpoly:
        """Write x^(5/2) as x·x^(3/2) if x^(3/2) occurs too, so that terms can cancel."""
        root_degree, radicand = self.generators[index].root_degree, self.generators[index].base
        charge_work(len(polynomial) * (2 + self._exponent_words))
        terms_by_degree: dict[int, dict[Any, fmpz]] = defaultdict(dict)
        for degrees, coefficient in polynomial.terms():
            terms_by_degree[int(degrees[index])][degrees] = coefficient
        min_degree_by_residue = {
            degree % root_degree: degree for degree in sorted(terms_by_degree, reverse=True)
        }
        radicand_powers = {
            degree: (degree - min_degree_by_residue[degree % root_degree]) // root_degree
            for degree in terms_by_degree
        }
        if not 0 < max(radicand_powers.values()) <= _MAX_EXPANDED_RADICAND_POWER:
            return polynomial
        result = self._context.constant(0)
        for degree, terms in terms_by_degree.items():
            part = self._context.from_dict(terms)
            for _ in range(radicand_powers[degree]):
                height_bits = _compute_height_bits(part) + radicand.height_bits
                self._charge_multiplication(len(part) * len(radicand.content), height_bits)
                part = part / self._context.gen(index) ** root_degree * radicand.content
            result += part
        return result

    def factor_polynomial(self, polynomial: fmpz_mpoly) -> list[tuple[fmpz_mpoly, int]]:
        """Return the irreducible factors of a primitive polynomial with a positive leading term."""
        with suppress(OverflowError):  # python-flint 0.9 cannot sort factors with long coefficients
            return polynomial.factor()[1]
        rational_context = fmpq_mpoly_ctx.get(("x", self._context.nvars()), "lex")
        factors = []
        for factor, multiplicity in rational_context.from_dict(polynomial.to_dict()).factor()[1]:
            integer_terms = {degrees: coefficient.p for degrees, coefficient in factor.terms()}
            factors.append((self._context.from_dict(integer_terms), multiplicity))
        return factors

    def degrees_to_powers(self, degrees: Iterable[int | fmpz]) -> dict[RingGenerator, fmpq]:
        return {
            generator: fmpq(degree, generator.root_degree)
            for generator, degree in zip(self.generators, degrees)
            if degree
        }

    def list_terms(self, polynomial: fmpz_mpoly) -> list[RationalFunction]:
        charge_work(len(polynomial) * (3 + self._exponent_words))
        return [
            RationalFunction(fmpq(coefficient), self.degrees_to_powers(degrees))
            for degrees, coefficient in polynomial.terms()
        ]

    # Costs and size limits.

    @property
    def _exponent_words(self) -> int:
        """The number of 64-bit words that store the exponents of one term."""
        return self._context.nvars() * self._degree_bits // 64

    def _charge_multiplication(self, pair_count: int, height_bits: int) -> None:
        charge_work(pair_count * (0.02 + self._exponent_words / 400 + (height_bits / 2000) ** 1.5))

    def _check_product_size(self, left: fmpz_mpoly, right: fmpz_mpoly, height_bits: int) -> None:
        pair_count = len(left) * len(right)
        if pair_count * self._exponent_words > _UNCHECKED_PRODUCT_WORDS:
            degree_pairs = zip(left.degrees(), right.degrees())
            dense_bound = prod(int(sum(degrees)) + 1 for degrees in degree_pairs)
            self._check_size(min(pair_count, dense_bound), height_bits)

    def _check_size(self, term_count: int, height_bits: int) -> None:
        words_per_term = 2 + height_bits // 64 + self._exponent_words
        if term_count * words_per_term > scale_limit(_MAX_POLYNOMIAL_WORDS):
            raise make_budget_error("it contains a polynomial with too many terms")
