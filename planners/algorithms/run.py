"""What every algorithm does before and after its own loop: from the user's arguments to the result."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.driver import Answer, Driver, first_tolerance, pose_model
from ..engine.loops import PayingLoop
from ..engine.pose import Posed
from ..engine.rungs.attempt import Attempt, Rung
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
from .book_rung import BookRung, Loop
from .history import Recorder
from .textbook import Iterate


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
        if initial_values is None and sweep == "ordered":
            return posed.to_model(posed.start())
        values = posed.to_model(posed.problem.start(0.0))  # it has -inf in the states that are worth that
        if initial_values is None:
            return values
        given = read_values(self.mdp, initial_values, "initial_values")
        is_open = ~posed.to_model(posed.problem.is_over) & (given > -np.inf)
        return np.where(is_open, given, values)

    def theta(self, posed: Posed) -> float:
        """The textbook's threshold: so small a change in a sweep is likely to prove `tol`."""
        return first_tolerance(posed.problem, self.stopping)

    def climb(self, posed: Posed, ladder: Sequence[Rung], start: Attempt) -> Finish:
        """Leaves the work to the engine."""
        with progress_bar(self.progress) as report:
            return Finish(Driver(posed, ladder, self.stopping, self.solver, report).drive(start))

    def follow(self, posed: Posed, name: str, loop: Loop, V: Array, history: bool) -> Finish:
        """Runs a textbook loop from V, under this `name` in `stats.rungs`. The engine certifies its last values.

        Only if the loop has come to rest short of the answer does the engine go on, which counts as one iteration.
        """
        recorder = Recorder(self.mdp.dynamics, posed.gamma, self._began) if history else None
        with progress_bar(self.progress) as report:
            book = BookRung(posed, name, loop, recorder, report)
            start = book.begin(V, self.theta(posed))
            answer = Driver(posed, (book, *LADDER), self.stopping, self.solver, report).drive(start)
        if answer.iterations > book.iterations:
            book.keep(Iterate(posed.to_model(answer.attempt.values)))
            answer = answer._replace(iterations=book.iterations + 1)
        return Finish(answer, None if recorder is None else recorder.history())

    def as_one_iteration(self, posed: Posed, start: Attempt, answer: Answer) -> Finish:
        """The history of an answer that the engine found alone."""
        recorder = Recorder(self.mdp.dynamics, posed.gamma, self._began)
        for attempt in (start, answer.attempt):
            recorder.keep(Iterate(posed.to_model(attempt.values)))
        return Finish(answer._replace(iterations=1), recorder.history())

    def solution(self, posed: Posed, finish: Finish) -> Solution:
        policy = posed.model.actions(finish.answer.certificate.choice())
        return self.result(Solution, posed, finish, policy=policy)

    def result[R: Evaluation](self, kind: type[R], posed: Posed, finish: Finish, **fields: Any) -> R:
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
