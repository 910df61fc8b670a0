"""Picks the estimate that suits a problem."""

from ..model.rows import Array
from .centred import Centred
from .estimate import Estimate
from .ordered import Ordered
from .problem import Problem

SWEEPS = ("ordered", "in_place", "synchronous")
_BOLD_ROUNDS = 10


def make_estimate(problem: Problem, sweep: str, start: Array | None = None) -> Estimate:
    if sweep not in SWEEPS:
        raise ValueError(f"sweep must be one of {', '.join(SWEEPS)}, not {sweep!r}")
    if sweep != "ordered":
        return Estimate(problem, sweep == "in_place", start)
    if problem.gamma == 1 or not problem.mixes_fast():
        return Ordered(problem, start)
    return Estimate(problem, True, start) if problem.rows.ends.any() else Centred(problem, start)


def solve_roughly(problem: Problem, goal: float, rounds: int, start: Array | None = None) -> Estimate:
    """Modified policy iteration for a side problem, which needs no proof or gets its own."""
    estimate = make_estimate(problem, "ordered", start)
    estimate.goal = goal
    estimate.warm_up()
    while estimate.change > estimate.goal and estimate.iterations < rounds:
        estimate.improve()
        estimate.goal = max(goal, estimate.noise())
        if estimate.iterations == _BOLD_ROUNDS and start is None and estimate.change > estimate.goal:
            estimate.evaluator.start_over(estimate.values)
        estimate.evaluate_roughly()
    return estimate
