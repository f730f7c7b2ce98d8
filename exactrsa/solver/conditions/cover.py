"""A short formula that holds in some cases and fails in the others, by two-level minimization."""

from collections.abc import Sequence

from exactrsa.core.budget import charge_work
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import Node
from exactrsa.solver.case_split import Hypotheses
from exactrsa.solver.cases.feasible_region import FeasibleRegion
from exactrsa.solver.logic import (
    ANY_SIGN,
    Formula,
    Junction,
    SignComparison,
    SignSet,
    negate_formula,
)

type _Cube = dict[Node, SignSet]  # a conjunction: each factor has one of its signs
type _Cases = Sequence[Hypotheses[FeasibleRegion]]

_LITERAL_COST = 2


def find_separating_formula(inside: _Cases, outside: _Cases) -> Formula[Node]:
    """Return a short formula that holds in each case of `inside`, and in none of `outside`."""
    inside_cover, outside_cover = _find_cover(inside, outside), _find_cover(outside, inside)
    if sum(map(len, inside_cover)) <= sum(map(len, outside_cover)):
        return _make_disjunction(inside_cover)
    return negate_formula(_make_disjunction(outside_cover))


def _make_disjunction(cubes: list[_Cube]) -> Formula[Node]:
    conjunctions = [
        Junction("&", tuple(SignComparison(factor, signs) for factor, signs in cube.items()))
        for cube in cubes
    ]
    return Junction("|", tuple(conjunctions))


def _contains(cube: _Cube, case: Hypotheses[FeasibleRegion]) -> bool:
    return all(case.find_sign(factor) in signs for factor, signs in cube.items())


def _excludes_all(cube: _Cube, cases: _Cases) -> bool:
    return all(
        any(case.find_sign(factor) in ANY_SIGN - signs for factor, signs in cube.items())
        for case in cases
    )


def _find_cover(inside: _Cases, outside: _Cases) -> list[_Cube]:
    """Expand a cube from each case that is not yet covered, and then drop the redundant cubes."""
    factors = dict.fromkeys([*case.signs for case in (*inside, *outside)])
    longest_first = sorted(factors, key=lambda factor: -measure_expression(factor).node_count)
    cubes: list[_Cube] = []
    for case in sorted(inside, key=lambda case: list(case.signs.values()).count(0)):
        if not any(_contains(cube, case) for cube in cubes):
            signs = {factor: case.find_sign(factor) for factor in longest_first}
            cube = {factor: frozenset({sign}) for factor, sign in signs.items() if sign is not None}
            cubes.append(_expand_cube(cube, inside, outside))
    for candidate in cubes[::-1]:
        others = [cube for cube in cubes if cube is not candidate]
        if all(any(_contains(cube, case) for cube in others) for case in inside):
            cubes = others
    return cubes


def _expand_cube(cube: _Cube, inside: _Cases, outside: _Cases) -> _Cube:
    """Drop each literal that is not needed, and allow each further sign that gains a case."""
    charge_work(_LITERAL_COST * len(cube) ** 2 * (len(inside) + len(outside)))
    for factor in list(cube):
        wider = {other: signs for other, signs in cube.items() if other is not factor}
        if _excludes_all(wider, outside):
            cube = wider
    for factor in list(cube):
        for sign in (0, 1, -1):
            wider = cube | {factor: cube[factor] | {sign}}
            gains_case = any(_contains(wider, c) and not _contains(cube, c) for c in inside)
            if gains_case and _excludes_all(wider, outside):
                cube = wider
    return cube
