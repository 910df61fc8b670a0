"""Finds the rows that share their transitions, so that a backup computes each expectation once.

In control models an action mostly leads to a *post-decision state*, such as the stock after ordering, and only
then does chance act. Many states and actions lead to the same one.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import NOWHERE, Array, Index
from ..runtime.jit import kernel, signed, unsigned
from ..runtime.threads import in_parallel
from .bellman import row_values
from .rows import Rows


class Afterstates(NamedTuple):
    outcomes: Rows  # each distinct row once, with no reward
    decisions: Rows  # the model's rows, each leading for certain to its afterstate; those are numbered after the states

    def extend(self, values: Array) -> Array:
        """The values that `decisions` reads."""
        return np.append(values, row_values(self.outcomes, 1.0, values))


def find_afterstates(rows: Rows, n_columns: int, most_share: float) -> Afterstates | None:
    """None if the distinct rows hold over `most_share` of the entries."""
    twin, n_slots = np.empty(len(rows.reward), Index), 1 << (8 * n_columns).bit_length()
    find = partial(_find_twins, rows, twin, n_columns, n_slots)
    shares = in_parallel(find, rows.n_states, len(rows.successor), rows.first_row)
    distinct = np.concatenate([found for _, found in shares])
    if np.diff(rows.first_entry[[distinct, distinct + 1]], axis=0).sum() > most_share * len(rows.successor):
        return None
    before = 0
    for (first, stop), found in shares:
        twin[rows.first_row[first] : rows.first_row[stop]] += Index(before)
        before += len(found)
    outcomes = rows.select(distinct)._replace(reward=np.zeros(len(distinct)))
    return Afterstates(outcomes, rows._replace(successor=twin, probability=np.ones(len(twin)), lanes=(0,)))


@kernel
def _find_twins(
    rows: Rows, twin: Array, first_number: int, n_slots: int, states: tuple[int, int]
) -> tuple[tuple[int, int], Array]:
    """Numbers the distinct rows of a share of the states, and lists them. A twin that is missed costs only time."""
    slots = np.full(n_slots + 4, NOWHERE, Index)
    distinct, count = np.empty(rows.first_row[states[1]] - rows.first_row[states[0]], Index), 0
    for row in range(rows.first_row[states[0]], rows.first_row[states[1]]):
        first, width = signed(rows.first_entry[row]), signed(rows.first_entry[row + 1]) - signed(rows.first_entry[row])
        key = width
        for entry in range(first, first + width, width // 3 + 1):
            key = (key * 1_000_003 + signed(rows.successor[entry]) + signed(rows.probability[entry] * 2**40)) % 2**40
        slot, is_new = (key * 40_503 >> 16) & (n_slots - 1), True
        for _ in range(4):
            slot += 1
            if slots[slot] == NOWHERE:
                break
            other = distinct[slots[slot]]
            begin = signed(rows.first_entry[other])
            is_new = signed(rows.first_entry[other + 1]) - begin != width
            for step in range(0 if is_new else width):
                is_new |= rows.successor[unsigned(first + step)] != rows.successor[unsigned(begin + step)]
                is_new |= rows.probability[unsigned(first + step)] != rows.probability[unsigned(begin + step)]
            if not is_new:
                break
        if is_new:
            distinct[count], slots[slot], count = row, count, count + 1
        twin[row] = first_number + slots[slot]
    return states, distinct[:count]
