"""Proves how far values, and the policy drawn from them, are from optimal. docs/mathematics.md has the proofs."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.bellman import SweepResult, near_best
from ...kernels.rows import rounding_of
from ...model.dynamics import Dynamics
from ...runtime.arrays import EPSILON, Array, Index, magnitude
from .. import tuning
from ..problem import Problem
from ..rungs.attempt import Attempt, Solver
from .plateaus import advantages_with_error, from_both_sides, largest_total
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


def certify(part: Dynamics, problem: Problem, solver: Solver, attempt: Attempt, tol: float) -> Certificate:
    """From one plain backup of the model, whatever produced the values."""
    proof = _Proof(part, problem, solver, attempt, tol)
    certificate = proof.over(1 / (1 - problem.gamma)) if problem.gamma < 1 else _undiscounted(proof)
    return certificate._replace(scale=proof.cancelled / EPSILON)


class _Proof:
    """What every argument starts from: how far one backup moves the values up and down, rounding included."""

    def __init__(self, part: Dynamics, problem: Problem, solver: Solver, attempt: Attempt, tol: float) -> None:
        self.part, self.problem, self.solver, self.tol = part, problem, solver, tol
        self.values = attempt.values
        self.backup = attempt.backup or problem.backup(attempt.values)
        self.size = problem.team.largest(magnitude(self.values))[0] + self.backup.residual
        stored, self.cancelled = problem.team.largest(part.reward_error.beside(self.size), part.reward_error.cancelled)
        self.roundoff = problem.roundoff(np.array([self.size])) + stored
        self.rise = max(self.backup.highest, 0.0) + self.roundoff
        self.fall = max(-self.backup.lowest, 0.0) + self.roundoff

    def ties(self, margin: float | Array, tol: float) -> Array:
        return break_ties(self.part, self.problem, self.values, self.backup, margin, tol, self.solver)

    def over(self, horizon: float, widest_margin: float = math.inf) -> Certificate:
        """Where an error of d a step totals at most d * `horizon`. What is left of `tol` is the margin for ties."""
        tol = self.tol
        loss = (self.rise + self.fall) * horizon
        allowed = min(loss + tol / 2, tol) if loss < tol else 2 * loss
        margin = min((allowed - loss) / horizon, widest_margin)

        def choice() -> Array:
            if loss < tol:
                return self.ties(margin, tol)
            # That margin is the rounding of the largest value, so a state with smaller numbers takes a smaller one.
            own = np.zeros(len(self.values))
            own[: self.problem.rows.n_states] = 4 * self.problem.own_roundoffs(self.values, self.backup.choice)
            return self.ties(own.clip(min(tol / 2 / horizon, margin), margin), max(tol, allowed - loss))

        return Certificate(max(self.rise, self.fall) * horizon, allowed, choice)


def _undiscounted(proof: _Proof) -> Certificate:
    """At gamma 1 there are four arguments. Each is dearer than the last, and tried only if that falls short."""
    problem, tol = proof.problem, proof.tol
    finest = Certificate(math.inf, math.inf, partial(problem.expand_choice, proof.backup.choice), lingers=True)
    if not problem.is_finite(proof.values):
        return finest
    is_rough = proof.backup.residual > proof.roundoff  # then more iterations may help more than a finer argument

    if (costly := _every_step_costs(proof)) is not None:
        finest, horizon = costly
        if finest.loss <= tol or (is_rough and 4 * proof.roundoff * horizon < tol):
            return finest
    if (acyclic := _no_cycle(proof)) is not None:
        return acyclic
    prompt, horizon = _near_best_policies_end_soon(proof)
    finest = _finer(finest, prompt)
    if finest.loss > tol and horizon < math.inf and not is_rough:
        finest = _finer(finest, _error_solved_for(proof, horizon))
    elif finest.loss > tol and horizon == math.inf:
        ties = partial(proof.ties, tol=tol)
        finest = _finer(
            finest, Certificate(*from_both_sides(proof.part, problem, proof.values, ties, tol, proof.solver))
        )
    return finest._replace(lingers=horizon == math.inf)


def _finer(first: Certificate, second: Certificate | None) -> Certificate:
    return second if second is not None and second.loss < first.loss else first


def _every_step_costs(proof: _Proof) -> tuple[Certificate, float] | None:
    """The first argument, and its horizon: the values themselves bound the steps."""
    cost = min(-proof.problem.step_rewards()[1], proof.size or 1.0)
    if not max(proof.rise, proof.fall) < cost / 4:
        return None
    ceiling = _ceiling(proof.problem, cost)
    if ceiling == math.inf:
        return None
    horizon = 2 * max(magnitude(proof.values - ceiling), cost) / cost
    return proof.over(horizon, cost / 4), horizon


def _no_cycle(proof: _Proof) -> Certificate | None:
    """The second argument: no state is visited twice."""
    cycles, n_states = proof.problem.ordering().cycles, len(proof.values)
    if cycles is None or len(cycles) or 2 * (proof.rise + proof.fall) * n_states > proof.tol / tuning.TIE_ROOM:
        return None
    return proof.over(n_states)


def _near_best_policies_end_soon(proof: _Proof) -> tuple[Certificate | None, float]:
    """The third argument, and its horizon, which is inf if a near-best policy may linger."""
    problem, step_error = proof.problem, proof.rise + proof.fall
    has_choices = len(problem.rows.reward) > len(proof.values)
    gap = max(proof.tol, step_error * tuning.LIKELY_HORIZON) if has_choices else math.inf
    while (horizon := _longest_run(problem, proof.values, proof.backup, gap + proof.roundoff, proof.solver)) < math.inf:
        if 2 * step_error * horizon <= gap:  # only then can the other rows not make up for their gap
            return proof.over(horizon, gap / 2), horizon
        gap = 8 * step_error * horizon
    return None, math.inf


def _error_solved_for(proof: _Proof, horizon: float) -> Certificate:
    """The fourth argument, where nothing lingers and so no plateau is needed: each row pays its own advantage."""
    problem, rows = proof.problem, proof.problem.rows
    most = 2 * (proof.rise + proof.fall) * horizon + proof.tol
    margin = proof.tol / 8 / horizon
    slack = max(margin, 8 * problem.rounding * most)
    gain, error = advantages_with_error(rows, proof.values, proof.part.reward_error)
    may_be_taken = near_best(rows, 1.0, proof.values, proof.backup.values, margin)

    def total(pays: Array) -> float:
        pays = np.where(rows.per_row(problem.ended), 0.0, pays + error + slack)
        return largest_total(problem.paying(pays), slack, most, proof.solver)

    above = total(gain)
    below = total(np.where(may_be_taken, -gain, -np.inf))
    return Certificate(max(above, below), above + below, partial(proof.ties, margin, proof.tol))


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
