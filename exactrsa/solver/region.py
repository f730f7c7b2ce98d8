"""Views of a domain that answer sign queries, for limits and case splits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from exactrsa.algebra.series.sign_oracle import SignOracle
from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.domain import SIGN_WORK_LIMIT, Domain


@dataclass(frozen=True)
class SubstitutedSigns(SignOracle):
    """The signs of `outer`, after a substitution."""

    outer: SignOracle
    binding: Binding

    def require_sign(self, node: Node) -> int:
        return self.outer.require_sign(self.binding(node))


@dataclass(frozen=True)
class LocallyConstantSigns(SignOracle):
    """The signs of `outer` that persist when the parameter `name` moves, as a derivative needs."""

    outer: SignOracle
    domain: Domain
    name: str

    def require_sign(self, node: Node) -> int:
        sign = self.outer.require_sign(node)
        if sign == 0 and self.name in node.symbols and self.domain.find_sign(node) != 0:
            raise UndecidedError(
                f"diff() was applied to a limit that may jump where "
                f"{self.domain.format_node(node)} is 0. "
                f"Give {self.name} a value or a range on one side of that."
            )
        return sign


@dataclass(frozen=True)
class Region(SignOracle):
    """A subset of a range. `solved` eliminates some parameters, and `domain` has the others."""

    domain: Domain
    solved: Binding

    @staticmethod
    def from_domain(domain: Domain) -> Region:
        return Region(domain, EMPTY_BINDING)

    def require_sign(self, node: Node) -> int:
        return 1 if node.is_positive else self.domain.require_sign(self.solved(node))

    def find_sign(self, node: Node) -> int | None:
        with attempt_within(SIGN_WORK_LIMIT, UndecidedError):
            return self.domain.find_sign(self.solved(node))
        return None

    def split(self, node: Node) -> Iterator[tuple[int, Self]]:
        """Yield each sign of `node` with the subregion that has it, unless that is shown empty."""
        for sign in (1, 0, -1):
            restriction = self.domain.restrict_to_sign(node, sign)
            if restriction is not None:
                domain, binding = restriction
                yield sign, replace(self, domain=domain, solved=self.solved.compose(binding))
