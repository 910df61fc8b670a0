"""Solves v = r + gamma P v for a model with one row a state."""

import numpy as np

from ..model.rows import Array, Rows
from ..threads import interruptible
from .bellman import relaxed_sweep, row_values

DENSE_STATES = 100
_MOST_STEPS = 1e14
_SWEEPS_PER_PRODUCT = 7  # a prime, so that short cycles do not look settled


def solve_directly(chain: Rows, gamma: float) -> Array | None:
    """By LU factorisation. None if episodes last so long that float64 would make nonsense of it."""
    n_states = chain.n_states
    right = np.column_stack([chain.reward, np.ones(n_states)])
    try:
        if n_states <= DENSE_STATES:
            place = chain.per_entry(np.arange(n_states)) * n_states + chain.successor
            moves = np.bincount(place, chain.probability, n_states**2).reshape(n_states, n_states)
            values, steps = np.linalg.solve(np.eye(n_states) - gamma * moves, right).T
        else:
            values, steps = interruptible(_solve_sparse, chain, gamma, right).T
    except (np.linalg.LinAlgError, RuntimeError):
        return None
    return values if ((steps > 0) & (steps < _MOST_STEPS)).all() and np.isfinite(values).all() else None


def solve_by_krylov(
    chain: Rows, gamma: float, values: Array, overshoot: Array, boldness: float, goal: float, limit: int
) -> tuple[Array, bool]:
    """Better values, by BiCGSTAB preconditioned with a few sweeps, and whether it reached a residual of `goal`."""
    from scipy.sparse.linalg import LinearOperator, bicgstab

    unpaid = chain._replace(reward=np.zeros(chain.n_states))

    def moved(rows: Rows, start: Array) -> Array:
        swept = start.copy()
        relaxed_sweep(rows, gamma, swept, overshoot, boldness, _SWEEPS_PER_PRODUCT, 0.0)
        return np.subtract(swept, start, out=swept)

    # Solving for the correction keeps the rounding of large values out of the iteration.
    residual = row_values(chain, gamma, values) - values
    size = abs(residual).max()
    if size <= goal:
        return values, True
    right = -moved(chain._replace(reward=residual / size), np.zeros(chain.n_states))
    operator = LinearOperator((len(values),) * 2, lambda x: moved(unpaid, x), dtype=float)
    with np.errstate(all="ignore"):  # the caller judges the result by its residual
        correction, status = bicgstab(operator, right, rtol=goal / size, maxiter=limit)
        return values + size * correction, status == 0


def _solve_sparse(chain: Rows, gamma: float, right: Array) -> Array:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    system = (sparse.eye_array(chain.n_states, format="csr") - gamma * chain.matrix()).tocsc()
    # The matrix is diagonally dominant, so it needs no pivoting; narrow panels suit its small supernodes.
    return splu(system, permc_spec="COLAMD", diag_pivot_thresh=0, panel_size=2, relax=2).solve(right)
