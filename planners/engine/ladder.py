"""The rungs in their order, and climbing them: for the user's problem, and for those that arise beside it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..kernels.rows import Rows
from ..model.dynamics import Dynamics
from ..runtime.arrays import Array, magnitude
from . import tuning
from .ordering import Shape
from .problem import Problem, pose, pose_discounted, pose_undiscounted
from .rungs.attempt import Attempt, Budget, Rung
from .rungs.direct import direct
from .rungs.krylov import krylov
from .rungs.macqueen import macqueen
from .rungs.refinement import refinement
from .rungs.sweeps import sweeps
from .rungs.topological import components, search
from .rungs.window import window

LADDER: tuple[Rung, ...] = (macqueen, components, search, window, krylov, direct)
"""From the cheapest method to the surest. Each passes at once on a problem that it does not suit."""


def fastest(sweep: str, history: bool) -> tuple[Rung, ...]:
    """The whole ladder, or where the user wants to see whole sweeps, those for as long as they pay."""
    if sweep == "ordered" and not history:
        return LADDER
    whole = partial(sweeps, kind=sweep, evaluation_sweeps=tuning.EVALUATION_SWEEPS, patience=tuning.STALL_ROUNDS)
    return whole, krylov, direct


@dataclass
class Work:
    """Climbs ladders for one call, and keeps the tally of what that took, side problems included."""

    backups: float = 0
    rungs: list[str] = field(default_factory=list)

    def climb(
        self, problem: Problem, ladder: Sequence[Rung], attempt: Attempt, budget: Budget
    ) -> Iterator[tuple[Rung, Attempt]]:
        """Each attempt with its rung, until the residual is within the tolerance or lost in rounding."""
        for rung in ladder if budget.iterations > 0 else ():
            previous, steps = attempt.residual, rung(problem, attempt, budget)
            for attempt in steps:
                self.backups += attempt.backups
                budget = budget._replace(iterations=budget.iterations - attempt.iterations)
                yield rung, attempt
                roundoff = problem.roundoff(attempt.values)
                is_falling = roundoff / 4 < attempt.residual < previous / 2
                if attempt.residual <= max(budget.tolerance, 0 if is_falling else roundoff) or budget.iterations <= 0:
                    return
                previous = attempt.residual
            if attempt.residual <= problem.roundoff(attempt.values):
                return

    def note(self, rung: Callable[..., Iterator[Attempt]]) -> None:
        """That `rung` has worked on the user's own problem."""
        if (name := getattr(rung, "func", rung).__name__) not in self.rungs:
            self.rungs.append(name)

    def solver(self, problem: Problem, tolerance: float, start: Array, exactly: bool = False) -> Iterator[Attempt]:
        """For a side problem, which needs no certificate or gets its own."""
        ladder = (direct,) if exactly else LADDER
        if "krylov" in self.rungs and not exactly and problem.ordering().shape is Shape.ONE_WAY:
            ladder = krylov, direct  # sweeps were too slow for the main problem, and would be for this one
        return (attempt for _, attempt in self.climb(problem, ladder, Attempt(start), Budget(tolerance)))

    def settle(
        self, problem: Problem, tolerance: float = 0.0, start: Array | None = None, exactly: bool = False
    ) -> Attempt:
        """The last of those attempts."""
        return deque(self.solver(problem, tolerance, problem.start() if start is None else start, exactly), maxlen=1)[0]

    def refine(self, problem: Problem, attempt: Attempt, tolerance: float) -> Attempt:
        """The attempt, with each state solved to `tolerance` or to its own rounding error."""
        return [attempt, *refinement(problem, attempt, tolerance, self.solver)][-1]

    def evaluate(self, chain: Problem, tolerance: float = 0.0, start: Array | None = None) -> Array | None:
        """The values of a chain. None if its episodes are too long for float64."""
        is_small = chain.rows.n_states <= tuning.DENSE_STATES  # then they come exactly, at no extra cost
        attempt = self.settle(chain, 0.0 if is_small else tolerance, start, exactly=is_small)
        roundoff = max(chain.roundoff(attempt.values), attempt.residual)
        is_meaningful = chain.gamma < 1 or roundoff <= tuning.ILL_CONDITIONED * magnitude(chain.rows.reward) + tolerance
        if not is_meaningful:
            return None
        return self.refine(chain, attempt, tolerance).values if tolerance else attempt.values

    def least_steps(self, chain: Problem) -> float:
        """Proves that a chain's episodes take at least so many discounted steps on average, from some state.

        If h <= (1 + fall) + gamma P h, then h / (1 + fall) is no more than the true steps, however h was found.
        """
        is_over = chain.ended if chain.lost is None else chain.ended | chain.lost
        rows = chain.rows._replace(reward=np.ones(chain.rows.n_states))
        rows = rows.without_entries(rows.per_entry(is_over))
        timed = pose(rows, min(chain.gamma, tuning.QUICKEST_DISCOUNT), team=chain.team)
        steps = self.settle(timed, 1 / 4, timed.start(0.0), exactly=True).values
        fall = max(-timed.backup(steps).lowest, 0.0) + timed.roundoff(steps)
        return chain.team.largest(steps.max(initial=0.0))[0] / (1 + fall)

    def pose(self, part: Dynamics, gamma: float) -> Problem:
        def totals_of(chain: Rows) -> Array | None:
            return self.evaluate(pose(chain, 1.0))

        if gamma < 1:
            return pose_discounted(part, gamma)
        problem = pose_undiscounted(part.rows, part.ended, totals_of)
        return replace(problem, n_junctions=part.n_junctions) if part.n_junctions else problem
