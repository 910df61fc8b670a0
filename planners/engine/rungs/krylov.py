"""The rung for slow mixers and wide rows: inexact policy iteration, with evaluations by BiCGSTAB."""

from collections.abc import Iterator

import numpy as np

from ...kernels.ordered import sweep_components
from ...runtime.arrays import Array
from .. import tuning
from ..ordering import Shape
from ..problem import Problem
from .attempt import Attempt, Budget, checked, has_stalled
from .linear import correct, incomplete_lu, unpreconditioned


def krylov(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """Its values are not monotone and can diverge, so it ends with the best that it has seen."""
    best = attempt = improve(problem, start.values) if start.choice is None else start._replace(backups=0, iterations=0)
    residuals, previous, forcing = [attempt.residual], np.empty(0), tuning.FORCING
    steady: list[float] = []  # the residuals that the present policy has had
    while True:
        yield attempt
        assert attempt.choice is not None
        choice = problem.proper(attempt.choice)
        has_one_policy = len(problem.rows.reward) == len(choice)
        (is_changing,) = problem.team.largest(not has_one_policy and not np.array_equal(choice, previous))
        to_tolerance = max(budget.tolerance, problem.roundoff(attempt.values) / 4) / attempt.residual / 4
        finest = min(max(to_tolerance, tuning.FINEST_REDUCTION), forcing)
        enough = forcing if is_changing else finest
        chain = problem.chain(attempt.values, choice)
        system = (unpreconditioned if problem.ordering().shape is Shape.MIXING else incomplete_lu)(problem, chain)
        step = correct(problem, chain, attempt.values, system, enough, finest)
        attempt, previous = improve(problem, step.values), choice
        attempt = attempt._replace(backups=attempt.backups + step.backups)
        residuals.append(attempt.residual)
        if attempt.residual < best.residual:
            best = attempt
        steady = [attempt.residual] if is_changing else [*steady, attempt.residual]
        is_stuck = has_stalled(residuals, tuning.KRYLOV_ROUNDS) or has_stalled(steady, tuning.IDLE_ROUNDS)
        if is_stuck or not step.reduction <= max(enough, tuning.STRICT_FORCING):
            yield best._replace(backups=attempt.backups)
            return
        forcing = tuning.STRICT_FORCING if has_stalled(residuals, tuning.INEXACT_ROUNDS) else forcing


def improve(problem: Problem, values: Array, sweeps: int = 1) -> Attempt:
    """Optimality sweeps and their greedy policy.

    They are Gauss-Seidel, first against the order and then along it, since a policy's threshold may have to move
    either way. Where no order matters, one Jacobi sweep on all cores does as well.
    """
    ordering, rows = problem.ordering(), problem.rows
    if ordering.shape is Shape.MIXING and sweeps == 1:
        attempt = checked(problem, values)
        assert attempt.backup is not None
        return attempt._replace(choice=attempt.backup.choice)
    values, chosen, whole = values.copy(), rows.first_row[:-1].copy(), np.array([0, ordering.n_live])
    for order, count in ((ordering.live[::-1].copy(), 1), (ordering.live, sweeps)):
        _, residual = sweep_components(
            rows, problem.gamma, problem.temperature, order, whole, values, chosen, 0, count, 0.0
        )
        problem.team.exchange(values)
    choice = chosen - rows.first_row[:-1]
    return Attempt(values, problem.team.largest(residual)[0], (1 + sweeps) * len(rows.reward), choice=choice)
