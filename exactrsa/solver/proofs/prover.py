"""The solver's entry point for a statement that algebra alone does not decide."""

from collections.abc import Iterable

from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import Node
from exactrsa.errors import Error
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Clause
from exactrsa.solver.proof_steps import ProofStep
from exactrsa.solver.proofs.counterexamples import CounterexampleFound
from exactrsa.solver.proofs.goal import ProofGoal
from exactrsa.solver.proofs.strategy_table import prove_goals
from exactrsa.solver.sampling import draw_scattered_samples

_SAMPLE_COUNT, _SAMPLE_BITS = 24, 128


def prove_clauses(clauses: Iterable[Clause[Node]], domain: Domain) -> list[ProofStep]:
    """Return a proof of each clause, or raise CounterexampleFound or UndecidedError."""
    return prove_goals(ProofGoal.create(clause, domain) for clause in clauses)


def is_provable(clauses: Iterable[Clause[Node]], domain: Domain, work_units: float) -> bool:
    with attempt_within(work_units, Error, CounterexampleFound):
        prove_clauses(clauses, domain)
        return True
    return False


def prove_strict_sign(node: Node, domain: Domain, work_units: float) -> int | None:
    """Return the nonzero sign that `node` has at the sample points, if it is proved everywhere."""
    function, observed = FunctionBounds(node), set[int]()
    for sample in draw_scattered_samples(
        domain.box, domain.constraints, _SAMPLE_COUNT, _SAMPLE_BITS
    ):
        sign = function.find_sign_at(sample.point)
        if sign:
            observed.add(sign)
        if len(observed) > 1:
            return None
    if observed and is_provable([{node: frozenset(observed)}], domain, work_units):
        return observed.pop()
    return None
