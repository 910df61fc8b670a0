"""Plays a policy in an env."""

from __future__ import annotations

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
from ..model.read import stepping
from ..runtime import checks
from ..runtime.arrays import Array
from .observing import Observer, observing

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
    seed = None if seed is None else checks.count("seed", seed)

    with observing(env, own, key) as observer:
        observation = stepping.reset(env, seed, options)
        states = [observer.state(observation)]
        actions: list[Any] = []
        rewards: list[float] = []
        film = _Film(env)
        player = _policy_player(policy, observer, seed) if agent is None else _agent_player(agent, observer)
        limit = min(_step_limit(env, observer, max_steps), player.n_steps)
        terminated = truncated = False
        while not (terminated or truncated) and len(actions) < limit:
            if len(actions) % film.stride == 0:
                film.shoot()
            action = player.act(len(actions), states[-1], observation)
            observation, reward, terminated, truncated = stepping.step(env, observer.env_action(action, states[-1]))
            actions.append(action)
            states.append(observer.state(observation))
            rewards.append(reward)
    film.shoot(last=True)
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
        self.env, self.frames = env, list[Array]()
        self.stride = 1 if env.render_mode == "rgb_array" else 2**62

    def shoot(self, last: bool = False) -> None:
        if self.env.render_mode != "rgb_array":
            return
        self.frames.append(np.array(self.env.render()))
        room = min(MAX_FRAMES, MAX_FRAME_BYTES // self.frames[0].nbytes)
        if not last and len(self.frames) % 2 and len(self.frames) >= max(3, room - 2):
            self.frames, self.stride = self.frames[::2], 2 * self.stride


class _Player(NamedTuple):
    act: Callable[[int, Any, Any], Any]  # from the step, the state and the observation, to an action's label
    n_steps: float = math.inf  # that it covers


def _policy_player(policy: Policy, observer: Observer, seed: int | None) -> _Player:
    decisions = read_policy(policy, observer.states, observer.actions, observer.ended)
    # The env draws from `seed` itself; the same stream here would tie each action to its slip.
    rng = np.random.default_rng(None if seed is None else [seed, 1])

    def act(step: int, state: Any, observation: Any) -> Any:
        decision = decisions.decide(state, step)
        return observer.actions.labels[decision if isinstance(decision, int) else draw(decision, rng)]

    return _Player(act, math.inf if decisions.n_steps is None else decisions.n_steps)


def _agent_player(agent: Callable[[Any], Any], observer: Observer) -> _Player:
    if not callable(agent):
        raise ValueError(f"agent must be a function of the observation, not {agent!r:.80}")
    return _Player(lambda step, state, observation: observer.action_label(agent(observation), state))
