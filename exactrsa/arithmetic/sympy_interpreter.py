"""Conversion of graphs to sympy, with automatic evaluation disabled wherever it could hang."""

from collections.abc import Iterable
from functools import cmp_to_key

import sympy
from flint import fmpq

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core.graph import parse_polygamma_order
from exactrsa.core.parameters import SymbolTable
from exactrsa.core.sympy_numbers import LongInteger, LongRational, UnevaluatedPower

_MAX_POWER_BITS = 4000  # sympy evaluates a power of a rational only up to this size
_MAX_RADICAND_BITS = 64  # sympy factors a number to take its root
_MAX_DEDUCED_BITS = 500  # sympy may deduce the properties of integers up to this size
_BITS_PER_LEAF = 64  # of a long number, in size estimates
_MAX_EVALUATED_POLYGAMMA_ARGUMENT = 20  # exclusive; the result contains a harmonic number
_PRINTABLE_BITS = 14_000  # Python prints 4,300 digits
_MAX_EVALUATED_WEIGHT = 80  # sympy may evaluate a formula of this weight

SYMPY_SORT_KEY = cmp_to_key(sympy.Basic.compare)
# The only private constructors that we call. The public ones take two to four times as long, for
# each term of a polynomial and each cell of a table. So setup.cfg bounds sympy's version.
make_raw_sum = sympy.Add._from_args
make_raw_product = sympy.Mul._from_args
make_raw_float = sympy.Float._new

type SympyOperation = type[sympy.Add] | type[sympy.Mul]


def to_sympy_integer(value: int) -> sympy.Integer:
    number = LongInteger(value) if value.bit_length() > _PRINTABLE_BITS else sympy.Integer(value)
    if value.bit_length() > _MAX_DEDUCED_BITS:
        # sympy caches these properties. To deduce them later, it might run a primality test.
        number.is_positive, number.is_negative, number.is_odd  # noqa: B018
    return number


def to_sympy_rational(value: fmpq) -> sympy.Rational:
    if value.q == 1:
        return to_sympy_integer(int(value.p))
    kind = LongRational if value.height_bits() > _PRINTABLE_BITS else sympy.Rational
    return kind.from_coprime_ints(int(value.p), int(value.q))


def wrap_long_coefficient(number: sympy.Expr) -> sympy.Expr:
    """Wrap a long rational, because sympy rebuilds coefficients in a class that cannot print."""
    if not number.is_Rational or _count_bits(number) <= _PRINTABLE_BITS:
        return number
    magnitude = UnevaluatedPower(to_sympy_rational(fmpq(abs(number.p), number.q)), 1)
    return magnitude if number.p > 0 else -magnitude


def _count_bits(number: sympy.Rational) -> int:
    return max(abs(number.p), number.q).bit_length()


def _is_small(expr: sympy.Expr) -> bool:
    """Return whether sympy can evaluate an operation on `expr` quickly.

    Degrees count towards the weight, because sympy may compute the roots of polynomials.
    """
    weight, parts = 0, [expr]
    while parts and weight <= _MAX_EVALUATED_WEIGHT:
        part = parts.pop()
        parts += part.args
        weight += 1
        if part.is_Rational:
            weight += (part.p.bit_length() + part.q.bit_length()) // _BITS_PER_LEAF
        elif part.is_Pow and part.exp.is_Integer:
            weight += abs(part.exp.p)
    return weight <= _MAX_EVALUATED_WEIGHT


def count_sympy_leaves(expr: sympy.Basic) -> int:
    """Count the symbols and numbers that a formula prints, and a long number as several."""
    count, parts = 0, [expr]
    while parts:
        part = parts.pop()
        parts += part.args
        if part.is_Pow and part.base.is_Rational and part.base.p == 1:
            count += 1  # (1/2)**x is no shorter than 2**-x
        elif isinstance(part, sympy.log):
            count += 1  # so log(x/y) is shorter than log(x) - log(y)
        elif part.is_Rational:
            count += 1 + _count_bits(part) // _BITS_PER_LEAF
        elif not part.args:
            count += 1
    return count


def apply_sympy_function(function: type[sympy.Basic], *arguments: sympy.Expr) -> sympy.Expr:
    """Return a sympy function of some arguments, evaluated only if they are small."""
    if all(map(_is_small, arguments)):
        return function(*arguments)
    return function(*arguments, evaluate=False)


def combine_operands(operation: SympyOperation, operands: Iterable[sympy.Expr]) -> sympy.Expr:
    """Return a sympy.Add or a sympy.Mul, in which only the small operands are evaluated."""
    operands = list(operands)
    if all(map(_is_small, operands)):
        return operation(*operands)
    small_parts, large_parts = [], []
    for operand in operands:
        for part in operation.make_args(operand):
            if part.is_Number or _is_small(part):
                small_parts.append(part)
            else:
                large_parts.append(part)
    evaluated = operation(*small_parts)
    if evaluated == 0 and operation is sympy.Mul:
        return evaluated
    return make_unevaluated(operation, [*operation.make_args(evaluated), *large_parts])


def make_unevaluated(operation: SympyOperation, operands: Iterable[sympy.Expr]) -> sympy.Expr:
    """Return a sum or product of operands that do not combine, in the form that sympy gives it."""
    parts = [*operation.make_args(wrap_long_coefficient(operand)) for operand in operands]
    parts = [part for part in parts if part is not operation.identity]
    if operation is sympy.Mul and len(parts) == 2 and parts[0].is_Number and parts[1].is_Add:
        return parts[0] * parts[1]  # sympy multiplies this out
    parts.sort(key=lambda part: (not part.is_Number, SYMPY_SORT_KEY(part)))
    make_raw = make_raw_product if operation is sympy.Mul else make_raw_sum
    return make_raw(parts, is_commutative=True)


def _is_expensive_power(base: sympy.Rational, exponent: sympy.Rational) -> bool:
    """Return whether sympy could hang on this power of a positive rational."""
    base_bits = _count_bits(base)
    if base_bits <= 1:
        return False
    if exponent.q > 1 and base_bits > _MAX_RADICAND_BITS:
        return True
    return base_bits * max(abs(exponent.p), exponent.q) > _MAX_POWER_BITS


def _raise_power(power: sympy.Pow, exponent: sympy.Expr) -> sympy.Expr:
    """Return (bᵉ)^exponent as one power of b."""
    return make_sympy_power(power.base, combine_operands(sympy.Mul, (power.exp, exponent)))


def make_sympy_power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """Return a power, in which sympy evaluates only what it can evaluate quickly."""
    if exponent is sympy.S.One:
        return base
    if exponent.is_Rational and (exponent.q > 1 or abs(exponent.p) > 1):
        coefficient, rest = base.as_coeff_Mul()
        if coefficient > 0 and _is_expensive_power(coefficient, exponent):
            return UnevaluatedPower(coefficient, exponent) * make_sympy_power(rest, exponent)
    if base.is_Mul and not exponent.is_Integer:
        # Substitution into (x·y^ε)^α can give (0.5·2^(1/3))^(1/2), on which sympy never returns.
        powers = [part for part in base.args if part.is_Pow and not part.exp.is_Integer]
        if powers:
            rest = combine_operands(sympy.Mul, (part for part in base.args if part not in powers))
            raised_powers = (_raise_power(power, exponent) for power in powers)
            return combine_operands(sympy.Mul, (make_sympy_power(rest, exponent), *raised_powers))
    if base.is_Add and exponent.is_Integer and exponent and not base.is_number:
        return sympy.Pow(base, exponent, evaluate=False)  # evaluation is slow and has no effect
    if not exponent.is_Integer or _is_small(base):
        return apply_sympy_function(sympy.Pow, base, exponent)
    if base.is_Mul:
        return combine_operands(
            sympy.Mul, (make_sympy_power(factor, exponent) for factor in base.args)
        )
    if base.is_Pow:
        return _raise_power(base, exponent)
    return sympy.Pow(base, exponent, evaluate=base.is_Number)


class SympyInterpreter(Interpreter[sympy.Expr]):
    """Converts a shallow graph to a sympy expression, without simplification."""

    operation_cost = 60
    power_cost = 120

    def __init__(self, symbols: SymbolTable) -> None:
        self.symbols = symbols

    def evaluate_symbol(self, name: str) -> sympy.Expr:
        return self.symbols[name]

    def from_rational(self, value: fmpq) -> sympy.Expr:
        return to_sympy_rational(value)

    def sum(self, terms: Iterable[sympy.Expr]) -> sympy.Expr:
        return combine_operands(sympy.Add, terms)

    def product(self, factors: Iterable[sympy.Expr]) -> sympy.Expr:
        return combine_operands(sympy.Mul, factors)

    def pow_int(self, base: sympy.Expr, exponent: int) -> sympy.Expr:
        return make_sympy_power(base, sympy.Integer(exponent))

    def power(self, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        return make_sympy_power(base, exponent)

    def exp(self, argument: sympy.Expr) -> sympy.Expr:
        # Evaluating would turn exp(r*log(b)) into the power that `make_sympy_power` avoids.
        return sympy.exp(argument, evaluate=_is_small(argument) and not argument.has(sympy.log))

    def log(self, argument: sympy.Expr) -> sympy.Expr:
        return apply_sympy_function(sympy.log, argument)

    def call_function(self, function: str, argument: sympy.Expr) -> sympy.Expr:
        order = parse_polygamma_order(function)
        if order is not None:
            # At an integer, orders 0 and 1 have closed forms in γ and π.
            is_known = (
                order < 2 and argument.is_Integer and argument < _MAX_EVALUATED_POLYGAMMA_ARGUMENT
            )
            return sympy.polygamma(order, argument, evaluate=bool(is_known))
        # sympy would multiply out the factorial in gamma(10**9).
        should_evaluate = function != "gamma" and _is_small(argument)
        return getattr(sympy, function)(argument, evaluate=should_evaluate)
