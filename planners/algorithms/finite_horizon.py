"""Totals within a limit on the steps, for any policy or for the best one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..engine.induction import step_error
from ..model.dynamics import Dynamics
from ..runtime.arrays import Array, magnitude
from ..runtime.progress import Progress, progress_bar


class Totals(NamedTuple):
    values: Array
    later: Array  # with one step fewer to go
    error_bound: float


def totals(
    models: Iterable[tuple[Dynamics, int]], horizon: int, gamma: float, mixed: int, progress: Progress = False
) -> Totals:
    """V_t = T_t V_(t+1), back from V_horizon = 0.

    `models` lists each model with the number of steps that it holds for, from the last. Each of their rows may be
    `mixed` from so many.
    """
    values = later = np.empty(0)
    error = 0.0
    done = 0
    with progress_bar(progress, horizon) as report:
        for model, n_steps in models:
            if not done:
                values = np.zeros(model.n_states)
            rounding = model.rounding(mixed)
            for _ in range(n_steps):
                later = values
                values = model.backup(gamma, later).values
                error = gamma * error + step_error(model, rounding, magnitude(values), magnitude(later))
                done += 1
                report(done, "")
    return Totals(values, later, error)
