"""Adding walls to a map, and measuring the room between them."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..tiles.codes import GOAL, START, WALL
from ..tiles.tileset import TileSet
from .map import MARGIN, Map

WHAT_GROWS = ". Pits, cliffs and water count as walls, and so does the map's edge unless unknown is 'free'"
_END_NAMES = {START: "start", GOAL: "goal"}


def walled(old: Map, mask: Array, shade: int, cause: str, tileset: TileSet) -> Map:
    """The map with walls where the mask is set. Its own start, goal and items must stay open."""
    cells = np.where(mask, np.uint8(WALL), old.cells)
    shading = np.zeros(mask.shape, np.uint8) if old.shading is None else old.shading.copy()
    shading[mask & ~tileset.walls[old.cells]] = shade
    new = replace(old, cells=cells, shading=shading)

    is_needed = tileset.lookup(lambda tile: tile.item is not None)
    is_needed[[START, GOAL]] = True
    lost = np.flatnonzero(mask & is_needed[old.cells])
    if not len(lost):
        return new

    cell = _most_needed(lost, old.cells.flat[lost])
    code = old.cells.item(cell)
    if code in _END_NAMES:
        what = _END_NAMES[code]
        how = f"with {what}="
    else:
        what = f"item {tileset.tile_of(code).item!r}"
        how = "in the map"
    nearest = new.nearest_free(cell, (cells != WALL) & ~tileset.hazards[cells])
    note = WHAT_GROWS if shade == MARGIN else ""
    raise ValueError(f"{old.source}: {cause} the {what} at {new.frame.name(cell)}; move it {how}: {nearest}{note}")


def _most_needed(cells: Array, codes: Array) -> int:
    """The first of the cells that is a start, or else the first that is a goal, or else the first."""
    for end in _END_NAMES:
        if end in codes:
            return int(cells[codes == end][0])
    return int(cells[0])


def obstacles(chosen: Map, tileset: TileSet) -> Array:
    """(rows, columns): the walls and hazards, without the margin that a radius adds to them."""
    is_obstacle = (tileset.walls | tileset.hazards)[chosen.cells]
    if chosen.shading is not None:
        is_obstacle &= chosen.shading != MARGIN
    return is_obstacle


def room(chosen: Map, tileset: TileSet, has_edge: bool) -> Array:
    """From each cell's centre to the nearest obstacle, in the map's own cells. Land and water are each other's."""
    is_obstacle = obstacles(chosen, tileset)
    if chosen.water is None:
        distance = _distance_to(is_obstacle)
    else:
        on_land = _distance_to(is_obstacle | chosen.water)
        on_water = _distance_to(is_obstacle | ~chosen.water)
        distance = np.where(chosen.water, on_water, on_land)
    distance *= chosen.scale
    if has_edge:
        np.minimum(distance, _distance_to_the_edge(chosen), out=distance)
    return distance


def _distance_to(walls: Array) -> Array:
    """From each cell's centre to the nearest point of any wall, in cells.

    That point is a corner or the middle of a side, so the transform is exact on a grid that is twice as fine.
    """
    from scipy.ndimage import distance_transform_edt

    if not walls.any():
        return np.full(walls.shape, np.inf)
    is_open = np.ones(2 * np.array(walls.shape) + 1, bool)
    for down, right in np.ndindex(3, 3):
        is_open[down::2, right::2][: walls.shape[0], : walls.shape[1]] &= ~walls
    return distance_transform_edt(is_open)[1::2, 1::2] / 2


def _distance_to_the_edge(chosen: Map) -> Array:
    """From each cell's centre to the map's edge. It is below 0 for a coarse cell whose centre lies off the map."""
    frame = chosen.frame
    height, width = frame.shape
    diagonal = np.arange(max(height, width))[:, None].repeat(2, axis=1)  # it meets every row and every column
    from_the_top_left = frame.to_own(diagonal) + 0.5
    to_the_nearer_side = np.minimum(from_the_top_left, frame.own.shape - from_the_top_left)
    return np.minimum.outer(to_the_nearer_side[:height, 0], to_the_nearer_side[:width, 1])
