"""Whether sign conditions on the parameters can all be met, by Fourier–Motzkin elimination."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

from exactrsa.algebra.sign_factorization import factorize_sign, find_linear_root
from exactrsa.arithmetic.symbolic import substitute_symbols
from exactrsa.core import graph
from exactrsa.core.budget import attempt_within, limit_work
from exactrsa.core.cache import LRUCache
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.core.graph import Node, PowerNode
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.logic import ANY_SIGN, RELATIONS, Clause, SignSet
from exactrsa.solver.proofs.counterexamples import CounterexampleFound
from exactrsa.solver.proofs.prover import prove_clauses
from exactrsa.solver.roots.breakpoints import (
    Breakpoint,
    Root,
    StepFunction,
    compare_breakpoints,
    find_adjacent_integer,
    make_breakpoint,
    overlay_step_functions,
)
from exactrsa.solver.roots.sign_chart import build_sign_chart
from exactrsa.solver.sampling import Sample, iterate_simple_points
from exactrsa.solver.signs.sign_reduction import SignReduction

POSITIVE, ZERO, NONNEGATIVE = RELATIONS[">"], RELATIONS["=="], RELATIONS[">="]

_SAMPLE_COUNT, _SAMPLE_BITS = 150, 256
_ELIMINATION_WORK_LIMIT = 0.5
_THRESHOLD_WORK_LIMIT = 0.5
_CHART_WORK_LIMIT = 0.4
_MAX_SIMPLE_NODE_COUNT = 200
_CACHE_SIZE = 20_000

type _LineSet = StepFunction[Breakpoint, bool]
type _LineSigns = StepFunction[Breakpoint, int | None]


class SignCondition(NamedTuple):
    node: Node
    signs: SignSet  # POSITIVE, ZERO or NONNEGATIVE


class _Bound(NamedTuple):
    """side·(parameter − value) has one of `signs`. So the side 1 is a lower bound."""

    value: Node
    side: int
    signs: SignSet


class FeasibilitySolver:
    """Works on a domain's bounding box, so that all the cases inside it share the results.

    Each answer is True, False, or None if it is unknown.
    """

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._cache = LRUCache(_CACHE_SIZE)

    @cached_property
    def _box(self) -> Domain:
        domain = self._domain
        if not domain.constraints and not domain.zeros:
            return domain
        return Domain(domain.symbols, [*domain.list_box_edges(name) for name in domain.symbols])

    @cached_property
    def samples(self) -> list[Sample]:
        integers = [name for name, symbol in self._box.symbols.items() if symbol.is_integer]
        return [
            Sample(point, _SAMPLE_BITS)
            for point in iterate_simple_points(self._box.box, _SAMPLE_COUNT)
            if all(point[name].denominator == 1 for name in integers)
        ]

    def is_feasible(self, conditions: list[SignCondition], proof_units: float = 0) -> bool | None:
        """Try elimination, and then for `proof_units` of work try to prove the negation."""
        with attempt_within(_ELIMINATION_WORK_LIMIT + proof_units, UndecidedError, UndefinedError):
            answer = self._eliminate(conditions)
            if answer is not None or not proof_units:
                return answer
            negation: Clause[Node] = {}
            for node, signs in self._drop_implied(conditions):
                negation[node] = negation.get(node, frozenset()) | (ANY_SIGN - signs)
            try:
                with limit_work(proof_units):
                    prove_clauses([negation], self._box)
            except CounterexampleFound:
                return True
            return False
        return None

    def reduce_sign(self, node: Node) -> SignReduction:
        """Return a reduction to the factors whose signs vary on the box."""
        return self._cache.get_or_compute(("sign", node), lambda: self._reduce_sign(node))

    def _reduce_sign(self, node: Node) -> SignReduction:
        field = self._box.field
        if node.symbols and field.intervals(node).sign is None and _is_simple(node):
            # Most exponents that limits compare are linear, and slow in the coefficient test.
            for name in sorted(node.symbols):
                linear_root = self._find_linear_root(node, name)
                if linear_root is not None:
                    root, sign = linear_root
                    return SignReduction(sign, {graph.make_symbol(name) - root: 1})
        reduction = self._box.algebra.reduce_sign(node)
        if not reduction.factors:
            return reduction
        sign, bases = factorize_sign(field, field(node))
        return SignReduction(sign, {field.base_to_node(base): bases[base] for base in bases})

    def _find_linear_root(self, node: Node, name: str) -> tuple[Node, int] | None:
        key = "root", node, name
        return self._cache.get_or_compute(
            key, lambda: find_linear_root(self._box.field, node, name)
        )

    def _find_linear_coefficient(self, node: Node, name: str) -> Node | None:
        """Return the coefficient of `name`, or None if `node` is not linear in it."""

        def differentiate() -> Node | None:
            derivative = self._normalize(differentiate_expression(node, name))
            return None if name in derivative.symbols else derivative

        return self._cache.get_or_compute(("coefficient", node, name), differentiate)

    def _normalize(self, node: Node) -> Node:
        return self._box.field.to_node(self._box.field(node))

    def _drop_implied(self, conditions: list[SignCondition]) -> list[SignCondition]:
        return [c for c in conditions if self.reduce_sign(c.node).known_sign not in c.signs]

    # Several parameters.

    def _eliminate(self, conditions: list[SignCondition]) -> bool | None:
        conditions = self._drop_implied(conditions)
        if any(self.reduce_sign(node).known_sign is not None for node, _ in conditions):
            return False
        names = sorted({*node.symbols for node, _ in conditions})
        if not names:
            return True
        if len(names) == 1:
            return self._is_feasible_on_line(conditions, names[0])
        nonlinear = {
            name: [c for c in conditions if self._find_linear_coefficient(c.node, name) is None]
            for name in names
        }
        for name in sorted(names, key=lambda name: len(nonlinear[name])):
            linear = [c for c in conditions if c not in nonlinear[name]]
            pending = [c for c in linear if name in c.node.symbols]
            pending += [SignCondition(edge, POSITIVE) for edge in self._box.list_box_edges(name)]
            independent = [c for c in linear if name not in c.node.symbols]
            answer = self._eliminate_parameter(name, pending, independent, [])
            # A system is infeasible if a part of it is, but feasible only if all of it is.
            if answer is False or not nonlinear[name]:
                return answer
        return None

    def _eliminate_parameter(
        self,
        name: str,
        pending: Sequence[SignCondition],
        independent: list[SignCondition],
        bounds: list[_Bound],
    ) -> bool | None:
        """Turn each `pending` condition into a bound, for each sign of its coefficient in turn."""
        if not pending:
            lower_bounds = [bound for bound in bounds if bound.side == 1]
            upper_bounds = [bound for bound in bounds if bound.side == -1]
            gaps = [
                SignCondition(self._normalize(high.value - low.value), low.signs & high.signs)
                for low, high in product(lower_bounds, upper_bounds)
            ]
            return self._eliminate(independent + gaps)
        (node, signs), *later = pending
        coefficient = self._find_linear_coefficient(node, name)
        assert coefficient is not None
        constant = self._normalize(node - coefficient * graph.make_symbol(name))
        if name in constant.symbols:
            return None
        known_sign = self.reduce_sign(coefficient).known_sign
        is_unknown = False
        for sign in (1, -1, 0) if known_sign is None else (known_sign,):
            if sign == 0:
                case = [*independent, SignCondition(coefficient, ZERO)]
            else:
                signed_coefficient = graph.make_constant(sign) * coefficient
                case = [*independent, SignCondition(signed_coefficient, POSITIVE)]
            if known_sign is None and self._eliminate(case) is False:
                continue
            new_bounds = []
            if sign == 0:
                case.append(SignCondition(constant, signs))
            else:
                sides = (1, -1) if signs == ZERO else (sign,)
                new_bounds = [_Bound(-constant / coefficient, s, signs | POSITIVE) for s in sides]
            answer = self._eliminate_parameter(name, later, case, bounds + new_bounds)
            if answer:
                return True
            is_unknown |= answer is None
        return None if is_unknown else False

    # One parameter.

    def find_threshold(self, factor: Node, conditions: list[SignCondition]) -> Node:
        """Return x − r for an exact root r of `factor` that meets `conditions`, or `factor`."""
        name, *other_names = factor.symbols
        if other_names or self._find_linear_root(factor, name):
            return factor
        with attempt_within(_THRESHOLD_WORK_LIMIT, UndecidedError, UndefinedError):
            on_line = [c for c in self._drop_implied(conditions) if c.node.symbols == {name}]
            line_set, _ = self._intersect_on_line([SignCondition(factor, ZERO), *on_line], name)
            for point, is_member in zip(line_set.points, line_set.values[1::2]):
                root = point.node if is_member and isinstance(point, Root) else None
                if root is not None and _is_simple(root):
                    residual = self._box.field(substitute_symbols(factor, {name: root}))
                    if not residual.coefficient:
                        return graph.make_symbol(name) - root
        return factor

    def _is_feasible_on_line(self, conditions: list[SignCondition], name: str) -> bool | None:
        is_met = {c: [s.find_sign(c.node) in c.signs for s in self.samples] for c in conditions}
        if any(map(all, zip(*is_met.values()))):
            return True
        # Charts are slow, so the condition that excludes the most samples comes first.
        ordered = sorted(is_met, key=lambda condition: sum(is_met[condition]))
        line_set, is_complete = self._intersect_on_line(ordered, name)
        if not self._has_member(line_set, name):
            return False
        return True if is_complete else None

    def _intersect_on_line(
        self, conditions: list[SignCondition], name: str
    ) -> tuple[_LineSet, bool]:
        """Return where the conditions that have a chart are met, and whether all have one."""
        ends = list(map(make_breakpoint, self._box.box[name]))
        line_set: _LineSet = StepFunction(ends, [False, False, True, False, False])
        is_complete = True
        for node, signs in conditions:
            if not any(line_set.values):
                break
            chart = self._cache.get_or_compute(
                ("chart", node, name), partial(self._find_line_signs, node, name)
            )
            if chart is None:
                is_complete = False
                continue
            allowed = StepFunction(chart.points, [sign in signs for sign in chart.values])
            points, pairs = overlay_step_functions([line_set, allowed], compare_breakpoints)
            line_set = StepFunction(points, list(map(all, pairs)))
        return line_set, is_complete

    def _find_line_signs(self, node: Node, name: str) -> _LineSigns | None:
        with attempt_within(_CHART_WORK_LIMIT, UndecidedError, UndefinedError):
            linear_root = self._find_linear_root(node, name)
            if linear_root is None:
                return build_sign_chart([node], self._box, name).to_step_function(node)
            root, sign = linear_root
            return StepFunction([Root.from_value(root)], [-sign, 0, sign])
        return None

    def _has_member(self, line_set: _LineSet, name: str) -> bool:
        if not self._box.symbols[name].is_integer:
            return any(line_set.values)
        points = line_set.points
        for index, is_member in enumerate(line_set.values):
            if is_member:  # so this is a point or a bounded gap, as the set lies inside the range
                low, high, is_gap = points[(index - 1) // 2], points[index // 2], index % 2 == 0
                if find_adjacent_integer(low, 1, is_gap) <= find_adjacent_integer(high, -1, is_gap):
                    return True
        return False


def _is_simple(root: Node) -> bool:
    """Return whether an expression is small, and has only integer exponents."""
    nodes = graph.walk_nodes(root)
    powers = (node for node in nodes if isinstance(node, PowerNode))
    return len(nodes) < _MAX_SIMPLE_NODE_COUNT and all(p.exponent.is_integer for p in powers)
