"""The one loop: it climbs the ladder, and owns stopping, history and statistics."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import magnitude, row_values
from ..model.rows import EPSILON, Array, Rows
from ..stopping import DEFAULT_TOL, Stopping, progress_bar
from . import tuning
from .attempt import Attempt, Budget, Rung
from .certificate import Certificate
from .direct import direct
from .krylov import krylov
from .problem import Problem, pose, pose_undiscounted
from .sweeps import macqueen
from .window import components, search, window

LADDER: tuple[Rung, ...] = (macqueen, components, search, window, krylov, direct)
"""From the cheapest method to the surest. Each passes at once on a problem that it does not suit."""


@dataclass
class Work:
    """The tally of one call, side problems included."""

    backups: float = 0
    rungs: list[str] = field(default_factory=list)

    def climb(
        self, problem: Problem, ladder: Sequence[Rung], attempt: Attempt, budget: Budget
    ) -> Iterator[tuple[int, Attempt]]:
        """Each attempt with its rung's place, until the residual is within the tolerance or lost in rounding."""
        for place, rung in enumerate(ladder):
            previous, steps = attempt.residual, rung(problem, attempt, budget)
            for attempt in steps:
                self.backups += attempt.backups
                budget = budget._replace(iterations=budget.iterations - attempt.iterations)
                yield place, attempt
                roundoff = problem.roundoff(attempt.values)
                is_falling = roundoff / 4 < attempt.residual < previous / 2
                if attempt.residual <= max(budget.tolerance, 0 if is_falling else roundoff) or budget.iterations <= 0:
                    return
                previous = attempt.residual
            if attempt.residual <= problem.roundoff(attempt.values):
                return

    def solver(
        self, problem: Problem, tolerance: float, start: Array | None = None, ladder: Sequence[Rung] = LADDER
    ) -> Iterator[Attempt]:
        """For a side problem, which needs no certificate or gets its own."""
        first = Attempt(problem.start() if start is None else start)
        if "krylov" in self.rungs:  # what made the main problem too slow for sweeps will slow this one too
            ladder = [rung for rung in ladder if rung not in (components, window)]
        return (attempt for _, attempt in self.climb(problem, ladder, first, Budget(tolerance)))

    def settle(
        self, problem: Problem, tolerance: float = 0.0, start: Array | None = None, ladder: Sequence[Rung] = LADDER
    ) -> Attempt:
        """The last of those attempts."""
        return deque(self.solver(problem, tolerance, start, ladder), maxlen=1)[0]

    def evaluate(self, chain: Problem, tolerance: float = 0.0, start: Array | None = None) -> Array | None:
        """The values of a chain. None if its episodes are too long for float64."""
        is_small = chain.rows.n_states <= tuning.DENSE_STATES  # then they come exactly, at no extra cost
        attempt = self.settle(chain, 0.0, start, [direct]) if is_small else self.settle(chain, tolerance, start)
        roundoff = max(chain.roundoff(attempt.values), attempt.residual)
        is_meaningful = chain.gamma < 1 or roundoff <= tuning.ILL_CONDITIONED * magnitude(chain.rows.reward) + tolerance
        return attempt.values if is_meaningful else None

    def lower_bound(self, problem: Problem) -> Array:
        """A true one even at gamma 1: the worst reward, for each step of the quickest way to an ending."""
        if problem.gamma < 1:
            return problem.start()
        rows = problem.rows
        safe = row_values(rows, 1.0, problem.start(0.0)) > -np.inf
        over = problem.ended if problem.lost is None else problem.ended | problem.lost
        reward = np.where(rows.per_row(over), 0.0, np.where(safe, -1.0, -np.inf))
        timed = replace(problem, rows=rows._replace(reward=reward), gamma=tuning.QUICKEST_DISCOUNT)
        steps = -self.settle(timed, 0.25).values
        return problem.start(2 * rows.reward.min(initial=0.0) * np.where(over, 0.0, steps))

    def pose(self, rows: Rows, gamma: float, ended: Array) -> Problem:
        def totals_of(chain: Rows) -> Array | None:
            return self.evaluate(pose(chain, 1.0))

        return pose(rows, gamma, ended) if gamma < 1 else pose_undiscounted(rows, ended, totals_of)


class Outcome(NamedTuple):
    values: Array
    certificate: Certificate
    iterations: int
    failure: str  # why the certificate falls short, if that is an error


def drive(
    problem: Problem,
    ladder: Sequence[Rung],
    attempt: Attempt,
    certify: Callable[[Attempt, float], Certificate],
    stopping: Stopping,
    work: Work,
    watch: Callable[[Attempt], None] | None = None,
    horizon: float | None = None,
) -> Outcome:
    """Climbs from `attempt` until `certify` proves the answer within tol, or nothing is left that could help.

    `watch` sees every iteration. `horizon` is the likely ratio of the error to the residual.
    """
    tol, cap, iterations = stopping.aim, math.inf if stopping.max_iterations is None else stopping.max_iterations, 0
    tolerance = first_tolerance(problem, stopping, horizon)
    has_started_over = False
    with progress_bar(stopping.progress) as report:
        while True:
            place, budget = 0, Budget(tolerance, cap - iterations, watch is not None)
            for place, attempt in work.climb(problem, ladder, attempt, budget) if iterations < cap else ():  # noqa: B020
                iterations += attempt.iterations
                if (name := getattr(ladder[place], "func", ladder[place]).__name__) not in work.rungs:
                    work.rungs.append(name)
                if watch is not None and attempt.iterations:
                    watch(attempt)
                report(iterations, f"residual {attempt.residual:.1e}")

            certificate = certify(attempt, tol)
            outcome = Outcome(attempt.values, certificate, iterations, "")
            if certificate.loss <= tol:
                return outcome
            if iterations >= cap:
                bound = f"with an error bound of {certificate.error:.3g}"
                return outcome._replace(failure=f"stopped at max_iterations={cap} {bound}; raise max_iterations or tol")
            ladder, size = ladder[place:], max(problem.team.largest(magnitude(attempt.values))[0], tol)
            if max(problem.roundoff(attempt.values) / 4, EPSILON * tol) < attempt.residual <= tolerance:
                tolerance = attempt.residual * min(max(tol / certificate.loss / 2, tuning.MOST_TIGHTENING), 0.5)
            elif certificate.loss > tuning.SUSPECT_SHARE * size and not has_started_over:
                ladder, attempt, has_started_over = ladder[-1:], Attempt(work.lower_bound(problem)), True
            else:
                return _at_the_limit(outcome, stopping, size)


def first_tolerance(problem: Problem, stopping: Stopping, horizon: float | None = None) -> float:
    """The residual at which a certificate is first looked for."""
    return tuning.RESIDUAL_SHARE * stopping.aim / (horizon or _likely_horizon(problem))


def _likely_horizon(problem: Problem) -> float:
    if problem.gamma < 1:
        return 1 / (1 - problem.gamma)
    optimistic, cost = problem.ordering().optimistic, -problem.step_rewards()[1]
    if optimistic is None or not 0 < cost < math.inf:
        return max(tuning.LIKELY_HORIZON, tuning.STEPS_PER_SIDE * problem.rows.n_states**0.5)
    return max(tuning.LIKELY_HORIZON, 4 * magnitude(optimistic) / cost)


def _at_the_limit(outcome: Outcome, stopping: Stopping, size: float) -> Outcome:
    """Without an explicit tol, the finest bound that float64 allows will do, unless it says nothing."""
    loss = outcome.certificate.loss
    if loss > size:
        failure = "float64 cannot certify these values: episodes can last too long; use a smaller gamma"
    elif stopping.tol is not None:
        failure = f"tol={stopping.tol:g} is finer than float64 can certify here, which is {loss:.3g}"
    else:  # the bound stands in for tol, so it must cover the policy
        return outcome._replace(certificate=outcome.certificate._replace(error=loss)) if loss > DEFAULT_TOL else outcome
    return outcome._replace(failure=failure)
