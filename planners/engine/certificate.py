"""Proves how far values, and the policy drawn from them, are from optimal. docs/mathematics.md has the proofs."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels.bellman import SweepResult, advantages, magnitude, near_best, row_values
from ..model.build import Part
from ..model.rows import EPSILON, Array, Index
from . import tuning
from .attempt import Attempt, Solver
from .direct import direct
from .plateaus import largest_gain, largest_total, shortfall
from .problem import Problem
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

    cost = min(-problem.step_rewards()[1], magnitude(values) or 1.0)  # the second is for where every step can end
    found = [Certificate(math.inf, math.inf, partial(problem.expand_choice, backup.choice))]
    is_rough = backup.residual > roundoff  # then more iterations help more than a finer argument
    if max(rise, fall) < cost / 4 and (ceiling := _ceiling(problem, cost)) < math.inf:
        found.append(over(horizon := 2 * max(magnitude(values - ceiling), cost) / cost, cost / 4))
        if found[-1].loss <= tol or (is_rough and 4 * roundoff * horizon < tol):
            return found[-1]

    cycles = problem.ordering().cycles
    if cycles is not None and not len(cycles) and 2 * (rise + fall) * len(values) <= tol / tuning.TIE_ROOM:
        return over(len(values))  # no state is visited twice

    has_choices = len(problem.rows.reward) > len(values)
    gap = max(tol, (rise + fall) * tuning.LIKELY_HORIZON) if has_choices else math.inf
    while (horizon := _longest_run(problem, values, backup, gap + roundoff, solver)) < math.inf:
        if 2 * (rise + fall) * horizon <= gap:  # only then can the other rows not make up for their gap
            found.append(over(horizon, gap / 2))
            break
        gap = 8 * (rise + fall) * horizon
    if found[-1].loss > tol and (horizon == math.inf or not is_rough):
        found.append(_from_both_sides(part, problem, values, partial(ties, tol=tol), tol, solver))
    return min(found, key=lambda certificate: certificate.loss)


def _ceiling(problem: Problem, cost: float) -> float:
    """A K with r + cost <= K * (chance to end) on every row. No policy is worth more."""
    rows = problem.rows
    ending = rows.select(np.flatnonzero(rows.reward > -cost))
    goes_on = np.bincount(ending.per_entry(np.arange(ending.n_states)), ending.probability, ending.n_states)
    chance = 1 - goes_on - (problem.width + 4) * EPSILON
    with np.errstate(divide="ignore"):
        return float(((ending.reward + cost) / chance.clip(0)).max(initial=0.0))


def _longest_run(problem: Problem, values: Array, backup: SweepResult, gap: float, solver: Solver) -> float:
    """Bounds the expected number of steps of every policy whose rows are within `gap` of the best, or is inf."""
    steps = np.where(near_best(problem.rows, 1.0, values, backup.values, gap), 1.0, -np.inf)
    steps[problem.rows.of_states(np.flatnonzero(problem.ended).astype(Index))] = 0
    timed = replace(problem, rows=problem.rows._replace(reward=steps), collapse=None)
    return max(largest_total(timed, 0.5, tuning.LONGEST_HORIZON, solver), 0.5) * 2


def _from_both_sides(
    part: Part, problem: Problem, values: Array, ties: Callable[[float], Array], tol: float, solver: Solver
) -> Certificate:
    """Bounds separately what any policy can gain over `values`, and what the chosen one falls short of them."""
    finite = values > -np.inf
    rows = problem.rows.restricted(row_values(problem.rows, 1.0, values) > -np.inf, finite)
    above = largest_gain(rows, values[finite], part.reward_error, tol / 2, solver)
    best = Certificate(math.inf, math.inf, partial(ties, 0.0))
    for tries, choice in enumerate(_candidates(problem, values, ties, tol, solver) if above < math.inf else ()):
        below = shortfall(part, problem, problem.expand(values), choice, max(tol / 2, above), solver)
        if above + below < best.loss:
            best = Certificate(max(above, below), above + below, choice.copy)
        if below <= max(tol / 2, above) or len(part.action) == len(choice) or (tries and below < math.inf):
            break
    return best


def _candidates(
    problem: Problem, values: Array, ties: Callable[[float], Array], tol: float, solver: Solver
) -> Iterator[Array]:
    """The tie rule's policy; then, as that may lose too much or linger too long, those that best trade the two off."""
    yield ties(tuning.TIE_MARGIN * tol)
    gain = advantages(problem.rows, 1.0, values)[0]
    for toll in tuning.TOLLS:
        step = toll * max(magnitude(values), tol)
        reward = np.where(problem.rows.per_row(problem.ended), 0.0, gain - step)
        tolled = replace(problem, rows=problem.rows._replace(reward=reward))
        (attempt,) = deque(solver(tolled, step / 4, tolled.start(0.0), [direct]), maxlen=1)
        yield problem.expand_choice(attempt.backup.choice)
