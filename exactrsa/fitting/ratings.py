"""Ratings and slider positions, as a prediction plus normal noise."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy
from flint import fmpq

from exactrsa.core import graph
from exactrsa.core.graph import MINUS_ONE, ONE, ZERO, ConstantNode, LogNode, Node, make_constant
from exactrsa.core.labels import format_value
from exactrsa.core.mappings import list_series_values
from exactrsa.core.parameters import positive
from exactrsa.core.value_reader import read_value
from exactrsa.errors import ModelError
from exactrsa.models.types import ValueLike
from exactrsa.solver.queries.computation import Computation
from exactrsa.solver.queries.input_reader import InputReader

_TWO, _HALF = make_constant(2), make_constant(fmpq(1, 2))
_SQRT_TWO = graph.make_power(_TWO, _HALF)
_TWO_PI = read_value(2 * sympy.pi, "", {})


class Ratings:
    """Responses on a scale, to pass wherever counts go. Fitting them is least squares.

    Parameters
    ----------
    values : dict, list or number
        {given: {response: ratings}} for a table, and the ratings alone for a quantity.
    ends : (low, high), optional
        Censors the noise, so that a rating at an end stands for anything at or beyond it.
    sd : number or expression, optional
        The standard deviation of the noise. By default it is a parameter named "sd".

    Examples
    --------
    >>> from exactrsa import Model, fit, positive
    >>> model = Model({"some": ["few", "every"], "all": ["every"]}, alpha=positive("alpha"))
    >>> ratings = Ratings({"some": {"few": [0.7, 0.8, 0.9]}})
    >>> round(2 ** fit(model.listener(1), ratings).values["alpha"], 6)
    3.0
    """

    def __init__(
        self,
        values: Mapping[Any, Any] | Iterable[ValueLike] | ValueLike,
        *,
        ends: Sequence[ValueLike] | None = None,
        sd: ValueLike | None = None,
    ) -> None:
        self._values, self._noise = values, RatingNoise(sd, ends)


class RatingNoise:
    """Normal noise, which is censored if `ends` is not empty."""

    def __init__(self, sd: ValueLike | None, ends: Sequence[ValueLike] | None) -> None:
        reader = InputReader()
        sd_node = reader.read_positive(positive("sd") if sd is None else sd, "sd")
        if sd_node is ZERO:
            raise ModelError("Ratings() got sd=0. Give a positive standard deviation.")
        self.sd = Computation(sd_node, reader.build_domain())
        self.ends = () if ends is None else _read_ends(ends)

    def read_ratings(self, value: Any, location: str) -> list[fmpq]:
        """Return the ratings of one response. `value` is a number or an iterable of them."""
        if hasattr(value, "to_numpy"):
            value = list_series_values(value)
        if not isinstance(value, Iterable) or isinstance(value, str | dict):
            value = [value]
        ratings = [_read_number(rating, f"A rating{location}") for rating in value]
        for rating in ratings:
            if self.ends and not self.ends[0] <= rating <= self.ends[1]:
                raise ModelError(
                    f"The rating {float(rating):g}{location} is not between the ends of the "
                    "scale. Put the ratings in the units of the predictions."
                )
        return ratings

    def build_log_likelihood(self, predicted: Node, ratings: list[fmpq]) -> Node:
        sd, terms = self.sd.node, []
        for side, end in zip((ONE, MINUS_ONE), self.ends):
            censored_count = ratings.count(end)
            if censored_count:
                argument = side * (make_constant(end) - predicted) / (sd * _SQRT_TWO)
                tail_probability = _HALF * (ONE + graph.make_call("erf", argument))
                terms.append(make_constant(censored_count) * _make_log(tail_probability))
        uncensored = [rating for rating in ratings if rating not in self.ends]
        if uncensored:
            count, mean = make_constant(len(uncensored)), sum(uncensored, fmpq()) / len(uncensored)
            scatter = make_constant(sum(((rating - mean) ** 2 for rating in uncensored), fmpq()))
            squares = scatter + count * graph.make_power(predicted - make_constant(mean), _TWO)
            log_normalizer = _make_log(sd) + _HALF * _make_log(_TWO_PI)
            terms.append(-squares / (_TWO * sd * sd) - count * log_normalizer)
        return graph.make_sum(terms)


def _read_ends(ends: object) -> tuple[fmpq, ...]:
    if isinstance(ends, tuple | list) and len(ends) == 2:
        low, high = (_read_number(end, "An end of the scale") for end in ends)
        if low < high:
            return low, high
    raise ModelError(f"Ratings() got ends={format_value(ends)}. Give (low, high), such as (0, 1).")


def _read_number(value: object, description: str) -> fmpq:
    node = read_value(value, description, {})
    if not isinstance(node, ConstantNode):
        raise ModelError(f"{description} is {format_value(value)}. Give a number.")
    return node.value


def _make_log(node: Node) -> Node:
    return graph.make_node(LogNode, (node,))
