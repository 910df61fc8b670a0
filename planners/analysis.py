"""Exact questions about any policy, answered from the model with no sampling."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .algorithms.policy_evaluation import evaluate_within
from .algorithms.solve import solve_within
from .arguments import discount, start_distribution
from .engine.components import end_components
from .engine.graph import reachable
from .engine.loop import Stopping
from .engine.problem import Problem
from .engine.strategy import make_estimate
from .model.mdp import Model, as_mdp
from .model.rows import EPSILON, Array, Rows
from .policies import Policy, under_policy
from .results import ConvergenceError

_FINE = Stopping(default_tol=1e-8)


@dataclass(frozen=True, eq=False)
class Outcomes:
    endings: Array
    """(S,): the chance that the episode ends on arriving in each state."""
    ended_from: Array
    """(S,): the chance that its last action is taken in each state. This tells exit cells apart."""
    never: float
    """The chance that it never ends."""
    expected_steps: float
    """Infinite if `never` is above 0."""


def regret(model: Model, policy: Policy, gamma: float | None = None) -> Array:
    """(S,): V* minus the policy's value. It is exactly 0 where their error bounds cannot tell the two apart."""
    mdp = as_mdp(model)
    gamma = discount(mdp, gamma)
    own, best = evaluate_within(mdp, policy, gamma, _FINE), solve_within(mdp, gamma, _FINE)
    gap = np.subtract(best.values, own.values, out=np.zeros(mdp.n_states), where=best.values > -np.inf)
    return np.where(gap > best.error_bound + own.error_bound, gap, 0.0)


def occupancy(model: Model, policy: Policy, gamma: float | None = None, *, start: Any = None) -> Array:
    """(S,): the expected number of steps taken from each state, where step t counts gamma ** t.

    At gamma 1 it is infinite in states that the agent can keep returning to forever.
    `start` is a state or a chance for each; by default the env's own.
    """
    mdp = as_mdp(model)
    return _visits(under_policy(mdp, policy)._rows, discount(mdp, gamma), start_distribution(mdp, start))[0]


def outcomes(model: Model, policy: Policy, *, start: Any = None) -> Outcomes:
    """How episodes under the policy end, with no limit on their length."""
    mdp = as_mdp(model)
    chain, begins = under_policy(mdp, policy), start_distribution(mdp, start)
    already_over = np.where(mdp._ended, begins, 0.0)
    visits, never = _visits(chain._rows, 1.0, begins - already_over)
    last_state, end_state, chance, _ = chain._endings
    flow = visits[last_state] * chance
    return Outcomes(
        endings=already_over + np.bincount(end_state, flow, mdp.n_states),
        ended_from=already_over + np.bincount(last_state, flow, mdp.n_states),
        never=never,
        expected_steps=float(visits.sum()),
    )


def _visits(chain: Rows, gamma: float, begins: Array) -> tuple[Array, float]:
    """Solves d = begins + gamma P'd. Also gives the chance of entering a loop with no way out, at gamma 1."""
    reached = reachable(chain, np.flatnonzero(begins))
    endless = np.zeros(chain.n_states, bool)
    if gamma == 1:
        endless = end_components(chain, reached)[1]
    visits, passing, moves = np.zeros(chain.n_states), reached & ~endless, chain.matrix()
    if passing.any():
        within = moves[passing][:, passing]
        estimate = make_estimate(
            Problem(Rows.from_matrix(within.T.tocsr(), begins[passing], 1, True), gamma), "ordered"
        )
        estimate.values[:] = 0
        for _ in range(2):  # the second pass knows the size of the answer, and so how fine it can be
            estimate.evaluate()
        visits[passing] = estimate.all_values().clip(min=0)
        leaving = (1 - gamma * within.sum(axis=1)) @ visits[passing]
        if not (abs(leaving - begins[passing].sum()) <= 1e-6 and visits.sum() * EPSILON <= 1e-6):
            raise ConvergenceError("episodes under this policy last too long for float64 to count their steps")
    never = float((begins + moves.T @ visits)[endless].sum())
    visits[endless] = np.inf
    return visits, min(never, 1.0)
