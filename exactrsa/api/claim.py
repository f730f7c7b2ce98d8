"""Comparisons of quantities, as claims about all values of their parameters."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, reduce
from operator import and_, or_
from typing import Any

import sympy
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from exactrsa.api.cell_evaluation import SHOWN_DIGITS, compute_digits, compute_display_cells
from exactrsa.api.proposition_latex import PropositionFormatter
from exactrsa.api.verdict import ClaimCertificate, Verdict, limit_proof_writing
from exactrsa.arithmetic.rounding import digits_to_bits
from exactrsa.core.budget import attempt_within, limit_work
from exactrsa.core.budget import budget as scale_budget
from exactrsa.core.labels import format_value
from exactrsa.errors import Error, ErrorHint, ModelError, TooLargeError, UndecidedError
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM
from exactrsa.printing.proofs.explanation import explain_condition
from exactrsa.recursion.depth_proofs import prove_for_all_depths
from exactrsa.solver.binding import EMPTY_BINDING, RationalPoint, make_point_binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import RELATIONS, Formula, SignComparison, join_formulas, negate_formula
from exactrsa.solver.proof_steps import ProofRule
from exactrsa.solver.proofs.counterexamples import CounterexampleFound
from exactrsa.solver.queries.claim_conditions import find_equivalent_condition, solve_formula
from exactrsa.solver.queries.claim_proofs import (
    ClaimProof,
    ComparisonSides,
    expand_formula,
    is_true_at,
)
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.ranges import ParameterRanges

_SEARCH_WORK_LIMIT = 10
_CONFIRMATION_WORK_LIMIT = 2  # on top of the search, for checking and showing a counterexample
_EXACT_SIDES_WORK_LIMIT, _ROUNDED_SIDES_WORK_LIMIT = 0.1, 0.3
_SIDE_DIGIT_COUNTS = (SHOWN_DIGITS, 12, 24, 48, 96)  # tried in turn, until the two sides differ
_TRUTH_VALUE_HINT = (
    "Python's `and`, `or`, `not`, chains and `max` need one that holds everywhere or nowhere. "
    "Join claims with & and |, negate one with ~, and ask whether it always holds with prove()."
)

# Silent by default. pytest shows what was logged under a failed test.
_logger = logging.getLogger("exactrsa")
_logger.addHandler(logging.NullHandler())


class Claim:
    """A comparison, or comparisons joined by `&`, `|` and `~`, about all values of the parameters.

    `bool()` is True if it holds everywhere and False if it holds nowhere. Otherwise it raises.
    """

    def __init__(self, formula: Formula[ComparisonSides], domain: Domain) -> None:
        self._formula, self._domain = formula, domain

    @cached_property
    def _cached_verdict(self) -> Verdict:
        return prove(self)

    def __bool__(self) -> bool:
        verdict = self._cached_verdict
        if verdict:
            return True
        if self._domain.symbols:
            negation = prove(~self)
            if negation.holds is None:
                cause = f"{verdict} Whether it holds anywhere is undecided: {negation.method}."
                raise UndecidedError(cause, _TRUTH_VALUE_HINT)
            if not negation.holds:
                point = _format_point(negation.counterexample or {})
                raise ModelError(f"{verdict} But it holds at {point}.", _TRUTH_VALUE_HINT)
        _logger.warning("%s", verdict)
        return False

    def __and__(self, other: Any) -> Claim:
        return _join_claims("&", self, read_claim(other))

    def __or__(self, other: Any) -> Claim:
        return _join_claims("|", self, read_claim(other))

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Claim:
        return Claim(negate_formula(self._formula), self._domain)

    def latex(
        self,
        where: Any = None,
        *,
        name: Any = None,
        title: str | None = None,
        proof: bool = True,
        symbols: Mapping[Any, str] | None = None,
        width: float = DEFAULT_WIDTH_EM,
    ) -> str:
        """Return a proposition, with its proof, that this holds or is equivalent to a condition.

        If neither is shown, return what `Verdict.latex` does, whose options these are.
        """
        verdict = self._cached_verdict if where is None else prove(self, where)
        condition = sympy.false
        if not verdict.holds:
            with suppress(UndecidedError):
                condition = when(self, where)
        if isinstance(condition, BooleanAtom):
            return verdict.latex(name=name, title=title, proof=proof, symbols=symbols, width=width)
        with limit_proof_writing():
            formatter = PropositionFormatter(self._formula, verdict.ranges, name, symbols, width)
            condition_latex = formatter.notation.format_expression(condition)
            statement = [
                *formatter.build_quantifier(verdict.constraints),
                *formatter.build_equivalence(condition_latex),
            ]
            text = None
            if proof:
                interior = ParameterRanges(self._domain, where).domain.interior
                origins = expand_formula(self._formula, EMPTY_BINDING, interior).origins
                text = explain_condition(origins, interior)
                text.append_text("Rearranging gives the condition.")
            return formatter.format_proposition(title or "Proposition", statement, text)

    def __repr__(self) -> str:
        status = vars(self).get("_cached_verdict", "not yet decided")
        return f"<Claim {self._formula.relation}: {status}>"


def _join_claims(relation: str, left: Claim, right: Claim) -> Claim:
    domain = Domain.intersect([left._domain, right._domain])
    return Claim(join_formulas(relation, left._formula, right._formula), domain)


def _format_point(point: Mapping[Any, Any]) -> str:
    return ", ".join(f"{parameter} = {value}" for parameter, value in point.items())


def make_comparison(relation: str, left: Computation, right: Computation) -> Claim:
    domain = Domain.intersect([left.domain, right.domain])
    return Claim(SignComparison(ComparisonSides(left, right), RELATIONS[relation]), domain)


def read_claim(claim: Any) -> Claim:
    if isinstance(claim, Claim):
        return claim
    if isinstance(claim, BooleanAtom):  # sympy evaluates alpha > 0 by itself
        claim = sympy.Eq(int(bool(claim)), 1, evaluate=False)
    if isinstance(claim, Relational):
        sides = (Computation.read(side, "A side of the claim") for side in claim.args)
        return make_comparison(claim.rel_op, *sides)
    if isinstance(claim, sympy.Not):
        return ~read_claim(claim.args[0])
    if isinstance(claim, sympy.And | sympy.Or):
        return reduce(and_ if isinstance(claim, sympy.And) else or_, map(read_claim, claim.args))
    raise ModelError(
        "A claim compares a quantity with something, as in p > q, and "
        f"{format_value(claim)} does not.",
        "Join claims as in (p > q) & (q > r), with the brackets.",
    )


def prove(claim: Claim, where: Any = None, *, budget: float = 1) -> Verdict:
    """Prove a claim for all values in its parameters' ranges, or find a counterexample.

    `where` narrows the ranges, as {parameter: (low, high)}. `budget` multiplies the work allowed.

    >>> from exactrsa import papers, positive
    >>> alpha = positive("alpha")
    >>> p = papers.reference_game(alpha).listener(1).p("blue square", given="blue")
    >>> prove(p > "2/3").counterexample
    {alpha: 1}
    >>> prove(p > "2/3", where={alpha: (2, 10)}).holds
    True
    """
    with scale_budget(budget), limit_work(_SEARCH_WORK_LIMIT + _CONFIRMATION_WORK_LIMIT):
        claim = read_claim(claim)
        ranges = ParameterRanges(claim._domain, where)
        try:
            return _decide_claim(claim, ranges)
        except TooLargeError as error:
            return _make_verdict(claim, ranges, None, f"the work is too large, as {error}")
        except UndecidedError as error:
            return _make_verdict(claim, ranges, None, error.cause.rstrip("."))


def _decide_claim(claim: Claim, ranges: ParameterRanges) -> Verdict:
    try:
        with limit_work(_SEARCH_WORK_LIMIT):
            proof = prove_for_all_depths(claim._formula, ranges.domain, ranges.strict_requirements)
    except CounterexampleFound as counterexample:
        point = counterexample.point
    else:
        return _make_verdict(claim, ranges, True, proof.method, proof)
    _confirm_counterexample(claim, ranges, point)
    values = {symbol: sympy.Rational(point[name]) for name, symbol in ranges.domain.symbols.items()}
    sides: tuple[sympy.Expr, ...] = ()
    if isinstance(claim._formula, SignComparison):
        sides = _evaluate_sides(claim._formula.subject.substitute(make_point_binding(point)))
    verdict = _make_verdict(claim, ranges, False, ProofRule.EVALUATION.value)
    return replace(verdict, counterexample=values, sides=sides)


def _make_verdict(
    claim: Claim,
    ranges: ParameterRanges,
    holds: bool | None,
    method: str,
    proof: ClaimProof | None = None,
) -> Verdict:
    proof = proof or ClaimProof()
    intervals, constraints = ranges.build_intervals(proof.closed_ends), ranges.list_constraints()
    certificate = ClaimCertificate(claim._formula, proof)
    relation = claim._formula.relation
    return Verdict(holds, method, relation, intervals, constraints, _certificate=certificate)


def _confirm_counterexample(claim: Claim, ranges: ParameterRanges, point: RationalPoint) -> None:
    """Run the model again with the point's values, and raise UndecidedError unless it fails."""
    binding = make_point_binding(point)
    try:
        requirements = map(binding, ranges.strict_requirements)
        if any(ranges.domain.find_sign(requirement) != 1 for requirement in requirements):
            raise UndecidedError("it is outside the range")
        if point and is_true_at(claim._formula, binding):
            raise UndecidedError("it holds there")
    except Error as error:
        raise UndecidedError(
            f"it seems to fail at {_format_point(point)}, but that did not check: {error.cause}"
        ) from None


def _evaluate_sides(sides: ComparisonSides) -> tuple[sympy.Expr, ...]:
    """Return both sides, exact if they are short, or else with enough digits to differ."""
    cells = compute_display_cells(sides, _EXACT_SIDES_WORK_LIMIT)
    if not all(isinstance(cell, sympy.Expr) for cell in cells):
        return ()
    if not any(isinstance(cell, sympy.Float) for cell in cells):
        return tuple(cells)
    with attempt_within(_ROUNDED_SIDES_WORK_LIMIT, Error):
        for digits in _SIDE_DIGIT_COUNTS:
            left, right = (compute_digits(side, digits) for side in sides)
            if str(left) != str(right):
                return tuple(cells) if digits == SHOWN_DIGITS else (left, right)
    return ()


def _list_substitution_hints(claim: Claim) -> list[ErrorHint]:
    return [ErrorHint.SUBSTITUTE] if len(claim._domain.symbols) > 1 else []


def solve(
    claim: Claim, symbol: Any, where: Any = None, *, digits: int = 15, budget: float = 1
) -> sympy.Basic:
    """Return the set of all values of one parameter for which a claim holds.

    With other parameters free, its ends are formulas in them, and it may be a Piecewise of sets.
    An endpoint is exact if it has a closed form, and otherwise a Float with this many proved
    digits. If some root may have been missed, this raises UndecidedError instead.

    >>> from exactrsa import papers, positive
    >>> alpha = positive("alpha")
    >>> p = papers.reference_game(alpha).listener(1).p("blue square", given="blue")
    >>> solve(p > "2/3", alpha)
    Interval.open(log(3)/log(2), oo)
    """
    with scale_budget(budget), limit_work(_SEARCH_WORK_LIMIT):
        claim = read_claim(claim)
        digits_to_bits(digits)  # validates `digits` before the search
        ranges, name = ParameterRanges(claim._domain, where), claim._domain.resolve_name(symbol)
        try:
            return solve_formula(
                claim._formula, ranges.domain, ranges.strict_requirements, name, digits
            )
        except (TooLargeError, UndecidedError) as error:
            cause = f"Not every crossing could be found: {error.cause.rstrip('.')}."
            hints = (
                *_list_substitution_hints(claim),
                ErrorHint.NARROW_RANGES,
                ErrorHint.RAISE_BUDGET,
            )
            raise UndecidedError(cause, *hints) from None


def when(claim: Claim, where: Any = None, *, budget: float = 1) -> sympy.Basic:
    """Return a short sympy condition that holds exactly where a claim does, throughout its range.

    Parameters that do not matter are absent. If there is no short exact condition, this raises
    UndecidedError.

    >>> from exactrsa import Model, positive
    >>> alpha, c = positive("alpha"), positive("c")
    >>> model = Model({"some": ["few", "every"], "all": ["every"]}, alpha=alpha, cost={"all": c})
    >>> when(model.speaker(1).p("all", given="every") > "1/2")
    c < log(2)
    """
    with scale_budget(budget), limit_work(_SEARCH_WORK_LIMIT):
        claim = read_claim(claim)
        ranges = ParameterRanges(claim._domain, where)
        try:
            return find_equivalent_condition(
                claim._formula, ranges.domain, ranges.strict_requirements
            )
        except (TooLargeError, UndecidedError) as error:
            raise UndecidedError(
                f"No short condition was found: {error.cause.rstrip('.')}.",
                "In one parameter, solve() gives proved digits. In two, plot.region() maps it.",
                *_list_substitution_hints(claim),
            ) from None
