"""Where a formula about computations holds: as a condition, a set, or tiles of a rectangle."""

from contextlib import suppress

import sympy

from exactrsa.algebra.sign_factorization import find_linear_root
from exactrsa.arithmetic.intervals import Interval
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.errors import ErrorHint, ModelError, UndecidedError, UndefinedError
from exactrsa.solver.binding import EMPTY_BINDING, Binding
from exactrsa.solver.case_split import Hypotheses, iterate_cases, split_into_cases
from exactrsa.solver.cases.faces import iterate_faces, iterate_parameter_ends
from exactrsa.solver.cases.feasible_region import FeasibleRegion
from exactrsa.solver.conditions.cover import find_separating_formula
from exactrsa.solver.conditions.parametric_sets import build_parametric_set
from exactrsa.solver.conditions.quadtree import Quadtree
from exactrsa.solver.conditions.reduction import (
    ReducedFormula,
    reduce_by_proof,
    reduce_to_thresholds,
)
from exactrsa.solver.conditions.relations import (
    remove_logarithms,
    require_short,
    to_sympy_condition,
)
from exactrsa.solver.conditions.solution_sets import build_solution_set
from exactrsa.solver.domain import CaseSplitRequired, Domain
from exactrsa.solver.logic import (
    RELATIONS,
    Formula,
    Junction,
    SignComparison,
    evaluate_formula,
    iterate_clauses,
    join_formulas,
    list_subjects,
    map_subjects,
    negate_formula,
)
from exactrsa.solver.proofs.prover import is_provable
from exactrsa.solver.queries.claim_proofs import ComparisonSides, expand_formula
from exactrsa.solver.region import Region
from exactrsa.solver.signs.sign_reduction import SignReduction

_TRUE: Formula[Node] = Junction("&", ())
_FALSE: Formula[Node] = Junction("|", ())
_TAUTOLOGY_WORK_LIMIT = 0.3
_EXTRA_PARAMETER_WORK_LIMIT = 1  # to show that a factor with a third parameter has one sign


def find_equivalent_condition(
    formula: Formula[ComparisonSides], domain: Domain, strict: list[Node]
) -> sympy.Basic:
    """Return a short condition that holds exactly where a formula does, closed ends included."""
    _, *faces = iterate_faces(domain, strict)
    condition = _find_face_condition(formula, EMPTY_BINDING, domain.interior)
    if faces:  # a logarithm may be undefined on one
        condition = map_subjects(condition, lambda node: remove_logarithms(node, domain.interior))
    for face, face_domain in faces:
        face_condition = _FALSE
        with suppress(ModelError, UndefinedError):  # the model may have no value there
            face_condition = _find_face_condition(formula, face, face_domain.interior)
        if not _agrees_on_face(condition, face_condition, face, face_domain.interior):
            condition = _make_conditional(_make_equations(face), face_condition, condition)
    return to_sympy_condition(condition, domain, may_rearrange=not faces)


def _make_equations(face: Binding) -> Formula[Node]:
    offsets = [graph.make_symbol(name) - value for name, value in face.values.items()]
    return Junction("&", tuple(SignComparison(offset, RELATIONS["=="]) for offset in offsets))


def _make_conditional(
    test: Formula[Node], if_true: Formula[Node], if_false: Formula[Node]
) -> Formula[Node]:
    when_false = join_formulas("&", negate_formula(test), if_false)
    return join_formulas("|", when_false, join_formulas("&", test, if_true))


def _agrees_on_face(
    condition: Formula[Node], face_condition: Formula[Node], face: Binding, domain: Domain
) -> bool:
    with suppress(UndefinedError, UndecidedError):
        restricted = map_subjects(condition, face)
        differs = _make_conditional(restricted, negate_formula(face_condition), face_condition)
        return _simplify_condition(differs, [], domain) == _FALSE
    return False


def _find_face_condition(
    formula: Formula[ComparisonSides], face: Binding, domain: Domain
) -> Formula[Node]:
    expanded = expand_formula(formula, face, domain)
    return _simplify_condition(expanded.formula, expanded.divisors, domain)


def _simplify_condition(
    formula: Formula[Node], divisors: list[Node], domain: Domain
) -> Formula[Node]:
    """Return an equivalent formula in the signs of a few short factors."""
    reduced = ReducedFormula.from_formula(formula, divisors, domain).refine_factors(
        lambda factor: reduce_to_thresholds(factor, domain) or reduce_by_proof(factor, domain)
    )

    def evaluate_case(hypotheses: Hypotheses[FeasibleRegion]) -> bool:
        result = reduced.evaluate(hypotheses.find_sign)
        if isinstance(result, Node):
            require_short(result)
            raise CaseSplitRequired(result, domain.format_node(result))
        return result

    cases = list(iterate_cases(split_into_cases(FeasibleRegion.from_domain(domain), evaluate_case)))
    inside = [case.hypotheses for case in cases if case.value]
    outside = [case.hypotheses for case in cases if not case.value]
    if not inside:
        return _FALSE
    if not outside:
        return _TRUE
    condition = find_separating_formula(inside, outside)
    if len(list_subjects(condition)) > 1:  # its parts may be related in ways that no case showed
        for constant, claim in ((_TRUE, condition), (_FALSE, negate_formula(condition))):
            if is_provable(iterate_clauses(claim), domain, _TAUTOLOGY_WORK_LIMIT):
                return constant
    return condition


def build_quadtree(formula: Formula[ComparisonSides], domain: Domain, names: list[str]) -> Quadtree:
    """Return an unrefined quadtree in two parameters. Any others must be shown not to matter."""
    interior = domain.interior

    def prove_extra_factor(factor: Node) -> SignReduction | None:
        if factor.symbols <= set(names):
            return None
        return reduce_by_proof(factor, interior, _EXTRA_PARAMETER_WORK_LIMIT)

    expanded = expand_formula(formula, EMPTY_BINDING, interior)
    reduced = ReducedFormula.from_formula(expanded.formula, expanded.divisors, interior)
    reduced = reduced.refine_factors(prove_extra_factor)
    constraints = [node for node in domain.constraints if not node.symbols.isdisjoint(names)]
    other_names = {*node.symbols for node in (*reduced.factors, *constraints)} - set(names)
    if other_names:
        raise ModelError(
            "plot.region() draws two parameters, and this claim also depends on "
            f"{', '.join(sorted(other_names))}.",
            ErrorHint.SUBSTITUTE,
        )
    box = {name: _find_plotted_range(domain, name) for name in names}
    return Quadtree(reduced.restore_large_subjects(names), constraints, box)


def _find_plotted_range(domain: Domain, name: str) -> Interval:
    """Return a parameter's range, with rational endpoints just beyond any that are formulas."""
    low, high = domain.box[name]
    for constraint in domain.constraints:
        is_relevant = name in constraint.symbols
        linear_root = find_linear_root(domain.field, constraint, name) if is_relevant else None
        if linear_root is not None:
            bound, side = linear_root
            enclosure = domain.field.intervals(bound)
            if side > 0:
                low = max(low, enclosure.low)
            else:
                high = min(high, enclosure.high)
    if not Interval(low, high).is_bounded:
        raise ModelError(
            f"plot.region(): the range of {name} has no end, so it cannot be drawn.",
            ErrorHint.NARROW_RANGES,
        )
    return Interval(low, high)


def solve_formula(
    formula: Formula[ComparisonSides], domain: Domain, strict: list[Node], name: str, digits: int
) -> sympy.Basic:
    """Return the values of the parameter `name`. Other parameters' closed ends may add branches."""
    faces = list(iterate_faces(domain, strict)) if len(domain.symbols) > 1 else []
    if any(_couples_parameter(face, name) for face, _ in faces):
        raise UndecidedError(f"a closed end of the range ties {name} to another parameter")
    general = _solve_on_face(formula, EMPTY_BINDING, domain, strict, name, digits)
    branches: list[tuple[sympy.Basic, sympy.Basic]] = []
    for face, face_domain in faces:
        if not face.values or name in face.values:
            continue
        solutions = sympy.S.EmptySet
        with suppress(ModelError, UndefinedError):  # the model may have no value there
            face_strict = list(map(face, strict))
            solutions = _solve_on_face(formula, face, face_domain, face_strict, name, digits)
        if branches or solutions != general:
            branches.append((solutions, to_sympy_condition(_make_equations(face), domain)))
    if not branches:
        return general
    general_branches = general.args if isinstance(general, sympy.Piecewise) else [(general, True)]
    return sympy.Piecewise(*reversed(branches), *general_branches, evaluate=False)


def _couples_parameter(face: Binding, name: str) -> bool:
    """Return whether a face's equations relate the parameter `name` to another parameter."""
    if any(name in value.symbols for value in face.values.values()):
        return True
    return name in face.values and bool(face.values[name].symbols)


def _solve_on_face(
    formula: Formula[ComparisonSides],
    face: Binding,
    domain: Domain,
    strict: list[Node],
    name: str,
    digits: int,
) -> sympy.Basic:
    def list_closed_ends(region: Region) -> list[Node]:
        """Return the closed ends of `name` at which the formula holds in `region`."""
        values = []
        for end in iterate_parameter_ends(domain, strict, name, domain.symbols):
            with suppress(ModelError, UndefinedError):  # the model may have no value there
                others = region.domain.drop_parameter(name)
                binding = face.compose(end.binding).compose(region.solved)
                at_end = expand_formula(formula, binding, others)
                is_defined = all(map(others.require_sign, at_end.divisors))
                if is_defined and evaluate_formula(at_end.formula, others.require_sign):
                    values.append(end.value)
        return values

    interior = domain.interior
    expanded, divisors, _ = expand_formula(formula, face, interior)
    constraints = [node for node in domain.constraints if name in node.symbols]
    if all(node.symbols <= {name} for node in (*list_subjects(expanded), *divisors, *constraints)):
        closed_ends = list_closed_ends(Region.from_domain(interior))
        return build_solution_set(expanded, divisors, interior, name, closed_ends, digits)
    return build_parametric_set(expanded, divisors, interior, name, list_closed_ends, digits)
