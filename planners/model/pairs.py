"""Puts rows that come in any order, each with its state and action, into the order of the states."""

import numpy as np

from .build import Pairs, part_from_transitions
from .labels import Labels
from .part import Part, Transitions
from .rows import Array, runs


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


def part_from_rows(state: Array, action: Array, listed: Transitions, labels: Labels) -> Part:
    """A state with no transitions is an ending: it gets one action, which stays there and pays nothing."""
    begin, stop = listed.first_entry[:-1], listed.first_entry[1:]
    is_idle = np.ones(len(labels.states), bool)
    is_idle[state[begin < stop]] = False
    if len(idle := np.flatnonzero(is_idle).astype(np.int32)):
        added, kept = len(listed.reward) + np.arange(len(idle)), begin < stop
        state, action = np.append(state[kept], idle), np.append(action[kept], 0 * idle)
        begin, stop = np.append(begin[kept], added), np.append(stop[kept], added + 1)
        staying: tuple[Array, ...] = np.ones(len(idle)), idle, np.zeros(len(idle)), np.ones(len(idle), bool)
        listed = Transitions(np.append(0, stop), *(np.append(*both) for both in zip(listed[1:], staying, strict=True)))
    pairs, order = sort_pairs(state, action, labels)
    if order is not None:
        entries = runs(begin[order], stop[order])
        listed = Transitions(np.append(0, (stop - begin)[order].cumsum()), *(array[entries] for array in listed[1:]))
    return part_from_transitions(pairs, listed, labels)
