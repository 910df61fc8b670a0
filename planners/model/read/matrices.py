"""Reads transition and reward matrices, in the layouts of other libraries."""

from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ..dynamics import Dynamics
from ..labels import Labels, Names
from ..transitions import UNFLAGGED, Transitions
from .build import Pairs, Raw, build_dynamics, dynamics_from_transitions
from .columns import as_column, numbered
from .pairs import sort_pairs

_BY_STATE = "(S, A, S) or (S*A, S) is for MDP.from_arrays"
_BY_ACTION = "(A, S, S) or a list of A matrices is for MDP.from_mdptoolbox"
_BY_PAIR = "a row for each available pair is for MDP.from_pairs"


def dynamics_from_matrices(T: Any, R: Any, available: Any, first: int = 0, total: int | None = None) -> Dynamics:
    """The rows of states `first` onward, in a model of `total` states (by default, just these)."""
    if _is_list_of_sparse(T):
        raise ValueError(f"T must be one array of shape (S, A, S) or (S*A, S); {_BY_ACTION}")
    T, R = _as_array(T, "T"), _as_array(R, "R")
    n_columns = total or (T.shape[-1] if T.ndim else 0)
    n_states = R.shape[0] if total else n_columns
    n_actions = R.shape[1] if total else int(np.prod(T.shape[:-1])) // max(n_states, 1)
    flat, cube = (n_states * n_actions, n_columns), (n_states, n_actions, n_columns)
    if T.shape not in (flat, cube) or not n_actions or R.shape not in (cube[:1], cube[:2], cube, flat):
        is_by_action = T.ndim == 3 and T.shape[1] == T.shape[2] != T.shape[0]
        other = f"; {_BY_ACTION}" * is_by_action + f"; {_BY_PAIR}" * (T.ndim == 2 and R.shape == T.shape[:1])
        raise ValueError(
            f"T must have shape (S, A, S) or (S*A, S), and R must have shape (S,), (S, A) or (S, A, S), "
            f"but they have {T.shape} and {R.shape}{other}"
        )
    if available is not None and np.shape(available) != cube[:2]:
        raise ValueError(f"available must have shape {cube[:2]}, not {np.shape(available)}")
    is_available = None if available is None else np.asarray(available, bool).ravel()
    matrix = _as_csr(T.reshape(flat))
    pairs, labels = Pairs.all(n_states, n_actions), Labels.numbered(n_columns, n_actions)
    if R.shape not in (cube[:1], cube[:2]):
        return _paid_by_outcome(matrix, R.reshape(flat), is_available, pairs, labels)
    reward = R.repeat(n_actions) if R.ndim == 1 else _dense(R).ravel()
    return _paid_by_row(
        matrix, reward if is_available is None else np.where(is_available, reward, -np.inf), pairs, labels, first
    )


def dynamics_from_mdptoolbox(P: Any, R: Any) -> Dynamics:
    from scipy import sparse

    def by_state(matrices: Any, name: str) -> Any:
        """(S*A, S), with row s*A + a."""
        shapes = [np.shape(matrix) for matrix in (() if sparse.issparse(matrices) else matrices)]
        if len(set(shapes)) != 1 or len(shapes[0]) != 2 or shapes[0][0] != shapes[0][1]:
            shape = getattr(matrices, "shape", None) or shapes[:3]
            raise ValueError(
                f"{name} must have shape (A, S, S) or be A square matrices, not {shape}; {_BY_STATE}, and {_BY_PAIR}"
            )
        stacked = sparse.vstack([_as_csr(_as_array(matrix, name)) for matrix in matrices], format="csr")
        return stacked[np.arange(stacked.shape[0]).reshape(len(shapes), -1).T.ravel()]

    T = by_state(P, "P")
    n_states, n_actions = T.shape[1], T.shape[0] // T.shape[1]
    pairs, labels = Pairs.all(n_states, n_actions), Labels.numbered(n_states, n_actions)
    if not sparse.issparse(R) and np.ndim(R[0]) == 2 and not isinstance(R, np.matrix):
        if (rewards := by_state(R, "R")).shape == T.shape:
            return _paid_by_outcome(T, rewards, None, pairs, labels)
    elif (rewards := _dense(_as_array(R, "R"))).shape in ((n_states,), (n_states, n_actions)):
        return _paid_by_row(T, rewards.repeat(n_actions) if rewards.ndim == 1 else rewards.ravel(), pairs, labels)
    raise ValueError(
        f"P has {n_actions} actions and {n_states} states, so R must have shape ({n_states},), "
        f"({n_states}, {n_actions}) or ({n_actions}, {n_states}, {n_states})"
    )


def dynamics_from_pairs(T: Any, R: Any, states: Any, actions: Any) -> tuple[Dynamics, Labels]:
    T = np.empty((0, 0, 0)) if _is_list_of_sparse(T) else _as_array(T, "T")
    reward, state = _dense(_as_array(R, "R")), np.asarray(states)
    if T.ndim != 2 or not T.shape[0] or not reward.shape == state.shape == T.shape[:1]:
        raise ValueError(
            f"T must have shape (L, S), and R and states (L,), for the L available pairs; they have {T.shape}, "
            f"{reward.shape} and {state.shape}. {_BY_STATE}, and {_BY_ACTION}"
        )
    if state.dtype.kind not in "iu":
        raise ValueError(f"states must be whole numbers, the columns of T, not {state.dtype}")
    for row in np.flatnonzero((state < 0) | (state >= T.shape[1]))[:1]:
        raise ValueError(f"states[{row}] is {state[row]}, but T has columns 0 to {T.shape[1] - 1}")
    state = state.astype(np.int64, copy=False)
    if actions is None:
        by_state, actions = np.argsort(state, kind="stable"), np.empty(len(state), np.int64)
        actions[by_state] = np.arange(len(state)) - state[by_state].searchsorted(state[by_state])
    if len(actions) != len(state):
        raise ValueError(f"actions must have an entry for each of the {len(state)} pairs, not {len(actions)}")
    action_names, (action,) = numbered("action", as_column(actions))
    labels, matrix = Labels(Names("state", range(T.shape[1])), action_names), _as_csr(T)
    pairs, order = sort_pairs(state, action, labels)
    return _paid_by_row(*((matrix, reward) if order is None else (matrix[order], reward[order])), pairs, labels), labels


def _paid_by_row(matrix: Any, reward: Array, pairs: Pairs, labels: Labels, first: int = 0) -> Dynamics:
    chance = matrix.data.astype(np.float64, copy=False)
    return build_dynamics(
        Raw(*pairs, matrix.indptr, matrix.indices, chance, np.empty(0, np.uint8), reward), labels, first
    )


def _paid_by_outcome(matrix: Any, rewards: Any, is_available: Array | None, pairs: Pairs, labels: Labels) -> Dynamics:
    row = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    rewards = rewards if isinstance(rewards, np.ndarray) else _as_csr(rewards)
    reward = np.asarray(rewards[row, matrix.indices], np.float64).ravel()
    is_available = np.ones(matrix.shape[0], bool) if is_available is None else is_available.copy()
    is_available[row[(reward == -np.inf) & (matrix.data != 0)]] = False
    kept = is_available[row] & (matrix.data != 0)
    for empty in np.flatnonzero(is_available & (np.bincount(row[kept], minlength=len(is_available)) == 0))[:1]:
        raise ValueError(f"{pairs.place(empty, labels)}: the probabilities add up to 0, not 1")
    first_entry = np.append(0, np.bincount(row[kept], minlength=len(is_available)).cumsum())
    outcomes = matrix.data[kept].astype(np.float64), matrix.indices[kept].astype(np.int32), reward[kept]
    flags = np.full(kept.sum(), UNFLAGGED, np.uint8)
    return dynamics_from_transitions(pairs, Transitions(first_entry, *outcomes, flags), labels)


def _is_list_of_sparse(matrices: Any) -> bool:
    is_list = isinstance(matrices, list | tuple) or getattr(matrices, "dtype", None) == np.dtype(object)
    return is_list and any(hasattr(matrix, "tocsr") for matrix in matrices)


def _as_array(array: Any, name: str) -> Any:
    try:
        return array if hasattr(array, "tocsr") else np.asarray(array, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers, dense or sparse ({error})") from None


def _dense(array: Any) -> Array:
    return array if isinstance(array, np.ndarray) else array.toarray().astype(np.float64)


def _as_csr(matrix: Any) -> Any:
    from scipy import sparse

    matrix = matrix if getattr(matrix, "format", None) == "csr" else sparse.csr_array(matrix)
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any() or matrix.indptr[-1] > len(matrix.indices):
        raise ValueError("T is not a valid CSR matrix: its indptr must rise and stay within its indices")
    return matrix
