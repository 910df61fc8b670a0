"""The tie rule: among actions that tie, take those that get to the best-paying ending soonest."""

from collections import deque
from dataclasses import replace

import numpy as np

from ...kernels.arrival import PATIENCE, Arrivals, Exits, arrive_in_order
from ...kernels.bellman import SweepResult, near_best, row_values
from ...kernels.graph import reverse
from ...kernels.rows import Rows
from ...model.dynamics import Dynamics
from ...runtime.arrays import Array, Index, numbering
from .. import tuning
from ..problem import Problem, pose
from ..reachability import make_arrive, search_together
from ..rungs.attempt import Solver
from ..team import Team

Ways = list[tuple[Array, Array, Array]]  # the row, chance and pay of endings
_STAYING_FOREVER = -1e200  # ranks below every real ending


def break_ties(
    part: Dynamics,
    problem: Problem,
    values: Array,
    backup: SweepResult,
    margin: float | Array,
    tol: float,
    solver: Solver,
) -> Array:
    """A choice for the original states, each with a q no more than `margin` below the state's best.

    The margin is one number, or one for each of the `values`.
    """
    rows, team, collapse = part.rows, problem.team, problem.collapse
    if collapse is not None and not collapse.merges:
        part, problem = collapse.as_part(part, _STAYING_FOREVER), replace(problem, collapse=None)
        return collapse.expand_choice(break_ties(part, problem, values, backup, margin, tol, solver))
    choice, endings = problem.expand_choice(backup.choice), part.endings
    has_choices, can_end = team.largest(len(rows.reward) > rows.n_states, len(endings.row) or collapse is not None)
    if not (has_choices and can_end):
        return choice
    values, pays = problem.expand(values), rounded(endings.reward)
    (best_pay,) = team.largest(pays.max(initial=-np.inf))
    timed = _values_show_time(problem, values, pays, tol)
    unsure = ~timed & (values > -np.inf)
    unsure[: rows.n_states] &= ~part.ended
    team.exchange(unsure)
    own = unsure[: rows.n_states]
    if not team.largest(own.any())[0]:
        return choice

    least = np.where(unsure, problem.expand(backup.values - margin), np.inf)
    tied = near_best(problem.rows if collapse is None else rows, problem.gamma, values, least, 0.0)
    if team.largest(np.count_nonzero(tied) - np.count_nonzero(own))[0] <= 0 and collapse is None:
        return choice

    # Each way out of the tied rows, with its row, chance and pay.
    ways = [(endings.row, endings.probability, pays)]
    if collapse is not None:
        internal = np.flatnonzero(collapse.internal)
        owner = rows.owners(internal)
        tied[internal] = values[owner] > -np.inf
        margins = np.broadcast_to(margin, problem.rows.n_states)
        resting = internal[abs(values[owner]) <= margins[collapse.group[owner]]]
        ways.append((resting, np.ones(len(resting)), np.full(len(resting), _STAYING_FOREVER)))
    if team.size == 1 and not timed.any() and collapse is None:
        swept = _soonest_by_sweeps(problem, tied, ways, choice)
        if swept is not None:
            return swept

    states, origin, ties = np.flatnonzero(own), np.flatnonzero(tied), rows.restricted(tied, unsure)
    ways = [(origin.searchsorted(row[tied[row]]), chance[tied[row]], pay[tied[row]]) for row, chance, pay in ways]
    crossing = np.flatnonzero(ties.ends)  # timed states are as good as the prize
    chance = row_values(rows.select(origin[crossing])._replace(reward=np.zeros(len(crossing))), 1.0, timed * 1.0)
    ways.append((crossing[chance > 0], chance[chance > 0], np.full(np.count_nonzero(chance), best_pay)))
    quickest, arrives = _soonest(ties, exits(len(origin), ways), team.renumbered(numbering(unsure)), solver)
    choice = choice.copy()
    choice[states[arrives]] = (origin[ties.chosen(quickest)] - rows.first_row[states])[arrives]
    return choice


def rounded(pays: Array) -> Array:
    """To seven digits, so that equal pays compare equal."""
    fraction, exponent = np.frexp(pays)
    return np.ldexp(fraction.round(7), exponent)


def exits(n_rows: int, ways: Ways) -> Exits:
    """Of several endings in one row, only the best-paying count."""
    row, chance, pay = map(np.concatenate, zip(*ways, strict=True))
    ways_out = Exits(np.full(n_rows, -np.inf), np.zeros(n_rows))
    np.maximum.at(ways_out.pay, row, pay)
    np.add.at(ways_out.chance, row, chance * (pay == ways_out.pay[row]))
    return ways_out


def _values_show_time(problem: Problem, values: Array, pays: Array, tol: float) -> Array:
    """The states whose greedy action needs no second look.

    Where every step pays the same and there is one prize, a value is a measure of the time to that prize,
    unless it is so close to that of walking forever that the tolerance hides the difference.
    """
    team, gamma, visible = problem.team, problem.gamma, tuning.VISIBLE_STEPS * tol
    least, most = problem.step_rewards()
    cost, step = team.largest(-least, most)
    forever = step / (1 - gamma) if gamma < 1 else -np.inf
    prizes = pays[pays > forever + tol]
    lowest, highest = team.largest(-prizes.min(initial=np.inf), prizes.max(initial=-np.inf))
    if problem.collapse is not None or -cost != step or -lowest != highest or (gamma == 1 and cost <= visible):
        return np.zeros(len(values), bool)
    return values > forever + visible


def _arrival_tolerance(n_states: float) -> float:
    finest, coarsest = tuning.ARRIVAL_STEPS
    return (1 - PATIENCE) * min(max(finest, n_states / 1e6), coarsest)


def _soonest_by_sweeps(problem: Problem, tied: Array, ways: Ways, choice: Array) -> Array | None:
    """Where the problem's own order lets a few sweeps settle it: small cycles, or certain moves."""
    ordering, choice = problem.ordering(), choice.copy()
    if ordering.cycles is None and problem.width > 1:
        return None
    cycles = np.array([0, ordering.n_live]) if ordering.cycles is None else ordering.cycles
    rows, known = problem.rows, Arrivals.unknown(len(choice))
    settings = (tuning.POLICY_SWEEPS, tuning.COMPONENT_SWEEPS // tuning.POLICY_SWEEPS, _arrival_tolerance(len(choice)))
    arrays = (tied, exits(len(tied), ways), ordering.live, cycles, known, choice)
    return choice if arrive_in_order(rows, *arrays, *settings) else None


def _soonest(rows: Rows, ways_out: Exits, team: Team, solver: Solver) -> tuple[Array, Array]:
    """Each state's quickest row to the best exit that it can reach, and whether it can reach one."""
    leaving = np.flatnonzero(ways_out.pay > -np.inf)
    owner, pay, arrival = rows.owners(leaving), ways_out.pay[leaving], np.zeros(len(rows.reward))
    lowest, highest = team.largest(-pay.min(initial=np.inf), pay.max(initial=-np.inf))
    if highest == -np.inf:
        return np.zeros(rows.n_states, Index), np.zeros(rows.n_states, bool)
    arrival[leaving] = ways_out.chance[leaving]
    if -lowest < highest or highest == _STAYING_FOREVER:
        worth = np.full(rows.n_states, -np.inf)
        np.maximum.at(worth, owner, pay)
        prize = search_together(reverse(rows, None, rows.n_states + team.n_ghosts), worth, 1.0, 0.0, team).value
        arrival[leaving] *= pay == prize[owner]
        # Moving to where the best exit is out of reach counts as never arriving, and resting goes nowhere.
        least = np.where((arrival > 0) & (ways_out.pay == _STAYING_FOREVER), np.inf, rows.per_row(prize))
        rows = rows.without_entries(prize[rows.successor] < rows.per_entry(least))

    timed = pose(rows._replace(reward=arrival, ends=rows.ends | (arrival > 0)), PATIENCE, team=team)
    (attempt,) = deque(solver(timed, _arrival_tolerance(team.total(rows.n_states)[0]), timed.start(0.0)), maxlen=1)
    choice = (attempt.backup or timed.backup(attempt.values)).choice
    # That solve was rough, and the chance of arriving can underflow, so make sure of it.
    return make_arrive(rows, np.ones(len(arrival), bool), arrival, choice, team, attempt.values)
