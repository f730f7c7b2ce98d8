"""Taylor models: polynomials that approximate a value on a box, with a rigorous remainder.

Plain balls lose a few bits of a box's width at every level of the recursion. A polynomial keeps
the dependencies between values, so only its small remainder is amplified.

Each variable is scaled to [−1, 1], and the remainder is the radius of the constant term. Kronecker
substitution packs several variables into one: they become x, xᵇ, x^(b²), ..., where b exceeds any
degree in a product of two models.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from flint import arb, arb_poly, arb_series, ctx

from exactrsa.arithmetic.balls import BallInterpreter, get_ball_sign
from exactrsa.core.budget import charge_work

# The degree for each number of variables, chosen to keep the number of terms small.
TAYLOR_DEGREES = frozendict({1: 7, 2: 4, 3: 3, 4: 2, 5: 1, 6: 1})

_ZERO = arb()
_UNIT_BALL = arb(0, 1)
_COMPOSITION_COST = 40  # for applying a function to a model
_CONSTANT_COMPOSITION_COST = 10  # the same for a constant model
_DEGREE_WEIGHT = 8  # in choosing a split, each degree makes a term this much more important
# The series functions of which no derivative changes sign, each with its ball function.
_CONSTANT_SIGN_FUNCTIONS: frozendict[Any, Callable[[arb], arb]] = frozendict(
    {arb_series.exp: arb.exp, arb_series.log: arb.log, arb_series.inv: arb(1).__truediv__}
)


class NotSmoothError(Exception):
    """A divisor or a base may be zero on this box."""


class _PackedLayout(NamedTuple):
    """The indices of a packed polynomial's coefficients."""

    exponents_by_index: dict[int, tuple[int, ...]]  # the terms of a model
    truncated_indices: list[int]  # the higher terms of a product, in increasing order


@lru_cache(maxsize=len(TAYLOR_DEGREES))
def _compute_layout(variable_count: int) -> _PackedLayout:
    degree = TAYLOR_DEGREES[variable_count]
    radix = 2 * degree + 1
    exponents_by_index, truncated_indices = {}, []
    for exponents in product(range(radix), repeat=variable_count):
        index = sum(exponent * radix**variable for variable, exponent in enumerate(exponents))
        if sum(exponents) <= degree:
            exponents_by_index[index] = exponents
        elif sum(exponents) <= 2 * degree:
            truncated_indices.append(index)
    return _PackedLayout(exponents_by_index, sorted(truncated_indices))


def enclose_taylor_model(model: arb_poly) -> arb:
    """Return a ball that contains the values of `model` on its whole box."""
    return model[0] + sum(map(abs, model.coeffs()[1:]), _ZERO) * _UNIT_BALL


@contextmanager
def _set_series_length(length: int) -> Iterator[None]:
    previous_length = ctx.cap
    ctx.cap = length  # process-wide, but `working_precision` holds the lock
    try:
        yield
    finally:
        ctx.cap = previous_length


def pow_by_squaring[M](mul: Callable[[M, M], M], base: M, exponent: int) -> M:
    """Return a positive integer power, by square-and-multiply."""
    result = base
    for bit in f"{exponent:b}"[1:]:
        result = mul(result, result)
        if bit == "1":
            result = mul(result, base)
    return result


class TaylorBackend:
    """Arithmetic on the models of one box. Use it inside `with working_precision(bits)`."""

    def __init__(self, box: Mapping[str, arb]) -> None:
        self._box, self.names = box, list(box)
        self._degree = TAYLOR_DEGREES[len(box)]
        self._exponents_by_index, self._truncated_indices = _compute_layout(len(box))
        pair_count = len(self._exponents_by_index) ** 2
        arithmetic_cost = pair_count * BallInterpreter(ctx.prec).operation_cost
        self._product_cost = 8 + self._truncated_indices[-1] / 6 + arithmetic_cost / 3

    def evaluate_symbol(self, name: str) -> arb_poly:
        ball = self._box[name]
        index = (2 * self._degree + 1) ** self.names.index(name)
        return arb_poly([ball.mid(), *[_ZERO] * (index - 1), ball.rad()])

    @staticmethod
    def make_constant(ball: arb) -> arb_poly:
        return arb_poly([ball])

    @staticmethod
    def is_positive(model: arb_poly) -> bool:
        return get_ball_sign(enclose_taylor_model(model)) == 1

    @staticmethod
    def sort_by_constant_term(models: list[arb_poly]) -> list[arb_poly]:
        return sorted(models, key=lambda model: model[0].mid())

    def choose_split_variable(self, model: arb_poly) -> str:
        """Return the variable in which `model` is most nonlinear."""
        scores = dict.fromkeys(self.names, _ZERO)
        for index, exponents in self._exponents_by_index.items():
            for name, exponent in zip(self.names, exponents):
                magnitude = abs(model[index].mid())
                scores[name] += magnitude * exponent * _DEGREE_WEIGHT ** sum(exponents)
        return max(scores, key=lambda name: scores[name].mid())

    def mul(self, left: arb_poly, right: arb_poly) -> arb_poly:
        """Return the product, with its terms above the degree moved into the remainder."""
        full_product = left * right
        if len(left) <= 1 or len(right) <= 1:
            return full_product
        charge_work(self._product_cost)
        coefficients, remainder = full_product.coeffs(), _ZERO
        for index in self._truncated_indices:
            if index >= len(coefficients):
                break
            remainder += abs(coefficients[index])
            coefficients[index] = _ZERO
        coefficients[0] += remainder * _UNIT_BALL
        return arb_poly(coefficients)

    def _compose(self, function: Callable[[arb_series], arb_series], model: arb_poly) -> arb_poly:
        """Apply `function` through its Taylor series at the centre of the model's range."""
        charge_work(_COMPOSITION_COST if len(model) > 1 else _CONSTANT_COMPOSITION_COST)
        centre, enclosure = model[0].mid(), enclose_taylor_model(model)
        length = self._degree + 1
        with _set_series_length(length):
            taylor = arb_poly(function(arb_series([centre, 1])).coeffs())
        if function in _CONSTANT_SIGN_FUNCTIONS:  # the remainder is extreme at the endpoints
            low, high = enclosure.lower(), enclosure.upper()
            at_low, at_high = map(_CONSTANT_SIGN_FUNCTIONS[function], (low, high))
            image = at_low.union(at_high)
            remainder = (at_low - taylor(low - centre)).union(at_high - taylor(high - centre))
        else:  # the Lagrange remainder
            with _set_series_length(length + 1):
                series = function(arb_series([enclosure, 1]))
            image = series[0]
            remainder = series[length] * abs(enclosure - centre).upper() ** length * _UNIT_BALL
        if not image.is_finite():
            raise NotSmoothError
        if not remainder.rad() < image.rad():  # also true for a NaN remainder
            return arb_poly([image])
        offset, result = model - centre, arb_poly([taylor[self._degree]])
        for order in reversed(range(self._degree)):
            result = self.mul(result, offset) + taylor[order]
        return result + remainder.union(_ZERO)

    def pow_int(self, base: arb_poly, exponent: int) -> arb_poly:
        if exponent < 0:
            _require_nonzero_sign(base)
            base = self._compose(arb_series.inv, base)
        return pow_by_squaring(self.mul, base, abs(exponent))

    def exp(self, argument: arb_poly) -> arb_poly:
        return self._compose(arb_series.exp, argument)

    def log(self, argument: arb_poly) -> arb_poly:
        if _require_nonzero_sign(argument) < 0:
            raise NotSmoothError
        return self._compose(arb_series.log, argument)

    def call_function(self, function: str, argument: arb_poly) -> arb_poly:
        if function == "Abs":
            return argument * _require_nonzero_sign(argument)
        if not hasattr(arb_series, function):
            raise NotSmoothError
        return self._compose(getattr(arb_series, function), argument)


def _require_nonzero_sign(model: arb_poly) -> int:
    sign = get_ball_sign(enclose_taylor_model(model))
    if not sign:
        raise NotSmoothError
    return sign
