"""The optimum in a range whose losses all tie: a narrow range, or one where the loss saturates."""

from collections.abc import Sequence
from itertools import compress, pairwise

import numpy

from exactrsa.arithmetic.balls import working_precision
from exactrsa.core.budget import attempt_within
from exactrsa.fitting.arrays.operations import Array
from exactrsa.fitting.coordinates import EDGE, Point
from exactrsa.fitting.search import SCAN, Candidate, Search, is_tied

_MAX_RELATIVE_WIDTH = 0.03  # of a parameter's magnitude: the loss is then nearly quadratic
_MAX_VARIATION = 0.01  # in loss across the range, above which comparing losses is reliable
_DIFFERENCE_STEP = 1e-4  # in coordinates: the central-difference step for the other parameters
_MIN_CURVATURE = 1e-4  # another parameter with less is at an end, or has no effect
_RELATIVE_ERROR = 1e-5  # bounds the differencing error of a curvature or a reduced gradient
_MIN_GRADIENT = 1e-7  # in loss per magnitude: the tolerance of a tie, over a range of that width
_MIN_SENSITIVITY = 1e-3  # in coordinates per magnitude: less is differencing error
_ITERATION_COUNT = 12  # of Newton's method, each of which gains two digits or more
_SATURATED_BITS = 8192  # resolves odds of 2^α up to about α = 8,000
_SATURATED_WORK_LIMIT = 2  # for that comparison, which is optional


def find_saturated_end(search: Search, best: Candidate) -> Candidate | None:
    """Return the end towards which the loss falls, if its one parameter's values all tie.

    Perfect data with α > 100 have losses that differ by under 2^−100, which only balls resolve.
    With more parameters, such a difference could be the convergence error of another one.
    """
    if len(best.point) != 1:
        return None
    line = search.evaluate_line(best.point, 0, SCAN)
    if not all(is_tied(sample, best) for sample in line):
        return None
    with attempt_within(_SATURATED_WORK_LIMIT), working_precision(_SATURATED_BITS):
        (losses,) = search.surface.enclose_losses(numpy.array(SCAN)[:, None])
        if not all(loss.is_finite() for loss in losses):
            return None
        # A comparison of balls is false if they overlap.
        has_rise = any(left < right for left, right in pairwise(losses))
        has_fall = any(left > right for left, right in pairwise(losses))
        if has_rise != has_fall:
            return line[0] if has_rise else line[-1]
    return None


def find_narrow_parameters(
    search: Search, best: Candidate, magnitudes: Sequence[float]
) -> dict[int, float]:
    """Return {index: magnitude} for each parameter whose range is too narrow to compare losses."""
    narrow = {}
    for index, (low, high) in enumerate(search.surface.intervals):
        if high - low < _MAX_RELATIVE_WIDTH * magnitudes[index]:
            ends = search.evaluate_line(best.point, index, (-EDGE, EDGE))
            if max(ends).loss < best.loss + _MAX_VARIATION:
                narrow[index] = magnitudes[index]
    return narrow


def _compute_newton_step(gradient: Array, hessian: Array, noise: Array) -> tuple[Array, bool]:
    """Return the step, and whether each curvature exceeds `noise`, to which it is clamped."""
    noise_units = numpy.sqrt(noise)
    scaled = hessian / noise_units / noise_units[:, None]
    curvatures, axes = numpy.linalg.eigh((scaled + scaled.T) / 2)
    axes = axes / noise_units[:, None]
    step = -axes @ (axes.T @ gradient / numpy.maximum(curvatures, 1))
    return step, bool((curvatures > 1).all())


def solve_narrow_parameters(
    search: Search, best: Candidate, magnitudes: dict[int, float]
) -> tuple[Candidate, dict[int, float | None]]:
    """Return the refined optimum, and {index: coordinate}, with None where another offsets it.

    This is a projected Newton method, with the other parameters eliminated by their Schur
    complement. A narrow parameter is measured in its magnitude, and another in its coordinate.
    """
    surface, narrow = search.surface, list(magnitudes)
    if not narrow or search.find_active_constraints(best.point):
        return best, {}
    units = numpy.array(list(magnitudes.values()))
    lows, highs = numpy.array([surface.intervals[index] for index in narrow], float).T / units

    def evaluate_gradients(points: Array) -> tuple[Array, Array]:
        values, derivatives = surface.coordinates.transform_points(points)
        variables, gradients = points.copy(), surface.compute_losses_and_gradients(points)[1]
        variables[:, narrow] = values[narrow].T / units
        gradients[:, narrow] *= units / derivatives[narrow].T
        return variables, gradients

    # One Hessian serves the whole range. It is differenced around the centre.
    point = numpy.array(best.point)
    point[narrow] = 0
    offsets = numpy.diag([1 if i in narrow else _DIFFERENCE_STEP for i in range(len(point))])
    above, gradients_above = evaluate_gradients(point + offsets)
    below, gradients_below = evaluate_gradients(point - offsets)
    hessian = (gradients_above - gradients_below) / (above - below).diagonal()[:, None]
    if not numpy.isfinite(hessian).all():
        return best, {}
    others = [i for i in range(len(point)) if i not in narrow and hessian[i, i] > _MIN_CURVATURE]
    inverse = numpy.linalg.pinv(hessian[numpy.ix_(others, others)], _RELATIVE_ERROR)
    coupling, direct = hessian[numpy.ix_(others, narrow)], hessian[numpy.ix_(narrow, narrow)]
    reduced_hessian = direct - coupling.T @ inverse @ coupling
    noise = _RELATIVE_ERROR * abs(direct.diagonal()) + _MIN_GRADIENT

    for _ in range(_ITERATION_COUNT):
        (variables,), (gradient,) = evaluate_gradients(point[None])
        reduced_gradient = gradient[narrow] - coupling.T @ inverse @ gradient[others]
        is_active = (abs(point[narrow]) == EDGE) & (point[narrow] * reduced_gradient < 0)
        free = numpy.flatnonzero(~is_active)
        steps = numpy.zeros(len(narrow))
        steps[free], is_positive_definite = _compute_newton_step(
            reduced_gradient[free], reduced_hessian[numpy.ix_(free, free)], noise[free]
        )
        targets = variables[narrow] + steps
        moves = targets.clip(lows, highs) - variables[narrow]
        point[others] -= inverse @ (gradient[others] + coupling @ moves)
        for index, value in compress(zip(narrow, targets * units), ~is_active):
            point[index] = surface.coordinates.axes[index].compute_coordinate(value)

    refined: Point = tuple(point.clip(-EDGE, EDGE).tolist())
    (result,) = search.evaluate_points([refined])
    if not is_tied(result, best):
        return best, {}
    is_identified = is_active & (abs(reduced_gradient) > _MIN_GRADIENT)
    is_stationary = abs(steps) <= _RELATIVE_ERROR * (highs - lows) + 100 * numpy.spacing(abs(highs))
    if is_positive_definite and is_stationary.all() and (is_identified == is_active).all():
        return result, {index: refined[index] for index in narrow}
    # Only the parameters that the gradient holds at an end are located.
    located: dict[int, float | None] = {i: refined[i] for i in compress(narrow, is_identified)}
    sensitivities = abs(inverse @ coupling[:, ~is_identified]).max(1, initial=0)
    offsetting = list(compress(others, sensitivities > _MIN_SENSITIVITY))
    if offsetting:
        located |= dict.fromkeys([*offsetting, *compress(narrow, ~is_identified)])
    return result, located
