"""`sweep`: quantities at many parameter values and depths, as plain records."""

import sys
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping
from concurrent.futures import Executor, Future
from contextlib import closing
from itertools import batched, islice, product
from math import ceil, inf, prod
from typing import Any, NamedTuple

lazy import tqdm

from exactrsa.api.argument_types import ScalarLike
from exactrsa.api.cell_evaluation import limit_numeric_work
from exactrsa.api.quantity import (
    FLOAT_BITS,
    Quantity,
    convert_to_computation,
    limit_substitution_work,
)
from exactrsa.arithmetic.rounding import round_ball_to_float, round_rational_to_float
from exactrsa.core.budget import budget, scale_limit
from exactrsa.core.graph import ConstantNode
from exactrsa.core.labels import format_value
from exactrsa.core.mappings import is_pandas_series, list_series_values, read_mapping
from exactrsa.core.value_reader import read_value
from exactrsa.errors import Error, ModelError, TooLargeError, UndefinedError
from exactrsa.printing.table_data import ParameterName
from exactrsa.solver.binding import Binding
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation, estimate_working_bits
from exactrsa.solver.queries.input_reader import is_infinite, read_integer, unwrap_labelled_series

_MAX_RECORDS = 1_000_000  # a few hundred megabytes of dicts
_MAX_DEPTHS = 10_000  # the quantities of all depths are built before any is evaluated
_MAX_PENDING_CHUNKS = 64  # enough to keep a large pool busy
_MAX_CHUNK_SIZE = 500  # points; small enough for regular progress updates
_MAX_UNCHECKED_POINTS = 64  # a longer sweep evaluates its last point first
_DEPTH_COLUMN = "depth"
_VALUE_COLUMN = "value"

# The parameter of each function is a depth, which is an int or infinity.
type NamedQuantities = Mapping[Any, ScalarLike | Callable[[Any], ScalarLike]]
type SweepQuantities = ScalarLike | NamedQuantities | Callable[[Any], ScalarLike | NamedQuantities]
type SweepPoints = Mapping[Any, Iterable[ScalarLike]] | Iterable[Mapping[Any, ScalarLike]]
# `Any` stands for None, as in typeshed, so that a sweep with no undefined point needs no checks.
type SweepRecord = dict[Any, float | Any]


class _ParameterValue(NamedTuple):
    name: str
    exact: object  # as the user gave it
    rounded: float


type _SweepPoint = tuple[_ParameterValue, ...]


class _PointSequence(NamedTuple):
    points: Iterable[_SweepPoint]  # a grid is generated lazily
    point_count: int
    last_point: _SweepPoint


class _DepthQuantities(NamedTuple):
    depth: float | None  # None in a sweep without `depths`
    computations: dict[Hashable, Computation]


def sweep(
    quantities: SweepQuantities,
    over: SweepPoints | None = None,
    *,
    depths: Iterable[ScalarLike] | None = None,
    executor: Executor | None = None,
) -> list[SweepRecord]:
    """Return a dict for each point, with its parameters and each quantity as the nearest float.

    A quantity is None where it is undefined.

    Parameters
    ----------
    quantities : {name: quantity}, or one quantity, which is named "value"
        With `depths`, the argument or any of its values may be a function of the depth.
    over : {parameter: values}, or a list of {parameter: value}
        A grid of every combination of the values, or a list of points.
    depths : iterable of int or sympy.oo, optional
        The depths at which each point is evaluated.
    executor : concurrent.futures.Executor, optional
        Evaluates chunks of points in parallel.

    Examples
    --------
    >>> from exactrsa import papers, positive
    >>> game = papers.reference_game(positive("alpha"))
    >>> sweep(game.listener(1).p("blue square", given="blue"), {"alpha": [1, 2]})
    [{'alpha': 1.0, 'value': 0.6}, {'alpha': 2.0, 'value': 0.7142857142857143}]
    """
    levels = _read_levels(quantities, depths)
    domain = Domain.intersect(
        computation.domain for level in levels for computation in level.computations.values()
    )
    max_points = scale_limit(_MAX_RECORDS) / len(levels)
    points, point_count, last_point = _read_points({} if over is None else over, domain, max_points)
    _check_column_names(levels, domain)
    if point_count > _MAX_UNCHECKED_POINTS:  # report an out-of-range end before the work starts
        next(_generate_records(levels[:1], [last_point]))
    if executor is None:
        records = _generate_records(levels, points)
    elif hasattr(executor, "submit"):
        chunk_size = min(ceil(point_count / _MAX_PENDING_CHUNKS), _MAX_CHUNK_SIZE)
        records = _generate_records_in_parallel(executor, levels, points, chunk_size)
    else:
        raise ModelError(
            f"In sweep(), executor must be a concurrent.futures executor, not "
            f"{format_value(executor)}. For a Dask client, pass client.get_executor()."
        )
    with closing(records):
        if not (sys.stderr and sys.stderr.isatty()):
            return list(records)
        record_count = point_count * len(levels)
        return list(tqdm.tqdm(records, total=record_count, delay=1, leave=False, unit="point"))


# Reading the arguments.


def _read_list(values: object, description: str, max_length: float) -> list[Any]:
    is_scalar = isinstance(values, str | bytes) or getattr(values, "shape", None) == ()
    if is_scalar or isinstance(values, Mapping) or not isinstance(values, Iterable):
        raise ModelError(
            f"In sweep(), {description} must be a list, not {format_value(values)}. "
            "Put it in brackets."
        )
    if is_pandas_series(values):
        values = list_series_values(values)
    items = list(islice(values, int(max_length) + 1))  # `values` may be infinite
    if not items:
        raise ModelError(f"In sweep(), {description} must list at least one value.")
    if len(items) > max_length:
        raise TooLargeError(
            f"The sweep is too large: with {description} it exceeds "
            f"{scale_limit(_MAX_RECORDS):,.0f} records or {scale_limit(_MAX_DEPTHS):,.0f} depths. "
            "Use fewer values, or make the call inside `with exactrsa.budget(10):`."
        )
    return items


def _read_levels(quantities: object, depths: object) -> list[_DepthQuantities]:
    """Call the user's functions of the depth here, so that an executor need not pickle them."""
    if depths is None:
        return [_read_quantities(quantities, None)]
    values = quantities.values() if isinstance(quantities, Mapping) else [quantities]
    if not any(map(callable, values)):
        raise ModelError(
            "With depths, sweep() needs a function of the depth, such as "
            "lambda n: model.listener(n).p(meaning, given=heard)."
        )
    parsed_depths = list(map(_read_depth, _read_list(depths, "depths", scale_limit(_MAX_DEPTHS))))
    return [_read_quantities(quantities, depth) for depth in parsed_depths]


def _read_depth(depth: object) -> float:
    return inf if is_infinite(depth) else read_integer(depth, 0, "A depth other than oo")


def _read_quantities(quantities: object, depth: float | None) -> _DepthQuantities:
    quantities = _apply_depth(quantities, depth)
    values_by_name = quantities if isinstance(quantities, Mapping) else {_VALUE_COLUMN: quantities}
    computations = {}
    for name, value_or_function in values_by_name.items():
        value = _apply_depth(value_or_function, depth)
        computation = convert_to_computation(value)
        if computation is None:
            raise ModelError(
                f"sweep() takes a quantity, such as table.p(outcome, given=...), or "
                f"{{name: quantity}}, and {format_value(name)} is a {type(value).__name__}."
            )
        computations[name] = computation
    if not computations:
        raise ModelError("sweep() needs at least one quantity, as {name: quantity}.")
    return _DepthQuantities(depth, computations)


def _apply_depth(value: object, depth: float | None) -> object:
    """Return `value(depth)` if `value` is a function, and otherwise `value`."""
    if not callable(value):
        return value
    if depth is None:
        raise ModelError(
            "In sweep(), a function of the depth needs depths, such as depths=range(1, 11)."
        )
    return value(depth)


def _read_points(over: object, domain: Domain, max_points: float) -> _PointSequence:
    over = unwrap_labelled_series(over, "over")
    if isinstance(over, Mapping):
        return _read_grid(over, domain, max_points)
    points = []
    for item in _read_list(over, "the list of points", max_points):
        values = read_mapping(item, "A point", "{parameter: value}")
        names = _resolve_parameter_names(values, domain)
        points.append(tuple(map(_read_parameter_value, names, values.values())))
    return _PointSequence(points, len(points), points[-1])


def _read_grid(over: Mapping[Any, object], domain: Domain, max_points: float) -> _PointSequence:
    value_lists = {}
    max_length = max_points
    for name, values in zip(_resolve_parameter_names(over, domain), over.values()):
        value_lists[name] = _read_list(values, f"the range of {name}", max_length)
        max_length /= len(value_lists[name])
    axes = [
        [_read_parameter_value(name, value) for value in values]
        for name, values in value_lists.items()
    ]
    return _PointSequence(product(*axes), prod(map(len, axes)), tuple(axis[-1] for axis in axes))


def _resolve_parameter_names(parameters: Iterable[object], domain: Domain) -> list[str]:
    """Return the names of `parameters`, which must list each parameter of `domain` once."""
    if _DEPTH_COLUMN in parameters and _DEPTH_COLUMN not in domain.symbols:
        raise ModelError("The depth is not a parameter. Pass depths=range(1, 11) to sweep().")
    names = [domain.resolve_name(parameter) for parameter in parameters]
    for name in domain.symbols:
        if names.count(name) != 1:
            raise ModelError(
                f"In sweep(), over must give values for {name} exactly once, as "
                f"{{{name!r}: [...]}}, unless .subs() has fixed it."
            )
    return names


def _read_parameter_value(name: str, value: object) -> _ParameterValue:
    with limit_substitution_work():
        number = Computation.read(value, f"A value of {name}")
    if number.domain.symbols:
        raise ModelError(
            f"In sweep(), the values of {name} must be numbers, and {format_value(value)} is not."
        )
    if isinstance(number.node, ConstantNode):
        return _ParameterValue(name, value, round_rational_to_float(number.node.value))
    return _ParameterValue(name, value, float(Quantity(number)))


def _check_column_names(levels: list[_DepthQuantities], domain: Domain) -> None:
    columns: list[Hashable] = [*domain.symbols, *_find_max_depths(levels)]
    if levels[0].depth is not None:
        columns.append(_DEPTH_COLUMN)
    for name in (*domain.symbols, _DEPTH_COLUMN):
        if columns.count(name) > 1:
            raise ModelError(
                f"Two columns of the sweep would be named {format_value(name)}. Rename one."
            )


# Evaluation.


def _find_max_depths(levels: list[_DepthQuantities]) -> dict[Hashable, int]:
    """Return the maximum recursion depth of each quantity, in order of first appearance."""
    max_depths: dict[Hashable, int] = defaultdict(int)
    for level in levels:
        for name, computation in level.computations.items():
            max_depths[name] = max(max_depths[name], computation.depth)
    return max_depths


def _evaluate_quantity(computation: Computation, binding: Binding, max_depth: int) -> float | None:
    """Use the working precision of `max_depth`, so that all depths share one run of the model."""
    max_depth_bits = estimate_working_bits(FLOAT_BITS, max_depth)
    guard_bits = estimate_working_bits(0, computation.depth)  # which the evaluation adds again
    try:
        with limit_numeric_work():
            return computation.substitute(binding).evaluate_adaptively(
                max_depth_bits - guard_bits, round_ball_to_float, round_rational_to_float
            )
    except UndefinedError:
        return None


def _generate_records(
    levels: list[_DepthQuantities], points: Iterable[_SweepPoint]
) -> Generator[SweepRecord]:
    """Vary the depth fastest, because a model caches the levels of its most recent points."""
    max_depths = _find_max_depths(levels)
    missing_values = dict.fromkeys(max_depths)
    for point in points:
        binding = Binding({name: read_value(exact, name, {}) for name, exact, _ in point}, {})
        coordinates: SweepRecord = {ParameterName(name): rounded for name, _, rounded in point}
        for depth, computations in levels:
            if depth is not None:
                coordinates[_DEPTH_COLUMN] = depth
            record = coordinates | missing_values
            for name, computation in computations.items():
                try:
                    record[name] = _evaluate_quantity(computation, binding, max_depths[name])
                except Error as error:
                    location = "".join(f", {key} = {value}" for key, value in coordinates.items())
                    context = f"In the sweep of {format_value(name)}{location}"
                    raise error.prepend_context(context) from None
            yield record


def _evaluate_chunk(
    levels: list[_DepthQuantities], points: Iterable[_SweepPoint], budget_scale: float
) -> list[SweepRecord]:
    inherited_scale = scale_limit(1)  # a worker may or may not inherit the caller's budget
    with budget(budget_scale / inherited_scale):
        return list(_generate_records(levels, points))


def _generate_records_in_parallel(
    executor: Executor,
    levels: list[_DepthQuantities],
    points: Iterable[_SweepPoint],
    chunk_size: int,
) -> Generator[SweepRecord]:
    """Yield records in order, with a bounded number of chunks submitted ahead."""
    pending: deque[Future[list[SweepRecord]]] = deque()
    try:
        for chunk in batched(points, chunk_size, strict=False):
            pending.append(executor.submit(_evaluate_chunk, levels, chunk, scale_limit(1)))
            if len(pending) >= _MAX_PENDING_CHUNKS:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
