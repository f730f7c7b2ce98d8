"""The result of an attempt to prove a claim."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy

from exactrsa.api.proposition_latex import PROOF_TEXT_WORK_LIMIT, PropositionFormatter
from exactrsa.core.budget import limit_public_call
from exactrsa.errors import ErrorHint, UndecidedError
from exactrsa.printing.html_output import MATHJAX_NOTATION, format_paragraph_html
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM
from exactrsa.printing.plain_text import format_expression_text
from exactrsa.printing.proofs.explanation import explain_proof
from exactrsa.printing.proofs.proof_text import MathFragment
from exactrsa.solver.logic import Formula
from exactrsa.solver.proof_steps import DEPTH_RULES
from exactrsa.solver.queries.claim_proofs import ClaimProof, ComparisonSides

type _FormatExpression = Callable[[sympy.Basic], str]
type _SentencePart = str | tuple[str]  # text, or a formula in a tuple


class ClaimCertificate(NamedTuple):
    formula: Formula[ComparisonSides]
    proof: ClaimProof


def limit_proof_writing() -> AbstractContextManager[None]:
    hint = "Pass proof=False to leave it out."
    return limit_public_call(PROOF_TEXT_WORK_LIMIT, "The written proof", hint)


@dataclass(frozen=True, repr=False)
class Verdict:
    """`holds` is True, False or None. `method` says what proved it, or what was left open.

    Attributes
    ----------
    ranges : {symbol: Interval}
        The claim was about all values in these ranges that satisfy `constraints`.
    constraints : list of expressions
        Each was assumed to be positive.
    counterexample : {symbol: Rational} or None
        A point at which the claim fails.
    sides : tuple
        If the claim is one comparison, its two sides at the counterexample, exact or to a few
        proved digits. Otherwise, or if they could not be computed, it is empty.
    """

    holds: bool | None
    method: str
    _relation: str
    ranges: dict[sympy.Symbol, sympy.Interval]
    constraints: list[sympy.Expr]
    counterexample: dict[sympy.Symbol, sympy.Rational] | None = None
    sides: tuple[sympy.Expr, ...] = ()
    _certificate: ClaimCertificate = field(kw_only=True, compare=False)

    def __bool__(self) -> bool:
        if self.holds is None:
            raise UndecidedError(str(self), ErrorHint.NARROW_RANGES, ErrorHint.RAISE_BUDGET)
        return self.holds

    def latex(
        self,
        *,
        name: Any = None,
        title: str | None = None,
        proof: bool = True,
        symbols: Mapping[Any, str] | None = None,
        width: float = DEFAULT_WIDTH_EM,
    ) -> str:
        r"""Return a proposition and its proof, or else the counterexample or what was left open.

        `name` states the claim in your own way, as in r"p > \frac12". `title` is the heading.
        """
        formula, steps = self._certificate.formula, self._certificate.proof.steps
        formatter = PropositionFormatter(formula, self.ranges, name, symbols, width)
        if not self.holds:
            parts = _iterate_sentence(self, formatter.notation.format_expression, formatter.claim)
            sentence = [part if isinstance(part, str) else MathFragment(part) for part in parts]
            default_title = "" if self.holds is None else "Counterexample"
            return formatter.format_proposition(title or default_title, sentence)
        statement = [
            *formatter.build_quantifier(self.constraints),
            *formatter.build_statement(formatter.claim, "."),
        ]
        is_proved_per_depth = any(step.rule in DEPTH_RULES for step in steps)
        with limit_proof_writing():
            text = explain_proof(steps, [symbol.name for symbol in self.ranges]) if proof else None
            return formatter.format_proposition(
                title or "Proposition", statement, text, is_proved_per_depth
            )

    def __repr__(self) -> str:
        parts = _iterate_sentence(self, format_expression_text)
        return "".join(part if isinstance(part, str) else part[0] for part in parts)

    def _repr_html_(self) -> str:
        return format_paragraph_html(_iterate_sentence(self, MATHJAX_NOTATION.format_expression))


def _iterate_sentence(
    verdict: Verdict, format_expression: _FormatExpression, claim: str | None = None
) -> Iterator[_SentencePart]:
    yield "The claim "
    if claim:
        yield from ((claim,), " ")
    if verdict.holds is None:
        yield f"is undecided: {verdict.method}."
    elif verdict.holds:
        scope = [_format_range(*item, format_expression) for item in verdict.ranges.items()]
        scope += [f"{format_expression(constraint)} > 0" for constraint in verdict.constraints]
        integers = [format_expression(symbol) for symbol in verdict.ranges if symbol.is_integer]
        yield "holds"
        yield from _join_formulas(" for all ", scope, " and ")
        yield from _join_formulas(", where ", integers, " and ")
        if integers:
            yield " is an integer" if len(integers) == 1 else " are integers"
        yield f", by {verdict.method}."
    else:
        equations = [
            f"{format_expression(symbol)} = {format_expression(value)}"
            for symbol, value in (verdict.counterexample or {}).items()
        ]
        sides = list(map(format_expression, verdict.sides))
        yield "fails"
        yield from _join_formulas(" at the counterexample ", equations, ", ")
        yield from _join_formulas(": the left side is ", sides, " and the right side is ")
        yield "."


def _format_range(
    symbol: sympy.Symbol, interval: sympy.Interval, format_expression: _FormatExpression
) -> str:
    at_most = "<=" if format_expression is format_expression_text else r"\le"
    left_relation = "<" if interval.left_open else at_most
    right_relation = "<" if interval.right_open else at_most
    low, name, high = map(format_expression, (interval.start, symbol, interval.end))
    return f"{low} {left_relation} {name} {right_relation} {high}"


def _join_formulas(prefix: str, formulas: list[str], separator: str) -> Iterator[_SentencePart]:
    """Yield nothing if there are no formulas."""
    for index, formula in enumerate(formulas):
        yield separator if index else prefix
        yield (formula,)
