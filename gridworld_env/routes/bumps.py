"""How often a policy runs into something."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.moves import stands_still
from ..tiles.tileset import GOES_ON
from ..world.labelled import read_whole_policy
from ..world.table import Table
from ..world.world import World


def bump_chances(world: World, table: Table, policy: Any) -> Array:
    """(S,): the chance that the policy's step tries to move, and ends where it began."""
    decisions = read_whole_policy(world, policy)
    if decisions.ndim == 1:
        has_action = np.isin(decisions, np.arange(world.n_actions))
        actions = np.where(has_action, decisions, 0).astype(np.intp)
        return np.where(has_action, _chance_to_bump(world, table, actions), 0.0)
    weights = np.nan_to_num(decisions)
    chances = np.zeros(world.n_states)
    for action in range(world.n_actions):
        chances += weights[:, action] * _chance_to_bump(world, table, np.full(world.n_states, action))
    totals = weights.sum(axis=1)
    return chances / np.where(totals > 0, totals, 1)


def _chance_to_bump(world: World, table: Table, actions: Array) -> Array:
    """(S,): the same for (S,) actions."""
    states = np.arange(world.n_states)
    first_way = states * table.successor.shape[1]
    is_a_move = np.array([not stands_still(move) for move in world.moves])
    chances = np.zeros(world.n_states)
    for branch in range(table.way.shape[1]):
        way = first_way + table.way[:, branch].take(actions)
        stays = (table.successor.take(way) == states) & (table.ending.take(way) == GOES_ON)
        bumping = np.flatnonzero(stays & is_a_move.take(actions))
        chances[bumping] += table.chance[table.pattern[bumping], actions[bumping], branch]
    return chances
