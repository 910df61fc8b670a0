"""Solves (I - gamma P) x = b for a policy's chain, by BiCGSTAB around an incomplete or a complete LU."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..kernels.bellman import advantages
from ..kernels.linear import split, substitute
from ..model.rows import EPSILON, NOWHERE, Array, Index, Rows
from ..threads import interruptible, within_thread_limit
from . import tuning
from .problem import Problem
from .team import Team

_MOST_PATIENT = 1 - 32 * EPSILON
"""Corrections are discounted at least this much, so that no policy's system is singular however long it lingers."""


class System(NamedTuple):
    """The preconditioned system: x = solution(y), where product(y) = right(b)."""

    right: Callable[[Array], Array]
    product: Callable[[Array], Array]
    solution: Callable[[Array], Array]
    steps: int  # that are worth trying


class Correction(NamedTuple):
    values: Array
    reduction: float  # of the preconditioned residual
    backups: int


def correct(problem: Problem, chain: Rows, values: Array, system: System, reduction: float) -> Correction:
    """Moves `values` toward those of the chain. Solving for the difference keeps large values' rounding out."""
    residual = advantages(chain, problem.gamma, values)
    (size,) = problem.team.largest(abs(residual).max(initial=0.0))
    if not size:
        return Correction(values, 0.0, chain.n_states)
    with np.errstate(all="ignore"):
        right = system.right(residual / size)
        y, reached, products = _bicgstab(system.product, right, reduction, system.steps, problem.team)
        values = values + size * system.solution(y)
    problem.team.exchange(values)
    return Correction(values, reached, (products + 4) * chain.n_states)


def incomplete_lu(problem: Problem, chain: Rows) -> System:
    """Applied by Eisenstat's trick, so that a preconditioned product costs one pass over the chain."""
    ordering = problem.ordering()
    rank, n_live = np.full(len(ordering.order), NOWHERE, Index), ordering.n_live
    rank[ordering.order[n_live:]] = np.arange(n_live, len(rank))
    splitting = split(chain, min(problem.gamma, _MOST_PATIENT), ordering.live, rank, tuning.RELAXATION)
    team, lower, upper = problem.team.renumbered(rank), np.zeros(len(rank)), np.zeros(len(rank))

    def right(b: Array) -> Array:
        substitute(splitting, b[splitting.order] / splitting.pivot, upper, True)
        return upper[:n_live].copy()

    def product(y: Array) -> Array:
        substitute(splitting, y, lower, False)
        team.exchange(lower)
        upper[n_live:] = -lower[n_live:]  # the ghosts' share of the product
        substitute(splitting, y + splitting.excess * lower[:n_live], upper, True)
        return lower[:n_live] + upper[:n_live]

    def solution(y: Array) -> Array:
        substitute(splitting, y, lower, False)
        return lower[rank]

    side = math.sqrt(problem.team.total(n_live)[0])
    return System(right, product, solution, tuning.KRYLOV_STEPS + int(tuning.KRYLOV_STEPS_PER_SIDE * side))


def complete_lu(problem: Problem, chain: Rows) -> System | None:
    """Of the chain, or of just its larger entries. None if even those would fill in too far."""
    gamma, team = min(problem.gamma, _MOST_PATIENT), problem.team
    live = np.zeros(chain.n_states + team.n_ghosts, bool)
    live[: chain.n_states] = ~problem.ended if problem.lost is None else ~problem.ended & ~problem.lost
    try:
        solve = _factorise(chain.restricted(np.ones(chain.n_states, bool), live), gamma)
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
    return System(lambda b: b[live], lambda y: -advantages(unpaid, gamma, solution(y))[live], solution, steps)


def _factorise(chain: Rows, gamma: float) -> Callable[[Array], Array] | None:
    n_states = chain.n_states
    if n_states <= tuning.DENSE_STATES:
        place = chain.per_entry(np.arange(n_states)) * n_states + chain.successor
        moves = np.bincount(place, chain.probability, n_states**2).reshape(n_states, n_states)
        return partial(np.einsum, "ij,j", np.linalg.inv(np.eye(n_states) - gamma * moves))
    from scipy import sparse
    from scipy.sparse.linalg import splu

    moves = chain.matrix()
    for cutoff in tuning.LU_CUTOFFS:
        moves.data[moves.data <= cutoff] = 0
        moves.eliminate_zeros()
        flops = max(tuning.LU_FLOPS, tuning.LU_FLOPS_PER_ENTRY * moves.nnz)
        if moves.nnz <= tuning.LU_ENTRIES and _separator(moves) ** 3 <= flops:
            matrix = (sparse.eye_array(n_states, format="csr") - gamma * moves).tocsc()
            # The matrix is diagonally dominant, so it needs no pivoting; narrow panels suit its small supernodes.
            factorise = partial(splu, matrix, permc_spec="COLAMD", diag_pivot_thresh=0, panel_size=2, relax=2)
            with within_thread_limit():
                return interruptible(factorise).solve
    return None


def _separator(moves: Any) -> float:
    """About how many states the dense part of an LU will have: the bandwidth, apart from hubs, which go last."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    graph = moves + moves.T
    ordinary = np.diff(graph.indptr) <= math.sqrt(graph.shape[0]) + tuning.DENSE_STATES
    if not ordinary.any():
        return len(ordinary)
    graph = graph[ordinary][:, ordinary]
    rank, entries = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True)), graph.tocoo()
    return float(abs(rank[entries.row] - rank[entries.col]).max(initial=0) + np.count_nonzero(~ordinary))


def _bicgstab(
    product: Callable[[Array], Array], right: Array, reduction: float, steps: int, team: Team
) -> tuple[Array, float, int]:
    """Van der Vorst's method. Returns the best iterate, the share of the residual that it leaves, and the products."""

    def dot(one: Array, other: Array) -> Any:
        return np.float64(team.total(np.einsum("i,i", one, other))[0])  # not BLAS, which would start threads

    # The usual shadow residual, `right` itself, breaks down at once when that is 0 in most states.
    shadow = right + abs(right).mean() if len(right) else right
    x = best = np.zeros(len(right))
    r = p = right
    first = least = dot(r, r)
    rho, products = dot(shadow, r), 0
    for _ in range(steps):
        v = product(p)
        alpha = rho / dot(shadow, v)
        x, r, products = x + alpha * p, r - alpha * v, products + 1
        if (size := dot(r, r)) > first * reduction**2:
            t = product(r)
            omega = dot(t, r) / dot(t, t)
            x, r, products = x + omega * r, r - omega * t, products + 1
            size = dot(r, r)
        if size < least:
            best, least = x, size
        if not first * reduction**2 < size < math.inf:
            break
        rho, previous = dot(shadow, r), rho
        p = r + rho / previous * alpha / omega * (p - omega * v)
    return best, math.sqrt(least / first), products
