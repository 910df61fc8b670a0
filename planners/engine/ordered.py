"""The two fast estimates: one for maps and their like, and one for models that mix fast."""

from functools import cached_property

import numpy as np

from ..model.rows import Array, Index
from .bellman import back_up
from .estimate import Estimate
from .evaluator import CentredEvaluator, Evaluator, centred
from .problem import Problem

SWEEPS = ("ordered", "in_place", "synchronous")
_BOLD_ROUNDS = 10


class Ordered(Estimate):
    """Swept in place, outward from the best rewards and from below: good news crosses a map in one sweep."""

    _folds_self_loops = True

    def __init__(self, problem: Problem, start: Array | None = None) -> None:
        super().__init__(problem, in_place=True, start=start)
        self._is_fresh = start is None
        if self._is_fresh:
            self.values[:] = problem.floor

    def improve(self, sweeps: int = 1) -> None:
        """Between two long runs of sweeps, also skips ahead along the geometric series that the gains form."""
        if sweeps < 16:
            self._sweep(sweeps)
            return
        first = self.values.copy()
        self._sweep(sweeps // 2 - 1)
        if self.change <= self.goal:
            return
        second = self.values.copy()
        self._sweep(sweeps // 2 - 1)
        earlier, later = second - first, self.values - second
        moving = abs(earlier) > max(1e-3 * abs(earlier).max(), self.noise())
        if self.change > self.goal and moving.any():
            ratio = float((later[moving] / earlier[moving] - self.noise() / abs(earlier[moving])).min())
            if 0 < ratio < 1:
                self.values += later * (ratio / (1 - ratio))
                self._sweep(2)  # so that `change` speaks of the new values

    def warm_up(self) -> None:
        """Replaces the floor by a rough value of the policy that heads for the rewards."""
        if self._is_fresh:
            self.evaluator.follow(self._first_choice(), self.values, None)
            self.evaluator.sweep(self.values, 4, self.goal, self.evaluator.boldness)

    def _sweep(self, sweeps: int) -> None:
        super().improve(sweeps)

    def _arrange(self) -> None:
        self._lay_out(self.problem.search.order, self.problem.search.rank, self._folds_self_loops)

    def _first_choice(self) -> Array:
        guess = self._gather(self.problem.take_promise()) if self._is_fresh else self.values
        self._is_fresh = False
        return back_up(self.rows, self.gamma, guess).choice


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
        """From zero the best action is the one that pays most, which takes no sweep to find."""
        if not self.values.any():
            no_entries = self.rows._replace(first_entry=np.zeros(len(self.rows.first_entry), Index))
            self.evaluator.follow(back_up(no_entries, 0.0, self.values).choice, self.values, None)
            self.evaluator.sweep(self.values, 4)

    @cached_property
    def evaluator(self) -> Evaluator:
        return CentredEvaluator(self.problem, self.rows, self.gamma)


def make_estimate(problem: Problem, sweep: str, start: Array | None = None) -> Estimate:
    if sweep not in SWEEPS:
        raise ValueError(f"sweep must be one of {', '.join(SWEEPS)}, not {sweep!r}")
    if sweep != "ordered":
        return Estimate(problem, sweep == "in_place", start)
    if problem.gamma == 1 or not problem.mixes_fast():
        return Ordered(problem, start)
    return Estimate(problem, True, start) if problem.rows.ends.any() else Centred(problem, start)


def solve_roughly(problem: Problem, goal: float, rounds: int, start: Array | None = None) -> Estimate:
    """Modified policy iteration for a side problem, which needs no proof or gets its own."""
    estimate = make_estimate(problem, "ordered", start)
    estimate.goal = goal
    estimate.warm_up()
    while estimate.change > estimate.goal and estimate.iterations < rounds:
        estimate.improve()
        estimate.goal = max(goal, estimate.noise())
        if estimate.iterations == _BOLD_ROUNDS and start is None and estimate.change > estimate.goal:
            estimate.evaluator.start_over(estimate.values)
        estimate.evaluate_roughly()
    return estimate
