"""Tiles a rectangle of two parameters with squares on which a formula is proved true or false.

Unlike `bounds/bisection.py`, this evaluates hundreds of tiles at once in floating-point Taylor
models, and stops at a target area with tiles still undecided.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from itertools import islice, product
from typing import NamedTuple

lazy import numpy

from exactrsa.arithmetic.balls import working_precision
from exactrsa.arithmetic.intervals import IntervalBox
from exactrsa.arithmetic.log_taylor_models import LogTaylorInterpreter, LogTaylorModel
from exactrsa.core.budget import BudgetExceeded, charge_work
from exactrsa.core.expression_size import measure_expression
from exactrsa.core.graph import Node
from exactrsa.solver.conditions.reduction import ReducedFormula
lazy from exactrsa.arithmetic.taylor_batches import RELATIVE_ROUNDING_ERROR, BatchTaylorBackend

_INITIAL_GRID_SIZE = 16
_MAX_BATCH_SIZE = 512  # tiles
_MAX_MODEL_COUNT = 150_000  # nodes times tiles in one batch, which bounds the memory
_TILE_COST = 30
_CONSTANT_BITS = 128
_CORNER_OFFSETS = (0, 0), (1, 0), (1, 1), (0, 1)


class TileStatus(Enum):
    TRUE = "proved true"
    FALSE = "proved false"
    UNDECIDED = "undecided"
    OUTSIDE = "outside the range"


class Tile(NamedTuple):
    """The cell at `indices` in a square grid with `grid_size` cells on a side."""

    grid_size: int
    indices: tuple[int, ...]

    @property
    def area(self) -> float:
        return self.grid_size**-2

    def split_into_quarters(self) -> list[Tile]:
        halves = [(2 * index, 2 * index + 1) for index in self.indices]
        return [Tile(2 * self.grid_size, indices) for indices in product(*halves)]


class Quadtree:
    """A tile on which one of the `constraints` is negative is outside the range."""

    def __init__(
        self, reduced: ReducedFormula, constraints: Sequence[Node], box: IntervalBox
    ) -> None:
        self._reduced, self._constraints, self.box = reduced, constraints, box
        self._nodes = list(dict.fromkeys([*reduced.factors, *constraints]))
        self.tiles: dict[TileStatus, list[Tile]] = {status: [] for status in TileStatus}

    def compute_area_fraction(self, status: TileStatus) -> float:
        """Return the fraction of the area inside the range whose tiles have `status`."""
        areas = {key: sum(tile.area for tile in tiles) for key, tiles in self.tiles.items()}
        inside_area = 1 - areas[TileStatus.OUTSIDE]
        return areas[status] / inside_area if inside_area else areas[status]

    def list_corners(self, status: TileStatus) -> list[list[tuple[float, float]]]:
        """Return the four corners of each tile that has `status`, as the nearest floats."""
        (left, width), (bottom, height) = (
            (float(low), float(high - low)) for low, high in self.box.values()
        )
        return [
            [
                (left + width * (column + dx) / size, bottom + height * (row + dy) / size)
                for dx, dy in _CORNER_OFFSETS
            ]
            for size, (column, row) in self.tiles[status]
        ]

    def refine(self, undecided_fraction: float) -> None:
        """Split the undecided tiles, until they cover this fraction or the budget ends."""
        node_count = sum(measure_expression(node).node_count for node in self._nodes)
        batch_size = min(_MAX_BATCH_SIZE, 1 + _MAX_MODEL_COUNT // (1 + node_count))
        initial_indices = product(range(_INITIAL_GRID_SIZE), repeat=2)
        queue = deque(Tile(_INITIAL_GRID_SIZE, indices) for indices in initial_indices)
        undecided_area = inside_area = 1.0
        with suppress(BudgetExceeded):
            while queue and undecided_area > undecided_fraction * inside_area:
                grid_size = queue[0].grid_size
                batch = [tile for tile in islice(queue, batch_size) if tile.grid_size == grid_size]
                tile_signs = self._compute_signs(batch)
                statuses = {signs: self._classify(signs) for signs in set(tile_signs)}
                for signs in tile_signs:
                    tile, status = queue.popleft(), statuses[signs]
                    if status is TileStatus.UNDECIDED:
                        queue += tile.split_into_quarters()
                        continue
                    self.tiles[status].append(tile)
                    undecided_area -= tile.area
                    if status is TileStatus.OUTSIDE:
                        inside_area -= tile.area
        self.tiles[TileStatus.UNDECIDED] = list(queue)

    def _compute_signs(self, tiles: list[Tile]) -> list[tuple[int, ...]]:
        """Return the sign of each node on each tile, with 0 for a sign that is not shown."""
        charge_work(_TILE_COST * len(tiles))
        if not self._nodes:
            return [()] * len(tiles)
        grid_size = tiles[0].grid_size
        relative_centres = (numpy.array([tile.indices for tile in tiles]).T + 0.5) / grid_size
        centres, radii = {}, {}
        for fractions, (name, (low, high)) in zip(relative_centres, self.box.items()):
            centres[name] = float(low) + float(high - low) * fractions
            rounding_error = RELATIVE_ROUNDING_ERROR * (abs(float(low)) + abs(float(high)))
            radii[name] = float(high - low) / (2 * grid_size) + rounding_error
        with working_precision(_CONSTANT_BITS), numpy.errstate(all="ignore"):
            interpreter = LogTaylorInterpreter(BatchTaylorBackend(centres, radii))
            values: dict[Node, LogTaylorModel] = {}
            models = [
                interpreter.get_value_model(interpreter.evaluate_expression(node, values))
                for node in self._nodes
            ]
            return list(zip(*(model.signs.tolist() for model in models)))

    def _classify(self, signs: tuple[int, ...]) -> TileStatus:
        known_signs = {node: sign for node, sign in zip(self._nodes, signs) if sign}
        constraint_signs = {known_signs.get(constraint) for constraint in self._constraints}
        if -1 in constraint_signs:
            return TileStatus.OUTSIDE
        truth = self._reduced.evaluate(known_signs.get)
        if None in constraint_signs or isinstance(truth, Node):
            return TileStatus.UNDECIDED
        return TileStatus.TRUE if truth else TileStatus.FALSE
