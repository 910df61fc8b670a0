"""What `gridworld solve` prints."""

import json
import math

import numpy as np

from ..arrays import Array
from ..env import GridWorldEnv
from ..pictures import palette
from .job import Job, is_small_grid
from .verdict import why_no_goal

_ARROWS = dict(zip(("U", "D", "L", "R", "UL", "UR", "DL", "DR", "STAY"), "↑↓←→↖↗↙↘·", strict=True))
_TITLES = {"solve": "Solved", "distributed.solve": "Solved across MPI ranks"}
_LONGEST_LISTED_PATH = 40


def as_json(job: Job) -> str:
    episode, reason = job.episode, why_no_goal(job)
    summary = {
        "world": job.name,
        "states": len(job.solution.values),
        "gamma": job.solution.gamma,
        "start_value": job.start_value if math.isfinite(job.start_value) else None,  # JSON has no -inf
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
        "steps": len(episode.actions),
        "total_reward": episode.total_reward,
        "reached_goal": reason is None,
        "reason": reason,
    }
    return json.dumps(summary)


def as_text(job: Job) -> str:
    env, episode = job.env, job.episode
    size = f"{len(job.solution.values):,} states"
    if isinstance(env, GridWorldEnv):
        open_cells = np.count_nonzero(env.world.where(lambda tile: not tile.blocked))
        size = f"{env.shape[0]} x {env.shape[1]}, {open_cells:,} open cells"
    lines = [f"World: {job.name} ({size}), gamma {job.solution.gamma:.10g}", ""]
    for method, solution, seconds in job.answers:
        title = _TITLES.get(method, method.replace("_", " ").capitalize())
        lines.append(
            f"{title}: {_counted(solution.iterations, 'iteration')}, error bound {solution.error_bound:.1e}"
            + (f", {seconds:.2f} s" if not is_small_grid(env) else "")
        )
        if is_small_grid(env):
            lines += [*_tables(env, solution.values, solution.policy), ""]

    reason = why_no_goal(job)
    outcome = "reached the goal" if reason is None else f"did not reach a goal: {reason}"
    lines.append(f"Start value: {job.start_value:.10g}")
    lines.append(
        f"Rollout: {_counted(len(episode.actions), 'step')}, total reward {episode.total_reward:.10g}, {outcome}"
    )
    if is_small_grid(env) and len(episode.actions) <= _LONGEST_LISTED_PATH:
        row, col = env.to_position(episode.states[0])
        lines.append(f"  from ({row}, {col}): " + " ".join(_ARROWS[env.moves[action]] for action in episode.actions))
    return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _tables(env: GridWorldEnv, values: Array, policy: Array) -> list[str]:
    """The values beside the arrows. Cells where there is nothing to choose show their letters."""
    letters, solid = np.array(env.world.letters)[env.world.cells], env.world.where(palette.is_solid)
    shown = env.to_grid(values)
    decimals = 3 if abs(shown[np.isfinite(shown)]).max(initial=0) < 2 else 2 if env.shape[1] <= 12 else 1
    numbers = np.where(solid, letters, [[f"{value:z.{decimals}f}" for value in row] for row in shown.tolist()])
    arrows = np.array([_ARROWS[move] for move in env.moves])[env.to_grid(policy)]
    arrows = np.where(solid | env.world.where(lambda tile: tile.exit_reward is not None), letters, arrows)
    width = max(map(len, numbers.flat))
    return [
        "  " + " ".join(number.rjust(width) for number in left) + "    " + " ".join(right)
        for left, right in zip(numbers, arrows, strict=True)
    ]
