"""The roots of an expression in one parameter, as formulas in the others.

Powers and logarithms are inverted until the parameter is isolated. If the result depends on the
sign of an expression in the other parameters, this raises CaseSplitRequired.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import reduce
from typing import NamedTuple

from flint import fmpq

from exactrsa.algebra.polynomial_ring import LOG, SYMBOL, GeneratorBase, RationalFunction
from exactrsa.algebra.quadratics import Quadratic
from exactrsa.algebra.rational_functions import make_generator_power
from exactrsa.core import graph
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.errors import UndecidedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.signs.sign_reduction import SignReduction

_MAX_INVERSION_COUNT = 6
_MAX_TERM_COUNT = 400
_MAX_LOG_COEFFICIENT = 8  # which exponentiation turns into an exponent


class _VaryingTerm(NamedTuple):
    monomial: RationalFunction  # in the generators that depend on the parameter
    coefficient: Node  # free of the parameter


def find_symbolic_roots(node: Node, name: str, domain: Domain) -> SignReduction:
    """Return a reduction of `node` whose factors all have the form name − root."""
    return _SymbolicRootFinder(name, domain).reduce_node(node, _MAX_INVERSION_COUNT)


class _SymbolicRootFinder:
    """Each method takes `steps_left`, the number of inversions that may still be nested."""

    def __init__(self, name: str, domain: Domain) -> None:
        self._name, self._domain, self._field = name, domain, domain.field

    def _reduce_constant(self, node: Node) -> SignReduction:
        return SignReduction(self._domain.require_sign(node))

    def reduce_node(self, node: Node, steps_left: int) -> SignReduction:
        if self._name not in node.symbols:
            return self._reduce_constant(node)
        factored = self._field(node)
        result = self._reduce_constant(graph.make_constant(factored.coefficient))
        for generator, exponent in factored.powers.items():
            if generator.exponent is None:
                reduction = self._reduce_base(generator.base, steps_left - 1)
                result = result.multiply(reduction, int(exponent.p))
        return result

    def _reduce_base(self, base: GeneratorBase, steps_left: int) -> SignReduction:
        field = self._field
        sign = field.find_base_sign(base)
        if sign:
            return SignReduction(sign)
        node = field.base_to_node(base)
        if self._name not in node.symbols:
            return self._reduce_constant(node)
        if base.kind == SYMBOL:
            return SignReduction.from_factor(node)
        if base.kind == LOG:
            return self.reduce_node(field.base_to_node(base.content) - ONE, steps_left)
        terms, constant = self._collect_terms(base)
        if steps_left > 0 and terms:
            for solve in (
                self._solve_linear,
                self._solve_logarithmic,
                self._solve_binomial,
                self._solve_quadratic,
            ):
                reduction = solve(terms, constant, steps_left)
                if reduction is not None:
                    return reduction
        raise UndecidedError(f"its roots have no formula for {self._name} in the other parameters")

    def _collect_terms(self, base: GeneratorBase) -> tuple[list[_VaryingTerm], Node]:
        """Return the terms of a sum that depend on the parameter, and the sum of the others."""
        field = self._field
        monomials: dict[Hashable, RationalFunction] = {}
        coefficients: dict[Hashable, list[Node]] = defaultdict(list)
        for term in field.list_summands(base, _MAX_TERM_COUNT):
            varying_powers = {
                generator: exponent
                for generator, exponent in term.powers.items()
                if self._name in field.to_node(make_generator_power(generator)).symbols
            }
            monomial = RationalFunction(fmpq(1), varying_powers)
            monomials[monomial.key] = monomial
            cofactor = field.mul(term, field.inverse(monomial))
            coefficients[monomial.key].append(field.to_node(cofactor))
        terms = [
            _VaryingTerm(monomial, graph.make_sum(coefficients[key]))
            for key, monomial in monomials.items()
            if monomial.powers
        ]
        return terms, graph.make_sum(coefficients[RationalFunction(fmpq(1), {}).key])

    def _solve_linear(
        self, terms: list[_VaryingTerm], constant: Node, steps_left: int
    ) -> SignReduction | None:
        parameter, (monomial, coefficient) = graph.make_symbol(self._name), terms[0]
        if len(terms) > 1 or self._field.to_node(monomial) is not parameter:
            return None
        sign = self._domain.require_sign(coefficient)
        if sign == 0:
            return self._reduce_constant(constant)
        root = self._field.to_node(self._field(-constant / coefficient))
        return SignReduction(sign, {parameter - root: 1})

    def _solve_logarithmic(
        self, terms: list[_VaryingTerm], constant: Node, steps_left: int
    ) -> SignReduction | None:
        """k·Σ n·log h + b has the sign of k·(Π hⁿ − exp(−b/k))."""
        field = self._field
        powers = [*term.monomial.powers.items() for term in terms]
        are_logarithms = all(g.is_base_of_kind(LOG) and exponent == 1 for g, exponent in powers)
        if not are_logarithms or len(powers) != len(terms):
            return None
        ratios = [field(term.coefficient / terms[0].coefficient) for term in terms]
        unit = reduce(fmpq.gcd, (ratio.coefficient for ratio in ratios))
        exponents = [ratio.coefficient / unit for ratio in ratios]
        if any(ratio.powers for ratio in ratios) or max(map(abs, exponents)) > _MAX_LOG_COEFFICIENT:
            return None
        multiplier = terms[0].coefficient * graph.make_constant(unit)
        sign = self._domain.require_sign(multiplier)
        if sign == 0:
            return self._reduce_constant(constant)
        product = graph.make_product(
            graph.make_power(field.base_to_node(log.base.content), graph.make_constant(exponent))
            for (log, _), exponent in zip(powers, exponents)
        )
        difference = product - graph.exp(-constant / multiplier)
        return SignReduction(sign).multiply(self.reduce_node(difference, steps_left))

    def _solve_binomial(
        self, terms: list[_VaryingTerm], constant: Node, steps_left: int
    ) -> SignReduction | None:
        """For positive x and y, and a·b < 0, a·x + b·y has the sign of a·(log(x/y) − log(−b/a))."""
        field = self._field
        if constant is not ZERO:
            terms = [*terms, _VaryingTerm(field.from_rational(fmpq(1)), constant)]
        if len(terms) != 2 or any(field.find_sign(term.monomial) != 1 for term in terms):
            return None
        (x, a), (y, b) = terms
        a_sign, b_sign = self._domain.require_sign(a), self._domain.require_sign(b)
        if a_sign * b_sign >= 0:
            return SignReduction(a_sign or b_sign)
        ratio = field.to_node(field.mul(x, field.inverse(y)))
        difference = graph.log(ratio) - graph.log(-b / a)
        return SignReduction(a_sign).multiply(self.reduce_node(difference, steps_left))

    def _solve_quadratic(
        self, terms: list[_VaryingTerm], constant: Node, steps_left: int
    ) -> SignReduction | None:
        match = self._match_quadratic(terms, constant)
        if match is None:
            return None
        variable, quadratic = match
        sign = self._domain.require_sign(quadratic.leading)
        if sign == 0:
            return self.reduce_node(quadratic.linear * variable + constant, steps_left)
        roots = quadratic.list_real_roots(self._domain.require_sign(quadratic.discriminant))
        multiplicity = 2 if len(roots) == 1 else 1
        result = SignReduction(sign)
        for root in reversed(roots):
            result = result.multiply(self.reduce_node(variable - root, steps_left), multiplicity)
        return result

    def _match_quadratic(
        self, terms: list[_VaryingTerm], constant: Node
    ) -> tuple[Node, Quadratic] | None:
        """Return a monomial in which the sum is quadratic, and its coefficients."""
        powers = terms[0].monomial.powers
        if len(terms) == 1 and all(exponent.p % 2 == 0 for exponent in powers.values()):
            halved = {generator: exponent / 2 for generator, exponent in powers.items()}
            terms = [*terms, _VaryingTerm(RationalFunction(fmpq(1), halved), ZERO)]
        if len(terms) != 2:
            return None
        for square, linear in (terms, terms[::-1]):
            if self._field.pow_int(linear.monomial, 2).key == square.monomial.key:
                quadratic = Quadratic(square.coefficient, linear.coefficient, constant)
                return self._field.to_node(linear.monomial), quadratic
        return None
