"""The public behaviour of factors, and their errors. The values are derived analytically."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction

import numpy
import pytest
from sympy import E, Interval, Rational, exp, log, oo

import exactrsa as rsa

SOME = {"some": ["few", "every"], "all": ["every"]}
U, M = "utterance", "meaning"
TRUTH = rsa.factor(SOME, U, M)
LITERAL = TRUTH.normalize(M)
HALF = Rational(1, 2)
alpha, w = rsa.positive("alpha"), rsa.rate("w")


def make_row(*values):
    return rsa.factor(dict(enumerate(values)), "x")


def list_entries(factor):
    return list(factor.to_dict().values())


def compute_implicature(rationality=1, **options):
    return rsa.Model(SOME, alpha=rationality, **options).listener(1).p("few", given="some")


def build_listener(rationality):
    return LITERAL.log().softmax(U, alpha=rationality).normalize(M)


# Construction.


def test_dicts_lists_and_functions_give_the_same_factor():
    weights = {"some": {"few": True, "every": "1"}, "all": {"every": 1.0}}
    called = rsa.factor(
        lambda meaning, utterance: meaning in SOME[utterance], utterance=SOME, meaning=SOME["some"]
    )
    expected = {"some": {"few": 1, "every": 1}, "all": {"few": 0, "every": 1}}
    assert TRUTH.to_dict() == rsa.factor(weights, U, M).to_dict() == called.to_dict() == expected


def test_declared_labels_give_the_order_and_the_zeros():
    factor = rsa.factor({"a": 2}, "x", x=["c", "a", "b"])
    assert list(factor.to_dict().items()) == [("c", 0), ("a", 2), ("b", 0)]


def test_factor_copies_its_input_dict():
    weights = {"a": 1}
    factor = rsa.factor(weights, "x")
    weights["a"] = 2
    assert factor.to_dict() == {"a": 1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rsa.factor(SOME), "Name the variables"),
        (lambda: rsa.factor(SOME, U), r"values\['some'\].*not a finite number"),
        (lambda: rsa.factor(SOME, U, M, "z"), "a level for each of"),
        (lambda: rsa.factor(SOME, U, U), "'utterance' is listed twice"),
        (lambda: rsa.factor(SOME, U, M, meaning=["few"]), "Unknown meaning 'every'"),
        (lambda: rsa.factor(SOME, U, M, meening=["few"]), "Did you mean 'meaning'"),
        (lambda: rsa.factor({"a": [1, 0], "b": [0, 1]}, U, M), "rows of a matrix"),
        (lambda: rsa.factor(lambda x: x, "x"), "x has no labels"),
        (lambda: rsa.factor(lambda x: 1 / x, x=[0]), "x = 0 with ZeroDivisionError"),
        (lambda: rsa.factor(lambda x: None, x=[1]), "x = 1 is None"),
        (lambda: TRUTH * rsa.factor({"few": 1, "evry": 2}, M), "'evry'.*Did you mean 'every'"),
        (lambda: TRUTH + rsa.factor({"few": 1}, M), "'every'.*declare them all"),
        (lambda: TRUTH * {"few": 1}, "Make it a factor"),
        (lambda: [1, 2] * TRUTH, "Make it a factor"),
        (lambda: numpy.ones(2) * TRUTH, "Make it a factor"),
        (lambda: TRUTH * "two", "'two'"),
        (lambda: TRUTH * rsa.positive("w") * w, "Two symbols are named 'w'"),
        (lambda: TRUTH.sum("utterence"), "Did you mean 'utterance'"),
        (lambda: TRUTH.at(utterance="Some"), "Did you mean 'some'"),
        (lambda: TRUTH.rename(utterance=M), "'meaning' is listed twice"),
        (lambda: TRUTH.normalize(), "Name the variables"),
        (lambda: TRUTH.normalize(M, otherwise=1), "a factor or 0"),
        (lambda: TRUTH.normalize(M, otherwise=make_row(1, 2)), "Unknown variable 'x'"),
        (lambda: TRUTH.softmax(U, alpha=None), "alpha must be"),
        (lambda: TRUTH.p("few", given="some"), "not a table.*normalize"),
        (lambda: LITERAL.p("some", given="few"), "Check the order"),
        (lambda: LITERAL.p("few", given=["some", "all"]).expr(), "exactly one utterance"),
        (lambda: TRUTH.normalize(M, U).p("few"), "say which one 'few' belongs to"),
        (lambda: make_row(2, -1).normalize("x").p(0).expr(), "x = 1 is negative"),
    ],
)
def test_invalid_input_raises_descriptive_error(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call()


@pytest.mark.parametrize("use", [bool, lambda f: f == 0, lambda f: f != f * 1.5, lambda f: f > 0])
def test_comparing_factors_raises_type_error(use):
    with pytest.raises(TypeError, match="entries"):
        use(TRUTH)


def test_factor_is_hashable():
    assert {TRUTH: 1, LITERAL: 2}[LITERAL] == 2


# Operations.


def test_variables_and_labels_are_matched_by_name():
    other = rsa.factor({"every": {"all": 5, "some": 3}, "few": {"some": 2}}, M, U)
    expected = {"some": {"few": 3, "every": 4}, "all": {"few": 0, "every": 6}}
    assert (TRUTH + other).to_dict() == expected


@pytest.mark.parametrize(
    "half", [0.5, "1/2", Fraction(1, 2), HALF, numpy.float64(0.5), LITERAL.p("few", given="some")]
)
def test_scalar_is_accepted_as_either_operand(half):
    f = make_row(1, 4)
    assert list_entries(f + half) == list_entries(half + f) == [3 * HALF, 9 * HALF]
    assert list_entries(f - half) == list_entries(-(half - f)) == [HALF, 7 * HALF]
    assert list_entries(f * half) == list_entries(half * f) == [HALF, 2]
    assert list_entries(f / half) == list_entries(1 / (half / f)) == [2, 8]
    assert (list_entries(f**half), list_entries(half**f)) == ([1, 2], [HALF, HALF**4])


def test_without_variables_a_factor_is_a_quantity():
    for quantity in (TRUTH.sum(U, M), (3 * TRUTH).at(utterance="all", meaning="every")):
        assert isinstance(quantity, rsa.Quantity) and quantity.expr() == 3


def test_two_names_can_be_swapped():
    assert TRUTH.rename(utterance=M, meaning=U).at(meaning="all", utterance="few").expr() == 0


def test_arithmetic_keeps_the_layout_of_a_table():
    doubled = {"few": {"some": 2, "all": 0}, "every": {"some": 1, "all": 1}}
    assert (2 * TRUTH.normalize(U)).to_dict() == doubled


def test_models_tables_are_factors():
    model = rsa.Model(SOME)
    mixture = w * model.listener(1) + (1 - w) * model.listener(0)
    assert mixture.normalize(M).p("few", given="some") == HALF + w / 4


def test_normalising_conditions_a_joint_listener():
    lexicons = {"weak": SOME, "strong": SOME | {"some": ["few"]}}
    joint = rsa.uncertain(lambda x: rsa.Model(lexicons[x]), x=list(lexicons)).listener(1)
    assert joint.normalize(M).p("few", given={U: "some", "x": "weak"}) == Rational(3, 4)
    assert (joint.marginal(M) * 7).at(utterance="some", meaning="few") == 6


def test_table_of_limits_is_a_factor():
    assert list_entries(2 * build_listener(alpha).limit(alpha, oo).at(utterance="some")) == [2, 0]


def test_best_response_shares_exact_ties():
    utility = make_row(log(6), log(2) + log(3), log(6) - Rational(1, 10**60))
    assert utility.softmax("x", alpha=oo).to_dict() == {(): {0: HALF, 1: HALF, 2: 0}}


def test_parameter_dependent_best_response_is_undecided():
    best = make_row(w, HALF).softmax("x", alpha=oo).p(0)
    with pytest.raises(rsa.UndecidedError, match="depends on w"):
        best.expr()
    assert [best.subs(w, at).expr() for at in (0.25, 0.5, 0.75)] == [0, HALF, 1]


# Zeros and infinities.


def test_logarithm_of_zero_is_negative_infinity():
    f = make_row(0, E)
    assert (list_entries(f.log()), list_entries(-f.log())) == ([-oo, 1], [oo, -1])
    assert list_entries(f.log().exp()) == list_entries(f * f.log()) == [0, E]
    assert list_entries(f.log() - f.log()) == [None, 0]


def test_only_zero_absorbs_undefined_entries():
    undefined = 1 / make_row(0, 0)
    assert list_entries(make_row(0, 1) * undefined) == [0, None]
    assert (
        list_entries(make_row(0, 1) / make_row(0, 0)) == list_entries(undefined + 1) == [None, None]
    )
    with pytest.raises(rsa.UndefinedError, match="divides by 0 for x = 1"):
        (1 / make_row(1, 0)).sum("x").expr()


def test_row_without_mass_is_undefined_or_uses_otherwise():
    truth = rsa.factor(SOME | {"none": []}, U, M)
    with pytest.raises(rsa.UndefinedError, match="utterance = 'none' has no mass"):
        truth.normalize(M).p("few", given="none").expr()
    assert truth.normalize(M).p("few", given="some") == HALF
    assert truth.normalize(M, otherwise=0).p("few", given="none") == 0
    filled = truth.normalize(M, otherwise=rsa.factor({"few": 1, "every": 3}, M))
    assert [filled.p("few", given=u).expr() for u in ("some", "none")] == [HALF, Rational(1, 4)]


@pytest.mark.parametrize(
    "zero",
    [
        LITERAL.p("few", given="all"),
        compute_implicature() - "3/4",
        (compute_implicature() * w).subs(w, 0),
    ],
    ids=["impossible", "cancelled", "substituted"],
)
def test_quantities_follow_factor_rules_for_zero_and_infinity(zero):
    impossible = LITERAL.p("few", given="all")
    for product in (zero * zero.log(), zero * impossible.log(), zero * (1 / impossible)):
        assert product.expr() == 0 and float(product) == 0
    assert zero.log().exp().expr() == 0
    for undefined in (zero.log(), zero / zero, impossible.log() - impossible.log()):
        with pytest.raises(rsa.UndefinedError):
            undefined.expr()


def test_infinite_quantity_is_an_entry():
    assert make_row(LITERAL.p("few", given="all").log(), 0).softmax("x").p(1) == 1


def test_substitution_detects_new_zeros():
    f = make_row(w, 1 - w)
    assert (f * f.log()).sum("x").subs(w, 0).expr() == 0
    with pytest.raises(rsa.UndefinedError, match="value given to w"):
        make_row(w, w).normalize("x").p(0).subs(w, 0).expr()


@pytest.mark.parametrize("weights", [make_row(1 - 2 * w, w), 1 - 2 * make_row(w, w / 4)])
def test_symbolic_weight_restricts_the_domain(weights):
    p = weights.normalize("x").p(0)
    assert rsa.solve(p < 1, w) == Interval.open(0, HALF)
    assert p.subs(w, HALF).expr() == 0
    with pytest.raises(rsa.ModelError, match="negative"):
        p.subs(w, 0.7).expr()
    with pytest.raises(rsa.ModelError, match=r"1 - 2\*w"):
        rsa.prove(p < 1, where={w: (0.25, 0.75)})


# Table features on user-defined factors.


def test_custom_table_supports_symbolic_analysis():
    p = build_listener(alpha).p("few", given="some")
    assert p == (2**alpha + 1) / (2**alpha + 2)
    assert p.limit(alpha, oo) == 1
    assert p.diff(alpha).subs(alpha, 1) == log(2) / 8
    assert p.series(alpha, 0, 2).removeO().expand() == Rational(2, 3) + alpha * log(2) / 9
    assert rsa.solve(p > "9/10", alpha) == Interval.open(3, oo)
    values = {alpha: 2}
    for symbol, formula in p.steps():
        values[symbol] = formula.subs(values)
    assert values[symbol] == Rational(5, 6)


def test_custom_table_can_be_fitted():
    model = rsa.Model(SOME)
    mixture = (w * model.listener(1) + (1 - w) * model.listener(0)).normalize(M)
    fit = rsa.fit(mixture, {"some": {"few": 60, "every": 40}})
    assert float(mixture.p("few", given="some").subs(fit.point)) == pytest.approx(0.6)


def test_custom_quantity_can_be_swept_in_a_process_pool():
    total = (TRUTH * build_listener(alpha).p("few", given="some")).sum(U, M)
    with ProcessPoolExecutor(1) as pool:
        records = rsa.sweep(total, {alpha: [1, 2]}, executor=pool)
    assert [record["value"] for record in records] == [2.25, 2.5]


def test_custom_table_can_be_pickled_printed_and_plotted():
    table = pickle.loads(pickle.dumps(build_listener(alpha))).subs(alpha, 2)
    assert "5/6" in str(table) and r"\frac{5}{6}" in table.latex()
    assert "every" in table._repr_html_()
    assert rsa.plot.heatmap(table).get_ylabel() == U


# Quantities and functions as a model's inputs.


@pytest.mark.parametrize(
    "options",
    [
        lambda x: {"rationality": x},
        lambda x: {"prior": {"few": x, "every": 1}},
        lambda x: {"cost": {"all": x}},
        lambda x: {"speaker_bias": {"all": x, "some": 1}},
        lambda x: {"noise": rsa.confusion(1 - x)},
        lambda x: {"noise": rsa.word_noise(deletion=1 - x)},
        lambda x: {"noise": {"some": {"some": x, "all": 1 - x}, "all": {"all": 1}}},
        lambda x: {"goal": x * rsa.informative() + rsa.expected({"few": 0, "every": x}) * x},
        lambda x: {"levels": {1: {"alpha": x}}},
    ],
)
def test_quantity_is_a_value_in_a_model(options):
    expected = compute_implicature(**options(Rational(3, 4))).evalf(30)
    assert compute_implicature(**options(compute_implicature())).evalf(30) == expected
    assert (
        compute_implicature(**options(compute_implicature(alpha))).subs(alpha, 1).evalf(30)
        == expected
    )


def test_quantity_is_a_value_in_subs_limits_and_ranges():
    p, one = compute_implicature(alpha), compute_implicature() * 4 / 3
    assert p.subs(alpha, one).expr() == p.limit(alpha, one) == Rational(3, 4)
    assert rsa.prove(p > "3/4", where={alpha: (one, oo)}).holds


def test_model_accepts_functions_for_lexicon_prior_and_cost():
    model = rsa.Model(
        lambda utterance, count: count >= utterance,
        utterances=[1, 2],
        meanings=[1, 2],
        prior=lambda count: count,
        cost=lambda utterance: utterance,
    )
    assert model.speaker(1).p(1, given=2) == 2 / (2 + 3 * exp(-1))


# Idioms from NumPy and sympy.


@pytest.mark.parametrize(
    "values, labels",
    [([1, 0], [True, False]), ([1, 2, 3], [1, 2, 3]), (numpy.array([0.2, 0.8]), ["a", "b"])],
)
def test_vector_is_not_read_as_a_list_of_labels(values, labels):
    with pytest.raises(rsa.ModelError, match=r"dict\(zip"):
        rsa.factor(values, x=labels)
    assert list_entries(rsa.factor([1, 3], x=[1, 2, 3])) == [1, 0, 1]


@pytest.mark.parametrize("value", [LITERAL, build_listener(alpha).p("few", given="some")])
def test_sympy_function_error_suggests_the_method(value):
    with pytest.raises(ValueError, match=r"its own \.log\(\)"):
        log(value)


def test_positional_rationality_is_rejected():
    with pytest.raises(rsa.ModelError, match="rationality by name"):
        LITERAL.log().softmax(U, alpha)


def test_error_quotes_exception_from_entry_function():
    with pytest.raises(rsa.ModelError, match="x = 0.5 with TypeError: cannot determine truth"):
        rsa.factor(lambda x: 1 if x > w else 0, x=[0.5])


def test_equations_are_included_verbatim_in_a_document():
    equations = build_listener(alpha).equations()
    assert equations in rsa.Document("Agents").add(equations).latex()


def test_sum_over_no_variable_is_refused():
    with pytest.raises(rsa.ModelError, match="Name the variables to sum over"):
        TRUTH / TRUTH.sum()
    assert TRUTH.sum(*TRUTH.variables).expr() == 3
