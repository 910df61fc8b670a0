"""What every algorithm does before and after its own loop: from the user's arguments to the result."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..engine.driver import Answer, Driver, first_tolerance, pose_model
from ..engine.loops import PayingLoop
from ..engine.pose import Posed
from ..engine.rungs.attempt import Attempt, Rung, checked
from ..engine.rungs.ladder import LADDER
from ..engine.solver import Solver
from ..engine.stopping import Stopping
from ..model.discount import read_gamma
from ..model.dynamics import Dynamics
from ..model.mdp import Model, as_mdp
from ..model.values import Values, read_values
from ..results import ConvergenceError, Evaluation, History, Solution, Stats
from ..runtime.arrays import Array
from ..runtime.progress import Progress, progress_bar
from .history import Recorder
from .textbook import Iterate

R = TypeVar("R", bound=Evaluation)


class Finish(NamedTuple):
    answer: Answer
    history: History | None = None


class Run:
    """One call of the algorithm named `method`."""

    def __init__(self, method: str, model: Model, stopping: Stopping, progress: Progress = False) -> None:
        self._method = method
        self._began = time.perf_counter()
        self.mdp = as_mdp(model)
        self.stopping = stopping
        self.progress = progress
        self.solver = Solver()
        self.tally = self.solver.tally

    def pose(self, gamma: float | None, model: Dynamics | None = None) -> Posed:
        """The user's model, or one that was made from it."""
        gamma = read_gamma(gamma, self.mdp.gamma)
        try:
            return pose_model(self.mdp.dynamics if model is None else model, gamma, self.solver)
        except PayingLoop as loop:
            raise ValueError(loop.about(self.mdp.labels.states)) from None

    def start(self, posed: Posed, initial_values: Values | None) -> Attempt:
        """For the engine: the values that were given, or else a lower bound."""
        if initial_values is None:
            return Attempt(posed.start())
        return Attempt(posed.start(read_values(self.mdp, initial_values, "initial_values")))

    def first_values(self, posed: Posed, sweep: str, initial_values: Values | None) -> Array:
        """For a textbook loop: the values that were given, or else zeros. Ordered sweeps start from below."""
        if initial_values is None:
            return posed.to_model(posed.problem.start(None if sweep == "ordered" else 0.0))
        given = read_values(self.mdp, initial_values, "initial_values")
        given[given == -np.inf] = 0
        return np.where(posed.to_model(posed.problem.is_over), posed.to_model(posed.problem.start(0.0)), given)

    def theta(self, posed: Posed) -> float:
        """The textbook's threshold: so small a change in a sweep is likely to prove `tol`."""
        return first_tolerance(posed.problem, self.stopping)

    def climb(self, posed: Posed, ladder: Sequence[Rung], start: Attempt) -> Finish:
        """Leaves the work to the engine."""
        with progress_bar(self.progress) as report:
            return Finish(Driver(posed, ladder, self.stopping, self.solver, report).drive(start))

    def follow(
        self, posed: Posed, name: str, iterates: Iterator[Iterate], history: bool, ladder: Sequence[Rung] = LADDER
    ) -> Finish:
        """Runs a textbook loop, whose first iterate is its start. `name` is for `stats.rungs`.

        The engine then certifies the last values. It goes on only if they fall short, which counts as one iteration.
        """
        recorder = Recorder(self.mdp.dynamics, posed.gamma, self._began)
        with progress_bar(self.progress) as report:
            for iterations, iterate in enumerate(iterates):
                if history:
                    recorder.keep(iterate)
                report(iterations, f"change {iterate.change:.1e}")
                if iterations >= self.stopping.cap:
                    break
            if iterations:
                self.tally.note(name)
            last = checked(posed.problem, posed.start(iterate.values))
            answer = Driver(posed, ladder, self.stopping, self.solver, report, iterations).drive(last)

        if answer.iterations > iterations:
            answer = answer._replace(iterations=iterations + 1)
            if history:
                recorder.keep(Iterate(posed.to_model(answer.attempt.values)))
        return Finish(answer, recorder.history() if history else None)

    def solution(self, posed: Posed, finish: Finish) -> Solution:
        policy = posed.model.actions(finish.answer.certificate.choice())
        return self.result(Solution, posed, finish, policy=policy)

    def result(self, kind: type[R], posed: Posed, finish: Finish, **fields: Any) -> R:
        """It raises `ConvergenceError`, with the result, if the answer falls short."""
        answer = finish.answer
        values = posed.to_model(answer.attempt.values)
        stuck = self.mdp.dynamics.stuck
        if len(stuck) and posed.problem.temperature is None:  # they are worth exactly 0
            values = values.copy()
            values[stuck] = 0
        result = kind(
            values=values,
            error_bound=float(answer.certificate.error),
            gamma=posed.gamma,
            iterations=answer.iterations,
            history=finish.history,
            stats=self.stats(),
            _mdp=self.mdp,
            **fields,
        )
        if answer.failure:
            raise ConvergenceError(answer.failure, result)
        return result

    def stats(self) -> Stats:
        seconds = time.perf_counter() - self._began
        backups = self.tally.backups / self.mdp.dynamics.rows.n_rows
        return Stats(self._method, seconds, backups, tuple(self.tally.rungs))
