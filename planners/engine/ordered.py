"""The fast estimate for maps and their like."""

from ..model.rows import Array
from .bellman import back_up
from .estimate import Estimate
from .problem import Problem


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
