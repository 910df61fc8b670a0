"""The table as the planners read it: as flat arrays, or as `P` in plain dicts and lists."""

import gc
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..maps.board import RESTART
from .table import build_table
from .world import World

MAX_P_SIZE = 25_000_000
"""The most lists and entries, together, for which `P` is built. Each takes up to 160 bytes."""
_STATES_AT_ONCE = 2**12
_MOST_LISTED_RESTARTS = 2**15
Model = dict[int, dict[int, list[tuple[float, int, float, bool]]]]


class Transitions(NamedTuple):
    """`P` as flat arrays: the `counts[s, a]` entries of each state and action, one after another."""

    counts: Array
    probability: Array
    next_state: Array
    reward: Array
    terminated: Array


def transitions(world: World, states: range, through_junctions: bool = False) -> Transitions:
    """Every branch of every action in `states`. Some have probability 0."""
    table, restarts = build_table(world, states), world.restarts
    probability = table.chance.take(table.pattern, axis=0).reshape(-1)
    next_state, reward, ending = (array.take(table.way.reshape(-1), axis=1).reshape(-1) for array in table[:3])
    shape = (len(states), *table.way.shape)
    if through_junctions:
        np.copyto(next_state, world.n_states - 1 - next_state, where=next_state < 0)
    if through_junctions or not len(restarts.state) or next_state.min(initial=0) >= 0:
        return Transitions(np.full(shape[:2], shape[2]), probability, next_state, reward, ending > 0)

    copies = _copies(world, next_state)
    scene, stop = -1 - next_state[next_state < 0], copies[next_state < 0].cumsum()
    listed = np.arange(stop[-1]) + (restarts.first[scene + 1] - stop).repeat(np.diff(stop, prepend=0))
    probability, next_state, reward, ending = (
        array.repeat(copies) for array in (probability / copies, next_state, reward, ending)
    )
    ending[next_state < 0] = restarts.ending[listed]
    next_state[next_state < 0] = restarts.state[listed]
    return Transitions(copies.reshape(shape).sum(axis=2), probability, next_state, reward, ending > 0)


def count_junctions(world: World) -> int:
    """Each scene's restarts become one junction, if listing them for every cliff would outgrow the world.

    Small worlds list them, so that sweeps in place match a loop over `P`.
    """
    space, codes, listed = world.space, world.tileset.codes, 0
    for n_scenes, board in zip([len(space.scenes_of(k)) for k in range(len(space.boards))], space.boards, strict=True):
        if sending := [codes[letter] for letter, landing in board.landings.items() if landing == RESTART]:
            listed += n_scenes * space.n_headings * int(np.isin(board.cells, sending).sum()) * (len(board.starts) - 1)
    return space.n_scenes if listed > max(_MOST_LISTED_RESTARTS, world.n_states) else 0


def junctions(world: World) -> Transitions:
    """In the form of further states, each with one action."""
    first, state, ending = world.restarts
    counts = np.zeros((len(first) - 1, len(world.moves)), int)
    counts[:, 0] = sizes = np.diff(first)
    return Transitions(counts, (1 / sizes).repeat(sizes), state.astype(np.int32), np.zeros(len(state)), ending > 0)


def as_dict(world: World) -> Model:
    size = n_rows = world.n_states * len(world.moves)
    for states in _pieces(world):
        size += _count_entries(world, states)
        if max(size, 2 * n_rows) > MAX_P_SIZE:
            raise ValueError(
                f"P would have more than the limit of {MAX_P_SIZE:,} lists and entries; "
                "pass the env itself to a planner"
            )
    collecting = gc.isenabled()
    gc.disable()  # the collector would search millions of new lists over and over, and find no cycles
    try:
        return {state: actions for states in _pieces(world) for state, actions in _piece_of_P(world, states).items()}
    finally:
        if collecting:
            gc.enable()


def _pieces(world: World) -> Iterator[range]:
    states = range(world.n_states)
    return (states[first : first + _STATES_AT_ONCE] for first in states[::_STATES_AT_ONCE])


def _copies(world: World, successor: Array) -> Array:
    """How many entries each successor takes, when restarts are listed."""
    copies = np.ones(successor.shape, int)
    copies[successor < 0] = np.diff(world.restarts.first)[-1 - successor[successor < 0]]
    return copies


def _count_entries(world: World, states: range) -> int:
    table = build_table(world, states)
    return int(_copies(world, table.successor)[:, table.way][table.chance[table.pattern] > 0].sum())


def _piece_of_P(world: World, states: range) -> Model:
    flat = transitions(world, states)
    possible = flat.probability > 0
    counts = np.add.reduceat(possible, flat.counts.cumsum() - flat.counts.reshape(-1), dtype=int)
    chances, successors, rewards, endings = (array[possible] for array in flat[1:])
    entries = zip(_shared(chances), successors.tolist(), _shared(rewards), endings.tolist(), strict=True)
    return {
        state: {action: list(islice(entries, count)) for action, count in enumerate(row)}
        for state, row in zip(states, counts.reshape(flat.counts.shape).tolist(), strict=True)
    }


def _shared(numbers: Array) -> list[float]:
    """As a list in which equal numbers are one object."""
    distinct = np.unique(numbers)
    return distinct.astype(object)[distinct.searchsorted(numbers)].tolist()
