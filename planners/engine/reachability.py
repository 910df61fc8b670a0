"""Which states can get to which, across all members of a team."""

import numpy as np

from ..kernels.graph import Graph, Search, climbs, reverse, search, toward
from ..kernels.rows import Rows
from ..runtime.arrays import Array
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


def make_arrive(
    rows: Rows, keep: Array, targets: Array, choice: Array, team: Team = ALONE, height: Array | None = None
) -> tuple[Array, Array]:
    """`choice`, changed just where it could never take a row among `targets`; and the states from which it now can.

    If every chosen row is a target or can lead to a greater `height`, no search is needed.
    """
    arrives = np.zeros(len(choice), bool) if height is None else climbs(rows, rows.chosen(choice), targets, height)
    if team.largest(not arrives.all())[0]:
        arrives = nearness(rows, rows.mask(choice) & keep, targets, team)[: len(choice)] > -np.inf
    if not team.largest(not arrives.all())[0]:
        return choice, arrives
    near = nearness(rows, keep, targets, team)
    can_arrive = near[: len(choice)] > -np.inf
    return np.where(can_arrive & ~arrives, toward(rows, keep, targets, near), choice), can_arrive
