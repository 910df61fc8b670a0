"""Estimates a policy's values from its episodes, graded by their exact error."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.policy_evaluation import evaluate_policy
from ..model.chains import as_table
from ..model.discount import read_gamma
from ..model.dynamics import Dynamics
from ..model.mdp import MDP, Model
from ..model.policy import Policy
from ..model.values import Values, read_values
from ..results import Result
from ..runtime import checks
from ..runtime.arrays import Array
from ..runtime.checks import is_number
from ..runtime.progress import Progress
from .course import Checkpoints, Course, MaxSteps
from .episodes import episodes_with
from .returns import Predictor, Trail, by_the_policy, n_step_td_update

_N_STEP_TD = episodes_with(n_step_td_update, choose=by_the_policy)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction(Result):
    """What `td_prediction` ends with, and how it got there.

    Examples:
        >>> import planners
        >>> guess = planners.td_prediction(planners.problems.gambler(0.5, goal=4), lambda capital: 1, seed=0)
        >>> guess.values.shape, guess.error.shape
        ((5,), (20,))
    """

    values: Array
    """(S,): the estimates, which have no error bound."""
    returns: Array
    """(episodes,): the undiscounted total of each episode."""
    steps: Array
    """(episodes,): the length of each episode."""
    truncated: Array
    """(episodes,): whether each episode was cut off by the limit on its steps."""
    checkpoints: Array
    """(C,): the numbers of episodes after which the estimates were graded."""
    error: Array
    """(C,): their exact root-mean-square error then, over the states that are not endings."""
    gamma: float
    """The discount that was used."""
    seconds: float
    """The time spent learning, without reading the model or grading. A first call also loads compiled code."""
    _evaluated: Array = field(repr=False)  # the policy's likeliest action in each state

    @property
    def _likeliest_actions(self) -> Array:
        return self._evaluated

    def __repr__(self) -> str:
        last = f", error={self.error[-1]:.4g}" if len(self.error) else ""
        return f"Prediction({len(self.returns):,} episodes, {self.steps.sum():,} steps, gamma={self.gamma:.10g}{last})"


def td_prediction(
    model: Model,
    policy: Policy,
    gamma: float | None = None,
    *,
    n_steps: int | None = 1,
    initial_values: Values | float = 0.0,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    seed: int | None = None,
    max_steps: MaxSteps = "auto",
    checkpoints: Checkpoints = 20,
    progress: Progress = False,
) -> Prediction:
    """TD(0) and n-step TD, as in sections 6.1 and 7.1 of Sutton and Barto: V(S) moves toward R + gamma * V(S').

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        policy: In any form that `evaluate_policy` takes.
        gamma: By default that of a result given as the policy, or else the model's own, or else 0.99.
        n_steps: How many rewards an update sees before it takes V's word for the rest. None is all of them, which is
            every-visit Monte Carlo with a constant step size.
        initial_values: What V starts at: a number, or values as `q_values` takes them. An ending starts at 0.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, as for `q_learning`.
        checkpoints: When to grade the estimates: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.

    Returns:
        A `Prediction`, with `values` (S,), and their `error` at the `checkpoints`.

    Examples:
        >>> import planners
        >>> from planners import td_prediction
        >>> walk = planners.problems.gambler(0.5, goal=6)
        >>> bool(td_prediction(walk, lambda capital: 1, alpha=0.02, seed=0).error[-1] < 0.1)
        True
    """
    course = Course(model, episodes, alpha, 0.0, seed, max_steps, checkpoints, progress)
    mdp = course.mdp
    gamma = read_gamma(gamma, mdp.gamma, policy)
    table = as_table(mdp, policy)
    if n_steps is not None:
        n_steps = checks.count("n_steps", n_steps, least=1)
    predictor = Predictor(Trail.empty(n_steps, course.max_steps), _thresholds(mdp.dynamics, table))
    V = _first_values(mdp, initial_values)
    is_graded = ~mdp.dynamics.ended
    exact = evaluate_policy(mdp, table, gamma).values if len(course.checkpoints) else V

    def error() -> float:
        squares = (V - exact)[is_graded] ** 2
        return math.sqrt(squares.sum() / max(len(squares), 1))

    replays = 0 if n_steps is None else len(predictor.trail.reward)
    errors = course.run(_N_STEP_TD, V, predictor, gamma, error, replays)
    return Prediction(
        values=V,
        returns=course.lessons.returns,
        steps=course.lessons.steps,
        truncated=course.lessons.truncated,
        checkpoints=course.checkpoints,
        error=errors,
        gamma=gamma,
        seconds=course.seconds,
        _evaluated=table if table.ndim == 1 else table.argmax(axis=1),
        _mdp=mdp,
    )


def _thresholds(dynamics: Dynamics, table: Array) -> Array:
    """For each pair, the policy's chance of it or an earlier action of its state."""
    if table.ndim == 1:
        return 1.0 * (dynamics.action[: dynamics.n_pairs] >= dynamics.stages.decisions.per_row(table))
    totals = table.cumsum(axis=1)
    return dynamics.by_pair(totals / totals[:, -1:])


def _first_values(mdp: MDP, given: Any) -> Array:
    values = read_values(mdp, np.full(mdp.n_states, given) if is_number(given) else given, "initial_values")
    values[mdp.dynamics.ended] = 0
    if values.min() == -np.inf:
        raise ValueError(f"initial_values is -inf in {mdp.labels.states.name(values.argmin())}; use a finite number")
    return values
