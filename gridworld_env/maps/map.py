"""A map as read from any source, before rules are attached."""

import sys
from dataclasses import dataclass, field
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
    tiles: dict[str, Tile] = field(default_factory=dict)
    other_letters: tuple[str, ...] = ()
    """Those with the codes from 128."""
    placement: Placement | None = None
    water: Array | None = None
    """(rows, columns): no move leads into or out of this mask."""
    shading: Array | None = None
    """(rows, columns): for each cell that only counts as a wall, the reason; otherwise 0."""
    fine: Frame | None = None
    """Where the cells are coarser than the map's own, the frame of those."""
    scale: float = 1.0
    """How many of them a cell is wide."""
    fine_ground: Ground | None = None
    """And where in those cells the obstacles really are."""

    @property
    def frame(self) -> Frame:
        return Frame(self.cells.shape, self.placement, self.fine, self.scale)

    def nearest_free(self, cell: Any, is_free: Array) -> str:
        """For a message about a cell that is covered."""
        free, frame = np.argwhere(is_free), self.frame
        if not len(free):
            return "no cell is left free"
        nearest = free[((free - divmod(int(cell), frame.shape[1])) ** 2).sum(axis=1).argmin()]
        return f"the nearest free point is {frame.name(nearest @ [frame.shape[1], 1])}"


def wall_cells(blocked: Array) -> Array:
    return np.where(blocked, np.uint8(WALL), np.uint8(FLOOR))


def read_text(path: Path | None) -> str:
    """Of a file, or of standard input."""
    name = path or "standard input"
    content = b"" if path else sys.stdin.buffer.read(_MAX_BYTES + 1)
    if (path.stat().st_size if path else len(content)) > _MAX_BYTES:
        raise ValueError(f"{name}: the file is too large for the limit of {checks.MAX_CELLS:,} cells")
    try:
        return (path.read_bytes() if path else content).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{name}: byte {error.start} is not UTF-8 text; save the file as UTF-8") from None
