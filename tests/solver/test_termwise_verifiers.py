"""The rules of termwise comparison reject false inequalities that no sample point rules out."""

from itertools import product
from random import Random

import pytest
from flint import arb, fmpq
from graph_inputs import make_domain, make_graph
from sympy import Rational, exp, lambdify, log, sqrt

import exactrsa as rsa
from exactrsa.algebra.polynomial_ring import RationalFunction
from exactrsa.core.budget import attempt_within
from exactrsa.solver.bounds.log_odds import differentiate_log_odds
from exactrsa.solver.proofs.algebraic_strategies import derive_termwise_sign
from exactrsa.solver.signs import term_samples
from exactrsa.solver.signs.term_matching import match_terms

alpha, k, w = map(rsa.positive, ["alpha", "k", "w"])
x = rsa.real("x")
ZERO_EXPRESSIONS = [
    ((w + 1) ** 2 - w**2 - 2 * w - 1) * k**alpha,
    (log(w * k + k) - log(w + 1) - log(k)) * alpha,
    (w + k) ** alpha - w**alpha * (1 + k / w) ** alpha,
    (w + k) ** alpha * (w + 1) - (w + k) ** alpha * w - (w + k) ** alpha,
    (w + 2**alpha) * (k + 3**alpha) - w * k - w * 3**alpha - k * 2**alpha - 6**alpha,
]


@pytest.fixture(autouse=True)
def disable_sampling(monkeypatch):
    """Report no sign at any sample point, so that every candidate step reaches its verifier."""
    monkeypatch.setattr(term_samples, "_SAMPLE_COUNT", 1)
    monkeypatch.setattr(term_samples.TermSampler, "observe_signs", lambda self, terms: set())


def prove_termwise(expression):
    """Return the proof that `expression` is at least 0, or None."""
    domain = make_domain(alpha, k, w, x)
    result = None
    with attempt_within(0.1):
        result = derive_termwise_sign(make_graph(expression), None, domain, domain.algebra.products)
    assert result is None or result.sign == 1
    return result and result.step


@pytest.mark.parametrize(
    "expression",
    [
        -w,
        w - k,
        w**alpha - k**alpha,
        x * 3**alpha - 2**alpha,
        -(3**alpha) - 2**alpha,
        3**alpha - 2**alpha + x * k,
        3**alpha - 2**alpha - x * k,
        exp(2 * x) + k * exp(x) - k - 1,
        w + k - 1 / sqrt(w),
        w + k * w**2 - k / w,
        k * log(w) + alpha,
        k * (w - 1) ** 2 + alpha * (w - 1),
    ],
    ids=str,
)
def test_expression_that_is_negative_somewhere_is_not_proved(expression):
    assert prove_termwise(expression) is None


@pytest.mark.parametrize("expression", ZERO_EXPRESSIONS, ids=str)
def test_zero_is_not_proved_positive(expression):
    assert not prove_termwise(expression).is_strict


@pytest.mark.parametrize("expression", ZERO_EXPRESSIONS, ids=str)
def test_reciprocal_of_zero_is_not_proved_nonnegative(expression):
    try:
        proof = prove_termwise(k / expression)
    except rsa.UndefinedError:  # the algebra reduced the divisor to 0
        proof = None
    assert proof is None


def test_random_sums_are_proved_only_if_nonnegative():
    random, proof_count = Random(0), 0
    factors = [1, 2, w, k, w**2, 1 / w, sqrt(w), 2**alpha, 3**alpha, (1 + w) ** alpha, w**alpha]
    factors += [x, exp(x), exp(k), log(1 + w), log(w), 1 + k, w - 1]
    points = list(product([0.01, 1, 9], [0.01, 1, 9], [0.001, 0.5, 1, 50], [-9, 0, 9]))
    for _ in range(70):
        shared = random.choice(factors)
        terms = [random.choice(factors) * random.choice([shared, 1]) for _ in range(3)]
        expression = sum(terms[random.randint(1, 2) :], -terms[0]) + Rational(1, 2) * shared
        if expression.free_symbols and prove_termwise(expression):
            proof_count += 1
            function = lambdify([alpha, k, w, x], expression, "math")
            assert min(function(*point) for point in points) > -1e-9, expression
    assert proof_count >= 6


def match_values(values):
    terms = [RationalFunction(fmpq(value), {}) for value in values]
    return match_terms(terms, [[arb(value)] for value in values], ())


def test_negative_terms_that_exceed_the_positive_ones_have_no_matching():
    assert match_values([3, -2, -2]) is None


def test_fractions_of_each_term_sum_to_one():
    matching = match_values([3, 4, -2, -4])
    for index in range(4):
        assert sum(part[pair.index(index)] for pair, part in matching.items() if index in pair) == 1


@pytest.mark.parametrize("expression", [x, -exp(x), exp(x) / (exp(x) + x)], ids=str)
def test_value_that_may_be_negative_has_no_log_odds_derivative(expression):
    assert (
        differentiate_log_odds(make_graph(expression), "x", make_domain(x).field.intervals) is None
    )


def test_ratio_above_one_keeps_the_sign_of_its_derivative():
    # w/(w − 1) decreases for w > 2. The odds w/(−1) are negative, so they have no logarithm.
    domain = make_domain(w, requirements=[w - 2])
    derivative = differentiate_log_odds(make_graph(w / (w - 1)), "w", domain.field.intervals)
    assert domain.find_sign(derivative) == -1
