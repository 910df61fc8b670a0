"""Q-learning, SARSA and Dyna-Q on any model, graded by their exact regret."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..analysis import Grader
from ..kernels.bellman import best_choice
from ..model.discount import read_gamma
from ..model.limits import long_limit, short_limit, time_limit
from ..model.mdp import MDP, Model, as_mdp, own_or_uniform_starts
from ..model.starts import Starts
from ..results import ConvergenceError, Result
from ..runtime import checks
from ..runtime.arrays import Array, read_only
from ..runtime.progress import Progress, progress_bar
from .episodes import Lessons, Memory, Place, Simulator, run_episodes

_UPDATES_AT_ONCE = 2_000_000  # a few hundredths of a second, so that Ctrl-C is prompt
_NEVER = 2**62  # steps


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
    seed: int | None = None,
    max_steps: int | Literal["auto"] | None = "auto",
    checkpoints: int | Sequence[int] = 20,
    progress: Progress = False,
) -> Learning:
    """Q-learning, as in section 6.5 of Sutton and Barto: Q(S, A) moves toward R + gamma * max over a of Q(S', a).

    Q starts at 0. The agent acts at random with the chance `epsilon`, and otherwise takes any one of the best actions.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring, likewise.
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
    return _learn(model, gamma, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress)


def sarsa(
    model: Model,
    gamma: float | None = None,
    *,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    epsilon: ArrayLike = 0.1,
    seed: int | None = None,
    max_steps: int | Literal["auto"] | None = "auto",
    checkpoints: int | Sequence[int] = 20,
    progress: Progress = False,
) -> Learning:
    """SARSA, as in section 6.4 of Sutton and Barto: Q(S, A) moves toward R + gamma * Q(S', A').

    A' is the action that the agent goes on to take, so Q counts the cost of exploring.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring, likewise.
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
        >>> sarsa(gym.make("GridWorld-v0", preset="cliff"), episodes=300, seed=0).q.shape
        (48, 4)
    """
    return _learn(model, gamma, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress, is_on_policy=True)


def dyna_q(
    model: Model,
    gamma: float | None = None,
    *,
    planning_steps: int = 5,
    episodes: int = 1000,
    alpha: ArrayLike = 0.1,
    epsilon: ArrayLike = 0.1,
    seed: int | None = None,
    max_steps: int | Literal["auto"] | None = "auto",
    checkpoints: int | Sequence[int] = 20,
    progress: Progress = False,
) -> Learning:
    """Dyna-Q, as in section 8.2 of Sutton and Barto: Q-learning that also replays what it has seen.

    As in the book, it remembers only the last outcome of each state and action, which suits deterministic worlds.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`. With no start distribution, episodes start anywhere.
        gamma: From 0 to 1. By default the model's own, or else 0.99.
        episodes: How many to play.
        alpha: The step size: one number, or (episodes,) numbers.
        epsilon: The chance of exploring, likewise.
        seed: The same seed gives the same run.
        max_steps: Where each episode is cut off, or None for never. "auto" is a limit that was set on the env; or else
            10 for each state, and at least 100,000, or at least 1000 where episodes may be unable to end.
        checkpoints: When to grade the greedy policy: a count of evenly spaced times, or a list of episode numbers.
        progress: Show a progress bar on stderr.
        planning_steps: The replays after each real step. With 0 it is `q_learning`.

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
    return _learn(
        model, gamma, episodes, alpha, epsilon, seed, max_steps, checkpoints, progress, planning_steps=planning_steps
    )


def _learn(
    model: Model,
    gamma: float | None,
    episodes: int,
    alpha: ArrayLike,
    epsilon: ArrayLike,
    seed: int | None,
    max_steps: int | Literal["auto"] | None,
    checkpoints: int | Sequence[int],
    progress: Progress,
    *,
    is_on_policy: bool = False,
    planning_steps: int = 0,
) -> Learning:
    mdp = as_mdp(model)
    dynamics = mdp.dynamics
    episodes = checks.count("episodes", episodes, least=1)
    gamma = read_gamma(gamma, mdp.gamma)
    starts = own_or_uniform_starts(mdp)
    step_limit = _step_limit(model, mdp, starts, max_steps)
    lessons = Lessons(
        alpha=_schedule("alpha", alpha, episodes),
        epsilon=_schedule("epsilon", epsilon, episodes),
        returns=np.zeros(episodes),
        steps=np.zeros(episodes, np.int64),
        truncated=np.zeros(episodes, bool),
    )
    marks = _marks(checkpoints, episodes)
    rng = np.random.default_rng(None if seed is None else checks.count("seed", seed))
    grader = Grader(mdp, gamma) if len(marks) else None
    world = Simulator.of(dynamics, starts.distribution(mdp.n_states))
    Q = np.zeros(dynamics.rows.n_rows)
    memory = Memory.empty(mdp.n_states, len(Q) if planning_steps else 0)

    def greedy() -> Array:
        return dynamics.actions(best_choice(dynamics.rows, Q))

    place = Place()
    seconds = 0.0
    regrets: list[float] = []
    with progress_bar(progress, episodes, "learning") as report:
        for mark in [*marks.tolist(), episodes]:
            while place.episode < mark:
                began = time.perf_counter()
                place = run_episodes(
                    world,
                    Q,
                    memory,
                    lessons,
                    place,
                    mark,
                    gamma,
                    is_on_policy,
                    planning_steps,
                    step_limit,
                    _UPDATES_AT_ONCE,
                    rng,
                )
                seconds += time.perf_counter() - began
                report(place.episode, "")
            if grader is not None and len(regrets) < len(marks):
                regrets.append(_regret(grader, greedy(), starts))
    return Learning(
        q=dynamics.by_action(Q, -np.inf),
        policy=greedy(),
        returns=lessons.returns,
        steps=lessons.steps,
        truncated=lessons.truncated,
        checkpoints=marks,
        regret=np.array(regrets),
        gamma=gamma,
        seconds=seconds,
        _mdp=mdp,
    )


def _regret(grader: Grader, policy: Array, starts: Starts) -> float:
    try:
        return grader.at_start(policy, starts)
    except ConvergenceError:  # its episodes last too long for float64 to count
        return np.inf


def _step_limit(model: Model, mdp: MDP, starts: Starts, max_steps: int | Literal["auto"] | None) -> int:
    if max_steps == "auto":
        limit = time_limit(model)
    else:
        limit = math.inf if max_steps is None else checks.count("max_steps", max_steps, least=1)
    if limit is not None and limit < math.inf:
        return int(min(limit, _NEVER))
    trap = _trap(mdp, starts)
    if limit is None:
        return long_limit(mdp.n_states) if trap is None else short_limit(mdp.n_states)
    if trap is not None:
        raise ValueError(
            f"max_steps is None, but no episode that gets to {mdp.labels.states.name(trap)} can end; pass a number"
        )
    return _NEVER


def _trap(mdp: MDP, starts: Starts) -> int | None:
    """A state that episodes can get to, and from which no actions lead to an ending."""
    can_start = starts.distribution(mdp.n_states) > 0
    traps = np.flatnonzero(mdp.dynamics.reachable(can_start) & ~mdp.dynamics.can_end())
    return int(traps[0]) if len(traps) else None


def _schedule(name: str, given: Any, episodes: int) -> Array:
    """A setting for each episode, from 0 to 1."""
    numbers = np.asarray(given)
    if numbers.shape not in ((), (episodes,)) or numbers.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be a number, or one for each of the {episodes:,} episodes, not {given!r:.80}")
    numbers = np.full(episodes, numbers, np.float64)
    is_valid = (numbers >= 0) & (numbers <= 1)
    if not is_valid.all():
        episode = is_valid.argmin()
        raise ValueError(f"{name} must be from 0 to 1, but in episode {episode} it is {numbers[episode]}")
    return numbers


def _marks(checkpoints: Any, episodes: int) -> Array:
    """The numbers of episodes after which the policy is graded, in rising order."""
    if isinstance(checkpoints, Integral):
        n_marks = min(checks.count("checkpoints", checkpoints), episodes)
        spread = np.linspace(0, episodes, n_marks + 1)
        return np.unique(spread[1:].round().astype(np.int64))
    if not np.iterable(checkpoints):
        raise ValueError(f"checkpoints must be a count or a list of episode numbers, not {checkpoints!r}")
    marks = np.unique([checks.count("a checkpoint", mark) for mark in checkpoints]).astype(np.int64)
    if len(marks) and marks[-1] > episodes:
        raise ValueError(f"a checkpoint is at episode {marks[-1]:,}, but there are only {episodes:,}")
    return marks
