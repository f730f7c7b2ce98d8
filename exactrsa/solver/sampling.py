"""Sample points of a box. A sample can refute a claim or guide a search, but proves nothing.

Simple points have short coordinates, which make readable counterexamples. Scattered points are
uniform in log-odds, so that they reach the corners of a range.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice, product
from math import floor, inf
from random import Random

from flint import arb

from exactrsa.arithmetic.balls import BallInterpreter, get_ball_sign, working_precision
from exactrsa.arithmetic.intervals import Interval, IntervalBox, to_fmpq
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.parameters import Endpoint
from exactrsa.solver.binding import RationalPoint

_DEFAULT_OCTAVES = (1, 2, 4, 7, 11)  # maximum distances from a range's centre, in log2 of the odds
_CANDIDATES_PER_SAMPLE = 10  # points that are drawn for each one that must meet the constraints
_SPLIT_INTERVAL_COUNT = 6  # subintervals of a range whose midpoints are simple points
_END_DISTANCE_RATIOS = (10, 100, 10**4)  # how much nearer to an end than the centre is


class Sample:
    """A rational point, with the balls of the expressions that were evaluated there."""

    def __init__(self, point: RationalPoint, bits: int) -> None:
        self.point, self._bits, self._interpreter = point, bits, BallInterpreter(bits)
        with working_precision(bits):
            self._balls = {graph.make_symbol(name): arb(to_fmpq(point[name])) for name in point}

    def enclose(self, node: Node) -> arb:
        with working_precision(self._bits):
            return self._interpreter.evaluate_expression(node, self._balls)

    def find_sign(self, node: Node) -> int | None:
        return get_ball_sign(self.enclose(node))


def draw_scattered_samples(
    box: IntervalBox, constraints: Sequence[Node], count: int, bits: int
) -> Iterator[Sample]:
    """Yield up to `count` scattered samples at which each constraint is positive."""
    points = islice(iterate_scattered_points(box), _CANDIDATES_PER_SAMPLE * count)
    samples = (Sample(point, bits) for point in points)
    feasible = (s for s in samples if all(s.find_sign(node) == 1 for node in constraints))
    return islice(feasible, count)


def iterate_scattered_points(
    box: IntervalBox, octaves: Sequence[int] = _DEFAULT_OCTAVES
) -> Iterator[dict[str, Fraction]]:
    """Yield an infinite, seeded sequence of points."""
    random = Random(0)

    def draw_coordinate(interval: Interval) -> Fraction:
        octave_count = random.choice(octaves)
        mantissa = Fraction(random.randrange(16, 32), 16)
        odds = mantissa * Fraction(2) ** random.randrange(-octave_count, octave_count)
        low, high = interval
        if interval.is_bounded:
            return Fraction(low + (high - low) * odds / (1 + odds))
        if low == -inf and high == inf:
            return odds * random.choice((-1, 1))
        return Fraction(high - odds) if low == -inf else Fraction(low + odds)

    while True:
        yield {name: draw_coordinate(box[name]) for name in sorted(box)}


def iterate_simple_points(box: IntervalBox, count: int) -> Iterator[dict[str, Fraction]]:
    """Yield up to `count` points with short coordinates, the shortest first."""
    axes = [_list_simple_coordinates(interval) for interval in box.values()]
    if len(axes) == 1:
        points: list[tuple[Fraction, ...]] = [(coordinate,) for coordinate in axes[0]]
    else:
        central_grid = product(*(coordinates[:3] for coordinates in axes))
        points = list(islice(central_grid, count // 3))
        choose = Random(0).choice
        points += [tuple(map(choose, axes)) for _ in range(count - len(points))]
    for point in sorted(dict.fromkeys(points), key=_measure_height):
        yield dict(zip(box, point))


def _measure_height(point: Iterable[Fraction]) -> int:
    return sum(abs(value.numerator) + value.denominator for value in point)


def _list_simple_coordinates(interval: Interval) -> list[Fraction]:
    """Return the centre of a range, the centres of its parts, and points near its ends."""
    centre = choose_midpoint(interval)
    coordinates = [centre]
    queue = [Interval(interval.low, centre), Interval(centre, interval.high)]
    for part in queue:
        midpoint = choose_midpoint(part)
        coordinates.append(midpoint)
        if len(queue) < _SPLIT_INTERVAL_COUNT:
            queue += [Interval(part.low, midpoint), Interval(midpoint, part.high)]
    for ratio in _END_DISTANCE_RATIOS:
        for end, side in ((interval.low, 1), (interval.high, -1)):
            if isinstance(end, float):
                coordinates.append(centre - side * ratio)
            else:
                inner = end + (centre - end) / ratio
                coordinates.append(find_simplest_rational(min(end, inner), max(end, inner)))
    return list(dict.fromkeys(coordinates))


def choose_midpoint(interval: Interval) -> Fraction:
    """Return a simple rational well inside a range, which may be unbounded."""
    low, high = interval
    if interval.is_bounded:
        if 0 < 8 * low < high:  # bisect the number of octaves, not the width
            low *= 2 ** (int(high / low).bit_length() // 2 - 1)
            high = 2 * low
        third = (high - low) / 3
        return find_simplest_rational(low + third, high - third)
    if low == -inf and high != inf:
        return -choose_midpoint(Interval(-high, inf))
    if low < 0:
        return Fraction(0)
    return Fraction(max(2 * floor(low), floor(low) + 1))


def find_simplest_rational(low: Endpoint, high: Endpoint) -> Fraction:
    """Return the rational with the least denominator strictly between `low` and `high`."""
    if low < 0 < high:
        return Fraction(0)
    if high <= 0:
        return -find_simplest_rational(-high, -low)
    # Follow the continued fractions of low = a/b and high = c/d until an integer lies between.
    a, b = low.as_integer_ratio()
    c, d = (1, 0) if high == inf else high.as_integer_ratio()
    p, q, previous_p, previous_q = 1, 0, 0, 1  # the last two convergents
    while True:
        quotient = a // b
        if (quotient + 1) * d < c:
            return Fraction((quotient + 1) * p + previous_p, (quotient + 1) * q + previous_q)
        a, b, c, d = d, c - quotient * d, b, a - quotient * b
        p, previous_p = quotient * p + previous_p, p
        q, previous_q = quotient * q + previous_q, q
