"""Conversion of closed forms to sympy expressions, in the conventional notation."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from math import gcd, prod

import sympy
from flint import fmpq

from exactrsa.algebra.polynomial_export import make_integer_power, polynomial_to_sympy
from exactrsa.algebra.polynomial_ring import (
    EULER,
    INTEGER,
    LOG,
    POLYNOMIAL,
    SYMBOL,
    GeneratorBase,
    GeneratorKind,
    GeneratorPowers,
    RationalFunction,
    RingGenerator,
    compute_content,
)
from exactrsa.algebra.printed_size import PrintedSizeEstimator
from exactrsa.arithmetic.sympy_interpreter import (
    SympyInterpreter,
    apply_sympy_function,
    combine_operands,
    make_sympy_power,
    make_unevaluated,
    to_sympy_integer,
    to_sympy_rational,
)
from exactrsa.core.parameters import SymbolTable

_MAX_NEGATED_TERMS = 40  # the sign of a longer polynomial is not worth computing for its layout
_MAX_MERGED_INTEGER_BITS = 40  # primes are multiplied together only if the product is this short


def _merge_equal_bases(factors: list[sympy.Expr]) -> Iterator[sympy.Expr]:
    """Write x²·x^α as x^(α + 2)."""
    powers_by_base = defaultdict(list)
    for factor in factors:
        powers_by_base[factor.base if factor.is_Pow else factor].append(factor)
    for base, powers in powers_by_base.items():
        if len(powers) > 1 and (base.is_Add or base.is_Symbol):
            exponents = (power.as_base_exp()[1] for power in powers)
            yield make_sympy_power(base, combine_operands(sympy.Add, exponents))
        else:
            yield from powers


def _match_integer_log(term: RationalFunction) -> int | None:
    """Return n if `term` is a multiple of log n, for an integer n."""
    if len(term.powers) != 1:
        return None
    ((generator, exponent),) = term.powers.items()
    if not generator.is_base_of_kind(LOG) or exponent != 1:
        return None
    argument = generator.base.content
    return argument.content if argument.kind == INTEGER else None


def _is_short_difference(generator: RingGenerator) -> bool:
    return (
        generator.is_base_of_kind(POLYNOMIAL)
        and len(generator.base.content) <= _MAX_NEGATED_TERMS
        and min(generator.base.content.coeffs()) < 0
    )


class RationalFunctionExporter:
    """Converts rational functions, with their polynomials collected as `estimator` counts them."""

    def __init__(self, estimator: PrintedSizeEstimator, symbols: SymbolTable) -> None:
        self._estimator = estimator
        self._field = estimator.field
        self._symbols = symbols
        self._bases: dict[GeneratorBase, sympy.Expr] = {}
        self._powers: dict[tuple[RingGenerator, int, int], sympy.Expr] = {}

    def to_sympy(self, factored: RationalFunction) -> sympy.Expr:
        powers = factored.powers
        odd_factors = [generator for generator, exponent in powers.items() if exponent.p % 2]
        negation_count = sum(map(self._is_printed_negated, odd_factors))
        coefficient = to_sympy_rational(factored.coefficient * (-1) ** negation_count)
        is_rational = all(
            exponent.q == 1 and self._is_polynomial_in_symbols(generator)
            for generator, exponent in powers.items()
        )
        if is_rational:
            return self._export_rational_product(coefficient, powers)
        return self._export_general_product(coefficient, powers)

    def _export_rational_product(
        self, coefficient: sympy.Rational, powers: GeneratorPowers
    ) -> sympy.Expr:
        bases = {generator: self._export_base(generator.base) for generator in powers}
        if coefficient < 0:
            difference = self._find_negatable_difference(powers)
            if difference is not None:
                coefficient, bases[difference] = -coefficient, -bases[difference]
        factors = [
            make_integer_power(bases[generator], int(exponent.p))
            for generator, exponent in powers.items()
        ]
        return make_unevaluated(sympy.Mul, [coefficient, *factors])

    def _export_general_product(
        self, coefficient: sympy.Rational, powers: GeneratorPowers
    ) -> sympy.Expr:
        factors = []
        prime_groups: dict[Hashable, dict[RingGenerator, fmpq]] = defaultdict(dict)
        for generator, exponent in powers.items():
            if generator.base.kind == INTEGER and generator.exponent is not None:
                prime_groups[generator.exponent.key, exponent > 0][generator] = exponent
            else:
                factors.append(self._export_power(generator, exponent))
        operands = [coefficient, *_merge_equal_bases(factors)]
        for group in prime_groups.values():
            operands += self._export_prime_powers(group)
        return combine_operands(sympy.Mul, operands)

    def _find_negatable_difference(self, powers: GeneratorPowers) -> RingGenerator | None:
        """Return a difference of unknown sign, whose negation can absorb a minus sign."""
        for generator, exponent in powers.items():
            is_odd_difference = exponent.p % 2 and _is_short_difference(generator)
            if is_odd_difference and self._field.find_base_sign(generator.base) is None:
                return generator
        return None

    def _is_printed_negated(self, generator: RingGenerator) -> bool:
        """Return whether a factor is negative, and so is printed as 1 − ε rather than ε − 1."""
        return _is_short_difference(generator) and self._field.find_base_sign(generator.base) == -1

    def _is_polynomial_in_symbols(self, generator: RingGenerator) -> bool:
        if generator.is_base_of_kind(POLYNOMIAL):
            return self._find_variable_symbols(generator.base) is not None
        return generator.is_base_of_kind(SYMBOL)

    def _find_variable_symbols(self, base: GeneratorBase) -> dict[int, sympy.Symbol] | None:
        """Return the symbol for each variable of a polynomial, or None if one is not a symbol."""
        symbols = {}
        for index, generator in self._field.ring.get_used_generators(base.content).items():
            if not generator.is_base_of_kind(SYMBOL) or generator.root_degree != 1:
                return None
            symbols[index] = self._symbols[generator.base.content]
        return symbols

    def _export_prime_powers(self, powers: GeneratorPowers) -> list[sympy.Expr]:
        """Write 2^α·5^α as 10^α. The exponents have one sign, and the generators one monomial."""
        if len(powers) > 1:
            first_generator, first_exponent = next(iter(powers.items()))
            content = compute_content(powers.values())
            common_exponent = content if first_exponent > 0 else -content
            factors = [
                (generator.base.content, int(exponent / common_exponent))
                for generator, exponent in powers.items()
            ]
            bits = sum(prime.bit_length() * multiplicity for prime, multiplicity in factors)
            if bits <= _MAX_MERGED_INTEGER_BITS:
                base = sympy.Integer(prod(prime**multiplicity for prime, multiplicity in factors))
                total_exponent = self.to_sympy(first_generator.scale_exponent(common_exponent))
                return [make_sympy_power(base, total_exponent)]
        return [self._export_power(generator, exponent) for generator, exponent in powers.items()]

    def _export_power(self, generator: RingGenerator, exponent: fmpq) -> sympy.Expr:
        key = (generator, int(exponent.p), int(exponent.q))
        if key not in self._powers:
            total_exponent = self.to_sympy(generator.scale_exponent(exponent))
            if generator.base.kind == EULER:
                power = SympyInterpreter(self._symbols).exp(total_exponent)
            else:
                power = make_sympy_power(self._export_base(generator.base), total_exponent)
            self._powers[key] = power
        return self._powers[key]

    def _export_base(self, base: GeneratorBase) -> sympy.Expr:
        if base not in self._bases:
            match base.kind:
                case GeneratorKind.POLYNOMIAL:
                    result = self._export_polynomial(base)
                case GeneratorKind.LOG:
                    result = apply_sympy_function(sympy.log, self._export_base(base.content))
                case GeneratorKind.CALL:
                    result = SympyInterpreter(self._symbols).evaluate_expression(base.content, {})
                case GeneratorKind.SYMBOL:
                    result = self._symbols[base.content]
                case _:
                    result = to_sympy_integer(base.content)
            self._bases[base] = result
        return self._bases[base]

    def _export_polynomial(self, base: GeneratorBase) -> sympy.Expr:
        sign = -1 if self._is_printed_negated(self._field.intern_generator(base)) else 1
        symbols = self._find_variable_symbols(base)
        if symbols is not None:
            return polynomial_to_sympy(sign * base.content, symbols)
        summands, log_coefficients = [], {}
        for coefficient, powers in self._estimator.collect_terms(base):
            term = RationalFunction(sign * coefficient, powers)
            prime = _match_integer_log(term)
            if prime is None:
                summands.append(self.to_sympy(term))
            else:
                log_coefficients[prime] = int(term.coefficient)
        return combine_operands(sympy.Add, [*summands, *_export_integer_logs(log_coefficients)])


def _export_integer_logs(coefficients: dict[int, int]) -> list[sympy.Expr]:
    """Write log 2 + 2·log 3 − log 7 as log(18/7), given the coefficient for each prime."""
    bits = sum(prime.bit_length() * abs(multiple) for prime, multiple in coefficients.items())
    if not coefficients or bits > _MAX_MERGED_INTEGER_BITS:
        return [
            to_sympy_integer(multiple) * sympy.log(to_sympy_integer(prime))
            for prime, multiple in coefficients.items()
        ]
    content = gcd(*coefficients.values())
    argument = prod(
        sympy.Integer(prime) ** (multiple // content) for prime, multiple in coefficients.items()
    )
    logarithm = sympy.log(argument) if argument >= 1 else -sympy.log(1 / argument)
    return [content * logarithm]


class NestedFormExporter(SympyInterpreter):
    """Converts a result of the form search. Rational functions of symbols are not evaluated."""

    def __init__(self, symbols: SymbolTable) -> None:
        super().__init__(symbols)
        self._rational_expressions: set[sympy.Expr] = set(symbols.values())

    def _are_rational(self, operands: list[sympy.Expr]) -> bool:
        return all(item in self._rational_expressions or item.is_Rational for item in operands)

    def _record_rational(self, expression: sympy.Expr) -> sympy.Expr:
        self._rational_expressions.add(expression)
        return expression

    def sum(self, terms: Iterable[sympy.Expr]) -> sympy.Expr:
        terms = list(terms)
        if self._are_rational(terms) and not any(term.is_Add for term in terms):
            return self._record_rational(make_unevaluated(sympy.Add, terms))
        return super().sum(terms)

    def product(self, factors: Iterable[sympy.Expr]) -> sympy.Expr:
        factors = list(factors)
        if self._are_rational(factors) and not any(factor.is_Mul for factor in factors):
            return self._record_rational(make_unevaluated(sympy.Mul, factors))
        return super().product(factors)

    def pow_int(self, base: sympy.Expr, exponent: int) -> sympy.Expr:
        if base in self._rational_expressions and (base.is_Symbol or base.is_Add):
            return self._record_rational(make_integer_power(base, exponent))
        return super().pow_int(base, exponent)
