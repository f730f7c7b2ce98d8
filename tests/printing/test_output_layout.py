"""The layout of steps, long formulas and tables follows typographic convention."""

import re
from random import Random

import pytest
import sympy
from random_models import from_steps
from sympy import Rational, exp

import exactrsa as rsa
from exactrsa.printing.notation import Notation
from exactrsa.printing.panels import partition_columns
from exactrsa.printing.plain_text import format_expression_text
from exactrsa.printing.subexpressions import abbreviate_subexpressions

alpha, c, d, k = map(rsa.positive, ["alpha", "c", "d", "k"])
p, eps = rsa.rate("p"), rsa.rate("epsilon")
SOME = {"some": ["few", "every"], "all": ["every"]}
TRIO = {"A": ["a", "ab"], "AB": ["ab"], "AnB": ["a"]}
VALUES = {alpha: Rational(5, 2), c: 1, d: 2, k: 3, p: Rational(1, 3), eps: Rational(1, 9)}


def compute_exhaustive_reading():
    model = rsa.Model(TRIO, alpha=alpha, prior={"a": 1 - p, "ab": p}, cost={"AB": c, "AnB": d})
    return model.listener(1).p("ab", given="A")


def build_scale_model(size):
    prior = dict(enumerate(sympy.symbols(f"p:{size}", positive=True)))
    return rsa.Model({w: list(range(w, size)) for w in range(size)}, prior=prior, alpha=alpha)


def assert_steps_equal(steps, quantity):
    values = {symbol: VALUES[symbol] for symbol in quantity.parameters.values()}
    assert float(from_steps(steps, values)) == pytest.approx(float(quantity.subs(values)), 1e-12)


def test_steps_inline_normalizer_and_literal_listener():
    steps = {str(symbol): formula for symbol, formula in compute_exhaustive_reading().steps()}
    assert steps.keys() == {"S_1(A | a)", "S_1(A | ab)", "L_1(ab | A)"}
    assert steps["S_1(A | ab)"] == 1 / (1 + (p * exp(c)) ** -alpha)


def test_symmetric_entries_share_a_step():
    listener = rsa.papers.two_places(epsilon=eps).listener(1)
    heard = {"utterance": ("Mary", "Bill"), "prosody": "X"}
    quantity = listener.p({"observation": ("Mary", "Bill")}, given=heard)
    steps = quantity.steps()
    assert len({formula for _, formula in steps}) == len(steps) < 35
    assert_steps_equal(steps, quantity)


def test_unconditional_distribution_has_no_conditioning_bar():
    steps = rsa.papers.bet(alpha=alpha).p("red").steps()
    assert str(steps[-1].symbol) == "P(red)" and r"P(\text{red}) &=" in steps.latex()


def test_steps_apply_user_abbreviations():
    x, quantity = sympy.Symbol("x"), compute_exhaustive_reading()
    steps = quantity.steps({x: p * exp(c), "q": 1 - p, "unused": 2**alpha, "other": eps})
    assert [str(symbol) for symbol, _ in steps[:2]] == ["x", "q"] and len(steps) == 5
    assert 1 / (1 + x**-alpha) in dict(steps).values()
    assert not any(formula.has(1 - p) for _, formula in steps[2:])
    assert_steps_equal(steps, quantity)


def test_quantity_can_be_abbreviated():
    model = rsa.Model(SOME, alpha=alpha)
    steps = (
        model.listener(1)
        .p("few", given="some")
        .steps({"s": model.speaker(1).p("some", given="every")})
    )
    assert str(steps) == "s = 1/(2**alpha + 1)\nL_1(few | some) = 1/(s + 1)"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"p": 1 - p}, "'p' is taken"),
        ({"x": "1 - p"}, "Give a sympy expression"),
        ({rsa.positive("x"): c - d}, "assumes more"),
        ([p], "abbreviations"),
    ],
)
def test_invalid_abbreviation_raises_model_error(given, message):
    with pytest.raises(rsa.ModelError, match=message):
        compute_exhaustive_reading().steps(given)


def test_formula_accepts_mixed_float_and_rational_substitution():
    formula = rsa.papers.ellipsis(alpha, eps, c).speaker(1).p("Bob", given="Bob").expr()
    expected = 1 / ((1 + exp(-1.25)) ** 4 * (1 + 3 ** (2.5 * (1 / 9 - 1)) * exp(1.25)))
    assert float(formula.xreplace(VALUES | {c: 0.5})) == pytest.approx(float(expected))


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        (1 - p + p * k, "1 - p + k*p"),
        (k - eps, "k - epsilon"),
        (1 - p - eps, "1 - epsilon - p"),
        (2**alpha + 1, "2**alpha + 1"),
    ],
)
def test_terms_use_conventional_order(formula, text):
    assert format_expression_text(formula) == text
    assert rsa.latex(formula).count("$- ") == 0


def test_constant_one_precedes_compound_term():
    assert rsa.latex(1 / (1 + (p / k) ** alpha)).startswith(r"$\frac{1}{1 + ")


def test_wide_formula_gets_where_clause():
    quantity = build_scale_model(6).listener(1).p(0, given=0)
    main, definitions = quantity.latex(name="x", label="eq:x").split("\nwhere\n")
    assert r"\label{eq:x}" in main and "A &=" in definitions
    assert "where" not in quantity.latex(display=False) + compute_exhaustive_reading().latex()


def test_expanding_abbreviations_restores_formula():
    formula = build_scale_model(6).listener(1).p(2, given=1).expr() * rsa.positive("A")
    abbreviated, definitions = abbreviate_subexpressions(formula, Notation(), 25)
    assert definitions and "A" not in map(str, definitions)
    for _ in definitions:
        abbreviated = abbreviated.xreplace(definitions)
    point = {symbol: n + 2 for n, symbol in enumerate(sorted(formula.free_symbols, key=str))}
    assert abbreviated.xreplace(point) == formula.xreplace(point)


@pytest.mark.parametrize("options", [{}, {"display": False}, {"width": 18}])
def test_piecewise_always_uses_cases_environment(options):
    long_sum = sum(alpha**n / (n + p) for n in range(12))
    cases = sympy.Piecewise((1 / long_sum, alpha > 1), (0, long_sum > 2), (1, True), evaluate=False)
    assert rsa.latex(cases, **options).count(r"\begin{cases}") == 1


def test_decimals_round_to_fixed_point():
    latex = rsa.Model(SOME).listener(1).latex(decimals=3)
    assert r"some & $0.750$ & $0.250$" in latex and r"all & $0.000$ & $1.000$" in latex
    assert r"some & $0.8$ & $0.2$" in rsa.Model(SOME).listener(1).latex(decimals=1)  # ties to even
    assert r"$1.00$ & $0.00$" in rsa.Model(SOME, alpha=2000).listener(2).latex(decimals=2)
    rows = [
        {
            "n": 1,
            "x": -12.346,
            "y": sympy.Float("0.123456"),
            "z": compute_exhaustive_reading() * 0 + 1,
        }
    ]
    assert r"$1$ & $-12.35$ & $0.12$ & $1.00$" in rsa.latex(rows, decimals=2)


@pytest.mark.parametrize(
    "options", [{"decimals": -1}, {"decimals": "2"}, {"decimals": 2, "digits": 2}]
)
def test_invalid_decimals_raises_model_error(options):
    with pytest.raises(rsa.ModelError, match="decimals"):
        rsa.Model(SOME).listener(1).latex(**options)


def test_panels_fit_and_have_no_isolated_column():
    random = Random(0)
    for count in range(2, 40):
        widths = [random.uniform(2, 10) for _ in range(count)]
        panels = [widths[column_slice] for column_slice in partition_columns(widths, 30)]
        assert sum(panels, []) == widths
        assert all(len(panel) > 1 and sum(panel) <= 30 for panel in panels)


@pytest.mark.parametrize("width", [24, 32, 45])
def test_table_of_wide_formulas_has_no_isolated_column(width):
    column_specs = re.findall(
        r"tabular\}\{(\w+)\}", build_scale_model(3).speaker(1).latex(width=width)
    )
    assert min(map(len, column_specs)) > 2


def test_long_labels_are_abbreviated_in_legend():
    table = rsa.uncertain(rsa.Model, lexicon=rsa.refinements(SOME)).listener(1).marginal("lexicon")
    assert "lexicon 1 & lexicon 2 & lexicon 3" in table.latex()
    assert r"lexicon 2: \{some: (few), all: (every)\}" in table.latex()
    for text in (str(table), table._repr_html_()):
        assert "lexicon 2: {some: (few), all: (every)}" in text


def test_unnormalized_factor_has_no_conditioning_bar():
    utility = rsa.factor(SOME, "utterance", "meaning").log()
    assert str(utility).startswith("f(utterance, meaning)\n") and "-oo" in str(utility)
    assert r"f(\text{utterance}, \text{meaning})" in rsa.latex(utility)
    assert r"$-\infty$" in rsa.latex(utility) and str(rsa.factor(3)).endswith("3")


DEPTH = sympy.Symbol("n", integer=True)


@pytest.mark.parametrize("options", [{}, {"noise": rsa.confusion(eps)}])
def test_steps_at_symbolic_depth_define_recurrence(options):
    model = rsa.Model(SOME, alpha=alpha, **options)
    steps = model.listener(DEPTH).p("few", given="some").steps()
    entries = {name: symbol for symbol, name in steps.names.items() if name.outcome}
    unknowns = [name for name in entries if name.depth == DEPTH - 1]
    level = {entries[name]: dict(steps)[entries[name._replace(depth=0)]] for name in unknowns}
    for _ in range(3):
        known = {symbol: value.xreplace(VALUES) for symbol, value in level.items()} | VALUES
        for symbol, formula in steps:
            known[symbol] = formula.xreplace(known).evalf(30)
        level = {entries[name]: known[entries[name._replace(depth=DEPTH)]] for name in unknowns}
    values = {symbol: VALUES[symbol] for symbol in model.parameters.values()}
    expected = float(model.subs(values).listener(3).p("few", given="some"))
    assert float(known[steps[-1].symbol]) == pytest.approx(expected)


def test_symbolic_depth_is_typeset():
    model = rsa.Model(SOME, alpha=alpha)
    speaker = model.speaker(DEPTH).p("some", given="every")
    assert r"L_{t - 1}(\text{every} \mid \text{some})" in speaker.latex(symbols={DEPTH: "t"})
    assert speaker.steps()[-1].expr.name == "S_n(some | every)"
    assert r"\langle 1 \rangle &= L_{n}(" in model.listener(DEPTH).latex()
    assert str(rsa.Model(SOME).listener(DEPTH + 1)).startswith("L(n + 1)(meaning")


def test_infinite_depth_is_printed_numerically():
    table = rsa.papers.scalar_stress().listener(sympy.oo)
    assert str(table).startswith("L∞(") and "≈0.997401" in str(table)
    assert r"L_{\infty}" in table.latex()
    half = rsa.Model(SOME, alpha=Rational(1, 2)).listener(DEPTH)
    assert half.p("few", given="some").limit(DEPTH, sympy.oo) == Rational(3, 4)
    assert half.limit(DEPTH, sympy.oo).p("few", given="some").expr() == Rational(3, 4)


def test_logical_connectives_are_printed_as_words():
    claim = rsa.Model(SOME, alpha=alpha).speaker(1).p("all", given="every") > p
    latex = rsa.latex(((alpha > 1) & (p < eps)) | (k > 2), name=claim, width=80)
    assert re.search(r"S_\{1\}.*if and only if.*\\left\(.* and .*\\right\).* or .*k > 2", latex)


def test_polynomial_with_leading_constant_has_ascending_degree():
    x = sympy.Symbol("x")
    assert rsa.latex(x**3 + 7 * x**2 - 5 * x + 3) == "$3 - 5 x + 7 x^{2} + x^{3}$"


def test_difference_is_negated_to_avoid_leading_minus():
    eps, k = rsa.rate("e"), rsa.positive("k")
    listener = rsa.papers.scalar_stress(2, eps, k).listener(0)
    heard = {"utterance": "passed", "prosody": "stressed"}
    latex = listener.p({"observation": "only passed"}, given=heard).latex(display=False)
    assert latex == r"$\frac{2 \left(k - e\right)}{3 \left(2 k - e\right)}$"


def test_absolute_value_symbol_needs_no_parentheses():
    assert rsa.latex(sympy.Symbol("w") ** 2, symbols={"w": "|w|"}) == "$|w|^{2}$"
