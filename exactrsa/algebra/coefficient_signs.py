"""The sign of a polynomial on an open box, by the coefficient test.

Each range is mapped onto (0, ∞). There a polynomial whose coefficients share a sign has that sign.
If they differ, the orthant is subdivided at a hyperplane, and the hyperplane is tested as well.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from math import inf, prod
from random import Random

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mpoly

from exactrsa.arithmetic.intervals import Interval, to_fmpq
from exactrsa.core.budget import charge_work

# FLINT cannot be interrupted, so larger polynomials are not transformed.
_MAX_DEGREE = 600
_MAX_TERMS = 300_000
_BITS_PER_EXTRA_TERM = 300  # coefficient bits that count as one more term

_MIN_TERMS_FOR_SAMPLING = 30  # above this, sampling is cheaper than a failed transformation
_CORNER_SAMPLE_COUNT = 12
_CORNER_INSET = fmpq(1, 2**16)  # of the width of a range, because the box is open
_UNBOUNDED_END_FACTOR = 1000  # an infinite end is sampled at this multiple of the finite one


def list_used_variables(polynomial: fmpz_mpoly | fmpq_mpoly) -> list[int]:
    return [index for index, degree in enumerate(polynomial.degrees()) if degree > 0]


def find_polynomial_sign(
    polynomial: fmpz_mpoly, ranges: Sequence[Interval], max_subdivisions: int
) -> int | None:
    """Return the sign throughout the box, or None if `max_subdivisions` do not prove one.

    `ranges` belong to the variables that the polynomial uses, in order.
    """
    images = find_sign_definite_images(polynomial, ranges, max_subdivisions)
    return _find_coefficient_sign(images[0]) if images else None


def find_sign_definite_images(
    polynomial: fmpz_mpoly, ranges: Sequence[Interval], max_subdivisions: int
) -> Sequence[fmpz_mpoly | fmpq_mpoly]:
    """Return the transformed polynomial of each cell if all coefficients share a sign, else []."""
    charge_work(len(polynomial))
    if all(interval.low >= 0 for interval in ranges) and _find_coefficient_sign(polynomial):
        return [polynomial]
    indices = list_used_variables(polynomial)
    degrees = [int(polynomial.degrees()[index]) for index in indices]
    terms_per_monomial = prod(
        degree + 1 for degree, interval in zip(degrees, ranges) if interval != (0, inf)
    )
    term_count = min(prod(degree + 1 for degree in degrees), len(polynomial) * terms_per_monomial)
    bits = sum(degree * _count_endpoint_bits(interval) for degree, interval in zip(degrees, ranges))
    if max(degrees) > _MAX_DEGREE or term_count * (1 + bits / _BITS_PER_EXTRA_TERM) > _MAX_TERMS:
        return []
    used_terms = {
        tuple(monomial[index] for index in indices): coefficient
        for monomial, coefficient in polynomial.terms()
    }
    projection = fmpq_mpoly_ctx.get(("t", len(indices)), "lex").from_dict(used_terms)
    if term_count > _MIN_TERMS_FOR_SAMPLING and _changes_sign_at_corners(projection, ranges):
        return []
    images = [projection]
    for variable, interval in enumerate(ranges):
        images = [*_map_onto_orthant(image, variable, interval) for image in images]
    return _subdivide_until_definite(images, max_subdivisions)


def _changes_sign_at_corners(polynomial: fmpq_mpoly, ranges: Sequence[Interval]) -> bool:
    """Return whether random corners show both signs, as for most polynomials in many variables."""
    random = Random(0)
    coordinates = [_list_points_near_ends(interval) for interval in ranges]
    signs = set()
    for _ in range(_CORNER_SAMPLE_COUNT):
        charge_work(10 + len(polynomial) * (1 + int(polynomial.total_degree()) / 10))
        value = polynomial(*map(random.choice, coordinates))
        signs.add((value > 0) - (value < 0))
        if {1, -1} <= signs:
            return True
    return False


def _list_points_near_ends(interval: Interval) -> list[fmpq]:
    low, high = interval
    if not interval.is_bounded:
        magnitude = 1 + sum(abs(int(end)) for end in interval if abs(end) != inf)
        cutoff = _UNBOUNDED_END_FACTOR * magnitude
        low, high = max(low, -cutoff), min(high, cutoff)
    inset = to_fmpq(high - low) * _CORNER_INSET
    return [to_fmpq(low) + inset, to_fmpq(high) - inset]


def _count_endpoint_bits(interval: Interval) -> int:
    """Return the bits that each power of a variable adds to a coefficient in the transformation."""
    return max((to_fmpq(end).height_bits() for end in interval if abs(end) != inf), default=0)


def _find_coefficient_sign(polynomial: fmpz_mpoly | fmpq_mpoly) -> int | None:
    coefficients = polynomial.coeffs()
    if not coefficients:
        return 0
    if min(coefficients) > 0:
        return 1
    return -1 if max(coefficients) < 0 else None


def _subdivide_until_definite(images: list[fmpq_mpoly], max_subdivisions: int) -> list[fmpq_mpoly]:
    """Subdivide breadth first until all coefficients share one sign. Return [] on failure."""
    common_sign = None
    definite_images = []
    subdivision_count = 0
    queue = deque((image, 0) for image in images)
    while queue:
        image, depth = queue.popleft()
        sign = _find_coefficient_sign(image)
        if sign is None:
            dense_term_count = prod(int(degree) + 1 for degree in image.degrees())
            if subdivision_count >= max_subdivisions or dense_term_count > _MAX_TERMS:
                return []
            subdivision_count += 1
            variables = list_used_variables(image)
            variable = variables[depth % len(variables)]
            queue.extend((cell, depth + 1) for cell in _subdivide_at_one(image, variable))
        elif sign == 0 or common_sign == -sign:
            return []
        else:
            common_sign = sign
            definite_images.append(image)
    return definite_images


def _subdivide_at_one(polynomial: fmpq_mpoly, variable: int) -> Iterator[fmpq_mpoly]:
    """Yield the images for x = 1, x > 1 and x < 1."""
    yield _substitute_affine(polynomial, variable, 1, 0)
    yield _substitute_affine(polynomial, variable, 1, 1)
    yield _map_unit_interval(polynomial, variable)


def _map_onto_orthant(
    polynomial: fmpq_mpoly, variable: int, interval: Interval
) -> list[fmpq_mpoly]:
    """Return the images in which `variable` ranges over (0, ∞) instead of `interval`."""
    low, high = interval
    if interval.is_bounded:
        rescaled = _substitute_affine(polynomial, variable, to_fmpq(low), to_fmpq(high - low))
        return [_map_unit_interval(rescaled, variable)]
    if low != -inf:
        return [_substitute_affine(polynomial, variable, to_fmpq(low), 1)]
    if high != inf:
        return [_substitute_affine(polynomial, variable, to_fmpq(high), -1)]
    return [_substitute_affine(polynomial, variable, 0, direction) for direction in (1, 0, -1)]


def _map_unit_interval(polynomial: fmpq_mpoly, variable: int) -> fmpq_mpoly:
    """Substitute 1/(1 + x) for x, and clear the denominator."""
    charge_work(5 * len(polynomial))
    degree = polynomial.degrees()[variable]
    reversed_terms = {
        (*monomial[:variable], degree - monomial[variable], *monomial[variable + 1 :]): coefficient
        for monomial, coefficient in polynomial.terms()
    }
    return _substitute_affine(polynomial.context().from_dict(reversed_terms), variable, 1, 1)


def _substitute_affine(
    polynomial: fmpq_mpoly, variable: int, offset: fmpq | int, slope: fmpq | int
) -> fmpq_mpoly:
    """Substitute offset + slope·x for x."""
    if offset == 0 and slope == 1:
        return polynomial
    term_count = len(polynomial)
    degree = max(int(polynomial.degrees()[variable]), 1)
    end_indices = (0, term_count - 1) if term_count else ()
    bits = max((polynomial.coefficient(index).height_bits() for index in end_indices), default=0)
    charge_work(10 + term_count * (4 + bits / 170 + degree * (0.2 + degree / 500 + bits / 20_000)))
    replacements = list(polynomial.context().gens())
    replacements[variable] = replacements[variable] * slope + offset
    return polynomial.compose(*replacements)
