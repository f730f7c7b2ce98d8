"""Propositions and their proofs as LaTeX."""

import pickle
import re
import shutil
import subprocess

import pytest
from sympy import Rational as R
from sympy import oo

import exactrsa as rsa

alpha, c, n1, n2 = map(rsa.positive, ["alpha", "c", "n1", "n2"])
eps = rsa.rate("epsilon")
SOME = {"some": ["few", "every"], "all": ["every"]}


def compute_p_few(depth=1, **options):
    return rsa.Model(SOME, alpha=alpha, **options).listener(depth).p("few", given="some")


def format_compactly(result, **options):
    return re.sub(r"\s|\\left|\\right|\\text", "", result.latex(**options))


def test_proposition_states_claim_and_factorization():
    latex = format_compactly(rsa.prove(compute_p_few() > "1/2"))
    assert r"Forall$\alpha>0$,$L_{1}({few}\mid{some})>\frac{1}{2}$." in latex
    # (2^α + 1)/(2^α + 2) − 1/2
    assert r"-\frac{1}{2}=\frac{2^{\alpha}}{2(2^{\alpha}+2)}" in latex
    assert r"Everytermof$2^{\alpha}+2$ispositive" in latex


def test_range_is_preserved_and_proof_is_optional():
    verdict = rsa.prove(rsa.papers.bet(n1, n2, alpha).p("red") > "1/2", {n2: (n1, oo)})
    assert "$n_{2}>n_{1}$" in format_compactly(
        verdict
    ) and "logarithmisincreasing" in format_compactly(verdict)
    latex = pickle.loads(pickle.dumps(verdict)).latex(title="Lemma 2", proof=False)
    assert "Lemma 2." in latex and "Proof" not in latex


def test_subdivision_proof_reports_box_count():
    claim = compute_p_few(2, noise=rsa.confusion(eps)) > "4/5"
    verdict = rsa.prove(claim, {eps: ("1/100", "1/50"), alpha: (2, 3)})
    assert re.search(r"by subdivision.* by \d+ box", verdict.latex())


def test_conditional_claim_is_printed_as_equivalence():
    says_all = rsa.Model(SOME, alpha=alpha, cost={"all": c}).speaker(1).p("all", given="every")
    assert r">\frac{1}{2}$ifandonlyif$c<\log{(2)}$." in format_compactly(says_all > "1/2")


def test_two_models_are_distinguished_by_primes():
    assert r"L_{1}({few}\mid{some})>L_{1}'(" in format_compactly(
        compute_p_few() > compute_p_few(cost={"all": c})
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_proof_method_compiles_within_margins(tmp_path):
    costly, square = compute_p_few(cost={"all": c}), rsa.papers.reference_game(alpha).listener(3)
    claims = [
        compute_p_few() == (2**alpha + 1) / (2**alpha + 2),
        compute_p_few() > "4/5",
        compute_p_few() > 1,
        compute_p_few(30) < 1,
        compute_p_few().subs(alpha, 2) > "1/2",
        compute_p_few(3, cost={"all": c}).diff(c) < 0,
        (costly / (1 - costly)).log() > 0,
        square.p("blue square", given="blue") > "1/2",
        ~(alpha > 1) | (compute_p_few() > "3/4"),
        (costly > "3/4") | (costly < "4/5"),
        (compute_p_few() > "1/2") & (compute_p_few() * (1 - compute_p_few()) < R(1, 4)),
        compute_p_few() * 0 + eps**2 - eps + R(1, 3) > 0,
        rsa.Model({"a_%": ["$"], "b": ["$", "#"]}, alpha=alpha).listener(1).p("#", given="b") > 0,
    ]
    body = "\n".join(claim.latex() for claim in claims)
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    (tmp_path / "a.tex").write_text(preamble + body + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "a.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert process.returncode == 0 and "Overfull" not in process.stdout
