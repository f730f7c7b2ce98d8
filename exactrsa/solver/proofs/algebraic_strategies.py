"""The strategies that prove a goal by exact algebra. `strategy_table.py` orders and limits them."""

from itertools import combinations, product

from exactrsa.algebra.abstraction import find_signed_abstraction
from exactrsa.algebra.power_products import PowerProductField, RationalTerms
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within, limit_work
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.proof_steps import (
    ComparisonSum,
    Factorization,
    InProcess,
    ProofRule,
    ProofStep,
    TermwiseDerivation,
)
from exactrsa.solver.proofs.goal import ProofGoal
from exactrsa.solver.roots.sign_chart import is_positive_on_line
from exactrsa.solver.signs.algebra_context import FAST_CLOSED_FORM_WORK_LIMIT, Derivative
from exactrsa.solver.signs.termwise import TermwiseProof, TermwiseProver, TermwiseStep
from exactrsa.solver.signs.termwise_rules import TermwiseRule, collect_symbols, list_generators

# Subdivisions in the coefficient test. In one parameter, a sign chart does better than many.
MAX_COEFFICIENT_SUBDIVISIONS, _MAX_UNIVARIATE_SUBDIVISIONS = 150, 4
_UNIVARIATE_RULES_WORK_LIMIT, _UNIVARIATE_CHART_WORK_LIMIT = 0.03, 0.8  # for one sum
_SUM_SIGN_WORK_LIMIT = 0.1


def prove_tautology(goal: ProofGoal, work_units: float) -> ProofStep:
    return goal.conclude(ProofRule.LOGIC)


def prove_by_evaluation(goal: ProofGoal, work_units: float) -> ProofStep | None:
    is_proved = goal.domain.find_sign(goal.subject) in goal.signs
    return goal.conclude(ProofRule.EVALUATION) if is_proved else None


def prove_by_small_closed_form(goal: ProofGoal, work_units: float) -> ProofStep | None:
    return _prove_by_factors(goal, goal.subject, work_units, [0])


def prove_by_closed_form(goal: ProofGoal, work_units: float) -> ProofStep | None:
    node = goal.subject
    if work_units / 2 > FAST_CLOSED_FORM_WORK_LIMIT:
        node = goal.domain.algebra.cancel_between_levels(node, goal.derivative)
    is_univariate = len(goal.names) <= 1
    limit = _MAX_UNIVARIATE_SUBDIVISIONS if is_univariate else MAX_COEFFICIENT_SUBDIVISIONS
    return _prove_by_factors(goal, node, work_units, [0, limit])


def _prove_by_factors(
    goal: ProofGoal, node: Node, work_units: float, subdivision_limits: list[int]
) -> ProofStep | None:
    """Spend up to half the work on the closed form of `node`, and the rest on its factors."""
    algebra = goal.domain.algebra
    with limit_work(work_units / 2):
        factored = algebra.field(node)
    for max_subdivisions in subdivision_limits:
        reduction = algebra.reduce_closed_form(node, max_subdivisions)
        if reduction.possible_signs <= goal.signs:
            rule = ProofRule.FACTORS if reduction.sign else ProofRule.IDENTITY
            witness = Factorization(algebra.field, factored, max_subdivisions, reduction)
            return goal.conclude(rule, InProcess(witness))
    return None


def prove_by_abstraction(goal: ProofGoal, work_units: float) -> ProofStep | None:
    """Replace all but the last steps by unknowns, and factor what remains."""
    abstraction = find_signed_abstraction(goal.subject, goal.domain.field, work_units)
    if abstraction is None or abstraction.sign not in goal.signs:
        return None
    return goal.conclude(ProofRule.ABSTRACTION, InProcess(abstraction))


def prove_termwise(goal: ProofGoal, work_units: float) -> ProofStep | None:
    field = goal.domain.algebra.products
    proof = derive_termwise_sign(goal.subject, goal.derivative, goal.domain, field)
    if proof is None or proof.sign not in goal.signs:
        return None
    if not proof.step.is_strict and 0 not in goal.signs:
        return None
    return goal.conclude(ProofRule.TERMWISE, InProcess(TermwiseDerivation(field, proof)))


def derive_termwise_sign(
    node: Node, derivative: Derivative | None, domain: Domain, field: PowerProductField
) -> TermwiseProof | None:
    """Compare term by term. With several parameters, a sum in one may use a sign chart."""
    try:
        if len(node.symbols) > 1:
            prover: TermwiseProver = _ChartingTermwiseProver(field, domain)
        else:
            prover = TermwiseProver(field, domain.constraints)
        return prover.prove_sign(node) if derivative is None else prover.prove_sign(*derivative)
    except UndecidedError:
        return None


class _ChartingTermwiseProver(TermwiseProver):
    def __init__(self, field: PowerProductField, domain: Domain) -> None:
        super().__init__(field, domain.constraints)
        self._domain = domain

    def _prove_mixed_sum(self, terms: RationalTerms, nesting: int) -> TermwiseStep | None:
        names = {*collect_symbols(self.field, generator) for generator in list_generators(terms)}
        if len(names) != 1 or not names <= self._domain.symbols.keys():
            return super()._prove_mixed_sum(terms, nesting)
        with attempt_within(_UNIVARIATE_RULES_WORK_LIMIT):
            step = super()._prove_mixed_sum(terms, nesting)
            if step is not None:
                return step
        with attempt_within(_UNIVARIATE_CHART_WORK_LIMIT, UndecidedError, UndefinedError):
            node = self.field.make_sum_node(terms)
            if node.symbols and is_positive_on_line(self._domain, node):
                return TermwiseStep(terms, True, TermwiseRule.SIGN_CHART)
        return None


def prove_by_sum(goal: ProofGoal, work_units: float) -> ProofStep | None:
    """If f + g > 0 then f > 0 or g > 0, even if neither has one sign by itself."""
    groups: list[tuple[Node, ...]] = list(combinations(goal.clause, 2))
    if len(goal.clause) > 2:
        groups.append(tuple(goal.clause))
    for group in groups:
        allows_zero = any(0 in goal.clause[node] for node in group)
        for signs in product(*(goal.clause[node] - {0} for node in group)):
            weights = dict(zip(group, signs))
            total = graph.make_sum(graph.make_constant(weights[node]) * node for node in group)
            with limit_work(_SUM_SIGN_WORK_LIMIT):
                sign = goal.domain.find_sign(total)
            if sign == 1 or (sign == 0 and allows_zero):
                return goal.conclude(ProofRule.LOGIC, ComparisonSum(weights, sign))
    return None
