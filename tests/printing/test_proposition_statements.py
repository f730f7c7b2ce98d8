"""A proposition states exactly the claim that was proved."""

import re

from sympy import Symbol

import exactrsa as rsa

alpha, c = rsa.positive("alpha"), rsa.positive("c")
TRUTH = rsa.factor({"some": ["few", "every"], "all": ["every"]}, "utterance", "meaning")
COST = rsa.factor({"some": 0, "all": c}, "utterance")
UTILITY = TRUTH.normalize("meaning").log() - COST
SPEAKER = UTILITY.softmax("utterance", alpha=alpha)


def format_statement(claim):
    return re.sub(r"\s|\\left\.?|\\right|\\text|[{}]", "", claim.latex(proof=False))


def test_statement_includes_substituted_values():
    says_all = SPEAKER.p("all", given="every")
    assert r"S_1(all\midevery)|_\alpha=1>" in format_statement(says_all.subs(alpha, 1) > "3/5")
    assert r"|_\alpha=1,c=0>" in format_statement(says_all.subs(alpha, 1).subs(c, 0) > "3/5")
    assert "|_" not in format_statement(says_all > "1/2")


def test_factor_entry_uses_factor_name_and_labels():
    every = UTILITY.named("U").at(meaning="every")
    claim = every.at(utterance="all") > every.at(utterance="some")
    assert "U(all,every)>U(some,every)" in format_statement(
        claim
    ) and "prime" not in format_statement(claim)
    assert "f(all,every)<0" in format_statement(UTILITY.at(meaning="every", utterance="all") < 0)


def test_table_slice_is_printed_as_probability():
    claim = SPEAKER.named("R").at(utterance="all").at(meaning="every") > 0
    assert r"R_1(all\midevery)>0" in format_statement(claim)


def test_proof_cites_induction_only_for_closed_form_in_depth():
    n = Symbol("n", integer=True)

    def compute_p_square(rationality):
        return rsa.papers.reference_game(rationality).listener(n).p("blue square", given="blue")

    assert "by induction" in (compute_p_square(1) >= "1/2").latex()
    by_bounds = (compute_p_square(2) >= "1/2").latex()
    assert "Proof" in by_bounds and "by induction" not in by_bounds
    assert "by induction" not in (compute_p_square(1).subs(n, 2) >= "1/2").latex()


def test_symbols_option_applies_to_symbolic_depth():
    n = Symbol("n", integer=True)
    claim = rsa.papers.reference_game(1).listener(n).p("blue square", given="blue") >= "1/2"
    latex = claim.latex(proof=False, symbols={n: "t"})
    assert "L_{t}(" in latex and "L_{n}" not in latex


def test_renamed_symbol_keeps_its_parentheses_as_a_base():
    claim = c ** SPEAKER.p("all", given="every") > 0
    assert r"\left(2q\right)^" in claim.latex(proof=False, symbols={c: "2q"})
