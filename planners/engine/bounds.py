"""Proves how far values, and the policy drawn from them, are from optimal. docs/mathematics.md has the proofs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..model.mdp import MDP
from ..model.rows import EPSILON, Array, Rows
from .bellman import Backup, back_up, expectation, magnitude, rounding, row_values
from .graph import UNREACHED, reach_rows
from .problem import Problem
from .strategy import solve_roughly
from .ties import break_ties


class Proof(NamedTuple):
    error: float
    """Bounds max |values - V*|."""
    loss: float
    """Bounds both that and what the policy loses against V*."""
    policy: Callable[[], Array]
    """Deferred, since most of its cost is wasted if the proof falls short."""
    is_final: bool = False
    """Whether rounding makes up most of the bound, so that iterating further would gain little."""


def prove(mdp: MDP, problem: Problem, values: Array, tol: float, known: Backup | None = None) -> Proof:
    """From one plain backup of the model, whatever shortcuts produced `values`."""
    backup = known or back_up(problem.rows, problem.gamma, values)
    noise = rounding(problem.width, values, backup.values)

    def over(horizon: float, widest_margin: float = np.inf) -> Proof:
        def policy(margin: float) -> Array:
            return break_ties(
                mdp, problem, values, backup.choice, min(margin, widest_margin), max(tol, margin * horizon)
            )

        return proof_over_horizon(-backup.lowest, backup.highest, noise, horizon, tol, policy)

    if problem.gamma < 1:
        return over(1 / (1 - problem.gamma))
    cost, ceiling = _step_cost_and_ceiling(problem)
    proofs = []
    residual = max(backup.highest, -backup.lowest)
    if residual + noise < cost / 4 and ceiling < np.inf:
        horizon = 2 * max(magnitude(values - ceiling), cost) / cost
        proofs.append(over(horizon, cost / 4))
        if proofs[0].loss <= tol or (residual > noise and 2 * noise * horizon < tol):
            return proofs[0]
        if problem.step_rewards[0] >= -2 * cost and magnitude(problem.rows.reward) < horizon * cost / 20:
            return proofs[0]  # the values are mostly the sum of similar steps, so no horizon is much shorter
    proofs.append(_prove_from_both_sides(mdp, problem, values, backup, noise, ceiling, tol))
    return min(proofs, key=lambda proof: proof.loss)._replace(is_final=residual <= noise / 2)


def proof_over_horizon(
    fall: float, rise: float, noise: float, horizon: float, tol: float, policy: Callable[[float], Array]
) -> Proof:
    """Where a backup moves values by at most `fall` and `rise`, and an error of d a step totals d * `horizon`.

    What is left of `tol` is the margin within which `policy` may treat actions as tied.
    """
    above, below = (max(rise, 0.0) + noise) * horizon, (max(fall, 0.0) + noise) * horizon
    loss = above + below
    allowed = min(loss + tol / 2, tol) if loss < tol else 2 * loss
    return Proof(max(above, below), allowed, lambda: policy((allowed - loss) / horizon), max(fall, rise) <= noise / 2)


def _step_cost_and_ceiling(problem: Problem) -> tuple[float, float]:
    """The least cost c of a step that cannot end, and a K with r + c <= K * (chance to end) on every row.

    If c is not negative then no policy is worth more than K.
    """
    rows = problem.rows
    cost = -problem.step_rewards[1]
    if cost < 0:
        return cost, np.inf
    cost = cost if cost < np.inf else 1.0
    ending = rows.select(np.flatnonzero(rows.reward > -cost))
    chance = 1 - expectation(ending, np.ones(rows.n_states)) - (problem.width + 4) * EPSILON
    with np.errstate(divide="ignore"):
        return cost, float(((ending.reward + cost) / chance.clip(0)).max(initial=0.0))


def _prove_from_both_sides(
    mdp: MDP, problem: Problem, values: Array, backup: Backup, noise: float, ceiling: float, tol: float
) -> Proof:
    """At gamma 1 in general: bounds what any policy can gain over `values`, and what ours can fall short."""
    rows, live = problem.rows, ~problem.lost & ~problem.ended
    at_ceiling = live & (ceiling - values <= tol / 8)  # where policies can dawdle for ages, yet gain nothing
    headroom = (ceiling - values[at_ceiling]).max(initial=0.0)
    upper = headroom + _largest_total(rows, _advantage(rows, values) + noise, live & ~at_ceiling)

    original, expanded = problem.original, problem.expand(values)
    advantage = _advantage(original, expanded)
    best = Proof(np.inf, np.inf, lambda: problem.expand_choice(backup.choice))
    residual = max(backup.highest, -backup.lowest, 0.0) + noise
    likely_margin = tol / (40 * len(values) ** 0.5)  # a walk across a map loses it at every step
    for margin in (likely_margin, likely_margin / 1e3, 0.0) if upper < np.inf else ():
        actions = break_ties(mdp, problem, values, backup.choice, margin + 2 * residual, tol)
        followed = np.zeros(len(advantage), bool)
        followed[original.first_row[:-1] + actions] = True
        moving, at_rest = problem.expand(live), 0.0
        if problem.loops is not None:  # where the policy stays in a free loop it is worth exactly 0
            resting = reach_rows(original, followed, ~problem.loops.internal).rank == UNREACHED
            moving, at_rest = moving & ~resting, expanded[resting].max(initial=0.0)
        lower = at_rest + _largest_total(original, np.where(followed, noise - advantage, -np.inf), moving)
        was_the_margin = upper + lower < best.loss / 2
        if upper + lower < best.loss:
            best = Proof(max(upper, lower), upper + lower, actions.copy)
        if lower <= max(tol / 2, 2 * upper) or mdp.n_actions == 1 or not (was_the_margin or lower == np.inf):
            break
    return best


def _advantage(rows: Rows, values: Array) -> Array:
    """q(s, a) - v(s) for every row; -inf in lost states."""
    return row_values(rows, 1.0, values) - np.where(values > -np.inf, values, 0.0)[rows.owners()]


def _largest_total(rows: Rows, gain: Array, states: Array) -> float:
    """A proven bound on the total `gain` that any policy collects before it leaves `states`, or inf."""
    keep = (gain > -np.inf) & states[rows.owners()]
    if not states.any():
        return 0.0
    unit = max(gain[keep].max(), np.finfo(float).tiny)
    if unit == np.inf:
        return np.inf
    # A bonus of one unit a step leaves room for a rough solution to pass the exact test below.
    with np.errstate(over="ignore"):
        bonus = rows._replace(reward=(gain / unit).clip(min=-1e15) + 1).restricted(keep, states)
    problem = Problem(bonus, 1.0)
    if problem.lost.any():
        return np.inf
    totals = solve_roughly(problem, 0.25, rounds=100, start=np.zeros(bonus.n_states)).all_values()
    check = back_up(bonus, 1.0, totals)
    if not (np.isfinite(totals).all() and check.highest + rounding(problem.width, totals, check.values) < 0.99):
        return np.inf
    return unit * magnitude(totals.clip(min=0))
