from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from ..engine.proof.ties import exits, rounded
from ..kernels.arrival import Arrivals, step_back
from ..kernels.bellman import with_junctions
from ..model.discount import gamma_brought_by, read_gamma
from ..model.mdp import Model, as_mdp
from ..model.values import Values, read_values
from ..results import Result
from ..runtime import checks
from ..runtime.arrays import Array, Index, magnitude
from ..runtime.progress import Progress, progress_bar
from ..runtime.threads import in_parallel
from .finite_horizon import step_error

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
    mdp, horizon = as_mdp(model), checks.count("horizon", horizon)
    if gamma == "auto":
        brought = gamma_brought_by(final_values)
        gamma = 1.0 if brought is None else brought
    gamma = read_gamma(gamma, mdp.gamma)
    part = mdp.dynamics if final_values is None else mdp._as_stated.dynamics
    rows = part.rows
    if horizon * mdp.n_states > MAX_PLAN_ENTRIES:
        raise ValueError(f"horizon x states is past the limit of {MAX_PLAN_ENTRIES:,}; use solve with a discount")
    values, policy = np.zeros((horizon + 1, rows.n_states)), np.empty((horizon, mdp.n_states), np.int32)
    if final_values is not None:
        values[horizon] = with_junctions(part, read_values(mdp, final_values, "final_values"))
        if values[horizon].min() == -np.inf:
            raise ValueError(
                f"final_values is -inf in {mdp.labels.states.name(values[horizon].argmin())}; use a finite penalty"
            )

    ways_out = exits(len(rows.reward), [(part.endings.row, part.endings.probability, rounded(part.endings.reward))])
    later, now = Arrivals.unknown(rows.n_states), Arrivals.unknown(rows.n_states)
    tied, choice = np.empty(len(rows.reward), bool), np.empty(rows.n_states, Index)
    errors, rounding, size = np.zeros(horizon + 1), part.rounding(), magnitude(values[horizon])
    with progress_bar(progress, horizon) as report:
        for t in reversed(range(horizon)):
            steps = (values[t + 1], later), (values[t], now)
            sweep = partial(step_back, rows, gamma, 2 * rounding, ways_out, *steps, tied, choice)
            in_parallel(sweep, rows.n_states, len(rows.successor))  # V_t(s) <- max over a of Q_t(s, a)
            values[t], policy[t], later, now = with_junctions(part, values[t]), part.actions(choice), now, later
            size, size_before = magnitude(values[t]), size
            errors[t] = gamma * errors[t + 1] + step_error(part, rounding, size, size_before)
            report(horizon - t, "")
    return Plan(values[:, : mdp.n_states], policy, float(errors.max()), gamma, _mdp=mdp)
