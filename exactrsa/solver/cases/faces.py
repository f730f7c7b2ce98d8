"""The faces of a domain: the parts of a range that its closed ends add to the open set.

A range is closed at 0 for a symbol that may be 0, where a radicand is 0, and where an even factor
of a weight is 0. It also has each integer at which a weight in that symbol alone is 0: a size n
gives the weight n − 1, and includes 1.

A weight that vanishes changes a model's zeros, so every operation runs the model again on each
face. This module is the only one that locates the faces.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from exactrsa.algebra.sign_factorization import find_linear_root
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import ZERO, Node
from exactrsa.core.parameters import is_closed_at_zero
from exactrsa.errors import ErrorHint, ModelError, UndecidedError, UndefinedError
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.roots.breakpoints import Root
from exactrsa.solver.roots.sign_chart import build_sign_chart

_CANDIDATE_COST = 200  # this bounds the number of faces, which grows exponentially

type Face = tuple[Binding, Domain]  # the values of some parameters, and the range of the others


class ClosedEnd(NamedTuple):
    """The parameter `name` equals `value`. `domain` is the range of the other parameters there."""

    name: str
    value: Node
    binding: Binding
    domain: Domain

    @property
    def offset(self) -> Node:
        """The expression that is 0 exactly at this end."""
        return graph.make_symbol(self.name) - self.value


def iterate_faces(
    domain: Domain, strict: Sequence[Node], names: Collection[str] | None = None
) -> Iterator[Face]:
    """Yield the whole domain, and then its faces in order of decreasing dimension.

    `strict` and `names` are as for `iterate_closed_ends`.
    """
    queue, visited = [(EMPTY_BINDING, domain)], set()
    for face, face_domain in queue:
        yield face, face_domain
        for end in iterate_closed_ends(face_domain, list(map(face, strict)), names):
            subface = face.compose(end.binding)
            key = frozenset(subface.values.items())
            if key not in visited:
                visited.add(key)
                queue.append((subface, end.domain))


def iterate_closed_ends(
    domain: Domain, strict: Sequence[Node], names: Collection[str] | None = None
) -> Iterator[ClosedEnd]:
    """Yield the faces that fix one parameter, and on which all of `strict` are positive.

    If `names` is given, an end that involves none of those parameters is skipped.
    """
    relevant = domain.symbols.keys() if names is None else names
    for name in domain.symbols:
        if name in domain.closed_symbols:
            yield from iterate_parameter_ends(domain, strict, name, relevant)


def iterate_parameter_ends(
    domain: Domain, strict: Sequence[Node], name: str, names: Collection[str]
) -> Iterator[ClosedEnd]:
    """Yield those of `iterate_closed_ends` that fix the parameter `name`."""
    open_edges = [
        edge
        for other, symbol in domain.symbols.items()
        if not (symbol.is_integer and is_closed_at_zero(symbol))  # even as a weight or a depth
        for edge in domain.list_declared_edges(other)
        if edge not in domain.closed_edges
    ]
    requirements = [*strict, *open_edges]
    for value in dict.fromkeys(_iterate_candidates(domain, name, names)):
        charge_work(_CANDIDATE_COST)
        binding = Binding({name: value}, domain.symbols)
        with suppress(ModelError, UndefinedError):  # the value is out of range, or not an integer
            end_domain = domain.substitute(binding)
            if all(end_domain.find_sign(binding(node)) not in (0, -1) for node in requirements):
                yield ClosedEnd(name, value, binding, end_domain)


def _iterate_candidates(domain: Domain, name: str, names: Collection[str]) -> Iterator[Node]:
    factors = [
        factor
        for factor in domain.closed_factors
        if name in factor.symbols and not factor.symbols.isdisjoint(names)
    ]
    if name in names:
        yield from _iterate_constant_candidates(
            domain, name, [factor for factor in factors if len(factor.symbols) == 1]
        )
    for factor in factors:
        if len(factor.symbols) > 1:
            roots = {
                other: find_linear_root(domain.field, factor, other) for other in factor.symbols
            }
            solved = {other: root[0] for other, root in roots.items() if root}
            if not solved:
                raise _make_unsolved_error(domain, factor)
            if name == min(solved, key=lambda n: (bool(domain.symbols[n].is_integer), n)):
                yield solved[name]


def _iterate_constant_candidates(domain: Domain, name: str, factors: list[Node]) -> Iterator[Node]:
    """`factors` are the closed factors whose only symbol is `name`."""
    if any(name in edge.symbols for edge in domain.closed_edges):
        yield ZERO
    is_integer = domain.symbols[name].is_integer
    if not factors and not is_integer:
        return
    for point in build_sign_chart([], domain, name, factors).breakpoints:
        if isinstance(point, Root) and point.node is not None:
            binding = Binding({name: point.node}, {})
            if is_integer or any(_is_zero_at(factor, binding, domain) for factor in factors):
                yield point.node
        elif isinstance(point, Root) and factors:
            raise _make_unsolved_error(domain, factors[0])


def _is_zero_at(factor: Node, binding: Binding, domain: Domain) -> bool:
    try:
        return domain.find_sign(binding(factor)) == 0
    except UndefinedError:
        return False


def _make_unsolved_error(domain: Domain, factor: Node) -> UndecidedError:
    return UndecidedError(
        f"The range includes the points where {domain.format_node(factor)} is 0, which have no "
        "closed form.",
        ErrorHint.SUBSTITUTE,
    )
