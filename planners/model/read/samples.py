"""The empirical model of logged transitions."""

from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.jit import kernel, prefetch, signed, unsigned
from ..dynamics import MAX_INDEX, Dynamics
from ..labels import Labels, Names
from ..transitions import UNFLAGGED, Transitions
from .build import Pairs, dynamics_from_transitions
from .columns import Column, as_column, holes_in, numbered, whole_numbers, without
from .pairs import sort_pairs


class Log(NamedTuple):
    """The columns, as the user has them."""

    states: Any
    actions: Any
    rewards: Any
    next_states: Any
    terminated: Any


def dynamics_from_samples(log: Log, n_states: int | None, n_actions: int | None) -> tuple[Dynamics, Labels]:
    _check_lengths(log)
    terminated = np.zeros(len(log.rewards), bool) if log.terminated is None else _flags(log.terminated)
    reward = _numbers("rewards", log.rewards)
    state_names, state, successor = _states(log, terminated, n_states)
    action_names, (action,) = _numbered("action", n_actions, _whole_column("actions", log.actions))
    labels = Labels(state_names, action_names, is_open=True)

    pair = state * len(action_names) + action
    if len(state_names) * len(action_names) > 2 * len(pair):  # then only the pairs that occur get a row
        distinct, pair = np.unique(pair, return_inverse=True)
        pairs = sort_pairs(*np.divmod(distinct, len(action_names)), labels)[0]
    else:
        pairs = Pairs.all(len(state_names), len(action_names))
    first = _offsets(pair, np.zeros(pairs.first_row[-1] + 1, np.int32))
    by_pair = np.empty((len(pair), 2))
    _group(pair, successor, terminated, reward, first[:-1].copy(), by_pair)
    listed = Transitions(
        np.zeros(len(first), np.int64), *(np.empty(len(pair), kind) for kind in (float, np.int32, float, bool))
    )
    size = _merge(by_pair, first, np.zeros(2 * len(state_names), np.int32), listed)
    listed = Transitions(listed.first_entry, *(array[:size] for array in listed[1:]))
    if log.terminated is None:
        listed = listed._replace(terminated=np.full(size, UNFLAGGED, np.uint8))
    return dynamics_from_transitions(pairs, listed, labels, idle_ends=True), labels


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
    except (TypeError, ValueError):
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
        raise ValueError(
            f"terminated[{is_valid.argmin()}] must be true or false, not {flags.item(is_valid.argmin())!r}"
        )
    return flags.astype(bool)


def _states(log: Log, terminated: Array, n_states: int | None) -> tuple[Names, Array, Array]:
    """The labels, and each row's state and next state. An episode with no last state ends in the one before."""
    next_states = as_column(log.next_states)
    holes = holes_in(log.next_states, next_states)
    advice = ", though the episode did not end there; leave out the last row of an episode that was cut off"
    _refuse_holes("next_states", holes & ~terminated, advice)
    columns = _whole_column("states", log.states), without(next_states, holes)
    names, (state, known) = _numbered("state", n_states, *columns)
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


@kernel
def _offsets(pair: Array, first: Array) -> Array:
    for sample in range(len(pair)):
        prefetch(first, pair[unsigned(min(sample + 32, len(pair) - 1))])
        first[unsigned(pair[sample] + 1)] += 1
    for row in range(1, len(first)):
        first[row] += first[row - 1]
    return first


@kernel
def _group(pair: Array, successor: Array, terminated: Array, reward: Array, free: Array, by_pair: Array) -> None:
    """A counting sort. A sample's successor, flag and reward lie side by side, so that it costs one cache miss."""
    for sample in range(len(pair)):
        if sample + 32 < len(pair):
            prefetch(free, pair[unsigned(sample + 32)])
            prefetch(by_pair, 2 * free[unsigned(pair[unsigned(sample + 16)])])
        slot = unsigned(free[unsigned(pair[sample])])
        by_pair[slot, 0], by_pair[slot, 1] = 2 * successor[sample] + terminated[sample], reward[sample]
        free[unsigned(pair[sample])] += 1


@kernel
def _merge(by_pair: Array, first: Array, slot_after: Array, listed: Transitions) -> int:
    """Gives each pair one entry for each distinct outcome, with its share of the samples and their mean reward."""
    size = 0
    for row in range(len(first) - 1):
        begin = size
        for sample in range(first[row], first[row + 1]):
            outcome, reward = signed(by_pair[sample, 0]), by_pair[sample, 1]
            if slot_after[outcome] <= begin:
                listed.successor[size], listed.terminated[size] = outcome // 2, outcome % 2
                listed.probability[size], listed.reward[size] = 1, reward
                slot_after[outcome] = size = size + 1
            else:  # a running mean keeps equal rewards exact
                slot = unsigned(slot_after[outcome] - 1)
                listed.probability[slot] += 1
                listed.reward[slot] += (reward - listed.reward[slot]) / listed.probability[slot]
        for entry in range(begin, size):
            listed.probability[entry] /= first[row + 1] - first[row]
        listed.first_entry[row + 1] = size
    return size
