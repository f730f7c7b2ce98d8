"""Newton's method in a trust region, from many starts at once.

For a small model a batch of points costs little more than one, which SciPy's optimisers cannot use.
"""

from math import inf

import numpy

from exactrsa.fitting.arrays.operations import Array
from exactrsa.fitting.coordinates import EDGE
from exactrsa.fitting.surface import Surface, compute_tolerance

_DIFFERENCE_STEP = 2.0**-22  # in coordinates: the finite-difference step of a second derivative
_MARGIN = 1e-11  # the slack that a descent keeps, well above the constraints' rounding error
_MAX_RADIUS = 8.0  # in coordinates, so that one step cannot cross the whole range
_ROUGH_GAIN = 1e-3  # in loss: where a rough descent stops, since it only ranks the starts
_MAX_STEP_COUNT = 80  # plus 5 for each parameter: enough to reach EDGE at 1/2 per step
_PRUNING_PERIOD = 10  # steps over which a descent must make progress
_MAX_RESTORATION_COUNT = 30  # steps towards feasibility, which can cross the range
_MAX_RESTORATION_MOVE = 2.0  # in coordinates: a linearized constraint is unreliable beyond this
_MIN_RADIUS = 1e-13  # in coordinates: a shorter step is lost in rounding
_MIN_GRADIENT = 1e-10  # a floor that keeps the metric finite where the loss is flat
_SHORT_STEP_COUNT = 4  # the first steps are not extended, or they may jump onto a plateau
_MIN_CONCAVITY = 0.01  # in loss per squared coordinate: less may be differencing error on a ridge
_POWELL_THRESHOLD = 0.2  # the least fraction of the expected curvature that BFGS accepts
_MAX_DIFFERENCING_ERROR = 1e-6  # in loss: with more, a valley's gradient cannot be resolved


def compute_quadratic_model(
    surface: Surface, points: Array, free: Array, multipliers: Array | None = None
) -> tuple[Array, Array, Array]:
    """Return the loss, gradient and Hessian at each point.

    The Hessian is differenced along the `free` coordinates. With `multipliers`, it is the
    Lagrangian's.
    """
    point_count, size = points.shape
    rows, axes = numpy.nonzero(free)
    offsets = numpy.eye(size)[axes] * _DIFFERENCE_STEP
    if surface.constraints:
        offsets[~surface.is_feasible(points[rows] + offsets)] *= -1
    batch = numpy.concatenate([points, points[rows] + offsets])
    losses, gradients = surface.compute_losses_and_gradients(batch, point_count)
    lagrangian_gradients = gradients
    if multipliers is not None and multipliers.any():
        weights = numpy.concatenate([multipliers, multipliers[rows]])
        lagrangian_gradients = gradients - surface.compute_constraint_gradient(batch, weights)
    changes = lagrangian_gradients[point_count:] - lagrangian_gradients[rows]
    quotients = changes / offsets.sum(1, keepdims=True)
    hessians = numpy.zeros((point_count, size, size))
    hessians[rows, axes] = numpy.where(losses[point_count:, None] < inf, quotients, 0)
    hessians = (hessians + _transpose_matrices(hessians)) / 2
    return losses[:point_count], gradients[:point_count], hessians


def _transpose_matrices(matrices: Array) -> Array:
    return matrices.swapaxes(1, 2)


def _apply_matrices(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


def _linearize_constraints(surface: Surface, points: Array) -> tuple[Array, Array]:
    """Return each point's slacks, and a matrix whose columns are the constraints' gradients."""
    point_count, size = points.shape
    offsets = numpy.eye(1 + size, size, -1) * _DIFFERENCE_STEP  # the first row is the point itself
    batch = (points[:, None] + offsets).reshape(-1, size)
    slacks = surface.compute_slacks(batch).reshape(point_count, 1 + size, -1)
    normals = (slacks[:, 1:] - slacks[:, :1]) / _DIFFERENCE_STEP
    return slacks[:, 0], numpy.where(numpy.isfinite(normals), normals, 0)


def _project_onto_constraints(
    normals: Array, metric: Array, slacks: Array, is_active: Array
) -> tuple[Array, Array]:
    """Return the least move that puts the active constraints at the margin, and its multipliers."""
    columns, multipliers = is_active.any(0), numpy.zeros_like(slacks)
    normals = (normals * is_active[:, None])[..., columns]
    gaps = numpy.nan_to_num(numpy.where(is_active, _MARGIN - slacks, 0), posinf=0)[:, columns]
    directions = metric @ normals
    inverse = numpy.linalg.pinv(_transpose_matrices(normals) @ directions)
    multipliers[:, columns] = _apply_matrices(inverse, gaps)
    return _apply_matrices(directions, multipliers[:, columns]), multipliers


def _restore_feasibility(surface: Surface, points: Array, metric: Array) -> Array:
    """Return nearby points that are inside the constraints, if any are found."""
    points = points.copy()
    if not surface.constraints:
        return points
    is_active = numpy.zeros((len(points), len(surface.constraints)), bool)
    for _ in range(_MAX_RESTORATION_COUNT):
        slacks = surface.compute_slacks(points)
        is_active |= ~(slacks > 0)  # which includes NaN
        rows = (is_active & (abs(slacks - _MARGIN) > _MARGIN / 2)).any(1)
        if not rows.any():
            break
        _, normals = _linearize_constraints(surface, points[rows])
        moves, _ = _project_onto_constraints(normals, metric[rows], slacks[rows], is_active[rows])
        moves /= numpy.maximum(abs(moves).max(1, keepdims=True) / _MAX_RESTORATION_MOVE, 1)
        points[rows] = (points[rows] + moves).clip(-EDGE, EDGE)
    return points


def _take_constrained_steps(
    surface: Surface, current: Array, steps: Array, metric: Array
) -> tuple[Array, Array]:
    """Return the feasible points after Newton's steps, and their Lagrange multipliers.

    This is sequential quadratic programming, with `metric` as the inverse of the curvature.
    """
    multipliers = numpy.zeros((len(current), len(surface.constraints)))
    if surface.constraints:
        slacks, normals = _linearize_constraints(surface, current)
        expected = slacks + _apply_matrices(_transpose_matrices(normals), steps)
        is_active = expected <= 0
        if is_active.any():
            _, multipliers = _project_onto_constraints(normals, metric, expected, is_active)
            is_active &= multipliers >= 0  # dual feasibility
            moves, multipliers = _project_onto_constraints(normals, metric, expected, is_active)
            steps = steps + moves
    return _restore_feasibility(surface, (current + steps).clip(-EDGE, EDGE), metric), multipliers


def _invert_hessians(
    gradients: Array, hessians: Array, free: Array, radii: Array, extends_concave_steps: bool
) -> Array:
    """Return inverses of the Hessians, modified so that each step descends within its radius.

    A negative curvature is negated. With `extends_concave_steps` it is taken as 0, so that the
    step along its axis is the full radius.
    """
    mask = free[:, None] & free[..., None]
    curvatures, axes = numpy.linalg.eigh(numpy.where(mask, hessians, 0))
    derivatives = abs(_apply_matrices(_transpose_matrices(axes), gradients * free))
    min_curvatures = numpy.maximum(derivatives, _MIN_GRADIENT) / radii[:, None]
    if extends_concave_steps:
        curvatures[curvatures < -_MIN_CONCAVITY] = 0
    curvatures = numpy.maximum(abs(curvatures), min_curvatures)
    return (axes / curvatures[:, None]) @ _transpose_matrices(axes) * mask


def _update_bfgs(hessians: Array, steps: Array, gradient_changes: Array) -> Array:
    """Return the BFGS estimate of the Hessian, with Powell's damping to keep it positive."""

    def compute_curvature(changes: Array) -> Array:
        return (steps * changes).sum(1, keepdims=True)

    def compute_rank_one_term(changes: Array) -> Array:
        return changes[:, None] * (changes / compute_curvature(changes))[..., None]

    expected_changes = _apply_matrices(hessians, steps)
    expected, observed = compute_curvature(expected_changes), compute_curvature(gradient_changes)
    damping = (1 - _POWELL_THRESHOLD) * expected / (expected - observed)
    damping = numpy.where(observed < _POWELL_THRESHOLD * expected, damping, 1)
    damped_changes = damping * gradient_changes + (1 - damping) * expected_changes
    updated = hessians + compute_rank_one_term(damped_changes)
    updated -= compute_rank_one_term(expected_changes)
    return numpy.where(numpy.isfinite(updated).all((1, 2), keepdims=True), updated, hessians)


def _update_radii(radii: Array, step_lengths: Array, is_successful: Array) -> Array:
    """Return trust radii of twice a successful step, or a third of an unsuccessful one."""
    longer = numpy.minimum(numpy.maximum(radii, 2 * step_lengths), _MAX_RADIUS)
    shorter = numpy.minimum(radii, step_lengths) / 3
    return numpy.where(is_successful, longer, shorter)


def _has_progressed(losses: Array, previous_losses: Array, lowest_loss: float) -> Array:
    """Return whether each loss fell by over 1% of its gap to `lowest_loss`."""
    required_gains = compute_tolerance(losses) / 10 + (losses - lowest_loss) / 100
    return previous_losses - losses > required_gains


def _is_in_narrow_valley(hessians: Array, free: Array) -> Array:
    """Return whether finite differences cannot resolve the gradient along each point's valley."""
    curvatures = abs(hessians * free[:, None] * free[..., None]).max((1, 2))
    return (curvatures * _DIFFERENCE_STEP**2 > _MAX_DIFFERENCING_ERROR) & (free.sum(1) > 1)


def run_descents(
    surface: Surface, starts: Array, free: Array, is_rough: bool = False
) -> tuple[Array, Array, Array]:
    """Return the loss and the point at which each descent ends, and whether that is a minimum.

    `free` masks the coordinates that each may change. A rough descent estimates the Hessian by
    BFGS, and stops early.
    """
    identity = numpy.eye(starts.shape[1])
    points = _restore_feasibility(surface, starts, identity * free[:, None])
    differenced = numpy.zeros_like(free) if is_rough else free
    losses, gradients, hessians = compute_quadratic_model(surface, points, differenced)
    if is_rough:
        hessians = identity * abs(gradients).max(1)[:, None, None]
    radii, previous_losses, is_converged = numpy.ones(len(points)), losses.copy(), losses == inf
    rows = numpy.flatnonzero((losses < inf) & free.any(1))  # of the descents still running
    for step_count in range(1, _MAX_STEP_COUNT + 5 * len(identity)):
        if not len(rows):
            break
        # Propose a step, in the coordinates that are not blocked at ±EDGE.
        current, old_gradients, old_radii = points[rows], gradients[rows], radii[rows]
        is_blocked = (abs(current) == EDGE) & (current * old_gradients <= 0)
        is_movable = free[rows] & ~is_blocked
        extends_concave_steps = step_count > _SHORT_STEP_COUNT
        metric = _invert_hessians(
            old_gradients, hessians[rows], is_movable, old_radii, extends_concave_steps
        )
        newton_steps = -_apply_matrices(metric, old_gradients)
        proposed, multipliers = _take_constrained_steps(surface, current, newton_steps, metric)
        steps = proposed - current
        new_losses, new_gradients, new_hessians = compute_quadratic_model(
            surface, proposed, differenced[rows], multipliers
        )
        if is_rough:
            new_hessians = _update_bfgs(hessians[rows], steps, new_gradients - old_gradients)
            hessians[rows] = new_hessians

        # Accept it if it lowers the loss. A last step may instead leave the loss unchanged.
        gains, predicted_gains = losses[rows] - new_losses, -(old_gradients * steps).sum(1)
        negligible_gains = compute_tolerance(losses[rows]) / 100
        is_last = abs(predicted_gains) < (_ROUGH_GAIN if is_rough else negligible_gains)
        is_better = gains > numpy.where(is_last, -negligible_gains, 0)
        accepted = rows[is_better]
        points[accepted], losses[accepted] = proposed[is_better], new_losses[is_better]
        gradients[accepted], hessians[accepted] = new_gradients[is_better], new_hessians[is_better]

        # A step that a constraint shortened counts as one of the full radius.
        step_lengths = numpy.where(multipliers.any(1), old_radii, abs(steps).max(1))
        is_successful = is_better & (gains > predicted_gains / 10)
        radii[rows] = _update_radii(old_radii, step_lengths, is_successful)
        is_converged[rows] = is_last
        rows = rows[~is_last & (radii[rows] > _MIN_RADIUS)]
        if step_count % _PRUNING_PERIOD == 0:
            has_progressed = _has_progressed(losses, previous_losses, surface.lowest_loss)
            rows = rows[has_progressed[rows] | (radii[rows] >= 1)]
            previous_losses = losses.copy()
    return losses, points, is_converged & ~_is_in_narrow_valley(hessians, free)
