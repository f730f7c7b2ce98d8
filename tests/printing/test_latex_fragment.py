"""The precedence and the width of LaTeX fragments."""

import pytest

from exactrsa.printing.latex_fragment import LatexFragment, Precedence, make_fraction


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        ("1-p", Precedence.SUM),
        (r"\log p", Precedence.SUM),
        ("pq", Precedence.PRODUCT),
        (r"\hat p_{n-1}", Precedence.ATOM),
        (r"\left(1-p\right)", Precedence.ATOM),
    ],
)
def test_precedence_is_inferred_from_source(latex, expected):
    assert LatexFragment(latex).precedence is expected


def test_stated_precedence_overrides_inference():
    fragment = LatexFragment(r"\log p", Precedence.PREFIX_OPERATOR)
    assert fragment.format_operand(Precedence.PREFIX_OPERATOR) == r"\log p"
    assert fragment.format_operand(Precedence.PRODUCT) == r"\left(\log p\right)"


def test_negative_fragment_has_precedence_of_sum():
    negative = LatexFragment("p").replace_sign(is_negative=True)
    assert negative.format_operand(Precedence.SUM) == "- p"
    assert negative.format_operand(Precedence.PRODUCT) == r"\left(- p\right)"
    assert negative.width > LatexFragment("p").width


def test_fraction_has_width_of_its_wider_side():
    numerator = LatexFragment("a + b + c")
    fraction = make_fraction(numerator, LatexFragment("2"))
    assert numerator.width < fraction.width < numerator.width + 0.5
