"""The rung for slow mixers and wide rows: inexact policy iteration, with evaluations by BiCGSTAB."""

from collections.abc import Iterator

import numpy as np

from ...kernels.ordered import sweep_components
from ...runtime.arrays import Array
from .. import tuning
from ..ordering import Shape
from ..problem import Problem
from .attempt import Attempt, Budget, checked, has_stalled
from .linear import Correction, correct
from .preconditioners import incomplete_lu, unpreconditioned


def krylov(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """Its values are not monotone and can diverge, so it ends with the best that it has seen."""
    attempt = improve(problem, start.values) if start.choice is None else start._replace(backups=0, iterations=0)
    best = attempt
    residuals = [attempt.residual]
    under_this_policy: list[float] = []  # the residuals since it last changed
    previous_choice = np.empty(0)
    forcing = tuning.FORCING
    while True:
        yield attempt
        assert attempt.choice is not None
        choice = problem.proper(attempt.choice)
        is_changing = problem.team.any(problem.rows.has_choices and not np.array_equal(choice, previous_choice))
        previous_choice = choice

        finest = min(_reduction_needed(problem, attempt, budget), forcing)
        enough = forcing if is_changing else finest
        step = _evaluate(problem, choice, attempt.values, enough, finest)
        attempt = improve(problem, step.values)
        attempt = attempt._replace(backups=attempt.backups + step.backups)

        if attempt.residual < best.residual:
            best = attempt
        if is_changing:
            under_this_policy.clear()
        under_this_policy.append(attempt.residual)
        residuals.append(attempt.residual)
        is_stuck = has_stalled(residuals, tuning.KRYLOV_ROUNDS) or has_stalled(under_this_policy, tuning.IDLE_ROUNDS)
        if is_stuck or not step.reduction <= max(enough, tuning.STRICT_FORCING):
            yield best._replace(backups=attempt.backups)
            return
        if has_stalled(residuals, tuning.INEXACT_ROUNDS):
            forcing = tuning.STRICT_FORCING


def _reduction_needed(problem: Problem, attempt: Attempt, budget: Budget) -> float:
    """The share of its residual that would bring the attempt well within the tolerance."""
    goal = max(budget.tolerance, problem.roundoff(attempt.values) / 4)
    return max(goal / attempt.residual / 4, tuning.FINEST_REDUCTION)


def _evaluate(problem: Problem, choice: Array, values: Array, enough: float, finest: float) -> Correction:
    chain = problem.chain(values, choice)
    mixes = problem.ordering().shape is Shape.MIXING
    system = unpreconditioned(problem, chain) if mixes else incomplete_lu(problem, chain)
    return correct(problem, chain, values, system, enough, finest)


def improve(problem: Problem, values: Array, n_sweeps: int = 1) -> Attempt:
    """Optimality sweeps and their greedy policy.

    They are Gauss-Seidel, first against the order and then along it, since a policy's threshold may have to move
    either way. Where no order matters, one Jacobi sweep on all cores does as well.
    """
    ordering = problem.ordering()
    rows = problem.rows
    if ordering.shape is Shape.MIXING and n_sweeps == 1:
        attempt = checked(problem, values)
        return attempt._replace(choice=attempt.backed_up(problem).choice)

    values = values.copy()
    chosen = rows.first_row[:-1].copy()
    one_run = np.array([0, ordering.n_live])
    for order, count in ((ordering.live[::-1].copy(), 1), (ordering.live, n_sweeps)):
        _, residual = sweep_components(
            rows, problem.gamma, problem.temperature, order, one_run, values, chosen, 0, 0, count, 0.0
        )
        problem.team.exchange(values)
    choice = chosen - rows.first_row[:-1]
    return Attempt(values, problem.team.largest(residual), (1 + n_sweeps) * rows.n_rows, choice=choice)
