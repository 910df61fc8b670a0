"""The last rung: policy iteration from below, with evaluations by LU."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...kernels.bellman import SweepResult, advantages, row_values
from ...kernels.rows import Rows
from ...runtime.arrays import Array, magnitude
from ...runtime.threads import interruptible
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Budget, Solver, has_stalled
from .krylov import improve
from .linear import MOST_PATIENT, Correction, complete_lu, correct, incomplete_lu, threshold_lu


def direct(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """A proper policy's value is a lower bound, and from there both kinds of step only raise values.

    If the first policy cannot be evaluated, since its solve fails or it lingers too long, `lower_bound` takes the
    place of its value. It returns only when rounding hides all further progress.
    """
    values = start.values
    backup = problem.backup(values)
    choice = problem.proper(backup.choice)
    evaluator = _Evaluator(problem)
    is_first = is_new_policy = True
    backups = 0.0
    has_choices = bool(problem.team.largest(len(problem.rows.reward) > len(choice))[0])
    progress = _Progress(problem, len(values), has_choices)
    # Another rung may have left values that are too high, and a policy that lingers would never lower them.
    may_rest_too_high = problem.gamma == 1 and start.residual < math.inf and has_choices
    while progress.idle_rounds < tuning.IDLE_ROUNDS:
        is_from_below = _is_lower_bound(problem, values, backup, slack=1)
        step = evaluator.evaluate(choice, values, counts_steps=is_first and may_rest_too_high)
        has_failed = not step.reduction <= tuning.STRICT_FORCING
        is_adrift = has_failed and has_choices and not is_from_below  # a chain's corrections converge from anywhere
        if is_first and (is_adrift or evaluator.steps > tuning.LONGEST_HORIZON):
            solves = _DirectSolves()
            values = lower_bound(problem, solves)
            backups += solves.backups
        elif not has_failed:
            values = evaluator.keep_better(values, step.values) if is_from_below and not is_first else step.values
        backup = problem.backup(values)
        yield Attempt(values, backup.residual, backups + step.backups + len(problem.rows.reward), 1, backup, choice)
        progress.note(values, backup, is_new_policy or evaluator.is_impatient, has_failed)

        swept = improve(problem, values, tuning.SWEEPS_BETWEEN_SOLVES)
        assert swept.choice is not None
        improved = problem.prefer(choice, swept.choice, swept.values, problem.roundoff(swept.values) / 4)
        is_first = False
        is_new_policy = not np.array_equal(improved, choice)
        values, backups, choice = swept.values, swept.backups, improved


def lower_bound(problem: Problem, solver: Solver) -> Array:
    """A true one even at gamma 1: the worst reward on the quickest way to an ending, for each of its steps."""
    if problem.gamma < 1:
        return problem.start()
    rows = problem.rows
    is_safe = row_values(rows, 1.0, problem.start(0.0)) > -np.inf
    is_over = problem.ended if problem.lost is None else problem.ended | problem.lost
    reward = np.where(rows.per_row(is_over), 0.0, np.where(is_safe, -1.0, -np.inf))
    timed = replace(problem.paying(reward), gamma=tuning.QUICKEST_DISCOUNT)
    (quickest,) = deque(solver(timed, 1 / 4, timed.start()), maxlen=1)
    choice = timed.backup(quickest.values).choice
    worst = rows.reward[rows.chosen(choice)][~is_over].min(initial=0.0)
    return problem.start(2 * worst * np.where(is_over, 0.0, -quickest.values))


class _DirectSolves:
    """A `Solver` of this rung alone, which counts its work."""

    backups = 0.0

    def __call__(self, problem: Problem, tolerance: float, start: Array, exactly: bool = True) -> Iterator[Attempt]:
        for attempt in direct(problem, Attempt(start), Budget(tolerance)):
            self.backups += attempt.backups
            yield attempt
            if attempt.residual <= tolerance:
                return


def _is_lower_bound(problem: Problem, values: Array, backup: SweepResult, slack: float) -> bool:
    """Whether a backup lowers no value by more than `slack` times its rounding error."""
    return backup.lowest >= -slack * problem.roundoff(values)


class _Evaluator:
    """Evaluates one policy after another, and remembers what kind of solve their chains allow.

    Its `patience` is the discount of the corrections. From a lower bound, a correction under any discount leads to a
    higher one. So where a solve fails, the next looks less far ahead, which is an easier system to solve.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._cutoffs = tuning.LU_CUTOFFS
        self._patience = self._last_patience = MOST_PATIENT
        self.is_impatient = False  # whether a failed solve has kept the last one from looking all the way ahead
        self._has_failed = False
        self._keeps_fill = False  # whether the cheap incomplete LU has failed, so that the dear one is worth its cost
        self.steps = 0.0  # the most that the policy takes on average, if they were counted

    def evaluate(self, choice: Array, values: Array, counts_steps: bool) -> Correction:
        problem = self._problem
        solve = partial(self._solve, problem.chain(values, choice), values, counts_steps)
        # SuperLU frees its memory only on the thread that allocated it, so the whole solve goes to one.
        is_large = problem.team.size == 1 and len(values) > tuning.DENSE_STATES
        step = interruptible(solve) if is_large else solve()
        if not step.reduction <= tuning.STRICT_FORCING and not self._cutoffs and not self._keeps_fill:
            self._keeps_fill = True
            return self.evaluate(choice, values, counts_steps)

        horizon = 1 / (1 - min(self._patience, problem.gamma))
        self.is_impatient = self._has_failed and self._patience < min(problem.gamma, MOST_PATIENT)
        self._last_patience = self._patience
        if step.reduction <= tuning.STRICT_FORCING:
            self._patience = min(1 - (1 - self._patience) / math.sqrt(tuning.IMPATIENCE), MOST_PATIENT)
        else:
            self._patience = 1 - 1 / math.sqrt(horizon)
            self._has_failed = True
        return step

    def keep_better(self, lower: Array, evaluated: Array) -> Array:
        """Rounding can let in a row that costs much over so long an episode. Then it looks less far from now on."""
        problem = self._problem
        has_fallen = (evaluated < lower - problem.roundoff(lower) * tuning.BEYOND_ROUNDING).any()
        if not problem.team.largest(has_fallen)[0]:
            return evaluated
        less_patient = max(1 - (1 - self._last_patience) * tuning.IMPATIENCE, tuning.LEAST_PATIENCE)
        self._patience = min(less_patient, self._last_patience)
        return np.maximum(lower, evaluated)

    def _solve(self, chain: Rows, values: Array, counts_steps: bool) -> Correction:
        """By the first of the cutoffs that an LU can afford. Later policies fill in alike, so they go on from it."""
        problem, system = self._problem, None
        while self._cutoffs and (system := complete_lu(problem, chain, self._cutoffs[0], self._patience)) is None:
            self._cutoffs = self._cutoffs[1:]
        if system is None:
            return self._solve_without_lu(chain, values)
        if counts_steps:
            self.steps = float(system.solution(system.right(np.ones(chain.n_states))).max(initial=0.0))
        return correct(problem, chain, values, system, tuning.FINEST_REDUCTION, tuning.FINEST_REDUCTION)

    def _solve_without_lu(self, chain: Rows, values: Array) -> Correction:
        """An unstable preconditioner can report a success that is none, so the plain residual has the last word."""
        problem = self._problem
        system = threshold_lu(problem, chain, self._patience) if self._keeps_fill else None
        system = system or incomplete_lu(problem, chain, self._patience)
        system = system._replace(steps=system.steps * tuning.WITHOUT_LU)
        step = correct(problem, chain, values, system, tuning.FINEST_REDUCTION, tuning.FINEST_REDUCTION)

        residual = advantages(chain, problem.gamma, values)[0]
        change = np.subtract(step.values, values, out=np.zeros(len(values)), where=values > -np.inf)
        left = advantages(chain._replace(reward=residual), min(problem.gamma, self._patience), change)[0]
        before, after = problem.team.largest(magnitude(residual), magnitude(left))
        is_solved = after <= max(before / 2, problem.roundoff(step.values) * tuning.BEYOND_ROUNDING)
        return step if is_solved else step._replace(reduction=1.0)


class _Progress:
    """Counts the rounds in a row that have gained nothing."""

    def __init__(self, problem: Problem, n_values: int, has_choices: bool) -> None:
        self._has_choices = has_choices
        self._problem = problem
        self._highest = np.full(n_values, -np.inf)
        self._residuals: list[float] = []
        self._at_failures: list[float] = []  # the residuals of the rounds whose solve failed
        self.idle_rounds = 0

    def note(self, values: Array, backup: SweepResult, is_new_system: bool, has_failed: bool) -> None:
        problem = self._problem
        roundoff = problem.roundoff(values)
        has_risen, is_any_new = problem.team.largest((values > self._highest + roundoff).any(), is_new_system)
        self._highest = np.maximum(self._highest, values)
        lowest_residual = min(self._residuals, default=math.inf)
        self._residuals.append(backup.residual)
        if has_failed:
            self._at_failures.append(backup.residual)

        # Among policies, a rise counts only from below. The same system again must halve the residual.
        climbs = has_risen and _is_lower_bound(problem, values, backup, slack=tuning.BEYOND_ROUNDING)
        is_progress = (is_any_new and (climbs or not self._has_choices)) or backup.residual < lowest_residual / 2
        # At gamma 1, gains that are this slight and never dry up belong to episodes too long to certify.
        is_slight = problem.gamma == 1 and backup.residual < roundoff * tuning.BEYOND_ROUNDING
        is_endless = is_slight and has_stalled(self._residuals, tuning.KRYLOV_ROUNDS)
        self.idle_rounds = 0 if is_progress and not is_endless else self.idle_rounds + 1
        if has_stalled(self._at_failures, tuning.IDLE_ROUNDS):
            self.idle_rounds = tuning.IDLE_ROUNDS
