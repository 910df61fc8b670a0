"""What `gridworld solve` prints."""

import json
import math

import numpy as np

from ..base.arrays import Array
from ..drawing import palette
from ..env import GridWorldEnv
from .envs import is_small_grid
from .job import Job
from .planning import Answer
from .verdict import why_no_goal

_ARROWS = {
    "U": "↑",
    "D": "↓",
    "L": "←",
    "R": "→",
    "UL": "↖",
    "UR": "↗",
    "DL": "↙",
    "DR": "↘",
    "STAY": "·",
    "TURN_LEFT": "↶",
    "TURN_RIGHT": "↷",
}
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
                "method": answer.method,
                "iterations": answer.solution.iterations,
                "error_bound": answer.solution.error_bound,
                "seconds": answer.seconds,
            }
            for answer in job.answers
        ],
        "objective": "route" if job.is_route else "reward",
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
        "path": None if job.waypoints is None else job.waypoints.tolist(),
    }
    return json.dumps(summary)


def as_text(job: Job) -> str:
    lines = [f"World: {job.name} ({_size(job)}), {title(job)}", ""]
    for answer in job.answers:
        lines += _answer_lines(job, answer)
    lines.append(f"Start value: {job.start_value:.10g}")
    lines += _policy_lines(job)
    lines += _route_lines(job)
    lines += _rollout_lines(job)
    return "\n".join(lines)


def title(job: Job) -> str:
    gamma = f"gamma {job.solution.gamma:.10g}"
    if not job.is_route:
        return gamma
    world = job.env.world
    best = "shortest" if world.costs is None and world.movement.bump_reward is None else "cheapest"
    first = "least risk of a pit or cliff, then " if world.tileset.hazards.any() else ""
    return f"planning a route ({first}{best}), {gamma}"


def start_name(job: Job) -> str:
    world = job.env.world
    return str(world.frame.name(world.space.cell_of(job.start)))


def _size(job: Job) -> str:
    if not job.is_grid:
        return f"{len(job.solution.values):,} states"
    world = job.env.world
    size = f"{world.shape[0]} x {world.shape[1]}, {world.n_open_cells:,} open cells"
    if not world.space.is_plain:
        size += f", {world.space.n_layers:,} layers"
    return size


def _answer_lines(job: Job, answer: Answer) -> list[str]:
    solution = answer.solution
    name = _TITLES.get(answer.method, answer.method.replace("_", " ").capitalize())
    heading = f"{name}: {_counted(solution.iterations, 'iteration')}, error bound {solution.error_bound:.1e}"
    if not is_small_grid(job.env):
        return [f"{heading}, {answer.seconds:.2f} s"]
    policy = job.policy if solution is job.solution else solution.policy
    return [heading, *_tables(job.env, solution.values, policy), ""]


def _policy_lines(job: Job) -> list[str]:
    chance = job.prospects.success_probability
    steps = job.prospects.expected_steps
    bumps = job.prospects.expected_bumps
    if chance is None or steps is None or not job.goals.any():
        return []
    if not math.isfinite(steps):
        return [f"Policy: reaches a goal {_percent(chance)} of the time, and may never end"]
    bumping = f", with {round(bumps, 3):,.6g} bumps" if bumps else ""
    return [f"Policy: reaches a goal {_percent(chance)} of the time, and takes {steps:,.6g} steps on average{bumping}"]


def _route_lines(job: Job) -> list[str]:
    """The route's length. A small world for a lesson has its rollout listed instead."""
    if job.waypoints is None or (is_small_grid(job.env) and not (job.is_route or job.smooth)):
        return []
    waypoints = _counted(len(job.waypoints), "waypoint")
    return [f"Route: {job.route_length:,.6g} {job.unit} long, with {waypoints}, from {start_name(job)}"]


def _rollout_lines(job: Job) -> list[str]:
    env = job.env
    episode = job.episode
    reason = why_no_goal(job)
    if not (episode.terminated or episode.truncated):
        return [f"There is no route from {start_name(job)}: {reason}"]
    verdict = "reached the goal" if reason is None else f"did not reach a goal: {reason}"
    walk = "" if job.length is None else f", {job.length:,.6g} {job.unit} long"
    steps = _counted(len(episode.actions), "step")
    lines = [f"Rollout: {steps}, total reward {episode.total_reward:.10g}{walk}, {verdict}"]
    if is_small_grid(env) and len(episode.actions) <= _LONGEST_LISTED_PATH:
        arrows = " ".join(
            _arrow(env, state, action) for state, action in zip(episode.states, episode.actions, strict=False)
        )
        lines.append(f"  from {env.to_position(job.start)}: {arrows}")
    return lines


def _finite(number: float | None) -> float | None:
    """JSON has no infinity."""
    return number if number is not None and math.isfinite(number) else None


def _percent(chance: float) -> str:
    """The chance with enough digits that a small risk does not round to none."""
    digits = 3
    if chance < 1 - 1e-9:
        digits = 2 + max(0, -math.floor(math.log10(1 - chance)))
    return f"{100 * chance:.{digits}g}%"


def _arrow(env: GridWorldEnv, state: int, action: int) -> str:
    move = env.moves[action]
    if move == "FORWARD":
        move = str(env.decode(state).heading)
    return _ARROWS[move]


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _tables(env: GridWorldEnv, values: Array, policy: Array) -> list[str]:
    """The values beside the arrows, in the first layer. Cells where there is nothing to choose show their letters."""
    layer_map = env._layer_map()
    letters = np.array(layer_map.tileset.letters)[layer_map.cells]
    is_solid = layer_map.where(palette.is_solid)
    is_exit = layer_map.where(lambda tile: tile.exit_reward is not None)
    numbers = np.where(is_solid, letters, _formatted(layer_map.grid(values)))

    any_state = env.to_state((0, 0))  # all of the layer's have the same heading
    arrow_of_action = np.array([_arrow(env, any_state, action) for action in range(env.nA)])
    arrows = np.where(is_solid | is_exit, letters, arrow_of_action[layer_map.grid(policy)])

    width = max(map(len, numbers.flat))
    lines = []
    for row_of_numbers, row_of_arrows in zip(numbers, arrows, strict=True):
        left = " ".join(number.rjust(width) for number in row_of_numbers)
        right = " ".join(row_of_arrows)
        lines.append(f"  {left}    {right}")
    return lines


def _formatted(grid: Array) -> list[list[str]]:
    """Each value as text, with more decimals if all are small, and fewer if the map is wide."""
    if abs(grid[np.isfinite(grid)]).max(initial=0) < 2:
        decimals = 3
    elif grid.shape[1] <= 12:
        decimals = 2
    else:
        decimals = 1
    return [[f"{value:z.{decimals}f}" for value in row] for row in grid.tolist()]
