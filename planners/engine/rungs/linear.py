"""Solves (I - gamma P) x = b for a policy's chain, by BiCGSTAB around an incomplete or a complete LU."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...kernels.bellman import advantages, bellman_operator
from ...kernels.linear import backward, combine, dots, fill_is_within, forward, split
from ...kernels.rows import Rows
from ...runtime.arrays import EPSILON, NOWHERE, Array, Index
from ...runtime.threads import within_thread_limit
from .. import tuning
from ..problem import Problem
from ..team import Team

MOST_PATIENT = 1 - 32 * EPSILON
"""Corrections are discounted at least this much, so that no policy's system is singular however long it lingers."""
# The matrix is diagonally dominant, so it needs no pivoting; narrow panels suit its small supernodes.
_SUPERLU = {"diag_pivot_thresh": 0, "panel_size": 2, "relax": 2}


class System(NamedTuple):
    """The preconditioned system, for one use: x = solution(y), where product(y) = right(b)."""

    right: Callable[[Array], Array]
    product: Callable[[Array], Array]
    solution: Callable[[Array], Array]
    steps: int  # that are worth trying
    free_steps: int = 0  # that cost less than setting it up did


class Correction(NamedTuple):
    values: Array
    reduction: float  # of the preconditioned residual
    backups: int


def correct(problem: Problem, chain: Rows, values: Array, system: System, enough: float, finest: float) -> Correction:
    """Moves `values` toward those of the chain, until the residual shrinks `enough`, or to `finest` if cheap.

    Solving for the difference keeps the rounding of large values out of the iteration.
    """
    residual = advantages(chain, problem.gamma, values)[0]
    (size,) = problem.team.largest(abs(residual).max(initial=0.0))
    if not size:
        return Correction(values, 0.0, chain.n_states)
    with np.errstate(all="ignore"):
        right = system.right(residual / size)
        y, reached, products = _bicgstab(system, right, enough, finest, problem.team)
        values = values + size * system.solution(y)
    problem.team.exchange(values)
    return Correction(values, reached, products * len(y) + 4 * chain.n_states)


def unpreconditioned(problem: Problem, chain: Rows) -> System:
    """For chains that mix fast, where a factorisation would cost more than the few products that it saves."""
    gamma, unpaid = min(problem.gamma, MOST_PATIENT), chain._replace(reward=np.zeros(chain.n_states))

    def solution(y: Array) -> Array:
        x = np.append(y, np.zeros(problem.team.n_ghosts))
        problem.team.exchange(x)
        return x

    def product(y: Array) -> Array:
        moved = bellman_operator(unpaid, gamma, solution(y)).values[: len(y)]
        return y - (moved if problem.lost is None else moved * ~problem.lost)

    return System(lambda b: b, product, solution, tuning.KRYLOV_STEPS)


def incomplete_lu(problem: Problem, chain: Rows, patience: float = MOST_PATIENT) -> System:
    """Applied by Eisenstat's trick, so that a preconditioned product costs one pass over the chain."""
    ordering = problem.ordering()
    rank, n_live = np.full(len(ordering.order), NOWHERE, Index), ordering.n_live
    rank[ordering.order[n_live:]] = np.arange(n_live, len(rank))
    gamma, team = min(problem.gamma, patience), problem.team
    splitting, n_core = split(chain, gamma, ordering.live, rank, tuning.RELAXATION, peel=team.size == 1)
    team, lower, upper, scaled = team.renumbered(rank), np.zeros(len(rank)), np.zeros(len(rank)), np.empty(n_live)

    def sweep_back(y: Array) -> Array:
        upper[n_live:] = -lower[n_live:]  # the ghosts' share of the product
        backward(splitting, y, lower, upper, out := np.empty(n_core))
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

    side = math.sqrt(problem.team.total(n_live)[0])
    steps = tuning.KRYLOV_STEPS + int(tuning.KRYLOV_STEPS_PER_SIDE * side)
    return System(right, product, solution, steps, tuning.SETUP_STEPS * (n_live + 1) // (n_core + 1))


def complete_lu(problem: Problem, chain: Rows, cutoff: float, patience: float) -> System | None:
    """Of the chain's entries above `cutoff`, discounted by at least `patience`. None if it would fill in too far."""
    return _factorised(problem, chain, patience, partial(_factorise, cutoff=cutoff))


def threshold_lu(problem: Problem, chain: Rows, patience: float) -> System | None:
    """Saad's ILUT, which drops small entries as they arise. So it is exact along the thin parts of a mixed chain."""
    system = _factorised(problem, chain, patience, _factorise_roughly)
    return system and system._replace(steps=tuning.KRYLOV_STEPS)


def _factorised(
    problem: Problem, chain: Rows, patience: float, factorise: Callable[[Rows, float], Callable[[Array], Array] | None]
) -> System | None:
    gamma, team = min(problem.gamma, patience), problem.team
    live = np.zeros(chain.n_states + team.n_ghosts, bool)
    live[: chain.n_states] = ~problem.ended if problem.lost is None else ~problem.ended & ~problem.lost
    try:
        solve = factorise(chain.restricted(np.ones(chain.n_states, bool), live), gamma)
    except (RuntimeError, MemoryError, np.linalg.LinAlgError):
        solve = None
    if team.largest(solve is None)[0] or solve is None:
        return None
    unpaid = chain._replace(reward=np.zeros(chain.n_states))

    def solution(y: Array) -> Array:
        x = np.zeros(len(live))
        x[live] = solve(y)
        team.exchange(x)
        return x

    steps = tuning.LU_STEPS * team.size
    own = live[: chain.n_states]
    return System(lambda b: b[own], lambda y: -advantages(unpaid, gamma, solution(y))[0][own], solution, steps)


def _factorise(chain: Rows, gamma: float, cutoff: float) -> Callable[[Array], Array] | None:
    n_states = chain.n_states
    if n_states <= tuning.DENSE_STATES:
        place = chain.per_entry(np.arange(n_states)) * n_states + chain.successor
        moves = np.bincount(place, chain.probability, n_states**2).reshape(n_states, n_states)
        return partial(np.einsum, "ij,j", np.linalg.inv(np.eye(n_states) - gamma * moves))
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


def _factorise_roughly(chain: Rows, gamma: float) -> Callable[[Array], Array] | None:
    from scipy.sparse.linalg import spilu

    if len(chain.successor) > tuning.ROUGH_LU_ENTRIES:
        return None
    with within_thread_limit():
        return spilu(_system_matrix(chain, gamma), tuning.ROUGH_LU_DROP, permc_spec="COLAMD", **_SUPERLU).solve


def _system_matrix(chain: Rows, gamma: float) -> Any:
    from scipy import sparse

    return (sparse.eye_array(chain.n_states, format="csr") - gamma * chain.matrix()).tocsc()


def _bicgstab(system: System, right: Array, enough: float, finest: float, team: Team) -> tuple[Array, float, int]:
    """Van der Vorst's method. Returns the best iterate, the share of the residual that it leaves, and the products."""

    def inner(x: Array, y: Array, z: Array) -> Array:
        return np.array(team.total(*dots(x, y, z)))  # numpy's floats divide by 0 without raising

    # The usual shadow residual, `right` itself, breaks down at once when that is 0 in most states.
    shadow = right + math.copysign(abs(right).sum() / max(len(right), 1), right.sum())
    x, best, r, p = np.zeros(len(right)), np.zeros(len(right)), right.copy(), right.copy()
    (first, rho), products = inner(r, r, shadow), 0
    least = first
    for step in range(1, system.steps + 1 if first else 0):
        goal = first * (enough if step >= system.free_steps else finest) ** 2
        v = t = system.product(p)
        alpha, omega, products = rho / inner(v, shadow, v)[0], 0.0, products + 1
        combine(r, 1.0, -alpha, v, 0.0, v)
        if step > 1 or inner(r, r, r)[0] > goal:  # with an exact preconditioner, this half step is all it takes
            t = system.product(r)
            along, length = inner(t, r, t)
            omega, products = along / (length or 1), products + 1
        combine(x, 1.0, alpha, p, omega, r)
        combine(r, 1.0, -omega, t, 0.0, t)
        previous, (size, rho) = rho, inner(r, r, shadow)
        if size < least:
            best[:], least = x, size
        if not goal < size < math.inf:
            break
        beta = rho / previous * alpha / omega
        combine(p, beta, 1.0, r, -beta * omega, v)
    return best, math.sqrt(least / (first or 1)), products
