"""Reads a model in which each state has a few *ways* to go, and every action picks among those by chance.

A map's model has this form. It is a fraction of the size of its transitions, and goes straight into `Rows`.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.rows import Rows
from ...runtime.arrays import EPSILON, Array, Index
from ...runtime.jit import kernel, signed, unsigned
from ...runtime.threads import in_parallel
from ..dynamics import MAX_REWARD, Dynamics, check_size
from ..endings import Endings
from ..rewards import RewardError, mean_reward


class Ways(NamedTuple):
    """What `env.transition_table(states)` gives. Each action has a few *branches*, and each of those goes one way."""

    successor: Array  # (states, ways)
    reward: Array  # (states, ways)
    ending: Array  # (states, ways) whether the episode ends, as any number but 0
    pattern: Array  # (states,) which of `chance` holds there
    chance: Array  # (patterns, actions, branches)
    way: Array  # (actions, branches)


class _Survey(NamedTuple):
    """What is found out about each state."""

    ended: Array
    is_stuck: Array
    can_end: Array


def dynamics_from_ways(ways: Ways, first_state: int, n_all_states: int) -> Dynamics | None:
    """For the states from `first_state` on. It gives None if anything is amiss, and leaves saying what to `build`."""
    n_states = len(ways.pattern)
    n_actions, n_branches = ways.way.shape
    if not (ways.chance.min() >= 0 and abs(ways.chance.sum(axis=2) - 1).max() <= 2 * EPSILON):
        return None
    n_rows = n_states * n_actions
    check_size(n_rows, n_rows * n_branches)

    # How many of a state's branches go each way says how many entries that way makes.
    uses = np.zeros((len(ways.chance), ways.successor.shape[1]), np.int64)
    for action, branch in np.ndindex(n_actions, n_branches):
        uses[:, ways.way[action, branch]] += ways.chance[:, action, branch] > 0
    survey = _Survey(*np.zeros((3, n_states), bool))
    surveyed = in_parallel(partial(_survey, ways, uses, first_state, n_all_states, survey), n_states, n_rows)
    if not all(is_valid for _, _, is_valid in surveyed):
        return None

    entries_before = {}
    n_entries = 0
    for share, count, _ in surveyed:
        entries_before[share] = n_entries
        n_entries += count
    rows = Rows.empty(np.arange(0, n_rows + 1, n_actions, dtype=Index), n_entries)
    if ways.successor.shape[1] == n_actions and np.array_equal(ways.way.ravel(), np.arange(n_actions)):
        rows = rows.paying(ways.reward.reshape(-1))  # each action is one way, so the rewards need no copy
    errors = in_parallel(lambda share: _fill(ways, rows, entries_before[share], share), n_states, n_rows)
    return Dynamics(
        rows=rows,
        endings=_endings(ways, np.flatnonzero(survey.can_end & ~survey.ended)),
        ended=survey.ended,
        action=np.tile(np.arange(n_actions, dtype=np.min_scalar_type(n_actions)), n_states),
        n_actions=n_actions,
        reward_error=RewardError(*np.max(errors, axis=0).tolist()),
        stuck=np.flatnonzero(survey.is_stuck),
    )


def _endings(ways: Ways, states: Array) -> Endings:
    chance = ways.chance[ways.pattern[states]]
    ends = (ways.ending[states][:, ways.way] != 0) & (chance > 0)
    place, action, branch = ends.nonzero()
    state = states[place]
    way = ways.way[action, branch]
    return Endings(
        row=(state * len(ways.way) + action).astype(Index),
        state=ways.successor[state, way].astype(Index),
        probability=(chance / chance.sum(axis=2, keepdims=True))[ends],
        reward=ways.reward[state, way],
    )


@kernel
def _survey(
    ways: Ways, uses: Array, first_state: int, n_all_states: int, survey: _Survey, share: tuple[int, int]
) -> tuple[tuple[int, int], int, bool]:
    """Returns the share, how many entries it makes, and whether it is valid."""
    n_entries = 0
    is_valid = True
    for state in range(unsigned(share[0]), unsigned(share[1])):
        pattern = ways.pattern[state]
        going_on = 0
        can_end = False
        stays = True
        for way in range(uses.shape[1]):
            successor = ways.successor[state, unsigned(way)]
            reward = ways.reward[state, unsigned(way)]
            ends = ways.ending[state, unsigned(way)] != 0
            count = uses[pattern, unsigned(way)]
            is_valid &= (successor >= 0) & (successor < n_all_states) & (abs(reward) <= MAX_REWARD)
            going_on += 0 if ends else count
            can_end |= ends & (count > 0)
            stays &= (count == 0) | ((successor == first_state + signed(state)) & (reward == 0))
        n_entries += going_on
        survey.can_end[state] = can_end
        survey.ended[state] = stays & (going_on == 0)
        survey.is_stuck[state] = stays & (not can_end)
    return share, n_entries, is_valid


@kernel
def _fill(ways: Ways, rows: Rows, size: int, share: tuple[int, int]) -> Array:
    """Writes the share's entries from `size` on. Returns the fields of its `RewardError`."""
    n_actions, n_branches = ways.way.shape
    error = np.zeros(4)
    rewards = np.empty(n_branches)
    endings = np.empty(n_branches, np.bool_)
    for state in range(unsigned(share[0]), unsigned(share[1])):
        pattern = ways.pattern[state]
        for action in range(unsigned(n_actions)):
            row = unsigned(signed(state) * n_actions + signed(action))
            can_end = False
            pays_alike = True
            reward = ways.reward[state, unsigned(ways.way[action, 0])]
            for branch in range(unsigned(n_branches)):
                way = unsigned(ways.way[action, branch])
                chance = ways.chance[pattern, action, branch]
                pays_alike &= ways.reward[state, way] == reward
                if chance > 0 and ways.ending[state, way]:
                    can_end = True
                elif chance > 0:
                    rows.successor[unsigned(size)] = ways.successor[state, way]
                    rows.probability[unsigned(size)] = chance
                    size += 1
            if not pays_alike:
                for branch in range(unsigned(n_branches)):
                    rewards[branch] = ways.reward[state, ways.way[action, branch]]
                    endings[branch] = ways.ending[state, ways.way[action, branch]] != 0
                reward = mean_reward(ways.chance[pattern, action], rewards, endings, 0, n_branches, error)
            rows.reward[row] = reward
            rows.ends[row] = can_end
            rows.first_entry[unsigned(signed(row) + 1)] = size
    return error
