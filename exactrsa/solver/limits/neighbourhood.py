"""Signs, limits and series of expressions on one side of a limit point."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache

import sympy

from exactrsa.algebra.series.asymptotic_scale import (
    UNIT_MONOMIAL,
    AsymptoticScale,
    InsufficientOrderError,
)
from exactrsa.algebra.series.leading_terms import LeadingTerm, LeadingTermInterpreter
from exactrsa.algebra.series.sign_oracle import OPTIONAL_SIGN_WORK_LIMIT, SignOracle
from exactrsa.algebra.series.special_functions import SpecialFunctionSeriesInterpreter
from exactrsa.algebra.series.truncated_series import (
    RemainderBounder,
    SeriesInterpreter,
    TruncatedSeries,
)
from exactrsa.arithmetic.symbolic import Substitution
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.graph import ZERO, Node
from exactrsa.errors import ErrorHint, ModelError, UndecidedError
from exactrsa.solver.domain import CaseSplitRequired, Domain
from exactrsa.solver.limits.approach import Approach

type LimitValue = Node | sympy.Expr  # the sympy expression is ±oo

_TERM_COUNTS = (2, 3, 4, 6, 9, 13)  # tried in this order; each costs several times the last
_ATTEMPTS_BEFORE_ZERO_TEST = 2  # no series length suffices for an expression that is identically 0


class OutOfRangeError(ModelError):
    """The parameter cannot approach the target in this region."""


class Neighbourhood(SignOracle):
    """Its signs hold once the parameter is close enough to the target, on the given `side`.

    `region` decides the signs of expressions in the other parameters.
    """

    def __init__(self, region: SignOracle, domain: Domain, approach: Approach, side: int) -> None:
        self.region = region
        self.domain = domain
        self.approach = approach
        self.side = side
        self.scale = AsymptoticScale(region)
        local_parameter = approach.make_local_parameter(side)
        is_identity = local_parameter is graph.make_symbol(approach.name)
        self._localize = Substitution({} if is_identity else {approach.name: local_parameter})
        self._leading_term_interpreter = LeadingTermInterpreter(self.scale, approach.name)
        self._leading_terms: dict[Node, LeadingTerm] = {}
        self._series_by_term_count: dict[int, dict[Node, TruncatedSeries]] = {}
        if region.parent is not None:  # resume from the results before the case split
            parent = _get_neighbourhood(region.parent, domain, approach, side)
            self._leading_terms.update(parent._leading_terms)
            for term_count, memo in parent._series_by_term_count.items():
                self._series_by_term_count[term_count] = dict(memo)

    def require_sign(self, node: Node) -> int:
        if self.approach.name not in node.symbols:
            return self.region.require_sign(node)
        with suppress(InsufficientOrderError):
            return self._leading_term_interpreter.require_sign(self._compute_leading_term(node))
        return self.expand_series(node, _extract_sign)

    def find_sign(self, node: Node) -> int | None:
        """Unlike other oracles, propagate a case split: the limit would need the same one."""
        try:
            with attempt_within(OPTIONAL_SIGN_WORK_LIMIT):
                return self.require_sign(node)
        except UndecidedError as error:
            if isinstance(error, CaseSplitRequired) and self.approach.name in node.symbols:
                raise
        return None

    def compute_limit(self, node: Node) -> LimitValue:
        with suppress(InsufficientOrderError):
            term = self._compute_leading_term(node)
            growth = self.scale.compare(term.monomial, UNIT_MONOMIAL)
            if growth > 0:
                return self._leading_term_interpreter.require_sign(term) * sympy.oo
            return ZERO if growth < 0 else term.coefficient
        return self.expand_series(node, _extract_limit)

    def _compute_leading_term(self, node: Node) -> LeadingTerm:
        interpreter = self._leading_term_interpreter
        return interpreter.evaluate_expression(self._localize(node), self._leading_terms)

    def expand_series[R](
        self,
        node: Node,
        extract: Callable[[SeriesInterpreter, TruncatedSeries], R],
        term_counts: Iterable[int] = _TERM_COUNTS,
        is_bounded: bool = False,
    ) -> R:
        """Apply `extract` to the series of `node`, with more terms on InsufficientOrderError.

        If `is_bounded`, the remainder has an explicit bound.
        """
        name = self.approach.name
        for attempt, term_count in enumerate(term_counts, 1):
            bounder = RemainderBounder(self.scale, name) if is_bounded else None
            interpreter = SpecialFunctionSeriesInterpreter(self.scale, name, term_count, bounder)
            memo = {} if is_bounded else self._series_by_term_count.setdefault(term_count, {})
            with suppress(InsufficientOrderError):
                series = interpreter.evaluate_expression(self._localize(node), memo)
                return extract(interpreter, series)
            if attempt == _ATTEMPTS_BEFORE_ZERO_TEST and self.domain.find_sign(node) == 0:
                return extract(interpreter, TruncatedSeries([]))
        raise UndecidedError(
            f"As {name} tends to {self.approach.target_expr}, a series of {term_count} terms does "
            "not determine the leading term.",
            "Check whether a difference is exactly zero, or a sine or cosine oscillates.",
            ErrorHint.SUBSTITUTE,
        )


def _extract_sign(interpreter: SeriesInterpreter, series: TruncatedSeries) -> int:
    _, sign = interpreter.strip_leading_zeros(series)
    return sign


def _extract_limit(interpreter: SeriesInterpreter, series: TruncatedSeries) -> LimitValue:
    if not interpreter.has_vanishing_remainders(series):  # only an unbounded term can dominate
        return _extract_sign(interpreter, series) * sympy.oo
    unbounded_terms, constant, _ = interpreter.partition_by_growth(series)
    sign = _extract_sign(interpreter, TruncatedSeries(unbounded_terms))
    return sign * sympy.oo if sign else constant


@lru_cache(maxsize=32)  # the entries of a table, and the levels of a model, share most nodes
def _get_neighbourhood(
    region: SignOracle, domain: Domain, approach: Approach, side: int
) -> Neighbourhood:
    return Neighbourhood(region, domain, approach, side)


def list_neighbourhoods(
    region: SignOracle, domain: Domain, approach: Approach
) -> list[Neighbourhood]:
    """Return a neighbourhood for each side from which `domain` allows the approach."""
    name = approach.name
    constraints = [
        *domain.list_declared_edges(name),
        *(requirement for requirement in domain.requirements if name in requirement.symbols),
    ]
    neighbourhoods, violated_constraints = [], []
    for side in approach.sides:
        neighbourhood = _get_neighbourhood(region, domain, approach, side)
        for constraint in constraints:
            sign = neighbourhood.require_sign(constraint)
            if sign == 0:
                _reject_approach_along_closed_face(neighbourhood)
            if sign <= 0:
                violated_constraints.append(constraint)
                break
        else:
            neighbourhoods.append(neighbourhood)
    if not neighbourhoods:
        raise OutOfRangeError(
            f"{name} cannot tend to {approach.target_expr}, because "
            f"{domain.format_node(violated_constraints[-1])} must stay positive. Choose a value in "
            "its range, or one of the ends."
        )
    return neighbourhoods


def _reject_approach_along_closed_face(neighbourhood: Neighbourhood) -> None:
    """Raise UndecidedError if a factor that the domain allows to be 0 is 0 in `neighbourhood`."""
    name, domain = neighbourhood.approach.name, neighbourhood.domain
    for factor in domain.closed_factors:
        if name in factor.symbols and neighbourhood.require_sign(factor) == 0:
            raise UndecidedError(
                f"For some values of the other parameters, {domain.format_node(factor)} is 0 for "
                f"every {name}, and the limit there must be computed separately.",
                ErrorHint.SUBSTITUTE,
                ErrorHint.NARROW_RANGES,
            )
