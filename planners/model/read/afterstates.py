"""Reads a model in which each action leads to an afterstate, and only then does chance act."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ..dynamics import Dynamics, check_size
from ..labels import Labels, Names
from ..transitions import BY_PLACE, Transitions, rows_for_every_pair
from .build import BadRow, dynamics_from_expected
from .matrices import as_compressed, as_numbers, for_each_pair


def dynamics_from_afterstates(
    T: Any, R: Any, afterstates: Any, labels_for: Callable[[int, int], Labels]
) -> tuple[Dynamics, Labels]:
    """The afterstates are read as further states, each with one action.

    `labels_for` gives the user's labels for so many states and actions.
    """
    T = as_numbers(T, "T")
    R = as_numbers(R, "R")
    afterstates = _checked_shapes(T, R, afterstates)
    n_afterstates, n_states = T.shape
    n_actions = afterstates.shape[1]
    n_pairs = afterstates.size
    labels = labels_for(n_states, n_actions)
    matrix = as_compressed(T)
    if len(matrix.indices) and matrix.indices.max() >= n_states:
        raise ValueError("T is not a valid CSR matrix: its indices must stay within its columns")
    check_size(n_pairs + n_afterstates, n_pairs + len(matrix.indices))
    rewards = for_each_pair(R, n_actions).reshape(afterstates.shape)
    is_available = rewards != -np.inf
    _check_range(afterstates, is_available, n_afterstates)

    successor = afterstates.astype(np.int32)
    absorbing = _absorbing(matrix, rewards, successor, is_available)
    successor += n_states
    successor[absorbing] = absorbing[:, None]  # so that they are known for what they are
    given = Transitions(
        first_row=np.append(rows_for_every_pair(n_states, n_actions), n_pairs + np.arange(1, n_afterstates + 1)),
        action=BY_PLACE,
        first_entry=np.append(np.arange(n_pairs, dtype=np.int32), (n_pairs + matrix.indptr).astype(np.int32)),
        successor=np.append(successor, matrix.indices.astype(np.int32, copy=False)),
        probability=np.append(np.ones(n_pairs), matrix.data),
        expected=np.append(rewards, np.zeros(n_afterstates)),
    )
    try:
        dynamics = dynamics_from_expected(given, _with_more_states(labels, n_afterstates))
    except BadRow as bad:
        if bad.row < n_pairs:
            raise
        raise ValueError(f"afterstate {bad.row - n_pairs}: {bad.fault}") from None
    return dynamics.with_afterstates(n_afterstates), labels


def _with_more_states(labels: Labels, count: int) -> Labels:
    """For messages, which never name the further ones."""
    states = labels.states.labels
    extended = range(len(states) + count) if isinstance(states, range) else (*states, *range(count))
    return Labels(Names("state", extended), labels.actions)


def _checked_shapes(T: Any, R: Any, afterstates: Any) -> Array:
    try:
        numbers = np.asarray(afterstates)
    except ValueError:
        raise ValueError("afterstates must have shape (S, A), but its rows differ in length") from None
    fits = T.ndim == 2 and numbers.ndim == 2 and T.shape[1] == len(numbers) and T.shape[0] and numbers.size
    if not (fits and R.shape in (numbers.shape, numbers.shape[:1])):
        raise ValueError(
            "T must have shape (K, S), R (S,) or (S, A), and afterstates (S, A), "
            f"but they have {T.shape}, {R.shape} and {numbers.shape}"
        )
    if numbers.dtype.kind not in "iu":
        raise ValueError(f"afterstates must be whole numbers, the rows of T, not {numbers.dtype}")
    return numbers


def _check_range(afterstates: Array, is_available: Array, n_afterstates: int) -> None:
    """An action that is not available may have any number."""
    is_outside = ((afterstates < 0) | (afterstates >= n_afterstates)) & is_available
    if is_outside.any():
        state, action = np.argwhere(is_outside)[0]
        raise ValueError(
            f"afterstates[{state}, {action}] is {afterstates[state, action]}, but T has rows 0 to {n_afterstates - 1}"
        )


def _absorbing(matrix: Any, rewards: Array, afterstates: Array, is_available: Array) -> Array:
    """The states where every action pays nothing, and has an afterstate that leads straight back."""
    states = np.flatnonzero(((rewards == 0) | ~is_available).all(axis=1))
    if not len(states):
        return states
    row = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    n_successors = np.bincount(row[matrix.data != 0], minlength=matrix.shape[0])
    is_certain = (matrix.data != 0) & (n_successors[row] == 1)
    only_successor = np.full(matrix.shape[0], -1)
    only_successor[row[is_certain]] = matrix.indices[is_certain]
    leads_back = only_successor.take(afterstates[states], mode="clip") == states[:, None]
    return states[(leads_back | ~is_available[states]).all(axis=1)]
