"""The two fast estimates: one for maps and their like, and one for models that mix fast."""

import numpy as np

from ..model.rows import Array, Rows
from .bellman import back_up
from .estimate import SWEEPS, Estimate
from .problem import Problem


class Ordered(Estimate):
    """Swept in place, outward from the best rewards and from below: good news crosses a map in one sweep."""

    _folds_self_loops = True

    def __init__(self, problem: Problem, start: Array | None = None) -> None:
        super().__init__(problem, in_place=True, start=start)
        self._is_fresh = start is None
        if self._is_fresh:
            self.values[:] = problem.floor()

    def improve(self, sweeps: int = 1) -> None:
        """Between two long runs of sweeps, also skips ahead along the geometric series that the gains form."""
        if sweeps < 16:
            self._sweep(sweeps)
            return
        first = self.values.copy()
        self._sweep(sweeps // 2)
        if self.change <= self.goal:
            return
        second = self.values.copy()
        self._sweep(sweeps // 2)
        earlier, later = second - first, self.values - second
        moving = abs(earlier) > max(1e-3 * abs(earlier).max(), self.noise())
        if self.change > self.goal and moving.any():
            ratio = float((later[moving] / earlier[moving] - self.noise() / abs(earlier[moving])).min())
            if 0 < ratio < 1:
                self.values += later * (ratio / (1 - ratio))

    def warm_up(self) -> None:
        """Replaces the floor by a rough value of the policy that heads for the rewards."""
        if self._is_fresh:
            self.choice = self._first_choice()
            self._follow()
            self._sweep_policy(1, 0.0, boldness=1.0)
            self._sweep_policy(3, self.goal, self._boldness)

    def _sweep(self, sweeps: int) -> None:
        super().improve(sweeps)

    def _arrange(self) -> None:
        self._lay_out(self.problem.search.order, self.problem.search.rank, self._folds_self_loops)

    def _first_choice(self) -> Array:
        guess = self._gather(self.problem.search.promise) if self._is_fresh else self.values
        return back_up(self.rows, self.gamma, guess).choice


class Centred(Estimate):
    """For models that never end and mix fast, where the error soon is the same in every state.

    After each synchronous sweep the values move to the middle of MacQueen's bounds, which removes it.
    """

    def __init__(self, problem: Problem, start: Array | None = None) -> None:
        super().__init__(problem, in_place=False, start=start)

    def improve(self, sweeps: int = 1) -> None:
        self.choice, self.change = self._centred_sweep(self.rows)
        self.iterations += 1

    def _sweep_policy(self, sweeps: int, goal: float, boldness: float) -> float:
        residual = np.inf
        for _ in range(sweeps * 3 if boldness else sweeps):  # they are cheap beside a sweep of all actions
            self._policy_sweeps += 0 if residual < np.inf else sweeps // 2
            residual = self._centred_sweep(self._chain.rows)[1]
            if residual <= goal:
                break
        return residual

    def _centred_sweep(self, rows: Rows) -> tuple[Array, float]:
        self.values, choice, lowest, highest = back_up(rows, self.gamma, self.values)
        self.values += self.gamma / (1 - self.gamma) * (lowest + highest) / 2
        return choice, (highest - lowest) / 2


def make_estimate(problem: Problem, sweep: str, start: Array | None = None) -> Estimate:
    if sweep not in SWEEPS:
        raise ValueError(f"sweep must be one of {', '.join(SWEEPS)}, not {sweep!r}")
    if sweep != "ordered":
        return Estimate(problem, sweep == "in_place", start)
    if not problem.mixes_fast():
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
        estimate.evaluate_roughly()
    return estimate
