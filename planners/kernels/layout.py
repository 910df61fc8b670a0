"""Copies of a model's rows, arranged for fast sweeps."""

from functools import partial

import numpy as np

from ..jit import helper, kernel, prefetch, unsigned
from ..model.rows import Array, Index, Rows
from ..threads import in_parallel


@helper
def chance_to_leave(rows: Rows, state: int, row: int, gamma: float) -> float:
    """1 - gamma * (the chance to stay put), without the cancellation that a chance close to 1 would cause."""
    stay = leave = 0.0
    for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(row + 1)]):
        staying = rows.probability[entry] * (rows.successor[entry] == state)
        stay, leave = stay + staying, leave + (rows.probability[entry] - staying)
    return 1 - gamma * stay if rows.ends[unsigned(row)] | (stay == 0) else 1 - gamma + gamma * leave


def lay_out(
    rows: Rows, gamma: float, states: Array, rank: Array, n_live: int, width: int, fold: bool
) -> tuple[Rows, Array]:
    """The rows of `states` in that order, with successors renumbered by `rank` and gamma multiplied in.

    Unless `width` is 0, every row is padded to it. With `fold`, self-loops are solved in closed form.
    Also returns the highest rank below `n_live` that each state or any of its successors has.
    """
    first_row, starts = np.zeros(len(states) + 1, Index), np.zeros(len(states) + 1, Index)
    _measure(rows, states, width, first_row, starts)
    block, furthest = Rows.empty(first_row, int(starts[-1])), np.empty(len(states), Index)
    block = block._replace(lanes=(0,) * width)
    in_parallel(
        partial(_gather, rows, gamma, states, rank, n_live, fold, starts, block, furthest), len(states), starts[-1]
    )
    return block, furthest


@kernel
def _measure(rows: Rows, states: Array, width: int, first_row: Array, starts: Array) -> None:
    n_rows = n_entries = 0
    for place, state in enumerate(states):
        first, stop = int(rows.first_row[state]), int(rows.first_row[state + 1])
        n_rows += stop - first
        n_entries += (stop - first) * width if width else int(rows.first_entry[stop]) - int(rows.first_entry[first])
        first_row[place + 1], starts[place + 1] = n_rows, n_entries


@kernel
def _gather(
    rows: Rows,
    gamma: float,
    states: Array,
    rank: Array,
    n_live: int,
    fold: bool,
    starts: Array,
    block: Rows,
    furthest: Array,
    share: tuple[int, int],
) -> None:
    for place in range(share[0], share[1]):
        if place + 24 < len(states):  # each array is fetched a few states before the one that it points into
            prefetch(rows.first_row, states[place + 24])
            prefetch(rank, states[place + 24])
            prefetch(rows.first_entry, rows.first_row[states[place + 16]])
            soon = rows.first_row[states[place + 8]]
            prefetch(rows.reward, soon)
            prefetch(rows.ends, soon)
            prefetch(rows.successor, rows.first_entry[soon] + 8)
            prefetch(rows.probability, rows.first_entry[soon])
            prefetch(rows.probability, rows.first_entry[soon] + 8)
            prefetch(rows.probability, rows.first_entry[soon] + 16)
        state = states[unsigned(place)]
        own_rank = highest = rank[state]
        out_row, slot = int(block.first_row[unsigned(place)]), int(starts[unsigned(place)])
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            leaves = chance_to_leave(rows, state, row, gamma) if fold else 1.0
            scale, padded = 1 / leaves if leaves > 0 else 0.0, slot + len(block.lanes)
            for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                successor = rank[rows.successor[entry]]
                counts = not (fold & (successor == own_rank))
                block.successor[unsigned(slot)] = successor
                highest = successor if highest < successor < n_live else highest
                block.probability[unsigned(slot)] = rows.probability[entry] * (gamma * scale) * counts
                slot += 1
            while slot < padded:
                block.successor[unsigned(slot)], block.probability[unsigned(slot)] = own_rank, 0.0
                slot += 1
            block.reward[unsigned(out_row)] = rows.reward[row] * scale if leaves > 0 else -np.inf
            block.ends[unsigned(out_row)] = rows.ends[row]
            out_row += 1
            block.first_entry[unsigned(out_row)] = slot
        furthest[unsigned(place)] = highest
