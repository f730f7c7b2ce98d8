"""The generated LaTeX source. test_latex_compilation.py checks that it compiles and fits."""

import re
from fractions import Fraction

import pytest
import sympy
from flint import fmpz

import exactrsa as rsa

alpha, epsilon = rsa.positive("alpha"), rsa.rate("epsilon")
SCALAR = {"some": ["few", "every"], "all": ["every"]}


def compute_p_few(depth=1, **options):
    return rsa.Model(SCALAR, **options).listener(depth).p("few", given="some")


def list_equations(model):
    """Return the lines of a model's definition, without spacing."""
    latex = model.latex(legend=False, width=200)
    return [re.sub(r"\\,|\\\\$|[ &]", "", line) for line in latex.splitlines()[2:-2]]


def test_short_quantity_is_inline_and_labelled_quantity_is_numbered():
    assert compute_p_few().latex() == r"$\frac{3}{4}$"
    assert compute_p_few().latex(digits=3, name="p") == r"$p \approx 0.750$"
    assert compute_p_few(alpha=alpha).latex(label="eq:few", symbols={alpha: "λ"}).splitlines() == [
        r"\begin{equation}",
        r"\frac{2^{\lambda} + 1}{2^{\lambda} + 2}\label{eq:few}",
        r"\end{equation}",
    ]


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("that", r"\mathit{that}"),
        ("p_local", r"p_{\mathrm{local}}"),
        ("ε", r"\varepsilon"),
        ("lambda", r"\lambda"),
        ("n1", "n_{1}"),
        ("a%b", r"\text{a\%b}"),
    ],
)
def test_parameter_name_is_converted_to_symbol(name, latex):
    assert rsa.latex(rsa.real(name)) == f"${latex}$"


@pytest.mark.parametrize(
    ("symbol", "product", "square"),
    [
        ("1-p", r"\left(1-p\right)", r"\left(1-p\right)"),
        ("p/q", r"\left(p/q\right)", r"\left(p/q\right)"),
        (r"\log p", r"\left(\log p\right)", r"\left(\log p\right)"),
        ("pq", "pq", r"\left(pq\right)"),
        (r"\hat p_{n-1}", r"\hat p_{n-1}", r"\hat p_{n-1}"),
        ("P(a, b)", "P(a, b)", "P(a, b)"),
        (r"\frac{1}{3}", r"\cdot \frac{1}{3}", r"\left(\frac{1}{3}\right)"),
        (r"\left(1-p\right)^3", r"\left(1-p\right)^3", r"\left(\left(1-p\right)^3\right)"),
    ],
)
def test_compound_symbol_is_parenthesized(symbol, product, square):
    assert rsa.latex(2 * alpha, symbols={alpha: symbol}) == f"$2 {product}$"
    assert rsa.latex(alpha**2, symbols={alpha: symbol}) == f"${square}^{{2}}$"


@pytest.mark.parametrize("name", ["L", "S", "P", "max", "value", "alpha", "relax", "toprule"])
def test_macros_rejects_reserved_command_name(name):
    with pytest.raises(rsa.ModelError, match="already has"):
        rsa.macros({name: 1})


def test_multiletter_factors_are_separated_by_space():
    assert rsa.latex(rsa.real("cost") * rsa.real("eps")) == r"$\mathit{cost} \, \mathit{eps}$"


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("S1(x | 50%)", r"S_{1}(x \mid \text{50\%})"),
        ("the gap (at most)", r"\text{the gap (at most)}"),
        (r"\hat p", r"\hat p"),
        ("$ab$", "ab"),
        (alpha, r"\alpha"),
    ],
)
def test_name_accepts_plain_text_or_latex(name, latex):
    assert rsa.latex(1, name=name, display=False) == f"${latex} = 1$"


def test_numbers_beyond_int_digit_limit_are_typeset():
    digits = str(fmpz(7) ** 6000)
    latex = rsa.latex(sympy.Integer(7**6000) ** alpha + 1)
    assert digits in re.sub(r"\\hookrightarrow|\\qquad|[\s\\&{}]", "", latex)
    small_float = sympy.Float("2.4", 40) * sympy.Float(10, 40) ** -5212820024988156067896317475
    latex = rsa.latex(small_float.evalf(2), display=False)
    assert latex == r"$2.4 \times 10^{-5212820024988156067896317475}$"


@pytest.mark.parametrize(
    ("expr", "latex"),
    [
        (-(alpha + 1) * epsilon, r"\epsilon \left(- \alpha - 1\right)"),
        (
            -3 * 2**alpha / (2 * (alpha + 1) ** 2),
            r"- \frac{3 \cdot 2^{\alpha}}{2 \left(\alpha + 1\right)^{2}}",
        ),
        (epsilon * (alpha + 1) ** -alpha, r"\frac{\epsilon}{\left(\alpha + 1\right)^{\alpha}}"),
        (1 / (alpha + 1), r"\frac{1}{\alpha + 1}"),
        (sympy.root(alpha, 1000), r"\alpha^{\frac{1}{1000}}"),
        (-0.5 * alpha, r"- 0.500000000000000 \alpha"),
        (sympy.Float("1e-20", 2) ** alpha, r"\left(1.0 \times 10^{-20}\right)^{\alpha}"),
    ],
)
def test_products_and_powers_are_formatted(expr, latex):
    assert rsa.latex(expr) == f"${latex}$"


def test_printing_does_not_expand_powers():
    exponent = (alpha + 1) ** 10**20 - epsilon
    assert "^{100000000000000000000}" in rsa.latex(epsilon * 2**exponent)


def test_digits_do_not_exceed_input_precision():
    assert rsa.latex(compute_p_few().evalf(3), digits=9) == "$0.750$"
    assert rsa.latex(0.1, digits=30) == "$0.1$"
    assert rsa.latex(sympy.log(2), digits=4) == "$0.6931$"


def test_piecewise_sets_and_series_are_formatted():
    cases = sympy.Piecewise((1, alpha < 1), (0, True))
    assert r"1 & \text{if }\alpha < 1 \\ 0 & \text{otherwise}" in rsa.latex(cases)
    solution = rsa.solve(compute_p_few(alpha=alpha) >= Fraction(5, 6), alpha)
    assert rsa.latex(solution, name=alpha) == r"$\alpha \in \left[2, \infty\right)$"
    assert r"O\left(\epsilon^{2}\right)" in rsa.latex(1 + epsilon + sympy.O(epsilon**2))


def test_steps_use_agent_names():
    latex = compute_p_few(alpha=alpha).steps().latex(width=60)
    assert r"S_{1}(\text{some} \mid \text{every}) &= \frac{1}{2^{\alpha} + 1}" in latex
    derivative = compute_p_few(alpha=alpha).diff(alpha).steps().latex(width=60)
    assert r"\frac{\partial L_{1}(\text{few} \mid \text{some})}{\partial \alpha} &=" in derivative


def test_steps_of_two_models_get_distinct_names():
    latex = (
        (compute_p_few(alpha=alpha) - compute_p_few(alpha=2 * alpha))
        .steps()
        .latex(name="d", width=80)
    )
    names = re.findall(r"^(.*) &=", latex, re.MULTILINE)
    assert len(names) == len(set(names)) and names[-1] == "d"


def test_last_step_of_marginal_has_its_name():
    listener = rsa.papers.scalar_stress(alpha).listener(1)
    latex = listener.p("passed", given={"utterance": "passed", "prosody": "plain"}).steps().latex()
    assert r"L_{1}(\text{passed} \mid \text{passed}, \text{plain})" in latex


def test_large_formula_falls_back_to_steps():
    p = compute_p_few(3, alpha=alpha, noise=rsa.confusion(epsilon))
    assert p.latex() == p.steps().latex()


def test_wide_exponent_does_not_split_its_base():
    exponent = sum(alpha**n for n in range(30))
    assert r"12345678901234\mathbin{\hat{\ }}" in rsa.latex(12345678901234**exponent)


def test_table_uses_booktabs():
    latex = rsa.Model(SCALAR).listener(1).latex(digits=2, caption="50% & up", label="tab:a")
    assert r"\caption{50\% \& up}\label{tab:a}" in latex
    assert (
        "\\toprule\nutterance & few & every \\\\\n\\midrule\nsome & $0.75$ & $0.25$ \\\\" in latex
    )


def test_undefined_row_is_marked():
    latex = rsa.Model(SCALAR, fragments=["um"]).listener(1).latex()
    assert "um & --- & ---" in latex and "undefined" in latex


def test_large_cells_are_defined_by_steps():
    latex = rsa.Model(SCALAR, alpha=alpha, noise=rsa.confusion(epsilon)).listener(3).latex(width=80)
    assert r"some & $\langle 1 \rangle$ & $\langle 2 \rangle$" in latex
    assert r"\langle 2 \rangle &= L_{3}(\text{every} \mid \text{some})" in latex
    assert "---" not in latex and "too large" not in latex


def test_wide_table_keeps_every_column():
    latex = rsa.Model({"u": [f"m{n}x" for n in range(40)]}).listener(0).latex()
    assert set(re.findall(r"m(\d+)x", latex)) == set(map(str, range(40)))
    assert latex.count(r"\frac{1}{40}") == 40


def test_records_are_formatted_as_table():
    rows = [{"alpha": 1, "note": "a&b", "p": compute_p_few()}, {"alpha": 2, "p": float("nan")}]
    latex = rsa.latex(rows, digits=2)
    assert r"$\alpha$ & note & $p$" in latex
    assert r"$1$ & a\&b & $0.75$" in latex and "$2$ & --- & ---" in latex


def test_claims_and_verdicts_are_formatted():
    p = compute_p_few(alpha=alpha)
    assert r"For all $\alpha > 0$, $p > 0$." in rsa.latex(p > 0, name="$p > 0$")
    assert r"fails at the counterexample $\alpha = " in rsa.prove(p > 1).latex()


def test_default_model_equations_omit_unused_factors():
    assert list_equations(rsa.Model(SCALAR)) == [
        r"L_{0}(m\midu)\propto[\![u]\!](m)",
        r"U_{n}(u;m)=\logL_{n-1}(m\midu)",
        r"S_{n}(u\midm)\propto\exp\left(U_{n}(u;m)\right)",
        r"L_{n}(m\midu)\proptoS_{n}(u\midm)",
    ]


def test_full_model_equations_match_paper():  # Bergen & Goodman (2015), eqs. 9 and 10
    model = rsa.Model(
        SCALAR,
        alpha=alpha,
        prior={"few": 2, "every": 1},
        utterance_prior={"some": 2, "all": 1},
        cost={"all": 1},
        prosody={"plain": rsa.confusion(epsilon), "loud": rsa.confusion(epsilon / 2)},
        prosody_cost={"loud": 1},
        observations={"sure": {"few": "1/2"}, "unsure": {"few": "1/2", "every": 1}},
    )
    assert list_equations(model) == [
        r"L_{0}(m,o\midv,s)\proptoP(m)P(o\midm)\sum_{u}N(v\midu,s)P(u)[\![u]\!](m)",
        r"U_{n}(u,s;o)=\sum_{v}N(v\midu,s)\sum_{m}P(m\mido)\logL_{n-1}(m,o\midv,s)-c(u)-c(s)",
        r"S_{n}(u,s\mido)\propto\exp\left(\alphaU_{n}(u,s;o)\right)",
        r"L_{n}(m,o\midv,s)\proptoP(m)P(o\midm)\sum_{u}N(v\midu,s)S_{n}(u,s\mido)",
    ]


def test_equations_include_goal_question_bias_and_level_overrides():
    model = rsa.Model(
        SCALAR,
        question=lambda meaning: meaning == "few",
        goal=rsa.informative() - 2 * rsa.expected({"few": 1, "every": 0}),
        speaker_bias={"some": 2, "all": 1},
        levels={3: {"alpha": 4}},
    )
    assert list_equations(model)[1:4] == [
        r"U_{n}(u;m)=\sum_{a}Q_{1}(a\midm)\log\sum_{m'}Q_{1}(a\midm')L_{n-1}(m'\midu)"
        r"-2\sum_{m'}L_{n-1}(m'\midu)V_{2}(m')",
        r"S_{n}(u\midm)\proptob(u)\exp\left(U_{n}(u;m)\right)\quad(1\leqn\leq2)",
        r"S_{n}(u\midm)\proptob(u)\exp\left(4U_{n}(u;m)\right)\quad(n\geq3)",
    ]


def test_latent_variables_index_dependent_factors():
    def build_model(theta, beta):
        return rsa.Model({"tall": range(theta, 4), "": [1, 2, 3]}, alpha=beta, meanings=[1, 2, 3])

    assert list_equations(rsa.uncertain(build_model, theta={2: 1, 3: 2}, beta=[1, 2]))[:5] == [
        r"L_{0}(m\midu,\theta,\beta)\propto[\![u]\!]_{\theta}(m)",
        r"U_{1}(u;m,\theta,\beta)=\logL_{0}(m\midu,\theta,\beta)",
        r"S_{1}(u\midm,\theta,\beta)\propto\exp\left(\betaU_{1}(u;m,\theta,\beta)\right)",
        r"L_{1}(m,\theta,\beta\midu)\proptoP(\theta)S_{1}(u\midm,\theta,\beta)",
        r"U_{n}(u;m,\theta,\beta)=\log\sum_{\theta',\beta'}L_{n-1}(m,\theta',\beta'\midu)"
        r"\quad(n\geq2)",
    ]


def test_latent_name_is_escaped():
    name = "a>b%"
    model = rsa.uncertain(
        lambda **latents: rsa.Model(SCALAR, alpha=latents[name]), **{name: [1, 2]}
    )
    assert r"\exp\left(\text{a\textgreater{}b\%}U_{1}" in "".join(list_equations(model))


def test_latent_goal_is_printed_with_term_weights():
    goals = {"honest": rsa.informative(), "kind": rsa.expected({"few": 0, "every": 1})}
    lines = list_equations(rsa.uncertain(lambda g: rsa.Model(SCALAR, goal=goals[g]), g=list(goals)))
    assert lines[1].startswith(r"U_{1}(u;m,g)=w_{1,g}\logL_{0}(m\midu,g)+w_{2,g}\sum_{m'}")
    assert lines[1].endswith(r"+\log\mathbf{1}\left[\sum_{m'}L_{0}(m'\midu,g)>0\right]")


def test_variable_symbol_differs_from_parameter_symbol():
    assert (
        r"\exp\left(mU_{n}(u;\tilde{m})"
        in list_equations(rsa.Model(SCALAR, alpha=rsa.positive("m")))[2]
    )


def test_macros_defines_one_command_per_value():
    assert rsa.macros(
        {"few": compute_p_few(), "twice": 2 * compute_p_few()}, digits=2
    ).splitlines() == [
        r"\newcommand{\few}{\ensuremath{0.75}}",
        r"\newcommand{\twice}{\ensuremath{1.5}}",
    ]


def test_unsupported_character_in_label_warns():
    with pytest.warns(UserWarning, match="cannot typeset '猫'"):
        assert "猫" in rsa.Model({"猫": ["cat"]}).listener(0).latex()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rsa.macros({"L1": 1}), "macro named 'L1'"),
        (lambda: compute_p_few().latex(label="a}b"), "key for"),
        (lambda: compute_p_few().latex(label="a", display=False), "no number"),
        (lambda: compute_p_few().latex(name=r"\frac{a"), "stray"),
        (lambda: compute_p_few().latex(symbols={"alpha": 3}), "symbol for 'alpha'"),
        (lambda: compute_p_few().latex(width=2), "width"),
        (lambda: compute_p_few(alpha=alpha).latex(digits=3), "depends on alpha"),
        (lambda: rsa.latex(object()), "no LaTeX for"),
        (lambda: rsa.latex([1]), "A row"),
        (lambda: rsa.latex(rsa.Model(SCALAR), digits=3), "Unknown option 'digits'"),
        (lambda: rsa.Document("a").figure("missing.png", "b"), "missing.png"),
        (lambda: rsa.Document("a").write("report.docx"), r"\.tex or \.pdf"),
        (lambda: rsa.Document("a").text(None), "must be a string"),
    ],
)
def test_invalid_argument_raises_model_error(call, message):
    with pytest.raises(rsa.ModelError, match=message):
        call()


def test_table_above_cell_limit_raises_too_large_error():
    with pytest.raises(rsa.TooLargeError, match="90,000 cells"):
        rsa.Model({n: [n] for n in range(300)}).listener(1).latex()


def test_digits_apply_to_solution_sets():
    x = sympy.Symbol("x")
    rates = sympy.Interval.open(0, sympy.log(2)) | sympy.Interval(3, sympy.oo)
    assert rsa.latex(rates, digits=3) == r"$\left(0, 0.693\right) \cup \left[3, \infty\right)$"
    assert rsa.latex(sympy.CRootOf(x**5 - x - 1, 0)) == "$1.16730397826142$"


def test_series_terms_stay_in_asymptotic_order():
    x = rsa.positive("x")
    p = rsa.Model(SCALAR, alpha=x).listener(1).p("few", given="some")
    assert rsa.latex(p.series(x, sympy.oo), display=False).startswith(r"$1 - 2^{- x} + \frac{2}")


def test_negative_factor_is_parenthesized():
    x = rsa.positive("x")
    p = rsa.Model(SCALAR, alpha=x).listener(1).p("every", given="some")  # 1/(2^x + 2)
    term = r"- \frac{\left(x - 1\right) \log{\left(2 \right)}}{8}"
    assert term in rsa.latex(p.series(x, 1, 2), width=100)
    product = sympy.Mul(x - 1, -sympy.log(2), evaluate=False)
    assert r"\left(- \log" in rsa.latex(product)


def test_distinct_symbols_never_print_identically():
    e, n1, n_1 = sympy.symbols("e n1 n_1")
    assert rsa.latex(e + sympy.E) == r"$e + \exp{\left(1\right)}$"
    with pytest.raises(rsa.ModelError, match="n1 and n_1 would both print"):
        rsa.latex(n1 + n_1)


def test_equations_include_every_nondefault_factor():
    assert r"\exp\left(- \log" in rsa.Model(SCALAR, alpha=-sympy.log(rsa.rate("x"))).latex()
    assert "P(u)" in rsa.Model(SCALAR, utterance_prior={"some": 1, "all": 0}).latex()

    def build_model(k):
        states = {"few": ["few"], "every": ["every"], "unsure": ["few", "every"]}
        return rsa.Model(SCALAR, beliefs=dict(list(states.items())[:k]))

    assert "P_{k}(m, o)" in rsa.uncertain(build_model, k=[2, 3]).latex(width=200)


def test_records_quote_string_that_collides_with_number():
    latex = rsa.latex([{"label": 1, "note": "1"}, {"label": "1", "note": "2"}])
    assert "$1$ & 1 \\\\\n'1' & 2 \\\\" in latex
