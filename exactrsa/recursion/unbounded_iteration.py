"""An iteration whose count of steps can also be infinite or symbolic."""

import itertools
from functools import cached_property
from typing import Any

import sympy

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.perturbations import DualBall, PerturbationInterpreter
from exactrsa.core import graph
from exactrsa.core.budget import BudgetExceeded, charge_work, limit_work_independently
from exactrsa.core.cache import SearchCache
from exactrsa.core.step_names import StepDepth, StepName
from exactrsa.errors import ErrorHint, UndecidedError
from exactrsa.factors.compiler import CompiledTensor, compile_expression
from exactrsa.factors.iteration import Iteration
from exactrsa.factors.operations import LevelOp
from exactrsa.factors.sparse_tensor import SparseTensor
from exactrsa.factors.symbolic_depth import DepthMode, RecursionDepth, SymbolicDepth
from exactrsa.factors.tensor_expression import TensorExpression
from exactrsa.factors.vectors import (
    LazyVector,
    VectorKernel,
    VectorOperation,
    make_constant_vector,
)
from exactrsa.recursion.fixed_point_solver import FixedPointSolver
from exactrsa.recursion.induction import DepthFormulas, prove_formulas
from exactrsa.recursion.local_coordinates import LocalCoordinates
from exactrsa.recursion.orbits import UNSTABLE_PATTERN_CAUSE, Orbit
from exactrsa.solver.domain import Domain

_FORMULA_WORK_LIMIT = 1
_SYMBOL_COST = 150
_INTEGER_DEPTH_HINT = "Use an integer depth, or oo."

_identifiers = itertools.count()


class UnboundedIteration(Iteration):
    @cached_property
    def _identifier(self) -> int:
        return next(_identifiers)

    @cached_property
    def _solver(self) -> FixedPointSolver:
        return FixedPointSolver(self)

    @cached_property
    def orbit(self) -> Orbit:
        return Orbit(self)

    def get_domain(self, count: RecursionDepth) -> Domain:
        if not isinstance(count, SymbolicDepth):
            return self.step.domain
        symbols = [count.symbol]
        if count.mode is DepthMode.RECURRENCE:
            symbols += self.create_state_variables(count)
        own_domain = Domain({symbol.name: symbol for symbol in symbols})
        return Domain.intersect([self.step.domain, own_domain])

    def compile_level(self, count: RecursionDepth, named_steps: bool = False) -> CompiledTensor:
        if isinstance(count, int):
            return super().compile_level(count, named_steps)
        if not isinstance(count, SymbolicDepth):
            return self._solver.find_limit().limit
        if count.mode is DepthMode.TAIL:
            return self._compile_tail()
        if count.mode is DepthMode.FORMULA:
            formulas = self._get_formulas()
            entries = formulas.build_entries((count - formulas.start).node)
            return self._make_level(make_constant_vector(entries))
        return self._compile_recurrence(count, named_steps)

    def find_onset(self, count: SymbolicDepth) -> int:
        """Return the least value of the symbol from which `compile_level(count)` is valid."""
        if count.mode is DepthMode.FORMULA:
            return self._get_formulas().start - count.offset
        if count.mode is DepthMode.RECURRENCE:
            return self.orbit.start + self._count_recurrence_steps(count) - count.offset
        onset = self._solver.find_limit().onset
        if onset is None:
            raise UndecidedError("its levels converge too slowly to be bounded")
        return onset - count.offset

    def _make_level(self, vector: LazyVector) -> CompiledTensor:
        return self.orbit.make_level(SparseTensor(self.orbit.pattern, vector))

    def _compile_tail(self) -> CompiledTensor:
        limit, _, coordinates = self._solver.find_limit()
        if coordinates is None:
            return limit
        operation = _TailBoundsOperation(coordinates)
        return self._make_level(LazyVector(operation, (), self.orbit.pattern.size))

    # Formulas.

    @cached_property
    def _formula_search(self) -> SearchCache[DepthFormulas | str]:
        return SearchCache(self._try_prove_formulas, DepthFormulas)

    def _try_prove_formulas(self) -> DepthFormulas | str:
        """Return the proved formulas, or the reason that there are none."""
        try:
            with limit_work_independently(_FORMULA_WORK_LIMIT):
                try:
                    return prove_formulas(self.orbit, self.orbit.start)
                except UndecidedError:  # the first level may not fit the later ones' formula
                    return prove_formulas(self.orbit, self.orbit.start + 1)
        except UndecidedError as error:
            return error.cause
        except BudgetExceeded:
            return "the expressions of its first levels are too large to guess one from"

    def _get_formulas(self) -> DepthFormulas:
        result = self._formula_search.get_result()
        if isinstance(result, DepthFormulas):
            return result
        has_recurrence = result != UNSTABLE_PATTERN_CAUSE
        hints = [ErrorHint.RECURRENCE if has_recurrence else _INTEGER_DEPTH_HINT]
        if self.step.domain.symbols:
            hints.append(ErrorHint.SUBSTITUTE)
        raise UndecidedError(f"No formula in the depth was proved: {result}.", *hints)

    # Recurrences.

    def list_step_names(self, depth: StepDepth) -> list[StepName]:
        """Return the name of each nonzero entry of the level at `depth`."""
        outcome = self.step.outcome or tuple(self.step.axes)
        given = [name for name in self.step.axes if name not in outcome]
        rows, columns = map(self.orbit.pattern.iterate_coordinates, (given, outcome))
        letter = self.step.agent_letter or "P"
        return [StepName(letter, depth, row, column) for row, column in zip(rows, columns)]

    def create_state_variables(self, count: SymbolicDepth) -> dict[sympy.Symbol, StepName]:
        """Return a symbol for each entry of the level that a recurrence starts from.

        A symbol's name has this iteration's identifier and the entry's index, so no other
        iteration, depth symbol or entry shares it, whatever the labels are.
        """
        try:
            entry_count = self.orbit.pattern.size
        except UndecidedError as error:
            cause = f"No recurrence in the depth was found: {error.cause.removesuffix('.')}."
            raise UndecidedError(cause, _INTEGER_DEPTH_HINT) from None
        charge_work(_SYMBOL_COST * entry_count)
        assumptions = {"positive" if self.step.positivity_conditions == () else "real": True}
        return {
            sympy.Symbol(f"state {self._identifier}.{index}({count.symbol})", **assumptions): name
            for index, name in enumerate(self.list_step_names(self._get_state_depth(count)))
        }

    def _count_recurrence_steps(self, count: SymbolicDepth) -> int:
        """Return the steps to `count` from the state, which is one level before the symbol's."""
        return self.get_depth(0) // self.stride + count.offset + 1

    def _get_state_depth(self, count: SymbolicDepth) -> sympy.Expr:
        return self.get_unbounded_depth(count - self._count_recurrence_steps(count))

    def _compile_recurrence(self, count: SymbolicDepth, named_steps: bool) -> CompiledTensor:
        step_count = self._count_recurrence_steps(count)
        if step_count < 0:
            raise UndecidedError(f"A recurrence covers no depth less than {count.symbol} − 1.")
        state = [graph.make_symbol(symbol.name) for symbol in self.create_state_variables(count)]
        level = self._make_level(make_constant_vector(state))
        state_depth = self._get_state_depth(count)
        for index in range(step_count):
            previous_depth = state_depth + index * self.stride
            level = compile_expression(self.step, named_steps, level, previous_depth)
        return level


def list_symbolic_levels(root: TensorExpression) -> list[tuple[UnboundedIteration, SymbolicDepth]]:
    """Return the iteration and the count of each level at a symbolic depth that `root` reads."""
    levels = []
    for node in root.list_nodes():
        match node.operation:
            case LevelOp(UnboundedIteration() as iteration, SymbolicDepth() as count):
                levels.append((iteration, count))
    return levels


class _TailBoundsOperation(VectorOperation):
    """Bounds on every level from some depth on, without their gradients."""

    def __init__(self, coordinates: LocalCoordinates) -> None:
        self._coordinates = coordinates

    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        if not isinstance(interpreter, PerturbationInterpreter):
            raise UndecidedError("only bounds are known for the deep levels")
        return lambda: [
            DualBall(entry.ball) if isinstance(entry, DualBall) else entry
            for entry in self._coordinates.tail_bounds
        ]
