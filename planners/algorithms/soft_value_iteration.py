from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..engine.ladder import LADDER, Work
from ..engine.problem import Problem
from ..engine.rungs.attempt import Attempt, Budget, Rung, checked
from ..engine.stopping import Stopping
from ..model.discount import read_gamma
from ..model.mdp import Model
from ..results import Evaluation
from ..runtime import checks
from ..runtime.arrays import Array, read_only
from ..runtime.progress import Progress
from .run import Run, finished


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
    tol: float | None = None,
    max_iterations: int | None = None,
    progress: Progress = False,
) -> SoftSolution:
    """Maximises reward plus `temperature` times the policy's entropy.

    The entropy stops where the model says that the episode ends. A state that merely stays put keeps earning it.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        gamma: Below 1. By default the model's own, or else 0.99.
        temperature: Above 0. The higher it is, the more even are the probabilities.
        tol: Bounds the error of the values. By default 1e-6.
        max_iterations: Raise `ConvergenceError` after so many iterations.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        A `SoftSolution`, with `values` (S,), `q` (S, A) and `probabilities` (S, A).

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import soft_value_iteration
        >>> soft_value_iteration(gym.make("GridWorld-v0"), 0.9).probabilities[12].round(2).tolist()
        [0.39, 0.0, 0.0, 0.61]
    """
    run = Run("soft_value_iteration", model, Stopping(tol, max_iterations, progress))
    run.mdp = run.mdp._as_stated
    part, temperature = run.mdp.dynamics, checks.positive("temperature", temperature)
    hard = run.pose(read_gamma(gamma, run.mdp.gamma, below_one="soft_value_iteration"))
    # V(s) = temperature * log of the sum over a of exp(Q(s, a) / temperature)
    problem = replace(hard, temperature=temperature, mixed=hard.mixed + part.n_actions)
    spare = part.rows.per_row(part.ended)  # with one row left, an ended state earns no entropy
    spare[part.rows.first_row[:-1]] = False
    posed = replace(problem, rows=hard.rows._replace(reward=np.where(spare, -np.inf, part.rows.reward)))

    lower = posed.start()
    entropy = (posed.backup(lower).values - lower)[~part.ended].min(initial=np.inf) / (1 - problem.gamma)
    ladder: list[Rung] = [*LADDER[:-1], partial(hard_optimum, work=run.work), LADDER[-1]]
    outcome, fields = run.converge(posed, ladder, Attempt(posed.start(lower + max(entropy, 0))), history=False)
    probabilities = part.by_action(problem.soft_policy(outcome.values), 0.0)
    solution = SoftSolution(probabilities=probabilities, temperature=temperature, stats=run.stats(), **fields)
    return finished(solution, outcome)


def hard_optimum(problem: Problem, start: Attempt, budget: Budget, work: Work) -> Iterator[Attempt]:
    """The rung that raises the values to the ordinary optimal ones, which no soft value is below.

    At a low temperature, a soft policy all but shuts out a better way that lies far off, and Newton's method then
    moves its threshold by a few states a round. The ordinary problem finds that way at once.
    """
    hard = work.settle(replace(problem, temperature=None), budget.tolerance)
    yield checked(problem, np.maximum(start.values, hard.values))
