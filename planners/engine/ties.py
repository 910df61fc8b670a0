"""Among actions that tie, chooses those that get to the best-paying ending soonest."""

from functools import partial

import numpy as np

from ..jit import kernel, prefetch
from ..model.mdp import MDP
from ..model.rows import Array, Index, Rows, runs
from ..threads import in_parallel
from .bellman import expectation, mark_ties
from .graph import UNREACHED, make_arrive, reverse, search, toward
from .problem import Problem
from .strategy import solve_roughly

PATIENCE = 1 - 1e-6
"""The discount that ranks arrivals: one step costs as much as a one-in-a-million risk of never arriving."""
ARRIVAL_ROUNDS = 500
_STAYING_FOREVER = -1e200  # ranks below every real ending


def break_ties(mdp: MDP, problem: Problem, values: Array, greedy: Array, margin: float, tol: float) -> Array:
    """Actions for the original states, each with a q no more than `margin` below the state's best."""
    rows, actions = mdp._rows, problem.expand_choice(greedy)
    if mdp.n_actions == 1:
        return actions
    values = problem.expand(values)
    pays = rounded(mdp._endings.reward)
    if not len(pays) and problem.loops is None:
        return actions
    settled = _values_rank_arrival(mdp, problem, values, pays, tol)
    unsure = ~settled & ~mdp._ended
    states = np.flatnonzero(unsure)
    if not len(states):
        return actions

    if len(states) < mdp.n_states // 2:  # then copying their rows is quicker than going through all
        origin = runs(rows.first_row[states], rows.first_row[states + 1])
        tied = np.zeros(len(rows.reward), bool)
        tied[origin] = _tied(
            rows.select(origin, np.full(len(states), mdp.n_actions)), problem.gamma, values, actions[states], margin
        )
    else:
        tied = _tied(rows, problem.gamma, values, actions, margin)
    if problem.loops is not None:
        tied |= problem.loops.internal
    elif problem.width <= 1 and not settled.any():
        quickest = actions.copy()
        if _fewest_steps(rows, tied, problem.search.order, quickest):
            return quickest
    tied &= unsure.repeat(mdp.n_actions)
    origin = np.flatnonzero(tied)
    if len(origin) == len(states):
        return actions

    renumber = np.full(mdp.n_states, -1, np.int32)
    renumber[states] = np.arange(len(states))
    ties = rows.select(origin, np.bincount(origin // mdp.n_actions)[states], renumber)
    # Each way out of the tied rows, with its row, chance and pay. Settled states are past all doubt.
    row = origin.searchsorted(mdp._endings.row).clip(max=len(origin) - 1)
    mine = origin[row] == mdp._endings.row
    exits = [(row[mine], mdp._endings.probability[mine], pays[mine])]
    if settled.any():
        crossing = np.flatnonzero(ties.ends)
        chance = expectation(rows.select(origin[crossing]), settled.astype(float))
        exits.append((crossing[chance > 0], chance[chance > 0], np.full(np.count_nonzero(chance), pays.max())))
    if problem.loops is not None:
        resting = np.flatnonzero(problem.loops.internal[origin] & (abs(values[rows.owners(origin)]) <= margin))
        exits.append((resting, np.ones(len(resting)), np.full(len(resting), _STAYING_FOREVER)))

    choice, arrives = _soonest(ties, *map(np.concatenate, zip(*exits, strict=True)))
    actions[states[arrives]] = origin[ties.first_row[:-1] + choice][arrives] % mdp.n_actions
    return actions


def arrival_goal(n_states: int) -> float:
    """Arrival times are settled to a thousandth of a step a sweep, and on large models to a tenth."""
    return (1 - PATIENCE) * min(max(1e-3, n_states / 1e6), 0.1)


def rounded(pays: Array) -> Array:
    """To seven digits, so that equal pays compare equal."""
    fraction, exponent = np.frexp(pays)
    return np.ldexp(fraction.round(7), exponent)


def _tied(rows: Rows, gamma: float, values: Array, actions: Array, margin: float) -> Array:
    tied = np.empty(len(rows.reward), bool)
    in_parallel(partial(mark_ties, rows, gamma, values, actions, margin, tied), rows.n_states, len(rows.successor))
    return tied


@kernel
def _fewest_steps(rows: Rows, tied: Array, order: Array, choice: Array) -> bool:
    """Where moves are certain: sets `choice` to the tied action with the best and nearest ending.

    One pass does it if ties lead only to states earlier in `order`. Returns whether they do.
    """
    arrival = np.zeros((len(choice), 2))  # the ending's pay, and minus the steps to it
    for place, state in enumerate(order):
        if place + 16 < len(order):
            prefetch(tied, rows.first_row[order[place + 16]])
            prefetch(rows.first_entry, rows.first_row[order[place + 16]])
            prefetch(rows.successor, rows.first_entry[rows.first_row[order[place + 8]]])
            prefetch(rows.ends, rows.first_row[order[place + 8]])
        best = (-np.inf, -np.inf)
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if not tied[row]:
                continue
            if rows.first_entry[row] == rows.first_entry[row + 1]:
                option = (rows.reward[row], -1.0)
            else:
                successor = rows.successor[rows.first_entry[row]]
                if rows.ends[row] or arrival[successor, 1] == 0:
                    return False
                option = (arrival[successor, 0], arrival[successor, 1] - 1)
            if option > best:
                best, choice[state] = option, row - rows.first_row[state]
        arrival[state, 0], arrival[state, 1] = best
    return True


def _values_rank_arrival(mdp: MDP, problem: Problem, values: Array, pays: Array, tol: float) -> Array:
    """The states whose greedy action needs no second look.

    Where every step pays the same and there is one prize, a value is a measure of the time to that prize,
    unless it is so close to that of walking forever that the tolerance hides the difference.
    """
    nowhere = np.zeros(mdp.n_states, bool)
    gamma, (least, step) = problem.gamma, problem.step_rewards
    if problem.loops is not None or least != step:
        return nowhere
    if gamma == 1:
        one_prize = pays.min() == pays.max() and -step > 50 * tol
        return (values > -np.inf) & ~mdp._ended if one_prize else nowhere
    forever = step / (1 - gamma)
    prizes = pays[pays > forever + tol]
    if not len(prizes) or prizes.min() < prizes.max():
        return nowhere
    return (values > forever + 50 * tol) & ~mdp._ended


def _soonest(rows: Rows, exit_row: Array, chance: Array, pay: Array) -> tuple[Array, Array]:
    """Each state's quickest action to the best exit that it can reach, and whether it can reach one."""
    if not len(exit_row):
        return np.zeros(rows.n_states, Index), np.zeros(rows.n_states, bool)
    every_row, exit_state = np.ones(len(rows.reward), bool), rows.owners(exit_row)
    found = search(reverse(rows, every_row), exit_state, pay, paid=False)
    counts = pay == found.promise[exit_state]
    arrival = np.bincount(exit_row[counts], chance[counts], len(rows.reward))
    reached = found.rank != UNREACHED
    if rows.widest() <= 1 and ((rows.probability == 1).all() and (chance == 1).all()):
        return toward(rows, every_row, arrival, found.rank), reached

    if pay.min() < pay.max():  # moving to where the best exit is out of reach counts as never arriving
        rows.probability[found.promise[rows.successor] < rows.per_entry(found.promise[rows.owners()])] = 0
    resting = np.zeros(len(arrival), bool)
    resting[exit_row[counts & (pay == _STAYING_FOREVER)]] = True
    if resting.any():
        rows.probability[rows.per_entry(resting)] = 0
    timed = rows._replace(reward=arrival, ends=every_row)
    choice = solve_roughly(Problem(timed, PATIENCE), arrival_goal(rows.n_states), ARRIVAL_ROUNDS).all_choices()
    # That solve was rough, and the chance of arriving can underflow, so make sure of it.
    return make_arrive(rows, every_row, arrival, choice), reached
