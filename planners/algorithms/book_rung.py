"""Puts a textbook loop on the first rung of the engine's ladder."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

from ..engine.pose import Posed
from ..engine.problem import Problem
from ..engine.rungs.attempt import Attempt, Budget, checked, is_lost_in_rounding
from ..engine.rungs.sweeps import Stall
from ..runtime.arrays import Array
from ..runtime.progress import Report
from .history import Recorder
from .textbook import Iterate

type Loop = Callable[[Array, float], Iterator[Iterate]]
"""A textbook loop as a function of V and theta. It yields its start, and then what each iteration makes."""


class BookRung:
    """It runs the loop until that stops, and then gives the engine its last values."""

    def __init__(self, posed: Posed, name: str, loop: Loop, recorder: Recorder | None, report: Report) -> None:
        self.__name__ = name
        self.iterations = 0
        self._posed = posed
        self._loop = loop
        self._recorder = recorder
        self._report = report
        self._iterates: Iterator[Iterate] | None = None

    def begin(self, V: Array, theta: float) -> Attempt:
        """The loop's start, which is row 0 of the history."""
        self._iterates = self._loop(V, theta)
        self.keep(next(self._iterates))
        return Attempt(self._posed.start(self._last.values))

    def keep(self, iterate: Iterate) -> None:
        self._last = iterate
        if self._recorder is not None:
            self._recorder.keep(iterate)

    def __call__(self, problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
        """For as long as the engine asks for more and the values still move, the loop goes on with a smaller theta."""
        cap = self.iterations + budget.iterations
        theta = budget.tolerance
        while True:
            before = self.iterations
            self._run(theta, cap)
            if self.iterations == before:
                return
            attempt = checked(problem, self._posed.start(self._last.values), iterations=self.iterations - before)
            yield attempt
            if not problem.roundoff(attempt.values) < self._last.change < theta:
                return
            theta = self._last.change * min(budget.tolerance / attempt.residual, 0.5)

    def _run(self, theta: float, cap: float) -> None:
        iterates = self._iterates
        self._iterates = None
        if iterates is None:
            iterates = islice(self._loop(self._last.values, theta), 1, None)  # its start has been kept already
        for iterate in iterates:
            self.keep(iterate)
            self.iterations += 1
            self._report(self.iterations, f"change {iterate.change:.1e}" if iterate.change < math.inf else "")
            if self.iterations >= cap:
                return


def only_once(iterates: Iterator[Iterate]) -> Loop:
    """For a loop that has nothing more to give once it has stopped, whatever theta is. Asked again, it is empty."""
    return lambda V, theta: iterates


def until_at_rest(loop: Loop, problem: Problem, most_idle: float = math.inf) -> Loop:
    """The book assumes exact numbers and a limit. This ends its loops where rounding or endless episodes deny those."""

    def guarded(V: Array, theta: float) -> Iterator[Iterate]:
        stall = Stall(problem.gamma, problem.rows.n_states, most_idle)
        previous = math.inf
        for iterations, iterate in enumerate(loop(V, theta)):
            yield iterate
            if is_lost_in_rounding(iterate.change, previous, problem.roundoff(iterate.values)):
                return
            if stall.has_come(iterations, iterate.change):
                return
            previous = iterate.change

    return guarded
