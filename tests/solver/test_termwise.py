"""Termwise comparison. Sample points only guide its search, so it is sound with any number."""

import random
from itertools import combinations_with_replacement, islice

import pytest
from sympy import Rational as R
from sympy import exp, log, oo

import exactrsa as rsa
from exactrsa.api.claim import read_claim
from exactrsa.core.budget import attempt_within
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.solver.bounds.enclosures import FunctionBounds
from exactrsa.solver.proofs.algebraic_strategies import derive_termwise_sign
from exactrsa.solver.sampling import iterate_scattered_points
from exactrsa.solver.signs import term_samples
from exactrsa.solver.signs.algebra_context import Derivative

alpha, c, k, w = map(rsa.positive, ["alpha", "c", "k", "w"])
p, q = rsa.rate("p"), rsa.rate("q")
SCALAR_LEXICON = {"some": ["few", "every"], "all": ["every"]}
TINY = R(1, 10**30)


def test_embedded_scalars():  # Potts et al.: only "one all" and "no all" compete, at 1/3 and 1/4
    worlds = ["".join(hits) for hits in combinations_with_replacement("NSA", 3)]

    def build_model(some):
        denotations = {"all": "A", "none": "N", "some": some}
        lexicon = {
            f"{quantifier} {scalar}": [m for m in worlds if sum(hit in hits for hit in m) == count]
            for quantifier, count in {"every": 3, "one": 1, "no": 0}.items()
            for scalar, hits in denotations.items()
        }
        weights = dict.fromkeys(lexicon, 1) | {"null": k}
        return rsa.Model(lexicon | {"null": worlds}, alpha=alpha, utterance_prior=weights)

    listener = rsa.uncertain(build_model, some=["SA", "S"]).listener(1)
    local, literal = (listener.p({"meaning": m}, given="one some") for m in ("NNS", "NNA"))
    assert rsa.prove(local > literal).holds


def test_log_odds_and_derivative_at_depth():
    model = rsa.Model(SCALAR_LEXICON, alpha=alpha, cost={"all": c}, prior={"few": w, "every": 1})
    few = model.listener(1).p("few", given="some").subs(w, 1)
    assert rsa.prove((few / (1 - few)).log() > 0).holds
    assert rsa.prove(model.listener(5).p("few", given="some").diff(c) < 0).holds


@pytest.mark.parametrize(
    "claim",
    [
        (1 + w) ** alpha + TINY * w**alpha > (1 + w + TINY) ** alpha,
        4**alpha + k * 2**alpha > (1 + TINY) * (3**alpha + k),
        c + log(w + 2) > log(w + 2 + TINY),
        p**alpha + exp(c) > 1 + TINY,
        (w + k) ** alpha + 1 > w**alpha + k**alpha + TINY,
    ],
)
def test_claim_that_fails_only_near_open_end_is_not_proved(claim):
    assert rsa.prove(claim, budget=0.1).holds is not True


def find_termwise_proof(node, derivative, domain, work_units):
    with attempt_within(work_units):
        return derive_termwise_sign(node, derivative, domain, domain.algebra.products)
    return None


def check_random_proofs(seed):
    """Compare termwise proofs for a random model with signs at points, and return their count."""
    rng = random.Random(seed)
    lexicon = {u: rng.sample(range(3), rng.randint(1, 3)) for u in "ab"} | {"c": [0, 1, 2]}
    rationality = rng.choice([alpha, alpha, R(5, 2)])
    model = rsa.Model(lexicon, alpha=rationality, cost={"a": c}, prior={0: w, 1: 1, 2: 2})
    listener = model.listener(rng.randint(1, 2))
    first, second = (listener.p(rng.choice(lexicon[u]), given=u) for u in rng.sample("abc", 2))
    difference = (first - second * rng.choice([1, 2, R(1, 2)]))._computation
    domain, value = difference.domain, first._computation.build_graph()
    derivatives = [Derivative(value, name) for name in sorted(value.symbols)]
    subjects = [(differentiate_expression(*derivative), derivative) for derivative in derivatives]
    proof_count = 0
    for node, derivative in [(difference.build_graph(), None), *subjects]:
        proof = find_termwise_proof(node, derivative, domain, 0.1)
        if proof is not None:
            points = islice(iterate_scattered_points(domain.box), 60)
            observed = set(map(FunctionBounds(node).find_sign_at, points))
            assert -proof.sign not in observed, seed
            assert not (proof.step.is_strict and 0 in observed), seed
            proof_count += proof.sign in observed
    return proof_count


def test_proofs_are_sound_with_one_sample_point(monkeypatch):
    monkeypatch.setattr(term_samples, "_SAMPLE_COUNT", 1)
    assert sum(map(check_random_proofs, range(25))) >= 30


@pytest.mark.parametrize(
    ("claim", "where", "equivalent_where"),
    [
        (lambda: rsa.papers.bet(w, k, alpha).p("red") > "1/2", {k: (w, oo)}, {w: (1, k)}),
        (lambda: p**alpha > q**alpha * p, {p: (q, 1)}, {q: (0, p)}),
        (lambda: k**alpha < exp(c * alpha), {c: (log(k), oo)}, {k: (0, exp(c))}),
        (lambda: (w * k) ** alpha + w * k < 2, {w: (0, 1 / k)}, {k: (0, 1 / w)}),
        (lambda: p**2 + q**2 < 1, {p: (0, 1 - q)}, {q: (0, 1 - p)}),
        (lambda: w**3 + w > k + k**3, {k: (0, w)}, {w: (k, oo)}),
        (lambda: w + w**2 > k, {k: (0, w**2)}, {w: (k ** R(1, 2), oo)}),
        (lambda: exp(w) + w > exp(k) + k, {k: (0, w)}, {w: (k, oo)}),
        (lambda: 2**w + w > k + w, {k: (0, 2**w)}, {w: (log(k) / log(2), oo)}),
        (lambda: w + 1 > 2 * p, {p: (0, w)}, {w: (p, oo)}),
    ],
)
def test_constraint_can_be_given_as_range_of_either_parameter(claim, where, equivalent_where):
    assert rsa.prove(claim(), where).holds and rsa.prove(claim(), equivalent_where).holds


def test_coefficients_in_one_parameter_are_bounded_by_subdivision():
    # p^p is minimal at 1/e, where it is 0.6922..., and the other coefficient is at least 1.
    verdict = rsa.prove(exp(2 * c) * (p**p - R(69, 100)) + exp(p) * (exp(c) - 1) > 0)
    assert verdict.holds and "Root isolation with proved bounds" in verdict.latex()


@pytest.mark.parametrize(
    "claim",
    [
        exp(c) * (p**p - exp(-exp(-1)) - TINY) + p > 0,  # next to p = 1/e, for a large c
        exp(c) * (p**p - exp(-exp(-1))) + k * (p - exp(-1)) ** 2 > 0,  # at p = 1/e alone
        exp(c) * (1 - TINY - p**p) + p > 0,
        exp(2 * c) + k * exp(c) > (k + 1) * (1 + TINY),
        exp(c / 2) * (1 + k) > 1 + k + TINY * exp(c),
        exp(-c) * (1 + k) + 1 > TINY * (2 + k),
    ],
)
@pytest.mark.parametrize("sample_count", [1, 32])
def test_coefficient_negative_on_narrow_interval_gives_no_proof(claim, sample_count, monkeypatch):
    monkeypatch.setattr(term_samples, "_SAMPLE_COUNT", sample_count)
    difference = read_claim(claim)._formula.subject
    node, domain = (
        difference.left.build_graph() - difference.right.build_graph(),
        read_claim(claim)._domain,
    )
    proof = find_termwise_proof(node, None, domain, 0.5)
    assert proof is None or not proof.step.is_strict and claim.has((p - exp(-1)) ** 2)
