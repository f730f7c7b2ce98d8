"""The limit of an iteration. Levels that only stop changing numerically prove nothing.

Four provers are tried in order, and each module states its theorem: `exact_repetition`,
`sinkhorn`, `isolated_fixed_point` and `fixed_point_manifold`.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from flint import arb

from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.exponent_vectors import ExponentSubspace
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.perturbations import VanishingDivisorError
from exactrsa.arithmetic.rationals import NotRationalError, RationalInterpreter
from exactrsa.core.budget import BudgetExceeded, limit_work_independently
from exactrsa.core.cache import SearchCache
from exactrsa.core.graph import Node
from exactrsa.errors import Error, ErrorHint, UndecidedError, UndefinedError
from exactrsa.factors.compiler import CompiledTensor
from exactrsa.factors.iteration import Iteration
from exactrsa.factors.sparse_tensor import SparseTensor
from exactrsa.factors.vectors import ConstantsOperation, LazyVector, VectorKernel, VectorOperation
from exactrsa.recursion.exact_fixed_point import find_exact_limit
from exactrsa.recursion.exact_repetition import MAX_PERIOD, find_repetition
from exactrsa.recursion.fixed_point_manifold import FixedPointManifold
from exactrsa.recursion.invariant_subspaces import find_invariant_subspace
from exactrsa.recursion.isolated_fixed_point import IsolatedFixedPoint
from exactrsa.recursion.local_coordinates import PROOF_PRECISION, LocalCoordinates
from exactrsa.recursion.orbits import Orbit
from exactrsa.recursion.sinkhorn import SinkhornScaling

_SEARCH_WORK_LIMIT = 8
_CLOSED_FORM_WORK_LIMIT = 2

_FIRST_GUESS_STEPS = 24  # enough for half of them to span two of the longest periods
_MAX_TRANSIENT_LEVELS = 100  # before this count, an entry that seems to vanish may still recover

# Changes in an entry's logarithm as the depth doubles. An entry in between is unclassified.
_CONVERGED_CHANGE = 0.02
_VANISHING_CHANGE = -1.5

_LIMIT_DESCRIPTION = "The limit at infinite depth"


class FixedPointResult(NamedTuple):
    """From count `onset` on, each level equals `limit`, or lies in `coordinates.tail_bounds`."""

    limit: CompiledTensor
    onset: int | None
    coordinates: LocalCoordinates | None = None


class LimitCycleError(UndefinedError):
    pass


class _LimitGuess(NamedTuple):
    period: int
    support: list[int]
    halfway_level: Sequence[arb]
    level: Sequence[arb]


class FixedPointSolver:
    """Finds an iteration's limit once."""

    def __init__(self, iteration: Iteration) -> None:
        self._iteration = iteration
        self._search = SearchCache(self._run_provers, FixedPointResult)

    def find_limit(self) -> FixedPointResult:
        result = self._search.get_result()
        if isinstance(result, Error):
            raise type(result)(result.cause, *result.hints)
        return result

    @limit_work_independently(_SEARCH_WORK_LIMIT)
    def _run_provers(self) -> FixedPointResult | Error:
        step = self._iteration.step
        try:
            repetition = find_repetition(self._iteration)
            if repetition is not None:
                if repetition.period > 1:
                    return _make_cycle_error(repetition.period)
                return FixedPointResult(repetition.level, repetition.onset)
            if step.domain.symbols:
                names = " and ".join(step.domain.symbols)
                cause = f"{_LIMIT_DESCRIPTION} needs a value for {names}."
                return UndecidedError(cause, ErrorHint.SUBSTITUTE)
            if step.positivity_conditions != ():
                raise UndecidedError("its entries may be negative")
            with working_precision(PROOF_PRECISION):
                return _ConvergenceSearch(Orbit(self._iteration)).find_limit()
        except UndefinedError as error:
            return error
        except UndecidedError as error:
            cause = f"{_LIMIT_DESCRIPTION} was not found: {error.cause.removesuffix('.')}."
            return UndecidedError(cause, "Use a finite depth.")
        except BudgetExceeded:
            cause = f"{_LIMIT_DESCRIPTION} was not found: no proof of convergence fit the budget."
            return UndecidedError(cause, "Use a finite depth.", ErrorHint.RAISE_BUDGET)


class _ConvergenceSearch:
    """Proposes limits of an orbit without parameters, until a prover accepts one."""

    def __init__(self, orbit: Orbit) -> None:
        self._orbit, self._base_count = orbit, orbit.start + 1

    @cached_property
    def _subspace(self) -> ExponentSubspace:
        return find_invariant_subspace(self._orbit, self._base_count)

    def find_limit(self) -> FixedPointResult:
        result = self._prove_scaling()
        count = self._base_count + _FIRST_GUESS_STEPS
        while result is None:  # or until the budget is exceeded
            guess = _guess_limit(self._orbit, count)
            if guess is None:
                count *= 2
                continue
            try:
                result = self._prove_guess(guess, count)
            except VanishingDivisorError:
                if count >= _MAX_TRANSIENT_LEVELS:
                    raise
            count = count * 3 // 2
        return result

    def _prove_scaling(self) -> FixedPointResult | None:
        scaling = SinkhornScaling.from_orbit(self._orbit)
        if scaling is None:
            return None
        for support, level in scaling.propose_supports():
            point = IsolatedFixedPoint(self._orbit, self._base_count, self._subspace, support)
            if point.locate_centre(level) and point.verify_convergence(None):
                return _make_result(point, onset=None)
        return None

    def _prove_guess(self, guess: _LimitGuess, count: int) -> FixedPointResult | None:
        period, support, halfway_level, level = guess
        point = IsolatedFixedPoint(self._orbit, self._base_count, self._subspace, support, period)
        if point.locate_centre(level) and point.verify_convergence(level):
            if period == 1:
                return _make_result(point, count)
            if point.has_minimal_period():
                raise _make_cycle_error(period)
        elif period == 1 and len(support) == len(level):
            manifold = FixedPointManifold(self._orbit, self._base_count, self._subspace, support)
            has_ties = manifold.choose_coordinates(halfway_level, level)
            if has_ties and manifold.verify_convergence(count):
                return _make_result(manifold, count)
        return None


def _guess_limit(orbit: Orbit, count: int) -> _LimitGuess | None:
    """Return the shortest period with which each entry seems to converge or to vanish, if any."""
    periods = range(1, MAX_PERIOD + 1)
    halfway_counts = {period: count - count // 2 // period * period for period in periods}
    # Level `count + 1` is included so that it is already known to `FixedPointManifold`.
    counts = [*halfway_counts.values(), *range(count - MAX_PERIOD, count + 2)]
    levels = dict(zip(counts, orbit.enclose_levels(counts, PROOF_PRECISION)))
    level = levels[count]
    for period in periods:
        halfway_level, previous = levels[halfway_counts[period]], levels[count - period]
        changes = [(new / old).log() for new, old in zip(level, halfway_level)]
        support = [index for index, change in enumerate(changes) if abs(change) < _CONVERGED_CHANGE]
        vanishing_count = sum(change < _VANISHING_CHANGE for change in changes)
        is_periodic = all(
            abs(level[index] / previous[index] - 1) < _CONVERGED_CHANGE for index in support
        )
        if is_periodic and len(support) + vanishing_count == len(level):
            return _LimitGuess(period, support, halfway_level, level)
    return None


def _make_cycle_error(period: int) -> LimitCycleError:
    return LimitCycleError(
        f"The levels have no limit: they end in a cycle of period {period}.",
        f"Ask for the levels at {period} consecutive depths.",
    )


def _make_result(coordinates: LocalCoordinates, onset: int | None) -> FixedPointResult:
    orbit, support = coordinates.orbit, coordinates.support
    vector = LazyVector(_FixedPointOperation(coordinates), (), len(support))
    limit = orbit.make_level(SparseTensor(orbit.pattern.take_entries(support), vector))
    return FixedPointResult(limit, onset, coordinates)


class _FixedPointOperation(VectorOperation):
    """The limit: an enclosure for balls and floats, and a closed form for other interpreters."""

    def __init__(self, coordinates: LocalCoordinates) -> None:
        self._coordinates = coordinates
        self._closed_form_search = SearchCache(self._find_closed_form, list)

    def _find_closed_form(self) -> list[Node] | None:
        if not isinstance(self._coordinates, IsolatedFixedPoint):
            return None
        try:
            with limit_work_independently(_CLOSED_FORM_WORK_LIMIT):
                return find_exact_limit(self._coordinates)
        except BudgetExceeded, UndefinedError:
            return None

    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        if isinstance(interpreter, BallInterpreter):
            return self._coordinates.enclose_limit
        if hasattr(interpreter, "from_balls"):  # the array backend of fitting
            return partial(interpreter.from_balls, self._coordinates.enclose_limit)
        closed_form = self._closed_form_search.get_result()
        if closed_form is not None:
            return ConstantsOperation(closed_form).build_kernel(interpreter)
        if isinstance(interpreter, RationalInterpreter):
            raise NotRationalError
        raise UndecidedError("No closed form of this limit could be proved.", ErrorHint.DIGITS)
