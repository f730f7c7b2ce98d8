"""Each branch of a limit or series, against the recursion implemented in mpmath."""

import pickle
from itertools import product
from random import Random

import pytest
import sympy
from mpmath import MPContext
from sympy import Rational, log, oo

import exactrsa as rsa

mp = MPContext()
mp.dps = 300
alpha, a, b, c, w = map(rsa.positive, ["alpha", "a", "b", "c", "w"])
eps = rsa.rate("epsilon")
SOME_ALL = {"some": ["few", "every"], "all": ["every"]}
SMALL_OFFSET = Rational(1, 10**6)


def make_quantity(expr):
    return rsa.Model(SOME_ALL).listener(0).p("few", given="all") + expr


def to_mpf(expr, point=None):
    return mp.mpf(str(sympy.sympify(expr).subs(point or {}).evalf(mp.dps)))


class RandomGame:
    """The first meaning has prior weight w, and the first utterance costs c."""

    def __init__(self, seed, depth):
        random, self.depth = Random(seed), depth
        self.lexicon = {u: [m for m in "xyz" if m == u or random.random() < 0.5] for u in "xyz"}
        self.lexicon["z"] = ["x", "z"]
        self.heard, self.meaning = random.choice(
            [(u, m) for u in "xyz" for m in self.lexicon[u] if self.lexicon[u][1:]]
        )

    def make_quantity(self, rationality, weight, cost, noise=0):
        channel = {u: {h: 1 - noise if u == h else noise / 2 for h in "xyz"} for u in "xyz"}
        options = {"noise": channel} if noise else {}
        prior = {"x": weight, "y": 1, "z": 2}
        model = rsa.Model(self.lexicon, prior=prior, cost={"x": cost}, alpha=rationality, **options)
        return model.listener(self.depth).p(self.meaning, given=self.heard)

    def compute_value(self, *values):
        rationality, weight, cost, noise = map(to_mpf, (*values, 0)[:4])
        prior, costs = {"x": weight, "y": 1, "z": 2}, {"x": cost, "y": 0, "z": 0}
        channel = {(u, h): 1 - noise if u == h else noise / 2 for u, h in product("xyz", "xyz")}

        def normalize_weights(weights):
            return {key: weight / mp.fsum(weights.values()) for key, weight in weights.items()}

        def compute_listener(speaker, h):
            return normalize_weights(
                {m: prior[m] * sum(speaker[m][u] * channel[u, h] for u in "xyz") for m in "xyz"}
            )

        def compute_utility(m, u):
            heard = [h for h in "xyz" if channel[u, h]]
            return sum(channel[u, h] * mp.log(listener[h][m]) for h in heard) - costs[u]

        speaker = {m: {u: mp.mpf(m in self.lexicon[u]) for u in "xyz"} for m in "xyz"}
        for _ in range(self.depth + 1):
            listener = {h: compute_listener(speaker, h) for h in "xyz"}
            speaker = {
                m: normalize_weights(
                    {u: mp.exp(rationality * compute_utility(m, u)) for u in "xyz"}
                )
                for m in "xyz"
            }
        return listener[self.heard][self.meaning]


def list_branches(result):
    if result.is_Piecewise:
        return [tuple(piece) for piece in result.args]
    return [(result, sympy.true)]


def list_boundary_values(result, symbol):
    """Return each value with which the symbol is compared, and a nearby value on each side."""
    boundaries = {r.rhs for r in result.atoms(sympy.Rel) if r.lhs == symbol} | {sympy.S.One}
    return [end + step for end in boundaries for step in (-SMALL_OFFSET, 0, SMALL_OFFSET)]


def find_branch_index(result, point):
    (index,) = [
        n for n, (_, condition) in enumerate(list_branches(result)) if condition.subs(point)
    ]
    return index


@pytest.mark.parametrize(("seed", "symbol"), list(product(range(8), [c, w])))
def test_every_branch_is_reachable_and_correct_near_its_boundary(seed, symbol):
    game, visited_indices = RandomGame(seed, 1 + seed % 3), set()
    values = (Rational(3, 2), c) if symbol == c else (w, Rational(1, 4))
    result = game.make_quantity(alpha, *values).limit(alpha, oo)
    for value in list_boundary_values(result, symbol):
        point = {symbol: value}
        index = find_branch_index(result, point)
        visited_indices.add(index)
        expected = game.compute_value(10**9, *(v.subs(point) for v in values))
        assert abs(to_mpf(list_branches(result)[index][0], point) - expected) < 1e-9
    assert len(visited_indices) == len(list_branches(result))


@pytest.mark.parametrize("seed", range(8))
def test_branches_in_two_parameters(seed):
    game = RandomGame(seed, 2)
    result = game.make_quantity(alpha, w, c).limit(alpha, oo)
    for weight, cost in product((Rational(1, 5), 1, 2, 7), (Rational(1, 20), Rational(1, 2), 3)):
        point = {w: weight, c: cost}
        formula = list_branches(result)[find_branch_index(result, point)][0]
        assert abs(to_mpf(formula, point) - game.compute_value(10**9, weight, cost)) < 1e-9


def assert_remainder_is_bounded(series, point, compute_value):
    terms, order = series.removeO(), series.getO().expr
    far_ratio, near_ratio = (
        abs((compute_value(x) - to_mpf(terms, point | {eps: x})) / to_mpf(order, point | {eps: x}))
        for x in (Rational(1, 10**15), Rational(1, 10**60))
    )
    assert near_ratio <= 2 * far_ratio + 10  # one missing logarithm would make it 4 times as large


@pytest.mark.parametrize("seed", range(4))
def test_series_in_noise_with_symbolic_rationality(seed):
    game = RandomGame(seed, 1)
    result = game.make_quantity(alpha, 3, 0, eps).series(eps, 0, terms=2)
    for value in list_boundary_values(result, alpha):
        series = list_branches(result)[find_branch_index(result, {alpha: value})][0]
        assert_remainder_is_bounded(
            series, {alpha: value}, lambda x, v=value: game.compute_value(v, 3, 0, x)
        )


def test_terms_are_all_kept_if_ordering_needs_many_cases():
    series = make_quantity(1 / (1 + eps**a + eps**b + eps**c)).series(eps, 0, terms=2)
    assert series.removeO().doit() == 1 - eps**a - eps**b - eps**c


def test_opaque_coefficient_evaluates_numerically():
    game = RandomGame(1, 6)
    quantity = game.make_quantity(2, 3, c, eps)
    with rsa.budget(0.25):
        series = quantity.series(eps, 0, terms=2)
    assert "C1(c)" in str(series) and "C_{1}" in sympy.latex(series)
    terms = pickle.loads(pickle.dumps(series.removeO()))
    assert "..." in str(terms.subs(c, 1))
    assert_remainder_is_bounded(series, {c: 1}, lambda x: game.compute_value(2, 3, 1, x))


def test_exponential_decay_rates():
    few = rsa.Model(SOME_ALL, alpha=alpha, cost={"all": c}).listener(1).p("few", given="some")
    result = ((1 - few).log() / alpha).limit(alpha, oo)  # 1 − p is s/(1 + s), s = 1/(1 + (2/e^c)^α)
    assert list_branches(result) == [(0, c >= log(2)), (c - log(2), c < log(2))]
    result = make_quantity(log(a**alpha + b**alpha) / alpha).limit(alpha, oo)
    assert list_branches(result) == [(log(a), a >= b), (log(b), a < b)]


@pytest.mark.parametrize("where", [None, {eps: (0, Rational(1, 20))}])
def test_exhaustivity_under_best_response_has_one_branch(where):
    listener = rsa.papers.exhaustivity(epsilon=eps, alpha=alpha).listener(1)
    heard = {"utterance": "Bob", "prosody": "stressed"}
    probability = listener.p({"observation": "only Bob"}, given=heard)
    assert probability.limit(alpha, oo, where=where) == Rational(1, 2) - eps / 4


def test_branch_too_narrow_for_sampling_is_kept():
    low = Rational(355, 113)
    total = sympy.exp(alpha * (c - low)) + sympy.exp(alpha * (low + SMALL_OFFSET**2 - c))
    odds = sympy.exp(alpha * (c - low)) * sympy.exp(alpha * (low + SMALL_OFFSET**2 - c)) / total
    result = make_quantity(1 / (1 + 1 / odds)).limit(alpha, oo)
    values = [result.subs(c, low + step * SMALL_OFFSET**2 / 2) for step in range(-1, 4)]
    assert values == [0, Rational(1, 2), 1, Rational(1, 2), 0]


def test_no_branch_lies_between_consecutive_integers():
    n = sympy.Symbol("n", integer=True, positive=True)
    weights = (n * Rational(2, 5)) ** alpha + (Rational(11, 5) / n) ** alpha
    assert make_quantity(1 / (1 + weights)).limit(alpha, oo) == 0  # it is 1 for 11/5 < n < 5/2
