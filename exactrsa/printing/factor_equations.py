"""The equations that define a factor, generated from its tensor expression."""

import re
from collections import defaultdict
from html import escape
from itertools import chain
from math import inf
from typing import NamedTuple

from exactrsa.core.budget import EXACT_WORK_LIMIT, charge_work, limit_public_call
from exactrsa.factors.iteration import Iteration
from exactrsa.factors.operations import (
    BroadcastOp,
    DepthFamilyOp,
    LeafOp,
    LevelOp,
    NameOp,
    NormalizeOp,
    RenameOp,
    RequireMassOp,
    TensorName,
)
from exactrsa.factors.tensor_expression import NEXT_DEPTH_SUBSCRIPT, TensorExpression
from exactrsa.printing.html_output import (
    MATHJAX_NOTATION,
    format_equations_mathjax,
    format_paragraph_html,
)
from exactrsa.printing.latex_environments import (
    LatexEquation,
    format_display_math,
    format_paragraph_latex,
)
from exactrsa.printing.notation import Notation, SymbolOverrides
from exactrsa.printing.tensor_formatter import TensorFormatter

# Inside the step of an iteration, a depth is relative to the previous level. It stays a placeholder
# until equal equations of consecutive iterations have been merged.
_DEPTH_PLACEHOLDER = re.compile(r"\0(-?\d+)\0")
_NAME_COMPARISON_COST = 1


def format_equations_latex(
    root: TensorExpression,
    label: str | None,
    legend: bool,
    symbols: SymbolOverrides | None,
    width: float,
    is_depth_unbounded: bool = False,
) -> str:
    """Return the equations that define `root`.

    If `is_depth_unbounded`, `root` is a level of an iteration, and stands for all later levels too.
    """
    builder = _EquationBuilder(root, Notation(symbols), is_depth_unbounded)
    latex = format_display_math(builder.build_equations(), width, label)
    if legend:
        latex += "\n" + format_paragraph_latex(builder.formatter.build_legend(), width)
    return latex


def format_equations_html(root: TensorExpression) -> str:
    builder = _EquationBuilder(root, MATHJAX_NOTATION, is_depth_unbounded=True)
    equations = escape(format_equations_mathjax(builder.build_equations()))
    return f"<p>{equations}</p>{format_paragraph_html(builder.formatter.build_legend())}"


class _LevelRange(NamedTuple):
    """The depths that an iteration's step defines, and the primes on the names in that step."""

    first: int
    last: float  # an integer, or infinity
    stride: int
    primes: str

    def contains_name(self, name: TensorName) -> bool:
        """Return whether a reader would take `name` for one of these levels."""
        has_depth = name.subscript.isdecimal() and self.first <= int(name.subscript) <= self.last
        return has_depth and not name.description and name.latex_symbol[1:] == self.primes


class _EquationBuilder:
    """Names each normalization, named factor and iteration under `root`, and defines it."""

    def __init__(
        self, root: TensorExpression, notation: Notation, is_depth_unbounded: bool
    ) -> None:
        self.formatter = TensorFormatter(root, notation)
        self._root = root
        self._notation = notation
        self._names = self.formatter.names
        self._is_depth_unbounded = is_depth_unbounded  # applies to the first iteration defined
        self._ranges_by_equation: dict[LatexEquation, _LevelRange | None] = {}
        self._ranges_by_iteration: dict[Iteration, _LevelRange] = {}
        self._max_depths: dict[Iteration, float] = defaultdict(int)
        self._current_range: _LevelRange | None = None  # of the step that is being defined

    def build_equations(self) -> list[LatexEquation]:
        """Return the equations in dependency order, grouping those with the same left side."""
        root = self._root
        with limit_public_call(
            EXACT_WORK_LIMIT, "The list of equations", "Give its parts names with .named()."
        ):
            self._define_subexpressions(root)
            if _find_defined_node(root) is None:
                self._add_equation(self._make_default_name(), root, "=", root)
        groups: dict[str, list[LatexEquation]] = defaultdict(list)
        for equation, level_range in self._ranges_by_equation.items():
            left, _ = equation
            groups[left].append(_substitute_depths(equation, level_range))
        return list(dict.fromkeys(*group for group in groups.values()))

    def _make_default_name(self) -> TensorName:
        return TensorName(self.formatter.find_unused_symbol("F"))

    def _define_subexpressions(self, root: TensorExpression) -> None:
        nodes = root.list_nodes(lambda node: node not in self._names and not _is_input(node))
        for node in nodes:
            if isinstance(node.operation, LevelOp):
                iteration = node.operation.iteration
                depth = node.depth if node.base_depth is None else inf
                self._max_depths[iteration] = max(depth, self._max_depths[iteration])
        for node in nodes:
            if node in self._names:  # defined meanwhile, by an iteration that uses it
                continue
            match node.operation:
                case LevelOp(iteration):
                    self._define_level(node, iteration)
                case NormalizeOp(variables):
                    self._define_normalization(node, variables)
                case NameOp(name) if _is_named_formula(node):
                    self._define_named_formula(node, name)

    def _define_normalization(self, node: TensorExpression, outcome: tuple[str, ...]) -> None:
        name = _make_conditional_name(node, outcome)
        if node.agent_letter != "P" or node.previous_level:
            name = name._replace(subscript=self._format_depth(node))
        name = self._assign_unique_name(node, name)
        self._add_equation(name, node, r"\propto", *node.operands)

    def _define_named_formula(self, node: TensorExpression, name: TensorName) -> None:
        [formula] = node.operands
        defined_node = _find_defined_node(formula)
        if defined_node is not None:
            name = self._names[defined_node]._replace(latex_symbol=name.latex_symbol)
        else:
            has_depth = name.subscript == NEXT_DEPTH_SUBSCRIPT
            name = name._replace(
                latex_symbol=self.formatter.find_unused_symbol(name.latex_symbol),
                subscript=self._format_depth(node, offset=1) if has_depth else "",
            )
        self._add_equation(self._assign_unique_name(node, name), node, "=", formula)

    def _define_level(self, node: TensorExpression, iteration: Iteration) -> None:
        """Define the initial level and the step of `iteration`, and name its level `node`."""
        is_depth_unbounded = self._is_depth_unbounded
        self._is_depth_unbounded = False
        self._define_subexpressions(iteration.initial_level)

        outer_range = self._current_range
        last_depth = inf if is_depth_unbounded else self._max_depths[iteration]
        self._current_range = self._reserve_level_range(iteration, last_depth)
        step = iteration.step
        assert step.previous_level is not None
        name = _add_primes(self._make_level_name(step), self._current_range.primes)
        self._names[step.previous_level] = name._replace(subscript=_make_depth_placeholder(0))
        initial_name = name._replace(subscript=str(iteration.get_depth(0)))
        self._define_alias(initial_name, iteration.initial_level)
        self._define_subexpressions(step)
        self._define_alias(name._replace(subscript=_make_depth_placeholder(iteration.stride)), step)
        self._names[node] = name._replace(subscript=self._format_depth(node))
        self._current_range = outer_range

    def _make_level_name(self, step: TensorExpression) -> TensorName:
        """Return a conditional name if `step` ends in a normalization, and otherwise F."""
        result = _find_defined_node(step)
        if result is not None and result.axes.keys() == step.axes.keys():
            match result.operation:
                case NormalizeOp(outcome) if outcome:
                    return _make_conditional_name(step, outcome)
        return self._make_default_name()

    def _reserve_level_range(self, iteration: Iteration, last_depth: float) -> _LevelRange:
        """Return the levels of `iteration`, with primes that no other name at those depths has."""
        if iteration in self._ranges_by_iteration:
            return self._ranges_by_iteration[iteration]._replace(last=last_depth)
        initial_name = self._find_defined_name(iteration.initial_level)
        prime_count = 0 if initial_name is None else initial_name.latex_symbol.count("'")
        first_depth = iteration.get_depth(0) + 1
        levels = _LevelRange(first_depth, last_depth, iteration.stride, "'" * prime_count)
        used_primes = {
            other.primes
            for other in self._ranges_by_iteration.values()
            if other.first <= last_depth and first_depth <= other.last
        }
        names = [
            name for node, name in self._names.items() if not isinstance(node.operation, LevelOp)
        ]
        while levels.primes in used_primes or any(map(levels.contains_name, names)):
            levels = levels._replace(primes=levels.primes + "'")
        self._ranges_by_iteration[iteration] = levels
        return levels

    def _find_defined_name(self, node: TensorExpression) -> TensorName | None:
        defined_node = _find_defined_node(node)
        return None if defined_node is None else self._names.get(defined_node)

    def _define_alias(self, name: TensorName, value: TensorExpression) -> None:
        """Add the equation `name = value`, unless `value` is already printed as `name`."""
        match self._find_defined_name(value):
            case TensorName(latex_symbol=name.latex_symbol, subscript=name.subscript):
                return
        alias = TensorExpression(BroadcastOp(), (value,), value.axes)
        self._names[alias] = name
        self._add_equation(name, alias, "=", value)

    def _assign_unique_name(self, node: TensorExpression, name: TensorName) -> TensorName:
        """Name `node`, with primes if another node in the same step or a level has that name."""
        sibling_names = [
            other_name
            for other, other_name in self._names.items()
            if other.previous_level is node.previous_level
        ]
        charge_work(_NAME_COMPARISON_COST * len(sibling_names))
        if node.previous_level and self._current_range:
            name = _add_primes(name, self._current_range.primes)
        level_ranges = self._ranges_by_iteration.values()
        while name in sibling_names or any(levels.contains_name(name) for levels in level_ranges):
            name = _add_primes(name, "'")
        self._names[node] = name
        return name

    def _format_depth(self, node: TensorExpression, offset: int = 0) -> str:
        depth = node.depth + offset
        if node.previous_level:
            return _make_depth_placeholder(depth)
        if node.base_depth is None:
            return str(depth)
        return self._notation.format_expression(node.base_depth + depth).replace(" - ", "-")

    def _add_equation(
        self,
        name: TensorName,
        node: TensorExpression,
        relation: str,
        value: TensorExpression,
        fallback: TensorExpression | None = None,
    ) -> None:
        """Define `node`, which is printed as `name`. `fallback` applies to rows without mass."""
        formatter = self.formatter
        variables = chain(node.axes, *(name.arguments or ()))
        scope = {variable: formatter.format_variable(variable) for variable in variables}
        left = formatter.format_reference(name, node, scope)
        right = f"{relation} {formatter.format_node(value, scope).signed_latex}"
        if fallback is not None:
            right += r" \quad \text{or, in a row with no mass, }"
            right += formatter.format_node(fallback, scope).signed_latex

        ranges = self._ranges_by_equation
        levels = self._current_range if node.previous_level else None
        if levels is not None and (left, right) in ranges:
            earlier_levels = ranges[left, right]
            if earlier_levels is not None and earlier_levels.last == levels.first - 1:
                levels = levels._replace(first=earlier_levels.first)
            else:  # the depths are not consecutive, so invisible groups make the key unique
                right += "{}" * len(ranges)
        ranges[left, right] = levels


def _is_input(node: TensorExpression) -> bool:
    """Return whether `node` is described in the legend, and so needs no equation."""
    return isinstance(node.operation, NameOp) and bool(node.operation.name.description)


def _is_named_formula(node: TensorExpression) -> bool:
    return isinstance(node.operation, NameOp) and not isinstance(node.operands[0].operation, LeafOp)


def _find_defined_node(node: TensorExpression) -> TensorExpression | None:
    """Return the node that has its own equation and the same values as `node`, if there is one."""
    while isinstance(node.operation, RequireMassOp | BroadcastOp | RenameOp | DepthFamilyOp):
        node = node.operands[0]
    has_equation = _is_named_formula(node) or isinstance(node.operation, NormalizeOp | LevelOp)
    return node if has_equation else None


def _make_conditional_name(node: TensorExpression, outcome: tuple[str, ...]) -> TensorName:
    given = tuple(variable for variable in node.axes if variable not in outcome)
    return TensorName(node.agent_letter or "P", (outcome, given))


def _add_primes(name: TensorName, primes: str) -> TensorName:
    return name._replace(latex_symbol=name.latex_symbol + primes)


def _make_depth_placeholder(relative_depth: int) -> str:
    return f"\0{relative_depth}\0"


def _substitute_depths(equation: LatexEquation, levels: _LevelRange | None) -> LatexEquation:
    """Replace the depth placeholders, and append the values of n for which `equation` holds."""
    if levels is None:
        return equation
    first, last, stride, _ = levels

    def format_depth(placeholder: re.Match[str]) -> str:
        offset = int(placeholder[1]) - 1
        if first == last:
            return str(first + offset)
        return f"n{offset:+}" if offset else "n"

    left, right = (_DEPTH_PLACEHOLDER.sub(format_depth, side) for side in equation)
    if first == last or (first, last, stride) == (1, inf, 1):
        return left, right
    if stride > 1:
        condition = rf"n = {first}, {first + stride}, \ldots"
    elif last in (0, inf):  # if only the initial level is used, the step is stated for every depth
        condition = rf"n \geq {first}"
    else:
        condition = rf"{first} \leq n \leq {last}"
    return left, rf"{right} \quad ({condition})"
