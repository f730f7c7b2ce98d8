"""Splits the columns of a wide table into panels, which are printed one below the other."""

from collections.abc import Sequence
from typing import NamedTuple


class _Partition(NamedTuple):
    """A partition of the first columns of a table into panels."""

    isolated_column_count: int  # of panels with a single column
    panel_count: int
    squared_width_sum: float  # smallest when the panels have equal widths
    last_panel_start: int

    @property
    def cost(self) -> tuple[float, ...]:
        imbalance = round(self.squared_width_sum, 3)  # so that rounding errors break no tie
        return self.isolated_column_count, self.panel_count, imbalance, -self.last_panel_start


def partition_columns(widths: Sequence[float], max_width: float) -> list[slice]:
    """Return panels that fit in `max_width`, by dynamic programming on `_Partition.cost`."""
    if sum(widths) <= max_width:
        return [slice(0, len(widths))]
    best_by_column_count = [_Partition(0, 0, 0.0, 0)]
    for end in range(1, len(widths) + 1):
        candidates: list[_Partition] = []
        panel_width = 0.0
        for start in reversed(range(end)):
            panel_width += widths[start]
            is_isolated = start == end - 1
            if panel_width > max_width and not is_isolated:
                break
            prefix = best_by_column_count[start]
            candidate = _Partition(
                prefix.isolated_column_count + int(is_isolated),
                prefix.panel_count + 1,
                prefix.squared_width_sum + panel_width**2,
                start,
            )
            candidates.append(candidate)
        best_by_column_count.append(min(candidates, key=lambda partition: partition.cost))

    panels = []
    end = len(widths)
    while end:
        start = best_by_column_count[end].last_panel_start
        panels.append(slice(start, end))
        end = start
    return panels[::-1]
