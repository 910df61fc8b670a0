"""The values and policy that an algorithm works on, and the steps that it takes with them."""

from functools import cached_property

import numpy as np

from ..model.rows import Array, Index
from .bellman import Backup, back_up, noise_level, sweep
from .evaluator import Evaluator, SynchronousEvaluator
from .graph import UNREACHED
from .iterate import Iterate
from .layout import lay_out
from .problem import Problem


class Estimate(Iterate):
    """The textbook's estimate: swept in state order, in place or synchronously, and from zero."""

    def __init__(self, problem: Problem, in_place: bool, start: Array | None = None) -> None:
        self.problem, self.in_place = problem, in_place
        self.rows, self.gamma = problem.rows, problem.gamma
        self.order: Array | None = None
        self._arrange()
        self.values = np.zeros(self.rows.n_states) if start is None else self._gather(start)
        self.choice = np.zeros(self.rows.n_states, Index)
        self._has_started_over = False
        self._next_check = 10_000 + 20 * self.rows.n_states if problem.gamma == 1 else np.inf
        self.last_backup: Backup | None = None
        """A plain backup of the current values, if one is at hand for the proof."""

    @cached_property
    def evaluator(self) -> Evaluator:
        return (Evaluator if self.in_place else SynchronousEvaluator)(self.problem, self.rows, self.gamma)

    def improve(self, sweeps: int = 1) -> None:
        """v(s) <- max over a of q(s, a) for every state, up to `sweeps` times."""
        new = self.values if self.in_place else np.empty_like(self.values)
        done, lowest, highest = sweep(
            self.rows, self.gamma, self.values, new, self.choice, (0, len(new)), sweeps, self.goal
        )
        self.values = new if done % 2 else self.values
        self.iterations, self.change = self.iterations + done, max(highest, -lowest, 0.0)
        if self.iterations >= self._next_check:  # so many sweeps may be chasing a total that is out of reach
            self._next_check *= 4
            self.evaluator.follow(self.choice.copy(), self.values, None)
            self.evaluator.exactly(self.values.copy())

    def improve_policy(self) -> None:
        """policy(s) <- argmax over a of q(s, a), keeping the current action on a tie."""
        best = back_up(self.rows, self.gamma, self.values)
        self.choice = best.choice
        self.iterations, self.change = self.iterations + 1, max(best.highest, -best.lowest, 0.0)

    def adopt(self, choice: Array | None = None) -> None:
        """Starts from a policy: by default, that which looks best. At gamma 1 it is made to end."""
        self.evaluator.follow(self._first_choice() if choice is None else self._gather(choice), self.values, None)
        self.evaluator.make_policy_end()
        self.choice = self.evaluator.chain.choice.copy()

    def warm_up(self) -> None:
        """Improves on the starting values, for algorithms that may mix the two kinds of step."""

    def evaluate(self, exactly: bool = False) -> None:
        """v <- the value of the policy."""
        evaluator, self.last_backup = self.evaluator, None
        if evaluator.follow(self.choice, self.values, self.goal / 4) or self.change > self.goal:
            done = (
                evaluator.exactly(self.values)
                if exactly and not self.problem.mixes_fast()
                else evaluator.fully(self.values, self.goal / 10)
            )
            if not done:  # its episodes are too long for float64, and any rough value will lead away from it
                evaluator.start_over(self.values)
                evaluator.sweep(self.values, evaluator.worth_a_solve)
            self.choice = evaluator.chain.choice.copy()

    def evaluate_roughly(self, sweeps: int | None = None) -> None:
        """Moves v toward the value of the policy: by `sweeps` sweeps, or as far as seems to pay."""
        if self.change <= max(self.goal, 2 * self.noise()):
            return
        self.evaluator.follow(self.choice, self.values, self.goal / 4 if self.problem.can_dawdle else None)
        if sweeps is None:
            self.evaluator.roughly(self.values, self.change, self.goal / 4)
        else:
            for done in range(0, sweeps, 20):  # in batches, so that Ctrl-C is heard
                self.evaluator.sweep(self.values, min(20, sweeps - done))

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

    def start_over(self) -> bool:
        if self._has_started_over or self.is_hopeless():
            return False
        vars(self).pop("evaluator", None)
        self.evaluator.start_over(self.values)
        self.values[:], self.change, self.last_backup, self._has_started_over = self.problem.floor, np.inf, None, True
        return True

    def is_hopeless(self) -> bool:
        return "evaluator" in vars(self) and self.evaluator.is_hopeless()

    def noise(self) -> float:
        return noise_level(self.values)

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
        vars(self).pop("evaluator", None)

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
