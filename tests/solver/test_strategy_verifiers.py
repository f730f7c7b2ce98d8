"""Each proof strategy rejects a false goal, and each invalid counterexample is rejected.

A strategy is called directly where sampling would otherwise refute the goal before it runs.
"""

from contextlib import suppress
from fractions import Fraction

import pytest
from graph_inputs import make_domain, make_graph
from sympy import Rational, Symbol, exp, log, sqrt

import exactrsa as rsa
from exactrsa.api import claim as claim_module
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.logic import RELATIONS
from exactrsa.solver.proof_steps import SubjectOrigin
from exactrsa.solver.proofs import algebraic_strategies, numeric_strategies, strategy_table
from exactrsa.solver.proofs.counterexamples import CounterexampleFound
from exactrsa.solver.proofs.goal import ProofGoal
from exactrsa.solver.proofs.prover import is_provable, prove_strict_sign
from exactrsa.solver.proofs.strategy_table import prove_goals
from exactrsa.solver.signs.algebra_context import Derivative

a, b, c = map(rsa.positive, "abc")
p, q, x, y = rsa.rate("p"), rsa.rate("q"), rsa.real("x"), rsa.real("y")
n = Symbol("n", integer=True, positive=True)
z = Symbol("z", nonnegative=True)
WORK_UNITS = 1
LONG_SUM = sum(sqrt(a + k * b + c) for k in range(1, 12))  # large enough for an abstraction
UNSAMPLED_VALUE = Rational(1234, 4567)
TINY = Rational(1, 10**12)


def make_goal(relations, requirements=(), eliminated=EMPTY_BINDING):
    """Return the goal that at least one key of `relations` has its relation to 0."""
    symbols = {*expression.free_symbols for expression in (*relations, *requirements)}
    domain = make_domain(*sorted(symbols, key=str), requirements=requirements)
    clause = {make_graph(subject): RELATIONS[relation] for subject, relation in relations.items()}
    return ProofGoal.create(clause, domain, eliminated)


def find_counterexample(goal, **coordinates):
    """Return the counterexample that `goal` confirms for the candidate, or None."""
    try:
        goal.search.confirm_counterexample({k: Fraction(v) for k, v in coordinates.items()})
    except CounterexampleFound as counterexample:
        return counterexample.point
    return None


@pytest.mark.parametrize(
    ("strategy", "subject", "true_relation", "false_relation"),
    [
        (algebraic_strategies.prove_by_evaluation, log(2) - 1, "<", ">="),
        (algebraic_strategies.prove_by_small_closed_form, x**2 - 2 * x + 1, ">=", ">"),
        (algebraic_strategies.prove_by_closed_form, p**2 - p, "<", ">="),
        (algebraic_strategies.prove_by_abstraction, LONG_SUM / (LONG_SUM + 1) - 1, "<", ">="),
        (algebraic_strategies.prove_termwise, (1 + b) ** a - b**a, ">", "<="),
        (algebraic_strategies.prove_termwise, a * (b + c) - a * b - a * c, ">=", ">"),
        (
            algebraic_strategies.prove_termwise,
            b * (exp(a) * (a - UNSAMPLED_VALUE) ** 2 - TINY),
            None,
            ">",
        ),
    ],
)
def test_algebraic_strategy_rejects_false_relation(
    strategy, subject, true_relation, false_relation
):
    assert strategy(make_goal({subject: false_relation}), WORK_UNITS) is None
    if true_relation is not None:
        assert strategy(make_goal({subject: true_relation}), WORK_UNITS) is not None


@pytest.mark.parametrize(
    ("relations", "is_true"),
    [
        ({x - y: ">", y - x: ">="}, True),
        ({x - y: ">", y - x: ">"}, False),  # at x = y
        ({x: ">", a - x: ">"}, True),
        ({x: ">=", -a - x: ">="}, False),  # at x = −a/2
        ({x: ">", x + a: "<"}, False),  # at x = 0
        ({x: "<", a - x: "<"}, False),  # at x = a/2
        ({x: ">=", y: ">="}, False),
    ],
)
def test_sum_of_comparisons_proves_only_true_clause(relations, is_true):
    step = algebraic_strategies.prove_by_sum(make_goal(relations), WORK_UNITS)
    assert (step is not None) == is_true


@pytest.mark.parametrize(
    "subject",
    [(x - UNSAMPLED_VALUE) ** 2, (n - 1234) ** 2, (n - 1234) ** 2 - Rational(1, 4)],
    ids=["rational root", "integer root", "integer between roots"],
)
def test_sign_chart_finds_isolated_counterexample(subject):
    with pytest.raises(CounterexampleFound) as raised:
        numeric_strategies.prove_by_sign_chart(make_goal({subject: ">"}), WORK_UNITS)
    assert list(raised.value.point.values()) == [UNSAMPLED_VALUE if subject.has(x) else 1234]


@pytest.mark.parametrize(
    "subject", [(x - UNSAMPLED_VALUE) ** 2 - TINY, (10 * n - 12339) * (10 * n - 12347)]
)
def test_sign_chart_finds_failure_between_roots(subject):
    with pytest.raises(CounterexampleFound):
        numeric_strategies.prove_by_sign_chart(make_goal({subject: ">="}), WORK_UNITS)


def test_change_of_variables_substitutes_subject_and_discards_derivative():
    subject, domain = make_graph(2 * b), make_domain(a, b, requirements=[b - a])
    origins = {subject: SubjectOrigin(None, Derivative(make_graph(b**2), "b"))}
    goal = ProofGoal.create({subject: RELATIONS[">"]}, domain, origins=origins)
    assert goal.in_box_coordinates.subject is make_graph(2) * make_graph(a + b)
    assert goal.in_box_coordinates.derivative is None


def test_sign_chart_rejects_irrational_failure():
    with pytest.raises(rsa.UndecidedError):
        numeric_strategies.prove_by_sign_chart(make_goal({(x**2 - 2) ** 2: ">"}), WORK_UNITS)


def test_sign_chart_ignores_failure_between_integers():
    goal = make_goal({(3 * n - 4) * (3 * n - 5): ">"})
    assert numeric_strategies.prove_by_sign_chart(goal, WORK_UNITS) is not None


@pytest.mark.parametrize(
    ("relations", "requirements"),
    [
        ({(p - UNSAMPLED_VALUE) ** 2 + (q - UNSAMPLED_VALUE) ** 2: ">"}, []),
        ({x - UNSAMPLED_VALUE * y: "!="}, [y - 1]),
        ({x - UNSAMPLED_VALUE: ">", a * (x - UNSAMPLED_VALUE): "<"}, []),
        ({x - UNSAMPLED_VALUE: "!=", y - UNSAMPLED_VALUE: "!="}, []),
        ({x - UNSAMPLED_VALUE: "!=", y**2 - 2: "!="}, []),
        ({(a - b - UNSAMPLED_VALUE) ** 2: ">"}, [a - b]),
    ],
)
def test_goal_that_fails_on_a_null_set_is_not_proved(relations, requirements):
    goal = make_goal(relations, requirements)
    assert not is_provable([goal.clause], goal.domain, 0.3)


def test_goal_on_empty_domain_is_not_proved():
    goal = make_goal({p + q: ">"}, [p**2 + q**2 - 1, 1 - p**2 - 2 * q**2])
    with pytest.raises(rsa.UndecidedError, match="no values"):
        prove_goals([goal])


def test_undecided_goal_is_not_dropped():
    with pytest.raises(rsa.UndecidedError):
        prove_goals([make_goal({a + 1: ">"}), make_goal({x**2 - 2: "!="})])


def test_error_while_generating_goals_is_not_dropped():
    def iterate_goals():
        yield make_goal({a + 1: ">"})
        raise rsa.UndecidedError("the second goal is unavailable")

    with pytest.raises(rsa.UndecidedError, match="second goal"):
        prove_goals(iterate_goals())


def test_case_split_without_cases_is_no_proof(monkeypatch):
    monkeypatch.setattr(strategy_table, "split_into_cases", lambda region, compute: None)
    goal = make_goal({p - UNSAMPLED_VALUE: "!=", q - UNSAMPLED_VALUE: "!="})
    assert not is_provable([goal.clause], goal.domain, 0.3)


def test_sign_at_samples_is_not_accepted_without_proof():
    domain = make_domain(x)
    assert prove_strict_sign(make_graph(x**2 - x + 1), domain, WORK_UNITS) == 1
    assert prove_strict_sign(make_graph((x - UNSAMPLED_VALUE) ** 2), domain, WORK_UNITS) is None
    assert prove_strict_sign(make_graph(1 / (p - 2) + x), make_domain(p, x), WORK_UNITS) is None


def test_counterexample_must_fail_every_comparison():
    goal = make_goal({x: ">", y: ">="})
    assert find_counterexample(goal, x=0, y=-1) == {"x": 0, "y": -1}
    assert find_counterexample(goal, x=-1, y=0) is None


def test_counterexample_needs_known_sign():
    """The subject is exactly 0 at a = 1, since (√2 + √3)² = 5 + 2√6."""
    goal = make_goal({sqrt(2 * a) + sqrt(3) - sqrt(5 + 2 * sqrt(6)): ">="})
    assert find_counterexample(goal, a=1) is None


def test_counterexample_must_be_in_open_domain():
    goal = make_goal({-p - q: ">"}, [1 - p**2 - q**2])
    assert find_counterexample(goal, p="1/2", q="1/2") is not None
    assert find_counterexample(goal, p=0, q="1/2") is None
    assert find_counterexample(goal, p="3/5", q="4/5") is None
    assert find_counterexample(goal, p="4/5", q="4/5") is None


def test_counterexample_has_integer_value_for_integer_parameter():
    assert find_counterexample(make_goal({(3 * n - 4) * (3 * n - 5): ">"}), n="3/2") is None


def test_counterexample_includes_eliminated_parameter():
    goal = make_goal({x: ">"}, eliminated=Binding({"y": make_graph(2 * x)}, {"x": x}))
    assert find_counterexample(goal, x=-1) == {"x": -1, "y": -2}


@pytest.mark.parametrize(
    ("value", "expected"),
    [(3, False), (1, None), (5, None), (6, None), (-3, None)],
    ids=["valid", "claim holds", "open end", "outside where", "outside declared range"],
)
def test_prove_confirms_reported_counterexample(monkeypatch, value, expected):
    def report_counterexample(*arguments):
        raise CounterexampleFound({"a": Fraction(value)})

    monkeypatch.setattr(claim_module, "prove_for_all_depths", report_counterexample)
    assert rsa.prove(a**2 < 4, where={a: (0, 5)}).holds is expected


def make_quantity(expression):
    return rsa.factor({"only": 1}, "index").at(index="only") * expression


def test_false_constant_claim_is_refuted():
    assert rsa.prove(make_quantity(log(2)) > 1).holds is False


def test_claim_is_checked_at_closed_end():
    assert rsa.prove(make_quantity(z) > 0).counterexample == {z: 0}
    assert rsa.prove(make_quantity(z) > 0, where={z: (0, 1)}).holds


def test_relation_is_reversed_with_its_sides():
    assert rsa.prove(make_quantity(0) > a).holds is False
    assert rsa.prove((make_quantity(a) > b) | (make_quantity(b) < a)).holds is False


def test_claim_with_vanishing_divisor_is_not_proved():
    divisor = make_quantity(x) - UNSAMPLED_VALUE
    assert rsa.prove(divisor / divisor > 0).holds is None


def test_claim_undefined_in_interior_is_not_proved():
    with suppress(rsa.UndefinedError):
        assert not rsa.prove(make_quantity(a) / (make_quantity(a) - a) > 0).holds


def test_closed_end_without_value_is_excluded_from_verdict():
    verdict = rsa.prove(1 / make_quantity(z) > 0)
    assert verdict.holds and 0 not in verdict.ranges[z]


def test_undefined_corner_is_excluded_from_verdict():
    w = Symbol("w", nonnegative=True)
    verdict = rsa.prove(1 / (make_quantity(z) + w) > 0)
    assert verdict.holds and not (0 in verdict.ranges[z] and 0 in verdict.ranges[w])


def test_positive_derivative_does_not_prove_positive_lower_bound():
    assert not rsa.prove(make_quantity(a**2).diff(a) > Rational(1, 10**100)).holds
