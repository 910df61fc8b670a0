"""The transition table that `P`, `step`, the vector env and the planners all read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.moves import slip_chances, stands_still, ways
from ..tiles.codes import N_CODES
from ..tiles.tileset import ENDS
from .rules import Rules
from .world import World

_CELLS_AT_ONCE = 2**14  # keeps numpy's temporaries in the cache
_CERTAIN = (1.0, 0.0, 0.0, 0.0)


class Table(NamedTuple):
    """An outcome for each state and way of going, and shared patterns that say how actions pick a way.

    A successor below 0 stands for a state drawn from the world's `restarts` for the scene `-1 - successor`,
    which then has the ending too.
    """

    successor: Array  # (states, ways)
    reward: Array  # (states, ways)
    ending: Array  # (states, ways) GOES_ON, ENDS or SUCCEEDS
    pattern: Array  # (states,) index into `chance`
    chance: Array  # (patterns, actions, branches)
    way: Array  # (actions, branches)

    def intended_ways(self) -> Array:
        """(patterns, actions): the way that each action is likeliest to go."""
        return self.way[np.arange(len(self.way)), self.chance.round(12).argmax(axis=2)]


def whole_table(world: World) -> Table:
    """It is built on first use, and kept with the world."""
    if "table" not in vars(world):
        vars(world)["table"] = build_table(world, range(world.n_states))
    return vars(world)["table"]


def build_table(world: World, states: range) -> Table:
    """The table for a range of states, from only the map rows that they lie in."""
    space, (height, width) = world.space, world.shape
    pattern_of_letter, chance, branches = _patterns(world)
    by_heading = [
        [ways(move, heading)[branch] for move in world.moves for branch in branches]
        for heading in range(space.n_headings)
    ]
    columns = [list(dict.fromkeys(listed)) for listed in by_heading]  # each heading's ways fall into the same order
    way = np.reshape([columns[0].index(each) for each in by_heading[0]], chance.shape[1:])

    top, bottom = states.start // width, min(-(-states.stop // width), space.n_layers * height)  # rows of all layers
    size = (max(bottom - top, 0) * width + 1, len(columns[0]))
    table: tuple[Array, ...] = (
        np.empty(size, np.int32),
        np.empty(size),
        np.empty(size, np.uint8),
        np.empty(size[0], np.uint8),
    )
    for array, at_exit in zip(table, (space.exit, 0.0, ENDS, 0), strict=True):
        array[-1] = at_exit
    rules = None
    for layers, rows in _blocks(top, bottom, height, max(1, _CELLS_AT_ONCE // width)):
        first = (layers.start * height + rows.start - top) * width
        block = [
            array[first : first + len(layers) * len(rows) * width].reshape(len(layers), len(rows), width, -1)
            for array in table
        ]
        for offset, layer in enumerate(layers[: space.n_headings]):
            heading, scenes = layer % space.n_headings, np.array(layers[offset :: space.n_headings]) // space.n_headings
            rules = rules if rules is not None and np.array_equal(rules.scenes, scenes) else Rules(world, scenes)
            facing = slice(offset, None, space.n_headings)
            block[3][facing, ..., 0] = pattern_of_letter.take(rules.letters(rows))
            rules.outcomes(rows, heading, columns[heading], [array[facing] for array in block[:3]])
    successor, reward, ending, pattern = (array[states.start - top * width :][: len(states)] for array in table)
    return Table(successor, reward, ending, pattern, chance, way)


def _blocks(top: int, bottom: int, height: int, most_rows: int) -> Iterator[tuple[range, range]]:
    """Cuts a run of rows into whole layers, or rows of one layer."""
    while top < bottom:
        layer, row = divmod(top, height)
        room = min(most_rows, bottom - top)
        n_layers, n_rows = (room // height, height) if row == 0 and room >= height else (1, min(room, height - row))
        yield range(layer, layer + n_layers), range(row, row + n_rows)
        top += n_layers * n_rows


def _patterns(world: World) -> tuple[Array, Array, Array]:
    """Each letter's pattern, each pattern's chances, and which of a move's four ways ever happen."""
    moving = {
        world.tileset.codes[letter]: world.movement.slip if tile.slip is None else slip_chances(tile.slip)
        for letter, tile in world.tileset.tiles.items()
        if not (tile.blocked or tile.terminal or tile.exit_reward is not None)
    }
    slips = list(dict.fromkeys([_CERTAIN, *moving.values()]))
    pattern_of_letter = np.zeros(N_CODES, np.uint8)
    pattern_of_letter[list(moving)] = [slips.index(slip) for slip in moving.values()]
    chance = np.array([[_CERTAIN if stands_still(move) else slip for move in world.moves] for slip in slips])
    branches = np.flatnonzero(chance.any(axis=(0, 1)))
    return pattern_of_letter, np.ascontiguousarray(chance[:, :, branches]), branches
