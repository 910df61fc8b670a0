"""The last rung: policy iteration with evaluations by LU."""

import math
from collections.abc import Iterator

import numpy as np

from . import tuning
from .attempt import Attempt, Budget, checked
from .krylov import improve
from .linear import complete_lu, correct, incomplete_lu
from .problem import Problem


def direct(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """A proper policy's value is a lower bound, and from there both kinds of step only raise values.

    Where a solve fails, the sweeps go on alone. It returns only when rounding hides all further progress.
    """
    values, choice = start.values, problem.proper(problem.backup(start.values).choice)
    highest, lowest_residual, idle_rounds, backups = np.full(len(values), -np.inf), math.inf, 0, 0.0
    while idle_rounds < tuning.IDLE_ROUNDS:
        chain = problem.chain(values, choice)
        system = complete_lu(problem, chain)
        if system is None:
            system = incomplete_lu(problem, chain)
            system = system._replace(steps=system.steps * tuning.WITHOUT_LU)
        step = correct(problem, chain, values, system, tuning.FINEST_REDUCTION)
        values = step.values if step.reduction <= tuning.FORCING else values
        attempt = checked(problem, values, backups + step.backups)._replace(choice=choice)
        yield attempt
        (has_risen,) = problem.team.largest((values > highest + problem.roundoff(values)).any())
        idle_rounds = 0 if has_risen or attempt.residual < lowest_residual else idle_rounds + 1
        highest, lowest_residual = np.maximum(highest, values), min(lowest_residual, attempt.residual)
        swept = improve(problem, values, tuning.SWEEPS_BETWEEN_SOLVES)
        assert swept.choice is not None
        values, choice, backups = swept.values, swept.choice, swept.backups
