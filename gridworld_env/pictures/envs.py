"""The envs that plots can draw on."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv

from ..env import GridWorldEnv
from ..mixins.coordinates import Layer
from ..world.layer_map import LayerMap


def as_grid(env: Any) -> GridWorldEnv | None:
    """The env itself, or for one of Gymnasium's grids a world with the same cells and order of actions."""
    inner = env.unwrapped if isinstance(env, gym.Env) else env
    if isinstance(inner, FrozenLakeEnv):
        return GridWorldEnv(preset="frozen-lake-4x4", layout=np.asarray(inner.desc))
    if isinstance(inner, CliffWalkingEnv):
        return GridWorldEnv(preset="cliff", moves="URDL")
    return inner if isinstance(inner, GridWorldEnv) else None


def grid_of(env: Any) -> GridWorldEnv:
    """`as_grid`, where any other env is an error."""
    grid = as_grid(env)
    if grid is None:
        name = type(getattr(env, "unwrapped", env)).__name__
        raise ValueError(
            f"plots take a GridWorld, FrozenLake or CliffWalking env first, not {name}; "
            "plot_values and plot_policy also take an MDP whose states are numbers or pairs"
        )
    return grid


def layer_map_of(env: Any, layer: Layer = None) -> LayerMap:
    return grid_of(env)._layer_map(layer)
