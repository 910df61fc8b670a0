"""The rungs that sweep every state: as in the textbook, and with MacQueen's bounds."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..kernels.bellman import SweepResult, sweep
from ..model.rows import Array, Index, Rows
from . import tuning
from .attempt import Attempt, Budget
from .problem import Problem
from .window import laid_out

SWEEPS = ("ordered", "in_place", "synchronous")


def sweeps(
    problem: Problem, start: Attempt, budget: Budget, kind: str, evaluation_sweeps: int = 0, patience: float = math.inf
) -> Iterator[Attempt]:
    """Value iteration, or with `evaluation_sweeps`, modified policy iteration (Puterman, sections 6.3 and 6.5).

    It returns when the residual has not halved in `patience` iterations, or in as many as should do for certain.
    """
    rows, gamma, values, rank = problem.rows, problem.gamma, start.values.copy(), None
    certain = 2 / (1 - gamma) if gamma < 1 else tuning.UNDISCOUNTED_PATIENCE + tuning.PATIENCE_PER_STATE * len(values)
    patience = min(patience, certain)
    if kind == "ordered":
        ordering = problem.ordering()
        rank = np.empty(len(values), Index)
        rank[ordering.order] = np.arange(len(values))
        rows, gamma, values = laid_out(problem, ordering.live, rank, ordering.n_live)[0], 1.0, values[ordering.order]
    choice, unused = np.empty(rows.n_states, Index), np.empty(rows.n_states, Index)
    longest = max(1, tuning.BATCH_ENTRIES // (len(rows.successor) + len(rows.reward) + 1))

    def run(rows: Rows, values: Array, choice: Array, limit: int, tolerance: float) -> tuple[Array, int, float]:
        new = values.copy() if kind == "synchronous" else values
        done, lowest, highest = sweep(rows, gamma, None, values, new, choice, limit, tolerance, (0, rows.n_states))
        return new if done % 2 else values, done, max(highest, -lowest, 0.0)

    iterations, low, low_at, marks = 0, math.inf, 0, list[Array]()
    while iterations - low_at <= patience:
        if not marks:  # equal batches, three at a time
            batch = 1 if budget.is_watched or evaluation_sweeps else max(1, min(iterations // 4, longest))
        tolerance = max(budget.tolerance, (roundoff := problem.roundoff(values)) / 4)
        limit = int(min(batch, budget.iterations - iterations))
        values, done, residual = run(rows, values, choice, limit, tolerance)  # V(s) <- max over a of Q(s, a)
        backups, iterations = done * len(rows.reward), iterations + done
        if evaluation_sweeps and residual > tolerance:
            chain = rows.select(rows.chosen(choice))._replace(lanes=rows.lanes)
            for first in range(0, evaluation_sweeps, longest):  # V(s) <- Q(s, policy(s))
                values, made, _ = run(chain, values, unused, min(longest, evaluation_sweeps - first), 0.0)
                backups += made * rows.n_states
        yield Attempt(values.copy() if rank is None else values[rank], residual, backups, done)
        if residual <= low / 2:
            low, low_at = residual, iterations
        if kind == "ordered" and batch >= tuning.EXTRAPOLATION_SWEEPS:
            marks.append(values[: rows.n_states].copy())
            if len(marks) == 3:
                values[: rows.n_states] += _extrapolate(marks.pop(0), marks.pop(0), marks.pop(0), roundoff)


def _extrapolate(first: Array, second: Array, third: Array, roundoff: float) -> Array:
    """What is left of the geometric series that the gains of equal runs of sweeps form, at its least ratio."""
    earlier, later = second - first, third - second
    moving = abs(earlier) > max(tuning.MOVING_SHARE * abs(earlier).max(), roundoff)
    ratio = float((later[moving] / earlier[moving] - roundoff / abs(earlier[moving])).min(initial=1.0))
    return later * (ratio / (1 - ratio) if 0 < ratio < 1 else 0.0)


def macqueen(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Jacobi sweeps for models that never end and mix fast, where the error soon is the same in every state.

    After each sweep the values move to the middle of MacQueen's bounds, which removes it (Puterman, section 6.6).
    """
    if problem.gamma == 1 or problem.team.largest(problem.rows.ends.any())[0]:
        return
    values, scale, spans = start.values, problem.gamma / (1 - problem.gamma), list[float]()
    backups = 0

    def evaluate(choice: Array, values: Array, span: float) -> tuple[Array, int, bool]:
        # An improvement about squares the error, so evaluating further than that is wasted.
        share = tuning.FORCING * min(span / (spans[0] or 1), 1)
        goal, falling = max(budget.tolerance, problem.roundoff(values), share * span), [span]
        chain = replace(problem, rows=problem.chain(values, choice), temperature=None)
        while falling[-1] > goal and not _is_slow(falling):
            step = chain.backup(values)
            values, falling = _centred(step, scale), [*falling, _span(step)]
        return values, (len(falling) - 1) * len(choice), _is_slow(falling)

    while True:
        # While all values are equal, q is the reward plus a constant, and no successor need be read.
        is_level = (
            not spans and sum(problem.team.largest(values.max(initial=-np.inf), -values.min(initial=np.inf))) == 0
        )
        backup = (_myopic if is_level else Problem.backup)(problem, values)
        yield Attempt(values, backup.residual, backups + len(problem.rows.reward), backup=None if is_level else backup)
        spans.append(_span(backup))
        values, backups, is_slow = _centred(backup, scale), 0, _is_slow(spans)
        if evaluates and not is_slow:
            values, backups, is_slow = evaluate(backup.choice, values, spans[-1])
        if is_slow:
            yield Attempt(backup.values + scale * backup.lowest, backups=backups, iterations=0)  # the lower bound
            return


def _myopic(problem: Problem, values: Array) -> SweepResult:
    rows, later = problem.rows, problem.gamma * values.max(initial=-np.inf)
    rewards = replace(problem, rows=rows._replace(first_entry=np.zeros(len(rows.first_entry), Index)), afterstates=None)
    backup = rewards.backup(values - later)
    return backup._replace(values=backup.values + later)


def _span(backup: SweepResult) -> float:
    return backup.highest - backup.lowest


def _centred(backup: SweepResult, scale: float) -> Array:
    return backup.values + scale * (backup.lowest + backup.highest) / 2


def _is_slow(spans: list[float]) -> bool:
    steps = tuning.CONTRACTION_SWEEPS
    return len(spans) > steps and spans[-1] >= spans[-1 - steps] * tuning.SLOW_CONTRACTION**steps
