"""The last rung: policy iteration with evaluations by LU."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..model.rows import Array, Rows
from ..threads import interruptible
from . import tuning
from .attempt import Attempt, Budget, has_stalled
from .krylov import improve
from .linear import MOST_PATIENT, Correction, complete_lu, correct, incomplete_lu
from .problem import Problem


def direct(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """A proper policy's value is a lower bound, and from there both kinds of step only raise values.

    Where a solve fails, the sweeps go on alone. It returns only when rounding hides all further progress.
    """
    team, values, backup = problem.team, start.values, problem.backup(start.values)
    choice, is_new, backups = problem.proper(backup.choice), True, 0.0
    highest, lowest_residual, idle_rounds = np.full(len(values), -np.inf), math.inf, 0
    residuals: list[float] = []
    cutoffs, patience = tuning.LU_CUTOFFS, MOST_PATIENT
    while idle_rounds < tuning.IDLE_ROUNDS:
        # SuperLU frees its memory only on the thread that allocated it, so the whole solve goes to one.
        evaluate = partial(_evaluate, problem, problem.chain(values, choice), values, cutoffs, patience)
        step, cutoffs = interruptible(evaluate) if team.size == 1 and len(values) > tuning.DENSE_STATES else evaluate()
        roundoff = problem.roundoff(values)
        is_lower_bound = backup.lowest >= -roundoff and lowest_residual < math.inf
        if is_lower_bound and team.largest((step.values < values - roundoff * tuning.BEYOND_ROUNDING).any())[0]:
            # Rounding let in a row that costs much over so long an episode. Keep the better bound, and look less far.
            values = np.maximum(values, step.values)
            patience = max(1 - (1 - patience) * tuning.IMPATIENCE, tuning.LEAST_PATIENCE)
        else:
            values, patience = step.values, min(1 - (1 - patience) / math.sqrt(tuning.IMPATIENCE), MOST_PATIENT)
        backup = problem.backup(values)
        yield Attempt(values, backup.residual, backups + step.backups + len(problem.rows.reward), 1, backup, choice)

        # A new policy must raise some value. The same one is only being refined, and must halve the residual.
        has_risen, is_any_new = team.largest((values > highest + roundoff).any(), is_new)
        is_progress = (is_any_new and has_risen) or backup.residual < lowest_residual / (1 if is_any_new else 2)
        # At gamma 1, gains that are this slight and never dry up belong to episodes too long to certify.
        residuals.append(backup.residual)
        is_slight = problem.gamma == 1 and backup.residual < roundoff * tuning.BEYOND_ROUNDING
        is_endless = is_slight and has_stalled(residuals, tuning.KRYLOV_ROUNDS)
        idle_rounds = 0 if is_progress and not is_endless else idle_rounds + 1
        highest, lowest_residual = np.maximum(highest, values), min(lowest_residual, backup.residual)

        swept = improve(problem, values, tuning.SWEEPS_BETWEEN_SOLVES)
        assert swept.choice is not None
        improved = problem.prefer(choice, swept.choice, swept.values, 0.0)
        values, backups, choice, is_new = swept.values, swept.backups, improved, not np.array_equal(improved, choice)


def _evaluate(
    problem: Problem, chain: Rows, values: Array, cutoffs: tuple[float, ...], patience: float
) -> tuple[Correction, tuple[float, ...]]:
    """By the first of `cutoffs` that an LU can afford. Returns those from it on, as later policies fill in alike."""
    while cutoffs and (system := complete_lu(problem, chain, cutoffs[0], patience)) is None:
        cutoffs = cutoffs[1:]
    if not cutoffs or system is None:
        system = incomplete_lu(problem, chain)
        system = system._replace(steps=system.steps * tuning.WITHOUT_LU)
    step = correct(problem, chain, values, system, tuning.FINEST_REDUCTION, tuning.FINEST_REDUCTION)
    return step if step.reduction <= tuning.FORCING else step._replace(values=values), cutoffs
