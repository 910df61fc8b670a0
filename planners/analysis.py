"""Exact questions about any policy, answered from the model with no sampling."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .algorithms.policy_evaluation import evaluate
from .algorithms.run import Run, finished
from .arguments import discount, start_distribution
from .engine.ladder import LADDER, Work
from .engine.problem import pose, pose_discounted
from .engine.ssp import end_components
from .kernels.graph import reachable
from .model.mdp import Model, as_mdp
from .model.rows import EPSILON, Array, Rows
from .policies import Policy, under_policy
from .results import ConvergenceError, Evaluation, ReadOnly
from .stopping import Stopping

_FINE = Stopping(default_tol=1e-8)


@dataclass(frozen=True, eq=False)
class Outcomes(ReadOnly):
    endings: Array
    """(S,): the chance that the episode ends on arriving in each state."""
    ended_from: Array
    """(S,): the chance that its last action is taken in each state. This tells exit cells apart."""
    never: float
    """The chance that it never ends."""
    expected_steps: float
    """Infinite if `never` is above 0."""


def regret(model: Model, policy: Policy, gamma: float | None = None, *, start: Any = None) -> Any:
    """(S,): V* minus the policy's value. It is exactly 0 where their error bounds cannot tell the two apart.

    With `start`, a state or a chance for each, it is one number: the mean over the states that can start.
    """
    run = Run("regret", model, _FINE)
    chances = None if start is None else start_distribution(run.mdp, start)
    own, problem = evaluate(run, policy, gamma), run.pose(gamma)
    outcome, fields = run.converge(problem, LADDER, run.start(problem, "ordered", None), history=False)
    best = finished(Evaluation(**fields), outcome)
    gap = np.subtract(best.values, own.values, out=np.zeros(len(own.values)), where=best.values > -np.inf)
    gap = np.where(gap > best.error_bound + own.error_bound, gap, 0.0)
    return gap if chances is None else float(gap[chances > 0] @ chances[chances > 0])


def occupancy(model: Model, policy: Policy, gamma: float | None = None, *, start: Any = None) -> Array:
    """(S,): the expected number of steps taken from each state, where step t counts gamma ** t.

    At gamma 1 it is infinite in states that the agent can keep returning to forever.
    `start` is a state or a chance for each; by default the env's own.
    """
    mdp = as_mdp(model)
    chain, gamma = under_policy(mdp, policy)._part, discount(mdp, gamma)
    rows, gamma = (chain.rows, gamma) if gamma == 1 else ((posed := pose_discounted(chain, gamma)).rows, posed.gamma)
    return _visits(rows, gamma, chain.padded(start_distribution(mdp, start), 0))[0][: mdp.n_states]


def outcomes(model: Model, policy: Policy, *, start: Any = None) -> Outcomes:
    """How episodes under the policy end, with no limit on their length."""
    mdp = as_mdp(model)
    chain, begins = under_policy(mdp, policy)._part, start_distribution(mdp, start)
    already_over = np.where(mdp._ended, begins, 0.0)
    visits, never = _visits(chain.rows, 1.0, chain.padded(begins - already_over, 0))
    last_state, end_state, chance, _ = chain.endings
    flow = visits[last_state] * chance
    ended_from = np.bincount(last_state, flow, len(visits))[: mdp.n_states]
    if chain.n_junctions:  # what ends at a junction began a step before
        at_junction = np.bincount(last_state, chance, len(visits)) * (np.arange(len(visits)) >= mdp.n_states)
        through = (chain.rows.matrix() @ at_junction)[: mdp.n_states]
        ended_from[through > 0] += visits[: mdp.n_states][through > 0] * through[through > 0]
    return Outcomes(
        endings=already_over + np.bincount(end_state, flow, mdp.n_states),
        ended_from=already_over + ended_from,
        never=never,
        expected_steps=float(visits[: mdp.n_states].sum()),
    )


def _visits(chain: Rows, gamma: float, begins: Array) -> tuple[Array, float]:
    """Solves d = begins + gamma P'd. Also gives the chance of entering a loop with no way out, at gamma 1."""
    reached = reachable(chain, begins > 0)
    endless = np.zeros(chain.n_states, bool)
    if gamma == 1:
        endless = end_components(chain, reached)[1]
    visits, passing, moves = np.zeros(chain.n_states), reached & ~endless, chain.matrix()
    if passing.any():
        within = moves[passing][:, passing]
        backward = pose(Rows.from_matrix(within.T.tocsr(), begins[passing]), gamma)
        visits[passing] = Work().settle(backward, start=np.zeros(backward.rows.n_states)).values.clip(min=0)
        leaving = ((1 - gamma * within.sum(axis=1)) * visits[passing]).sum()
        if not (abs(leaving - begins[passing].sum()) <= 1e-6 and visits.sum() * EPSILON <= 1e-6):
            raise ConvergenceError("episodes under this policy last too long for float64 to count their steps")
    never = float((begins + moves.T @ visits)[endless].sum())
    visits[endless] = np.inf
    return visits, min(never, 1.0)
