"""Coarser cells, which take the worst of what they cover."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..base.frame import ROUNDING
from ..tiles.codes import FLOOR, GOAL, START
from ..tiles.tile import PLAIN
from ..tiles.tileset import TileSet
from .map import TRUE_WALL, Map
from .walls import walled


class Coarsening:
    """Cells that are `scale` times as wide. They count from the origin in metres, and otherwise from the top left."""

    def __init__(self, fine: Map, scale: float) -> None:
        self.fine = fine
        self._scale = scale
        self._is_coarser = scale > 1 + ROUNDING
        height, width = (int(np.ceil(side / scale - ROUNDING)) for side in fine.cells.shape)
        self.shape = height, width

    def largest(self, name: str, array: Array) -> Array:
        """The largest entry that each cell overlaps. An array for the coarse cells stays as it is."""
        has_own_shape = array.shape == self.fine.cells.shape
        if array.shape == self.shape and not (has_own_shape and self._is_coarser):
            return array
        if not has_own_shape:
            raise ValueError(f"{name} has shape {array.shape}, but the map has shape {self.fine.cells.shape}")
        array = self._flipped(array)
        for axis, side in enumerate(self.shape):
            edges = np.arange(side + 1) * self._scale
            first = (edges[:-1] + ROUNDING).astype(int)
            last = np.ceil(edges[1:] - ROUNDING).astype(int) - 1
            # An edge may run through one of the map's own cells, which then counts on both sides.
            array = np.maximum(np.maximum.reduceat(array, first, axis), array.take(last, axis, mode="clip"))
        return np.ascontiguousarray(self._flipped(array))

    def in_own_cells(self, mask: Array) -> Array:
        """A mask of either shape, for the map's own cells. Each goes by the coarse cell that holds its centre."""
        if mask.shape == self.fine.cells.shape:
            return mask
        mask = self._flipped(mask)
        for axis, side in enumerate(self.fine.cells.shape):
            mask = mask.take(self._holding(np.arange(side)), axis, mode="clip")
        return self._flipped(mask)

    def map(self, tileset: TileSet) -> Map:
        """The coarse map. A cell is a wall or a hazard if any part of it is. One with land and water is a wall too."""
        fine = self.fine
        if not self._is_coarser:
            return fine
        placement = fine.placement
        if placement is not None:
            placement = placement._replace(resolution=placement.resolution * self._scale)
        is_wall = tileset.walls[fine.cells]
        is_closed = self.largest("the map", is_wall)
        water = None
        if fine.water is not None:
            water = self.largest("water", fine.water)
            is_closed |= water & self.largest("land", ~fine.water)

        cells = self._letters(tileset)
        coarse = replace(
            fine, cells=cells, placement=placement, water=water, shading=None, fine=fine.frame, scale=self._scale
        )
        coarse = walled(coarse, is_closed, TRUE_WALL, "a wall at this cell_size covers", tileset)
        if fine.shading is None:
            return coarse
        has_a_true_wall = self.largest("the map", is_wall & (fine.shading == TRUE_WALL))
        shading = np.where(has_a_true_wall, np.uint8(TRUE_WALL), self.largest("the map", fine.shading))
        return replace(coarse, shading=shading)

    def _flipped(self, array: Array) -> Array:
        """A view whose rows are in the order that the coarse cells count in. Flipping twice changes nothing."""
        return array if self.fine.placement is None else array[::-1]

    def _holding(self, own: Array) -> Array:
        """The coarse rows or columns that hold the centres of the map's own, once flipped."""
        return ((own + 0.5) // self._scale).astype(int)

    def _letters(self, tileset: TileSet) -> Array:
        """Each cell takes the gravest of the letters whose centres it holds. None that shapes the task may be lost."""
        landings = {tile.teleport for tile in tileset.tiles.values() if isinstance(tile.teleport, str)} - {"S"}
        cells = np.full(self.shape, FLOOR, np.uint8)
        places_of_letter = {}
        for letter in _gravest_last(tileset):
            tile = tileset.tiles[letter]
            code = tileset.codes[letter]
            is_marked_floor = letter == "S" or letter in landings
            if tileset.hazards[code]:
                cells[self.largest("the map", self.fine.cells == code)] = code
            elif not tile.blocked and (tile != PLAIN or is_marked_floor):
                own_positions = np.argwhere(self._flipped(self.fine.cells) == code)
                places_of_letter[letter] = tuple(self._holding(own_positions).T)
                self._flipped(cells)[places_of_letter[letter]] = code

        self._refuse_lost_ends(cells)
        for letter, places in places_of_letter.items():
            self._refuse_a_lost_letter(cells, tileset, letter, places, is_a_landing=letter in landings)
        return cells

    def _refuse_lost_ends(self, cells: Array) -> None:
        for name, mark in (("start", START), ("goal", GOAL)):
            if mark in self.fine.cells and mark not in cells:
                raise ValueError(
                    f"{self.fine.source}: at this cell_size the {name} shares its cell; pass {name}=, or a smaller size"
                )

    def _refuse_a_lost_letter(
        self, cells: Array, tileset: TileSet, letter: str, places: tuple[Array, ...], is_a_landing: bool
    ) -> None:
        """Refuses an item, a door or an end of a teleport that a graver letter covers, and items that have merged."""
        tile = tileset.tiles[letter]
        code = tileset.codes[letter]
        is_kept = self._flipped(cells)[places] == code
        matters = tile.item or tile.needs or is_a_landing or tile.teleport is not None
        has_merged = tile.item and (cells == code).sum() < len(is_kept)
        if (matters and not is_kept.all()) or has_merged:
            raise ValueError(f"{self.fine.source}: at this cell_size a {letter!r} shares its cell; pass a smaller size")


def _gravest_last(tileset: TileSet) -> list[str]:
    """The letters in rising order: by how little they pay, then the start, the endings, and the hazards."""

    def gravity(letter: str) -> tuple[bool, bool, bool, float]:
        tile = tileset.tiles[letter]
        return tileset.hazards[tileset.codes[letter]], tile.ends, letter == "S", -tile.pay

    return sorted(tileset.tiles, key=gravity)
