"""A fitted model's predictions, and their plot against the observations."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

lazy from matplotlib.axes import Axes

from exactrsa.api.plot_style import COLOR_PALETTE, get_or_create_axes
from exactrsa.core.labels import Label, format_label_list
from exactrsa.errors import ErrorHint, ModelError, UndecidedError
from exactrsa.fitting.arrays.optional_imports import import_numeric_module
from exactrsa.fitting.arrays.recording import TapeRecorder
from exactrsa.solver.domain import Domain
from exactrsa.solver.queries.computation import Computation
lazy from exactrsa.fitting.arrays.tape import Tape, convert_to_balls

_MAX_OPAQUE_POINT_COUNT = 99  # more points overlap, so they are drawn translucent


class PredictionRecord(TypedDict):
    """One response in one condition. `observed` is its share of `size` responses, or their mean."""

    part: NotRequired[int]  # the position in a list of several (table, counts) pairs, from 1
    given: Label
    response: Label
    size: float
    observed: float
    predicted: float


def evaluate_at_point(
    computations: Sequence[Computation], domain: Domain, point: Mapping[str, float]
) -> list[float]:
    """Return each value at `point`, computed in balls, since floats can fail near a boundary."""
    numpy, recorder = import_numeric_module("numpy"), TapeRecorder(domain)
    steps = list(map(recorder.record_computation, computations))
    tape = Tape(recorder, steps, depth=max(each.depth for each in computations))
    unfitted = [name for name in tape.names if name not in point]
    if unfitted:
        raise ModelError(
            f"The prediction depends on {format_label_list(unfitted)}, which was not fitted.",
            ErrorHint.SUBSTITUTE,
        )
    inputs = numpy.array([point[name] for name in tape.names]).reshape(-1, 1)
    values = tape.evaluate_adaptively(lambda _: tape.evaluate_results(convert_to_balls(inputs)), 1)
    if numpy.isnan(values).any():
        raise UndecidedError("The prediction could not be evaluated at the fitted values.")
    return values[:, 0].tolist()


def draw_predictions(records: Sequence[PredictionRecord], ax: Axes | None) -> Axes:
    ax = get_or_create_axes(ax)
    xs = [record["predicted"] for record in records]
    ys = [record["observed"] for record in records]
    ends = [min(0, *xs, *ys), max(1, *xs, *ys)]
    ax.plot(ends, ends, color="0.6", linestyle="--", linewidth=1)
    opacity = 1 if len(xs) <= _MAX_OPAQUE_POINT_COUNT else 0.3
    ax.plot(xs, ys, "o", color=COLOR_PALETTE[0], markersize=4, markeredgewidth=0, alpha=opacity)
    ax.set(xlabel="predicted", ylabel="observed")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
