"""The shortest flat form of a rational function: a product of expanded polynomials."""

from collections.abc import Iterator
from itertools import combinations, product

from flint import fmpq, fmpz_mpoly

from exactrsa.algebra.polynomial_ring import INTEGER, RationalFunction, RingGenerator
from exactrsa.algebra.printed_size import PrintedSizeEstimator
from exactrsa.algebra.rational_functions import RationalFunctionField, make_generator_power
from exactrsa.core.budget import charge_work, make_budget_error

_MAX_GCD_DEGREE = 3000  # FLINT cannot be interrupted
_MAX_CANCELLABLE_EXCESS = 10  # cancellation may shrink a form by this factor
_MAX_SHORT_SUM_TERMS = 12  # the product of longer sums is rarely shorter than its factors
_MAX_MERGE_CANDIDATES = 20  # sums, of which every pair is multiplied

type _GeneratorPair = tuple[RingGenerator, RingGenerator]


def find_flat_form(
    estimator: PrintedSizeEstimator, factored: RationalFunction, max_leaves: float
) -> RationalFunction:
    """Return the shortest form found. Raise BudgetExceeded if it has over `max_leaves` leaves."""
    field = estimator.field
    if estimator.count_leaves(factored) <= _MAX_CANCELLABLE_EXCESS * max_leaves:
        reduced = _merge_short_sums(field, _cancel_common_factors(field, factored))
        variants = [_merge_short_sums(field, form) for form in _distribute_radicals(field, reduced)]
        factored = min([reduced, *variants], key=estimator.count_leaves)
    if estimator.count_leaves(factored) > max_leaves:
        raise make_budget_error(
            f"as one formula it would have more than {max_leaves:,.0f} symbols and numbers"
        )
    return factored


def _cancel_common_factors(
    field: RationalFunctionField, factored: RationalFunction
) -> RationalFunction:
    """Cancel the common factors of polynomials that were too large to factor."""
    coprime_pairs: set[_GeneratorPair] = set()
    while True:
        match = _find_common_divisor(factored, coprime_pairs)
        if match is None:
            return factored
        numerator, denominator, divisor = match
        multiplicity = min(factored.powers[numerator], -factored.powers[denominator])
        reduced_numerator = field.from_polynomial(numerator.base.content / divisor)
        reduced_denominator = field.from_polynomial(denominator.base.content / divisor)
        reduced_over_original = field.product(
            (
                reduced_numerator,
                field.inverse(reduced_denominator),
                make_generator_power(numerator, fmpq(-1)),
                make_generator_power(denominator),
            )
        )
        factored = field.mul(factored, field.pow_int(reduced_over_original, int(multiplicity)))


def _find_common_divisor(
    factored: RationalFunction, coprime_pairs: set[_GeneratorPair]
) -> tuple[RingGenerator, RingGenerator, fmpz_mpoly] | None:
    """Return a numerator, a denominator and their nontrivial gcd. Extend `coprime_pairs`."""
    powers = factored.polynomial_powers
    numerators = [generator for generator, exponent in powers.items() if exponent > 0]
    denominators = [generator for generator, exponent in powers.items() if exponent < 0]
    for numerator, denominator in product(numerators, denominators):
        are_irreducible = numerator.base.is_irreducible and denominator.base.is_irreducible
        if are_irreducible or (numerator, denominator) in coprime_pairs:
            continue
        left, right = numerator.base.content, denominator.base.content
        degree = int(max(left.total_degree(), right.total_degree()))
        if degree > _MAX_GCD_DEGREE:
            continue
        charge_work((len(left) + len(right)) * (2 + degree / 10))
        divisor = left.gcd(right)
        if not divisor.is_one():
            return numerator, denominator, divisor
        coprime_pairs.add((numerator, denominator))
    return None


def _list_short_sums(factored: RationalFunction) -> list[RingGenerator]:
    sums = factored.polynomial_powers
    return [generator for generator in sums if len(generator.base.content) <= _MAX_SHORT_SUM_TERMS]


def _merge_short_sums(field: RationalFunctionField, factored: RationalFunction) -> RationalFunction:
    """Multiply two factors together wherever that is shorter, as for x³ + 1."""
    for left, right in combinations(_list_short_sums(factored)[:_MAX_MERGE_CANDIDATES], 2):
        exponent = factored.powers[left]
        if exponent != factored.powers[right]:
            continue
        polynomial = left.base.content * right.base.content
        if len(polynomial) < len(left.base.content) + len(right.base.content) - 1:
            merged = field.intern_generator(field.ring.intern_polynomial(polynomial))
            ratio = RationalFunction(fmpq(1), {left: -exponent, right: -exponent, merged: exponent})
            return _merge_short_sums(field, field.mul(factored, ratio))
    return factored


def _distribute_radicals(
    field: RationalFunctionField, factored: RationalFunction
) -> Iterator[RationalFunction]:
    """Yield each way to multiply the radicals into a short sum: √2·(√2 + 4) is 2·(1 + 2√2)."""
    radicals = {
        generator: exponent
        for generator, exponent in factored.powers.items()
        if generator.is_base_of_kind(INTEGER)
    }
    if not radicals:
        return
    for generator in _list_short_sums(factored):
        exponent = int(factored.powers[generator])
        if abs(exponent) == 1:
            multiplier = field.pow_int(RationalFunction(fmpq(1), radicals), exponent)
            terms = field.ring.list_terms(generator.base.content)
            distributed = field.sum(field.mul(term, multiplier) for term in terms)
            cofactor = factored.drop_generators([generator, *radicals])
            yield field.mul(cofactor, field.pow_int(distributed, exponent))
