"""Closed forms are about as short as manually derived ones, and equal to their quantities."""

from random import Random

import mpmath
import pytest
import sympy
from flint import fmpq
from random_graphs import DIGITS, draw_cases, to_mpf
from random_models import RandomModel, build_quantity
from sympy import Rational, exp, log, oo

import exactrsa as rsa
from exactrsa.algebra.form_search import ShortestFormSearch
from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.intervals import to_fmpq
from exactrsa.core import graph
from exactrsa.solver.domain import Domain

alpha, beta, a, b, c, d, k, q = map(rsa.positive, ["alpha", "beta", "a", "b", "c", "d", "k", "q"])
p, eps, x, y = map(rsa.rate, ["p", "epsilon", "x", "y"])
POINT = {s: Rational(n, 23) for n, s in enumerate([eps, p, x, y, a, b, c, d, k, q, alpha, beta], 9)}

SOME = {"some": ["few", "every"], "all": ["every"]}
OR = {"a": ["A", "AB"], "b": ["B", "AB"], "or": ["A", "B", "AB"]}
TRIO = {"A": ["a", "ab"], "AB": ["ab"], "AnB": ["a"]}
SCALE = {"some": [1, 2, 3], "most": [2, 3], "all": [3]}
HATS = {"glasses": ["glasses", "both"], "hat": ["both"], "face": ["bare", "glasses", "both"]}
GRADED = {"warm": {"mild": x, "hot": y}, "hot": {"mild": 1 - x, "hot": 1}}
PRIOR = {"few": 1 - p, "every": p}


def count_leaves(expr):
    return sum(not part.args for part in sympy.preorder_traversal(expr))


def query_speaker(lexicon, utterance, meaning, depth=1, **options):
    return (
        rsa.Model(lexicon, **{"alpha": alpha, **options}).speaker(depth).p(utterance, given=meaning)
    )


def query_listener(lexicon, meaning, utterance, depth=1, **options):
    model = rsa.Model(lexicon, **{"alpha": alpha, **options})
    return model.listener(depth).p(meaning, given=utterance)


def compute_odds(quantity):
    return quantity / (1 - quantity)


REFERENCE_FORMS = {
    "size principle": (
        lambda: (
            rsa.papers.size_principle({1: a, 2: b, 3: c}, alpha).speaker(1).p(1, given="target")
        ),
        a**-alpha / (a**-alpha + b**-alpha + c**-alpha),
    ),
    "noisy speaker": (
        lambda: query_speaker(SOME, "all", "every", noise=rsa.confusion(eps)),
        1 / (1 + ((1 + eps) / (2 - eps)) ** (alpha * (1 - 2 * eps))),
    ),
    "prior and cost": (
        lambda: query_listener(SOME, "every", "some", prior=PRIOR, cost={"all": c}),
        p / (1 + (1 - p) / (p * exp(c)) ** alpha),
    ),
    "three words": (
        lambda: query_speaker(SCALE, "some", 3, cost={"most": c, "all": d}),
        1 / (1 + (3 * exp(-c) / 2) ** alpha + (3 * exp(-d)) ** alpha),
    ),
    "ellipsis": (
        lambda: rsa.papers.ellipsis(alpha, eps, c).speaker(1).p("Bob", given="Bob"),
        1 / ((1 + exp(-alpha * c)) ** 4 * (1 + 3 ** (alpha * (eps - 1)) * exp(alpha * c))),
    ),
    "exhaustivity": (
        lambda: query_listener(
            TRIO, "ab", "A", prior={"a": 1 - p, "ab": p}, cost={"AB": c, "AnB": d}
        ),
        1 / (1 + (1 - p) / p * (1 + (p * exp(c)) ** -alpha) / (1 + ((1 - p) * exp(d)) ** -alpha)),
    ),
    "hats": (
        lambda: query_listener(HATS, "glasses", "glasses"),
        1 / (1 + (2**-alpha + 3**-alpha) / (1 + 2**-alpha + 3**-alpha)),
    ),
    "hats with a prior": (
        lambda: query_speaker(HATS, "hat", "both", prior={"bare": a, "glasses": b, "both": q}),
        1 / (1 + (q / (b + q)) ** alpha + (q / (a + b + q)) ** alpha),
    ),
    "graded truth": (
        lambda: query_speaker(GRADED, "hot", "hot", cost={"hot": c}),
        1 / (1 + (y * (2 - x) * exp(c) / (x + y)) ** alpha),
    ),
    "graded listener": (
        lambda: query_listener(GRADED, "hot", "hot"),
        1
        / (
            1
            + (1 + (y * (2 - x) / (x + y)) ** alpha)
            / (1 + (x * (2 - x) / ((x + y) * (1 - x))) ** alpha)
        ),
    ),
    "bias": (
        lambda: query_speaker(
            SOME, "all", "every", prior=PRIOR, speaker_bias={"some": k, "all": 1}
        ),
        1 / (1 + k * p**alpha),
    ),
    "two rationalities": (
        lambda: query_speaker(SOME, "all", "every", 2, levels={2: {"alpha": beta}}),
        1 / (1 + (2 + 2**alpha) ** -beta),
    ),
    "second speaker": (
        lambda: query_speaker(SOME, "some", "every", 2, prior=PRIOR),
        1 / (1 + ((1 + (1 - p) / p**alpha) / p) ** alpha),
    ),
    "disjunction": (
        lambda: query_speaker(OR, "or", "AB", cost={"or": c}),
        1 / (1 + 2 * (3 * exp(c) / 2) ** alpha),
    ),
    "log odds": (
        lambda: compute_odds(
            query_speaker(SOME, "all", "every", prior=PRIOR, cost={"all": c})
        ).log(),
        -alpha * (c + log(p)),
    ),
    "lapse": (
        lambda: (
            eps / 2 + (1 - eps) * query_speaker(SOME, "all", "every", prior=PRIOR, cost={"all": c})
        ),
        eps / 2 + (1 - eps) / (1 + (p * exp(c)) ** alpha),
    ),
    "derivative": (
        lambda: query_speaker(SOME, "some", "every", prior=PRIOR, cost={"some": c}).diff(c),
        -alpha * (exp(c) / p) ** alpha / (1 + (exp(c) / p) ** alpha) ** 2,
    ),
    "noisy literal listener": (
        lambda: query_listener(SOME, "few", "all", 0, prior=PRIOR, noise=rsa.confusion(eps)),
        eps * (1 - p) / (eps * (1 - p) + p),
    ),
    "weights at rationality 1": (
        lambda: query_listener(SCALE, 2, "most", prior={1: a, 2: b, 3: q}, alpha=1),
        1 / (1 + q / b / (1 + 1 / (q / (b + q) + q / (a + b + q)))),
    ),
    "bet": (lambda: rsa.papers.bet(a, b, alpha).p("red"), 1 / (1 + (a / b) ** alpha)),
}


def approximate_value(expr, point=POINT):
    return pytest.approx(float(expr.xreplace(point).evalf(30)), rel=1e-12)


def test_forms_are_as_short_as_reference_forms():
    ratios = {}
    for name, (make_quantity, reference) in REFERENCE_FORMS.items():
        actual = make_quantity().expr()
        point = POINT | {a: 2, b: 3, c: Rational(5, 4)}
        actual_value = approximate_value(actual, point).expected
        assert actual_value == approximate_value(reference, point), name
        ratios[name] = count_leaves(actual) / count_leaves(reference)
    assert max(ratios.values()) <= 1.2 and sum(ratios.values()) <= len(ratios), ratios


def test_short_form_stays_flat():
    assert query_speaker(SOME, "all", "every").expr() == 2**alpha / (2**alpha + 1)
    literal = query_listener(SOME, "few", "some", 0, prior={"few": a, "every": b})
    assert literal.expr() == a / (a + b)


def test_limit_has_short_form():
    noisy = query_speaker(SCALE, "some", 3, cost={"most": c, "all": d}, noise=rsa.confusion(eps))
    assert noisy.limit(eps, 0) == REFERENCE_FORMS["three words"][1]


def test_logarithms_cancel():
    assert (query_speaker(SOME, "all", "every") * 0 + log(8) / log(2)).expr() == 3
    claim = query_speaker(SOME, "all", "every") > Rational(8, 9)
    assert rsa.solve(claim, alpha) == sympy.Interval.open(3, oo)


def test_six_point_scale_with_symbolic_priors_has_short_form():
    weights = sympy.symbols("p:6", positive=True)
    scale = {word: list(range(word, 6)) for word in range(6)}
    actual = query_listener(scale, 0, 0, prior=dict(enumerate(weights)), alpha=1).expr()
    literal_weights = [1 / sum(weights[word:]) for word in range(6)]
    joint = [weights[m] / sum(literal_weights[: m + 1]) for m in range(6)]
    point = {weight: n * n + 1 for n, weight in enumerate(weights)}
    assert actual.xreplace(point) == (joint[0] / sum(joint)).xreplace(point)
    assert count_leaves(actual) < 150


def test_no_pole_where_a_range_is_closed():
    n, cost = sympy.symbols("n cost", nonnegative=True)
    listener = query_listener(TRIO, "ab", "A", prior={"a": 1, "ab": n}, cost={"AB": cost}, alpha=2)
    for quantity in (
        listener,
        query_speaker(SCALE, "most", 3, prior={1: n, 2: 1, 3: 2}, cost={"all": cost}),
    ):
        formula = quantity.expr()
        values = {s: POINT.get(s, 0) for s in quantity.parameters.values()}
        assert float(quantity.subs(values)) == approximate_value(formula, values)


def test_no_pole_where_one_formula_covers_several_cases():
    w = rsa.real("w")
    square = abs(query_speaker(SOME, "all", "every") * 0 + w) ** 2
    quantity = 1 / (1 + (a + b) ** alpha / (square * (a**alpha + b**alpha) + eps))
    assert quantity.limit(eps, 0).subs(w, 0) == 0


@pytest.fixture
def candidates(monkeypatch):
    """Record every list of forms that the search treats as equal."""
    recorded, select_shortest = [], ShortestFormSearch.select_shortest

    def record_candidates(self, nodes):
        nodes = list(nodes)
        recorded.append(nodes)
        return select_shortest(self, nodes)

    monkeypatch.setattr(ShortestFormSearch, "select_shortest", record_candidates)
    return recorded


def assert_all_equal(candidates, point):
    memo = {
        graph.make_symbol(name): BallInterpreter(200).from_rational(value)
        for name, value in point.items()
    }
    for nodes in candidates:
        first, *others = (BallInterpreter(200).evaluate_expression(node, memo) for node in nodes)
        assert all(ball.is_finite() and ball.overlaps(first) for ball in (first, *others))


@pytest.mark.parametrize("first_seed", [0, 25])
def test_every_candidate_equals_the_quantity(first_seed, candidates):
    formula_count = candidate_count = 0
    for seed in range(first_seed, first_seed + 25):
        candidates.clear()
        model = RandomModel(seed)
        agents, values = model.build_symbolic_agents(at_zeros=False)
        query = model.draw_query(agents, max_depth=1 + seed % 2)
        try:
            formula = build_quantity(agents, *query).expr()
            expected = float(build_quantity(agents, *query).subs(values))
        except rsa.UndefinedError, rsa.TooLargeError:
            continue
        # sympy's evalf can take minutes, so the formula is evaluated as a quantity.
        actual = (build_quantity(agents, *query) * 0 + formula).subs(values)
        assert float(actual) == pytest.approx(expected, rel=1e-12), seed
        with working_precision(200):
            assert_all_equal(candidates, {s.name: fmpq(v.p, v.q) for s, v in values.items()})
        formula_count += bool(formula.free_symbols)
        candidate_count += sum(len(nodes) - 1 for nodes in candidates)
    assert formula_count >= 4 and candidate_count >= 150


@pytest.mark.parametrize("seed", range(6))
def test_simplification_preserves_values_of_random_formulas(seed):
    symbols = {name: rsa.real(name) for name in "xy"}
    for node, box, points in draw_cases(Random(seed), 25, depth=5):
        constraints = [
            side * (graph.make_symbol(name) - graph.make_constant(to_fmpq(end)))
            for name, interval in box.items()
            for side, end in zip((graph.ONE, graph.MINUS_ONE), interval)
            if not isinstance(end, float)
        ]
        formula = Domain(symbols, constraints).to_sympy(node)
        function = sympy.lambdify(list(symbols.values()), formula, "mpmath")
        with mpmath.workdps(DIGITS):
            for point, value in points:
                actual = function(to_mpf(point["x"]), to_mpf(point["y"]))
                assert abs(actual - value) <= 1e-9 * (1 + abs(value)), formula


def test_logarithms_are_merged():
    threshold = rsa.solve(query_speaker(SOME, "all", "every") > y, alpha).args[0].expr.start
    assert threshold == log(y / (1 - y)) / log(2)
