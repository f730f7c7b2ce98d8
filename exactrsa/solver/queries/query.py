"""Lazy queries, which are the leaves of a computation, and their expansion into graphs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Set

from exactrsa.algebra.series.sign_oracle import SignOracle
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.symbolic import SymbolicInterpreter
from exactrsa.core import graph
from exactrsa.core.graph import (
    ZERO,
    ConstantNode,
    LogNode,
    Node,
    PowerNode,
    ProductNode,
    QueryNode,
    SumNode,
)
from exactrsa.errors import ErrorHint, UndecidedError, UndefinedError
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.extended_reals import resolve_infinities
from exactrsa.solver.region import Region


class Query(ABC):
    """A value that is computed on demand, such as a table entry or a derivative."""

    domain: Domain
    depth: int  # the recursion depth, from which the working precision is estimated
    is_probability = False  # if set, the value is ZERO or else positive throughout the domain

    @property
    def parameter_names(self) -> Iterable[str]:
        return self.domain.symbols

    @abstractmethod
    def build_graph(self, expander: QueryExpander, /) -> Node:
        """Return the value in `expander.region`, as a graph without queries."""

    @abstractmethod
    def substitute(self, binding: Binding) -> Query: ...

    def find_sensitive_symbols(self) -> frozenset[str]:
        """Return the parameters at whose closed ends the value may jump, or become 0."""
        return frozenset(self.domain.symbols)

    def find_constant(self) -> Node | None:
        """Return the value if its graph is a constant, as for an impossible outcome."""
        node = self._build_interior_graph()
        return node if isinstance(node, ConstantNode) else None

    def evaluate[T](self, interpreter: Interpreter[T], /) -> T:
        return interpreter.evaluate_expression(self._build_interior_graph(), {})

    def _build_interior_graph(self) -> Node:
        return self.build_graph(QueryExpander(Region.from_domain(self.domain)))


def get_query(node: Node) -> Query | None:
    """Return the query of a QueryNode, and None for any other node."""
    if isinstance(node, QueryNode) and isinstance(node.query, Query):
        return node.query
    return None


def list_queries(root: Node) -> list[Query]:
    """Return the distinct queries that are leaves of the graph `root`."""
    queries = map(get_query, graph.walk_nodes(root))
    return [query for query in queries if query is not None]


def has_queries(root: Node) -> bool:
    if not root.args:  # the common case, for the entries of a large table
        return isinstance(root, QueryNode)
    return bool(list_queries(root))


class QueryExpander(SymbolicInterpreter):
    """A callable that replaces each query in a graph by that query's closed form in `region`.

    `divisors` collects the divisors that may be zero somewhere in the region.
    """

    def __init__(self, region: SignOracle, named: bool = False) -> None:
        self.region = region
        self.named_steps = named
        self.divisors: list[Node] = []
        self._query_graphs: dict[Query, Node] = {}

    def __call__(self, root: Node) -> Node:
        root = resolve_infinities(root, self._find_constant, self._find_sign)
        query = get_query(root)
        if query is not None:
            return self.evaluate_query(query)
        expanded: dict[Node, Node] = {}
        unknown_sign: set[Node] = set()
        for node in graph.walk_nodes(root):
            if isinstance(node, PowerNode) and node.base in unknown_sign:
                self._check_base(expanded[node.base], expanded[node.exponent])
            elif isinstance(node, LogNode) and node.argument in unknown_sign:
                self._check_base(expanded[node.argument], exponent=None)
            self.evaluate_nodes([node], expanded)
            if not _is_structurally_positive(node, unknown_sign):
                unknown_sign.add(node)
        return expanded[root]

    def evaluate_query(self, query: Query) -> Node:
        if query not in self._query_graphs:
            self._query_graphs[query] = query.build_graph(self)
        return self._query_graphs[query]

    def _find_constant(self, query: Query) -> Node | None:
        node = self.evaluate_query(query)
        return node if isinstance(node, ConstantNode) else None

    def _find_sign(self, node: Node) -> int | None:
        return self.region.find_sign(self(node))

    def _check_base(self, base: Node, exponent: Node | None) -> None:
        """Raise unless base**exponent is real, or log(base) if `exponent` is None.

        The base of a negative integer power is added to `divisors` if its sign is unknown.
        """
        has_integer_exponent = exponent is not None and exponent.is_integer
        is_polynomial = exponent is ZERO or is_positive_integer(exponent)
        if base is ZERO or is_polynomial:
            return
        sign = self.region.find_sign(base)
        if sign == 0:
            if exponent is None or self.region.find_sign(exponent) != 1:
                raise graph.make_zero_divisor_error()
        elif has_integer_exponent:
            if sign is None:
                self.divisors.append(base)
        elif sign == -1:
            raise UndefinedError(
                "This takes a logarithm or fractional power of a negative value, so it is not real."
            )
        elif sign is None:
            raise UndecidedError(
                "This takes a logarithm or fractional power of a value that may be negative.",
                ErrorHint.SUBSTITUTE,
            )


def is_positive_integer(node: Node | None) -> bool:
    return node is not None and node.is_integer and node.is_positive


def is_probability(node: Node) -> bool:
    query = get_query(node)
    return query is not None and query.is_probability


def _is_structurally_positive(node: Node, unknown_sign: Set[Node]) -> bool:
    """Return whether `node` is built from positive values by sums, products and powers."""
    match node:
        case QueryNode():
            return is_probability(node)
        case PowerNode(base):
            return node.is_positive or base not in unknown_sign
        case SumNode() | ProductNode():
            return node.is_positive or unknown_sign.isdisjoint(node.args)
        case _:
            return node.is_positive
