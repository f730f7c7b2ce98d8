"""Formulas in the depth: guessed from four exact levels, and proved by induction.

Under a Möbius map, an entry at k steps from the start is x₀ + d·g/(a + (1 − a)·g), where g is the
geometric sum 1 + r + … + r^(k−1). One more step turns g into r·g + 1. So a formula in g is proved
if it gives the first level at g = 0, the step has that effect on it, and it has no pole.
"""

from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER, substitute_symbols
from exactrsa.core import graph
from exactrsa.core.graph import ONE, ZERO, Node
from exactrsa.core.parameters import positive
from exactrsa.errors import UndecidedError, UndefinedError
from exactrsa.recursion.orbits import Orbit
from exactrsa.solver.domain import Domain

_TWO = graph.make_constant(2)
_REFUTATION_PRECISION = 64  # bits
_NOT_MOBIUS = "its entries do not follow a Möbius map"


class MobiusSolution(NamedTuple):
    """An entry as a graph in the symbol `sum_name`, which is g for `ratio`. A constant has none."""

    entry: Node
    ratio: Node
    sum_name: str | None


class DepthFormulas(NamedTuple):
    """The `entries` of every level from count `start` on. `ratios` has r for each symbol g."""

    start: int
    entries: list[Node]
    ratios: dict[str, Node]

    def build_entries(self, step_count: Node) -> list[Node]:
        """Return the entries of the level that is `step_count` steps after `start`."""
        sums = {name: _sum_powers(ratio, step_count) for name, ratio in self.ratios.items()}
        return [substitute_symbols(entry, sums) for entry in self.entries]


def _sum_powers(ratio: Node, term_count: Node) -> Node:
    if ratio is ONE:
        return term_count
    return (graph.make_power(ratio, term_count) - ONE) / (ratio - ONE)


def prove_formulas(orbit: Orbit, start: int) -> DepthFormulas:
    """Return formulas for the levels from count `start` on, or raise `UndecidedError`."""
    if not orbit.domain.symbols:
        _check_cross_ratios(orbit, start)
    sequences = list(zip(*map(orbit.build_graphs, range(start, start + 4))))  # one for each entry
    try:
        guesses = {
            values: _guess_solution(orbit.domain, values) for values in dict.fromkeys(sequences)
        }
    except UndefinedError:
        raise UndecidedError(_NOT_MOBIUS) from None
    ratios = {guess.sum_name: guess.ratio for guess in guesses.values() if guess.sum_name}
    domain = Domain.intersect([orbit.domain, Domain({name: positive(name) for name in ratios})])
    entries = [_simplify_node(domain, guesses[values].entry) for values in sequences]

    initial_sums = dict.fromkeys(ratios, ZERO)
    next_sums = {name: ratio * graph.make_symbol(name) + ONE for name, ratio in ratios.items()}
    images = orbit.build_step(SYMBOLIC_INTERPRETER)(entries)
    for entry, image, values in zip(entries, images, sequences):
        initial_value = substitute_symbols(entry, initial_sums)
        # With parameters, a constant sign shows that no divisor vanishes for some of their values.
        is_defined = (
            not orbit.domain.symbols
            or domain.find_sign(entry) == domain.find_sign(initial_value) == 1
        )
        errors = image - substitute_symbols(entry, next_sums), initial_value - values[0]
        if not is_defined or any(domain.find_rational(error) != 0 for error in errors):
            raise UndecidedError(_NOT_MOBIUS)
    return DepthFormulas(start, entries, ratios)


def _check_cross_ratios(orbit: Orbit, start: int) -> None:
    """Raise if balls refute a Möbius map, which preserves the cross-ratio of consecutive levels."""
    levels = orbit.enclose_levels(range(start, start + 5), _REFUTATION_PRECISION)
    for x0, x1, x2, x3, x4 in zip(*levels):
        left = (x0 - x2) * (x1 - x3) * (x1 - x4) * (x2 - x3)
        right = (x1 - x3) * (x2 - x4) * (x0 - x3) * (x1 - x2)
        if abs(left - right) > 0:
            raise UndecidedError(_NOT_MOBIUS)


def _guess_solution(domain: Domain, values: Sequence[Node]) -> MobiusSolution:
    """Return the solution that passes through four consecutive `values` of an entry."""
    first = _simplify_node(domain, values[0])
    offsets = [_simplify_node(domain, value - values[0]) for value in values[1:]]
    if offsets[0] is ZERO:
        return MobiusSolution(first, ONE, None)
    ratio = _solve_for_ratio(domain, offsets)
    sum_name = f"sum of powers {ratio.serial}"
    geometric_sum = graph.make_symbol(sum_name)
    weight = (ONE - offsets[0] / offsets[1]) * (ONE + ratio) / ratio  # a
    entry = first + offsets[0] * geometric_sum / (weight + (ONE - weight) * geometric_sum)
    return MobiusSolution(entry, ratio, sum_name)


def _solve_for_ratio(domain: Domain, offsets: Sequence[Node]) -> Node:
    """Return r ≥ 1, given the offsets of an entry from its start after one, two and three steps."""
    first, second, third = (ONE / offset for offset in offsets)
    mean = (first - third) / (second - third) / _TWO - ONE  # of r and 1/r
    radical = _take_square_root(domain, mean * mean - ONE)
    for root in (mean + radical, mean - radical):
        ratio = _simplify_node(domain, root)
        if domain.find_sign(ratio - ONE) in (0, 1):
            return ratio
    raise UndecidedError("its levels alternate, or their formula depends on the parameters")


def _take_square_root(domain: Domain, node: Node) -> Node:
    """Return a square root of either sign, as a rational function if `node` is a perfect square.

    `Quadratic` would leave a radical there, and the inductive step could then not be verified.
    """
    field, half = domain.field, ONE / _TWO
    square = field(node)
    if not square.coefficient:
        return ZERO
    if square.coefficient < 0:
        raise UndecidedError(_NOT_MOBIUS)
    if not all(exponent.q == 1 and exponent.p % 2 == 0 for exponent in square.powers.values()):
        return graph.make_power(field.to_node(square), half)
    halved = {base: exponent / 2 for base, exponent in square.powers.items()}
    monic_root = field.to_node(square._replace(coefficient=fmpq(1), powers=halved))
    return monic_root * graph.make_power(graph.make_constant(square.coefficient), half)


def _simplify_node(domain: Domain, node: Node) -> Node:
    return domain.field.to_node(domain.field(node))
