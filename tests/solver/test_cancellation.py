"""Differences far below the working precision, against a recursion that has no cancellation."""

import mpmath
import pytest
from noisy_games import build_implicature

import exactrsa as rsa


def compute_complement(depth, alpha):
    """Return 1 − P(few | some), by steps that never subtract."""
    complement = mpmath.mpf(1) / 2
    for _ in range(depth):
        speaker_probability = complement**alpha / (complement**alpha + 1)
        complement = speaker_probability / (speaker_probability + 1)
    return complement


@pytest.mark.parametrize("depth", [20, 60])
def test_consecutive_deep_levels_compare_strictly(depth):
    assert build_implicature(depth + 1, alpha=2.5) > build_implicature(depth, alpha=2.5)


def test_tiny_derivative_has_small_relative_error():
    alpha = rsa.positive("alpha")
    derivative = build_implicature(10, alpha=alpha).diff(alpha).subs(alpha, 5).evalf()
    with mpmath.workdps(60):
        log_derivative = mpmath.diff(lambda a: mpmath.log(compute_complement(10, a)), 5)
        expected = -compute_complement(10, 5) * log_derivative
        assert abs(mpmath.mpf(derivative) / expected - 1) < 1e-14
