"""The last rung: policy iteration from below, with evaluations by LU."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...kernels.bellman import Backup, keep_unless_better
from ...runtime.arrays import Array
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Budget, checked, has_stalled
from .evaluator import Evaluator
from .krylov import improve


def direct(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """A proper policy's value is a lower bound, and from there both kinds of step only raise values.

    It returns only when rounding hides all further progress.
    """
    evaluator = Evaluator(problem)
    progress = _Progress(problem, len(start.values))
    choice, evaluated = _first_round(problem, start, evaluator)
    is_new_policy = True
    while True:
        attempt = checked(problem, evaluated.values, evaluated.backups)
        yield attempt._replace(choice=choice)
        progress.note(attempt, is_new_policy or evaluator.is_shortsighted, evaluated.has_failed)
        if progress.has_ended:
            return

        swept = improve(problem, attempt.values, tuning.SWEEPS_BETWEEN_SOLVES)
        improved = _keeping_ties(problem, choice, swept)
        is_new_policy = not np.array_equal(improved, choice)
        choice = improved
        # Sweeps keep a lower bound one, so the backup from before them still tells.
        is_from_below = _is_lower_bound(problem, swept.values, attempt.backed_up(problem), slack=1)
        evaluated = _evaluate(evaluator, choice, swept, is_from_below)


class _Evaluated(NamedTuple):
    values: Array
    backups: float
    has_failed: bool


def _first_round(problem: Problem, start: Attempt, evaluator: Evaluator) -> tuple[Array, _Evaluated]:
    """The first policy, and its value. Where that cannot be had, a `lower_bound` takes its place."""
    backup = problem.backup(start.values)
    choice = problem.proper(backup.choice)
    has_choices = problem.team.any(problem.rows.has_choices)
    is_from_below = _is_lower_bound(problem, start.values, backup, slack=1)
    # Another rung may have left values that are too high, and a policy that lingers would never lower them.
    may_rest_too_high = problem.gamma == 1 and start.residual < math.inf and has_choices
    step = evaluator.evaluate(choice, start.values, counts_steps=may_rest_too_high)

    is_adrift = step.has_failed and has_choices and not is_from_below  # a chain's corrections converge from anywhere
    if is_adrift or evaluator.steps > tuning.LONGEST_HORIZON:
        solves = _DirectSolves()
        values = lower_bound(problem, solves.settle)
        return choice, _Evaluated(values, step.backups + solves.backups, step.has_failed)
    return choice, _Evaluated(start.values if step.has_failed else step.values, step.backups, step.has_failed)


def _evaluate(evaluator: Evaluator, choice: Array, swept: Attempt, is_from_below: bool) -> _Evaluated:
    step = evaluator.evaluate(choice, swept.values)
    if step.has_failed:
        values = swept.values
    elif is_from_below:
        values = evaluator.keep_better(swept.values, step.values)
    else:
        values = step.values
    return _Evaluated(values, swept.backups + step.backups, step.has_failed)


def _keeping_ties(problem: Problem, current: Array, swept: Attempt) -> Array:
    """The sweeps' greedy policy, but where it gains no more than rounding. So ties cannot cycle."""
    assert swept.choice is not None
    choice = swept.choice.copy()
    margin = problem.roundoff(swept.values) / 4
    keep_unless_better(problem.rows, problem.gamma, swept.values, current, choice, margin, 0.0)
    return choice


def _is_lower_bound(problem: Problem, values: Array, backup: Backup, slack: float) -> bool:
    """Whether a backup lowers no value by more than `slack` times its rounding error."""
    return backup.lowest >= -slack * problem.roundoff(values)


def lower_bound(problem: Problem, settle: Callable[[Problem, float], Attempt]) -> Array:
    """A true one even at gamma 1: the worst reward on the quickest way to an ending, for each of its steps.

    `settle` solves a problem to a tolerance.
    """
    if problem.gamma < 1:
        return problem.start()
    rows = problem.rows
    is_over = problem.is_over
    step_costs = np.select([rows.per_row(is_over), problem.safe_rows()], [0.0, -1.0], -np.inf)
    timed = replace(problem.paying(step_costs), gamma=tuning.QUICKEST_DISCOUNT)
    quickest = settle(timed, 1 / 4)
    rewards = rows.reward[rows.chosen(quickest.backed_up(timed).choice)]
    worst = rewards[~is_over].min(initial=0.0)
    steps = np.where(is_over, 0.0, -quickest.values)
    return problem.start(2 * worst * steps)


class _DirectSolves:
    """Solves side problems by this rung alone, and counts its work."""

    backups = 0.0

    def settle(self, problem: Problem, tolerance: float) -> Attempt:
        for attempt in direct(problem, Attempt(problem.start()), Budget(tolerance)):
            self.backups += attempt.backups
            if attempt.residual <= tolerance:
                break
        return attempt


class _Progress:
    """Tells when several rounds in a row have gained nothing."""

    def __init__(self, problem: Problem, n_values: int) -> None:
        self._problem = problem
        self._has_choices = problem.team.any(problem.rows.has_choices)
        self._highest = np.full(n_values, -np.inf)
        self._residuals: list[float] = []
        self._at_failures: list[float] = []  # the residuals of the rounds whose solve failed
        self._idle_rounds = 0

    @property
    def has_ended(self) -> bool:
        return self._idle_rounds >= tuning.IDLE_ROUNDS or has_stalled(self._at_failures, tuning.IDLE_ROUNDS)

    def note(self, attempt: Attempt, is_new_system: bool, has_failed: bool) -> None:
        problem = self._problem
        roundoff = problem.roundoff(attempt.values)
        has_risen = problem.team.any((attempt.values > self._highest + roundoff).any())
        has_halved = attempt.residual < min(self._residuals, default=math.inf) / 2
        self._highest = np.maximum(self._highest, attempt.values)
        self._residuals.append(attempt.residual)
        if has_failed:
            self._at_failures.append(attempt.residual)

        # Among policies, a rise counts only from below. The same system again must halve the residual.
        is_from_below = _is_lower_bound(problem, attempt.values, attempt.backed_up(problem), tuning.BEYOND_ROUNDING)
        climbs = (has_risen and is_from_below) or not self._has_choices
        is_progress = (problem.team.any(is_new_system) and climbs) or has_halved
        # At gamma 1, gains that are this slight and never dry up belong to episodes too long to certify.
        is_slight = problem.gamma == 1 and attempt.residual < roundoff * tuning.BEYOND_ROUNDING
        is_endless = is_slight and has_stalled(self._residuals, tuning.KRYLOV_ROUNDS)
        if is_progress and not is_endless:
            self._idle_rounds = 0
        else:
            self._idle_rounds += 1
