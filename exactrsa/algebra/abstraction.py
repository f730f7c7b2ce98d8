"""Abstraction: the top levels of a graph, with a fresh symbol for each deeper subexpression.

That a row sums to 1, or that one entry is less than 1, follows from the last few operations,
however large the closed form is. What holds for all values of the symbols holds for the real ones.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from math import inf
from typing import NamedTuple

from flint import arb, fmpq

from exactrsa.algebra.coefficient_signs import find_polynomial_sign
from exactrsa.algebra.polynomial_ring import POLYNOMIAL, GeneratorBase, RationalFunction
from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.intervals import REAL_LINE, Interval, IntervalBox, IntervalInterpreter
from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER, substitute_symbols
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within, charge_work
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import ConstantNode, Node, PowerNode, ProductNode, SumNode

_SUM_DEPTH_LIMITS = (2, 3, 4, 6)  # levels of nested sums that are kept, tried in this order
_SMALL_NODE_COUNT = 30  # the full closed form of such a graph is as fast as an abstraction
_MIN_ACCURATE_BITS = 64  # a sum with fewer correct bits is ill-conditioned
_TESTER_ABSTRACTION_COUNT = 2  # each is evaluated on every box
_TESTER_WORK_LIMIT = 0.05
_POSITIVE_REALS = Interval(Fraction(0), inf)


class Abstraction(NamedTuple):
    """The top levels of a graph, in symbols that stand for `subexpressions`."""

    field: RationalFunctionField
    factored: RationalFunction
    subexpressions: dict[str, Node]


class SignedAbstraction(NamedTuple):
    """An `Abstraction` that has the sign `sign` for all values of its symbols."""

    sign: int
    field: RationalFunctionField
    factored: RationalFunction
    subexpressions: dict[str, Node]


def _iterate_abstractions(root: Node, intervals: IntervalInterpreter) -> Iterator[Abstraction]:
    """Yield abstractions of `root` with more and more levels, unless the graph is small."""
    nodes = graph.walk_nodes(root)
    charge_work(2 * len(nodes))
    if len(nodes) <= _SMALL_NODE_COUNT:
        return
    sum_depths: dict[Node, int] = defaultdict(int)
    for node in reversed(nodes):
        for arg in node.args:
            starts_level = isinstance(node, SumNode) and not isinstance(arg, SumNode)
            sum_depths[arg] = max(sum_depths[arg], sum_depths[node] + starts_level)
    for depth_limit in _SUM_DEPTH_LIMITS:
        yield _abstract_below_depth(root, sum_depths, depth_limit, intervals)


def _abstract_below_depth(
    root: Node, sum_depths: dict[Node, int], depth_limit: int, intervals: IntervalInterpreter
) -> Abstraction:
    def is_kept(node: Node) -> bool:
        if isinstance(node, SumNode):
            return sum_depths[node] < depth_limit
        if isinstance(node, PowerNode):
            return node.exponent.is_integer
        return isinstance(node, ProductNode)

    box: dict[str, Interval] = {}
    field = RationalFunctionField(box)
    subexpressions: dict[str, Node] = {}
    symbol_values: dict[Node, RationalFunction] = {}
    # The depth-first order of the symbols fixes the order of the terms in a printed proof.
    stack, visited = [root], {root}
    while stack:
        node = stack.pop()
        if is_kept(node):
            stack += [arg for arg in node.args if arg not in visited]
            visited.update(node.args)
        elif not isinstance(node, ConstantNode):
            name = str(node.serial)
            is_positive = node.is_positive or intervals(node).sign == 1
            box[name] = _POSITIVE_REALS if is_positive else REAL_LINE
            symbol_values[node] = field.evaluate_symbol(name)
            subexpressions[name] = node
    return Abstraction(field, field.evaluate_expression(root, symbol_values), subexpressions)


def find_constant_by_abstraction(
    root: Node, field: RationalFunctionField, work_limit: float
) -> fmpq | None:
    """Return the value of `root`, if an abstraction of it is a rational constant."""
    with attempt_within(work_limit):
        for abstraction in _iterate_abstractions(root, field.intervals):
            if not abstraction.factored.powers:
                return abstraction.factored.coefficient
    return None


def find_signed_abstraction(
    root: Node, field: RationalFunctionField, work_limit: float
) -> SignedAbstraction | None:
    """Return an abstraction that proves the sign of `root` on the domain of `field`, or None."""
    with attempt_within(work_limit):
        intervals = field.intervals
        positive_sums = _list_small_positive_sums(root, field)
        if positive_sums:
            positive_nodes = (*intervals.positive_nodes, *positive_sums)
            intervals = IntervalInterpreter(intervals.box, positive_nodes)
        for abstraction in _iterate_abstractions(root, intervals):
            sign = abstraction.field.find_sign(abstraction.factored, max_subdivisions=0)
            if sign is not None:
                return SignedAbstraction(sign, *abstraction)
    return None


def _list_small_positive_sums(root: Node, field: RationalFunctionField) -> list[Node]:
    """Return sums such as 1 − p − q, which `field` proves positive but intervals do not."""
    positive_sums: list[Node] = []
    large_nodes: set[Node] = set()  # their parents are not measured, which keeps this linear
    for node in graph.walk_nodes(root):
        if not large_nodes.isdisjoint(node.args):
            large_nodes.add(node)
        elif isinstance(node, SumNode):
            if measure_expression(node).node_count > _SMALL_NODE_COUNT:
                large_nodes.add(node)
            elif field.intervals(node).sign is None and field.find_sign(field(node)) == 1:
                positive_sums.append(node)
    return positive_sums


def rewrite_ill_conditioned_sums(root: Node, field: RationalFunctionField) -> Node:
    """Rewrite each sum in a constant that loses accuracy: 1 − a/(a + b) becomes b/(a + b)."""
    if root.symbols:
        return root
    nodes = graph.walk_nodes(root)
    heights: dict[Node, int] = {}
    for node in nodes:
        heights[node] = 1 + max((heights[arg] for arg in node.args), default=0)
    precision = 4 * _MIN_ACCURATE_BITS + 2 * heights[root]  # covers the rounding at every level
    interpreter = BallInterpreter(precision)
    balls: dict[Node, arb] = {}

    def is_accurate(node: Node) -> bool:
        with working_precision(precision):
            ball = interpreter.evaluate_expression(node, balls)
            return ball.rel_accuracy_bits() > _MIN_ACCURATE_BITS

    def find_accurate_form(node: Node) -> Node:
        for inner_field, factored, subexpressions in _iterate_abstractions(node, field.intervals):
            candidate = substitute_symbols(inner_field.to_node(factored), subexpressions)
            if is_accurate(candidate):
                return candidate
        return node

    rewritten: dict[Node, Node] = {}
    for node in nodes:
        rewritten[node] = node
        if any(rewritten[arg] is not arg for arg in node.args):
            SYMBOLIC_INTERPRETER.evaluate_nodes([node], rewritten)
        rebuilt = rewritten[node]
        if isinstance(rebuilt, SumNode) and not rebuilt.is_positive and not is_accurate(rebuilt):
            rewritten[node] = find_accurate_form(rebuilt)
    return rewritten[root]


class AbstractionSignTester:
    """Finds the sign of an expression on open boxes, bounded or not, where intervals alone fail.

    Only the subexpressions are enclosed in intervals. So x/(x + y) is near 1 if x is large and y is
    small.
    """

    def __init__(self, root: Node, field: RationalFunctionField) -> None:
        self._root = root
        self._abstractions: list[Abstraction] = []
        with attempt_within(_TESTER_WORK_LIMIT):
            abstractions = _iterate_abstractions(root, field.intervals)
            for abstraction in islice(abstractions, _TESTER_ABSTRACTION_COUNT):
                self._abstractions.append(abstraction)

    def find_sign(self, box: IntervalBox) -> int | None:
        intervals = IntervalInterpreter(box)
        interval_sign = intervals(self._root).sign
        if interval_sign:
            return interval_sign
        for field, factored, subexpressions in self._abstractions:
            ranges = {name: intervals(node) for name, node in subexpressions.items()}
            signs = [_find_sign_on_box(field, factor.base, ranges) for factor in factored.powers]
            if all(signs) and factored.coefficient:
                exponents = factored.powers.values()
                odd_signs = [sign for sign, exponent in zip(signs, exponents) if exponent.p % 2]
                negative_count = odd_signs.count(-1) + (factored.coefficient < 0)
                return -1 if negative_count % 2 else 1
        return None


def _find_sign_on_box(
    field: RationalFunctionField, base: GeneratorBase, box: IntervalBox
) -> int | None:
    """Return the sign of `base`, a symbol or a polynomial in symbols, on `box`."""
    if base.sign:
        return base.sign
    if base.kind != POLYNOMIAL:
        return box[base.content].sign
    ranges = [box[generator.base.content] for generator in field.compute_generator_ranges(base)]
    return find_polynomial_sign(base.content, ranges, max_subdivisions=0)
