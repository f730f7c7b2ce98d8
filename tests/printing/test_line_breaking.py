"""Breaking a formula into lines does not change its meaning."""

import pytest

from exactrsa.printing.latex_fragment import LatexFragment
from exactrsa.printing.line_breaking import split_formula

WIDE_SUM = r"\left(a + b + c + d + e + f + g + h + i + j + k\right)"


def break_into_lines(latex):
    return "\n".join(split_formula(LatexFragment(latex), max_width=12))


@pytest.mark.parametrize(
    "template",
    [
        "x = - SUM",
        r"e^{- SUM}",
        r"x \le SUM",
        r"x \ge SUM",
        r"x \ne SUM",
        r"x \pm SUM",
        r"x > 0 \Longleftrightarrow SUM > 0",
        r"x > 0 \ \text{ and }\ SUM > 0",
        r"\arg\max_{u} SUM",
        r"\lim_{a \to 0} SUM",
        r"\operatorname{log} SUM",
        r"\frac{\partial}{\partial a} SUM",
        r"\frac{\partial}{\partial a } SUM",
        r"\begin{cases} \displaystyle SUM & \text{if }a > 0 \end{cases}",
        r"Z_{1} \text{ (a sum of 1,000 terms, not printed)}",
    ],
)
def test_break_outside_product_adds_no_multiplication_sign(template):
    assert r"\times" not in break_into_lines(template.replace("SUM", WIDE_SUM))


@pytest.mark.parametrize("factor", ["2 ", r"x \, ", r"\log{\left(x \right)} ", WIDE_SUM + " "])
def test_break_inside_product_adds_multiplication_sign(factor):
    assert break_into_lines(factor + WIDE_SUM).count(r"\times") == 1
