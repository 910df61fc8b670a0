"""Sutton and Barto's tabular control methods on any model, graded by their exact regret."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..analysis import Grader
from ..kernels.bellman import best_choice
from ..model.discount import read_gamma
from ..model.mdp import Model
from ..model.values import read_q
from ..results import ConvergenceError, Result
from ..runtime import checks
from ..runtime.arrays import Array, read_only
from ..runtime.once import once
from ..runtime.progress import Progress
from .course import Checkpoints, Course, MaxSteps
from .episodes import Episodes, episodes_with
from .one_step import double_q_update, expected_sarsa_update, q_learning_update, sarsa_update
from .planning import Dyna, Sweeping, dyna_q_update, prioritized_sweeping_update
from .returns import Returns, Trail, monte_carlo_update, n_step_sarsa_update

_Q_LEARNING = episodes_with(q_learning_update)
_SARSA = episodes_with(sarsa_update)
_N_STEP_SARSA = episodes_with(n_step_sarsa_update)
_EXPECTED_SARSA = episodes_with(expected_sarsa_update)
_DOUBLE_Q_LEARNING = episodes_with(double_q_update)
_MONTE_CARLO = episodes_with(monte_carlo_update)
_DYNA_Q = episodes_with(dyna_q_update)
_PRIORITIZED_SWEEPING = episodes_with(prioritized_sweeping_update)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Learning(Result):
    """What a learner ends with, and how it got there. It can be passed wherever a policy is asked for.

    Examples:
        >>> import planners
        >>> learned = planners.q_learning(planners.problems.forest(), episodes=50, seed=0)
        >>> learned.action(2), learned.returns.shape, int(learned.checkpoints[-1])
        ('wait', (50,), 50)
    """

    q: Array
    """(S, A): the learned action values; -inf where an action is unavailable."""
    policy: Array
    """(S,): the number of the first action with the best `q` in each state."""
    returns: Array
    """(episodes,): the undiscounted total that each episode earned while exploring."""
    steps: Array
    """(episodes,): the length of each episode."""
    checkpoints: Array
    """(C,): the numbers of episodes after which the greedy policy was graded."""
    regret: Array
    """(C,): its exact regret then, as a mean over the starts. It is inf for a policy that may lose forever."""
    gamma: float
    """The discount that was used."""
    seconds: float
    """The time spent learning, without reading the model or grading. A first call also loads compiled code."""
    truncated: Array | None = None
    """(episodes,): whether each episode was cut off by the limit on its steps; None in old pickles."""

    @cached_property
    def values(self) -> Array:
        """(S,): the best `q` of each state. These are estimates, with no error bound."""
        return read_only(self.q.max(axis=1))

    @property
    def _values(self) -> Array:
        return self.values

    def __repr__(self) -> str:
        last = f", regret={self.regret[-1]:.4g}" if len(self.regret) else ""
        return f"Learning({len(self.returns):,} episodes, {self.steps.sum():,} steps, gamma={self.gamma:.10g}{last})"


def q_learning(
    model: Model,
    gamma: float | None = None,
    *,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    epsilon: ArrayLike = 0.1,
    initial_q: Any = 0.0,
    seed: int | None = None,
    max_steps: MaxSteps = "auto",
    checkpoints: Checkpoints = 20,
    progress: Progress = False,
) -> Learning:
    """Q-learning, as in section 6.5 of Sutton and Barto: Q(S, A) moves toward R + gamma * max over a of Q(S', a).

    The agent acts at random with the chance `epsilon`, and otherwise takes any one of the best actions.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring: one number, or (episodes,) numbers.
        initial_q: What Q starts at: a number, (S, A) numbers, or an earlier result to go on from.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, or None for never. "auto" is a limit that was set on the env; or else
            10 for each state, and at least 100,000, or at least 1000 where episodes may be unable to end.
        checkpoints: When to grade the greedy policy: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.

    Returns:
        A `Learning`, with `q` (S, A), `policy` (S,), `returns` (episodes,), and `regret` at the `checkpoints`.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import q_learning
        >>> learned = q_learning(gym.make("GridWorld-v0"), episodes=500, alpha=0.5, seed=0)
        >>> float(learned.regret[-1])
        0.0
    """
    course = Course(model, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress)
    Q = read_q(course.mdp, initial_q)
    return _learn(course, gamma, _Q_LEARNING, Q)


def sarsa(
    model: Model,
    gamma: float | None = None,
    *,
    n_steps: int = 1,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    epsilon: ArrayLike = 0.1,
    initial_q: Any = 0.0,
    seed: int | None = None,
    max_steps: MaxSteps = "auto",
    checkpoints: Checkpoints = 20,
    progress: Progress = False,
) -> Learning:
    """SARSA, as in sections 6.4 and 7.2 of Sutton and Barto: Q(S, A) moves toward R + gamma * Q(S', A').

    A' is the action that the agent goes on to take, so Q counts the cost of exploring.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        n_steps: How many rewards an update sees before it takes Q's word for the rest.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring: one number, or (episodes,) numbers.
        initial_q: What Q starts at: a number, (S, A) numbers, or an earlier result to go on from.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, or None for never. "auto" is a limit that was set on the env; or else
            10 for each state, and at least 100,000, or at least 1000 where episodes may be unable to end.
        checkpoints: When to grade the greedy policy: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.

    Returns:
        A `Learning`, with `q` (S, A), `policy` (S,), `returns` (episodes,), and `regret` at the `checkpoints`.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import sarsa
        >>> sarsa(gym.make("GridWorld-v0", preset="cliff"), n_steps=4, episodes=300, seed=0).q.shape
        (48, 4)
    """
    course = Course(model, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress)
    Q = read_q(course.mdp, initial_q)
    if checks.count("n_steps", n_steps, least=1) == 1:
        return _learn(course, gamma, _SARSA, Q)
    trail = Trail.empty(int(n_steps), course.max_steps)
    return _learn(course, gamma, _N_STEP_SARSA, Q, trail, replays=len(trail.reward))


def expected_sarsa(
    model: Model,
    gamma: float | None = None,
    *,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    epsilon: ArrayLike = 0.1,
    initial_q: Any = 0.0,
    seed: int | None = None,
    max_steps: MaxSteps = "auto",
    checkpoints: Checkpoints = 20,
    progress: Progress = False,
) -> Learning:
    """Expected SARSA, as in section 6.6 of Sutton and Barto: it takes the mean of Q(S', A') in place of a sample.

    The mean is under the agent's own epsilon-greedy policy.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring: one number, or (episodes,) numbers.
        initial_q: What Q starts at: a number, (S, A) numbers, or an earlier result to go on from.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, or None for never. "auto" is a limit that was set on the env; or else
            10 for each state, and at least 100,000, or at least 1000 where episodes may be unable to end.
        checkpoints: When to grade the greedy policy: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.

    Returns:
        A `Learning`, with `q` (S, A), `policy` (S,), `returns` (episodes,), and `regret` at the `checkpoints`.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import expected_sarsa
        >>> learned = expected_sarsa(gym.make("GridWorld-v0"), episodes=500, alpha=0.5, seed=0)
        >>> float(learned.regret[-1])
        0.0
    """
    course = Course(model, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress)
    Q = read_q(course.mdp, initial_q)
    return _learn(course, gamma, _EXPECTED_SARSA, Q)


def double_q_learning(
    model: Model,
    gamma: float | None = None,
    *,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    epsilon: ArrayLike = 0.1,
    initial_q: Any = 0.0,
    seed: int | None = None,
    max_steps: MaxSteps = "auto",
    checkpoints: Checkpoints = 20,
    progress: Progress = False,
) -> Learning:
    """Double Q-learning, as in section 6.7 of Sutton and Barto: one table picks an action, and another values it.

    Both start at `initial_q`, and the result's `q` is their mean.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring: one number, or (episodes,) numbers.
        initial_q: What Q starts at: a number, (S, A) numbers, or an earlier result to go on from.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, or None for never. "auto" is a limit that was set on the env; or else
            10 for each state, and at least 100,000, or at least 1000 where episodes may be unable to end.
        checkpoints: When to grade the greedy policy: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.

    Returns:
        A `Learning`, with `q` (S, A), `policy` (S,), `returns` (episodes,), and `regret` at the `checkpoints`.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import double_q_learning
        >>> learned = double_q_learning(gym.make("GridWorld-v0"), episodes=500, alpha=0.5, seed=0)
        >>> float(learned.regret[-1])
        0.0
    """
    course = Course(model, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress)
    Q = read_q(course.mdp, initial_q)
    return _learn(course, gamma, _DOUBLE_Q_LEARNING, Q, np.stack([Q, Q]))


def monte_carlo(
    model: Model,
    gamma: float | None = None,
    *,
    episodes: int = 1000,
    alpha: ArrayLike | None = None,
    epsilon: ArrayLike = 0.1,
    initial_q: Any = 0.0,
    seed: int | None = None,
    max_steps: MaxSteps = "auto",
    checkpoints: Checkpoints = 20,
    progress: Progress = False,
) -> Learning:
    """On-policy first-visit Monte Carlo control, as in section 5.4 of Sutton and Barto.

    It learns only at the end of an episode. One that is cut off takes Q's word for the rest.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers. By default Q is the average of this call's returns.
        epsilon: The chance of exploring: one number, or (episodes,) numbers.
        initial_q: What Q starts at: a number, (S, A) numbers, or an earlier result to go on from.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, or None for never. "auto" is a limit that was set on the env; or else
            10 for each state, and at least 100,000, or at least 1000 where episodes may be unable to end.
        checkpoints: When to grade the greedy policy: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.

    Returns:
        A `Learning`, with `q` (S, A), `policy` (S,), `returns` (episodes,), and `regret` at the `checkpoints`.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import monte_carlo
        >>> monte_carlo(gym.make("GridWorld-v0"), episodes=200, seed=0).returns.shape
        (200,)
    """
    step_size = 1.0 if alpha is None else alpha
    course = Course(model, episodes, step_size, epsilon, seed, max_steps, checkpoints, progress)
    Q = read_q(course.mdp, initial_q)
    returns = Returns(
        trail=Trail.empty(None, course.max_steps),
        counts=np.zeros(len(Q), np.int64),
        has_appeared=np.zeros(len(Q), bool),
        takes_averages=alpha is None,
    )
    return _learn(course, gamma, _MONTE_CARLO, Q, returns)


def dyna_q(
    model: Model,
    gamma: float | None = None,
    *,
    planning_steps: int = 5,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    epsilon: ArrayLike = 0.1,
    initial_q: Any = 0.0,
    seed: int | None = None,
    max_steps: MaxSteps = "auto",
    checkpoints: Checkpoints = 20,
    progress: Progress = False,
) -> Learning:
    """Dyna-Q, as in section 8.2 of Sutton and Barto: Q-learning that also replays what it has seen.

    As in the book, it remembers only the last outcome of each state and action, which suits deterministic worlds.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        planning_steps: The replays after each real step. With 0 it is `q_learning`.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring: one number, or (episodes,) numbers.
        initial_q: What Q starts at: a number, (S, A) numbers, or an earlier result to go on from.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, or None for never. "auto" is a limit that was set on the env; or else
            10 for each state, and at least 100,000, or at least 1000 where episodes may be unable to end.
        checkpoints: When to grade the greedy policy: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.

    Returns:
        A `Learning`, with `q` (S, A), `policy` (S,), `returns` (episodes,), and `regret` at the `checkpoints`.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import dyna_q
        >>> env = gym.make("GridWorld-v0", preset="dyna-maze")
        >>> bool(dyna_q(env, planning_steps=50, episodes=10, seed=0).steps[-1] < 30)
        True
    """
    planning_steps = checks.count("planning_steps", planning_steps)
    course = Course(model, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress)
    Q = read_q(course.mdp, initial_q)
    dyna = Dyna.empty(course.mdp.n_states, len(Q), planning_steps)
    return _learn(course, gamma, _DYNA_Q, Q, dyna, replays=planning_steps)


def prioritized_sweeping(
    model: Model,
    gamma: float | None = None,
    *,
    planning_steps: int = 5,
    theta: float = 1e-4,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    epsilon: ArrayLike = 0.1,
    initial_q: Any = 0.0,
    seed: int | None = None,
    max_steps: MaxSteps = "auto",
    checkpoints: Checkpoints = 20,
    progress: Progress = False,
) -> Learning:
    """Prioritized sweeping, as in section 8.4 of Sutton and Barto: it replays first what would change Q most.

    As in the book, it remembers only the last outcome of each state and action, which suits deterministic worlds.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        planning_steps: The most updates after each real step. It makes no others.
        theta: A pair joins the queue only if its error is above this.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring: one number, or (episodes,) numbers.
        initial_q: What Q starts at: a number, (S, A) numbers, or an earlier result to go on from.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, or None for never. "auto" is a limit that was set on the env; or else
            10 for each state, and at least 100,000, or at least 1000 where episodes may be unable to end.
        checkpoints: When to grade the greedy policy: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.

    Returns:
        A `Learning`, with `q` (S, A), `policy` (S,), `returns` (episodes,), and `regret` at the `checkpoints`.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> from planners import prioritized_sweeping
        >>> env = gym.make("GridWorld-v0", preset="dyna-maze")
        >>> bool(prioritized_sweeping(env, episodes=20, alpha=0.5, seed=0).steps[-1] < 30)
        True
    """
    planning_steps = checks.count("planning_steps", planning_steps, least=1)
    course = Course(model, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress)
    Q = read_q(course.mdp, initial_q)
    sweeping = Sweeping.empty(course.mdp.n_states, len(Q), planning_steps, checks.positive("theta", theta))
    return _learn(course, gamma, _PRIORITIZED_SWEEPING, Q, sweeping, replays=planning_steps)


def _learn(
    course: Course, gamma: float | None, episodes: Episodes, Q: Array, memory: Any = None, replays: int = 0
) -> Learning:
    mdp = course.mdp
    dynamics = mdp.dynamics
    gamma = read_gamma(gamma, mdp.gamma)
    grader = once(partial(Grader, mdp, gamma))
    if len(course.checkpoints):
        grader()  # so that a model with no optimum is refused before any learning

    def greedy() -> Array:
        return dynamics.actions(best_choice(dynamics.stages.decisions, Q))

    def regret() -> float:
        try:
            return grader().at_start(greedy(), course.starts)
        except ConvergenceError:  # its episodes last too long for float64 to count
            return np.inf

    regrets = course.run(episodes, Q, memory, gamma, regret, replays)
    return Learning(
        q=dynamics.by_action(Q, -np.inf),
        policy=greedy(),
        returns=course.lessons.returns,
        steps=course.lessons.steps,
        truncated=course.lessons.truncated,
        checkpoints=course.checkpoints,
        regret=regrets,
        gamma=gamma,
        seconds=course.seconds,
        _mdp=mdp,
    )
