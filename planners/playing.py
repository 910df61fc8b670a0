"""Plays a policy in an env."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np

from . import arguments
from .episode import Episode
from .model.envs import first_number, model_owner
from .model.rows import Array
from .policies import Policy, checked_table, decision_at, policy_of

STEP_LIMIT = 100_000
MAX_FRAME_BYTES = 2**28
MAX_FRAMES = 1000


def rollout(
    env: gym.Env[Any, Any],
    policy: Policy,
    *,
    seed: int | None = None,
    max_steps: int | None = None,
    options: dict[str, Any] | None = None,
) -> Episode:
    """Resets the env and follows the policy until the episode ends.

    Args:
        policy: As for `evaluate_policy`; or (horizon, S) actions, one row for each step; or a planner's result.
        seed: Seeds the env and the draws of a stochastic policy.
        max_steps: The env may truncate sooner. Where it has no limit, the default is 100,000 or 10 for each
            state, whichever is more.
        options: Passed to `env.reset`.
    """
    if not isinstance(env, gym.Env) or not isinstance(env.action_space, gym.spaces.Discrete):
        raise ValueError(f"rollout needs a single Gymnasium env with discrete actions, not {env!r:.80}")
    inner = model_owner(env)
    space, first_action = inner.observation_space, first_number(env.action_space)
    n_states = first_number(space) + int(getattr(inner, "nS", None) or getattr(space, "n", 0))
    if not n_states:
        raise ValueError(f"rollout needs numbered states, and {inner} has neither nS nor Discrete observations")
    if min(first_number(space), first_action) < 0:
        raise ValueError(
            f"rollout needs states and actions numbered from 0 or above, not {space} and {env.action_space}"
        )
    # The env draws from `seed` itself; the same stream here would tie each action to its slip.
    rng = np.random.default_rng(None if seed is None else [arguments.count("seed", seed), 1])
    act, horizon = _actor(policy, n_states, first_action + int(env.action_space.n), rng)
    if max_steps is None:
        own_limits = getattr(inner, "max_steps", None), getattr(env.spec, "max_episode_steps", None)
        max_steps = max(STEP_LIMIT, 10 * n_states, *(limit or 0 for limit in own_limits))
    limit = min(arguments.count("max_steps", max_steps), horizon)

    with _reading_state(env, inner) as state_behind:
        observation, _ = env.reset(seed=None if seed is None else int(seed), options=options)
        states, actions, rewards, film = [state_behind(observation)], list[int](), list[float](), _Film(env)
        terminated = truncated = False
        while not (terminated or truncated) and len(actions) < limit:
            if len(actions) % film.stride == 0:
                film.shoot()
            actions.append(act(len(actions), states[-1]))
            if actions[-1] < first_action:
                raise ValueError(
                    f"the policy's action in state {states[-1]} is {actions[-1]}, but the env's start at {first_action}"
                )
            observation, reward, terminated, truncated, _ = env.step(actions[-1])
            states.append(state_behind(observation))
            rewards.append(float(reward))
    film.shoot(last=True)
    return Episode(states, actions, rewards, bool(terminated), bool(truncated) or not terminated, film.frames)


class _Tap(gym.ObservationWrapper[Any, Any, Any]):
    """Notes each observation on its way out."""

    def observation(self, observation: Any) -> Any:
        self.last = observation
        return observation


@contextmanager
def _reading_state(env: Any, owner: Any) -> Iterator[Callable[[Any], int]]:
    """A function from what `env` has just shown to the state of `owner`, which wrappers may have disguised."""
    parent = env
    while isinstance(parent, gym.Wrapper) and parent.env is not owner:
        parent = parent.env
    tap = _Tap(owner)

    def state_behind(observation: Any) -> int:
        return int(owner.s if hasattr(owner, "s") else getattr(tap, "last", observation))

    if not isinstance(parent, gym.Wrapper):
        yield state_behind
        return
    parent.env = tap
    try:
        yield state_behind
    finally:
        parent.env = owner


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


def _actor(
    policy: Policy, n_states: int, n_actions: int, rng: np.random.Generator
) -> tuple[Callable[[int, int], int], float]:
    """A function from the step and the state to an action, and the number of steps that it covers."""

    def draw(chances: Array) -> int:
        cumulative = chances.cumsum()
        return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))

    def ask(step: int, state: int) -> int:
        decision = policy.get(state) if isinstance(policy, Mapping) else policy(state)
        if isinstance(decision, Integral) and 0 <= int(decision) < n_actions:
            return int(decision)
        return draw(decision_at(decision, state, n_actions))

    if isinstance(policy, Mapping) or callable(policy):
        return ask, np.inf
    is_result, policy = hasattr(policy, "error_bound"), policy_of(policy)
    if isinstance(policy, np.ndarray) and policy.shape[1:] == (n_states,) and policy.dtype.kind in "iu":
        if not is_result and policy.shape == (n_states, n_actions) and policy.max() <= 1:
            raise ValueError("this policy could be actions by step or probabilities; pass the plan itself, or floats")
        return lambda step, state: _scheduled(policy, step, state, n_actions), len(policy)
    table = checked_table(policy, n_states, n_actions)
    return (lambda step, state: draw(table[state])) if table.ndim == 2 else (
        lambda step, state: table.item(state)
    ), np.inf


def _scheduled(schedule: Array, step: int, state: int, n_actions: int) -> int:
    action = schedule.item(step, state)
    if not 0 <= action < n_actions:
        raise ValueError(
            f"the policy's action at step {step} in state {state} is {action}; the actions are 0 to {n_actions - 1}"
        )
    return action
