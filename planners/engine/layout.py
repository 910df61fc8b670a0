"""Copies of a model arranged for fast sweeps."""

from functools import partial

import numpy as np

from ..jit import kernel, prefetch
from ..model.rows import Array, Index, Rows, offsets
from ..threads import in_parallel
from .graph import UNREACHED

_AGAINST = 7 / 16
"""The overshoot of a state that mostly moves against the order. It is stable only while such states are few."""


def lay_out(rows: Rows, gamma: float, order: Array, rank: Array, fold: bool) -> Rows:
    """The states of `order`, renumbered by `rank`; with `fold`, self-loops are solved in closed form.

    Gamma is multiplied into the probabilities. A row that can lead outside `order` becomes unavailable.
    """
    first_row = offsets(np.diff(rows.first_row)[order])
    n_rows, widest = int(first_row[-1]), rows.widest()
    # Rows of one width let the processor predict the inner loop, which is worth some padding.
    width = widest if widest * n_rows <= 1.5 * len(rows.successor) else 0
    starts = first_row * Index(width) if width else offsets(np.diff(rows.first_entry[rows.first_row])[order])
    laid_out = Rows(
        first_row,
        np.zeros(n_rows + 1, Index),
        np.empty(starts[-1], Index),
        np.empty(starts[-1]),
        np.empty(n_rows),
        np.empty(n_rows, bool),
    )
    in_parallel(partial(_lay_out, rows, gamma, rank, fold, width, starts, laid_out), len(rank), starts[-1])
    return laid_out


class Chain:
    """The rows of one policy, packed side by side so that sweeping them reads a fraction of the model."""

    def __init__(self, rows: Rows) -> None:
        n_states = rows.n_states
        first_entry = _slots(rows)
        self.rows = Rows(
            np.arange(n_states + 1, dtype=Index),
            first_entry,
            np.empty(first_entry[-1], Index),
            np.empty(first_entry[-1]),
            np.empty(n_states),
            np.empty(n_states, bool),
        )
        self.choice = np.full(n_states, UNREACHED, Index)
        self.overshoot = np.empty(n_states, np.float32)
        """How much further than its backup asks a state should move in an in-place sweep.

        Successors later in the order are about to move much as this state does. Allowing for that carries
        a correction along a whole path in one sweep, where it would otherwise advance a few states a sweep.
        """
        self.is_aimless = False
        """Whether most states move against the order, as in a random walk, where sweeps make little headway."""
        self._source, self._against = rows, _AGAINST

    def follow(self, choice: Array) -> int:
        """Repacks the states whose action has changed, and returns their number."""
        repack = partial(_repack, self._source, choice, self.choice, self.rows, self.overshoot, self._against)
        changed = sum(in_parallel(repack, len(choice), len(self.rows.successor)))
        against = np.count_nonzero(self.overshoot == _AGAINST) if self._against else 0
        if against > len(choice) // 5:
            self.is_aimless = bool(against > len(choice) // 2)
            self.overshoot[self.overshoot == _AGAINST] = self._against = 0.0
        return changed


@kernel
def _lay_out(
    rows: Rows, gamma: float, rank: Array, fold: bool, width: int, starts: Array, out: Rows, states: tuple[int, int]
) -> None:
    # Reading in order and writing all over is several times faster than the reverse.
    for state in range(Index(states[0]), Index(states[1])):
        place, later = (rank[state], min(rank[min(Index(state + 8), Index(len(rank) - 1))], Index(len(starts) - 1)))
        for ahead in (0, 8):
            prefetch(out.probability, starts[later] + ahead)
        prefetch(out.successor, starts[later])
        prefetch(out.reward, out.first_row[later])
        prefetch(out.first_entry, out.first_row[later])
        if place == UNREACHED:
            continue
        folded = Index(state) if fold else Index(UNREACHED)
        out_row, slot = np.int64(out.first_row[place]), np.int64(starts[place])
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            entries = range(rows.first_entry[row], rows.first_entry[row + 1])
            stay, leave, usable = 0.0, 0.0, True
            for entry in entries:
                staying = rows.probability[entry] * (rows.successor[entry] == folded)
                stay, leave = stay + staying, leave + (rows.probability[entry] - staying)
                usable &= rank[rows.successor[entry]] != UNREACHED
            # 1 - gamma * stay, without the cancellation that a stay close to 1 would cause
            divisor = 1 - gamma * stay if rows.ends[row] | (stay == 0) else 1 - gamma + gamma * leave
            usable &= divisor > 0
            scale = 1 / divisor if usable else 0.0
            padded = slot + width
            for entry in entries:
                successor = rows.successor[entry]
                out.successor[Index(slot)] = rank[successor] if usable else place
                out.probability[Index(slot)] = rows.probability[entry] * (successor != folded) * (gamma * scale)
                slot += 1
            while slot < padded:
                out.successor[Index(slot)], out.probability[Index(slot)] = place, 0.0
                slot += 1
            out.reward[Index(out_row)] = rows.reward[row] * scale if usable else -np.inf
            out.ends[Index(out_row)] = rows.ends[row]
            out_row += 1
            out.first_entry[Index(out_row)] = slot


@kernel
def _slots(rows: Rows) -> Array:
    first_entry = np.zeros(len(rows.first_row), Index)
    for state in range(len(first_entry) - 1):
        widest = 0
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            widest = max(widest, np.int64(rows.first_entry[row + 1] - rows.first_entry[row]))  # type: ignore[assignment]
        first_entry[state + 1] = first_entry[state] + widest
    return first_entry


@kernel
def _repack(
    rows: Rows, choice: Array, packed: Array, chain: Rows, overshoot: Array, against: float, states: tuple[int, int]
) -> int:
    changed = 0
    for state in range(Index(states[0]), Index(states[1])):
        later_state = min(Index(state + 8), Index(len(packed) - 1))
        if choice[later_state] != packed[later_state]:
            needed = rows.first_entry[rows.first_row[later_state] + choice[later_state]]
            prefetch(rows.successor, needed)
            prefetch(rows.probability, needed)
        if choice[state] == packed[state]:
            continue
        changed += 1
        packed[state] = choice[state]
        row = rows.first_row[state] + choice[state]
        entry, later = np.int64(rows.first_entry[row]), 0.0
        for slot in range(chain.first_entry[state], chain.first_entry[state + 1]):
            inside = entry < rows.first_entry[row + 1]
            chain.successor[slot] = rows.successor[Index(entry)] if inside else state
            chain.probability[slot] = rows.probability[Index(entry)] if inside else 0.0
            later += chain.probability[slot] * (state < chain.successor[slot] < len(packed))
            entry += 1
        chain.reward[state], chain.ends[state] = rows.reward[row], rows.ends[row]
        overshoot[state] = later / (1 - later) if later < 0.45 else against
    return changed
