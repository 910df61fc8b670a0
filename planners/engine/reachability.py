"""Which states can get to which, across all members of a team."""

import numpy as np

from ..kernels.graph import Graph, Search, reverse, search, toward
from ..model.rows import Array, Rows
from .team import ALONE, Team


def search_together(graph: Graph, worth: Array, gamma: float, step: float, team: Team) -> Search:
    """`search` from the own states' `worth`, repeated until it has crossed every border between members."""
    own = len(worth)
    worth = np.append(worth, np.full(team.n_ghosts, -np.inf)) if team.n_ghosts else worth
    while True:
        found = search(graph, worth, gamma, step)
        team.exchange(found.value)
        if not team.largest((found.value[own:] > worth[own:]).any())[0]:
            return found
        worth[own:] = found.value[own:]


def nearness(rows: Rows, keep: Array, targets: Array, team: Team = ALONE) -> Array:
    """Minus the fewest steps from each state to a row among `targets`, by kept rows; -inf where there is no way."""
    worth = np.full(rows.n_states, -np.inf)
    worth[rows.owners(np.flatnonzero(keep & (targets > 0)))] = 0
    return search_together(reverse(rows, keep, rows.n_states + team.n_ghosts), worth, 1.0, -1.0, team).value


def make_arrive(rows: Rows, keep: Array, targets: Array, choice: Array, team: Team = ALONE) -> Array:
    """`choice`, changed in just the states from which it could never take a row among `targets`."""
    stuck = nearness(rows, rows.mask(choice) & keep, targets, team)[: len(choice)] == -np.inf
    if not team.largest(stuck.any())[0]:
        return choice
    near = nearness(rows, keep, targets, team)
    return np.where(stuck & (near[: len(choice)] > -np.inf), toward(rows, keep, targets, near), choice)
