"""Points of the real line in order, and functions that are constant between them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cmp_to_key, partial
from math import ceil, floor
from typing import NamedTuple

import sympy
from flint import arb, ctx

from exactrsa.arithmetic.adaptive_precision import retry_with_precision
from exactrsa.arithmetic.balls import BallInterpreter, get_ball_sign
from exactrsa.arithmetic.intervals import get_exact_endpoints, to_fmpq, to_fraction
from exactrsa.core import graph
from exactrsa.core.graph import ConstantNode, Node
from exactrsa.core.parameters import Endpoint
from exactrsa.errors import UndecidedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.sampling import find_simplest_rational
from exactrsa.solver.signs.constants import require_constant_sign

# sympy takes exponential time to order longer formulas, so a longer root is written in digits.
_MAX_CLOSED_FORM_LEAF_COUNT = 60
_INITIAL_BITS = 48
_CONSTANTS = Domain({})


class Root(NamedTuple):
    """A real number. `enclose` returns a ball at the working precision.

    `node` is its value as an expression, and `to_sympy` returns a closed form, if it has them.
    """

    enclose: Callable[[], arb]
    node: Node | None = None
    to_sympy: Callable[[], sympy.Expr] | None = None

    @staticmethod
    def from_value(value: Node | Fraction) -> Root:
        node = value if isinstance(value, Node) else graph.make_constant(to_fmpq(value))
        rational = _CONSTANTS.find_rational(node)
        if rational is not None:
            node = graph.make_constant(rational)
        to_sympy = partial(_CONSTANTS.to_sympy, node, _MAX_CLOSED_FORM_LEAF_COUNT)
        return Root(lambda: BallInterpreter(ctx.prec).evaluate_expression(node, {}), node, to_sympy)

    @property
    def rational(self) -> Fraction | None:
        return to_fraction(self.node.value) if isinstance(self.node, ConstantNode) else None


type Breakpoint = Root | float  # a float is infinite


def make_breakpoint(endpoint: Endpoint) -> Breakpoint:
    return endpoint if isinstance(endpoint, float) else Root.from_value(endpoint)


def compare_breakpoints(left: Breakpoint, right: Breakpoint) -> int:
    """Return the sign of `left` − `right`, or raise UndecidedError."""
    if left is right:
        return 0
    if isinstance(left, float) or isinstance(right, float):
        left_value, right_value = (x if isinstance(x, float) else 0 for x in (left, right))
        return (left_value > right_value) - (left_value < right_value)
    if left.node is not None and right.node is not None:
        return require_constant_sign(left.node - right.node)

    def find_nonzero_sign() -> int | None:
        return get_ball_sign(left.enclose() - right.enclose()) or None

    sign = retry_with_precision(find_nonzero_sign, _INITIAL_BITS, max_attempts=5)
    if sign is None:
        raise UndecidedError("two roots are too close together to order")
    return sign


def find_adjacent_integer(point: Breakpoint, side: int, is_open: bool = True) -> float:
    """Return the nearest integer above `point` if `side` is 1, or below it if `side` is −1.

    Unless `is_open`, that may be `point` itself.
    """
    if isinstance(point, float):
        return point
    if point.rational is not None:
        reflected = side * point.rational
        return side * (floor(reflected) + 1 if is_open else ceil(reflected))

    def find_floor() -> int | None:
        low, high = get_exact_endpoints(point.enclose())
        excludes_integers = high - low < 1 and ceil(low) > high
        return floor(low) if excludes_integers else None

    below = retry_with_precision(find_floor, _INITIAL_BITS, max_attempts=6)
    if below is None:
        raise UndecidedError("a root is too close to an integer to round")
    return below + 1 if side > 0 else below


def find_rational_between(left: Breakpoint, right: Breakpoint) -> Fraction:
    """Return a simple rational strictly between two breakpoints, of which `left` is smaller."""

    def get_bounds(point: Breakpoint) -> tuple[Endpoint, Endpoint]:
        if isinstance(point, float):
            return point, point
        if point.rational is not None:
            return point.rational, point.rational
        return get_exact_endpoints(point.enclose())

    def find_rational() -> Fraction | None:
        (_, low), (high, _) = get_bounds(left), get_bounds(right)
        return find_simplest_rational(low, high) if low < high else None

    return retry_with_precision(find_rational, _INITIAL_BITS)


def sort_breakpoints[P, K: Hashable](
    labelled: Iterable[tuple[P, K]], compare: Callable[[P, P], int]
) -> list[tuple[P, set[K]]]:
    """Return the distinct points in ascending order, each with the labels of its occurrences."""
    make_key = cmp_to_key(compare)
    distinct: list[tuple[P, set[K]]] = []
    for point, label in sorted(labelled, key=lambda pair: make_key(pair[0])):
        if not distinct or compare(distinct[-1][0], point) != 0:
            distinct.append((point, set()))
        distinct[-1][1].add(label)
    return distinct


class StepFunction[P, V](NamedTuple):
    """A function on the line. `values` alternate between the gaps and the ascending `points`.

    So `values[0]` holds below the first point, `values[1]` at it, and `values[-1]` above the last.
    """

    points: Sequence[P]
    values: Sequence[V]


def overlay_step_functions[P, V](
    functions: Sequence[StepFunction[P, V]], compare: Callable[[P, P], int]
) -> StepFunction[P, list[V]]:
    """Return the function whose value is the list of the values of `functions`."""
    labelled = [(point, index) for index, each in enumerate(functions) for point in each.points]
    positions = [0] * len(functions)

    def get_values() -> list[V]:
        return [function.values[position] for function, position in zip(functions, positions)]

    points, values = [], [get_values()]
    for point, indices in sort_breakpoints(labelled, compare):
        points.append(point)
        for _ in ("at the point", "above it"):
            for index in indices:
                positions[index] += 1
            values.append(get_values())
    return StepFunction(points, values)
