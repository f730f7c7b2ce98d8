"""The strategy table: every way to prove or refute a goal, in the order in which it is tried.

The strategies that make subgoals are here too, since they run the table again.
"""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from math import inf
from typing import NamedTuple

from exactrsa.algebra.sign_factorization import find_linear_root
from exactrsa.core.budget import BudgetExceeded, attempt_within, limit_work
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import Node
from exactrsa.errors import Error, UndecidedError
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.case_split import Hypotheses, iterate_cases, split_into_cases
from exactrsa.solver.domain import CaseSplitRequired
from exactrsa.solver.logic import ANY_SIGN, Clause
from exactrsa.solver.proof_steps import CaseHypotheses, ProofRule, ProofStep, SubjectOrigin
from exactrsa.solver.proofs import algebraic_strategies as algebraic
from exactrsa.solver.proofs import numeric_strategies as numeric
from exactrsa.solver.proofs.counterexamples import CounterexampleFound
from exactrsa.solver.proofs.goal import ProofGoal
from exactrsa.solver.region import Region
from exactrsa.solver.sampling import iterate_simple_points
from exactrsa.solver.signs.algebra_context import (
    FAST_CLOSED_FORM_WORK_LIMIT,
    get_closed_form_work_limit,
)

_FEASIBLE_POINT_COUNT = 10 * numeric.SIMPLE_POINT_COUNT  # tested against the constraints

_logger = logging.getLogger("exactrsa.solver")


class Strategy(NamedTuple):
    """`apply` gets a goal and the work limit. It returns a proof step, or None if it finds none.

    It raises CounterexampleFound if the goal is false. Exceeding `work_limit` counts as finding
    none, unless the strategy `is_final`: then no other is tried, and its error is the result.
    """

    apply: Callable[[ProofGoal, float], ProofStep | None]
    precondition: Callable[[ProofGoal], bool]
    work_limit: float | Callable[[ProofGoal], float]
    in_box_coordinates: bool = False
    is_final: bool = False


def prove_goals(goals: Iterable[ProofGoal]) -> list[ProofStep]:
    """Return a proof of each goal, or raise CounterexampleFound or UndecidedError.

    All goals are sampled first, so that a hard one hides no counterexample to another.
    """
    sampled: list[ProofGoal] = []
    errors: list[UndecidedError] = []
    try:
        for goal in goals:
            _run_strategies(_INITIAL_SAMPLING, goal)
            sampled.append(goal)
    except UndecidedError as error:
        errors.append(error)
    steps = []
    for goal in sampled:
        try:
            _require_feasible(goal.in_box_coordinates)
            step = _run_strategies(_PROOF_SEARCH, goal)
            assert step is not None, "the last strategy is final"
            steps.append(step)
        except UndecidedError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return steps


def _run_strategies(strategies: Iterable[Strategy], original: ProofGoal) -> ProofStep | None:
    for strategy in strategies:
        goal = original.in_box_coordinates if strategy.in_box_coordinates else original
        if not strategy.precondition(goal):
            continue
        limit = strategy.work_limit(goal) if callable(strategy.work_limit) else strategy.work_limit
        name, step = strategy.apply.__name__, None
        _logger.debug("%s: trying with a work limit of %g", name, limit)
        try:
            with limit_work(limit):
                step = strategy.apply(goal, limit)
        except BudgetExceeded:
            _logger.debug("%s: exceeded its work limit", name)
            if strategy.is_final:
                raise
        if step is not None:
            _logger.debug("%s: proved by %s", name, step.principal_rule.value)
            if goal is original:
                return step
            return original.conclude(ProofRule.CHANGE_OF_VARIABLES, original.search.change, step)
    return None


def _require_feasible(goal: ProofGoal) -> None:
    """Refuse a domain that may be empty, on which every claim would hold vacuously."""
    constraints = list(map(FunctionBounds, goal.domain.constraints))
    if constraints and not any(
        all(constraint.find_sign_at(point) == 1 for constraint in constraints)
        for point in iterate_simple_points(goal.domain.box, _FEASIBLE_POINT_COUNT)
    ):
        raise UndecidedError("no values were found that lie in all the ranges at once")


# The strategies that make subgoals.


def _prove_one_comparison(goal: ProofGoal, work_units: float) -> ProofStep | None:
    """Prove by algebra that a comparison which no sample contradicts holds by itself."""
    for subject, signs in goal.clause.items():
        if len(goal.clause) == 1 or goal.observed_signs[subject] <= signs:
            step = _run_strategies(_COMPARISON_ALGEBRA, goal.select_comparison(subject))
            if step is not None:
                return step
    return None


def _prove_by_cases(goal: ProofGoal, work_units: float) -> ProofStep | None:
    """Split on the simplest undetermined factor, until each case has one comparison left."""
    with suppress(Error):
        tree = split_into_cases(Region.from_domain(goal.domain), lambda h: _prove_case(goal, h))
        premises = [case.value for case in iterate_cases(tree)]
        return goal.conclude(ProofRule.CASES, None, *premises) if premises else None
    return None


def _prove_case(goal: ProofGoal, hypotheses: Hypotheses[Region]) -> ProofStep:
    region, witness = hypotheses.region, CaseHypotheses(hypotheses.signs)
    origins = {region.solved(node): SubjectOrigin(goal.origins[node].sides) for node in goal.clause}
    undetermined: Clause[Node] = {}
    factors: list[Node] = []
    for node, signs in goal.clause.items():
        comparison = {region.solved(node): signs}
        with attempt_within(get_closed_form_work_limit(node)):
            try:
                if region.require_sign(node) not in signs:
                    continue
                step = ProofStep(ProofRule.FACTORS, comparison, region.domain, origins)
                return goal.conclude(ProofRule.CASE, witness, step)
            except CaseSplitRequired as request:
                if request.node not in hypotheses.signs:
                    factors.append(request.node)
        undetermined |= comparison
    if hypotheses.signs and len(undetermined) <= 1:
        # If none is left, any one of the comparisons yields a point at which they all fail.
        subgoal = ProofGoal.create(
            undetermined or comparison, region.domain, region.solved, origins
        )
        try:
            return goal.conclude(ProofRule.CASE, witness, *prove_goals([subgoal]))
        except CounterexampleFound as counterexample:
            goal.search.confirm_counterexample(counterexample.point)
            raise UndecidedError("a case fails at a point outside the range") from None
    if not factors:
        raise UndecidedError("no factor is left to split on")
    field = region.domain.field
    linear = [f for f in factors if any(find_linear_root(field, f, name) for name in f.symbols)]
    factor = min(linear or factors, key=lambda node: measure_expression(node).node_count)
    raise CaseSplitRequired(factor, region.domain.format_node(factor))


# Preconditions.


def _is_any(goal: ProofGoal) -> bool:
    return True


def _is_tautology(goal: ProofGoal) -> bool:
    return ANY_SIGN in goal.clause.values()


def _is_constant(goal: ProofGoal) -> bool:
    return not goal.names


def _is_disjunction(goal: ProofGoal) -> bool:
    return len(goal.clause) > 1


def _has_tie(goal: ProofGoal) -> bool:
    """A tie suggests an identity, whose exact zeros are costly to sample: algebra goes first."""
    return goal.has_observed_tie


def _has_no_tie(goal: ProofGoal) -> bool:
    return not goal.has_observed_tie


def _has_new_variables(goal: ProofGoal) -> bool:
    return bool(goal.search.change.values)


def _has_corners(goal: ProofGoal) -> bool:
    return len(goal.names) > 1 and goal.has_open_end and not goal.may_be_identity


def _is_univariate(goal: ProofGoal) -> bool:
    return len(goal.names) == 1 and not goal.may_be_identity


# Work limits that depend on the goal.


def _get_abstraction_limit(goal: ProofGoal) -> float:
    return 1 if goal.may_be_zero else 0.1


def _get_termwise_limit(goal: ProofGoal) -> float:
    """Subdivision follows, and seldom fails away from 0 and ∞ or in one parameter."""
    if not goal.has_open_end:
        return 0.06
    return 0.2 if goal.may_be_zero or len(goal.names) == 1 else 2


def _get_closed_form_limit(goal: ProofGoal) -> float:
    """Only a closed form can prove an identity, so a subject that may be 0 gets the most."""
    return 4 if goal.may_be_zero else 2 * get_closed_form_work_limit(goal.subject)


def _get_subdivision_limit(goal: ProofGoal) -> float:
    """On an unbounded box, subdivision either succeeds quickly or almost never does."""
    return inf if all(interval.is_bounded for interval in goal.ranges) else 2


# The table, in three sections. Columns: strategy, precondition, work limit in work units.

_INITIAL_SAMPLING = (  # for every goal, before any is proved
    Strategy(numeric.sample_centre, _is_any, 1, in_box_coordinates=True),
    Strategy(numeric.sample_simple_points, _has_no_tie, 1, in_box_coordinates=True),
)

_PROOF_SEARCH = (
    Strategy(algebraic.prove_tautology, _is_tautology, inf),
    Strategy(_prove_one_comparison, _is_any, inf),
    Strategy(_prove_one_comparison, _has_new_variables, inf, in_box_coordinates=True),
    Strategy(algebraic.prove_by_sum, _is_disjunction, 1, in_box_coordinates=True),
    Strategy(numeric.sample_simple_points, _has_tie, 1, in_box_coordinates=True),
    Strategy(numeric.sample_corners, _has_corners, 0.4, in_box_coordinates=True),
    Strategy(numeric.prove_by_sign_chart, _is_univariate, inf, True, is_final=True),
    Strategy(_prove_by_cases, _is_disjunction, 4),
    Strategy(numeric.search_lines, _is_any, 0.6, in_box_coordinates=True),
    Strategy(numeric.prove_by_subdivision, _is_any, _get_subdivision_limit, True, is_final=True),
)

_COMPARISON_ALGEBRA = (  # what `_prove_one_comparison` tries for each comparison
    Strategy(algebraic.prove_by_evaluation, _is_constant, inf),
    Strategy(algebraic.prove_by_small_closed_form, _is_any, 2 * FAST_CLOSED_FORM_WORK_LIMIT),
    Strategy(algebraic.prove_by_abstraction, _is_any, _get_abstraction_limit),
    Strategy(algebraic.prove_termwise, _is_any, _get_termwise_limit),
    Strategy(algebraic.prove_by_closed_form, _is_any, _get_closed_form_limit),
)
