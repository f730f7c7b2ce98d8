"""The case split: run a computation, and split its region on each sign that it asks for."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from exactrsa.core.graph import Node
from exactrsa.errors import ErrorHint, UndecidedError, UndefinedError
from exactrsa.solver.domain import CaseSplitRequired
from exactrsa.solver.region import Region

_MAX_NESTED_SPLIT_COUNT = 14


class EmptyCase(Exception):
    """Raised by a computation to drop a case that is outside the range."""


@dataclass(eq=False)
class Hypotheses[R: Region]:
    """A region, with the signs of the factors that were split on to reach it."""

    region: R
    signs: dict[Node, int] = field(default_factory=dict)
    _implied_signs: dict[Node, int | None] = field(default_factory=dict, init=False)

    def find_sign(self, factor: Node) -> int | None:
        """Return the sign that is assumed or implied, or None if it is unknown or undefined."""
        if factor in self.signs:
            return self.signs[factor]
        if factor not in self._implied_signs:
            self._implied_signs[factor] = None
            with suppress(UndefinedError):
                self._implied_signs[factor] = self.region.find_sign(factor)
        return self._implied_signs[factor]


@dataclass(eq=False)
class Case[R: Region, V]:
    hypotheses: Hypotheses[R]
    value: V

    @property
    def region(self) -> R:
        return self.hypotheses.region


@dataclass(eq=False)
class CaseSplit[R: Region, V]:
    region: Region
    node: Node
    branches: dict[int, CaseTree[R, V]]  # by the sign of `node`; an empty branch is omitted
    is_closed_end: bool = False  # the branch for the sign 0 is a face of the range
    is_two_sided: bool = False  # the branch for the sign 1 also covers the sign −1


type CaseTree[R: Region, V] = Case[R, V] | CaseSplit[R, V]


def split_into_cases[R: Region, V](
    region: R, compute: Callable[[Hypotheses[R]], V]
) -> CaseTree[R, V] | None:
    """Return the value of `compute` in each case, or None if every case is empty.

    `compute` raises CaseSplitRequired for a factor whose sign it needs.
    """

    def explore(hypotheses: Hypotheses[R]) -> CaseTree[R, V] | None:
        try:
            return Case(hypotheses, compute(hypotheses))
        except EmptyCase:
            return None
        except CaseSplitRequired as request:
            factor = request.node
        if factor in hypotheses.signs or len(hypotheses.signs) >= _MAX_NESTED_SPLIT_COUNT:
            raise make_case_count_error(factor)
        parent = hypotheses.region
        node, branches = parent.solved(factor), {}
        for sign, subregion in parent.split(node):
            branch = explore(Hypotheses(subregion, hypotheses.signs | {factor: sign}))
            if branch is not None:
                branches[sign] = branch
        return CaseSplit(parent, node, branches) if branches else None

    return explore(Hypotheses(region))


def iterate_cases[R: Region, V](tree: CaseTree[R, V] | None) -> Iterator[Case[R, V]]:
    if isinstance(tree, Case):
        yield tree
    elif tree is not None:
        for branch in tree.branches.values():
            yield from iterate_cases(branch)


def group_cases[R: Region, V](
    cases: Iterable[Case[R, V]], is_valid_in: Callable[[Case[R, V], Case[R, V]], bool]
) -> list[list[Case[R, V]]]:
    """Group the cases such that the value of each group's first case is valid in all of it.

    Boundary cases are assigned last, because a neighbour's value often covers them.
    """

    def count_equations(case: Case[R, V]) -> int:
        return len(case.region.solved.values) + len(case.region.domain.zeros)

    groups: list[list[Case[R, V]]] = []
    for case in sorted(cases, key=count_equations):
        for group in groups:
            if is_valid_in(group[0], case):
                group.append(case)
                break
        else:
            groups.append([case])
    return groups


def make_case_count_error(factor: Node) -> UndecidedError:
    names = " or ".join(sorted(factor.symbols))
    return UndecidedError(
        f"The result splits into more cases in {names} than can be decided.",
        ErrorHint.SUBSTITUTE,
        ErrorHint.NARROW_RANGES,
    )
