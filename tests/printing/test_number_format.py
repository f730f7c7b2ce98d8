"""Every printed digit is the correct rounding of the true value."""

import decimal
import random
from fractions import Fraction

import mpmath
import pytest

import exactrsa as rsa

SCALAR = {"some": ["few", "every"], "all": ["every"]}
ZERO = 0 * rsa.Model(SCALAR).listener(1).p("few", given="some")


def generate_format_spec(rng):
    format_type = rng.choice([*"eEfFgGn%", ""])
    choices = [
        ["", "", "<", ">", "^", "=", "*<", "1=", "0=", ",^"],
        ["", "+", "-", " "],
        ["", "z"],
        ["", "", "#"],
        ["", "", "0"],
        ["", "1", "9", "14", "30"],
        [""] if format_type == "n" else ["", ",", "_"],
        [".0", ".1", ".2", ".3", ".7", ".25", *([""] if format_type else [])],
    ]
    return "".join(map(rng.choice, choices)) + format_type


@pytest.mark.parametrize("seed", range(4))
def test_format_matches_float_for_representable_values(seed):
    rng = random.Random(seed)
    for _ in range(400):
        # Few bits, so that ties are common and a percentage is exact.
        mantissa = rng.choice([0, 1, 3000, 99999, rng.randrange(2**20), rng.randrange(40)])
        value = rng.choice([1, -1]) * mantissa * 2.0 ** rng.choice([0, -3, rng.randint(-90, 90)])
        spec = generate_format_spec(rng)
        assert format(ZERO + Fraction(value), spec) == format(value, spec), (value, spec)


def test_formats_round_the_exact_value_in_any_decimal_context():
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_UP):
        assert f"{ZERO + '0.015' + '1e-30':.2f}" == "0.02"
        assert f"{ZERO + '0.025' + '1e-300':.2f}" == "0.03"
        assert f"{ZERO + '0.025':.2f}" == "0.02"
        assert f"{ZERO + '1/3':.20f}" == "0." + "3" * 20
    assert f"{ZERO + '2/3':+}" == "+0.666666666666667"
    assert f"{ZERO + '3/4':06}" == "000.75"
    assert f"{ZERO + '1e400':.1e}" == "1.0e+400"


@pytest.mark.parametrize(("percentage", "digits"), [(98, 2), (66, 3), (90, 1), (75, 40)])
def test_solution_set_endpoints_are_correctly_rounded(percentage, digits):
    def compute_listener(w):  # at depth 2, independently of the package
        every = 1 / (w + 1)
        for _ in range(2):
            some = every / (every + 1)
            every = some / (w + some)
        return 1 - every

    w = rsa.positive("w")
    q = rsa.Model(SCALAR, prior={"few": w, "every": 1}).listener(2).p("few", given="some")
    with mpmath.workdps(60):
        root = mpmath.findroot(
            lambda w: 100 * compute_listener(w) - percentage, (0.1, 9), solver="anderson"
        )
        expected = mpmath.nstr(root, digits, strip_zeros=False).rstrip(".")
    latex = rsa.latex(
        rsa.solve(q > Fraction(percentage, 100), w), digits=digits, display=False, width=99
    )
    assert latex == rf"$\left({expected}, \infty\right)$"


def test_float_is_not_rounded_twice():
    assert rsa.latex((ZERO + "0.1462").evalf(3), digits=2) == "$0.15$"
    assert rsa.latex((ZERO - "9.996e-40").evalf(4), digits=2) == r"$-1.0 \times 10^{-39}$"
    with pytest.raises(rsa.UndecidedError, match="already rounded"):
        rsa.macros({"share": (ZERO + "0.1549").evalf(3)}, digits=2)  # 0.155, but not 0.16


def test_record_parameters_are_not_rounded():
    x = rsa.positive("x")
    assert "$1.125$ & $0.89$" in rsa.latex(rsa.sweep(ZERO + 1 / x, {x: [1.125]}), digits=2)
