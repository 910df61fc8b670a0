"""The values and policy that an algorithm works on, and the steps that it takes with them."""

from functools import cached_property

import numpy as np

from ..model.rows import EPSILON, Array, Index
from .bellman import back_up, keep_unless_better, magnitude, relaxed_sweep, sweep
from .graph import UNREACHED, make_arrive
from .layout import Chain, lay_out
from .linear import DENSE_STATES, solve_by_krylov, solve_directly
from .problem import Problem

SWEEPS = ("ordered", "in_place", "synchronous")


class Estimate:
    """The textbook's estimate: swept in state order, in place or synchronously, and from zero."""

    def __init__(self, problem: Problem, in_place: bool, start: Array | None = None) -> None:
        self.problem, self.in_place = problem, in_place
        self.rows, self.gamma = problem.rows, problem.gamma
        self.order: Array | None = None
        self._arrange()
        self.values = np.zeros(self.rows.n_states) if start is None else self._gather(start)
        self.choice = np.zeros(self.rows.n_states, Index)
        self.iterations = 0
        self.change = np.inf
        """How far the last improvement moved a value."""
        self.goal = 0.0
        """The change at which the loop will look for a proof."""
        self._boldness = 0.8  # the share of `Chain.overshoot` taken; all of it is at the edge of stability
        self._policy_sweeps = 0

    def improve(self, sweeps: int = 1) -> None:
        """v(s) <- max over a of q(s, a) for every state, up to `sweeps` times."""
        new = self.values if self.in_place else np.empty_like(self.values)
        done, lowest, highest = sweep(
            self.rows, self.gamma, self.values, new, self.choice, (0, len(new)), sweeps, self.goal
        )
        self.values = new if done % 2 else self.values
        self.iterations, self.change = self.iterations + done, max(highest, -lowest, 0.0)

    def improve_policy(self) -> None:
        """policy(s) <- argmax over a of q(s, a), keeping the current action on a tie."""
        best = back_up(self.rows, self.gamma, self.values)
        self.choice = best.choice
        self.iterations, self.change = self.iterations + 1, max(best.highest, -best.lowest, 0.0)

    def adopt(self, choice: Array | None = None) -> None:
        """Starts from a policy: by default, that which looks best. At gamma 1 it is made to end."""
        self.choice = self._first_choice() if choice is None else self._gather(choice)
        if self.problem.gamma == 1:
            self._make_policy_end()
        self._follow()

    def warm_up(self) -> None:
        """Improves on the starting values, for algorithms that may mix the two kinds of step."""

    def evaluate(self) -> None:
        """v <- the value of the policy, by the cheapest of sweeps, BiCGSTAB and LU that gets there."""
        changed = self._follow()
        if changed or self.change > self.goal:
            goal = max(self.goal / 50, self.noise() / 2)
            if len(self.values) <= DENSE_STATES or not self._sweep_to(goal):
                self._solve_to(goal)

    def evaluate_exactly(self) -> None:
        self._follow()
        self._solve_directly()

    def evaluate_roughly(self, sweeps: int | None = None) -> None:
        """Moves v toward the value of the policy: by `sweeps` sweeps, or as far as seems to pay."""
        if self.change <= self.goal:
            return
        self._follow()
        if sweeps is not None:
            self._sweep_policy(sweeps, 0.0, boldness=0.0)
        elif self._policy_sweeps < self._sweep_budget:
            residual = self._sweep_policy(2 + 3 * self.iterations // 2, self.goal / 4, self._boldness)
            if residual > 10 * self.change:
                self._boldness /= 2
        else:
            self._solve_to(max(self.change / 10, self.goal / 4))

    def calm(self) -> None:
        """Takes half steps for a while. On a periodic chain, rounding can otherwise sustain a small cycle."""
        iterations = self.iterations
        for _ in range(300):
            before = self.values.copy()
            self.improve()
            if self.change <= self.goal:
                break
            self.values = (before + self.values) / 2
        self.iterations = iterations

    def noise(self) -> float:
        """The change that rounding alone can cause."""
        return 4 * EPSILON * magnitude(self.values)

    def all_values(self) -> Array:
        """A copy of the values, for all of the problem's states."""
        if self.order is None:
            return self.values.copy()
        values = np.where(self.problem.lost, -np.inf, 0.0)
        values[self.order] = self.values
        return values

    def all_choices(self) -> Array:
        choice = np.zeros(self.problem.rows.n_states, Index)
        choice[slice(None) if self.order is None else self.order] = self.choice
        return choice

    def release(self) -> None:
        """Frees the working copies of the model, after the last step."""
        self.rows = self.problem.rows
        vars(self).pop("_chain", None)

    def _arrange(self) -> None:
        if self.problem.lost.any():
            order = np.flatnonzero(~self.problem.lost)
            rank = np.full(self.rows.n_states, UNREACHED, Index)
            rank[order] = np.arange(len(order))
            self._lay_out(order, rank, fold=False)

    def _lay_out(self, order: Array, rank: Array, fold: bool) -> None:
        self.rows, self.gamma, self.order = lay_out(self.rows, self.gamma, order, rank, fold), 1.0, order

    def _gather(self, array: Array) -> Array:
        return array.copy() if self.order is None else array[self.order]

    def _first_choice(self) -> Array:
        return back_up(self.rows, self.gamma, self.values).choice

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.rows)

    @cached_property
    def _sweep_budget(self) -> int:
        """Sweeps cross a map in about its width. Needing many more, or never ending, marks a slow mixer."""
        return 30 + int(4 * len(self.values) ** 0.5) * bool(self.rows.ends.any())

    def _follow(self) -> int:
        chain = self._chain
        if len(self.choice) and chain.choice[0] != UNREACHED:
            keep_unless_better(self.rows, self.gamma, self.values, chain.choice, self.choice, self.goal / 4)
        return chain.follow(self.choice)

    def _sweep_policy(self, sweeps: int, goal: float, boldness: float) -> float:
        """Returns the last residual."""
        chain, residual = self._chain, np.inf
        self._policy_sweeps += sweeps
        if self.in_place:
            return relaxed_sweep(chain.rows, self.gamma, self.values, chain.overshoot, boldness, sweeps, goal)
        for _ in range(sweeps):
            self.values, _, lowest, highest = back_up(chain.rows, self.gamma, self.values)
            residual = max(highest, -lowest)
        return residual

    def _sweep_to(self, goal: float) -> bool:
        """Whether sweeps alone brought the policy's residual down to `goal`."""
        least = np.inf
        for _ in range(self._sweep_budget // 10):
            residual = self._sweep_policy(10, goal, self._boldness)
            if residual <= goal:
                return True
            if residual > 10 * least:
                self._boldness /= 2
            least = min(least, residual)
        return False

    def _solve_to(self, goal: float) -> None:
        if self.problem.gamma == 1:
            self._make_policy_end()
        chain = self._chain
        if len(self.values) > 4 * DENSE_STATES:
            before, limit = self._residual(self.values), 100 + int(len(self.values) ** 0.5)
            for _ in range(4):
                boldness = min(self._boldness, 0.5)
                values = solve_by_krylov(
                    chain.rows, self.gamma, self.values, chain.overshoot, boldness, goal, limit
                )
                after = self._residual(values)
                if after < before:
                    self.values = values
                if after <= max(5 * goal, self.noise()):
                    return
                if not after < before / 2:
                    self._boldness = 0.0
                before = min(before, after)
        self._solve_directly()

    def _solve_directly(self) -> None:
        values = solve_directly(self._chain.rows, self.gamma)
        if values is not None:
            self.values = values

    def _residual(self, values: Array) -> float:
        if not np.isfinite(values).all():
            return np.inf
        backed_up = back_up(self._chain.rows, self.gamma, values)
        return max(backed_up.highest, -backed_up.lowest)

    def _make_policy_end(self) -> None:
        self.choice = make_arrive(self.rows, self.rows.reward > -np.inf, self.rows.ends, self.choice)
        self._chain.follow(self.choice)
