"""Limits and series of special functions, and series with very long numbers."""

import mpmath
import pytest
import sympy
from sympy import Rational, atan, cos, erf, erfc, exp, factorial, gamma, log, oo, pi, sin, sqrt

import exactrsa as rsa

c, q, x = rsa.positive("c"), rsa.positive("q"), rsa.real("x")


def make_quantity(expr):
    return rsa.Model({"a": ["m"], "b": ["n"]}).listener(0).p("n", given="a") + expr


@pytest.mark.parametrize(
    ("expr", "to", "expected"),
    [
        (factorial(q) ** (1 / q) / q, oo, exp(-1)),
        (factorial(2 * q) / factorial(q) ** 2 / 4**q * sqrt(q), oo, 1 / sqrt(pi)),
        (gamma(q + c) / gamma(q) / q**c, oo, 1),
        (c**q / factorial(q), oo, 0),
        (q * gamma(q), 0, 1),
        ((factorial(q) - 1) / q, 0, -sympy.EulerGamma),
        (gamma(c + q), 0, gamma(c)),
        (1 / (1 + exp(-q * gamma(c))), oo, 1),
        (erfc(q) * q * exp(q**2), oo, 1 / sqrt(pi)),
        (q * (pi / 2 - atan(q)), oo, 1),
        ((q + sin(q)) / (q + cos(q)), oo, 1),
        (sin(pi * q) / (q - 1), 1, -pi),
        ((1 - cos(c * q)) / q**2, 0, c**2 / 2),
    ],
)
def test_standard_limits_of_special_functions(expr, to, expected):
    assert make_quantity(expr).limit(q, to) == expected


@pytest.mark.parametrize(
    ("function", "to"),
    [
        *((f, to) for f in (gamma, factorial) for to in (0, 3, Rational(1, 3), -2, -2.5, oo)),
        *((f, to) for f in (erf, erfc, atan) for to in (0, 2, oo, -oo)),
        *((f, to) for f in (sin, cos, sympy.tanh, sympy.cosh) for to in (0, 1)),
    ],
)
def test_special_function_remainder_has_stated_order(function, to):
    to = sympy.Rational(to) if abs(to) != oo else to
    series = make_quantity(function(x)).series(x, to, terms=4)
    assert len(series.removeO().args) == 4
    if abs(to) == oo:
        points = [20 * sympy.sign(to), 40 * sympy.sign(to)]
    else:
        points = [to + Rational(1, 100), to + Rational(1, 100**2)]
    with mpmath.workdps(800 if function in (erf, erfc) and abs(to) == oo else 80):
        terms, order = (
            sympy.lambdify(x, e, "mpmath") for e in (series.removeO(), series.getO().expr)
        )
        reference = getattr(mpmath, function.__name__)
        points = [mpmath.mpf(point.p) / point.q for point in points]
        far_ratio, near_ratio = (
            abs((reference(point) - terms(point)) / order(point)) for point in points
        )
    assert near_ratio <= 1.2 * far_ratio


def test_gamma_series_is_accepted_as_operand():
    terms = make_quantity(gamma(q)).series(q, 2, terms=3).removeO()
    assert abs(float((make_quantity(gamma(q)) - terms).subs({q: "2.00001"}))) < 1e-15


def test_gamma_derivative():
    derivative = make_quantity(gamma(q)).diff(q).subs({q: "1/3"})
    assert float(derivative) == pytest.approx(float(mpmath.diff(mpmath.gamma, mpmath.mpf(1) / 3)))


def test_series_with_parameter_in_base_and_exponent():
    assert (
        make_quantity(q**q).series(q, 0).removeO().doit() == 1 + q * log(q) + (q * log(q)) ** 2 / 2
    )
    assert make_quantity(q**q).series(q, oo) == q**q
    center = Rational(1, 10**9 + 7)  # sympy's own power would hang
    series = make_quantity(q**q).series(q, center, terms=2)
    assert "1000000007" in str(series) and "1000000007" in sympy.latex(series)


@pytest.mark.parametrize(
    ("expr", "to"),
    [(1 / (k + 10**2500 * q), to) for k in (1, c) for to in (0, 1, oo)]
    + [(1 + q ** sympy.Integer(10) ** 4400, 0)],
    ids=range(7),
)
def test_series_with_very_long_numbers_is_printable(expr, to):
    series = make_quantity(expr).series(q, to, terms=3)
    for expression in (series, series.removeO()):
        assert min(len(str(expression)), len(sympy.latex(expression))) > 4300


def test_opaque_coefficient_is_accepted_as_operand():
    lexicon = {"some": ["few", "every"], "all": ["every"]}
    model = rsa.Model(lexicon, alpha=2, cost={"all": c}, noise=rsa.confusion(q))
    probability = model.listener(20).p("few", given="some")
    with rsa.budget(0.25):
        first_term = probability.series(q, 0, terms=1).removeO()
    assert str(first_term) == "C1(c)"
    assert abs(float((probability - first_term).subs({c: 1, q: "1e-30"}))) < 1e-20
