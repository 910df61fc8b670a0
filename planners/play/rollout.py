"""Plays a policy in an env."""

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ..episode import Episode
from ..model.chances import draw
from ..model.labelled import labels_of
from ..model.limits import long_limit, time_limit
from ..model.mdp import MDP
from ..model.policy import Policy, read_policy
from ..runtime import checks
from ..runtime.arrays import Array
from .controls import Controls
from .observing import Observer

MAX_FRAME_BYTES = 2**28
MAX_FRAMES = 1000


def rollout(
    env: gym.Env[Any, Any] | MDP,
    policy: Policy | None = None,
    *,
    agent: Callable[[Any], Any] | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
    options: dict[str, Any] | None = None,
    key: Callable[[Any], Hashable] | None = None,
) -> Episode:
    """Resets the env and follows a policy or an agent until the episode ends.

    A policy over labels plays in any env whose observations are those labels, or whose `key` made them.

    Args:
        env: A single Gymnasium env, under any wrappers; or an `MDP`, which plays as its `to_env`.
        policy: As for `evaluate_policy`; or (horizon, S) actions, one row for each step. A function gets the state.
        agent: In place of a policy, a function from the env's observation to its action, such as a trained network.
        seed: Seeds the env and the draws of a stochastic policy. For a solution of `MDP.from_simulator`, the
            default is the seed that it was made for.
        max_steps: The most steps to take. The env may truncate sooner. Where it has no limit, the default is
            100,000 or 10 for each state, whichever is more.
        options: Passed to `env.reset`.
        key: `key(env)` gives the label of the present state. A solution of `MDP.from_simulator` brings its own.
            It is needed where wrappers hide the state.

    Returns:
        The `Episode`, with its states and actions by their labels.

    Examples:
        >>> import gymnasium as gym, gridworld_env, planners
        >>> from planners import rollout
        >>> env = gym.make("GridWorld-v0")
        >>> rollout(env, planners.solve(env))
        Episode(6 steps, total_reward=95, terminated)
    """
    if isinstance(env, MDP):
        env = env.to_env("auto" if max_steps is None else None)
    if not isinstance(env, gym.Env):
        raise ValueError(f"rollout needs a single Gymnasium env or an MDP, not {env!r:.80}")
    if (policy is None) == (agent is None):
        raise ValueError("rollout needs either a policy over the states, or agent=, a function of the observation")
    own = labels_of(policy)
    if seed is None and own is not None:
        seed = own.seed
    if seed is not None:
        seed = checks.count("seed", seed)
    if own is not None and own.are_numbers:
        own = None

    observer = Observer(env, own, key, needs_state=agent is None)
    controls = Controls(env, own)
    observer.reset(seed, options)
    if agent is None:
        player = _policy_player(policy, observer, controls, seed)
    else:
        player = _agent_player(agent, observer, controls)
    limit = min(_step_limit(env, observer, max_steps), player.n_steps)
    return _play(player, observer, controls, _Film(env), limit)


def _play(player: _Player, observer: Observer, controls: Controls, film: _Film, limit: float) -> Episode:
    states = [observer.state]
    actions: list[Any] = []
    rewards: list[float] = []
    terminated = truncated = False
    while not (terminated or truncated) and len(actions) < limit:
        film.shoot(len(actions))
        action = player.act(len(actions))
        _, reward, terminated, truncated = observer.step(controls.env_action(action, observer.state))
        actions.append(action)
        rewards.append(reward)
        states.append(observer.state)
    film.shoot_last()
    return Episode(states, actions, rewards, terminated, truncated or not terminated, film.frames)


def _step_limit(env: gym.Env[Any, Any], observer: Observer, max_steps: int | None) -> float:
    """The env truncates its own episodes, so by default a rollout need only wait for that, if it will ever come."""
    if max_steps is not None:
        return checks.count("max_steps", max_steps)
    default = long_limit(0 if observer.states is None else len(observer.states))
    own = time_limit(env)
    return default if own is None or own == math.inf else max(default, own)


class _Film:
    """Keeps frames within the budget by dropping every other one, and from then on shooting half as often."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.frames: list[Array] = []
        self._env = env
        self._is_running = env.render_mode == "rgb_array"
        self._stride = 1

    def shoot(self, step: int) -> None:
        """Takes the frame before this step, if it is due."""
        if not self._is_running or step % self._stride:
            return
        self._add_frame()
        room = min(MAX_FRAMES, MAX_FRAME_BYTES // self.frames[0].nbytes)
        is_full = len(self.frames) >= max(3, room - 2)
        if is_full and len(self.frames) % 2:  # with an odd number, the newest frame is among those that stay
            self.frames = self.frames[::2]
            self._stride *= 2

    def shoot_last(self) -> None:
        if self._is_running:
            self._add_frame()

    def _add_frame(self) -> None:
        self.frames.append(np.array(self._env.render()))


class _Player(NamedTuple):
    act: Callable[[int], Any]  # from the number of the step to an action's label
    n_steps: float = math.inf  # that it covers


def _policy_player(policy: Policy, observer: Observer, controls: Controls, seed: int | None) -> _Player:
    decisions = read_policy(policy, observer.states, controls.actions, observer.ended)
    # The env draws from `seed` itself; the same stream here would tie each action to its slip.
    rng = np.random.default_rng(None if seed is None else [seed, 1])

    def act(step: int) -> Any:
        decision = decisions.decide(observer.state, step)
        number = decision if isinstance(decision, int) else draw(decision, rng)
        return controls.actions.labels[number]

    return _Player(act, math.inf if decisions.n_steps is None else decisions.n_steps)


def _agent_player(agent: Callable[[Any], Any], observer: Observer, controls: Controls) -> _Player:
    if not callable(agent):
        raise ValueError(f"agent must be a function of the observation, not {agent!r:.80}")
    return _Player(lambda step: controls.label(agent(observer.observation), observer.state))
