"""Writes proof steps as text, so that a reader can follow them without the package."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exactrsa.algebra.abstraction import find_signed_abstraction
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import Node
from exactrsa.printing.proofs.factor_signs import (
    MAX_DEFINITION_COUNT,
    SIGN_RELATIONS,
    FactorSignExplainer,
)
from exactrsa.printing.proofs.proof_text import MathFragment, ProofText
from exactrsa.printing.proofs.termwise_inequalities import TermwiseExplainer
from exactrsa.solver.binding import Binding
from exactrsa.solver.conditions.reduction import reduce_to_thresholds
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import get_relation
from exactrsa.solver.proof_steps import (
    CaseHypotheses,
    CheckedDepths,
    ComparisonSum,
    ProofRule,
    ProofStep,
    Subdivision,
    SubjectOrigins,
)
from exactrsa.solver.proofs.algebraic_strategies import (
    MAX_COEFFICIENT_SUBDIVISIONS,
    derive_termwise_sign,
)
from exactrsa.solver.roots.sign_chart import build_sign_chart
from exactrsa.solver.signs.algebra_context import Derivative

LATEX_RELATIONS = frozendict(
    {"<": "<", "<=": r"\le", "==": "=", "!=": r"\ne", ">=": r"\ge", ">": ">"}
)
_MAX_UNABBREVIATED_LEAF_COUNT = 45  # of a closed form that is shown without names for its sums
_MAX_TERMWISE_LEAF_COUNT = 10_000
_MAX_PRINTED_STEP_COUNT = 12
_MAX_LISTED_NAME_COUNT = 3
_SHORT_FORM_WORK_LIMIT, _EXPANSION_WORK_LIMIT = 0.1, 4
_FACTOR_WORK_LIMIT, _ABSTRACTION_WORK_LIMIT, _TERMWISE_WORK_LIMIT = 2, 2, 8


class _Difference(NamedTuple):
    """The subject of a comparison. `parts` is its printed form, as in `MathFragment`."""

    node: Node
    parts: tuple[object, ...]
    domain: Domain
    derivative: Derivative | None = None


def explain_proof(steps: Sequence[ProofStep], parameters: Sequence[str]) -> ProofText:
    text = ProofText(parameters)
    if not steps:
        text.append_text(
            "Both sides are numbers, which are compared exactly, or with proved bounds. "
        )
    if any(step.rule is ProofRule.FACE for step in steps):
        text.append_text("First leave out the closed ends of the range. ")
    for step in steps[:_MAX_PRINTED_STEP_COUNT]:
        _explain_part(text, step)
    omitted = steps[_MAX_PRINTED_STEP_COUNT:]
    if omitted:
        methods = ", and ".join(dict.fromkeys(step.principal_rule.value for step in omitted))
        text.append_text(f"The {len(omitted):,} other parts follow by {methods}. ")
    return text


def explain_condition(origins: SubjectOrigins, domain: Domain) -> ProofText:
    """Show how the sign of each difference reduces to the signs of a few factors."""
    text = ProofText(domain.symbols)
    for node, origin in origins.items():
        for factor in _append_factorization(text, _Difference(node, (origin.sides,), domain)):
            _explain_condition_factor(text, factor, domain)
    return text


def _explain_condition_factor(text: ProofText, factor: Node, domain: Domain) -> None:
    algebra = domain.algebra
    reduction = reduce_to_thresholds(factor, domain) or algebra.reduce_to_shortest_factors(factor)
    proof = None if reduction.factors else algebra.compare_termwise(factor, _FACTOR_WORK_LIMIT)
    if proof is not None:
        TermwiseExplainer(text, algebra.products, None).explain(factor, (factor,), *proof)
        return
    interval_count = 0
    if len(factor.symbols) == 1:
        trees = build_sign_chart([factor], domain, min(factor.symbols)).bisections
        interval_count = Subdivision(trees).leaf_count
    if not interval_count:
        text.append_text("That leaves one factor whose sign is open. ")
        return
    powers = [graph.make_power(f, graph.make_constant(k)) for f, k in reduction.factors.items()]
    product = graph.make_product([graph.make_constant(reduction.sign), *powers])
    text.append_text(
        f"Subdivision into {interval_count:,} intervals, with proved bounds, shows that "
    )
    text.append_text(factor, " has the sign of ", product, ". ")


def _explain_part(text: ProofText, step: ProofStep) -> None:
    """Start a part of the proof, in which earlier abbreviations no longer apply."""
    text.clear_abbreviations()
    _explain_step(text, step)


def _explain_step(text: ProofText, step: ProofStep) -> None:
    match step.rule, step.witness:
        case ProofRule.FACE, Binding() as face:
            equations = [(graph.make_symbol(name), "=", face.values[name]) for name in face.values]
            _state_hypotheses(text, equations)
            _explain_step(text, *step.premises)
        case ProofRule.CASE, CaseHypotheses(signs):
            _state_hypotheses(
                text, [(factor, SIGN_RELATIONS[sign]) for factor, sign in signs.items()]
            )
            _explain_step(text, *step.premises)
        case ProofRule.CHANGE_OF_VARIABLES, Binding() as change:
            (premise,) = step.premises
            _state_change_of_variables(text, change.values, premise.domain)
            _explain_step(text, premise)
        case ProofRule.CASES, _:
            _explain_cases(text, step.premises)
        case ProofRule.LOGIC, ComparisonSum(weights):
            _explain_comparison_sum(text, step, weights)
        case ProofRule.LOGIC, _:
            text.append_text("The comparisons leave out no sign that the difference could have. ")
        case _, CheckedDepths(last_depth):
            _explain_depths(text, step.rule, last_depth)
        case _, Subdivision() as subdivision:
            _explain_subdivision(text, step, subdivision.leaf_count)
        case _:
            _explain_algebra(text, step)


def _state_hypotheses(text: ProofText, hypotheses: Sequence[tuple[object, ...]]) -> None:
    if hypotheses:
        text.append_text("Let ")
        text.append_list(list(map(MathFragment, hypotheses)))
        text.append_text(". ")


def _state_change_of_variables(text: ProofText, values: Mapping[str, Node], domain: Domain) -> None:
    for name in values:
        text.rename_parameter(name)
    symbols = {name: graph.make_symbol(name) for name in values}
    text.append_text("Put ")
    text.append_list(
        [
            MathFragment((symbols[name], "=", text.apply_abbreviations(values[name])))
            for name in values
        ]
    )
    text.append_text(", where ")
    text.append_list([text.make_range(symbols[name], domain.box[name]) for name in values])
    text.append_text(". ")


def _explain_cases(text: ProofText, cases: Sequence[ProofStep]) -> None:
    text.append_text("We take cases. ")
    for case in cases[:_MAX_PRINTED_STEP_COUNT]:
        _explain_part(text, case)
    omitted_count = len(cases) - _MAX_PRINTED_STEP_COUNT
    if omitted_count > 0:
        text.append_text(f"The {omitted_count:,} other cases are alike. ")


def _get_difference(step: ProofStep, node: Node) -> _Difference:
    sides, derivative = step.origins[node]
    return _Difference(node, (sides or node,), step.domain, derivative)


def _explain_algebra(text: ProofText, step: ProofStep) -> None:
    difference = _get_difference(step, next(iter(step.clause)))
    match step.rule:
        case ProofRule.EVALUATION:
            text.append_text("The difference is a constant, whose sign exact evaluation gives. ")
        case ProofRule.IDENTITY | ProofRule.FACTORS:
            _explain_factors(text, difference)
        case ProofRule.ABSTRACTION:
            _explain_abstraction(text, difference._replace(derivative=None))
        case ProofRule.TERMWISE:
            _explain_termwise(text, difference)
        case ProofRule.EXACT_ROOTS:
            _explain_roots(text, step)
    if len(step.clause) == 1:
        relation = LATEX_RELATIONS[get_relation(step.clause[difference.node])]
        text.append_text("So ", text.make_math(*difference.parts, f"{relation} 0"), ". ")


def _explain_factors(text: ProofText, difference: _Difference) -> None:
    algebra = difference.domain.algebra
    for factor in _append_factorization(text, difference):
        proof = algebra.compare_termwise(factor, _FACTOR_WORK_LIMIT)
        if proof is not None and proof.step.is_strict:
            TermwiseExplainer(text, algebra.products, None).explain(factor, (factor,), *proof)
        else:
            text.append_text("Even powers of ", factor, " are not negative. ")


def _append_factorization(text: ProofText, difference: _Difference) -> list[Node]:
    """Print `difference` as a product, and return the factors whose signs are undecided."""
    node, parts, domain, derivative = difference
    algebra, is_short = domain.algebra, False
    with attempt_within(_SHORT_FORM_WORK_LIMIT):
        closed_form = algebra.field.to_node(algebra.field(node))
        is_short = measure_expression(closed_form).leaf_count <= _MAX_UNABBREVIATED_LEAF_COUNT
    if is_short:
        return _append_factorization_in_field(
            text, node, parts, FactorSignExplainer(text, algebra.field, algebra)
        )
    node = algebra.cancel_between_levels(node, derivative)
    product_explainer = FactorSignExplainer(text, algebra.products, algebra)
    unsigned = []
    for factor in _append_factorization_in_field(text, node, parts, product_explainer):
        if _is_shortened_by_expansion(factor, domain):
            explainer = FactorSignExplainer(text, algebra.field, algebra)
            unsigned += _append_factorization_in_field(text, factor, (factor,), explainer)
        else:
            unsigned.append(factor)
    return unsigned


def _is_shortened_by_expansion(factor: Node, domain: Domain) -> bool:
    """Return whether the closed form's unsigned factors have under 2/3 of the leaves."""
    reduction = None
    with attempt_within(_EXPANSION_WORK_LIMIT):
        reduction = domain.algebra.reduce_closed_form(factor)
        if reduction.factors:
            reduction = domain.algebra.reduce_closed_form(factor, MAX_COEFFICIENT_SUBDIVISIONS)
    if reduction is None:
        return False
    leaf_count = sum(measure_expression(node).leaf_count for node in reduction.factors)
    return 3 * leaf_count < 2 * measure_expression(factor).leaf_count


def _append_factorization_in_field(
    text: ProofText, node: Node, parts: tuple[object, ...], explainer: FactorSignExplainer
) -> list[Node]:
    factored = explainer.field(node)
    product = explainer.build_product(factored)
    is_zero = not factored.coefficient
    text.append_text("Once all is multiplied out, it cancels:" if is_zero else "In factors,")
    text.append_display(*parts, "=", product, ".")
    explainer.explain(factored)
    return explainer.undecided_factors


def _explain_abstraction(text: ProofText, difference: _Difference) -> None:
    node, parts, domain, _ = difference
    abstraction = find_signed_abstraction(node, domain.field, _ABSTRACTION_WORK_LIMIT)
    assert abstraction is not None
    cancelled_nodes = graph.walk_nodes(domain.algebra.cancel_between_levels(node))
    sums = {base.node for base in domain.algebra.products.atom_terms}.intersection(cancelled_nodes)
    is_short = measure_expression(node).leaf_count < _MAX_TERMWISE_LEAF_COUNT
    if is_short and len(sums) <= MAX_DEFINITION_COUNT and _explain_termwise(text, difference):
        return
    field, factored = abstraction.field, abstraction.factored
    used_symbols = field.to_node(factored).symbols
    unknowns = [name for name in abstraction.subexpressions if name in used_symbols]
    names = [text.abbreviate(graph.make_symbol(name)) for name in unknowns]
    if names:
        text.append_text("Let ")
        if len(names) <= _MAX_LISTED_NAME_COUNT:
            text.append_list(names)
        else:
            text.append_list([MathFragment((names[0], r", \dots,", names[-1]))])
        text.append_text(" stand for the values that the last steps of the recursion start from. ")
        if all(field.intervals.box[name].low == 0 for name in unknowns):
            text.append_text("They are positive. ")
    text.append_text("Whatever the earlier levels are, the last steps give")
    explainer = FactorSignExplainer(text, field, None)
    text.append_display(*parts, "=", explainer.build_product(factored), ".")
    explainer.explain(factored)


def _explain_termwise(text: ProofText, difference: _Difference) -> bool:
    """Write a termwise comparison, and return whether one was found."""
    node, parts, domain, derivative = difference
    field, proof = domain.algebra.products, None
    with attempt_within(_TERMWISE_WORK_LIMIT):
        proof = derive_termwise_sign(node, derivative, domain, field)
    if proof is None:
        return False
    if derivative is None:
        TermwiseExplainer(text, field, None).explain(node, parts, *proof)
    else:
        parameter = graph.make_symbol(derivative.name)
        TermwiseExplainer(text, field, parameter).explain(derivative.value, parts, *proof)
    return True


def _explain_comparison_sum(text: ProofText, step: ProofStep, weights: Mapping[Node, int]) -> None:
    total = graph.make_sum(graph.make_constant(sign) * node for node, sign in weights.items())
    parts: list[object] = []
    for node, sign in weights.items():
        if sign < 0 or parts:
            parts.append("+" if sign > 0 else "-")
        parts += [r"\bigl(", *_get_difference(step, node).parts, r"\bigr)"]
    _explain_factors(text, _Difference(total, tuple(parts), step.domain))
    text.append_text("So one of the terms of this sum has the sign that is claimed. ")


def _explain_roots(text: ProofText, step: ProofStep) -> None:
    (name,) = {*node.symbols for node in step.clause}
    for node in step.clause:
        _append_factorization(text, _get_difference(step, node)._replace(derivative=None))
    chart = build_sign_chart(step.clause, step.domain, name)
    root_count = sum(cell is not None for cell in chart.roots)
    roots = {0: "no root", 1: "1 root"}.get(root_count, f"{root_count} roots")
    text.append_text(
        f"Exact root isolation finds that the other factors have {roots} in the range, so the "
        "signs are those at "
    )
    points = [gap.point.node for gap in chart.gaps if gap is not None]
    text.append_list([text.make_math(graph.make_symbol(name), "=", point) for point in points])
    text.append_text(", and at each root. " if root_count else ". ")


def _explain_subdivision(text: ProofText, step: ProofStep, leaf_count: int) -> None:
    is_univariate = len({*node.symbols for node in step.clause}) == 1
    singular, plural = ("interval", "intervals") if is_univariate else ("box", "boxes")
    text.append_text(
        "The proof is by subdivision, and was carried out by computer. The range is covered by "
        f"{leaf_count:,} {singular if leaf_count == 1 else plural}. On each, ball arithmetic or a "
        "Taylor polynomial with a proved remainder bounds the difference of the two sides away "
        "from 0"
    )
    if is_univariate:
        text.append_text(", or shows that it is monotone between ends of known sign")
    text.append_text(". ")
    if is_univariate and any(origin.derivative for origin in step.origins.values()):
        text.append_text(
            "For a slope, that of the logarithm or the log-odds may stand in, as it has the same "
            "sign. "
        )
    if step.rule is ProofRule.SUBDIVISION_WITH_SERIES:
        text.append_text(
            "Next to an open end, the first term of its series is shown to outweigh the rest. "
        )


def _explain_depths(text: ProofText, rule: ProofRule, last_depth: int) -> None:
    text.append_text(
        f"The proof was carried out by computer. Each depth up to {last_depth:,} is proved by "
        "itself. "
    )
    if rule is ProofRule.DEPTHS_AND_STEP:
        text.append_text(
            "At any greater depth, the claim follows from the last step of the recursion, "
            "whatever the probabilities at the level below are. "
        )
    elif rule is ProofRule.DEPTHS_AND_BOUNDS:
        text.append_text(
            "By then, ball arithmetic shows the levels to lie in a region that the step of the "
            "recursion maps into itself. The claim holds throughout that region, and so at every "
            "greater depth. "
        )
