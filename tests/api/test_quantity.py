"""Evaluation of quantities, and copying of models, tables and quantities."""

import copy
import pickle
from fractions import Fraction
from math import erfc, ulp

import pytest
import sympy
from naive import Naive, mp
from random_models import from_steps
from sympy import Rational, exp, log, sqrt

import exactrsa as rsa
from exactrsa import papers

alpha, prior = rsa.positive("alpha"), rsa.positive("p")
cost, epsilon = rsa.real("c"), rsa.rate("epsilon")
SCALAR_LEXICON = {"some": ["few", "every"], "all": ["every"]}


def make_implicature(depth=1, **options):
    return rsa.Model(SCALAR_LEXICON, **options).listener(depth).p("few", given="some")


def make_exhaustivity(depth, **options):
    heard = {"utterance": "Bob", "prosody": "stressed"}
    return (
        papers.exhaustivity(**options).listener(depth).p({"observation": "only Bob"}, given=heard)
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"alpha": alpha}, (2**alpha + 1) / (2**alpha + 2)),
        ({"alpha": 2}, Rational(5, 6)),
        ({"prior": {"few": prior, "every": 1}}, prior * (prior + 2) / (prior + 1) ** 2),
        ({"cost": {"all": log(2)}}, Rational(2, 3)),
        ({"cost": {"some": cost, "all": cost}}, Rational(3, 4)),
        ({"cost": {"all": cost}}, (exp(cost) + 2) / (2 * (exp(cost) + 1))),
        ({"alpha": "1/2"}, 1 / sqrt(2)),
    ],
)
def test_closed_forms_are_correct_and_compact(options, expected):
    actual = make_implicature(**options).expr()
    assert sympy.simplify(actual - expected) == 0
    assert sympy.count_ops(actual) <= sympy.count_ops(expected) + 4


def test_all_kinds_of_parameter_can_be_symbolic_together():
    truth, k = rsa.rate("t"), rsa.positive("k")
    values = {alpha: 2, prior: 3, cost: -1, epsilon: Rational(1, 9), truth: Rational(1, 5), k: 4}

    def make_arguments(alpha, prior, cost, epsilon, truth, k):
        def make_flip_channel(rate):
            return {"some": {"some": 1 - rate, "all": rate}, "all": {"all": 1 - rate, "some": rate}}

        return {
            "lexicon": {"some": {"few": 1, "every": 1}, "all": {"few": truth, "every": 1}},
            "meanings": ["few", "every"],
            "alpha": alpha,
            "prior": {"few": prior, "every": 1},
            "cost": {"all": cost},
            "prosody": {
                "plain": make_flip_channel(epsilon),
                "loud": make_flip_channel(epsilon / k),
            },
        }

    query = {"meaning": ["few"]}, {"utterance": ["some"], "prosody": ["loud"]}
    quantity = rsa.Model(**make_arguments(*values)).listener(2).p(query[0], given=query[1])
    expected = Naive(lambda: make_arguments(*values.values())).query_listener(2, *query)
    for actual in (quantity.subs(values).evalf(30), from_steps(quantity.steps(), values)):
        assert abs(mp.mpf(str(actual)) - expected) < 1e-29


@pytest.mark.parametrize("power", [Rational(5, 2), Rational(137, 10)])
def test_fractional_power_of_a_sum_is_not_expanded(power):
    w = rsa.rate("w")
    model = rsa.Model({"x": ["a", "b"], "y": ["a"]}, alpha=power, prior={"a": w, "b": 2 - 2 * w})
    p = model.speaker(1).p("x", given="a")
    total = w**power + (2 - w) ** power
    assert p.expr() == w**power / total
    assert p.diff(w).expr() == 2 * power * w ** (power - 1) * (2 - w) ** (power - 1) / total**2


def test_polynomial_with_large_coefficients_is_factored():
    product = sympy.expand((alpha + 10**30) * (alpha + 10**31))
    assert (make_implicature() * product).expr() == sympy.Mul(
        Rational(3, 4), alpha + 10**30, alpha + 10**31
    )


def test_steps_grow_linearly_with_depth():
    def measure_steps(depth):
        steps = make_exhaustivity(depth, alpha=alpha, epsilon=epsilon).steps()
        return len(steps), sum(sympy.count_ops(formula) for _, formula in steps)

    for first, second, third in zip(measure_steps(3), measure_steps(4), measure_steps(5)):
        assert third - second == second - first > 0


def test_each_step_uses_only_parameters_and_earlier_steps():
    steps = make_exhaustivity(10, alpha=alpha, epsilon=epsilon).steps()
    known = {alpha, epsilon}
    for symbol, formula in steps:
        assert formula.free_symbols <= known and symbol not in known
        known.add(symbol)
    assert str(from_steps(steps, {alpha: 2, epsilon: Rational(1, 100)}).n(12)) == "0.991864828963"


def test_labels_with_equal_text_get_distinct_steps():
    model = rsa.Model({"u": [1, "1", 2], "v": [1], "w": ["1", 2]}, prior={1: 1, "1": 2, 2: 4})
    quantity = model.listener(2).p(1, given="u")
    steps = quantity.steps()
    assert len({symbol for symbol, _ in steps}) == len(steps)
    assert abs(from_steps(steps, {}) - quantity.expr()) < 1e-35


def test_oversized_formula_error_suggests_steps():
    with pytest.raises(rsa.TooLargeError, match=r"steps\(\).*evalf\(\)"), rsa.budget(0.1):
        make_exhaustivity(10, alpha=alpha, epsilon=epsilon).expr()


@pytest.mark.parametrize("digits", [1, 15, 60])
def test_evalf_is_correct_for_value_that_underflows_float(digits):
    # With x = L(every | some), a level at alpha = 2 gives x**2 / (1 + 2 x**2).
    with mp.workdps(150):
        x = mp.mpf(1) / 2
        for _ in range(100):
            x = x**2 / (1 + 2 * x**2)
        quantity = rsa.Model(SCALAR_LEXICON, alpha=2).listener(100).p("every", given="some")
        assert mp.nstr(mp.mpf(quantity.evalf(digits)._mpf_), digits) == mp.nstr(x, digits)
    assert float(quantity) == 0


def test_evalf_is_correct_under_cancellation():
    with mp.workdps(400):
        tiny = 1 / (mp.mpf(2) ** mp.mpf("1000.5") + 2)
        assert str((1 - make_implicature(alpha="1000.5")).evalf(20)) == mp.nstr(
            tiny, 20, strip_zeros=False
        )


def test_bounds_enclose_the_value_tightly():
    low, high = make_implicature(alpha="1/2").bounds(30)
    low, high = Rational(low), Rational(high)
    assert low**2 < Rational(1, 2) < high**2
    assert high - low < Rational(1, 10**29)


def test_float_is_correctly_rounded():
    assert float(make_implicature(alpha="1/2")) == 0.5**0.5
    assert float(make_implicature(alpha=2)) == 5 / 6
    assert float(1 - make_implicature(alpha=1074)) == ulp(0)


def test_derivatives_agree_with_sympy():
    expected, quantity = (2**alpha + 1) / (2**alpha + 2), make_implicature(alpha=alpha)
    assert sympy.simplify(quantity.diff(alpha).expr() - expected.diff(alpha)) == 0
    second = quantity.diff("alpha").diff(alpha).subs({alpha: 3})
    assert second.evalf(20) == expected.diff(alpha, 2).subs(alpha, 3).evalf(40).evalf(20)


def test_derivative_at_depth_10_agrees_with_difference_quotient():
    quantity, step = make_exhaustivity(10, epsilon=epsilon), Rational(1, 10**20)
    point = Rational(1, 100)
    difference = quantity.subs({epsilon: point + step}) - quantity.subs({epsilon: point - step})
    assert (
        quantity.diff(epsilon).subs({epsilon: point}).evalf() == (difference / (2 * step)).evalf()
    )


def test_arithmetic_with_numbers_and_expressions():
    p = make_implicature()
    assert ((1 - p) * 2 + Fraction(1, 3) / p - 0.1).expr() == Rational(38, 45)
    assert (alpha * p / make_implicature(alpha=2)).expr() == 9 * alpha / 10
    with pytest.raises(rsa.UndefinedError):
        (1 / (p - p)).expr()


def test_substitutions_are_simultaneous_and_match_by_name():
    quantity = make_implicature(alpha=alpha, prior={"few": prior, "every": 1})
    swapped = quantity.subs({alpha: prior, prior: alpha})
    assert swapped.subs({"p": 1, sympy.Symbol("alpha"): 2}).expr() == Rational(8, 9)
    assert quantity.subs(prior, 2).subs("alpha", 1).expr() == Rational(8, 9)


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_expr_is_in_sympy_canonical_form(depth):
    def rebuild_expr(expr):
        return expr.func(*map(rebuild_expr, expr.args)) if expr.args else expr

    weights = {"blue square": prior, "blue circle": 2 * alpha, "green square": 1 - epsilon}
    p = papers.reference_game(2, weights).listener(depth).p("blue square", given="blue")
    for quantity in (p, 1 - p, 3 * p - 1, -p / 2):
        assert quantity.expr() == rebuild_expr(quantity.expr())


def make_uncertain_model():
    def build(topic):
        goal = rsa.informative(lambda m: m if topic else 0) + rsa.expected(lambda m: len(m) / 4)
        return rsa.Model(SCALAR_LEXICON, alpha=alpha, noise=rsa.confusion(epsilon), goal=goal)

    return rsa.uncertain(build, topic={True: prior, False: 1})


@pytest.mark.parametrize("clone", [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy])
def test_models_tables_and_quantities_can_be_copied_before_and_after_use(clone):
    values, model = {alpha: 2, epsilon: "1/10", prior: 3}, make_uncertain_model()
    table = model.listener(2)
    quantity = table.p("few", given="some")
    for _ in range(2):
        copies = [clone(model).listener(2), clone(table)]
        copies = [*(t.p("few", given="some") for t in copies), clone(quantity)]
        assert {q.subs(values).evalf() for q in copies} == {quantity.subs(values).evalf()}
        quantity.steps()
    assert clone(papers.bet(alpha=alpha)).p("red").expr() == 2**alpha / (2**alpha + 1)
    with pytest.raises(rsa.ModelError, match="from 0 to 1"):
        clone(quantity).subs({epsilon: 2})


def clear_recursively(value):
    """Clear every dict and list inside an argument."""
    if isinstance(value, dict | list):
        for part in list(value.values() if isinstance(value, dict) else value):
            clear_recursively(part)
        value.clear()


def test_model_is_unaffected_by_mutation_of_its_arguments():
    def make_arguments():
        return {
            "lexicon": {"some": ["few", "every"], "all": {"every": 1}},
            "meanings": ["few", "every"],
            "prior": {"few": 1, "every": 2},
            "cost": {"all": 1},
            "fragments": ["hm"],
            "noise": {u: {"some": "1/4", "all": "1/4"} | {u: "3/4"} for u in SCALAR_LEXICON}
            | {"hm": {"some": 1}},
            "observations": {"o": {"few": 1, "every": "1/2"}, "p": {"every": "1/2"}},
            "speaker_bias": {"some": 1, "all": 2, "hm": 3},
            "levels": {2: {"cost": {"some": 2}, "question": {"few": 0, "every": 1}}},
        }

    given = make_arguments()
    model = rsa.Model(**given)
    clear_recursively(given)
    assert str(model.listener(2).evalf()) == str(rsa.Model(**make_arguments()).listener(2).evalf())
    with pytest.raises(AttributeError):
        model.meanings = ()


def test_channels_and_goals_copy_their_arguments():
    def make_parts():
        swap = {"x": {"x": "2/3", "y": "1/3"}, "y": {"y": 1}}
        return [swap, ["x"], {"meaning": {1: 0, 2: 0, 3: 1}}, {1: 1, 2: 0, 3: 2}, ["meaning"]]

    def make_options(swap, words, about, utilities, names):
        noise = rsa.per_slot(swap, rsa.confusion("1/5", heard_as=words).stressed(words))
        goal = rsa.informative(about) + rsa.expected(utilities) + rsa.informative(names)
        return {"lexicon": {("x", "y"): [1, 2], ("y", "x"): [2, 3]}, "noise": noise, "goal": goal}

    given = make_parts()
    retained_options = make_options(*given)
    clear_recursively(given)
    fresh_options = make_options(*make_parts())
    assert str(rsa.Model(**retained_options).speaker(1).evalf()) == str(
        rsa.Model(**fresh_options).speaker(1).evalf()
    )


def test_complement_of_probability_near_one_is_accurate():
    listener = rsa.Model(SCALAR_LEXICON, alpha=2).listener(100)
    few, every = (listener.p(meaning, given="some") for meaning in ("few", "every"))
    assert few < 1
    assert (1 - few).evalf() == every.evalf()
    assert (few / (1 - few)).log().evalf() == (-every.log()).evalf()


def test_ties_round_to_even():
    ties = [Rational(eighths, 8) for eighths in (1, 3, 5, -1)]
    rounded = [str((0 * make_implicature() + tie).evalf(2)) for tie in ties]
    assert rounded == ["0.12", "0.38", "0.62", "-0.12"]


def test_formula_with_long_exponent_can_be_lambdified():
    formula = make_implicature(alpha=0.123456, prior={"few": prior, "every": 1}).expr()
    power = 2**0.123456
    assert sympy.lambdify(prior, formula, "math")(1) == pytest.approx((power + 1) / (power + 2))
    constant = sympy.lambdify([], make_implicature(alpha=0.123456).expr(), "math")
    assert constant() == pytest.approx((power + 1) / (power + 2))


def test_exponent_with_1200_digits_supports_evalf_but_not_expr():
    confusion_near_one = rsa.confusion(1 - Rational(1, 10**1200))
    quantity = make_implicature(3, alpha=2, noise=confusion_near_one)
    assert 0 < quantity.evalf() < Rational(1, 10**1199)
    with pytest.raises(rsa.TooLargeError):
        quantity.expr()


def test_radical_is_distributed_if_result_is_shorter():
    bob = papers.ellipsis().speaker(1).p("Bob", given="Bob")
    assert str(bob.expr()) == "9/(16*(3**(1/50) + 9))"


def test_powers_of_one_base_are_merged_and_coefficients_factored():
    formula = sympy.expand((prior + 1) ** 2) * 2**alpha + prior * prior**alpha
    assert (0 * make_implicature() + formula).expr() == (prior + 1) ** 2 * 2**alpha + prior ** (
        alpha + 1
    )


def test_log_of_large_rational_skips_primality_test(monkeypatch):
    tested_numbers = []
    monkeypatch.setattr(
        "sympy.ntheory.primetest.isprime", lambda n: tested_numbers.append(n) or False
    )
    for depth in (5, 6, 7):
        make_implicature(depth, alpha=3, prior={"few": 2, "every": 5}).log().expr()
    assert all(n.p.bit_length() <= 500 for n in map(sympy.Integer, tested_numbers))


def test_float_method_and_pytest_approx():
    assert make_implicature().float() == 0.75
    assert make_implicature(alpha=2) == pytest.approx(5 / 6)
    assert (make_implicature(alpha=2) == pytest.approx(0.8)) is False


def test_max_min_factorial_and_erfc_evaluate():
    value = sympy.Max(prior, 1) + sympy.Min(prior, 1) + sympy.factorial(prior) + sympy.erfc(prior)
    assert float((0 * make_implicature() + value).subs({prior: 3})) == pytest.approx(10 + erfc(3))


def test_format_specs_round_correctly():
    assert f"{make_implicature(alpha=10):.4}" == "0.999"  # 1025/1026
    assert f"{make_implicature(alpha=2):.25f}" == "0." + "8" + "3" * 24
    assert f"{1 - make_implicature(alpha=2000):.3e}" == "8.710e-603"  # 1/(2^2000 + 2)
    assert f"{0 * make_implicature():.2f}" == "0.00"
    tiny_probability = rsa.Model(SCALAR_LEXICON, alpha=2).listener(100).p("every", given="some")
    assert f"{tiny_probability:.2f}" == "0.00"
    assert f"{make_implicature():>5}" == "  3/4"


def test_deeply_nested_number_raises_too_large():  # sympy would take exponential time over it
    with pytest.raises(rsa.TooLargeError, match="steps"):
        make_implicature(10, alpha="1.5", cost={"all": 1}).expr()
