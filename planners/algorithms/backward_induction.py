"""Backward induction: Puterman, section 4.5."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..engine.induction import StepBack, error_by_steps
from ..model.discount import read_gamma
from ..model.mdp import MDP, Model, as_mdp
from ..model.values import Values, read_values
from ..results import Result
from ..runtime import checks
from ..runtime.arrays import Array
from ..runtime.progress import Progress, progress_bar

MAX_PLAN_ENTRIES = 2**29


@dataclass(frozen=True, eq=False)
class Plan(Result):
    """The best totals and actions for each step of an episode of limited length.

    Examples:
        >>> import planners
        >>> plan = planners.backward_induction(planners.problems.forest(), horizon=3)
        >>> plan.action(1, step=0), plan.action(1, step=2), round(plan.start_value, 2)
        ('wait', 'cut', 3.33)
    """

    values: Array
    """(horizon + 1, S): the best total from step t on."""
    policy: Array
    """(horizon, S): the number of the action to take at step t."""
    error_bound: float
    """Proven: no value is further than this from the true one."""
    gamma: float
    """The discount that was used."""

    @property
    def _values(self) -> Array:
        return self.values[0]

    @property
    def _likeliest_actions(self) -> Array:
        if not len(self.policy):
            raise ValueError("a plan for a horizon of 0 has no actions")
        return self.policy[0]

    def value(self, state: Any, step: int = 0) -> float:
        """The best total from the state with this label, from `step` on."""
        return self.values.item(step, self._labels.states.number(state))

    def action(self, state: Any, step: int = 0) -> Any:
        """The label of the action to take at `step`, in the state with this label. None if it has no actions."""
        return self._action_among(self.policy[step], state)


def backward_induction(
    model: Model,
    horizon: int,
    gamma: float | Literal["auto"] | None = "auto",
    *,
    final_values: Values | None = None,
    progress: Progress = False,
) -> Plan:
    """Plans for episodes of at most `horizon` steps. The best action may then depend on the steps that are left.

    Args:
        model: An env with a `P`, a `P` table, or an `MDP`.
        horizon: The number of steps. Times the states, it may be up to 2^29.
        gamma: From 0 to 1. None takes the model's own. "auto" is that of a result given as `final_values`, or else 1.
        final_values: What each state is worth after the last step, unless the episode has ended; by default 0.
            (S,) values; or by label, a result, a dict, a pandas Series or a function.
        progress: Show a progress bar on stderr. "auto" shows one only for long work on a terminal.

    Returns:
        A `Plan`, with `values` (horizon + 1, S) and `policy` (horizon, S).

    Examples:
        >>> import gymnasium as gym
        >>> from planners import backward_induction
        >>> round(backward_induction(gym.make("FrozenLake-v1"), horizon=100).start_value, 6)
        0.74419
    """
    mdp = as_mdp(model)
    horizon = checks.count("horizon", horizon)
    if gamma == "auto":
        gamma = read_gamma(None, 1.0, final_values)
    gamma = read_gamma(gamma, mdp.gamma)
    if horizon * mdp.n_states > MAX_PLAN_ENTRIES:
        raise ValueError(f"horizon x states is past the limit of {MAX_PLAN_ENTRIES:,}; use solve with a discount")
    dynamics = mdp.dynamics if final_values is None else mdp.dynamics.as_stated
    values = np.zeros((horizon + 1, mdp.n_states))
    policy = np.empty((horizon, mdp.n_states), np.int32)
    if final_values is not None:
        values[horizon] = _read_final_values(mdp, final_values)

    step_back = StepBack(dynamics, gamma)
    with progress_bar(progress, horizon) as report:
        for t in reversed(range(horizon)):
            values[t], policy[t] = step_back(values[t + 1])  # V_t(s) <- max over a of r + gamma E[V_(t+1)(s')]
            report(horizon - t, "")
    error = error_by_steps(dynamics, gamma, values, dynamics.rounding())
    return Plan(values, policy, error, gamma, _mdp=mdp)


def _read_final_values(mdp: MDP, given: Values) -> Array:
    values = read_values(mdp, given, "final_values")
    if values.min() == -np.inf:
        raise ValueError(f"final_values is -inf in {mdp.labels.states.name(values.argmin())}; use a finite penalty")
    return values
