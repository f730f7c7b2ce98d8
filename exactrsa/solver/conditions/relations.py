"""Writes the sign of a factor as a short sympy inequality."""

from typing import NamedTuple

import sympy

from exactrsa.algebra.polynomial_ring import LOG, RationalFunction
from exactrsa.algebra.power_products import RationalTerms
from exactrsa.arithmetic.sympy_interpreter import SympyInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within, scale_limit
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import Formula, SignComparison, get_relation
from exactrsa.solver.roots.symbolic_roots import find_symbolic_roots

_MAX_CONDITION_LEAF_COUNT = 150
_EXPORT_WORK_LIMIT = 1
_REARRANGEMENT_WORK_LIMIT = 0.2


class _Arrangement[T](NamedTuple):
    """A factor has the sign of direction·(left − right)."""

    left: T
    right: T
    direction: int = 1


def require_short(factor: Node) -> None:
    if measure_expression(factor).leaf_count > scale_limit(_MAX_CONDITION_LEAF_COUNT):
        names = ", ".join(sorted(factor.symbols))
        raise UndecidedError(f"it comes down to the sign of a long formula in {names}")


def to_sympy_condition(
    formula: Formula[Node], domain: Domain, may_rearrange: bool = True
) -> sympy.Basic:
    """Export `formula`. Unset `may_rearrange` if the result must be valid at closed ends too."""
    if not isinstance(formula, SignComparison):
        parts = [to_sympy_condition(part, domain, may_rearrange) for part in formula.parts]
        return sympy.And(*parts) if formula.relation == "&" else sympy.Or(*parts)
    require_short(formula.subject)
    terms = _list_terms(formula.subject, domain)
    arrangements = [_separate_signs(terms, domain)]
    if may_rearrange:
        arrangements += _list_rearrangements(formula.subject, terms, domain)
    candidates = []
    for left, right, direction in arrangements:
        with attempt_within(_EXPORT_WORK_LIMIT, UndefinedError):
            candidates.append(
                _Arrangement(_export(left, domain), _export(right, domain), direction)
            )
    if not candidates:
        raise UndecidedError("its condition is too long to write")
    left_side, right_side, direction = min(candidates, key=_score_arrangement)
    if not left_side.free_symbols or (right_side.is_Symbol and not left_side.is_Symbol):
        left_side, right_side, direction = right_side, left_side, -direction
    relation = get_relation(frozenset(direction * sign for sign in formula.signs))
    return sympy.Rel(left_side, right_side, relation, evaluate=False)


def remove_logarithms(factor: Node, domain: Domain) -> Node:
    """Return an expression of the same sign without logarithms, if there is one, or `factor`."""
    arrangement = _exponentiate(_list_terms(factor, domain), domain)
    return factor if arrangement is None else arrangement.left - arrangement.right


def _score_side(side: sympy.Basic) -> int:
    """Count the leaves, and two more for each logarithm."""
    parts = list(sympy.preorder_traversal(side))
    return sum(not part.args for part in parts) + 2 * sum(isinstance(p, sympy.log) for p in parts)


def _score_arrangement(arrangement: _Arrangement[sympy.Expr]) -> int:
    """Lower is better. An isolated parameter is preferred, above all against a number."""
    left, right, _ = arrangement
    score = _score_side(left) + _score_side(right)
    if not left.is_Symbol or left in right.free_symbols:
        return score
    return score - 1 if right.free_symbols else 0


def _export(node: Node, domain: Domain) -> sympy.Expr:
    unsimplified = SympyInterpreter(domain.symbols).evaluate_expression(node, {})
    return min(domain.to_sympy(node), unsimplified, key=_score_side)


def _list_terms(factor: Node, domain: Domain) -> RationalTerms:
    """Return the terms of a factor. One that is a multiple of an atom has that atom's terms."""
    field = domain.algebra.products
    form = field(factor)
    terms = field.expand_terms(form)
    if len(form.powers) == 1 and len(terms) <= 1:
        ((generator, exponent),) = form.powers.items()
        if generator.exponent is None and exponent == 1 and generator.base in field.atom_terms:
            multiplier = field.from_rational(form.coefficient)
            return [field.mul(multiplier, term) for term in field.atom_terms[generator.base]]
    return terms


def _separate_signs(terms: RationalTerms, domain: Domain) -> _Arrangement[Node]:
    """Move the negative terms to the right side."""
    field = domain.algebra.products
    left, right = [], []
    for term in terms:
        if (field.find_sign(term) or term.coefficient) > 0:
            left.append(term)
        else:
            right.append(RationalFunction(-term.coefficient, term.powers))
    return _Arrangement(field.make_sum_node(left), field.make_sum_node(right))


def _exponentiate(terms: RationalTerms, domain: Domain) -> _Arrangement[Node] | None:
    field = domain.algebra.products
    if any(generator.is_base_of_kind(LOG) for term in terms for generator in term.powers):
        with attempt_within(_REARRANGEMENT_WORK_LIMIT):
            exponential = field.product(map(field.exp, terms))
            _, cofactors = field.extract_common_factor([exponential, field(graph.MINUS_ONE)])
            return _separate_signs(cofactors, domain)
    return None


def _list_rearrangements(
    factor: Node, terms: RationalTerms, domain: Domain
) -> list[_Arrangement[Node]]:
    """Return the inequality without logarithms, and solved for each parameter, where possible."""
    exponentiated = _exponentiate(terms, domain)
    arrangements = [] if exponentiated is None else [exponentiated]
    for name in sorted(factor.symbols):
        with attempt_within(_REARRANGEMENT_WORK_LIMIT, UndecidedError, UndefinedError):
            sign, offsets = find_symbolic_roots(factor, name, domain)
            if list(offsets.values()) == [1]:
                parameter, (offset,) = graph.make_symbol(name), offsets
                arrangements.append(_Arrangement(parameter, parameter - offset, sign))
    return arrangements
