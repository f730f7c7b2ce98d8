"""An interpreter of truncated series, for limits in which the leading terms cancel.

If the order of two monomials depends on other parameters, both terms are kept, so that only a
leading term splits a limit into cases. For proofs the remainder can carry an explicit bound, which
holds for all 0 < t ≤ δ.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import combinations, product
from math import factorial

from flint import fmpq

from exactrsa.algebra.series.asymptotic_scale import (
    LOG_RATE,
    POWER_RATE,
    UNIT_MONOMIAL,
    VARIABLE_MONOMIAL,
    AsymptoticScale,
    InsufficientOrderError,
    ScaleMonomial,
    make_monomial,
    monomial_to_node,
    monomial_to_rate,
    rate_to_monomial,
)
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.intervals import to_fmpq
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within, charge_work
from exactrsa.core.cache import LRUCache
from exactrsa.core.graph import MINUS_ONE, ONE, ZERO, Node, SumNode
from exactrsa.errors import ErrorHint, UndecidedError, UndefinedError

_ZERO_TEST_WORK_LIMIT = 0.02  # for one coefficient
_MAX_UNORDERED_PAIRS = 14  # of monomials in one parameter, each of which may need a case split
_MAX_MULTIPLIED_POWER = 4  # a higher power is cheaper by the binomial series
_RATIO_CACHE_SIZE = 10_000  # pairs of monomials

type SeriesTerm = tuple[ScaleMonomial, Node]
# The coefficient is one or two factors, which are multiplied only if the term is kept.
type UnexpandedSeriesTerm = tuple[ScaleMonomial, tuple[Node, ...]]


@dataclass(slots=True)
class TruncatedSeries:
    """The sum of `terms`, plus at most a multiple of each remainder.

    A coefficient may be an undetected zero. With a `RemainderBounder` there is at most one
    remainder, and its coefficient is that multiple.
    """

    terms: list[SeriesTerm]
    remainders: list[SeriesTerm] = field(default_factory=list)
    is_positive: bool = False  # whether the dominant coefficient is known to be positive
    envelope: list[SeriesTerm] | None = None  # remainders that bound the sum; computed on demand


def make_abs(node: Node) -> Node:
    return graph.make_call("Abs", node)


class RemainderBounder:
    """Bounds monomials on 0 < t ≤ δ, where the symbol δ reuses the name of t.

    The bounds hold wherever each of `conditions`, an ordered set, is positive.
    """

    def __init__(self, scale: AsymptoticScale, variable_name: str) -> None:
        self._scale = scale
        self._radius = graph.make_symbol(variable_name)
        self._logarithm = -graph.log(self._radius)
        self._ratio_bounds = LRUCache(_RATIO_CACHE_SIZE)
        self.conditions = {self._logarithm: None}

    def add_condition(self, positive_node: Node) -> None:
        self.conditions[positive_node] = None

    def bound_terms(self, terms: Iterable[SeriesTerm], dominant: ScaleMonomial) -> Node:
        """Return a bound on `terms`, as a multiple of a monomial that none of them exceeds."""
        return graph.make_sum(
            make_abs(coefficient) * self.bound_ratio(monomial, dominant)
            for monomial, coefficient in terms
        )

    def bound_ratio(self, monomial: ScaleMonomial, dominant: ScaleMonomial) -> Node:
        """Return the maximum of monomial/dominant, which is at δ once the ratio is monotone."""
        return self._ratio_bounds.get_or_compute(
            (monomial, dominant), lambda: self._compute_ratio_bound(monomial, dominant)
        )

    def _compute_ratio_bound(self, monomial: ScaleMonomial, dominant: ScaleMonomial) -> Node:
        ratio = self._scale.drop_zero_weights(self._scale.divide(monomial, dominant))
        # The terms of d log(ratio)/dℓ. As t falls, each becomes a smaller fraction of the first.
        derivatives = []
        for rate, weight in ratio:
            power_degree, log_degree = rate
            if rate == POWER_RATE:
                derivatives.append(weight)
            elif rate == LOG_RATE:
                derivatives.append(weight / self._logarithm)
            elif log_degree == 0:
                degree = graph.make_constant(to_fmpq(power_degree))
                growth = monomial_to_node(rate_to_monomial(rate), self._radius, ONE)
                derivatives.append(weight * (degree * growth))
            else:
                raise UndecidedError(
                    "exactrsa cannot bound a series remainder that has the growth rate "
                    f"exp(t**{-power_degree} * log(1/t)**{log_degree})."
                )
        if derivatives:
            leading, *others = derivatives
            self.add_condition(-graph.make_sum([leading, *map(make_abs, others)]))
        return monomial_to_node(ratio, self._radius, self._logarithm)


class SeriesInterpreter(Interpreter[TruncatedSeries]):
    """Keeps about `term_count` terms. Raises InsufficientOrderError if they do not suffice."""

    operation_cost = power_cost = 10

    def __init__(
        self,
        scale: AsymptoticScale,
        variable_name: str,
        term_count: int,
        remainder_bounder: RemainderBounder | None = None,
    ) -> None:
        self.scale = scale
        self.active_symbols = frozenset((variable_name,))
        self.term_count = term_count
        self.remainder_bounder = remainder_bounder
        # An explicit bound needs a total order, even if that requires case splits.
        self._compare = scale.try_compare if remainder_bounder is None else scale.compare

    def evaluate_inactive(self, node: Node) -> TruncatedSeries:
        is_positive = node.is_positive or self.scale.region.find_sign(node) == 1
        terms = [] if node is ZERO else [(UNIT_MONOMIAL, node)]
        return TruncatedSeries(terms, is_positive=is_positive)

    def from_rational(self, value: fmpq) -> TruncatedSeries:
        return self.evaluate_inactive(graph.make_constant(value))

    def evaluate_symbol(self, name: str) -> TruncatedSeries:
        return TruncatedSeries([(VARIABLE_MONOMIAL, ONE)], is_positive=True)

    # Truncation.

    def _list_maximal(self, monomials: Iterable[ScaleMonomial]) -> list[ScaleMonomial]:
        """Return the monomials that no other one is known to equal or dominate."""
        maxima: list[ScaleMonomial] = []
        for monomial in monomials:
            if not self._is_absorbed(monomial, maxima):
                maxima = [other for other in maxima if self._compare(other, monomial) is None]
                maxima.append(monomial)
        return maxima

    def _is_absorbed(self, monomial: ScaleMonomial, bounds: list[ScaleMonomial]) -> bool:
        charge_work(len(bounds) / 2)
        return any(self._compare(bound, monomial) in (0, 1) for bound in bounds)

    def _pop_maximal(self, monomials: list[ScaleMonomial]) -> ScaleMonomial:
        charge_work(len(monomials) / 2)
        maximum = monomials[0]
        for monomial in monomials[1:]:
            if self._compare(maximum, monomial) == -1:
                maximum = monomial
        monomials.remove(maximum)
        return maximum

    def _truncate(
        self,
        unexpanded_terms: Iterable[UnexpandedSeriesTerm],
        remainders: list[SeriesTerm],
        is_positive: bool,
        term_count: int,
    ) -> TruncatedSeries:
        """Add like terms, keep the largest `term_count`, and move the others to the remainder."""
        compare = self._compare
        bounds = self._list_maximal(monomial for monomial, _ in remainders)
        groups: dict[ScaleMonomial, list[tuple[Node, ...]]] = defaultdict(list)
        for monomial, factors in unexpanded_terms:
            groups[monomial].append(factors)
        charge_work(8 + 4 * len(groups))
        pending = [monomial for monomial in groups if not self._is_absorbed(monomial, bounds)]
        terms: dict[ScaleMonomial, Node] = {}
        while pending:
            monomial = self._pop_maximal(pending)
            # Incomparable monomials are numerous, so they are kept to one rank fewer.
            rank = [compare(kept, monomial) for kept in terms].count(1)
            if len(terms) >= term_count and rank >= term_count - 1:
                bounds = self._list_maximal([*bounds, monomial])
                pending = [other for other in pending if not self._is_absorbed(other, [monomial])]
                continue
            coefficient = _make_sum_of_products(groups.pop(monomial))
            # Distinct monomials can be equal in this region.
            monomial = next((kept for kept in terms if compare(kept, monomial) == 0), monomial)
            if monomial in terms:
                coefficient += terms.pop(monomial)
            if not self._is_zero_coefficient(coefficient):
                terms[monomial] = coefficient
        if self.remainder_bounder is not None:
            dropped = [(key, _make_sum_of_products(products)) for key, products in groups.items()]
            remainders = remainders + dropped
            charge_work(25 * len(remainders))
        new_remainders = self._make_remainders(remainders, bounds)
        return TruncatedSeries(list(terms.items()), new_remainders, is_positive)

    def _is_zero_coefficient(self, coefficient: Node) -> bool:
        """Return whether a new sum is proved to be 0. Later, the proof would cost more."""
        if not isinstance(coefficient, SumNode) or coefficient.is_positive:
            return coefficient is ZERO
        region = self.scale.region
        with attempt_within(_ZERO_TEST_WORK_LIMIT):
            return region.is_zero_at_samples(coefficient) and region.is_zero(coefficient)
        return False

    def _make_remainders(
        self, terms: list[SeriesTerm], monomials: list[ScaleMonomial]
    ) -> list[SeriesTerm]:
        """Return remainders with the given `monomials`, which absorb all of `terms`."""
        bounder = self.remainder_bounder
        if bounder is None:
            return [(monomial, ONE) for monomial in monomials]
        return [(monomial, bounder.bound_terms(terms, monomial)) for monomial in monomials]

    def _get_envelope(self, series: TruncatedSeries) -> list[SeriesTerm]:
        """Return remainders that bound all of `series`."""
        if series.envelope is None:
            terms = series.terms + series.remainders
            maxima = self._list_maximal(monomial for monomial, _ in terms)
            series.envelope = self._make_remainders(terms, maxima)
        return series.envelope

    # Sums and products.

    def sum(self, terms: Iterable[TruncatedSeries]) -> TruncatedSeries:
        summands = list(terms)
        unexpanded_terms = [
            (monomial, (coefficient,))
            for summand in summands
            for monomial, coefficient in summand.terms
        ]
        remainders = [*summand.remainders for summand in summands]
        is_positive = all(summand.is_positive for summand in summands)
        return self._truncate(unexpanded_terms, remainders, is_positive, self.term_count)

    def mul(self, left: TruncatedSeries, right: TruncatedSeries) -> TruncatedSeries:
        return self._multiply_truncated(left, right, self.term_count)

    def _multiply_truncated(
        self, left: TruncatedSeries, right: TruncatedSeries, term_count: int
    ) -> TruncatedSeries:
        multiply = self.scale.multiply
        charge_work(len(left.terms) * len(right.terms))
        remainders = [
            (multiply(remainder_monomial, envelope_monomial), remainder_bound * envelope_bound)
            for factor, other_factor in ((left, right), (right, left))
            for remainder_monomial, remainder_bound in factor.remainders
            for envelope_monomial, envelope_bound in self._get_envelope(other_factor)
        ]
        unexpanded_terms = (
            (multiply(left_monomial, right_monomial), (left_coefficient, right_coefficient))
            for left_monomial, left_coefficient in left.terms
            for right_monomial, right_coefficient in right.terms
        )
        is_positive = left.is_positive and right.is_positive
        return self._truncate(unexpanded_terms, remainders, is_positive, term_count)

    # Leading terms.

    def _split_dominant_term(
        self, series: TruncatedSeries
    ) -> tuple[SeriesTerm, TruncatedSeries] | None:
        """Return the dominant term and the rest, or None if no term dominates the remainders."""
        if not series.terms:
            return None
        compare = self.scale.compare
        dominant = self.scale.find_dominant([monomial for monomial, _ in series.terms])
        if not series.is_positive and any(
            compare(dominant, monomial) <= 0 for monomial, _ in series.remainders
        ):
            return None
        coefficients, other_terms = [], []
        for monomial, coefficient in series.terms:
            if compare(dominant, monomial) == 0:
                coefficients.append(coefficient)
            else:
                other_terms.append((monomial, coefficient))
        dominant_term = (dominant, graph.make_sum(coefficients))
        return dominant_term, TruncatedSeries(other_terms, series.remainders)

    def strip_leading_zeros(self, series: TruncatedSeries) -> tuple[TruncatedSeries, int]:
        """Return `series` with its dominant nonzero term first, and the sign of that term."""
        while True:
            split = self._split_dominant_term(series)
            if split is None:
                break
            term, rest = split
            sign = 1 if series.is_positive else self.scale.region.require_sign(term[1])
            if sign:
                return TruncatedSeries([term, *rest.terms], rest.remainders, sign > 0), sign
            series = rest
        if series.remainders:
            raise InsufficientOrderError
        return TruncatedSeries([]), 0

    def take_leading_terms(self, series: TruncatedSeries, count: int) -> TruncatedSeries:
        """Return the first `count` nonzero terms.

        If ordering them would take many cases, every term that may be among the first is kept.
        """
        region = self.scale.region
        series = self.sum([series])  # merges the monomials that are equal only in this region
        terms = [term for term in series.terms if not region.is_zero(term[1])]
        suspected_zeros = [
            (monomial, ONE)
            for monomial, coefficient in terms
            if region.is_zero_at_samples(coefficient)
        ]
        unexpanded_terms = [(monomial, (coefficient,)) for monomial, coefficient in terms]
        remainders = series.remainders + suspected_zeros
        series = self._truncate(unexpanded_terms, remainders, False, count + 1)
        if self._needs_many_cases(series, count):
            return series
        leading_terms: list[SeriesTerm] = []
        while len(leading_terms) < count:
            split = self._split_dominant_term(series)
            if split is None:
                break
            term, series = split
            if not region.is_zero(term[1]):
                leading_terms.append(term)
        return TruncatedSeries(leading_terms, self._get_envelope(series))

    def _needs_many_cases(self, series: TruncatedSeries, count: int) -> bool:
        """Return whether ordering the first `count` terms would take too many case splits."""
        pairs = [*combinations(series.terms, 2), *product(series.terms[:count], series.remainders)]
        unordered_count = 0
        parameter_names: set[str] = set()
        for (left, _), (right, _) in pairs:
            if self._compare(left, right) is None:
                unordered_count += 1
                parameter_names.update(*(weight.symbols for _, weight in left + right))
        return unordered_count * len(parameter_names) ** 2 > _MAX_UNORDERED_PAIRS

    def partition_by_growth(
        self, series: TruncatedSeries
    ) -> tuple[list[SeriesTerm], Node, TruncatedSeries]:
        """Return the unbounded terms, the constant term, and the rest, which vanishes."""
        if not self.has_vanishing_remainders(series):
            raise InsufficientOrderError
        terms_by_growth = defaultdict(list)
        for term in series.terms:
            terms_by_growth[self.scale.compare(term[0], UNIT_MONOMIAL)].append(term)
        constant = graph.make_sum(coefficient for _, coefficient in terms_by_growth[0])
        return terms_by_growth[1], constant, TruncatedSeries(terms_by_growth[-1], series.remainders)

    def has_vanishing_remainders(self, series: TruncatedSeries) -> bool:
        compare = self.scale.compare
        return all(compare(monomial, UNIT_MONOMIAL) < 0 for monomial, _ in series.remainders)

    def _factor_leading_term(self, series: TruncatedSeries) -> tuple[SeriesTerm, TruncatedSeries]:
        """Write a result of `strip_leading_zeros` as its first term times (1 + a small rest)."""
        (monomial, coefficient), *other_terms = series.terms
        reciprocal = (self.scale.raise_to_power(monomial, MINUS_ONE), ONE / coefficient)
        rest = TruncatedSeries(other_terms, series.remainders)
        return (monomial, coefficient), self.mul(rest, TruncatedSeries([reciprocal]))

    # Functions.

    def compose_taylor_series(
        self,
        coefficients: list[Node],
        argument: TruncatedSeries,
        bound_derivative_growth: Callable[[Node], Node] = graph.exp,
    ) -> TruncatedSeries:
        """Return Σ coefficients[k]·argument^k, for an `argument` that vanishes.

        The last coefficient is that of the Lagrange remainder. `bound_derivative_growth` maps a
        bound on `argument` to the factor by which that derivative can exceed its value at 0.
        """
        constant, *inner_coefficients, last_coefficient = coefficients
        summands = [TruncatedSeries([(UNIT_MONOMIAL, constant)])]
        power = argument
        for index, coefficient in enumerate(inner_coefficients):
            if index > 0:  # a higher power contributes fewer terms to the sum
                power = self._multiply_truncated(power, argument, self.term_count - index)
            if coefficient is not ZERO:
                summands.append(self.mul(TruncatedSeries([(UNIT_MONOMIAL, coefficient)]), power))
        if last_coefficient is ZERO:
            return self.sum(summands)
        order = graph.make_constant(len(coefficients) - 1)
        for monomial, bound in self._get_envelope(argument):
            if self.remainder_bounder is not None:
                maximum = bound * self.remainder_bounder.bound_ratio(monomial, UNIT_MONOMIAL)
                derivative_bound = make_abs(last_coefficient) * bound_derivative_growth(maximum)
                bound = derivative_bound * graph.make_power(bound, order)
            remainder = (self.scale.raise_to_power(monomial, order), bound)
            summands.append(TruncatedSeries([], [remainder]))
        return self.sum(summands)

    def _make_binomial_bound(self, exponent: Node) -> Callable[[Node], Node]:
        """Return the function that maps a bound on |x| to a bound on (1 + x)^exponent."""

        def bound_binomial(maximum: Node) -> Node:
            assert self.remainder_bounder is not None
            self.remainder_bounder.add_condition(ONE - maximum)
            return graph.make_power(ONE - maximum, -make_abs(exponent))

        return bound_binomial

    def _expand_binomial(self, base: TruncatedSeries, exponent: Node) -> TruncatedSeries:
        """Return base^exponent, for an `exponent` that is independent of t."""
        base, sign = self.strip_leading_zeros(base)
        if sign == 0:
            if self.scale.region.require_sign(exponent) > 0:
                return base
            raise graph.make_zero_divisor_error()
        if sign < 0 and not exponent.is_integer:
            raise _make_nonpositive_argument_error("fractional power")
        (monomial, coefficient), rest = self._factor_leading_term(base)
        binomials = [ONE]
        for order in range(self.term_count + 1):
            numerator = binomials[-1] * (exponent - graph.make_constant(order))
            binomials.append(numerator / graph.make_constant(order + 1))
        remainder_exponent = exponent - graph.make_constant(self.term_count + 1)
        bound_growth = self._make_binomial_bound(remainder_exponent)
        correction = self.compose_taylor_series(binomials, rest, bound_growth)
        leading_monomial = self.scale.raise_to_power(monomial, exponent)
        leading_term = (leading_monomial, graph.make_power(coefficient, exponent))
        result = self.mul(TruncatedSeries([leading_term]), correction)
        result.is_positive = sign > 0
        return result

    def pow_int(self, base: TruncatedSeries, exponent: int) -> TruncatedSeries:
        if 0 < exponent <= _MAX_MULTIPLIED_POWER:
            return self.product([base] * exponent)
        return self._expand_binomial(base, graph.make_constant(exponent))

    def power(self, base: TruncatedSeries, exponent: TruncatedSeries) -> TruncatedSeries:
        monomials = [monomial for monomial, _ in exponent.terms]
        if monomials == [UNIT_MONOMIAL] and not exponent.remainders:
            return self._expand_binomial(base, exponent.terms[0][1])
        return self.exp(self.mul(exponent, self.log(base)))

    def log(self, argument: TruncatedSeries) -> TruncatedSeries:
        argument, sign = self.strip_leading_zeros(argument)
        if sign <= 0:
            raise _make_nonpositive_argument_error("logarithm")
        (monomial, coefficient), rest = self._factor_leading_term(argument)
        remainder_order = self.term_count + 1
        coefficients = [
            graph.make_constant(fmpq((-1) ** (order + 1), order))
            for order in range(1, remainder_order + 1)
        ]
        bound_growth = self._make_binomial_bound(graph.make_constant(remainder_order))
        unbounded = TruncatedSeries([(rate_to_monomial(rate), weight) for rate, weight in monomial])
        bounded = self.compose_taylor_series(
            [graph.log(coefficient), *coefficients], rest, bound_growth
        )
        return self.sum([unbounded, bounded])

    def exp(self, argument: TruncatedSeries) -> TruncatedSeries:
        unbounded_terms, constant, rest = self.partition_by_growth(argument)
        coefficients = [
            graph.make_constant(fmpq(1, factorial(order))) for order in range(self.term_count + 2)
        ]
        leading_monomial = UNIT_MONOMIAL
        for monomial, coefficient in unbounded_terms:
            rate = monomial_to_rate(self.scale.drop_zero_weights(monomial))
            factor = make_monomial({rate: coefficient})
            leading_monomial = self.scale.multiply(leading_monomial, factor)
        leading = TruncatedSeries([(leading_monomial, graph.exp(constant))])
        result = self.mul(leading, self.compose_taylor_series(coefficients, rest))
        result.is_positive = True
        return result

    def call_function(self, function: str, argument: TruncatedSeries) -> TruncatedSeries:
        if function != "Abs":
            raise UndecidedError(f"exactrsa cannot bound the series remainder of {function}().")
        argument, sign = self.strip_leading_zeros(argument)
        bounder = self.remainder_bounder
        if sign and bounder is not None:  # the sign must hold on all of (0, δ]
            _, rest = self._factor_leading_term(argument)
            for monomial, bound in self._get_envelope(rest):
                bounder.add_condition(ONE - bound * bounder.bound_ratio(monomial, UNIT_MONOMIAL))
        return self.mul(self.from_rational(fmpq(sign)), argument)


def _make_sum_of_products(products: list[tuple[Node, ...]]) -> Node:
    charge_work(12 * len(products))
    return graph.make_sum(
        factors[0] if len(factors) == 1 else factors[0] * factors[1] for factors in products
    )


def _make_nonpositive_argument_error(operation: str) -> UndefinedError:
    return UndefinedError(
        f"A {operation} has no value near this limit, because its argument is not positive there.",
        ErrorHint.NARROW_RANGES,
    )
