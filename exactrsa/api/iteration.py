"""`iterate`, which makes a function of the depth by repeating a step."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple, NoReturn, cast

import sympy

from exactrsa.api.argument_types import LatexSymbols
from exactrsa.api.constructors import limit_construction_work
from exactrsa.api.factors import Factor, replace_expression
from exactrsa.api.side_effects import StateSnapshot
from exactrsa.core.budget import charge_work, iterate_within_budget
from exactrsa.core.labels import format_value
from exactrsa.errors import Error, ModelError, UndecidedError
from exactrsa.factors.operations import LevelOp, PreviousLevelOp
from exactrsa.factors.symbolic_depth import RecursionDepth, SymbolicDepth, parse_depth
from exactrsa.factors.tensor_expression import TensorExpression, UntraceableStep
from exactrsa.printing.factor_equations import format_equations_html, format_equations_latex
from exactrsa.printing.latex_environments import DEFAULT_WIDTH_EM
from exactrsa.recursion.depth_family import DepthFamily
from exactrsa.recursion.unbounded_iteration import UnboundedIteration

_TRACED_LEVEL_COUNT = 3  # the first levels may differ in variables or signs from all later ones
_STEP_CALL_COST = 1000


class _Trace(NamedTuple):
    """A step as a formula: applied to `placeholder`, it returned `result`."""

    placeholder: Factor
    result: Factor
    iteration: UnboundedIteration


class Levels[Level]:
    """A function of the depth. Made by `iterate`.

    The step is traced, by calling it on a placeholder, so that one formula gives every level. An
    untraceable step is called for each level instead. Tracing makes calls that a loop would not,
    so unless `is_pure` is set, the step is checked for state that affects its results.
    """

    def __init__(self, first: Level, step: Callable[[Level], Level], is_pure: bool = False) -> None:
        self._step: Callable[[Any], Any] | None = step  # None once the trace replaces it
        self._is_pure = is_pure
        self._levels = [first]  # those that precede the trace
        self._trace: _Trace | None = None
        self._verified_call_count = 0
        self._state_symptom: str | None = None  # once set, the step is never called again
        self._try_tracing()

    def __call__(self, depth: int | float | sympy.Expr) -> Level:
        """Return `first` at depth 0, and at any other depth, `step` of the previous level.

        Parameters
        ----------
        depth : int, sympy.oo or integer symbol
        """
        parsed_depth = parse_depth(depth, 0, "A depth")
        with limit_construction_work("The iteration"):
            level = self._get_level(parsed_depth)
            if not isinstance(parsed_depth, SymbolicDepth):
                return level
            family = DepthFamily(self._get_expression, parsed_depth, 0)
            return cast(Level, replace_expression(cast(Factor, level), family.build_expression()))

    def latex(
        self,
        *,
        label: str | None = None,
        legend: bool = True,
        symbols: LatexSymbols | None = None,
        width: float = DEFAULT_WIDTH_EM,
    ) -> str:
        """Return the equations of the first level and of the step, as `Model.latex` does."""
        return format_equations_latex(
            self._build_definition(), label, legend, symbols, width, is_depth_unbounded=True
        )

    def __repr__(self) -> str:
        return "<Levels: call it with a depth>"

    def _repr_html_(self) -> str | None:
        if self._step is not None:  # no one formula is known to give every level
            return None
        return format_equations_html(self._build_definition())

    def _build_definition(self) -> TensorExpression:
        with limit_construction_work("The iteration"):
            return self._get_expression(inf)

    def _get_expression(self, depth: RecursionDepth) -> TensorExpression:
        return cast(Factor, self._get_level(depth))._view.expression

    def _get_level(self, depth: RecursionDepth) -> Level:
        self._extend_levels(depth if isinstance(depth, int) else _TRACED_LEVEL_COUNT)
        if isinstance(depth, int) and depth < len(self._levels):
            return self._levels[depth]
        if self._trace is None:
            raise UndecidedError(
                "The step of iterate() is not a formula in the previous level: it reads values, "
                "uses an iterator, changes the variables, or does not use that level.",
                "Use an integer depth, or write the step with factor operations alone.",
            )
        step_count = depth - (len(self._levels) - 1)
        if self._step is not None:
            if not isinstance(step_count, int):
                raise ModelError(
                    "The step of iterate() changes a variable or an object outside itself, so it "
                    "keeps some state, and no one formula is known to give every level.",
                    "Use an integer depth, or remove that side effect from the step.",
                )
            self._verify_calls(self._trace, step_count)
        iteration = self._trace.iteration
        expression = TensorExpression(LevelOp(iteration, step_count), (), iteration.step.axes)
        return cast(Level, replace_expression(self._trace.result, expression))

    def _extend_levels(self, depth: int) -> None:
        """Call the step for each level up to `depth`, unless it is or becomes traced."""
        missing_depths = range(len(self._levels), depth + 1)
        for _ in iterate_within_budget(missing_depths, f"reaching depth {depth:,}"):
            if self._trace is not None:
                return
            charge_work(_STEP_CALL_COST)
            level = self._get_step()(self._levels[-1])
            if level is None:
                raise ModelError(
                    "The step of iterate() returned None. Make it return the next level."
                )
            self._levels.append(level)
            if len(self._levels) <= _TRACED_LEVEL_COUNT:
                self._try_tracing()

    def _try_tracing(self) -> None:
        """Set `_trace`, if one formula gives every level after the last of `_levels`."""
        first, step = self._levels[-1], self._get_step()
        if not isinstance(first, Factor) or first._view.expression.previous_level is not None:
            return  # a level that depends on a placeholder is inside an outer step's trace
        if self._is_pure:
            self._trace = _trace_step(step, first)
            if self._trace is not None:
                self._step = None
            return
        snapshot = StateSnapshot(step)
        if snapshot.has_hidden_state:
            return
        self._trace = _trace_step(step, first)
        if self._trace is None:
            if snapshot.has_changed():
                self._reject_step("changes a variable or an object outside itself")
            return
        # The first call may fill a cache. If the second changes nothing, later calls repeat it.
        self._verified_call_count = 1
        snapshot = StateSnapshot(step)
        self._verify_calls(self._trace, 2)
        if not snapshot.has_hidden_state and not snapshot.has_changed():
            self._step = None  # which also lets the levels of a lambda be pickled

    def _verify_calls(self, trace: _Trace, call_count: int) -> None:
        """Check that each of the first `call_count` calls of the step returns the traced result."""
        calls = range(self._verified_call_count + 1, call_count + 1)
        symptom = "gives different results for the same level"
        for call in iterate_within_budget(calls, f"checking {call_count:,} calls of the step"):
            charge_work(_STEP_CALL_COST)
            step = self._get_step()
            self._state_symptom = symptom  # a call that raises may have changed the state too
            if not _reproduces_trace(step, trace):
                self._reject_step(symptom)
            self._state_symptom = None
            self._verified_call_count = call

    def _get_step(self) -> Callable[[Any], Any]:
        if self._state_symptom is not None:
            self._reject_step(self._state_symptom)
        assert self._step is not None
        return self._step

    def _reject_step(self, symptom: str) -> NoReturn:
        self._state_symptom = symptom
        raise ModelError(
            f"The step of iterate() {symptom}, so it keeps some state.",
            "For agents that change with the depth, apply them in a loop of your own.",
        )


def _trace_step(step: Callable[[Factor], object], first: Factor) -> _Trace | None:
    """Return `step` as a formula that applies to `first` and to all its successors, if it is."""
    initial = first._view.expression
    previous = TensorExpression(PreviousLevelOp(initial), (), initial.axes)
    placeholder = replace_expression(first, previous)
    try:
        result = step(placeholder)
        if not isinstance(result, Factor):
            return None
        expression = result._view.expression
    except UntraceableStep, Error:  # a real error is raised again by the call on the real level
        return None
    if not expression.is_valid_step_from(previous):
        return None
    return _Trace(placeholder, result, UnboundedIteration(initial, expression))


def _reproduces_trace(step: Callable[[Factor], object], trace: _Trace) -> bool:
    # As in a loop, each call gets a new object, because a step may count its distinct arguments.
    placeholder = replace_expression(trace.placeholder, trace.placeholder._view.expression)
    try:
        result = step(placeholder)
    except UntraceableStep:
        return False
    expected = trace.result._view.expression
    return isinstance(result, Factor) and result._view.expression.is_structurally_equal(expected)


def iterate[Level](first: Level, step: Callable[[Level], Level]) -> Levels[Level]:
    """Return a function of the depth: `first` at 0, and then `step` of the previous level.

    Parameters
    ----------
    first : Factor, Table or any other object
        The level at depth 0.
    step : function of a level
        It must depend on nothing but its argument, since it is compiled once for all levels.
        If each call changes state that it might read, only integer depths are available.

    Examples
    --------
    >>> from exactrsa import factor
    >>> truth = factor({"some": ["few", "every"], "all": ["every"]}, "utterance", "meaning")
    >>> def step(listener):
    ...     return listener.normalize("utterance").normalize("meaning")
    >>> listener = iterate(truth.normalize("meaning"), step)
    >>> listener(2).p("few", given="some").expr()
    5/6
    """
    if not callable(step):
        raise ModelError(
            f"In iterate(), step must be a function of the previous level, not "
            f"{format_value(step)}."
        )
    return Levels(first, step)
