"""The systems that `linear.correct` solves: with no preconditioner, an incomplete LU, or a complete one."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...kernels.bellman import advantages, bellman_operator
from ...kernels.linear import backward, fill_is_within, forward, split
from ...kernels.rows import Rows
from ...runtime.arrays import NOWHERE, Array, Index
from ...runtime.threads import within_thread_limit
from .. import tuning
from ..problem import Problem
from .linear import FULL_FORESIGHT, System

# The matrix is diagonally dominant, so it needs no pivoting; narrow panels suit its small supernodes.
_SUPERLU = {"diag_pivot_thresh": 0, "panel_size": 2, "relax": 2}
type _Solve = Callable[[Array], Array]


def unpreconditioned(problem: Problem, chain: Rows) -> System:
    """For chains that mix fast, where a factorisation would cost more than the few products that it saves."""
    gamma = min(problem.gamma, FULL_FORESIGHT)
    unpaid = chain.paying(0.0)

    def solution(y: Array) -> Array:
        x = np.append(y, np.zeros(problem.team.n_ghosts))
        problem.team.exchange(x)
        return x

    def product(y: Array) -> Array:
        moved = bellman_operator(unpaid, gamma, solution(y)).values[: len(y)]
        if problem.lost is not None:
            moved[problem.lost] = 0
        return y - moved

    return System(lambda b: b, product, solution, tuning.KRYLOV_STEPS)


def incomplete_lu(problem: Problem, chain: Rows, foresight: float = FULL_FORESIGHT) -> System:
    """Applied by Eisenstat's trick, so that a preconditioned product costs one pass over the chain."""
    ordering = problem.ordering()
    n_live = ordering.n_live
    rank = np.full(len(ordering.order), NOWHERE, Index)
    rank[ordering.order[n_live:]] = np.arange(n_live, len(rank))
    gamma = min(problem.gamma, foresight)
    splitting, n_core = split(chain, gamma, ordering.live, rank, tuning.RELAXATION, peel=problem.team.size == 1)
    team = problem.team.renumbered(rank)
    lower = np.zeros(len(rank))
    upper = np.zeros(len(rank))
    scaled = np.empty(n_live)

    def sweep_back(y: Array) -> Array:
        upper[n_live:] = -lower[n_live:]  # the ghosts' share of the product
        out = np.empty(n_core)
        backward(splitting, y, lower, upper, out)
        return out

    def product(y: Array) -> Array:
        forward(splitting, y, lower)
        team.exchange(lower)
        return sweep_back(y)

    def right(b: Array) -> Array:
        np.divide(b.take(splitting.order), splitting.pivot, out=scaled)
        return sweep_back(scaled[:n_core])

    def solution(y: Array) -> Array:
        scaled[:n_core] = y
        forward(splitting, scaled, lower)
        return lower.take(rank)

    side = math.sqrt(problem.team.total(n_live))
    steps = tuning.KRYLOV_STEPS + int(tuning.KRYLOV_STEPS_PER_SIDE * side)
    free_steps = tuning.SETUP_STEPS * (n_live + 1) // (n_core + 1)
    return System(right, product, solution, steps, free_steps)


def complete_lu(problem: Problem, chain: Rows, cutoff: float, foresight: float) -> System | None:
    """Of the chain's entries above `cutoff`, discounted by at least `foresight`. None if it would fill in too far."""
    steps = tuning.LU_STEPS * problem.team.size
    return _factorised(problem, chain, foresight, partial(_factorise, cutoff=cutoff), steps)


def threshold_lu(problem: Problem, chain: Rows, foresight: float) -> System | None:
    """Saad's ILUT, which drops small entries as they arise. So it is exact along the thin parts of a mixed chain."""
    return _factorised(problem, chain, foresight, _factorise_roughly, tuning.KRYLOV_STEPS)


def _factorised(
    problem: Problem, chain: Rows, foresight: float, factorise: Callable[[Rows, float], _Solve | None], steps: int
) -> System | None:
    team = problem.team
    gamma = min(problem.gamma, foresight)
    is_own_and_live = ~problem.is_over
    is_live = np.append(is_own_and_live, np.zeros(team.n_ghosts, bool))
    try:
        solve = factorise(chain.restricted(np.ones(chain.n_states, bool), is_live), gamma)
    except RuntimeError, MemoryError, np.linalg.LinAlgError:
        solve = None
    if team.any(solve is None) or solve is None:
        return None
    unpaid = chain.paying(0.0)

    def solution(y: Array) -> Array:
        x = np.zeros(len(is_live))
        x[is_live] = solve(y)
        team.exchange(x)
        return x

    def product(y: Array) -> Array:
        return -advantages(unpaid, gamma, solution(y)).gain[is_own_and_live]

    return System(lambda b: b[is_own_and_live], product, solution, steps)


def _factorise(chain: Rows, gamma: float, cutoff: float) -> _Solve | None:
    if chain.n_states <= tuning.DENSE_STATES:
        return _invert(chain, gamma)
    from scipy.sparse.linalg import spilu, splu

    chain = chain.without_entries(chain.probability <= cutoff)
    if len(chain.successor) > tuning.LU_ENTRIES:
        return None
    matrix = _system_matrix(chain, gamma)
    # scipy gives its fill-reducing order only with a factorisation, so ask for one that drops everything.
    rank = spilu(matrix, drop_tol=1, fill_factor=1, permc_spec="COLAMD", **_SUPERLU).perm_c
    order = np.argsort(rank)
    matrix = matrix[order][:, order]
    pattern = abs(matrix) + abs(matrix.T)
    if not fill_is_within(pattern.indptr, pattern.indices, max(tuning.LU_LEAST_FILL, tuning.LU_FILL * matrix.nnz)):
        return None
    with within_thread_limit():
        factors = splu(matrix, permc_spec="NATURAL", **_SUPERLU)
    return lambda b: factors.solve(b[order])[rank]


def _invert(chain: Rows, gamma: float) -> _Solve:
    n_states = chain.n_states
    place = chain.per_entry(np.arange(n_states)) * n_states + chain.successor
    moves = np.bincount(place, chain.probability, n_states**2).reshape(n_states, n_states)
    return partial(np.einsum, "ij,j", np.linalg.inv(np.eye(n_states) - gamma * moves))


def _factorise_roughly(chain: Rows, gamma: float) -> _Solve | None:
    from scipy.sparse.linalg import spilu

    if len(chain.successor) > tuning.ROUGH_LU_ENTRIES:
        return None
    with within_thread_limit():
        return spilu(_system_matrix(chain, gamma), tuning.ROUGH_LU_DROP, permc_spec="COLAMD", **_SUPERLU).solve


def _system_matrix(chain: Rows, gamma: float) -> Any:
    from scipy import sparse

    return (sparse.eye_array(chain.n_states, format="csr") - gamma * chain.matrix()).tocsc()
