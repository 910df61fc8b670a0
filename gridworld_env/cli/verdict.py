"""Why the rollout reached no goal."""

from .job import Job

_NEXT_TO_NONE = 1e-3
_HINT = "--objective route, with no --gamma or rewards, takes the safest way to the goal"


def why_no_goal(job: Job) -> str | None:
    """The reason, or None if a goal was reached."""
    if job.reached_goal:
        return None
    if not job.is_grid:
        return "it came to an ending that pays less than the best" if job.episode.terminated else _out_of_steps(job)
    if not job.goals.any():
        return "this world has no goal"
    if job.is_walled_off:
        return "every goal is walled off, or otherwise out of reach of the start"
    if job.episode.truncated:
        return _why_it_ran_out_of_steps(job)
    return _why_it_fell(job)


def _out_of_steps(job: Job) -> str:
    return f"it ran out of steps after {len(job.episode.actions):,}"


def _why_it_ran_out_of_steps(job: Job) -> str:
    chance = job.prospects.success_probability
    out_of_steps = _out_of_steps(job)
    if job.mdp is None:
        return out_of_steps
    if chance is None:
        return f"{out_of_steps}; staying out of harm's way pays more than the walk"
    if chance > _NEXT_TO_NONE:
        return f"{out_of_steps}; with no limit the policy arrives {chance:.1%} of the time (see --max-steps)"
    return f"{out_of_steps}, because not finishing pays more than the walk; {_HINT}"


def _why_it_fell(job: Job) -> str:
    chance = job.prospects.success_probability
    if chance is None:
        return "it fell into a pit"
    if chance > _NEXT_TO_NONE or job.env.world.movement.step_reward >= 0 or job.is_route:
        return f"it slipped into a pit; the policy arrives {chance:.1%} of the time (try another --seed)"
    return f"a pit was cheaper than the walk; {_HINT}"
