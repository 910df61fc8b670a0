"""Plays a policy in an env."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np

from . import arguments
from .environment import draw
from .episode import Episode
from .model.labels import Labels
from .model.mdp import MDP
from .model.rows import Array
from .observing import Observer, observing
from .policies import Policy, checked_table, decision_at, for_model, is_schedule, table_of

STEP_LIMIT = 100_000
MAX_FRAME_BYTES = 2**28
MAX_FRAMES = 1000


def rollout(
    env: gym.Env[Any, Any] | MDP,
    policy: Policy,
    *,
    seed: int | None = None,
    max_steps: int | None = None,
    options: dict[str, Any] | None = None,
    key: Callable[[Any], Hashable] | None = None,
) -> Episode:
    """Resets the env and follows the policy until the episode ends.

    A policy over labels plays in any env whose observations are those labels, or whose `key` made them.

    Args:
        env: A single Gymnasium env, under any wrappers; or an `MDP`, which plays as its `to_env`.
        policy: As for `evaluate_policy`; or (horizon, S) actions, one row for each step.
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
    own: Labels | None = getattr(policy, "_labels", None)
    seed = own.seed if seed is None and own is not None else seed
    # The env draws from `seed` itself; the same stream here would tie each action to its slip.
    rng = np.random.default_rng(None if seed is None else [arguments.count("seed", seed), 1])

    with observing(env, own, key) as observer:
        observation, _ = env.reset(seed=None if seed is None else int(seed), options=options)
        states, actions, rewards, film = [observer.state(observation)], list[Any](), list[float](), _Film(env)
        act, horizon = _actor(policy, observer, rng)
        limit = min(_step_limit(env, observer, max_steps), horizon)
        terminated = truncated = False
        while not (terminated or truncated) and len(actions) < limit:
            if len(actions) % film.stride == 0:
                film.shoot()
            actions.append(act(len(actions), states[-1]))
            observation, reward, terminated, truncated, _ = env.step(observer.env_action(actions[-1], states[-1]))
            states.append(observer.state(observation))
            rewards.append(float(reward))
    film.shoot(last=True)
    return Episode(states, actions, rewards, bool(terminated), bool(truncated) or not terminated, film.frames)


def _step_limit(env: gym.Env[Any, Any], observer: Observer, max_steps: int | None) -> int:
    if max_steps is not None:
        return arguments.count("max_steps", max_steps)
    own_limits = getattr(observer.owner, "max_steps", None), getattr(env.spec, "max_episode_steps", None)
    n_states = 0 if observer.states is None else len(observer.states)
    return max(STEP_LIMIT, 10 * n_states, *(int(limit) for limit in own_limits if isinstance(limit, Integral)))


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


def _actor(policy: Policy, observer: Observer, rng: np.random.Generator) -> tuple[Callable[[int, Any], Any], float]:
    """A function from the step and the state to an action's label, and the number of steps that it covers."""
    states, actions = observer.states, observer.actions
    labels = Labels(states or actions, actions)  # without states, only a dict or function gets as far as using it
    by_step = is_schedule(policy, labels)

    @lru_cache(1)
    def rule_at(step: int | None) -> Any:
        rule = for_model(policy, labels, step)
        if states is None and not callable(rule):
            raise ValueError(
                f"an array needs numbered states, and {observer.owner} has neither nS nor Discrete observations"
            )
        return rule if callable(rule) or (by_step and len(rule) == len(labels.states)) else checked_table(rule, labels)

    def act(step: int, state: Any) -> Any:
        rule = rule_at(step if by_step else None)
        decision = decision_at(rule(state), state, actions) if callable(rule) else rule[labels.states.number(state)]
        if by_step and not 0 <= decision < len(actions):
            raise ValueError(f"the policy's action at step {step} in state {state!r} is {decision}; {actions}")
        return actions.labels[draw(decision, rng) if isinstance(decision, np.ndarray) else decision]

    if not by_step:
        rule_at(None)  # so that a bad policy is refused even if no step is taken
    return act, len(table_of(policy)) if by_step else np.inf
