"""Recorded steps, compiled to a few array operations.

Independent steps of one kind form one operation, so a thousand contexts need no more operations
than one context. Arrays have a row for each step and a column for each point.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy
from flint import arb, ctx

from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.core.budget import charge_work
from exactrsa.core.cache import LRUCache
from exactrsa.core.graph import ConstantNode, SymbolNode
from exactrsa.fitting.arrays.operations import Array, apply_operation, compute_partials
from exactrsa.fitting.arrays.recording import TapeRecorder

_PARAMETER_LEVEL = 1 << 40  # above any constant step's level, so that those are sorted first
_MAX_UNPADDED_ARITY = 4  # longer sums are padded to a power of 2, so that few arities occur
_BATCH_FLOAT_COUNT = 200_000  # floats in one batch, so that it fits in the processor's cache
_MIN_BATCH_WIDTH = 8  # points: NumPy is slow along a shorter last axis, unless its length is 1
_ROUNDING_ERROR = 3 * 2.0**-53  # relative, of one step, with a margin for correlated errors
_MAX_BALL_RADIUS = 2.0**-60  # relative to 1 + |value|: such a ball determines its float
_INITIAL_BITS, _MAX_BITS = 128, 2048  # the range of precisions that balls are evaluated at
_BITS_PER_DEPTH = 256  # added to _MAX_BITS, since each level of a recursion widens the balls
_CACHED_PRECISION_COUNT = 8  # enough for every doubling from _INITIAL_BITS at a usual depth
_OPERATION_COST, _FLOAT_COST = 8, 0.01

convert_to_balls = numpy.frompyfunc(arb, 1, 1)


class TapeOperation(NamedTuple):
    name: str
    arguments: Array  # row indices, with the shape (arity, number of results)
    rows: slice  # of the results


def _list_live_steps(steps: list[Any], results: Sequence[int]) -> list[int]:
    """Return the indices of the steps that `results` depend on."""
    is_live = bytearray(len(steps))
    for result in results:
        is_live[result] = True
    for index in reversed(range(len(steps))):
        if is_live[index] and type(steps[index]) is tuple:
            for argument in steps[index][1:]:
                is_live[argument] = True
    return [index for index, flag in enumerate(is_live) if flag]


class Tape:
    """The rows are the parameters, the paddings 0 and −∞, the constants, and then the steps.

    Attributes
    ----------
    names : the parameters, in the order of their rows.
    used_parameters : {name: step index} for each parameter that the results depend on.
    result_rows : the row of each result.
    varying_operations : the operations that depend on a parameter, in evaluation order.
    first_varying_row : the first row that they compute.
    """

    def __init__(
        self,
        recorder: TapeRecorder,
        results: Sequence[int],
        extra_names: Collection[str] = (),
        depth: int = 0,
    ) -> None:
        """`extra_names` are parameters that get a row even if no result depends on them.

        `depth` is that of the recursion, which bounds the precision worth trying.
        """
        steps = list(recorder.steps)
        charge_work(2 * len(steps))
        self._depth = depth
        self.used_parameters: dict[str, int] = {}
        constant_steps, groups = self._group_steps(steps, results)
        self._constants: list[ConstantNode] = [steps[index] for index in constant_steps]
        included = {*self.used_parameters, *extra_names}
        self.names = [name for name in recorder.domain.box if name in included]

        zero_step, minus_infinity_step, unused_step = range(len(steps), len(steps) + 3)
        parameter_steps = [self.used_parameters.get(name, unused_step) for name in self.names]
        leaf_steps = [*parameter_steps, zero_step, minus_infinity_step, *constant_steps]
        self.row_count = len(leaf_steps)
        row_by_step = numpy.zeros(unused_step + 1, int)
        row_by_step[leaf_steps] = range(self.row_count)

        self._constant_operations: list[TapeOperation] = []
        self.varying_operations: list[TapeOperation] = []
        for (level, name, arity), members in sorted(groups.items()):
            arguments = [steps[index][1:] for index in members]
            if arity > _MAX_UNPADDED_ARITY:
                padding = (minus_infinity_step if name == "logsumexp" else zero_step,) * arity
                arguments = [(each + padding)[:arity] for each in arguments]
            rows = slice(self.row_count, self.row_count + len(members))
            row_by_step[members] = range(rows.start, rows.stop)
            self.row_count = rows.stop
            operation = TapeOperation(name, row_by_step[numpy.array(arguments).T].copy(), rows)
            if level > _PARAMETER_LEVEL:
                self.varying_operations.append(operation)
            else:
                self._constant_operations.append(operation)

        varying = self.varying_operations
        self.result_rows = row_by_step[list(results)]
        self.first_varying_row = varying[0].rows.start if varying else self.row_count
        self.has_kinks = any(operation.name == "abs" for operation in varying)
        self._constant_balls = LRUCache(_CACHED_PRECISION_COUNT)

    def _group_steps(
        self, steps: list[Any], results: Sequence[int]
    ) -> tuple[list[int], dict[tuple[int, str, int], list[int]]]:
        """Return the constant steps and {(level, name, arity): steps}; fill `used_parameters`."""
        levels = [0] * len(steps)
        constant_steps, groups = [], defaultdict(list)
        for index in _list_live_steps(steps, results):
            step = steps[index]
            if type(step) is tuple:
                levels[index] = level = 1 + max(map(levels.__getitem__, step[1:]))
                arity = len(step) - 1
                if arity > _MAX_UNPADDED_ARITY:
                    arity = 1 << (arity - 1).bit_length()
                groups[level, step[0], arity].append(index)
            elif isinstance(step, SymbolNode):
                levels[index] = _PARAMETER_LEVEL
                self.used_parameters[step.name] = index
            else:
                constant_steps.append(index)
        return constant_steps, groups

    def _evaluate_constant_rows(self, constants: list[Any], parse: Callable[[str], Any]) -> Array:
        """Return one column of the rows before `first_varying_row`, with 0 for each parameter."""
        zero = parse("0")
        leaves = [zero] * len(self.names) + [zero, parse("-inf"), *constants]
        values = numpy.array(leaves + [zero] * (self.first_varying_row - len(leaves)))
        with numpy.errstate(all="ignore"):
            for name, arguments, rows in self._constant_operations:
                values[rows] = apply_operation(name, values[arguments])
        return values[:, None]

    @cached_property
    def constant_floats(self) -> Array:
        """One column of the rows before `first_varying_row`."""
        ratios = [int(node.value.p) / int(node.value.q) for node in self._constants]
        return self._evaluate_constant_rows(ratios, float)

    def _compute_constant_balls(self) -> Array:
        return self._evaluate_constant_rows([arb(node.value) for node in self._constants], arb)

    def split_batches(self, point_count: int) -> Iterator[slice]:
        """Split some points into batches that fit in the processor's cache."""
        width = _BATCH_FLOAT_COUNT // self.row_count
        if width < _MIN_BATCH_WIDTH:
            width = 1
        return (slice(start, start + width) for start in range(0, point_count, width))

    def _charge_pass(self, inputs: Array) -> None:
        """Charge for one forward or reverse pass over the tape."""
        entry_cost = _FLOAT_COST
        if inputs.dtype == object:
            entry_cost = 3 * BallInterpreter(ctx.prec).operation_cost + 0.5
        overhead = _OPERATION_COST * (4 + len(self.varying_operations))
        charge_work(overhead + entry_cost * self.row_count * inputs.shape[1])

    def evaluate_rows(self, inputs: Array, module: ModuleType = numpy) -> Array:
        """Return every row, given a row of floats or balls for each parameter."""
        self._charge_pass(inputs)
        if inputs.dtype == object:
            constants = self._constant_balls.get_or_compute(ctx.prec, self._compute_constant_balls)
        else:
            constants = self.constant_floats
        values = module.empty((self.row_count, inputs.shape[1]), inputs.dtype)
        values = _set_rows(values, slice(self.first_varying_row), constants)
        values = _set_rows(values, slice(len(inputs)), inputs)
        for name, arguments, rows in self.varying_operations:
            results = apply_operation(name, values.take(arguments, 0), module)
            values = _set_rows(values, rows, results)
        return values

    def evaluate_results(self, inputs: Array, module: ModuleType = numpy) -> Array:
        """Return a row for each result, given a row for each parameter."""
        return self.evaluate_rows(inputs, module)[self.result_rows]

    def compute_gradient(self, values: Array, weights: Any = 1) -> tuple[Array, Array]:
        """Return the gradient of a weighted sum of the results, by reverse-mode differentiation.

        `values` is from `evaluate_rows`. Also return a first-order estimate of the sum's rounding
        error, which is 0 for balls.
        """
        self._charge_pass(values)
        adjoints, width = numpy.zeros_like(values), values.shape[1]
        numpy.add.at(adjoints, self.result_rows, weights)
        flat_adjoints, columns = adjoints.reshape(-1), numpy.arange(width)
        for name, arguments, rows in reversed(self.varying_operations):
            increments = numpy.empty((*arguments.shape, width), values.dtype)
            if name == "sum":
                increments[...] = adjoints[rows]
            else:
                partials = compute_partials(name, values.take(arguments, 0), values[rows])
                numpy.multiply(partials, adjoints[rows], out=increments)
            indices = arguments if width == 1 else arguments[..., None] * width + columns
            numpy.add.at(flat_adjoints, indices.reshape(-1), increments.reshape(-1))
        input_rows, step_rows = slice(len(self.names)), slice(self.first_varying_row, None)
        if values.dtype == object:
            return adjoints[input_rows], 0
        sensitivities = (adjoints[rows] * values[rows] for rows in (input_rows, step_rows))
        squares = sum((each * each).sum(0) for each in sensitivities)
        return adjoints[input_rows], numpy.sqrt(squares) * _ROUNDING_ERROR

    def evaluate_adaptively(self, enclose: Callable[[Array], Array], point_count: int) -> Array:
        """Return floats for the balls of `enclose`, which maps point indices to columns.

        Each point's precision doubles until its balls are narrow. If they never are, it is NaN.
        """
        pending, bits, results = numpy.arange(point_count), _INITIAL_BITS, None
        while len(pending) and bits <= _MAX_BITS + _BITS_PER_DEPTH * self._depth:
            with working_precision(bits), numpy.errstate(all="ignore"):
                floats = _round_balls(enclose(pending)).astype(float)
            if results is None:
                results = floats
            results[:, pending] = floats
            pending = pending[numpy.isnan(floats).any(0)]
            bits *= 2
        return results


def _round_ball(value: arb | int) -> float:
    ball = arb(value)
    return float(ball) if ball.rad() < _MAX_BALL_RADIUS * (1 + abs(ball)) else numpy.nan


_round_balls = numpy.frompyfunc(_round_ball, 1, 1)


def _set_rows(values: Array, rows: slice, new_values: Array) -> Array:
    if type(values) is not numpy.ndarray:  # JAX's arrays are immutable
        return values.at[rows].set(new_values)
    values[rows] = new_values
    return values
