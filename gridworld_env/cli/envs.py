"""From the command's options to an env."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import gymnasium as gym

from ..base.checks import SMALL_SIDE
from ..env import GridWorldEnv
from ..pictures.envs import as_grid
from ..routes.waypoints import check_can_smooth
from ..world.presets import PRESETS
from .options import WORLD_OPTIONS

_SET_THE_OBJECTIVE = {"preset", "step_reward", "goal_reward", "pit_reward", "coin_reward"}
"""With any of these options, or with a gamma, a real map is not taken for a route unless the user says so."""


def make_env(options: Namespace) -> Any:
    if options.seed < 0:
        raise ValueError(f"--seed must be at least 0, not {options.seed}")
    given = {name: value for name, value in vars(options).items() if name in WORLD_OPTIONS}
    map_file = given.get("map_file", "")
    if map_file in PRESETS and not Path(map_file).exists():
        raise ValueError(f"{map_file}: no such file; for the preset, pass --preset {map_file}")
    env_id = options.env or "gridworld_env/GridWorld-v0"
    rendering = {"render_mode": "rgb_array"} if options.gif else {}
    if "GridWorld" in env_id:
        return _make_grid(env_id, options, given, rendering)
    return _make_other_env(env_id, options, given, rendering)


def model_owner(env: Any) -> Any:
    """The env whose model the planners read: the outermost wrapper that has a `P` of its own, or else the innermost."""
    while isinstance(env, gym.Wrapper):
        if "P" in vars(env) or hasattr(type(env), "P"):
            return env
        env = env.env
    return env.unwrapped


def is_small_grid(env: Any) -> bool:
    """Whether it is a GridWorld that is small enough to print."""
    return isinstance(env, GridWorldEnv) and max(env.shape) <= SMALL_SIDE


def _make_grid(env_id: str, options: Namespace, given: dict[str, Any], rendering: dict[str, Any]) -> Any:
    arguments = given | rendering
    if "letters" in arguments:
        arguments["tiles"] = dict(arguments.pop("letters"))
    if "keepout" in arguments:
        arguments["walls"] = arguments.pop("keepout")
    in_metres = arguments.pop("metres", False)
    if in_metres and not given.keys() & {"start", "goal"}:
        raise ValueError("--metres says how to read --start and --goal; pass one of them, or leave it out")
    if options.gamma is None and not given.keys() & _SET_THE_OBJECTIVE:
        arguments.setdefault("objective", "auto")
    env: Any = gym.make(env_id, **arguments)
    if options.smooth:
        check_can_smooth(env.unwrapped.world)
    return env


def _make_other_env(env_id: str, options: Namespace, given: dict[str, Any], rendering: dict[str, Any]) -> Any:
    only_for_grids = [name for name in given if name != "max_steps"]
    only_for_grids += [name for name in ("path", "smooth", "distributed") if getattr(options, name)]
    if only_for_grids:
        name = only_for_grids[0]
        option = "a MAP" if name == "map_file" else f"--{name.replace('_', '-')}"
        raise ValueError(f"{option} works only for grid worlds, not with --env {env_id}")

    with warnings.catch_warnings(record=True):  # Gymnasium's notes on versions, which its errors repeat
        env = gym.make(env_id, max_episode_steps=given.get("max_steps"), **rendering)
    pictures = [name for name in ("plot", "html") if getattr(options, name)]
    if pictures and as_grid(env) is None:
        raise ValueError(
            f"--{pictures[0]} works only for grid worlds, FrozenLake and CliffWalking, not with --env {env_id}"
        )
    return env
