"""Whether the rollout reached a goal, and if not, why."""

from typing import Any

import numpy as np

import planners
from planners.kernels.graph import reachable

from ..arrays import Array
from ..env import GridWorldEnv
from .job import Job


def why_no_goal(job: Job) -> str | None:
    """None if a goal was reached."""
    env, episode = job.env, job.episode
    out_of_steps = f"it ran out of steps after {len(episode.actions):,}"
    if not isinstance(env, GridWorldEnv):
        if not episode.terminated:
            return out_of_steps
        return None if episode.rewards[-1] >= _best_ending(env) else "it came to an ending that pays less than the best"

    space = env.world.space
    goals = np.flatnonzero(env.world.tileset.goals[space.looks(np.arange(space.n_scenes))].repeat(space.n_headings, 0))
    last_cell = episode.states[-1] if episode.states[-1] < space.exit else episode.states[-2]
    if episode.terminated and last_cell in goals:
        return None
    if not len(goals):
        return "this world has no goal"
    mdp = planners.MDP.from_env(env)
    if not np.isin(goals, _reachable(mdp, episode.states[0])).any():
        return "every goal is walled off, or otherwise out of reach of the start"

    try:
        ends = planners.outcomes(mdp, job.solution.policy, start=episode.states[0])
    except planners.ConvergenceError:
        return (
            f"{out_of_steps}; staying out of harm's way pays more than the walk"
            if episode.truncated
            else "it slipped into a pit"
        )
    chance = float(np.maximum(ends.endings, ends.ended_from)[goals].sum())
    hint = "a larger --goal-reward or another --gamma may change that"
    if episode.truncated and chance > 1e-3:
        return f"{out_of_steps}; with no limit the policy arrives {chance:.1%} of the time (see --max-steps)"
    if episode.truncated:
        return f"{out_of_steps}, because not finishing pays more than the walk; {hint}"
    if chance > 1e-3 or env.world.step_reward >= 0:
        return f"it slipped into a pit; the policy arrives {chance:.1%} of the time (try another --seed)"
    return f"a pit was cheaper than the walk; {hint}"


def _best_ending(env: Any) -> float:
    return float(planners.MDP.from_env(env)._part.endings.reward.max(initial=-np.inf))


def _reachable(mdp: planners.MDP, start: int) -> Array:
    """The states that an episode can come to, or end in."""
    rows, endings = mdp._part.rows, mdp._part.endings
    reached = reachable(rows, np.arange(rows.n_states) == start)
    return np.append(np.flatnonzero(reached), endings.state[reached[rows.owners(endings.row)]])
