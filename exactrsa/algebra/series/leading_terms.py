"""An interpreter of leading terms. It decides most limits, since the recursion never subtracts."""

from collections.abc import Iterable
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

from flint import fmpq

from exactrsa.algebra.series.asymptotic_scale import (
    LOG_RATE,
    POWER_RATE,
    UNIT_MONOMIAL,
    VARIABLE_MONOMIAL,
    AsymptoticScale,
    GrowthRate,
    InsufficientOrderError,
    ScaleMonomial,
    make_monomial,
    monomial_to_rate,
)
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core import graph
from exactrsa.core.graph import ONE, Node


class ErrorDecay(IntEnum):
    """How fast a relative error vanishes as t → 0."""

    SUBPOLYNOMIAL = 0  # possibly more slowly than every power of t
    POLYNOMIAL = 1  # at least as fast as some power
    SUPERPOLYNOMIAL = 2  # faster than every power


class LeadingTerm(NamedTuple):
    """coefficient · monomial · (1 + a relative error that vanishes)."""

    coefficient: Node
    monomial: ScaleMonomial
    error_decay: ErrorDecay
    is_positive: bool


def _classify_decay(rate: GrowthRate) -> ErrorDecay:
    if rate > POWER_RATE:
        return ErrorDecay.SUPERPOLYNOMIAL
    return ErrorDecay.POLYNOMIAL if rate == POWER_RATE else ErrorDecay.SUBPOLYNOMIAL


def _require_decay_faster_than_log(decay: ErrorDecay, monomial: ScaleMonomial) -> None:
    """Raise InsufficientOrderError unless an error times log(`monomial`) still vanishes."""
    if not monomial:
        return
    (power_degree, _), _ = monomial[0]
    required_decay = ErrorDecay.SUPERPOLYNOMIAL if power_degree else ErrorDecay.POLYNOMIAL
    if decay < required_decay:
        raise InsufficientOrderError


class LeadingTermInterpreter(Interpreter[LeadingTerm]):
    """Raises InsufficientOrderError wherever the leading terms do not determine the result."""

    operation_cost = 6
    power_cost = 12

    def __init__(self, scale: AsymptoticScale, variable_name: str) -> None:
        self.scale = scale
        self.active_symbols = frozenset((variable_name,))

    def evaluate_inactive(self, node: Node) -> LeadingTerm:
        is_positive = node.is_positive or self.scale.region.find_sign(node) == 1
        return LeadingTerm(node, UNIT_MONOMIAL, ErrorDecay.SUPERPOLYNOMIAL, is_positive)

    def from_rational(self, value: fmpq) -> LeadingTerm:
        return self.evaluate_inactive(graph.make_constant(value))

    def evaluate_symbol(self, name: str) -> LeadingTerm:
        return LeadingTerm(ONE, VARIABLE_MONOMIAL, ErrorDecay.SUPERPOLYNOMIAL, True)

    def require_sign(self, term: LeadingTerm) -> int:
        sign = 1 if term.is_positive else self.scale.region.require_sign(term.coefficient)
        if sign == 0:
            raise InsufficientOrderError
        return sign

    def product(self, factors: Iterable[LeadingTerm]) -> LeadingTerm:
        coefficients, monomials, decays, are_positive = zip(*factors)
        monomial = reduce(self.scale.multiply, filter(None, monomials), UNIT_MONOMIAL)
        coefficient = graph.make_product(coefficients)
        return LeadingTerm(coefficient, monomial, min(decays), all(are_positive))

    def sum(self, terms: Iterable[LeadingTerm]) -> LeadingTerm:
        terms = list(terms)
        dominant = self.scale.find_dominant(dict.fromkeys(term.monomial for term in terms))
        dominant_terms = []
        decay = ErrorDecay.SUPERPOLYNOMIAL
        for term in terms:
            order, rate = self.scale.compare_with_rate(dominant, term.monomial)
            if order == 0:
                dominant_terms.append(term)
                decay = min(decay, term.error_decay)
            else:
                decay = min(decay, _classify_decay(rate))
        coefficient = graph.make_sum(term.coefficient for term in dominant_terms)
        are_positive = all(term.is_positive for term in dominant_terms)
        total = LeadingTerm(coefficient, dominant, decay, are_positive)
        if are_positive:
            return total
        return total._replace(is_positive=self.require_sign(total) > 0)  # detects cancellation

    def pow_int(self, base: LeadingTerm, exponent: int) -> LeadingTerm:
        exponent_node = graph.make_constant(exponent)
        is_positive = self.require_sign(base) > 0 if exponent < 0 else base.is_positive
        monomial = self.scale.raise_to_power(base.monomial, exponent_node)
        coefficient = graph.make_power(base.coefficient, exponent_node)
        return LeadingTerm(coefficient, monomial, base.error_decay, is_positive)

    def power(self, base: LeadingTerm, exponent: LeadingTerm) -> LeadingTerm:
        if self.require_sign(base) < 0:
            raise InsufficientOrderError
        growth, rate = self.scale.compare_with_rate(exponent.monomial, UNIT_MONOMIAL)
        if growth < 0:
            decay = _classify_decay(rate)
            _require_decay_faster_than_log(decay, base.monomial)
            return LeadingTerm(ONE, UNIT_MONOMIAL, decay, True)
        decay = min(base.error_decay, exponent.error_decay)
        if growth == 0:
            _require_decay_faster_than_log(exponent.error_decay, base.monomial)
            monomial = self.scale.raise_to_power(base.monomial, exponent.coefficient)
            coefficient = graph.make_power(base.coefficient, exponent.coefficient)
            return LeadingTerm(coefficient, monomial, decay, True)
        if decay < ErrorDecay.SUPERPOLYNOMIAL or LOG_RATE in dict(base.monomial):
            raise InsufficientOrderError
        # exp(exponent · log(base)), where each term of the logarithm is weight · t^(−j) · ℓ^i.
        power_degree, log_degree = monomial_to_rate(self.scale.drop_zero_weights(exponent.monomial))
        log_terms = [*base.monomial, ((0, 0), graph.log(base.coefficient))]
        weights = {
            (power_degree + j, log_degree + i): exponent.coefficient * weight
            for (j, i), weight in log_terms
        }
        return LeadingTerm(ONE, make_monomial(weights), decay, True)

    def exp(self, argument: LeadingTerm) -> LeadingTerm:
        return self.power(self.evaluate_inactive(graph.exp(ONE)), argument)

    def log(self, argument: LeadingTerm) -> LeadingTerm:
        raise InsufficientOrderError

    def call_function(self, function: str, argument: LeadingTerm) -> LeadingTerm:
        raise InsufficientOrderError
