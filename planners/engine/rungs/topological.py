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
    ordering, rows = problem.ordering(), problem.rows
    if ordering.cycles is None:
        return
    policy_sweeps = tuning.POLICY_SWEEPS * (evaluates and problem.temperature is None)
    values, chosen = start.values.copy(), np.empty(rows.n_states, Index)
    rounds = int(min(tuning.COMPONENT_SWEEPS // (1 + policy_sweeps), budget.iterations))
    settings = (policy_sweeps, rounds, budget.tolerance)
    visits, _ = sweep_components(
        rows, problem.gamma, problem.temperature, ordering.live, ordering.cycles, values, chosen, *settings
    )
    sweeps = visits / rows.n_states
    backups = sweeps * len(rows.reward) + policy_sweeps * (visits - rows.n_states)
    yield checked(problem, values, backups, math.ceil(sweeps))


def search(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """Where moves are certain, the optimistic values of Dijkstra's search are mostly the answer itself."""
    ordering = problem.ordering()
    if problem.width <= 1 and (optimistic := ordering.optimistic) is not None and not ordering.is_borrowed:
        attempt = checked(problem, optimistic)
        if attempt.residual <= max(budget.tolerance, problem.roundoff(optimistic)):
            yield attempt
