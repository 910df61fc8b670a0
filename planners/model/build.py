"""Checks raw transitions and compacts them into `Rows`."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..jit import helper, kernel
from ..threads import in_parallel
from .rows import EPSILON, Array, Index, Rows, runs

ROW_SUM_TOLERANCE = 1e-6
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
    """The checked model of a range of states."""

    rows: Rows
    endings: Endings
    ended: Array  # (states,) whether every action stays put and pays nothing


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
    expected = expected_rewards(probability, reward, first_entry)
    return build_part(Raw(first_entry, successor, probability, terminated, expected), n_actions, first, total, reward)


def build_part(raw: Raw, n_actions: int, first: int, total: int, entry_reward: Array | None = None) -> Part:
    """Checks the rows of the states from `first` on, in a model of `total` states."""
    n_rows, n_entries = len(raw.reward), len(raw.successor)
    n_states = n_rows // n_actions
    _check_size(n_rows, n_entries)
    ended = np.zeros(n_states, bool)
    idle = _find_ended(raw, n_actions, first, ended)
    rows = Rows(
        np.arange(0, n_rows + 1, n_actions, dtype=Index),
        np.zeros(n_rows + 1, Index),
        np.empty(n_entries, Index),
        np.empty(n_entries),
        raw.reward,
        np.zeros(n_rows, bool),
    )
    compact, size = partial(_compact, raw, first, total, ended, bool(ended.any()), rows), 0
    for faulty, span, begin, stop in in_parallel(compact, n_states, n_entries // 2):
        if faulty >= 0:
            raise ValueError(f"{_place(faulty, n_actions, first)}: {_fault(raw, faulty, total)}")
        if begin > size:  # each share writes where its raw entries began, which can leave a gap
            rows.first_entry[span[0] * n_actions + 1 : span[1] * n_actions + 1] -= Index(begin - size)
            for array in (rows.successor, rows.probability):
                array[size : size + stop - begin] = array[begin:stop]
        size += stop - begin
    if idle >= 0:
        raise ValueError(
            f"state {first + idle} has no available action; for a state where the episode is over, "
            "list one that stays there and pays 0"
        )
    row, entry, probability = _endings(raw, rows, ended, first)
    state = raw.successor[entry].astype(Index)
    pays = inferred_pays(rows, row, state, probability) if entry_reward is None else entry_reward[entry]
    endings = Endings(row, state, probability, pays)
    return Part(rows._replace(successor=rows.successor[:size], probability=rows.probability[:size]), endings, ended)


def _endings(raw: Raw, rows: Rows, ended: Array, first: int) -> tuple[Array, Array, Array]:
    """The row, raw entry and renormalised probability of each ending."""
    row = np.flatnonzero(rows.ends)
    row = row[~ended[row // rows.first_row[1]]] if len(row) else row
    entry, counts = (
        runs(raw.first_entry[row], raw.first_entry[row + 1]),
        raw.first_entry[row + 1] - raw.first_entry[row],
    )
    number, chance = np.arange(len(row)).repeat(counts), raw.probability[entry]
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
    sizes = [0] * (len(Rows._fields) + len(Endings._fields) + 1)
    for rows, endings, ended in parts:
        n_entries, n_rows = sizes[3:5]
        _check_size(n_rows + len(rows.reward), n_entries + len(rows.successor))
        skip = 1 if joined else 0  # a part's first offsets repeat the last of the part before
        rows = rows._replace(
            first_row=rows.first_row[skip:] + Index(n_rows), first_entry=rows.first_entry[skip:] + Index(n_entries)
        )
        pieces = [*rows, *endings._replace(row=endings.row + Index(n_rows)), ended]
        joined = joined or [piece[:0] for piece in pieces]
        for field, piece in enumerate(pieces):
            size = sizes[field]
            if size + len(piece) > len(joined[field]):  # spare room is free until it is written
                old, joined[field] = (joined[field], np.empty(2 * size + len(piece) * count * 5 // 4, piece.dtype))
                joined[field][:size] = old[:size]
            joined[field][size : size + len(piece)] = piece
            sizes[field] += len(piece)
    fields = [array[:size] for array, size in zip(joined, sizes, strict=True)]
    return Part(Rows(*fields[:6]), Endings(*fields[6:10]), fields[10])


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
        if not 0 <= probability < np.inf:
            return f"the probability of next state {successor} is {probability}"
        if not 0 <= successor < total:
            return f"next state {successor} is out of range; the states are 0 to {total - 1}"
    if abs(raw.probability[entries].sum() - 1) <= ROW_SUM_TOLERANCE and not abs(raw.reward[row]) <= MAX_REWARD:
        return _bad_reward(raw.reward[row])
    return f"the probabilities add up to {raw.probability[entries].sum():.10g}, not 1"


@kernel
def expected_rewards(probability: Array, reward: Array, first_entry: Array) -> Array:
    expected = np.empty(len(first_entry) - 1)
    for row in range(len(expected)):
        first, stop = Index(first_entry[row]), Index(first_entry[row + 1])
        mass = total = scale = 0.0
        same = True
        for entry in range(first, stop):
            mass += probability[entry]
            total += probability[entry] * reward[entry]
            scale += abs(probability[entry] * reward[entry])
            same &= reward[entry] == reward[first]
        if first == stop:
            expected[row] = -np.inf
        elif same:
            expected[row] = reward[first]
        else:  # a fair bet must come to exactly 0, or at gamma 1 it would pay without bound
            expected[row] = total / mass if abs(total) > 2 * EPSILON * scale else 0.0
    return expected


@helper
def _stays(raw: Raw, row: int, state: int) -> bool:
    for entry in range(raw.first_entry[row], raw.first_entry[row + 1]):
        if raw.successor[entry] != state and raw.probability[entry] != 0:
            return False
    return True


@kernel
def _find_ended(raw: Raw, n_actions: int, first: int, ended: Array) -> int:
    """Marks the absorbing states that pay nothing. Returns a state with no action, or -1."""
    idle = -1
    for state in range(len(ended)):
        actions, over = 0, True
        for row in range(state * n_actions, (state + 1) * n_actions):
            if raw.reward[row] != -np.inf:
                actions += 1
                if raw.reward[row] != 0 or not _stays(raw, row, first + state):
                    over = False
                    break
        ended[state] = over
        if actions == 0 and idle < 0:
            idle = state
    return idle


@kernel
def _compact(
    raw: Raw, first: int, total: int, ended: Array, any_ended: bool, rows: Rows, states: tuple[int, int]
) -> tuple[int, tuple[int, int], int, int]:
    """Fills `rows` for a share of the states, leaving out endings and impossible moves.

    Returns the first faulty row or -1, the share, and where its entries begin and stop.
    """
    begin = size = 0 + raw.first_entry[rows.first_row[states[0]]]
    flagged = len(raw.terminated) > 0
    for row in range(rows.first_row[states[0]], rows.first_row[states[1]]):
        if raw.reward[row] != -np.inf:
            row_start, mass, valid, ends = size, 0.0, abs(raw.reward[row]) <= MAX_REWARD, False
            for entry in range(Index(raw.first_entry[row]), Index(raw.first_entry[row + 1])):
                successor, probability = np.int64(raw.successor[entry]), raw.probability[entry]
                mass += probability
                valid &= (probability >= 0) & (successor >= 0) & (successor < total)
                stops = flagged and raw.terminated[entry]
                if any_ended and first <= successor < first + len(ended):
                    stops |= ended[Index(successor - first)]
                ends |= stops & (probability > 0)
                if probability > 0 and not stops:
                    rows.successor[Index(size)], rows.probability[Index(size)] = successor, probability
                    size += 1
            if not (valid and abs(mass - 1) <= ROW_SUM_TOLERANCE):
                return np.int64(row), states, 0, 0  # type: ignore[return-value]
            if abs(mass - 1) > 2 * EPSILON:
                for kept in range(row_start, size):
                    rows.probability[kept] /= mass
            rows.ends[row] = ends
        rows.first_entry[row + 1] = size
    return -1, states, begin, size
