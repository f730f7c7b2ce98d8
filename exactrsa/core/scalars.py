"""The scalars of array libraries, and the precision of floats. No array library is imported."""

from contextlib import suppress
from functools import lru_cache
from struct import pack, unpack
from typing import Any, NamedTuple

import sympy


class FloatFormat(NamedTuple):
    """A binary floating-point format.

    `epsilon` is the gap between 1 and the next float. Every decimal of `decimal_digits` significant
    digits survives a round trip. Fractions with a denominator below `denominator_limit` are so
    sparse among the floats that one which rounds to a given float is taken as intended.
    """

    epsilon: float
    decimal_digits: int
    denominator_limit: int


FLOAT64 = FloatFormat(2.0**-52, 15, 10_000)
FLOAT32 = FloatFormat(2.0**-23, 6, 100)
_NARROW_FORMATS = frozendict(
    float32=FLOAT32, float16=FloatFormat(2.0**-10, 3, 10), bfloat16=FloatFormat(2.0**-7, 2, 4)
)


def get_narrow_format(value: object) -> FloatFormat | None:
    """Return the format of an array or array scalar whose floats have fewer than 64 bits."""
    dtype: Any = getattr(value, "dtype", None)
    if is_numpy_scalar(value):  # NumPy computes `dtype.name` in Python, which is much slower
        return _NARROW_FORMATS.get(dtype.type.__name__)
    return _NARROW_FORMATS.get(getattr(dtype, "name", ""))


def is_numpy_scalar(value: object) -> bool:
    kind: type = type(value)
    return _is_numpy_scalar_type(kind)


@lru_cache(maxsize=256)
def _is_numpy_scalar_type(kind: type) -> bool:
    return any(f"{base.__module__}.{base.__name__}" == "numpy.generic" for base in kind.__mro__)


def unwrap_scalar(value: Any) -> Any:
    """Return the element of a 0-d array, and any other value unchanged.

    The element is a Python object, unless it is a narrow float: widening a float32 would add digits
    that the user never wrote.
    """
    if getattr(value, "shape", None) != () or not hasattr(value, "__array__"):
        return value
    if is_numpy_scalar(value) and get_narrow_format(value):
        return value
    if getattr(value, "mask", False):  # converting a masked element would expose its data
        return value
    try:
        array = value.__array__()
    except TypeError, RuntimeError:  # a JAX tracer has no value, and PyTorch guards its gradients
        return value
    return array[()] if get_narrow_format(array) else array.item()


def infer_float_format(value: object) -> FloatFormat | None:
    """Return the format in which a value was rounded, or None if the value is exact."""
    value = unwrap_scalar(value)
    if isinstance(value, sympy.Basic):
        return FLOAT64 if value.has(sympy.Float) else None
    if not isinstance(value, float):
        return get_narrow_format(value)
    with suppress(OverflowError):
        is_float32 = unpack("f", pack("f", value))[0] == value
        is_short = float(f"{value:.{FLOAT32.decimal_digits}g}") == value
        if is_float32 and not is_short:  # it was widened, as by `tolist()`
            return FLOAT32
    return FLOAT64
