"""Climbs a ladder of rungs: for the user's problem, and for those that arise beside it."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..runtime.arrays import Array
from .ordering import Shape
from .problem import Problem
from .rungs.attempt import Attempt, Budget, Rung, is_lost_in_rounding
from .rungs.direct import direct
from .rungs.krylov import krylov
from .rungs.ladder import LADDER


@dataclass
class Tally:
    """What one call has taken so far, side problems included."""

    backups: float = 0  # of single rows
    rungs: list[str] = field(default_factory=list)  # that have worked on the user's own problem

    def note(self, rung: str) -> None:
        if rung not in self.rungs:
            self.rungs.append(rung)


def climb(
    problem: Problem, ladder: Sequence[Rung], attempt: Attempt, budget: Budget, tally: Tally
) -> Iterator[tuple[Rung, Attempt]]:
    """Each attempt with its rung, until the residual is within the tolerance or lost in rounding."""
    if budget.iterations <= 0:
        return
    for rung in ladder:
        previous = attempt.residual
        attempts = rung(problem, attempt, budget)
        for attempt in attempts:
            tally.backups += attempt.backups
            budget = budget._replace(iterations=budget.iterations - attempt.iterations)
            yield rung, attempt
            if attempt.residual <= budget.tolerance or budget.iterations <= 0:
                return
            if is_lost_in_rounding(attempt.residual, previous, problem.roundoff(attempt.values)):
                return
            previous = attempt.residual
        if attempt.residual <= problem.roundoff(attempt.values):
            return


@dataclass(frozen=True)
class Solver:
    """For a side problem, which needs no certificate or gets its own."""

    tally: Tally = field(default_factory=Tally)
    is_exact: bool = False  # whether it makes direct solves alone
    distrusts_sweeps: bool = False  # whether they were too slow for the problem that these arise from

    @property
    def exactly(self) -> "Solver":
        return replace(self, is_exact=True)

    def attempts(self, problem: Problem, tolerance: float, start: Array) -> Iterator[Attempt]:
        """Up to one that is within `tolerance`."""
        for _, attempt in climb(problem, self._ladder(problem), Attempt(start), Budget(tolerance), self.tally):
            yield attempt

    def settle(self, problem: Problem, tolerance: float = 0.0, start: Array | None = None) -> Attempt:
        """The last of those attempts."""
        if start is None:
            start = problem.start()
        return deque(self.attempts(problem, tolerance, start), maxlen=1).pop()

    def _ladder(self, problem: Problem) -> Sequence[Rung]:
        if self.is_exact:
            return (direct,)
        if self.distrusts_sweeps and problem.ordering().shape is Shape.ONE_WAY:
            return krylov, direct
        return LADDER
