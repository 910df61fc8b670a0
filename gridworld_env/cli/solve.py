"""`gridworld solve`: it plans, plays the policy, writes the files and prints the report."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import planners

from ..base.arrays import Array
from ..env import GridWorldEnv
from . import outputs, report
from .background import meanwhile
from .envs import is_small_grid, model_owner
from .job import Job
from .planning import Solved, is_spokesman, solve_here, solve_on_ranks

_LEAST_STATES_SHARED = 10_000  # a smaller model may run in the interpreter, where a thread gains nothing


def run_solve(options: Namespace) -> int:
    """Returns the exit status."""
    solved = solve_on_ranks(options) if options.distributed else solve_here(options)
    if not is_spokesman(options):
        return 0
    job = _played(options, solved)
    if len(job.policy) > _LEAST_STATES_SHARED:
        with meanwhile(lambda: job.prospects):
            outputs.write(options, job)
    else:
        outputs.write(options, job)
    print(report.as_json(job) if options.json else report.as_text(job))
    if options.strict and not job.reached_goal and not job.has_route[job.start]:
        return 1
    return 0


def _played(options: Namespace, solved: Solved) -> Job:
    """Finds the route and rolls the policy out, unless no goal is within reach."""
    owner = model_owner(solved.env)
    solution = solved.answers[0].solution
    policy = solution.policy.copy()
    if not isinstance(owner, GridWorldEnv):
        episode = _rollout(options, solved.env, policy)
        return Job(_name(options), owner, solved.mdp, solved.answers, policy, route=None, episode=episode)

    owner.reset(seed=options.seed)  # as the rollout will
    route = owner._route(solution, owner.s)
    if route is not None:
        policy[route.path[:-1]] = route.actions
    frames: Any = []
    if options.gif:
        owner.set_overlay(values=solution.values, policy=policy if is_small_grid(owner) else None)
        frames = [owner.render()]
    job = Job(
        name=_name(options),
        env=owner,
        mdp=solved.mdp,
        answers=solved.answers,
        policy=policy,
        route=None if route is None else route.path,
        episode=planners.Episode([owner.s], [], [], terminated=False, truncated=False, frames=frames),
        smooth=options.smooth,
    )
    if route is None and job.goals.any() and job.is_walled_off:
        return job
    return replace(job, episode=_rollout(options, solved.env, policy))


def _rollout(options: Namespace, env: Any, policy: Array) -> planners.Episode:
    return planners.rollout(env, policy, seed=options.seed, max_steps=getattr(options, "max_steps", None))


def _name(options: Namespace) -> str:
    """What the report calls the world."""
    if "map_file" in options:
        return Path(options.map_file).name
    if options.env:
        return str(options.env)
    if "preset" in options:
        return str(options.preset)
    if "costs" in options:
        return Path(options.costs).name
    return "the default world"
