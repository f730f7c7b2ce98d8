"""The faces of a range on which the expressions of its interior are not shown to be valid.

Unlike `piecewise.py`, this needs no closed forms, so it suits expressions of any depth.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from exactrsa.algebra.abstraction import find_constant_by_abstraction
from exactrsa.core import graph
from exactrsa.core.budget import BudgetExceeded, limit_work
from exactrsa.core.graph import ConstantNode, LogNode, Node, PowerNode
from exactrsa.errors import ModelError, UndecidedError, UndefinedError
from exactrsa.solver.binding import Binding
from exactrsa.solver.cases.faces import iterate_faces
from exactrsa.solver.domain import Domain

# For one identity. Exceeding it only adds a redundant branch.
_IDENTITY_WORK_LIMIT = 0.1


class FaceBranch(NamedTuple):
    """`roots` are the expressions of the model with `face` substituted, valid inside `domain`."""

    face: Binding
    domain: Domain
    roots: Sequence[Node]


def find_branches(
    domain: Domain,
    interior_roots: Sequence[Node],
    build_roots: Callable[[Binding], Sequence[Node]],
    names: Collection[str],
) -> list[FaceBranch]:
    """Return the faces that need their own expressions. The first that contains a point is valid.

    A face on which `build_roots` finds no value is outside the range, and has no branch.
    """
    branches: list[FaceBranch] = []
    for face, face_domain in iterate_faces(domain, [], names):
        if not face.values:
            continue
        try:
            branch = FaceBranch(face, face_domain, build_roots(face))
        except ModelError, UndefinedError:
            continue
        enclosing = [other.roots for other in branches if _is_subface(branch, other)]
        if not all(_is_valid_on(roots, branch) for roots in enclosing or [interior_roots]):
            branches.append(branch)
    return branches[::-1]


def _is_subface(branch: FaceBranch, other: FaceBranch) -> bool:
    with suppress(UndefinedError):
        offsets = (graph.make_symbol(name) - value for name, value in other.face.values.items())
        return all(branch.domain.find_sign(branch.face(offset)) == 0 for offset in offsets)
    return False


def _is_valid_on(roots: Sequence[Node], branch: FaceBranch) -> bool:
    """Return whether `roots` are shown to be defined on a branch's face, and to equal its own."""
    if len(roots) != len(branch.roots):
        return False
    face, domain = branch.face, branch.domain
    with suppress(BudgetExceeded, UndecidedError, UndefinedError):
        for root, expected in zip(roots, branch.roots):
            with limit_work(_IDENTITY_WORK_LIMIT):
                if not _is_regular_on(root, branch):
                    return False
                difference = face(root) - expected
                constant = find_constant_by_abstraction(
                    difference, domain.field, _IDENTITY_WORK_LIMIT / 2
                )
                if constant != 0 and domain.find_sign(difference) != 0:
                    return False
        return True
    return False


def _is_regular_on(root: Node, branch: FaceBranch) -> bool:
    """Return whether no power or logarithm in `root` can be undefined on a branch's face."""
    fixed_symbols = branch.face.active_symbols
    for node in graph.walk_nodes(root, active_symbols=fixed_symbols):
        match node:
            case PowerNode(_, ConstantNode(exponent)) if exponent > 0:
                continue
            case PowerNode(base) | LogNode(base) if not fixed_symbols.isdisjoint(base.symbols):
                if not branch.domain.find_sign(branch.face(base)):
                    return False
    return True
