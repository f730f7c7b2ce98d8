"""Each strategy returns a proof step whose witness supports its conclusion."""

import logging
import pickle
from collections import deque
from itertools import pairwise

import pytest
from graph_inputs import make_domain, make_graph
from sympy import Rational, exp, log

import exactrsa as rsa
from exactrsa.arithmetic.intervals import Interval
from exactrsa.solver.bounds.bisection import Cut, LeafReason
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.logic import RELATIONS
from exactrsa.solver.proof_steps import ProofRule
from exactrsa.solver.proofs.counterexamples import CounterexampleFound
from exactrsa.solver.proofs.prover import prove_clauses
from exactrsa.solver.roots.breakpoints import StepFunction, overlay_step_functions

alpha, k, w = map(rsa.positive, ["alpha", "k", "w"])
p, q, x = rsa.rate("p"), rsa.rate("q"), rsa.real("x")
POSITIVE, NONNEGATIVE = RELATIONS[">"], RELATIONS[">="]
SUBDIVIDED = p**p * q**q - Rational(47, 100)  # the minimum is exp(−2/e) = 0.479...


def prove_clause(signs_by_expression, requirements=()):
    symbols = {*expression.free_symbols for expression in (*signs_by_expression, *requirements)}
    domain = make_domain(*sorted(symbols, key=str), requirements=requirements)
    clause = {make_graph(expression): signs for expression, signs in signs_by_expression.items()}
    (step,) = prove_clauses([clause], domain)
    return step


def test_factorization_witness_equals_the_subject():
    step = prove_clause({x**2 - 2 * x + 1: NONNEGATIVE})
    field, factored, _, reduction = step.witness.value
    assert step.rule is ProofRule.FACTORS
    assert field.to_node(factored) is make_graph((x - 1) ** 2)
    assert reduction == (1, {make_graph(x - 1): 2})


def test_termwise_witness_is_a_strict_derivation():
    step = prove_clause({(1 + w) ** alpha + k - w**alpha: POSITIVE})
    sign, derivation = step.witness.value.proof
    assert step.rule is ProofRule.TERMWISE
    assert sign == 1 and derivation.is_strict and derivation.premises


def test_sum_witness_has_a_weight_for_each_comparison():
    step = prove_clause({x - log(w): POSITIVE, log(w) - x + k: POSITIVE})
    assert step.rule is ProofRule.LOGIC
    assert step.witness == (dict.fromkeys(step.clause, 1), 1)


def test_chart_witness_has_the_root_between_two_comparisons():
    step = prove_clause({x**3 - 2: POSITIVE, x - 2: RELATIONS["<"]})
    chart = step.witness.value
    roots = [float(cell.point.enclose()) for cell in chart.roots if cell]
    assert step.rule is ProofRule.EXACT_ROOTS
    assert roots == pytest.approx([2 ** (1 / 3), 2])


def test_bisection_witness_can_be_replayed():
    bounds = [p - Rational(1, 10), Rational(9, 10) - p, q - Rational(1, 10), Rational(9, 10) - q]
    step = prove_clause({SUBDIVIDED: POSITIVE}, bounds)
    (tree,) = step.witness.trees
    function, queue, area = FunctionBounds(make_graph(SUBDIVIDED)), deque([tree.root]), 0
    for decision in tree.decisions:
        box = queue.popleft()
        if isinstance(decision, Cut):
            low, high = box[decision.name]
            halves = pairwise([low, decision.value, high])
            queue += [box | {decision.name: Interval(*half)} for half in halves]
        else:
            assert decision is LeafReason.ENCLOSURE and function.find_sign_on_box(box).sign == 1
            area += (box["p"].high - box["p"].low) * (box["q"].high - box["q"].low)
    assert not queue and area == Rational(16, 25)


def test_change_of_variables_wraps_the_proof_in_the_new_variables():
    step = prove_clause({w**3 + w - k**3 - k: POSITIVE, x - x: RELATIONS["<"]}, [w - k])
    assert step.principal_rule in (ProofRule.FACTORS, ProofRule.TERMWISE)
    if step.rule is ProofRule.CHANGE_OF_VARIABLES:
        assert not step.premises[0].domain.constraints


def test_case_split_has_a_premise_for_each_sign():
    step = prove_clause({x * log(w): NONNEGATIVE, x * (w - 1): RELATIONS["<"]})
    assert step.rule is ProofRule.CASES
    assert len({frozenset(case.witness.signs.items()) for case in step.premises}) >= 3


def test_false_clause_is_refuted():
    with pytest.raises(CounterexampleFound) as refutation:
        prove_clause({exp(x) - 2: POSITIVE, x + 1: RELATIONS["<"]})
    assert -1 <= refutation.value.point["x"] <= log(2)


def test_each_attempt_is_logged(caplog):
    with caplog.at_level(logging.DEBUG, "exactrsa.solver"):
        prove_clause({exp(w) - w - Rational(1, 2): POSITIVE})
    tried = [message.partition(":")[0] for message in caplog.messages if "trying" in message]
    assert tried[0] == "sample_centre" and tried[-1] == "prove_by_sign_chart"
    assert "prove_by_closed_form" in tried
    assert "proved by interval subdivision" in caplog.messages[-1]


@pytest.mark.parametrize(
    "claim", [w**2 + 1 > w, (1 + w) ** alpha + k > w**alpha, exp(w) > w + Rational(1, 2)], ids=str
)
def test_verdict_can_be_sent_to_another_process(claim):
    verdict = rsa.prove(claim)
    assert pickle.loads(pickle.dumps(verdict)).latex() == verdict.latex()


def test_overlay_merges_equal_points():
    first, second = StepFunction([1, 3], "abcde"), StepFunction([3, 4], "vwxyz")
    points, values = overlay_step_functions([first, second], lambda left, right: left - right)
    assert points == [1, 3, 4]
    assert ["".join(pair) for pair in values] == ["av", "bv", "cv", "dw", "ex", "ey", "ez"]
