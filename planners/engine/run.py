"""One run of an algorithm, from the user's arguments to the result."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from .. import arguments
from ..model.mdp import MDP
from ..model.rows import Array
from ..results import ConvergenceError, Evaluation, History, Solution
from .bellman import back_up
from .bounds import Proof, prove
from .loop import Loop, Stopping
from .problem import Problem, first_available_where
from .strategy import make_estimate

Result = TypeVar("Result")


class Run:
    """Holds the `estimate` that an algorithm steps while it iterates over the run."""

    def __init__(
        self,
        mdp: MDP,
        problem: Problem,
        stopping: Stopping,
        sweep: str = "ordered",
        initial_values: Any = None,
        history: bool = False,
        records_policies: bool = False,
    ) -> None:
        self.mdp, self.problem, self._records_policies = mdp, problem, records_policies
        start = None
        if initial_values is not None:
            start = arguments.state_values(mdp, initial_values, "initial_values")
            start = problem.collapse(np.where(start > -np.inf, start, 0.0))
        self.estimate = make_estimate(problem, sweep, start)
        self._loop = Loop(
            self.estimate,
            self._prove,
            stopping,
            horizon=_likely_horizon(problem),
            entries=len(problem.rows.successor) + len(problem.rows.reward),
            snapshot=self._snapshot if history else None,
        )

    def __iter__(self) -> Iterator[int]:
        return iter(self._loop)

    def solution(self) -> Solution:
        loop = self._end()
        return finished(Solution(policy=loop.proof.policy(), **self._fields(self.mdp, loop)), loop)

    def evaluation(self, original: MDP) -> Evaluation:
        """The result of a run on the chain that a policy makes of the `original` model."""
        loop = self._end()
        return finished(Evaluation(**self._fields(original, loop)), loop)

    def _end(self) -> Loop:
        """Lets go of the loop, which refers back here and so would keep gigabytes until a garbage collection."""
        self.estimate.release()
        return vars(self).pop("_loop")

    def _prove(self, tol: float) -> Proof:
        self._values = self.estimate.all_values()
        return prove(self.mdp, self.problem, self._values, tol, self.estimate.last_backup)

    def _snapshot(self) -> tuple[Array, ...]:
        values = self.problem.expand(self.estimate.all_values())
        if self._records_policies:
            return values, self.problem.expand_choice(self.estimate.all_choices())
        return (values,)

    def _fields(self, mdp: MDP, loop: Loop) -> dict[str, Any]:
        return {
            "values": self.problem.expand(self._values),
            "error_bound": float(loop.proof.error),
            "gamma": self.problem.gamma,
            "iterations": self.estimate.iterations,
            "history": make_history(mdp, self.problem.gamma, loop.snapshots),
            "_mdp": mdp,
        }


def _likely_horizon(problem: Problem) -> float:
    """At gamma 1 this is a guess, which a first proof that falls short corrects."""
    if problem.gamma < 1:
        return 1 / (1 - problem.gamma)
    return 1000 if problem.step_rewards[1] < 0 else max(1000, 10 * problem.original.n_states)


def finished(result: Result, loop: Loop) -> Result:
    if loop.failure:
        raise ConvergenceError(loop.failure, result)
    return result


def make_history(mdp: MDP, gamma: float, snapshots: list[tuple[Array, ...]]) -> History | None:
    """From snapshots of the values, and of the policy where that is not simply the greedy one."""
    if not snapshots:
        return None
    values = np.array([snapshot[0] for snapshot in snapshots])
    policies = [snapshot[1] if snapshot[1:] else greedy(mdp, gamma, snapshot[0]) for snapshot in snapshots]
    residuals = abs(np.diff(np.where(values > -np.inf, values, 0.0), axis=0)).max(axis=1)
    return History(values, np.array(policies), residuals)


def greedy(mdp: MDP, gamma: float, values: Array) -> Array:
    """The first available action with the highest q in each state."""
    best = back_up(mdp._rows, gamma, values)
    return first_available_where(mdp._rows, best.values == -np.inf, best.choice)
