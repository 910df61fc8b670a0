"""Totals within a limit on the steps, for any policy or for the best one."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .. import arguments
from ..kernels.bellman import bellman_operator, magnitude, with_junctions
from ..model.mdp import MDP
from ..model.part import Part
from ..model.rows import Array
from ..policies import Policy, is_schedule, table_of, under_policy
from ..progress import Progress, progress_bar


class Totals(NamedTuple):
    values: Array
    later: Array  # with one step fewer to go
    error_bound: float


def chain_by_step(mdp: MDP, policy: Policy, horizon: int) -> Callable[[int], Part]:
    """The chain of the policy at each step. It is the same object at every step, unless the policy is a plan."""
    horizon = arguments.count("horizon", horizon, least=1)
    if not is_schedule(policy, mdp._labels):
        chain = under_policy(mdp, policy)._part
        return lambda step: chain
    if len(table_of(policy)) < horizon:
        raise ValueError(f"the plan covers {len(table_of(policy)):,} steps, fewer than horizon={horizon}")
    return lru_cache(1)(lambda step: under_policy(mdp, policy, step)._part)


def totals(mdp: MDP, part_at: Callable[[int], Part], horizon: int, gamma: float, progress: Progress = False) -> Totals:
    """V_t = T_t V_(t+1), back from V_horizon = 0."""
    values = later = np.zeros(mdp.n_states)
    error, part, rounding = 0.0, None, 0.0
    with progress_bar(progress, horizon) as report:
        for step in reversed(range(horizon)):
            if part is not (part := part_at(step)):
                rounding = part.rounding(mixed=mdp.n_actions)
            backup = bellman_operator(part.rows, gamma, with_junctions(part, values))
            values, later = backup.values[: mdp.n_states], values
            error = gamma * error + step_error(part, rounding, magnitude(values), magnitude(later))
            report(horizon - step, "")
    return Totals(values, later, error)


def step_error(part: Part, rounding: float, *sizes: float) -> float:
    """Bounds the rounding of one backup, from the sizes of the values before and after it."""
    return rounding * max(sizes) + part.reward_error.beside(sum(sizes))
