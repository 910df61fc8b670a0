"""Copies of a model's rows, arranged for fast sweeps."""

from functools import partial

import numpy as np

from ..runtime.arrays import Array, Index
from ..runtime.jit import helper, kernel, prefetch, signed, unsigned
from ..runtime.threads import in_parallel
from .rows import Rows, entries_of_state, own_entries, own_rows


@helper
def chance_to_leave(rows: Rows, state: int, row: int, gamma: float) -> float:
    """1 - gamma * (the chance to stay put), without the cancellation that a chance close to 1 would cause."""
    stay = leave = 0.0
    for entry in range(rows.first_entry[unsigned(row)], rows.first_entry[unsigned(row + 1)]):
        staying = rows.probability[entry] * (rows.successor[entry] == state)
        stay += staying
        leave += rows.probability[entry] - staying
    return _leaving(gamma, stay, leave, rows.ends[unsigned(row)])


@helper
def _leaving(gamma: float, stay: float, leave: float, ends: bool) -> float:
    """A row that cannot end has chances that add up to 1, so its chance of leaving can stand in for 1 - stay."""
    return 1 - gamma * stay if ends | (stay == 0) else 1 - gamma + gamma * leave


class Room:
    """Memory for one block of rows after another, since fresh memory can cost more than filling it does."""

    def __init__(self) -> None:
        self._whole: Rows | None = None

    def rows(self, first_row: Array, n_entries: int) -> Rows:
        """As `Rows.empty`. It overwrites the rows that it gave before."""
        n_rows = int(first_row[-1])
        whole = self._whole
        if whole is None or whole.n_rows < n_rows or len(whole.successor) < n_entries:
            # What is never written takes no memory, so there may as well be some to spare.
            whole = self._whole = Rows.empty(np.array([0, 3 * n_rows]), 3 * n_entries)
        return Rows(
            first_row=first_row,
            first_entry=whole.first_entry[: n_rows + 1],
            successor=whole.successor[:n_entries],
            probability=whole.probability[:n_entries],
            reward=whole.reward[:n_rows],
            ends=whole.ends[:n_rows],
        )


def lay_out(
    rows: Rows, gamma: float, states: Array, rank: Array, n_live: int, width: int, fold: bool, room: Room
) -> tuple[Rows, Array]:
    """The rows of `states` in that order, with successors renumbered by `rank` and gamma multiplied in.

    Unless `width` is 0, every row is padded to it. With `fold`, self-loops are solved in closed form.
    Also returns, for each state, the lowest and the highest rank below `n_live` among it and its successors.
    """
    first_row = np.zeros(len(states) + 1, Index)
    starts = np.zeros(len(states) + 1, Index)
    _measure(rows, states, width, first_row, starts)
    block = room.rows(first_row, int(starts[-1]))
    span = np.empty((2, len(states)), Index)
    block = block._replace(lanes=(0,) * width)
    gather = partial(_gather, rows, gamma, states, rank, n_live, fold, starts, block, span)
    in_parallel(gather, len(states), starts[-1])
    return block, span


@kernel
def _measure(rows: Rows, states: Array, width: int, first_row: Array, starts: Array) -> None:
    n_rows = n_entries = 0
    for place, state in enumerate(states):
        first, stop = own_rows(rows, state)
        n_rows += stop - first
        if width:
            n_entries += (stop - first) * width
        else:
            n_entries += signed(rows.first_entry[stop]) - signed(rows.first_entry[first])
        first_row[place + 1] = n_rows
        starts[place + 1] = n_entries


@helper
def _fetch_ahead(rows: Rows, states: Array, rank: Array, place: int) -> None:
    """Starts loading all that later states will need, each array a few states before the one that it points into."""
    if place + 24 < len(states):
        far = states[unsigned(place + 24)]
        later = states[unsigned(place + 16)]
        soon = states[unsigned(place + 8)]
        prefetch(rows.first_row, far)
        prefetch(rank, far)
        prefetch(rows.ends, rows.first_row[later])
        for row in (rows.first_row[later], rows.first_row[later + 1]):
            prefetch(rows.first_entry, row)
            prefetch(rows.reward, row)
        first, stop = entries_of_state(rows, soon)
        for line in range(4):
            prefetch(rows.successor, min(first + 8 * line, stop - 1))
            prefetch(rows.probability, min(first + 8 * line, stop - 1))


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
    span: Array,
    share: tuple[int, int],
) -> None:
    """The loop of `lay_out`, for a share of the states."""
    width = len(block.lanes)
    for place in range(share[0], share[1]):
        _fetch_ahead(rows, states, rank, place)
        state = states[unsigned(place)]
        own_rank = lowest = highest = rank[state]
        out_row = signed(block.first_row[unsigned(place)])
        slot = signed(starts[unsigned(place)])
        folded = signed(state) if fold else -1
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            first, stop = own_entries(rows, row)
            n_lanes = width if width else stop - first
            stay = leave = 0.0
            for lane in range(n_lanes):
                # Padding stays put with no chance. The entry is always a valid one, so that no branch is needed.
                entry = unsigned(min(first + lane, len(rows.successor) - 1))
                successor = rows.successor[entry] if first + lane < stop else state
                chance = rows.probability[entry] if first + lane < stop else 0.0
                moving = 0.0 if successor == folded else chance
                stay += chance - moving
                leave += moving
                place_of = rank[successor]
                block.successor[unsigned(slot + lane)] = place_of
                block.probability[unsigned(slot + lane)] = moving
                lowest = min(lowest, place_of)
                highest = max(highest, place_of if place_of < n_live else own_rank)
            leaves = _leaving(gamma, stay, leave, rows.ends[row])
            scale = 1 / leaves if leaves > 0 else 0.0
            for _ in range(n_lanes):
                block.probability[unsigned(slot)] *= gamma * scale
                slot += 1
            block.reward[unsigned(out_row)] = rows.reward[row] * scale if leaves > 0 else -np.inf
            block.ends[unsigned(out_row)] = rows.ends[row]
            out_row += 1
            block.first_entry[unsigned(out_row)] = slot
        span[0, unsigned(place)] = lowest
        span[1, unsigned(place)] = highest
