"""The table as flat arrays, which the planners read far faster than `P`."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..tiles.tileset import GOES_ON
from .starts import Restarts, scene_of_restart
from .table import build_table
from .world import World


class Transitions(NamedTuple):
    """`P` as flat arrays: the `counts[s, a]` entries of each state and action, one after another."""

    counts: Array
    probability: Array
    next_state: Array
    reward: Array
    terminated: Array


def branches_of(world: World, states: range) -> Transitions:
    """An entry for every branch of every action in `states`. Some have probability 0, and a restart is below 0."""
    table = build_table(world, states)
    n_actions, n_branches = table.way.shape
    way = table.way.reshape(-1)
    return Transitions(
        counts=np.full((len(states), n_actions), n_branches),
        probability=table.chance.take(table.pattern, axis=0).reshape(-1),
        next_state=table.successor.take(way, axis=1).reshape(-1),
        reward=table.reward.take(way, axis=1).reshape(-1),
        terminated=table.ending.take(way, axis=1).reshape(-1) != GOES_ON,
    )


def transitions_of(world: World, states: range) -> Transitions:
    """The branches of every action in `states`, where a restart has an entry for each state that it can lead to."""
    branches = branches_of(world, states)
    if not len(world.restarts.state) or branches.next_state.min(initial=0) >= 0:
        return branches
    return _with_restarts_listed(branches, world.restarts)


def entries_needed(successor: Array, restarts: Restarts) -> Array:
    """How many entries each of the table's successors takes, when restarts are listed."""
    is_restart = successor < 0
    n_entries = np.ones(successor.shape, int)
    n_entries[is_restart] = np.diff(restarts.first)[scene_of_restart(successor[is_restart])]
    return n_entries


def _with_restarts_listed(branches: Transitions, restarts: Restarts) -> Transitions:
    n_entries = entries_needed(branches.next_state, restarts)
    next_state = branches.next_state.repeat(n_entries)
    terminated = branches.terminated.repeat(n_entries)

    is_restart = branches.next_state < 0
    scenes = scene_of_restart(branches.next_state[is_restart])
    listed = _runs(restarts.first[scenes], n_entries[is_restart])
    is_listed = next_state < 0
    next_state[is_listed] = restarts.state[listed]
    terminated[is_listed] = restarts.ending[listed] != GOES_ON

    return Transitions(
        counts=n_entries.reshape(*branches.counts.shape, -1).sum(axis=2),
        probability=(branches.probability / n_entries).repeat(n_entries),
        next_state=next_state,
        reward=branches.reward.repeat(n_entries),
        terminated=terminated,
    )


def _runs(firsts: Array, lengths: Array) -> Array:
    """`range(first, first + length)` for each of them, one after another."""
    begins_at = lengths.cumsum() - lengths
    return np.arange(lengths.sum()) + (firsts - begins_at).repeat(lengths)
