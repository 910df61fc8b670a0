"""The backup that ranks tied rows: by the best ending that they can reach, and then by how soon."""

from typing import NamedTuple

import numpy as np

from ..jit import helper, kernel, prefetch, signed, unsigned
from ..model.rows import Array, Rows
from .bellman import own_rows

PATIENCE = 1 - 1e-6
"""The discount that ranks arrivals: one step costs as much as a one-in-a-million risk of never arriving."""


class Exits(NamedTuple):
    pay: Array  # (rows,) of the row's best ending, or -inf
    chance: Array  # (rows,) of an ending that pays that much


def no_arrivals(n_states: int) -> Array:
    """(states, 2): the best pay within reach, and E[PATIENCE ** steps] on reaching it, which is -1 until computed."""
    arrivals = np.empty((n_states, 2))
    arrivals[:, 0], arrivals[:, 1] = -np.inf, -1.0
    return arrivals


@helper
def _arrive(
    rows: Rows, state: int, itself: int, tied: Array, exits: Exits, arrivals: Array, choice: Array
) -> tuple[float, float, bool]:
    """The state's new entry in `arrivals`, and whether it read one not yet computed. Moves to `itself` are folded."""
    first, stop = own_rows(rows, state)
    prize, promptness, guessed = -np.inf, 0.0, False
    for row in range(first, stop):
        if not tied[unsigned(row)]:
            continue
        pay, speed, stay = -np.inf, 0.0, 0.0
        if rows.ends[unsigned(row)]:
            pay, speed = exits.pay[unsigned(row)], exits.chance[unsigned(row)]
        for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(row + 1)]):
            successor, chance = rows.successor[entry], PATIENCE * rows.probability[entry]
            if successor == itself:
                stay += chance
                continue
            guessed |= arrivals[successor, 1] < 0
            if arrivals[successor, 0] > pay:
                pay, speed = arrivals[successor, 0], 0.0
            speed += chance * arrivals[successor, 1] * (arrivals[successor, 0] == pay)
        speed = speed / (1 - stay) if stay else speed
        if pay > prize or (pay == prize > -np.inf and speed > promptness):
            prize, promptness, choice[unsigned(state)] = pay, speed, row - first
    return prize, promptness, guessed


@kernel
def arrive_in_order(
    rows: Rows,
    tied: Array,
    exits: Exits,
    order: Array,
    cycles: Array,
    arrivals: Array,
    choice: Array,
    limit: int,
    tolerance: float,
) -> bool:
    """Gauss-Seidel sweeps, run by run as in `sweep_components`. Returns whether every run settled."""
    for piece in range(len(cycles) + 1):
        begin, stop = cycles[piece - 1] if piece else 0, cycles[piece] if piece < len(cycles) else len(order)
        for done in range(limit):
            change, any_guessed = 0.0, False
            for place in range(begin, stop):
                if place + 16 < stop:
                    prefetch(tied, rows.first_row[order[unsigned(place + 16)]])
                    prefetch(rows.ends, rows.first_row[order[unsigned(place + 16)]])
                    prefetch(rows.first_entry, rows.first_row[order[unsigned(place + 16)]])
                    prefetch(rows.successor, rows.first_entry[rows.first_row[order[unsigned(place + 8)]]])
                    prefetch(rows.probability, rows.first_entry[rows.first_row[order[unsigned(place + 8)]]])
                state = order[unsigned(place)]
                prize, promptness, guessed = _arrive(rows, signed(state), signed(state), tied, exits, arrivals, choice)
                if promptness == 0 and prize > -np.inf:  # it underflowed, and no longer shows the way
                    return False
                change = max(change, promptness - arrivals[state, 1] if prize == arrivals[state, 0] else 1.0)
                arrivals[state, 0], arrivals[state, 1], any_guessed = prize, promptness, any_guessed | guessed
            if change <= tolerance or not (done or any_guessed):
                break
        else:
            return False
    return True


@kernel
def arrive_one_step_sooner(
    rows: Rows, tied: Array, exits: Exits, old: Array, new: Array, choice: Array, states: tuple[int, int]
) -> None:
    """A Jacobi sweep."""
    for state in range(states[0], states[1]):
        prize, promptness, _ = _arrive(rows, state, -1, tied, exits, old, choice)
        new[unsigned(state), 0], new[unsigned(state), 1] = prize, promptness
