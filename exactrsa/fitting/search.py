"""The minimum of a loss: local descents from many starts, checked by a scan of each range."""

from collections.abc import Iterable, Sequence
from copy import copy
from math import inf
from random import Random
from typing import NamedTuple

import numpy

from exactrsa.core.cache import LRUCache
from exactrsa.core.graph import Node
from exactrsa.errors import ErrorHint, UndecidedError
from exactrsa.fitting.arrays.operations import Array
from exactrsa.fitting.arrays.optional_imports import import_numeric_module
from exactrsa.fitting.coordinates import EDGE, Point
from exactrsa.fitting.descent import compute_quadratic_model, run_descents
from exactrsa.fitting.surface import Surface, compute_tolerance

# The coordinates of a scan. They are densest near 0, where the model is most sensitive.
_SCAN_DISTANCES = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0, 7.0, 10.0, 14.0, 20.0, EDGE)
SCAN = sorted(side * size for side in (-1, 1) for size in _SCAN_DISTANCES)
_FINE_SCAN = sorted({*SCAN, *(z / 8 for z in range(-48, 49) if z)})
SAME_OPTIMUM_DISTANCE = 0.01  # coordinates this close are one optimum, found twice
_SAME_BASIN_DISTANCE = 0.05  # the same for rough descents, which stop early
_ACTIVE_SLACK = 1e-6  # a constraint with less slack is active
_CENTRE_OFFSET = 0.013  # off 0, where a user's formula may have a pole or a symmetry
_START_COUNT = 4  # descents from the best samples
_SAMPLES_PER_PARAMETER = 25  # random points from which the starts are chosen
_COSTLY_STEP_COUNT = 20_000  # tape steps per Hessian, above which descents are fewer and rough
_PROMISING_EXCESS = 3  # a rough descent that ends within this of the lowest loss is finished
_SAFE_DEPTH = 3  # up to this depth, rounding cannot move the recursion to another fixed point
_SAMPLE_SPREAD = 2  # in coordinates: the standard deviation of the random points
_SIMPLEX_TOLERANCE = 1e-8  # in coordinates: the size at which a simplex has converged
_CACHED_HESSIAN_COUNT = 4  # only those at the best points are used again


class Candidate(NamedTuple):
    loss: float
    point: Point


def replace_coordinate(point: Point, index: int, coordinate: float) -> Point:
    return (*point[:index], coordinate, *point[index + 1 :])


def _compute_distance(first: Point, second: Point) -> float:
    return max((abs(a - b) for a, b in zip(first, second)), default=0)


def is_tied(candidate: Candidate, best: Candidate) -> bool:
    """Return whether `candidate` fits at least as well as `best`, within the tolerance."""
    return candidate.loss <= best.loss + compute_tolerance(best.loss)


def select_best(candidates: Iterable[Candidate]) -> Candidate:
    """Return the first of the candidates that tie for the lowest loss."""
    candidates = list(candidates)
    loss = min(candidate.loss for candidate in candidates)
    return next(each for each in candidates if each.loss <= loss + compute_tolerance(loss) / 10)


class Search:
    """Minimises a surface in its present coordinates. `fixed` is an index that must not change."""

    def __init__(self, surface: Surface, roots: Sequence[Sequence[float]]) -> None:
        """`roots` has more values to scan for each parameter, where the loss may change fast."""
        self.surface, size = surface, len(surface.names)
        self.centre: Point = tuple(_CENTRE_OFFSET * (1 + index) for index in range(size))
        self.visited: dict[Point, float] = {}
        self.unconverged: set[Point] = set()  # the last points of descents that did not converge
        self._hessians = LRUCache(_CACHED_HESSIAN_COUNT)
        self._is_costly = size > 1 and surface.tape.row_count * size > _COSTLY_STEP_COUNT
        self._root_coordinates = [
            list(map(axis.compute_coordinate, values))
            for axis, values in zip(surface.coordinates.axes, roots)
        ]

    def fork(self) -> Search:
        """Return a copy whose further work leaves this search unchanged."""
        fork = copy(self)
        fork.surface, fork._hessians = copy(self.surface), LRUCache(_CACHED_HESSIAN_COUNT)
        fork.visited, fork.unconverged = dict(self.visited), set(self.unconverged)
        return fork

    def evaluate_points(self, points: Iterable[Point]) -> list[Candidate]:
        points = list(points)
        new_points = [point for point in dict.fromkeys(points) if point not in self.visited]
        if new_points:
            losses = self.surface.compute_losses(numpy.array(new_points))
            self.visited.update(zip(new_points, losses.tolist()))
        return [Candidate(self.visited[point], point) for point in points]

    def evaluate_line(
        self, point: Point, index: int, coordinates: Iterable[float]
    ) -> list[Candidate]:
        return self.evaluate_points(replace_coordinate(point, index, z) for z in coordinates)

    def compute_loss(self, point: Point) -> float:
        """Return the loss, which is infinite where the model has no value."""
        return self.evaluate_points([point])[0].loss

    def compute_hessian(self, point: Point) -> Array:
        def compute_differences() -> Array:
            points, free = numpy.array([point]), numpy.ones((1, len(point)), bool)
            _, _, hessians = compute_quadratic_model(self.surface, points, free)
            return hessians[0]

        return self._hessians.get_or_compute(point, compute_differences)

    def find_active_constraints(self, point: Point) -> list[Node]:
        slacks = self.surface.compute_slacks(numpy.array([point]))[0]
        constraints = self.surface.constraints
        return [node for node, slack in zip(constraints, slacks) if slack < _ACTIVE_SLACK]

    def verify_candidates(self, candidates: Sequence[Candidate]) -> bool:
        """Return whether balls agree. If not, clear the cache, so the next search is in balls."""
        losses, points = map(numpy.array, zip(*candidates))
        is_verified = self.surface.verify_losses(points, losses)
        if not is_verified:
            self.visited.clear()
        return is_verified

    def find_optima(self, extra_starts: Sequence[Point] = ()) -> list[Candidate]:
        """Return the results of descents from all over the domain, the best first."""
        starts = [*extra_starts, *self._choose_starts()]
        results = self.descend_all(starts, is_rough=self._is_costly)
        if self._is_costly:
            results = self.descend_all(_select_promising(results))
        best = self.improve_by_scans(select_best(results))
        if best.loss == inf:
            raise UndecidedError(
                "fit() found no values of the parameters at which the likelihood is defined.",
                ErrorHint.NARROW_RANGES,
            )
        checked = [best]
        if self.surface.depth > _SAFE_DEPTH:
            checked += self.evaluate_points([self.centre, *starts][:_START_COUNT])
        if not self.verify_candidates(checked):
            return self.find_optima(extra_starts)
        return [best, *results]

    def _choose_starts(self) -> list[Point]:
        size, random = len(self.centre), Random(0)
        if size == 1:
            return self._find_scan_minima()
        sample_count = _SAMPLES_PER_PARAMETER * size
        samples = (
            tuple(random.gauss(0, _SAMPLE_SPREAD) for _ in self.centre) for _ in range(sample_count)
        )
        ranked = [each.point for each in sorted(self.evaluate_points(samples))]
        # The best samples tend to share one basin, so some starts are of lower rank.
        stride = _START_COUNT * (size if self._is_costly else 1)
        others = ranked[_START_COUNT : sample_count // 2 : stride]
        return [self.centre, *ranked[:_START_COUNT], *others]

    def _find_scan_minima(self) -> list[Point]:
        """Return the best local minima on a fine grid of the only parameter."""
        grid = sorted({*_FINE_SCAN, *self._root_coordinates[0]})
        sentinel = Candidate(inf, ())
        line = [sentinel, *self.evaluate_line(self.centre, 0, grid), sentinel]
        minima = [
            sample
            for left, sample, right in zip(line, line[1:], line[2:])
            if left.loss > sample.loss <= right.loss
        ]
        if not minima:
            return [self.centre]
        return [each.point for each in sorted(minima)[: 2 * _START_COUNT]]

    def improve_by_scans(self, best: Candidate, fixed: int | None = None) -> Candidate:
        """Scan each parameter's whole range, and descend again while that finds a lower loss."""
        grids = {
            index: [*SCAN, *roots]
            for index, roots in enumerate(self._root_coordinates)
            if index != fixed
        }
        while True:
            lines = self.evaluate_points(
                replace_coordinate(best.point, index, z) for index in grids for z in grids[index]
            )
            lowest = select_best([best, *lines])
            if is_tied(best, lowest):
                return best
            best = self.descend_from(lowest.point, fixed)

    def descend_from(self, start: Point, fixed: int | None = None) -> Candidate:
        return self.descend_all([start], [fixed])[0]

    def descend_all(
        self, starts: Sequence[Point], fixed: Sequence[int | None] = (), is_rough: bool = False
    ) -> list[Candidate]:
        """Descend from each start. `fixed` is empty, or has each one's fixed index or None."""
        free = numpy.ones((len(starts), len(self.centre)), bool)
        for row, index in enumerate(fixed):
            if index is not None:
                free[row, index] = False
        if not free.any():
            return self.evaluate_points(starts)
        losses, points, is_converged = run_descents(
            self.surface, numpy.array(starts), free, is_rough
        )
        self.unconverged.update(map(tuple, points[~is_converged].tolist()))
        results = list(map(Candidate, losses.tolist(), map(tuple, points.tolist())))
        self.visited.update((point, loss) for loss, point in results)
        if self.surface.tape.has_kinks and not is_rough:
            return list(map(self._run_simplex, results, free))
        return results

    def _run_simplex(self, start: Candidate, free: Array) -> Candidate:
        """Continue by Nelder-Mead, as Newton's method stalls at a kink of abs(), Max or Min."""
        if free.sum() < 2 or not start.loss < self.surface.lowest_loss + _PROMISING_EXCESS:
            return start
        point = numpy.array(start.point)

        def compute_free_loss(coordinates: Array) -> float:
            point[free] = coordinates.clip(-EDGE, EDGE)
            return self.compute_loss(tuple(point.tolist()))

        simplex = point[free] + _SAME_BASIN_DISTANCE * numpy.eye(free.sum() + 1, free.sum(), -1)
        tolerance = compute_tolerance(start.loss) / 10
        options = {"initial_simplex": simplex, "xatol": _SIMPLEX_TOLERANCE, "fatol": tolerance}
        minimize = import_numeric_module("scipy.optimize").minimize
        result = minimize(compute_free_loss, simplex[0], method="Nelder-Mead", options=options)
        loss = compute_free_loss(result.x)
        return select_best([start, Candidate(loss, tuple(point.tolist()))])


def _select_promising(results: list[Candidate]) -> list[Point]:
    """Return one point from each basin that may contain the best fit."""
    distinct: list[Candidate] = []
    for result in sorted(results):
        distances = (_compute_distance(result.point, other.point) for other in distinct)
        if all(distance > _SAME_BASIN_DISTANCE for distance in distances):
            distinct.append(result)
    return [each.point for each in distinct if each.loss <= distinct[0].loss + _PROMISING_EXCESS]
