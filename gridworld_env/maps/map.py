"""A map as read from any source, before rules are attached."""

import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.frame import Frame, Placement
from ..tiles.codes import FLOOR, WALL
from ..tiles.tile import Tile

TRUE_WALL, UNKNOWN, KEPT_OUT, MARGIN = range(4)
"""The *shades*: the reasons for a cell to count as a wall. An open cell has the shade 0 too."""
_MAX_BYTES = checks.MAX_CELLS + 2**20


class Ground(NamedTuple):
    """What a robot cannot drive through. Each is a (rows, columns) mask in the map's own cells."""

    obstacles: Array
    water: Array | None


@dataclass(frozen=True, eq=False)
class Map:
    cells: Array
    """(rows, columns) uint8: the code of each cell's letter."""
    source: str
    """What error messages call this map."""
    needs_start_and_goal: bool = False
    """Whether a missing start or goal is an error, as it is on a map that was not drawn as a world."""
    tiles: dict[str, Tile] = field(default_factory=dict)
    """The tiles that the map itself brings, such as its numbers as exits."""
    other_letters: tuple[str, ...] = ()
    """The letters that have the codes from 128."""
    placement: Placement | None = None
    water: Array | None = None
    """(rows, columns): no move leads into or out of this mask."""
    shading: Array | None = None
    """(rows, columns): for each cell that only counts as a wall, the reason; otherwise 0."""
    fine: Frame | None = None
    """Where the cells are coarser than the map's own, the frame of those."""
    scale: float = 1.0
    """How many of the map's own cells a cell is wide."""
    fine_ground: Ground | None = None
    """Where the cells are coarser, the obstacles as they really lie."""

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.cells.shape, self.placement, self.fine, self.scale)

    def nearest_free(self, cell: Any, is_free: Array) -> str:
        """Tells where the nearest free cell is, for a message about a cell that is covered."""
        free = np.argwhere(is_free)
        if not len(free):
            return "no cell is left free"
        width = self.cells.shape[1]
        squared_distances = ((free - divmod(int(cell), width)) ** 2).sum(axis=1)
        row, col = free[squared_distances.argmin()]
        return f"the nearest free point is {self.frame.name(row * width + col)}"


def wall_cells(blocked: Array) -> Array:
    return np.where(blocked, np.uint8(WALL), np.uint8(FLOOR))


def read_text(path: Path | None) -> str:
    """The text of a file, or for None that of standard input."""
    name = path or "standard input"
    if path is None:
        content = sys.stdin.buffer.read(_MAX_BYTES + 1)
        _check_size(name, len(content))
    else:
        _check_size(name, path.stat().st_size)
        content = path.read_bytes()
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{name}: byte {error.start} is not UTF-8 text; save the file as UTF-8") from None


def _check_size(name: Path | str, n_bytes: int) -> None:
    if n_bytes > _MAX_BYTES:
        raise ValueError(f"{name}: the file is too large for the limit of {checks.MAX_CELLS:,} cells")
