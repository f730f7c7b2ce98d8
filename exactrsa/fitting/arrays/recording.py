"""An interpreter that records each step of float arithmetic, in place of computing it.

Positive values are stored as logarithms, so that a large α neither overflows nor underflows.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import Any

from flint import arb, fmpq

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.intervals import IntervalInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import (
    MINUS_ONE,
    ONE,
    CallNode,
    ConstantNode,
    LogNode,
    Node,
    ProductNode,
    QueryNode,
    SumNode,
)
from exactrsa.errors import UndecidedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.extended_reals import resolve_infinities

# How a step's float encodes a value. The order matters: a product has its factors' least encoding.
SIGNED, POSITIVE, LOGARITHM = range(3)
type RecordedValue = tuple[int, int]  # the index of a step, and its encoding

_MAX_FLOAT_EXPONENT = 100  # in bits: larger and smaller constants are stored as logarithms
_MAX_DIRECT_FACTOR_COUNT = 4  # a longer product may overflow, so it is a sum of logarithms
_ENCLOSURE_BITS = 128  # of a constant with no closed form: well beyond the precision of floats
_NUMPY_FUNCTION_NAMES = frozendict({"atan": "arctan", "Abs": "abs"})
_SQRT_TWO = graph.make_power(graph.make_constant(2), graph.make_constant(fmpq(1, 2)))


class TapeRecorder(Interpreter[RecordedValue]):
    """`steps` maps each symbol, constant and (operation, *argument indices) to its index."""

    operation_cost = power_cost = 1.5

    def __init__(self, domain: Domain) -> None:
        self.domain, self._box = domain, domain.box
        self.steps: dict[Any, int] = {}
        self._values: dict[Node, RecordedValue] = {}
        self._nodes_with_queries: set[Node] = set()
        self._required_positive = frozenset(domain.requirements)
        self._unbounded_names = {
            name for name, interval in self._box.items() if tuple(interval) == (-inf, inf)
        }
        self._intervals = IntervalInterpreter(self._box)
        self._one, self._minus_one = self._add_step(ONE), self._add_step(MINUS_ONE)

    def record_computation(self, computation: Computation) -> int:
        """Record a computation, and return the index of the step that has its value."""
        root = resolve_infinities(
            computation.node, lambda query: query.find_constant(), self._find_sign
        )
        return self._record_plain(self.evaluate_expression(_flatten_graph(root), {}))

    def record_constraints(self) -> list[int]:
        """Record the domain's constraints, and return the index of each one's step."""
        domain = self.domain
        return [self.record_computation(Computation(node, domain)) for node in domain.constraints]

    def _find_sign(self, node: Node) -> int | None:
        try:
            return self.domain.find_sign(Computation(node, self.domain).build_graph())
        except UndecidedError:
            return None

    def _add_step(self, step: Any) -> int:
        return self.steps.setdefault(step, len(self.steps))

    def _record_plain(self, value: RecordedValue) -> int:
        """Return the index of a step whose float is the value itself."""
        index, encoding = value
        return self._add_step(("exp", index)) if encoding == LOGARITHM else index

    def _record_log(self, value: RecordedValue) -> int:
        """Return the index of a step whose float is the logarithm of the value."""
        index, encoding = value
        return index if encoding == LOGARITHM else self._add_step(("log", index))

    def from_rational(self, value: fmpq) -> RecordedValue:
        return self._record_constant(graph.make_constant(value))

    def from_balls(self, enclose: Callable[[], Iterable[arb]]) -> list[RecordedValue]:
        """Return constants that have enclosures but no closed form, such as limits in depth."""
        with working_precision(_ENCLOSURE_BITS):
            return [self.from_rational(ball.mid().fmpq()) for ball in enclose()]

    def _record_constant(self, node: Node) -> RecordedValue:
        assert isinstance(node, ConstantNode)
        if node.value.height_bits() > _MAX_FLOAT_EXPONENT:
            exponent = node.value.p.bit_length() - node.value.q.bit_length()
            if abs(exponent) > _MAX_FLOAT_EXPONENT:
                mantissa = self.from_rational(node.value / fmpq(2) ** exponent)
                return self.mul(mantissa, self.pow_int(self.from_rational(fmpq(2)), exponent))
        return self._add_step(node), POSITIVE if node.is_positive else SIGNED

    def evaluate_symbol(self, name: str) -> RecordedValue:
        encoding = POSITIVE if self._box[name].low >= 0 else SIGNED
        return self._add_step(graph.make_symbol(name)), encoding

    def mul(self, left: RecordedValue, right: RecordedValue) -> RecordedValue:
        (left_index, left_encoding), (right_index, right_encoding) = left, right
        if left_encoding == LOGARITHM == right_encoding:  # the commonest case, so it is inlined
            step = ("sum", left_index, right_index)
            return self.steps.setdefault(step, len(self.steps)), LOGARITHM
        if left_index == self._one and left_encoding == POSITIVE:
            return right
        if right_index == self._one and right_encoding == POSITIVE:
            return left
        if left_encoding + right_encoding == POSITIVE + LOGARITHM:
            step = ("sum", self._record_log(left), self._record_log(right))
            return self._add_step(step), LOGARITHM
        step = ("product", self._record_plain(left), self._record_plain(right))
        return self._add_step(step), min(left_encoding, right_encoding)

    def product(self, factors: Iterable[RecordedValue]) -> RecordedValue:
        factors = list(factors)
        if len(factors) > _MAX_DIRECT_FACTOR_COUNT:
            positive = [factor for factor in factors if factor[1] != SIGNED]
            signed = [factor for factor in factors if factor[1] == SIGNED]
            if positive:
                log_product = self._add_step(("sum", *map(self._record_log, positive)))
                factors = [(log_product, LOGARITHM), *signed]
        while len(factors) > 1:  # a balanced tree keeps the tape shallow
            products = list(map(self.mul, factors[::2], factors[1::2]))
            factors = products + factors[2 * len(products) :]
        return factors[0]

    def sum(self, terms: Iterable[RecordedValue]) -> RecordedValue:
        terms = list(terms)
        if len(terms) == 1:
            return terms[0]
        indices, encodings = zip(*terms)
        encoding = min(encodings)
        if encoding == LOGARITHM:
            return self._add_step(("logsumexp", *indices)), LOGARITHM
        if encoding == POSITIVE and LOGARITHM in encodings:
            return self._add_step(("logsumexp", *map(self._record_log, terms))), LOGARITHM
        return self._add_step(("sum", *map(self._record_plain, terms))), encoding

    def inverse(self, value: RecordedValue) -> RecordedValue:
        index, encoding = value
        if encoding == SIGNED:
            return self._add_step(("inverse", index)), SIGNED
        return self._add_step(("product", self._record_log(value), self._minus_one)), LOGARITHM

    def pow_int(self, base: RecordedValue, exponent: int) -> RecordedValue:
        if base[1] != SIGNED:
            return self.power(base, self.from_rational(fmpq(exponent)))
        square = base if exponent > 0 else self.inverse(base)
        result = (self._one, POSITIVE)
        for bit in reversed(f"{abs(exponent):b}"):
            if bit == "1":
                result = self.mul(result, square)
            square = self.mul(square, square)
        return result

    def power(self, base: RecordedValue, exponent: RecordedValue) -> RecordedValue:
        step = ("product", self._record_log(base), self._record_plain(exponent))
        return self._add_step(step), LOGARITHM

    def exp(self, argument: RecordedValue) -> RecordedValue:
        return self._record_plain(argument), LOGARITHM

    def log(self, argument: RecordedValue) -> RecordedValue:
        return self._record_log(argument), SIGNED

    def call_function(self, function: str, argument: RecordedValue) -> RecordedValue:
        name = _NUMPY_FUNCTION_NAMES.get(function, function)
        return self._add_step((name, self._record_plain(argument))), SIGNED

    # A utility is recorded as a logarithm, not as the probability that it stands for.
    to_utility = log  # type: ignore[assignment]
    scale_utility = mul  # type: ignore[assignment]
    sum_utilities = sum  # type: ignore[assignment]
    from_utility = exp  # type: ignore[assignment]

    def evaluate_expression(self, root: Node, memo: dict[Node, RecordedValue]) -> RecordedValue:
        """All graphs share one memo, so that many contexts record each parameter once."""
        values = self._values
        if root not in values:
            if isinstance(root, ConstantNode):
                values[root] = self._record_constant(root)
            else:
                self._record_nodes(graph.walk_nodes(root, values))
        memo[root] = values[root]
        return values[root]

    def _record_nodes(self, order: Sequence[Node]) -> None:
        values = self._values
        for node in order:
            self.evaluate_nodes([node], values)
            if isinstance(node, QueryNode) or not self._nodes_with_queries.isdisjoint(node.args):
                self._nodes_with_queries.add(node)
            if values[node][1] == SIGNED and node.args:
                values[node] = self._refine_encoding(node)

    def _refine_encoding(self, node: Node) -> RecordedValue:
        """Encode a difference, such as 1 − ε or 1 + erf(x), as positive if it is known to be."""
        normal_cdf = _match_normal_cdf(node)
        if normal_cdf is not None:
            scale, argument = (self.evaluate_expression(part, {}) for part in normal_cdf)
            log_cdf = self._add_step(("log_ndtr", self._record_plain(argument)))
            return self.mul(scale, (log_cdf, LOGARITHM))
        index, _ = self._values[node]
        return index, POSITIVE if self._is_known_positive(node) else SIGNED

    def _is_known_positive(self, node: Node) -> bool:
        if node in self._required_positive:
            return True
        return (
            isinstance(node, SumNode | LogNode)
            and node not in self._nodes_with_queries
            and self._unbounded_names.isdisjoint(node.symbols)
            and self._intervals(node).sign == 1
        )


def _match_normal_cdf(node: Node) -> tuple[Node, Node] | None:
    """Return (scale, z) if `node` is c ± c·erf(x), which is scale × Φ(z) with no cancellation."""
    if not isinstance(node, SumNode) or len(node.args) != 2:
        return None
    shift, term = node.args
    if not isinstance(shift, ConstantNode) or not shift.is_positive:
        return None
    is_scaled = isinstance(term, ProductNode) and len(term.args) == 2
    coefficient, call = term.args if is_scaled else (ONE, term)
    if not isinstance(call, CallNode) or call.function != "erf":
        return None
    if coefficient not in (shift, -shift):
        return None
    multiplier = coefficient / shift * _SQRT_TWO
    return shift + shift, graph.make_node(ProductNode, (multiplier, call.argument))


def _find_nested_operands(order: Sequence[Node]) -> set[Node]:
    """Return each sum that is used only in another sum, and likewise each product.

    Nodes without queries are excluded, since the domain may know that one is positive.
    """
    use_counts = Counter(arg for node in order for arg in node.args)
    nodes_with_queries: set[Node] = set()
    nested: set[Node] = set()
    for node in order:
        if not isinstance(node, QueryNode) and nodes_with_queries.isdisjoint(node.args):
            continue
        nodes_with_queries.add(node)
        if isinstance(node, SumNode | ProductNode):
            kind = SumNode if isinstance(node, SumNode) else ProductNode
            for arg in node.args:
                if isinstance(arg, kind) and use_counts[arg] == 1 and arg in nodes_with_queries:
                    nested.add(arg)
    return nested


def _flatten_graph(root: Node) -> Node:
    """Make one sum of a + b + c + ..., which Python nests to the left, and likewise a product."""
    order = graph.walk_nodes(root)
    charge_work(len(order))
    nested = _find_nested_operands(order)
    if not nested:
        return root
    rebuilt: dict[Node, Node] = {}
    for node in order:
        if node in nested:
            continue
        args, stack = [], list(node.args)
        while stack:
            arg = stack.pop()
            if arg in nested:
                stack += arg.args
            else:
                args.append(rebuilt[arg])
        rebuilt[node] = node.replace_args(reversed(args))
    return rebuilt[root]
