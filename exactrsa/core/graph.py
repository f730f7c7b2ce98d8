"""Expression graphs: the node classes, and the constructors that simplify them.

Nodes are interned, so equal nodes are one object and compare with `is`. The constructors apply only
cheap rules that are always valid. Constants are folded only while they are small, so the memory of
a graph does not depend on the size of the numbers that it denotes.
"""

from collections.abc import Callable, Container, Iterable
from itertools import count
from math import factorial
from operator import attrgetter
from typing import Any, Protocol, TypeGuard
from weakref import WeakValueDictionary

from flint import fmpq

from exactrsa.core.step_names import StepName
from exactrsa.core.traversal import get_serial, sort_topologically
from exactrsa.errors import ErrorHint, UndefinedError

_MAX_FOLDED_BITS = 1024  # arithmetic on longer constants is deferred, so that it is charged
_MAX_FLATTENED_ARGS = 6  # longer sums and products stay nested, which keeps graphs linear in depth
_MAX_FOLDED_GAMMA_ARGUMENT = 150  # its factorial is within _MAX_FOLDED_BITS

_interned: WeakValueDictionary[Any, Node] = WeakValueDictionary()
_serials = count()
_get_args = attrgetter("args")
_NO_SYMBOLS: frozenset[str] = frozenset()
_RATIONAL_ONE = fmpq(1)  # an `is` test on it is a fast check for an unmodified coefficient


class Node:
    """One operation of an expression graph. Each kind of operation is a subclass.

    `symbols` has the names that the node depends on. `is_positive` is true if the structure alone
    shows that the node is positive. A node's `serial` is larger than those of its arguments.
    Create nodes only with this module's functions.
    """

    __slots__ = ("args", "symbols", "is_positive", "serial", "__weakref__")
    args: tuple[Node, ...]
    symbols: frozenset[str]
    is_positive: bool

    def __init__(self, args: tuple[Node, ...]) -> None:
        symbols, is_positive = _NO_SYMBOLS, True
        for arg in args:
            is_positive = is_positive and arg.is_positive
            if not arg.symbols <= symbols:  # share an argument's set where possible
                symbols = symbols | arg.symbols if symbols else arg.symbols
        self.args, self.symbols, self.is_positive = args, symbols, is_positive
        self.serial = next(_serials)

    @property
    def attributes(self) -> tuple[object, ...]:
        """The constructor's arguments after `args`, such as a function's name."""
        return ()

    def replace_args(self, args: Iterable[Node]) -> Node:
        """Return the same operation on other arguments, unsimplified."""
        args = tuple(args)
        return self if args == self.args else make_node(type(self), args, *self.attributes)

    def __add__(self, other: Node) -> Node:
        if _is_small_constant(self) and _is_small_constant(other):
            return make_constant(self.value + other.value)
        return make_sum((self, other))

    def __sub__(self, other: Node) -> Node:
        if _is_small_constant(self) and _is_small_constant(other):
            return make_constant(self.value - other.value)
        return make_sum((self, -other))

    def __neg__(self) -> Node:
        return make_product((MINUS_ONE, self))

    def __mul__(self, other: Node) -> Node:
        if self is ONE:
            return other
        if other is ONE:
            return self
        if _is_small_constant(self) and _is_small_constant(other):
            return make_constant(self.value * other.value)
        return make_product((self, other))

    def __truediv__(self, other: Node) -> Node:
        return self * make_power(other, MINUS_ONE)

    def __reduce__(self) -> tuple[Callable[..., Node], tuple[Any, ...]]:
        # A flat list, because pickle would recurse once for each level of the graph.
        order = walk_nodes(self)
        indices = {node: index for index, node in enumerate(order)}
        records = [
            (type(node), [indices[arg] for arg in node.args], node.attributes) for node in order
        ]
        return _restore_graph, (records,)

    @property
    def is_integer(self) -> bool:
        """Whether the node is an integer constant."""
        return False


class ConstantNode(Node):
    __slots__ = __match_args__ = ("value",)

    def __init__(self, args: tuple[()], value: fmpq) -> None:
        super().__init__(args)
        self.value: fmpq = value
        self.is_positive = value > 0

    @property
    def attributes(self) -> tuple[fmpq]:
        return (self.value,)

    @property
    def is_integer(self) -> bool:
        return self.value.q == 1


class SymbolNode(Node):
    __slots__ = __match_args__ = ("name",)

    def __init__(self, args: tuple[()], name: str) -> None:
        super().__init__(args)
        self.name, self.symbols, self.is_positive = name, frozenset((name,)), False

    @property
    def attributes(self) -> tuple[str]:
        return (self.name,)


class SumNode(Node):
    __slots__ = ()
    __match_args__ = ("args",)


class ProductNode(Node):
    __slots__ = ()
    __match_args__ = ("args",)


class QuotientNode(ProductNode):
    """A product that the user wrote as a division, so that 0/0 has no value."""

    __slots__ = ()


class PowerNode(Node):
    __slots__ = __match_args__ = ("base", "exponent")

    def __init__(self, args: tuple[Node, Node]) -> None:
        super().__init__(args)
        self.base, self.exponent = args
        self.is_positive = self.base.is_positive


class ExpNode(Node):
    __slots__ = __match_args__ = ("argument",)

    def __init__(self, args: tuple[Node]) -> None:
        super().__init__(args)
        self.argument, self.is_positive = args[0], True


class LogNode(Node):
    __slots__ = __match_args__ = ("argument",)

    def __init__(self, args: tuple[Node]) -> None:
        super().__init__(args)
        self.argument, self.is_positive = args[0], False


class CallNode(Node):
    """A special function of one argument, such as "Abs" or "gamma"."""

    __slots__ = __match_args__ = ("function", "argument")

    def __init__(self, args: tuple[Node], function: str) -> None:
        super().__init__(args)
        self.function, self.argument, self.is_positive = function, args[0], False

    @property
    def attributes(self) -> tuple[str]:
        return (self.function,)


class NamedNode(Node):
    """Equals its argument, and marks it as a step of a derivation."""

    __slots__ = __match_args__ = ("name", "argument")

    def __init__(self, args: tuple[Node], name: StepName) -> None:
        super().__init__(args)
        self.name, self.argument = name, args[0]

    @property
    def attributes(self) -> tuple[StepName]:
        return (self.name,)


class LazyQuery(Protocol):
    """A value that is computed on demand, such as an entry of a table."""

    @property
    def parameter_names(self) -> Iterable[str]: ...

    def evaluate(self, interpreter: Any, /) -> Any: ...


class QueryNode(Node):
    __slots__ = __match_args__ = ("query",)

    def __init__(self, args: tuple[()], query: LazyQuery) -> None:
        super().__init__(args)
        self.query, self.symbols, self.is_positive = query, frozenset(query.parameter_names), False

    @property
    def attributes(self) -> tuple[LazyQuery]:
        return (self.query,)


def _restore_graph(records: list[tuple[type[Node], list[int], tuple[Any, ...]]]) -> Node:
    nodes: list[Node] = []
    for kind, indices, attributes in records:
        if kind is ConstantNode:
            nodes.append(make_constant(*attributes))
        else:
            nodes.append(make_node(kind, tuple(nodes[index] for index in indices), *attributes))
    return nodes[-1]


def walk_nodes(
    root: Node, known: Container[Node] = (), active_symbols: frozenset[str] | None = None
) -> list[Node]:
    """Return `root` and the nodes under it, arguments first.

    The search does not list or enter the nodes in `known`. If `active_symbols` is given, it lists
    a node that depends on none of them, but does not enter it.
    """
    if active_symbols is None:
        return sort_topologically((root,), _get_args, known=known)

    def get_active_args(node: Node) -> tuple[Node, ...]:
        return () if active_symbols.isdisjoint(node.symbols) else node.args

    return sort_topologically((root,), get_active_args, known=known)


def make_node(kind: type[Node], args: tuple[Node, ...] = (), *attributes: Any) -> Node:
    """Return the node of this class, unsimplified. Constants come from `make_constant`."""
    key = (kind, args, attributes)
    node = _interned.get(key)
    if node is None:
        node = _interned[key] = kind(args, *attributes)
    return node


def make_constant(value: fmpq | int) -> Node:
    if isinstance(value, int):
        value = fmpq(value)
    key = (int(value.p), int(value.q))  # much faster to hash than an fmpq
    node = _interned.get(key)
    if node is None:
        node = _interned[key] = ConstantNode((), value)
    return node


ZERO, ONE, MINUS_ONE = make_constant(0), make_constant(1), make_constant(-1)


def make_symbol(name: str) -> Node:
    return make_node(SymbolNode, (), name)


def _is_small_constant(node: Node) -> TypeGuard[ConstantNode]:
    return isinstance(node, ConstantNode) and node.value.height_bits() <= _MAX_FOLDED_BITS


def _make_commutative(kind: type[Node], constant: Node, identity: Node, args: list[Node]) -> Node:
    """Return a sum or product in canonical order: `constant`, and then `args` by serial."""
    args.sort(key=get_serial)
    if constant is not identity:
        args.insert(0, constant)
    if len(args) < 2:
        return args[0] if args else identity
    return make_node(kind, tuple(args))


def _collect_like_terms(terms: Iterable[Node], flatten: bool) -> dict[Node, fmpq]:
    """Return the nonzero coefficient of each distinct term, with the constant term under ONE.

    With `flatten`, a term that is a short sum contributes its own terms.
    """
    coefficients: dict[Node, fmpq] = {}
    for term in terms:
        coefficient = _RATIONAL_ONE
        if isinstance(term, ProductNode):
            first_factor = term.args[0]
            if _is_small_constant(first_factor):
                coefficient, factors = first_factor.value, term.args[1:]
                term = factors[0] if len(factors) == 1 else make_node(ProductNode, factors)
        elif _is_small_constant(term):
            constant_term = coefficients.get(ONE, _RATIONAL_ONE)
            if constant_term.height_bits() <= _MAX_FOLDED_BITS:
                coefficient, term = term.value, ONE
        if flatten and isinstance(term, SumNode) and len(term.args) <= _MAX_FLATTENED_ARGS:
            for inner_term, inner_coefficient in _collect_like_terms(term.args, False).items():
                previous = coefficients.get(inner_term, 0)
                coefficients[inner_term] = previous + coefficient * inner_coefficient
        elif term in coefficients:
            coefficients[term] += coefficient
        else:
            coefficients[term] = coefficient
    return {term: coefficient for term, coefficient in coefficients.items() if coefficient}


def make_sum(terms: Iterable[Node]) -> Node:
    """Return a sum in which like terms are combined."""
    terms = list(terms)
    if len(terms) == 1:
        return terms[0]
    coefficients = _collect_like_terms(terms, flatten=False)
    is_short = len(coefficients) <= _MAX_FLATTENED_ARGS
    if is_short and SumNode in map(type, coefficients):
        # Flatten inner sums only if that adds no terms, as in (1 - e) + e.
        flattened = _collect_like_terms(terms, flatten=True)
        if len(flattened) <= len(coefficients):
            coefficients = flattened
    constant = make_constant(coefficients.pop(ONE)) if ONE in coefficients else ZERO
    args = [
        term if coefficient is _RATIONAL_ONE else make_constant(coefficient) * term
        for term, coefficient in coefficients.items()
    ]
    return _make_commutative(SumNode, constant, ZERO, args)


def make_product(factors: Iterable[Node]) -> Node:
    """Return a product in which constant powers of the same base are combined."""
    coefficient = _RATIONAL_ONE
    exponents: dict[Node, fmpq] = {}
    factor_by_base: dict[Node, Node | None] = {}  # None if the base occurs more than once
    for operand in factors:
        is_flattened = isinstance(operand, ProductNode) and len(operand.args) <= _MAX_FLATTENED_ARGS
        for factor in operand.args if is_flattened else (operand,):
            base, exponent = factor, _RATIONAL_ONE
            if isinstance(factor, ConstantNode):
                if factor is ZERO:
                    return ZERO
                if max(factor.value.height_bits(), coefficient.height_bits()) <= _MAX_FOLDED_BITS:
                    coefficient *= factor.value
                    continue
            elif isinstance(factor, PowerNode) and isinstance(factor.exponent, ConstantNode):
                base, exponent = factor.base, factor.exponent.value
            if base in exponents:
                exponents[base] += exponent
                factor_by_base[base] = None
            else:
                exponents[base], factor_by_base[base] = exponent, factor
    args = [
        make_power(base, make_constant(exponents[base])) if factor is None else factor
        for base, factor in factor_by_base.items()
    ]
    if None in factor_by_base.values():  # combined powers can be constants, as x·x⁻¹ is
        for folded in filter(_is_small_constant, args):
            coefficient *= folded.value
        args = [factor for factor in args if not _is_small_constant(factor)]
    constant = ONE if coefficient is _RATIONAL_ONE else make_constant(coefficient)
    return _make_commutative(ProductNode, constant, ONE, args)


def _is_flat_product(node: Node) -> bool:
    """Return whether a power can be distributed over `node` without recursing through levels."""
    is_short = isinstance(node, ProductNode) and len(node.args) <= _MAX_FLATTENED_ARGS
    return is_short and not any(isinstance(factor, ProductNode) for factor in node.args)


def make_power(base: Node, exponent: Node) -> Node:
    if exponent is ONE:
        return base
    if exponent is ZERO or base is ONE:
        return ONE
    if base is ZERO and isinstance(exponent, ConstantNode):
        if not exponent.is_positive:
            raise make_zero_divisor_error()
        return ZERO
    if isinstance(base, ExpNode):
        return exp(base.argument * exponent)
    if isinstance(base, PowerNode) and (exponent.is_integer or base.base.is_positive):
        return make_power(base.base, base.exponent * exponent)
    if isinstance(exponent, ConstantNode) and exponent.is_integer:
        if isinstance(base, ConstantNode):
            if base.value.height_bits() * abs(exponent.value.p) <= _MAX_FOLDED_BITS:
                return make_constant(base.value ** int(exponent.value.p))
        elif _is_flat_product(base):
            return make_product([make_power(factor, exponent) for factor in base.args])
    return make_node(PowerNode, (base, exponent))


def exp(argument: Node) -> Node:
    """Return the exponential, with exp(a·log(b)) simplified to b^a."""
    if argument is ZERO:
        return ONE
    factors = argument.args if isinstance(argument, ProductNode) else (argument,)
    logs = [factor for factor in factors if isinstance(factor, LogNode)]
    if len(logs) == 1:
        exponent = make_product(factor for factor in factors if factor is not logs[0])
        return make_power(logs[0].argument, exponent)
    return make_node(ExpNode, (argument,))


def log(argument: Node) -> Node:
    if argument is ONE:
        return ZERO
    if isinstance(argument, ConstantNode) and not argument.is_positive:
        raise UndefinedError("The logarithm of a number that is not positive has no value.")
    if isinstance(argument, ExpNode):
        return argument.argument
    return make_node(LogNode, (argument,))


def make_call(function: str, argument: Node) -> Node:
    """Return a special function of `argument`. `function` is its sympy name, or "polygammaN"."""
    if function == "Abs" and argument.is_positive:
        return argument
    if function == "Abs" and isinstance(argument, ConstantNode):
        return make_constant(abs(argument.value))
    if function == "gamma" and isinstance(argument, ConstantNode) and argument.is_integer:
        if not argument.is_positive:
            raise UndefinedError(
                f"gamma({argument.value}) is a pole, so it has no value.",
                "If it comes from binomial(n, k), make n and k symbols with integer=True.",
            )
        if argument.value <= _MAX_FOLDED_GAMMA_ARGUMENT:
            return make_constant(factorial(int(argument.value) - 1))
    return make_node(CallNode, (argument,), function)


def make_polygamma(order: int, argument: Node) -> Node:
    return make_call(f"polygamma{order}", argument)


def parse_polygamma_order(function: str) -> int | None:
    """Return N for the function name "polygammaN", and None for any other."""
    return int(function.removeprefix("polygamma")) if function.startswith("polygamma") else None


class ZeroDivisorError(UndefinedError):
    """A divisor is exactly zero."""


def make_zero_divisor_error() -> UndefinedError:
    return ZeroDivisorError("This divides by zero, so it has no value.", ErrorHint.LIMIT)
