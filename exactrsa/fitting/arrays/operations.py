"""The operations of a tape and their derivatives, on arrays of floats or balls.

An operation's arguments lie along the first axis of one array.
"""

from collections.abc import Callable, Mapping
from functools import partial
from math import log, pi, sqrt
from operator import methodcaller
from string import digits
from types import ModuleType
from typing import Any

import numpy
from flint import acb, arb

from exactrsa.fitting.arrays.optional_imports import import_numeric_module

type Array = Any  # a NumPy array of floats or balls, or a JAX array

# Any other function is the method of a ball with the same name.
_BALL_FUNCTIONS: Mapping[str, Callable[..., arb]] = frozendict(
    {
        "abs": abs,
        "arctan": arb.atan,
        "sign": lambda x: arb(x.mid().sgn()),
        "polygamma": lambda order, x: acb(x).polygamma(acb(order)).real,
        "log_ndtr": lambda x: ((-x / arb(2).sqrt()).erfc() / 2).log(),
    }
)


def apply_function(name: str, values: Array, module: ModuleType = numpy) -> Array:
    """Apply a function elementwise. The name of a polygamma function ends in its order."""
    base_name = name.rstrip(digits)
    orders = [int(name.removeprefix(base_name))] if base_name != name else []
    if values.dtype == object:
        ball_function = _BALL_FUNCTIONS.get(base_name, methodcaller(base_name))
        return numpy.frompyfunc(partial(ball_function, *orders), 1, 1)(values)
    if not hasattr(module, base_name):
        module = import_numeric_module(module.__name__.removesuffix("numpy") + "scipy.special")
    return getattr(module, base_name)(*orders, values)


def apply_operation(operation: str, arguments: Array, module: ModuleType = numpy) -> Array:
    match operation:
        case "sum":
            return arguments[0] + arguments[1] if len(arguments) == 2 else arguments.sum(0)
        case "product":
            return arguments[0] * arguments[1]
        case "inverse":
            return 1 / arguments[0]
        case "logsumexp" if arguments.dtype == object:  # balls do not overflow
            return apply_function("log", apply_function("exp", arguments).sum(0))
        case "logsumexp":
            largest = module.maximum(arguments.max(0), module.finfo(arguments.dtype).min)
            return largest + module.log(module.exp(arguments - largest).sum(0))
    return apply_function(operation, arguments[0], module)


def compute_partials(operation: str, x: Array, result: Array) -> Array:
    """Return the derivative of `result` in each of the arguments `x`. Sums are not handled."""
    match operation:
        case "product":
            return x[::-1]
        case "logsumexp":
            weights = apply_function("exp", x - result)
            return weights / weights.sum(0)  # removes the rounding error of a huge result
        case "exp":
            return result
        case "log":
            return 1 / x
        case "inverse":
            return -result * result
        case "sin":
            return apply_function("cos", x)
        case "cos":
            return -apply_function("sin", x)
        case "arctan":
            return 1 / (1 + x * x)
        case "abs":
            return apply_function("sign", x)
        case "gamma":
            return result * apply_function("polygamma0", x)
        case "erf":
            return apply_function("exp", -x * x) * (2 / sqrt(pi))
        case "log_ndtr":
            return apply_function("exp", -x * x / 2 - result - log(2 * pi) / 2)
    order = int(operation.removeprefix("polygamma"))
    return apply_function(f"polygamma{order + 1}", x)
