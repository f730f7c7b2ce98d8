"""Root isolation for irreducible integer polynomials, against mpmath and closed forms."""

from random import Random

import mpmath
import pytest
from flint import fmpz_poly
from random_graphs import DIGITS, contains

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.intervals import get_exact_endpoints
from exactrsa.solver.roots.polynomial_roots import isolate_real_roots


@pytest.fixture(autouse=True)
def set_reference_precision():
    with mpmath.workdps(DIGITS):
        yield


def assert_roots_equal(polynomial, expected):
    for side in (-1, 1):
        roots = isolate_real_roots(polynomial, side)
        expected_roots = sorted(root for root in expected if root * side > 0)
        for enclose, expected_root in zip(roots, expected_roots, strict=True):
            for bits in (30, 200):
                with working_precision(bits):
                    ball = enclose()
                    assert ball.is_finite() and ball.rel_accuracy_bits() >= bits - 4
                    assert contains(*get_exact_endpoints(ball), expected_root)


def compute_reference_roots(polynomial):
    coefficients = [int(c) for c in reversed(polynomial.coeffs())]
    roots = mpmath.polyroots(coefficients, maxsteps=500, extraprec=400)
    return [root.real for root in roots if abs(root.imag) < 1e-100]


def test_roots_of_chebyshev_polynomial_are_cosines():
    expected = [mpmath.cos((2 * k + 1) * mpmath.pi / 32) for k in range(16)]
    assert_roots_equal(fmpz_poly.chebyshev_t(16), expected)


@pytest.mark.parametrize(
    ("coefficients", "root_count"),
    [
        ([1, 0, 0, 0, 1], 0),
        ([-2, 4000, -2000000, 0, 0, 1], 3),  # x⁵ − 2(1000x − 1)²: two roots within 1e-10
        ([2, -4000, 2000000, 0, 0, 1], 1),  # the same pair, just off the real axis
        ([-7, -7, -7, 1], 1),  # a root near 8, above every coefficient
        ([-255, -31, -7, 1], 1),  # a root near 11.6, close to Fujiwara's bound
        ([-1, 10**30, 0, 1], 1),
        ([1, 0, -(10**30), 1], 3),
    ],
)
def test_clustered_and_extreme_roots(coefficients, root_count):
    polynomial = fmpz_poly(coefficients)
    expected = compute_reference_roots(polynomial)
    assert len(expected) == root_count
    assert_roots_equal(polynomial, expected)


def test_roots_of_random_polynomials():
    random, root_count = Random(0), 0
    for _ in range(25):
        coefficients = [random.randint(-30, 30) for _ in range(random.randint(4, 7))]
        for factor, _ in fmpz_poly(coefficients).factor()[1]:
            if factor.degree() >= 2:
                expected = compute_reference_roots(factor)
                assert_roots_equal(factor, expected)
                root_count += len(expected)
    assert root_count >= 30
