"""Exact rational arithmetic, in which each operation is charged by size before it runs."""

from collections.abc import Iterable

from flint import fmpq

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core.budget import charge_work, make_budget_error, scale_limit
from exactrsa.core.graph import make_zero_divisor_error

_MAX_BITS = 2_000_000  # one gcd of this size takes a fraction of a second
_FREE_BITS = 500  # an operation on shorter numbers is covered by `operation_cost`
_MAX_SEQUENTIAL_SUM_BITS = 4000  # in all terms; below this, pairwise addition is no faster
_DIGITS_PER_BIT = 0.3


class NotRationalError(Exception):
    """An operation has no rational result that this interpreter can compute."""


def charge_rational_operation(bits: float) -> None:
    """Charge for one operation that has a result of this many bits."""
    if bits <= _FREE_BITS:
        return
    max_bits = scale_limit(_MAX_BITS)
    if bits > max_bits:
        max_digits = max_bits * _DIGITS_PER_BIT
        raise make_budget_error(f"it holds numbers of more than {max_digits:,.0f} digits")
    charge_work((bits / 250) ** 1.35)  # fitted to the running time of FLINT's gcd


def pow_rational(base: fmpq, exponent: int) -> fmpq:
    if not base and exponent < 0:
        raise make_zero_divisor_error()
    if abs(base) == 1 or not base:  # only the parity of a nonzero exponent matters
        return base ** (2 - exponent % 2) if exponent else fmpq(1)
    if exponent != -1:
        charge_rational_operation(base.height_bits() * abs(exponent))
    return base**exponent


def multiply_rationals(left: fmpq, right: fmpq) -> fmpq:
    charge_rational_operation(left.height_bits() + right.height_bits())
    return left * right


def sum_rationals(terms: Iterable[fmpq]) -> fmpq:
    """Add in pairs, so that most additions are of short numbers."""
    summands = list(terms)
    while len(summands) > 1:
        max_bits = max(map(fmpq.height_bits, summands))
        if max_bits * len(summands) < _MAX_SEQUENTIAL_SUM_BITS:
            return sum(summands, fmpq())
        pair_count = len(summands) // 2
        if 2 * max_bits > _FREE_BITS:
            for _ in range(pair_count):
                charge_rational_operation(2 * max_bits)
        unpaired = summands[2 * pair_count :]
        summands = [*map(fmpq.__add__, summands[::2], summands[1::2]), *unpaired]
    return summands[0] if summands else fmpq()


class RationalInterpreter(Interpreter[fmpq]):
    mul = staticmethod(multiply_rationals)

    def from_rational(self, value: fmpq) -> fmpq:
        return value

    def sum(self, terms: Iterable[fmpq]) -> fmpq:
        return sum_rationals(terms)

    def pow_int(self, base: fmpq, exponent: int) -> fmpq:
        return pow_rational(base, exponent)

    def power(self, base: fmpq, exponent: fmpq) -> fmpq:
        if exponent.q != 1 and base != 1:
            raise NotRationalError
        return pow_rational(base, int(exponent.p))

    def exp(self, argument: fmpq) -> fmpq:
        if argument:
            raise NotRationalError
        return fmpq(1)

    def log(self, argument: fmpq) -> fmpq:
        if argument != 1:
            raise NotRationalError
        return fmpq()

    def call_function(self, function: str, argument: fmpq) -> fmpq:
        raise NotRationalError


RATIONAL_INTERPRETER = RationalInterpreter()
