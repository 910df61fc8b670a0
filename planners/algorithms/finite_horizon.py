"""Totals within a limit on the steps, for any policy or for the best one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import bellman_operator, with_junctions
from ..model.dynamics import Dynamics
from ..model.mdp import MDP
from ..runtime.arrays import Array, magnitude
from ..runtime.progress import Progress, progress_bar


class Totals(NamedTuple):
    values: Array
    later: Array  # with one step fewer to go
    error_bound: float


def totals(
    mdp: MDP, dynamics_at: Callable[[int], Dynamics], horizon: int, gamma: float, progress: Progress = False
) -> Totals:
    """V_t = T_t V_(t+1), back from V_horizon = 0."""
    values = later = np.zeros(mdp.n_states)
    error, part, rounding = 0.0, None, 0.0
    with progress_bar(progress, horizon) as report:
        for step in reversed(range(horizon)):
            if part is not (part := dynamics_at(step)):
                rounding = part.rounding(mixed=mdp.n_actions)
            backup = bellman_operator(part.rows, gamma, with_junctions(part, values))
            values, later = backup.values[: mdp.n_states], values
            error = gamma * error + step_error(part, rounding, magnitude(values), magnitude(later))
            report(horizon - step, "")
    return Totals(values, later, error)


def step_error(part: Dynamics, rounding: float, *sizes: float) -> float:
    """Bounds the rounding of one backup, from the sizes of the values before and after it."""
    return rounding * max(sizes) + part.reward_error.beside(sum(sizes))
