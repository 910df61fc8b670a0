"""The empirical model of logged transitions."""

from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.jit import kernel, prefetch, signed, unsigned
from ..dynamics import MAX_INDEX, Dynamics
from ..labels import Labels, Names
from ..transitions import BY_PLACE, UNFLAGGED, Transitions, rows_for_every_pair
from .build import dynamics_from_transitions
from .columns import Column, as_column, holes_in, numbered, whole_numbers, without
from .pairs import first_rows


class Log(NamedTuple):
    """The columns, as the user has them."""

    states: Any
    actions: Any
    rewards: Any
    next_states: Any
    terminated: Any


class _Samples(NamedTuple):
    """The same columns, checked and as numbers."""

    state: Array
    action: Array
    reward: Array
    successor: Array
    terminated: Array


def dynamics_from_samples(log: Log, n_states: int | None, n_actions: int | None) -> tuple[Dynamics, Labels]:
    _check_lengths(log)
    terminated = np.zeros(len(log.rewards), bool) if log.terminated is None else _flags(log.terminated)
    reward = _numbers("rewards", log.rewards)
    state_names, state, successor = _states(log, terminated, n_states)
    action_names, (action,) = _numbered("action", n_actions, _whole_column("actions", log.actions))
    labels = Labels(state_names, action_names, is_open=True)

    given = _tally(_Samples(state, action, reward, successor, terminated), labels)
    if log.terminated is None:
        given = given._replace(flag=np.full(len(given.flag), UNFLAGGED, np.uint8))
    return dynamics_from_transitions(given, labels, idle_ends=True), labels


# Reading the columns


def _check_lengths(log: Log) -> None:
    lengths = {name: len(column) for name, column in log._asdict().items() if column is not None}
    if len(set(lengths.values())) > 1 or not 0 < len(log.rewards) <= MAX_INDEX:
        raise ValueError(f"the columns must have one entry for each of at least one transition, but have {lengths}")


def _whole_column(name: str, given: Any) -> Column:
    column = as_column(given)
    _refuse_holes(name, holes_in(given, column))
    return column


def _refuse_holes(name: str, holes: Array, advice: str = "") -> None:
    if holes.any():
        raise ValueError(f"row {holes.argmax()} of {name} is missing or NaN{advice}")


def _numbers(name: str, given: Any) -> Array:
    column = _whole_column(name, given)
    try:
        numbers = np.ascontiguousarray(column, np.float64).reshape(len(column))
    except TypeError, ValueError:
        raise ValueError(f"{name} must hold one number for each transition") from None
    if np.isinf(numbers).any():
        row = np.isinf(numbers).argmax()
        raise ValueError(f"row {row} of {name} is {numbers[row]}; it must be finite")
    return numbers


def _flags(given: Any) -> Array:
    column = np.asarray(_whole_column("terminated", given))
    if column.size > len(column):
        raise ValueError("terminated must hold one number for each transition")
    flags = column.ravel()
    if flags.dtype == bool:
        return flags
    is_valid = np.isin(flags, (0, 1))
    if not is_valid.all():
        row = is_valid.argmin()
        raise ValueError(f"terminated[{row}] must be true or false, not {flags.item(row)!r}")
    return flags.astype(bool)


def _states(log: Log, terminated: Array, n_states: int | None) -> tuple[Names, Array, Array]:
    """The labels, and each row's state and next state. An episode with no last state ends in the one before."""
    next_states = as_column(log.next_states)
    holes = holes_in(log.next_states, next_states)
    advice = ", though the episode did not end there; leave out the last row of an episode that was cut off"
    _refuse_holes("next_states", holes & ~terminated, advice)
    states = _whole_column("states", log.states)
    names, (state, known) = _numbered("state", n_states, states, without(next_states, holes))

    dimensions = {getattr(column, "ndim", None) for column in (log.states, log.next_states)}
    if dimensions == {1, 2} and not np.intersect1d(state, known).size:
        raise ValueError(
            "one of states and next_states has rows, which are read as tuples, and the other is a single column, so "
            "they share no state; pass both as frames, or both as columns"
        )
    if len(known) == len(state):
        return names, state, known
    successor = state.copy()
    successor[~holes] = known
    return names, state, successor


def _numbered(kind: str, size: int | None, *columns: Column) -> tuple[Names, list[Array]]:
    """As `numbered`, unless the user has given the `size` of a numbered model."""
    if size is None:
        return numbered(kind, *columns)
    numbers = []
    for column in columns:
        whole = whole_numbers(column)
        if whole is None:
            raise ValueError(f"with n_{kind}s=, every {kind} must be a whole number")
        is_outside = (whole < 0) | (whole >= size)
        if is_outside.any():
            raise ValueError(
                f"the log has the {kind} {whole[is_outside][0]}, but n_{kind}s={size} allows 0 to {size - 1}"
            )
        numbers.append(np.ascontiguousarray(whole, np.int64))
    return Names(kind, range(size)), numbers


# Counting the samples


def _tally(samples: _Samples, labels: Labels) -> Transitions:
    """Gives each pair an entry for each distinct transition, with its share of the samples and their mean reward."""
    n_states = len(labels.states)
    n_actions = len(labels.actions)
    n_samples = len(samples.state)
    row = samples.state * n_actions + samples.action
    if n_states * n_actions > 2 * n_samples:  # then only the pairs that occur get a row
        pairs, row = np.unique(row, return_inverse=True)
        first_row = first_rows(pairs // n_actions, labels)
        action = (pairs % n_actions).astype(np.int32)
    else:
        first_row = rows_for_every_pair(n_states, n_actions)
        action = BY_PLACE

    first_sample = np.zeros(first_row[-1] + 1, np.int32)
    _count(row, first_sample)
    by_row = np.empty((n_samples, 2))
    _group(row, samples.successor, samples.terminated, samples.reward, first_sample[:-1].copy(), by_row)

    room = Transitions(
        first_row=first_row,
        action=action,
        first_entry=np.zeros(len(first_sample), np.int64),
        successor=np.empty(n_samples, np.int32),
        probability=np.empty(n_samples),
        flag=np.empty(n_samples, bool),
        reward=np.empty(n_samples),
    )
    size = _merge(by_row, first_sample, np.zeros(2 * n_states, np.int32), room)
    return room.with_only(slice(size), room.first_entry)


@kernel
def _count(row: Array, first_sample: Array) -> None:
    """Finds where each row's samples will begin."""
    for sample in range(len(row)):
        prefetch(first_sample, row[unsigned(min(sample + 32, len(row) - 1))])
        first_sample[unsigned(row[sample] + 1)] += 1
    for place in range(1, len(first_sample)):
        first_sample[place] += first_sample[place - 1]


@kernel
def _group(row: Array, successor: Array, terminated: Array, reward: Array, free: Array, by_row: Array) -> None:
    """A counting sort. A sample's arrival and reward lie side by side, so that it costs one cache miss.

    The arrival is twice the successor, plus 1 if the episode ends there.
    """
    for sample in range(len(row)):
        if sample + 32 < len(row):
            prefetch(free, row[unsigned(sample + 32)])
            prefetch(by_row, 2 * free[unsigned(row[unsigned(sample + 16)])])
        own_row = unsigned(row[sample])
        slot = unsigned(free[own_row])
        by_row[slot, 0] = 2 * successor[sample] + terminated[sample]
        by_row[slot, 1] = reward[sample]
        free[own_row] += 1


@kernel
def _merge(by_row: Array, first_sample: Array, slot_after: Array, merged: Transitions) -> int:
    """Fills `merged`, and returns its number of entries. `slot_after` remembers where each arrival has been put."""
    size = 0
    for row in range(len(first_sample) - 1):
        begin = size
        for sample in range(first_sample[row], first_sample[row + 1]):
            arrival = signed(by_row[sample, 0])
            reward = by_row[sample, 1]
            if slot_after[arrival] <= begin:
                merged.successor[size] = arrival // 2
                merged.flag[size] = arrival % 2
                merged.probability[size] = 1
                merged.reward[size] = reward
                size += 1
                slot_after[arrival] = size
            else:  # a running mean keeps equal rewards exact
                slot = unsigned(slot_after[arrival] - 1)
                merged.probability[slot] += 1
                merged.reward[slot] += (reward - merged.reward[slot]) / merged.probability[slot]
        for entry in range(begin, size):
            merged.probability[entry] /= first_sample[row + 1] - first_sample[row]
        merged.first_entry[row + 1] = size
    return size
