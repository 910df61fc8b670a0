"""Evaluates one policy after another, by the surest linear solve that their chains allow."""

import math
from functools import partial

import numpy as np

from ...kernels.bellman import advantages
from ...kernels.rows import Rows
from ...runtime.arrays import Array, magnitude
from ...runtime.threads import interruptible
from .. import tuning
from ..problem import Problem
from .linear import FULL_FORESIGHT, Correction, System, correct
from .preconditioners import complete_lu, incomplete_lu, threshold_lu


class Evaluator:
    """Its *foresight* is the discount of the corrections.

    From a lower bound, a correction under any discount leads to a higher one. So where a solve fails, the next looks
    less far ahead, which is an easier system to solve.
    """

    def __init__(self, problem: Problem) -> None:
        self.is_shortsighted = False  # whether a failed solve has kept the last one from looking all the way ahead
        self.steps = 0.0  # the most that the policy takes on average, if they were counted
        self._problem = problem
        self._cutoffs = tuning.LU_CUTOFFS
        self._foresight = FULL_FORESIGHT
        self._last_foresight = FULL_FORESIGHT
        self._has_ever_failed = False
        self._keeps_fill = False  # whether the cheap incomplete LU has failed, so that the dear one is worth its cost

    def evaluate(self, choice: Array, values: Array, counts_steps: bool = False) -> Correction:
        problem = self._problem
        solve = partial(self._solve, problem.chain(values, choice), values, counts_steps)
        # SuperLU frees its memory only on the thread that allocated it, so the whole solve goes to one.
        is_large = problem.team.size == 1 and len(values) > tuning.DENSE_STATES
        step = interruptible(solve) if is_large else solve()
        if step.has_failed and not self._cutoffs and not self._keeps_fill:
            self._keeps_fill = True
            return self.evaluate(choice, values, counts_steps)

        self.is_shortsighted = self._has_ever_failed and self._foresight < min(problem.gamma, FULL_FORESIGHT)
        self._last_foresight = self._foresight
        if step.has_failed:
            horizon = 1 / (1 - min(self._foresight, problem.gamma))
            self._foresight = 1 - 1 / math.sqrt(horizon)
            self._has_ever_failed = True
        else:
            self._foresight = min(1 - (1 - self._foresight) / math.sqrt(tuning.FORESIGHT_CUT), FULL_FORESIGHT)
        return step

    def keep_better(self, lower: Array, evaluated: Array) -> Array:
        """Rounding can let in a row that costs much over so long an episode. Then it looks less far from now on."""
        problem = self._problem
        has_fallen = (evaluated < lower - problem.roundoff(lower) * tuning.BEYOND_ROUNDING).any()
        if not problem.team.any(has_fallen):
            return evaluated
        shorter = max(1 - (1 - self._last_foresight) * tuning.FORESIGHT_CUT, tuning.LEAST_FORESIGHT)
        self._foresight = min(shorter, self._last_foresight)
        return np.maximum(lower, evaluated)

    def _solve(self, chain: Rows, values: Array, counts_steps: bool) -> Correction:
        system = self._affordable_lu(chain)
        if system is None:
            return self._solve_without_lu(chain, values)
        if counts_steps:
            steps = system.solution(system.right(np.ones(chain.n_states)))
            self.steps = float(steps.max(initial=0.0))
        return self._correct(chain, values, system)

    def _affordable_lu(self, chain: Rows) -> System | None:
        """At the first cutoff that allows one. Later policies fill in alike, so they go on from that cutoff."""
        while self._cutoffs:
            system = complete_lu(self._problem, chain, self._cutoffs[0], self._foresight)
            if system is not None:
                return system
            self._cutoffs = self._cutoffs[1:]
        return None

    def _solve_without_lu(self, chain: Rows, values: Array) -> Correction:
        """An unstable preconditioner can report a success that is none, so the plain residual has the last word."""
        problem = self._problem
        system = threshold_lu(problem, chain, self._foresight) if self._keeps_fill else None
        if system is None:
            system = incomplete_lu(problem, chain, self._foresight)
        step = self._correct(chain, values, system._replace(steps=system.steps * tuning.WITHOUT_LU))

        residual = advantages(chain, problem.gamma, values).gain
        change = np.subtract(step.values, values, out=np.zeros(len(values)), where=values > -np.inf)
        left_over = advantages(chain.paying(residual), min(problem.gamma, self._foresight), change).gain
        before, after = problem.team.maxima(magnitude(residual), magnitude(left_over))
        is_solved = after <= max(before / 2, problem.roundoff(step.values) * tuning.BEYOND_ROUNDING)
        return step if is_solved else step._replace(reduction=1.0)

    def _correct(self, chain: Rows, values: Array, system: System) -> Correction:
        return correct(self._problem, chain, values, system, tuning.FINEST_REDUCTION, tuning.FINEST_REDUCTION)
