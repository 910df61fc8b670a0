"""A map as read from any source, before rules are attached."""

import math
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .. import checks
from ..arrays import Array, Position
from ..tiles import FLOOR, WALL, Tile

_MAX_BYTES = checks.MAX_CELLS + 2**20


@dataclass(frozen=True)
class Placement:
    """Where a ROS map lies in the world: the pose of its lower-left corner, and metres a cell."""

    x: float
    y: float
    yaw: float
    resolution: float
    rows: int

    def to_metres(self, position: Position) -> tuple[float, float]:
        along = (position[1] + 0.5) * self.resolution
        up = (self.rows - position[0] - 0.5) * self.resolution
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return self.x + along * cos - up * sin, self.y + along * sin + up * cos

    def from_metres(self, point: tuple[float, float]) -> Position:
        x, y = checks.number("x", point[0]) - self.x, checks.number("y", point[1]) - self.y
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        along, up = (x * cos + y * sin) / self.resolution, (y * cos - x * sin) / self.resolution
        # A point on a cell's edge must not fall into its neighbour through rounding.
        return self.rows - 1 - math.floor(up + 1e-9), math.floor(along + 1e-9)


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
