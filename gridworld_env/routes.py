"""The route that a policy means to take, and the corners of a path."""

from typing import Any

import numpy as np

from .arrays import Array
from .compiled import compiled
from .table import Table

_MOST_INTERPRETED_STATES = 10_000  # loading numba takes longer than searching so many


def intended_ways(table: Table) -> Array:
    """(patterns, actions): the way that each action is likeliest to go."""
    return table.way[np.arange(len(table.way)), table.chance.round(12).argmax(axis=2)]


def straightest(table: Table, allowed: Array, start: int) -> tuple[list[int], list[int]] | None:
    """The states and actions of a way to an ending, by `allowed` (S, A) actions that never slip, with the fewest
    changes of action. None if there is no such way."""
    ways, n_states = intended_ways(table), len(allowed)
    if table.ending[start].all() and (table.successor[start] == start).all():
        return [start], []
    origin, action = np.full(n_states, -1, np.int32), np.empty(n_states, np.int8)
    search = _cast_rays if n_states <= _MOST_INTERPRETED_STATES else compiled(_cast_rays)
    room = origin, action, np.empty(n_states, np.int32)
    last = search(table.successor, table.ending, table.pattern, ways, allowed.copy(), start, *room)
    if last < 0:
        return None
    corners = [last]
    while corners[-1] != start:
        corners.append(origin.item(corners[-1]))
    states, actions = [start], []
    for corner in corners[-2::-1]:
        while states[-1] != corner:
            actions.append(action.item(corner))
            states.append(table.successor.item(states[-1], ways.item(table.pattern.item(states[-1]), actions[-1])))
    return states, actions


def _cast_rays(
    successor: Array,
    ending: Array,
    pattern: Array,
    ways: Array,
    untried: Array,
    start: Any,
    origin: Array,
    action: Array,
    queue: Array,
) -> int:
    """Breadth-first search in which one step repeats an action for as long as it is allowed. Returns where it ends."""
    queue[0], origin[start], head, tail = start, start, 0, 1
    while head < tail:
        corner, head = queue[head], head + 1
        for taken in range(untried.shape[1]):
            state = corner
            while state >= 0 and untried[state, taken]:
                untried[state, taken], way = False, ways[pattern[state], taken]
                state, ends = successor[state, way], ending[state, way]
                if state >= 0 and origin[state] < 0:
                    origin[state], action[state], queue[tail], tail = corner, taken, state, tail + 1
                if ends:
                    return int(state)
    return -1


def corners_of(positions: Array) -> Array:
    """Of (n, 2) positions: the first, the last, and those where the direction changes."""
    positions = positions[np.append(True, np.diff(positions, axis=0).any(axis=1))[: len(positions)]]
    return positions[np.concatenate([[True], np.diff(positions, 2, axis=0).any(axis=1), [True]])[-len(positions) :]]
