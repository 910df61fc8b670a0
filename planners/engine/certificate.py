"""Proves how far values, and the policy drawn from them, are from optimal. docs/mathematics.md has the proofs."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import SweepResult, magnitude, near_best
from ..model.part import Part
from ..model.rows import EPSILON, Array, Index, rounding_of
from . import tuning
from .attempt import Attempt, Solver
from .plateaus import from_both_sides, largest_total
from .problem import Problem
from .ties import break_ties


class Certificate(NamedTuple):
    error: float
    """Bounds max |values - V*|."""
    loss: float
    """Bounds both that and what the policy loses against V*."""
    choice: Callable[[], Array]
    """The policy. It is deferred, since its cost is wasted if the certificate falls short."""
    scale: float = 0.0
    """The size of what the answer was computed from, where that is larger than the values."""
    lingers: bool = False
    """Whether a near-best policy may go on all but forever. A small residual then says little about the values."""


def certify(part: Part, problem: Problem, solver: Solver, attempt: Attempt, tol: float) -> Certificate:
    """From one plain backup of the model, whatever produced the values."""
    values, backup, reward_error = attempt.values, attempt.backup or problem.backup(attempt.values), part.reward_error
    size = problem.team.largest(magnitude(values))[0] + backup.residual
    stored, cancelled = problem.team.largest(reward_error.beside(size), reward_error.cancelled)
    roundoff = problem.roundoff(np.array([size])) + stored
    rise, fall = max(backup.highest, 0.0) + roundoff, max(-backup.lowest, 0.0) + roundoff
    ties = partial(break_ties, part, problem, values, backup, solver=solver)

    def over(horizon: float, widest_margin: float = math.inf) -> Certificate:
        """Where an error of d a step totals at most d * `horizon`. What is left of `tol` is the margin for ties."""
        loss = (rise + fall) * horizon
        allowed = min(loss + tol / 2, tol) if loss < tol else 2 * loss
        margin = min((allowed - loss) / horizon, widest_margin)
        choice = partial(ties, margin, max(tol, allowed - loss))
        return Certificate(max(rise, fall) * horizon, allowed, choice, cancelled / EPSILON)

    if problem.gamma < 1:
        return over(1 / (1 - problem.gamma))

    # At gamma 1 there are four arguments. Each is dearer than the last, and tried only if that falls short.
    found = [Certificate(math.inf, math.inf, partial(problem.expand_choice, backup.choice), lingers=True)]
    if not problem.is_finite(values):
        return found[0]
    is_rough = backup.residual > roundoff  # then more iterations may help more than a finer argument

    cost = min(-problem.step_rewards()[1], size or 1.0)  # 1. Every step costs, so the values bound the steps.
    if max(rise, fall) < cost / 4 and (ceiling := _ceiling(problem, cost)) < math.inf:
        found.append(over(horizon := 2 * max(magnitude(values - ceiling), cost) / cost, cost / 4))
        if found[-1].loss <= tol or (is_rough and 4 * roundoff * horizon < tol):
            return found[-1]

    cycles = problem.ordering().cycles  # 2. No state is visited twice.
    if cycles is not None and not len(cycles) and 2 * (rise + fall) * len(values) <= tol / tuning.TIE_ROOM:
        return over(len(values))

    has_choices = len(problem.rows.reward) > len(values)  # 3. All near-best policies end soon enough.
    gap = max(tol, (rise + fall) * tuning.LIKELY_HORIZON) if has_choices else math.inf
    while (horizon := _longest_run(problem, values, backup, gap + roundoff, solver)) < math.inf:
        if 2 * (rise + fall) * horizon <= gap:  # only then can the other rows not make up for their gap
            found.append(over(horizon, gap / 2))
            break
        gap = 8 * (rise + fall) * horizon

    if found[-1].loss > tol and (horizon == math.inf or not is_rough):  # 4. The error is solved for.
        found.append(Certificate(*from_both_sides(part, problem, values, partial(ties, tol=tol), tol, solver)))
    finest = min(found, key=lambda certificate: certificate.loss)
    return finest._replace(scale=cancelled / EPSILON, lingers=horizon == math.inf)


def _ceiling(problem: Problem, cost: float) -> float:
    """A K with r + cost <= K * (chance to end) on every row. No policy is worth more."""
    rows = problem.rows
    ending = rows.select(np.flatnonzero(rows.reward > -cost))
    goes_on = np.bincount(ending.per_entry(np.arange(ending.n_states)), ending.probability, ending.n_states)
    chance = 1 - goes_on - rounding_of(problem.width)
    with np.errstate(divide="ignore"):
        return float(((ending.reward + cost) / chance.clip(0)).max(initial=0.0))


def _longest_run(problem: Problem, values: Array, backup: SweepResult, gap: float, solver: Solver) -> float:
    """Bounds the expected number of steps of every policy whose rows are within `gap` of the best, or is inf."""
    steps = np.where(near_best(problem.rows, 1.0, values, backup.values, gap), 1.0, -np.inf)
    steps[problem.rows.of_states(np.flatnonzero(problem.ended).astype(Index))] = 0
    return max(largest_total(problem.paying(steps), 0.5, tuning.LONGEST_HORIZON, solver), 0.5) * 2
