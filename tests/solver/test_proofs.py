"""Claims. The thresholds are derived by hand, or come from an independent mpmath run."""

import operator
from fractions import Fraction
from random import Random

import pytest
import sympy
from noisy_games import draw_entry, draw_noisy_game
from random_models import RandomModel
from sympy import FiniteSet, Interval, Rational, log, oo, sqrt

import exactrsa as rsa
from exactrsa import papers

alpha, k, n1, n2, p, q = map(rsa.positive, ["alpha", "k", "n1", "n2", "p", "q"])
eps = rsa.rate("epsilon")
HALF = Rational(1, 2)
NOISE_RANGE = {eps: (0, HALF)}
READING = papers.reference_game(alpha).listener(1).p("blue square", given="blue")
ZERO = papers.reference_game().listener(0).p("green square", given="blue")
SCALAR = (papers.scalar_stress, "passed", "only passed", "at least passed")
EXHAUSTIVE = (papers.exhaustivity, "Bob", "only Bob", "at least Bob")


def compute_readings(paper, depth, **values):
    build, utterance, observation, _ = paper
    listener = build(**{"epsilon": eps} | values).listener(depth)
    return [
        listener.p({"observation": observation}, given={"utterance": utterance, "prosody": prosody})
        for prosody in ("stressed", "plain")
    ]


def test_reference_game_threshold_is_exact():
    threshold = log(3) / log(2)
    assert rsa.solve(Rational(2, 3) < READING, alpha) == Interval.open(threshold, oo)
    assert rsa.solve(Rational(2, 3) >= READING, alpha) == Interval.Lopen(0, threshold)
    assert rsa.solve(Rational(2, 3) == READING, alpha) == FiniteSet(threshold)
    assert rsa.solve(READING > 1, alpha) == sympy.EmptySet
    assert rsa.prove(Rational(2, 3) < READING, where={alpha: (threshold, oo)}).holds
    assert READING.diff(alpha) > 0


@pytest.mark.parametrize("where", [{n1: (1, n2)}, {n2: (n1, oo)}])
def test_bet_favours_rarer_feature_and_increases_with_alpha(where):
    bet = papers.bet(n1, n2, alpha).p("red")
    assert rsa.prove(bet > HALF, where=where).holds
    assert rsa.prove(bet.diff(alpha) > 0, where=where).holds
    counterexample = rsa.prove(bet > HALF).counterexample
    assert counterexample[n1] >= counterexample[n2]


@pytest.mark.parametrize("paper", [SCALAR, EXHAUSTIVE])
def test_stress_increases_probability_at_depth_one(paper):
    stressed, plain = compute_readings(paper, 1)
    verdict = rsa.prove(stressed > plain, where=NOISE_RANGE)
    assert verdict.holds and "subdivision" in verdict.method


def test_stress_can_decrease_probability_at_depth_two():
    stressed, plain = compute_readings(SCALAR, 2)
    verdict = rsa.prove(stressed > plain, where=NOISE_RANGE)
    assert verdict.holds is False
    assert Rational("0.340007980197") < verdict.counterexample[eps] < HALF
    solutions = rsa.solve(stressed > plain, eps, where=NOISE_RANGE, digits=12)
    assert (solutions.inf, str(solutions.sup), solutions.left_open, solutions.right_open) == (
        0,
        "0.340007980197",
        True,
        True,
    )


@pytest.mark.parametrize("paper", [SCALAR, EXHAUSTIVE])
def test_solution_set_for_speaker_stress_matches_evaluation(paper):
    speaker = paper[0](epsilon=eps).speaker(1)
    knowledgeable, uncertain = (
        speaker.p({"prosody": "stressed"}, given=state) for state in paper[2:]
    )
    assert (knowledgeable - uncertain).subs({eps: "1/100"}) > 0
    solutions = rsa.solve(knowledgeable > uncertain, eps, where=NOISE_RANGE)
    for step in range(1, 50):
        value = Rational(step, 100)
        assert (value in solutions) == (float((knowledgeable - uncertain).subs({eps: value})) > 0)


def test_bivariate_claim_is_proved_up_to_open_end_at_zero_noise():
    stressed, plain = compute_readings(SCALAR, 1, k=k)
    assert rsa.prove(stressed > plain, where={eps: (0, "1/10"), k: (2, 3)}).holds


def test_unbounded_solution_set_has_exact_rational_endpoint():
    stressed, plain = compute_readings(SCALAR, 1, k=k, epsilon="1/100")
    assert rsa.solve(stressed >= plain, k) == Interval(1, oo)


def test_row_sums_to_one_when_entries_are_too_large_to_expand():
    table = papers.exhaustivity(alpha, eps, k).listener(8)
    assert sum(table.p(outcome, given=table.conditions[0]) for outcome in table.outcomes) == 1


@pytest.mark.parametrize("seed", [5108, 5128, 5201, 5219])
def test_irrational_row_sums_to_one(seed):
    table = RandomModel(seed).build_agents().listener(2)
    assert sum(table.p(outcome, given=table.conditions[0]) for outcome in table.outcomes) == 1


def test_model_weights_restrict_parameter_ranges():
    prior = {"blue square": p, "blue circle": q, "green square": 1 - p - q}
    game = papers.reference_game(2, prior)
    assert game.listener(3).p("blue square", given="blue") < 1
    assert game.listener(0).p("blue square", given="blue") > p
    assert compute_readings(EXHAUSTIVE, 0)[0] * 0 + eps < HALF


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (ZERO + alpha**2 > 2, Interval.open(sqrt(2), oo)),
        (ZERO + (alpha - 2) ** 2 <= 0, FiniteSet(2)),
        (ZERO + (alpha - 2) ** 2 > 0, Interval.open(0, 2) | Interval.open(2, oo)),
        (1 / (ZERO + alpha - 1) >= 1, Interval.Lopen(1, 2)),
        ((ZERO + alpha - 1) / (alpha - 1) == 1, Interval.open(0, 1) | Interval.open(1, oo)),
        (ZERO + 2**alpha + 3**alpha >= 13, Interval(2, oo)),
        (ZERO + log(alpha) < 1, Interval.open(0, sympy.E)),
        (ZERO + sympy.exp(-alpha) < HALF, Interval.open(log(2), oo)),
    ],
)
def test_solution_sets(claim, expected):
    assert rsa.solve(claim, alpha) == expected


def test_algebraic_endpoint_is_a_crootof():
    x = sympy.Symbol("x")
    assert rsa.solve(ZERO + alpha**5 > alpha + 1, alpha).inf == sympy.CRootOf(x**5 - x - 1, 0)


def test_endpoint_simplifies_to_radical_or_single_logarithm():
    assert rsa.solve(ZERO + alpha**3 > 2, alpha).inf == sympy.cbrt(2)
    x = rsa.real("x")
    assert rsa.solve(ZERO + x**4 == 3, x) == sympy.FiniteSet(-sympy.root(3, 4), sympy.root(3, 4))
    assert rsa.solve(ZERO + x**5 == -3, x) == sympy.FiniteSet(-sympy.root(3, 5))
    # "long" is more probable if exp(-x) · 99/119 > 1/2, for any alpha.
    lexicon = {"short": ["a", "b"], "long": {"a": 0.99, "b": 0.2}}
    speaker = rsa.Model(lexicon, alpha=30, cost={"long": x}).speaker(1)
    assert rsa.solve(speaker.p("long", given="a") > 0.5, x).sup == sympy.log(Rational(198, 119))


def test_power_is_positive_for_any_base_range():
    x, y = rsa.rate("x"), rsa.rate("y")
    total = ZERO + (x * y - x + 1) ** alpha + (x + y - x * y) ** alpha
    assert rsa.prove(1 / total > 0, budget=0.1).holds


def test_unproved_claim_is_undecided():
    tangent_claim = (READING - Rational(2, 3)) ** 2 > 0  # fails only at log 3 / log 2
    assert rsa.prove(tangent_claim).holds is None
    with pytest.raises(rsa.UndecidedError, match="1.58496"):
        bool(tangent_claim)
    assert rsa.prove((ZERO + alpha - 3) / (alpha - 3) > 0).holds is None


def test_exceeded_budget_leaves_claim_undecided():
    stressed, plain = compute_readings(SCALAR, 1)
    verdict = rsa.prove(stressed > plain, where=NOISE_RANGE, budget=0.005)
    assert verdict.holds is None and "budget" in verdict.method
    with pytest.raises(rsa.UndecidedError, match="budget"):
        rsa.solve(stressed > plain, eps, budget=0.005)


def test_integer_parameter_gets_integer_counterexample():
    n = sympy.Symbol("n", positive=True, integer=True)
    assert rsa.prove(ZERO + n**2 < 10).counterexample[n].is_Integer
    assert rsa.prove(ZERO + (n - 1) * (n - 2) >= 0).holds
    assert n + ZERO >= 1 and 2 * n + ZERO != 3 and not n + ZERO < 1
    assert rsa.prove(abs(ZERO + n - 777) > HALF).counterexample == {n: 777}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rsa.prove(True), "compares a quantity"),
        (lambda: rsa.prove(READING > 0, where={"alpah": (0, 1)}), "Did you mean 'alpha'"),
        (lambda: rsa.prove(READING > 0, where={alpha: (2, 1)}), "alpha"),
        (lambda: rsa.prove(READING > 0, where={alpha: (-2, -1)}), "alpha"),
        (lambda: rsa.prove(READING > 0, where={alpha: (log(3), log(2))}), "empty"),
        (lambda: rsa.prove(READING > 0, where={alpha: 2}), "subs"),
    ],
)
def test_invalid_claim_or_range_raises_model_error(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call()


def make_noisy_entry(random, rationality):
    table = draw_noisy_game(random, rationality, eps).listener(1).marginal("meaning")
    return table.p("a", given=table.conditions[0])


@pytest.mark.parametrize("seed", range(8))
def test_failure_at_one_point_or_on_narrow_interval_is_detected(seed):
    random = Random(seed)
    entry = make_noisy_entry(random, 2) if seed % 2 else READING.subs({alpha: 5 * eps})
    point = Rational(random.randint(1, 996), 997)
    nonnegative = (entry + 1) * (eps - point) ** 2
    assert rsa.prove(nonnegative > 0).counterexample == {eps: point}
    counterexample = rsa.prove(nonnegative > Rational(1, 10**24)).counterexample
    assert abs(counterexample[eps] - point) < Rational(1, 10**11)
    assert (
        rsa.prove((entry + 1) * (eps - point) ** 2 + (p - point) ** 2 > 0, budget=0.1).holds
        is not True
    )


def check_random_verdict(seed):
    """Compare a random claim's verdict with evaluation at points, and return `verdict.holds`."""
    random = Random(seed)
    model = draw_noisy_game(random, random.choice([1, 2, 3]), eps)
    left, right = draw_entry(random, model, 1), Fraction(random.randint(0, 8), 8)
    compare = random.choice([operator.lt, operator.le, operator.gt, operator.ge, operator.ne])
    try:
        verdict = rsa.prove(compare(left, right), budget=0.3)
    except rsa.UndefinedError:
        return None
    if verdict.holds is False:
        assert not compare(left.subs(verdict.counterexample), right), seed
    points = [Fraction(random.randint(1, 999), 1000) for _ in range(10)]
    for point in [*points, "1e-40", 1 - Fraction(1, 10**40)] if verdict.holds else ():
        assert compare(left.subs({eps: point}), right), seed
    return verdict.holds


def test_no_verdict_is_contradicted_by_evaluation():
    outcomes = [check_random_verdict(seed) for seed in range(20)]
    assert outcomes.count(True) >= 11
    assert outcomes.count(False) >= 7


def test_weight_bounds_range_at_irrational_point():
    x = rsa.rate("x")  # below 1/sqrt(2) = 0.7071
    model = rsa.Model({"u": ["a", "b"]}, prior={"a": 1 - 2 * x**2, "b": 2 * x**2})
    probability = model.listener(0).p("a", given="u")
    counterexample = rsa.prove(probability * (Rational(70, 100) - x) >= 0).counterexample[x]
    assert Rational(70, 100) < counterexample < 1 / sqrt(2)
    assert rsa.prove(probability * (Rational(71, 100) - x) > 0).holds


def test_rounded_endpoints_stay_distinct():
    solutions = rsa.solve(ZERO + (1 - eps) * sympy.exp(eps) < "1e-20", eps)
    assert solutions.contains(1 - Rational(1, 10**21))  # the root is near 1 - 10⁻²⁰/e
    assert not solutions.contains(1 - Rational(1, 10**20))
    stressed, plain = compute_readings(SCALAR, 2)
    narrow_set = rsa.solve(stressed > plain, eps, {eps: ("0.340005", HALF)}, digits=4)
    assert narrow_set.contains(Rational("0.340006")) and not narrow_set.contains(
        Rational("0.340009")
    )


def test_root_near_zero_is_accurate():
    square = log(2) - Rational("0.69314718055994530932")
    assert abs(rsa.solve(ZERO + alpha**2 > square, alpha).inf / sqrt(square) - 1).evalf() < 1e-9


def test_integer_size_range_includes_one():
    m, n = sympy.symbols("m n", integer=True, positive=True)
    bet = papers.bet(m, 5).p("red")  # 5/(m + 5)
    assert set(rsa.solve(bet > HALF, m)) == {1, 2, 3, 4}
    assert set(rsa.solve(bet > HALF, m, {m: (1, 9)})) == {2, 3, 4}
    assert rsa.prove(bet < "5/6").counterexample == {m: 1}
    assert rsa.prove(papers.bet(m, n).p("red") > HALF, {n: (m, oo)}).holds


def test_pole_of_cost_is_outside_range():
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, cost={"all": 1 / (k - 1)})
    few = model.listener(1).p("few", given="some")  # 3/4 at no cost, and decreasing in the cost
    assert rsa.solve(few >= "3/4", k) == Interval.open(0, 1)


def test_solve_handles_absolute_difference():
    solutions = rsa.solve(abs(READING - "2/3") < "1/15", alpha)  # 2^alpha is between 2 and 9/2
    assert [float(solutions.inf), float(solutions.sup)] == pytest.approx(
        [1, float(log(4.5, 2))], abs=1e-14
    )


def make_ratio(weight, other_weight):
    """Return the quantity weight/(weight + other_weight)."""
    model = rsa.Model({"u": ["a", "b"]}, prior={"a": weight, "b": other_weight})
    return model.listener(0).p("a", given="u")


def compute_all_probability(**options):
    """Return 2/(2 + exp(cost)), at unit rationality and without a bias."""
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, **options)
    return model.speaker(1).p("all", given="every")


def test_absolute_value_with_kink_near_open_end():
    x = make_ratio(eps, 1 - eps)
    solutions = rsa.solve(abs(x * (2 - x) - "0.01") < "0.02", eps)
    assert [solutions.inf, float(solutions.sup)] == [0, pytest.approx(1 - 0.97**0.5)]
    assert rsa.prove(abs(x - "0.0001") < 1000 * x**2 + "0.0001").holds is False  # at 1/2000


def test_derivative_across_kink_is_undecided():
    derivative = abs(make_ratio(eps, 1 - eps) - HALF).diff(eps)
    assert derivative.subs({eps: "1/4"}) == -1
    assert rsa.prove(derivative == 1, {eps: (HALF, 1)}).holds
    with pytest.raises(rsa.UndecidedError, match="kink"):
        rsa.solve(derivative >= 0, eps)
    with pytest.raises(rsa.UndecidedError, match="kink"):
        derivative.diff(eps).subs({eps: HALF}).expr()


@pytest.mark.parametrize("function", [sympy.erf, sympy.atan, sympy.sin, sympy.cos])
def test_derivatives_of_special_functions(function):
    derivative = (ZERO + function(2 * k)).diff(k).subs({k: "1/3"})
    assert float(derivative) == pytest.approx(
        float(function(2 * k).diff(k).subs(k, Rational(1, 3)))
    )


def test_threshold_with_long_closed_form_is_a_float():
    noisy = rsa.Model({"some": ["few", "every"], "all": ["every"]}, noise=rsa.confusion("0.1"))
    level = noisy.speaker(4).p("all", given="every")
    endpoint = rsa.solve(compute_all_probability(cost={"all": k}) > level, k).sup
    assert endpoint.is_Float and float(endpoint) == pytest.approx(float(log(2 / float(level) - 2)))


def test_integer_solutions_are_sympy_ranges():
    n = sympy.Symbol("n", integer=True, positive=True)
    assert rsa.solve(make_ratio(2**n, 3) == HALF, n) == sympy.EmptySet
    assert rsa.solve(make_ratio(2**n, 2**400 + 1) > HALF, n) == sympy.Range(401, oo)
    assert rsa.solve(ZERO + n**2 < 9 + Rational(1, 10**150), n) == sympy.Range(1, 4)


def test_pole_introduced_by_substitution_is_excluded():
    cost = rsa.real("cost")
    probability = compute_all_probability(cost={"all": cost}).subs({cost: 1 / (k - 1)})
    assert rsa.solve(probability >= "2/3", k) == Interval.open(0, 1)


def test_integer_solutions_do_not_depend_on_rounding():
    n = sympy.Symbol("n", integer=True, positive=True)
    solutions = rsa.solve(make_ratio(n * log(n + 1), 1000) < HALF, n, digits=2)
    assert set(solutions) == set(range(1, 191))  # 190 log 191 = 997.9, and 191 log 192 = 1004.2
    assert set(rsa.solve(make_ratio((n - 1) * (n - 2), 1) < "9/10", n)) == {1, 2, 3, 4}


def test_claim_with_cancelling_parameter_has_truth_value():
    weights = {"some": k, "all": k}
    probability = compute_all_probability(alpha="7/4", cost={"all": 1}, utterance_prior=weights)
    assert probability > "1/100"
    assert not probability > "99/100"


def test_nearly_equal_and_extreme_endpoints():
    gap = Rational(1, 10**200)
    assert len(rsa.solve((READING - "0.8") * (READING - "0.8" - gap) > 0, alpha).args) == 2
    probability = compute_all_probability(cost={"all": 10**12}, speaker_bias={"some": k, "all": 1})
    assert rsa.prove(probability < HALF).holds is not True  # it fails only below 2·exp(-10¹²)


def test_counterexample_sides_are_printed_as_distinct_values():
    verdict = rsa.prove(READING >= 1, {alpha: (200, 300)})
    assert verdict.holds is False and "1.00000 " not in str(verdict)
