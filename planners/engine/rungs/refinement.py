"""Solves each state to its own scale.

The rungs stop at the rounding error of the largest value anywhere, which may be more than all that another state is
worth. But V* - v is the optimal value of the model that pays each row its advantage. Once the states with large values
are held fixed, that model has only small values, and so the same rungs can solve it far more finely.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ...kernels.bellman import advantages
from ...runtime.arrays import Array, magnitude
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Solver, checked


def refinement(problem: Problem, start: Attempt, tolerance: float, solver: Solver) -> Iterator[Attempt]:
    """Corrects values from the largest scale down, until each residual is within `tolerance` or its own rounding."""
    if start.residual <= tolerance or start.residual > problem.roundoff(start.values) * tuning.BEYOND_ROUNDING:
        return
    attempt = start if start.backup is not None else checked(problem, start.values)
    is_fixed = np.zeros(problem.rows.n_states, bool)
    unsettled, roundoffs = _largest_beyond_rounding(problem, attempt, is_fixed)
    while unsettled > tolerance:
        is_fixed |= roundoffs > unsettled  # what is left to correct is lost in their rounding
        correction = _correction(problem, attempt, is_fixed, tolerance, solver)
        if problem.team.largest(magnitude(correction))[0] > unsettled * tuning.LONGEST_HORIZON:
            return  # a policy that lingers has added up the rounding
        if problem.team.largest(not problem.is_finite(correction))[0]:
            return
        attempt = checked(problem, attempt.values + correction)
        before = unsettled
        unsettled, roundoffs = _largest_beyond_rounding(problem, attempt, is_fixed)
        if not unsettled < before / 2:
            return
        yield attempt


def _largest_beyond_rounding(problem: Problem, attempt: Attempt, is_fixed: Array) -> tuple[float, Array]:
    """The largest residual that a state's own rounding does not explain, and that rounding for each state."""
    assert attempt.backup is not None
    n_states = problem.rows.n_states
    before, after = attempt.values[:n_states], attempt.backup.values[:n_states]
    residuals = abs(np.subtract(after, before, out=np.zeros(n_states), where=after != before))
    roundoffs = np.where(before > -np.inf, problem.own_roundoffs(attempt.values, attempt.backup.choice), 0.0)
    is_unsettled = (residuals > 2 * roundoffs) & ~is_fixed
    return problem.team.largest(residuals.max(initial=0.0, where=is_unsettled))[0], roundoffs


def _correction(problem: Problem, attempt: Attempt, is_fixed: Array, tolerance: float, solver: Solver) -> Array:
    """The optimal values of the model that pays the advantages.

    A fixed state keeps its row, which pays 0. So it adds no noise of its own, yet follows the others' corrections.
    """
    assert attempt.backup is not None
    rows = problem.rows
    pays, _ = advantages(rows, problem.gamma, attempt.values)
    pays[rows.per_row(is_fixed)] = -np.inf
    pays[rows.chosen(problem.proper(attempt.backup.choice))[is_fixed]] = 0
    shaped = problem.paying(pays)
    (solved,) = deque(solver(shaped, tolerance / 2, shaped.start(0.0)), maxlen=1)
    return solved.values
