"""Typesets a claim as a proposition, with its parameter ranges and its proof."""

from collections.abc import Iterable, Mapping
from itertools import groupby

import sympy

from exactrsa.api.claim_latex import ClaimFormatter
from exactrsa.core.graph import Node
from exactrsa.printing.latex_environments import (
    LatexEquation,
    format_display_math,
    format_inline_math,
    validate_width,
    wrap_paragraphs,
)
from exactrsa.printing.latex_escape import escape_latex_text
from exactrsa.printing.latex_fragment import LatexFragment
from exactrsa.printing.notation import Notation, SymbolOverrides
from exactrsa.printing.proofs.proof_text import (
    MathFragment,
    ProofText,
    SentencePart,
    join_with_and,
)
from exactrsa.recursion.depth_queries import find_depth_symbols
from exactrsa.solver.logic import Formula, list_subjects
from exactrsa.solver.queries.claim_proofs import ComparisonSides

PROOF_TEXT_WORK_LIMIT = 20
_PRIME_NOTE = " A prime marks another model, or other values of its parameters."
_INDUCTION_NOTE = (
    "The formulas in the depth hold by induction, which was checked by computer: they give the "
    "first level, and one step of the recursion turns them into those of the next. "
)


class PropositionFormatter:
    """Typesets statements about `formula`, which is printed as `name` if that is given."""

    def __init__(
        self,
        formula: Formula[ComparisonSides],
        ranges: Mapping[sympy.Symbol, sympy.Interval],
        name: object,
        symbols: SymbolOverrides | None,
        width: float,
    ) -> None:
        self.notation = Notation(symbols)
        self._ranges = ranges
        self._width = validate_width(width)
        self._formatter = ClaimFormatter(self.notation, {symbol.name: symbol for symbol in ranges})
        self.claim = self.notation.format_name(name) or self._formatter.format_formula(formula)
        self._has_symbolic_depth = any(
            find_depth_symbols(side) for sides in list_subjects(formula) for side in sides
        )

    def build_quantifier(self, constraints: Iterable[sympy.Expr]) -> list[SentencePart]:
        """Return "For all … with …, " for the ranges and for `constraints`, which are positive."""
        ranges = [
            MathFragment((_format_range(symbol, interval, self.notation),))
            for symbol, interval in self._ranges.items()
        ]
        parts: list[SentencePart] = ["For all ", *join_with_and(ranges)] if ranges else []
        for index, constraint in enumerate(constraints):
            inequality = f"{self.notation.format_expression(constraint)} > 0"
            parts += [" and " if index else " with ", MathFragment((inequality,))]
        if ranges:
            parts.append(", ")
        return parts

    def build_statement(self, latex: str, punctuation: str) -> list[SentencePart]:
        """Return a formula and its `punctuation`: displayed if it is wide, and otherwise inline."""
        if LatexFragment(latex).width > self._width / 2:
            return [MathFragment((latex, punctuation), is_displayed=True)]
        return [MathFragment((latex,)), punctuation + " "]

    def build_equivalence(self, condition: str) -> list[SentencePart]:
        claim = self.build_statement(self.claim, "")
        return [*claim, "if and only if ", *self.build_statement(condition, ".")]

    def format_proposition(
        self,
        title: str,
        statement: Iterable[SentencePart],
        proof: ProofText | None = None,
        is_proved_per_depth: bool = False,
    ) -> str:
        """Return the paragraphs. If `is_proved_per_depth`, `proof` has no formula in the depth."""
        body = rf"\noindent\textbf{{{escape_latex_text(title)}.}} " if title else r"\noindent "
        body += self._format_sentences(statement, {})
        if self._formatter.has_primes:
            body += _PRIME_NOTE
        if proof is not None:
            body += "\\par\\smallskip\n\\noindent\\emph{Proof.} "
            if self._has_symbolic_depth and not is_proved_per_depth:
                body += _INDUCTION_NOTE
            body += self._format_sentences(proof.parts, proof.format_symbols(self.notation))
            body += r"\nobreak\hfill$\square$"
        return wrap_paragraphs(body)

    def _format_sentences(
        self, parts: Iterable[SentencePart], latex_by_name: Mapping[str, str]
    ) -> str:
        """Format text and math. Consecutive displayed formulas share one environment."""
        sources = []
        for is_displayed, run in groupby(parts, _is_displayed):
            if is_displayed:
                equations = [
                    self._format_equation(part, latex_by_name)
                    for part in run
                    if isinstance(part, MathFragment)
                ]
                sources.append(f"\n{format_display_math(equations, self._width)}\n")
            else:
                sources += [self._format_inline_part(part, latex_by_name) for part in run]
        return "".join(sources).rstrip(" ")

    def _format_inline_part(self, part: SentencePart, latex_by_name: Mapping[str, str]) -> str:
        if not isinstance(part, MathFragment):
            return escape_latex_text(part)
        latex = self._format_math(part.parts, latex_by_name)
        return f"${format_inline_math(latex, self._width)}$"

    def _format_equation(
        self, fragment: MathFragment, latex_by_name: Mapping[str, str]
    ) -> LatexEquation:
        """Split `fragment` before its first equals sign, if it has one."""
        parts = fragment.parts
        relation_index = parts.index("=") if "=" in parts else 0
        left = self._format_math(parts[:relation_index], latex_by_name)
        right = self._format_math(parts[relation_index:], latex_by_name)
        if right == f"= {left} .":  # print x instead of x = x
            return "", right.removeprefix("= ")
        return left, right

    def _format_math(self, parts: Iterable[object], latex_by_name: Mapping[str, str]) -> str:
        sources = []
        for part in parts:
            match part:
                case Node():
                    sources.append(self._formatter.format_expression(part, latex_by_name))
                case ComparisonSides():
                    sources.append(self._formatter.format_difference(part))
                case _:
                    sources.append(str(part))
        return " ".join(sources)


def _is_displayed(part: SentencePart) -> bool:
    return isinstance(part, MathFragment) and part.is_displayed


def _format_range(symbol: sympy.Symbol, interval: sympy.Interval, notation: Notation) -> str:
    name, low, high = map(notation.format_expression, (symbol, interval.start, interval.end))
    prefix = r"\text{integers }" if symbol.is_integer else ""
    has_lower_bound = interval.start is not -sympy.oo
    if interval.end is not sympy.oo:
        lower_relation = "<" if interval.left_open else r"\le"
        upper_relation = "<" if interval.right_open else r"\le"
        lower_bound = f"{low} {lower_relation} " if has_lower_bound else ""
        return f"{prefix}{lower_bound}{name} {upper_relation} {high}"
    if has_lower_bound:
        relation = ">" if interval.left_open else r"\ge"
        return f"{prefix}{name} {relation} {low}"
    return prefix + name if symbol.is_integer else rf"\text{{real }}{name}"
