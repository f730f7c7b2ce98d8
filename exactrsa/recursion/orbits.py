"""The levels of an iteration as vectors of entries, and its step as a map on such vectors."""

from collections.abc import Callable, Sequence
from functools import cached_property

from flint import arb, ctx

from exactrsa.arithmetic.adaptive_precision import retry_with_precision
from exactrsa.arithmetic.balls import BallInterpreter, working_precision
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.arithmetic.symbolic import SYMBOLIC_INTERPRETER
from exactrsa.core.graph import Node
from exactrsa.errors import UndecidedError
from exactrsa.factors.compiler import CompiledTensor, compile_expression
from exactrsa.factors.iteration import Iteration, StepProgram
from exactrsa.factors.sparse_tensor import SparseTensor, expand_product
from exactrsa.factors.tensor_operations import FactoredTensor
from exactrsa.factors.vectors import LazyVector, UnboundInputError, make_input_vector

UNSTABLE_PATTERN_CAUSE = "which of its entries are zero depends on the level's values"

_BLOCK_LENGTH = 16  # levels at one precision, since each change of precision rebuilds the step
_MAX_BIT_LOSS = 20  # per level, in the first estimate; a retry raises the precision further
_BIT_LOSS_FACTOR, _BIT_LOSS_OFFSET = 1.05, 0.1  # a margin on the measured loss, to avoid retries
_EXACT_ACCURACY = 10**6  # bits, for a level without entries


def flatten_level(level: CompiledTensor, iteration: Iteration) -> SparseTensor:
    """Return the finite part of `level` as one tensor over all the variables of `iteration`."""
    expanded = expand_product(level.tensor.to_product())
    pattern = expanded.pattern.broadcast_to(iteration.step.axes)
    return SparseTensor(pattern, expanded.gather_values(pattern))


def _get_accuracy(level: Sequence[arb]) -> int:
    """Return the relative accuracy of the least accurate entry, in bits, or −1 if it has none."""
    return max(min((value.rel_accuracy_bits() for value in level), default=_EXACT_ACCURACY), -1)


class Orbit:
    """The levels from count `start` on, whose nonzero entries are exactly those of `pattern`."""

    def __init__(self, iteration: Iteration) -> None:
        start = iteration.find_stable_level()
        if start is None:
            raise UndecidedError(UNSTABLE_PATTERN_CAUSE)
        self.iteration, self.start, self.domain = iteration, start, iteration.step.domain
        self._start_level = iteration.compile_level(start)
        self.pattern = flatten_level(self._start_level, iteration).pattern
        self._program = self._compile_program()
        self._enclosures: dict[int, Sequence[arb]] = {}  # the last that were computed, by count

    def make_level(self, entries: SparseTensor) -> CompiledTensor:
        """Return a level with these finite `entries`, and the infinite entries of every level."""
        terms = FactoredTensor.from_product([entries]).terms
        return self._start_level._replace(tensor=self._start_level.tensor._replace(terms=terms))

    def build_vector(self, count: int) -> LazyVector:
        level = flatten_level(self.iteration.compile_level(count), self.iteration)
        return level.gather_values(self.pattern)

    def build_graphs(self, count: int) -> Sequence[Node]:
        return self.build_vector(count).evaluate_entries(SYMBOLIC_INTERPRETER)

    def build_step[T](
        self, interpreter: Interpreter[T], repetitions: int = 1
    ) -> Callable[[Sequence[T]], Sequence[T]]:
        """Return the function from a level to the one that is `repetitions` steps deeper."""
        run_program = self._program.build_step(interpreter)

        def run_steps(level: Sequence[T]) -> Sequence[T]:
            for _ in range(repetitions):
                (level,) = run_program([level])
            return level

        return run_steps

    def _compile_program(self) -> StepProgram:
        """Compile the step for a level whose entries are all independent inputs.

        The iteration's own program has factored inputs. If those cancel, as in a uniform level,
        it can exist for a step that reads values, such as an argmax.
        """
        placeholder = SparseTensor(self.pattern, make_input_vector(self.pattern.size))
        previous_level = self.make_level(placeholder)
        try:
            result = compile_expression(self.iteration.step, previous_level=previous_level)
        except UnboundInputError:
            raise UndecidedError(UNSTABLE_PATTERN_CAUSE) from None
        return StepProgram((placeholder,), result, ())

    def enclose_levels(self, counts: Sequence[int], bits: int) -> list[Sequence[arb]]:
        """Return the levels at `counts` as balls, with a relative accuracy of `bits`."""
        known = self._enclosures
        if not all(count in known and _get_accuracy(known[count]) >= bits for count in counts):
            precision = bits + int(self._bit_loss * (max(counts) + _BLOCK_LENGTH))
            known |= retry_with_precision(lambda: self._try_enclose(counts, bits), precision)
        return [known[count] for count in counts]

    def _try_enclose(self, counts: Sequence[int], bits: int) -> dict[int, Sequence[arb]] | None:
        """Return the levels by count, or None if the working precision is too low.

        Each step loses accuracy, so the precision falls linearly to what later steps still need.
        """
        deepest = max(counts)
        bits_per_level = (ctx.prec - bits) / (deepest + _BLOCK_LENGTH)
        level = self.build_vector(self.start).evaluate_entries(BallInterpreter(ctx.prec))
        levels = {self.start: level}
        for block_start in range(self.start, deepest, _BLOCK_LENGTH):
            extra_bits = int(bits_per_level * (deepest + _BLOCK_LENGTH - block_start))
            with working_precision(bits + extra_bits):
                step = self.build_step(BallInterpreter(ctx.prec))
                for count in range(block_start + 1, min(block_start + _BLOCK_LENGTH, deepest) + 1):
                    level = step(level)
                    if count in counts:
                        levels[count] = level
            if _get_accuracy(level) < bits:
                return None
        return {count: levels[count] for count in counts} if _get_accuracy(level) >= bits else None

    @cached_property
    def _bit_loss(self) -> float:
        """An estimate of the bits of accuracy that one step loses, from half a block of steps."""
        bits, step_count = _MAX_BIT_LOSS * _BLOCK_LENGTH, _BLOCK_LENGTH // 2
        with working_precision(bits):
            first = self.build_vector(self.start).evaluate_entries(BallInterpreter(bits))
            run_steps = self.build_step(BallInterpreter(bits), step_count)
            middle = run_steps(first)
            last = run_steps(middle)
        loss = max(_get_accuracy(middle) - _get_accuracy(last), 0) / step_count
        return min(loss * _BIT_LOSS_FACTOR + _BIT_LOSS_OFFSET, _MAX_BIT_LOSS)
