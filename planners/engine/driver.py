"""The one loop: it climbs the ladder, asks for certificates, and decides when to stop."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..model.dynamics import Dynamics
from ..runtime.arrays import EPSILON, Array, magnitude
from ..runtime.progress import Report, no_report
from . import tuning
from .chains import chain_values, least_steps
from .pose import Posed, pose, pose_discounted, pose_undiscounted
from .problem import Problem
from .proof.certificate import Certificate, certify
from .refinement import refine
from .rungs.attempt import Attempt, Budget, Rung
from .rungs.climbing import climb
from .rungs.direct import lower_bound
from .rungs.krylov import krylov
from .rungs.ladder import name_of
from .solver import Solver
from .stopping import DEFAULT_TOL, Stopping


class Answer(NamedTuple):
    attempt: Attempt
    certificate: Certificate
    iterations: int
    failure: str = ""  # why the certificate falls short, if that is an error


def pose_model(model: Dynamics, gamma: float, solver: Solver) -> Posed:
    """At any gamma. It raises `PayingLoop` where a total is unbounded or undefined."""
    if gamma < 1:
        return pose_discounted(model, gamma)
    return pose_undiscounted(model, totals_of=lambda chain: chain_values(pose(chain, 1.0), solver))


def first_tolerance(problem: Problem, stopping: Stopping) -> float:
    """The residual at which a certificate is first looked for."""
    return tuning.RESIDUAL_SHARE * stopping.aim / _likely_horizon(problem)


def _likely_horizon(problem: Problem) -> float:
    if problem.gamma < 1:
        return 1 / (1 - problem.gamma)
    optimistic = problem.ordering().optimistic
    cost = -problem.step_rewards().most
    if optimistic is None or not 0 < cost < math.inf:
        return max(tuning.LIKELY_HORIZON, tuning.STEPS_PER_SIDE * problem.rows.n_states**0.5)
    return max(tuning.LIKELY_HORIZON, 4 * magnitude(optimistic) / cost)


class Driver:
    """Drives one problem to a proven answer."""

    def __init__(
        self, posed: Posed, ladder: Sequence[Rung], stopping: Stopping, solver: Solver, report: Report = no_report
    ) -> None:
        self._posed = posed
        self._problem = posed.problem
        self._ladder = ladder
        self._stopping = stopping
        self._solver = solver
        self._report = report
        self._iterations = 0
        self._tolerance = first_tolerance(posed.problem, stopping)
        self._fine_enough = max(self._tolerance, stopping.aim * tuning.FINEST_OWN_RESIDUAL)

    def drive(self, attempt: Attempt) -> Answer:
        """Climbs from `attempt` until the answer is proven within tol, or nothing is left that could help."""
        problem = self._problem
        tol = self._stopping.aim
        first_try: Answer | None = None
        while True:
            attempt = self._refine(self._climb(attempt))
            certificate = certify(self._posed, attempt, tol, self._solver)
            answer = Answer(attempt, certificate, self._iterations)
            if certificate.loss <= tol:
                return answer
            if self._iterations >= self._stopping.cap:
                return answer._replace(failure=self._stopping.at_the_cap(certificate.error))

            can_be_finer = attempt.residual > self._least_residual(attempt, share_of_roundoff=1 / 4)
            if attempt.residual <= self._tolerance and can_be_finer:
                shrinking = min(max(tol / certificate.loss / 2, tuning.MOST_TIGHTENING), 0.5)
                self._tolerance = attempt.residual * shrinking
            elif certificate.lingers and first_try is None:
                # Values that start too high can rest on a loop whose cost is lost in rounding. From below they cannot.
                first_try = answer
                self._ladder = self._ladder[-1:]
                attempt = Attempt(lower_bound(problem, self._solver.settle))
            else:
                break

        if first_try is not None and first_try.certificate.loss < certificate.loss:
            answer = first_try._replace(iterations=self._iterations)
        return self._at_the_limit(answer)

    def _climb(self, attempt: Attempt) -> Attempt:
        """The next climb begins on the rung where this one ends."""
        tally = self._solver.tally
        budget = Budget(self._tolerance, self._stopping.cap - self._iterations)
        attempts = climb(self._problem, self._ladder, attempt, budget, tally)
        for rung, attempt in attempts:
            self._ladder = self._ladder[self._ladder.index(rung) :]
            self._iterations += attempt.iterations
            if rung is krylov:
                self._solver = replace(self._solver, distrusts_sweeps=True)
            tally.note(name_of(rung))
            self._report(self._iterations, f"residual {attempt.residual:.1e}")
        return attempt

    def _refine(self, attempt: Attempt) -> Attempt:
        if self._iterations >= self._stopping.cap:
            return attempt
        refined = refine(self._problem, attempt, self._fine_enough, self._solver)
        if refined is None:
            return attempt
        self._iterations += 1
        self._solver.tally.note("refinement")
        return refined

    def _least_residual(self, attempt: Attempt, share_of_roundoff: float = 1.0) -> float:
        """Below this, a residual says nothing."""
        return max(self._problem.roundoff(attempt.values) * share_of_roundoff, EPSILON * self._stopping.aim)

    def _at_the_limit(self, answer: Answer) -> Answer:
        """Without an explicit tol, the finest bound that float64 allows will do, unless it says nothing.

        Float64 gets the blame only if the residual is down to its rounding, or the episodes are proven to be long.
        """
        problem = self._problem
        stopping = self._stopping
        certificate = answer.certificate
        values = answer.attempt.values
        backup = answer.attempt.backed_up(problem)
        size = problem.team.largest(magnitude(values))
        rounding = self._least_residual(answer.attempt) * tuning.BEYOND_ROUNDING
        is_rounding = backup.residual <= max(rounding, first_tolerance(problem, stopping))

        if not is_rounding and not self._has_long_episodes(values, backup.choice):
            failure = f"the solver stopped making progress at a residual of {backup.residual:.3g}; use a smaller gamma"
            return answer._replace(failure=failure)
        if certificate.loss > max(size, stopping.aim, certificate.scale):
            failure = "float64 cannot certify these values: episodes can last too long; use a smaller gamma"
            return answer._replace(failure=failure)
        if stopping.tol is not None:
            return answer._replace(failure=stopping.too_fine(certificate.loss))
        if certificate.loss > DEFAULT_TOL:  # the bound stands in for tol, so it must cover the policy
            return answer._replace(certificate=certificate._replace(error=certificate.loss))
        return answer

    def _has_long_episodes(self, values: Array, choice: Array) -> bool:
        problem = self._problem
        chain = problem.with_rows(problem.chain(values, problem.proper(choice)))
        return least_steps(chain, self._solver) > tuning.LONGEST_HORIZON
