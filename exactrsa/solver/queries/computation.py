"""Arithmetic on lazy queries, which stays unsimplified until a result is requested.

Early simplification would be wrong: p/p must be undefined where p is.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import sympy
from flint import arb, fmpq

from exactrsa.algebra.abstraction import find_constant_by_abstraction, rewrite_ill_conditioned_sums
from exactrsa.algebra.simplification import MAX_LEAF_COUNT
from exactrsa.arithmetic.adaptive_precision import evaluate_adaptively
from exactrsa.arithmetic.balls import get_ball_sign
from exactrsa.arithmetic.rationals import RATIONAL_INTERPRETER, NotRationalError
from exactrsa.arithmetic.sympy_interpreter import to_sympy_rational
from exactrsa.core import graph
from exactrsa.core.budget import LOCK, attempt_within, charge_work
from exactrsa.core.graph import (
    LogNode,
    Node,
    PowerNode,
    ProductNode,
    QueryNode,
    SumNode,
    SymbolNode,
)
from exactrsa.errors import ErrorHint, ModelError, UndecidedError, UndefinedError
from exactrsa.solver.binding import Binding
from exactrsa.solver.cases.branches import FaceBranch, find_branches
from exactrsa.solver.cases.feasible_region import FeasibleRegion
from exactrsa.solver.cases.piecewise import build_piecewise
from exactrsa.solver.domain import CaseSplitRequired, Domain
from exactrsa.solver.limits.neighbourhood import LimitValue, OutOfRangeError
from exactrsa.solver.queries.extended_reals import InfiniteValueError, resolve_infinities
from exactrsa.solver.queries.input_reader import NO_PARAMETERS, InputReader
from exactrsa.solver.queries.query import (
    Query,
    QueryExpander,
    get_query,
    has_queries,
    is_positive_integer,
    is_probability,
    list_queries,
)
from exactrsa.solver.region import Region
from exactrsa.solver.signs.constants import get_rational_sign

# Each of these attempts is optional, so it gets only a part of a call's work.
_RATIONAL_ARITHMETIC_WORK_LIMIT = 1
_ABSTRACTION_WORK_LIMIT = 0.1
_PARAMETER_ELIMINATION_WORK_LIMIT = 0.5
_REWRITE_WORK_LIMIT = 1
_NODE_SUBSTITUTION_COST = 5

_MAX_SHALLOW_DEPTH = 3  # up to this depth, more precision overcomes any cancellation
_SIGN_BITS = 32  # the first target accuracy for a sign, which needs only one correct bit
_GUARD_BITS = 32  # for the rounding errors outside the recursion
_BITS_LOST_PER_LEVEL = 3.5  # at α = 2; a larger loss causes a retry at a higher precision


def estimate_working_bits(bits: int, depth: int) -> int:
    """Return the initial precision for a result at `depth` that is accurate to `bits` bits."""
    return bits + _GUARD_BITS + int(depth * _BITS_LOST_PER_LEVEL)


@dataclass(frozen=True, eq=False)
class Computation:
    """A graph whose leaves may be queries, and the domain of its parameters."""

    node: Node
    domain: Domain

    @staticmethod
    def from_query(query: Query) -> Computation:
        return Computation(graph.make_node(QueryNode, (), query), query.domain)

    @staticmethod
    def read(value: object, context: str) -> Computation:
        """Return a user's value as a computation. `context` names it in error messages."""
        reader = InputReader()
        return Computation(reader.read_value(value, context), reader.build_domain())

    @staticmethod
    def combine(
        node_type: type[Node],
        operands: Iterable[Computation],
        *attributes: object,
    ) -> Computation:
        """Return an unsimplified operation on `operands`, on the intersection of their domains."""
        nodes, domains = zip(*((operand.node, operand.domain) for operand in operands))
        node = graph.make_node(node_type, nodes, *attributes)
        return Computation(node, Domain.intersect(domains))

    def __neg__(self) -> Computation:
        return Computation(graph.make_node(ProductNode, (graph.MINUS_ONE, self.node)), self.domain)

    def __sub__(self, other: Computation) -> Computation:
        return Computation.combine(SumNode, (self, -other))

    @property
    def depth(self) -> int:
        return max((query.depth for query in list_queries(self.node)), default=0)

    def substitute(self, binding: Binding) -> Computation:
        domain = self.domain.substitute(binding)
        substituted: dict[Node, Node] = {}
        for node in graph.walk_nodes(self.node, active_symbols=binding.active_symbols):
            charge_work(_NODE_SUBSTITUTION_COST)
            query = get_query(node)
            if binding.active_symbols.isdisjoint(node.symbols):
                substituted[node] = node
            elif isinstance(node, SymbolNode):
                substituted[node] = binding.values[node.name]
            elif query is not None:
                substituted[node] = graph.make_node(QueryNode, (), query.substitute(binding))
            else:
                substituted[node] = node.replace_args(substituted[arg] for arg in node.args)
        return Computation(substituted[self.node], domain)

    # Closed forms.

    def build_graph(self, named: bool = False) -> Node:
        """Return the closed form as a graph, if it is one expression in the domain's interior.

        With `named`, the entries of intermediate tables are named steps.
        """
        return QueryExpander(Region.from_domain(self.domain), named)(self.node)

    def find_sensitive_symbols(self) -> frozenset[str]:
        """Return the parameters at whose closed ends `build_graph()` may not be valid."""
        if not self.domain.has_closed_end(self.node):
            return frozenset()
        symbols: set[str] = set()
        for node in graph.walk_nodes(self.node):
            query = get_query(node)
            if query is not None:
                symbols |= query.find_sensitive_symbols()
            elif _may_be_singular(node):
                symbols |= node.symbols
        return self.domain.find_coupled_symbols(symbols)

    def find_branches(self, interior_graph: Node, named: bool = False) -> list[FaceBranch]:
        """Return the faces on which `interior_graph` is not proved to equal this value."""
        return find_branches(
            self.domain,
            [interior_graph],
            lambda face: [self.substitute(face).build_graph(named)],
            self.find_sensitive_symbols(),
        )

    def build_uniform_graph(self, named: bool = False) -> Node:
        """Return `build_graph()`, or raise UndecidedError unless it holds at closed ends too."""
        node = self.build_graph(named)
        branches = self.find_branches(node, named)
        if branches:
            names = ", ".join(branches[-1].face.values)
            raise UndecidedError(
                f"This value has a separate formula at a closed end of the range of {names}.",
                ErrorHint.SUBSTITUTE,
                ErrorHint.FORMULA,
            )
        return node

    def to_sympy(self, max_leaf_count: int = MAX_LEAF_COUNT) -> sympy.Expr:
        """Return the closed form, with a case for each closed end that it does not cover."""
        sensitive_symbols = self.find_sensitive_symbols()
        interior_value = self._find_rational_cheaply()
        if interior_value is not None and not sensitive_symbols:
            return to_sympy_rational(interior_value)
        restrict_to_face = cache(self.substitute)

        def compute_case(region: FeasibleRegion) -> LimitValue:
            if not region.face.values:
                if interior_value is not None:
                    return graph.make_constant(interior_value)
                return QueryExpander(region)(self.node)
            try:
                restricted = restrict_to_face(region.face)
                face_value = restricted._find_rational_cheaply()
                if face_value is not None:
                    return graph.make_constant(face_value)
                return QueryExpander(region)(restricted.node)
            except InfiniteValueError:  # a finite formula must exclude this end
                return sympy.nan
            except (ModelError, UndefinedError) as error:  # this end is outside the range
                raise OutOfRangeError(error.cause) from None

        return build_piecewise(self.domain, compute_case, max_leaf_count, names=sensitive_symbols)

    # Numeric values.

    def find_rational(self) -> fmpq | None:
        """Return the value if it is proved to be a rational constant."""
        value = self._find_rational_cheaply()
        return self.domain.find_rational(self.build_graph()) if value is None else value

    def require_sign(self) -> int:
        """Return the sign of a value that has no parameters."""
        return self.evaluate_adaptively(_SIGN_BITS, get_ball_sign, get_rational_sign)

    def evaluate_adaptively[R](
        self, bits: int, read_ball: Callable[[arb], R | None], read_exact: Callable[[fmpq], R]
    ) -> R:
        """Return `read_ball` of an enclosure accurate to about `bits` bits, or else `read_exact`.

        `read_ball` returns None to request a higher precision.
        """
        node = original_node = self._require_constant_graph()

        def find_exact_value() -> fmpq | None:
            """Return the exact value. Also replace `node` by a better conditioned graph."""
            nonlocal node
            if not is_probability(node) and self.depth > _MAX_SHALLOW_DEPTH:
                with attempt_within(_REWRITE_WORK_LIMIT, UndecidedError):
                    node = rewrite_ill_conditioned_sums(self.build_graph(), self.domain.field)
            if node is original_node and not self.node.symbols:
                return self.find_rational()
            return self.domain.find_rational(node)

        return evaluate_adaptively(
            lambda interpreter: interpreter.evaluate_expression(node, {}),
            estimate_working_bits(bits, self.depth),
            read_ball,
            find_exact_value,
            read_exact,
        )

    def _resolve_infinities(self) -> Node:
        return resolve_infinities(
            self.node,
            lambda query: query.find_constant(),
            lambda node: Computation(node, self.domain).require_sign(),
        )

    def _find_rational_cheaply(self) -> fmpq | None:
        """Return the value if rational arithmetic gives it, or if the last operations cancel."""
        if isinstance(self.node, QueryNode):
            return None if self.node.symbols else self._evaluate_rational()
        if not self.node.symbols:
            with attempt_within(_RATIONAL_ARITHMETIC_WORK_LIMIT):
                value = self._evaluate_rational()
                if value is not None:
                    return value
        # A sum of entries may be rational even if each entry is irrational or too large.
        with suppress(CaseSplitRequired):
            return find_constant_by_abstraction(
                self.build_graph(), self.domain.field, _ABSTRACTION_WORK_LIMIT
            )
        return None

    def _evaluate_rational(self) -> fmpq | None:
        try:
            with LOCK:
                return RATIONAL_INTERPRETER.evaluate_expression(self._resolve_infinities(), {})
        except NotRationalError:
            return None

    def _require_constant_graph(self) -> Node:
        """Return a graph without parameters for this value, or raise ModelError."""
        parameter_names = self.node.symbols
        if not parameter_names:
            return self._resolve_infinities()
        with attempt_within(_PARAMETER_ELIMINATION_WORK_LIMIT, UndecidedError):
            node = self.build_graph()
            if node.symbols:
                field = self.domain.field
                node = field.to_node(field(node))
            if node.symbols:
                parameter_names = node.symbols
            else:
                branches = self.find_branches(node)
                if not branches:
                    return node
                parameter_names = branches[-1].face.active_symbols
        names = ", ".join(sorted(parameter_names))
        raise ModelError(
            f"This has no numeric value, because it depends on {names}.",
            ErrorHint.SUBSTITUTE,
            ErrorHint.FORMULA,
        )


def _may_be_singular(node: Node) -> bool:
    """Return whether `node` is a root, quotient or logarithm of a value that may reach 0."""
    match node:
        case PowerNode(base, exponent):
            return not (base.is_positive or is_probability(base) or is_positive_integer(exponent))
        case LogNode(argument):
            return not (argument.is_positive or is_probability(argument))
        case _:
            return False


def substitute_input(node: Node, binding: Binding) -> Node:
    """Substitute into one of a model's inputs, which may contain queries of another model."""
    if binding.active_symbols.isdisjoint(node.symbols):
        return node
    try:
        if has_queries(node):
            return Computation(node, NO_PARAMETERS).substitute(binding).node
        return binding(node)
    except UndefinedError as error:
        names = ", ".join(sorted(binding.active_symbols & node.symbols))
        raise error.prepend_context(f"The model has no value at this {names}") from None
