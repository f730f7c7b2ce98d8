"""The orders of magnitude as t → 0⁺, such as t^a · log(1/t)^k or exp(−b/t²).

With ℓ = log(1/t), a monomial is exp(Σ b · t^(−j) · ℓ^i). It is stored as its pairs of a growth
rate (j, i) and a weight b, the fastest rate first. So t^a has the rate (0, 1) and the weight −a.
The rate (0, 0) stands for log ℓ.
"""

from collections.abc import Callable, Collection
from fractions import Fraction
from functools import cmp_to_key, lru_cache, partial

from exactrsa.algebra.series.sign_oracle import SignOracle
from exactrsa.arithmetic.intervals import to_fmpq, to_fraction
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import MINUS_ONE, ZERO, ConstantNode, Node
from exactrsa.errors import ErrorHint, UndecidedError

type GrowthRate = tuple[Fraction | int, Fraction | int]
type ScaleMonomial = tuple[tuple[GrowthRate, Node], ...]

POWER_RATE: GrowthRate = (0, 1)
LOG_RATE: GrowthRate = (0, 0)
UNIT_MONOMIAL: ScaleMonomial = ()
VARIABLE_MONOMIAL: ScaleMonomial = ((POWER_RATE, MINUS_ONE),)  # t

_CACHE_SIZE = 100_000  # results of one operation; far more than a limit normally needs


class InsufficientOrderError(Exception):
    """Leading terms cancelled, or a remainder was amplified, so a longer series is needed."""


def make_monomial(weights: dict[GrowthRate, Node]) -> ScaleMonomial:
    rates = sorted(weights, reverse=True)
    return tuple((rate, weights[rate]) for rate in rates if weights[rate] is not ZERO)


def rate_to_monomial(rate: GrowthRate) -> ScaleMonomial:
    """Return t^(−j) · ℓ^i for the rate (j, i)."""
    if rate == LOG_RATE:
        raise _make_unsupported_order_error()
    power_degree, log_degree = (graph.make_constant(to_fmpq(degree)) for degree in rate)
    return make_monomial({POWER_RATE: power_degree, LOG_RATE: log_degree})


def monomial_to_rate(monomial: ScaleMonomial) -> GrowthRate:
    """Return the rate (j, i) for t^(−j) · ℓ^i."""
    degrees: dict[GrowthRate, Fraction | int] = {POWER_RATE: 0, LOG_RATE: 0}
    for rate, weight in monomial:
        if rate not in degrees or not isinstance(weight, ConstantNode):
            raise _make_unsupported_order_error()
        degrees[rate] = int(weight.value) if weight.is_integer else to_fraction(weight.value)
    return degrees[POWER_RATE], degrees[LOG_RATE]


def _make_unsupported_order_error() -> UndecidedError:
    return UndecidedError(
        "This limit involves a growth rate such as exp(exp(x)), exp(x**a) or log(log(x)), which "
        "exactrsa cannot order.",
        "Rewrite the expression without nested exponentials or logarithms of the parameter.",
        ErrorHint.SUBSTITUTE,
    )


def monomial_to_node(monomial: ScaleMonomial, variable: Node, logarithm: Node) -> Node:
    """Return the value of `monomial`, where t is `variable` and ℓ is `logarithm`."""
    factors = []
    for rate, weight in monomial:
        if rate == POWER_RATE:
            factors.append(graph.make_power(variable, -weight))
        elif rate == LOG_RATE:
            factors.append(graph.make_power(logarithm, weight))
        else:
            growth = monomial_to_node(rate_to_monomial(rate), variable, logarithm)
            factors.append(graph.exp(weight * growth))
    return graph.make_product(factors)


class AsymptoticScale:
    """Multiplies monomials, and orders them on a region of the other parameters."""

    def __init__(self, region: SignOracle) -> None:
        self.region = region
        # These are the inner loop of series arithmetic, so they need the C implementation of the
        # cache. It is per instance because the results, and the work charged, depend on the region.
        memoize = lru_cache(maxsize=_CACHE_SIZE)
        self.multiply = memoize(_multiply_monomials)
        self.raise_to_power = memoize(_raise_monomial)
        self.compare_with_rate = memoize(self._compare_with_rate)
        self.try_compare = memoize(self._try_compare)

    def divide(self, left: ScaleMonomial, right: ScaleMonomial) -> ScaleMonomial:
        return self.multiply(left, self.raise_to_power(right, MINUS_ONE))

    def drop_zero_weights(self, monomial: ScaleMonomial) -> ScaleMonomial:
        """Drop the weights that are 0 in this region, though not syntactically."""
        return tuple(pair for pair in monomial if self.region.find_sign(pair[1]) != 0)

    def compare(self, left: ScaleMonomial, right: ScaleMonomial) -> int:
        """Return 1 if `left` dominates, −1 if `right` does, or 0. May require a case split."""
        return self.compare_with_rate(left, right)[0]

    def _compare_with_rate(
        self, left: ScaleMonomial, right: ScaleMonomial
    ) -> tuple[int, GrowthRate]:
        """Return the result of `compare`, and the rate at which the ratio grows or vanishes."""
        if left != right:
            charge_work(10)
            for rate, weight in self.divide(left, right):
                sign = self.region.require_sign(weight)
                if sign:
                    return sign, rate
        return 0, LOG_RATE

    def _try_compare(self, left: ScaleMonomial, right: ScaleMonomial) -> int | None:
        """Like `compare`, but return None instead of requiring a case split."""
        if left == right:
            return 0
        charge_work(10)
        for _, weight in self.divide(left, right):
            sign = self.region.find_sign(weight)
            if sign != 0:
                return sign
        return 0

    def find_dominant(self, monomials: Collection[ScaleMonomial]) -> ScaleMonomial:
        """Return the largest monomial.

        Those that dominate at a sample point are compared first. That avoids case splits between
        two monomials that are both dominated.
        """
        numeric = [item for item in monomials if not any(weight.symbols for _, weight in item)]
        likely_dominant = []
        if len(monomials) > 2 and len(numeric) < len(monomials):
            for find_sign in self.region.list_sample_signs():
                sort_key = cmp_to_key(partial(self._compare_at_sample, find_sign))
                likely_dominant.append(max(monomials, key=sort_key))
        candidates = dict.fromkeys([*likely_dominant, *numeric, *monomials])
        return max(candidates, key=cmp_to_key(self.compare))

    def _compare_at_sample(
        self, find_sign: Callable[[Node], int | None], left: ScaleMonomial, right: ScaleMonomial
    ) -> int:
        for _, weight in self.divide(left, right):
            sign = find_sign(weight)
            if sign:
                return sign
        return 0


def _multiply_monomials(left: ScaleMonomial, right: ScaleMonomial) -> ScaleMonomial:
    charge_work(10 * len(right))
    weights = dict(left)
    for rate, weight in right:
        weights[rate] = weights[rate] + weight if rate in weights else weight
    return make_monomial(weights)


def _raise_monomial(monomial: ScaleMonomial, exponent: Node) -> ScaleMonomial:
    charge_work(10 * len(monomial))
    return make_monomial({rate: weight * exponent for rate, weight in monomial})
