"""Checks raw transitions and compacts them into `Rows`."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..jit import helper, kernel, signed, unsigned
from ..threads import in_parallel
from .labels import Labels
from .part import MAX_REWARD, Endings, Part, Transitions, check_size, inferred_pays
from .rewards import expected_rewards
from .rows import EPSILON, Array, Index, Rows, runs

ROW_SUM_TOLERANCE = 1e-6
BELOW_ZERO = -1e-14  # a chance such as 1.0 - 0.8 - 0.2 can round this far, and counts as 0


class Pairs(NamedTuple):
    """Which state and action each row stands for."""

    first_row: Array  # (states + 1,)
    action: Array  # (rows,), or empty where each state's rows are its actions 0, 1 and so on

    @classmethod
    def all(cls, n_states: int, n_actions: int) -> "Pairs":
        return cls(np.arange(0, n_states * n_actions + 1, n_actions), np.empty(0, np.int32))

    def place(self, row: Any, labels: Labels, first: int = 0) -> str:
        state = int(self.first_row.searchsorted(row, side="right")) - 1
        action = self.action[row] if len(self.action) else row - self.first_row[state]
        return f"{labels.states.name(first + state)}, {labels.actions.name(action)}"


class Raw(NamedTuple):
    """Unchecked transitions."""

    first_row: Array  # these two are the `Pairs`
    action: Array
    first_entry: Array  # (rows + 1,)
    successor: Array  # (entries,)
    probability: Array  # (entries,)
    terminated: Array  # (entries,), or empty where the source has no flags
    reward: Array  # (rows,) expected; -inf where the action is not available


def zero_if_rounding(chances: Array) -> Array:
    return np.where((chances < 0) & (chances >= BELOW_ZERO), 0.0, chances)


def part_from_entries(entries: tuple[Array, ...], first: int, total: int) -> Part:
    """From `P` as flat arrays (counts, probability, successor, reward, terminated).

    `counts[s, a]` consecutive entries belong to state `first + s` and action a.
    """
    counts, *outcomes = entries
    listed = Transitions(np.append(0, counts.cumsum()), *outcomes)
    return part_from_transitions(Pairs.all(*counts.shape), listed, Labels.numbered(total, counts.shape[1]), first)


def part_from_transitions(
    pairs: Pairs, listed: Transitions, labels: Labels, first: int = 0, idle_ends: bool = False
) -> Part:
    """A row with no outcomes is an unavailable action. With `idle_ends`, a state with no action is an ending."""
    first_entry, probability, successor, reward, terminated = listed
    if not np.abs(reward).max(initial=0) <= MAX_REWARD:
        entry = int(np.argmin(np.abs(reward) <= MAX_REWARD))
        row = int(first_entry.searchsorted(entry, side="right")) - 1
        raise ValueError(f"{pairs.place(row, labels, first)}: {_bad_reward(reward[entry])}")
    expected, error = expected_rewards(probability, reward, first_entry, terminated)
    raw = Raw(*pairs, first_entry, successor, probability, terminated, expected)
    part, idle = _build(raw, labels, first, reward)
    if not idle_ends:
        _refuse(idle, labels, first)
    outcomes = partial(_with_staying, listed, pairs.first_row[idle], idle) if error.terms else None
    return part._replace(reward_error=error, outcomes=outcomes)


def _with_staying(listed: Transitions, at_row: Array, states: Array) -> Transitions:
    """With the row that each of these states was given, which stays there."""
    counts, at = np.insert(np.diff(listed.first_entry), at_row, 1), listed.first_entry[at_row]
    staying: tuple[Any, ...] = 1.0, states, 0.0, True
    return Transitions(
        np.append(0, counts.cumsum()), *(np.insert(old, at, new) for old, new in zip(listed[1:], staying, strict=True))
    )


def build_part(raw: Raw, labels: Labels, first: int = 0) -> Part:
    """Checks the rows of the states from `first` on. `labels` are those of the whole model."""
    part, idle = _build(raw, labels, first, None)
    _refuse(idle, labels, first)
    return part


def _refuse(idle: Array, labels: Labels, first: int) -> None:
    for state in idle[:1]:
        raise ValueError(
            f"{labels.states.name(first + state)} has no available action; for a state where the episode is over, "
            "list one that stays there and pays 0"
        )


def _build(raw: Raw, labels: Labels, first: int, entry_reward: Array | None) -> tuple[Part, Array]:
    """The part, and the states that had no action. Each of those gets one, which ends at once."""
    n_states, n_entries = len(raw.first_row) - 1, len(raw.successor)
    n_actions, total = len(labels.actions), len(labels.states)
    check_size(len(raw.reward), n_entries)
    ended, first_row = np.zeros(n_states, bool), np.zeros(n_states + 1, Index)
    idle = _survey(raw, first, ended, first_row, np.empty(n_states, np.int64))
    n_rows = int(first_row[-1])
    rows = Rows.empty(first_row, n_entries)
    action = np.empty(n_rows, np.min_scalar_type(n_actions))
    compact, size = partial(_compact, raw, first, total, ended, bool(ended.any()), rows, action), 0
    before = raw.first_entry[::n_actions] if len(raw.reward) == n_states * n_actions else raw.first_entry[raw.first_row]
    for faulty, span, begin, stop in in_parallel(compact, n_states, n_entries // 2 + len(raw.reward) // 2, before):
        if faulty >= 0:
            raise ValueError(f"{Pairs(*raw[:2]).place(faulty, labels, first)}: {_fault(raw, faulty, labels)}")
        if begin > size:  # each share writes where its raw entries began, which can leave a gap
            rows.first_entry[first_row[span[0]] + 1 : first_row[span[1]] + 1] -= Index(begin - size)
            for array in (rows.successor, rows.probability):
                array[size : size + stop - begin] = array[begin:stop]
        size += stop - begin
    rows = rows._replace(successor=rows.successor[:size], probability=rows.probability[:size])
    row, entry, probability = _endings(raw, rows, action, ended, idle, first)
    state = raw.successor[entry].astype(Index)
    pays = inferred_pays(rows, row, state, probability) if entry_reward is None else entry_reward[entry]
    return Part(rows, Endings(row, state, probability, pays), ended, action, n_actions), idle


def _endings(raw: Raw, rows: Rows, action: Array, ended: Array, idle: Array, first: int) -> tuple[Array, ...]:
    """The row, raw entry and renormalised probability of each ending."""
    row = np.flatnonzero(rows.ends)
    owner = rows.owners(row)
    row, owner = row[~ended[owner]], owner[~ended[owner]]
    raw_row = raw.first_row[owner] + action[row]
    if len(raw.action):
        raw_row = np.flatnonzero(raw.reward != -np.inf)[row - idle.searchsorted(owner)]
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


def _bad_reward(reward: float) -> str:
    return f"the reward is {reward}; it must be a number no larger in size than {MAX_REWARD:g}"


def _fault(raw: Raw, row: int, labels: Labels) -> str:
    entries = slice(raw.first_entry[row], raw.first_entry[row + 1])
    for successor, probability in zip(raw.successor[entries], raw.probability[entries], strict=True):
        if not 0 <= successor < len(labels.states):
            return f"next state {successor} is out of range; {labels.states}"
        if not BELOW_ZERO <= probability < np.inf:
            return f"the probability of next {labels.states.name(successor)} is {probability}"
    if abs(raw.probability[entries].sum() - 1) <= ROW_SUM_TOLERANCE and not abs(raw.reward[row]) <= MAX_REWARD:
        return _bad_reward(raw.reward[row])
    return f"the probabilities add up to {raw.probability[entries].sum():.10g}, not 1"


@helper
def _stays(raw: Raw, row: int, state: int) -> bool:
    for entry in range(raw.first_entry[row], raw.first_entry[row + 1]):
        if raw.successor[entry] != state and raw.probability[entry] > 0:
            return False
    return True


@kernel
def _survey(raw: Raw, first: int, ended: Array, first_row: Array, idle: Array) -> Array:
    """Counts each state's actions, and marks the absorbing states that pay nothing. Returns those with no action."""
    n_idle = n_rows = 0
    for state in range(len(ended)):
        before, over = n_rows, True
        for row in range(raw.first_row[state], raw.first_row[state + 1]):
            n_rows += raw.reward[unsigned(row)] != -np.inf
        for row in range(raw.first_row[state], raw.first_row[state + 1]):
            reward = raw.reward[unsigned(row)]
            if reward != -np.inf and (reward != 0 or not _stays(raw, row, first + state)):
                over = False
                break
        if n_rows == before:
            idle[n_idle], n_idle, n_rows = state, n_idle + 1, n_rows + 1
        ended[state], first_row[state + 1] = over, n_rows
    return idle[:n_idle]


@kernel
def _compact(
    raw: Raw,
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
    begin = size = signed(raw.first_entry[raw.first_row[states[0]]])
    row, flagged = signed(rows.first_row[states[0]]), len(raw.terminated) > 0
    for state in range(states[0], states[1]):
        first_raw_row = raw.first_row[unsigned(state)]
        for raw_row in range(first_raw_row, raw.first_row[unsigned(state + 1)]):
            taken = raw.action[unsigned(raw_row)] if len(raw.action) else raw_row - first_raw_row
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
        if row < rows.first_row[unsigned(state + 1)]:  # it had no action
            rows.reward[unsigned(row)], rows.ends[unsigned(row)], action[unsigned(row)] = 0.0, True, 0
            row += 1
            rows.first_entry[unsigned(row)] = size
    return -1, states, begin, size
