"""Coordinates for the levels near a limit, and the Jacobian of the step in them.

Some entries vanish. The logarithms of the others lie in an affine subspace, whose coordinates are
the logarithms of some pivot entries. In these coordinates the step is a smooth map, plus a
disturbance that tends to 0 with the vanishing entries.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from flint import arb, arb_mat, ctx

from exactrsa.arithmetic.balls import BallInterpreter
from exactrsa.arithmetic.exponent_vectors import ExponentSubspace
from exactrsa.arithmetic.perturbations import (
    DualBall,
    PerturbationInterpreter,
    PerturbedValue,
    VanishingBound,
)
from exactrsa.core.budget import charge_work
from exactrsa.core.cache import LRUCache
from exactrsa.recursion.matrix_bounds import bound_vector_norm
from exactrsa.recursion.orbits import Orbit

PROOF_PRECISION = 128  # bits; the digits of a proved limit are refined afterwards
EXACT_ZERO = VanishingBound(arb(), arb(1))
MAX_BOX_ATTEMPTS = 3  # each doubles the radius that the one before showed to be needed

_BASE_CACHE_SIZE = 8  # precisions; a refinement doubles the precision a few times
_ENTRY_COST, _DERIVATIVE_COST = 2, 0.25

type LogCoordinates = list[arb]


class LocalCoordinates(ABC):
    """Coordinates for `period` steps of an orbit, within a subspace through level `base_count`.

    `support` has the indices of the entries that do not vanish. Once convergence is verified,
    `tail_bounds` encloses every level from some depth on.
    """

    def __init__(
        self,
        orbit: Orbit,
        base_count: int,
        subspace: ExponentSubspace,
        support: list[int],
        period: int = 1,
    ) -> None:
        self.orbit, self.base_count, self.support, self.period = orbit, base_count, support, period
        rows = [subspace.rows[index] for index in support]
        self.subspace = ExponentSubspace.from_spanning_vectors(rows)
        self.pivots = [support[pivot] for pivot in self.subspace.pivots]
        self.tail_bounds: list[PerturbedValue] = []
        self._base_logarithms = LRUCache(_BASE_CACHE_SIZE)

    def _compute_base_logarithms(self) -> list[arb]:
        (level,) = self.orbit.enclose_levels([self.base_count], ctx.prec)
        return [value.log() for value in level]

    def build_level(
        self,
        point: LogCoordinates,
        vanishing: Sequence[VanishingBound] | None = None,
        with_gradients: bool = False,
    ) -> list[PerturbedValue]:
        """Return the level at `point`. Outside the support it is `vanishing`, by default 0."""
        base = self._base_logarithms.get_or_compute(ctx.prec, self._compute_base_logarithms)
        level: list[PerturbedValue] = list(vanishing or [EXACT_ZERO] * self.orbit.pattern.size)
        offsets = [value - base[pivot] for value, pivot in zip(point, self.pivots)]
        cost = _ENTRY_COST + BallInterpreter(ctx.prec).power_cost
        if with_gradients:
            cost += len(point) * _DERIVATIVE_COST
        for index, row in zip(self.support, self.subspace.rows):
            charge_work(cost + len(row))
            terms = (offsets[axis] * exponent for axis, exponent in row.items())
            value = sum(terms, base[index]).exp()
            gradient = None
            if with_gradients:
                gradient = arb_mat(1, len(point) + 1)
                for axis, exponent in row.items():
                    gradient[0, axis] = value * exponent
            level[index] = DualBall(value, gradient)
        return level

    def apply_step(self, level: Sequence[PerturbedValue]) -> Sequence[PerturbedValue] | None:
        """Return the level `period` steps deeper, or None if different entries vanish in it."""
        has_gradients = any(
            isinstance(entry, DualBall) and entry.gradient is not None for entry in level
        )
        interpreter = PerturbationInterpreter(len(self.pivots) if has_gradients else 0)
        image = self.orbit.build_step(interpreter, self.period)(level)
        return image if list(map(type, image)) == list(map(type, level)) else None

    def extract_jacobian(self, image: Sequence[Any]) -> tuple[arb_mat, arb]:
        """Return the Jacobian of the pivots' logarithms, and a bound on their disturbance."""
        dimension = len(self.pivots)
        rows = [
            [arb()] * (dimension + 1) if gradient is None else (gradient * (1 / ball)).entries()
            for ball, gradient in map(image.__getitem__, self.pivots)
        ]
        jacobian = arb_mat(dimension, dimension, [*row[:-1] for row in rows])
        return jacobian, bound_vector_norm([row[-1] for row in rows])

    @abstractmethod
    def enclose_limit(self) -> list[arb]:
        """Return the limit of each entry of the support, at about the working precision."""
