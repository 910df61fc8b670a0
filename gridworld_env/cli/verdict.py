"""Why the rollout reached no goal."""

from ..env import GridWorldEnv
from .job import Job

_NEXT_TO_NONE = 1e-3


def why_no_goal(job: Job) -> str | None:
    """None if a goal was reached."""
    env, episode = job.env, job.episode
    out_of_steps = f"it ran out of steps after {len(episode.actions):,}"
    if job.reached_goal:
        return None
    if not isinstance(env, GridWorldEnv):
        return "it came to an ending that pays less than the best" if episode.terminated else out_of_steps
    if not job.goals.any():
        return "this world has no goal"
    if job.is_walled_off:
        return "every goal is walled off, or otherwise out of reach of the start"

    chance = job.prospects.success_probability
    if chance is None and job.mdp is not None and episode.truncated:
        return f"{out_of_steps}; staying out of harm's way pays more than the walk"
    if chance is None:
        return out_of_steps if episode.truncated else "it fell into a pit"
    hint = "--objective route, with no --gamma or rewards, takes the safest way to the goal"
    if episode.truncated and chance > _NEXT_TO_NONE:
        return f"{out_of_steps}; with no limit the policy arrives {chance:.1%} of the time (see --max-steps)"
    if episode.truncated:
        return f"{out_of_steps}, because not finishing pays more than the walk; {hint}"
    if chance > _NEXT_TO_NONE or env.world.movement.step_reward >= 0 or env.world.is_route:
        return f"it slipped into a pit; the policy arrives {chance:.1%} of the time (try another --seed)"
    return f"a pit was cheaper than the walk; {hint}"
