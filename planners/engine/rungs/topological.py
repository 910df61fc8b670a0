"""The rungs for models whose order of states does nearly all the work."""

import math
from collections.abc import Iterator

import numpy as np

from ...kernels.ordered import sweep_components
from ...runtime.arrays import Index
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Budget, checked


def components(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Solves the strongly connected components in topological order, so that an acyclic model takes one pass."""
    ordering = problem.ordering()
    if ordering.cycles is None:
        return
    rows = problem.rows
    policy_sweeps = tuning.POLICY_SWEEPS if evaluates and problem.temperature is None else 0
    rounds = int(min(tuning.COMPONENT_SWEEPS // (1 + policy_sweeps), budget.iterations))
    values = start.values.copy()
    chosen = np.empty(rows.n_states, Index)
    visits, _ = sweep_components(
        rows,
        problem.gamma,
        problem.temperature,
        ordering.live,
        ordering.cycles,
        values,
        chosen,
        policy_sweeps,
        rounds,
        budget.tolerance,
    )
    n_sweeps = visits / rows.n_states
    backups = n_sweeps * rows.n_rows + policy_sweeps * (visits - rows.n_states)
    yield checked(problem, values, backups, math.ceil(n_sweeps))


def search(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """Where moves are certain, the optimistic values of Dijkstra's search are mostly the answer itself."""
    ordering = problem.ordering()
    if problem.width > 1 or ordering.optimistic is None or ordering.is_borrowed:
        return
    attempt = checked(problem, ordering.optimistic)
    if attempt.residual <= max(budget.tolerance, problem.roundoff(attempt.values)):
        yield attempt
