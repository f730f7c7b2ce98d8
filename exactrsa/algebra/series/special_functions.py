"""Series of the special functions at a regular point, at a pole, or at infinity."""

from collections.abc import Callable
from math import prod

from flint import fmpq

from exactrsa.algebra.series.asymptotic_scale import UNIT_MONOMIAL
from exactrsa.algebra.series.truncated_series import SeriesInterpreter, TruncatedSeries
from exactrsa.arithmetic.symbolic import Substitution
from exactrsa.core import graph
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.core.graph import MINUS_ONE, ONE, ZERO, ConstantNode, Node
from exactrsa.errors import ErrorHint, UndecidedError

_HALF = graph.make_constant(fmpq(1, 2))
_PI = graph.make_constant(4) * graph.make_call("atan", ONE)
_SINES_OF_RIGHT_ANGLES = (0, 1, 0, -1)
_MAX_GAMMA_SHIFT = 50  # steps of Γ(x) = Γ(x + 1)/x, each of which is a series division


class _SpecialValueSubstitution(Substitution):
    """Evaluates special values such as sin π, which ball arithmetic cannot prove to be 0."""

    def call_function(self, function: str, argument: Node) -> Node:
        if function in ("sin", "cos"):
            right_angles = argument / _PI / _HALF
            if isinstance(right_angles, ConstantNode) and right_angles.is_integer:
                phase = int(right_angles.value) + (1 if function == "cos" else 0)
                return graph.make_constant(_SINES_OF_RIGHT_ANGLES[phase % 4])
        if function in ("atan", "erf") and argument is ZERO:
            return ZERO
        return graph.make_call(function, argument)


class SpecialFunctionSeriesInterpreter(SeriesInterpreter):
    """The remainders of these functions have no explicit bounds, so proofs cannot use them."""

    def call_function(self, function: str, argument: TruncatedSeries) -> TruncatedSeries:
        if function == "Abs" or self.remainder_bounder is not None:
            return super().call_function(function, argument)
        unbounded_terms, center, offset = self.partition_by_growth(argument)
        _, sign = self.strip_leading_zeros(TruncatedSeries(unbounded_terms))
        if sign:
            magnitude = self.mul(self.from_rational(fmpq(sign)), argument)
            return self._expand_at_infinity(function, magnitude, sign)
        has_poles = "gamma" in function  # includes the polygamma functions
        if not has_poles or self.scale.region.require_sign(center) > 0:
            return self._expand_at_regular_point(function, center, offset)
        if function == "gamma" and isinstance(center, ConstantNode):
            return self._expand_gamma_by_recurrence(argument, center.value)
        raise _make_unsupported_function_error(function, "an argument that is not positive")

    def _expand_at_regular_point(
        self, function: str, center: Node, offset: TruncatedSeries
    ) -> TruncatedSeries:
        scaled_derivative = graph.make_call(function, graph.make_symbol("x"))
        evaluate_at_center = _SpecialValueSubstitution({"x": center})
        coefficients = [evaluate_at_center(scaled_derivative)]
        for order in range(1, self.term_count + 1):
            derivative = differentiate_expression(scaled_derivative, "x")
            scaled_derivative = derivative / graph.make_constant(order)
            coefficients.append(evaluate_at_center(scaled_derivative))
        return self.compose_taylor_series([*coefficients, ONE], offset)

    def _expand_gamma_by_recurrence(
        self, argument: TruncatedSeries, center: fmpq
    ) -> TruncatedSeries:
        """Shift an `argument` that tends to `center` ≤ 0 past the poles."""
        if center < -_MAX_GAMMA_SHIFT:
            raise _make_unsupported_function_error(
                "gamma", f"an argument below -{_MAX_GAMMA_SHIFT}"
            )
        shift = int((-center).floor()) + 1
        *divisors, shifted = (
            self.sum([argument, self.from_rational(fmpq(step))]) for step in range(shift + 1)
        )
        return self.product([self.call_function("gamma", shifted), *map(self.inverse, divisors)])

    def _expand_at_infinity(
        self, function: str, magnitude: TruncatedSeries, sign: int
    ) -> TruncatedSeries:
        """Return function(sign · magnitude), where `magnitude` tends to +∞."""
        if function in ("sin", "cos"):
            return TruncatedSeries([], [(UNIT_MONOMIAL, ONE)])
        reciprocal = self.inverse(magnitude)
        if function == "gamma" and sign > 0:  # Stirling's series
            log_terms = [
                self.mul(
                    self.sum([magnitude, self.evaluate_inactive(-_HALF)]), self.log(magnitude)
                ),
                self.mul(magnitude, self.evaluate_inactive(MINUS_ONE)),
                self.evaluate_inactive(_HALF * graph.log(_PI / _HALF)),
                self._sum_odd_powers(
                    reciprocal, lambda k: fmpq.bernoulli(2 * k + 2) / ((2 * k + 2) * (2 * k + 1))
                ),
            ]
            return self.exp(self.sum(log_terms))
        if function == "atan":
            asymptote = _PI * _HALF
            tail = self._sum_odd_powers(reciprocal, lambda k: fmpq((-1) ** (k + 1), 2 * k + 1))
        elif function == "erf":
            asymptote = ONE
            exponent = self.product([self.evaluate_inactive(MINUS_ONE), magnitude, magnitude])
            gaussian = self.exp(exponent)
            odd_powers = self._sum_odd_powers(
                reciprocal, lambda k: fmpq(-prod(range(1, 2 * k, 2)), (-2) ** k)
            )
            normalizer = self.evaluate_inactive(graph.make_power(_PI, -_HALF))
            tail = self.product([normalizer, gaussian, odd_powers])
        else:
            raise _make_unsupported_function_error(function, "oo" if sign > 0 else "-oo")
        sign_series = self.from_rational(fmpq(sign))  # both functions are odd
        return self.mul(sign_series, self.sum([self.evaluate_inactive(asymptote), tail]))

    def _sum_odd_powers(
        self, argument: TruncatedSeries, compute_coefficient: Callable[[int], fmpq]
    ) -> TruncatedSeries:
        """Return Σ compute_coefficient(k)·argument^(2k + 1), for an `argument` that vanishes."""
        coefficients = [graph.make_constant(compute_coefficient(k)) for k in range(self.term_count)]
        square = self.pow_int(argument, 2)
        return self.mul(argument, self.compose_taylor_series([*coefficients, ONE], square))


def _make_unsupported_function_error(function: str, location: str) -> UndecidedError:
    return UndecidedError(
        f"exactrsa cannot expand {function}() as a series at {location}.", ErrorHint.SUBSTITUTE
    )
