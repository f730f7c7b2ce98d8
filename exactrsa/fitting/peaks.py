"""The fast check that an optimum is unique, which lets a fit defer its profiles."""

from math import copysign

import numpy

from exactrsa.fitting.search import (
    SAME_OPTIMUM_DISTANCE,
    SCAN,
    Candidate,
    Search,
    is_tied,
    replace_coordinate,
)
from exactrsa.fitting.surface import compute_tolerance

_INTERIOR_LIMIT = 7  # coordinates up to this are over 1e-3 scales from an end of the range
_PROBES = (0.25, 1.75, 3.5, _INTERIOR_LIMIT, 14.0)  # where a parameter is fixed, towards its end
_MIN_EIGENVALUE_RATIO = 1e-6  # a curvature this far below the largest may be differencing error
_COMPETING_EXCESS = 5  # in loss: a second local optimum this good suggests that there are more


def verify_peak(search: Search, optima: list[Candidate]) -> dict[int, float] | None:
    """Return {index: coordinate} if the first of `optima` is the only optimum, and else None.

    Each parameter must have positive curvature, or else go to one end independently of the rest.
    """
    best, point = optima[0], optima[0].point
    if point in search.unconverged:
        return None
    interior: dict[int, float] = {}  # {index: coordinate} for each interior peak
    at_edge: dict[int, float] = {}  # and for each best value at ±EDGE
    for index, z in enumerate(point):
        line = search.evaluate_line(point, index, SCAN)
        ends = [each.point[index] for each in (line[0], line[-1]) if is_tied(each, best)]
        if not is_tied(best, min(line)):
            return None
        if len(ends) == 1:
            at_edge[index] = ends[0]
        elif not ends and abs(z) <= _INTERIOR_LIMIT:
            interior[index] = z
        else:
            return None

    corner = tuple(at_edge.get(index, z) for index, z in enumerate(point))
    central = [replace_coordinate(corner, i, copysign(_PROBES[0], z)) for i, z in at_edge.items()]
    if any(is_tied(each, best) for each in search.evaluate_points(central)):
        return None  # at the others' ends, this parameter may have no effect

    def has_same_interior(candidate: Candidate) -> bool:
        return all(abs(candidate.point[i] - z) < SAME_OPTIMUM_DISTANCE for i, z in interior.items())

    def is_same_optimum(candidate: Candidate) -> bool:
        moves = (replace_coordinate(point, index, candidate.point[index]) for index in at_edge)
        is_separable = all(is_tied(each, best) for each in search.evaluate_points(moves))
        return is_separable and has_same_interior(candidate)

    # Refit with one parameter fixed at each probe.
    fixed = [(index, copysign(z, end)) for index, end in at_edge.items() for z in _PROBES]
    if search.find_active_constraints(point) or search.surface.tape.has_kinks:
        step = 2 * SAME_OPTIMUM_DISTANCE  # the Hessian is not valid here, so probe each side
        fixed += [(index, z + side * step) for index, z in interior.items() for side in (-1, 1)]
    elif interior and not _is_positive_definite(search, best, list(interior)):
        return None
    starts = [replace_coordinate(point, index, z) for index, z in fixed]
    probes = search.descend_all(starts, [index for index, _ in fixed]) if fixed else []
    ties = [each for each in (*probes, *optima) if is_tied(each, best)]
    outermost = [probe for (_, z), probe in zip(fixed, probes) if abs(z) == _PROBES[-1]]
    competing = [each for each in optima if _is_competing_optimum(search, each, best)]
    if all(map(is_same_optimum, ties)) and all(map(has_same_interior, outermost + competing)):
        return interior | at_edge
    return None


def _is_competing_optimum(search: Search, optimum: Candidate, best: Candidate) -> bool:
    """Return whether a local optimum is interior and nearly as good as `best`.

    It is always False for one parameter, since a scan finds all of its optima.
    """
    is_interior = len(optimum.point) > 1 and max(map(abs, optimum.point)) <= _INTERIOR_LIMIT
    is_converged = optimum.point not in search.unconverged
    return is_interior and is_converged and optimum.loss < best.loss + _COMPETING_EXCESS


def _is_positive_definite(search: Search, best: Candidate, indices: list[int]) -> bool:
    """Return whether the Hessian in `indices` is positive definite beyond its numerical error."""
    hessian = search.compute_hessian(best.point)[numpy.ix_(indices, indices)]
    eigenvalues = numpy.linalg.eigvalsh(hessian)
    # At this curvature, a step of SAME_OPTIMUM_DISTANCE costs ten times the tolerance.
    detectable = 20 * compute_tolerance(best.loss) / SAME_OPTIMUM_DISTANCE**2
    return eigenvalues[0] > max(_MIN_EIGENVALUE_RATIO * eigenvalues[-1], detectable)
