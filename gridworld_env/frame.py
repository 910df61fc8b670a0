"""Positions on a map: in cells, and where the map has a scale, in metres."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import checks
from .arrays import Array, Position


@dataclass(frozen=True)
class Metres:
    """A point in a ROS map's own frame. It is accepted wherever a (row, col) is, and stands for the cell that holds it.

    Examples:
        >>> from gridworld_env import Metres
        >>> x, y = Metres(2, -1.5)
        >>> y
        -1.5
    """

    x: float
    y: float

    def __post_init__(self) -> None:
        for name in ("x", "y"):  # as plain floats, since JSON takes none of numpy's
            object.__setattr__(self, name, checks.number(name, getattr(self, name)))

    def __iter__(self) -> Iterator[float]:
        return iter((self.x, self.y))


class Placement(NamedTuple):
    """Where a ROS map lies in the world: the pose of its lower-left corner, and metres a cell."""

    x: float
    y: float
    yaw: float
    resolution: float


class Frame(NamedTuple):
    """Cells are numbered row by row, from the top left."""

    shape: tuple[int, int]
    placement: Placement | None = None

    def position(self, cell: Any) -> Position:
        return divmod(int(cell), self.shape[1])

    def name(self, cell: Any) -> str:
        """For messages."""
        position = self.position(cell)
        if self.placement is None:
            return str(position)
        return "{} [{:.10g},{:.10g} in metres]".format(position, *self.to_metres(position).round(6))

    def cells(self, name: str, positions: Any) -> Array:
        """The cell of each of `positions`, which is one (row, col) or `Metres`, or a collection of them."""
        mistake = (
            f"{name} must be a (row, col) of whole numbers, Metres(x, y), or a list of them, not {positions!r:.200}"
        )
        try:
            listed = (
                positions
                if isinstance(positions, np.ndarray)
                else [positions]
                if is_point(positions)
                else list(positions)
            )
        except TypeError:
            raise ValueError(mistake) from None
        if isinstance(listed, list):
            listed = [self._holding(name, each) if is_point(each) else each for each in listed]
        try:
            pairs = np.atleast_2d(listed)
        except ValueError:
            raise ValueError(mistake) from None
        if pairs.size == 0:
            return np.empty(0, np.int64)
        if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
            raise ValueError(mistake)
        for outside in pairs[~self.holds(pairs)][:1]:
            raise ValueError(
                f"{name} {tuple(outside.tolist())} is off the map, which has {self.shape[0]} rows and "
                f"{self.shape[1]} columns; positions are (row, col) from 0"
            )
        return np.ravel_multi_index(tuple(pairs.T), self.shape)

    def cell(self, name: str, position: Any) -> int:
        cells = self.cells(name, position)
        if len(cells) != 1:
            raise ValueError(f"{name} must be one (row, col), not {position!r}")
        return int(cells[0])

    def holds(self, positions: Array) -> Array:
        return np.asarray(((positions >= 0) & (positions < self.shape)).all(axis=-1))

    def to_metres(self, positions: Any) -> Array:
        """From (..., 2) rows and columns, whole or not, to the x and y of those cells' centres."""
        x, y, yaw, resolution = self._placement()
        row, col = np.moveaxis(np.asarray(positions), -1, 0)
        along, up = (col + 0.5) * resolution, (self.shape[0] - row - 0.5) * resolution
        return np.stack(
            [x + along * math.cos(yaw) - up * math.sin(yaw), y + along * math.sin(yaw) + up * math.cos(yaw)], -1
        )

    def from_metres(self, points: Array) -> Array:
        """From (..., 2) points to the rows and columns that hold them, which may be off the map."""
        x, y, yaw, resolution = self._placement()
        x, y = np.moveaxis((points - [x, y]) / resolution, -1, 0)
        # A point on a cell's edge must not fall into its neighbour through rounding.
        up, along = np.floor(
            np.clip([y * math.cos(yaw) - x * math.sin(yaw), x * math.cos(yaw) + y * math.sin(yaw)], -1, 2**31) + 1e-9
        )
        return np.stack([self.shape[0] - 1 - up, along], -1).astype(np.int64)

    def located(self, name: str, points: Array) -> Array:
        """The same, where a point off the map is an error."""
        positions = self.from_metres(points)
        for x, y in points[~self.holds(positions)][:1]:
            corners = self.to_metres(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.shape - 0.5)
            (left, bottom), (right, top) = corners.min(axis=0).round(6), corners.max(axis=0).round(6)
            raise ValueError(
                f"{name} {x:g},{y:g} is off the map, which spans x from {left:g} to {right:g} "
                f"and y from {bottom:g} to {top:g} in metres"
            )
        return positions

    def _holding(self, name: str, point: Any) -> Array:
        return self.located(name, np.array([tuple(Metres(**point) if isinstance(point, Mapping) else point)], float))[0]

    def _placement(self) -> Placement:
        if self.placement is None:
            raise ValueError("only a ROS map has a scale in metres; give positions as (row, col)")
        return self.placement


def is_point(position: Any) -> bool:
    """`Metres`, or the dict that JSON makes of it."""
    return isinstance(position, Metres) or (isinstance(position, Mapping) and position.keys() == {"x", "y"})
