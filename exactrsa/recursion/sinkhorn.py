"""The limit of a step that only scales columns and rows in turn: Sinkhorn's algorithm.

A noiseless model at α = 1 has such a step. Its entries can vanish as slowly as 1/n, so no box
around a level maps into itself, but the limit is known.

Theorem. Take a subset of the entries as the support, and call its connected components blocks.
A block's share is the total weight of its rows over that of its columns. Suppose that:

1. the step weights the rows and normalises the columns, and then does the converse;
2. every row and every column has an entry in the support;
3. each other entry leads from its row's block to its column's block, whose share is no smaller,
   and these edges form no cycle;
4. the step has a fixed point with this support, which is a scaling of the levels' entries there.

Then the levels converge to that fixed point.

Floating-point iteration only proposes the support. `SinkhornScaling.from_orbit` checks 1, and
`is_valid_support` checks 2 and 3, exactly. The caller checks 4, with `IsolatedFixedPoint`.
"""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from flint import arb

from exactrsa.arithmetic.balls import BallInterpreter
from exactrsa.arithmetic.exponent_vectors import ExponentVectorInterpreter
from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core import graph
from exactrsa.core.graph import Node
from exactrsa.factors.compiler import compile_expression
from exactrsa.factors.leaves import TensorLeaf
from exactrsa.factors.operations import LeafOp, NormalizeOp
from exactrsa.factors.sparsity import Variables
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.recursion.orbits import Orbit, flatten_level

_SEARCH_PRECISION = 64  # bits; only midpoints are used
_SEARCH_STEP_COUNTS = [2**exponent for exponent in range(3, 16)]  # each about doubles the depth
_MIN_SUPPORT_RATIO = 0.8  # as the depth doubles; an entry that vanishes like 1/n has 0.5

type _Block = frozenset[int]  # indices into the rows followed by the columns


class MarginalConstraint(NamedTuple):
    """A row or a column: the indices of its entries, and its weight."""

    indices: list[int]
    weight: Node


class SinkhornScaling(NamedTuple):
    orbit: Orbit
    rows: list[MarginalConstraint]
    columns: list[MarginalConstraint]

    @staticmethod
    def from_orbit(orbit: Orbit) -> SinkhornScaling | None:
        """Return the weights of a step that satisfies hypothesis 1, or None for any other step."""
        step = orbit.iteration.step
        nodes = step.list_nodes(lambda node: node.previous_level is not None)
        tables = [node for node in nodes if isinstance(node.operation, NormalizeOp)]
        if len(tables) != 2 or any(table.axes.keys() != step.axes.keys() for table in tables):
            return None
        first, second = tables
        assert step.previous_level is not None and second.outcome is not None
        outcome = frozenset(second.outcome)
        rows = _extract_weights(
            orbit, first, step.previous_level, orbit.pattern.variables - outcome
        )
        if rows is None:
            return None
        columns = _extract_weights(orbit, second, first, outcome)
        if columns is None:
            return None
        scaling = SinkhornScaling(orbit, rows, columns)
        return scaling if scaling._matches_step() else None

    def _matches_step(self) -> bool:
        """Return whether this scaling and the step agree exactly on a generic level."""
        interpreter = ExponentVectorInterpreter()
        level = [interpreter.make_variable(index) for index in range(self.orbit.pattern.size)]
        expected = self.orbit.build_step(interpreter)(level)
        for weighted, normalized in ((self.rows, self.columns), (self.columns, self.rows)):
            for indices, weight in weighted:
                scale = interpreter.evaluate_expression(weight, {})
                for index in indices:
                    level[index] = interpreter.mul(level[index], scale)
            for indices, _ in normalized:
                scale = interpreter.inverse(interpreter.sum(map(level.__getitem__, indices)))
                for index in indices:
                    level[index] = interpreter.mul(level[index], scale)
        return level == list(expected)

    def propose_supports(self) -> Iterator[tuple[list[int], Sequence[arb]]]:
        """Yield each valid support that floating-point iteration suggests, with its level."""
        (level,) = self.orbit.enclose_levels([self.orbit.start], _SEARCH_PRECISION)
        step = self.orbit.build_step(BallInterpreter(_SEARCH_PRECISION))
        for step_count in _SEARCH_STEP_COUNTS:
            earlier_level = level
            for _ in range(step_count):
                level = [value.mid() for value in step(level)]
            support = [
                index
                for index, value in enumerate(level)
                if value > _MIN_SUPPORT_RATIO * earlier_level[index]
            ]
            if self.is_valid_support(support):
                yield support, level

    def is_valid_support(self, support: list[int]) -> bool:
        """Return whether `support` satisfies hypotheses 2 and 3."""
        # Rows and columns are the vertices of a bipartite graph, and entries are its edges.
        vertices = [*self.rows, *self.columns]
        edges: list[list[int]] = [[] for _ in range(self.orbit.pattern.size)]
        for vertex, constraint in enumerate(vertices):
            for index in constraint.indices:
                edges[index].append(vertex)
        blocks = [frozenset([vertex]) for vertex in range(len(vertices))]
        for row, column in map(edges.__getitem__, support):
            merged = blocks[row] | blocks[column]
            for vertex in merged:
                blocks[vertex] = merged
        if any(len(block) == 1 for block in blocks):
            return False

        def compute_share(block: _Block) -> Node:
            rows = (vertices[vertex].weight for vertex in block if vertex < len(self.rows))
            columns = (vertices[vertex].weight for vertex in block if vertex >= len(self.rows))
            return graph.make_sum(rows) / graph.make_sum(columns)

        sorter: TopologicalSorter[_Block] = TopologicalSorter()
        vanishing = map(edges.__getitem__, set(range(len(edges))).difference(support))
        for source, target in {(blocks[row], blocks[column]) for row, column in vanishing}:
            sign = self.orbit.domain.find_sign(compute_share(source) - compute_share(target))
            if sign not in (-1, 0):
                return False
            sorter.add(source, target)
        try:
            sorter.prepare()
        except CycleError:
            return False
        return True


def _extract_weights(
    orbit: Orbit, table: TensorExpression, source: TensorExpression, variables: Variables
) -> list[MarginalConstraint] | None:
    """Return what `table` multiplies `source` by, for each coordinate of `variables`."""
    pattern = orbit.pattern
    ones = TensorExpression(LeafOp(TensorLeaf(pattern, None, orbit.domain)), (), pattern.axes)
    expression = table.operands[0].replace_node(source, ones)
    if expression.previous_level is not None:
        return None
    weights = flatten_level(compile_expression(expression), orbit.iteration)
    if not weights.pattern.has_same_coordinates(pattern):
        return None
    values = weights.gather_values(pattern).evaluate_entries(SYMBOLIC_INTERPRETER)
    groups = pattern.group_indices(variables).values()
    return [MarginalConstraint(indices, values[indices[0]]) for indices in groups]
