"""`Steps`: a closed form as a list of named intermediate results."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import sympy

from exactrsa.api.argument_types import LatexName, LatexSymbols
from exactrsa.core.graph import NamedNode, Node, make_node
from exactrsa.core.step_names import StepName
from exactrsa.errors import ErrorHint, UndecidedError
from exactrsa.printing.derivation_steps import DerivationStep, split_into_steps
from exactrsa.printing.html_output import MATHJAX_NOTATION, format_equations_mathjax
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM, format_display_math
from exactrsa.printing.latex_values import build_step_equations
from exactrsa.printing.notation import Notation
from exactrsa.printing.plain_text import escape_control_characters, format_expression_text
from exactrsa.recursion.depth_queries import find_depth_symbols
from exactrsa.recursion.recurrences import Recurrence, build_recurrence
from exactrsa.solver.binding import Binding
from exactrsa.solver.cases.branches import FaceBranch, find_branches
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation

_MAX_PREVIEW_STEPS = 40  # about one screen, for repr() and notebooks


class Steps(list[DerivationStep]):
    """(symbol, expr) pairs. Each uses only parameters and earlier symbols; the last is the result.

    Attributes
    ----------
    names : dict
        The entry or normalizer of the model that each symbol stands for.
    """

    def __init__(self, steps: list[DerivationStep], names: dict[sympy.Symbol, StepName]) -> None:
        super().__init__(steps)
        self.names = names

    def latex(
        self,
        *,
        name: LatexName | None = None,
        label: str | None = None,
        symbols: LatexSymbols | None = None,
        width: float = DEFAULT_WIDTH_EM,
    ) -> str:
        """Return the steps as aligned equations. The options are those of `Quantity.latex`."""
        notation = Notation(symbols)
        result_name = notation.format_name(name)
        custom_names = {self[-1].symbol: result_name} if result_name else {}
        equations = build_step_equations(self, self.names, notation, custom_names)
        return format_display_math(equations, width, label)

    def __str__(self) -> str:
        return "\n".join(map(_format_step, self))

    def __repr__(self) -> str:
        preview, omission_note = _truncate_steps(self)
        lines = list(map(_format_step, preview))
        if omission_note:
            lines.insert(-1, omission_note)
        return "\n".join(lines)

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        """After `sympy.init_printing()`, IPython does not call `_repr_latex_` on a list."""
        return {"text/latex": self._repr_latex_()}

    def _repr_latex_(self) -> str:
        preview, omission_note = _truncate_steps(self)
        equations = build_step_equations(preview, self.names, MATHJAX_NOTATION, {})
        if omission_note:
            equations.insert(-1, ("", MATHJAX_NOTATION.format_text(omission_note)))
        return format_equations_mathjax(equations)


def _truncate_steps(steps: Steps) -> tuple[list[DerivationStep], str | None]:
    """Return the first steps and the last, with a note on those omitted between them."""
    omitted_count = len(steps) - _MAX_PREVIEW_STEPS
    if omitted_count <= 0:
        return steps, None
    preview = [*steps[: _MAX_PREVIEW_STEPS - 1], steps[-1]]
    return preview, f"... {omitted_count:,} more steps, which print() shows"


def _format_step(step: DerivationStep) -> str:
    return escape_control_characters(f"{step.symbol} = {format_expression_text(step.expr)}")


def derive_steps(
    values: Sequence[Computation],
    names: Sequence[StepName] = (),
    abbreviations: Mapping[sympy.Symbol, Node] | None = None,
) -> Steps:
    """Return the steps that compute `values`, after their recurrence if the depth is a symbol.

    `names` names the first values. A value whose steps are not valid at a closed end of the range
    is defined by a Piecewise.
    """
    definitions: dict[StepName, Node] = {}
    state_variables: dict[sympy.Symbol, StepName] = {}
    results, domains, branch_lists = [], [], []
    for value in values:
        recurrence, branches = _analyze_value(value)
        definitions |= recurrence.definitions
        state_variables |= recurrence.state_variables
        results.append(recurrence.result)
        domains.append(recurrence.domain)
        branch_lists.append(branches)
    results[: len(names)] = map(_attach_name, names, results)
    defined_nodes = [_attach_name(name, node) for name, node in definitions.items()]
    roots = [node for node in defined_nodes if node is not results[-1]] + results
    domain = Domain.intersect(domains)
    interior_steps, step_names = split_into_steps(roots, domain, abbreviations)
    steps = Steps(interior_steps, step_names | state_variables)
    symbols_by_name = {name: symbol for symbol, name in step_names.items()}
    for name, branches in zip_longest(names, branch_lists):
        if branches:
            symbol = steps[-1].symbol if name is None else symbols_by_name[name]
            _add_branches(steps, symbol, branches, domain)
    return steps


def _analyze_value(value: Computation) -> tuple[Recurrence, list[FaceBranch]]:
    """Return the recurrence of `value`, which is trivial at a fixed depth, and its branches."""
    recurrence = build_recurrence(value)
    if recurrence is not None:
        _require_uniform_recurrence(value, recurrence)
        return recurrence, []
    result = value.build_graph(named=True)
    return Recurrence([], {}, result, value.domain), value.find_branches(result, named=True)


def _attach_name(name: StepName, node: Node) -> Node:
    if isinstance(node, NamedNode) and node.name == name:
        return node
    return make_node(NamedNode, (node,), name)


def _list_roots(recurrence: Recurrence | None) -> list[Node]:
    if recurrence is None:
        return []
    return [node for _, node in recurrence.definitions] + [recurrence.result]


def _require_uniform_recurrence(value: Computation, interior: Recurrence) -> None:
    """Raise UndecidedError if a closed end of a parameter changes the recurrence."""
    # The minimum depth needs no branch, because the first level is one of the steps.
    depth_names = {symbol.name for symbol in find_depth_symbols(value)}
    branches = find_branches(
        interior.domain,
        _list_roots(interior),
        lambda face: _list_roots(build_recurrence(value.substitute(face))),
        value.find_sensitive_symbols() - depth_names,
    )
    if branches:
        face, face_domain, _ = branches[-1]
        condition = build_face_condition(face, face_domain, interior.domain)
        raise UndecidedError(f"The recurrence changes where {condition}.", ErrorHint.SUBSTITUTE)


def _add_branches(
    steps: Steps, symbol: sympy.Symbol, branches: list[FaceBranch], domain: Domain
) -> None:
    """Define `symbol` by a Piecewise, after the steps that each of its branches needs."""
    index = [step.symbol for step in steps].index(symbol)
    interior_expr = steps[index].expr
    reserved_names = {*domain.symbols, *(step.symbol.name for step in steps)}
    added_steps: list[DerivationStep] = []
    cases = []
    for branch in branches:
        branch_steps, names = split_into_steps(branch.roots, branch.domain, None, reserved_names)
        result = branch_steps.pop()
        names.pop(result.symbol, None)
        cases.append((result.expr, build_face_condition(branch.face, branch.domain, domain)))
        added_steps += branch_steps
        reserved_names.update(step.symbol.name for step in branch_steps)
        steps.names |= names
    piecewise_symbol = sympy.Symbol(symbol.name, real=True)  # it need not be positive at an end
    if symbol in steps.names:
        steps.names[piecewise_symbol] = steps.names.pop(symbol)
    piecewise = sympy.Piecewise(*cases, (interior_expr, True), evaluate=False)
    # Later steps were derived for the interior, so they must not use the other branches.
    later_steps = [
        DerivationStep(step.symbol, step.expr.xreplace({symbol: interior_expr}))
        for step in steps[index + 1 :]
    ]
    steps[index:] = [*added_steps, DerivationStep(piecewise_symbol, piecewise), *later_steps]


def build_face_condition(face: Binding, face_domain: Domain, domain: Domain) -> sympy.Basic:
    """Return the equations that select `face` in `domain`."""
    equations = (
        sympy.Eq(domain.symbols[name], face_domain.to_sympy(value), evaluate=False)
        for name, value in face.values.items()
    )
    return sympy.And(*equations)
