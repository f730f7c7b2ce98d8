"""The map from search coordinates to parameter values.

A coordinate z runs over [−EDGE, EDGE] whatever its parameter's range. The value is near
origin + scale × sinh(z) until it nears a finite end of the range, which it approaches
exponentially. So a distant end, or a change of unit, does not change the search.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import asinh, inf
from typing import NamedTuple

import numpy
from flint import fmpq

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.intervals import Interval, to_fmpq
from exactrsa.fitting.arrays.operations import Array, apply_function
from exactrsa.fitting.arrays.tape import convert_to_balls

type Point = tuple[float, ...]

EDGE = 28.0  # stands for an end of the range: 1e-12 scales from it, or 1e12 from the origin
_MAX_SINH = Fraction(10**100)  # far beyond sinh(EDGE), and within the range of floats
_VALUE_BITS = 256  # of the balls that give a reported value, so that the float is accurate


class Axis(NamedTuple):
    """One parameter's range, with its value and its derivative at the coordinate 0."""

    interval: Interval
    origin: Fraction
    scale: Fraction

    @property
    def reciprocal_distances(self) -> tuple[Fraction, Fraction]:
        """1/distance from the origin to each end, which is 0 for an infinite end."""
        low, high = (
            Fraction(0) if abs(end) == inf else 1 / abs(Fraction(end) - self.origin)
            for end in self.interval
        )
        return low, high

    def compute_coordinate(self, value: float | Fraction) -> float:
        """Return the coordinate of a value, or ±EDGE if it is beyond them."""
        offset, (low, high) = Fraction(value) - self.origin, self.reciprocal_distances
        above_low, below_high = 1 + low * offset, 1 - high * offset
        if min(above_low, below_high) <= 0:
            return EDGE if offset > 0 else -EDGE
        sinh = offset / self.scale * (1 / above_low + 1 / below_high) / 2
        return max(-EDGE, min(asinh(max(-_MAX_SINH, min(sinh, _MAX_SINH))), EDGE))


def make_axis(interval: Interval, origin: float | Fraction, scale: float | Fraction) -> Axis:
    """Return the axis nearest to this origin and scale that fits in the interval."""
    low, high = interval
    margin = min(Fraction(scale), (high - low) / 2)
    axis = Axis(interval, Fraction(max(low + margin, min(origin, high - margin))), Fraction(scale))
    compression = axis.scale * sum(axis.reciprocal_distances)
    return axis._replace(scale=axis.scale / compression) if compression > 1 else axis


def make_initial_axis(interval: Interval, magnitude: float) -> Axis:
    """Return the axis for a parameter of this magnitude, or that of its range if that is larger."""
    distance_from_zero = max(interval.low, -interval.high, 0)
    return make_axis(interval, 0, max(magnitude, distance_from_zero))


def _list_coefficients(axis: Axis) -> list[fmpq]:
    low, high = axis.reciprocal_distances
    low_weight = low / (low + high) if low or high else Fraction(1, 2)
    compression = axis.scale * (low + high)
    return list(map(to_fmpq, (axis.origin, axis.scale, compression, low_weight, 1 - low_weight)))


def _list_ends(axis: Axis) -> list[float]:
    """Return each end of the range, followed by its distance from the origin."""
    low, high = axis.interval
    return list(map(float, (low, axis.origin - low, high, high - axis.origin)))


class Coordinates:
    """The axes of all parameters.

    With u the logit of the value's position in its range, less that of the origin, an axis is
    sinh(u) = compression × sinh(z). An infinite end is the limit of a distant one.
    """

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = tuple(axes)
        coefficients = numpy.array(list(map(_list_coefficients, axes)), object)
        self._exact_coefficients = coefficients.reshape(-1, 5).T[..., None]
        self._float_coefficients = tuple(convert_to_balls(self._exact_coefficients).astype(float))
        self._ends = tuple(numpy.array(list(map(_list_ends, axes))).reshape(-1, 4).T[..., None])

    def transform_points(self, points: Array) -> tuple[Array, Array]:
        """Return the values and their derivatives, with a column for each row of `points`."""
        is_exact = points.dtype == object
        coefficients = (
            convert_to_balls(self._exact_coefficients) if is_exact else self._float_coefficients
        )
        origin, scale, compression, low_weight, high_weight = coefficients
        coordinates = numpy.ascontiguousarray(points.T)
        sinh_z = apply_function("sinh", coordinates)
        logit = apply_function("asinh", compression * sinh_z)
        odds, cosh_logit = apply_function("exp", logit), apply_function("cosh", logit)
        damping = 1 / (low_weight + high_weight * odds)
        damped_odds, damped_scale = odds * damping, scale * damping
        offsets = damped_scale * sinh_z * (1 + odds) / (1 + cosh_logit)
        derivatives = damped_scale * apply_function("cosh", coordinates) / cosh_logit * damped_odds
        values = origin + offsets
        if not is_exact:  # near an end, measure from that end, or a value near 0 loses its digits
            low_end, low_distance, high_end, high_distance = self._ends
            above_low, below_high = low_distance * damped_odds, high_distance * damping
            numpy.add(low_end, above_low, out=values, where=above_low < -offsets)
            numpy.subtract(high_end, below_high, out=values, where=below_high < offsets)
        return values, derivatives

    def compute_values(self, point: Point) -> list[float]:
        """Return the correctly rounded value of each parameter."""
        with working_precision(_VALUE_BITS):
            values, _ = self.transform_points(convert_to_balls(numpy.array([point])))
        return list(map(float, values[:, 0]))

    def compute_value(self, index: int, coordinate: float) -> float:
        """Return one parameter's value, which at ±EDGE is the end of its range."""
        if abs(coordinate) == EDGE:
            return float(self.axes[index].interval[coordinate > 0])
        return self.compute_values((coordinate,) * len(self.axes))[index]
