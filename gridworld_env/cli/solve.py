"""`gridworld solve`."""

import time
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import gymnasium as gym

import planners
from planners import distributed
from planners.model.envs import model_owner

from ..env import GridWorldEnv
from ..presets import PRESETS
from . import outputs, report
from .job import Answer, Job, is_small_grid
from .options import METHODS, WORLD_OPTIONS


def run(options: Namespace) -> None:
    env, answers = _solve_on_ranks(options) if options.distributed else _solve_here(options)
    if not is_spokesman(options):
        return
    solution = answers[0].solution
    if options.gif and isinstance(env.unwrapped, GridWorldEnv):
        small = is_small_grid(env.unwrapped)
        env.unwrapped.set_overlay(values=solution.values, policy=solution.policy if small else None)
    episode = planners.rollout(env, solution.policy, seed=options.seed, max_steps=vars(options).get("max_steps"))
    name = options.env or vars(options).get("preset") or "the default world"
    job = Job(Path(options.map_file).name if "map_file" in options else name, model_owner(env), answers, episode)
    outputs.write(options, job)
    print(report.as_json(job) if options.json else report.as_text(job))


def is_spokesman(options: Namespace) -> bool:
    """Whether this process is the one that prints."""
    try:
        return not vars(options).get("distributed") or distributed.world().rank == 0
    except ImportError:
        return True


def _make_env(options: Namespace) -> Any:
    outputs.check_paths(options)
    if options.seed < 0:
        raise ValueError(f"--seed must be at least 0, not {options.seed}")
    world = {name: value for name, value in vars(options).items() if name in WORLD_OPTIONS}
    arguments: dict[str, Any] = {"render_mode": "rgb_array"} if options.gif else {}
    if world.get("map_file") in PRESETS and not Path(world["map_file"]).exists():
        raise ValueError(f"{world['map_file']}: no such file; for the preset, pass --preset {world['map_file']}")
    env_id = options.env or "gridworld_env/GridWorld-v0"
    if "GridWorld" in env_id:
        if "letters" in world:
            world["tiles"] = dict(world.pop("letters"))
        return gym.make(env_id, **world, **arguments)
    arguments["max_episode_steps"] = world.pop("max_steps", None)
    for name in [*world, *(name for name in ("plot", "html", "distributed") if vars(options)[name])]:
        flag = "a MAP" if name == "map_file" else f"--{name.replace('_', '-')}"
        raise ValueError(f"{flag} works only for grid worlds, not with --env {env_id}")
    with warnings.catch_warnings(record=True):  # Gymnasium's notes on versions, which its errors repeat
        return gym.make(env_id, **arguments)


def _solve_here(options: Namespace) -> tuple[Any, list[Answer]]:
    env = _make_env(options)
    mdp, answers = planners.MDP.from_env(env), []
    method = options.method or ("both" if is_small_grid(env.unwrapped) else "auto")
    for name in ("vi", "pi") if method == "both" else (method,):
        began = time.perf_counter()
        solution = getattr(planners, METHODS[name])(mdp, options.gamma, tol=options.tol, progress="auto")
        answers.append(Answer(METHODS[name], solution, time.perf_counter() - began))
    return env, answers


def _solve_on_ranks(options: Namespace) -> tuple[Any, list[Answer]]:
    if options.method not in (None, "auto") or options.html:
        raise ValueError("--distributed has one method and keeps no iterations, so it takes no --method or --html")
    envs = []

    def make_env() -> Any:
        envs.append(_make_env(options))
        return envs[0]

    began = time.perf_counter()
    solution = distributed.solve(make_env, options.gamma, tol=options.tol, progress="auto").gather()
    return envs[0], [Answer("distributed.solve", solution, time.perf_counter() - began)]
