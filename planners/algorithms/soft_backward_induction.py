"""Soft values within a limit on the steps, as maximum-entropy inverse RL uses them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.induction import error_by_steps
from ..engine.problem import SOFT_ROUNDINGS, softmax
from ..results import ConvergenceError, Result
from ..runtime import checks
from ..runtime.arrays import Array, read_only
from ..runtime.progress import progress_bar
from .run import Run

MAX_PROBABILITIES = 2**28


@dataclass(frozen=True, eq=False)
class SoftPlan(Result):
    """The soft values and the stochastic policy for each step of an episode of limited length.

    Examples:
        >>> import planners
        >>> plan = planners.soft_value_iteration(planners.problems.forest(), horizon=4)
        >>> plan.probabilities.shape, plan.action(1, step=3)
        ((4, 3, 2), 'cut')
    """

    values: Array
    """(horizon + 1, S): the best total of reward and entropy from step t on."""
    probabilities: Array
    """(horizon, S, A): the policy at step t."""
    error_bound: float
    """Proven: no value is further than this from the true one."""
    gamma: float
    """The discount that was used."""
    temperature: float
    """The weight of the entropy."""

    @property
    def _values(self) -> Array:
        return self.values[0]

    @cached_property
    def _likeliest_actions(self) -> Array:
        return read_only(self.probabilities[0].argmax(axis=1))

    def value(self, state: Any, step: int = 0) -> float:
        """The soft value of the state with this label, from `step` on."""
        return self.values.item(step, self._labels.states.number(state))

    def action(self, state: Any, step: int = 0) -> Any:
        """The label of the likeliest action at `step`, in the state with this label. None if it has no actions."""
        return self._action_among(self.probabilities[step].argmax(axis=1), state)


def soft_backward_induction(run: Run, gamma: float, temperature: float, horizon: int) -> SoftPlan:
    model = run.mdp.dynamics
    horizon = checks.count("horizon", horizon, least=1)
    if run.stopping.max_iterations is not None:
        raise ValueError("horizon= fixes the sweeps, so leave out max_iterations")
    if horizon * model.n_states * model.n_actions > MAX_PROBABILITIES:
        raise ValueError(f"horizon x states x actions is past the limit of {MAX_PROBABILITIES:,}; leave out horizon=")
    values = np.zeros((horizon + 1, model.n_states))
    probabilities = np.empty((horizon, model.n_states, model.n_actions))
    decisions = model.stages.decisions
    with progress_bar(run.progress, horizon) as report:
        for t in reversed(range(horizon)):
            q = model.stages.q(gamma, values[t + 1])
            probabilities[t] = model.by_action(softmax(decisions, q, temperature), 0.0)
            values[t] = model.stages.backup(gamma, values[t + 1], temperature).values
            values[t, model.ended] = 0  # no entropy is earned after the end
            report(horizon - t, "")

    rounding = model.rounding(mixed=model.n_actions)
    error = error_by_steps(model, gamma, values, rounding, added_size=SOFT_ROUNDINGS * temperature)
    plan = SoftPlan(values, probabilities, error, gamma, temperature, _mdp=run.mdp)
    if run.stopping.tol is not None and error > run.stopping.tol:
        raise ConvergenceError(run.stopping.too_fine(error), plan)
    return plan
