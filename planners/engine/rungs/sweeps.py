"""The textbook's rung, which sweeps every state in every iteration."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from ...kernels.bellman import sweep
from ...kernels.rows import Rows
from ...runtime.arrays import Array, Index
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Budget, Original, Rung
from .window import laid_out

Sweep = Literal["ordered", "in_place", "synchronous"]
SWEEPS = get_args(Sweep)


def sweeps(
    problem: Problem, start: Attempt, budget: Budget, kind: str, evaluation_sweeps: int = 0, patience: float = math.inf
) -> Iterator[Attempt]:
    """Value iteration, or with `evaluation_sweeps`, modified policy iteration (Puterman, 1994).

    It returns when the residual has not halved in `patience` iterations, or in as many as should do for certain.
    """
    if kind != "ordered" and problem.collapse is not None and problem.rows is problem.collapse.rows:
        rung = partial(sweeps, kind=kind, evaluation_sweeps=evaluation_sweeps, patience=patience)
        yield from _uncollapsed(rung, problem, start, budget)
        return
    rows, gamma, values, rank = problem.rows, problem.gamma, start.values.copy(), None
    certain = 2 / (1 - gamma) if gamma < 1 else tuning.UNDISCOUNTED_PATIENCE + tuning.PATIENCE_PER_STATE * len(values)
    patience = min(patience, certain)
    if kind == "ordered":
        ordering = problem.ordering()
        rank = np.empty(len(values), Index)
        rank[ordering.order] = np.arange(len(values))
        rows, gamma, values = laid_out(problem, ordering.live, rank, ordering.n_live)[0], 1.0, values[ordering.order]
    choice, unused = np.empty(rows.n_states, Index), np.empty(rows.n_states, Index)
    lagging = problem.n_junctions * (kind == "synchronous")  # they take no time, so they catch up after each sweep
    longest = 1 if lagging else max(1, tuning.BATCH_ENTRIES // (len(rows.successor) + len(rows.reward) + 1))

    def run(rows: Rows, values: Array, choice: Array, limit: int, tolerance: float) -> tuple[Array, int, float]:
        new = values.copy() if kind == "synchronous" else values
        done, lowest, highest = sweep(rows, gamma, None, values, new, choice, limit, tolerance, (0, rows.n_states))
        if lagging:
            sweep(rows, gamma, None, new, new, choice, 1, 0.0, (len(new) - lagging, len(new)))
        return new if done % 2 else values, done, max(highest, -lowest, 0.0)

    iterations, low, low_at, marks = 0, math.inf, 0, list[Array]()
    while iterations - low_at <= patience:
        if not marks:  # equal batches, three at a time
            batch = 1 if budget.is_watched or evaluation_sweeps else max(1, min(iterations // 4, longest))
        tolerance = max(budget.tolerance, (roundoff := problem.roundoff(values)) / 4)
        limit = int(min(batch, budget.iterations - iterations))
        values, done, residual = run(rows, values, choice, limit, tolerance)  # V(s) <- max over a of Q(s, a)
        backups, iterations = done * len(rows.reward), iterations + done
        # The last iteration needs no evaluation, but a history must show the same sweeps in every row.
        if evaluation_sweeps and (residual > tolerance or budget.is_watched):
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


def _uncollapsed(rung: Rung, problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """The book's sweeps know nothing of end components. They can come to rest at the wrong values, and then return."""
    collapse = problem.collapse
    assert collapse is not None
    lost = None if problem.lost is None else problem.expand(problem.lost)
    original = replace(problem, rows=collapse.original, ended=problem.expand(problem.ended), lost=lost, collapse=None)
    first = Attempt(problem.expand(start.values) if start.original is None else start.original.values)
    for attempt in rung(original, first, budget):
        values, residual = collapse.collapse(attempt.values), attempt.residual
        has_settled = residual <= max(budget.tolerance, problem.roundoff(values))
        residual = max(residual, problem.backup(values).residual) if has_settled else residual
        yield attempt._replace(values=values, residual=residual, original=Original(attempt.values))
        if attempt.residual <= problem.roundoff(values):
            return


def _extrapolate(first: Array, second: Array, third: Array, roundoff: float) -> Array:
    """What is left of the geometric series that the gains of equal runs of sweeps form, at its least ratio."""
    earlier, later = second - first, third - second
    moving = abs(earlier) > max(tuning.MOVING_SHARE * abs(earlier).max(), roundoff)
    ratio = float((later[moving] / earlier[moving] - roundoff / abs(earlier[moving])).min(initial=1.0))
    return later * (ratio / (1 - ratio) if 0 < ratio < 1 else 0.0)
