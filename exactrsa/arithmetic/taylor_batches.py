"""Taylor models in two variables, vectorized over many boxes in NumPy floats.

The remainder of each result includes a rounding error bound of 512 times the unit roundoff. That
covers IEEE arithmetic, and NumPy's exp and log, which are accurate to 4 such units. Where an
operation may be undefined, the model is NaN and has no sign. Callers must silence NumPy's warnings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import factorial

import numpy
from flint import arb, ctx
from numpy.typing import NDArray

from exactrsa.arithmetic.balls import BallInterpreter
from exactrsa.arithmetic.taylor_models import pow_by_squaring
from exactrsa.core.budget import charge_work

type TaylorFloatArray = NDArray[numpy.float64]
type _PerBox = TaylorFloatArray | float  # a value for each box, or one for all

RELATIVE_ROUNDING_ERROR = 2.0**-44
_UNDERFLOW_ERROR = 1e-290  # absolute; covers results in the subnormal range
_MIN_EXP_ARGUMENT = -600  # below this, exp nears underflow and loses its relative accuracy
_MAX_RELATIVE_OFFSET = 0.999  # keeps the remainders of log and 1/x away from their pole at 1
_BALL_FUNCTION_COST = 25  # for each box, in addition to the cost of the special function itself

_DEGREE = 3
_ORDERS = range(1, _DEGREE + 1)
# The exponents of the two variables in each row of a model, by increasing total degree.
_EXPONENTS = [(degree - k, k) for degree in range(_DEGREE + 1) for k in range(degree + 1)]
# The pairs of rows whose product is within the degree, and the row to which each product is added.
_LEFT_ROWS, _RIGHT_ROWS, _PRODUCT_ROWS = numpy.array(
    [
        (left_row, right_row, _EXPONENTS.index((left[0] + right[0], left[1] + right[1])))
        for (left_row, left), (right_row, right) in product(enumerate(_EXPONENTS), repeat=2)
        if sum(left) + sum(right) <= _DEGREE
    ]
).T
# Matrices of zeros and ones, which add rows when they multiply from the left.
_SUM_BY_PRODUCT_ROW = numpy.eye(len(_EXPONENTS))[:, _PRODUCT_ROWS]
_SUM_BY_DEGREE = numpy.eye(_DEGREE + 1)[:, list(map(sum, _EXPONENTS))]
_IS_TRUNCATED = numpy.add.outer(range(_DEGREE + 1), range(_DEGREE + 1)) > _DEGREE  # by two degrees


@dataclass(slots=True)
class TaylorModelBatch:
    """A column of coefficients and a remainder for each box. Variables are scaled to [−1, 1]."""

    coefficients: TaylorFloatArray
    remainder: TaylorFloatArray

    @property
    def radius(self) -> TaylorFloatArray:
        """A bound on the distance from the constant term."""
        variation = abs(self.coefficients[1:]).sum(0)
        return (variation + self.remainder) * (1 + RELATIVE_ROUNDING_ERROR)

    @property
    def signs(self) -> NDArray[numpy.int64]:
        """±1 for each box on which that sign is proved, and 0 for the others."""
        centre, radius = self.coefficients[0], self.radius
        signs = (centre > radius).astype(int) - (centre < -radius)
        return numpy.where(numpy.isfinite(centre), signs, 0)

    def __add__(self, other: TaylorModelBatch) -> TaylorModelBatch:
        remainder = self.remainder + other.remainder
        return _add_rounding_error(self.coefficients + other.coefficients, remainder)

    def __sub__(self, other: TaylorModelBatch) -> TaylorModelBatch:
        remainder = self.remainder + other.remainder
        return _add_rounding_error(self.coefficients - other.coefficients, remainder)

    def __mul__(self, factor: _PerBox) -> TaylorModelBatch:
        """Scale by `factor`, which may have a relative error of a few unit roundoffs."""
        return _add_rounding_error(self.coefficients * factor, self.remainder * numpy.abs(factor))


def _add_rounding_error(
    coefficients: TaylorFloatArray, remainder: TaylorFloatArray
) -> TaylorModelBatch:
    charge_work(10 + len(remainder) / 40)
    rounding_error = RELATIVE_ROUNDING_ERROR * (abs(coefficients).sum(0) + remainder)
    return TaylorModelBatch(coefficients, remainder + rounding_error + _UNDERFLOW_ERROR)


def _drop_constant_term(model: TaylorModelBatch) -> TaylorModelBatch:
    coefficients = model.coefficients.copy()
    coefficients[0] = 0
    return TaylorModelBatch(coefficients, model.remainder)


def _compute_relative_offset(model: TaylorModelBatch) -> tuple[TaylorModelBatch, TaylorFloatArray]:
    """Write `model` as its constant term times 1 + x. Return x, and a bound below 1 or else NaN."""
    offset = _drop_constant_term(model) * (1 / model.coefficients[0])
    radius = offset.radius + RELATIVE_ROUNDING_ERROR
    return offset, numpy.where(radius < _MAX_RELATIVE_OFFSET, radius, numpy.nan)


class BatchTaylorBackend:
    """The operations of `TaylorBackend`, on boxes with different `centres` and equal `radii`."""

    def __init__(self, centres: Mapping[str, TaylorFloatArray], radii: Mapping[str, float]) -> None:
        self.names, self._centres, self._radii = list(centres), centres, radii
        self._box_count = len(centres[self.names[0]])

    def _make_interval(self, centre: _PerBox, radius: _PerBox) -> TaylorModelBatch:
        """Return a model of degree 0."""
        coefficients = numpy.zeros((len(_EXPONENTS), self._box_count))
        coefficients[0] = centre
        return _add_rounding_error(coefficients, radius + numpy.zeros(self._box_count))

    def make_constant(self, ball: arb) -> TaylorModelBatch:
        return self._make_interval(float(ball.mid()), float(ball.rad()))

    def evaluate_symbol(self, name: str) -> TaylorModelBatch:
        model = self._make_interval(self._centres[name], 0.0)
        model.coefficients[1 + self.names.index(name)] = self._radii[name]
        return _add_rounding_error(model.coefficients, model.remainder)

    @staticmethod
    def is_positive(model: TaylorModelBatch) -> bool:
        """Test only the centres: `log` gives NaN on any box where the model reaches zero."""
        return not (model.coefficients[0] <= 0).any()

    def sort_by_constant_term(self, models: Sequence[TaylorModelBatch]) -> list[TaylorModelBatch]:
        """Sort `models` separately on each box."""
        charge_work(len(models) * (10 + self._box_count / 10))
        coefficients = numpy.stack([model.coefficients for model in models])
        remainders = numpy.stack([model.remainder for model in models])
        order = numpy.argsort(coefficients[:, 0], axis=0)
        sorted_coefficients = numpy.take_along_axis(coefficients, order[:, None], 0)
        sorted_remainders = numpy.take_along_axis(remainders, order, 0)
        return list(map(TaylorModelBatch, sorted_coefficients, sorted_remainders))

    def mul(self, left: TaylorModelBatch, right: TaylorModelBatch) -> TaylorModelBatch:
        charge_work(30 + self._box_count / 7)
        left_norms = _SUM_BY_DEGREE @ abs(left.coefficients)
        right_norms = _SUM_BY_DEGREE @ abs(right.coefficients)
        left_norm, right_norm = left_norms.sum(0), right_norms.sum(0)
        truncation_error = (left_norms * (_IS_TRUNCATED @ right_norms)).sum(0)
        rounding_error = RELATIVE_ROUNDING_ERROR * left_norm * right_norm
        propagated_error = (
            left.remainder * (right_norm + right.remainder) + left_norm * right.remainder
        )
        remainder = truncation_error + rounding_error + propagated_error
        products = left.coefficients[_LEFT_ROWS] * right.coefficients[_RIGHT_ROWS]
        return TaylorModelBatch(
            _SUM_BY_PRODUCT_ROW @ products,
            remainder * (1 + RELATIVE_ROUNDING_ERROR) + _UNDERFLOW_ERROR,
        )

    def _sum_series(
        self,
        constant: _PerBox,
        weights: Sequence[float],
        offset: TaylorModelBatch,
        tail_bound: TaylorFloatArray,
    ) -> TaylorModelBatch:
        """Return constant + Σ weightₖ·offsetᵏ from k = 1. `tail_bound` bounds the omitted terms."""
        power, total = offset, offset * weights[0]
        for weight in weights[1:]:
            power = self.mul(power, offset)
            total += power * weight
        series = TaylorModelBatch(total.coefficients, total.remainder + tail_bound)
        return series + self._make_interval(constant, 0.0)

    def _choose_tighter(
        self, model: TaylorModelBatch, low: TaylorFloatArray, high: TaylorFloatArray
    ) -> TaylorModelBatch:
        """Return, box by box, `model` or the interval from `low` to `high` if that is tighter."""
        interval = self._make_interval((low + high) / 2, abs(high - low) / 2)
        is_model_tighter = model.remainder < interval.remainder
        return TaylorModelBatch(
            numpy.where(is_model_tighter, model.coefficients, interval.coefficients),
            numpy.where(is_model_tighter, model.remainder, interval.remainder),
        )

    def exp(self, argument: TaylorModelBatch) -> TaylorModelBatch:
        centre, radius = argument.coefficients[0], argument.radius
        weights = [1 / factorial(k) for k in _ORDERS]
        tail_bound = numpy.exp(radius) * radius ** (_DEGREE + 1) / factorial(_DEGREE + 1)
        series = self._sum_series(1.0, weights, _drop_constant_term(argument), tail_bound)
        # A NaN scale makes `_choose_tighter` select the interval.
        scale = numpy.where(centre > _MIN_EXP_ARGUMENT, numpy.exp(centre), numpy.nan)
        padded_radius = radius + RELATIVE_ROUNDING_ERROR * abs(centre)
        low, high = numpy.exp(centre - padded_radius), numpy.exp(centre + padded_radius)
        return self._choose_tighter(series * scale, low, high)

    def log(self, argument: TaylorModelBatch) -> TaylorModelBatch:
        offset, radius = _compute_relative_offset(argument)
        centre = numpy.log(argument.coefficients[0])
        weights = [(-1) ** (k + 1) / k for k in _ORDERS]
        tail_bound = radius ** (_DEGREE + 1) / (_DEGREE + 1) / (1 - radius)
        series = self._sum_series(centre, weights, offset, tail_bound)
        low, high = centre + numpy.log(1 - radius), centre + numpy.log(1 + radius)
        return self._choose_tighter(series, low, high)

    def _invert(self, model: TaylorModelBatch) -> TaylorModelBatch:
        offset, radius = _compute_relative_offset(model)
        scale = 1 / model.coefficients[0]
        weights = [(-1.0) ** k for k in _ORDERS]
        tail_bound = radius ** (_DEGREE + 1) / (1 - radius)
        series = self._sum_series(1.0, weights, offset, tail_bound)
        return self._choose_tighter(series * scale, scale / (1 + radius), scale / (1 - radius))

    def pow_int(self, base: TaylorModelBatch, exponent: int) -> TaylorModelBatch:
        if exponent < 0:
            base = self._invert(base)
        return pow_by_squaring(self.mul, base, abs(exponent))

    def call_function(self, function: str, argument: TaylorModelBatch) -> TaylorModelBatch:
        centres, radii = argument.coefficients[0], argument.radius
        if function == "Abs":
            signs, bound = argument.signs, abs(centres) + radii
            magnitude = argument * numpy.where(signs, signs, numpy.nan)
            return self._choose_tighter(magnitude, 0 * bound, bound)
        charge_work(_BALL_FUNCTION_COST * self._box_count)
        call_function = BallInterpreter(ctx.prec).call_function
        images = [
            call_function(function, arb(centre, radius)) if numpy.isfinite(radius) else arb("nan")
            for centre, radius in zip(centres.tolist(), radii.tolist())
        ]
        return self._make_interval(
            numpy.array([float(image.mid()) for image in images]),
            numpy.array([float(image.rad()) for image in images]),
        )
