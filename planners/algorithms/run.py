"""What every algorithm does before and after its ladder: from the user's arguments to the result."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..engine.driver import Outcome, drive
from ..engine.ladder import Work
from ..engine.problem import Problem
from ..engine.proof.certificate import certify
from ..engine.rungs.attempt import Attempt, Original, Rung
from ..engine.rungs.sweeps import SWEEPS
from ..engine.ssp import PayingLoop
from ..engine.stopping import Stopping
from ..model.discount import read_gamma
from ..model.mdp import MDP, Model, as_mdp
from ..model.values import read_values
from ..results import ConvergenceError, Solution, Stats
from .operators import greedy
from .recorder import Recorder

T = TypeVar("T")


class Run:
    """One call of the algorithm named `method`."""

    gamma: float  # as the user has it, once the problem is posed

    def __init__(self, method: str, model: Model, stopping: Stopping) -> None:
        self._method, self._began = method, time.perf_counter()
        self.mdp, self.stopping, self.work = as_mdp(model), stopping, Work()
        self._recorder = Recorder(self._began)

    def pose(self, gamma: float | None, mdp: MDP | None = None) -> Problem:
        self.gamma = read_gamma(gamma, self.mdp.gamma)
        try:
            return self.work.pose((mdp or self.mdp).dynamics, self.gamma)
        except PayingLoop as loop:
            raise ValueError(loop.about(self.mdp.labels.states)) from None

    def start(self, problem: Problem, sweep: str, initial_values: Any) -> Attempt:
        """From the values given, or else from zero as in the textbook, or else from below."""
        if initial_values is None:
            return Attempt(problem.start(None if sweep == "ordered" else 0.0))
        values = read_values(self.mdp, initial_values, "initial_values")
        values[values == -np.inf] = 0
        return Attempt(problem.start(problem.from_real(self.mdp.dynamics, values)))

    def converge(
        self, problem: Problem, ladder: Sequence[Rung], start: Attempt, history: bool, mdp: MDP | None = None
    ) -> tuple[Outcome, dict[str, Any]]:
        """The outcome, and the fields that all results share. `mdp` is what was posed, if not the user's model."""

        def keep(attempt: Attempt) -> None:
            with self._recorder.off_the_clock():
                values, policy, _ = attempt.original or Original(problem.expand(attempt.values))
                values = values[: self.mdp.n_states]
                if policy is None and start.choice is not None and attempt.choice is not None:
                    policy = self.mdp.dynamics.actions(problem.expand_choice(attempt.choice))
                self._recorder.keep(values, greedy(self.mdp, self.gamma, values) if policy is None else policy)

        if history:
            keep(start)
        proof = partial(certify, (mdp or self.mdp).dynamics, problem, self.work.solver)
        outcome = drive(problem, ladder, start, proof, self.stopping, self.work, keep if history else None)
        values = problem.expand(outcome.values)[: self.mdp.n_states]
        if len(self.mdp.dynamics.stuck) and problem.temperature is None:  # they are worth exactly 0
            values = values.copy()
            values[self.mdp.dynamics.stuck] = 0
        return outcome, {
            "values": values,
            "error_bound": float(outcome.certificate.error),
            "gamma": self.gamma,
            "iterations": outcome.iterations,
            "history": self._recorder.history() if history else None,
            "_mdp": self.mdp,
        }

    def solution(self, problem: Problem, ladder: Sequence[Rung], start: Attempt, history: bool) -> Solution:
        outcome, fields = self.converge(problem, ladder, start, history)
        policy = self.mdp.dynamics.actions(outcome.certificate.choice())
        return finished(Solution(policy=policy, stats=self.stats(), **fields), outcome)

    def stats(self) -> Stats:
        backups = self.work.backups / len(self.mdp.dynamics.action)
        return Stats(self._method, time.perf_counter() - self._began, backups, tuple(self.work.rungs))


def finished(result: T, outcome: Outcome) -> T:
    if outcome.failure:
        raise ConvergenceError(outcome.failure, result)
    return result


def chosen_sweep(sweep: str | None, history: bool) -> str:
    """Whoever asks for a history wants to see the book's iterations, and not those of the fastest order."""
    if sweep is not None and sweep not in SWEEPS:
        raise ValueError(f"sweep must be one of {', '.join(SWEEPS)}, not {sweep!r}")
    return sweep or ("synchronous" if history else "ordered")
