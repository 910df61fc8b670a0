"""The Bellman backup, and the loops that apply it."""

from typing import NamedTuple

import numpy as np

from ..jit import helper, kernel
from ..model.rows import EPSILON, Array, Index, Rows
from ..threads import in_parallel


@helper
def backup(rows: Rows, row: int | Index, gamma: float, values: Array) -> float:
    """q(s, a) = r(s, a) + gamma * sum of p(s' | s, a) v(s')"""
    expected = 0.0
    for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
        expected += rows.probability[entry] * values[rows.successor[entry]]
    return rows.reward[row] + gamma * expected


@kernel
def sweep(
    rows: Rows, gamma: float, old: Array, new: Array, choice: Array, states: tuple[int, int], limit: int, goal: float
) -> tuple[int, float, float]:
    """new(s) = max over a of q(s, a), repeated up to `limit` times or until no value moves more than `goal`.

    The sweeps are in place if `new` is `old`; otherwise the two swap roles each time. `choice` receives
    the best action. Returns the number of sweeps, and the lowest and highest change in the last.
    """
    done = 0
    while True:
        lowest, highest = np.inf, -np.inf
        for state in range(Index(states[0]), Index(states[1])):
            first = rows.first_row[state]
            best, best_row = -np.inf, first
            for row in range(first, rows.first_row[state + 1]):
                q = backup(rows, row, gamma, old)
                best_row = Index(row) if q > best else best_row
                best = q if q > best else best
            change = best - old[state] if best != old[state] else 0.0  # -inf stays -inf
            lowest, highest = min(lowest, change), max(highest, change)
            new[state], choice[state] = best, best_row - first
        done += 1
        if done >= limit or max(highest, -lowest) <= goal:
            return done, lowest, highest
        old, new = new, old


@kernel
def relaxed_sweep(
    chain: Rows, gamma: float, values: Array, overshoot: Array, boldness: float, limit: int, goal: float
) -> float:
    """In-place sweeps over one row a state, each move overshooting a little. Returns the last residual."""
    largest = 0.0
    for _ in range(limit):
        largest = 0.0
        for state in range(Index(len(overshoot))):
            change = backup(chain, state, gamma, values) - values[state]
            values[state] += (1 + boldness * overshoot[state]) * change
            largest = max(largest, abs(change))
        if largest <= goal:
            break
    return largest


@kernel
def keep_unless_better(rows: Rows, gamma: float, values: Array, current: Array, choice: Array, margin: float) -> None:
    """Puts the `current` action back into `choice` wherever the new one gains no more than `margin`."""
    for state in range(Index(len(choice))):
        if choice[state] != current[state]:
            first = rows.first_row[state]
            held = backup(rows, Index(first + current[state]), gamma, values)
            if held > -np.inf and backup(rows, Index(first + choice[state]), gamma, values) <= held + margin:
                choice[state] = current[state]


@kernel
def soft_sweep(
    rows: Rows, gamma: float, temperature: float, values: Array, limit: int, goal: float
) -> tuple[int, float]:
    """In place, v(s) = temperature * log of the sum over a of exp(q(s, a) / temperature)."""
    done = 0
    while True:
        largest = 0.0
        for state in range(Index(len(values))):
            best, weight = -np.inf, 0.0  # weights are relative to the best so far, so none overflows
            for row in range(rows.first_row[state], rows.first_row[state + 1]):
                q = backup(rows, row, gamma, values)
                if q > -np.inf:
                    gap = abs(q - best) / temperature
                    ratio = np.exp(-gap) if gap < 40 else 0.0  # beyond that it vanishes beside 1
                    best, weight = max(q, best), weight * ratio + 1 if q > best else weight + ratio
            value = best + temperature * np.log(weight)
            largest = max(largest, abs(value - values[state]))
            values[state] = value
        done += 1
        if done >= limit or largest <= goal:
            return done, largest


@kernel
def choose_among_ties(
    rows: Rows, gamma: float, old: Array, new: Array, q: Array, margin: float, best: Array, choice: Array
) -> None:
    """Fills in the `best` q, and sweeps a second objective over just the actions within `margin` of it."""
    for state in range(Index(len(new))):
        actions = range(rows.first_row[state], rows.first_row[state + 1])
        highest = second = -np.inf
        for row in actions:
            highest = max(highest, q[row])
        for row in actions:
            option = backup(rows, row, gamma, old) if q[row] >= highest - margin else -np.inf
            if option > second:
                second, choice[state] = option, row - rows.first_row[state]
        best[state], new[state] = highest, second


@kernel
def mark_ties(
    rows: Rows, gamma: float, values: Array, choice: Array, margin: float, tied: Array, states: tuple[int, int]
) -> None:
    """Marks the available rows whose q is no more than `margin` below that of their state's `choice`."""
    for state in range(Index(states[0]), Index(states[1])):
        least = backup(rows, Index(rows.first_row[state] + choice[state]), gamma, values) - margin
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            tied[row] = (backup(rows, row, gamma, values) >= least) & (rows.reward[row] > -np.inf)


@kernel
def row_values(rows: Rows, gamma: float, values: Array) -> Array:
    """q for every row."""
    q = np.empty(len(rows.reward))
    for row in range(Index(len(q))):
        q[row] = backup(rows, row, gamma, values)
    return q


class Backup(NamedTuple):
    values: Array
    choice: Array
    lowest: float
    highest: float


def back_up(rows: Rows, gamma: float, values: Array) -> Backup:
    """One synchronous sweep into new arrays, shared among the cores."""
    new, choice = np.empty(rows.n_states), np.empty(rows.n_states, Index)
    shares = in_parallel(
        lambda states: sweep(rows, gamma, values, new, choice, states, 1, 0.0), len(new), len(rows.successor) // 2
    )
    return Backup(new, choice, min(share[1] for share in shares), max(share[2] for share in shares))


def expectation(rows: Rows, values: Array) -> Array:
    """For every row, the expected value of the next state, where an ending counts as 0."""
    return row_values(rows._replace(reward=np.zeros(len(rows.reward))), 1.0, values)


def magnitude(values: Array) -> float:
    """The size of the largest finite value."""
    lowest = values.min(initial=0.0)
    if lowest == -np.inf:
        lowest = values[values > -np.inf].min(initial=0.0)
    return float(max(values.max(initial=0.0), -lowest))


def noise_level(values: Array) -> float:
    """The change in a sweep that rounding alone can cause."""
    return 4 * EPSILON * magnitude(values)


def rounding(width: int, *values: Array) -> float:
    """Bounds the float64 error of a backup over `width` entries, whose chances may not add up to exactly 1."""
    return (width + 4) * EPSILON * max(map(magnitude, values))
