"""Reads the model of a Gymnasium environment, and the attributes that go with it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ..dynamics import Dynamics
from ..labelled import is_pandas
from ..labels import Labels, Names
from .env_arrays import dynamics_from_arrays, has_arrays
from .tables import dynamics_from_table


def read_env(env: Any) -> tuple[Dynamics, Labels]:
    """The model of an env that has been unwrapped."""
    if has_arrays(env):
        dynamics = dynamics_from_arrays(env)
        labels = Labels.numbered(dynamics.n_states, dynamics.n_actions)
    elif hasattr(env, "P"):
        dynamics, labels = dynamics_from_table(env.P, _first_state(env), _first_action(env))
    else:
        raise ValueError(
            f"{type(env).__name__} has no transition table P, so there is no model to plan on; pass a single "
            "env with P[s][a] = [(probability, next_state, reward, terminated), ...], such a table, or an MDP. "
            "MDP.from_simulator can explore a deterministic env"
        )
    return dynamics, replace(labels, actions=with_action_names(labels.actions, env))


def with_action_names(actions: Names, env: Any) -> Names:
    """An env may list `action_names`, by which a policy can then go."""
    names = getattr(env, "action_names", None)
    if not names:
        return actions
    names = tuple(names)
    is_one_each = actions.labels == range(len(names)) and len(set(names)) == len(names)
    return replace(actions, aliases=names) if is_one_each else actions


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
    chances = np.asarray(chances)
    n_unused = _first_state(env)
    if n_unused > 0 and chances.size == n_states - n_unused:
        return np.append(np.zeros(n_unused), chances)
    return chances


def first_number(space: Any) -> int:
    """Where a space starts counting."""
    return int(space.start) if isinstance(space, gym.spaces.Discrete) else 0


def _first_state(env: Any) -> int:
    return first_number(getattr(env, "observation_space", None))


def _first_action(env: Any) -> int:
    return first_number(getattr(env, "action_space", None))
