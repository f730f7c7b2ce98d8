"""What a strategy is asked to prove, and what sampling has shown about it so far."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from exactrsa.arithmetic.intervals import Interval
from exactrsa.core.graph import Node
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Clause, SignSet
from exactrsa.solver.proof_steps import (
    ProofRule,
    ProofStep,
    SubjectOrigin,
    SubjectOrigins,
    Witness,
)
from exactrsa.solver.proofs.counterexamples import CounterexampleSearch
from exactrsa.solver.signs.algebra_context import Derivative


@dataclass(frozen=True)
class ProofGoal:
    """The statement that `clause` holds on the open set of `domain`."""

    clause: Clause[Node]
    domain: Domain
    origins: SubjectOrigins
    search: CounterexampleSearch
    observed_signs: Mapping[Node, set[int]]  # each set grows as `search` checks points

    @staticmethod
    def create(
        clause: Clause[Node],
        domain: Domain,
        eliminated: Binding = EMPTY_BINDING,
        origins: SubjectOrigins = frozendict(),
    ) -> ProofGoal:
        search = CounterexampleSearch(clause, domain, eliminated)
        own_origins = {node: origins.get(node, SubjectOrigin()) for node in clause}
        return ProofGoal(clause, domain, own_origins, search, search.observed_signs)

    @cached_property
    def in_box_coordinates(self) -> ProofGoal:
        """The equivalent goal on `search.box_domain`."""
        change = self.search.change
        if not change.values:
            return self
        clause: Clause[Node] = {}
        for node, signs in self.clause.items():
            clause[change(node)] = signs | clause.get(change(node), signs)
        # A derivative is taken in the old variables, so it no longer describes the subject.
        origins = {change(node): SubjectOrigin(self.origins[node].sides) for node in self.clause}
        observed_signs = {change(node): self.observed_signs[node] for node in self.clause}
        return ProofGoal(clause, self.search.box_domain, origins, self.search, observed_signs)

    def select_comparison(self, subject: Node) -> ProofGoal:
        """Return the stronger goal that one comparison of the clause holds by itself."""
        return replace(self, clause={subject: self.clause[subject]})

    def conclude(
        self, rule: ProofRule, witness: Witness | None = None, *premises: ProofStep
    ) -> ProofStep:
        return ProofStep(rule, self.clause, self.domain, self.origins, witness, premises)

    @cached_property
    def names(self) -> list[str]:
        """The parameters that occur in the clause."""
        return sorted({*node.symbols for node in self.clause})

    @property
    def ranges(self) -> list[Interval]:
        return [self.domain.box[name] for name in self.names]

    @property
    def has_open_end(self) -> bool:
        """Whether a range reaches 0 or ∞, where a function may vanish or be singular."""
        return any(0 in interval or not interval.is_bounded for interval in self.ranges)

    @property
    def has_observed_tie(self) -> bool:
        """Whether a subject that may be 0 was exactly 0 at some point."""
        return any(0 in self.observed_signs[node] & signs for node, signs in self.clause.items())

    @property
    def may_be_identity(self) -> bool:
        """Whether every comparison is an equation that held at each point checked."""
        return all(signs == {0} == self.observed_signs[n] for n, signs in self.clause.items())

    # For a clause that has one comparison.

    @property
    def subject(self) -> Node:
        (subject,) = self.clause
        return subject

    @property
    def signs(self) -> SignSet:
        return self.clause[self.subject]

    @property
    def derivative(self) -> Derivative | None:
        return self.origins[self.subject].derivative

    @property
    def may_be_zero(self) -> bool:
        """Whether no point has shown the subject to have an allowed sign other than 0."""
        return self.observed_signs[self.subject] & self.signs <= {0}
