"""Limits and series. Values are derived analytically, or come from an independent mpmath run."""

import pickle
from random import Random

import pytest
import sympy
from noisy_games import draw_entry, draw_noisy_game
from sympy import Rational, exp, log, oo

import exactrsa as rsa
from exactrsa import papers

alpha, c, k, p, q = map(rsa.positive, ["alpha", "c", "k", "p", "q"])
eps = rsa.rate("epsilon")
SOME_ALL = {"some": ["few", "every"], "all": ["every"]}


def query_stress_listener(depth, prosody="stressed", **values):
    listener = papers.scalar_stress(**{"epsilon": eps} | values).listener(depth)
    return listener.p(
        {"observation": "only passed"}, given={"utterance": "passed", "prosody": prosody}
    )


def make_noisy_model(**options):
    return rsa.Model(SOME_ALL, noise=rsa.confusion(eps), **options)


def make_quantity(expr):
    """Return a sympy expression as a quantity, by adding it to a probability of zero."""
    return rsa.Model(SOME_ALL).listener(0).p("few", given="all") + expr


@pytest.mark.parametrize("prosody", ["plain", "stressed"])
def test_stress_has_no_effect_as_noise_vanishes(prosody):
    limits = [query_stress_listener(depth, prosody).limit(eps, 0) for depth in (1, 2, 3)]
    assert limits == [Rational(5, 11), Rational(122, 245), Rational(60026, 120053)]
    heard = {"utterance": "Bob", "prosody": prosody}
    exhaustive = (
        papers.exhaustivity(epsilon=eps).listener(1).p({"observation": "only Bob"}, given=heard)
    )
    assert exhaustive.limit(eps, 0) == Rational(177, 418)


def test_noisy_implicature():
    probability = make_noisy_model(alpha=2).listener(2).p("few", given="some")
    assert probability.limit(eps, 0) == Rational(37, 38)


def test_fragment_has_limit_though_undefined_at_zero_noise():
    model = papers.ellipsis(epsilon=eps)
    full_sentence = model.speaker(1).p("Bob went to the movies", given="Bob")
    assert (1 - full_sentence).limit(eps, 0) == Rational(151, 160)
    listener = model.listener(1).p("Bob", given="Bob")
    assert listener.limit(eps, 0) == 1
    with pytest.raises(rsa.UndefinedError, match="limit"):
        listener.subs({eps: 0}).expr()


def test_ellipsis_limit_in_rationality_and_cost():
    actual = papers.ellipsis(alpha, eps, c).speaker(1).p("Bob", given="Bob").limit(eps, 0)
    cost_factor = exp(-alpha * c)
    expected = cost_factor / ((1 + cost_factor) ** 4 * (cost_factor + 3**-alpha))
    assert make_quantity(actual) == expected


def test_cases_in_rationality_include_the_boundary():
    actual = (make_noisy_model(alpha=alpha).listener(1).p("few", given="all") / eps).limit(eps, 0)
    values = [actual.subs(alpha, value) for value in (Rational(1, 2), 1, 2, 3)]
    assert values == [oo, Rational(9, 2), Rational(5, 4), Rational(9, 8)]
    assert len(actual.args) == 3


def test_cases_in_cost():
    speaker = rsa.Model(SOME_ALL, alpha=alpha, cost={"all": c}).speaker(1)
    for actual in (
        speaker.p("all", given="every").limit(alpha, oo),
        speaker.limit(alpha, oo).p("all", given="every").expr(),
    ):
        assert [actual.subs(c, v) for v in (Rational(1, 2), log(2), 1)] == [1, Rational(1, 2), 0]
    assert speaker.limit(alpha, oo).subs({c: log(2)}).p("all", given="every") == Rational(1, 2)


@pytest.mark.parametrize(
    ("expr", "symbol", "to", "points"),
    [  # sympy.limit returns a wrong result for each of these, or raises
        (
            eps**alpha / (eps**alpha + eps),
            eps,
            0,
            [({alpha: "1/2"}, 1), ({alpha: 1}, "1/2"), ({alpha: 2}, 0)],
        ),
        (
            1 / (1 + exp(alpha * (p - q))),
            alpha,
            oo,
            [({p: 1, q: 2}, 1), ({p: 2, q: 2}, "1/2"), ({p: 3, q: 2}, 0)],
        ),
        (
            p**alpha / (p**alpha + q**alpha),
            alpha,
            oo,
            [({p: 1, q: 2}, 0), ({p: 2, q: 2}, "1/2"), ({p: 3, q: 2}, 1)],
        ),
        (eps / (eps + (p - q) ** 2), eps, 0, [({p: 1, q: 2}, 0), ({p: 2, q: 2}, 1)]),
        ((5 * eps) ** (alpha + 2) / eps**2, eps, 0, [({alpha: "1/9"}, 0)]),
    ],
)
def test_cases_of_plain_expressions(expr, symbol, to, points):
    actual = make_quantity(expr).limit(symbol, to)
    for values, expected in points:
        assert actual.subs({s: Rational(v) for s, v in values.items()}) == Rational(expected)


@pytest.mark.parametrize(
    ("expr", "symbol", "to", "expected"),
    [
        (eps**eps, eps, 0, 1),
        ((1 + 1 / alpha) ** alpha, alpha, oo, sympy.E),
        ((1 + c / alpha) ** (2 * alpha), alpha, oo, exp(2 * c)),
        ((2**alpha - 1) / alpha, alpha, 0, log(2)),
        ((alpha**3 - 1) / (alpha - 1), alpha, 1, 3),
        ((exp(eps) - 1 - eps) / eps**2, eps, 0, Rational(1, 2)),
        (log(eps) * eps, eps, 0, 0),
        (log(eps), eps, 0, -oo),
        (log(2**alpha + 3**alpha) / alpha, alpha, oo, log(3)),
        ((2**alpha + 3**alpha) ** (1 / alpha), alpha, oo, 3),
        ((2 * eps + eps**2) ** (1 / log(eps)), eps, 0, sympy.E),
        (1 / (alpha - 1) ** 2, alpha, 1, oo),
        ((p**2 - q**2) / (p - q), p, q, 2 * q),
    ],
)
def test_standard_limits(expr, symbol, to, expected):
    assert make_quantity(expr).limit(symbol, to) == expected


def test_limits_at_endpoints_of_each_parameter_kind():
    game = papers.reference_game(alpha)
    assert game.speaker(1).p("blue", given="blue square").limit(alpha, 0) == Rational(1, 2)
    assert game.listener(1).p("blue square", given="blue").limit(alpha, 0) == Rational(1, 2)
    assert game.listener(1).p("blue square", given="blue").limit(alpha, 1) == Rational(3, 5)
    assert game.listener(6).p("blue square", given="blue").limit(alpha, oo) == 1
    probability = rsa.Model(SOME_ALL, cost={"all": c}).listener(1).p("few", given="some")
    assert probability.limit(c, oo) == Rational(1, 2)
    listener = rsa.Model(SOME_ALL, prior={"few": 1, "every": p}).listener(1)
    assert listener.p("every", given="all").limit(p, 0) == 1
    assert make_noisy_model().listener(0).p("few", given="all").limit(eps, 1) == Rational(1, 2)
    assert query_stress_listener(0, k=k, epsilon="1/100").limit(k, oo) == Rational(1, 3)


def test_exact_decimals_tie():
    costs = {"a": 7 * Rational("0.1"), "b": Rational("0.3") + Rational("0.4"), "c": 0.71}
    model = rsa.Model(dict.fromkeys(costs, ["m"]), alpha=alpha, cost=costs)
    assert model.speaker(1).limit(alpha, oo).to_dict() == {
        "m": {"a": Rational(1, 2), "b": Rational(1, 2), "c": 0}
    }


def test_costs_equal_by_logarithm_identity_tie():
    model = rsa.Model(
        {"a": ["m"], "b": ["m"]}, alpha=alpha, cost={"a": log(6), "b": log(2) + log(3)}
    )
    assert model.speaker(1).p("a", given="m").limit(alpha, oo) == Rational(1, 2)


def test_iterated_limits_depend_on_order():
    # S1(a | m) = 1/(1 + exp(−αc)).
    speaker = rsa.Model({"a": ["m"], "b": ["m"]}, alpha=alpha, cost={"b": c}).speaker(1)
    assert speaker.limit(alpha, oo).limit(c, 0).p("a", given="m").expr() == 1
    assert speaker.limit(c, 0).limit(alpha, oo).p("a", given="m").expr() == Rational(1, 2)
    assert speaker.limit(alpha, oo).p("a", given="m").limit(c, 0) == 1


def test_table_of_limits_can_be_pickled():
    table = make_noisy_model(alpha=alpha).listener(2).limit(eps, 0).subs({alpha: 2})
    assert pickle.loads(pickle.dumps(table)).p("few", given="some") == Rational(37, 38)


def test_stress_effect_is_of_order_epsilon_log_epsilon():
    difference = query_stress_listener(1) - query_stress_listener(1, "plain")
    assert (difference / (eps * log(eps))).limit(eps, 0) == Rational(-35, 242)
    first_term = difference.series(eps, 0, terms=1)
    assert first_term.removeO() == Rational(-35, 242) * eps * log(eps)
    assert first_term.getO().expr == eps


def test_range_restriction_avoids_infinitely_many_cases():
    stressed = query_stress_listener(1, alpha=alpha)
    difference = stressed - query_stress_listener(1, "plain", alpha=alpha)
    coefficient = (difference / (eps * log(eps))).limit(eps, 0, where={alpha: (1, oo)})
    assert coefficient.subs(alpha, 2) == Rational(-35, 242)


def test_series_at_infinity_and_at_interior_point():
    probability = papers.reference_game(alpha).listener(1).p("blue square", given="blue")
    assert (
        make_quantity(probability.series(alpha, oo).removeO()) == 1 - 2 * 2**-alpha + 6 * 4**-alpha
    )
    linear_part = probability.series(alpha, 1, terms=2).removeO()
    assert make_quantity(linear_part) == Rational(3, 5) + Rational(4, 25) * log(2) * (alpha - 1)


def test_finite_series_has_no_remainder():
    assert make_noisy_model().listener(0).p("few", given="some").series(eps, 0).has(sympy.Order)
    assert make_quantity(1 + 2 * eps).series(eps, 0).doit() == 1 + 2 * eps
    assert (query_stress_listener(2) - query_stress_listener(2)).series(eps, 0) == 0


def test_limit_without_printable_form_evaluates_numerically():
    deep_probability = query_stress_listener(40)
    with pytest.raises(rsa.TooLargeError, match="digits"):
        deep_probability.limit(eps, 0)
    expected = deep_probability.subs({eps: "1e-9000"}).evalf(20)
    assert deep_probability.limit(eps, 0, digits=20) == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: query_stress_listener(1).limit(eps, 2), rsa.ModelError, "ranges from 0 to 1"),
        (
            lambda: query_stress_listener(1).limit("epsilom", 0),
            rsa.ModelError,
            "Did you mean 'epsilon'",
        ),
        (
            lambda: query_stress_listener(1, k="1/2").limit(eps, 1),
            rsa.ModelError,
            "cannot tend to 1",
        ),
        (lambda: query_stress_listener(1, k=k).limit(k, 0), rsa.ModelError, "cannot tend to 0"),
        (
            lambda: make_quantity(1 / (alpha - 1)).limit(alpha, 1),
            rsa.UndefinedError,
            "above and below",
        ),
        (
            lambda: make_quantity(sympy.sin(alpha)).limit(alpha, oo),
            rsa.UndecidedError,
            "cosine oscillates",
        ),
        (
            lambda: make_quantity(exp(exp(alpha))).limit(alpha, oo),
            rsa.UndecidedError,
            "cannot order",
        ),
    ],
)
def test_invalid_or_undecidable_limit_raises(call, error, message):
    with pytest.raises(error, match=message):
        call()


def is_close(quantity, expr, tolerance):
    return abs(float(quantity - expr + 1) - 1) <= tolerance


def check_random_limits(seed):
    """Compare limits of a random entry with values near them. Return False if it is undefined."""
    random = Random(seed)
    entry = draw_entry(random, draw_noisy_game(random, alpha, eps))
    rationality = random.choice([Rational(1, 2), 1, 2, 3])
    try:
        low_noise_entry = entry.subs({alpha: rationality, eps: "1e-200"})
        float(low_noise_entry)
    except rsa.UndefinedError:
        with pytest.raises(rsa.UndefinedError):
            entry.limit(eps, 0)
        return False
    assert is_close(low_noise_entry, entry.subs({alpha: rationality}).limit(eps, 0), 1e-15)
    assert is_close(low_noise_entry, entry.limit(eps, 0).subs(alpha, rationality), 1e-15)
    fixed_noise_entry = entry.subs({eps: "1/10"})
    for nearby_value, target in ((10**7, oo), ("1e-30", 0)):
        nearby_entry = fixed_noise_entry.subs({alpha: nearby_value})
        assert is_close(nearby_entry, fixed_noise_entry.limit(alpha, target), 1e-15)
    return True


def test_limits_agree_with_values_near_limit_point():
    assert sum(map(check_random_limits, range(25))) >= 22


def check_random_series(seed):
    """Check the order of the remainder of a random series. Return False if it has none."""
    random = Random(seed)
    model = draw_noisy_game(random, random.choice([1, 2, Rational(1, 2)]), eps)
    table = model.listener(random.randint(1, 2)).marginal("meaning")
    entry = table.p("a", given=table.conditions[0])
    series = entry.series(eps, 0)
    remainder = entry - series.removeO()
    if series.getO() is None:
        assert remainder == 0
        return False
    ratios = [
        abs(float((remainder / series.getO().expr).subs({eps: f"1e-{n}"}))) for n in (50, 900)
    ]
    assert ratios[1] <= 3 * ratios[0] + 10  # one missing logarithm would make it 18 times as large
    return True


def test_series_remainder_has_stated_order():
    assert sum(map(check_random_series, range(15))) >= 10


def test_limit_has_no_derivative_at_discontinuity():
    cost = rsa.positive("cost")
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, alpha=alpha, cost={"all": cost})
    derivative = model.speaker(1).limit(alpha, oo).p("all", given="every").diff(cost)
    assert derivative.subs({cost: 1}).expr() == 0
    for quantity in (derivative, derivative.subs({cost: log(2)})):
        with pytest.raises(rsa.UndecidedError, match="may jump"):
            quantity.expr()


def test_cases_with_same_graph_can_have_different_formulas():
    r, t = rsa.real("r"), rsa.positive("t")
    lexicon = {"some": ["few", "every"], "all": ["every"]}
    speaker = rsa.Model(lexicon, cost={"all": sympy.sqrt(r**2 + t)}).speaker(1)
    actual = speaker.p("all", given="every").limit(t, 0)
    expected = 2 / (2 + sympy.exp(3))
    assert [sympy.simplify(actual.subs(r, value) - expected) for value in (3, -3)] == [0, 0]


def test_limit_with_noise_rate_that_is_product_of_negative_parameters():
    x, y, t = sympy.symbols("x y t")
    lexicon = {"a": {"m": 1, "n": t}, "b": {"m": t, "n": 1}}
    model = rsa.Model(lexicon, alpha=2, noise=rsa.confusion(x * y))
    point = {x: Rational(-1, 10), y: -2}
    actual = model.listener(1).p("m", given="a").limit(t, 0).subs(point)
    # L0 is correct with probability 4/5, so the speaker's odds are 4^(2 · 3/5).
    odds = 4 ** Rational(6, 5)
    assert float(actual) == pytest.approx(float((4 * odds + 1) / (5 * (odds + 1))))


def test_row_keeps_entries_that_have_limit():
    cost = rsa.positive("cost")
    lexicon = {"some": ["few", "every"], "all": ["every"], "only few": ["few"]}
    table = rsa.Model(lexicon, alpha=alpha, cost={"all": cost}).speaker(1)
    row = table.limit(alpha, oo).limit(cost, log(2)).to_dict()["every"]
    assert row == {"some": None, "all": None, "only few": 0}


def test_remove_order_applies_to_each_case():
    cases = make_quantity(1 / (eps**alpha + eps)).series(eps, 0, 1)
    assert isinstance(cases, sympy.Piecewise) and not cases.removeO().has(sympy.Order)
    assert [cases.removeO().subs(alpha, value) for value in (1, 2)] == [1 / (2 * eps), 1 / eps]
    assert pickle.loads(pickle.dumps(cases.removeO())) == cases.removeO()


def test_series_with_cases_prints_as_a_piecewise():
    series = make_quantity(eps**alpha / (eps**alpha + eps)).series(eps, 0, terms=1)
    assert str(series).startswith("Piecewise((")
    assert r"\begin{cases}" in rsa.latex(series)
