"""Which states can get to which, across all members of a team."""

from typing import NamedTuple

import numpy as np

from ..kernels.graph import Graph, climbs, reverse, toward
from ..kernels.rows import Rows
from ..kernels.search import Search, search
from ..runtime.arrays import Array
from .team import ALONE, Team


def search_together(graph: Graph, worth: Array, gamma: float, step: float, team: Team) -> Search:
    """`search` from the own states' `worth`, repeated until it has crossed every border between members."""
    ghosts = slice(len(worth), None)
    if team.n_ghosts:
        worth = np.append(worth, np.full(team.n_ghosts, -np.inf))
    while True:
        found = search(graph, worth, gamma, step)
        team.exchange(found.value)
        if not team.any((found.value[ghosts] > worth[ghosts]).any()):
            return found
        worth[ghosts] = found.value[ghosts]


def nearness(rows: Rows, keep: Array, targets: Array, team: Team = ALONE) -> Array:
    """Minus the fewest steps from each state to a row among `targets`, by kept rows; -inf where there is no way."""
    worth = np.full(rows.n_states, -np.inf)
    worth[rows.owners(np.flatnonzero(keep & (targets > 0)))] = 0
    graph = reverse(rows, keep, rows.n_states + team.n_ghosts)
    return search_together(graph, worth, 1.0, -1.0, team).value


class Arriving(NamedTuple):
    choice: Array
    can_arrive: Array  # (states,)


def make_arrive(
    rows: Rows, keep: Array, targets: Array, choice: Array, team: Team = ALONE, height: Array | None = None
) -> Arriving:
    """`choice`, changed just where it could never take a row among `targets`, and kept rows can.

    If every chosen row is a target or can lead to a greater `height`, no search is needed.
    """
    own = slice(rows.n_states)
    if height is not None and team.all(climbs(rows, rows.chosen(choice), targets, height).all()):
        return Arriving(choice, np.ones(rows.n_states, bool))
    arrives = nearness(rows, rows.mask(choice) & keep, targets, team)[own] > -np.inf
    if team.all(arrives.all()):
        return Arriving(choice, arrives)
    near = nearness(rows, keep, targets, team)
    can_arrive = near[own] > -np.inf
    return Arriving(np.where(can_arrive & ~arrives, toward(rows, keep, targets, near), choice), can_arrive)
