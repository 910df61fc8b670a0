"""Runs rungs one after another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..problem import Problem
from .attempt import Attempt, Budget, Rung, is_lost_in_rounding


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
        is_measured = attempt.residual < math.inf
        if is_measured and attempt.residual <= problem.roundoff(attempt.values):
            return
