"""The transition table that `P`, `step`, the vector env and the planners all read."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.moves import Way, slip_chances, stands_still, ways
from ..tiles.codes import N_CODES
from ..tiles.tileset import ENDS
from .rules import Effects, Rules
from .space import Block
from .world import World

_CELLS_AT_ONCE = 2**16  # keeps numpy's temporaries in the cache
_LEAST_BLOCKS_A_THREAD = 2
_CERTAIN = (1.0, 0.0, 0.0, 0.0)


class Table(NamedTuple):
    """The effect of going each way from each state, and shared patterns that say how actions pick a way.

    An action has a *branch* for going ahead, and one for each slip that can happen. A successor below 0 stands for a
    state drawn from the world's `restarts`, which then has the ending too.
    """

    successor: Array  # (states, ways)
    reward: Array  # (states, ways)
    ending: Array  # (states, ways) GOES_ON, ENDS or SUCCEEDS
    pattern: Array  # (states,) index into `chance`
    chance: Array  # (patterns, actions, branches)
    way: Array  # (actions, branches)

    @property
    def has_slip(self) -> bool:
        return bool(self.way.shape[1] > 1)

    def intended_ways(self) -> Array:
        """(patterns, actions): the way that each action is likeliest to go."""
        likeliest_branch = self.chance.round(12).argmax(axis=2)
        return self.way[np.arange(len(self.way)), likeliest_branch]


class LazyTable:
    """A world's whole table, built when it is first needed. A pickle or a deep copy starts without it."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._table: Table | None = None

    def get(self) -> Table:
        if self._table is None:
            self._table = build_table(self._world, range(self._world.n_states))
        return self._table

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyTable, (self._world,)


class _Patterns(NamedTuple):
    of_code: Array  # a lookup of each tile's pattern
    chance: Array  # (patterns, actions, branches)
    branches: Array  # which of a move's four `ways` ever happen


def build_table(world: World, states: range) -> Table:
    """The table for a range of states, from only the map rows that they lie in."""
    space = world.space
    patterns = _patterns(world)
    ways_by_heading, way = _distinct_ways(world, patterns.branches)
    covered = space.whole_rows(states)
    effects, pattern = _blank_rows(len(covered), len(ways_by_heading[0]), space.exit)

    def fill(blocks: list[Block]) -> None:
        rules = None
        for block in blocks:
            block_effects = [_share_of(block, array, covered) for array in effects]
            block_pattern = _share_of(block, pattern, covered)
            for heading, scenes, facing in space.by_heading(block.layers):
                if rules is None or not np.array_equal(rules.scenes, scenes):
                    rules = Rules(world, scenes)
                out = Effects(*(array[facing] for array in block_effects))
                rules.fill(out, block.rows, heading, ways_by_heading[heading])
                block_pattern[facing] = patterns.of_code.take(rules.codes(block.rows))

    _in_two_halves(fill, list(space.blocks(covered, _CELLS_AT_ONCE)))
    wanted = slice(states.start - covered.start, states.stop - covered.start)
    return Table(
        successor=effects.successor[wanted],
        reward=effects.reward[wanted],
        ending=effects.ending[wanted],
        pattern=pattern[wanted],
        chance=patterns.chance,
        way=way,
    )


def _in_two_halves(fill: Callable[[list[Block]], None], blocks: list[Block]) -> None:
    """A second thread takes half. More would only wait for the interpreter."""
    half = len(blocks) // 2
    if half < _LEAST_BLOCKS_A_THREAD or os.environ.get("NUMBA_NUM_THREADS") == "1":
        fill(blocks)
        return
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(fill, blocks[half:])
        fill(blocks[:half])
        second.result()


def _patterns(world: World) -> _Patterns:
    """There is a pattern for each distinct slip. The first is for the cells from which no move starts."""
    slips: list[tuple[float, ...]] = [_CERTAIN]
    of_code = np.zeros(N_CODES, np.uint8)
    for letter, tile in world.tileset.tiles.items():
        if tile.blocked or tile.terminal or tile.exit_reward is not None:
            continue
        slip = world.movement.slip if tile.slip is None else slip_chances(tile.slip)
        if slip not in slips:
            slips.append(slip)
        of_code[world.tileset.codes[letter]] = slips.index(slip)
    chance = np.array([[_CERTAIN if stands_still(move) else slip for move in world.moves] for slip in slips])
    branches = np.flatnonzero(chance.any(axis=(0, 1)))
    return _Patterns(of_code, np.ascontiguousarray(chance[:, :, branches]), branches)


def _distinct_ways(world: World, branches: Array) -> tuple[list[list[Way]], Array]:
    """For each heading, the way in each column of the table; and the (actions, branches) column of each branch."""
    listed_by_heading = [
        [ways(move, heading)[branch] for move in world.moves for branch in branches]
        for heading in range(world.space.n_headings)
    ]
    distinct_by_heading = [list(dict.fromkeys(listed)) for listed in listed_by_heading]
    # Each heading's ways fall into the same order, so the first speaks for all.
    columns = [distinct_by_heading[0].index(way) for way in listed_by_heading[0]]
    return distinct_by_heading, np.reshape(columns, (world.n_actions, len(branches)))


def _blank_rows(n_states: int, n_ways: int, exit_state: int) -> tuple[Effects, Array]:
    """Room for the effects and the patterns of so many states. One more row follows, which is the exit's."""
    shape = (n_states + 1, n_ways)
    effects = Effects(np.empty(shape, np.int32), np.empty(shape), np.empty(shape, np.uint8))
    pattern = np.empty(n_states + 1, np.uint8)
    effects.successor[-1] = exit_state
    effects.reward[-1] = 0.0
    effects.ending[-1] = ENDS
    pattern[-1] = 0
    return effects, pattern


def _share_of(block: Block, array: Array, covered: range) -> Array:
    """A block's part of an array with a row for each `covered` state, as a (layers, rows, columns, ...) view."""
    share = array[block.states.start - covered.start : block.states.stop - covered.start]
    return share.reshape(len(block.layers), len(block.rows), -1, *array.shape[1:])
