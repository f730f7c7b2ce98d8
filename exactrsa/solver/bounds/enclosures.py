"""An expression as a function: its sign at a point, and on a closed box."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from flint import arb, ctx

from exactrsa.arithmetic.adaptive_precision import retry_with_precision
from exactrsa.arithmetic.balls import BallInterpreter, get_ball_sign, working_precision
from exactrsa.arithmetic.intervals import Interval, IntervalBox, to_fmpq
from exactrsa.arithmetic.log_taylor_models import LogTaylorInterpreter
from exactrsa.arithmetic.taylor_models import (
    TAYLOR_DEGREES,
    NotSmoothError,
    TaylorBackend,
    enclose_taylor_model,
)
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import Node, SymbolNode
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.solver.binding import RationalPoint, make_point_binding
from exactrsa.solver.signs.constants import require_constant_sign

_INITIAL_BITS, _MAX_INITIAL_BITS = 128, 1024
_EXACT_SIGN_WORK_LIMIT = 0.3


class BoxSign(NamedTuple):
    sign: int | None  # nonzero, if one is shown
    split_variable: str | None = None  # the one that contributes most to the enclosure's width


def interval_to_ball(interval: Interval) -> arb:
    return arb(to_fmpq(interval.low)).union(arb(to_fmpq(interval.high)))


class FunctionBounds:
    def __init__(self, node: Node) -> None:
        self.node = node
        self._nodes = [part for part in graph.walk_nodes(node) if not isinstance(part, SymbolNode)]
        self._bits = _INITIAL_BITS  # grows to the precision that earlier points needed

    def enclose(self, balls: Mapping[str, arb]) -> arb:
        """Return a ball that contains every value on `balls`, at the working precision."""
        values = {graph.make_symbol(name): ball for name, ball in balls.items()}
        BallInterpreter(ctx.prec).evaluate_nodes(self._nodes, values)
        return values[self.node]

    def find_sign_at(self, point: RationalPoint, use_algebra: bool = False) -> int | None:
        """Return the sign at a point if balls show it. `use_algebra` can also recognize a zero."""

        def find_ball_sign() -> int | None:
            balls = {name: arb(to_fmpq(value)) for name, value in point.items()}
            sign = get_ball_sign(self.enclose(balls))
            if sign:
                self._bits = min(ctx.prec, _MAX_INITIAL_BITS)
            return sign

        sign = retry_with_precision(find_ball_sign, self._bits, max_attempts=3, growth_factor=4)
        if sign is None and use_algebra:
            with attempt_within(_EXACT_SIGN_WORK_LIMIT, UndecidedError, UndefinedError):
                return require_constant_sign(make_point_binding(point)(self.node))
        return sign

    def find_sign_on_box(self, box: IntervalBox) -> BoxSign:
        """Try ball arithmetic, and then a Taylor model."""
        widths = [Fraction(high - low) for low, high in box.values()]
        width_bits = max(width.denominator.bit_length() for width in widths)
        with working_precision(self._bits + width_bits):
            balls = {name: interval_to_ball(interval) for name, interval in box.items()}
            sign = get_ball_sign(self.enclose(balls))
            if sign or len(box) not in TAYLOR_DEGREES:
                return BoxSign(sign or None)
            backend = TaylorBackend(balls)
            interpreter = LogTaylorInterpreter(backend)
            try:
                model = interpreter.get_value_model(interpreter.evaluate_expression(self.node, {}))
            except NotSmoothError:
                return BoxSign(None)
            split_variable = backend.choose_split_variable(model) if len(model) > 1 else None
            return BoxSign(get_ball_sign(enclose_taylor_model(model)) or None, split_variable)
