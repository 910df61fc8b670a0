"""The sparse form that every kernel reads."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..runtime.arrays import EPSILON, NOWHERE, TINY, Array, Index, numbering, offsets
from ..runtime.jit import helper, kernel, prefetch, signed, unsigned
from ..runtime.threads import in_parallel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class StepRewards(NamedTuple):
    """The least and the most that a row pays which cannot end the episode."""

    least: float
    most: float
    rules_some_out: bool  # whether any row at all pays -inf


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
    def empty(cls, first_row: Array, n_entries: int) -> Rows:
        """Room for a kernel to fill in."""
        n_rows = int(first_row[-1])
        first_entry = np.empty(n_rows + 1, Index)
        first_entry[0] = 0
        return cls(
            first_row=first_row,
            first_entry=first_entry,
            successor=np.empty(n_entries, Index),
            probability=np.empty(n_entries),
            reward=np.empty(n_rows),
            ends=np.empty(n_rows, bool),
        )

    @classmethod
    def from_matrix(cls, matrix: csr_array, reward: Array) -> Rows:
        """One row for each state, any of which may end."""
        return cls(
            first_row=np.arange(len(reward) + 1, dtype=Index),
            first_entry=matrix.indptr.astype(Index),
            successor=matrix.indices.astype(Index),
            probability=matrix.data,
            reward=reward,
            ends=np.ones(len(reward), bool),
        )

    @property
    def n_states(self) -> int:
        return len(self.first_row) - 1

    @property
    def n_rows(self) -> int:
        return len(self.reward)

    @property
    def has_choices(self) -> bool:
        """Whether any state has more than one row."""
        return self.n_rows > self.n_states

    def widest(self) -> int:
        """The most entries in any row."""
        return int(_widest(self.first_entry))

    def step_rewards(self) -> StepRewards:
        shares = in_parallel(partial(_step_rewards, self.reward, self.ends), self.n_rows, self.n_rows // 4)
        least, most, lowest = zip(*shares, strict=True)
        return StepRewards(min(least), max(most), min(lowest) == -np.inf)

    def matrix(self, n_columns: int | None = None) -> csr_array:
        """A (rows, states) copy."""
        from scipy.sparse import csr_array

        index = np.int32 if len(self.successor) < 2**31 else np.int64
        parts = self.probability.copy(), self.successor.astype(index), self.first_entry.astype(index)
        return csr_array(parts, shape=(self.n_rows, n_columns or self.n_states))

    # Between states, rows and entries

    def owners(self, chosen: Array | None = None) -> Array:
        """The state of each row, or of each one chosen."""
        if chosen is not None:
            return self.first_row.searchsorted(chosen.astype(Index), side="right") - 1
        return self.per_row(np.arange(self.n_states, dtype=Index))

    def chosen(self, choice: Array) -> Array:
        """The row that `choice` names in each state."""
        return self.first_row[:-1] + choice

    def mask(self, choice: Array) -> Array:
        """A flag on each row that `choice` names."""
        flags = np.zeros(self.n_rows, bool)
        flags[self.chosen(choice)] = True
        return flags

    def per_row(self, by_state: Array) -> Array:
        return by_state[: self.n_states].repeat(np.diff(self.first_row))

    def per_entry(self, by_row: Array) -> Array:
        return by_row.repeat(np.diff(self.first_entry))

    def of_states(self, states: Array) -> Array:
        """The rows of each of `states` in turn."""
        return _rows_of(self.first_row, states, np.empty(self.n_rows, Index))

    def entries_into(self, marks: Array) -> Array:
        """The entries whose successor is marked."""
        return _entries_into(self.successor, marks, np.empty(len(self.successor), Index))

    # Other rows from these

    def paying(self, reward: Array | float) -> Rows:
        """The same moves with other rewards: one for each row, or one for all."""
        return self._replace(reward=reward if isinstance(reward, np.ndarray) else np.full(self.n_rows, float(reward)))

    def without_moves(self) -> Rows:
        """With no entries, so that a backup picks the best reward."""
        return self._replace(first_entry=np.zeros(self.n_rows + 1, Index))

    def between(self, first: int, stop: int) -> Rows:
        """A view of the states from `first` to `stop`, for backups. It shares all the entries, numbered as before."""
        first_row = self.first_row[first : stop + 1]
        own = slice(first_row[0], first_row[-1])
        return self._replace(
            first_row=first_row - first_row[0] if first else first_row,
            first_entry=self.first_entry[own.start : own.stop + 1],
            reward=self.reward[own],
            ends=self.ends[own],
        )

    def select(self, chosen: Array, counts: Array | None = None, renumber: Array | None = None) -> Rows:
        """The `chosen` rows, as states that own `counts` of them each (by default one), and `renumbered` if asked."""
        chosen = chosen.astype(Index, copy=False)
        first_row = np.arange(len(chosen) + 1, dtype=Index) if counts is None else offsets(counts)
        first_entry = _offsets_of(self.first_entry, chosen)
        n_entries = int(first_entry[-1])
        selected = Rows.empty(first_row, n_entries)._replace(first_entry=first_entry)
        in_parallel(partial(_copy_rows, self, chosen, selected), len(chosen), n_entries)
        return selected if renumber is None else selected.renumbered(renumber)

    def renumbered(self, number: Array) -> Rows:
        """Successor s becomes `number[s]`, or an ending where that is NOWHERE."""
        rows = self._replace(successor=np.empty(len(self.successor), Index))
        renumber = partial(_renumber, self.successor, number, rows.successor)
        if any(in_parallel(renumber, len(self.successor), len(self.successor) // 4)):
            return rows.without_entries(rows.successor == NOWHERE)
        return rows

    def following(self, choice: Array) -> Rows:
        """The chain that has just the row which `choice` names in each state."""
        return self.select(self.chosen(choice))

    def restricted(self, keep: Array, states: Array | None = None) -> Rows:
        """The kept rows: of all states, or of those that `states` marks, where moving to another is an ending."""
        if states is None:
            states = np.ones(self.n_states, bool)
        marked = np.flatnonzero(states[: self.n_states]).astype(Index)
        counts = _count_kept(self.first_row, keep, marked)
        chosen = np.flatnonzero(keep)
        if len(chosen) > counts.sum():
            chosen = chosen[self.per_row(states)[chosen]]
        return self.select(chosen, counts, numbering(states))

    def merged(self, group: Array, keep: Array) -> tuple[Rows, Array]:
        """The states of each `group` as one, which has all their kept rows; and the original of each row."""
        group_of_row = self.per_row(group)
        origin = np.flatnonzero(keep)
        origin = origin[np.argsort(group_of_row[origin], kind="stable")]
        counts = np.bincount(group_of_row[origin], minlength=group.max() + 1)
        return self.select(origin, counts, group), origin

    def mixed(self, weight: Array, reward: Array) -> Rows:
        """One row for each state, which pays `reward`: the sum of its rows, each times its `weight`."""
        mixture = Rows.empty(np.arange(self.n_states + 1, dtype=Index), len(self.successor)).paying(reward)
        size = _mix_rows(self, weight, np.zeros(self.n_states, Index), mixture)
        return mixture._replace(successor=mixture.successor[:size], probability=mixture.probability[:size])

    def with_stop(self) -> Rows:
        """With a first row in each state that ends at once and pays nothing."""
        places = self.first_row[:-1].astype(int)
        return self._replace(
            first_row=self.first_row + np.arange(self.n_states + 1, dtype=Index),
            first_entry=np.insert(self.first_entry, places, self.first_entry[places]),
            reward=np.insert(self.reward, places, 0.0),
            ends=np.insert(self.ends, places, True),
        )

    def with_entries(self, row: Array, successor: Array, probability: Array) -> Rows:
        """The same rows, with further entries at the end of each `row`."""
        by_row = np.argsort(row, kind="stable")
        places = self.first_entry[row[by_row] + 1].astype(np.int64)
        return self._replace(
            first_entry=self.first_entry + offsets(np.bincount(row, minlength=self.n_rows)),
            successor=np.insert(self.successor, places, successor[by_row]),
            probability=np.insert(self.probability, places, probability[by_row]),
        )

    def without_entries(self, dropped: Array) -> Rows:
        """The same rows, with the marked entries turned into endings."""
        if not dropped.any():
            return self
        first_entry = offsets(~dropped)[self.first_entry]
        has_lost_some = np.diff(first_entry) != np.diff(self.first_entry)
        return Rows(
            first_row=self.first_row,
            first_entry=first_entry,
            successor=self.successor[~dropped],
            probability=self.probability[~dropped],
            reward=self.reward,
            ends=self.ends | has_lost_some,
        )


def rounding_of(terms: float) -> float:
    """Bounds the relative float64 error of a backup that adds up so many successors."""
    return (terms + 4) * EPSILON


@helper
def own_rows(rows: Rows, state: int) -> tuple[int, int]:
    """The first of a state's rows, and where they stop."""
    return signed(rows.first_row[unsigned(state)]), signed(rows.first_row[unsigned(state + 1)])


@helper
def own_entries(rows: Rows, row: int) -> tuple[int, int]:
    """The first of a row's entries, and where they stop."""
    return signed(rows.first_entry[unsigned(row)]), signed(rows.first_entry[unsigned(row + 1)])


@helper
def entries_of_state(rows: Rows, state: int) -> tuple[int, int]:
    """The same for all of a state's rows together."""
    first, stop = own_rows(rows, state)
    return signed(rows.first_entry[unsigned(first)]), signed(rows.first_entry[unsigned(stop)])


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
            out[unsigned(size)] = row
            size += 1
    return out[:size]


@kernel
def _entries_into(successor: Array, marks: Array, out: Array) -> Array:
    size = 0
    for entry in range(len(successor)):
        if marks[successor[entry]]:
            out[size] = entry
            size += 1
    return out[:size]


@kernel
def _renumber(successor: Array, number: Array, out: Array, share: tuple[int, int]) -> bool:
    """Returns whether any has become NOWHERE."""
    has_lost_some = False
    for entry in range(unsigned(share[0]), unsigned(share[1])):
        out[entry] = number[successor[entry]]
        has_lost_some |= out[entry] == NOWHERE
    return has_lost_some


@kernel
def _offsets_of(first_entry: Array, chosen: Array) -> Array:
    starts = np.empty(len(chosen) + 1, Index)
    starts[0] = 0
    size = 0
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
        row = chosen[unsigned(place)]
        selected.reward[unsigned(place)] = rows.reward[row]
        selected.ends[unsigned(place)] = rows.ends[row]
        slot = signed(selected.first_entry[unsigned(place)])
        for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
            selected.successor[unsigned(slot)] = rows.successor[entry]
            selected.probability[unsigned(slot)] = rows.probability[entry]
            slot += 1


@kernel
def _mix_rows(rows: Rows, weight: Array, slot_after: Array, mixture: Rows) -> int:
    """A state's rows mostly share their successors, so `slot_after` remembers where each has been put."""
    size = 0
    for state in range(len(slot_after)):
        begin = size
        mixture.ends[state] = False
        for row in range(rows.first_row[state], rows.first_row[state + 1]):
            if weight[row] > 0:
                mixture.ends[state] |= rows.ends[row]
                for entry in range(rows.first_entry[row], rows.first_entry[row + 1]):
                    successor = rows.successor[entry]
                    chance = max(weight[row] * rows.probability[entry], TINY)
                    if slot_after[successor] > begin:
                        mixture.probability[unsigned(slot_after[successor] - 1)] += chance
                    else:
                        mixture.successor[unsigned(size)] = successor
                        mixture.probability[unsigned(size)] = chance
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
def _step_rewards(reward: Array, ends: Array, share: tuple[int, int]) -> tuple[float, float, float]:
    """The least and the most of the rows that cannot end, and the lowest of all. It has no branch to mispredict."""
    least = lowest = np.inf
    most = -np.inf
    for row in range(unsigned(share[0]), unsigned(share[1])):
        least = min(least, np.inf if ends[row] else reward[row])
        most = max(most, -np.inf if ends[row] else reward[row])
        lowest = min(lowest, reward[row])
    return least, most, lowest
