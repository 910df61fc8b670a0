"""Positions on a map: in cells, and where the map has a scale, in metres."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import checks
from .arrays import Array, Position

ROUNDING = 1e-6
"""In cells. Lengths in metres are seldom exact multiples of the resolution."""


@dataclass(frozen=True)
class Metres:
    """A point on a map with a scale. It is accepted wherever a (row, col) is, and stands for the cell that holds it.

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
    """Where a map lies in the world: the pose of its lower-left corner, and metres a cell."""

    x: float
    y: float
    yaw: float
    resolution: float


class Frame(NamedTuple):
    """Cells are numbered row by row, from the top left.

    They may be coarser than the map's own, which `fine` then holds. The positions that users give and get are always
    in the map's own cells. Coarse cells count from the origin where there is a placement, and otherwise from the top.
    """

    shape: tuple[int, int]
    placement: Placement | None = None
    fine: Frame | None = None
    scale: float = 1.0

    @property
    def own(self) -> Frame:
        """The frame of the map's own cells."""
        return self if self.fine is None else self.fine

    @property
    def cell_length(self) -> float:
        """The width of a cell: in metres on a map with a scale, and otherwise in the map's own cells."""
        return float(self.scale if self.placement is None else self.placement.resolution)

    def position(self, cell: Any) -> Position:
        """The (row, col) by which the user knows a cell."""
        row, col = self.own_positions(np.array(divmod(int(cell), self.shape[1]))).tolist()
        return row, col

    def own_positions(self, positions: Array) -> Array:
        """From (..., 2) rows and columns, to the map's own cells that hold their centres."""
        if self.fine is None:
            return positions
        nearest = np.floor(self.to_own(positions) + 0.5).astype(np.int64)
        return nearest.clip(0, np.subtract(self.fine.shape, 1))

    def to_own(self, positions: Array) -> Array:
        """From (..., 2) rows and columns to those of the map's own cells. Neither need be whole."""
        if self.fine is None:
            return positions
        return (positions + 0.5) * self.scale - 0.5 - self._overhang()

    def from_own(self, positions: Array) -> Array:
        """The inverse of `to_own`."""
        if self.fine is None:
            return positions
        return (positions + 0.5 + self._overhang()) / self.scale - 0.5

    def name(self, cell: Any) -> str:
        """What a message calls a cell."""
        position = self.position(cell)
        if self.placement is None:
            return str(position)
        x, y = self.own.to_metres(position).round(6)
        return f"{position} [{x:.10g},{y:.10g} in metres]"

    def cells(self, name: str, positions: Any) -> Array:
        """The cell of each of `positions`, which is one (row, col) or `Metres`, or a collection of them."""
        pairs, points = self._read_positions(name, positions)
        if pairs.size == 0:
            return np.empty(0, np.int64)
        outside = pairs[~self.own.holds(pairs)]
        if len(outside):
            raise ValueError(
                f"{name} {tuple(outside[0].tolist())} is off the map, which has {self.own.shape[0]} rows and "
                f"{self.own.shape[1]} columns; positions are (row, col) from 0"
            )
        if self.fine is not None:
            pairs = np.floor(self.from_own(pairs) + 0.5).astype(np.int64)
            for place, point in points.items():  # one of the map's own cells may lie in two of these
                pairs[place] = self.from_metres(point)[0]
        return np.ravel_multi_index(tuple(pairs.T), self.shape)

    def cell(self, name: str, position: Any) -> int:
        """The cell at one (row, col) or `Metres`."""
        cells = self.cells(name, position)
        if len(cells) != 1:
            raise ValueError(f"{name} must be one (row, col), not {position!r}")
        return int(cells[0])

    def holds(self, positions: Array) -> Array:
        """Which of (..., 2) rows and columns lie on the map."""
        return np.asarray(((positions >= 0) & (positions < self.shape)).all(axis=-1))

    def to_metres(self, positions: Any) -> Array:
        """From (..., 2) rows and columns, whole or not, to the x and y of those cells' centres."""
        placement = self._placement()
        row, col = np.moveaxis(np.asarray(positions), -1, 0)
        along = (col + 0.5) * placement.resolution
        up = (self.shape[0] - row - 0.5) * placement.resolution
        x = placement.x + along * math.cos(placement.yaw) - up * math.sin(placement.yaw)
        y = placement.y + along * math.sin(placement.yaw) + up * math.cos(placement.yaw)
        return np.stack([x, y], -1)

    def coordinates(self, points: Array) -> Array:
        """From (..., 2) points in metres to rows and columns, which need not be whole."""
        placement = self._placement()
        x, y = np.moveaxis((points - [placement.x, placement.y]) / placement.resolution, -1, 0)
        up = y * math.cos(placement.yaw) - x * math.sin(placement.yaw)
        along = x * math.cos(placement.yaw) + y * math.sin(placement.yaw)
        return np.stack([self.shape[0] - up - 0.5, along - 0.5], -1)

    def from_metres(self, points: Array) -> Array:
        """From (..., 2) points to the rows and columns that hold them, which may be off the map."""
        # A point on a cell's lower or left edge must not fall into its neighbour through rounding.
        nudged = self.coordinates(points) + np.array([-ROUNDING, ROUNDING])
        return np.rint(nudged.clip(-1, 2**31)).astype(np.int64)

    def located(self, name: str, points: Array) -> Array:
        """The rows and columns that hold (n, 2) points. A point off the map is an error."""
        positions = self.from_metres(points)
        outside = points[~self.holds(positions)]
        if not len(outside):
            return positions
        x, y = outside[0]
        corners = self.to_metres(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.shape - 0.5)
        left, bottom = corners.min(axis=0).round(6)
        right, top = corners.max(axis=0).round(6)
        raise ValueError(
            f"{name} {x:g},{y:g} is off the map, which spans x from {left:g} to {right:g} "
            f"and y from {bottom:g} to {top:g} in metres"
        )

    def _read_positions(self, name: str, given: Any) -> tuple[Array, dict[int, Array]]:
        """The (n, 2) positions in the map's own cells; and by their places, the points that were given in metres."""
        positions = [given] if is_point(given) else given
        if not np.iterable(positions):
            raise _not_positions(name, given)
        points = {}
        if not isinstance(positions, np.ndarray):
            positions = list(positions)
            for place, position in enumerate(positions):
                if is_point(position):
                    points[place] = np.array([tuple(as_metres(position))])
                    positions[place] = self.own.located(name, points[place])[0]
        try:
            pairs = np.atleast_2d(positions)
        except ValueError:
            raise _not_positions(name, given) from None
        are_pairs = pairs.ndim == 2 and pairs.shape[1] == 2 and pairs.dtype.kind in "iu"
        if pairs.size and not are_pairs:
            raise _not_positions(name, given)
        return pairs, points

    def _overhang(self) -> Array:
        """How many of the map's own rows and columns the first coarse cell begins before the map."""
        rows = self.shape[0] * self.scale - self.own.shape[0] if self.placement else 0.0
        return np.array([rows, 0.0])

    def _placement(self) -> Placement:
        if self.placement is None:
            raise ValueError(
                "only a ROS map or one with resolution= has a scale in metres; give positions as (row, col)"
            )
        return self.placement


def is_point(position: Any) -> bool:
    """Whether it is `Metres`, or the dict that JSON makes of one."""
    return isinstance(position, Metres) or (isinstance(position, Mapping) and position.keys() == {"x", "y"})


def as_metres(point: Any) -> Metres:
    return Metres(**point) if isinstance(point, Mapping) else point


def _not_positions(name: str, given: Any) -> ValueError:
    return ValueError(
        f"{name} must be a (row, col) of whole numbers, Metres(x, y), or a list of them, not {given!r:.200}"
    )
