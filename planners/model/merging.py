"""A smaller model, in which each group of states is one state."""

from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .dynamics import Dynamics
from .labels import Labels
from .read.build import dynamics_from_transitions
from .transitions import Transitions


def merged(dynamics: Dynamics, group: Array) -> Dynamics:
    """`group` numbers each state's group, from 0. A group acts as the mean of its members where the episode goes on."""
    own_groups = group.max() + 1 + np.arange(dynamics.n_afterstates)  # each afterstate stays one
    group = np.append(group, own_groups)
    n_groups = group.max() + 1
    n_actions = dynamics.n_actions
    is_live = ~dynamics.padded(dynamics.ended, False)

    # T has two columns for each group. The episode goes on in the first `n_groups`, and ends in the others.
    mean = _mean_of_members(dynamics, group, is_live, n_groups)
    is_over = np.bincount(group, is_live) == 0
    T = mean @ _moves_to_groups(dynamics, group, n_groups) + _staying(is_over, n_actions)

    counts = np.diff(T.indptr).astype(np.int64)
    given = Transitions.from_counts(
        counts=counts.reshape(-1, n_actions),
        probability=T.data,
        successor=(T.indices % n_groups).astype(np.int32),
        reward=(mean @ dynamics.rows.reward).repeat(counts),
        terminated=T.indices >= n_groups,
    )
    smaller = dynamics_from_transitions(given, Labels.numbered(n_groups, n_actions))
    return smaller.with_afterstates(dynamics.n_afterstates)


def _mean_of_members(dynamics: Dynamics, group: Array, is_live: Array, n_groups: int) -> Any:
    """(groups * actions, rows): the weight that each of the model's rows has in each row of the smaller one."""
    from scipy.sparse import csr_array

    rows = dynamics.rows
    member = np.flatnonzero(rows.per_row(is_live))
    new_row = (rows.per_row(group) * dynamics.n_actions + dynamics.action)[member]
    weight = 1 / np.bincount(new_row)[new_row]
    return csr_array((weight, (new_row, member)), (n_groups * dynamics.n_actions, rows.n_rows))


def _moves_to_groups(dynamics: Dynamics, group: Array, n_groups: int) -> Any:
    """(rows, 2 * groups): each row's chance of going on in each group, and then of ending in each."""
    from scipy.sparse import csr_array

    rows = dynamics.rows
    endings = dynamics.endings
    chance = np.concatenate([rows.probability, endings.probability])
    row = np.concatenate([rows.per_entry(np.arange(rows.n_rows)), endings.row])
    column = np.concatenate([group[rows.successor], n_groups + group[endings.state]])
    return csr_array((chance, (row, column)), (rows.n_rows, 2 * n_groups))


def _staying(is_over: Array, n_actions: int) -> Any:
    """(groups * actions, 2 * groups): in a group where the episode is over, every action ends it there."""
    from scipy.sparse import csr_array

    n_groups = len(is_over)
    row = np.flatnonzero(is_over.repeat(n_actions))
    column = n_groups + row // n_actions
    return csr_array((np.ones(len(row)), (row, column)), (n_groups * n_actions, 2 * n_groups))
