"""The rung for models that never end and mix fast."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...kernels.bellman import Backup
from ...runtime.arrays import Array
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Budget


def macqueen(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Modified policy iteration by Jacobi sweeps, under which the error soon is the same in every state.

    After each sweep the values move to the middle of MacQueen's bounds, which removes it (see Puterman, 1994).
    """
    if problem.gamma == 1 or problem.team.any(problem.rows.ends.any()):
        return
    n_rows = problem.rows.n_rows
    values = start.values
    if _is_level(problem, values):
        backup = _myopic_backup(problem, values)
        yield Attempt(values, backup.residual, n_rows)
    else:
        backup = problem.backup(values)
        yield Attempt(values, backup.residual, n_rows, backup=backup)

    spans = [_span(backup)]
    while True:
        values = _centred(backup, problem.gamma)
        evaluation_spans = [spans[-1]]
        if evaluates and not _is_slow(spans):
            # An improvement about squares the error, so evaluating further than that is wasted.
            share = tuning.FORCING * min(spans[-1] / (spans[0] or 1), 1)
            goal = max(budget.tolerance, problem.roundoff(values), share * spans[-1])
            values = _evaluate(problem, backup.choice, values, goal, evaluation_spans)
        backups = (len(evaluation_spans) - 1) * problem.rows.n_states
        if _is_slow(spans) or _is_slow(evaluation_spans):
            yield Attempt(_lower_bound(backup, problem.gamma), backups=backups, iterations=0)
            return

        backup = problem.backup(values)
        yield Attempt(values, backup.residual, backups + n_rows, backup=backup)
        spans.append(_span(backup))


def _evaluate(problem: Problem, choice: Array, values: Array, goal: float, spans: list[float]) -> Array:
    """Sweeps the policy until the last of `spans`, to which it adds, is down to `goal` or falls too slowly."""
    chain = replace(problem.with_rows(problem.chain(values, choice)), temperature=None)
    while spans[-1] > goal and not _is_slow(spans):
        backup = chain.backup(values)
        values = _centred(backup, problem.gamma)
        spans.append(_span(backup))
    return values


def _is_level(problem: Problem, values: Array) -> bool:
    lowest, highest = problem.team.extremes(values.min(initial=np.inf), values.max(initial=-np.inf))
    return lowest == highest


def _myopic_backup(problem: Problem, values: Array) -> Backup:
    """While all values are equal, q is the reward plus a constant, and no successor need be read."""
    later = problem.gamma * values[0] if len(values) else 0.0
    backup = problem.with_rows(problem.rows.without_moves()).backup(values - later)
    return backup._replace(values=backup.values + later)


def _span(backup: Backup) -> float:
    return backup.highest - backup.lowest


def _centred(backup: Backup, gamma: float) -> Array:
    return backup.values + gamma / (1 - gamma) * (backup.lowest + backup.highest) / 2


def _lower_bound(backup: Backup, gamma: float) -> Array:
    return backup.values + gamma / (1 - gamma) * backup.lowest


def _is_slow(spans: list[float]) -> bool:
    steps = tuning.CONTRACTION_SWEEPS
    return len(spans) > steps and spans[-1] >= spans[-1 - steps] * tuning.SLOW_CONTRACTION**steps
