"""Fits a map to a robot: keep-out zones, coarser cells, walls grown by its radius, and what each step costs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import checks
from .arrays import Array
from .maps import masks
from .maps.map import KEPT_OUT, MARGIN, Map
from .tiles import FLOOR, GOAL, PLAIN, START, WALL
from .tileset import TileSet

COST_AT_THE_RADIUS = 5.0
"""In steps. It falls in a straight line to 1 at the far side of the clearance."""
_ROUNDING = 1e-9  # in cells; lengths in metres are seldom exact multiples of the resolution


@dataclass(frozen=True)
class Terrain:
    """Lengths are in metres on a ROS map, and otherwise in the map's own cells."""

    walls: Any
    speed: Any
    costs: Any
    radius: float
    clearance: float
    cell_size: float | None

    def __post_init__(self) -> None:
        for name in ("radius", "clearance"):
            if checks.number(name, getattr(self, name)) < 0:
                raise ValueError(f"{name} must be at least 0, not {getattr(self, name)}")

    def fit(self, original: Map, tileset: TileSet) -> tuple[Map, Array | None]:
        """The map to plan on, and the cost of a step into each of its cells unless they all cost the same."""
        resolution = original.placement.resolution if original.placement else 1.0
        scale = 1.0 if self.cell_size is None else checks.number("cell_size", self.cell_size) / resolution
        if scale < 1 - _ROUNDING:
            raise ValueError(f"cell_size must be at least the map's own, {resolution:g}, not {self.cell_size}")
        coarse = _Coarsening(original, scale)
        fitted = coarse.map(tileset)
        if self.walls is not None:
            shade = KEPT_OUT if masks.is_file(self.walls) else 0
            fitted = _walled(fitted, self._wall_mask(original, fitted, coarse), shade, "walls= covers", tileset)
        factors = []
        if self.speed is not None:
            shares = _checked_speed(
                masks.speed_shares(self.speed, original) if masks.is_file(self.speed) else self.speed
            )
            slowness = coarse.largest(
                "speed", np.divide(1, shares, out=np.full(shares.shape, np.inf), where=shares > 0)
            )
            fitted = _walled(fitted, slowness == np.inf, KEPT_OUT, "a speed of 0 covers", tileset)
            factors.append(slowness)
        if self.costs is not None:
            factors.append(coarse.largest("costs", np.array(self.costs, np.float64)))
        if self.radius or self.clearance:
            room = _distance_to(tileset.per_letter(lambda tile: tile.blocked)[fitted.cells]) * scale * resolution
            is_covered = (room > 0) & (room < self.radius - _ROUNDING * resolution)
            fitted = _walled(fitted, is_covered, MARGIN, "the radius covers", tileset)
            if self.clearance:
                factors.append(np.interp(room, [self.radius, self.radius + self.clearance], [COST_AT_THE_RADIUS, 1]))
        if not factors:
            return fitted, None
        is_wall = tileset.per_letter(lambda tile: tile.blocked)[fitted.cells]
        costs = np.prod([np.where(is_wall, 0.0, factor) for factor in factors], axis=0)
        for row, col in np.argwhere(~np.isfinite(costs))[:1]:
            raise ValueError(f"costs[{row}, {col}] is {costs[row, col]}; make the cell a wall instead")
        return fitted, costs

    def _wall_mask(self, original: Map, fitted: Map, coarse: "_Coarsening") -> Array:
        if masks.is_file(self.walls):
            return coarse.largest("walls", masks.keep_out(self.walls, original))
        if _is_mask(self.walls, original.cells.shape, fitted.cells.shape):
            return coarse.largest("walls", np.asarray(self.walls) != 0)
        mask = np.zeros(fitted.cells.shape, bool)
        mask.flat[fitted.frame.cells(f"{fitted.source}: wall", self.walls)] = True
        return mask


def _is_mask(walls: Any, *shapes: tuple[int, ...]) -> bool:
    """Two columns of whole numbers are positions."""
    try:
        array = np.asarray(walls)
    except ValueError:
        return False
    return array.ndim == 2 and (array.dtype == bool or (array.shape in shapes and array.shape[1] != 2))


def _checked_speed(given: Any) -> Array:
    shares = np.array(given, np.float64)
    for place in np.argwhere(~((shares >= 0) & (shares <= 1)))[:1]:
        raise ValueError(f"speed{place.tolist()} is {shares[tuple(place)]}; a share of full speed is from 0 to 1")
    return shares


def _walled(old: Map, mask: Array, shade: int, cause: str, tileset: TileSet) -> Map:
    """With walls where the mask is set. The map's own start, goal and items must stay open."""
    cells, shading = old.cells.copy(), np.zeros(mask.shape, np.uint8) if old.shading is None else old.shading.copy()
    shading[mask & (cells != WALL)], cells[mask] = shade, WALL
    new = replace(old, cells=cells, shading=shading)
    for name, mark in (("start", START), ("goal", GOAL)):
        for cell in np.flatnonzero(mask & (old.cells == mark))[:1]:
            raise ValueError(
                f"{old.source}: {cause} the {name} at {new.frame.name(cell)}; "
                f"move it with {name}=: {new.nearest_free(cell, cells != WALL)}"
            )
    for cell in np.flatnonzero(mask)[tileset.per_letter(lambda tile: tile.item is not None)[old.cells[mask]]][:1]:
        item = tileset.tiles[tileset.letters[old.cells.item(cell)]].item
        raise ValueError(
            f"{old.source}: {cause} the item {item!r} at {new.frame.name(cell)}; "
            f"move it in the map: {new.nearest_free(cell, cells != WALL)}"
        )
    return new


def _distance_to(walls: Array) -> Array:
    """From each cell's centre to the nearest point of any wall, in cells. The map's edge is no wall.

    That point is a corner or the middle of a side, so the transform is exact on a grid that is twice as fine.
    """
    from scipy.ndimage import distance_transform_edt

    if not walls.any():
        return np.full(walls.shape, np.inf)
    is_open = np.ones(2 * np.array(walls.shape) + 1, bool)
    for down, right in np.ndindex(3, 3):
        is_open[down::2, right::2][: walls.shape[0], : walls.shape[1]] &= ~walls
    return distance_transform_edt(is_open)[1::2, 1::2] / 2


class _Coarsening:
    """Cells that are `scale` times as wide. They count from a ROS map's origin, and otherwise from the top left."""

    def __init__(self, fine: Map, scale: float) -> None:
        self._fine, self._scale = fine, scale
        self._rows = slice(None, None, -1 if fine.placement else 1)
        self._edges = [np.arange(int(np.ceil(side / scale - _ROUNDING)) + 1) * scale for side in fine.cells.shape]
        self.shape = len(self._edges[0]) - 1, len(self._edges[1]) - 1

    def largest(self, name: str, array: Array) -> Array:
        """The largest entry that each cell overlaps. An array for the coarse cells stays as it is."""
        if array.shape == self.shape:
            return array
        if array.shape != self._fine.cells.shape:
            raise ValueError(f"{name} has shape {array.shape}, but the map has shape {self._fine.cells.shape}")
        array = array[self._rows]
        for axis, edges in enumerate(self._edges):
            last = (np.ceil(edges[1:] - _ROUNDING).astype(int) - 1).clip(max=array.shape[axis] - 1)
            array = np.maximum(
                np.maximum.reduceat(array, (edges[:-1] + _ROUNDING).astype(int), axis), array.take(last, axis)
            )
        return np.ascontiguousarray(array[self._rows])

    def map(self, tileset: TileSet) -> Map:
        """A cell is a wall if any part of it is."""
        fine = self._fine
        if abs(self._scale - 1) <= _ROUNDING:
            return fine
        cells = self._letters(tileset)
        is_wall = tileset.per_letter(lambda tile: tile.blocked)[fine.cells]
        placement = fine.placement and fine.placement._replace(resolution=fine.placement.resolution * self._scale)
        water = None if fine.water is None else self.largest("water", fine.water)
        coarse = replace(fine, cells=cells, placement=placement, water=water, shading=None)
        coarse = _walled(coarse, self.largest("the map", is_wall), 0, "a wall at this cell_size covers", tileset)
        if fine.shading is None:
            return coarse
        return replace(
            coarse, shading=self.largest("", fine.shading) * ~self.largest("", is_wall & (fine.shading == 0))
        )

    def _letters(self, tileset: TileSet) -> Array:
        """Each cell takes the gravest of the letters whose centres it holds. None that shapes the task may be lost."""
        fine, cells = self._fine, np.full(self.shape, FLOOR, np.uint8)
        landings = {tile.teleport for tile in tileset.tiles.values() if isinstance(tile.teleport, str)} - {"S"}
        held = {}
        for letter, tile in sorted(
            tileset.tiles.items(), key=lambda each: (each[1].ends, each[0] == "S", -each[1].pay)
        ):
            if (tile != PLAIN or letter in {"S", *landings}) and not tile.blocked:
                centres = np.argwhere(fine.cells[self._rows] == tileset.codes[letter]) + 0.5
                held[letter] = tuple((centres // self._scale).astype(int).T)
                cells[self._rows][held[letter]] = tileset.codes[letter]
        for name, mark in (("start", START), ("goal", GOAL)):
            if mark in fine.cells and mark not in cells:
                raise ValueError(
                    f"{fine.source}: at this cell_size the {name} shares its cell; pass {name}=, or a smaller size"
                )
        for letter, places in held.items():
            tile, is_kept = tileset.tiles[letter], cells[self._rows][places] == tileset.codes[letter]
            matters = tile.item or tile.needs or letter in landings or (tile.teleport is not None and not tile.is_pit)
            if (matters and not is_kept.all()) or (tile.item and (cells == tileset.codes[letter]).sum() < len(is_kept)):
                raise ValueError(f"{fine.source}: at this cell_size a {letter!r} shares its cell; pass a smaller size")
        return cells
