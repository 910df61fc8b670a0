"""Coarser cells, which take the worst of what they cover."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..base.frame import ROUNDING
from ..tiles.tile import FLOOR, GOAL, PLAIN, START
from ..tiles.tileset import TileSet
from .map import Map
from .walls import walled


class Coarsening:
    """Cells that are `scale` times as wide. They count from the origin in metres, and otherwise from the top left."""

    def __init__(self, fine: Map, scale: float) -> None:
        self._fine = fine
        self._scale = scale
        self._rows = slice(None, None, -1 if fine.placement else 1)
        self._edges = [np.arange(int(np.ceil(side / scale - ROUNDING)) + 1) * scale for side in fine.cells.shape]
        self.shape = len(self._edges[0]) - 1, len(self._edges[1]) - 1

    def largest(self, name: str, array: Array) -> Array:
        """The largest entry that each cell overlaps. An array for the coarse cells stays as it is."""
        if array.shape == self.shape and (array.shape != self._fine.cells.shape or not self._is_coarser):
            return array
        if array.shape != self._fine.cells.shape:
            raise ValueError(f"{name} has shape {array.shape}, but the map has shape {self._fine.cells.shape}")
        array = array[self._rows]
        for axis, edges in enumerate(self._edges):
            first = (edges[:-1] + ROUNDING).astype(int)
            last = (np.ceil(edges[1:] - ROUNDING).astype(int) - 1).clip(max=array.shape[axis] - 1)
            array = np.maximum(np.maximum.reduceat(array, first, axis), array.take(last, axis))
        return np.ascontiguousarray(array[self._rows])

    def in_own_cells(self, mask: Array) -> Array:
        """A mask of either shape, for the map's own cells. Each goes by the coarse cell that holds its centre."""
        if mask.shape == self._fine.cells.shape:
            return mask
        rows, cols = (((np.arange(side) + 0.5) // self._scale).astype(int) for side in self._fine.cells.shape)
        return mask[self._rows].take(rows, axis=0, mode="clip").take(cols, axis=1, mode="clip")[self._rows]

    def map(self, tileset: TileSet) -> Map:
        """A cell is a wall or a hazard if any part of it is. One with both land and water is a wall too."""
        fine = self._fine
        if not self._is_coarser:
            return fine
        is_wall = tileset.per_letter(lambda tile: tile.blocked)[fine.cells]
        coarse = replace(
            fine,
            cells=self._letters(tileset),
            placement=fine.placement and fine.placement._replace(resolution=fine.placement.resolution * self._scale),
            water=None if fine.water is None else self.largest("water", fine.water),
            shading=None,
            fine=fine.frame,
            scale=self._scale,
        )
        is_closed = self.largest("the map", is_wall)
        if fine.water is not None:
            is_closed |= self.largest("water", fine.water) & self.largest("land", ~fine.water)
        coarse = walled(coarse, is_closed, 0, "a wall at this cell_size covers", tileset)
        if fine.shading is None:
            return coarse
        has_a_true_wall = self.largest("the map", is_wall & (fine.shading == 0))
        return replace(coarse, shading=self.largest("the map", fine.shading) * ~has_a_true_wall)

    @property
    def _is_coarser(self) -> bool:
        return self._scale > 1 + ROUNDING

    def _letters(self, tileset: TileSet) -> Array:
        """Each cell takes the gravest of the letters whose centres it holds. None that shapes the task may be lost."""
        fine = self._fine
        cells = np.full(self.shape, FLOOR, np.uint8)
        landings = {tile.teleport for tile in tileset.tiles.values() if isinstance(tile.teleport, str)} - {"S"}
        hazards = tileset.hazards
        by_gravity = sorted(
            tileset.tiles.items(),
            key=lambda each: (hazards[tileset.codes[each[0]]], each[1].ends, each[0] == "S", -each[1].pay),
        )
        held = {}
        for letter, tile in by_gravity:
            code = tileset.codes[letter]
            if hazards[code]:
                cells[self.largest("the map", fine.cells == code)] = code
            elif (tile != PLAIN or letter in {"S", *landings}) and not tile.blocked:
                centres = np.argwhere(fine.cells[self._rows] == code) + 0.5
                held[letter] = tuple((centres // self._scale).astype(int).T)
                cells[self._rows][held[letter]] = code
        for name, mark in (("start", START), ("goal", GOAL)):
            if mark in fine.cells and mark not in cells:
                raise ValueError(
                    f"{fine.source}: at this cell_size the {name} shares its cell; pass {name}=, or a smaller size"
                )
        for letter, places in held.items():
            tile = tileset.tiles[letter]
            is_kept = cells[self._rows][places] == tileset.codes[letter]
            matters = tile.item or tile.needs or letter in landings or tile.teleport is not None
            has_merged = tile.item and (cells == tileset.codes[letter]).sum() < len(is_kept)
            if (matters and not is_kept.all()) or has_merged:
                raise ValueError(f"{fine.source}: at this cell_size a {letter!r} shares its cell; pass a smaller size")
        return cells
