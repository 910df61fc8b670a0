"""Moves values toward those of a fixed policy, by the cheapest means that works on the model."""

from enum import Enum, auto

import numpy as np

from ..model.rows import Array, Rows
from .bellman import Backup, back_up, keep_unless_better, magnitude, noise_level, relaxed_sweep
from .graph import UNREACHED, make_arrive
from .layout import Chain
from .linear import DENSE_STATES, solve_by_krylov, solve_directly
from .problem import Problem

STEADY_BOLDNESS = 0.75
"""All of the overshoot is exact along corridors, but at the edge of stability where the policy has choices."""


class Stage(Enum):
    """How rough evaluations are done. Each stage gives way to the next when it stops paying."""

    BOLD = auto()  # sweeps that overshoot: fastest on maps
    KRYLOV = auto()  # BiCGSTAB: fastest on models that diffuse slowly
    SAFE = auto()  # plain sweeps from below and now and then an exact solve: values only rise, so it converges


class Evaluator:
    def __init__(self, problem: Problem, rows: Rows, gamma: float) -> None:
        """`rows` and `gamma` are the problem's, or a laid-out copy."""
        self.problem, self.rows, self.gamma, self.chain = problem, rows, gamma, Chain(rows)
        self.stage, self.boldness, self._is_safe = Stage.BOLD, 1.0, False
        # On a flat map, this many sweeps cross it several times, and cost about as much as an exact solve.
        self.worth_a_solve = 40 + int(4 * rows.n_states**0.5) * (rows.n_states > DENSE_STATES)
        self._sweeps_left = self.worth_a_solve if rows.ends.any() else 40
        self._changes: list[float] = []
        self._setbacks, self._krylov_works = 0, rows.n_states > 4 * DENSE_STATES
        self._unsolved: list[float] = []  # the residual at each exact solve that failed, since the last that worked
        if problem.can_dawdle:  # a value that overshoots could never come down again
            self.stage, self.boldness, self._is_safe, self._sweeps_left = Stage.SAFE, 0.0, True, 2 * self.worth_a_solve

    def follow(self, choice: Array, values: Array, margin: float | None) -> int:
        """Adopts `choice`, but where it gains no more than `margin`. Returns how many actions changed."""
        is_first = not len(choice) or self.chain.choice[0] == UNREACHED
        if margin is not None and not is_first:
            keep_unless_better(self.rows, self.gamma, values, self.chain.choice, choice, margin)
        changed = self.chain.follow(choice)
        if is_first and self.chain.is_aimless:
            self._sweeps_left = 40
        if changed > len(choice) // 100 and not is_first:
            self.boldness = min(self.boldness, STEADY_BOLDNESS)
        return changed

    def make_policy_end(self) -> None:
        if self.problem.gamma == 1:
            self.chain.follow(make_arrive(self.rows, self.rows.reward > -np.inf, self.rows.ends, self.chain.choice))

    def sweep(self, values: Array, count: int, goal: float = 0.0, boldness: float = 0.0) -> float:
        """Updates `values`, and returns the last residual."""
        return relaxed_sweep(self.chain.rows, self.gamma, values, self.chain.overshoot, boldness, count, goal)

    def exactly(self, values: Array) -> bool:
        """Returns False, with `values` unchanged, if the policy's episodes are too long for float64."""
        self.make_policy_end()
        solved = solve_directly(self.chain.rows, self.gamma)
        if solved is None:
            self._unsolved.append(self._residual(values))
            return False
        values[:], self._unsolved = solved, []
        return True

    def is_hopeless(self) -> bool:
        """Whether exact solves keep failing, and the sweeps between them get nowhere either."""
        return len(self._unsolved) >= 4 and self._unsolved[-1] > self._unsolved[-4] / 2

    def fully(self, values: Array, goal: float) -> bool:
        """Brings the residual down to `goal`, or else returns False."""
        if len(values) > DENSE_STATES and self.stage is Stage.BOLD:
            least = np.inf
            for _ in range(self._sweeps_left // 10):
                least = min(least, self._sweep_warily(values, 10, goal, least))
                if least <= max(goal, noise_level(values) / 2):
                    return True
            self.stage = Stage.KRYLOV
        # LU comes last: on a model that mixes fast it fills in completely, and there BiCGSTAB is quick.
        attempt = values.copy()
        while self._krylov_works:
            goal = max(goal, noise_level(attempt) / 5)
            if self._by_krylov(attempt, goal) <= max(5 * goal, noise_level(attempt)):
                values[:] = attempt
                return True
        return self.exactly(values)

    def roughly(self, values: Array, change: float, goal: float) -> None:
        """Goes as far as seems to pay, given the `change` that the last improvement made."""
        self._changes.append(change)
        if self.stage is Stage.BOLD and self._sweeps_left <= 0:
            self.stage = Stage.KRYLOV if self._krylov_works else Stage.SAFE
            self._changes = [change]
        if self.stage is Stage.BOLD:
            self._sweeps_left -= self._sweep_roughly(values, change, goal)
            return
        if self.stage is Stage.KRYLOV:
            gaining = len(self._changes) <= 5 or min(self._changes[-5:]) < min(self._changes[:-5]) / 2
            if gaining and self._krylov_works:
                self._by_krylov(values, max(change / 10, goal))
                return
            self.stage = Stage.SAFE
        if self._sweeps_left > 0:
            count = min(10 + len(self._changes), 50)
            self._sweeps_left -= count + 6  # the improvement costs about that many
            self.sweep(values, count, goal)
        elif self.fully(values, goal):
            if not self._is_safe:  # the policy came from wild values, and may be far worse than the floor
                np.maximum(values, self.problem.floor, out=values)
            self._is_safe = True
            # A slow mixer needs solve after solve; on a map, sweeps between them spread good news.
            self._sweeps_left = self.worth_a_solve // 4
        else:
            self.start_over(values)

    def start_over(self, values: Array) -> None:
        """Earlier stages can leave values too high, and sweeps bring those down only slowly."""
        if not self._is_safe:
            values[:] = self.problem.floor
        self.stage, self._sweeps_left, self._is_safe = Stage.SAFE, 2 * self.worth_a_solve, True

    def _sweep_roughly(self, values: Array, change: float, goal: float) -> int:
        """Returns how many sweeps to count against the stage."""
        count = 3 + len(self._changes)
        self._sweep_warily(values, count, goal, change)
        return count

    def _sweep_warily(self, values: Array, count: int, goal: float, expected: float) -> float:
        """Takes the sweeps back, and tries with less overshoot, if the residual ends well above that `expected`."""
        before = values.copy()
        while (residual := self.sweep(values, count, goal, self.boldness)) > 3 * expected and self.boldness:
            values[:] = before
            self.boldness = min(self.boldness / 1.4, STEADY_BOLDNESS) if self.boldness > 0.3 else 0.0
        return residual

    def _by_krylov(self, values: Array, goal: float) -> float:
        """Returns the new residual. After a setback it aims lower, and after three it is not tried again."""
        self.make_policy_end()
        chain, before = self.chain, self._residual(values)
        boldness, limit = 0.0 if self._setbacks else min(self.boldness, 0.55), 25 + self.worth_a_solve // 14
        aim = goal / 100**self._setbacks
        solved, converged = solve_by_krylov(chain.rows, self.gamma, values, chain.overshoot, boldness, aim, limit)
        after = self._residual(solved) if np.isfinite(solved).all() else np.inf
        if after < before:
            values[:] = solved
        self._setbacks = self._setbacks + 1 if after > max(before / 2, 5 * goal) else 0
        # Where episodes are too long for float64, a small residual means nothing.
        too_long = noise_level(values) > 0.01 * magnitude(chain.rows.reward) > 0
        self._krylov_works = (converged or after <= 5 * goal) and self._setbacks < 3 and not too_long
        return np.inf if too_long else min(before, after)

    def _residual(self, values: Array) -> float:
        backup = back_up(self.chain.rows, self.gamma, values)
        return max(backup.highest, -backup.lowest)


class SynchronousEvaluator(Evaluator):
    def sweep(self, values: Array, count: int, goal: float = 0.0, boldness: float = 0.0) -> float:
        residual = np.inf
        for _ in range(count):
            values[:], residual = self.after(back_up(self.chain.rows, self.gamma, values))
            if residual <= goal:
                break
        return residual

    def after(self, backup: Backup) -> tuple[Array, float]:
        """The next values, and the size of the step to them."""
        return backup.values, max(backup.highest, -backup.lowest)
