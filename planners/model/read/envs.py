"""Reads the model of a Gymnasium environment."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers

from ...runtime.threads import ahead
from ..dynamics import Dynamics
from ..labelled import is_pandas
from ..labels import Labels, Names
from ..transitions import Transitions
from .build import dynamics_from_entries
from .join import join
from .tables import dynamics_from_table

_STATES_AT_ONCE = 2**14  # keeps the temporaries small
_CHANGES_THE_MODEL = (gym.RewardWrapper, gym.ActionWrapper)
# These override step() or reset(), and are known to pass actions, rewards and starts through.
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


def model_owner(env: Any) -> Any:
    """The outermost layer that has a `P`, or else the innermost."""
    while isinstance(env, gym.Wrapper) and not ("P" in vars(env) or hasattr(type(env), "P")):
        env = env.env
    return env if isinstance(env, gym.Wrapper) else getattr(env, "unwrapped", env)


def unwrap(env: Any) -> Any:
    """The `model_owner`, provided that its `P` is the whole of what the agent meets."""
    owner = model_owner(env)
    while isinstance(env, gym.Wrapper) and env is not owner:
        if not _keeps_the_model(env):
            beneath = "env.get_wrapper_attr('P')" if isinstance(owner, gym.Wrapper) else "env.unwrapped"
            raise ValueError(
                f"the wrapper {type(env).__name__} may change rewards or actions, so P may not describe this "
                f"env; to plan on the model beneath it, pass {beneath}"
            )
        env = env.env
    if getattr(owner, "fickle_passenger", False) and getattr(owner, "fickle_probability", 1):
        raise ValueError(
            "with fickle_passenger=True the destination changes in step(), which P leaves out; "
            "to plan for a passenger who does not change it, pass env.unwrapped.P"
        )
    return owner


def first_number(space: Any) -> int:
    """Where a space starts counting."""
    return int(space.start) if isinstance(space, gym.spaces.Discrete) else 0


def own_start(env: Any, n_states: int) -> Any:
    """The env's start distribution under one of its usual names, or None.

    An env whose `initial_state_distrib` can be edited may offer `start_chances()`, which promises no edits.
    """
    if hasattr(env, "start_chances"):
        return env.start_chances()
    chances = getattr(env, "initial_state_distrib", None)
    if chances is None:
        chances = getattr(env, "isd", None)
    if chances is None or isinstance(chances, Mapping) or is_pandas(chances):
        return chances
    chances, unused = np.asarray(chances), first_number(getattr(env, "observation_space", None))
    return np.append(np.zeros(unused), chances) if unused > 0 and chances.size == n_states - unused else chances


def may_move_the_start(env: Any) -> bool:
    """Whether a wrapper above the model has a `reset` of its own."""
    owner = model_owner(env)
    while isinstance(env, gym.Wrapper) and env is not owner:
        if not _passes_through(env, "reset"):
            return True
        env = env.env
    return False


def has_arrays(env: Any) -> bool:
    """Whether the env can give its model without building `P`."""
    return hasattr(env, "transition_arrays") and env.transition_arrays(range(0)) is not None


def with_action_names(actions: Names, env: Any) -> Names:
    """An env may list `action_names`, by which a policy can then go."""
    names = tuple(getattr(env, "action_names", None) or ())
    is_one_each = actions.labels == range(len(names)) and len(set(names)) == len(names)
    return replace(actions, aliases=names) if is_one_each else actions


def read_env(env: Any) -> tuple[Dynamics, Labels]:
    part, labels = _read_numbers(env)
    return part, replace(labels, actions=with_action_names(labels.actions, env))


def _read_numbers(env: Any) -> tuple[Dynamics, Labels]:
    if has_arrays(env):
        part = dynamics_from_arrays(env, range(env.nS + getattr(env, "n_junctions", 0)))
        return part, Labels.numbered(part.n_states, part.n_actions)
    if not hasattr(env, "P"):
        raise ValueError(
            f"{type(env).__name__} has no transition table P, so there is no model to plan on; pass a single "
            "env with P[s][a] = [(probability, next_state, reward, terminated), ...], such a table, or an MDP. "
            "MDP.from_simulator can explore a deterministic env"
        )
    return dynamics_from_table(
        env.P, *(first_number(getattr(env, name, None)) for name in ("observation_space", "action_space"))
    )


def dynamics_from_arrays(env: Any, states: range) -> Dynamics:
    total = env.nS + getattr(env, "n_junctions", 0)
    real, junctions = range(states.start, min(states.stop, env.nS)), range(max(states.start, env.nS), states.stop)
    chunks = [real[first : first + _STATES_AT_ONCE] for first in range(0, len(real), _STATES_AT_ONCE)] or [real]
    chunks += [junctions] * bool(junctions)
    parts = (
        dynamics_from_entries(entries, chunk.start, total)
        for chunk, entries in zip(chunks, ahead(env.transition_arrays, chunks), strict=True)
    )
    if len(chunks) == 1:
        return next(parts)
    part = join(parts, len(chunks)).with_afterstates(len(junctions))
    if len(states) < total:
        return part
    # The outcomes would double a large model's memory, and few need them. The copy keeps later edits out.
    outcomes = partial(_outcomes, copy.copy(env), chunks) if part.reward_error.terms else None
    return replace(part.ending_at(part.padded(part.ended, False)), listed=outcomes)


def _outcomes(env: Any, chunks: list[range]) -> Transitions:
    counts, *columns = map(np.concatenate, zip(*map(env.transition_arrays, chunks), strict=True))
    return Transitions(np.append(0, counts.cumsum()), *columns)


def _keeps_the_model(wrapper: gym.Wrapper[Any, Any, Any, Any]) -> bool:
    return not isinstance(wrapper, _CHANGES_THE_MODEL) and _passes_through(wrapper, "step")


def _passes_through(wrapper: gym.Wrapper[Any, Any, Any, Any], method: str) -> bool:
    function = getattr(type(wrapper), method)
    is_known = any(function is getattr(known, method) for known in (gym.Wrapper, *_HARMLESS))
    return is_known or function.__module__ == "stable_baselines3.common.monitor"
