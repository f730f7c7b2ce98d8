"""sympy number classes for powers that it must not evaluate, and integers that it cannot print."""

from typing import Any

import sympy
from flint import fmpz
from sympy.printing.precedence import precedence
from sympy.printing.printer import Printer

_GUARD_DIGITS = 10


class UnevaluatedPower(sympy.Function):
    """A rational power of a rational. sympy's own `Pow` can hang on 24**(1/10**6)."""

    nargs = 2
    is_positive = True
    _imp_ = staticmethod(pow)  # for sympy.lambdify

    @property
    def _printable_form(self) -> sympy.Expr:
        return self.args[0] if self.args[1] == 1 else sympy.Pow(*self.args, evaluate=False)

    @property
    def precedence(self) -> int:
        return precedence(self._printable_form)

    def doit(self, **hints: Any) -> sympy.Expr:
        return self.args[0] if self.args[1] == 1 else self

    def _eval_evalf(self, prec: int) -> sympy.Expr:
        base, exponent = self.args
        # The power multiplies relative errors by about the size of its logarithm.
        log_size = abs(exponent.p) // exponent.q * base.p.bit_length()
        digits = prec // 3 + _GUARD_DIGITS + log_size.bit_length()
        return sympy.Float(base.evalf(digits) ** exponent.evalf(digits), precision=prec)

    def _sympystr(self, printer: Printer) -> str:
        return printer._print(self._printable_form)

    _pythoncode = _rcode = _ccode = _javascript = _julia = _octave = _mcode = _sympystr

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        base, exponent = self.args
        if exponent < 0:  # sympy would multiply it out
            text = rf"\frac{{1}}{{{printer._print(UnevaluatedPower(base, -exponent))}}}"
        else:
            text = printer._print(self._printable_form)
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


def format_rational(number: sympy.Rational, printer: Printer | None = None) -> str:
    """Print through FLINT, because Python refuses integers of over 4,300 digits."""
    numerator = str(fmpz(number.p))
    return f"{numerator}/{fmpz(number.q)}" if number.q > 1 else numerator


def format_rational_latex(number: sympy.Rational, printer: Printer | None = None) -> str:
    numerator, _, denominator = format_rational(number).lstrip("-").partition("/")
    magnitude = rf"\frac{{{numerator}}}{{{denominator}}}" if denominator else numerator
    return f"- {magnitude}" if number.p < 0 else magnitude


class LongInteger(sympy.Integer):
    _sympystr, _latex = format_rational, format_rational_latex


class LongRational(sympy.Rational):
    _sympystr, _latex = format_rational, format_rational_latex

    def __hash__(self) -> int:  # sympy's hash depends on the name of the class
        return hash(sympy.Rational.from_coprime_ints(self.p, self.q))
