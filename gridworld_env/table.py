"""The transition table that `P`, `step`, the vector env and the planners all read."""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .moves import heading_chances, headings
from .rules import Rules
from .tiles import N_CODES
from .world import RESTART, World

_CELLS_AT_ONCE = 2**14  # keeps numpy's temporaries in the cache
_MOST_LISTED_RESTARTS = 2**15  # cliffs times starts; up to here, sweeps in place match a loop over P
_CERTAIN = (1.0, 0.0, 0.0, 0.0)


class Table(NamedTuple):
    """An outcome for each state and direction, and shared patterns that say how actions pick a direction."""

    successor: Array  # (states, directions)
    reward: Array  # (states, directions)
    terminated: Array  # (states, directions)
    pattern: Array  # (states,) index into `chance`
    chance: Array  # (patterns, actions, branches)
    direction: Array  # (actions, branches)


class Transitions(NamedTuple):
    """`P` as flat arrays: the `counts[s, a]` entries of each state and action, one after another."""

    counts: Array
    probability: Array
    next_state: Array
    reward: Array
    terminated: Array


def build_table(world: World, states: range) -> Table:
    """The table for a range of states, from only the map rows that they lie in."""
    rules = Rules(world)
    pattern_of_letter, chance, branches = _patterns(world, rules)
    by_action = [[headings(move)[branch] for branch in branches] for move in world.moves]
    directions = list(dict.fromkeys(heading for row in by_action for heading in row))
    direction = np.array([[directions.index(heading) for heading in row] for row in by_action])

    height, width = world.shape
    top, bottom = states.start // width, min(-(-states.stop // width), height)
    size = ((bottom - top) * width + 1, len(directions))
    successor, reward, terminated = np.empty(size, np.int32), np.empty(size), np.empty(size, bool)
    successor[-1], reward[-1], terminated[-1] = world.cells.size, 0.0, True  # where exit cells lead
    stride = max(1, _CELLS_AT_ONCE // width)
    for row in range(top, bottom, stride):
        rows = range(row, min(row + stride, bottom))
        band = slice((rows.start - top) * width, (rows.stop - top) * width)
        for column, heading in enumerate(directions):
            outcome = (array.reshape(-1) for array in rules.outcome(rows, heading))
            successor[band, column], reward[band, column], terminated[band, column] = outcome
    pattern = np.append(pattern_of_letter[world.cells[top:bottom]], np.uint8(0))
    wanted = slice(states.start - top * width, states.stop - top * width)
    return Table(successor[wanted], reward[wanted], terminated[wanted], pattern[wanted], chance, direction)


def restart_ends(world: World) -> Array:
    """For each start, whether being sent there ends the episode."""
    return world.per_letter(lambda tile: tile.terminal)[world.cells.flat[world.starts]]


def count_junctions(world: World) -> int:
    """Planners get the starts as one junction, where listing them for every move into a cliff would take much room."""
    sending = [world.codes[letter] for letter, landing in world.landings.items() if landing == RESTART]
    return int(bool(sending) and np.isin(world.cells, sending).sum() * len(world.starts) > _MOST_LISTED_RESTARTS)


def junctions(world: World) -> Transitions:
    """In the form of further states, each with one action."""
    counts, size = np.zeros((1, len(world.moves)), int), len(world.starts)
    counts[:, 0] = size
    return Transitions(
        counts, np.full(size, 1 / size), world.starts.astype(np.int32), np.zeros(size), restart_ends(world)
    )


def transitions(world: World, states: range, through_junctions: bool = False) -> Transitions:
    """Every branch of every action in `states`. Some have probability 0."""
    table = build_table(world, states)
    probability = table.chance.take(table.pattern, axis=0).reshape(-1)
    next_state, reward, terminated = (
        array.take(table.direction.reshape(-1), axis=1).reshape(-1) for array in table[:3]
    )
    shape = (len(states), *table.direction.shape)
    if through_junctions:
        next_state[next_state == RESTART] = world.n_states
    if through_junctions or RESTART not in world.landings.values():
        return Transitions(np.full(shape[:2], shape[2]), probability, next_state, reward, terminated)

    copies = np.where(next_state == RESTART, len(world.starts), 1)
    probability, next_state, reward, terminated = (
        array.repeat(copies) for array in (probability / copies, next_state, reward, terminated)
    )
    restarts = next_state == RESTART
    next_state[restarts] = np.resize(world.starts, restarts.sum())
    terminated[restarts] = np.resize(restart_ends(world), restarts.sum())
    return Transitions(copies.reshape(shape).sum(axis=2), probability, next_state, reward, terminated)


def _patterns(world: World, rules: Rules) -> tuple[Array, Array, Array]:
    """Each letter's pattern, each pattern's chances, and which of the four headings ever happen."""
    moving = {
        letter: world.slip if tile.slip is None else heading_chances(tile.slip)
        for letter, tile in world.tiles.items()
        if not (rules.absorbing[world.codes[letter]] or rules.exits[world.codes[letter]])
    }
    slips = list(dict.fromkeys([_CERTAIN, *moving.values()]))
    pattern_of_letter = np.zeros(N_CODES, np.uint8)
    for letter, slip in moving.items():
        pattern_of_letter[world.codes[letter]] = slips.index(slip)
    chance = np.array([[_CERTAIN if move == "STAY" else slip for move in world.moves] for slip in slips])
    branches = np.flatnonzero(chance.any(axis=(0, 1)))
    return pattern_of_letter, np.ascontiguousarray(chance[:, :, branches]), branches
