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
    every_state = np.arange(world.n_states, dtype=np.int32)
    stays = (table.successor == every_state[:, None]) & (table.ending == GOES_ON)
    may_bump = np.flatnonzero(stays.any(axis=1))

    is_a_move = np.array([not stands_still(move) for move in world.moves])
    chance_by_branch = table.chance[table.pattern[may_bump]]
    is_a_bump = stays[may_bump][:, table.way] & is_a_move[:, None]
    chance_by_action = (chance_by_branch * is_a_bump).sum(axis=2)

    if decisions.ndim == 1:
        weights = decisions[may_bump, None] == np.arange(world.n_actions)
    else:
        weights = np.nan_to_num(decisions[may_bump])
    totals = weights.sum(axis=1)
    chances = np.zeros(world.n_states)
    chances[may_bump] = (chance_by_action * weights).sum(axis=1) / np.where(totals > 0, totals, 1)
    return chances
