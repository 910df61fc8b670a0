"""The rungs for models whose order of states does nearly all the work."""

import math
from collections.abc import Iterator

import numpy as np

from ...kernels.ordered import sweep_components
from ...runtime.arrays import Array, Index
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Budget, checked


def dense(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """Howard's method with exact evaluations, for a model so small that even looking at it would cost more."""
    if problem.rows.n_states > tuning.DENSE_STATES or problem.temperature is not None or problem.team.size > 1:
        return
    (live,) = (~problem.is_over).nonzero()
    yield _by_runs(problem, start, budget, live.astype(Index), np.array([0, len(live)]), len(live))


def components(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Solves the strongly connected components in topological order, so that an acyclic model takes one pass."""
    ordering = problem.ordering()
    if ordering.cycles is None:
        return
    if problem.temperature is not None:
        yield _by_runs(problem, start, budget, ordering.live, ordering.cycles, most_dense=0, policy_sweeps=0)
    elif evaluates:
        yield _by_runs(problem, start, budget, ordering.live, ordering.cycles, tuning.DENSE_COMPONENT)
    else:  # a self-loop's geometric series has a closed form, which is no policy's evaluation
        yield _by_runs(problem, start, budget, ordering.live, ordering.cycles, most_dense=1, policy_sweeps=0)


def _by_runs(
    problem: Problem,
    start: Attempt,
    budget: Budget,
    order: Array,
    cycles: Array,
    most_dense: int,
    policy_sweeps: int = tuning.POLICY_SWEEPS,
) -> Attempt:
    rows = problem.rows
    rounds = int(min(tuning.COMPONENT_SWEEPS // (1 + policy_sweeps), budget.iterations))
    values = start.values.copy()
    chosen = np.empty(rows.n_states, Index)
    visits, _ = sweep_components(
        rows,
        problem.gamma,
        problem.temperature,
        order,
        cycles,
        values,
        chosen,
        policy_sweeps,
        most_dense,
        rounds,
        budget.tolerance,
    )
    n_sweeps = visits / rows.n_states
    backups = n_sweeps * rows.n_rows + policy_sweeps * max(visits - len(order), 0)
    return checked(problem, values, backups, max(math.ceil(n_sweeps), 1))


def search(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """Where moves are certain, the optimistic values of Dijkstra's search are mostly the answer itself."""
    ordering = problem.ordering()
    if problem.width > 1 or ordering.optimistic is None or ordering.is_borrowed:
        return
    attempt = checked(problem, ordering.optimistic)
    if attempt.residual <= max(budget.tolerance, problem.roundoff(attempt.values)):
        yield attempt
