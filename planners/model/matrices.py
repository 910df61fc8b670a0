"""Reads transition and reward matrices."""

from typing import Any

import numpy as np

from .build import Part, Raw, build_part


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
