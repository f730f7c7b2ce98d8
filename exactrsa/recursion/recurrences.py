"""The recurrence of a computation that has a symbolic depth, as named graphs."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import sympy

from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER, Substitution
from exactrsa.core import graph
from exactrsa.core.graph import NamedNode, Node
from exactrsa.core.labels import format_label
from exactrsa.core.step_names import StepName
from exactrsa.errors import UndecidedError
from exactrsa.factors.symbolic_depth import DepthMode, SymbolicDepth
from exactrsa.recursion.depth_queries import (
    apply_depth_mode,
    find_depth_families,
    find_depth_symbols,
)
from exactrsa.recursion.orbits import flatten_level
from exactrsa.recursion.unbounded_iteration import UnboundedIteration, list_symbolic_levels
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation


class Recurrence(NamedTuple):
    """`definitions` give the first level, and then the level at the depth's symbol.

    That level and `result` are in terms of `state_variables`, the entries of the previous level.
    """

    definitions: list[tuple[StepName, Node]]
    state_variables: dict[sympy.Symbol, StepName]
    result: Node
    domain: Domain


def build_recurrence(computation: Computation) -> Recurrence | None:
    """Return the named graphs of a computation that has a symbolic depth; otherwise None.

    Steps are named by agent, depth and labels, so they can describe only one iteration.
    """
    depth_symbols = find_depth_symbols(computation)
    if not depth_symbols:
        return None
    parameters = computation.domain.symbols.keys()
    for symbol in depth_symbols:
        computation = apply_depth_mode(computation, symbol, DepthMode.RECURRENCE)
    levels = [*list_symbolic_levels(family) for family in find_depth_families(computation)]
    iteration, count = levels[0]
    for symbol in depth_symbols:
        if symbol.name in iteration.step.domain.symbols:
            raise UndecidedError(
                f"{symbol} is both the depth and a parameter of the model, so each value of "
                f"{symbol} has a recurrence of its own.",
                f"Use another symbol for the depth, or give {symbol} a value with .subs().",
            )
    state_variables: dict[sympy.Symbol, StepName] = {}
    for _, level_count in levels:
        state_variables |= iteration.create_state_variables(level_count)
    new_names = computation.domain.symbols.keys() - parameters
    if not new_names <= {symbol.name for symbol in state_variables}:
        raise UndecidedError(
            "This has the recurrences of several models.", "Ask for the steps of each on its own."
        )
    result = _prime_foreign_steps(computation.build_graph(named=True), iteration)
    definitions = _define_levels(iteration, count)
    return _rename_state(Recurrence(definitions, state_variables, result, computation.domain))


def _build_named_entries(
    iteration: UnboundedIteration, count: int | SymbolicDepth
) -> Sequence[Node]:
    level = flatten_level(iteration.compile_level(count, named_steps=True), iteration)
    return level.gather_values(iteration.orbit.pattern).evaluate_entries(SYMBOLIC_INTERPRETER)


def _define_levels(
    iteration: UnboundedIteration, count: SymbolicDepth
) -> list[tuple[StepName, Node]]:
    """Return the entries of the first level, and those of one step from the state variables."""
    first_count = iteration.orbit.start
    first_names = iteration.list_step_names(iteration.get_depth(first_count))
    step_count = count - count.offset - iteration.get_depth(0) // iteration.stride
    step_names = iteration.list_step_names(iteration.get_unbounded_depth(step_count))
    return [
        *zip(first_names, _build_named_entries(iteration, first_count)),
        *zip(step_names, _build_named_entries(iteration, step_count)),
    ]


def _prime_foreign_steps(result: Node, iteration: UnboundedIteration) -> Node:
    """Add a prime to each step at an integer depth that is not the iteration's own.

    A reader would otherwise take it for an instance of the recurrence.
    """
    nodes, initial_depth = graph.walk_nodes(result), iteration.get_depth(0)
    depths = {
        node: node.name.depth
        for node in nodes
        if isinstance(node, NamedNode) and isinstance(node.name.depth, int)
        if node.name.depth > initial_depth
    }
    deepest = max(depths.values(), default=initial_depth)
    own_nodes: set[Node] = set()
    for count in range(1, ceil((deepest - initial_depth) / iteration.stride) + 1):
        level = flatten_level(iteration.compile_level(count, named_steps=True), iteration)
        for entry in level.values.evaluate_entries(SYMBOLIC_INTERPRETER):
            own_nodes.update(graph.walk_nodes(entry, own_nodes))
    copies: dict[Node, Node] = {}
    for node in nodes:
        arguments = tuple(copies[argument] for argument in node.args)
        if isinstance(node, NamedNode) and node in depths and node not in own_nodes:
            primed_name = node.name._replace(agent=f"{node.name.agent}'")
            copies[node] = graph.make_node(NamedNode, arguments, primed_name)
        else:
            copies[node] = node.replace_args(arguments)
    return copies[result]


def _format_state_name(name: StepName) -> str:
    sides = [", ".join(map(format_label, side)) for side in (name.outcome, name.given) if side]
    return f"{name.agent}_({name.depth})({' | '.join(sides)})"


def _rename_state(original: Recurrence) -> Recurrence:
    """Give each state variable its printed name, such as L_(n - 1)(few | some)."""
    symbols = dict(original.domain.symbols)
    state_variables: dict[sympy.Symbol, StepName] = {}
    replacements: dict[str, Node] = {}
    for symbol, name in original.state_variables.items():
        printed = sympy.Symbol(_format_state_name(name), **symbol.assumptions0)
        if printed.name in symbols:
            raise UndecidedError(
                f"Two entries or parameters print as {printed.name}.", "Rename one of the labels."
            )
        del symbols[symbol.name]
        symbols[printed.name], state_variables[printed] = printed, name
        replacements[symbol.name] = graph.make_symbol(printed.name)
    rename = Substitution(replacements)
    definitions = [(name, rename(node)) for name, node in original.definitions]
    requirements = map(rename, original.domain.requirements)
    radicands = map(rename, original.domain.radicands)
    squared_divisors = map(rename, original.domain.squared_divisors)
    domain = Domain(symbols, requirements, radicands, squared_divisors=squared_divisors)
    return Recurrence(definitions, state_variables, rename(original.result), domain)
