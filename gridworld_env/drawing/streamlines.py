"""Where a policy leads on a map too large for an arrow in each cell."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Array, divide_up
from ..tiles.tileset import GOES_ON
from ..world.layer_map import LayerMap
from ..world.table import Table
from ..world.world import World

LINES_ACROSS = 30
"""The map's longer side is cut into this many blocks, and each is crossed by at most one line."""


def streamlines(layer_map: LayerMap, table: Table, actions: Array, is_open: Array) -> Iterator[Array]:
    """(n, 2) positions along the very cells that (S,) `actions` lead through if no move slips. -1 is no action.

    A line stops where it meets another, ends the episode, teleports or goes round in a circle.
    """
    world = layer_map.world
    space = world.space
    block = max(2, divide_up(layer_map.side, LINES_ACROSS))
    ways = table.intended_ways().tolist()
    line_in_block: dict[tuple[int, int], int] = {}
    for line, cell in enumerate(_seeds(layer_map, is_open, block)):
        path = []
        for state in _followed(world, table, ways, actions, space.state_at(layer_map.layer, cell)):
            path.append(state)
            row, col = divmod(space.cell_of(state), layer_map.shape[1])
            if line_in_block.setdefault((row // block, col // block), line) != line:
                break
        positions = _up_to_a_jump(world, space.positions(np.array(path, int)))
        if len(positions) and np.ptp(positions, axis=0).max() >= block * 0.6:
            yield positions


def _followed(world: World, table: Table, ways: list[list[int]], actions: Array, state: int) -> Iterator[int]:
    """The states that `actions` lead through, up to an ending, a restart, a repeat, or one with no action."""
    seen = set()
    while 0 <= state < world.space.exit and state not in seen:
        action = actions.item(state)
        if not 0 <= action < len(ways[0]):
            return
        seen.add(state)
        yield state
        way = ways[table.pattern.item(state)][action]
        if table.ending.item(state, way) != GOES_ON:
            return
        state = table.successor.item(state, way)


def _up_to_a_jump(world: World, positions: Array) -> Array:
    jumps = np.flatnonzero(world.are_jumps(np.diff(positions, axis=0)))
    return positions[: jumps[0] + 1] if len(jumps) else positions


def _seeds(layer_map: LayerMap, is_open: Array, block: int) -> list[int]:
    """An open cell near the middle of each block, from the rim of the map inward, where lines are longest."""
    height, width = layer_map.shape
    seeds = []
    for top in range(0, height, block):
        for left in range(0, width, block):
            room = is_open[top : top + block, left : left + block]
            positions = np.argwhere(room)
            if len(positions):
                off_centre = abs(positions - np.divide(room.shape, 2)).sum(axis=1)
                seeds.append(positions[off_centre.argmin()] + [top, left])
    seeds.sort(key=lambda seed: -abs(seed / layer_map.shape - 0.5).sum())
    return [int(row * width + col) for row, col in seeds]
