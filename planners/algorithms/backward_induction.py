from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import arguments
from ..engine.bellman import choose_among_ties, magnitude, row_values
from ..engine.loop import Progress, progress_bar
from ..engine.ties import PATIENCE, rounded
from ..model.mdp import Model, as_mdp
from ..model.rows import EPSILON, Array

MAX_PLAN_ENTRIES = 2**29


@dataclass(frozen=True, eq=False)
class Plan:
    values: Array
    """(horizon + 1, S): the best total from step t on."""
    policy: Array
    """(horizon, S): the action to take at step t."""
    error_bound: float
    gamma: float


def backward_induction(
    model: Model,
    horizon: int,
    gamma: float | None = 1.0,
    *,
    final_values: Any = None,
    progress: Progress = False,
) -> Plan:
    """Plans for episodes of at most `horizon` steps, after which each state is worth its `final_values` or 0."""
    mdp, horizon = as_mdp(model), arguments.count("horizon", horizon)
    gamma, rows = arguments.discount(mdp, gamma), mdp._rows
    if horizon * mdp.n_states > MAX_PLAN_ENTRIES:
        raise ValueError(f"horizon x states is past the limit of {MAX_PLAN_ENTRIES:,}; use solve with a discount")
    values, policy = np.zeros((horizon + 1, mdp.n_states)), np.empty((horizon, mdp.n_states), np.int32)
    if final_values is not None:
        values[horizon] = arguments.state_values(mdp, final_values, "final_values")
        if values[horizon].min() == -np.inf:
            raise ValueError(f"final_values[{values[horizon].argmin()}] is -inf; use a large finite penalty")

    # Ties go to the action that reaches the best-paying ending soonest, or failing that any ending.
    pays = rounded(mdp._endings.reward)
    prize = mdp._endings.probability * np.where(pays == pays.max(initial=-np.inf), 1.0, 1e-9)
    arrival = rows._replace(reward=np.bincount(mdp._endings.row, prize, len(rows.reward)).astype(float))
    promptness, spare = np.zeros(mdp.n_states), np.zeros(mdp.n_states)

    error, rounding = 0.0, (rows.widest() + 4) * EPSILON
    with progress_bar(progress, horizon) as report:
        for t in reversed(range(horizon)):
            q = row_values(rows, gamma, values[t + 1])  # V_t(s) <- max over a of Q_t(s, a)
            noise = rounding * magnitude(values[t + 1])
            choose_among_ties(arrival, PATIENCE, promptness, spare, q, 2 * noise, values[t], policy[t])
            promptness, spare = spare, promptness
            error = gamma * error + noise + EPSILON * magnitude(values[t])
            report(horizon - t, "")
    return Plan(values, policy, error, gamma)
