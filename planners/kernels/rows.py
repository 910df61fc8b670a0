"""The sparse form that every kernel reads."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..runtime.arrays import EPSILON, NOWHERE, TINY, Array, Index, numbering, offsets
from ..runtime.jit import kernel, prefetch, signed, unsigned
from ..runtime.threads import in_parallel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Rows(NamedTuple):
    """Each state owns a run of rows, one for each available action, and each row a run of entries.

    Transitions that end the episode have no entry, so a row's probabilities may add up to less than 1.
    A `choice` names one row in each state by its place among that state's own.
    """

    first_row: Array  # (states + 1,)
    first_entry: Array  # (rows + 1,)
    successor: Array  # (entries,)
    probability: Array  # (entries,)
    reward: Array  # (rows,) expected; -inf rules a row out
    ends: Array  # (rows,) whether the episode can end
    lanes: tuple[int, ...] = ()  # if all rows have one width, a tuple that long: numba then unrolls their loops

    @classmethod
    def empty(cls, first_row: Array, n_entries: int) -> "Rows":
        """Room for a kernel to fill in."""
        n_rows = int(first_row[-1])
        entries = np.empty(n_entries, Index), np.empty(n_entries)
        first_entry = np.empty(n_rows + 1, Index)
        first_entry[0] = 0
        return cls(first_row, first_entry, *entries, np.empty(n_rows), np.empty(n_rows, bool))

    @classmethod
    def from_matrix(cls, matrix: "csr_array", reward: Array) -> "Rows":
        """One row for each state, any of which may end."""
        starts = np.arange(len(reward) + 1, dtype=Index), matrix.indptr.astype(Index)
        return cls(*starts, matrix.indices.astype(Index), matrix.data, reward, np.ones(len(reward), bool))

    @property
    def n_states(self) -> int:
        return len(self.first_row) - 1

    def owners(self, chosen: Array | None = None) -> Array:
        """The state of each row, or of each one chosen."""
        if chosen is not None:
            return self.first_row.searchsorted(chosen.astype(Index), side="right") - 1
        return np.arange(self.n_states, dtype=Index).repeat(np.diff(self.first_row))

    def chosen(self, choice: Array) -> Array:
        """The row that `choice` names in each state."""
        return self.first_row[:-1] + choice

    def mask(self, choice: Array) -> Array:
        """The same, as a flag on each row."""
        flags = np.zeros(len(self.reward), bool)
        flags[self.chosen(choice)] = True
        return flags

    def per_row(self, by_state: Array) -> Array:
        return by_state[: self.n_states].repeat(np.diff(self.first_row))

    def widest(self) -> int:
        return int(_widest(self.first_entry))

    def step_rewards(self) -> tuple[float, float]:
        """The least and the most that a row pays which cannot end the episode."""
        return _step_rewards(self.reward, self.ends)

    def per_entry(self, by_row: Array) -> Array:
        return by_row.repeat(np.diff(self.first_entry))

    def restricted(self, keep: Array, states: Array | None = None) -> "Rows":
        """The kept rows: of all states, or of those that `states` marks, where moving to another is an ending."""
        states = np.ones(self.n_states, bool) if states is None else states
        chosen, marked = np.flatnonzero(keep), np.flatnonzero(states[: self.n_states]).astype(Index)
        counts = _count_kept(self.first_row, keep, marked)
        chosen = chosen if len(chosen) == counts.sum() else chosen[self.per_row(states)[chosen]]
        return self.select(chosen, counts, numbering(states))

    def matrix(self, n_columns: int | None = None) -> "csr_array":
        """A (rows, states) copy."""
        from scipy.sparse import csr_array

        index = np.int32 if len(self.successor) < 2**31 else np.int64
        parts = self.probability.copy(), self.successor.astype(index), self.first_entry.astype(index)
        return csr_array(parts, shape=(len(self.reward), n_columns or self.n_states))

    def select(self, chosen: Array, counts: Array | None = None, renumber: Array | None = None) -> "Rows":
        """The `chosen` rows, as states that own `counts` of them each (by default one).

        With `renumber`, successor s becomes `renumber[s]`, or an ending where that is NOWHERE.
        """
        chosen = chosen.astype(Index, copy=False)
        first_row = np.arange(len(chosen) + 1, dtype=Index) if counts is None else offsets(counts)
        first_entry = _offsets_of(self.first_entry, chosen)
        selected = Rows.empty(first_row, int(first_entry[-1]))._replace(first_entry=first_entry)
        in_parallel(partial(_copy_rows, self, chosen, selected), len(chosen), int(first_entry[-1]))
        if renumber is None:
            return selected
        selected = selected._replace(successor=renumber.take(selected.successor))
        return selected.without_entries(selected.successor == NOWHERE)

    def of_states(self, states: Array) -> Array:
        """The rows of each of `states` in turn."""
        return _rows_of(self.first_row, states, np.empty(len(self.reward), Index))

    def merged(self, group: Array, keep: Array) -> tuple["Rows", Array]:
        """The states of each `group` as one, which has all their kept rows; and the original of each row."""
        row_group, origin = self.per_row(group), np.flatnonzero(keep)
        origin = origin[np.argsort(row_group[origin], kind="stable")]
        return self.select(origin, np.bincount(row_group[origin], minlength=group.max() + 1), group), origin

    def with_stop(self) -> "Rows":
        """With a first row in each state that ends at once and pays nothing."""
        at, first_row = self.first_row[:-1].astype(int), self.first_row + np.arange(self.n_states + 1, dtype=Index)
        first_entry = np.insert(self.first_entry, at, self.first_entry[at])
        reward, ends = np.insert(self.reward, at, 0.0), np.insert(self.ends, at, True)
        return Rows(first_row, first_entry, self.successor, self.probability, reward, ends)

    def with_entries(self, row: Array, successor: Array, probability: Array) -> "Rows":
        """The same rows, with further entries at the end of each `row`."""
        by_row = np.argsort(row, kind="stable")
        places = self.first_entry[row[by_row] + 1].astype(np.int64)
        return self._replace(
            first_entry=self.first_entry + offsets(np.bincount(row, minlength=len(self.reward))),
            successor=np.insert(self.successor, places, successor[by_row]),
            probability=np.insert(self.probability, places, probability[by_row]),
        )

    def without_entries(self, dropped: Array) -> "Rows":
        """The same rows, with the marked entries turned into endings."""
        if not dropped.any():
            return self
        before = offsets(~dropped)[self.first_entry]
        ends = self.ends | (np.diff(before) != np.diff(self.first_entry))
        return Rows(self.first_row, before, self.successor[~dropped], self.probability[~dropped], self.reward, ends)

    def mixed(self, weight: Array, reward: Array) -> "Rows":
        """One row for each state, which pays `reward`: the sum of its rows, each times its `weight`."""
        mixture = Rows.empty(np.arange(self.n_states + 1, dtype=Index), len(self.successor))._replace(reward=reward)
        size = _mix_rows(self, weight, np.zeros(self.n_states, Index), mixture)
        return mixture._replace(successor=mixture.successor[:size], probability=mixture.probability[:size])


def rounding_of(terms: float) -> float:
    """Bounds the relative float64 error of a backup that adds up so many successors."""
    return (terms + 4) * EPSILON


@kernel
def _count_kept(first_row: Array, keep: Array, states: Array) -> Array:
    counts = np.zeros(len(states), Index)
    for place, state in enumerate(states):
        for row in range(first_row[state], first_row[state + 1]):
            counts[place] += keep[row]
    return counts


@kernel
def _rows_of(first_row: Array, states: Array, out: Array) -> Array:
    size = 0
    for state in states:
        for row in range(first_row[state], first_row[state + 1]):
            out[unsigned(size)], size = row, size + 1
    return out[:size]


@kernel
def _offsets_of(first_entry: Array, chosen: Array) -> Array:
    starts = np.empty(len(chosen) + 1, Index)
    starts[0] = size = 0
    for place, row in enumerate(chosen):
        size += signed(first_entry[row + 1]) - signed(first_entry[row])
        starts[place + 1] = size
    return starts


@kernel
def _copy_rows(rows: Rows, chosen: Array, selected: Rows, share: tuple[int, int]) -> None:
    for place in range(share[0], share[1]):
        if place + 8 < len(chosen):
            soon = rows.first_entry[chosen[unsigned(place + 8)]]
            prefetch(rows.successor, soon)
            prefetch(rows.probability, soon)
            prefetch(rows.probability, soon + 8)
        row, slot = chosen[unsigned(place)], signed(selected.first_entry[unsigned(place)])
        selected.reward[unsigned(place)], selected.ends[unsigned(place)] = rows.reward[row], rows.ends[row]
        for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
            selected.successor[unsigned(slot)] = rows.successor[entry]
            selected.probability[unsigned(slot)] = rows.probability[entry]
            slot += 1


@kernel
def _mix_rows(rows: Rows, weight: Array, slot_after: Array, mixture: Rows) -> int:
    """A state's rows mostly share their successors, so `slot_after` remembers where each has been put."""
    size = 0
    for state in range(len(slot_after)):
        begin, mixture.ends[state] = size, False
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if weight[row] > 0:
                mixture.ends[state] |= rows.ends[row]
                for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                    successor, chance = rows.successor[entry], max(weight[row] * rows.probability[entry], TINY)
                    if slot_after[successor] > begin:
                        mixture.probability[unsigned(slot_after[successor] - 1)] += chance
                    else:
                        mixture.successor[unsigned(size)], mixture.probability[unsigned(size)] = successor, chance
                        size += 1
                        slot_after[successor] = size
        mixture.first_entry[state + 1] = size
    return size


@kernel
def _widest(first_entry: Array) -> int:
    widest = Index(0)
    for row in range(len(first_entry) - 1):
        widest = max(widest, Index(first_entry[row + 1] - first_entry[row]))
    return signed(widest)


@kernel
def _step_rewards(reward: Array, ends: Array) -> tuple[float, float]:
    least, most = np.inf, -np.inf
    for row in range(len(reward)):
        if not (least <= reward[row] <= most or ends[row]):
            least, most = min(least, reward[row]), max(most, reward[row])
    return least, most
