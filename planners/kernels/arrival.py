"""The backup that ranks tied rows: by the best ending that they can reach, and then by how soon."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, Index
from ..runtime.jit import helper, kernel, prefetch, signed, unsigned
from .bellman import q_value, state_value
from .ordered import run_bounds
from .rows import Rows, own_rows

ARRIVAL_DISCOUNT = 1 - 1e-6
"""The discount that ranks arrivals: one step costs as much as a one-in-a-million risk of never arriving."""


class Exits(NamedTuple):
    """They are zeros for a row that has no ending, since zeros that are never written take no memory."""

    pay: Array  # (rows,) of the row's best ending
    chance: Array  # (rows,) of an ending that pays that much


class Arrivals(NamedTuple):
    prize: Array  # (states,) the best pay within reach
    promptness: Array  # (states,) E[ARRIVAL_DISCOUNT ** steps] on reaching it, or -1 until that is computed

    @classmethod
    def unknown(cls, n_states: int) -> Arrivals:
        return cls(np.full(n_states, -np.inf), np.full(n_states, -1.0))


@helper
def _follow(rows: Rows, row: int, exits: Exits, known: Arrivals) -> tuple[float, float, bool]:
    """The row's prize and promptness, and whether it read any not yet computed."""
    first = rows.first_entry[unsigned(row)]
    stop = rows.first_entry[unsigned(row + 1)]
    if rows.ends[unsigned(row)]:
        promptness = exits.chance[unsigned(row)]
        prize = exits.pay[unsigned(row)] if promptness > 0 else -np.inf
        guessed = False
    else:  # it has a first entry, and mostly no other
        successor = rows.successor[first]
        chance = rows.probability[first]
        first = Index(first + 1)
        prize = known.prize[successor]
        promptness = ARRIVAL_DISCOUNT * chance * known.promptness[successor]
        guessed = promptness < 0
    for entry in range(first, stop):
        successor = rows.successor[entry]
        guessed |= known.promptness[successor] < 0
        if known.prize[successor] > prize:
            prize = known.prize[successor]
            promptness = 0.0
        if known.prize[successor] == prize:
            promptness += ARRIVAL_DISCOUNT * rows.probability[entry] * known.promptness[successor]
    return prize, promptness, guessed


@helper
def _arrive(
    rows: Rows, state: int, tied: Array, exits: Exits, known: Arrivals, choice: Array
) -> tuple[float, float, bool]:
    """The same for the state's best tied row, which goes into `choice` if it can arrive at all."""
    first, stop = own_rows(rows, state)
    prize = -np.inf
    promptness = 0.0
    any_guessed = False
    best = signed(choice[unsigned(state)])
    for row in range(first, stop):
        if tied[unsigned(row)]:
            pay, speed, guessed = _follow(rows, row, exits, known)
            any_guessed |= guessed
            if pay > prize:
                prize = pay
                promptness = -1.0
            is_better = (pay == prize) & (pay > -np.inf) & (speed > promptness)
            promptness = speed if is_better else promptness
            best = row - first if is_better else best
    choice[unsigned(state)] = best
    return prize, promptness, any_guessed


@helper
def _fetch_ahead(rows: Rows, tied: Array, soon: int, later: int) -> None:
    """For an order that jumps about the model."""
    prefetch(tied, rows.first_row[later])
    prefetch(rows.ends, rows.first_row[later])
    prefetch(rows.first_entry, rows.first_row[later])
    prefetch(rows.successor, rows.first_entry[rows.first_row[soon]])
    prefetch(rows.probability, rows.first_entry[rows.first_row[soon]])


@kernel
def arrive_in_order(
    rows: Rows,
    tied: Array,
    exits: Exits,
    order: Array,
    cycles: Array,
    known: Arrivals,
    choice: Array,
    policy_sweeps: int,
    rounds: int,
    tolerance: float,
) -> bool:
    """Modified policy iteration, run by run as in `sweep_components`. Returns whether every run settled."""
    for piece in range(len(cycles) + 1):
        begin, stop = run_bounds(order, cycles, piece)
        for done in range(rounds):
            change = 0.0
            any_guessed = False
            for place in range(begin, stop):
                if place + 16 < stop and order[unsigned(place + 16)] != place + 16:
                    _fetch_ahead(rows, tied, order[unsigned(place + 8)], order[unsigned(place + 16)])
                state = order[unsigned(place)]
                prize, promptness, guessed = _arrive(rows, signed(state), tied, exits, known, choice)
                if promptness == 0 and prize > -np.inf:  # it underflowed, and no longer shows the way
                    return False
                rise = promptness - known.promptness[state] if prize == known.prize[state] else 1.0
                change = max(change, rise)
                known.prize[state] = prize
                known.promptness[state] = promptness
                any_guessed = any_guessed | guessed
            is_exact = done == 0 and not any_guessed  # every state followed its successors
            if change <= tolerance or is_exact:
                break
            if done == 0:
                continue
            for _ in range(policy_sweeps):
                for state in order[begin:stop]:
                    row = signed(rows.first_row[state]) + signed(choice[state])
                    prize, promptness, guessed = _follow(rows, row, exits, known)
                    if prize > -np.inf and prize == known.prize[state]:
                        known.promptness[state] = promptness
        else:
            return False
    return True


@kernel
def step_back(
    rows: Rows,
    gamma: float,
    tie_share: float,
    exits: Exits,
    later_values: Array,
    later: Arrivals,
    values: Array,
    now: Arrivals,
    tied: Array,
    choice: Array,
    states: tuple[int, int],
) -> None:
    """One Jacobi sweep of the values and of the arrivals among the rows that tie, from a step `later` to `now`.

    A row ties if its q is below the best by no more than `tie_share` of the numbers that the best one adds up.
    """
    for state in range(states[0], states[1]):
        best, best_row = state_value(rows, state, gamma, None, later_values)
        paid = rows.reward[unsigned(best_row)]
        margin = tie_share * (abs(paid) + abs(best - paid))
        first, stop = own_rows(rows, state)
        for row in range(first, stop):
            tied[unsigned(row)] = q_value(rows, row, gamma, later_values) >= best - margin
        values[unsigned(state)] = best
        choice[unsigned(state)] = best_row - first
        prize, promptness, _ = _arrive(rows, state, tied, exits, later, choice)
        now.prize[unsigned(state)] = prize
        now.promptness[unsigned(state)] = promptness
