"""The envs that plots can draw on."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv

from ..coordinates import Layer
from ..env import GridWorldEnv
from ..scene import Scene


def grid_env(env: Any) -> GridWorldEnv:
    """The env itself, or for one of Gymnasium's grids a world with the same cells and order of actions."""
    inner = env.unwrapped if isinstance(env, gym.Env) else env
    if isinstance(inner, FrozenLakeEnv):
        return GridWorldEnv(preset="frozen-lake-4x4", layout=np.asarray(inner.desc))
    if isinstance(inner, CliffWalkingEnv):
        return GridWorldEnv(preset="cliff", moves="URDL")
    if not isinstance(inner, GridWorldEnv):
        raise ValueError(f"plots take a GridWorld, FrozenLake or CliffWalking env first, not {type(inner).__name__}")
    return inner


def scene_of(env: Any, layer: Layer) -> Scene:
    return grid_env(env)._scene(layer)
