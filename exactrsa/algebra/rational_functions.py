"""An interpreter whose values are factored rational functions.

A result of zero proves that the expression is zero. A nonzero result proves nothing, because
generators can satisfy relations that are unknown here. So "not zero" only follows from a sign.
"""

from collections.abc import Hashable, Iterable, Iterator
from fractions import Fraction
from math import inf, lcm

from flint import fmpq, fmpz, fmpz_mpoly

from exactrsa.algebra.coefficient_signs import find_polynomial_sign, list_used_variables
from exactrsa.algebra.polynomial_ring import (
    CALL,
    EULER,
    INTEGER,
    LOG,
    POLYNOMIAL,
    SYMBOL,
    GeneratorBase,
    GeneratorKind,
    GeneratorPowers,
    PolynomialRing,
    RationalFunction,
    RingGenerator,
    compute_common_powers,
    divide_powers,
)
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.intervals import Interval, IntervalBox, IntervalInterpreter
from exactrsa.arithmetic.rationals import (
    charge_rational_operation,
    multiply_rationals,
    pow_rational,
    sum_rationals,
)
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within, charge_work
from exactrsa.core.graph import CallNode, Node
from exactrsa.errors import UndefinedError

_UNIT = fmpq(1)
ZERO, ONE = RationalFunction(fmpq(), {}), RationalFunction(_UNIT, {})

DEFAULT_MAX_SUBDIVISIONS = 6  # of the box, in the coefficient test
_CONSTRAINT_WORK_LIMIT = 0.2  # for the factors of one constraint
_MAX_MEMO_SIZE = 200_000  # nodes; a larger field is stale, which bounds the memory of a sweep

# Each term of an expanded exponent becomes a generator, so long exponents stay factored.
_MAX_TERMS_BEFORE_EXPANSION = 100
_MAX_TERMS_AFTER_EXPANSION = 60

# FLINT cannot be interrupted, so it only factors polynomials and integers within these limits.
_MAX_FACTORED_TERMS = 250
_MAX_FACTORED_DEGREE = 36
_MAX_FACTORED_VARIABLES = 24
_MAX_FACTORED_HEIGHT_BITS = 2000
MAX_FACTORED_INTEGER_BITS = 64
_TRIAL_DIVISION_LIMIT = 200  # primes that are tried on a longer integer


def make_generator_power(generator: RingGenerator, exponent: fmpq = _UNIT) -> RationalFunction:
    return RationalFunction(_UNIT, {generator: exponent})


def _is_cheap_to_factor(base: GeneratorBase) -> bool:
    polynomial = base.content
    return (
        base.height_bits <= _MAX_FACTORED_HEIGHT_BITS
        and len(polynomial) <= _MAX_FACTORED_TERMS
        and polynomial.total_degree() <= _MAX_FACTORED_DEGREE
        and len(list_used_variables(polynomial)) <= _MAX_FACTORED_VARIABLES
    )


class RationalFunctionField(Interpreter[RationalFunction]):
    """Calling it on an expression returns the expression's factored rational function.

    Signs hold on the subset of `box` where all `positive_nodes` are positive. `constraints` are
    those of them whose factors get a sign too.
    """

    operation_cost = 2
    power_cost = 5

    def __init__(
        self,
        box: IntervalBox,
        positive_nodes: Iterable[Node] = (),
        constraints: Iterable[Node] = (),
    ) -> None:
        charge_work(50)
        self.ring = PolynomialRing()
        self.intervals = IntervalInterpreter(box, positive_nodes)
        self._memo: dict[Node, RationalFunction] = {}
        self._bases: dict[tuple[GeneratorKind, Hashable], GeneratorBase] = {}
        self._generators: dict[Hashable, RingGenerator] = {}
        self._euler = self._intern_base(EULER, None)
        for node in constraints:
            with attempt_within(_CONSTRAINT_WORK_LIMIT):
                self._assume_positive(self(node))

    @property
    def is_stale(self) -> bool:
        """Whether the owner should replace this field with a new one."""
        return len(self._memo) > _MAX_MEMO_SIZE or not self.ring.is_consistent

    def __call__(self, node: Node) -> RationalFunction:
        return self.evaluate_expression(node, self._memo)

    def _intern_base(self, kind: GeneratorKind, content: Hashable) -> GeneratorBase:
        if (kind, content) not in self._bases:
            sign = 1 if kind in (INTEGER, EULER) else None
            self._bases[kind, content] = GeneratorBase(kind, content, sign)
        return self._bases[kind, content]

    def _intern_positive_polynomial(self, polynomial: fmpz_mpoly) -> GeneratorBase:
        return self.ring.intern_polynomial(polynomial, is_positive=True)

    def intern_generator(
        self, base: GeneratorBase, exponent: RationalFunction | None = None
    ) -> RingGenerator:
        key = base if exponent is None else (base, exponent.key)
        if key not in self._generators:
            self._generators[key] = RingGenerator(base, exponent)
        return self._generators[key]

    def from_base(self, base: GeneratorBase) -> RationalFunction:
        return make_generator_power(self.intern_generator(base))

    def from_rational(self, value: fmpq) -> RationalFunction:
        return RationalFunction(value, {})

    def evaluate_symbol(self, name: str) -> RationalFunction:
        return self.from_base(self._intern_base(SYMBOL, name))

    def call_function(self, function: str, argument: RationalFunction) -> RationalFunction:
        if function == "Abs":
            sign = self.find_sign(argument)
            if sign:
                return self.mul(argument, self.from_rational(fmpq(sign)))
        node = graph.make_call(function, self.to_node(argument))
        if not isinstance(node, CallNode):
            return self(node)
        return self.from_base(self._intern_base(CALL, node))

    # Products.

    def mul(self, left: RationalFunction, right: RationalFunction) -> RationalFunction:
        return self.product((left, right))

    def divide_by_generator(
        self, dividend: RationalFunction, generator: RingGenerator
    ) -> RationalFunction:
        return self.mul(dividend, make_generator_power(generator, -_UNIT))

    def product(self, factors: Iterable[RationalFunction]) -> RationalFunction:
        coefficient = _UNIT
        powers: dict[RingGenerator, fmpq] = {}
        for factor in factors:
            coefficient = multiply_rationals(coefficient, factor.coefficient)
            for generator, exponent in factor.powers.items():
                if generator in powers:
                    powers[generator] += exponent
                else:
                    powers[generator] = exponent
        return _normalize_product(coefficient, powers)

    def pow_int(self, base: RationalFunction, exponent: int) -> RationalFunction:
        powers = {generator: inner * exponent for generator, inner in base.powers.items()}
        return _normalize_product(pow_rational(base.coefficient, exponent), powers)

    # Sums.

    def sum(self, terms: Iterable[RationalFunction]) -> RationalFunction:
        terms = [term for term in terms if term.coefficient]
        if not terms:
            return ZERO
        if all(term.powers == terms[0].powers for term in terms):
            coefficient = sum_rationals(term.coefficient for term in terms)
            return RationalFunction(coefficient, terms[0].powers) if coefficient else ZERO
        common_powers = compute_common_powers(terms)
        charge_work(len(common_powers) * len(terms) / 2)
        cofactors = [divide_powers(term.powers, common_powers) for term in terms]
        self._allocate_variables(cofactors)
        denominator = fmpz(1)
        for term in terms:
            charge_rational_operation(denominator.bit_length() + term.coefficient.height_bits())
            denominator = denominator.lcm(term.coefficient.q)
        summands = [
            self.ring.expand_product((term.coefficient * denominator).p, cofactor)
            for term, cofactor in zip(terms, cofactors)
        ]
        charge_work(sum(map(len, summands)) * len(summands) / 50)
        polynomial = self.ring.reduce_radicals(sum(summands[1:], summands[0]))
        common_factor = RationalFunction(fmpq(1, denominator), common_powers)
        return self.mul(self.from_polynomial(polynomial), common_factor)

    def _allocate_variables(self, products: Iterable[GeneratorPowers]) -> None:
        root_degrees: dict[RingGenerator, int] = {}
        for powers in products:
            for generator, exponent in powers.items():
                if exponent.q != 1 or not generator.is_base_of_kind(POLYNOMIAL):
                    root_degrees[generator] = lcm(root_degrees.get(generator, 1), int(exponent.q))
        self.ring.allocate_variables(root_degrees)

    def _expand_powers(self, powers: GeneratorPowers) -> fmpz_mpoly:
        """Expand a product whose exponents are positive."""
        self._allocate_variables([powers])
        return self.ring.expand_product(fmpz(1), powers)

    def from_polynomial(self, polynomial: fmpz_mpoly) -> RationalFunction:
        """Return `polynomial` as a product, of irreducible factors if factoring is cheap."""
        if polynomial.is_zero():
            return ZERO
        charge_work(10 + len(polynomial) * (1 + polynomial.context().nvars() / 64))
        content = polynomial.term_content()
        if polynomial.leading_coefficient() < 0:
            content = -content
        primitive_part = polynomial / content
        powers = self.ring.degrees_to_powers(content.monomial(0))
        if not primitive_part.is_one():
            for base, multiplicity in self._factor_if_cheap(primitive_part):
                generator = self.intern_generator(base)
                powers[generator] = powers.get(generator, fmpq()) + multiplicity
        return _normalize_product(fmpq(content.leading_coefficient()), powers)

    def _factor_if_cheap(self, polynomial: fmpz_mpoly) -> list[tuple[GeneratorBase, int]]:
        base = self.ring.intern_polynomial(polynomial)
        base.is_irreducible |= polynomial.total_degree() == 1
        if base.is_irreducible or not _is_cheap_to_factor(base):
            return [(base, 1)]
        charge_work(40 + 20 * len(polynomial))
        factors = []
        for factor, multiplicity in self.ring.factor_polynomial(polynomial):
            factor_base = self.ring.intern_polynomial(factor)
            factor_base.is_irreducible = True
            factors.append((factor_base, multiplicity))
        return factors

    def expand_terms(self, factored: RationalFunction) -> list[RationalFunction]:
        """Return a product as a sum of monomials, unless that sum would be long."""
        sums = {
            generator: exponent
            for generator, exponent in factored.polynomial_powers.items()
            if exponent > 0
        }
        term_count = sum(len(factor.base.content) * exponent for factor, exponent in sums.items())
        if not sums or term_count > _MAX_TERMS_BEFORE_EXPANSION:
            return [factored]
        polynomial = self._expand_powers(sums)
        if len(polynomial) > _MAX_TERMS_AFTER_EXPANSION:
            return [factored]
        cofactor = factored.drop_generators(sums)
        return [self.mul(term, cofactor) for term in self.ring.list_terms(polynomial)]

    def list_summands(self, base: GeneratorBase, max_terms: float = inf) -> list[RationalFunction]:
        """Return the terms of `base` if it is a sum of at most `max_terms` terms, or else []."""
        is_sum = base.kind == POLYNOMIAL and len(base.content) <= max_terms
        return self.ring.list_terms(base.content) if is_sum else []

    def try_simplify_base(self, base: GeneratorBase) -> RationalFunction | None:
        """Return a shorter form of `base`, or None. Expanded polynomials never have one."""
        return None

    # Powers and logarithms.

    def power(self, base: RationalFunction, exponent: RationalFunction) -> RationalFunction:
        if not base.coefficient:
            if self.find_sign(exponent) != 1:
                raise graph.make_zero_divisor_error()
            return ZERO
        integer_part = 0
        other_terms = []
        for term in self.expand_terms(exponent):
            if not term.powers and term.coefficient.q == 1:
                integer_part += int(term.coefficient.p)
            else:
                other_terms.append(term)
        factors = [self.pow_int(base, integer_part)] if integer_part else []
        if other_terms:
            for factor, inner_exponent in self.iterate_positive_factors(base):
                for term in other_terms:
                    factors.append(self._raise_to_monomial(factor, self.mul(inner_exponent, term)))
        return self.product(factors)

    def exp(self, argument: RationalFunction) -> RationalFunction:
        terms = self.expand_terms(argument)
        return self.product(self._raise_to_monomial(self._euler, term) for term in terms)

    def log(self, argument: RationalFunction) -> RationalFunction:
        factors = self.iterate_positive_factors(argument)
        return self.sum(self.mul(exponent, self.make_base_log(base)) for base, exponent in factors)

    def make_base_log(self, base: GeneratorBase) -> RationalFunction:
        return ONE if base is self._euler else self.from_base(self._intern_base(LOG, base))

    def _raise_to_monomial(
        self, base: GeneratorBase, exponent: RationalFunction
    ) -> RationalFunction:
        """Return a positive `base` raised to the monomial `exponent`."""
        charge_work(8)
        if base is not self._euler:
            own_log = self.intern_generator(self._intern_base(LOG, base))
            if exponent.powers.get(own_log, 0) == -1:  # b^(x / log b) = e^x
                base, exponent = self._euler, self.mul(exponent, make_generator_power(own_log))
        if base is self._euler:
            logs = [
                generator
                for generator, degree in exponent.powers.items()
                if generator.is_base_of_kind(LOG) and degree == 1
            ]
            if len(logs) == 1:  # e^(x log b) = b^x
                base, exponent = logs[0].base.content, self.divide_by_generator(exponent, logs[0])
        monomial = RationalFunction(_UNIT, exponent.powers) if exponent.powers else None
        generator = self.intern_generator(base, monomial)
        return _normalize_product(_UNIT, {generator: exponent.coefficient})

    def iterate_positive_factors(
        self, factored: RationalFunction
    ) -> Iterator[tuple[GeneratorBase, RationalFunction]]:
        """Yield positive bases with their exponents, whose product is the positive `factored`."""
        remaining = {}
        for generator, exponent in factored.powers.items():
            if self._find_generator_sign(generator) == 1:
                yield generator.base, generator.scale_exponent(exponent)
            else:
                remaining[generator] = exponent
        sign = 1 if factored.coefficient > 0 else -1  # of the product of the remaining factors
        negative_generators = [generator for generator in remaining if generator.base.sign]
        for generator in negative_generators:
            exponent = remaining.pop(generator)
            if exponent.p % 2:
                sign = -sign
            negated = self._intern_positive_polynomial(-self._expand_powers({generator: _UNIT}))
            yield negated, self.from_rational(exponent)
        if not factored.coefficient or (sign < 0 and not remaining):
            raise UndefinedError(
                "A logarithm or fractional power has no value, because its argument is not "
                "positive. Check the sign of the argument."
            )
        if remaining:
            yield from self._combine_factors_of_unknown_sign(remaining, sign)
        yield from self._factor_rational(abs(factored.coefficient))

    def _combine_factors_of_unknown_sign(
        self, powers: GeneratorPowers, sign: int
    ) -> Iterator[tuple[GeneratorBase, RationalFunction]]:
        """Yield the positive factors of sign · `powers`, where only that product has a sign."""
        generator, exponent = next(iter(powers.items()))
        if len(powers) == 1 and exponent.p % 2:
            polynomial = self._expand_powers({generator: _UNIT}) * sign
            yield self._intern_positive_polynomial(polynomial), self.from_rational(exponent)
            return
        # n/d = (n·d)/d², and both of those are positive.
        product = {generator: abs(exponent) for generator, exponent in powers.items()}
        yield self._intern_positive_polynomial(self._expand_powers(product) * sign), ONE
        square = {
            generator: -2 * exponent for generator, exponent in powers.items() if exponent < 0
        }
        if square:
            divisor = self._intern_positive_polynomial(self._expand_powers(square))
            yield divisor, self.from_rational(-_UNIT)

    def _factor_rational(self, value: fmpq) -> Iterator[tuple[GeneratorBase, RationalFunction]]:
        for sign, integer in ((1, value.p), (-1, value.q)):
            charge_work(integer.bit_length() / 4)
            is_short = integer.bit_length() <= MAX_FACTORED_INTEGER_BITS
            trial_limit = None if is_short else _TRIAL_DIVISION_LIMIT
            for prime, multiplicity in integer.factor(trial_limit=trial_limit):
                exponent = self.from_rational(fmpq(sign * multiplicity))
                yield self._intern_base(INTEGER, int(prime)), exponent

    # Signs.

    def _assume_positive(self, factored: RationalFunction) -> None:
        """Infer a sign for the factor of a positive product, if only one has an unknown sign."""
        unknown = [
            factor for factor in factored.powers if self._find_generator_sign(factor) is None
        ]
        if len(unknown) == 1 and factored.powers[unknown[0]].p % 2:
            unknown[0].base.sign = self.find_sign(factored.drop_generators(unknown))

    def find_sign(
        self, factored: RationalFunction, max_subdivisions: int = DEFAULT_MAX_SUBDIVISIONS
    ) -> int | None:
        """Return the sign of `factored` throughout the domain, if each factor has a known sign."""
        sign = (factored.coefficient > 0) - (factored.coefficient < 0)
        for generator, exponent in factored.powers.items():
            generator_sign = self._find_generator_sign(generator, max_subdivisions)
            if generator_sign is None:
                return None
            if exponent.p % 2:
                sign *= generator_sign
        return sign

    def _find_generator_sign(
        self, generator: RingGenerator, max_subdivisions: int = DEFAULT_MAX_SUBDIVISIONS
    ) -> int | None:
        if generator.exponent is not None:
            return 1
        return self.find_base_sign(generator.base, max_subdivisions)

    def find_base_sign(
        self, base: GeneratorBase, max_subdivisions: int = DEFAULT_MAX_SUBDIVISIONS
    ) -> int | None:
        if base.sign is None and base.subdivisions_tried < max_subdivisions:
            if base.kind == POLYNOMIAL:
                ranges = list(self.compute_generator_ranges(base).values())
                base.sign = find_polynomial_sign(base.content, ranges, max_subdivisions)
            else:
                base.sign = self.intervals(self.base_to_node(base)).sign or None
            base.subdivisions_tried = max_subdivisions
        return base.sign

    def compute_generator_ranges(self, base: GeneratorBase) -> dict[RingGenerator, Interval]:
        """Return the range of each variable of the polynomial `base`."""
        ranges = {}
        for generator in self.ring.get_used_generators(base.content).values():
            interval = self.intervals(self.generator_to_node(generator))
            if generator.is_power:  # positive, even if the enclosure of its base is not
                interval = Interval(max(interval.low, Fraction(0)), interval.high)
            ranges[generator] = interval
        return ranges

    # Conversion to expressions.

    def to_node(self, factored: RationalFunction) -> Node:
        charge_work(20 * len(factored.powers))
        factors = [graph.make_constant(factored.coefficient)]
        for generator, exponent in factored.powers.items():
            base = self.base_to_node(generator.base)
            factors.append(graph.make_power(base, self.to_node(generator.scale_exponent(exponent))))
        return graph.make_product(factors)

    def generator_to_node(self, generator: RingGenerator) -> Node:
        """Return the value of the ring's variable for `generator`."""
        return self.to_node(make_generator_power(generator, fmpq(1, generator.root_degree)))

    def base_to_node(self, base: GeneratorBase) -> Node:
        if base.node is None:
            base.node = self._build_base_node(base)
        return base.node

    def _build_base_node(self, base: GeneratorBase) -> Node:
        match base.kind:
            case GeneratorKind.POLYNOMIAL:
                return graph.make_sum(map(self.to_node, self.ring.list_terms(base.content)))
            case GeneratorKind.LOG:
                return graph.log(self.base_to_node(base.content))
            case GeneratorKind.INTEGER:
                return graph.make_constant(base.content)
            case GeneratorKind.SYMBOL:
                return graph.make_symbol(base.content)
            case GeneratorKind.CALL:
                return base.content
            case GeneratorKind.EULER:
                return graph.exp(graph.ONE)


def _normalize_product(coefficient: fmpq, powers: GeneratorPowers) -> RationalFunction:
    """Drop zero exponents, and move integer powers of integers into the coefficient."""
    if not coefficient:
        return ZERO
    charge_work(len(powers) / 2)
    nonzero_powers = {}
    for generator, exponent in powers.items():
        if generator.base.kind == INTEGER and generator.exponent is None:
            integer_part = exponent.floor()
            if integer_part:
                factor = pow_rational(fmpq(generator.base.content), int(integer_part))
                coefficient = multiply_rationals(coefficient, factor)
                exponent -= integer_part
        if exponent:
            nonzero_powers[generator] = exponent
    return RationalFunction(coefficient, nonzero_powers)
