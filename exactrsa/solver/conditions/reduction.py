"""A formula in terms of the few factors whose signs decide it."""

from collections.abc import Callable, Collection
from itertools import pairwise
from math import prod
from typing import NamedTuple

from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Formula, SignComparison, list_subjects
from exactrsa.solver.proofs.prover import prove_strict_sign
from exactrsa.solver.roots.sign_chart import build_sign_chart
from exactrsa.solver.signs.sign_reduction import SignReduction, raise_sign

FACTOR_WORK_LIMIT = 3  # for the sign or the roots of one factor
_MIN_RESTORED_NODE_COUNT = 60
_MIN_COMPRESSION_RATIO = 3  # of a reduction that is worth keeping for enclosures

type FindSign = Callable[[Node], int | None]


class ReducedFormula(NamedTuple):
    """`reductions` has an entry for each subject of `formula`, and for each of its `divisors`."""

    formula: Formula[Node]
    divisors: list[Node]
    reductions: dict[Node, SignReduction]

    @staticmethod
    def from_formula(
        formula: Formula[Node], divisors: list[Node], domain: Domain
    ) -> ReducedFormula:
        nodes = dict.fromkeys([*list_subjects(formula), *divisors])
        reductions = {node: domain.algebra.reduce_to_shortest_factors(node) for node in nodes}
        return ReducedFormula(formula, divisors, reductions)

    @property
    def factors(self) -> list[Node]:
        return list(dict.fromkeys([*reduction.factors for reduction in self.reductions.values()]))

    @property
    def poles(self) -> list[Node]:
        """The factors at whose zeros the formula is undefined."""
        return [
            factor
            for node, reduction in self.reductions.items()
            for factor, exponent in reduction.factors.items()
            if exponent <= 0 or node in self.divisors
        ]

    def refine_factors(self, refine: Callable[[Node], SignReduction | None]) -> ReducedFormula:
        """Replace each factor for which `refine` returns a reduction."""
        refinements = {factor: refine(factor) for factor in self.factors}
        reductions = {node: old.substitute(refinements) for node, old in self.reductions.items()}
        return self._replace(reductions=reductions)

    def restore_large_subjects(self, names: Collection[str]) -> ReducedFormula:
        """Undo each reduction that saves little: without its denominators a value is steeper."""
        reductions = dict(self.reductions)
        for node, (_, factors) in self.reductions.items():
            node_count = measure_expression(node).node_count
            reduced_count = sum(measure_expression(factor).node_count for factor in factors)
            saves_little = _MIN_COMPRESSION_RATIO * reduced_count > node_count
            is_candidate = node_count > _MIN_RESTORED_NODE_COUNT and node.symbols <= set(names)
            if saves_little and is_candidate and min(factors.values()) > 0:
                reductions[node] = SignReduction.from_factor(node)
        return self._replace(reductions=reductions)

    def evaluate(self, find_sign: FindSign) -> bool | Node:
        """Return the truth value, or a factor of unknown sign on which it still depends."""
        for pole in self.poles:
            sign = find_sign(pole)
            if sign is None:
                return pole
            if sign == 0:
                return False
        return self._evaluate_part(self.formula, find_sign)

    def _evaluate_part(self, formula: Formula[Node], find_sign: FindSign) -> bool | Node:
        if isinstance(formula, SignComparison):
            constant_sign, exponents = self.reductions[formula.subject]
            signs = {factor: find_sign(factor) for factor in exponents}
            known = [raise_sign(s, exponents[f]) for f, s in signs.items() if s is not None]
            sign = constant_sign * prod(known)
            unknown = [factor for factor in signs if signs[factor] is None]
            return unknown[0] if unknown and sign != 0 else sign in formula.signs
        deciding_value = formula.relation == "|"
        values = [self._evaluate_part(part, find_sign) for part in formula.parts]
        if deciding_value in values:
            return deciding_value
        return next((value for value in values if isinstance(value, Node)), not deciding_value)


def reduce_to_thresholds(factor: Node, domain: Domain) -> SignReduction | None:
    """Reduce a function of one parameter to the factors name − root, if all its roots are exact."""
    if len(factor.symbols) != 1:
        return None
    (name,) = factor.symbols
    with attempt_within(FACTOR_WORK_LIMIT, UndecidedError):
        chart = build_sign_chart([factor], domain, name)
        signs = [gap.signs[factor] for gap in chart.gaps if gap is not None]
        roots = [cell.point.node for cell in chart.roots if cell is not None]
        exact_roots = [root for root in roots if root is not None]
        if all(signs) and len(exact_roots) == len(roots) == len(signs) - 1:
            offsets = [graph.make_symbol(name) - root for root in exact_roots]
            exponents = [2 if below == above else 1 for below, above in pairwise(signs)]
            return SignReduction(signs[-1], dict(zip(offsets, exponents)))
    return None


def reduce_by_proof(
    factor: Node, domain: Domain, work_units: float = FACTOR_WORK_LIMIT
) -> SignReduction | None:
    """Reduce a factor to a constant sign, if the solver proves one."""
    sign = prove_strict_sign(factor, domain, work_units)
    return None if sign is None else SignReduction(sign)
