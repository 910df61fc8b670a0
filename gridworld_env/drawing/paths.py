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
    """The line through some states. They show only where a cliff or teleport led, so its entrance is looked for."""
    world = layer_map.world
    points = world.space.positions(states)
    steps = np.diff(points, axis=0)
    is_jump = world.are_jumps(steps)
    if world.wind is None and not layer_map.has_diagonal_moves:
        is_jump |= steps.all(axis=1)

    entered: dict[int, Array] = {}
    for letter in layer_map.board.landings:
        entered |= _entries_into(layer_map, letter, points, is_jump, rewards)
    at = np.array(sorted(entered), int)
    entered_points = np.reshape([entered[step] for step in at], (-1, 2))
    is_jump[at] = True
    return Path(np.insert(points, at + 1, entered_points, axis=0), np.insert(is_jump, at, False))


def _entries_into(
    layer_map: LayerMap, letter: str, points: Array, is_jump: Array, rewards: Array | None
) -> dict[int, Array]:
    """For each step that went by a cliff or a teleport with this letter, the position where it entered that."""
    board = layer_map.board
    tile = layer_map.tileset.tiles[letter]
    if tile.exit_reward is not None:  # the agent stands on such a cell, so the states show it
        return {}
    is_suspect = is_jump
    if rewards is not None and tile.reward is not None:
        is_suspect = is_jump | (rewards[: len(is_jump)] == tile.reward)
    landing = board.landings[letter]
    arrival_cells = points[1:] @ [layer_map.shape[1], 1]
    has_landed = np.isin(arrival_cells, board.starts if landing == RESTART else landing)

    entrances = np.argwhere(board.cells == layer_map.tileset.codes[letter])
    entered = {}
    for step in np.flatnonzero(is_suspect & has_landed).tolist():
        within_reach = entrances[~layer_map.world.are_jumps(entrances - points[step])]
        if len(within_reach):
            distances = abs(within_reach - points[step]).sum(axis=1)
            entered[step] = within_reach[distances.argmin()]
    return entered
