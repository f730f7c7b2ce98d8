"""Derivatives of products of powers, through their logarithms.

The derivative of log(T₁ + … + Tₙ) is a weighted mean of those of log T₁, …, log Tₙ. Each such mean
is kept as a placeholder symbol, so that a derivative is no larger than the value itself.

A term is a table of exponents and not a graph, and its derivative must stay a list of terms. So
only the rule for log(bᵉ) is here, and opaque bases go to `core.differentiation`.
"""

from flint import fmpq

from exactrsa.algebra.polynomial_ring import CALL, LOG, GeneratorBase, RationalFunction
from exactrsa.algebra.power_products import PowerProductField, RationalTerms
from exactrsa.algebra.rational_functions import make_generator_power
from exactrsa.core import graph
from exactrsa.core.differentiation import differentiate_expression

DERIVATIVE_SYMBOL_PREFIX = "\0slope "  # followed by the serial of the sum
# A placeholder has no range, so this count of attempts disables subdivision for its sign.
_EXHAUSTED_SUBDIVISIONS = 10**9


class LogDifferentiator:
    """Differentiates in the symbol `name`. `atom_by_placeholder` has each placeholder's sum."""

    def __init__(self, field: PowerProductField, name: str) -> None:
        self.field, self.name = field, name
        self.atom_by_placeholder: dict[GeneratorBase, GeneratorBase] = {}
        self._base_log_derivatives: dict[GeneratorBase, RationalTerms] = {}

    def differentiate_term(self, term: RationalFunction) -> RationalTerms:
        return [self.field.mul(term, part) for part in self.differentiate_log(term)]

    def differentiate_log(self, term: RationalFunction) -> RationalTerms:
        """Return the derivative of `term`, divided by `term`."""
        field = self.field
        result: RationalTerms = []
        for generator, coefficient in term.powers.items():
            # (e·log b)′ = e·(log b)′ + e′·log b
            exponent = generator.scale_exponent(coefficient)
            base_log_derivative = self._differentiate_base_log(generator.base)
            result += [field.mul(exponent, part) for part in base_log_derivative]
            exponent_derivative = self.differentiate_term(exponent)
            if exponent_derivative:
                base_log = field.make_base_log(generator.base)
                result += [field.mul(base_log, part) for part in exponent_derivative]
        return result

    def _differentiate_base_log(self, base: GeneratorBase) -> RationalTerms:
        """Return the derivative of log(base), memoized."""
        if base not in self._base_log_derivatives:
            self._base_log_derivatives[base] = self._compute_base_log_derivative(base)
        return self._base_log_derivatives[base]

    def _compute_base_log_derivative(self, base: GeneratorBase) -> RationalTerms:
        field = self.field
        base_node = field.base_to_node(base)
        if self.name not in base_node.symbols:
            return []
        terms = field.atom_terms.get(base)
        if terms and all(field.find_sign(term) == 1 for term in terms):
            node = graph.make_symbol(f"{DERIVATIVE_SYMBOL_PREFIX}{base_node.serial}")
            placeholder = GeneratorBase(
                CALL, node, subdivisions_tried=_EXHAUSTED_SUBDIVISIONS, node=node
            )
            self.atom_by_placeholder[placeholder] = base
            return [make_generator_power(field.intern_generator(placeholder))]
        if terms:
            derivative = [*self.differentiate_term(term) for term in terms]
        elif base.kind == LOG:
            derivative = self._differentiate_base_log(base.content)
        else:
            derivative = [field(differentiate_expression(base_node, self.name))]
        return [
            field.mul(part, make_generator_power(field.intern_generator(base), fmpq(-1)))
            for part in derivative
        ]
