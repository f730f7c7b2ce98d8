"""Proves a formula about computations, inside its range and at its closed ends."""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from exactrsa.core.graph import ZERO, Node, QueryNode
from exactrsa.errors import ModelError, UndecidedError, UndefinedError
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.cases.faces import iterate_faces
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import (
    RELATIONS,
    Formula,
    SignComparison,
    evaluate_formula,
    iterate_clauses,
    map_comparisons,
)
from exactrsa.solver.proof_steps import ProofRule, ProofStep, SubjectOrigin
from exactrsa.solver.proofs.counterexamples import CounterexampleFound
from exactrsa.solver.proofs.goal import ProofGoal
from exactrsa.solver.proofs.prover import prove_clauses
from exactrsa.solver.proofs.strategy_table import prove_goals
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.operators import DerivativeQuery
from exactrsa.solver.queries.query import QueryExpander
from exactrsa.solver.region import Region
from exactrsa.solver.signs.algebra_context import Derivative

type ClosedEndValues = set[tuple[str, Node]]  # pairs of a parameter and its value at an end


class ComparisonSides(NamedTuple):
    left: Computation
    right: Computation

    def substitute(self, binding: Binding) -> ComparisonSides:
        if not binding.values:
            return self
        return ComparisonSides(self.left.substitute(binding), self.right.substitute(binding))


class ClaimProof(NamedTuple):
    """`steps` prove each clause on each face, and `divisor_steps` that it is defined there."""

    steps: Sequence[ProofStep] = ()
    closed_ends: Set[tuple[str, Node]] = frozenset()
    divisor_steps: Sequence[ProofStep] = ()

    @property
    def method(self) -> str:
        rules = dict.fromkeys(step.principal_rule for step in self.steps) or [ProofRule.EVALUATION]
        return ", and ".join(rule.value for rule in rules)


class ExpandedFormula(NamedTuple):
    """A formula without queries, in which no subject is the negative of another."""

    formula: Formula[Node]
    divisors: list[Node]  # those that may be zero in the range
    origins: dict[Node, SubjectOrigin]


def is_true_at(formula: Formula[ComparisonSides], point: Binding) -> bool:
    """Run the models with a value for every parameter."""

    def compare_sides(sides: ComparisonSides) -> int:
        left, right = sides.substitute(point)
        return (left - right).require_sign()

    return evaluate_formula(formula, compare_sides)


def expand_formula(
    formula: Formula[ComparisonSides], face: Binding, domain: Domain
) -> ExpandedFormula:
    """Substitute `face` into the models, and replace each comparison by a difference."""
    expand = QueryExpander(Region.from_domain(domain))
    origins: dict[Node, SubjectOrigin] = {}

    def find_derivative(side: Computation) -> Derivative | None:
        match side.node:
            case QueryNode(DerivativeQuery() as query):
                return Derivative(expand(query.inner.node), query.name)
        return None

    def expand_comparison(comparison: SignComparison[ComparisonSides]) -> SignComparison[Node]:
        written, signs = comparison.subject, comparison.signs
        left_side, right_side = written.substitute(face)
        left, right = expand(left_side.node), expand(right_side.node)
        if right - left in origins or (left is ZERO and right.symbols):
            written = ComparisonSides(written.right, written.left)
            signs = frozenset(-sign for sign in signs)
            left_side, left, right = right_side, right, left
        derivative = find_derivative(left_side) if right is ZERO else None
        origins.setdefault(left - right, SubjectOrigin(written, derivative))
        return SignComparison(left - right, signs)

    return ExpandedFormula(map_comparisons(formula, expand_comparison), expand.divisors, origins)


def prove_formula(
    formula: Formula[ComparisonSides], domain: Domain, strict: list[Node]
) -> ClaimProof:
    """Return a proof, or raise CounterexampleFound or UndecidedError.

    `strict` is what the user's ranges keep positive, so that it is never 0 on a face.
    """
    if not domain.symbols:
        if not is_true_at(formula, EMPTY_BINDING):
            raise CounterexampleFound({})
        return ClaimProof()
    goal_faces: list[Binding] = []
    divisors: dict[tuple[Node, Domain], None] = {}
    covered: ClosedEndValues = set()
    undefined: ClosedEndValues = set()

    def iterate_goals() -> Iterator[ProofGoal]:
        for face, face_domain in iterate_faces(domain, strict):
            interior, equations = face_domain.interior, face.values.items()
            try:
                expanded = expand_formula(formula, face, interior)
            except ModelError, UndefinedError:  # a face without a value is outside the range
                if not face.values:
                    raise
                if undefined.isdisjoint(equations):
                    undefined.update(equations)
                continue
            covered.update(equations)
            divisors.update(dict.fromkeys((divisor, interior) for divisor in expanded.divisors))
            for clause in iterate_clauses(expanded.formula):
                goal_faces.append(face)
                yield ProofGoal.create(clause, interior, face, expanded.origins)

    steps = [
        ProofStep(ProofRule.FACE, {}, domain, witness=face, premises=(step,))
        if face.values
        else step
        for step, face in zip(prove_goals(iterate_goals()), goal_faces)
    ]
    try:
        divisor_steps = [*prove_clauses([{node: RELATIONS["!="]}], part) for node, part in divisors]
    except CounterexampleFound, UndecidedError:
        raise UndecidedError("it divides by something that may be zero in the range") from None
    return ClaimProof(steps, covered - undefined, divisor_steps)
