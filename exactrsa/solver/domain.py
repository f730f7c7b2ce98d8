"""Where a formula holds: each parameter in its range, and each of the model's weights positive."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import sympy
from flint import fmpq

from exactrsa.algebra.rational_functions import RationalFunctionField
from exactrsa.algebra.sign_factorization import find_linear_root
from exactrsa.algebra.simplification import MAX_LEAF_COUNT, simplify_expression
from exactrsa.arithmetic.intervals import Interval, to_fmpq
from exactrsa.arithmetic.rationals import RATIONAL_INTERPRETER, NotRationalError
from exactrsa.arithmetic.sympy_interpreter import SympyInterpreter, to_sympy_rational
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.cache import LRUCache
from exactrsa.core.graph import Node, SymbolNode
from exactrsa.core.labels import format_value, make_unknown_label_error
from exactrsa.core.mappings import read_mapping
from exactrsa.core.parameters import (
    Endpoint,
    SymbolTable,
    declare_symbol,
    get_declared_range,
    is_closed_at_zero,
)
from exactrsa.core.value_reader import read_value
from exactrsa.errors import ErrorHint, ModelError, UndecidedError, UndefinedError
from exactrsa.solver.binding import EMPTY_BINDING, Binding, FittedValues
from exactrsa.solver.bounding_box import BoundingBox, compute_bounding_box, format_for_message
from exactrsa.solver.even_factors import find_even_factors, split_product
from exactrsa.solver.guards import list_domain_guards, list_radicands, list_squared_divisors
from exactrsa.solver.signs.algebra_context import AlgebraContext
from exactrsa.solver.signs.constants import find_rational_value, require_constant_sign

SIGN_WORK_LIMIT = 1  # for one query whose answer may be "unknown"
_CLOSED_SIGN_WORK_LIMIT = 0.02  # such a sign only shortens a formula
_SUBDOMAIN_CACHE_SIZE = 16


class CaseSplitRequired(UndecidedError):
    """The result depends on the sign of `node`."""

    def __init__(self, node: Node, text: str) -> None:
        cause = f"The result depends on the sign of {text}."
        super().__init__(cause, ErrorHint.FORMULA, ErrorHint.SUBSTITUTE)
        self.node = node


class Domain:
    """Parameters by name, and `requirements`, the expressions in them that are positive.

    Signs are those on this open set. The parameters' range also has faces, on which a closed end
    is reached: `cases.faces` locates them from `closed_edges` and `closed_factors`.

    `radicands` are the requirements that may be 0 on a face. `zeros` are the equations of a case
    split that could not be solved for a parameter. `squared_divisors` are the requirements that
    exclude a pole, so that their zeros are not faces.
    """

    def __init__(
        self,
        symbols: SymbolTable,
        requirements: Iterable[Node] = (),
        radicands: Iterable[Node] = (),
        zeros: Iterable[Node] = (),
        squared_divisors: Iterable[Node] = (),
    ) -> None:
        self.symbols = symbols
        self.requirements = tuple(dict.fromkeys(node for node in requirements if node.symbols))
        radicands = set(radicands)
        self.radicands = tuple(node for node in self.requirements if node in radicands)
        self.zeros = tuple(zeros)
        self.squared_divisors = frozenset(squared_divisors).intersection(self.requirements)
        self._algebra: AlgebraContext | None = None
        self._subdomains = LRUCache(_SUBDOMAIN_CACHE_SIZE)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.symbols, self.requirements, self.radicands, self.zeros, self.squared_divisors
        return Domain, fields

    def resolve_name(self, parameter: Any) -> str:
        """Return the name of a parameter that the user gave as a symbol or a string."""
        name = parameter.name if isinstance(parameter, sympy.Symbol) else parameter
        if not isinstance(name, str) or name not in self.symbols:
            raise make_unknown_label_error(name, "parameter", self.symbols)
        return name

    def format_node(self, node: Node) -> str:
        """Return an expression as text for an error message."""
        return format_for_message(node, self.symbols)

    # Ranges. An edge is a parameter's distance from a finite end of its range.

    @cached_property
    def _bounding_box(self) -> BoundingBox:
        return compute_bounding_box(self.symbols, self.requirements)

    @property
    def box(self) -> dict[str, Interval]:
        """Each parameter's range. Reading it raises ModelError if one is empty."""
        return self._bounding_box.box

    @property
    def constraints(self) -> tuple[Node, ...]:
        """The requirements that the box does not imply."""
        return self._bounding_box.constraints

    def list_declared_edges(self, name: str) -> list[Node]:
        return _list_edges(name, get_declared_range(self.symbols[name]))

    def list_box_edges(self, name: str) -> list[Node]:
        return _list_edges(name, self.box[name])

    def find_coupled_symbols(self, names: Iterable[str]) -> frozenset[str]:
        """Return `names`, and each parameter that a chain of requirements links to one of them."""
        coupled = frozenset(names)
        while True:
            linked = (node.symbols for node in self.requirements if node.symbols & coupled)
            widened = coupled.union(*linked)
            if widened == coupled:
                return coupled
            coupled = widened

    # Closed ends.

    @cached_property
    def closed_edges(self) -> list[Node]:
        """The edge at 0 of each symbol that may be 0, unless a requirement forbids that."""
        edges = [
            self.list_declared_edges(name)[0]
            for name, symbol in self.symbols.items()
            if is_closed_at_zero(symbol) and 0 in self.box[name]
        ]
        return [edge for edge in edges if edge not in self.requirements]

    @cached_property
    def closed_factors(self) -> list[Node]:
        """The expressions whose zeros are in the range: radicands and even factors of weights."""
        weights = [node for node in self.constraints if node not in self.squared_divisors]
        even_factors = [*find_even_factors(node, self.box) for node in weights]
        factors = [*split_product(node) for node in (*self.radicands, *even_factors)]
        return list(dict.fromkeys(factors))

    @cached_property
    def closed_symbols(self) -> frozenset[str]:
        """The parameters whose range may have a closed end."""
        constrained = {*node.symbols for node in self.requirements}
        integers = {name for name, symbol in self.symbols.items() if symbol.is_integer}
        closed = {*node.symbols for node in (*self.closed_edges, *self.closed_factors)}
        return frozenset(closed | (constrained & integers))

    def has_closed_end(self, node: Node) -> bool:
        """Return whether the range of one of the parameters of `node` may have a closed end."""
        return not node.symbols.isdisjoint(self.closed_symbols)

    @cached_property
    def interior(self) -> Domain:
        """This domain with its closed edges as requirements."""
        return self.assume_positive(self.closed_edges)

    @cached_property
    def _open_superset(self) -> Domain:
        """A domain whose open set contains this one's faces too."""
        symbols = {
            name: sympy.Symbol(name, real=True) if is_closed_at_zero(symbol) else symbol
            for name, symbol in self.symbols.items()
        }
        kept = [node for node in self.requirements if not self.has_closed_end(node)]
        return Domain(symbols, kept)

    # Algebra and signs.

    @property
    def algebra(self) -> AlgebraContext:
        if self._algebra is None or self._algebra.is_stale:
            self._algebra = AlgebraContext(
                self.box, self.requirements, self.constraints, self.zeros
            )
        return self._algebra

    @property
    def field(self) -> RationalFunctionField:
        """The rational functions on this domain. Each belongs to the instance that made it."""
        return self.algebra.field

    def to_sympy(
        self, node: Node, max_leaf_count: int = MAX_LEAF_COUNT, superset: Domain | None = None
    ) -> sympy.Expr:
        """Return a short closed form, which has no new pole here, or on `superset` if given."""
        if not node.symbols:
            with suppress(NotRationalError):
                return to_sympy_rational(RATIONAL_INTERPRETER.evaluate_expression(node, {}))
        is_open = superset is None and not self.has_closed_end(node)
        find_sign = (superset or self).find_closed_sign
        return simplify_expression(
            self.field, node, self.symbols, find_sign, max_leaf_count, is_open
        )

    def find_rational(self, node: Node) -> fmpq | None:
        """Return the value of `node` if it is shown to be a rational constant."""
        return find_rational_value(node, self.field)

    def find_sign(self, node: Node) -> int | None:
        """Return the sign on the open set, or None if algebra does not show one quickly.

        A constant always has a sign, so one that is too close to zero raises UndecidedError.
        """
        if node.is_positive or not node.symbols:
            return require_constant_sign(node)
        if isinstance(node, SymbolNode) and self.symbols[node.name].is_positive:
            return 1
        with attempt_within(SIGN_WORK_LIMIT, UndecidedError):
            return self.algebra.reduce_sign(node).known_sign
        return None

    def require_sign(self, node: Node) -> int:
        """Return the sign on the open set, or raise CaseSplitRequired for a factor without one."""
        reduction = self.algebra.reduce_sign(node)
        for factor in reduction.factors:
            raise CaseSplitRequired(factor, self.format_node(factor))
        return reduction.sign

    def find_closed_sign(self, node: Node) -> int | None:
        """Return a nonzero sign that holds on the faces too, if one is shown quickly."""
        with attempt_within(_CLOSED_SIGN_WORK_LIMIT, UndecidedError, UndefinedError):
            domain = self
            if self.has_closed_end(node):
                domain = self._open_superset
                # `find_sign` assumes that the base of each root and logarithm is positive.
                if any(domain.find_sign(guard) != 1 for guard in list_domain_guards(node)):
                    return None
            return domain.find_sign(node) or None
        return None

    def find_contradiction(self) -> Node | None:
        """Return a constraint that the others rule out, as x > 0 and y < 0 rule out x·y > 0."""
        for constraint in self.constraints:
            with attempt_within(SIGN_WORK_LIMIT, UndecidedError):
                if self.field.intervals(constraint).sign == -1:
                    return constraint
                if self.algebra.reduce_closed_form(constraint).known_sign in (-1, 0):
                    return constraint
        return None

    # Derived domains.

    @staticmethod
    def intersect(domains: Iterable[Domain]) -> Domain:
        """Return the intersection. If it equals one of `domains`, reuse that one and its caches."""
        distinct = list(dict.fromkeys(domains))
        if len(distinct) == 1:
            return distinct[0]
        symbols: SymbolTable = {}
        for domain in distinct:
            for symbol in domain.symbols.values():
                declare_symbol(symbols, symbol)
        requirements = [*domain.requirements for domain in distinct]
        radicands = [*domain.radicands for domain in distinct]
        squared_divisors = [*domain.squared_divisors for domain in distinct]
        intersection = Domain(symbols, requirements, radicands, squared_divisors=squared_divisors)
        for domain in distinct:
            # Its requirements are a subset of the intersection's, so equal counts suffice.
            if (
                domain.symbols == symbols
                and len(domain.requirements) == len(intersection.requirements)
                and len(domain.radicands) == len(intersection.radicands)
                and domain.squared_divisors == intersection.squared_divisors
            ):
                return domain
        return intersection

    def assume_positive(self, nodes: Collection[Node]) -> Domain:
        if not nodes:
            return self
        requirements = (*self.requirements, *nodes)
        return Domain(self.symbols, requirements, self.radicands, self.zeros, self.squared_divisors)

    def drop_parameter(self, name: str) -> Domain:
        """Return the range of the other parameters, with the closed ends that do not use `name`."""
        symbols = {other: symbol for other, symbol in self.symbols.items() if other != name}
        kept = [node for node in self.requirements if name not in node.symbols]
        projection = Domain(symbols, kept, self.radicands, squared_divisors=self.squared_divisors)
        if len(kept) == len(self.requirements):
            return projection
        # A requirement such as (size − 1)·name also has a factor in the other parameters.
        integer_edges = [
            *self.list_box_edges(other)
            for other, symbol in symbols.items()
            if symbol.is_integer and self.box[other] != projection.box[other]
        ]
        squares = [
            factor * factor
            for factor in self.closed_factors
            if name not in factor.symbols and factor not in projection.closed_factors
        ]
        return projection.assume_positive([*integer_edges, *squares])

    def restrict_to_sign(self, node: Node, sign: int) -> tuple[Domain, Binding] | None:
        """Return the subdomain where `node` has `sign`, and any parameter value that this fixes.

        The result is None if that subdomain is shown to be empty.
        """

        def restrict_unless_empty() -> tuple[Domain, Binding] | None:
            with suppress(ModelError, UndefinedError):
                if sign:
                    domain = self.assume_positive([graph.make_constant(sign) * node])
                    result: tuple[Domain, Binding] | None = (domain, EMPTY_BINDING)
                else:
                    result = self._restrict_to_zero(node)
                if result is not None and result[0].find_contradiction() is None:
                    return result
            return None

        return self._subdomains.get_or_compute((node, sign), restrict_unless_empty)

    def _restrict_to_zero(self, node: Node) -> tuple[Domain, Binding] | None:
        for name in sorted(node.symbols):
            linear_root = find_linear_root(self.field, node, name)
            if linear_root is not None:
                root, _ = linear_root
                binding = Binding({name: root}, self.symbols)
                if self.find_reached_edge(binding):
                    return None
                return self.substitute(binding), binding
        zeros = (*self.zeros, node)
        domain = Domain(
            self.symbols, self.requirements, self.radicands, zeros, self.squared_divisors
        )
        return domain, EMPTY_BINDING

    # Substitution.

    def read_binding(self, values: Any, value: Any = None) -> Binding:
        """Validate the arguments of `subs`: a dict, or one parameter and its value."""
        if isinstance(values, FittedValues):
            values = {name: values[name] for name in values if name in self.symbols}
        if value is not None:
            values = {self.resolve_name(values): value}
        nodes: dict[str, Node] = {}
        symbols: SymbolTable = {}
        for parameter, given in read_mapping(values, "The values", "{parameter: value}").items():
            name = self.resolve_name(parameter)
            if name in nodes:
                raise ModelError(f"subs(): {name} is given two values. Remove one of them.")
            nodes[name] = read_value(given, f"The value of {name}", symbols)
            if self.symbols[name].is_integer and nodes[name].symbols:
                formula = SympyInterpreter(symbols).evaluate_expression(nodes[name], {})
                if not formula.is_integer:
                    raise ModelError(
                        f"{name} is an integer, and {format_value(formula)} may not be one.",
                        "Make its symbols with integer=True.",
                    )
        return Binding(nodes, symbols)

    def substitute_symbol_table(self, binding: Binding) -> SymbolTable:
        """Return the parameters that `binding` keeps, and those that it introduces."""
        symbols = {name: self.symbols[name] for name in self.symbols if name not in binding.values}
        for name in self.symbols:
            if name in binding.values:
                for introduced in sorted(binding.values[name].symbols):
                    declare_symbol(symbols, binding.symbols[introduced])
        return symbols

    def substitute(self, binding: Binding) -> Domain:
        """Return the domain after a substitution, which may lie on this one's boundary."""
        if self.symbols.keys().isdisjoint(binding.values):
            return self
        return self._subdomains.get_or_compute(binding, partial(self._apply_binding, binding))

    def find_reached_edge(self, binding: Binding) -> str | None:
        """Return the text of an edge or a requirement that `binding` makes 0, if there is one."""
        substituted = self.substitute(binding)
        edges = [*self.list_declared_edges(name) for name in self.symbols]
        for node in (*edges, *self.requirements):
            if binding(node) is not node and substituted.find_sign(binding(node)) == 0:
                return self.format_node(node)
        return None

    def _apply_binding(self, binding: Binding) -> Domain:
        declared = Domain(self.substitute_symbol_table(binding))
        requirements = []
        for name, condition, reason in self._iterate_value_conditions(binding, declared):
            sign = declared.find_sign(condition)
            if sign == -1:
                value_text = declared.format_node(binding.values[name])
                raise ModelError(f"{name} cannot be {value_text}: {reason}. Choose another value.")
            if sign is None:
                requirements.append(condition)
        radicands = [*list_radicands(value) for value in binding.values.values()]
        squared_divisors = [*list_squared_divisors(value) for value in binding.values.values()]
        for requirement in self.requirements:
            with suppress(UndefinedError):  # evaluation reports it, if it matters
                node = binding(requirement)
                sign = declared.find_sign(node)
                if sign == -1:
                    raise ModelError(
                        f"These values make {self.format_node(requirement)} negative, and it must "
                        "not be. Choose values for which it is positive."
                    )
                if sign is None or requirement in declared.closed_edges:
                    requirements.append(node)
                    if requirement in self.radicands:
                        radicands.append(node)
                    if requirement in self.squared_divisors:
                        squared_divisors.append(node)
        zeros = [zero for zero in map(binding, self.zeros) if zero.symbols]
        if not requirements and not zeros:
            return declared
        return Domain(declared.symbols, requirements, radicands, zeros, squared_divisors)

    def _iterate_value_conditions(
        self, binding: Binding, declared: Domain
    ) -> Iterator[tuple[str, Node, str]]:
        """Yield a bound parameter, an expression that must not be negative, and the reason."""
        for name, symbol in self.symbols.items():
            value = binding.values.get(name)
            if value is None:
                continue
            for guard in (*list_domain_guards(value), *list_squared_divisors(value)):
                yield name, guard, "it must be real"
            low, high = get_declared_range(symbol)
            for edge in self.list_declared_edges(name):
                yield name, binding(edge), f"it ranges from {low} to {high}"
            if symbol.is_integer and not value.symbols:
                rational = declared.find_rational(value)
                if rational is None or rational.q != 1:
                    yield name, graph.MINUS_ONE, "it is an integer"


def _list_edges(name: str, endpoints: tuple[Endpoint, Endpoint]) -> list[Node]:
    return [
        side * (graph.make_symbol(name) - graph.make_constant(to_fmpq(endpoint)))
        for side, endpoint in zip((graph.ONE, graph.MINUS_ONE), endpoints)
        if not isinstance(endpoint, float)
    ]
