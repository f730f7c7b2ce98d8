"""Figures of sweeps, tables and claims. Each draws on `ax`, or on a new figure, and returns it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import ceil, inf, isfinite, nan
from numbers import Integral
from typing import Any, NamedTuple

import sympy
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import PolyCollection
lazy from matplotlib.patches import Patch

from exactrsa.api.argument_types import ParameterLike, RangesLike
from exactrsa.api.batch_evaluation import build_table_data
from exactrsa.api.claim import Claim, read_claim
from exactrsa.api.factors import Table
from exactrsa.api.plot_style import (
    COLOR_PALETTE,
    MARKERS,
    MAX_TICK_LABELS,
    add_legend,
    estimate_label_inches,
    format_column_name,
    format_tick_labels,
    get_cyclic_item,
    get_or_create_axes,
    label_categorical_axis,
)
from exactrsa.api.quantity import Quantity
from exactrsa.core.budget import budget as scale_budget
from exactrsa.core.budget import limit_public_call, scale_limit
from exactrsa.core.labels import Label, format_value, require_known_label
from exactrsa.errors import ErrorHint, ModelError, TooLargeError
from exactrsa.printing.number_format import format_float
from exactrsa.printing.plain_text import format_heading_text, join_labels
from exactrsa.printing.table_data import MissingValue, TableData
from exactrsa.solver.conditions.quadtree import Quadtree, TileStatus
from exactrsa.solver.queries.claim_conditions import build_quadtree
from exactrsa.solver.queries.ranges import restrict_domain
lazy from exactrsa.printing.plot_text import disable_text_markup, get_plain_text

_MAX_CURVES, _MAX_BARS, _MAX_CELLS = 100, 1000, 1_000_000  # more are illegible, and slow to draw
_MAX_MARKERS = 21  # on one curve; more would overlap
_MAX_NUMERIC_TICKS = 10  # on one axis
_MAX_ANNOTATED_ROWS, _MAX_ANNOTATED_COLUMNS = 30, 12  # beyond these, text does not fit a cell
_MAX_VECTOR_CELLS = 2500  # a larger heat map is rasterized, to keep a PDF small
_FLOAT_DIGITS = 17  # significant digits that determine a float
_BAR_GROUP_WIDTH = 0.8  # as a fraction of the distance between groups

_LINE_STYLES = ("-", "--", "-.", ":")
_HATCHES = ("", "///", "...", "xxx")
_TILE_COLORS = frozendict(
    {
        TileStatus.TRUE: COLOR_PALETTE[0],
        TileStatus.FALSE: COLOR_PALETTE[4],
        TileStatus.UNDECIDED: "0.85",
    }
)

# The refinement of a region stops when either of these is reached.
_REGION_WORK_LIMIT = 2.5
_TARGET_UNDECIDED_FRACTION = 0.01  # of the area

type PlotRecord = Mapping[Any, Any]
type PlotRecords = Sequence[PlotRecord]
type PlotColumns = Label | Sequence[Label]


# Sweeps.


def curves(
    records: PlotRecords,
    x: Label,
    y: PlotColumns = None,
    *,
    by: PlotColumns = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw columns of a sweep against the column `x`. An undefined point leaves a gap.

    Parameters
    ----------
    records : list of dict
        The result of `sweep`.
    x : column name or symbol
    y : column or list of columns, optional
        By default, all but `x` and `by`.
    by : column or list of columns, optional
        Each combination of their values has its own curve.
    ax : matplotlib.axes.Axes, optional
    """
    x, *group_columns = _read_columns(records, [x, *_wrap_in_list(by)])
    if y is None:
        y = [column for column in records[0] if column != x and column not in group_columns]
    y_columns = _read_columns(records, _wrap_in_list(y))
    if not y_columns:
        raise ModelError("curves() has nothing to draw. Name a column of the sweep as y.")
    hint = "Name what else varies as by=..., or leave it fixed."
    groups = _group_records(records, group_columns, [x], hint)
    _check_figure_size(len(groups) * len(y_columns), _MAX_CURVES, "curves")
    ax = get_or_create_axes(ax)
    for group_labels, group in zip(
        _format_group_keys(group_columns, list(groups)), groups.values()
    ):
        for column in y_columns:
            needs_name = len(y_columns) > 1 or not group_columns
            labels = [format_column_name(column), *group_labels] if needs_name else group_labels
            _draw_curve(ax, group, x, column, ", ".join(labels))
    if all(isinstance(record[x], Integral) or record[x] == inf for record in records):
        ax.locator_params(axis="x", integer=True)
    disable_text_markup([ax.set_xlabel(format_column_name(x))])
    _label_curves(ax, y_columns, len(groups))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _format_group_keys(columns: list[Label], keys: list[tuple[Label, ...]]) -> list[list[str]]:
    """Return, for each of `keys`, a text such as "depth = 1" for each of `columns`."""
    labels: list[list[str]] = [[] for _ in keys]
    for column, values in zip(columns, zip(*keys)):
        for key_labels, text in zip(labels, format_tick_labels(values)):
            key_labels.append(f"{format_column_name(column)} = {text}")
    return labels


def _draw_curve(ax: Axes, records: PlotRecords, x: Label, y: Label, label: str) -> None:
    """Draw one curve, and its value at x = ∞ as a dotted horizontal line."""
    records = sorted(records, key=lambda record: _read_float(record, x))
    limit_record = records.pop() if _read_float(records[-1], x) == inf else None
    curve_index = len(ax.lines)
    color = get_cyclic_item(COLOR_PALETTE, curve_index)
    ax.plot(
        [_read_float(record, x) for record in records],
        [_read_float(record, y) for record in records],
        color=color,
        linestyle=get_cyclic_item(_LINE_STYLES, curve_index),
        marker=get_cyclic_item(MARKERS, curve_index) if len(records) <= _MAX_MARKERS else "",
        markersize=4,
        label=label,
    )
    if limit_record is not None:
        height = _read_float(limit_record, y)
        ax.hlines(height, 0, 1, color, "dotted", linewidth=1, transform=ax.get_yaxis_transform())


def _label_curves(ax: Axes, y_columns: list[Label], group_count: int) -> None:
    """Set the y label and the legend, which also cover the curves of earlier calls."""
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in lines]
    if len(y_columns) == 1 and len(lines) == group_count:
        disable_text_markup([ax.set_ylabel(format_column_name(y_columns[0]))])
    elif get_plain_text(ax.yaxis.label) in labels and len(set(labels)) > 1:
        ax.set_ylabel("")  # it names only one of the curves
    if len(lines) > 1:
        add_legend(ax, lines, labels)


def surface(
    records: PlotRecords, x: Label, y: Label, value: Label = "value", *, ax: Axes | None = None
) -> Axes:
    """Draw the column `value` of a sweep as a heat map, with a cell for each `x` and `y`.

    If the values have both signs, the color scale is centered on zero. A missing cell is grey.
    """
    x, y, value = _read_columns(records, [x, y, value])
    hint = "Sweep two parameters only, or select some of the records."
    _group_records(records, [], [x, y], hint)  # rejects two records for one cell
    cells = {
        (_read_float(record, x), _read_float(record, y)): _read_float(record, value)
        for record in records
    }
    x_values = sorted({x_value for x_value, _ in cells})
    y_values = sorted({y_value for _, y_value in cells})
    _check_figure_size(len(x_values) * len(y_values), _MAX_CELLS, "cells")
    grid = [[cells.get((x_value, y_value), nan) for x_value in x_values] for y_value in y_values]
    ax = get_or_create_axes(ax)
    _draw_cells(
        ax,
        grid,
        _compute_color_range(cells.values()),
        format_column_name(value),
        lambda row, column: _format_float_cell(grid[row][column]),
    )
    x_labels, y_labels = format_tick_labels(x_values), format_tick_labels(y_values)
    label_categorical_axis(ax, "x", format_column_name(x), x_labels, _MAX_NUMERIC_TICKS)
    label_categorical_axis(ax, "y", format_column_name(y), y_labels, _MAX_NUMERIC_TICKS)
    return ax


def _compute_color_range(values: Iterable[float]) -> tuple[float, float]:
    finite_values = list(filter(isfinite, values))
    low, high = min(finite_values, default=0), max(finite_values, default=0)
    if low < 0 < high:
        radius = max(-low, high)
        return -radius, radius
    return low, high


def _format_float_cell(value: float) -> str:
    """Mark 0 and 1 as approximate, since a float may be the rounding of a nearby value."""
    text = format_float(value, _choose_format_spec(value))
    return f"≈{text}" if text in ("0", "1") else text


def _wrap_in_list(columns: PlotColumns) -> list[Any]:
    return list(columns) if isinstance(columns, list | tuple) else [columns]


def _read_columns(records: PlotRecords, names: Iterable[Label]) -> list[Label]:
    """Return `names` with symbols replaced by their names. Each record must have all of them."""
    is_list = isinstance(records, Sequence) and len(records) > 0
    if not is_list or not all(isinstance(record, Mapping) for record in records):
        raise ModelError(
            "records must be a list of one or more dicts, as sweep() returns. For a DataFrame, "
            "pass .to_dict('records'). For a Table, use bars() or heatmap()."
        )
    columns = [name.name if isinstance(name, sympy.Symbol) else name for name in names]
    for column in columns:
        for record in records:
            require_known_label(column, "column", record)
    return columns


def _group_records(
    records: PlotRecords, group_columns: list[Label], axis_columns: list[Label], hint: str
) -> dict[tuple[Label, ...], list[PlotRecord]]:
    """Group records by `group_columns`. In a group, different records need different positions."""
    groups: dict[tuple[Label, ...], dict[tuple[Label, ...], PlotRecord]] = defaultdict(dict)
    for record in records:
        group = groups[tuple(record[column] for column in group_columns)]
        position = tuple(record[column] for column in axis_columns)
        first_record = group.setdefault(position, record)
        if first_record != record:
            values = [f"{column} = {record[column]}" for column in axis_columns + group_columns]
            raise ModelError(f"Several records have {', '.join(values)}. {hint}")
    return {key: list(group.values()) for key, group in groups.items()}


def _read_float(record: PlotRecord, column: Label) -> float:
    value = record[column]
    try:
        return nan if value is None else float(value)
    except TypeError, ValueError:
        raise ModelError(
            f"The column {format_value(column)} holds {format_value(value)}, which is not a number."
        ) from None


# Tables.


class _PlottedTable(NamedTuple):
    title: str
    row_labels: list[str]
    column_labels: list[str]
    values: list[list[float]]  # nan where an entry is missing
    data: TableData


def heatmap(table: Table, *, ax: Axes | None = None) -> Axes:
    """Draw a table with a cell for each entry. An undefined row is grey, and labelled as such."""
    title, rows, columns, values, data = _evaluate_table(table, _MAX_CELLS, "cells")
    # In inches: the margins, the cells, and the labels, of which the columns' may be rotated.
    width = 2 + 0.4 * min(len(columns), MAX_TICK_LABELS / 2) + estimate_label_inches(rows)
    height = 1 + 0.2 * min(len(rows), MAX_TICK_LABELS) + 0.7 * estimate_label_inches(columns)
    ax = get_or_create_axes(ax, width, height)
    _draw_cells(ax, values, (0, 1), title, partial(_format_entry, table, data))
    label_categorical_axis(ax, "x", ", ".join(data.heading.outcome), columns)
    label_categorical_axis(ax, "y", ", ".join(data.heading.given), rows)
    ax.invert_yaxis()
    return ax


def bars(table: Table, *, ax: Axes | None = None) -> Axes:
    """Draw a table as one group of bars for each row, with a color for each outcome."""
    title, rows, columns, values, data = _evaluate_table(table, _MAX_BARS, "bars")
    # In inches: the margins, the bars and the legend.
    width = 2 + min(0.1 * len(rows) * len(columns), 16) + estimate_label_inches(columns)
    ax = get_or_create_axes(ax, width)
    bar_width = _BAR_GROUP_WIDTH / len(columns)
    containers = []
    for index, heights in enumerate(zip(*values)):
        offset = (index + 0.5) * bar_width - _BAR_GROUP_WIDTH / 2
        container = ax.bar(
            [row + offset for row in range(len(rows))],
            heights,
            bar_width,
            color=get_cyclic_item(COLOR_PALETTE, index),
            hatch=get_cyclic_item(_HATCHES, index // len(COLOR_PALETTE)),
            edgecolor="white",
            linewidth=0,
        )
        containers.append(container)
    ax.set(xlim=(-0.5, len(rows) - 0.5), ylim=(0, 1))
    label_categorical_axis(ax, "x", ", ".join(data.heading.given), rows)
    disable_text_markup([ax.set_ylabel(title)])
    add_legend(ax, containers, columns, ", ".join(data.heading.outcome), outside_axes=True)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _evaluate_table(table: Table, max_entries: int, element_name: str) -> _PlottedTable:
    if not isinstance(table, Table):
        raise ModelError(
            f"table must be a Table, such as model.listener(1), not a {type(table).__name__}. "
            "For a sweep, use curves() or surface(). Make a factor a table with .normalize()."
        )
    _check_figure_size(len(table.conditions) * len(table.outcomes), max_entries, element_name)
    data = build_table_data(table.evalf(_FLOAT_DIGITS)._view)
    row_labels, values = [], []
    for labels, cells in zip(data.format_row_labels(), data.cells):
        notes = [f" ({missing.value})" for missing in MissingValue if missing in cells]
        row_labels.append(join_labels(labels) + "".join(notes))
        values.append([nan if isinstance(cell, MissingValue) else float(cell) for cell in cells])
    column_labels = list(map(join_labels, data.format_column_labels()))
    return _PlottedTable(format_heading_text(data.heading), row_labels, column_labels, values, data)


def _format_entry(table: Table, data: TableData, row: int, column: int) -> str:
    """Return one or two proved digits. An entry is 1 only if the rest of its row is exactly 0."""
    cells: list[Any] = data.cells[row]
    entry = Quantity(table._view.build_cell_entry(data.rows[row], data.columns[column]))
    text = format(entry, _choose_format_spec(float(cells[column])))
    is_only_nonzero_entry = cells.count(sympy.S.Zero) == len(cells) - 1
    return "≈1" if text == "1" and not is_only_nonzero_entry else text


# Heat maps, of sweeps and of tables.


def _draw_cells(
    ax: Axes,
    values: list[list[float]],
    color_range: tuple[float, float],
    title: str,
    format_cell: Callable[[int, int], str],
) -> None:
    """Draw a heat map with its color bar. `format_cell` takes a row index and a column index."""
    row_count, column_count = len(values), len(values[0])
    low, high = color_range
    ax.set_facecolor("0.8")  # visible where a value is nan
    mesh = ax.pcolormesh(
        [edge - 0.5 for edge in range(column_count + 1)],
        [edge - 0.5 for edge in range(row_count + 1)],
        values,
        cmap="RdBu" if low < 0 < high else "Blues",
        vmin=low,
        vmax=high,
        rasterized=row_count * column_count > _MAX_VECTOR_CELLS,
    )
    disable_text_markup([ax.figure.colorbar(mesh, ax=ax).ax.set_ylabel(title)])
    ax.tick_params(length=0)
    if row_count > _MAX_ANNOTATED_ROWS or column_count > _MAX_ANNOTATED_COLUMNS:
        return
    for row, row_values in enumerate(values):
        for column, value in enumerate(row_values):
            if not isfinite(value):
                continue
            red, green, blue, _ = mesh.to_rgba(value)  # type: ignore[arg-type]
            color = "white" if (red + green + blue) / 3 < 0.5 else "black"
            content = format_cell(row, column)
            text = ax.text(column, row, content, ha="center", va="center", c=color, size=8)
            disable_text_markup([text])


def _choose_format_spec(value: float) -> str:
    """Return a spec that keeps `value` short enough for a cell."""
    if abs(value) < 0.01:
        return ".1g"
    if 10 <= abs(value) < 1e4:
        return ".0f"
    return ".2g"


def _check_figure_size(count: int, max_count: int, element_name: str) -> None:
    limit = scale_limit(max_count)
    if count > limit:
        raise TooLargeError(
            f"The figure would have {count:,} {element_name}, and the limit is {limit:,.0f}.",
            "Draw fewer records, or part of the table.",
            ErrorHint.FEWER_COLUMNS,
        )


# Claims.


def region(
    claim: Claim,
    x: ParameterLike,
    y: ParameterLike,
    where: RangesLike | None = None,
    *,
    budget: float = 1,
    ax: Axes | None = None,
) -> Axes:
    """Color the plane of two parameters by where a claim is proved true, proved false, or neither.

    The legend gives the undecided fraction of the area, as does the result's `undecided`.

    Parameters
    ----------
    claim : Claim
    x, y : symbol or str
    where : {parameter: (low, high)}, optional
        The ranges, as in `prove`.
    budget : float
        Multiplies the work allowed, which refines the boundary.
    ax : matplotlib.axes.Axes, optional
    """
    with (
        scale_budget(budget),
        limit_public_call(_REGION_WORK_LIMIT, "The region", ErrorHint.SUBSTITUTE),
    ):
        claim = read_claim(claim)
        x_name, y_name = claim._domain.resolve_name(x), claim._domain.resolve_name(y)
        if x_name == y_name:
            raise ModelError(
                f"In region(), x and y are both {x_name}. Name two parameters, or use solve()."
            )
        domain = restrict_domain(claim._domain, where)
        quadtree = build_quadtree(claim._formula, domain, [x_name, y_name])
        ax = get_or_create_axes(ax)  # before the long computation, in case matplotlib is missing
        quadtree.refine(_TARGET_UNDECIDED_FRACTION / scale_limit(1))
    _draw_tiles(ax, quadtree)
    ax.set_xlim(*map(float, quadtree.box[x_name]))
    ax.set_ylim(*map(float, quadtree.box[y_name]))
    disable_text_markup([ax.set_xlabel(format_column_name(x_name))])
    disable_text_markup([ax.set_ylabel(format_column_name(y_name))])
    return ax


def _draw_tiles(ax: Axes, quadtree: Quadtree) -> None:
    undecided_fraction = quadtree.compute_area_fraction(TileStatus.UNDECIDED)
    ax.undecided = undecided_fraction  # type: ignore[attr-defined]
    labels = {status: status.value for status in _TILE_COLORS}
    labels[TileStatus.UNDECIDED] += f" ({ceil(1000 * undecided_fraction) / 10:g}%)"
    for status, color in _TILE_COLORS.items():
        corners = quadtree.list_corners(status)
        # An edge of the same color closes the gaps that PDF viewers draw between tiles.
        ax.add_collection(PolyCollection(corners, color=color, linewidth=0.2, label=status.value))
    handles = [Patch(color=color) for color in _TILE_COLORS.values()]
    add_legend(ax, handles, list(labels.values()), outside_axes=True)
