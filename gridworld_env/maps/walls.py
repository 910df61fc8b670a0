"""Adding walls to a map, and measuring the room between them."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..tiles.codes import GOAL, START, WALL
from ..tiles.tileset import TileSet
from .map import MARGIN, Map

WHAT_GROWS = ". Pits, cliffs and water count as walls, and so does the map's edge unless unknown is 'free'"


def walled(old: Map, mask: Array, shade: int, cause: str, tileset: TileSet) -> Map:
    """With walls where the mask is set. The map's own start, goal and items must stay open."""
    cells = np.where(mask, np.uint8(WALL), old.cells)
    shading = np.zeros(mask.shape, np.uint8) if old.shading is None else old.shading.copy()
    shading[mask & ~tileset.walls[old.cells]] = shade
    new = replace(old, cells=cells, shading=shading)

    is_needed = tileset.lookup(lambda tile: tile.item is not None)
    is_needed[[START, GOAL]] = True
    lost = np.flatnonzero(mask & is_needed[old.cells])
    if not len(lost):
        return new
    cell = min(lost, key=lambda each: (old.cells.flat[each] != START, old.cells.flat[each] != GOAL))
    name = {START: "start", GOAL: "goal"}.get(old.cells.item(cell))
    what = name or f"item {tileset.tiles[tileset.letters[old.cells.item(cell)]].item!r}"
    how = f"with {name}=" if name else "in the map"
    nearest = new.nearest_free(cell, (cells != WALL) & ~tileset.hazards[cells])
    note = WHAT_GROWS if shade == MARGIN else ""
    raise ValueError(f"{old.source}: {cause} the {what} at {new.frame.name(cell)}; move it {how}: {nearest}{note}")


def obstacles(chosen: Map, tileset: TileSet) -> Array:
    """(rows, columns): the walls and hazards, without the margin that a radius adds to them."""
    is_obstacle = (tileset.walls | tileset.hazards)[chosen.cells]
    return is_obstacle if chosen.shading is None else is_obstacle & (chosen.shading != MARGIN)


def room(chosen: Map, tileset: TileSet, has_edge: bool) -> Array:
    """From each cell's centre to the nearest obstacle, in the map's own cells. Land and water are each other's."""
    is_obstacle = obstacles(chosen, tileset)
    if chosen.water is None:
        distance = _distance_to(is_obstacle)
    else:
        on_land = _distance_to(is_obstacle | chosen.water)
        distance = np.where(chosen.water, _distance_to(is_obstacle | ~chosen.water), on_land)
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
    """It is below 0 for a coarse cell whose centre lies off the map."""
    frame = chosen.frame
    steps = np.arange(max(frame.shape))[:, None].repeat(2, axis=1)
    from_the_first = frame.to_own(steps) + 0.5
    nearer = np.minimum(from_the_first, frame.own.shape - from_the_first)
    return np.minimum.outer(nearer[: frame.shape[0], 0], nearer[: frame.shape[1], 1])
