"""Breadth-first bisection of a box, until every part is decided."""

from collections import deque
from collections.abc import Callable, Collection
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

from flint import arb

from exactrsa.arithmetic.intervals import Interval, IntervalBox, to_fmpq
from exactrsa.core.budget import BudgetExceeded, charge_work
from exactrsa.core.parameters import Endpoint
from exactrsa.errors import UndecidedError

_MAX_DEPTH = 600
_BOX_COST, _EXTRA_DIMENSION_COST = 60, 100
_MAX_EXACT_ENDPOINT_BITS = 20  # a longer endpoint is rounded in messages


class Cut(NamedTuple):
    name: str
    value: Fraction


class LeafReason(Enum):
    """Why a box needs no further cut."""

    ENCLOSURE = auto()  # balls or a Taylor model give the sign on the closed box
    INTERVALS = auto()  # interval arithmetic gives it on the open box, which may be unbounded
    SERIES = auto()  # a series with a bounded remainder gives it next to an open end
    MONOTONE = auto()  # the derivative has a sign, and the signs at both ends are known
    OUTSIDE = auto()  # a constraint is negative on the whole box


class BisectionTree(NamedTuple):
    """`decisions` has one entry for each box, in breadth-first order, lower halves first."""

    root: IntervalBox
    decisions: list[Cut | LeafReason]

    @property
    def leaf_count(self) -> int:
        return (len(self.decisions) + 1) // 2


def bisect_box(
    root: IntervalBox, decide_box: Callable[[IntervalBox, int], Cut | LeafReason]
) -> BisectionTree:
    """Call `decide_box` with each box and its depth in the tree. Raise if the budget ends."""
    queue, tree = deque([(root, 0)]), BisectionTree(root, [])
    try:
        while queue:
            box, depth = queue[0]
            charge_work(_BOX_COST + _EXTRA_DIMENSION_COST * (len(box) - 1))
            if depth > _MAX_DEPTH:
                raise UndecidedError(f"the sign could not be determined for {format_hull([box])}")
            decision = decide_box(box, depth)
            tree.decisions.append(decision)
            if isinstance(decision, Cut):
                low, high = box[decision.name]
                for half in (Interval(low, decision.value), Interval(decision.value, high)):
                    queue.append(({**box, decision.name: half}, depth + 1))
            queue.popleft()
    except BudgetExceeded:
        hull = format_hull([box for box, _ in queue])
        raise UndecidedError(f"the budget ran out with the sign open for {hull}") from None
    return tree


def format_hull(boxes: Collection[IntervalBox]) -> str:
    """Return the ranges of the smallest box that contains `boxes`, as text."""
    ranges = []
    for name in next(iter(boxes)):
        low = _format_endpoint(min(box[name].low for box in boxes))
        high = _format_endpoint(max(box[name].high for box in boxes))
        ranges.append(f"{name} from {low} to {high}")
    return " and ".join(ranges)


def _format_endpoint(endpoint: Endpoint) -> str:
    if isinstance(endpoint, float) or to_fmpq(endpoint).height_bits() < _MAX_EXACT_ENDPOINT_BITS:
        return str(endpoint)
    return arb(to_fmpq(endpoint)).str(6, radius=False)
