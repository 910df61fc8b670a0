"""Proves how far values, and the policy drawn from them, are from optimal. docs/mathematics.md has the proofs."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.bellman import ceiling, near_best
from ...kernels.rows import rounding_of
from ...runtime.arrays import EPSILON, Array, Index, magnitude
from .. import tuning
from ..pose import Posed
from ..rungs.attempt import Attempt
from ..solver import Solver
from .plateaus import advantages_with_error, from_both_sides, largest_total
from .ties import break_ties


class Certificate(NamedTuple):
    error: float
    """Bounds max |values - V*|."""
    loss: float
    """Bounds both that and what the policy loses against V*."""
    choice: Callable[[], Array]
    """The policy, among the model's rows. It is deferred, since its cost is wasted if the certificate falls short."""
    scale: float = 0.0
    """The size of what the answer was computed from, where that is larger than the values."""
    lingers: bool = False
    """Whether a near-best policy may go on all but forever. A small residual then says little about the values."""


def certify(posed: Posed, attempt: Attempt, tol: float, solver: Solver) -> Certificate:
    """From one plain backup of the model, whatever produced the values."""
    proof = _Proof(posed, attempt, tol, solver)
    gamma = posed.problem.gamma
    certificate = proof.over(1 / (1 - gamma)) if gamma < 1 else _undiscounted(proof)
    return certificate._replace(scale=proof.cancelled / EPSILON)


class _Proof:
    """What every argument starts from: how far one backup moves the values up and down, rounding included."""

    def __init__(self, posed: Posed, attempt: Attempt, tol: float, solver: Solver) -> None:
        problem = posed.problem
        self.posed = posed
        self.problem = problem
        self.solver = solver
        self.tol = tol
        self.values = attempt.values
        self.backup = attempt.backed_up(problem)
        self.size = problem.team.largest(magnitude(self.values)) + self.backup.residual
        reward_error = posed.model.reward_error
        self.cancelled = problem.team.largest(reward_error.cancelled)
        self.roundoff = problem.roundoff_at(self.size) + problem.team.largest(reward_error.beside(self.size))
        self.rise = max(self.backup.highest, 0.0) + self.roundoff
        self.fall = max(-self.backup.lowest, 0.0) + self.roundoff
        self.step_error = self.rise + self.fall

    def ties(self, margin: float | Array, tol: float) -> Array:
        return break_ties(self.posed, self.values, self.backup, margin, tol, self.solver)

    def over(self, horizon: float, widest_margin: float = math.inf) -> Certificate:
        """Where an error of d a step totals at most d * `horizon`. What is left of `tol` is the margin for ties."""
        tol = self.tol
        loss = self.step_error * horizon
        allowed = min(loss + tol / 2, tol) if loss < tol else 2 * loss
        margin = min((allowed - loss) / horizon, widest_margin)

        def choice() -> Array:
            if loss < tol:
                return self.ties(margin, tol)
            # That margin is the rounding of the largest value, so a state with smaller numbers takes a smaller one.
            own = np.zeros(len(self.values))
            own[: self.problem.rows.n_states] = 4 * self.problem.own_roundoffs(self.values, self.backup.choice)
            least = min(tol / 2 / horizon, margin)
            return self.ties(own.clip(least, margin), max(tol, allowed - loss))

        return Certificate(max(self.rise, self.fall) * horizon, allowed, choice)


class _Argument(NamedTuple):
    certificate: Certificate
    horizon: float  # bounds the steps of a near-best policy


def _undiscounted(proof: _Proof) -> Certificate:
    """At gamma 1 there are four arguments. Each is dearer than the last, and tried only if that falls short."""
    tol = proof.tol
    finest = Certificate(math.inf, math.inf, partial(proof.posed.expand_choice, proof.backup.choice), lingers=True)
    if not proof.problem.is_finite(proof.values):
        return finest
    is_rough = proof.backup.residual > proof.roundoff  # then more iterations may help more than a finer argument

    costly = _every_step_costs(proof)
    if costly is not None:
        finest = costly.certificate
        will_do_later = is_rough and 4 * proof.roundoff * costly.horizon < tol
        if finest.loss <= tol or will_do_later:
            return finest

    acyclic = _no_cycle(proof)
    if acyclic is not None:
        return acyclic

    prompt = _near_best_policies_end_soon(proof)
    if prompt is None:
        return _finer(finest, _error_solved_for_on_plateaus(proof))._replace(lingers=True)
    finest = _finer(finest, prompt.certificate)
    if finest.loss > tol and not is_rough:
        finest = _finer(finest, _error_solved_for(proof, prompt.horizon))
    return finest._replace(lingers=False)


def _finer(first: Certificate, second: Certificate) -> Certificate:
    return second if second.loss < first.loss else first


def _every_step_costs(proof: _Proof) -> _Argument | None:
    """The first argument: the values themselves bound the steps."""
    cost = min(-proof.problem.step_rewards().most, proof.size or 1.0)
    if not max(proof.rise, proof.fall) < cost / 4:
        return None
    most = ceiling(proof.problem.rows, cost, rounding_of(proof.problem.width))
    if most == math.inf:
        return None
    horizon = 2 * max(magnitude(proof.values - most), cost) / cost
    return _Argument(proof.over(horizon, cost / 4), horizon)


def _no_cycle(proof: _Proof) -> Certificate | None:
    """The second argument: no state is visited twice."""
    cycles = proof.problem.ordering().cycles
    if cycles is None or len(cycles):
        return None
    n_states = len(proof.values)
    if 2 * proof.step_error * n_states > proof.tol / tuning.TIE_ROOM:
        return None
    return proof.over(n_states)


def _near_best_policies_end_soon(proof: _Proof) -> _Argument | None:
    """The third argument. It gives None if a near-best policy may linger."""
    gap = math.inf
    if proof.problem.rows.has_choices:
        gap = max(proof.tol, proof.step_error * tuning.LIKELY_HORIZON)
    while True:
        horizon = _longest_run(proof, gap + proof.roundoff)
        if horizon == math.inf:
            return None
        if 2 * proof.step_error * horizon <= gap:  # only then can the other rows not make up for their gap
            return _Argument(proof.over(horizon, gap / 2), horizon)
        gap = 8 * proof.step_error * horizon


def _error_solved_for(proof: _Proof, horizon: float) -> Certificate:
    """The fourth argument, where nothing lingers and so no plateau is needed: each row pays its own advantage."""
    problem = proof.problem
    rows = problem.rows
    most = 2 * proof.step_error * horizon + proof.tol
    margin = proof.tol / 8 / horizon
    slack = max(margin, 8 * problem.rounding * most)
    gain, error = advantages_with_error(rows, proof.values, proof.posed.model.reward_error)
    may_be_taken = near_best(rows, 1.0, proof.values, proof.backup.values, margin)

    def total(pays: Array) -> float:
        pays = np.where(rows.per_row(problem.ended), 0.0, pays + error + slack)
        return largest_total(problem.paying(pays), slack, most, proof.solver)

    above = total(gain)
    below = total(np.where(may_be_taken, -gain, -np.inf))
    return Certificate(max(above, below), above + below, partial(proof.ties, margin, proof.tol))


def _error_solved_for_on_plateaus(proof: _Proof) -> Certificate:
    """The fourth argument, where a policy may linger."""
    sides = from_both_sides(proof.posed, proof.values, partial(proof.ties, tol=proof.tol), proof.tol, proof.solver)
    return Certificate(max(sides.above, sides.below), sides.above + sides.below, sides.choice)


def _longest_run(proof: _Proof, gap: float) -> float:
    """Bounds the expected number of steps of every policy whose rows are within `gap` of the best, or is inf."""
    problem = proof.problem
    is_near_best = near_best(problem.rows, 1.0, proof.values, proof.backup.values, gap)
    steps = np.where(is_near_best, 1.0, -np.inf)
    steps[problem.rows.of_states(np.flatnonzero(problem.ended).astype(Index))] = 0
    half_steps = largest_total(problem.paying(steps), 0.5, tuning.LONGEST_HORIZON, proof.solver)
    return 2 * max(half_steps, 0.5)
