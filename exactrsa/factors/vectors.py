"""Lazy arithmetic on vectors of numbers, which any interpreter can evaluate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count, repeat
from operator import attrgetter
from typing import Any, Literal, final

from flint import fmpq

from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.rationals import NotRationalError
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import Node
from exactrsa.core.step_names import StepName
from exactrsa.core.traversal import sort_topologically
from exactrsa.factors.sparsity import charge_entry_scan, make_selector

type VectorKernel = Callable[..., Sequence[Any]]
type InterpreterMethod = Literal[
    "add",
    "mul",
    "inverse",
    "pow_int",
    "power",
    "exp",
    "log",
    "to_utility",
    "scale_utility",
    "from_utility",
]

# Python's own overhead, which is charged on top of the arithmetic.
ENTRY_COST = 0.05
_VECTOR_COST = 2
_CONSTANT_COST = 0.25
_NAMED_ENTRY_COST = 30

_VALUE_CACHE_SIZE = 4  # interpreters for each vector; a sweep has a new one at every point

_serials = count()
_has_unbound_input = attrgetter("has_unbound_input")


class UnboundInputError(Exception):
    """A vector was evaluated that depends on an input of a `StepProgram`."""


class VectorOperation(ABC):
    @abstractmethod
    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        """Return the function from the values of the inputs to those of the result."""

    def estimate_cost(self, interpreter: Interpreter[Any], size: int) -> float:
        """Return the cost of one call of the kernel, whose result has `size` entries."""
        return size * ENTRY_COST


class LazyVector:
    """An operation on other vectors, with its values cached for each interpreter."""

    __slots__ = ("operation", "inputs", "size", "serial", "has_unbound_input", "_values")

    def __init__(self, operation: VectorOperation, inputs: Sequence[LazyVector], size: int) -> None:
        self.operation, self.inputs, self.size = operation, inputs, size
        self.serial = next(_serials)
        self.has_unbound_input: bool = operation is _INPUT or any(map(_has_unbound_input, inputs))
        # None records a NotRationalError. An LRUCache would slow small models measurably.
        self._values: dict[Interpreter[Any], Sequence[Any] | None] = {}

    def evaluate_entries[T](self, interpreter: Interpreter[T]) -> Sequence[T]:
        if self.has_unbound_input:
            raise UnboundInputError
        if interpreter not in self._values:
            # Inputs go first, so that a deep graph is evaluated without deep recursion.
            for vector in sort_vectors([self], lambda other: interpreter not in other._values):
                vector._run_kernel(interpreter)
        values = self._values[interpreter]
        if values is None:
            raise NotRationalError
        return values

    def _run_kernel(self, interpreter: Interpreter[Any]) -> None:
        if len(self._values) >= _VALUE_CACHE_SIZE:
            del self._values[next(iter(self._values))]
        try:
            arguments = [vector.evaluate_entries(interpreter) for vector in self.inputs]
            charge_work(self.estimate_cost(interpreter))
            self._values[interpreter] = self.operation.build_kernel(interpreter)(*arguments)
        except NotRationalError:
            self._values[interpreter] = None
            raise

    def estimate_cost(self, interpreter: Interpreter[Any]) -> float:
        return _VECTOR_COST + self.operation.estimate_cost(interpreter, self.size)


def sort_vectors(
    roots: Iterable[LazyVector], is_included: Callable[[LazyVector], bool]
) -> list[LazyVector]:
    """Return the included vectors that `roots` depend on, with the roots, inputs first."""
    return sort_topologically(filter(is_included, roots), attrgetter("inputs"), is_included)


class _InputOperation(VectorOperation):
    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        raise UnboundInputError


_INPUT = _InputOperation()


def make_input_vector(size: int) -> LazyVector:
    """Return a placeholder for values that a `StepProgram` supplies."""
    return LazyVector(_INPUT, (), size)


def bind_inputs(
    roots: Sequence[LazyVector], bindings: Mapping[LazyVector, LazyVector]
) -> dict[LazyVector, LazyVector]:
    """Replace input vectors by `bindings`, and return the copy of each vector that changes."""
    copies = dict(bindings)
    for vector in sort_vectors(
        roots, lambda other: other.has_unbound_input and other not in bindings
    ):
        inputs = [copies.get(operand, operand) for operand in vector.inputs]
        copies[vector] = LazyVector(vector.operation, inputs, vector.size)
    return copies


class ConstantsOperation(VectorOperation):
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes

    def build_kernel[T](self, interpreter: Interpreter[T]) -> VectorKernel:
        def evaluate_nodes() -> Sequence[T]:
            memo: dict[Node, T] = {}
            for node in dict.fromkeys(self.nodes):
                interpreter.evaluate_expression(node, memo)
            return list(map(memo.__getitem__, self.nodes))

        return evaluate_nodes

    def estimate_cost(self, interpreter: Interpreter[Any], size: int) -> float:
        return size * _CONSTANT_COST


def make_constant_vector(nodes: Sequence[Node]) -> LazyVector:
    return LazyVector(ConstantsOperation(nodes), (), len(nodes))


@final
class _GatherOperation(VectorOperation):
    def __init__(self, indices: Sequence[int]) -> None:
        self.indices, self._select = indices, make_selector(indices)

    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        return self._select


def gather_entries(vector: LazyVector, indices: Sequence[int]) -> LazyVector:
    """Return the entries of `vector` at `indices`. Consecutive gathers are fused."""
    charge_entry_scan(len(indices))
    source, source_indices = _split_gather(vector)
    if source_indices is not None:
        indices = make_selector(indices)(source_indices)
    return LazyVector(_GatherOperation(indices), (source,), len(indices))


def _split_gather(vector: LazyVector) -> tuple[LazyVector, Sequence[int] | None]:
    """Return the source and the indices of a gather, or any other vector and None."""
    if type(vector.operation) is _GatherOperation:
        return vector.inputs[0], vector.operation.indices
    return vector, None


class _ConcatenateOperation(VectorOperation):
    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        return lambda *parts: list(chain.from_iterable(parts))


def concatenate_vectors(vectors: Sequence[LazyVector]) -> LazyVector:
    return LazyVector(_ConcatenateOperation(), vectors, sum(vector.size for vector in vectors))


@final
class _MapOperation(VectorOperation):
    """A method of the interpreter, applied elementwise."""

    def __init__(
        self, method: InterpreterMethod, is_broadcast: bool, parameters: tuple[int, ...]
    ) -> None:
        self.method, self._is_broadcast, self._parameters = method, is_broadcast, parameters

    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        apply = getattr(interpreter, self.method)
        if self._is_broadcast:
            return lambda values, scalar: list(map(apply, values, repeat(scalar[0])))
        parameters = list(map(repeat, self._parameters))
        return lambda *values: list(map(apply, *values, *parameters))

    def estimate_cost(self, interpreter: Interpreter[Any], size: int) -> float:
        match self.method:
            case "add" | "mul" | "inverse" | "scale_utility":
                cost = interpreter.operation_cost
            case "to_utility" | "from_utility":  # a power is one conversion each way
                cost = interpreter.power_cost / 2
            case _:
                cost = interpreter.power_cost
        return size * (ENTRY_COST + cost)


def map_entries(
    method: InterpreterMethod, vector: LazyVector, other: LazyVector | None = None, *parameters: int
) -> LazyVector:
    """Apply `method` to each entry of `vector` and of `other`, which is broadcast if of size 1."""
    source, indices = _split_gather(vector)
    is_uniform = other is None or other.size == 1
    if indices is not None and is_uniform and source.size < vector.size:
        # Compute repeated entries once. The entries that are not gathered may have no value.
        distinct = dict(zip(dict.fromkeys(indices), count()))
        results = map_entries(method, gather_entries(source, list(distinct)), other, *parameters)
        return gather_entries(results, list(map(distinct.__getitem__, indices)))
    if type(source.operation) is _MapOperation and source.operation.method == "from_utility":
        # Stay in the utility representation, to avoid an exponential followed by a logarithm.
        utility = source.inputs[0] if indices is None else gather_entries(source.inputs[0], indices)
        if method == "to_utility":
            return utility
        if method == "power":
            return map_entries("from_utility", map_entries("scale_utility", utility, other))
    inputs = (vector,) if other is None else (vector, other)
    is_broadcast = other is not None and is_uniform
    return LazyVector(_MapOperation(method, is_broadcast, parameters), inputs, vector.size)


class _NamingOperation(VectorOperation):
    def __init__(self, names: Sequence[StepName | None]) -> None:
        self._names = names

    def build_kernel(self, interpreter: Interpreter[Any]) -> VectorKernel:
        one = interpreter.from_rational(fmpq(1))
        return lambda values: [
            one if name is None else interpreter.attach_name(value, name)
            for value, name in zip(values, self._names)
        ]

    def estimate_cost(self, interpreter: Interpreter[Any], size: int) -> float:
        return size * _NAMED_ENTRY_COST


def name_entries(vector: LazyVector, names: Sequence[StepName | None]) -> LazyVector:
    """Make each entry a named step. An entry whose name is None is replaced by 1."""
    return LazyVector(_NamingOperation(names), (vector,), vector.size)
