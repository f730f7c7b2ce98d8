"""The conditions of a Piecewise value. They follow its tree of cases, so they are disjoint."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import sympy

from exactrsa.algebra.sign_factorization import find_linear_root
from exactrsa.core import graph
from exactrsa.core.graph import LogNode, Node, PowerNode
from exactrsa.errors import UndefinedError
from exactrsa.solver.case_split import Case, CaseSplit, iterate_cases
from exactrsa.solver.cases.tree import ValueCase, ValueSplit, ValueTree
from exactrsa.solver.logic import get_relation
from exactrsa.solver.region import Region


class _Threshold(NamedTuple):
    """A split's node has the sign of direction·(name − value), or without a name, of `value`."""

    name: str | None
    value: Node
    direction: int


class _SympyThreshold(NamedTuple):
    """A split's node has the sign of direction·(left − right)."""

    left: sympy.Expr
    right: sympy.Expr
    direction: int

    def make_relation(self, *signs: int) -> sympy.Basic:
        """Return the statement that left − right has one of `signs`."""
        return sympy.Rel(self.left, self.right, get_relation(frozenset(signs)), evaluate=False)


def _find_threshold(split: ValueSplit) -> _Threshold:
    for name in sorted(split.node.symbols):
        linear_root = find_linear_root(split.region.domain.field, split.node, name)
        if linear_root is not None:
            return _Threshold(name, *linear_root)
    return _Threshold(None, split.node, 1)


def _export_threshold(split: ValueSplit) -> _SympyThreshold:
    domain = split.region.domain
    name, value, direction = _find_threshold(split)
    if name is None:
        return _SympyThreshold(domain.to_sympy(value), sympy.S.Zero, 1)
    return _SympyThreshold(domain.symbols[name], domain.to_sympy(value), direction)


def iterate_in_display_order(tree: ValueTree) -> Iterator[ValueCase]:
    """Yield the cases, those above a threshold first."""
    if isinstance(tree, Case):
        yield tree
        return
    for sign in sorted(tree.branches, reverse=_find_threshold(tree).direction > 0):
        yield from iterate_in_display_order(tree.branches[sign])


def drop_redundant_ends(tree: ValueTree, groups: list[list[ValueCase]]) -> ValueTree:
    """Remove each split on a closed end whose cases the interior's conditions group correctly."""
    if isinstance(tree, Case):
        return tree
    branches = {sign: drop_redundant_ends(branch, groups) for sign, branch in tree.branches.items()}
    if tree.is_closed_end and len(branches) == 2:
        interior = next(branch for sign, branch in branches.items() if sign != 0)

        def is_grouped_correctly(case: ValueCase) -> bool:
            selected = _select_case(interior, case.region)
            return any(case in group and selected in group for group in groups)

        if all(map(is_grouped_correctly, iterate_cases(tree.branches[0]))):
            return interior
    return CaseSplit(tree.region, tree.node, branches, tree.is_closed_end, tree.is_two_sided)


def _select_case(tree: ValueTree, region: Region) -> ValueCase | None:
    """Return the case whose written condition holds throughout `region`, if one is shown to."""
    if isinstance(tree, Case):
        return tree
    name, value, direction = _find_threshold(tree)
    for node in graph.walk_nodes(value):
        if isinstance(node, PowerNode | LogNode) and node.symbols:  # it may have a pole on a face
            return None
    difference = value if name is None else graph.make_symbol(name) - value
    try:
        sign = region.find_sign(graph.make_constant(direction) * difference)
    except UndefinedError:
        return None
    if sign == -1 and tree.is_two_sided:
        sign = 1
    return _select_case(tree.branches[sign], region) if sign in tree.branches else None


def build_group_condition(tree: ValueTree, group: list[ValueCase]) -> sympy.Basic:
    """Return a condition that holds in the cases of `group`, and in no other case of `tree`."""
    if isinstance(tree, Case):
        return sympy.true if tree in group else sympy.false
    threshold = _export_threshold(tree)
    segments = _list_segments(tree, threshold.left, None, None)
    if segments is not None:
        runs = groupby(segments, lambda segment: segment.case in group)
        return sympy.Or(*(_build_run_condition(list(run)) for is_in, run in runs if is_in))
    inner_conditions = {
        sign: build_group_condition(branch, group) for sign, branch in tree.branches.items()
    }
    if tree.is_two_sided and 1 in inner_conditions:
        inner_conditions[-1] = inner_conditions[1]
    signs_by_condition: dict[sympy.Basic, set[int]] = {}
    for sign, inner in inner_conditions.items():
        signs_by_condition.setdefault(inner, set()).add(sign * threshold.direction)
    alternatives = []
    for inner, own_signs in signs_by_condition.items():
        is_implied = len(own_signs) == 1 and _implies_side(inner, threshold, *own_signs)
        # A branch that is wholly in the group can be added to any alternative.
        signs = own_signs | signs_by_condition.get(sympy.true, set())
        if is_implied or len(signs) == len(inner_conditions):
            alternatives.append(inner)
        else:
            alternatives.append(sympy.And(threshold.make_relation(*signs), inner))
    return sympy.Or(*alternatives)


def _implies_side(condition: sympy.Basic, threshold: _SympyThreshold, side: int) -> bool:
    """Return whether `condition` has a tighter numeric bound on the threshold's symbol."""
    if side == 0 or not threshold.left.is_Symbol or not threshold.right.is_number:
        return False
    kinds = (sympy.Eq, sympy.Gt, sympy.Ge) if side > 0 else (sympy.Eq, sympy.Lt, sympy.Le)
    return any(
        (side * (part.rhs - threshold.right)).is_positive
        for part in sympy.And.make_args(condition)
        if isinstance(part, kinds) and part.lhs == threshold.left and part.rhs.is_number
    )


class _Segment(NamedTuple):
    """A case between two thresholds, or at one if they are the same. None is the range's end."""

    case: ValueCase
    low: _SympyThreshold | None
    high: _SympyThreshold | None

    @property
    def is_point(self) -> bool:
        return self.low is self.high


def _list_segments(
    tree: ValueTree, symbol: sympy.Expr, low: _SympyThreshold | None, high: _SympyThreshold | None
) -> list[_Segment] | None:
    """Return the cases in ascending order, if every split compares `symbol` with a number."""
    if isinstance(tree, Case):
        return [_Segment(tree, low, high)]
    threshold = _export_threshold(tree)
    is_numeric = symbol.is_Symbol and threshold.left == symbol and not threshold.right.free_symbols
    if not is_numeric or tree.is_two_sided:
        return None
    segments = []
    for side, ends in ((-1, (low, threshold)), (0, (threshold, threshold)), (1, (threshold, high))):
        branch = tree.branches.get(side * threshold.direction)
        if branch is not None:
            branch_segments = _list_segments(branch, symbol, *ends)
            if branch_segments is None:
                return None
            segments += branch_segments
    return segments


def _build_run_condition(run: list[_Segment]) -> sympy.Basic:
    first, last = run[0], run[-1]
    if len(run) == 1 and first.is_point and first.low is not None:
        return first.low.make_relation(0)
    bounds = []
    for threshold, side, is_closed in (
        (first.low, 1, first.is_point),
        (last.high, -1, last.is_point),
    ):
        if threshold is not None:
            signs = (side, 0) if is_closed else (side,)
            bounds.append(threshold.make_relation(*signs))
    return sympy.And(*bounds)
