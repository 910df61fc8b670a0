"""Reads the model of a Gymnasium environment."""

from typing import Any

import gymnasium as gym
from gymnasium import wrappers

from .build import Part, join, part_from_entries
from .tables import part_from_table

_STATES_AT_ONCE = 2**14  # keeps the temporaries small
_CHANGES_THE_MODEL = (gym.RewardWrapper, gym.ActionWrapper)
# These override step(), and are known to pass actions and rewards through.
_HARMLESS = (
    gym.ObservationWrapper,
    wrappers.Autoreset,
    wrappers.FrameStackObservation,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeAwareObservation,
    wrappers.TimeLimit,
)


def unwrap(env: Any) -> Any:
    """The env under its wrappers, provided that they leave its `P` true."""
    while isinstance(env, gym.Wrapper):
        if not _keeps_the_model(env):
            raise ValueError(
                f"the wrapper {type(env).__name__} may change rewards or actions, so P may not describe this "
                "env; to plan on the model beneath it, pass env.unwrapped"
            )
        env = env.env
    return getattr(env, "unwrapped", env)


def part_from_env(env: Any, states: range | None = None) -> Part:
    """Takes the model from `env.transition_arrays` where an env offers that, and otherwise from `env.P`."""
    if hasattr(env, "transition_arrays") and env.transition_arrays(range(0)) is not None:
        states = range(env.nS) if states is None else states
        chunks = [states[first : first + _STATES_AT_ONCE] for first in range(0, len(states), _STATES_AT_ONCE)]
        parts = (part_from_entries(env.transition_arrays(chunk), chunk.start, env.nS) for chunk in chunks or [states])
        if len(chunks) <= 1:
            return next(parts)
        part = join(parts, len(chunks))
        return part.ending_at(part.ended) if len(states) == env.nS else part
    if not hasattr(env, "P"):
        raise ValueError(
            f"{type(env).__name__} has no transition table P, so there is no model to plan on; pass a single "
            "env with P[s][a] = [(probability, next_state, reward, terminated), ...], such a table, or an MDP"
        )
    return part_from_table(env.P)


def _keeps_the_model(wrapper: gym.Wrapper[Any, Any, Any, Any]) -> bool:
    if isinstance(wrapper, _CHANGES_THE_MODEL):
        return False
    step = type(wrapper).step
    if step is gym.Wrapper.step or any(step is known.step for known in _HARMLESS):
        return True
    return step.__module__ == "stable_baselines3.common.monitor"
