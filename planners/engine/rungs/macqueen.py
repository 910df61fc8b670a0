"""The rung for models that never end and mix fast."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...kernels.bellman import SweepResult
from ...runtime.arrays import Array, Index
from .. import tuning
from ..problem import Problem
from .attempt import Attempt, Budget


def macqueen(problem: Problem, start: Attempt, budget: Budget, evaluates: bool = True) -> Iterator[Attempt]:
    """Modified policy iteration by Jacobi sweeps, under which the error soon is the same in every state.

    After each sweep the values move to the middle of MacQueen's bounds, which removes it (see Puterman, 1994).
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
        is_level = not spans and _is_level(problem, values)
        backup = (_myopic if is_level else Problem.backup)(problem, values)
        yield Attempt(values, backup.residual, backups + len(problem.rows.reward), backup=None if is_level else backup)
        spans.append(_span(backup))
        values, backups, is_slow = _centred(backup, scale), 0, _is_slow(spans)
        if evaluates and not is_slow:
            values, backups, is_slow = evaluate(backup.choice, values, spans[-1])
        if is_slow:
            yield Attempt(backup.values + scale * backup.lowest, backups=backups, iterations=0)  # the lower bound
            return


def _is_level(problem: Problem, values: Array) -> bool:
    highest, minus_lowest = problem.team.largest(values.max(initial=-np.inf), -values.min(initial=np.inf))
    return highest == -minus_lowest


def _myopic(problem: Problem, values: Array) -> SweepResult:
    rows, later = problem.rows, problem.gamma * values[0] if len(values) else 0.0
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
