"""What `gridworld solve` prints."""

import json
import math

import numpy as np

from ..base.arrays import Array
from ..drawing import palette
from ..env import GridWorldEnv
from .job import Job, is_small_grid
from .verdict import why_no_goal

_ARROWS = dict(
    zip(("U", "D", "L", "R", "UL", "UR", "DL", "DR", "STAY", "TURN_LEFT", "TURN_RIGHT"), "↑↓←→↖↗↙↘·↶↷", strict=True)
)
_TITLES = {"solve": "Solved", "distributed.solve": "Solved across MPI ranks"}
_LONGEST_LISTED_PATH = 40


def as_json(job: Job) -> str:
    episode = job.episode
    reason = why_no_goal(job)
    summary = {
        "world": job.name,
        "states": len(job.solution.values),
        "gamma": job.solution.gamma,
        "start_value": _finite(job.start_value),
        "error_bound": job.solution.error_bound,
        "methods": [
            {
                "method": method,
                "iterations": solution.iterations,
                "error_bound": solution.error_bound,
                "seconds": seconds,
            }
            for method, solution, seconds in job.answers
        ],
        "objective": "route" if _is_route(job) else "reward",
        "success_probability": job.prospects.success_probability,
        "expected_steps": _finite(job.prospects.expected_steps),
        "expected_bumps": _finite(job.prospects.expected_bumps),
        "steps": len(episode.actions),
        "length": job.length,
        "route_length": job.route_length,
        "unit": job.unit,
        "total_reward": episode.total_reward,
        "reached_goal": reason is None,
        "reason": reason,
        "path": None if job.path is None else job.path.tolist(),
    }
    return json.dumps(summary)


def as_text(job: Job) -> str:
    env = job.env
    size = f"{len(job.solution.values):,} states"
    if isinstance(env, GridWorldEnv):
        layers = f", {env.world.space.n_layers:,} layers" * (not env.world.space.is_plain)
        size = f"{env.shape[0]} x {env.shape[1]}, {env.world.n_open_cells:,} open cells{layers}"
    lines = [f"World: {job.name} ({size}), {title(job)}", ""]
    for method, solution, seconds in job.answers:
        name = _TITLES.get(method, method.replace("_", " ").capitalize())
        lines.append(
            f"{name}: {_counted(solution.iterations, 'iteration')}, error bound {solution.error_bound:.1e}"
            + (f", {seconds:.2f} s" if not is_small_grid(env) else "")
        )
        if is_small_grid(env):
            lines += [*_tables(env, solution.values, job.policy if solution is job.solution else solution.policy), ""]

    lines.append(f"Start value: {job.start_value:.10g}")
    return "\n".join([*lines, *_policy_lines(job), *_route_lines(job), *_rollout_lines(job)])


def title(job: Job) -> str:
    gamma = f"gamma {job.solution.gamma:.10g}"
    if not _is_route(job):
        return gamma
    world = job.env.world
    best = "shortest" if world.costs is None and world.movement.bump_reward is None else "cheapest"
    first = "least risk of a pit or cliff, then " if world.tileset.hazards.any() else ""
    return f"planning a route ({first}{best}), {gamma}"


def _policy_lines(job: Job) -> list[str]:
    chance, steps, bumps = job.prospects
    if chance is None or steps is None or not job.goals.any():
        return []
    if not math.isfinite(steps):
        return [f"Policy: reaches a goal {_percent(chance)} of the time, and may never end"]
    bumping = f", with {round(bumps, 3):,.6g} bumps" if bumps else ""
    return [f"Policy: reaches a goal {_percent(chance)} of the time, and takes {steps:,.6g} steps on average{bumping}"]


def _route_lines(job: Job) -> list[str]:
    """A small world for a lesson has its rollout listed instead."""
    if job.path is None or (is_small_grid(job.env) and not (_is_route(job) or job.smooth)):
        return []
    waypoints = _counted(len(job.path), "waypoint")
    return [f"Route: {job.route_length:,.6g} {job.unit} long, with {waypoints}, from {start_name(job)}"]


def start_name(job: Job) -> str:
    world = job.env.world
    return str(world.frame.name(job.episode.states[0] % world.space.n_cells))


def _rollout_lines(job: Job) -> list[str]:
    env, episode = job.env, job.episode
    reason = why_no_goal(job)
    if not (episode.terminated or episode.truncated):
        return [f"There is no route from {start_name(job)}: {reason}"]
    outcome = "reached the goal" if reason is None else f"did not reach a goal: {reason}"
    walk = "" if job.length is None else f", {job.length:,.6g} {job.unit} long"
    steps = _counted(len(episode.actions), "step")
    lines = [f"Rollout: {steps}, total reward {episode.total_reward:.10g}{walk}, {outcome}"]
    if is_small_grid(env) and len(episode.actions) <= _LONGEST_LISTED_PATH:
        arrows = " ".join(_arrow(env, *step) for step in zip(episode.states, episode.actions, strict=False))
        lines.append(f"  from {env.to_position(episode.states[0])}: {arrows}")
    return lines


def _is_route(job: Job) -> bool:
    return isinstance(job.env, GridWorldEnv) and job.env.world.is_route


def _finite(number: float | None) -> float | None:
    """JSON has no infinity."""
    return number if number is not None and math.isfinite(number) else None


def _percent(chance: float) -> str:
    """With enough digits that a small risk does not round to none."""
    digits = 2 + max(0, -math.floor(math.log10(1 - chance))) if chance < 1 - 1e-9 else 3
    return f"{100 * chance:.{digits}g}%"


def _arrow(env: GridWorldEnv, state: int, action: int) -> str:
    move = env.moves[action]
    return _ARROWS[str(env.decode(state).heading) if move == "FORWARD" else move]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _tables(env: GridWorldEnv, values: Array, policy: Array) -> list[str]:
    """The values beside the arrows, in the first layer. Cells where there is nothing to choose show their letters."""
    layer_map = env._layer_map()
    letters, solid = np.array(layer_map.tileset.letters)[layer_map.cells], layer_map.where(palette.is_solid)
    shown = env.to_grid(values)
    decimals = 3 if abs(shown[np.isfinite(shown)]).max(initial=0) < 2 else 2 if env.shape[1] <= 12 else 1
    numbers = np.where(solid, letters, [[f"{value:z.{decimals}f}" for value in row] for row in shown.tolist()])
    arrows = np.array([_arrow(env, env.to_state((0, 0)), action) for action in range(env.nA)])[env.to_grid(policy)]
    arrows = np.where(solid | layer_map.where(lambda tile: tile.exit_reward is not None), letters, arrows)
    width = max(map(len, numbers.flat))
    return [
        "  " + " ".join(number.rjust(width) for number in left) + "    " + " ".join(right)
        for left, right in zip(numbers, arrows, strict=True)
    ]
