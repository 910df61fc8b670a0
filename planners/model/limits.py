"""The one reader of an env's time limit."""

import math
from numbers import Integral
from typing import Any

import gymnasium as gym

LONG_EPISODE = 100_000
"""Steps. Where nobody has set a limit, an episode that can end gets so many, which no textbook's example needs."""


def time_limit(env: Any) -> float | None:
    """The tightest limit that was set on the env or its wrappers: inf for `max_steps=None`, and None if none was set.

    An env's `max_steps` was not set by anyone while it equals its `default_max_steps`.
    """
    limits: list[float] = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    max_steps = getattr(env, "max_steps", None)
    if isinstance(max_steps, Integral) and max_steps != getattr(env, "default_max_steps", None):
        limits.append(int(max_steps))
    elif max_steps is None and hasattr(env, "default_max_steps"):
        limits.append(math.inf)
    return min(limits, default=None)


def short_limit(n_states: int) -> int:
    """The default for an env, and for a learner whose episodes would never end."""
    return max(1000, 10 * n_states)


def long_limit(n_states: int) -> int:
    """The default for a rollout, and for a learner whose episodes can end."""
    return max(LONG_EPISODE, 10 * n_states)
