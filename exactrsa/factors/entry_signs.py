"""The signs of entries, for the few operations whose zeros depend on the values."""

from typing import Literal

from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core.graph import Node
from exactrsa.factors.vectors import LazyVector
from exactrsa.solver.domain import Domain

type SignAssumption = Literal["positive", "nonzero"] | None


class EntrySignResolver:
    """Decides signs on a domain. `assumptions` collects the values that were assumed positive."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.assumptions: dict[Node, None] = {}

    def resolve_signs(self, vector: LazyVector, assumption: SignAssumption) -> list[int]:
        """Return each entry's sign. An undecided one counts as 1, and `assumption` is recorded."""
        nodes = vector.evaluate_entries(SYMBOLIC_INTERPRETER)
        signs = {node: self._resolve_sign(node, assumption) for node in dict.fromkeys(nodes)}
        return list(map(signs.__getitem__, nodes))

    def _resolve_sign(self, node: Node, assumption: SignAssumption) -> int:
        sign = self.domain.find_sign(node)
        if sign is not None:
            return sign
        if assumption is not None:
            self.assumptions[node if assumption == "positive" else node * node] = None
        return 1
