"""The line that a sequence of states traces."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..maps.board import RESTART
from ..world.layer_map import LayerMap


class Path(NamedTuple):
    points: Array  # (n, 2) positions, with each cliff or teleport that was entered
    is_jump: Array  # (n - 1,) whether the agent was sent from one to the next


def path_of(layer_map: LayerMap, states: Array, rewards: Array | None = None) -> Path:
    """The states show only where a cliff or teleport sent the agent, so the cell that it entered is looked for."""
    world, board = layer_map.world, layer_map.board
    points = world.space.positions(states)
    steps = np.diff(points, axis=0)
    is_jump = world.are_jumps(steps)
    if world.wind is None and not layer_map.offsets.all(axis=1).any():
        is_jump |= steps.all(axis=1)
    arrivals, entered = points[1:] @ [layer_map.shape[1], 1], {}
    for letter, landing in board.landings.items():
        tile, cells = layer_map.tileset.tiles[letter], np.argwhere(board.cells == layer_map.tileset.codes[letter])
        is_paid = rewards is not None and tile.reward is not None and rewards[: len(steps)] == tile.reward
        is_sent = np.isin(arrivals, board.starts if landing == RESTART else landing) & (is_jump | is_paid)
        for step in np.flatnonzero(is_sent).tolist() if tile.exit_reward is None else ():
            near = cells[~world.are_jumps(cells - points[step])]
            if len(near):
                entered[step] = near[abs(near - points[step]).sum(axis=1).argmin()]
    at = np.array(sorted(entered), int)
    is_jump[at] = True
    return Path(
        np.insert(points, at + 1, np.reshape([entered[step] for step in at], (-1, 2)), 0), np.insert(is_jump, at, False)
    )
