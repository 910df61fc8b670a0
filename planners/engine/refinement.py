"""Solves each state to its own scale.

The rungs stop at the rounding error of the largest value anywhere, which may be more than all that another state is
worth. But V* - v is the optimal value of the model that pays each row its advantage. Once the residuals that are mere
rounding are left out of that model, it has no large values, and so the same rungs can solve it far more finely.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ..kernels.bellman import SweepResult, row_values
from ..model.rows import Array
from . import tuning
from .attempt import Attempt, Solver, checked
from .problem import Problem


def refinement(problem: Problem, start: Attempt, tolerance: float, solver: Solver) -> Iterator[Attempt]:
    """Corrects the values until each residual is within `tolerance`, or is lost in that state's own rounding."""
    if not tolerance < start.residual <= problem.roundoff(start.values) * tuning.BEYOND_ROUNDING:
        return
    attempt = start if start.backup is not None else checked(problem, start.values)
    residuals, largest = _beyond_rounding(problem, attempt)
    while largest > tolerance:
        assert attempt.backup is not None
        advantages = problem.paying(paying_residuals(problem, attempt.values, attempt.backup, residuals))
        (correction,) = deque(solver(advantages, tolerance / 2, advantages.start(0.0)), maxlen=1)
        attempt = checked(problem, attempt.values + correction.values)
        before = largest
        residuals, largest = _beyond_rounding(problem, attempt)
        if not largest < before / 2:
            return
        yield attempt


def _beyond_rounding(problem: Problem, attempt: Attempt) -> tuple[Array, float]:
    """Each state's residual, or 0 where rounding explains it; and the largest of those that are well beyond that."""
    assert attempt.backup is not None
    n_states = problem.rows.n_states
    before, after = attempt.values[:n_states], attempt.backup.values[:n_states]
    residuals = np.subtract(after, before, out=np.zeros(n_states), where=after != before)
    roundoffs = problem.own_roundoffs(attempt.values, attempt.backup.choice)
    sizes = abs(residuals)
    # Adding a correction rounds anew, so what is left out here must not count as unsettled afterwards.
    (largest,) = problem.team.largest(np.where(sizes <= 2 * roundoffs, 0.0, sizes).max(initial=0.0))
    return np.where(sizes <= roundoffs, 0.0, residuals), largest


def paying_residuals(problem: Problem, values: Array, backup: SweepResult, residuals: Array) -> Array:
    """Rewards for the rows: the best row of each state pays its entry of `residuals`, and the others as much less as
    their q is lower."""
    rows = problem.rows
    best = rows.per_row(backup.values)
    q = row_values(rows, problem.gamma, values)
    below_best = np.subtract(q, best, out=rows.reward.copy(), where=best > -np.inf)
    return below_best + rows.per_row(residuals)
