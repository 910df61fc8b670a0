"""The fast estimate for models that mix fast."""

from functools import cached_property

import numpy as np

from ..model.rows import Array, Index, Rows
from .bellman import Backup, back_up
from .estimate import Estimate
from .evaluator import Evaluator, SynchronousEvaluator
from .problem import Problem

WARM_UP_SWEEPS = 4


class Centred(Estimate):
    """For models that never end and mix fast, where the error soon is the same in every state.

    After each synchronous sweep the values move to the middle of MacQueen's bounds, which removes it.
    """

    def __init__(self, problem: Problem, start: Array | None = None) -> None:
        super().__init__(problem, in_place=False, start=start)

    def improve(self, sweeps: int = 1) -> None:
        backup = back_up(self.rows, self.gamma, self.values)
        self.iterations, self.choice = self.iterations + 1, backup.choice
        self.change = max(backup.highest, -backup.lowest)
        self.last_backup = backup if self.change < self.goal else None
        if self.last_backup is None:
            self.values, self.change = centred(backup, self.gamma)

    def warm_up(self) -> None:
        if not self.values.any():
            self.evaluator.follow(best_paying(self.rows), self.values, None)
            self.evaluator.sweep(self.values, WARM_UP_SWEEPS)

    @cached_property
    def evaluator(self) -> Evaluator:
        return CentredEvaluator(self.problem, self.rows, self.gamma)


class CentredEvaluator(SynchronousEvaluator):
    def after(self, backup: Backup) -> tuple[Array, float]:
        return centred(backup, self.gamma)

    def _sweep_roughly(self, values: Array, change: float, goal: float) -> int:
        goal = rough_goal(change, self._changes[0], goal)
        return 0 if self.sweep(values, 10 + 5 * len(self._changes), goal) <= goal else 20


def centred(backup: Backup, gamma: float) -> tuple[Array, float]:
    """The middle of MacQueen's bounds on the fixed point, and half the spread of the changes."""
    shift = gamma / (1 - gamma) * (backup.lowest + backup.highest) / 2
    return backup.values + shift, (backup.highest - backup.lowest) / 2


def best_paying(rows: Rows) -> Array:
    """The greedy actions for values of zero, found without reading any successors."""
    return back_up(
        rows._replace(first_entry=np.zeros(len(rows.first_entry), Index)), 0.0, np.zeros(rows.n_states)
    ).choice


def rough_goal(change: float, first_change: float, goal: float) -> float:
    """An improvement about squares the error, so evaluating further than that is wasted."""
    return max(2 * goal, change * min(0.02, change / first_change / 50))
