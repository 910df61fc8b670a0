"""Soft value iteration: V(s) = temperature * log of the sum over a of exp(Q(s, a) / temperature)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..engine.problem import Problem
from ..engine.rungs.attempt import Attempt, Budget, Rung, checked
from ..engine.rungs.ladder import LADDER
from ..engine.solver import Solver
from ..engine.stopping import Stopping
from ..model.discount import read_gamma
from ..model.mdp import Model
from ..results import Evaluation
from ..runtime import checks
from ..runtime.arrays import Array, read_only
from ..runtime.progress import Progress
from .run import Run
from .soft_backward_induction import soft_backward_induction


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SoftSolution(Evaluation):
    """Soft optimal values, with all that an `Evaluation` has, and the stochastic policy that attains them.

    Examples:
        >>> import planners
        >>> planners.soft_value_iteration(planners.problems.forest(), temperature=5).probabilities.shape
        (3, 2)
    """

    probabilities: Array
    """(S, A): the policy, proportional to exp(q / temperature)."""
    temperature: float
    """The weight of the entropy."""

    @cached_property
    def _likeliest_actions(self) -> Array:
        return read_only(self.probabilities.argmax(axis=1))


def soft_value_iteration(
    model: Model,
    gamma: float | None = None,
    temperature: float = 1.0,
    *,
    horizon: int | None = None,
    tol: float | None = None,
    max_iterations: int | None = None,
    progress: Progress = False,
) -> Any:
    """Maximises reward plus `temperature` times the policy's entropy.

    The entropy stops where the model says that the episode ends. A state that merely stays put keeps earning it.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        gamma: Below 1, unless there is a horizon. By default the model's own, or else 0.99.
        temperature: Above 0. The higher it is, the more even are the probabilities.
        horizon: Plan for so many steps. The policy then depends on the step.
        tol: Bounds the error of the values. By default 1e-6.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        A `SoftSolution`, with `values` (S,), `q` (S, A) and `probabilities` (S, A). With a horizon it is a `SoftPlan`,
            with `values` (horizon + 1, S) and `probabilities` (horizon, S, A).

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import soft_value_iteration
        >>> soft_value_iteration(gym.make("GridWorld-v0"), 0.9).probabilities[12].round(2).tolist()
        [0.39, 0.0, 0.0, 0.61]
    """
    run = Run("soft_value_iteration", model, Stopping(tol, max_iterations), progress)
    run.mdp = replace(run.mdp, dynamics=run.mdp.dynamics.as_stated)
    dynamics = run.mdp.dynamics
    temperature = checks.positive("temperature", temperature)
    if horizon is not None:
        return soft_backward_induction(run, read_gamma(gamma, run.mdp.gamma), temperature, horizon)
    hard = run.pose(read_gamma(gamma, run.mdp.gamma, below_one="soft_value_iteration with no horizon="))
    soft = replace(hard.problem, temperature=temperature, mixed=hard.problem.mixed + dynamics.n_actions)
    posed = replace(hard, problem=_without_entropy_after_the_end(soft))

    *earlier, last = LADDER
    ladder: list[Rung] = [*earlier, partial(hard_optimum, solver=run.solver), last]
    finish = run.climb(posed, ladder, Attempt(_lower_bound(posed.problem)))
    probabilities = dynamics.by_action(soft.soft_policy(finish.answer.attempt.values), 0.0)
    return run.result(SoftSolution, posed, finish, probabilities=probabilities, temperature=temperature)


def _without_entropy_after_the_end(problem: Problem) -> Problem:
    """With one row left, an ended state earns no entropy."""
    rows = problem.rows
    is_spare = rows.per_row(problem.ended)
    is_spare[rows.first_row[:-1]] = False
    return problem.with_rows(rows.paying(np.where(is_spare, -np.inf, rows.reward)))


def _lower_bound(problem: Problem) -> Array:
    """The ordinary one, raised by the entropy that every step is sure to earn."""
    lower = problem.start()
    rises = problem.backup(lower).values - lower
    entropy = rises[~problem.ended].min(initial=np.inf) / (1 - problem.gamma)
    return problem.start(lower + max(entropy, 0))


def hard_optimum(problem: Problem, start: Attempt, budget: Budget, solver: Solver) -> Iterator[Attempt]:
    """The rung that raises the values to the ordinary optimal ones, which no soft value is below.

    At a low temperature, a soft policy all but shuts out a better way that lies far off, and Newton's method then
    moves its threshold by a few states a round. The ordinary problem finds that way at once.
    """
    hard = solver.settle(replace(problem, temperature=None), budget.tolerance)
    yield checked(problem, np.maximum(start.values, hard.values))
