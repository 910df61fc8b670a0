"""Two searches of the table for a way to a goal: the one with the fewest turns, and the likeliest."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiled import compiled
from ..tiles.tileset import GOES_ON, SUCCEEDS
from ..world.table import Table

_MOST_INTERPRETED_STATES = 10_000  # loading numba takes longer than searching so many
_SURPRISE_OF_A_STEP = 1e-10  # above 0, so that of equally likely paths the shortest wins


class Route(NamedTuple):
    path: list[int]  # the states from the start to a goal
    actions: list[int]  # one for each of those but the last


def straightest_route(table: Table, ways: Array, allowed: Array, start: int) -> Route | None:
    """The route with the fewest changes among the (S, A) `allowed` actions, which go the (patterns, A) `ways`."""
    is_at_a_goal = (table.ending[start] == SUCCEEDS).all() and (table.successor[start] == start).all()
    if is_at_a_goal:
        return Route([start], [])
    n_states = len(allowed)
    origin = np.full(n_states, -1, np.int32)
    action = np.empty(n_states, np.int8)
    queue = np.empty(n_states, np.int32)
    cast_rays = _cast_rays if n_states <= _MOST_INTERPRETED_STATES else compiled(_cast_rays)
    goal = cast_rays(table.successor, table.ending, table.pattern, ways, allowed.copy(), start, origin, action, queue)
    if goal < 0:
        return None

    route = Route([start], [])
    state = start
    for corner in _traced_back(origin, start, goal)[1:]:
        taken = action.item(corner)
        while state != corner:
            way = ways.item(table.pattern.item(state), taken)
            state = table.successor.item(state, way)
            route.path.append(state)
            route.actions.append(taken)
    return route


def likeliest_route(table: Table, allowed: Array, start: int) -> Route | None:
    """The likeliest route by the (S, A) `allowed` actions. A policy may push against a wall, and wait for a slip."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    chance, action = _best_chances(table, allowed)
    is_step = (chance > 0) & (table.successor >= 0) & np.isin(table.ending, (GOES_ON, SUCCEEDS))
    first_step = np.append(0, is_step.sum(axis=1).cumsum()).astype(np.int32)
    surprise = _SURPRISE_OF_A_STEP - np.log(chance[is_step])
    n_states = len(allowed)
    graph = csr_array((surprise, table.successor[is_step], first_step), shape=(n_states, n_states))
    total_surprise, previous = dijkstra(graph, indices=start, return_predecessors=True)

    goals = table.successor[is_step & (table.ending == SUCCEEDS)]
    if not np.isfinite(total_surprise[goals]).any():
        return None
    path = _traced_back(previous, start, int(goals[total_surprise[goals].argmin()]))
    actions = []
    for state, successor in pairwise(path):
        way = np.where(table.successor[state] == successor, chance[state], 0).argmax()
        actions.append(action.item(state, way))
    return Route(path, actions)


def _best_chances(table: Table, allowed: Array) -> tuple[Array, Array]:
    """Two (S, ways) arrays: the best chance of going each way that an allowed action offers, and that action."""
    best_chance = np.zeros(table.successor.shape)
    best_action = np.zeros(table.successor.shape, np.int8)
    for action, branch in np.ndindex(table.way.shape):
        way = table.way[action, branch]
        offered = np.where(allowed[:, action], table.chance[table.pattern, action, branch], 0)
        best_action[offered > best_chance[:, way], way] = action
        best_chance[:, way] = np.maximum(best_chance[:, way], offered)
    return best_chance, best_action


def _traced_back(previous: Array, start: int, goal: int) -> list[int]:
    """The states from `start` to `goal`, given the one before each."""
    path = [goal]
    while path[-1] != start:
        path.append(previous.item(path[-1]))
    return path[::-1]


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
    """Breadth-first search in which one step repeats an action for as long as it is allowed.

    It uses up `untried`. For each state that it reaches, it notes the `origin` and the `action` of that step. It
    returns the goal that it finds, or -1.
    """
    queue[0] = start
    origin[start] = start
    head = 0
    tail = 1
    while head < tail:
        corner = queue[head]
        head += 1
        for taken in range(untried.shape[1]):
            state = corner
            while untried[state, taken]:
                untried[state, taken] = False
                way = ways[pattern[state], taken]
                ends = ending[state, way]
                state = successor[state, way]
                if state < 0 or (ends != GOES_ON and ends != SUCCEEDS):  # a cliff, or a pit
                    break
                if origin[state] < 0:
                    origin[state] = corner
                    action[state] = taken
                    queue[tail] = state
                    tail += 1
                if ends == SUCCEEDS:
                    return int(state)
    return -1
