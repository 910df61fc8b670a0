"""Evaluates a policy on a few states exactly, by Gaussian elimination."""

import numpy as np

from ..runtime.arrays import EPSILON, Array
from ..runtime.jit import helper, signed, unsigned
from .bellman import q_value
from .layout import chance_to_leave
from .rows import Rows

_LEAST_PIVOT = 32 * EPSILON  # a policy that never leaves gets a very low value, from which an improvement leads away


@helper
def evaluate_densely(
    rows: Rows, gamma: float, states: Array, chosen: Array, values: Array, place: Array, system: Array
) -> None:
    """Gives `states` the values of their `chosen` rows, with those of all other states held as they are.

    It solves for the change, which keeps the rounding of large values out. `place` is room for a number for each
    state, and `system` for the matrix with one more column.
    """
    size = len(states)
    for own in range(size):
        place[states[own]] = own
    for own in range(size):
        _fill_equation(rows, gamma, states, chosen, values, place, system, own)
    _eliminate(system, size)
    for own in range(size):
        values[states[own]] += system[own, size]


@helper
def _fill_equation(
    rows: Rows, gamma: float, states: Array, chosen: Array, values: Array, place: Array, system: Array, own: int
) -> None:
    """One row of (I - gamma P) change = residual."""
    size = len(states)
    state = states[own]
    row = signed(chosen[state])
    for column in range(size):
        system[own, column] = 0
    for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(row + 1)]):
        successor = rows.successor[entry]
        column = signed(place[successor])  # for another state it is left over from before, or was never written
        if column < size and states[column] == successor:
            system[own, column] -= gamma * rows.probability[entry]
    system[own, own] = chance_to_leave(rows, signed(state), row, gamma)
    q = q_value(rows, row, gamma, values)
    system[own, size] = q - values[state] if q > -np.inf else 0.0


@helper
def _eliminate(system: Array, size: int) -> None:
    """Leaves the solution in column `size`. The matrix is diagonally dominant, so it needs no pivoting."""
    for pivot in range(size):
        system[pivot, pivot] = max(system[pivot, pivot], _LEAST_PIVOT)
        for below in range(pivot + 1, size):
            if system[below, pivot] != 0:
                factor = system[below, pivot] / system[pivot, pivot]
                for column in range(unsigned(pivot + 1), unsigned(size + 1)):
                    system[unsigned(below), column] -= factor * system[unsigned(pivot), column]
    for own in range(size - 1, -1, -1):
        total = system[own, size]
        for column in range(own + 1, size):
            total -= system[unsigned(own), unsigned(column)] * system[unsigned(column), unsigned(size)]
        system[own, size] = total / system[own, own]
