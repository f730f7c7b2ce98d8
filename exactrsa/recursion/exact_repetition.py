"""The limit of an iteration in which a level recurs exactly.

Theorem. A level depends only on the one before. So if levels m and m + k have the same zeros, the
same infinite entries and exactly equal values, the levels from m on have period k. If k is the
least such number, they have a limit exactly when k = 1.

Each equality is proved symbolically, on the whole domain, so this also covers a step that has
parameters or chooses a best response. Balls only refute equalities.
"""

from typing import NamedTuple

from flint import arb

from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core.budget import attempt_within
from exactrsa.factors.compiler import CompiledTensor
from exactrsa.factors.iteration import Iteration
from exactrsa.factors.sparse_tensor import SparseTensor
from exactrsa.recursion.local_coordinates import PROOF_PRECISION
from exactrsa.recursion.orbits import flatten_level
from exactrsa.solver.domain import Domain

MAX_PERIOD = 6  # of a step with a stable pattern; each longer one would cost another level

_MAX_UNSTABLE_LEVELS = 100  # that are compared if the pattern depends on the values
_SEARCH_WORK_LIMIT = 3
_SYMBOLIC_SEARCH_WORK_LIMIT = 0.1  # levels with parameters grow quickly, and rarely repeat


class Repetition(NamedTuple):
    """`level` is the one at count `onset`, and recurs every `period` steps."""

    level: CompiledTensor
    onset: int
    period: int


def find_repetition(iteration: Iteration) -> Repetition | None:
    domain, stable_count = iteration.step.domain, iteration.find_stable_level()
    level_count, work_limit = _MAX_UNSTABLE_LEVELS, float(_SEARCH_WORK_LIMIT)
    if stable_count is not None:
        level_count = stable_count + MAX_PERIOD + 1
        if domain.symbols:
            work_limit = _SYMBOLIC_SEARCH_WORK_LIMIT
    history: list[tuple[CompiledTensor, SparseTensor]] = []
    with attempt_within(work_limit):
        for count in range(level_count):
            level = iteration.compile_level(count)
            entries = flatten_level(level, iteration)
            for onset, (earlier_level, earlier_entries) in enumerate(history):
                has_same_infinities = earlier_level.tensor.has_same_infinities(level.tensor)
                if has_same_infinities and _are_entries_equal(earlier_entries, entries, domain):
                    return Repetition(earlier_level, onset, count - onset)
            history.append((level, entries))
    return None


def _are_entries_equal(left: SparseTensor, right: SparseTensor, domain: Domain) -> bool:
    if not left.pattern.has_same_coordinates(right.pattern):
        return False
    vectors = left.values, right.gather_values(left.pattern)
    if not domain.symbols:
        with working_precision(PROOF_PRECISION):
            interpreter = BallInterpreter(PROOF_PRECISION)
            balls = [vector.evaluate_entries(interpreter) for vector in vectors]
            if not all(map(arb.overlaps, *balls)):
                return False
    graphs = [vector.evaluate_entries(SYMBOLIC_INTERPRETER) for vector in vectors]
    return all(old is new or domain.find_sign(old - new) == 0 for old, new in zip(*graphs))
