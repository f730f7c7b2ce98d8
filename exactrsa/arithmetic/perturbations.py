"""An interpreter for values near a limit at which some inputs vanish.

A non-vanishing input is enclosed on a box, with its gradient there. A vanishing input is at most a
multiple of a power of some t in (0, 1]. Use it inside `with working_precision(bits)`.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from flint import arb, arb_mat, ctx, fmpq

from exactrsa.arithmetic.balls import BallInterpreter
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core.budget import charge_work
from exactrsa.errors import UndecidedError

_UNIT_BALL = arb(0, 1)


class DualBall(NamedTuple):
    """A non-vanishing value. `ball` encloses it both with the vanishing inputs and without.

    `gradient` has an entry for each coordinate of the box, and a last entry that bounds the change
    caused by the vanishing inputs. It is None for a constant.
    """

    ball: arb
    gradient: arb_mat | None = None


class VanishingBound(NamedTuple):
    """A value whose magnitude is at most bound · t^order."""

    bound: arb
    order: arb

    @property
    def ball(self) -> arb:
        return self.bound.abs_upper() * _UNIT_BALL


type PerturbedValue = DualBall | VanishingBound


class VanishingDivisorError(UndecidedError):
    def __init__(self, *_: object) -> None:  # pickling and `prepend_context` pass arguments
        super().__init__("it depends on the ratio of two values that both vanish")


def _sum_gradients(gradients: list[arb_mat]) -> arb_mat | None:
    return sum(gradients[1:], gradients[0]) if gradients else None


def _apply_chain_rule(
    argument: DualBall, result: arb, compute_derivative: Callable[[], arb]
) -> DualBall:
    if argument.gradient is None:
        return DualBall(result)
    return DualBall(result, argument.gradient * compute_derivative())


class PerturbationInterpreter(Interpreter[PerturbedValue]):
    def __init__(self, coordinate_count: int) -> None:
        self._balls = BallInterpreter(ctx.prec)
        self._perturbation_axis = arb_mat([[0] * coordinate_count + [1]])
        self.operation_cost = 2 + self._balls.operation_cost * coordinate_count / 2
        self.power_cost = self.operation_cost + self._balls.power_cost

    def from_rational(self, value: fmpq) -> PerturbedValue:
        return DualBall(arb(value))

    def _add_perturbations(
        self, ball: arb, gradients: list[arb_mat], perturbations: Iterable[VanishingBound]
    ) -> DualBall:
        """Return the value with this `ball` and the sum of `gradients`, plus vanishing terms."""
        gradients = list(gradients)
        for perturbation in perturbations:
            if not perturbation.bound.is_zero():
                ball += perturbation.ball
                gradients.append(self._perturbation_axis * perturbation.ball)
        return DualBall(ball, _sum_gradients(gradients))

    def sum(self, terms: Iterable[PerturbedValue]) -> PerturbedValue:
        terms = list(terms)
        duals = [term for term in terms if isinstance(term, DualBall)]
        vanishing = [term for term in terms if isinstance(term, VanishingBound)]
        if not duals:
            order = min(term.order.lower() for term in vanishing)
            return VanishingBound(sum((term.bound for term in vanishing), arb()), order)
        ball = sum((term.ball for term in duals), arb())
        gradients = [term.gradient for term in duals if term.gradient is not None]
        return self._add_perturbations(ball, gradients, vanishing)

    def mul(self, left: PerturbedValue, right: PerturbedValue) -> PerturbedValue:
        if isinstance(left, DualBall) and isinstance(right, DualBall):
            pairs = (left.gradient, right.ball), (right.gradient, left.ball)
            gradients = [gradient * ball for gradient, ball in pairs if gradient is not None]
            return DualBall(left.ball * right.ball, _sum_gradients(gradients))
        bound, order = arb(1), arb()
        for factor in (left, right):
            if isinstance(factor, VanishingBound):
                bound *= factor.bound.abs_upper()
                order += factor.order
            else:
                bound *= factor.ball.abs_upper()
        return VanishingBound(bound, order)

    def pow_int(self, base: PerturbedValue, exponent: int) -> PerturbedValue:
        if isinstance(base, VanishingBound):
            return self.power(base, DualBall(arb(exponent)))
        pow_ball = self._balls.pow_int
        ball = pow_ball(base.ball, exponent)
        return _apply_chain_rule(base, ball, lambda: exponent * pow_ball(base.ball, exponent - 1))

    def power(self, base: PerturbedValue, exponent: PerturbedValue) -> PerturbedValue:
        if isinstance(base, VanishingBound):
            if not exponent.ball > 0:
                raise VanishingDivisorError
            bound = base.bound.abs_upper() ** exponent.ball
            return VanishingBound(bound, base.order * exponent.ball)
        if isinstance(exponent, VanishingBound) or exponent.gradient is not None:
            return self.exp(self.mul(exponent, self.log(base)))
        ball = base.ball**exponent.ball
        return _apply_chain_rule(base, ball, lambda: exponent.ball * ball / base.ball)

    def scale_utility(self, utility: PerturbedValue, weight: PerturbedValue) -> PerturbedValue:
        charge_work(self.power_cost)  # a sum of utilities is charged only as products
        return self.power(utility, weight)

    def exp(self, argument: PerturbedValue) -> PerturbedValue:
        if isinstance(argument, VanishingBound):
            argument = self._add_perturbations(arb(), [], [argument])
        ball = argument.ball.exp()
        return _apply_chain_rule(argument, ball, lambda: ball)

    def log(self, argument: PerturbedValue) -> PerturbedValue:
        if isinstance(argument, VanishingBound):
            raise VanishingDivisorError
        return _apply_chain_rule(argument, argument.ball.log(), lambda: 1 / argument.ball)

    def call_function(self, function: str, argument: PerturbedValue) -> PerturbedValue:
        # Special functions occur only in a model's inputs, which do not depend on the coordinates.
        return DualBall(self._balls.call_function(function, argument.ball))
