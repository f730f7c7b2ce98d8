"""Random formulas on random boxes, each with an independent evaluation in mpmath."""

from fractions import Fraction
from math import inf

import mpmath
from flint import fmpq

from exactrsa.arithmetic.intervals import Interval
from exactrsa.core import graph
from exactrsa.errors import UndefinedError

DIGITS = 120
TOLERANCE = mpmath.mpf(10) ** -80  # mpmath's own error is taken to be below this


class NoReferenceValueError(Exception):
    """The reference evaluation is undefined or unreliable at this point."""


def to_mpf(value):
    if isinstance(value, float):
        return mpmath.mpf(value)
    return mpmath.mpf(int(value.numerator)) / int(value.denominator)


def draw_box(random, names="xy", bounded=False):
    endpoints = [Fraction(n, 2) for n in (-6, -2, -1, 0, 0, 0, 1, 2, 2, 3, 8)]
    if not bounded:
        endpoints += [-inf, inf, inf]
    box = {}
    for name in names:
        low, high = sorted(random.sample(endpoints, 2))
        box[name] = Interval(low, high) if low < high else Interval(Fraction(0), Fraction(1))
    return box


def draw_point(random, box):
    """Return a point inside a box: often a simple one, where zeros lie, or one near an endpoint."""
    point = {}
    for name, (low, high) in box.items():
        low = min(high, 0) - 9 if low == -inf else low
        high = max(low, 0) + 9 if high == inf else high
        position = random.choice([Fraction(random.randint(1, 99), 100), Fraction(1, 10**6)])
        simple = [Fraction(n, 2) for n in range(-6, 7) if low < Fraction(n, 2) < high]
        inside = [low + (high - low) * position, high - (high - low) * position]
        point[name] = Fraction(random.choice(inside + random.sample(simple, min(1, len(simple)))))
    return point


def _require_positive(value):
    if value < TOLERANCE:
        raise NoReferenceValueError
    return value


def _require_bounded(value):
    if abs(value) > 50:
        raise NoReferenceValueError
    return value


def _pow_int(value, exponent):
    if exponent <= 0:
        _require_positive(abs(value))
    return value**exponent


def generate_formula(random, names, depth):
    """Return a graph, and its reference function, which may raise NoReferenceValueError."""
    if not depth:
        if random.random() < 0.7:
            name = random.choice(list(names))
            return graph.make_symbol(name), lambda point: to_mpf(point[name])
        value = fmpq(random.choice([-3, -2, -1, 1, 2, 3, 4, 6]), random.choice([1, 1, 2, 3]))
        return graph.make_constant(value), lambda point: to_mpf(value)
    (a, f), (b, g) = (generate_formula(random, names, random.randrange(depth)) for _ in range(2))
    integer, fraction = random.choice([-2, -1, 2, 3, 20]), fmpq(random.choice([-1, 1, 3]), 2)
    function = random.choice(["Abs", "Abs", "sin", "cos", "atan", "erf"])
    call = abs if function == "Abs" else getattr(mpmath, function)
    choices = [
        *[(lambda: a + b, lambda p: f(p) + g(p))] * 2,
        *[(lambda: a - b, lambda p: f(p) - g(p))] * 2,
        *[(lambda: a * b, lambda p: f(p) * g(p))] * 2,
        (lambda: a / b, lambda p: f(p) * _pow_int(g(p), -1)),
        (
            lambda: graph.make_power(a, graph.make_constant(integer)),
            lambda p: _pow_int(f(p), integer),
        ),
        (
            lambda: graph.make_power(a, graph.make_constant(fraction)),
            lambda p: _require_positive(f(p)) ** to_mpf(fraction),
        ),
        (
            lambda: graph.make_power(a, b),
            lambda p: _require_positive(f(p)) ** _require_bounded(g(p)),
        ),
        (lambda: graph.exp(a), lambda p: mpmath.exp(_require_bounded(f(p)))),
        (lambda: graph.log(a), lambda p: mpmath.log(_require_positive(f(p)))),
        (lambda: graph.make_call(function, a), lambda p: call(_require_bounded(f(p)))),
    ]
    build_graph, evaluate = random.choice(choices)
    try:
        return build_graph(), evaluate
    except UndefinedError:
        return a, f


def draw_cases(random, count, make_box=draw_box, depth=4):
    """Yield a graph, a box, and points with its values. It has a value at every point tried."""
    while count:
        box = make_box(random)
        node, evaluate = generate_formula(random, box, depth)
        try:
            with mpmath.workdps(DIGITS):
                points = [draw_point(random, box) for _ in range(12)]
                values = [evaluate(point) for point in points]
        except NoReferenceValueError:
            continue
        if node.symbols and max(map(abs, values)) < 1e30:
            count -= 1
            yield node, box, list(zip(points, values))


def get_sign(value):
    if abs(value) < TOLERANCE:
        return 0
    return 1 if value > 0 else -1


def contains(low, high, value):
    with mpmath.workdps(DIGITS):
        return to_mpf(low) - TOLERANCE <= value <= to_mpf(high) + TOLERANCE
