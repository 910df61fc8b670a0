"""The route that a policy means to take. It leads from the start to a goal, and touches no hazard."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..tiles.tileset import GOES_ON, SUCCEEDS
from ..world.labelled import check_policy_shape, read_ties, read_whole_policy
from ..world.table import Table
from ..world.world import World
from .searches import Route, likeliest_route, straightest_route

_TIE = 1e-10  # of the route's whole cost: steps that differ by less are equally good


def find_route(world: World, table: Table, solution: Any, start: int) -> Route | None:
    """Where the policy leads if no move slips, or else its likeliest path to a goal. None if it has neither."""
    if _is_on_a_hazard(world, start):
        return None
    allowed = _allowed_actions(world, table, solution, start)
    intended = straightest_route(table, table.intended_ways(), allowed, start)
    if intended is None and table.has_slip:
        return likeliest_route(table, allowed, start)
    return intended


def can_reach_a_goal(table: Table, start: int) -> bool:
    """Whether any moves and slips lead there without a fall."""
    n_ways = table.successor.shape[1]
    each_way_as_an_action = np.tile(np.arange(n_ways), (len(table.chance), 1))
    all_allowed = np.broadcast_to(True, table.successor.shape)
    return straightest_route(table, each_way_as_an_action, all_allowed, start) is not None


def why_no_route(world: World, table: Table, start: int) -> str:
    place = world.frame.name(world.space.cell_of(start))
    if not world.tileset.goals.any():
        return "there is no route, since this world has no goal: a G, or another ending that pays"
    if _is_on_a_hazard(world, start):
        return f"there is no route from {place}, which is a pit or a cliff"
    if not can_reach_a_goal(table, start):
        return f"there is no route from {place}: every goal is walled off, or otherwise out of reach"
    advice = "" if world.is_route else "; for one that does, plan with objective='route'"
    return f"from {place} this policy leads to no goal, though one can be reached{advice}"


def arrivals(table: Table, policy: Array) -> Array:
    """(S,): whether (S,) actions lead from each state to a goal if no move slips."""
    n_states = len(table.successor)
    states = np.arange(n_states, dtype=np.int32)
    way = table.intended_ways()[table.pattern, policy]
    successor = table.successor[states, way]
    ending = table.ending[states, way]
    ahead = np.where((ending == GOES_ON) & (successor >= 0), successor, states)
    for _ in range(n_states.bit_length()):  # each round doubles how far it looks
        ahead = ahead[ahead]
    return np.asarray(ending[ahead] == SUCCEEDS)


def _is_on_a_hazard(world: World, state: int) -> bool:
    return bool(world.tileset.hazards[world.space.code_at(state)])


def _allowed_actions(world: World, table: Table, solution: Any, start: int) -> Array:
    """The (S, A) mask of the actions that the route may take."""
    # Only where values are lengths is every mix of optimal actions a shortest route.
    are_lengths = getattr(solution, "gamma", None) == 1 and not table.has_slip and world.every_step_costs
    if are_lengths and hasattr(solution, "optimal_actions") and isinstance(solution.states, range):
        check_policy_shape(world, solution.policy)
        return read_ties(world, solution, _TIE * abs(solution.values[start]))
    policy = read_whole_policy(world, solution)
    if policy.ndim == 1:
        return policy[:, None] == np.arange(world.n_actions)
    if policy.dtype != bool:
        raise ValueError("a policy of probabilities has no one route; pass its likeliest actions, or take a rollout")
    return policy
