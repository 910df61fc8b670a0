from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import arguments
from ..engine.problem import pose
from ..engine.ties import exits, rounded
from ..kernels.arrival import Arrivals, arrive_one_step_sooner
from ..kernels.bellman import near_best
from ..model.mdp import Model, as_mdp
from ..model.rows import Array
from ..stopping import Progress, progress_bar
from ..threads import in_parallel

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
    gamma, part, rows = arguments.discount(mdp, gamma), mdp._part, mdp._part.rows
    if horizon * mdp.n_states > MAX_PLAN_ENTRIES:
        raise ValueError(f"horizon x states is past the limit of {MAX_PLAN_ENTRIES:,}; use solve with a discount")
    values, policy = np.zeros((horizon + 1, mdp.n_states)), np.empty((horizon, mdp.n_states), np.int32)
    if final_values is not None:
        values[horizon] = arguments.state_values(mdp, final_values, "final_values")
        if values[horizon].min() == -np.inf:
            raise ValueError(f"final_values[{values[horizon].argmin()}] is -inf; use a large finite penalty")

    problem, endings = pose(rows, gamma), part.endings
    ways_out = exits(len(rows.reward), [(endings.row, endings.probability, rounded(endings.reward))])
    later, sooner, error = Arrivals.unknown(mdp.n_states), Arrivals.unknown(mdp.n_states), 0.0
    with progress_bar(progress, horizon) as report:
        for t in reversed(range(horizon)):
            backup = problem.backup(values[t + 1])  # V_t(s) <- max over a of Q_t(s, a)
            roundoff = max(map(problem.roundoff, (values[t + 1], backup.values))) + part.reward_error.anywhere
            tied = near_best(rows, gamma, values[t + 1], backup.values, 2 * roundoff)
            break_ties = partial(arrive_one_step_sooner, rows, tied, ways_out, later, sooner, backup.choice)
            in_parallel(break_ties, mdp.n_states, len(rows.successor))
            values[t], policy[t], later, sooner = backup.values, part.actions(backup.choice), sooner, later
            error = gamma * error + roundoff
            report(horizon - t, "")
    return Plan(values, policy, error, gamma)
