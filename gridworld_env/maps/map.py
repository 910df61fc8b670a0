"""A map as read from any source, before rules are attached."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from .. import checks
from ..arrays import Array, Position
from ..tiles import Tile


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
    """(rows, columns) uint8: the ASCII code of each cell's letter."""
    source: str
    """What error messages call this map."""
    needs_start_and_goal: bool = False
    tiles: dict[str, Tile] = field(default_factory=dict)
    placement: Placement | None = None


def read_text(path: Path) -> str:
    if path.stat().st_size > checks.MAX_CELLS + 2**20:
        raise ValueError(f"{path}: the file is too large for the limit of {checks.MAX_CELLS:,} cells")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: byte {error.start} is not UTF-8 text; save the file as UTF-8") from None
