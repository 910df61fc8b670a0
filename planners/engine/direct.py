"""The last rung: policy iteration with evaluations by LU."""

import math
from collections.abc import Iterator

import numpy as np

from . import tuning
from .attempt import Attempt, Budget
from .krylov import improve
from .linear import complete_lu, correct, incomplete_lu
from .problem import Problem


def direct(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """A proper policy's value is a lower bound, and from there both kinds of step only raise values.

    Where a solve fails, the sweeps go on alone. It returns only when rounding hides all further progress.
    """
    values, backup = start.values, problem.backup(start.values)
    choice, highest = problem.proper(backup.choice), np.full(len(values), -np.inf)
    lowest_residual, idle_rounds, backups, is_new = math.inf, 0, 0.0, True
    cutoffs: tuple[float, ...] = tuning.LU_CUTOFFS
    while idle_rounds < tuning.IDLE_ROUNDS:
        chain, roundoff = problem.chain(values, choice), problem.roundoff(values)
        system = None
        while cutoffs and (system := complete_lu(problem, chain, cutoffs[0])) is None:
            cutoffs = cutoffs[1:]  # later policies would fill in as well
        if system is None:
            system = incomplete_lu(problem, chain)
            system = system._replace(steps=system.steps * tuning.WITHOUT_LU)
        step = correct(problem, chain, values, system, tuning.FINEST_REDUCTION, tuning.FINEST_REDUCTION)
        if step.reduction <= tuning.FORCING:
            # A row that rounding let in can cost much over a long episode. Then keep the better of two lower bounds.
            is_lower_bound = backup.lowest >= -roundoff and lowest_residual < math.inf
            (has_fallen,) = problem.team.largest((step.values < values - roundoff / tuning.SUSPECT_SHARE).any())
            values = np.maximum(values, step.values) if is_lower_bound and has_fallen else step.values
        backup = problem.backup(values)
        yield Attempt(values, backup.residual, backups + step.backups + len(problem.rows.reward), 1, backup, choice)

        # A new policy must raise some value. The same one is only being refined, and must halve the residual.
        (has_risen,) = problem.team.largest(is_new and (values > highest + roundoff).any())
        (is_converging,) = problem.team.largest(backup.residual < lowest_residual / (1 if is_new else 2))
        idle_rounds = 0 if has_risen or is_converging else idle_rounds + 1
        highest, lowest_residual = np.maximum(highest, values), min(lowest_residual, backup.residual)
        swept = improve(problem, values, tuning.SWEEPS_BETWEEN_SOLVES)
        assert swept.choice is not None
        improved = problem.prefer(choice, swept.choice, swept.values, 0.0)
        values, backups, choice, is_new = swept.values, swept.backups, improved, not np.array_equal(improved, choice)
