"""A search in coordinates that suit the likelihood, whatever its units and ranges.

The first coordinates come from dimensional analysis. If the optimum is far from their origin, or
much narrower than their scale, they are centred on it and the search is repeated.
"""

from math import ceil, inf, log2

import numpy

from exactrsa.fitting.coordinates import EDGE, Axis, make_axis, make_initial_axis
from exactrsa.fitting.scales import Scales, estimate_scales
from exactrsa.fitting.search import Candidate, Search, is_tied, replace_coordinate
from exactrsa.fitting.surface import Surface, compute_tolerance

_MAX_PASS_COUNT = 4  # enough to move to a distant optimum, centre on it and magnify it
_DISTANT_COORDINATE = 5.0  # 150 scales, beyond which the grid of a scan is sparse
_NARROW_ERROR = 0.005  # a standard error, in coordinates, below the first step of a profile
_MAGNIFIED_ERROR = 0.1  # the standard error after rescaling, as for a few hundred responses
_MAX_ERROR = 2.0  # a parameter with a larger standard error may have no peak at all
_MIN_CORRELATION_EIGENVALUE = 1e-4  # a smaller one may be a ridge's 0, plus differencing error
_VALLEY_WIDTH = 1e-3  # in coordinates: across a narrower one, finite differences lose accuracy
_SCAN_BEYOND_EDGE = tuple(EDGE + 3.5 * step for step in range(1, 33))  # up to 1e60 scales
_CENTRAL_RADIUS = 2.0  # the variation of the loss is measured within this distance of 0
_MIN_VARIATION = 0.01  # in loss: with less, the tolerance of a tie hides the optimum's digits
_RELATIVE_ROUNDING_ERROR = 1e-10  # of the loss: a smaller variation may be rounding error
_UNDERFLOW_THRESHOLD = 1e-200  # a smaller variation needs a factor near the limit of floats
_MIN_GAIN_BEYOND_EDGE = 0.5  # in loss: a ridge that EDGE cuts off gains far less


def find_calibrated_optima(surface: Surface) -> tuple[Search, list[Candidate], Scales]:
    """Return the last search, its optima with the best first, and the parameters' scales."""
    defaults = [
        float(max(low, -high, min(1, high - low)))  # 1, or the nearest magnitude in the range
        for low, high in surface.intervals
    ]
    scales = estimate_scales(surface.tape, defaults)
    surface.set_axes(list(map(make_initial_axis, surface.intervals, scales.magnitudes)))
    search = Search(surface, scales.roots)
    optima = search.find_optima()
    for _ in range(_MAX_PASS_COUNT):
        best = optima[0]
        changes = _find_axes_beyond_edges(search, best)
        if not changes:
            changes = _find_axes_at_peak(search, best)
        if not changes:
            break
        axes = [changes.get(index, axis) for index, axis in enumerate(surface.coordinates.axes)]
        previous_values = [surface.coordinates.compute_values(each.point) for each in optima]
        surface.set_axes(axes)
        search = Search(surface, scales.roots)
        starts = [tuple(map(Axis.compute_coordinate, axes, values)) for values in previous_values]
        optima = search.find_optima(starts)
    return search, optima, scales


def compute_amplification(search: Search, best: Candidate) -> int:
    """Return the power of 2 that brings a very flat loss to the size of a usual log-likelihood.

    A sum of squares in a small unit would otherwise tie everywhere.
    """
    central_losses = (
        loss
        for point, loss in search.visited.items()
        if loss < inf and max(map(abs, point), default=0) <= _CENTRAL_RADIUS
    )
    variation = 0.0
    for loss in central_losses:
        variation = max(variation, loss - best.loss)
        if variation > _MIN_VARIATION:
            return 1
    if variation <= _RELATIVE_ROUNDING_ERROR * abs(best.loss) or variation < _UNDERFLOW_THRESHOLD:
        return 1
    return 2 ** ceil(-log2(variation))


def _centre_axis(surface: Surface, index: int, coordinate: float, magnification: float = 1) -> Axis:
    points = numpy.full((1, len(surface.names)), coordinate)
    values, derivatives = surface.coordinates.transform_points(points)
    scale = float(derivatives[index, 0]) / magnification
    return make_axis(surface.intervals[index], float(values[index, 0]), scale)


def _find_axes_beyond_edges(search: Search, best: Candidate) -> dict[int, Axis]:
    """Return a new axis for a parameter whose loss has a lower minimum beyond ±EDGE."""
    surface, size = search.surface, len(best.point)
    for index in range(size):
        for side, edge in zip((-1, 1), search.evaluate_line(best.point, index, (-EDGE, EDGE))):
            if not is_tied(edge, best):
                continue
            coordinates = side * numpy.array(_SCAN_BEYOND_EDGE)
            points = numpy.array([replace_coordinate(best.point, index, z) for z in coordinates])
            values = surface.coordinates.transform_points(points)[0]
            low, high = map(float, surface.intervals[index])
            is_inside = (low < values[index]) & (values[index] < high)
            # Floats are enough, since the next search verifies any gain.
            losses = surface.estimate_losses(points[is_inside]) if is_inside.any() else [inf]
            lowest = numpy.argmin(losses)
            if losses[lowest] < min(best.loss, losses[-1]) - _MIN_GAIN_BEYOND_EDGE:
                return {index: _centre_axis(surface, index, coordinates[lowest])}
    return {}


def _find_axes_at_peak(search: Search, best: Candidate) -> dict[int, Axis]:
    """Return a new axis for each parameter whose peak is distant or narrow."""
    hessian = search.compute_hessian(best.point)
    indices = numpy.flatnonzero(hessian.diagonal() > _MAX_ERROR**-2)
    if not len(indices):
        return {}
    is_distant = abs(numpy.array(best.point)[indices]) > _DISTANT_COORDINATE
    if is_distant.any() and best.point in search.unconverged:
        return _find_axes_across_valley(search, best)
    hessian = hessian[indices][:, indices]
    units = numpy.sqrt(hessian.diagonal())
    eigenvalues, axes = numpy.linalg.eigh(hessian / units / units[:, None])
    if eigenvalues[0] < _MIN_CORRELATION_EIGENVALUE:
        return {}
    errors = numpy.sqrt(axes**2 @ (1 / eigenvalues)) / units
    # A huge loss has a larger tolerance, and the peak must stay narrower than its ties.
    errors *= numpy.sqrt(compute_tolerance(best.loss) / compute_tolerance(0))
    changes = {}
    for index, error, is_far in zip(indices.tolist(), errors.tolist(), is_distant):
        if abs(best.point[index]) == EDGE:
            continue
        if error < _NARROW_ERROR or (is_far and error < _MAX_ERROR):
            magnification = max(_MAGNIFIED_ERROR / error, 1)
            changes[index] = _centre_axis(search.surface, index, best.point[index], magnification)
    return changes


def _find_axes_across_valley(search: Search, best: Candidate) -> dict[int, Axis]:
    """Return a finer axis for each parameter across which a valley is too narrow to follow.

    A valley such as α × cost = 1 converges on the origin. With the scale of the present cost
    it is nearly straight in the coordinates. Any other valley is centred on its present point.
    """
    surface, changes = search.surface, {}
    widths = abs(search.compute_hessian(best.point).diagonal()) ** -0.5
    for index, (z, width) in enumerate(zip(best.point, widths.tolist())):
        if width >= _VALLEY_WIDTH or abs(z) > _DISTANT_COORDINATE:
            continue
        if abs(z) < min(width / _VALLEY_WIDTH, _NARROW_ERROR):
            interval, origin, scale = surface.coordinates.axes[index]
            changes[index] = make_axis(interval, origin, scale * max(abs(z), width))
        else:
            changes[index] = _centre_axis(surface, index, z, _MAGNIFIED_ERROR / width)
    return changes
