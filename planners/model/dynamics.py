"""The checked model of a range of states, which is all of them except on MPI ranks."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..kernels.rows import Rows, rounding_of
from ..runtime.arrays import Array, Index, numbering
from ..runtime.checks import MAX_NUMBER
from ..runtime.jit import kernel
from .rewards import RewardError

MAX_REWARD = MAX_NUMBER
MAX_INDEX = 2**31 - 1


GOES_ON, TERMINATES, UNFLAGGED = range(3)
"""What an outcome says about the episode. The first two are False and True."""


class Transitions(NamedTuple):
    """A run of outcomes for each row. Until they are checked, `terminated` may hold bytes, some `UNFLAGGED`."""

    first_entry: Array  # (rows + 1,)
    probability: Array  # (entries,)
    successor: Array
    reward: Array
    terminated: Array


class Endings(NamedTuple):
    """The transitions that end the episode, but for those from states where it is already over."""

    row: Array
    state: Array
    probability: Array
    reward: Array


NO_ENDINGS = Endings(np.empty(0, Index), np.empty(0, Index), np.empty(0), np.empty(0))


class Inferred(NamedTuple):
    """The endings that the model did not state. They stand for moves into states that stay put and pay 0."""

    endings: Array  # (endings,) whether each was inferred
    absorbing: Array  # (states,) whether the state has no flags, and is `ended` only because it stays put


class Dynamics(NamedTuple):
    """The checked model of a range of states. An unavailable action has no row.

    The last states of `rows` may be *junctions*, which users never see. A junction has one row, which pays nothing,
    takes no time and leads to real states. So many transitions can share one wide distribution of successors.
    """

    rows: Rows
    endings: Endings
    ended: Array  # (states,) whether every action stays put and pays nothing, and no flag says that the episode goes on
    action: Array  # (rows,) the action that each row stands for
    n_actions: int
    reward_error: RewardError = RewardError()
    n_junctions: int = 0
    outcomes: Callable[[], Transitions] | None = None  # as they were given, if those of some row pay differently
    inferred: Inferred | None = None
    idle: Array = np.empty(0, np.int64)  # the states that have no action; each is given a row that ends at once
    stuck: Array = np.empty(0, np.int64)  # the states that stay put and pay nothing, where the episode goes on

    @property
    def n_states(self) -> int:
        """Of the real ones."""
        return len(self.ended) - self.n_junctions

    @property
    def is_complete(self) -> bool:
        """Whether every action is available in every real state."""
        return len(self.action) - self.n_junctions == self.n_states * self.n_actions

    def rounding(self, mixed: int = 0) -> float:
        """Bounds the relative error of a backup, which may pass through a junction, of rows `mixed` from so many."""
        return rounding_of(self.rows.widest() + mixed) * (2 if self.n_junctions else 1)

    def padded(self, array: Array, filler: Any) -> Array:
        """From something known for each real state, or for each of their rows, to the junctions too."""
        return np.append(array, np.full(self.n_junctions, filler, array.dtype)) if self.n_junctions else array

    def pairs(self) -> Array:
        """For each row, state * n_actions + action."""
        return self.rows.owners().astype(np.int64) * self.n_actions + self.action

    def by_action(self, by_row: Array, unavailable: Any) -> Array:
        """Something known for each row, as a (states, actions) table."""
        if self.is_complete:
            return by_row[: len(by_row) - self.n_junctions].reshape(self.n_states, self.n_actions)
        table = np.full((len(self.ended), self.n_actions), unavailable, by_row.dtype)
        table.reshape(-1)[self.pairs()] = by_row
        return table[: self.n_states]

    def within(self, states: Array, keep: Array | None = None) -> "Dynamics":
        """Just the marked states, with all their rows or those to `keep`. No row may leave them but by an ending."""
        keep = self.rows.per_row(states) if keep is None else keep
        row, *others = (array[keep[self.endings.row]] for array in self.endings)
        rows, endings = self.rows.restricted(keep, states), Endings(numbering(keep)[row], *others)
        kept = self._replace(rows=rows, endings=endings, ended=self.ended[states], action=self.action[keep])
        return kept._replace(n_junctions=int(states[self.n_states :].sum()), inferred=None)

    def as_stated(self) -> "Dynamics":
        """With the inferred endings as the moves that they were, for whatever may give an absorbing state a value."""
        if self.inferred is None:
            return self
        moves = Endings(*(column[self.inferred.endings] for column in self.endings))
        stated = Endings(*(column[~self.inferred.endings] for column in self.endings))
        staying = np.flatnonzero(self.rows.per_row(self.inferred.absorbing))
        row = np.append(moves.row, staying)
        successor = np.append(moves.state, self.rows.owners(staying))
        probability = np.append(moves.probability, np.ones(len(staying)))
        rows = self.rows.with_entries(row, successor, probability)
        ends = rows.ends.copy()
        ends[row] = False
        ends[stated.row] = True
        ended = self.ended & ~self.inferred.absorbing
        return self._replace(rows=rows._replace(ends=ends), endings=stated, ended=ended, inferred=None)

    def ending_at(self, ended: Array) -> "Dynamics":
        """With the moves to the marked states as endings. A part cannot tell which states of another are `ended`."""
        entry = _entries_into(self.rows.successor, ended, np.empty(len(self.rows.successor), Index))
        if not len(entry):
            return self
        row = (self.rows.first_entry.searchsorted(entry, side="right") - 1).astype(Index)
        found = row, self.rows.successor[entry], self.rows.probability[entry]
        rows = self.rows.without_entries(ended[self.rows.successor])
        row, state, chance = map(np.concatenate, zip(self.endings[:3], found, strict=True))
        pays = inferred_pays(rows, row, state, chance)
        pays[: len(self.endings.row)] = self.endings.reward
        return self._replace(rows=rows, endings=Endings(row, state, chance, pays), inferred=None)

    def first_actions(self) -> Array:
        """The first available action of each real state."""
        return self.action[self.rows.first_row[: self.n_states]].astype(np.int64)

    def actions(self, choice: Array) -> Array:
        """From the place of a row among each state's own, to its action."""
        return (choice if self.is_complete else self.action[self.rows.chosen(choice)])[: self.n_states].astype(np.int64)


def join(parts: Iterable[Dynamics], count: int) -> Dynamics:
    """One part from `count` parts for consecutive ranges of states, holding only one of them at a time."""
    joined: list[Array] = []
    sizes, error = [0] * 12, RewardError()
    for part in parts:
        rows, endings, (n_entries, n_rows) = part.rows, part.endings, sizes[3:5]
        check_size(n_rows + len(rows.reward), n_entries + len(rows.successor))
        skip = 1 if joined else 0  # a part's first offsets repeat the last of the part before
        rows = rows._replace(
            first_row=rows.first_row[skip:] + Index(n_rows), first_entry=rows.first_entry[skip:] + Index(n_entries)
        )
        pieces = [*rows[:6], *endings._replace(row=endings.row + Index(n_rows)), part.ended, part.action]
        joined, error = joined or [piece[:0] for piece in pieces], RewardError(*map(max, error, part.reward_error))
        for field, piece in enumerate(pieces):
            size = sizes[field]
            if size + len(piece) > len(joined[field]):  # spare room is free until it is written
                old, joined[field] = (joined[field], np.empty(2 * size + len(piece) * count * 5 // 4, piece.dtype))
                joined[field][:size] = old[:size]
            joined[field][size : size + len(piece)] = piece
            sizes[field] += len(piece)
    whole: list[Any] = [array[:size] for array, size in zip(joined, sizes, strict=True)]
    return Dynamics(Rows(*whole[:6]), Endings(*whole[6:10]), whole[10], whole[11], part.n_actions, error)


def inferred_pays(rows: Rows, row: Array, state: Array, probability: Array) -> Array:
    """What each ending seems to pay, given only rows' expected rewards. It serves just to break ties."""
    if not len(row):
        return np.empty(0)
    step = rows.step_rewards()[1]
    step = step if step > -np.inf else 0.0
    _, row_number, sharing = np.unique(row, return_inverse=True, return_counts=True)
    chance = np.bincount(row_number, probability)[row_number]
    pays = (step + (rows.reward[row] - step) / chance.clip(1e-9)).clip(-MAX_REWARD, MAX_REWARD)
    # A row with several endings shows only their mean, so ask the rows that have one.
    alone, known = sharing[row_number] == 1, np.full(state.max() + 1, np.nan)
    known[state[alone]] = pays[alone]
    return np.where(alone | np.isnan(known[state]), pays, known[state])


def check_size(n_rows: int, n_entries: int) -> None:
    if max(n_rows, n_entries) > MAX_INDEX:
        raise ValueError(f"the model has more than {MAX_INDEX:,} transitions; see planners.distributed")


@kernel
def _entries_into(successor: Array, states: Array, out: Array) -> Array:
    size = 0
    for entry in range(len(successor)):
        if states[successor[entry]]:
            out[size], size = entry, size + 1
    return out[:size]
