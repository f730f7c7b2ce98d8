"""Convergence to an isolated fixed point.

Theorem. In `LocalCoordinates`, write the step as p ↦ G(p) + d, where d is the disturbance from
the vanishing entries. Let B be the box of radius r around a centre c. Suppose that on B:

1. any product of k Jacobians of G has norm at most g(k), with max g(k) ≤ M and Σ g(k) ≤ S;
2. the step maps each bound b·tᵒ on a vanishing entry to one with a smaller b and no smaller o,
   it keeps every other entry finite, and |d| ≤ δ;
3. M·|p₀ − c| + S·(δ + |G(c) − c|) < r, where p₀ is some level.

Then every later level lies in B, the vanishing entries tend to 0, and the rest tend to the only
fixed point p* of G in B. Any p in B has |p − p*| ≤ S·|G(p) − p|.

Newton's method only proposes c. `verify_convergence` checks 1 to 3 in ball arithmetic.
"""

from collections.abc import Sequence

from flint import arb, ctx

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.perturbations import (
    DualBall,
    PerturbationInterpreter,
    PerturbedValue,
    VanishingBound,
)
from exactrsa.recursion.local_coordinates import (
    EXACT_ZERO,
    MAX_BOX_ATTEMPTS,
    PROOF_PRECISION,
    LocalCoordinates,
    LogCoordinates,
)
from exactrsa.recursion.matrix_bounds import (
    UNIT_BALL,
    bound_matrix_powers,
    bound_vector_norm,
    make_column,
    make_identity,
)

_MAX_NEWTON_STEPS = 12  # quadratic convergence needs about 7 at `PROOF_PRECISION`
_RESIDUAL_TOLERANCE = arb(2) ** (40 - PROOF_PRECISION)  # leaves 40 bits for rounding errors
_DIVERGED_RESIDUAL = 10  # in logarithms; Newton's method does not recover from more
_MIN_RADIUS = 256 * _RESIDUAL_TOLERANCE
_GUARD_BITS = 64
_BITS_PER_CORRECTION = 16  # the least gain that is expected with the stored Jacobian


class IsolatedFixedPoint(LocalCoordinates):
    """Call `locate_centre` and then `verify_convergence`, which set `centre` and `radius`."""

    centre: LogCoordinates
    radius: arb

    def _compute_residual(
        self, point: LogCoordinates, image: Sequence[PerturbedValue]
    ) -> LogCoordinates:
        return [image[pivot].ball.log() - value for pivot, value in zip(self.pivots, point)]

    def _correct_point(self, point: LogCoordinates, residual: LogCoordinates) -> LogCoordinates:
        correction = self._newton_matrix * make_column([value.mid() for value in residual])
        return [(value + delta).mid() for value, delta in zip(point, correction.entries())]

    def locate_centre(self, level: Sequence[arb]) -> bool:
        """Run Newton's method from `level`, and return whether it converged."""
        point = [level[pivot].log().mid() for pivot in self.pivots]
        for _ in range(_MAX_NEWTON_STEPS):
            image = self.apply_step(self.build_level(point, with_gradients=True))
            if image is None:
                return False
            self._jacobian, _ = self.extract_jacobian(image)
            try:
                self._newton_matrix = (make_identity(len(point)) - self._jacobian.mid()).inv().mid()
            except ZeroDivisionError:
                return False
            residual = self._compute_residual(point, image)
            self.centre, self._residual_norm = point, bound_vector_norm(residual)
            if self._residual_norm < _RESIDUAL_TOLERANCE:
                return True
            if not self._residual_norm < _DIVERGED_RESIDUAL:
                return False
            point = self._correct_point(point, residual)
        return False

    def verify_convergence(self, level: Sequence[arb] | None) -> bool:
        """Return whether the levels from `level` on are proved to converge within a box.

        If `level` is None, prove only that the box contains an attracting fixed point.
        """
        if level is None:
            return self._verify_box(arb(), None)
        offsets = [level[pivot].log() - value for pivot, value in zip(self.pivots, self.centre)]
        distance = bound_vector_norm(offsets)
        bounds = [value.upper() for value in level]
        # Entries that vanish geometrically share an order. Faster ones each need their own.
        shared_orders = [arb(1)] * len(level)
        separate_orders = [(abs(value.log()) + 1).lower() for value in level]
        return any(
            self._verify_box(distance, list(map(VanishingBound, bounds, orders)))
            for orders in (shared_orders, separate_orders)
        )

    def _verify_box(self, distance: arb, vanishing: list[VanishingBound] | None) -> bool:
        jacobian, disturbance, radius = self._jacobian, arb(), None
        for _ in range(MAX_BOX_ATTEMPTS):
            power_bounds = bound_matrix_powers(jacobian)  # hypothesis 1
            if power_bounds is None:
                return False
            forcing = disturbance + self._residual_norm
            max_distance = power_bounds.largest * distance + power_bounds.total * forcing
            if radius is not None and max_distance < radius:  # hypothesis 3
                self._power_bounds, self.radius = power_bounds, radius
                return True
            radius = (2 * max_distance + _MIN_RADIUS).upper()
            box = [value + radius * UNIT_BALL for value in self.centre]
            self.tail_bounds = self.build_level(box, vanishing, with_gradients=True)
            image = self.apply_step(self.tail_bounds)
            if image is None or not all(map(_is_bound_preserved, self.tail_bounds, image)):
                return False
            jacobian, disturbance = self.extract_jacobian(image)
        return False

    def has_minimal_period(self) -> bool:
        """Return whether fewer steps than `period` are proved to move the box off itself."""
        step = self.orbit.build_step(PerturbationInterpreter(len(self.pivots)))
        image: Sequence[PerturbedValue] = self.tail_bounds
        for _ in range(self.period - 1):
            image = step(image)
            pairs = zip(self.tail_bounds, image)
            if not any(new.ball < old.ball or new.ball > old.ball for old, new in pairs):
                return False
        return True

    def enclose_limit(self) -> list[arb]:
        point, bits = self.centre, ctx.prec
        with working_precision(bits + _GUARD_BITS):
            for corrections_left in reversed(range(2 + bits // _BITS_PER_CORRECTION)):
                image = self.apply_step(self.build_level(point))
                assert image is not None
                residual = self._compute_residual(point, image)
                error = self._power_bounds.total * bound_vector_norm(residual)
                # `error` bounds the distance from this `point`, so no correction may follow it.
                if error < arb(2) ** -bits or not corrections_left:
                    break
                point = self._correct_point(point, residual)
            distance = bound_vector_norm([new - old for new, old in zip(point, self.centre)])
            if not distance + error < self.radius:  # the error bound is valid only in the box
                point, error = self.centre, self.radius
            level = self.build_level([value + error * UNIT_BALL for value in point])
        return [level[index].ball for index in self.support]


def _is_bound_preserved(before: PerturbedValue, after: PerturbedValue) -> bool:
    """Return whether one entry satisfies hypothesis 2."""
    if isinstance(before, DualBall):
        return bool(after.ball.is_finite())
    if before is EXACT_ZERO:
        return True
    assert isinstance(after, VanishingBound)
    return bool(after.bound < before.bound and after.order >= before.order)
