"""`P`: the table as plain dicts and lists."""

import gc
from collections.abc import Iterator
from itertools import islice

import numpy as np

from .arrays import Array
from .table import build_table, transitions
from .world import RESTART, World

MAX_P_SIZE = 25_000_000
"""The most lists and entries, together, for which `P` is built. Each takes up to 160 bytes."""
_STATES_AT_ONCE = 2**12
Model = dict[int, dict[int, list[tuple[float, int, float, bool]]]]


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


def _count_entries(world: World, states: range) -> int:
    table = build_table(world, states)
    copies = np.where(table.successor == RESTART, len(world.starts), 1)[:, table.direction]
    return int(copies[table.chance[table.pattern] > 0].sum())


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
