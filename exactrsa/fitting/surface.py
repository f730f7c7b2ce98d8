"""A loss as a function of search coordinates.

Floats evaluate it. Where their rounding error could matter, balls do, on the same tape.
"""

from collections.abc import Callable, Iterator, Sequence
from math import inf

import numpy
from flint import arb

from exactrsa.errors import ErrorHint, ModelError
from exactrsa.fitting.arrays.operations import Array
from exactrsa.fitting.arrays.recording import TapeRecorder
from exactrsa.fitting.arrays.tape import Tape, convert_to_balls
from exactrsa.fitting.coordinates import Axis, Coordinates, make_initial_axis
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation

_RELEVANT_EXCESS = 30  # a loss within this of the lowest can affect an estimate or an interval
_ABSOLUTE_TOLERANCE = 1e-7  # in loss: far below any difference of statistical interest
_RELATIVE_TOLERANCE = 1e-13  # of a loss: a few hundred times the spacing of floats
_ERROR_MARGIN = 4  # the factor by which a first-order estimate of rounding error may be low
_RELEVANT_ERROR_RATIO = 1e-5  # of a loss's excess over the lowest: it moves no end visibly
_IRRELEVANT_ERROR_RATIO = 0.5  # the same beyond _RELEVANT_EXCESS, where only the order matters


def compute_tolerance(loss: float | Array) -> Array:
    """Return the largest difference from `loss` that counts as a tie."""
    return _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * abs(loss)


class Surface:
    """A loss and its constraints. The methods take an array with a row for each point.

    Each axis has a scale of 1 until `set_axes` is called.
    """

    def __init__(self, loss: Computation, domain: Domain) -> None:
        self.depth, self.constraints = loss.depth, domain.constraints
        recorder = TapeRecorder(domain)
        constrained_names = {name for node in self.constraints for name in node.symbols}
        loss_step = recorder.record_computation(loss)
        self.tape = Tape(recorder, [loss_step], constrained_names, self.depth)
        self.names = self.tape.names
        self.intervals = [domain.box[name] for name in self.names]
        for name in self.names:
            if domain.symbols[name].is_integer:
                raise ModelError(
                    f"The parameter {name} is an integer, and fit() estimates only continuous "
                    "ones. Compare the fits at each of its values.",
                    ErrorHint.SUBSTITUTE,
                )
        self._constraint_tape: Tape | None = None
        if self.constraints:
            recorder = TapeRecorder(domain)
            self._constraint_tape = Tape(recorder, recorder.record_constraints(), self.names)
        self.trusts_floats = True
        self.lowest_loss = inf  # of those evaluated so far
        self.on_batch: Callable[[int], object] | None = None  # called with each point count
        self._coordinates: Coordinates | None = None

    @property
    def coordinates(self) -> Coordinates:
        if self._coordinates is None:
            return self.set_axes([make_initial_axis(interval, 1) for interval in self.intervals])
        return self._coordinates

    def set_axes(self, axes: Sequence[Axis]) -> Coordinates:
        """Change the coordinates, and measure each constraint in units of its gradient at 0."""
        self._coordinates = Coordinates(axes)
        count = len(self.constraints)
        self._slack_units = numpy.ones(count)
        if count:
            origins = numpy.zeros((count, len(axes)))
            norms = abs(self.compute_constraint_gradient(origins, numpy.eye(count))).sum(1)
            self._slack_units = numpy.where((norms > 0) & (norms < inf), norms, 1)
        return self._coordinates

    def compute_slacks(self, points: Array) -> Array:
        """Return the value of each constraint, which must be positive."""
        if not self.constraints:
            return numpy.empty((len(points), 0))
        return self._evaluate_constraints(self.coordinates.transform_points(points)[0])

    def _evaluate_constraints(self, values: Array) -> Array:
        tape = self._constraint_tape
        if tape is None:
            return numpy.empty((values.shape[1], 0))
        return tape.evaluate_results(values).T / self._slack_units

    def compute_constraint_gradient(self, points: Array, multipliers: Array) -> Array:
        """Return the gradient of the sum of the slacks, weighted by `multipliers`."""
        tape = self._constraint_tape
        assert tape is not None
        values, derivatives = self.coordinates.transform_points(points)
        weights = (multipliers / self._slack_units).T
        gradient, _ = tape.compute_gradient(tape.evaluate_rows(values), weights)
        return (gradient * derivatives).T

    def is_feasible(self, points: Array) -> Array:
        return (self.compute_slacks(points) > 0).all(1)

    def estimate_losses(self, points: Array) -> Array:
        """Return each loss in floats, with no check of the rounding error. A failure is inf."""
        values, _ = self.coordinates.transform_points(points)
        batches = [
            self.tape.evaluate_results(values[:, batch])[0]
            for batch in self._split_batches(len(points))
        ]
        losses = numpy.concatenate(batches)
        is_feasible = (self._evaluate_constraints(values) > 0).all(1)
        return numpy.where(is_feasible & numpy.isfinite(losses), losses, inf)

    def compute_losses(self, points: Array) -> Array:
        """Return each loss, which is infinite where the model has no value."""
        losses = self.estimate_losses(points)
        is_finite = numpy.isfinite(losses)
        lowest = losses[is_finite].min(initial=self.lowest_loss)
        is_irrelevant = is_finite & (losses > lowest + _RELEVANT_EXCESS) & self.trusts_floats
        if not is_irrelevant.all():
            losses[~is_irrelevant] = self.compute_losses_and_gradients(points[~is_irrelevant])[0]
        return losses

    def _split_batches(self, point_count: int) -> Iterator[slice]:
        if self.on_batch:
            self.on_batch(point_count)
        return self.tape.split_batches(point_count)

    def compute_losses_and_gradients(
        self, points: Array, accurate_count: int | None = None
    ) -> tuple[Array, Array]:
        """Return each loss and its gradient. The first `accurate_count` losses are accurate."""
        values, derivatives = self.coordinates.transform_points(points)
        losses, errors, gradients = self._evaluate_in_floats(values)
        gradients *= derivatives
        is_feasible = (self._evaluate_constraints(values) > 0).all(1)
        is_finite = is_feasible & numpy.isfinite(losses + errors + gradients.sum(0))

        lowest = (losses + errors)[is_finite].min(initial=self.lowest_loss)
        is_accurate = errors <= _compute_allowed_errors(losses, lowest) / _ERROR_MARGIN
        is_accurate |= losses - errors > lowest + _RELEVANT_EXCESS
        (inaccurate,) = (is_finite & ~is_accurate)[:accurate_count].nonzero()
        if len(inaccurate):
            losses[inaccurate] = self._evaluate_in_balls(points[inaccurate])[0]
        (failed,) = (is_feasible & ~is_finite).nonzero()
        if len(failed):
            results = self._evaluate_in_balls(points[failed], with_gradient=True)
            losses[failed], gradients[:, failed] = results[0], results[1:]

        is_undefined = ~(is_feasible & numpy.isfinite(losses))
        losses[is_undefined], gradients[:, is_undefined] = inf, 0
        self.lowest_loss = losses[:accurate_count].min(initial=self.lowest_loss)
        return losses, numpy.where(numpy.isfinite(gradients), gradients, 0).T

    def _evaluate_in_floats(self, values: Array) -> tuple[Array, Array, Array]:
        """Return the losses, rounding errors and gradients: all NaN unless `trusts_floats`."""
        results = numpy.full((2 + len(values), values.shape[1]), numpy.nan)
        losses, errors, gradients = results[0], results[1], results[2:]
        if self.trusts_floats:
            for batch in self._split_batches(len(losses)):
                rows = self.tape.evaluate_rows(values[:, batch])
                gradients[:, batch], errors[batch] = self.tape.compute_gradient(rows)
                losses[batch] = rows[self.tape.result_rows[0]]
        return losses, errors, gradients

    def enclose_losses(self, points: Array, with_gradient: bool = False) -> Array:
        """Return a row of balls for the losses, and `with_gradient`, one for each derivative."""
        columns = []
        for batch in self._split_batches(len(points)):
            values, derivatives = self.coordinates.transform_points(convert_to_balls(points[batch]))
            rows = self.tape.evaluate_rows(values)
            results = [rows[self.tape.result_rows]]
            if with_gradient:
                gradient, _ = self.tape.compute_gradient(rows, arb(1))
                results.append(gradient * derivatives)
            columns.append(numpy.concatenate(results))
        return numpy.concatenate(columns, 1)

    def _evaluate_in_balls(self, points: Array, with_gradient: bool = False) -> Array:
        """Return the floats of `enclose_losses`, at the precision that each point needs."""
        return self.tape.evaluate_adaptively(
            lambda indices: self.enclose_losses(points[indices], with_gradient), len(points)
        )

    def verify_losses(self, points: Array, losses: Array) -> bool:
        """Return whether balls agree with `losses`. If they do not, floats are not used again.

        Rounding can move a deep recursion to another fixed point, with a small error estimate.
        """
        if not self.trusts_floats:
            return True
        errors = abs(self._evaluate_in_balls(points)[0] - losses)
        if (errors <= _compute_allowed_errors(losses, losses.min()))[losses < inf].all():
            return True
        self.trusts_floats, self.lowest_loss = False, inf
        return False


def _compute_allowed_errors(losses: Array, lowest: float) -> Array:
    """Return the errors that change no conclusion, which are larger far from the best fit."""
    excess = numpy.maximum(losses - lowest, 0)
    ratios = numpy.where(excess > _RELEVANT_EXCESS, _IRRELEVANT_ERROR_RATIO, _RELEVANT_ERROR_RATIO)
    return compute_tolerance(losses) + excess * ratios
