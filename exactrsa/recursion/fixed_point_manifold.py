"""Convergence to one of a continuum of fixed points, which only the levels can identify.

With prosody at α = 1, some entries become equal ("tied"), and once they are, the step conserves
some ratios. Choose linear coordinates w for the log-ratios of the ties, c for the conserved
ratios and z for the rest, and let u = (w, Δz), where Δ is the change in one step.

Theorem. Let B be the box of radius r around a level with u = u₀. Suppose that:

1. where w = 0, the step keeps w = 0 and conserves c;
2. on B, the step maps u to A·u, and Δ(w, c, z) = D·u, with A and D in known matrices of balls;
3. the norms of the products of k matrices from A have a sum over k of at most S;
4. (|D| + 1)·S·|u₀| < r.

Then every later level lies in B, and the levels converge, having moved by about D·(I − A)⁻¹·u₀.

`choose_coordinates` proves 1 exactly, with exponent vectors. Given 1, the mean value theorem
yields 2, and `verify_convergence` checks 3 and 4 in ball arithmetic.
"""

from collections.abc import Sequence
from itertools import pairwise

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.exponent_vectors import (
    ExponentSubspace,
    ExponentVector,
    ExponentVectorInterpreter,
    make_vector_key,
)
from exactrsa.recursion.local_coordinates import (
    MAX_BOX_ATTEMPTS,
    PROOF_PRECISION,
    LocalCoordinates,
)
from exactrsa.recursion.matrix_bounds import (
    UNIT_BALL,
    bound_matrix_norm,
    bound_matrix_powers,
    bound_vector_norm,
    make_column,
    make_identity,
)
from exactrsa.recursion.orbits import Orbit

_MIN_GAP_DECAY = 4  # the factor by which the gap of a tie must shrink as the depth doubles
_GUARD_BITS = 64  # of the working precision, which the limit need not have
_NATS_PER_BIT = 0.7  # log 2, rounded up so that the accuracy is underestimated

# The accuracy grows linearly with the count. These offsets, in bits, make the extrapolation
# finite at zero accuracy, and make it overshoot slightly.
_CURRENT_BITS_OFFSET, _TARGET_BITS_OFFSET = 26, 28


def _guess_ties(halfway_level: Sequence[arb], level: Sequence[arb]) -> list[int]:
    """Return for each entry the index of a representative that it seems to converge to."""
    order = sorted(range(len(level)), key=lambda index: level[index].mid())
    representatives = list(range(len(level)))
    for low, high in pairwise(order):
        gap = abs((level[high] / level[low]).log())
        earlier_gap = abs((halfway_level[high] / halfway_level[low]).log())
        if not _MIN_GAP_DECAY * gap > earlier_gap:
            representatives[high] = representatives[low]
    return representatives


def _refine_ties(orbit: Orbit, representatives: list[int]) -> tuple[list[int], ExponentSubspace]:
    """Split ties until the step preserves them. Also return the span of the tied step's changes."""
    interpreter = ExponentVectorInterpreter()
    while True:
        tied_level = list(map(interpreter.make_variable, representatives))
        image = orbit.build_step(interpreter)(tied_level)
        first_indices: dict[tuple[int, str], int] = {}
        keys = zip(representatives, map(make_vector_key, image))
        refined = [first_indices.setdefault(key, index) for index, key in enumerate(keys)]
        if len(first_indices) == len(set(representatives)):
            changes = list(map(interpreter.divide, image, tied_level))
            return refined, ExponentSubspace.from_spanning_vectors(changes)
        representatives = refined


def _compute_rank(vectors: Sequence[ExponentVector]) -> int:
    return len(ExponentSubspace.from_spanning_vectors(vectors).pivots)


class FixedPointManifold(LocalCoordinates):
    """Call `choose_coordinates` and then `verify_convergence`. No entry may vanish."""

    def choose_coordinates(self, halfway_level: Sequence[arb], level: Sequence[arb]) -> bool:
        """Find (w, c, z) from a level and one at half its depth. Return whether there are ties."""
        interpreter = ExponentVectorInterpreter()
        rows, dimension = self.subspace.rows, len(self.pivots)
        representatives, changes = _refine_ties(self.orbit, _guess_ties(halfway_level, level))
        ties = [interpreter.divide(row, rows[index]) for row, index in zip(rows, representatives)]

        # All the ties must follow from those that become coordinates, offsets included.
        base = self.orbit.build_vector(self.base_count).evaluate_entries(interpreter)
        offsets = map(interpreter.divide, base, map(base.__getitem__, representatives))
        affine_ties = [
            tie | {dimension + atom: exponent for atom, exponent in offset.items()}
            for tie, offset in zip(ties, offsets)
        ]
        if _compute_rank(affine_ties) > _compute_rank(ties):
            return False

        conserved = []
        for row, change in zip(rows, changes.rows):
            divisors = [
                interpreter.pow_int(rows[changes.pivots[axis]], -exponent)
                for axis, exponent in change.items()
            ]
            conserved.append(interpreter.product([row, *divisors]))
        unit_vectors: list[ExponentVector] = [{axis: fmpq(1)} for axis in range(dimension)]
        functionals = ties + conserved + unit_vectors  # candidates for w, c and z, in that order
        chosen = ExponentSubspace.from_spanning_vectors(functionals).pivots
        self._ties = [(index, representatives[index]) for index in chosen if index < len(ties)]
        first_free_axis = sum(index < len(ties) + len(conserved) for index in chosen)
        self._free_axes = range(first_free_axis, dimension)
        entries = [functionals[index].get(axis, 0) for index in chosen for axis in range(dimension)]
        basis_change = fmpq_mat(dimension, dimension, entries)
        self._from_pivots, self._to_pivots = arb_mat(basis_change), arb_mat(basis_change.inv())
        return bool(self._ties)

    def verify_convergence(self, count: int) -> bool:
        """Return whether the levels from `count` on are proved to converge within a box."""
        level, next_level = self.orbit.enclose_levels([count, count + 1], ctx.prec)
        point = [level[pivot].log() for pivot in self.pivots]
        pivot_changes = [(next_level[pivot] / level[pivot]).log() for pivot in self.pivots]
        changes = self._from_pivots * make_column(pivot_changes)
        deviation = [(level[left] / level[right]).log() for left, right in self._ties]  # u₀
        deviation += [changes[axis, 0] for axis in self._free_axes]
        radius = None
        for _ in range(MAX_BOX_ATTEMPTS):
            pivot_radius = bound_matrix_norm(self._to_pivots) * (0 if radius is None else radius)
            box = [value + pivot_radius * UNIT_BALL for value in point]
            bounds = self.build_level(box, with_gradients=True)
            image = self.apply_step(bounds)
            if image is None:
                return False
            jacobian, _ = self.extract_jacobian(image)
            decay, drift = self._split_jacobian(self._from_pivots * jacobian * self._to_pivots)
            power_bounds = bound_matrix_powers(decay)  # hypothesis 3
            if power_bounds is None:
                return False
            total_deviation = power_bounds.total * bound_vector_norm(deviation)
            max_distance = (bound_matrix_norm(drift) + 1) * total_deviation
            if radius is not None and max_distance < radius:  # hypothesis 4
                total_change = _sum_changes(decay, drift, deviation, total_deviation)
                offsets = (self._to_pivots * total_change).entries()
                self._limit = [value + offset for value, offset in zip(point, offsets)]
                self._count = count
                if not self.tail_bounds:  # the first box covers the most levels
                    self.tail_bounds = bounds
                return True
            radius = (2 * max_distance).upper() + arb(2) ** -ctx.prec
        return False

    def _split_jacobian(self, jacobian: arb_mat) -> tuple[arb_mat, arb_mat]:
        """Return A and D of hypothesis 2, given the Jacobian in the coordinates (w, c, z)."""
        tie_count, free_axes, rows = len(self._ties), self._free_axes, jacobian.tolist()
        drift = arb_mat(len(rows), tie_count + len(free_axes))
        for row in range(free_axes.start):
            for column in range(tie_count):
                drift[row, column] = rows[row][column] - int(row == column)
        for column, row in enumerate(free_axes, tie_count):
            drift[row, column] = 1
        tie_rows = [row[:tie_count] + [arb()] * len(free_axes) for row in rows[:tie_count]]
        free_rows = (jacobian * drift).tolist()[free_axes.start :]
        return arb_mat(tie_rows + free_rows), drift

    def enclose_limit(self) -> list[arb]:
        """Return the limit of each entry. More digits need a deeper level."""
        target_bits = ctx.prec - _GUARD_BITS
        with working_precision(max(ctx.prec, PROOF_PRECISION)):
            while True:
                error = bound_vector_norm([value.rad() for value in self._limit])
                bits = -float(error.log()) / _NATS_PER_BIT
                if not bits < target_bits:
                    break
                growth = (target_bits + _TARGET_BITS_OFFSET) / (max(bits, 0) + _CURRENT_BITS_OFFSET)
                if not self.verify_convergence(int(self._count * growth)):
                    break
            return [entry.ball for entry in self.build_level(self._limit)]


def _sum_changes(
    decay: arb_mat, drift: arb_mat, deviation: Sequence[arb], total_deviation: arb
) -> arb_mat:
    """Enclose Σ D·u over all later levels, given u₀ and a bound on Σ |u|."""
    decay_error = bound_matrix_norm(decay - decay.mid()) * total_deviation * UNIT_BALL
    drift_error = bound_matrix_norm(drift - drift.mid()) * total_deviation * UNIT_BALL
    geometric_sum = (make_identity(len(deviation)) - decay.mid()).inv()
    change = drift.mid() * geometric_sum * make_column([value + decay_error for value in deviation])
    return make_column([value + drift_error for value in change.entries()])
