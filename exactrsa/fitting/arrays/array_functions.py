"""Quantities and tables as functions of arrays."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import product
from math import inf, nan
from types import ModuleType
from typing import Any

import sympy

from exactrsa.api.factors import Factor
from exactrsa.api.quantity import Quantity, convert_to_computation
from exactrsa.core.budget import NUMERIC_WORK_LIMIT, charge_work, limit_public_call
from exactrsa.core.graph import ZERO, Node
from exactrsa.core.labels import format_label_list, format_value, read_unique_labels
from exactrsa.core.value_reader import ParsedExpression
from exactrsa.errors import ErrorHint, ModelError, UndefinedError
from exactrsa.fitting.arrays.optional_imports import import_numeric_module
from exactrsa.fitting.arrays.recording import TapeRecorder
from exactrsa.solver.cases.faces import ClosedEnd, iterate_closed_ends
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.extended_reals import InfiniteValueError
lazy from exactrsa.fitting.arrays.tape import Tape

LAMBDIFY_WORK_LIMIT = 4 * NUMERIC_WORK_LIMIT  # a table has many entries to record
_ENTRY_COST = 60
_CONSTRAINT_TOLERANCE = 1e-15  # a constraint this far below 0 is met, up to rounding error
_JUMP_TOLERANCE = 1e-13  # relative; a smaller difference at a closed end is rounding error


def _read_parameter_names(parameters: Any, domain: Domain) -> list[str]:
    """Return the arguments' names. An unused symbol is allowed, such as α in a literal listener."""
    if isinstance(parameters, str | sympy.Symbol):
        parameters = [parameters]
    names = [
        each.name if isinstance(each, sympy.Symbol) else domain.resolve_name(each)
        for each in read_unique_labels(parameters, "The parameters")
    ]
    if isinstance(parameters, set | frozenset):
        raise ModelError(
            "lambdify() got a set as `parameters`, which has no order for the arguments. "
            "Give a list."
        )
    missing = [name for name in domain.symbols if name not in names]
    if missing:
        raise ModelError(
            f"The argument of lambdify() also depends on {format_label_list(missing)}. "
            "Add them to `parameters`.",
            ErrorHint.SUBSTITUTE,
        )
    return list(read_unique_labels(names, "the parameters"))


def _record_entries(factor: Factor, recorder: TapeRecorder) -> tuple[list[int], list[float]]:
    """Return each entry's step, and an offset to add: 0, or ±inf or NaN if it is not finite."""
    steps, offsets = [], []
    given_count, row_labels = len(factor._view.given_variables), set(factor._view.list_row_labels())
    zero_step = recorder.record_computation(Computation(ZERO, recorder.domain))
    for labels in product(*factor.variables.values()):
        charge_work(_ENTRY_COST)
        given, outcome = labels[:given_count], labels[given_count:]
        step, offset = zero_step, nan
        try:
            if given in row_labels:
                step = recorder.record_computation(factor._view.build_cell_entry(given, outcome))
                offset = 0
        except UndefinedError as error:
            offset = error.sign * inf if isinstance(error, InfiniteValueError) else nan
        steps.append(step)
        offsets.append(offset)
    return steps, offsets


class ArrayFunction:
    """The function that `lambdify` returns.

    It evaluates separately each closed end on which every node in `strict` is positive.
    """

    def __init__(
        self,
        parameters: Any,
        target: Computation | Factor,
        module_name: str,
        strict: Sequence[Node] = (),
    ) -> None:
        domain = target._view.domain if isinstance(target, Factor) else target.domain
        self._names, self._module_name = _read_parameter_names(parameters, domain), module_name
        recorder = TapeRecorder(domain)
        if isinstance(target, Factor):
            self._shape = tuple(map(len, target.variables.values()))
            steps, self._offsets = _record_entries(target, recorder)
            sensitive_names = _find_sensitive_symbols(target)
        else:
            self._shape = ()
            steps, self._offsets = [recorder.record_computation(target)], [0.0]
            sensitive_names = target.find_sensitive_symbols()
        self._tape = Tape(recorder, steps + recorder.record_constraints())
        self._input_indices = list(map(self._names.index, self._tape.names))
        self._ranges = [tuple(map(float, domain.box.get(n, (-inf, inf)))) for n in self._names]
        self._closed_ends: list[_EndFunction] = []
        for end in iterate_closed_ends(domain, strict, sensitive_names):
            self._closed_ends.append(_EndFunction(self._names, target, module_name, end, strict))
            strict = [*strict, end.offset * end.offset]  # the first end that applies is used

    def __call__(self, *values: Any, **named: Any) -> Any:
        module = import_numeric_module(self._module_name)
        arguments = self._read_arguments(module, values, named)
        return self._evaluate(module.broadcast_arrays(*arguments))[()]

    def _evaluate(self, arrays: Sequence[Any]) -> Any:
        """Return the values for one array per parameter, all of the same shape."""
        interior_values = values = self._evaluate_interior(arrays)
        for end in reversed(self._closed_ends):
            values = end.replace_values(arrays, interior_values, values)
        return values

    def _evaluate_interior(self, arrays: Sequence[Any]) -> Any:
        module, numpy = map(import_numeric_module, (self._module_name, "numpy"))
        if arrays:
            point_shape = arrays[0].shape
            inputs = module.stack([array.reshape(-1) for array in arrays])
        else:
            point_shape, inputs = (), module.zeros((0, 1))
        tape, tape_inputs = self._tape, inputs[numpy.array(self._input_indices, int)]
        point_count = max(inputs.shape[1], 1)  # an empty array still needs one batch
        batches = tape.split_batches(point_count) if module is numpy else [slice(None)]
        with numpy.errstate(all="ignore"):
            outputs = [tape.evaluate_results(tape_inputs[:, batch], module) for batch in batches]
            results, slacks = module.split(module.concatenate(outputs, 1), [len(self._offsets)])
        low, high = numpy.reshape(self._ranges, (-1, 2)).T[..., None]
        is_in_range = ((inputs >= low) & (inputs <= high)).all(0)
        is_feasible = (slacks >= -_CONSTRAINT_TOLERANCE).all(0)
        results = module.where(is_in_range & is_feasible, results, nan)
        return (results.T + numpy.array(self._offsets)).reshape(point_shape + self._shape)

    def _read_arguments(
        self, module: ModuleType, values: Sequence[Any], named: dict[str, Any]
    ) -> list[Any]:
        remaining_names = self._names[len(values) :]
        if len(values) > len(self._names) or named.keys() != set(remaining_names):
            raise ModelError(
                f"Give one value or array for each of {format_label_list(self._names)}."
            )
        arguments = [*values, *(named[name] for name in remaining_names)]
        try:
            return [module.asarray(argument, float) for argument in arguments]
        except TypeError, ValueError:
            raise ModelError(
                "Each argument of a function from lambdify() must be a number or an array of them.",
                "For JAX's arrays, pass module=jax.numpy to lambdify.",
            ) from None

    def __repr__(self) -> str:
        return f"<function of {', '.join(self._names) or 'nothing'}, in {self._module_name}>"


class _EndFunction:
    """The values at one closed end, from the model with that end substituted."""

    def __init__(
        self,
        names: list[str],
        target: Computation | Factor,
        module_name: str,
        end: ClosedEnd,
        strict: Sequence[Node],
    ) -> None:
        self._target, self._module_name, self._end = target, module_name, end
        self._parameters = list(map(sympy.Symbol, names))
        self._strict = list(map(end.binding, strict))
        self._index = names.index(end.name)
        symbols = {name: sympy.Symbol(name, real=True) for name in end.value.symbols}
        position = Computation(end.value, Domain(symbols))
        self._position = ArrayFunction(self._parameters, position, module_name)
        if module_name != "numpy":  # a traced call cannot tell which ends its points are on
            self._function  # noqa: B018

    @cached_property
    def _function(self) -> ArrayFunction | None:
        """None if the model has no value at this end."""
        binding = self._end.binding
        with _limit_lambdify_work(), suppress(ModelError, UndefinedError):
            restricted: Computation | Factor
            if isinstance(self._target, Factor):
                values = {
                    name: ParsedExpression(node, binding.symbols)
                    for name, node in binding.values.items()
                }
                restricted = self._target.subs(values)
            else:
                restricted = self._target.substitute(binding)
            return ArrayFunction(self._parameters, restricted, self._module_name, self._strict)
        return None

    def replace_values(self, arrays: Sequence[Any], interior_values: Any, other_values: Any) -> Any:
        """Return `other_values`, with this end's values at the points that lie on it."""
        module = import_numeric_module(self._module_name)
        is_on_end = arrays[self._index] == self._position._evaluate(arrays)
        if self._module_name == "numpy" and not is_on_end.any():
            return other_values
        if self._function is None:
            return other_values
        values = self._function._evaluate(arrays)
        # Where there is no jump, the interior's values also carry the one-sided gradient.
        is_continuous = module.isclose(interior_values, values, rtol=_JUMP_TOLERANCE, atol=0)
        values = module.where(is_continuous, interior_values, values)
        table_axes = (1,) * (values.ndim - is_on_end.ndim)
        return module.where(is_on_end.reshape(is_on_end.shape + table_axes), values, other_values)


def _find_sensitive_symbols(factor: Factor) -> frozenset[str]:
    """Return the parameters at whose closed ends an entry may jump."""
    domain = factor._view.domain
    if factor._view.deferred_limits or not domain.closed_symbols:
        return domain.closed_symbols
    return domain.find_coupled_symbols(factor._view.conditional.sensitive_symbols)


def _limit_lambdify_work() -> AbstractContextManager[None]:
    return limit_public_call(
        LAMBDIFY_WORK_LIMIT, "The function", "Use less depth.", ErrorHint.ONE_ENTRY
    )


def lambdify(
    parameters: sympy.Symbol | str | Iterable[sympy.Symbol | str],
    thing: Quantity | Factor | sympy.Expr,
    module: ModuleType | str | None = None,
) -> Callable[..., Any]:
    """Return a quantity or a table as a function of arrays, which broadcast.

    The floats are not proved. They are NaN outside the parameters' ranges, and for entries that
    are undefined.

    Parameters
    ----------
    parameters : symbol, name, or list of them
        The function's arguments, in order.
    thing : Quantity, Table or Factor
        A table or a factor adds an axis for each of its `variables`.
    module : numpy or jax.numpy, optional
        NumPy by default. With jax.numpy the function can be differentiated and compiled.

    Examples
    --------
    >>> from exactrsa import Model, positive
    >>> alpha = positive("alpha")
    >>> model = Model({"some": ["few", "every"], "all": ["every"]}, alpha=alpha)
    >>> lambdify(alpha, model.listener(1).p("few", given="some"))([1, 3])
    array([0.75, 0.9 ])
    """
    numpy = import_numeric_module("numpy")
    module_name = getattr(numpy if module is None else module, "__name__", module)
    if not isinstance(module_name, str) or module_name not in ("numpy", "jax.numpy"):
        raise ModelError(
            f"lambdify() got module={format_value(module_name)}. Give numpy or jax.numpy."
        )
    with _limit_lambdify_work():
        return ArrayFunction(parameters, _read_target(thing), module_name)


def _read_target(value: object) -> Computation | Factor:
    if isinstance(value, Factor):
        return value
    computation = None if isinstance(value, str) else convert_to_computation(value)
    if computation is None:
        raise ModelError(
            f"lambdify() takes a quantity, a table or a factor, not {format_value(value)}."
        )
    return computation
