"""The names of derivation steps, such as L1(meaning | utterance)."""

from typing import NamedTuple

import sympy

from exactrsa.core.labels import Label

CELL_AGENT = "cell"  # the agent of a step that is a cell of a table, numbered by its depth
type StepDepth = int | sympy.Expr  # oo, or a formula such as n - 1


def format_depth(depth: StepDepth | None) -> str:
    """Return a depth as it follows an agent's letter."""
    if depth is None:
        return ""
    if depth == sympy.oo:
        return "∞"
    return str(depth) if getattr(depth, "is_Atom", True) else f"({depth})"


class StepName(NamedTuple):
    """Names agent_depth(outcome | given). Without an outcome, it names the row's normaliser."""

    agent: str
    depth: StepDepth | None
    given: tuple[Label, ...]
    outcome: tuple[Label, ...] | None = None
    derivatives: tuple[str, ...] = ()  # the parameters by which it was differentiated

    def append_derivative(self, parameter: str) -> StepName:
        return self._replace(derivatives=(*self.derivatives, parameter))
