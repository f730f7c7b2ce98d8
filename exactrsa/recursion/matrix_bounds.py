"""Rigorous bounds, in the maximum norm, on vectors and matrices of balls."""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb, arb_mat

from exactrsa.core.budget import charge_work

UNIT_BALL = arb(0, 1)

_MAX_SQUARINGS = 24  # enough for a spectral radius of about 1 − 2⁻²⁴
_MAX_LISTED_POWERS = 32  # their norms are computed; later ones are bounded by submultiplicativity
_MAX_TRANSIENT_NORM = 1e4  # a power with a larger norm is taken to diverge
_MIN_SLACK = 0.2  # with less, the ball's radius would inflate the bounds over fivefold
_MULTIPLICATIONS_PER_COST = 20  # within FLINT's matrix product


class MatrixPowerBounds(NamedTuple):
    """With g(k) the largest norm of a product of k matrices from a ball: max g(k) and Σ g(k)."""

    largest: arb
    total: arb


def bound_matrix_powers(matrix: arb_mat) -> MatrixPowerBounds | None:
    """Return bounds on the products of matrices from `matrix`, or None if they may not decay.

    The midpoint is squared until its norm is below 1/2, because it may not be a contraction.
    """
    dimension = matrix.nrows()
    square, powers = matrix.mid(), [make_identity(dimension)]
    norms, largest, total = [arb(1)], arb(1), arb(2)  # 2 is 1 + 1/2 + 1/4 + …
    for _ in range(_MAX_SQUARINGS):
        charge_work(len(powers) * (dimension**3 / _MULTIPLICATIONS_PER_COST + dimension**2))
        norm = bound_matrix_norm(square)
        if norm < 0.5:
            largest, total = largest * bound_vector_norm(norms), total * sum(norms)
            # By a Neumann series, the rest of the ball only scales the bounds by 1/slack.
            slack = 1 - total * bound_matrix_norm(matrix - matrix.mid())
            return MatrixPowerBounds(largest / slack, total / slack) if slack > _MIN_SLACK else None
        if not norm < _MAX_TRANSIENT_NORM:
            return None
        if len(norms) < _MAX_LISTED_POWERS:
            powers += [power * square for power in powers]
            norms += map(bound_matrix_norm, powers[len(norms) :])
        else:
            largest, total = largest * norm.max(arb(1)), total * (1 + norm)
            powers = powers[:1]
        square *= square
    return None


def bound_vector_norm(values: Sequence[arb]) -> arb:
    if not all(value.is_finite() for value in values):
        return arb("inf")
    return max((value.abs_upper() for value in values), default=arb())


def bound_matrix_norm(matrix: arb_mat) -> arb:
    return bound_vector_norm([sum(map(abs, row), arb()) for row in matrix.tolist()])


def make_identity(dimension: int) -> arb_mat:
    entries = [int(row == column) for row in range(dimension) for column in range(dimension)]
    return arb_mat(dimension, dimension, entries)


def make_column(values: Sequence[arb]) -> arb_mat:
    return arb_mat(len(values), 1, values)
