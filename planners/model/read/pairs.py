"""Puts rows that come in any order, each with its state and action, into the order of the states."""

import numpy as np

from ...runtime.arrays import Array, runs
from ..dynamics import Dynamics
from ..labels import Labels
from ..transitions import Transitions
from .build import Pairs, dynamics_from_transitions


def sort_pairs(state: Array, action: Array, labels: Labels) -> tuple[Pairs, Array | None]:
    """The pairs, and the rows in their order unless they are in it already."""
    pair, order = state.astype(np.int64) * len(labels.actions) + action, None
    if not (pair[1:] > pair[:-1]).all():
        order = np.argsort(pair, kind="stable")
        for twice in order[np.flatnonzero(np.diff(pair[order]) == 0)[:1]]:
            raise ValueError(
                f"{labels.states.name(state[twice])}, {labels.actions.name(action[twice])} is listed twice"
            )
    first_row = np.append(0, np.bincount(state, minlength=len(labels.states)).cumsum())
    return Pairs(first_row, (action if order is None else action[order]).astype(np.int32)), order


def dynamics_from_rows(pairs: Pairs, listed: Transitions, labels: Labels, new_state: Array | None = None) -> Dynamics:
    """A state's rows may be in any order, and `new_state` may renumber the states. One with no rows is an ending."""
    order = None
    if new_state is not None or len(pairs.action):
        n_rows = np.diff(pairs.first_row)
        state = (np.arange(len(n_rows)) if new_state is None else new_state).repeat(n_rows)
        action = pairs.action if len(pairs.action) else np.arange(len(state)) - pairs.first_row[:-1].repeat(n_rows)
        pairs, order = sort_pairs(state, action, labels)
    if order is not None:
        begin, stop = listed.first_entry[order], listed.first_entry[order + 1]
        entries = runs(begin, stop)
        listed = Transitions(np.append(0, (stop - begin).cumsum()), *(array[entries] for array in listed[1:]))
    return dynamics_from_transitions(pairs, listed, labels, idle_ends=True)
