"""The LaTeX compiles under pdflatex, with no overfull boxes."""

import contextlib
import random
import re
import shutil
import string
import subprocess

import pytest
import sympy

import exactrsa as rsa
from exactrsa.printing.latex_escape import encode_latex_character

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")

alpha, epsilon = rsa.positive("alpha"), rsa.rate("epsilon")
SCALAR = {"some": ["few", "every"], "all": ["every"]}
LABELS = [
    *("50% & up", "a_b #1", "back\\slash ~^", "[x]", "*", "é ñ ą ṣ þ", "∃¬∀", "$5 {x}", '<a|"b">'),
    *("two\n\nlines", r"\input{x}", "", "W" * 70, "MMMM " * 25),
]


def assert_compiles(directory, source):
    (directory / "paper.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-no-shell-escape", "-draftmode", "-interaction=batchmode", "paper.tex"]
    for _ in range(2):
        exit_code = subprocess.run(
            command, cwd=directory, capture_output=True, timeout=120
        ).returncode
    log = (directory / "paper.log").read_text(errors="replace")
    assert re.findall(r"^(?:!|Overfull|Missing char|.*Float too large).*\n.*", log, re.M) == []
    assert exit_code == 0


def assert_fragments_compile(directory, parts, options="12pt"):
    """Compile `parts` in the article class, whose text width in ems is smallest at 12 pt."""
    packages = r"\usepackage{amsmath,amssymb,booktabs,longtable}"
    start = rf"\documentclass[{options}]{{article}}{packages}\begin{{document}}"
    assert_compiles(directory, "\n\n".join([start, *parts, r"\end{document}"]))


def generate_formula(rng, depth):
    if depth == 0:
        symbols = [alpha, epsilon, *map(rsa.positive, ("cost", "W", "p_local"))]
        return rng.choice([*symbols, sympy.Rational(rng.randrange(2, 10**25), 97), sympy.S(3)])
    a, b, c = (generate_formula(rng, depth - 1) for _ in range(3))
    forms = [
        lambda: a + b + c,
        lambda: a * b + c,
        lambda: (a + b) / c,
        lambda: (a + alpha) ** (b + epsilon),
        lambda: sympy.log(a + alpha) * b,
        lambda: sympy.sqrt(a + epsilon) + sympy.exp(-b * alpha, evaluate=False),
    ]
    return rng.choice(forms)()


@needs_pdflatex
@pytest.mark.parametrize(("width", "options"), [(32, "12pt"), (22, "twocolumn")])
def test_random_formulas_fit_text_width(tmp_path, width, options):
    rng = random.Random(4)
    formulas = [generate_formula(rng, depth) for depth in (2, 3, 4) * 6]
    formulas.append(sympy.Piecewise((formulas[2], alpha > 1), (formulas[5], True)))
    parts = [rsa.latex(f, name="f", label=f"e{n}", width=width) for n, f in enumerate(formulas)]
    parts += [rsa.latex(formula, display=False, width=width) for formula in formulas[:6]]
    assert_fragments_compile(tmp_path, parts, options)


@needs_pdflatex
def test_multipage_formula_fits_text_width(tmp_path):
    terms = (sympy.Integer(7**60 + n) * alpha**n for n in range(1500))
    assert_fragments_compile(
        tmp_path, [rsa.latex(sympy.Add(*terms) / (alpha + 1), name="f", label="f")]
    )
    assert r"\newlabel{f}{{1}" in (tmp_path / "paper.aux").read_text()


@needs_pdflatex
def test_every_accepted_macro_compiles(tmp_path):
    parts = []
    for name in [*string.ascii_letters, "max", "mean", "value", "rate", "depth", "time"]:
        with contextlib.suppress(rsa.ModelError):
            parts.append(rsa.macros({name: 1}))
    assert len(parts) > 30
    assert_fragments_compile(tmp_path, parts)


@needs_pdflatex
def test_labels_with_special_characters_fit_text_width(tmp_path):
    lexicon = {label: LABELS[index : index + 2] for index, label in enumerate(LABELS)}
    weights = map(rsa.positive, ("that", "p_local", "cost", "ε", "a%b"))
    model = rsa.Model(lexicon, prior=dict.fromkeys(LABELS, 1) | dict(zip(LABELS, weights)))
    parts = [model.listener(0).latex(caption=" ".join(LABELS[:11]), label="tab:a")]
    parts += [model.listener(1).p(label, given=label).steps().latex() for label in LABELS]
    parts += [rsa.latex([dict(zip(LABELS, LABELS))])]
    assert_fragments_compile(tmp_path, parts)


@needs_pdflatex
def test_every_supported_character_compiles(tmp_path):
    supported = [chr(code) for code in range(33, 0x3000) if encode_latex_character(chr(code))]
    words = ["".join(supported[start : start + 40]) for start in range(0, len(supported), 40)]
    assert_fragments_compile(tmp_path, [rsa.latex([{"text": word} for word in words])])


@needs_pdflatex
def test_paper_results_fit_text_width(tmp_path):
    papers = rsa.papers
    noisy = rsa.Model(SCALAR, alpha=alpha, noise=rsa.confusion(epsilon))
    p = noisy.listener(2).p("few", given="some")
    results = [
        *(papers.exhaustivity(alpha, epsilon), papers.ellipsis(), papers.bet()),
        *(p, p.diff(epsilon), p.limit(epsilon, 0), p.subs({alpha: 2}).series(epsilon)),
        p.subs({alpha: 2, epsilon: "1/1000000"}),
        p.subs({alpha: 2}) < "1/2",
        noisy.listener(2),
        noisy.listener(1).limit(epsilon, 0),
        papers.reference_game(alpha).listener(3),
        papers.ellipsis(epsilon=0).listener(1),
        papers.exhaustivity().listener(2).evalf(6),
        rsa.Model(SCALAR, alpha=10).speaker(30),
        rsa.Model(SCALAR).listener(1).evalf(90),
        sympy.Rational(7**6000, 3),
    ]
    macros = rsa.macros({"few": p.limit(epsilon, 0)})
    assert_fragments_compile(tmp_path, [*map(rsa.latex, results), macros, r"\few{} and $\few$"])


@needs_pdflatex
def test_document_with_every_block_type_compiles(tmp_path):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    figure.savefig(tmp_path / "my figure_1.png")
    model = rsa.papers.exhaustivity()
    report = rsa.Document("100% & more").section("#1").text("a_b\n\n" + "x" * 300).add(model)
    report.add(model.listener(1), digits=3, caption="One", label="one")
    report.add(model.speaker(1).marginal("prosody"), digits=3, caption="Two", label="two")
    report.figure(tmp_path / "my figure_1.png", "50%")
    with pytest.warns(UserWarning):
        report.add(rsa.Model({"猫": ["кот"]}).listener(0))
    assert_compiles(tmp_path, report.write(tmp_path / "report.tex").read_text("utf-8"))
    assert r"\newlabel{two}{{2}" in (tmp_path / "paper.aux").read_text()
    assert report.write(tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


@needs_pdflatex
def test_failed_compilation_preserves_existing_file(tmp_path):
    existing_file = tmp_path / "report.pdf"
    existing_file.write_text("old")
    with pytest.raises(rsa.Error, match="Undefined control sequence"):
        rsa.Document("a").text(rsa.Raw(r"\nosuchcommand")).write(existing_file)
    assert existing_file.read_text() == "old" and list(tmp_path.iterdir()) == [existing_file]


def test_missing_pdflatex_error_suggests_tex_output(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(rsa.Error, match=r"Write a \.tex file"):
        rsa.Document("a").write(tmp_path / "report.pdf")


def test_graphicx_is_loaded_only_for_figures():
    assert "graphicx" not in rsa.Document("a").add(rsa.Model(SCALAR)).latex()


@needs_pdflatex
@pytest.mark.parametrize(("width", "options"), [(32, "12pt"), (22, "twocolumn")])
def test_cases_conditions_and_legends_fit_text_width(tmp_path, width, options):
    long_sum = sum(alpha**n / (n + epsilon) for n in range(12))
    condition = sympy.Or(*((alpha > n) & (epsilon * alpha**n < 1) for n in range(2, 7)))
    cases = sympy.Piecewise(
        (1 / long_sum, alpha < 1), (long_sum, condition), (1, True), evaluate=False
    )
    lexicons = rsa.refinements({"some " * 9: ["few", "every"], "W" * 50: ["every"]})
    table = rsa.uncertain(rsa.Model, lexicon=lexicons).listener(1).marginal("lexicon")
    parts = [rsa.latex(cases, display=display, name="p", width=width) for display in (True, False)]
    parts += [rsa.latex(condition, name="p", width=width), table.latex(decimals=2, width=width)]
    assert_fragments_compile(tmp_path, parts, options)
