"""The real roots of an irreducible integer polynomial, isolated by Descartes' rule of signs."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from flint import arb, ctx, fmpq, fmpz, fmpz_poly

from exactrsa.core.budget import charge_work

_X_PLUS_ONE = fmpz_poly([1, 1])
_BIT_OPERATIONS_PER_COST = 20_000


def isolate_real_roots(polynomial: fmpz_poly, sign: int) -> list[Callable[[], arb]]:
    """Return the roots of one sign, ascending. Each call gives a ball at the working precision."""
    coefficients = [value * sign**power for power, value in enumerate(polynomial.coeffs())]
    degree, bound_bits = len(coefficients) - 1, _bound_root_bits(coefficients)
    scaled = fmpz_poly([value << (bound_bits * power) for power, value in enumerate(coefficients)])
    roots: list[Callable[[], arb]] = []
    # Each entry's polynomial has the roots in (low, low + width), mapped to (0, 1).
    stack = [(scaled, fmpq(), fmpq(2**bound_bits))]
    while stack:
        mapped, low, width = stack.pop()
        charge_work(30 + degree * (3 + degree * mapped.height_bits() / _BIT_OPERATIONS_PER_COST))
        variation_count = _count_sign_variations(mapped)
        if variation_count == 1:
            roots.append(partial(_refine_root, polynomial, [sign * low, sign * (low + width)]))
        elif variation_count > 1:
            lower_half = fmpz_poly([c << (degree - k) for k, c in enumerate(mapped.coeffs())])
            stack.append((lower_half(_X_PLUS_ONE), low + width / 2, width / 2))
            stack.append((lower_half, low, width / 2))
    return roots[::sign]


def _bound_root_bits(coefficients: list[fmpz]) -> int:
    """Return b such that every root is below 2^b in magnitude, by Fujiwara's bound."""
    *lower, leading = coefficients
    bounds = (
        (value.bit_length() - leading.bit_length() + 1) // (len(lower) - power)
        for power, value in enumerate(lower)
    )
    return max(0, max(bounds) + 2)


def _count_sign_variations(polynomial: fmpz_poly) -> int:
    """Return Descartes' bound on the number of roots in (0, 1). It is exact if it is 0 or 1."""
    transformed = fmpz_poly(polynomial.coeffs()[::-1])(_X_PLUS_ONE)
    signs = [value > 0 for value in transformed.coeffs() if value]
    return sum(left != right for left, right in pairwise(signs))


def _refine_root(polynomial: fmpz_poly, endpoints: list[fmpq]) -> arb:
    """Bisect an isolating interval in place, until it is as tight as the working precision."""
    starts_positive = polynomial(endpoints[0]) > 0
    while abs(endpoints[1] - endpoints[0]) * 2**ctx.prec > abs(endpoints[0]):
        midpoint = (endpoints[0] + endpoints[1]) / 2
        bit_operation_count = polynomial.degree() ** 2 * midpoint.height_bits()
        charge_work(10 + bit_operation_count / _BIT_OPERATIONS_PER_COST)
        is_before_root = (polynomial(midpoint) > 0) == starts_positive
        endpoints[0 if is_before_root else 1] = midpoint
    return arb(endpoints[0]).union(arb(endpoints[1]))
