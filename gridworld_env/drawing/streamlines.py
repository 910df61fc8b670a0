"""Where a policy leads on a map too large for an arrow in each cell."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Array
from ..world.layer_map import LayerMap
from ..world.table import Table

LINES_ACROSS = 30
"""The map's longer side is cut into this many blocks, and each is crossed by at most one line."""


def streamlines(layer_map: LayerMap, table: Table, actions: Array, is_open: Array) -> Iterator[Array]:
    """(n, 2) positions along the very cells that (S,) `actions` lead through if no move slips. -1 is no action.

    A line stops where it meets another, ends the episode, teleports or goes round in a circle.
    """
    world = layer_map.world
    ways, n_cells, width = table.intended_ways().tolist(), layer_map.cells.size, layer_map.shape[1]
    successor, ending, pattern, chosen = table.successor.data, table.ending.data, table.pattern.data, actions.data
    block = max(2, -(-layer_map.side // LINES_ACROSS))
    owner: dict[tuple[int, int], int] = {}
    for line, cell in enumerate(_seeds(layer_map, is_open, block)):
        state, states = layer_map.layer * n_cells + cell, dict[int, None]()
        while 0 <= state < world.space.exit and state not in states and 0 <= chosen[state] < len(ways[0]):
            states[state] = None
            if owner.setdefault((state % n_cells // width // block, state % width // block), line) != line:
                break
            way = ways[pattern[state]][chosen[state]]
            if ending[state, way]:
                break
            state = successor[state, way]
        positions = world.space.positions(np.array(list(states), int))
        positions = positions[: 1 + np.append(world.are_jumps(np.diff(positions, axis=0)), True).argmax()]
        if len(positions) and np.ptp(positions, axis=0).max() >= block * 0.6:
            yield positions


def _seeds(layer_map: LayerMap, is_open: Array, block: int) -> list[int]:
    """An open cell near the middle of each block, from the rim of the map inward, where lines are longest."""
    seeds = []
    for top in range(0, layer_map.shape[0], block):
        for left in range(0, layer_map.shape[1], block):
            room = is_open[top : top + block, left : left + block]
            if len(cells := np.argwhere(room)):
                seeds.append(cells[abs(cells - np.divide(room.shape, 2)).sum(axis=1).argmin()] + [top, left])
    seeds.sort(key=lambda seed: -abs(seed / layer_map.shape - 0.5).sum())
    return [int(row * layer_map.shape[1] + col) for row, col in seeds]


def arrowhead_on(line: Array, reach: int) -> tuple[Array, Array]:
    """The middle of a line, and the direction that it has there."""
    middle = len(line) // 2
    direction = line[min(middle + reach, len(line) - 1)] - line[max(middle - reach, 0)]
    return line[middle], direction if direction.any() else line[-1] - line[0] + [0, 1e-9]
