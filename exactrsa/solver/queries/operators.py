"""The queries that wrap a computation: a derivative, a limit, and their values at a point."""

from dataclasses import dataclass, replace
from functools import cached_property

from exactrsa.algebra.series.sign_oracle import SignOracle
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.core.graph import CallNode, Node, walk_nodes
from exactrsa.errors import ErrorHint, UndecidedError, UndefinedError
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.limits.approach import Approach
from exactrsa.solver.limits.neighbourhood import LimitValue
from exactrsa.solver.limits.two_sided import compute_limit
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.query import Query, QueryExpander
from exactrsa.solver.region import LocallyConstantSigns, SubstitutedSigns

_OPERATOR_DEPTH = 2  # an operator loses about as much precision as this many levels


@dataclass(frozen=True, eq=False)
class _OperatorQuery(Query):
    """An operator applied to `inner` as a function of the parameter `name`."""

    inner: Computation
    name: str

    @cached_property
    def depth(self) -> int:  # type: ignore[override]
        return self.inner.depth + _OPERATOR_DEPTH

    def substitute(self, binding: Binding) -> Query:
        """Substitute into `inner` the values that commute with the operator, and defer the rest.

        A value in `inner` can change the model's zeros, which a substitution afterwards cannot.
        """
        bound_names = binding.active_symbols | {self.name}
        commuting: dict[str, Node] = {}
        deferred: dict[str, Node] = {}
        for name in binding.active_symbols & self.domain.symbols.keys():
            value = binding.values[name]
            if name != self.name and bound_names.isdisjoint(value.symbols):
                commuting[name] = value
            else:
                deferred[name] = value
        query = self.restrict(Binding(commuting, binding.symbols)) if commuting else self
        return SubstitutedQuery(query, Binding(deferred, binding.symbols)) if deferred else query

    def restrict(self, binding: Binding) -> Query:
        """Substitute into `inner` a binding that does not involve `name`."""
        return replace(self, inner=self.inner.substitute(binding))


class DerivativeQuery(_OperatorQuery):
    @property
    def domain(self) -> Domain:  # type: ignore[override]
        return self.inner.domain

    def find_sensitive_symbols(self) -> frozenset[str]:
        return self.inner.find_sensitive_symbols()

    def build_graph(self, expander: QueryExpander) -> Node:
        inner_region = LocallyConstantSigns(expander.region, self.domain, self.name)
        inner_expander = QueryExpander(inner_region, expander.named_steps)
        inner_expander.divisors = expander.divisors
        root = inner_expander(self.inner.node)
        self._require_differentiable(root, expander.region)
        return differentiate_expression(root, self.name)

    def _require_differentiable(self, root: Node, region: SignOracle) -> None:
        for node in walk_nodes(root, active_symbols=frozenset((self.name,))):
            match node:
                case CallNode("Abs", argument) if self.name in argument.symbols:
                    if region.find_sign(argument) not in (1, -1):
                        raise UndecidedError(
                            f"The derivative in {self.name} may not exist where abs(), Max or Min "
                            f"has a kink. Give {self.name} a value or a range on one side of it."
                        )


@dataclass(frozen=True, eq=False)
class LimitQuery(_OperatorQuery):
    approach: Approach

    @cached_property
    def domain(self) -> Domain:  # type: ignore[override]
        return self.approach.get_remaining_domain(self.inner.domain)

    def restrict(self, binding: Binding) -> LimitQuery:
        return LimitQuery(
            self.inner.substitute(binding), self.name, self.approach.substitute(binding)
        )

    def build_inner_graph(self, neighbourhood: SignOracle) -> Node:
        return QueryExpander(neighbourhood)(self.inner.node)

    def compute_limit(self, region: SignOracle) -> LimitValue:
        """Return the limit, which may be infinite, for the other parameters in `region`."""
        return compute_limit(self.build_inner_graph, self.inner.domain, self.approach, region)

    def build_graph(self, expander: QueryExpander) -> Node:
        value = self.compute_limit(expander.region)
        assert isinstance(value, Node), "only probabilities have lazy limits, which are finite"
        return value


class SubstitutedQuery(Query):
    """The graph of `query` with `binding` applied. It is valid only in that query's interior."""

    def __init__(self, query: Query, binding: Binding) -> None:
        self.query = query
        self.binding = binding
        self.domain = query.domain.substitute(binding)
        self.depth = query.depth

    def build_graph(self, expander: QueryExpander) -> Node:
        edge = self.query.domain.find_reached_edge(self.binding)
        if edge is not None:
            raise UndefinedError(
                "A derivative or a limit has no value at the edge of its range, "
                f"where {edge} is 0.",
                ErrorHint.LIMIT,
            )
        inner_region = SubstitutedSigns(expander.region, self.binding)
        inner_expander = QueryExpander(inner_region, expander.named_steps)
        node = self.binding(self.query.build_graph(inner_expander))
        expander.divisors += map(self.binding, inner_expander.divisors)
        return node

    def substitute(self, binding: Binding) -> Query:
        return self.query.substitute(self.binding.compose(binding))
