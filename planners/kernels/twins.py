"""Finds the rows that have the same transitions.

In control models an action mostly leads to a *post-decision state*, such as the stock after ordering, and only then
does chance act. Many states and actions lead to the same one.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import NOWHERE, Array, Index
from ..runtime.jit import helper, kernel, signed, unsigned
from ..runtime.threads import in_parallel
from .rows import Rows, own_entries

_PROBES = 4  # of the hash table, for each row. A twin that is missed costs only time


class Twins(NamedTuple):
    number: Array  # (rows,) the place in `distinct` of a row with the same transitions
    distinct: Array


def find_twins(rows: Rows) -> Twins:
    """Each core looks within its own share of the states."""
    number = np.empty(len(rows.reward), Index)
    n_slots = 1 << (8 * rows.n_states).bit_length()
    find = partial(_find_twins, rows, number, n_slots)
    shares = in_parallel(find, rows.n_states, len(rows.successor), rows.first_row)
    before = 0
    for (first, stop), distinct in shares:
        number[rows.first_row[first] : rows.first_row[stop]] += Index(before)
        before += len(distinct)
    return Twins(number, np.concatenate([distinct for _, distinct in shares]))


@kernel
def _find_twins(rows: Rows, number: Array, n_slots: int, states: tuple[int, int]) -> tuple[tuple[int, int], Array]:
    first_row = rows.first_row[states[0]]
    stop_row = rows.first_row[states[1]]
    slots = np.full(n_slots + _PROBES, NOWHERE, Index)
    distinct = np.empty(stop_row - first_row, Index)
    count = 0
    for row in range(first_row, stop_row):
        slot = _hash(rows, row) & (n_slots - 1)
        is_new = True
        for _ in range(_PROBES):
            slot += 1
            if slots[slot] == NOWHERE:
                break
            is_new = _differ(rows, row, distinct[slots[slot]])
            if not is_new:
                break
        if is_new:
            distinct[count] = row
            slots[slot] = count
            count += 1
        number[row] = slots[slot]
    return states, distinct[:count]


@helper
def _hash(rows: Rows, row: int) -> int:
    """Of the row's width and about three of its entries."""
    first, stop = own_entries(rows, row)
    key = stop - first
    for entry in range(first, stop, key // 3 + 1):
        key = (key * 1_000_003 + signed(rows.successor[entry]) + signed(rows.probability[entry] * 2**40)) % 2**40
    return key * 40_503 >> 16


@helper
def _differ(rows: Rows, row: int, other: int) -> bool:
    first, stop = own_entries(rows, row)
    other_first, other_stop = own_entries(rows, other)
    if stop - first != other_stop - other_first:
        return True
    differ = False
    for step in range(stop - first):  # with no early exit, so that it is vectorised
        differ |= rows.successor[unsigned(first + step)] != rows.successor[unsigned(other_first + step)]
        differ |= rows.probability[unsigned(first + step)] != rows.probability[unsigned(other_first + step)]
    return differ
