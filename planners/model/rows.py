"""The sparse form that every kernel reads."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..jit import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Array = NDArray[Any]
Index = np.uint32
"""Unsigned, so that compiled code skips the check for negative indices."""
EPSILON = float(np.finfo(np.float64).eps)


class Rows(NamedTuple):
    """Each state owns a run of rows, one for each action, and each row a run of entries.

    Transitions that end the episode have no entry, so a row's probabilities may add up to less than 1.
    """

    first_row: Array  # (states + 1,)
    first_entry: Array  # (rows + 1,)
    successor: Array  # (entries,)
    probability: Array  # (entries,)
    reward: Array  # (rows,) expected; -inf where the action is not available
    ends: Array  # (rows,) whether the episode can end

    @classmethod
    def from_matrix(cls, matrix: "csr_array", reward: Array, n_actions: int, can_end: bool | Array) -> "Rows":
        return cls(
            np.arange(0, len(reward) + 1, n_actions, dtype=Index),
            matrix.indptr.astype(Index),
            matrix.indices.astype(Index),
            matrix.data,
            reward,
            np.full(len(reward), can_end),
        )

    @property
    def n_states(self) -> int:
        return len(self.first_row) - 1

    def owners(self, chosen: Array | None = None) -> Array:
        """The state of each row, or of each one chosen."""
        if chosen is not None:
            return self.first_row.searchsorted(chosen.astype(Index), side="right") - 1
        return np.arange(self.n_states, dtype=Index).repeat(np.diff(self.first_row))

    def widest(self) -> int:
        return int(_widest(self.first_entry))

    def step_rewards(self) -> tuple[float, float]:
        """The least and the most that a row pays which cannot end the episode."""
        return _step_rewards(self.reward, self.ends)

    def per_entry(self, by_row: Array) -> Array:
        return by_row.repeat(np.diff(self.first_entry))

    def restricted(self, keep: Array, states: Array) -> "Rows":
        """The kept rows of the states that the mask `states` marks. Moving to any other state is an ending."""
        chosen = np.flatnonzero(keep & states.repeat(np.diff(self.first_row)))
        counts = np.diff(chosen.searchsorted(self.first_row))[states]
        return self.select(chosen, counts, np.where(states, states.cumsum() - 1, -1))

    def matrix(self) -> "csr_array":
        """A (rows, states) copy."""
        from scipy.sparse import csr_array

        index = np.int32 if len(self.successor) < 2**31 else np.int64
        parts = self.probability.copy(), self.successor.astype(index), self.first_entry.astype(index)
        return csr_array(parts, shape=(len(self.reward), self.n_states))

    def select(self, chosen: Array, counts: Array | None = None, renumber: Array | None = None) -> "Rows":
        """The `chosen` rows, as states that own `counts` of them each (by default one).

        With `renumber`, successor s becomes `renumber[s]`, or an ending where that is negative.
        """
        chosen = chosen.astype(Index, copy=False)
        size = int((self.first_entry[chosen + 1] - self.first_entry[chosen]).sum())
        selected = Rows(
            np.arange(len(chosen) + 1, dtype=Index) if counts is None else offsets(counts),
            np.empty(len(chosen) + 1, Index),
            np.empty(size, Index),
            np.empty(size),
            self.reward[chosen],
            self.ends[chosen],
        )
        numbers = np.empty(0, np.int32) if renumber is None else renumber.astype(np.int32, copy=False)
        size = _copy_rows(self, chosen, numbers, selected)
        return selected._replace(successor=selected.successor[:size], probability=selected.probability[:size])


def offsets(counts: Array) -> Array:
    """Where each run begins, and where the last one stops."""
    starts = np.zeros(counts.size + 1, Index)
    np.cumsum(counts, out=starts[1:], dtype=Index)
    return starts


def runs(first: Array, stop: Array) -> Array:
    """The concatenation of range(first[i], stop[i])."""
    counts = (stop - first).astype(np.int64)
    return np.arange(counts.sum()) + (stop - counts.cumsum()).repeat(counts)


@kernel
def _copy_rows(rows: Rows, chosen: Array, renumber: Array, selected: Rows) -> int:
    size = selected.first_entry[0] = 0
    for place, row in enumerate(chosen):
        for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
            successor = rows.successor[entry]
            if len(renumber) and renumber[successor] < 0:
                selected.ends[place] = True
            else:
                selected.successor[size] = renumber[successor] if len(renumber) else successor
                selected.probability[size] = rows.probability[entry]
                size += 1
        selected.first_entry[place + 1] = size
    return size


@kernel
def _widest(first_entry: Array) -> int:
    widest = Index(0)
    for row in range(len(first_entry) - 1):
        widest = max(widest, Index(first_entry[row + 1] - first_entry[row]))
    return int(widest)


@kernel
def _step_rewards(reward: Array, ends: Array) -> tuple[float, float]:
    least, most = np.inf, -np.inf
    for row in range(len(reward)):
        if not (least <= reward[row] <= most or ends[row]):
            least, most = min(least, reward[row]), max(most, reward[row])
    return least, most
