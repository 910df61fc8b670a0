"""The one loop: it climbs the ladder, asks for certificates, and decides when to stop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..kernels.bellman import SweepResult
from ..runtime.arrays import EPSILON, Array, magnitude
from ..runtime.progress import progress_bar
from . import tuning
from .ladder import Work
from .problem import Problem
from .proof.certificate import Certificate
from .rungs.attempt import Attempt, Budget, Rung
from .rungs.direct import lower_bound
from .rungs.refinement import refinement
from .stopping import DEFAULT_TOL, Stopping


class Outcome(NamedTuple):
    values: Array
    certificate: Certificate
    iterations: int
    failure: str  # why the certificate falls short, if that is an error
    backup: SweepResult | None = None  # of the values, if there is one


def drive(
    problem: Problem,
    ladder: Sequence[Rung],
    attempt: Attempt,
    certify: Callable[[Attempt, float], Certificate],
    stopping: Stopping,
    work: Work,
    watch: Callable[[Attempt], None] | None = None,
) -> Outcome:
    """Climbs from `attempt` until `certify` proves the answer within tol, or nothing is left that could help.

    `watch` sees every iteration.
    """
    tol, cap, iterations = stopping.aim, math.inf if stopping.max_iterations is None else stopping.max_iterations, 0
    tolerance = first_tolerance(problem, stopping)
    fine_enough = max(tolerance, tol * tuning.FINEST_OWN_RESIDUAL)
    first_try: Outcome | None = None
    with progress_bar(stopping.progress) as report:
        while True:
            steps = work.climb(problem, ladder, attempt, Budget(tolerance, cap - iterations, watch is not None))
            for rung, attempt in steps:
                ladder, iterations = ladder[ladder.index(rung) :], iterations + attempt.iterations
                work.note(rung)
                if watch is not None and attempt.iterations:
                    watch(attempt)
                report(iterations, f"residual {attempt.residual:.1e}")
            if iterations < cap and (refined := work.refine(problem, attempt, fine_enough)) is not attempt:
                attempt = refined
                iterations += 1
                work.note(refinement)
                if watch is not None:
                    watch(attempt)

            certificate = certify(attempt, tol)
            outcome = Outcome(attempt.values, certificate, iterations, "", attempt.backup)
            if certificate.loss <= tol:
                return outcome
            if iterations >= cap:
                bound = f"with an error bound of {certificate.error:.3g}"
                return outcome._replace(failure=f"stopped at max_iterations={cap} {bound}; raise max_iterations or tol")

            can_tighten = max(problem.roundoff(attempt.values) / 4, EPSILON * tol) < attempt.residual <= tolerance
            if can_tighten:
                tolerance = attempt.residual * min(max(tol / certificate.loss / 2, tuning.MOST_TIGHTENING), 0.5)
            elif certificate.lingers and first_try is None:
                # Values that start too high can rest on a loop whose cost is lost in rounding. From below they cannot.
                first_try, ladder, attempt = outcome, ladder[-1:], Attempt(lower_bound(problem, work.solver))
            else:
                if first_try is not None and first_try.certificate.loss < certificate.loss and watch is None:
                    outcome = first_try._replace(iterations=iterations)
                return _at_the_limit(problem, outcome, stopping, work)


def first_tolerance(problem: Problem, stopping: Stopping) -> float:
    """The residual at which a certificate is first looked for."""
    return tuning.RESIDUAL_SHARE * stopping.aim / _likely_horizon(problem)


def _likely_horizon(problem: Problem) -> float:
    if problem.gamma < 1:
        return 1 / (1 - problem.gamma)
    optimistic, cost = problem.ordering().optimistic, -problem.step_rewards()[1]
    if optimistic is None or not 0 < cost < math.inf:
        return max(tuning.LIKELY_HORIZON, tuning.STEPS_PER_SIDE * problem.rows.n_states**0.5)
    return max(tuning.LIKELY_HORIZON, 4 * magnitude(optimistic) / cost)


def _at_the_limit(problem: Problem, outcome: Outcome, stopping: Stopping, work: Work) -> Outcome:
    """Without an explicit tol, the finest bound that float64 allows will do, unless it says nothing.

    Float64 gets the blame only if the residual is down to its rounding, or the episodes are proven to be long.
    """
    loss, values = outcome.certificate.loss, outcome.values
    size = problem.team.largest(magnitude(values))[0]
    backup = outcome.backup or problem.backup(values)
    roundoff = max(problem.roundoff(values), EPSILON * stopping.aim)
    is_rounding = backup.residual <= max(roundoff * tuning.BEYOND_ROUNDING, first_tolerance(problem, stopping))
    if not is_rounding and not _has_long_episodes(problem, values, backup.choice, work):
        failure = f"the solver stopped making progress at a residual of {backup.residual:.3g}; use a smaller gamma"
    elif loss > max(size, stopping.aim, outcome.certificate.scale):
        failure = "float64 cannot certify these values: episodes can last too long; use a smaller gamma"
    elif stopping.tol is not None:
        failure = f"tol={stopping.tol:g} is finer than float64 can certify here, which is {loss:.3g}"
    else:  # the bound stands in for tol, so it must cover the policy
        return outcome._replace(certificate=outcome.certificate._replace(error=loss)) if loss > DEFAULT_TOL else outcome
    return outcome._replace(failure=failure)


def _has_long_episodes(problem: Problem, values: Array, choice: Array, work: Work) -> bool:
    chain = replace(problem, rows=problem.chain(values, problem.proper(choice)))
    return work.least_steps(chain) > tuning.LONGEST_HORIZON
