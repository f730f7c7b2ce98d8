"""Formulas and numbers that sympy's own printers hang on or reject."""

import math
import pickle
from fractions import Fraction

import pytest
import sympy
from flint import fmpz

import exactrsa as rsa

w, z = rsa.positive("w"), rsa.positive("z")


def compute_p_few(depth, **options):
    model = rsa.Model({"some": ["few", "every"], "all": ["every"]}, **options)
    return model.listener(depth).p("few", given="some")


def compute_expected(depth, weight):
    """Return the same probability at α = 2, with this prior weight on few."""
    every = 1 / (1 + Fraction(weight))
    for _ in range(depth):
        some = every**2 / (every**2 + 1)
        every = some / (weight + some)
    return 1 - every


@pytest.mark.parametrize(
    "function",
    [
        lambda q, z: abs(q - Fraction(1, 2)),
        lambda q, z: q**q,
        lambda q, z: 1 - 3 * z**q,
        lambda q, z: q**z / (1 + q**z),
        lambda q, z: q ** Fraction(1, 2) * 2**q,
    ],
)
def test_functions_of_large_formula_are_exported(function):
    quantity = function(compute_p_few(6, alpha=2, prior={"few": w, "every": 1}), z)
    formula = quantity.limit(z, 3) if "z" in quantity.parameters else quantity.expr()
    value = eval(str(formula), {"w": Fraction(1, 2), "Abs": abs, **vars(math)})
    assert value == pytest.approx(function(compute_expected(6, Fraction(1, 2)), 3), rel=1e-12)
    assert "w^{" in rsa.latex(quantity.expr()) and quantity.steps().latex()


def test_logarithm_of_large_formula_is_exported():
    formula = compute_p_few(6, alpha=2, prior={"few": w, "every": 1}).log().expr()
    value = eval(str(formula), {"w": Fraction(1, 2), "Abs": abs, **vars(math)})
    assert value == pytest.approx(float(sympy.log(compute_expected(6, Fraction(1, 2)))), abs=1e-12)


def test_numbers_beyond_int_digit_limit_are_printed():
    quantity, exact = (
        compute_p_few(13, alpha=2, prior={"few": 1, "every": 2}),
        compute_expected(13, Fraction(1, 2)),
    )
    numerator, denominator = str(fmpz(exact.numerator)), str(fmpz(exact.denominator))
    number = quantity.expr()
    assert len(numerator) > 4300 and repr(number) == str(number) == f"{numerator}/{denominator}"
    assert sympy.latex(number) == rf"\frac{{{numerator}}}{{{denominator}}}"
    assert {pickle.loads(pickle.dumps(number)), number} == {sympy.Rational(exact)}
    for formula in (1 - w * quantity, quantity**w, quantity.log(), w / (w + quantity)):
        assert len(str(formula.expr())) > 4300
    assert (1 - w * quantity).expr().doit().subs(w, 1) == 1 - sympy.Rational(exact)


def test_unevaluated_power_is_printed_as_power():
    formula = sympy.expand((1 / compute_p_few(1, alpha="1.23457") - 1).expr() ** -2)
    value = pytest.approx(float(formula.evalf()), rel=1e-12)
    assert "23457/100000" in str(formula)
    for text in (str(formula), sympy.pycode(formula), sympy.rcode(formula).replace("^", "**")):
        assert eval(text, {}) == value
    assert sympy.lambdify([], formula)() == value
    assert r"\left(2^{\frac{23457}{100000}}\right)^{2}" in sympy.latex(formula)
