"""Puts rows that come in any order, each with its state and action, into the order of the states."""

import numpy as np

from ...runtime.arrays import Array, runs
from ..labels import Labels
from ..transitions import Transitions, run_starts


def order_of_pairs(state: Array, action: Array, labels: Labels) -> Array | None:
    """The rows by state and then by action, or None if they are in that order already. No pair may come twice."""
    pair = state.astype(np.int64) * len(labels.actions) + action
    if (pair[1:] > pair[:-1]).all():
        return None
    order = np.argsort(pair, kind="stable")
    is_repeated = np.diff(pair[order]) == 0
    if is_repeated.any():
        row = order[is_repeated.argmax()]
        raise ValueError(f"{labels.states.name(state[row])}, {labels.actions.name(action[row])} is listed twice")
    return order


def first_rows(state: Array, labels: Labels) -> Array:
    """From the state of each row, to where each state's rows begin once they are in order."""
    return run_starts(np.bincount(state, minlength=len(labels.states)))


def sorted_by_pair(given: Transitions, labels: Labels, new_state: Array | None = None) -> Transitions:
    """With each state's rows in the order of their actions.

    With `new_state`, the rows of state s go to `new_state[s]`. The successors must have those numbers already.
    """
    if new_state is None and not len(given.action):
        return given
    n_rows = np.diff(given.first_row)
    states = np.arange(given.n_states) if new_state is None else new_state
    state = states.repeat(n_rows)
    action = given.action
    if not len(action):
        action = np.arange(given.n_rows) - given.first_row[:-1].repeat(n_rows)

    order = order_of_pairs(state, action, labels)
    if order is not None:
        begin = given.first_entry[order]
        stop = given.first_entry[order + 1]
        given = given.with_only(runs(begin, stop), run_starts(stop - begin))
        action = action[order]
    return given._replace(first_row=first_rows(state, labels), action=action.astype(np.int32))
