"""Proves how far values, and the policy drawn from them, are from optimal. docs/mathematics.md has the proofs."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import SweepResult, advantages, magnitude, near_best
from ..kernels.ordered import raise_until_inductive
from ..model.build import Part
from ..model.rows import EPSILON, TINY, Array
from . import tuning
from .attempt import Attempt, Solver
from .problem import Problem, pose
from .reachability import nearness
from .ties import break_ties


class Certificate(NamedTuple):
    error: float
    """Bounds max |values - V*|."""
    loss: float
    """Bounds both that and what the policy loses against V*."""
    choice: Callable[[], Array]
    """The policy. It is deferred, since its cost is wasted if the certificate falls short."""


def certify(part: Part, problem: Problem, solver: Solver, attempt: Attempt, tol: float) -> Certificate:
    """From one plain backup of the model, whatever produced the values."""
    values, backup = attempt.values, attempt.backup or problem.backup(attempt.values)
    roundoff = problem.roundoff(values) + (problem.width + 4) * EPSILON * backup.residual
    roundoff += problem.team.largest(part.reward_error.anywhere)[0]
    rise, fall = max(backup.highest, 0.0) + roundoff, max(-backup.lowest, 0.0) + roundoff
    ties = partial(break_ties, part, problem, values, backup, solver=solver)

    def over(horizon: float, widest_margin: float = math.inf) -> Certificate:
        """Where an error of d a step totals at most d * `horizon`. What is left of `tol` is the margin for ties."""
        loss = (rise + fall) * horizon
        allowed = min(loss + tol / 2, tol) if loss < tol else 2 * loss
        margin = min((allowed - loss) / horizon, widest_margin)
        return Certificate(max(rise, fall) * horizon, allowed, partial(ties, margin, max(tol, allowed - loss)))

    if problem.gamma < 1:
        return over(1 / (1 - problem.gamma))

    cost, ceiling = _step_cost_and_ceiling(problem)
    found = [Certificate(math.inf, math.inf, partial(problem.expand_choice, backup.choice))]
    is_rough = backup.residual > roundoff  # then more iterations help more than a finer argument
    if max(rise, fall) < cost / 4 and ceiling < math.inf:
        found.append(over(horizon := 2 * max(magnitude(values - ceiling), cost) / cost, cost / 4))
        if found[-1].loss <= tol or (is_rough and 4 * roundoff * horizon < tol):
            return found[-1]

    gap = max(tol, (rise + fall) * tuning.LIKELY_HORIZON)
    while (horizon := _longest_run(problem, values, backup, gap + roundoff, solver)) < math.inf:
        if 2 * (rise + fall) * horizon <= gap:  # only then can the other rows not make up for their gap
            found.append(over(horizon, gap / 2))
            break
        gap = 8 * (rise + fall) * horizon
    if found[-1].loss > tol and (horizon == math.inf or not is_rough):
        found.append(_from_both_sides(part, problem, values, ceiling, partial(ties, tol=tol), roundoff, tol, solver))
    return min(found, key=lambda certificate: certificate.loss)


def _step_cost_and_ceiling(problem: Problem) -> tuple[float, float]:
    """The least cost c of a step that cannot end, and a K with r + c <= K * (chance to end) on every row.

    If c is not negative then no policy is worth more than K.
    """
    rows, cost = problem.rows, -problem.rows.step_rewards()[1]
    if cost < 0:
        return cost, math.inf
    cost = cost if cost < math.inf else 1.0
    ending = rows.select(np.flatnonzero(rows.reward > -cost))
    goes_on = np.bincount(ending.per_entry(np.arange(ending.n_states)), ending.probability, ending.n_states)
    chance = 1 - goes_on - (problem.width + 4) * EPSILON
    with np.errstate(divide="ignore"):
        return cost, float(((ending.reward + cost) / chance.clip(0)).max(initial=0.0))


def _longest_run(problem: Problem, values: Array, backup: SweepResult, gap: float, solver: Solver) -> float:
    """Bounds the expected number of steps of every policy whose rows are within `gap` of the best, or is inf."""
    steps = np.where(near_best(problem.rows, 1.0, values, backup.values, gap), 1.0, -np.inf)
    steps[problem.rows.first_row[:-1][problem.ended]] = 0
    timed = replace(problem, rows=problem.rows._replace(reward=steps), collapse=None)
    return max(_largest_total(timed, 0.5, tuning.LONGEST_HORIZON, solver), 0.5) * 2


def _largest_total(problem: Problem, slack: float, most: float, solver: Solver) -> float:
    """Bounds the total of `reward - slack` that any policy collects, or is inf if that looks to be over `most`.

    The slack leaves room for a rough solution to pass the exact test at the end.
    """
    for attempt in solver(problem, slack / 2):
        if attempt.values.max() > most:
            return math.inf
    backup = attempt.backup or problem.backup(attempt.values)
    is_inductive = backup.highest + 2 * problem.roundoff(backup.values) < slack
    return float(attempt.values.max(initial=0.0)) if is_inductive else math.inf


def _from_both_sides(
    part: Part,
    problem: Problem,
    values: Array,
    ceiling: float,
    ties: Callable[[float], Array],
    roundoff: float,
    tol: float,
    solver: Solver,
) -> Certificate:
    """Where near-best policies can linger for ages: an inductive bound above, and one policy's value below."""
    above = _inductive_gap(part, problem, values, ceiling)
    best = Certificate(math.inf, math.inf, partial(ties, 0.0))
    for share in tuning.TIE_MARGINS if above < math.inf else ():
        choice = ties(share * tol + 2 * roundoff)
        below = _shortfall(part, problem, problem.expand(values), choice, roundoff, solver)
        if above + below < best.loss:
            best = Certificate(max(above, below), above + below, choice.copy)
        if below <= max(tol / 2, above) or len(part.action) == len(choice):
            break
    return best


def _inductive_gap(part: Part, problem: Problem, values: Array, ceiling: float) -> float:
    """Bounds V* - values by a u with Tu <= u, as in optimistic value iteration (Hartmanns and Kaminski, 2020).

    On a grid, nearly equal values become a plateau, where lingering gains exactly nothing. A coarser grid
    settles sooner.
    """
    live, size = problem.ordering().live, max(magnitude(values), TINY / EPSILON**2)
    ceiling = ceiling if part.reward_error.on_free_steps == 0 else math.inf
    spacing, upper = 2.0 ** math.ceil(math.log2(tuning.FINEST_SPACING * size)), values.copy()
    while spacing < size:
        upper[live] = np.minimum(np.ceil(upper[live] / spacing) * spacing, ceiling)
        limits = spacing, ceiling, tuple(part.reward_error), tuning.RAISING_SWEEPS
        if raise_until_inductive(problem.rows, live, upper, *limits):
            return float((upper[live] - values[live]).max(initial=0.0))
        spacing *= tuning.SPACING_GROWTH
    return math.inf


def _shortfall(part: Part, problem: Problem, values: Array, choice: Array, roundoff: float, solver: Solver) -> float:
    """Bounds values - V^policy, which is the total of the policy's disadvantages along its way."""
    rows, moving, at_rest = part.rows, (values > -np.inf) & ~part.ended, 0.0
    if problem.collapse is not None:  # where the policy stays in an end component it is worth exactly 0
        resting = nearness(rows, rows.mask(choice), ~problem.collapse.internal) == -np.inf
        moving, at_rest = moving & ~resting, float(values[resting].max(initial=0.0))
    chain = rows.select(rows.chosen(choice))
    lost_a_step = (-advantages(chain, 1.0, values)).clip(0) + 2 * roundoff
    chain = chain._replace(reward=lost_a_step).restricted(moving, moving)
    if not moving.any():
        return at_rest
    if nearness(chain, np.ones(chain.n_states, bool), chain.ends).min() == -np.inf:
        return math.inf
    return at_rest + _largest_total(pose(chain, 1.0), roundoff, magnitude(values), solver)
