"""`gridworld solve`."""

import sys
import threading
import time
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym

import planners
from planners import distributed
from planners.model.read.wrappers import model_owner

from ..env import GridWorldEnv
from ..pictures.envs import as_grid
from ..presets import PRESETS
from ..table import whole_table
from ..waypoints import check_can_smooth
from . import outputs, report
from .job import Answer, Job, is_small_grid
from .options import METHODS, WORLD_OPTIONS

_MOST_STATES_PREPARED = 2**22  # a larger table would raise the peak of memory, which is during the solve
_LEAST_STATES_SHARED = 10_000  # a smaller model may run in the interpreter, whose budget must be spent in one order
_MOST_BOOK_STATES, _MOST_BOOK_ITERATIONS, _MOST_BOOK_BACKUPS = 1000, 30_000, 2**24
_DISCOUNT_ON_RANKS = 1 - 1e-6  # ranks need one, and this sees across a map of a million steps


def run(options: Namespace) -> int:
    """Returns the exit status."""
    env, mdp, answers = _solve_on_ranks(options) if options.distributed else _solve_here(options)
    if not is_spokesman(options):
        return 0
    job = _played(options, env, mdp, answers)
    with _meanwhile(lambda: job.prospects if len(job.policy) > _LEAST_STATES_SHARED else None):
        outputs.write(options, job)
    print(report.as_json(job) if options.json else report.as_text(job))
    if not options.strict or job.reached_goal:
        return 0
    return int(not job.has_route[job.episode.states[0]])


def _played(options: Namespace, env: Any, mdp: planners.MDP | None, answers: list[Answer]) -> Job:
    """Finds the route and rolls the policy out, unless no goal is within reach."""
    owner, solution = model_owner(env), answers[0].solution
    policy = solution.policy.copy()
    play = partial(planners.rollout, env, policy, seed=options.seed, max_steps=vars(options).get("max_steps"))
    if not isinstance(owner, GridWorldEnv):
        return Job(_name(options), owner, mdp, answers, policy, None, play())

    owner.reset(seed=options.seed)  # as the rollout will
    route = owner._route(solution, owner.s)
    if route is not None:
        policy[route.states[:-1]] = route.actions
    if options.gif:
        owner.set_overlay(values=solution.values, policy=policy if is_small_grid(owner) else None)
    frames: Any = [owner.render()] if options.gif else []
    unplayed = planners.Episode([owner.s], [], [], terminated=False, truncated=False, frames=frames)
    job = Job(_name(options), owner, mdp, answers, policy, route and route.states, unplayed, options.smooth)
    if route is None and job.goals.any() and job.is_walled_off:
        return job
    return replace(job, episode=play())


def _name(options: Namespace) -> str:
    given = vars(options)
    if "map_file" in given:
        return Path(options.map_file).name
    return str(options.env or given.get("preset") or Path(given.get("costs", "the default world")).name)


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
        if "keepout" in world:
            world["walls"] = world.pop("keepout")
        if world.pop("metres", False) and not world.keys() & {"start", "goal"}:
            raise ValueError("--metres says how to read --start and --goal; pass one of them, or leave it out")
        sets_the_objective = {"preset", "step_reward", "goal_reward", "pit_reward", "coin_reward"}
        if options.gamma is None and not world.keys() & sets_the_objective:
            world.setdefault("objective", "auto")
        grid: Any = gym.make(env_id, **world, **arguments)
        if options.smooth:
            check_can_smooth(grid.unwrapped.world)
        return grid
    arguments["max_episode_steps"] = world.pop("max_steps", None)
    for name in [*world, *(name for name in ("path", "smooth", "distributed") if vars(options)[name])]:
        flag = "a MAP" if name == "map_file" else f"--{name.replace('_', '-')}"
        raise ValueError(f"{flag} works only for grid worlds, not with --env {env_id}")
    with warnings.catch_warnings(record=True):  # Gymnasium's notes on versions, which its errors repeat
        env = gym.make(env_id, **arguments)
    for name in ("plot", "html") if as_grid(env) is None else ():
        if vars(options)[name]:
            raise ValueError(
                f"--{name} works only for grid worlds, FrozenLake and CliffWalking, not with --env {env_id}"
            )
    return env


def _solve_here(options: Namespace) -> tuple[Any, planners.MDP | None, list[Answer]]:
    env = _make_env(options)
    began = time.perf_counter()
    mdp, answers = planners.MDP.from_env(env), []
    reading = time.perf_counter() - began
    method = options.method or ("both" if is_small_grid(env.unwrapped) else "auto")
    with _meanwhile(lambda: _prepare_outputs(env.unwrapped, options)):
        for name in ("vi", "pi") if method == "both" else (method,):
            solve = partial(getattr(planners, METHODS[name]), mdp, options.gamma, tol=options.tol, progress="auto")
            is_a_lesson = name in ("vi", "pi") and (is_small_grid(env.unwrapped) or mdp.n_states <= _MOST_BOOK_STATES)
            solution = (_as_in_the_book(solve, mdp.n_states) if is_a_lesson else None) or solve()
            assert solution.stats is not None
            answers.append(Answer(METHODS[name], solution, reading + solution.stats.seconds))
    return env, mdp, answers


def _as_in_the_book(solve: Callable[..., planners.Solution], n_states: int) -> planners.Solution | None:
    """So that the iterations are those that a student counts. None if there are too many for that."""
    try:
        return solve(history=True, max_iterations=min(_MOST_BOOK_ITERATIONS, _MOST_BOOK_BACKUPS // n_states))
    except planners.ConvergenceError:
        return None


def _prepare_outputs(env: Any, options: Namespace) -> None:
    if options.plot:
        import_module("matplotlib.figure"), import_module("matplotlib.backends.backend_agg")
    if isinstance(env, GridWorldEnv) and env.nS <= _MOST_STATES_PREPARED:
        whole_table(env.world)


@contextmanager
def _meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Uses an idle core for what will be needed later. If that fails, it fails again there, where it is reported."""

    def quietly() -> None:
        with suppress(Exception):
            work()

    thread = threading.Thread(target=quietly, daemon=True)
    sys.setswitchinterval(2e-4)  # or each return from a kernel would wait 5 ms for the interpreter
    thread.start()
    yield
    while thread.is_alive():  # on Windows an endless wait would be deaf to Ctrl-C
        thread.join(0.1)


def _solve_on_ranks(options: Namespace) -> tuple[Any, planners.MDP | None, list[Answer]]:
    if options.method not in (None, "auto") or options.html:
        raise ValueError("--distributed has one method and keeps no iterations, so it takes no --method or --html")
    envs = []

    def make_env() -> Any:
        envs.append(_make_env(options))
        if "preset" not in options and envs[0].gamma == 1:
            envs[0].gamma = _DISCOUNT_ON_RANKS
        return envs[0]

    began = time.perf_counter()
    solution = distributed.solve(make_env, options.gamma, tol=options.tol, progress="auto").gather()
    return envs[0], None, [Answer("distributed.solve", solution, time.perf_counter() - began)]
