"""Checks raw transitions and compacts them into `Rows`."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..jit import helper, kernel, signed, unsigned
from ..threads import in_parallel
from .rewards import RewardError, expected_rewards
from .rows import EPSILON, Array, Index, Rows, numbering, rounding_of, runs

ROW_SUM_TOLERANCE = 1e-6
BELOW_ZERO = -1e-14  # a chance such as 1.0 - 0.8 - 0.2 can round this far, and counts as 0
MAX_REWARD = 1e100  # leaves room for totals and their products
MAX_INDEX = 2**31 - 1


class Raw(NamedTuple):
    """Unchecked transitions, with a row for each state and action."""

    first_entry: Array  # (rows + 1,)
    successor: Array  # (entries,)
    probability: Array  # (entries,)
    terminated: Array  # (entries,), or empty where the source has no flags
    reward: Array  # (rows,) expected; -inf where the action is not available


class Endings(NamedTuple):
    """The transitions that end the episode, but for those from states where it is already over."""

    row: Array
    state: Array
    probability: Array
    reward: Array


class Part(NamedTuple):
    """The checked model of a range of states. An unavailable action has no row.

    The last states of `rows` may be *junctions*, which users never see. A junction has one row, which pays nothing,
    takes no time and leads to real states. So many transitions can share one wide distribution of successors.
    """

    rows: Rows
    endings: Endings
    ended: Array  # (states,) whether every action stays put and pays nothing
    action: Array  # (rows,) the action that each row stands for
    n_actions: int
    reward_error: RewardError = RewardError()
    n_junctions: int = 0

    @property
    def n_states(self) -> int:
        """Of the real ones."""
        return len(self.ended) - self.n_junctions

    @property
    def is_complete(self) -> bool:
        """Whether every action is available in every real state."""
        return len(self.action) - self.n_junctions == self.n_states * self.n_actions

    def rounding(self) -> float:
        """Bounds the relative error of a backup, which may pass through a junction."""
        return rounding_of(self.rows.widest()) * (2 if self.n_junctions else 1)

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

    def within(self, states: Array) -> "Part":
        """Just the states that the mask marks, which no row may leave but by an ending."""
        keep = self.rows.per_row(states)
        row, *others = (array[keep[self.endings.row]] for array in self.endings)
        rows, endings = self.rows.restricted(keep, states), Endings(numbering(keep)[row], *others)
        kept = self._replace(rows=rows, endings=endings, ended=self.ended[states], action=self.action[keep])
        return kept._replace(n_junctions=int(states[self.n_states :].sum()))

    def ending_at(self, ended: Array) -> "Part":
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
        return self._replace(rows=rows, endings=Endings(row, state, chance, pays))

    def actions(self, choice: Array) -> Array:
        """From the place of a row among each state's own, to its action."""
        return (choice if self.is_complete else self.action[self.rows.chosen(choice)])[: self.n_states].astype(np.int64)


def zero_if_rounding(chances: Array) -> Array:
    return np.where((chances < 0) & (chances >= BELOW_ZERO), 0.0, chances)


def part_from_entries(entries: tuple[Array, ...], first: int, total: int) -> Part:
    """From `P` as flat arrays (counts, probability, successor, reward, terminated).

    `counts[s, a]` consecutive entries belong to state `first + s` and action a.
    """
    counts, probability, successor, reward, terminated = entries
    n_actions = counts.shape[1]
    first_entry = np.concatenate([[0], counts.cumsum()])
    if not np.abs(reward).max(initial=0) <= MAX_REWARD:
        entry = int(np.argmin(np.abs(reward) <= MAX_REWARD))
        row = int(first_entry.searchsorted(entry, side="right")) - 1
        raise ValueError(f"{_place(row, n_actions, first)}: {_bad_reward(reward[entry])}")
    expected, error = expected_rewards(probability, reward, first_entry, terminated)
    raw = Raw(first_entry, successor, probability, terminated, expected)
    return build_part(raw, n_actions, first, total, reward)._replace(reward_error=error)


def build_part(raw: Raw, n_actions: int, first: int, total: int, entry_reward: Array | None = None) -> Part:
    """Checks the rows of the states from `first` on, in a model of `total` states."""
    n_states, n_entries = len(raw.reward) // n_actions, len(raw.successor)
    _check_size(len(raw.reward), n_entries)
    ended, first_row = np.zeros(n_states, bool), np.zeros(n_states + 1, Index)
    idle = _survey(raw, n_actions, first, ended, first_row)
    n_rows = int(first_row[-1])
    rows = Rows.empty(first_row, n_entries)
    action = np.empty(n_rows, np.min_scalar_type(n_actions))
    compact, size = partial(_compact, raw, n_actions, first, total, ended, bool(ended.any()), rows, action), 0
    for faulty, span, begin, stop in in_parallel(
        compact, n_states, n_entries // 2 + len(raw.reward) // 2, raw.first_entry[::n_actions]
    ):
        if faulty >= 0:
            raise ValueError(f"{_place(faulty, n_actions, first)}: {_fault(raw, faulty, total)}")
        if begin > size:  # each share writes where its raw entries began, which can leave a gap
            rows.first_entry[first_row[span[0]] + 1 : first_row[span[1]] + 1] -= Index(begin - size)
            for array in (rows.successor, rows.probability):
                array[size : size + stop - begin] = array[begin:stop]
        size += stop - begin
    if idle >= 0:
        raise ValueError(
            f"state {first + idle} has no available action; for a state where the episode is over, "
            "list one that stays there and pays 0"
        )
    rows = rows._replace(successor=rows.successor[:size], probability=rows.probability[:size])
    row, entry, probability = _endings(raw, n_actions, rows, action, ended, first)
    state = raw.successor[entry].astype(Index)
    pays = inferred_pays(rows, row, state, probability) if entry_reward is None else entry_reward[entry]
    return Part(rows, Endings(row, state, probability, pays), ended, action, n_actions)


def _endings(raw: Raw, n_actions: int, rows: Rows, action: Array, ended: Array, first: int) -> tuple[Array, ...]:
    """The row, raw entry and renormalised probability of each ending."""
    row = np.flatnonzero(rows.ends)
    owner = rows.owners(row)
    row, raw_row = row[~ended[owner]], (owner * n_actions + action[row])[~ended[owner]]
    begin, stop = raw.first_entry[raw_row], raw.first_entry[raw_row + 1]
    entry, number = runs(begin, stop), np.arange(len(row)).repeat(stop - begin)
    chance = raw.probability[entry].clip(min=0)
    chance /= np.bincount(number, chance)[number]
    local = raw.successor[entry] - first
    stops = (local >= 0) & (local < len(ended)) & ended.take(local, mode="clip")
    if len(raw.terminated):
        stops |= raw.terminated[entry]
    stops &= chance > 0
    return row[number[stops]].astype(Index), entry[stops], chance[stops]


def join(parts: Iterable[Part], count: int) -> Part:
    """One part from `count` parts for consecutive ranges of states, holding only one of them at a time."""
    joined: list[Array] = []
    sizes, error = [0] * 12, RewardError()
    for part in parts:
        rows, endings, (n_entries, n_rows) = part.rows, part.endings, sizes[3:5]
        _check_size(n_rows + len(rows.reward), n_entries + len(rows.successor))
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
    return Part(Rows(*whole[:6]), Endings(*whole[6:10]), whole[10], whole[11], part.n_actions, error)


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


def _check_size(n_rows: int, n_entries: int) -> None:
    if max(n_rows, n_entries) > MAX_INDEX:
        raise ValueError(f"the model has more than {MAX_INDEX:,} transitions; see planners.distributed")


def _place(row: int, n_actions: int, first: int) -> str:
    return f"state {first + row // n_actions}, action {row % n_actions}"


def _bad_reward(reward: float) -> str:
    return f"the reward is {reward}; it must be a number no larger in size than {MAX_REWARD:g}"


def _fault(raw: Raw, row: int, total: int) -> str:
    entries = slice(raw.first_entry[row], raw.first_entry[row + 1])
    for successor, probability in zip(raw.successor[entries], raw.probability[entries], strict=True):
        if not BELOW_ZERO <= probability < np.inf:
            return f"the probability of next state {successor} is {probability}"
        if not 0 <= successor < total:
            return f"next state {successor} is out of range; the states are 0 to {total - 1}"
    if abs(raw.probability[entries].sum() - 1) <= ROW_SUM_TOLERANCE and not abs(raw.reward[row]) <= MAX_REWARD:
        return _bad_reward(raw.reward[row])
    return f"the probabilities add up to {raw.probability[entries].sum():.10g}, not 1"


@kernel
def _entries_into(successor: Array, states: Array, out: Array) -> Array:
    size = 0
    for entry in range(len(successor)):
        if states[successor[entry]]:
            out[size], size = entry, size + 1
    return out[:size]


@helper
def _stays(raw: Raw, row: int, state: int) -> bool:
    for entry in range(raw.first_entry[row], raw.first_entry[row + 1]):
        if raw.successor[entry] != state and raw.probability[entry] > 0:
            return False
    return True


@kernel
def _survey(raw: Raw, n_actions: int, first: int, ended: Array, first_row: Array) -> int:
    """Counts each state's actions, and marks the absorbing states that pay nothing. Returns one with none, or -1."""
    idle, n_rows = -1, 0
    for state in range(len(ended)):
        before, over = n_rows, True
        for row in range(state * n_actions, (state + 1) * n_actions):
            n_rows += raw.reward[unsigned(row)] != -np.inf
        for row in range(state * n_actions, (state + 1) * n_actions):
            reward = raw.reward[unsigned(row)]
            if reward != -np.inf and (reward != 0 or not _stays(raw, row, first + state)):
                over = False
                break
        ended[state], first_row[state + 1] = over, n_rows
        if n_rows == before and idle < 0:
            idle = state
    return idle


@kernel
def _compact(
    raw: Raw,
    n_actions: int,
    first: int,
    total: int,
    ended: Array,
    any_ended: bool,
    rows: Rows,
    action: Array,
    states: tuple[int, int],
) -> tuple[int, tuple[int, int], int, int]:
    """Fills `rows` for a share of the states, leaving out unavailable actions, endings and impossible moves.

    Returns the first faulty raw row or -1, the share, and where its entries begin and stop.
    """
    begin = size = signed(raw.first_entry[states[0] * n_actions])
    row, flagged = signed(rows.first_row[states[0]]), len(raw.terminated) > 0
    for state in range(states[0], states[1]):
        for taken in range(n_actions):
            raw_row = state * n_actions + taken
            reward = raw.reward[unsigned(raw_row)]
            if reward == -np.inf:
                continue
            row_start, mass, valid, ends = size, 0.0, abs(reward) <= MAX_REWARD, False
            for entry in range(raw.first_entry[unsigned(raw_row)], raw.first_entry[unsigned(raw_row + 1)]):
                successor, probability = signed(raw.successor[unsigned(entry)]), raw.probability[unsigned(entry)]
                mass += probability if probability > 0 else 0.0
                valid &= (probability >= BELOW_ZERO) & (successor >= 0) & (successor < total)
                stops = flagged and raw.terminated[unsigned(entry)]
                if any_ended and first <= successor < first + len(ended):
                    stops |= ended[unsigned(successor - first)]
                ends |= stops & (probability > 0)
                if probability > 0 and not stops:
                    rows.successor[unsigned(size)], rows.probability[unsigned(size)] = successor, probability
                    size += 1
            if not (valid and abs(mass - 1) <= ROW_SUM_TOLERANCE):
                return raw_row, states, 0, 0
            if abs(mass - 1) > 2 * EPSILON:
                for kept in range(row_start, size):
                    rows.probability[unsigned(kept)] /= mass
            rows.reward[unsigned(row)], rows.ends[unsigned(row)], action[unsigned(row)] = reward, ends, taken
            row += 1
            rows.first_entry[unsigned(row)] = size
    return -1, states, begin, size
