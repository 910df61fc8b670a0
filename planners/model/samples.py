"""The empirical model of logged transitions."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from ..jit import kernel, prefetch, signed, unsigned
from .build import Pairs, part_from_transitions
from .labels import Labels, Names, hashable, in_order
from .pairs import sort_pairs
from .part import MAX_INDEX, Part, Transitions
from .rows import Array

_MOST_UNSEEN = 2**20  # numbers that may be missing from a log before its numbers count as mere labels


def part_from_samples(
    states: Any, actions: Any, rewards: Any, next_states: Any, terminated: Any
) -> tuple[Part, Labels]:
    given = {"states": states, "actions": actions, "rewards": rewards, "next_states": next_states}
    terminated = np.zeros(len(rewards), bool) if terminated is None else np.asarray(terminated)
    lengths = {name: len(column) for name, column in (given | {"terminated": terminated}).items()}
    if len(set(lengths.values())) > 1 or not 0 < len(rewards) <= MAX_INDEX:
        raise ValueError(f"the columns must have one entry for each of at least one transition, but have {lengths}")
    reward = np.ascontiguousarray(rewards, np.float64).reshape(len(terminated), -1)
    if reward.shape[1] > 1 or terminated.size > len(terminated):
        raise ValueError("rewards and terminated must hold one number for each transition")
    if terminated.dtype != bool:
        for sample in np.flatnonzero((terminated != 0) & (terminated != 1))[:1]:
            raise ValueError(f"terminated[{sample}] must be true or false, not {terminated[sample]!r}")
    state_names, (state, successor) = numbered("state", states, next_states)
    action_names, (action,) = numbered("action", actions)

    pair, n_pairs = state * len(action_names) + action, len(state_names) * len(action_names)
    labels, pairs = Labels(state_names, action_names, is_open=True), Pairs.all(len(state_names), len(action_names))
    if n_pairs > 2 * len(pair):  # then only the pairs that occur get a row
        distinct, pair = np.unique(pair, return_inverse=True)
        pairs = sort_pairs(*np.divmod(distinct, len(action_names)), labels)[0]
    first = _offsets(pair, np.zeros(pairs.first_row[-1] + 1, np.int32))
    by_pair = np.empty((len(pair), 2))
    _group(pair, successor, terminated.astype(bool, copy=False).ravel(), reward.ravel(), first[:-1].copy(), by_pair)
    listed = Transitions(
        np.zeros(len(first), np.int64), *(np.empty(len(pair), kind) for kind in (float, np.int32, float, bool))
    )
    size = _merge(by_pair, first, np.zeros(2 * len(state_names), np.int32), listed)
    listed = Transitions(listed.first_entry, *(array[:size] for array in listed[1:]))
    return part_from_transitions(pairs, listed, labels, idle_ends=True), labels


def numbered(kind: str, *columns: Any) -> tuple[Names, list[Array]]:
    """The labels in the columns, and each column as their numbers. Whole numbers from 0 stay as they are."""
    arrays = [_whole_numbers(kind, column) for column in columns]
    if all(array is not None and array.min() >= 0 for array in arrays):
        size = max(int(array.max()) for array in arrays if array is not None) + 1
        if size <= _MOST_UNSEEN + 2 * len(columns[0]):
            return Names(kind, range(size)), [np.ascontiguousarray(array, np.int64) for array in arrays]
    number: dict[Any, int] = defaultdict(count().__next__)
    numbers = [
        _numbers_of(column if array is None else array, number) for column, array in zip(columns, arrays, strict=True)
    ]
    names, new_number = in_order(kind, dict(number))
    return names, numbers if new_number is None else [new_number[each].astype(np.int64) for each in numbers]


def _whole_numbers(kind: str, column: Any) -> Array | None:
    if not (hasattr(column, "ndim") or isinstance(column[0], int | float | np.number)):
        return None
    array = np.asarray(column, object if isinstance(column, list) and str in set(map(type, column)) else None)
    if array.size > len(array) or array.dtype.kind not in "iuf":
        return None
    if array.dtype.kind != "f":
        return array.ravel()
    for sample in np.flatnonzero(~np.isfinite(array))[:1]:
        raise ValueError(f"the {kind} of row {sample} is {array.flat[sample]}")
    return array.ravel().astype(np.int64) if ((array == array.round()) & (abs(array) < 2**53)).all() else None


def _numbers_of(column: Any, number: dict[Any, int]) -> Array:
    if hasattr(column, "ndim") and (array := np.asarray(column)).dtype != object:
        rows = np.ascontiguousarray(array).reshape(len(array), -1)
        as_bytes = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
        seen: dict[bytes, int] = {}  # bytes are far quicker to make and to look up than tuples
        first = np.fromiter(map(seen.setdefault, as_bytes.tolist(), count()), np.int64, len(array))
        numbers = np.empty(len(array), np.int64)
        numbers[list(seen.values())] = [number[hashable(label)] for label in array[list(seen.values())].tolist()]
        return numbers[first]
    try:
        return np.fromiter(map(number.__getitem__, column), np.int64)
    except TypeError:  # some are lists, arrays or dicts
        return np.fromiter(map(number.__getitem__, map(hashable, column)), np.int64)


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
