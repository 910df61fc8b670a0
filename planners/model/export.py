"""Transition and reward matrices, in and out."""

from typing import Any

import numpy as np

from .build import Part, Raw, build_part
from .rows import Array

MAX_WRITTEN_OUT = 2**27
"""The most entries that writing out a model's junctions may make."""


def part_from_matrices(T: Any, R: Any, available: Any, first: int = 0, total: int | None = None) -> Part:
    """The rows of states `first` onward, in a model of `total` states (by default, just these)."""
    from scipy import sparse

    reward = np.asarray(R, np.float64)
    if reward.ndim != 2 or not reward.shape[1] or not (len(reward) or total):
        raise ValueError(f"R must have shape (states, actions), not {reward.shape}")
    n_states, n_actions = reward.shape
    total = total or n_states
    if available is not None:
        if np.shape(available) != reward.shape:
            raise ValueError(f"available must have R's shape {reward.shape}, not {np.shape(available)}")
        reward = np.where(np.asarray(available, bool), reward, -np.inf)

    flat, cube = (reward.size, total), (n_states, n_actions, total)
    T = T if sparse.issparse(T) else np.asarray(T, np.float64)
    if T.shape not in (flat, cube):
        raise ValueError(f"with R of shape {reward.shape}, T must have shape {flat} or {cube}, not {T.shape}")
    matrix = T if sparse.issparse(T) and T.format == "csr" else sparse.csr_array(T.reshape(flat))
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any() or matrix.indptr[-1] > len(matrix.indices):
        raise ValueError("T is not a valid CSR matrix: its indptr must rise and stay within its indices")
    raw = Raw(
        matrix.indptr, matrix.indices, matrix.data.astype(np.float64, copy=False), np.empty(0, bool), reward.ravel()
    )
    return build_part(raw, n_actions, first, total)


def matrices_of(part: Part) -> tuple[Any, Array]:
    """As `MDP.to_arrays` gives them."""
    from scipy.sparse import csr_array

    endings, pair, n_states, n_actions = part.endings, part.pairs(), part.n_states, part.n_actions
    absorbed = part.ended[endings.state]
    extra = int(not absorbed.all())
    n_pairs, n_columns = (n_states + extra) * n_actions, n_states + extra
    reward = np.append(part.by_action(part.rows.reward, -np.inf), np.zeros(extra * n_actions))
    is_over = np.append(part.ended[:n_states], np.ones(extra, bool))
    staying = np.flatnonzero(is_over.repeat(n_actions) | (reward == -np.inf))

    # For now the junctions come last among the rows, and among the columns.
    pair[len(pair) - part.n_junctions :] = n_pairs + np.arange(part.n_junctions)
    moves, shape = part.rows.matrix(), (n_pairs + part.n_junctions, n_columns + part.n_junctions)
    moves.indices[moves.indices >= n_states] += extra
    index, counts = moves.indices.dtype, np.zeros(shape[0] + 1, moves.indices.dtype)
    counts[pair + 1] = np.diff(moves.indptr)
    going_on = csr_array((moves.data, moves.indices, counts.cumsum(dtype=index)), shape=shape)
    going_on.sum_duplicates()
    row = np.concatenate([pair[endings.row], staying])
    column = np.concatenate([np.where(absorbed, endings.state, n_states), staying // n_actions])
    chance = np.concatenate([endings.probability, np.ones(len(staying))])
    T = going_on + csr_array((chance, (row.astype(index), column.astype(index))), shape=shape)
    if part.n_junctions:
        into, onward = T[:n_pairs, n_columns:], T[n_pairs:, :n_columns]
        if (size := np.diff(onward.indptr)[into.indices].sum()) > MAX_WRITTEN_OUT:
            raise ValueError(
                f"T would need {size:,} entries for the moves that lead to a random start, past the limit of "
                f"{MAX_WRITTEN_OUT:,}; give the world fewer starts, or pass the model itself to a planner"
            )
        T = T[:n_pairs, :n_columns] + into @ onward
    return T, reward.reshape(-1, n_actions)
