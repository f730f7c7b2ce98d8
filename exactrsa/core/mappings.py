"""Mappings from users: dicts, and pandas objects, which are detected without importing pandas."""

from collections.abc import Mapping
from math import nan
from typing import Any

from exactrsa.core.labels import Label, format_value, read_unique_labels
from exactrsa.errors import ModelError


def read_mapping(value: object, where: str, form: str, nested: bool = False) -> Mapping[Any, Any]:
    """Return a mapping or pandas object as a mapping. `form` shows the expected shape in errors."""
    mapping = unwrap_pandas(value, where, nested)
    if not isinstance(mapping, Mapping):
        raise ModelError(f"{where} must be a dict of the form {form}, not {format_value(mapping)}.")
    return mapping


def unwrap_pandas(value: Any, where: str, nested: bool = False) -> Any:
    """Return a pandas Series as a dict, and any other value unchanged.

    A multilevel index gives tuples as keys or, if `nested`, a Series for each row.
    With `nested`, a DataFrame gives a dict for each row.
    """
    if nested and _is_data_frame(value):
        return _convert_data_frame(value, where)
    if not is_pandas_series(value):
        return value
    if nested and value.index.nlevels > 1:
        rows = value.groupby(level=0, sort=False, dropna=False, observed=True)
        return {key: row.droplevel(0) for key, row in rows}
    labels = read_unique_labels(value.index.tolist(), f"the index of {where}")
    return dict(zip(labels, list_series_values(value)))


def is_pandas_series(value: object) -> bool:
    return hasattr(type(value), "to_frame") and hasattr(value, "items")


def is_pandas_table(value: Any) -> bool:
    """Return whether `value` is a DataFrame, or a Series with a multilevel index."""
    return _is_data_frame(value) or (is_pandas_series(value) and value.index.nlevels > 1)


def list_series_values(series: Any) -> list[Any]:
    """Return the values of a Series, with NaN for missing ones. A float32 is not widened."""
    dtype = getattr(series.dtype, "numpy_dtype", series.dtype)  # nullable and Arrow types have one
    if dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8:
        return list(series.to_numpy(dtype=dtype, na_value=nan))
    return [nan if is_missing else cell for cell, is_missing in zip(series.tolist(), series.isna())]


def _is_data_frame(value: object) -> bool:
    return hasattr(type(value), "iterrows")


def _convert_data_frame(frame: Any, where: str) -> dict[Label, dict[Label, Any]]:
    column_labels = read_unique_labels(frame.columns.tolist(), f"the columns of {where}")
    has_default_index = frame.index.name is None and type(frame.index).__name__ == "RangeIndex"
    if has_default_index and any(isinstance(label, str) for label in column_labels):
        raise ModelError(
            f"{where} is a DataFrame whose rows have no labels. Move them to the index with "
            ".set_index(column), or if the row numbers are the labels, name the index."
        )
    row_labels = read_unique_labels(frame.index.tolist(), f"the index of {where}")
    columns = [list_series_values(column) for _, column in frame.items()]
    return {label: dict(zip(column_labels, row)) for label, row in zip(row_labels, zip(*columns))}
