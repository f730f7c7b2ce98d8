"""Profile likelihoods: the lowest loss at each value of one parameter, with the others refitted."""

from collections.abc import Iterable
from functools import cached_property
from math import copysign, inf

from exactrsa.fitting.arrays.optional_imports import import_numeric_module
from exactrsa.fitting.coordinates import EDGE, Point
from exactrsa.fitting.search import (
    SAME_OPTIMUM_DISTANCE,
    SCAN,
    Candidate,
    Search,
    is_tied,
    replace_coordinate,
    select_best,
)
from exactrsa.fitting.surface import compute_tolerance

# Distances, in coordinates.
_FIRST_STEPS = (0.02, 0.1, 0.3)  # from the optimum, before the grid of a scan
_BRACKET_WIDTH = 0.5  # the longest step that may bracket an end, so that refits start nearby
_CHECK_STEPS = (1e-4, 0.05)  # beyond an end, where the profile must be above the cutoff too
ROOT_TOLERANCE = 1e-8  # of an end: far below the five digits that are printed
_CONSTRAINT_PROBE = 1e-9  # a move that tests whether the margin of a constraint limits a refit
_NARROW_VALLEY = 3  # beyond this, as for α = 20, a valley can be too narrow for a refit to follow
_PLATEAU_SPACING = 1.5  # between the samples that show convergence: 1/α falls by 78% over it
_PLATEAU_START = 7  # 1,000 scales: a profile that is flat before this may still rise
NEAR_END = 10  # coordinates beyond this are within 1e-4 scales of an end of the range

# Differences of loss.
SIGNIFICANT_LOSS = 1e-3  # more than the error of a converged descent, by a wide margin
_RESTART_GAIN = 0.01  # a fit this much better restarts the profiles at once
_MAX_JUMP = 0.1  # a profile that changes this much within the root tolerance is discontinuous
_MAX_EXCESS = 15  # sampling stops this far above the cutoff
_FLAT_RISE = 1e-5  # a smaller rise between two refits far out is their convergence error

_MAX_ATTEMPT_COUNT = 4  # crossings that may fail their check before an end is not found


class Profile:
    """The profile of the parameter at `index`. A sample is accepted if it is within the cutoff.

    `low` and `high` are the interval's coordinates: ±EDGE if it is open, None if not found.
    """

    def __init__(self, search: Search, index: int, optima: list[Candidate], rise: float) -> None:
        """`optima` has the best first. The interval is where the loss is within `rise` of it."""
        self._search, self.index, self.best = search, index, optima[0]
        self._cutoff = self.best.loss + rise
        self._has_other_parameters = len(self.best.point) > 1
        self._samples: dict[float, Candidate] = {}
        for optimum in optima:
            if optimum.loss <= self._cutoff:
                self._add_sample(optimum)
        for side in (-1, 1):
            self._sample_outward(side)
        self._update_interval()

    def _update_interval(self) -> None:
        self.low, self.high = self._find_end(-1), self._find_end(1)
        for z in self._list_gap_coordinates():  # its refit may have followed a worse valley
            self._refit_at(z)

    def widen_interval(self) -> bool:
        """Add each accepted point visited outside the interval. Return whether there was one."""
        accepted = self._list_accepted()
        low = min(accepted) if self.low is None else min(self.low, *accepted)
        high = max(accepted) if self.high is None else max(self.high, *accepted)
        missed = [
            Candidate(loss, point)
            for point, loss in self._search.visited.items()
            if loss < self._cutoff - SIGNIFICANT_LOSS and not low <= point[self.index] <= high
        ]
        for candidate in missed:
            self._add_sample(candidate)
        if missed:
            self._update_interval()
        return bool(missed)

    def _add_sample(self, candidate: Candidate) -> Candidate:
        coordinate = candidate.point[self.index]
        self._samples[coordinate] = min(candidate, self._samples.get(coordinate, candidate))
        return self._samples[coordinate]

    def _choose_start(self, sampled: Iterable[float], coordinate: float) -> Point:
        """Return the best of the two nearest samples and their linear extrapolation."""
        nearest = sorted(sampled, key=lambda z: abs(z - coordinate))[:2]
        starts = [
            replace_coordinate(self._samples[z].point, self.index, coordinate) for z in nearest
        ]
        spacing = nearest[0] - nearest[-1]
        if abs(spacing) > 100 * ROOT_TOLERANCE:
            ratio = (coordinate - nearest[0]) / spacing
            extrapolated = (a + ratio * (a - b) for a, b in zip(*starts))
            starts.append(tuple(max(-EDGE, min(z, EDGE)) for z in extrapolated))
        return min(self._search.evaluate_points(starts), key=lambda start: start.loss).point

    def _refit_at(self, coordinate: float, retry_above: float = inf) -> Candidate:
        """Descend from a neighbour, and from more starts if the loss stays over `retry_above`."""
        search, index = self._search, self.index
        accepted = self._list_accepted()
        result = search.descend_from(self._choose_start(accepted, coordinate), index)
        if result.loss > retry_above:
            starts = [replace_coordinate(search.centre, index, coordinate)]
            if len(accepted) < len(self._samples):
                starts.insert(0, self._choose_start(self._samples, coordinate))
            retries = search.descend_all(starts, [index] * len(starts))
            result = search.improve_by_scans(select_best([result, *retries]), index)
        return self._add_sample(result)

    def _sample_outward(self, side: int) -> None:
        origin = side * self.best.point[self.index]
        first_steps = [origin + step for step in _FIRST_STEPS if origin + step < EDGE]
        grid = [z for z in SCAN if z > origin + _FIRST_STEPS[-1] or z == EDGE]
        for z in first_steps + grid:
            # The first step retries on any rise, since a tie there makes the optimum non-unique.
            retry_above = self.best.loss if z in first_steps[:1] else self._cutoff
            if self._refit_at(side * z, retry_above).loss > self._cutoff + _MAX_EXCESS:
                break

    def _find_end(self, side: int) -> float | None:
        """Return where the profile last crosses the cutoff, ±EDGE if it never does, or None."""
        attempt_count = 0
        while attempt_count < _MAX_ATTEMPT_COUNT:
            inner = max(side * z for z in self._list_accepted())
            if inner == EDGE or self._has_plateau(side, requires_valley=True):
                return side * EDGE
            outer = min(inner + _BRACKET_WIDTH, EDGE)
            if self._refit_at(side * outer, self._cutoff).loss <= self._cutoff:
                continue
            find_root = import_numeric_module("scipy.optimize").brentq
            end = find_root(self._compute_excess, side * inner, side * outer, xtol=ROOT_TOLERANCE)
            beyond = (side * min(side * end + step, EDGE) for step in _CHECK_STEPS)
            threshold = self._cutoff - _FLAT_RISE / 10
            if all(self._refit_at(z, self._cutoff).loss > threshold for z in beyond):
                if self._verify_crossing(end):
                    return end
                break
            attempt_count += 1
        return side * EDGE if self._has_plateau(side, requires_valley=False) else None

    def _has_plateau(self, side: int, requires_valley: bool) -> bool:
        """Return whether the profile converges below the cutoff towards an end of the range.

        Along a valley, where the other parameters keep changing, a higher loss further out shows
        only that the valley is too narrow to follow. Without one, a verified crossing prevails.
        """
        start = max(_PLATEAU_START, min(side * self.best.point[self.index], NEAR_END))
        accepted = sorted(side * z for z in self._list_accepted())
        spaced = accepted[:1]
        for z in accepted:
            if z >= spaced[-1] + _PLATEAU_SPACING:
                spaced.append(z)
        samples = [self._samples[side * z] for z in spaced]
        for z, first, second, third in zip(spaced[2:], samples, samples[1:], samples[2:]):
            if z < start:
                continue
            rise, previous_rise = third.loss - second.loss, abs(second.loss - first.loss)
            margin = self._cutoff - third.loss
            if rise < min(previous_rise / 2, margin / 10) + _FLAT_RISE:
                (without_refit,) = self._search.evaluate_line(second.point, self.index, [side * z])
                if not requires_valley or without_refit.loss > third.loss + SIGNIFICANT_LOSS:
                    return True
        return False

    def _verify_crossing(self, end: float) -> bool:
        """Return whether the loss reaches the cutoff at `end` through no failure of the search."""
        search = self._search
        nearby = [each for z, each in self._samples.items() if abs(z - end) < 10 * ROOT_TOLERANCE]
        lowest, highest = min(nearby), max(nearby)
        if highest.loss == inf:  # the end of the feasible range, unless the evaluation failed
            return bool(search.find_active_constraints(lowest.point))
        if not self._has_other_parameters:
            return True
        if lowest.loss < self._cutoff - _MAX_JUMP and highest.loss > self._cutoff:
            # A valley has become too narrow to follow. That is a true end only if this parameter
            # converges while another diverges, as a cost does to a utility difference as α → ∞.
            return abs(end) < _NARROW_VALLEY and max(map(abs, lowest.point)) > NEAR_END
        loss, point = min(nearby, key=lambda each: abs(each.point[self.index] - end))
        is_constrained = bool(search.find_active_constraints(point))
        if point in search.unconverged and (abs(end) > _NARROW_VALLEY or is_constrained):
            return False
        # The refit must not be limited by EDGE or by the margin of a constraint. With noise ε, a
        # false utterance has odds of ε^α, so α → 0 needs a smaller ε than any EDGE allows.
        others = [(index, z) for index, z in enumerate(point) if index != self.index]
        moves = [(i, z - copysign(1, z)) for i, z in others if abs(z) > 2 * NEAR_END]
        if is_constrained:
            moves += [(i, z + side * _CONSTRAINT_PROBE) for i, z in others for side in (-1, 1)]
        probes = search.evaluate_points(replace_coordinate(point, *move) for move in moves)
        return not any(loss + SIGNIFICANT_LOSS < probe.loss < inf for probe in probes)

    def _compute_excess(self, coordinate: float) -> float:
        sample = self._samples.get(coordinate)
        if sample is None:
            sample = self._refit_at(coordinate)
        return min(sample.loss - self._cutoff, _MAX_EXCESS)

    def _list_accepted(self) -> list[float]:
        """Return the sampled coordinates whose loss is within the cutoff."""
        return [z for z, sample in self._samples.items() if sample.loss <= self._cutoff]

    @property
    def nearest_rejected(self) -> list[Candidate]:
        """The rejected sample that is nearest to each end that was found."""
        sampled = sorted(self._samples)
        below = [z for z in sampled if self.low is not None and z < self.low]
        above = [z for z in sampled if self.high is not None and z > self.high]
        return [self._samples[z] for z in below[-1:] + above[:1]]

    @property
    def boundary_side(self) -> int | None:
        """−1 or 1 if the fit is best at the lower or upper end of the range."""
        tied = self.tied_coordinates
        sides = [side for side in (-1, 1) if side * EDGE in tied]
        if len(sides) == 1 and not self.is_compensated:
            return sides[0]
        if not self._has_other_parameters:
            return None
        # Along a ridge, as in α → 0 with α × cost constant, the search may stop short of the end.
        side = 1 if tied[0] > 0 else -1
        distances = [side * z for z in tied]
        if min(distances) <= 2 * _NARROW_VALLEY:
            return None
        has_crossing = (self.high if side > 0 else self.low) not in (None, side * EDGE)
        is_end_unresolved = not has_crossing and side * EDGE not in self._list_accepted()
        is_ridge = max(distances) > 2 * NEAR_END or is_end_unresolved
        return side if is_ridge and not self._has_parabolic_minimum() else None

    def _has_parabolic_minimum(self) -> bool:
        """Return whether the profile rises alike on both sides, unlike where a refit failed."""
        loss, point = self.best
        samples = [self._samples.get(point[self.index] + s * _FIRST_STEPS[1]) for s in (-1, 1)]
        rises = [sample.loss - loss if sample else 0 for sample in samples]
        return _FLAT_RISE < max(rises) < 2 * min(rises)

    def _list_gap_coordinates(self) -> list[float]:
        accepted = [z for z in self._list_accepted() if abs(z) < 2 * _NARROW_VALLEY]
        low, high = min(accepted, default=0), max(accepted, default=0)
        threshold = self._cutoff + SIGNIFICANT_LOSS
        return [
            z for z, (loss, _) in self._samples.items() if low < z < high and threshold < loss < inf
        ]

    @property
    def has_gap(self) -> bool:
        """Whether some values inside the interval are rejected."""
        return bool(self._list_gap_coordinates())

    @property
    def tied_coordinates(self) -> list[float]:
        """The coordinates that fit as well as the best."""
        return [z for z, sample in self._samples.items() if is_tied(sample, self.best)]

    @property
    def has_single_optimum(self) -> bool:
        """Whether the ties are the bottom of one valley, which near an end is wide."""
        tied, accepted = self.tied_coordinates, self._list_accepted()
        spread = max(tied) - min(tied)
        if spread <= SAME_OPTIMUM_DISTANCE:
            return True
        return spread < min(1, (max(accepted) - min(accepted)) / 10) and not self.is_compensated

    @cached_property
    def is_compensated(self) -> bool:
        """Whether a value away from the ends fits as well as the best, if others change too."""
        loss, point = self.best
        moved = [
            z
            for z in self.tied_coordinates
            if abs(z) < NEAR_END and abs(z - point[self.index]) > SAME_OPTIMUM_DISTANCE
        ]
        line = self._search.evaluate_line(point, self.index, moved)
        return any(sample.loss > loss + SIGNIFICANT_LOSS for sample in line)


def compute_profiles(search: Search, optima: list[Candidate], rise: float) -> list[Profile]:
    """Return each parameter's profile around the best point that any of them evaluates."""
    optima, size = list(optima), len(search.centre)
    profiles: list[Profile] = []
    if size == 0:
        return profiles
    while True:
        if len(profiles) < size:
            profiles.append(Profile(search, len(profiles), optima, rise))
        elif not any(profile.widen_interval() for profile in profiles):
            rejected = [sample for profile in profiles for sample in profile.nearest_rejected]
            if search.verify_candidates([optima[0], *rejected]):
                return profiles
            optima, profiles = search.find_optima(), []
        lowest = min(Candidate(loss, point) for point, loss in search.visited.items())
        # Along a ridge each profile gains a little, so small gains wait for the last profile.
        required_gain = 0 if len(profiles) == size else _RESTART_GAIN
        if lowest.loss < optima[0].loss - max(required_gain, compute_tolerance(lowest.loss)):
            optima.insert(0, search.improve_by_scans(search.descend_from(lowest.point)))
            profiles.clear()
