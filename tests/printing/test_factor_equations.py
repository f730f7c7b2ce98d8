"""The equations of a factor describe its computation."""

import pytest
from sympy import Rational, oo

import exactrsa as rsa

U, M = "utterance", "meaning"
T = rsa.factor({"some": ["few", "every"], "all": ["every"]}, U, M).named("T")
alpha = rsa.positive("alpha")


def strip_spacing(latex):
    """Remove the commands that affect only spacing."""
    for spacing in (r"\left", r"\right", r"\,", "&", " ", "\n"):
        latex = latex.replace(spacing, "")
    return latex


@pytest.mark.parametrize(
    ("factor", "formula"),
    [
        (T - (T - alpha), r"=T(u,m)-(T(u,m)-\alpha)"),
        (-(T + 1), r"=-(T(u,m)+1)"),
        ((-(T + 1)).exp(), r"=\exp(-(T(u,m)+1))"),
        (T / (T + 1), r"=\frac{T(u,m)}{T(u,m)+1}"),
        ((T + 1) * alpha, r"=\alpha(T(u,m)+1)"),
        (T * T.sum(M), r"=T(u,m)\sum_{m'}T(u,m')"),
        (T.sum(M) * T.sum(U), r"=(\sum_{m'}T(u,m'))\sum_{u'}T(u',m)"),
        (T / 3 * 2, r"=2\frac{T(u,m)}{3}"),
        (T * Rational(1, 3) * 2, r"=2\cdot\frac{1}{3}T(u,m)"),
        (T.log() ** 2, r"={(\logT(u,m))}^{2}"),
        (T.at(utterance="all"), r"=T(\text{all},m)"),
        (T.softmax(U, alpha=oo), r"\propto\mathbf{1}[u\in\arg\max_{u'}T(u',m)]"),
        (T.normalize(M, otherwise=T + 1), r"nomass,}T(u,m)+1"),
    ],
)
def test_operation_is_printed_with_its_precedence(factor, formula):
    assert formula in strip_spacing(factor.equations())


def test_compound_symbol_is_parenthesized_as_base():
    latex = (alpha**T).equations(symbols={alpha: "2p"})
    assert "{(2p)}^{T(u,m)}" in strip_spacing(latex)


def test_iteration_step_is_printed_once_for_all_depths():
    levels = rsa.iterate(T.normalize(M), lambda previous: previous.normalize(U).normalize(M))
    for latex in (levels.latex(), levels(10**9).equations()):
        assert r"S_{n}(u\midm)\proptoL_{n-1}(m\midu)" in strip_spacing(latex)
        assert latex.count(r"\propto") == 3


def test_untraceable_step_raises_undecided_error():
    levels = rsa.iterate(T, lambda previous: 2 * previous if previous.sum(U, M) < 9 else previous)
    with pytest.raises(rsa.UndecidedError, match="reads values"):
        levels.latex()


def test_variable_name_is_escaped():
    latex = rsa.factor({"a": 1, "b": 2}, "50% & more").normalize("50% & more").equations()
    assert r"50\% \& more" in latex and "50%" not in latex


def test_two_iterations_get_distinct_names():
    def build_levels(rationality):
        return rsa.iterate(
            T.normalize(M), lambda previous: (previous**rationality).normalize(U).normalize(M)
        )

    latex = strip_spacing((build_levels(2)(3) + build_levels(5)(3)).equations())
    assert r"S'_{n}(u\midm)\propto{L'_{n-1}(m\midu)}^{5}" in latex
    assert r"=L_{3}(m\midu)+L'_{3}(m\midu)" in latex


def test_shared_agent_is_defined_once():
    literal = T.normalize(M, otherwise=0)
    levels = rsa.iterate(literal, lambda previous: previous.normalize(U).normalize(M, otherwise=0))
    assert (levels(3) + literal).equations().count(r"\propto") == 3


def test_depth_range_extends_to_deepest_used_level():
    levels = rsa.iterate(T.normalize(M), lambda previous: previous.normalize(U).normalize(M))
    assert r"(1\leqn\leq5)" in strip_spacing((levels(2) + levels(5)).equations())
    assert r"=L_{2}(m\midu)+L_{\infty}(m\midu)" in strip_spacing(
        (levels(2) + levels(oo)).equations()
    )
