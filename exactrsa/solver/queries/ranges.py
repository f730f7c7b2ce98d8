"""The parameter ranges that a user sets with `where`."""

from collections.abc import Collection
from contextlib import suppress
from math import inf

import sympy

from exactrsa.arithmetic.intervals import IntervalInterpreter, to_fmpq
from exactrsa.arithmetic.symbolic import substitute_symbols
from exactrsa.arithmetic.sympy_interpreter import SympyInterpreter
from exactrsa.core import graph
from exactrsa.core.differentiation import differentiate_expression
from exactrsa.core.graph import ONE, Node
from exactrsa.core.labels import format_value
from exactrsa.core.mappings import read_mapping
from exactrsa.errors import ErrorHint, ModelError, UndecidedError, UndefinedError
from exactrsa.solver.domain import Domain
from exactrsa.solver.limits.approach import read_endpoint
from exactrsa.solver.roots.breakpoints import Root, find_adjacent_integer

_LOWER, _UPPER = 1, -1  # the ends of a range, each as the direction that points into it

# How far inside an end the requirements are tested, as a fraction of the range's width.
_ENDPOINT_OFFSET = graph.make_constant(to_fmpq(2.0**-128))


class ParameterRanges:
    """Open ranges, whose ends may be expressions.

    `domain` is the part of the model's domain within the ranges, which is where each of
    `strict_requirements` is positive.
    """

    def __init__(self, model_domain: Domain, where: object) -> None:
        self._model_domain = model_domain
        self._ends: dict[tuple[str, int], Node] = {}  # the finite ones, by name and direction
        self.strict_requirements: list[Node] = []
        ranges = {} if where is None else read_mapping(where, "where", "{parameter: (low, high)}")
        for parameter, ends in ranges.items():
            self._read_range(model_domain.resolve_name(parameter), ends)
        self.domain = model_domain.assume_positive(self.strict_requirements)
        contradiction = self.domain.find_contradiction() if self.strict_requirements else None
        if contradiction is not None:
            text = model_domain.format_node(contradiction)
            raise ModelError(
                f"These ranges are empty, because {text} is never positive there. "
                "Give each range in `where` as (low, high), within the parameter's own range."
            )

    def _read_range(self, name: str, ends: object) -> None:
        if not isinstance(ends, tuple | list) or len(ends) != 2:
            raise ModelError(
                f"The range of {name} must be a pair (low, high), not {format_value(ends)}.",
                ErrorHint.SUBSTITUTE,
            )
        symbols = dict(self._model_domain.symbols)
        low, high = (read_endpoint(end, f"An end of the range of {name}", symbols) for end in ends)
        for other_name in symbols:  # rejects an end with an unknown parameter
            self._model_domain.resolve_name(other_name)
        width = high - low if isinstance(low, Node) and isinstance(high, Node) else ONE
        if width.symbols:
            self.strict_requirements.append(width)
            width = ONE
        if low == inf or high == -inf or self._model_domain.find_sign(width) != 1:
            raise ModelError(
                f"The range of {name} is empty: {format_value(ends)}. Give its lower end first."
            )
        for end, direction in ((low, _LOWER), (high, _UPPER)):
            if isinstance(end, Node):
                self._ends[name, direction] = end
                distance = graph.make_constant(direction) * (graph.make_symbol(name) - end)
                self.strict_requirements.append(distance)
                if not end.symbols:
                    self._require_reachable_end(name, direction, width)

    def _require_reachable_end(self, name: str, direction: int, width: Node) -> None:
        """Reject an end next to which a requirement is negative for all other parameters."""
        domain, end = self._model_domain, self._ends[name, direction]
        if domain.symbols[name].is_integer:
            adjacent_integer = find_adjacent_integer(Root.from_value(end), direction)
            test_point = graph.make_constant(int(adjacent_integer))
        else:
            test_point = end + graph.make_constant(direction) * width * _ENDPOINT_OFFSET
        for requirement in (*domain.list_declared_edges(name), *domain.requirements):
            if name not in requirement.symbols:
                continue
            with suppress(UndecidedError, UndefinedError):
                if domain.find_sign(substitute_symbols(requirement, {name: test_point})) == -1:
                    raise ModelError(
                        f"The range of {name} cannot reach {domain.format_node(end)}, because "
                        f"{domain.format_node(requirement)} is negative there, and it must not be.",
                        "Move that end inward, or make it infinite to take all that is allowed.",
                    )

    def build_intervals(
        self, closed_ends: Collection[tuple[str, Node]] = ()
    ) -> dict[sympy.Symbol, sympy.Interval]:
        """Return each parameter's range. An end that `where` does not set is the model's own."""
        domain = self._model_domain
        exporter = SympyInterpreter(domain.symbols)
        intervals = {}
        for name, model_range in domain.box.items():
            ends, open_flags = [], []
            for model_end, direction in zip(model_range, (_LOWER, _UPPER)):
                end = self._ends.get((name, direction))
                if end is None and not isinstance(model_end, float):  # a float is infinite
                    end = graph.make_constant(to_fmpq(model_end))
                if end is None:
                    ends.append(sympy.sympify(model_end))
                else:
                    ends.append(exporter.evaluate_expression(end, {}))
                open_flags.append((name, end) not in closed_ends)
            intervals[domain.symbols[name]] = sympy.Interval(*ends, *open_flags)
        return intervals

    def list_constraints(self) -> list[sympy.Expr]:
        """Return the expressions that the model needs positive, unless the ranges imply that."""
        domain = self._model_domain
        constraints = [
            constraint
            for constraint in domain.constraints
            if IntervalInterpreter(self.domain.box)(constraint).sign != 1
        ]
        # An end that depends on other parameters may lie outside the model's own range.
        for (name, direction), end in self._ends.items():
            if not end.symbols:
                continue
            for edge in domain.list_box_edges(name):
                if differentiate_expression(edge, name) is not graph.make_constant(direction):
                    continue
                if domain.find_sign(substitute_symbols(edge, {name: end})) not in (0, 1):
                    constraints.append(edge)
        exporter = SympyInterpreter(domain.symbols)
        return [exporter.evaluate_expression(constraint, {}) for constraint in constraints]


def restrict_domain(domain: Domain, where: object) -> Domain:
    """Return the part of `domain` that lies in the ranges of `where`."""
    return ParameterRanges(domain, where).domain
