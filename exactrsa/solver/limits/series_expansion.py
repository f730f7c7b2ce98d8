"""The first terms of a series on one region of the other parameters, and their export to sympy."""

from collections.abc import Callable
from typing import NamedTuple

import sympy

from exactrsa.algebra.series.asymptotic_scale import (
    LOG_RATE,
    POWER_RATE,
    AsymptoticScale,
    InsufficientOrderError,
    ScaleMonomial,
    monomial_to_node,
)
from exactrsa.algebra.series.sign_oracle import SignOracle
from exactrsa.algebra.series.truncated_series import SeriesInterpreter, SeriesTerm, TruncatedSeries
from exactrsa.arithmetic.intervals import to_fmpq
from exactrsa.arithmetic.sympy_interpreter import (
    combine_operands,
    make_sympy_power,
    wrap_long_coefficient,
)
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.core.parameters import SymbolTable
from exactrsa.errors import UndecidedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.limits.approach import Approach
from exactrsa.solver.limits.neighbourhood import list_neighbourhoods
from exactrsa.solver.limits.two_sided import ExpressionFactory

type CoefficientExporter = Callable[[Node], sympy.Expr]

_GUARD_TERM_COUNTS = (1, 2, 4, 7, 11)  # extra terms in case some cancel, tried in this order
# A finite series may have an undetected zero remainder, so no length would give more terms.
_PARTIAL_RESULT_GUARD_TERMS = 4  # from here on, accept fewer terms than requested, if any


def compute_series_prefix(
    build_expression: ExpressionFactory,
    domain: Domain,
    approach: Approach,
    count: int,
    region: SignOracle,
) -> SeriesPrefix:
    """Return the first `count` terms on `region`. Raise UndecidedError if the two sides differ."""

    def extract_prefix(interpreter: SeriesInterpreter, series: TruncatedSeries) -> TruncatedSeries:
        prefix = interpreter.take_leading_terms(series, count)
        is_incomplete = bool(prefix.remainders) and len(prefix.terms) < count
        max_guard_terms = _PARTIAL_RESULT_GUARD_TERMS if prefix.terms else _GUARD_TERM_COUNTS[-1]
        if is_incomplete and interpreter.term_count < count + max_guard_terms:
            raise InsufficientOrderError
        return prefix

    term_counts = [count + guard_terms for guard_terms in _GUARD_TERM_COUNTS]
    prefixes = []
    for neighbourhood in list_neighbourhoods(region, domain, approach):
        node = build_expression(neighbourhood)
        series = neighbourhood.expand_series(node, extract_prefix, term_counts)
        remainders = [monomial for monomial, _ in series.remainders]
        prefixes.append(SeriesPrefix(series.terms, remainders, approach, neighbourhood.side))
    first, *others = prefixes
    if not all(first.is_equal_on(_reflect_prefix(other), region) for other in others):
        raise _make_side_mismatch_error(approach)
    return first


def _reflect_prefix(prefix: SeriesPrefix) -> SeriesPrefix:
    """Substitute −t for t. Raise UndecidedError unless only integer powers of t occur."""

    def make_sign_factor(degree: Node) -> Node:
        if not degree.is_integer:
            raise _make_side_mismatch_error(prefix.approach)
        return graph.make_power(graph.MINUS_ONE, degree)

    def reflect_monomial(monomial: ScaleMonomial) -> ScaleMonomial:
        reflected = []
        for rate, weight in monomial:
            power_degree, log_degree = rate
            has_logarithm = rate == LOG_RATE or (rate != POWER_RATE and log_degree != 0)
            if has_logarithm:
                raise _make_side_mismatch_error(prefix.approach)
            sign_factor = make_sign_factor(graph.make_constant(to_fmpq(power_degree)))
            reflected.append((rate, weight * sign_factor))
        return tuple(reflected)

    terms = []
    for monomial, coefficient in prefix.terms:
        degree = dict(monomial).get(POWER_RATE, graph.ZERO)
        terms.append((reflect_monomial(monomial), coefficient * make_sign_factor(degree)))
    remainders = list(map(reflect_monomial, prefix.remainders))
    return SeriesPrefix(terms, remainders, prefix.approach, -prefix.side)


def _make_side_mismatch_error(approach: Approach) -> UndecidedError:
    return UndecidedError(
        f"The series above and below {approach.name} = {approach.target_expr} differ, or are too "
        "large to compare. For one side, substitute that value plus or minus a positive symbol, "
        "and expand at 0."
    )


class SeriesPrefix(NamedTuple):
    """Its monomials are in t = side·(parameter − target), or t = 1/|parameter| at infinity."""

    terms: list[SeriesTerm]
    remainders: list[ScaleMonomial]
    approach: Approach
    side: int

    def map_nodes(self, transform: Callable[[Node], Node]) -> SeriesPrefix:
        def map_weights(monomial: ScaleMonomial) -> ScaleMonomial:
            return tuple((rate, transform(weight)) for rate, weight in monomial)

        terms = [
            (map_weights(monomial), transform(coefficient)) for monomial, coefficient in self.terms
        ]
        return self._replace(terms=terms, remainders=list(map(map_weights, self.remainders)))

    def is_equal_on(self, other: SeriesPrefix, region: SignOracle) -> bool:
        """Return whether both have provably the same terms and remainders on `region`."""
        compare = AsymptoticScale(region).try_compare

        def absorbs_remainder(prefix: SeriesPrefix, remainder: ScaleMonomial) -> bool:
            return any(compare(bound, remainder) in (0, 1) for bound in prefix.remainders)

        def contains_term(prefix: SeriesPrefix, term: SeriesTerm) -> bool:
            return any(
                compare(term[0], monomial) == 0 and region.is_zero(term[1] - coefficient)
                for monomial, coefficient in prefix.terms
            )

        def is_subset(left: SeriesPrefix, right: SeriesPrefix) -> bool:
            are_absorbed = all(absorbs_remainder(right, bound) for bound in left.remainders)
            return are_absorbed and all(contains_term(right, term) for term in left.terms)

        if self.side != other.side or len(self.terms) != len(other.terms):
            return False
        return is_subset(self, other) and is_subset(other, self)

    def to_sympy(self, export: CoefficientExporter, symbols: SymbolTable) -> sympy.Expr:
        terms = [
            self._export_term(export(coefficient), monomial, export, symbols)
            for monomial, coefficient in self.terms
        ]
        # Each remainder is positive, so no two can cancel.
        remainders = [
            self._export_term(sympy.S.One, monomial, export, symbols)
            for monomial in self.remainders
        ]
        if remainders:
            if len(remainders) == 1:
                _, bound = remainders[0].as_coeff_Mul()
            else:
                bound = sympy.Add(*remainders, evaluate=False)
            # Order's own constructor would call sympy.limit, which can hang or be wrong.
            point = sympy.Tuple(self.approach.symbol, self.approach.target_expr)
            terms.append(sympy.Expr.__new__(sympy.Order, bound, point))
        return sympy.Add(*terms, evaluate=False)

    def _export_term(
        self,
        coefficient: sympy.Expr,
        monomial: ScaleMonomial,
        export: CoefficientExporter,
        symbols: SymbolTable,
    ) -> sympy.Expr:
        number, rest = self._export_monomial(monomial, export, symbols).as_coeff_Mul()
        coefficient = wrap_long_coefficient(combine_operands(sympy.Mul, (coefficient, number)))
        if rest.is_Add:  # evaluation would distribute a number over it
            return sympy.Mul(*sympy.Mul.make_args(coefficient), rest, evaluate=coefficient == 1)
        return combine_operands(sympy.Mul, (coefficient, rest))

    def _export_monomial(
        self, monomial: ScaleMonomial, export: CoefficientExporter, symbols: SymbolTable
    ) -> sympy.Expr:
        approach, side = self.approach, graph.make_constant(self.side)
        parameter = graph.make_symbol(approach.name)
        # `variable` is t, and 1/t is distance^orientation.
        if isinstance(approach.target, float):
            variable = side / parameter
            distance, orientation = self.side * approach.symbol, 1
        else:
            variable = side * (parameter - approach.target)
            distance, orientation = self.side * (approach.symbol - approach.target_expr), -1
        factors = []
        for rate, weight in monomial:
            if rate == POWER_RATE:
                exponent = export(graph.make_constant(orientation) * weight)
                factors.append(make_sympy_power(distance, exponent))
            elif rate == LOG_RATE:
                factors.append(make_sympy_power(orientation * sympy.log(distance), export(weight)))
            else:
                domain = Domain({approach.name: approach.symbol} | symbols)
                node = monomial_to_node(((rate, weight),), variable, -graph.log(variable))
                factors.append(domain.to_sympy(node))
        return combine_operands(sympy.Mul, factors)
