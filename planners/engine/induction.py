"""One step of backward induction, with the tie rule and a bound on its rounding."""

from functools import partial
from itertools import pairwise

import numpy as np

from ..kernels.arrival import Arrivals, step_back
from ..model.dynamics import Dynamics
from ..runtime.arrays import Array, Index
from ..runtime.threads import in_parallel
from .proof.soonest import WaysOut, rounded


class StepBack:
    """Called for the last step first. It remembers how soon each state arrives, which the tie rule needs."""

    def __init__(self, model: Dynamics, gamma: float) -> None:
        self._model = model
        self._gamma = gamma
        self._rounding = model.rounding()
        rows = model.rows
        endings = model.endings
        self._exits = WaysOut(endings.row, endings.probability, rounded(endings.reward)).by_row(rows.n_rows)
        self._later = Arrivals.unknown(rows.n_states)
        self._now = Arrivals.unknown(rows.n_states)
        self._values = np.empty(rows.n_states)
        self._is_tied = np.empty(rows.n_rows, bool)
        self._choice = np.empty(rows.n_states, Index)

    def __call__(self, later_values: Array) -> tuple[Array, Array]:
        """From the (S,) values a step later, to the best values and actions now. The next call reuses the values."""
        model = self._model
        rows = model.rows
        sweep = partial(
            step_back,
            rows,
            self._gamma,
            2 * self._rounding,
            self._exits,
            model.stages.extended(later_values),
            self._later,
            self._values,
            self._now,
            self._is_tied,
            self._choice,
        )
        in_parallel(sweep, rows.n_states, len(rows.successor))
        self._later, self._now = self._now, self._later
        return self._values[: model.n_states], model.actions(self._choice)


def step_error(model: Dynamics, rounding: float, size: float, later_size: float) -> float:
    """Bounds the rounding of one backup, from the sizes of the values before and after it."""
    return rounding * max(size, later_size) + model.reward_error.beside(size + later_size)


def error_by_steps(model: Dynamics, gamma: float, values: Array, rounding: float, added_size: float = 0.0) -> float:
    """Bounds the error of (steps, S) values. Each step adds its own rounding to the discounted error of the next."""
    sizes = np.maximum(values.max(axis=1), -values.min(axis=1)) + added_size
    error = worst = 0.0
    for later_size, size in pairwise(reversed(sizes.tolist())):
        error = gamma * error + step_error(model, rounding, size, later_size)
        worst = max(worst, error)
    return worst
