"""Ranks tied rows: by the best ending that they can reach, and then by how soon."""

from typing import NamedTuple

import numpy as np

from ...kernels.arrival import ARRIVAL_DISCOUNT, Arrivals, Exits, arrive_in_order
from ...kernels.graph import reverse
from ...kernels.rows import Rows
from ...runtime.arrays import Array, Index, numbering
from .. import tuning
from ..pose import pose
from ..problem import Problem
from ..reachability import Arriving, make_arrive, search_together
from ..solver import Solver
from ..team import Team

_STAYING_FOREVER = -1e200  # ranks below every real ending


class WaysOut(NamedTuple):
    """Endings, of which a row may have any number."""

    row: Array
    chance: Array
    pay: Array

    def by_row(self, n_rows: int) -> Exits:
        """Of several endings in one row, only the best-paying count."""
        exits = Exits(pay=np.zeros(n_rows), chance=np.zeros(n_rows))
        exits.pay[self.row] = -np.inf
        np.maximum.at(exits.pay, self.row, self.pay)
        np.add.at(exits.chance, self.row, np.where(self.pay == exits.pay[self.row], self.chance, 0.0))
        return exits


def staying_forever(rows: Array) -> WaysOut:
    return WaysOut(rows, np.ones(len(rows)), np.full(len(rows), _STAYING_FOREVER))


def joined(first: WaysOut, second: WaysOut) -> WaysOut:
    return WaysOut(*(np.append(one, other) for one, other in zip(first, second, strict=True)))


def rounded(pays: Array) -> Array:
    """To seven digits, so that equal pays compare equal."""
    fraction, exponent = np.frexp(pays)
    return np.ldexp(fraction.round(7), exponent)


def soonest_by_sweeps(problem: Problem, is_tied: Array, ways_out: WaysOut, choice: Array) -> Array | None:
    """Where the problem's own order lets a few sweeps settle it: small cycles, or certain moves."""
    ordering = problem.ordering()
    if ordering.cycles is None and problem.width > 1:
        return None
    choice = choice.copy()
    has_settled = arrive_in_order(
        problem.rows,
        is_tied,
        ways_out.by_row(len(is_tied)),
        ordering.live,
        np.array([0, ordering.n_live]) if ordering.cycles is None else ordering.cycles,
        Arrivals.unknown(len(choice)),
        choice,
        tuning.POLICY_SWEEPS,
        tuning.COMPONENT_SWEEPS // tuning.POLICY_SWEEPS,
        _arrival_tolerance(len(choice)),
    )
    return choice if has_settled else None


def soonest(
    rows: Rows, is_unsure: Array, is_tied: Array, ways_out: WaysOut, choice: Array, team: Team, solver: Solver
) -> Array:
    """For any model: `choice`, with the quickest tied row in each of the states that are marked and can arrive."""
    states = np.flatnonzero(is_unsure[: rows.n_states])
    origin = np.flatnonzero(is_tied)
    ties = rows.restricted(is_tied, is_unsure)
    is_kept = is_tied[ways_out.row]
    kept = WaysOut(origin.searchsorted(ways_out.row[is_kept]), ways_out.chance[is_kept], ways_out.pay[is_kept])
    quickest = _quickest(ties, kept.by_row(len(origin)), team.renumbered(numbering(is_unsure)), solver)

    among_all_rows = origin[ties.chosen(quickest.choice)] - rows.first_row[states]
    choice = choice.copy()
    choice[states[quickest.can_arrive]] = among_all_rows[quickest.can_arrive]
    return choice


def _quickest(rows: Rows, exits: Exits, team: Team, solver: Solver) -> Arriving:
    """Each state's quickest row to the best exit that it can reach."""
    pays = exits.pay[exits.chance > 0]
    lowest, highest = team.extremes(pays.min(initial=np.inf), pays.max(initial=-np.inf))
    if highest == -np.inf:
        return Arriving(np.zeros(rows.n_states, Index), np.zeros(rows.n_states, bool))
    arrival = exits.chance
    if lowest < highest or highest == _STAYING_FOREVER:
        rows, arrival = _toward_the_best_exits(rows, exits, team)

    timed = pose(rows._replace(reward=arrival, ends=rows.ends | (arrival > 0)), ARRIVAL_DISCOUNT, team=team)
    attempt = solver.settle(timed, _arrival_tolerance(team.total(rows.n_states)), timed.start(0.0))
    choice = attempt.backed_up(timed).choice
    # That solve was rough, and the chance of arriving can underflow, so make sure of it.
    return make_arrive(rows, np.ones(rows.n_rows, bool), arrival, choice, team, attempt.values)


def _toward_the_best_exits(rows: Rows, exits: Exits, team: Team) -> tuple[Rows, Array]:
    """Only the moves that keep a state's best exit within reach, and each row's chance of taking that exit."""
    leaving = np.flatnonzero(exits.chance > 0)
    own_best = np.full(rows.n_states, -np.inf)
    np.maximum.at(own_best, rows.owners(leaving), exits.pay[leaving])
    graph = reverse(rows, None, rows.n_states + team.n_ghosts)
    prize = search_together(graph, own_best, 1.0, 0.0, team).value

    prize_of_row = rows.per_row(prize)
    arrival = np.where(exits.pay == prize_of_row, exits.chance, 0.0)
    is_resting = (arrival > 0) & (exits.pay == _STAYING_FOREVER)  # such a row goes nowhere
    least = np.where(is_resting, np.inf, prize_of_row)
    return rows.without_entries(prize[rows.successor] < rows.per_entry(least)), arrival


def _arrival_tolerance(n_states: float) -> float:
    finest, coarsest = tuning.ARRIVAL_STEPS
    return (1 - ARRIVAL_DISCOUNT) * min(max(finest, n_states / 1e6), coarsest)
