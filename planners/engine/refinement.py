"""Solves each state to its own scale.

The rungs stop at the rounding error of the largest value anywhere, which may be more than all that another state is
worth. But V* - v is the optimal value of the model that pays each row its advantage. Once the states with large values
are held fixed, that model has only small values, and so the same rungs can solve it far more finely.
"""

import numpy as np

from ..kernels.bellman import advantages
from ..runtime.arrays import Array, magnitude
from . import tuning
from .problem import Problem
from .rungs.attempt import Attempt, checked
from .solver import Solver


def refine(problem: Problem, start: Attempt, tolerance: float, solver: Solver) -> Attempt | None:
    """Corrects values from the largest scale down, until each residual is within `tolerance` or its own rounding.

    It gives None if there was nothing to gain.
    """
    if start.residual <= tolerance or start.residual > problem.roundoff(start.values) * tuning.BEYOND_ROUNDING:
        return None
    team = problem.team
    attempt = start._replace(backup=start.backed_up(problem))
    refined = None
    is_fixed = np.zeros(problem.rows.n_states, bool)
    unsettled, roundoffs = _largest_beyond_rounding(problem, attempt, is_fixed)
    while unsettled > tolerance:
        is_fixed |= roundoffs > unsettled  # what is left to correct is lost in their rounding
        correction = _correction(problem, attempt, is_fixed, tolerance, solver)
        # A policy that lingers adds up the rounding.
        is_noise = team.largest(magnitude(correction)) > unsettled * tuning.LONGEST_HORIZON
        if is_noise or not team.all(problem.is_finite(correction)):
            break
        attempt = checked(problem, attempt.values + correction)
        before = unsettled
        unsettled, roundoffs = _largest_beyond_rounding(problem, attempt, is_fixed)
        if not unsettled < before / 2:
            break
        refined = attempt
    return refined


def _largest_beyond_rounding(problem: Problem, attempt: Attempt, is_fixed: Array) -> tuple[float, Array]:
    """The largest residual that a state's own rounding does not explain, and that rounding for each state."""
    backup = attempt.backed_up(problem)
    n_states = problem.rows.n_states
    before = attempt.values[:n_states]
    after = backup.values[:n_states]
    residuals = abs(np.subtract(after, before, out=np.zeros(n_states), where=after != before))
    roundoffs = np.where(before > -np.inf, problem.own_roundoffs(attempt.values, backup.choice), 0.0)
    is_unsettled = (residuals > 2 * roundoffs) & ~is_fixed
    return problem.team.largest(residuals.max(initial=0.0, where=is_unsettled)), roundoffs


def _correction(problem: Problem, attempt: Attempt, is_fixed: Array, tolerance: float, solver: Solver) -> Array:
    """The optimal values of the model that pays the advantages.

    A fixed state keeps its row, which pays 0. So it adds no noise of its own, yet follows the others' corrections.
    """
    rows = problem.rows
    chosen = rows.chosen(problem.proper(attempt.backed_up(problem).choice))
    pays = advantages(rows, problem.gamma, attempt.values).gain
    pays[rows.per_row(is_fixed)] = -np.inf
    pays[chosen[is_fixed]] = 0
    shaped = problem.paying(pays)
    return solver.settle(shaped, tolerance / 2, shaped.start(0.0)).values
