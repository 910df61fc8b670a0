"""The rung that sweeps every state in every iteration, in place and in the problem's own order."""

import math
from collections.abc import Iterator

import numpy as np

from ...kernels.bellman import sweep
from ...kernels.rows import Rows
from ...runtime.arrays import Array, Index, ranks_of
from ...runtime.jit import expect_work
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Budget
from .window import laid_out


class Stall:
    """Tells when sweeps have not halved their residual for too long."""

    def __init__(self, gamma: float, n_states: int, most_sweeps: float = math.inf) -> None:
        """By default it waits for as many sweeps as should do for certain."""
        undiscounted = tuning.UNDISCOUNTED_SWEEPS + tuning.SWEEPS_PER_STATE * n_states
        certain = 2 / (1 - gamma) if gamma < 1 else undiscounted
        self._most_sweeps = min(certain, most_sweeps)
        self._halved_to = math.inf
        self._halved_at = 0

    def has_come(self, iterations: int, residual: float) -> bool:
        if residual <= self._halved_to / 2:
            self._halved_to = residual
            self._halved_at = iterations
        return iterations - self._halved_at > self._most_sweeps


def sweeps(problem: Problem, start: Attempt, budget: Budget, evaluation_sweeps: int = 0) -> Iterator[Attempt]:
    """Value iteration, or with `evaluation_sweeps`, modified policy iteration (Puterman, 1994)."""
    ordering = problem.ordering()
    rank = ranks_of(ordering.order)
    rows, _ = laid_out(problem, ordering.live, rank, ordering.n_live)
    values = start.values[ordering.order]
    live = values[: rows.n_states]
    choice = np.empty(rows.n_states, Index)
    longest_batch = max(1, tuning.BATCH_ENTRIES // (len(rows.successor) + rows.n_rows + 1))
    stall = Stall(problem.gamma, len(values))

    iterations = 0
    batch = 1
    snapshots: list[Array] = []  # after each of three equal batches
    while True:
        if not snapshots and not evaluation_sweeps:
            batch = max(1, min(iterations // 4, longest_batch))
        roundoff = problem.roundoff(values)
        tolerance = max(budget.tolerance, roundoff / 4)
        most = int(min(batch, budget.iterations - iterations))
        done, residual = _sweep(rows, values, choice, most, tolerance)  # V(s) <- max over a of Q(s, a)
        iterations += done
        backups = done * rows.n_rows
        if evaluation_sweeps and residual > tolerance:
            backups += _evaluate(rows, values, choice, evaluation_sweeps, longest_batch)
        yield Attempt(values[rank], residual, backups, done)

        if stall.has_come(iterations, residual):
            return
        if batch >= tuning.EXTRAPOLATION_SWEEPS:
            snapshots.append(live.copy())
        if len(snapshots) == 3:
            live += _rest_of_the_series(snapshots, roundoff)
            snapshots.clear()


def _sweep(rows: Rows, values: Array, choice: Array, most: int, tolerance: float) -> tuple[int, float]:
    """Of rows that have gamma multiplied in. Returns the number of sweeps, and the residual of the last."""
    expect_work(most * len(rows.successor))
    done, lowest, highest = sweep(rows, 1.0, None, values, values, choice, most, tolerance, (0, rows.n_states))
    return done, max(highest, -lowest, 0.0)


def _evaluate(rows: Rows, values: Array, choice: Array, count: int, longest_batch: int) -> int:
    """V(s) <- Q(s, policy(s)), `count` times. Returns the rows that it backed up."""
    chain = rows.following(choice)._replace(lanes=rows.lanes)
    unused = np.empty(rows.n_states, Index)
    backups = 0
    for first in range(0, count, longest_batch):
        done, _ = _sweep(chain, values, unused, min(longest_batch, count - first), 0.0)
        backups += done * rows.n_states
    return backups


def _rest_of_the_series(snapshots: list[Array], roundoff: float) -> Array:
    """What is left of the geometric series that the gains of equal runs of sweeps form, at its least ratio."""
    first, second, third = snapshots
    earlier = second - first
    later = third - second
    is_moving = abs(earlier) > max(tuning.MOVING_SHARE * abs(earlier).max(), roundoff)
    ratios = later[is_moving] / earlier[is_moving] - roundoff / abs(earlier[is_moving])
    ratio = float(ratios.min(initial=1.0))
    if not 0 < ratio < 1:
        return np.zeros(len(later))
    return later * (ratio / (1 - ratio))
