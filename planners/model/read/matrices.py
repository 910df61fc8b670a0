"""Reads transition and reward matrices, in the layouts of other libraries."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.jit import kernel, unsigned
from ..dynamics import MAX_INDEX, MAX_REWARD, Dynamics
from ..labelled import is_pandas
from ..labels import Labels, Names
from ..transitions import BY_PLACE, UNFLAGGED, Transitions, rows_for_every_pair, run_starts
from .build import bad_reward, dynamics_from_expected, dynamics_from_transitions
from .columns import as_column, numbered
from .pairs import first_rows, order_of_pairs

_BY_STATE = "(S, A, S) or (S*A, S) is for MDP.from_arrays"
_BY_ACTION = "(A, S, S) or a list of A matrices is for MDP.from_mdptoolbox"
_BY_PAIR = "a row for each available pair is for MDP.from_pairs"


# Indexed by the state first


def dynamics_from_matrices(
    T: Any, R: Any, available: Any, first_state: int = 0, n_all_states: int | None = None
) -> Dynamics:
    """The rows of the states from `first_state` on, in a model of `n_all_states` (by default, just these)."""
    if _is_list_of_sparse(T):
        raise ValueError(f"T must be one array of shape (S, A, S) or (S*A, S); {_BY_ACTION}")
    T = as_numbers(T, "T")
    R = as_numbers(R, "R")
    n_states, n_actions, n_columns = _checked_sizes(T, R, n_all_states)
    is_available = _availability(available, (n_states, n_actions))

    flat = (n_states * n_actions, n_columns)
    matrix = as_compressed(T.reshape(flat))
    labels = Labels.numbered(n_columns, n_actions)
    first_row = rows_for_every_pair(n_states, n_actions)
    if R.shape not in ((n_states,), (n_states, n_actions)):
        return _paid_by_transition(matrix, R.reshape(flat), is_available, first_row, labels)
    expected = for_each_pair(R, n_actions)
    if is_available is not None:
        expected = np.where(is_available, expected, -np.inf)
    return dynamics_from_expected(_paid_by_row(matrix, expected, first_row), labels, first_state)


def _checked_sizes(T: Any, R: Any, n_all_states: int | None) -> tuple[int, int, int]:
    """The shape that T has as a cube: its numbers of states, of actions and of successors."""
    if n_all_states:
        n_states, n_actions = R.shape
        n_columns = n_all_states
    else:
        n_states = n_columns = T.shape[-1] if T.ndim else 0
        n_actions = math.prod(T.shape[:-1]) // max(n_states, 1)
    cube = (n_states, n_actions, n_columns)
    flat = (n_states * n_actions, n_columns)
    if n_actions and T.shape in (flat, cube) and R.shape in ((n_states,), (n_states, n_actions), cube, flat):
        return cube

    hint = ""
    if T.ndim == 3 and T.shape[1] == T.shape[2] != T.shape[0]:
        hint = f"; {_BY_ACTION}"
    elif T.ndim == 2 and R.shape == T.shape[:1]:
        hint = f"; {_BY_PAIR}"
    raise ValueError(
        f"T must have shape (S, A, S) or (S*A, S), and R must have shape (S,), (S, A) or (S, A, S), "
        f"but they have {T.shape} and {R.shape}{hint}"
    )


def _availability(available: Any, shape: tuple[int, int]) -> Array | None:
    """The user's mask, with an entry for each pair."""
    if available is None:
        return None
    if np.shape(available) != shape:
        raise ValueError(f"available must have shape {shape}, not {np.shape(available)}")
    return np.asarray(available, bool).ravel()


# Indexed by the action first


def dynamics_from_mdptoolbox(P: Any, R: Any) -> Dynamics:
    from scipy import sparse

    T = _stacked_by_state(P, "P")
    n_states = T.shape[1]
    n_actions = T.shape[0] // n_states
    labels = Labels.numbered(n_states, n_actions)
    first_row = rows_for_every_pair(n_states, n_actions)

    has_a_matrix_for_each_action = not sparse.issparse(R) and np.ndim(R[0]) == 2 and not isinstance(R, np.matrix)
    if has_a_matrix_for_each_action:
        rewards = _stacked_by_state(R, "R")
        if rewards.shape == T.shape:
            return _paid_by_transition(T, rewards, None, first_row, labels)
    else:
        rewards = _dense(as_numbers(R, "R"))
        if rewards.shape in ((n_states,), (n_states, n_actions)):
            return dynamics_from_expected(_paid_by_row(T, for_each_pair(rewards, n_actions), first_row), labels)
    raise ValueError(
        f"P has {n_actions} actions and {n_states} states, so R must have shape ({n_states},), "
        f"({n_states}, {n_actions}) or ({n_actions}, {n_states}, {n_states})"
    )


def _stacked_by_state(matrices: Any, name: str) -> Any:
    """From a square matrix for each action, to one of shape (S*A, S) with the row s*A + a."""
    from scipy import sparse

    shapes = [] if sparse.issparse(matrices) else [np.shape(matrix) for matrix in matrices]
    if len(set(shapes)) != 1 or len(shapes[0]) != 2 or shapes[0][0] != shapes[0][1]:
        shape = getattr(matrices, "shape", shapes[:3])
        raise ValueError(
            f"{name} must have shape (A, S, S) or be A square matrices, not {shape}; {_BY_STATE}, and {_BY_PAIR}"
        )
    by_action = sparse.vstack([_as_csr(as_numbers(matrix, name)) for matrix in matrices], format="csr")
    row_numbers = np.arange(by_action.shape[0]).reshape(len(shapes), -1)
    return by_action[row_numbers.T.ravel()]


# A row for each available pair


def dynamics_from_pairs(T: Any, R: Any, states: Any, actions: Any) -> tuple[Dynamics, Labels]:
    T = np.empty((0, 0, 0)) if _is_list_of_sparse(T) else as_numbers(T, "T")
    expected = _dense(as_numbers(R, "R"))
    state = np.asarray(states)
    if T.ndim != 2 or not T.shape[0] or not expected.shape == state.shape == T.shape[:1]:
        raise ValueError(
            f"T must have shape (L, S), and R and states (L,), for the L available pairs; they have {T.shape}, "
            f"{expected.shape} and {state.shape}. {_BY_STATE}, and {_BY_ACTION}"
        )
    n_states = T.shape[1]
    state = _checked_states(state, n_states)
    if actions is None:
        actions = _places_within_states(state)
    if len(actions) != len(state):
        raise ValueError(f"actions must have an entry for each of the {len(state)} pairs, not {len(actions)}")
    action_names, (action,) = numbered("action", as_column(actions))
    labels = Labels(Names("state", range(n_states)), action_names)

    matrix = _as_csr(T)
    order = order_of_pairs(state, action, labels)
    if order is not None:
        matrix = matrix[order]
        expected = expected[order]
        action = action[order]
    given = _paid_by_row(matrix, expected, first_rows(state, labels), action.astype(np.int32))
    return dynamics_from_expected(given, labels), labels


def _checked_states(state: Array, n_states: int) -> Array:
    if state.dtype.kind not in "iu":
        raise ValueError(f"states must be whole numbers, the columns of T, not {state.dtype}")
    is_outside = (state < 0) | (state >= n_states)
    if is_outside.any():
        row = is_outside.argmax()
        raise ValueError(f"states[{row}] is {state[row]}, but T has columns 0 to {n_states - 1}")
    return state.astype(np.int64, copy=False)


def _places_within_states(state: Array) -> Array:
    """For each row, how many earlier rows have its state."""
    order = np.argsort(state, kind="stable")
    in_order = state[order]
    places = np.empty(len(state), np.int64)
    places[order] = np.arange(len(state)) - in_order.searchsorted(in_order)
    return places


# What the layouts share


def for_each_pair(rewards: Any, n_actions: int) -> Array:
    """From rewards of shape (S,) or (S, A), to (S*A,)."""
    return rewards.repeat(n_actions) if rewards.ndim == 1 else _dense(rewards).ravel()


def _paid_by_row(matrix: Any, expected: Array, first_row: Array, action: Array = BY_PLACE) -> Transitions:
    return Transitions(
        first_row=first_row,
        action=action,
        first_entry=matrix.indptr,
        successor=matrix.indices,
        probability=matrix.data.astype(np.float64, copy=False),
        expected=expected,
    )


def _paid_by_transition(
    matrix: Any, rewards: Any, is_available: Array | None, first_row: Array, labels: Labels
) -> Dynamics:
    """`rewards` has the shape of `matrix`, and is read only where that has an entry."""
    n_rows = matrix.shape[0]
    row = np.arange(n_rows).repeat(np.diff(matrix.indptr))
    if not isinstance(rewards, np.ndarray):
        rewards = _as_csr(rewards)
    reward = np.asarray(rewards[row, matrix.indices], np.float64).ravel()

    can_happen = matrix.data != 0
    is_available = np.ones(n_rows, bool) if is_available is None else is_available.copy()
    is_available[row[(reward == -np.inf) & can_happen]] = False
    kept = is_available[row] & can_happen
    widths = np.bincount(row[kept], minlength=n_rows)
    given = Transitions(
        first_row=first_row,
        action=BY_PLACE,
        first_entry=run_starts(widths),
        successor=matrix.indices[kept].astype(np.int32),
        probability=matrix.data[kept].astype(np.float64),
        flag=np.full(kept.sum(), UNFLAGGED, np.uint8),
        reward=reward[kept],
    )

    is_empty = is_available & (widths == 0)  # from here on, it would pass for an unavailable action
    if is_empty.any():
        raise ValueError(f"{given.name(is_empty.argmax(), labels)}: the probabilities add up to 0, not 1")
    return dynamics_from_transitions(given, labels)


def _is_list_of_sparse(matrices: Any) -> bool:
    is_list = isinstance(matrices, list | tuple) or getattr(matrices, "dtype", None) == np.dtype(object)
    return is_list and any(hasattr(matrix, "tocsr") for matrix in matrices)


def as_numbers(array: Any, name: str) -> Any:
    if isinstance(array, np.ndarray) and hasattr(array, "mask") and array.mask.any():
        raise ValueError(f"{name} has masked entries; say what they stand for, as in {name}.filled(0)")
    try:
        return array if hasattr(array, "tocsr") else np.asarray(array, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers, dense or sparse ({error})") from None


def _dense(array: Any) -> Array:
    return array if isinstance(array, np.ndarray) else array.toarray().astype(np.float64)


class _Compressed(NamedTuple):
    """What is read of a CSR matrix, under scipy's names."""

    shape: tuple[int, ...]
    indptr: Array
    indices: Array
    data: Array


def as_compressed(matrix: Any) -> Any:
    """A dense matrix does without scipy, which takes far longer to load and to convert it than a small solve takes."""
    if not isinstance(matrix, np.ndarray) or matrix.size > MAX_INDEX:
        return _as_csr(matrix)
    indptr = np.zeros(len(matrix) + 1, np.int32)
    indices = np.empty(matrix.size, np.int32)  # what is never written takes no memory
    data = np.empty(matrix.size)
    size = _compress(np.ascontiguousarray(matrix), indptr, indices, data)
    return _Compressed(matrix.shape, indptr, indices[:size], data[:size])


@kernel
def _compress(matrix: Array, indptr: Array, indices: Array, data: Array) -> int:
    size = 0
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):  # each is written, and the next overwrites it if it was 0
            indices[unsigned(size)] = column
            data[unsigned(size)] = matrix[unsigned(row), unsigned(column)]
            size += 1 if matrix[unsigned(row), unsigned(column)] != 0 else 0
        indptr[row + 1] = size
    return size


def _as_csr(matrix: Any) -> Any:
    from scipy import sparse

    if getattr(matrix, "format", None) != "csr":
        matrix = sparse.csr_array(matrix)
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any() or matrix.indptr[-1] > len(matrix.indices):
        raise ValueError("T is not a valid CSR matrix: its indptr must rise and stay within its indices")
    return matrix


def read_rewards(R: Any, model: Dynamics, labels: Labels) -> Array:
    """From (S,) or (S, A) rewards, to one for each pair that is available in the model."""
    if is_pandas(R):
        raise ValueError("R goes by position, so pass R.to_numpy(), in the order of the model's states and actions")
    R = as_numbers(R, "R")
    shape = model.n_states, model.n_actions
    if R.shape not in (shape, shape[:1]):
        raise ValueError(f"R must have shape {shape[:1]} or {shape}, not {R.shape}")
    rewards = model.by_pair(for_each_pair(R, model.n_actions))
    is_valid = abs(rewards) <= MAX_REWARD
    if not is_valid.all():
        row = is_valid.argmin()
        state, action = divmod(model.pairs()[row], model.n_actions)
        advice = ", and new rewards cannot make an action unavailable" if rewards[row] == -np.inf else ""
        raise ValueError(
            f"{labels.states.name(state)}, {labels.actions.name(action)}: {bad_reward(rewards[row])}{advice}"
        )
    return rewards
