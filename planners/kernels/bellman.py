"""The Bellman backup, and the sweeps that apply it to every state."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import EPSILON, Array, Index
from ..runtime.jit import helper, interpreting, is_interpreted, kernel, signed, unsigned
from ..runtime.threads import in_parallel
from .rows import Rows, own_rows

_NEGLIGIBLE_GAP = 40  # exp(-40) vanishes beside 1


class Backup(NamedTuple):
    """The result of backing up every state once."""

    values: Array
    choice: Array
    lowest: float  # of the changes in value
    highest: float

    @property
    def residual(self) -> float:
        return max(self.highest, -self.lowest, 0.0)


@helper
def _term(rows: Rows, entry: int, values: Array) -> float:
    return rows.probability[unsigned(entry)] * values[rows.successor[unsigned(entry)]]


@helper
def q_value(rows: Rows, row: int, gamma: float, values: Array) -> float:
    """q(s, a) = r(s, a) + gamma * sum of p(s' | s, a) v(s')"""
    lanes = len(rows.lanes)
    entry = row * lanes if lanes else signed(rows.first_entry[unsigned(row)])
    left = lanes if lanes else signed(rows.first_entry[unsigned(row + 1)]) - entry
    expected = -0.0  # adding to this zero costs nothing
    while left > 3:  # four at a time, which need not wait for the running sum
        pair = _term(rows, entry, values) + _term(rows, entry + 1, values)
        expected += pair + (_term(rows, entry + 2, values) + _term(rows, entry + 3, values))
        entry += 4
        left -= 4
    for lane in range(3):  # most rows are this short, and a loop with a fixed end has no set-up
        if lane == left:
            break
        expected += _term(rows, entry + lane, values)
    return rows.reward[unsigned(row)] + gamma * expected


@helper
def q_size(rows: Rows, row: int, gamma: float, values: Array) -> float:
    """The size of the numbers that `q_value` adds up, to which its rounding error is in proportion."""
    size = 0.0
    for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(row + 1)]):
        size += abs(_term(rows, entry, values))
    return abs(rows.reward[unsigned(row)]) + gamma * size


@helper
def state_value(rows: Rows, state: int, gamma: float, temperature: float | None, values: Array) -> tuple[float, int]:
    """The maximum of q(s, a) over a, and the row that has it. With a `temperature`, the soft maximum."""
    first, stop = own_rows(rows, state)
    best = -np.inf
    best_row = first
    weight = 0.0
    for row in range(first, stop):
        q = q_value(rows, row, gamma, values)
        if temperature is not None:  # noqa: SIM102  (numba drops this branch only if the test stands alone)
            if q > -np.inf:  # weights are relative to the best so far, so none overflows
                gap = abs(q - best) / temperature
                ratio = math.exp(-gap) if gap < _NEGLIGIBLE_GAP else 0.0
                weight = weight * ratio + 1 if q > best else weight + ratio
        best_row = row if q > best else best_row
        best = q if q > best else best
    if temperature is not None:
        best += temperature * math.log(weight)
    return best, best_row


@kernel
def sweep(
    rows: Rows,
    gamma: float,
    temperature: float | None,
    old: Array,
    new: Array,
    choice: Array,
    most_sweeps: int,
    tolerance: float,
    states: tuple[int, int],
) -> tuple[int, float, float]:
    """new(s) = max over a of q(s, a) under the `old` values. `choice` receives the best rows.

    If `new` is `old` the sweep is Gauss-Seidel, and can be repeated until no value moves more than `tolerance`.
    Returns the number of sweeps, and the lowest and highest change in the last.
    """
    done = 0
    while True:
        lowest = np.inf
        highest = -np.inf
        for state in range(states[0], states[1]):
            best, row = state_value(rows, state, gamma, temperature, old)
            before = old[unsigned(state)]
            change = best - before if best != before else 0.0  # -inf stays -inf
            lowest = min(lowest, change)
            highest = max(highest, change)
            new[unsigned(state)] = best
            choice[unsigned(state)] = row - signed(rows.first_row[unsigned(state)])
        done += 1
        if done >= most_sweeps or max(highest, -lowest) <= tolerance:
            return done, lowest, highest


def bellman_operator(rows: Rows, gamma: float, values: Array, temperature: float | None = None) -> Backup:
    """One Jacobi sweep into new arrays, shared among the cores. Values past those of the rows' states are 0."""
    if temperature is None and _suits_numpy(rows):
        with interpreting():
            return _backup_by_numpy(rows, gamma, values)
    new = np.empty(max(len(values), rows.n_states))
    new[rows.n_states :] = 0
    choice = np.empty(rows.n_states, Index)
    work = partial(sweep, rows, gamma, temperature, values, new, choice, 1, 0.0)
    shares = in_parallel(work, rows.n_states, len(rows.successor) // 2, rows.first_row)
    _, lowest, highest = zip(*shares, strict=True)
    return Backup(new, choice, min(lowest), max(highest))


def sweep_in_place(rows: Rows, gamma: float, values: Array) -> Array:
    """One Gauss-Seidel sweep. It returns the choice of the best rows."""
    choice = np.empty(rows.n_states, Index)
    sweep(rows, gamma, None, values, values, choice, 1, 0.0, (0, rows.n_states))
    return choice


def best_choice(rows: Rows, score: Array) -> Array:
    """In each state, the first row with the highest `score`."""
    return bellman_operator(rows.without_moves().paying(score), 0.0, np.zeros(rows.n_states)).choice


def _suits_numpy(rows: Rows) -> bool:
    return not rows.lanes and is_interpreted(max(len(rows.successor), rows.n_rows))


def _backup_by_numpy(rows: Rows, gamma: float, values: Array) -> Backup:
    """`sweep` in whole arrays, which is fifty times as fast as interpreting it."""
    q = q_by_numpy(rows, gamma, values)
    firsts = rows.first_row[:-1].astype(np.intp)
    best = np.maximum.reduceat(q, firsts)
    best_rows = np.flatnonzero(q == rows.per_row(best))
    choice = best_rows[best_rows.searchsorted(firsts)] - firsts
    before = values[: rows.n_states]
    changes = np.where(best == before, 0.0, best - before)
    new = np.append(best, np.zeros(max(len(values) - rows.n_states, 0)))
    return Backup(new, choice.astype(Index), changes.min(initial=np.inf), changes.max(initial=-np.inf))


def q_by_numpy(rows: Rows, gamma: float, values: Array) -> Array:
    """`q_value` for all rows at once. It adds in the same order, and so gives the same bits."""
    own = slice(rows.first_entry[0], rows.first_entry[-1])  # a view of some states holds the others' entries too
    first = (rows.first_entry[:-1] - own.start).astype(np.intp)
    width = np.diff(rows.first_entry).astype(np.intp)
    terms = np.append(rows.probability[own] * values[rows.successor[own]], np.full(4, -0.0))
    nothing = len(terms) - 4  # the place of four terms that change no sum
    n_fours = width // 4
    expected = np.full(rows.n_rows, -0.0)
    for four in range(n_fours.max(initial=0)):
        at = np.where(four < n_fours, first + 4 * four, nothing)
        expected += (terms[at] + terms[at + 1]) + (terms[at + 2] + terms[at + 3])
    for lane in range(3):
        expected += terms[np.where(lane < width % 4, first + 4 * n_fours + lane, nothing)]
    return rows.reward + gamma * expected


def row_values(rows: Rows, gamma: float, values: Array) -> Array:
    """q for every row."""
    if _suits_numpy(rows):
        with interpreting():
            return q_by_numpy(rows, gamma, values)
    return _row_values(rows, gamma, values)


@kernel
def _row_values(rows: Rows, gamma: float, values: Array) -> Array:
    q = np.empty(len(rows.reward))
    for row in range(len(q)):
        q[row] = q_value(rows, row, gamma, values)
    return q


class Advantages(NamedTuple):
    gain: Array  # (rows,) q(s, a) - v(s), or 0 where v(s) is -inf
    error: Array  # (rows,) bounds the rounding error of each


def advantages(rows: Rows, gamma: float, values: Array) -> Advantages:
    """They are computed from differences of values, so on a plateau both are exactly 0 however high it is."""
    found = Advantages(np.zeros(rows.n_rows), np.zeros(rows.n_rows))
    _fill_advantages(rows, gamma, values, found.gain, found.error)
    return found


@kernel
def _fill_advantages(rows: Rows, gamma: float, values: Array, gain: Array, error: Array) -> None:
    for state in range(len(rows.first_row) - 1):
        own = values[state]
        if not own > -np.inf:
            continue
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            first = rows.first_entry[row]
            stop = rows.first_entry[row + 1]
            drift = spread = goes_on = 0.0
            for entry in range(first, stop):
                step = rows.probability[entry] * (values[rows.successor[entry]] - own)
                drift += step
                spread += abs(step)
                goes_on += rows.probability[entry]
            leak = 1 - gamma * goes_on if rows.ends[row] else 1 - gamma
            size = abs(rows.reward[row]) + spread + abs(own) * (1.0 if rows.ends[row] else leak)
            gain[row] = rows.reward[row] + gamma * drift - leak * own
            error[row] = (float(stop - first) + 4) * EPSILON * size


def near_best(rows: Rows, gamma: float, values: Array, best: Array, margin: float) -> Array:
    """Marks the rows whose q is finite and within `margin` of their state's `best`, which is inf to skip it."""
    marks = np.zeros(rows.n_rows, bool)
    in_parallel(partial(_mark, rows, gamma, values, best, margin, marks), rows.n_states, len(rows.successor) // 2)
    return marks


@kernel
def _mark(
    rows: Rows, gamma: float, values: Array, best: Array, margin: float, marks: Array, states: tuple[int, int]
) -> None:
    for state in range(states[0], states[1]):
        least = max(best[unsigned(state)] - margin, -1e308)
        if least < np.inf:
            first, stop = own_rows(rows, state)
            for row in range(first, stop):
                marks[unsigned(row)] = q_value(rows, row, gamma, values) >= least


@kernel
def chosen_sizes(rows: Rows, gamma: float, values: Array, choice: Array) -> Array:
    """`q_size` of each state's chosen row."""
    sizes = np.empty(len(choice))
    for state in range(len(choice)):
        row = signed(rows.first_row[state]) + signed(choice[state])
        sizes[state] = q_size(rows, row, gamma, values)
    return sizes


@kernel
def keep_unless_better(
    rows: Rows, gamma: float, values: Array, current: Array, choice: Array, margin: float, rounding: float
) -> None:
    """Puts the `current` row back into `choice` wherever the new one gains no more than `margin`, or its rounding."""
    for state in range(len(choice)):
        if choice[state] != current[state]:
            first = signed(rows.first_row[state])
            new_row = first + signed(choice[state])
            held = q_value(rows, first + signed(current[state]), gamma, values)
            least_gain = max(margin, rounding * q_size(rows, new_row, gamma, values))
            if held > -np.inf and q_value(rows, new_row, gamma, values) <= held + least_gain:
                choice[state] = current[state]


def if_repeated(rows: Rows, gamma: float, ended: Array) -> Array:
    """What each state would be worth if its best row led back to it, or ended. It is -inf where `ended`."""
    worth = np.empty(rows.n_states)
    in_parallel(partial(_fill_if_repeated, rows, gamma, ended, worth), rows.n_states, rows.n_rows // 4)
    return worth


@kernel
def _fill_if_repeated(rows: Rows, gamma: float, ended: Array, worth: Array, states: tuple[int, int]) -> None:
    forever = 1 / (1 - gamma) if gamma < 1 else 0.0
    for state in range(states[0], states[1]):
        best = -np.inf
        if not ended[unsigned(state)]:
            for row in range(rows.first_row[unsigned(state)], rows.first_row[unsigned(state + 1)]):
                if rows.ends[row]:
                    best = max(best, rows.reward[row] / max(1 - gamma * _chance_to_go_on(rows, row), 1e-16))
                elif gamma < 1:
                    best = max(best, rows.reward[row] * forever)
        worth[unsigned(state)] = best


def ceiling(rows: Rows, cost: float, rounding: float) -> float:
    """The least K >= 0 with r + cost <= K * (chance to end - rounding) on every row. No policy is worth more."""
    return max(in_parallel(partial(_ceiling, rows, cost, rounding), rows.n_rows, rows.n_rows // 4))


@kernel
def _ceiling(rows: Rows, cost: float, rounding: float, share: tuple[int, int]) -> float:
    highest = 0.0
    for row in range(share[0], share[1]):
        if rows.reward[unsigned(row)] > -cost:
            chance_to_end = 1 - _chance_to_go_on(rows, row) - rounding
            highest = max(highest, (rows.reward[row] + cost) / chance_to_end if chance_to_end > 0 else np.inf)
    return highest


@helper
def _chance_to_go_on(rows: Rows, row: Any) -> float:
    chance = 0.0
    for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(row + 1)]):
        chance += rows.probability[entry]
    return chance
