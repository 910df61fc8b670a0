"""The route that a policy means to take. It leads from the start to a goal, and touches no hazard."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiled import compiled
from ..base.moves import stands_still
from ..tiles.tileset import GOES_ON, SUCCEEDS
from ..world.labelled import read_policy, read_ties
from ..world.table import Table, whole_table
from ..world.world import World

_MOST_INTERPRETED_STATES = 10_000  # loading numba takes longer than searching so many
_TIE = 1e-10  # of the route's whole cost: steps that differ by less are equally good


class Route(NamedTuple):
    states: list[int]
    actions: list[int]


def find_route(world: World, solution: Any, start: int) -> Route | None:
    """Where the policy leads if no move slips, or else its likeliest path to a goal. None if it has neither."""
    table = whole_table(world)
    if _is_on_a_hazard(world, start):
        return None
    allowed = _allowed_actions(world, solution, start)
    intended = _straightest(table, table.intended_ways(), allowed.copy(), start)
    if intended is not None or table.way.shape[1] == 1:
        return intended
    return _likeliest(table, allowed, start)


def can_reach_a_goal(world: World, start: int) -> bool:
    """By any moves and slips, without a fall."""
    table = whole_table(world)
    n_ways = table.successor.shape[1]
    every_way = np.tile(np.arange(n_ways), (len(table.chance), 1))
    return _straightest(table, every_way, np.ones((world.n_states, n_ways), bool), start) is not None


def why_no_route(world: World, start: int) -> str:
    place = world.frame.name(start % world.space.n_cells)
    if not world.tileset.goals.any():
        return "there is no route, since this world has no goal: a G, or another ending that pays"
    if _is_on_a_hazard(world, start):
        return f"there is no route from {place}, which is a pit or a cliff"
    if not can_reach_a_goal(world, start):
        return f"there is no route from {place}: every goal is walled off, or otherwise out of reach"
    advice = "" if world.is_route else "; for one that does, plan with objective='route'"
    return f"from {place} this policy leads to no goal, though one can be reached{advice}"


def arrivals(world: World, policy: Array) -> Array:
    """(S,): whether (S,) actions lead from each state to a goal if no move slips."""
    table = whole_table(world)
    states = np.arange(world.n_states, dtype=np.int32)
    way = table.intended_ways()[table.pattern, policy]
    successor = table.successor[states, way]
    ending = table.ending[states, way]
    ahead = np.where((ending == GOES_ON) & (successor >= 0), successor, states)
    for _ in range(world.n_states.bit_length()):  # each round doubles how far it looks
        ahead = ahead[ahead]
    return np.asarray(ending[ahead] == SUCCEEDS)


def bump_chances(world: World, policy: Any) -> Array:
    """(S,): the chance that the policy's step tries to move, and ends where it began."""
    table = whole_table(world)
    given = read_policy(world, policy, range(world.n_states))
    _check_shape(world, given)
    is_a_move = np.array([not stands_still(move) for move in world.moves])
    stays = (table.successor == np.arange(world.n_states, dtype=np.int32)[:, None]) & (table.ending == GOES_ON)
    may_bump = np.flatnonzero(stays.any(axis=1))
    by_action = (table.chance[table.pattern[may_bump]] * stays[may_bump][:, table.way]).sum(axis=2) * is_a_move
    weights = given[may_bump, None] == np.arange(len(is_a_move)) if given.ndim == 1 else np.nan_to_num(given[may_bump])
    totals = weights.sum(axis=1)
    chances = np.zeros(world.n_states)
    chances[may_bump] = (by_action * weights).sum(axis=1) / np.where(totals > 0, totals, 1)
    return chances


def _is_on_a_hazard(world: World, state: int) -> bool:
    return bool(world.tileset.hazards[world.space.code_at(state)])


def _allowed_actions(world: World, solution: Any, start: int) -> Array:
    """(S, A). Only where values are lengths is every mix of optimal actions a shortest route."""
    has_no_slip = whole_table(world).way.shape[1] == 1
    are_lengths = getattr(solution, "gamma", None) == 1 and has_no_slip and world.every_step_costs
    if are_lengths and hasattr(solution, "optimal_actions") and isinstance(solution.states, range):
        _check_shape(world, solution.policy)
        return read_ties(world, solution, _TIE * abs(solution.values[start]))
    given = read_policy(world, solution, range(world.n_states))
    _check_shape(world, given)
    if given.ndim == 2 and given.dtype == bool:
        return given
    if given.ndim == 2:
        raise ValueError("a policy of probabilities has no one route; pass its likeliest actions, or take a rollout")
    return given[:, None] == np.arange(len(world.moves))


def _check_shape(world: World, policy: Array) -> None:
    if policy.shape not in ((world.n_states,), (world.n_states, len(world.moves))):
        raise ValueError(f"expected a solution of this world, or {world.n_states} actions, not shape {policy.shape}")


def _straightest(table: Table, ways: Array, untried: Array, start: int) -> Route | None:
    """By the (S, A) actions that are `untried`, which it uses up, with the fewest changes of action."""
    n_states = len(untried)
    if (table.ending[start] == SUCCEEDS).all() and (table.successor[start] == start).all():
        return Route([start], [])
    origin = np.full(n_states, -1, np.int32)
    action = np.empty(n_states, np.int8)
    queue = np.empty(n_states, np.int32)
    search = _cast_rays if n_states <= _MOST_INTERPRETED_STATES else compiled(_cast_rays)
    last = search(table.successor, table.ending, table.pattern, ways, untried, start, origin, action, queue)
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
    return Route(states, actions)


def _likeliest(table: Table, allowed: Array, start: int) -> Route | None:
    """By the (S, A) actions that are `allowed`. A policy may push against a wall, and wait for a slip to move it."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    n_states, n_ways = table.successor.shape
    chance = np.zeros((n_states, n_ways))
    chosen = np.zeros((n_states, n_ways), np.int8)
    for action, branch in np.ndindex(table.way.shape):
        way = table.way[action, branch]
        offered = table.chance[table.pattern, action, branch] * allowed[:, action]
        chosen[offered > chance[:, way], way] = action
        chance[:, way] = np.maximum(chance[:, way], offered)

    is_step = (chance > 0) & (table.successor >= 0) & np.isin(table.ending, (GOES_ON, SUCCEEDS))
    first_step = np.append(0, is_step.sum(axis=1).cumsum()).astype(np.int32)
    surprise = _TIE - np.log(chance[is_step])  # above 0, so that of equally likely paths the shortest wins
    graph = csr_array((surprise, table.successor[is_step], first_step), shape=(n_states, n_states))
    total_surprise, previous = dijkstra(graph, indices=start, return_predecessors=True)
    goals = table.successor[is_step & (table.ending == SUCCEEDS)]
    if not np.isfinite(total_surprise[goals]).any():
        return None

    states = [int(goals[total_surprise[goals].argmin()])]
    while states[-1] != start:
        states.append(previous.item(states[-1]))
    states.reverse()
    actions = []
    for state, successor in pairwise(states):
        way = (chance[state] * (table.successor[state] == successor)).argmax()
        actions.append(chosen.item(state, way))
    return Route(states, actions)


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
    """Breadth-first search in which one step repeats an action for as long as it is allowed. Returns the goal."""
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
