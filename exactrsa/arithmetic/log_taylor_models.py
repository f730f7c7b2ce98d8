"""An interpreter that represents each value by a Taylor model of it or of its logarithm.

At a large depth a probability spans many orders of magnitude within a narrow box, but its logarithm
is nearly linear.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

from flint import arb, ctx, fmpq

from exactrsa.arithmetic.balls import BallInterpreter
from exactrsa.arithmetic.interpreter import Interpreter
from exactrsa.core import graph
from exactrsa.core.graph import Node

type BackendTaylorModel = Any  # an arb_poly or a TaylorModelBatch, depending on the backend


@dataclass(slots=True)
class LogTaylorModel:
    """One of the two models is computed first, and the other from it on demand."""

    value_model: BackendTaylorModel | None = None
    log_model: BackendTaylorModel | None = None
    is_exponential: bool = False  # whether `log_model` was first


def _from_log_model(log_model: BackendTaylorModel) -> LogTaylorModel:
    return LogTaylorModel(log_model=log_model, is_exponential=True)


class LogTaylorInterpreter(Interpreter[LogTaylorModel]):
    operation_cost = 2

    def __init__(self, backend: Any) -> None:
        """`backend` is a `TaylorBackend` for one box, or a `BatchTaylorBackend` for many."""
        self.backend = backend
        self.active_symbols = frozenset(backend.names)
        self._balls = BallInterpreter(ctx.prec)
        self._constants: dict[Node, arb] = {}

    def get_value_model(self, value: LogTaylorModel) -> BackendTaylorModel:
        if value.value_model is None:
            value.value_model = self.backend.exp(self._get_log_model(value))
        return value.value_model

    def _get_log_model(self, value: LogTaylorModel) -> BackendTaylorModel:
        if value.log_model is None:
            value.log_model = self.backend.log(self.get_value_model(value))
        return value.log_model

    def _try_get_log_models(self, values: list[LogTaylorModel]) -> list[BackendTaylorModel] | None:
        """Return the log models if some value is exponential and all are positive, or else None."""
        if not any(value.is_exponential for value in values):
            return None
        if not all(map(self._is_positive, values)):
            return None
        return list(map(self._get_log_model, values))

    def _is_positive(self, value: LogTaylorModel) -> bool:
        return value.log_model is not None or self.backend.is_positive(self.get_value_model(value))

    def evaluate_inactive(self, node: Node) -> LogTaylorModel:
        ball = self._balls.evaluate_expression(node, self._constants)
        return LogTaylorModel(self.backend.make_constant(ball))

    def from_rational(self, value: fmpq) -> LogTaylorModel:
        return self.evaluate_inactive(graph.make_constant(value))

    def evaluate_symbol(self, name: str) -> LogTaylorModel:
        return LogTaylorModel(self.backend.evaluate_symbol(name))

    def sum(self, terms: Iterable[LogTaylorModel]) -> LogTaylorModel:
        terms = list(terms)
        logs = self._try_get_log_models(terms)
        if logs is None:
            return LogTaylorModel(reduce(add, map(self.get_value_model, terms)))
        # Log-sum-exp: factor out the largest term, so that no exponential overflows.
        *others, largest = self.backend.sort_by_constant_term(logs)
        ratio = self.backend.make_constant(arb(1))
        for log_model in others:
            ratio += self.backend.exp(log_model - largest)
        return _from_log_model(largest + self.backend.log(ratio))

    def product(self, factors: Iterable[LogTaylorModel]) -> LogTaylorModel:
        factors = list(factors)
        logs = self._try_get_log_models(factors)
        if logs is None:
            return LogTaylorModel(reduce(self.backend.mul, map(self.get_value_model, factors)))
        return _from_log_model(reduce(add, logs))

    def pow_int(self, base: LogTaylorModel, exponent: int) -> LogTaylorModel:
        if base.is_exponential:
            return _from_log_model(self._get_log_model(base) * exponent)
        return LogTaylorModel(self.backend.pow_int(self.get_value_model(base), exponent))

    def power(self, base: LogTaylorModel, exponent: LogTaylorModel) -> LogTaylorModel:
        return _from_log_model(
            self.backend.mul(self._get_log_model(base), self.get_value_model(exponent))
        )

    def exp(self, argument: LogTaylorModel) -> LogTaylorModel:
        return _from_log_model(self.get_value_model(argument))

    def log(self, argument: LogTaylorModel) -> LogTaylorModel:
        return LogTaylorModel(self._get_log_model(argument))

    def call_function(self, function: str, argument: LogTaylorModel) -> LogTaylorModel:
        return LogTaylorModel(self.backend.call_function(function, self.get_value_model(argument)))
