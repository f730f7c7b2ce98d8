"""A step that is repeated. Once its sparsity pattern is stable, it is compiled to one program."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core.budget import charge_work, iterate_within_budget
from exactrsa.core.cache import LRUCache
from exactrsa.core.graph import ONE
from exactrsa.factors.compiler import CompiledTensor, compile_expression
from exactrsa.factors.guards import eliminate_premises
from exactrsa.factors.sparse_tensor import (
    SparseTensor,
    TensorProduct,
    combine_factors,
    compute_support,
    expand_product,
)
from exactrsa.factors.sparsity import SparsityPattern
from exactrsa.factors.symbolic_depth import RecursionDepth, SymbolicDepth
from exactrsa.factors.tensor_expression import SUBSTITUTION_CACHE_SIZE, TensorExpression
from exactrsa.factors.tensor_operations import FactoredTensor
from exactrsa.factors.vectors import (
    LazyVector,
    UnboundInputError,
    VectorKernel,
    VectorOperation,
    bind_inputs,
    make_input_vector,
    sort_vectors,
)
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain

type IterationState = Sequence[Sequence[Any]]  # the values of each vector of a level

_MAX_TRACED_LEVELS = 200  # a pattern that still changes after these is taken to be unstable

# Checkpoints are stored states from which a run can resume. Their memory is bounded.
_CHECKPOINT_CACHE_SIZE = 4  # interpreters
_MIN_CHECKPOINTS = 4
_MAX_CHECKPOINT_ENTRIES = 100_000
_VECTOR_OVERHEAD = 10  # the memory of an empty vector, in entries


class Iteration:
    """The levels that result from applying `step` repeatedly to `initial_level`.

    `recursion.unbounded_iteration` extends it to infinite and symbolic counts.
    """

    def __init__(self, initial_level: TensorExpression, step: TensorExpression) -> None:
        self.initial_level, self.step = initial_level, step
        self.stride = max(step.depth, 1)  # the depth that each step adds
        self._levels: dict[bool, list[CompiledTensor]] = {False: [], True: []}  # by `named_steps`
        self._program: StepProgram | None = None
        self._reads_values = False  # whether the step's pattern depends on the level's values
        self._substitutions = LRUCache(SUBSTITUTION_CACHE_SIZE)

    def __reduce__(self) -> tuple[Any, ...]:  # compiled levels hold closures
        return type(self), (self.initial_level, self.step)

    def get_depth(self, count: int) -> int:
        """Return the depth of the level after `count` steps."""
        return max(self.initial_level.depth, 0) + count * self.stride

    def get_unbounded_depth(self, count: float | SymbolicDepth) -> sympy.Expr:
        """Return the depth of the level after an infinite or symbolic `count` of steps."""
        if isinstance(count, SymbolicDepth):
            return self.get_depth(0) + self.stride * (count.symbol + count.offset)
        return sympy.oo

    def get_domain(self, count: RecursionDepth) -> Domain:
        return self.step.domain

    def substitute(self, binding: Binding) -> Iteration:
        if binding.active_symbols.isdisjoint(self.step.domain.symbols):
            return self

        def build_iteration() -> Iteration:
            return type(self)(self.initial_level.substitute(binding), self.step.substitute(binding))

        return self._substitutions.get_or_compute(binding.key, build_iteration)

    def compile_level(self, count: RecursionDepth, named_steps: bool = False) -> CompiledTensor:
        """Return the level after `count` steps."""
        assert isinstance(count, int)
        levels = self._levels[named_steps]
        if not levels:
            levels.append(compile_expression(self.initial_level, named_steps))
        if not named_steps:
            self._trace_levels(count)
            if self._program is not None and count >= len(levels):
                return self._program.build_level(count - self._program_start)
        task = f"reaching depth {self.get_depth(count):,}"
        for index in iterate_within_budget(range(len(levels), count + 1), task):
            previous_depth = self.get_depth(index - 1)
            levels.append(compile_expression(self.step, named_steps, levels[-1], previous_depth))
        return levels[count]

    def find_stable_level(self) -> int | None:
        """Return the first count from which every step is the same program, if one is found."""
        for count in range(1, _MAX_TRACED_LEVELS):
            if not self._is_tracing:
                break
            self.compile_level(count)
        return None if self._program is None else self._program_start

    @property
    def _is_tracing(self) -> bool:
        return self._program is None and not self._reads_values

    @property
    def _program_start(self) -> int:
        """The count of the program's input. Its first output is the last stored level."""
        return len(self._levels[False]) - 2

    def _trace_levels(self, count: int) -> None:
        levels = self._levels[False]
        while len(levels) <= count and self._is_tracing:
            try:
                levels.append(self._trace_step(levels[-1]))
            except UnboundInputError:
                self._reads_values = True

    def _trace_step(self, level: CompiledTensor) -> CompiledTensor:
        """Return the next level, and keep its program if it has the same shape as `level`."""
        state = _generalize_level(level.tensor)
        neg_inf_guards = eliminate_premises(level.tensor.neg_inf_guards)
        pos_inf_guards = eliminate_premises(level.tensor.pos_inf_guards)
        inputs = tuple(
            SparseTensor(pattern, None if vector is None else make_input_vector(pattern.size))
            for pattern, vector in state
        )
        terms = FactoredTensor.from_product(inputs).terms
        placeholder = FactoredTensor(terms, neg_inf_guards, pos_inf_guards)
        result = compile_expression(self.step, previous_level=level._replace(tensor=placeholder))
        program = StepProgram(inputs, result, [tensor.vector for tensor in state if tensor.vector])
        if program.outputs is not None and placeholder.has_same_infinities(result.tensor):
            self._program = program
        return program.build_level(1)


def _generalize_level(level: FactoredTensor) -> TensorProduct:
    """Return a level in the most general form of its kind, which the next level can also take.

    That is either one tensor with all the values, or a mask times a scale for each variable.
    """
    product = level.to_product()
    mask = expand_product([tensor for tensor in product if len(tensor.pattern.variables) > 1])
    if mask.vector is not None:
        return (expand_product(product),)
    scales = {
        tensor.pattern.variables: tensor for tensor in product if len(tensor.pattern.variables) < 2
    }
    for name in mask.pattern.axes:
        variables = frozenset([name])
        scale = scales.get(variables) or SparseTensor(mask.pattern.project_onto(variables))
        scales[variables] = SparseTensor(scale.pattern, scale.values)
    return combine_factors([mask], scales.values())


def _regroup_product(
    product: TensorProduct, patterns: Sequence[SparsityPattern]
) -> list[LazyVector] | None:
    """Return a vector on each of `patterns`, such that their product is `product`, or None."""
    groups: dict[SparsityPattern, list[SparseTensor]] = {pattern: [] for pattern in patterns}
    for tensor in product:
        if tensor.vector is None:
            continue
        covers = [pattern for pattern in patterns if pattern.variables >= tensor.pattern.variables]
        if not covers:
            return None
        groups[min(covers, key=lambda pattern: len(pattern.variables))].append(tensor)
    # A coordinate that a group lacks is outside the support, where any positive value will do.
    return [
        expand_product(groups[pattern]).fill_missing(pattern, ONE).values for pattern in patterns
    ]


class StepProgram:
    """The arithmetic from the vectors of one level to those of the next.

    `result` is the step applied to the placeholders `inputs`, which start as `initial_vectors`.
    `outputs` is None unless it has their patterns, so that it can be the input in turn.
    """

    def __init__(
        self, inputs: TensorProduct, result: CompiledTensor, initial_vectors: Sequence[LazyVector]
    ) -> None:
        self._inputs = [tensor.vector for tensor in inputs if tensor.vector]
        self._result, self._initial_vectors = result, initial_vectors
        self._checkpoints = LRUCache(_CHECKPOINT_CACHE_SIZE)
        self.outputs: list[LazyVector] | None = None
        product = result.tensor.to_product()
        old, new = compute_support(inputs), compute_support(product)
        if old.broadcast_to(new.axes).has_same_coordinates(new.broadcast_to(old.axes)):
            patterns = [tensor.pattern for tensor in inputs if tensor.vector]
            self.outputs = _regroup_product(product, patterns)

    def build_level(self, count: int) -> CompiledTensor:
        """Return the level after `count` steps. The last step stays lazy, vector by vector."""
        state = initial = self._initial_vectors
        if count > 1:
            state = [
                LazyVector(_IterateOperation(self, count - 1, index), initial, vector.size)
                for index, vector in enumerate(initial)
            ]
        result = self._result.tensor
        roots = [tensor.vector for term in result.terms for tensor in term.tensors if tensor.vector]
        copies = bind_inputs(roots, dict(zip(self._inputs, state)))

        def bind_product(product: TensorProduct) -> TensorProduct:
            return tuple(
                SparseTensor(pattern, None if vector is None else copies.get(vector, vector))
                for pattern, vector in product
            )

        terms = tuple(term.map_products(bind_product) for term in result.terms)
        return self._result._replace(tensor=result._replace(terms=terms))

    def build_step(
        self, interpreter: Interpreter[Any]
    ) -> Callable[[IterationState], IterationState]:
        """Return the function from one state to the next, as a straight-line program."""
        assert self.outputs is not None
        inputs = set(self._inputs)
        computed = sort_vectors(
            self.outputs, lambda vector: vector.has_unbound_input and vector not in inputs
        )
        used = dict.fromkeys(self.outputs + [*vector.inputs for vector in computed])
        constants = [vector for vector in used if not vector.has_unbound_input]
        slots = {vector: slot for slot, vector in enumerate(constants + self._inputs + computed)}
        instructions = [
            (vector.operation.build_kernel(interpreter), [slots[other] for other in vector.inputs])
            for vector in computed
        ]
        constant_values = [vector.evaluate_entries(interpreter) for vector in constants]
        output_slots = [slots[vector] for vector in self.outputs]
        cost = 1 + sum(vector.estimate_cost(interpreter) for vector in computed)

        def run_step(state: IterationState) -> IterationState:
            charge_work(cost)
            values = [*constant_values, *state]
            load = values.__getitem__
            for kernel, input_slots in instructions:
                values.append(kernel(*map(load, input_slots)))
            return list(map(load, output_slots))

        return run_step

    def compute_state(
        self, interpreter: Interpreter[Any], initial_state: IterationState, count: int
    ) -> IterationState:
        """Return the state after `count` steps, resuming from the nearest checkpoint."""
        checkpoints: dict[int, IterationState] = self._checkpoints.get_or_compute(
            interpreter, lambda: {0: initial_state}
        )
        if count in checkpoints:
            return checkpoints[count]
        state_size = sum(vector.size + _VECTOR_OVERHEAD for vector in self._inputs)
        capacity = _MIN_CHECKPOINTS + _MAX_CHECKPOINT_ENTRIES // state_size
        if len(checkpoints) > capacity:
            for index in sorted(checkpoints)[1:-1:2]:  # every other one
                del checkpoints[index]
        start = count - 1
        if start not in checkpoints:
            start = max(index for index in checkpoints if index < count)
        state, run_step = checkpoints[start], self.build_step(interpreter)
        spacing = 1 + count // capacity
        task = f"reaching depth {count + 1:,}"
        for index in iterate_within_budget(range(start + 1, count + 1), task):
            state = run_step(state)
            if index % spacing == 0 or index == count:
                checkpoints[index] = state
        return state


class _IterateOperation(VectorOperation):
    """The vector at `index` in the state that `program` reaches after `count` steps."""

    def __init__(self, program: StepProgram, count: int, index: int) -> None:
        self._program, self._count, self._index = program, count, index

    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        def compute_vector(*initial_state: Sequence[Any]) -> Sequence[Any]:
            return self._program.compute_state(interpreter, initial_state, self._count)[self._index]

        return compute_vector
