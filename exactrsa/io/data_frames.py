"""The cells of a pandas DataFrame. pandas itself is never imported."""

from datetime import datetime
from typing import Any

from exactrsa.core.mappings import list_series_values
from exactrsa.io.typed_cells import NAN_CELL, CellGrid, make_cell, make_date_cell


def _convert_value(value: object) -> str:
    if type(value) is datetime:  # as read_excel leaves among labels; pandas' own type is Timestamp
        return make_date_cell(value, "a cell")
    return make_cell(value)


def _read_column(column: Any) -> list[str]:
    values = zip(list_series_values(column), column.isna().tolist())
    return [NAN_CELL if is_missing else _convert_value(value) for value, is_missing in values]


def _read_levels(index: Any) -> list[list[str]]:
    return [_read_column(index.get_level_values(level)) for level in range(index.nlevels)]


def _read_headings(columns: Any) -> list[str]:
    """Return a heading for each column. In a MultiIndex it is the tuple of the varying levels."""
    *outer_levels, last_level = _read_levels(columns)
    varying_levels = [level for level in outer_levels if len(set(level)) > 1]
    headings = []
    for level_cells in zip(*varying_levels, last_level):
        parts = tuple(filter(None, level_cells)) or ("",)
        headings.append(make_cell(parts) if len(parts) > 1 else parts[0])
    return headings


def read_data_frame(frame: Any) -> CellGrid:
    """Return the cells of a DataFrame or Series, with each level of its index as a column."""
    if frame.ndim == 1:
        frame = frame.to_frame()
    index_names = ["" if name is None else make_cell(name) for name in frame.index.names]
    header = index_names + _read_headings(frame.columns)
    columns = _read_levels(frame.index) + [_read_column(column) for _, column in frame.items()]
    return CellGrid(dict(enumerate([header, *zip(*columns)], start=1)))
