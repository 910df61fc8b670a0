"""The table as `P`, in plain dicts and lists."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

from ..base.arrays import Array
from .table import build_table
from .transitions import entries_needed, transitions_of
from .world import World

MAX_P_SIZE = 25_000_000
"""The most lists and entries, together, for which `P` is built. Each takes up to 160 bytes."""
_STATES_AT_ONCE = 2**12
type Entry = tuple[float, int, float, bool]
"""(probability, next_state, reward, terminated)."""
type PTable = dict[int, dict[int, list[Entry]]]


def build_P(world: World) -> PTable:
    _check_size(world)
    P = {}
    with _no_garbage_collection():
        for states in _pieces(world):
            P.update(_piece_of_P(world, states))
    return P


def _check_size(world: World) -> None:
    """Refuses a `P` that is too large, as soon as that shows."""
    n_lists = world.n_states * world.n_actions
    n_entries = 0
    for states in _pieces(world):
        n_entries += _count_entries(world, states)
        if n_lists + max(n_entries, n_lists) > MAX_P_SIZE:  # each list will have at least one entry
            raise ValueError(
                f"P would have more than the limit of {MAX_P_SIZE:,} lists and entries; "
                "pass the env itself to a planner"
            )


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The collector would go through millions of new lists over and over, and find no cycles."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _pieces(world: World) -> Iterator[range]:
    for first in range(0, world.n_states, _STATES_AT_ONCE):
        yield range(first, min(first + _STATES_AT_ONCE, world.n_states))


def _count_entries(world: World, states: range) -> int:
    table = build_table(world, states)
    by_branch = entries_needed(table.successor, world.restarts)[:, table.way]
    is_possible = table.chance[table.pattern] > 0
    return int(by_branch[is_possible].sum())


def _piece_of_P(world: World, states: range) -> PTable:
    flat = transitions_of(world, states)
    is_possible = flat.probability > 0
    first_entry = flat.counts.cumsum() - flat.counts.reshape(-1)
    counts = np.add.reduceat(is_possible, first_entry, dtype=int).reshape(flat.counts.shape)
    entries = zip(
        _shared(flat.probability[is_possible]),
        flat.next_state[is_possible].tolist(),
        _shared(flat.reward[is_possible]),
        flat.terminated[is_possible].tolist(),
        strict=True,
    )
    piece = {}
    for state, count_by_action in zip(states, counts.tolist(), strict=True):
        piece[state] = {action: list(islice(entries, count)) for action, count in enumerate(count_by_action)}
    return piece


def _shared(numbers: Array) -> list[float]:
    """The numbers as a list in which equal ones are one object, which saves memory."""
    distinct = np.unique(numbers)
    return distinct.astype(object)[distinct.searchsorted(numbers)].tolist()
