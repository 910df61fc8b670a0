"""The best reward per step, in groups of states that no row leaves.

Its arrays cover all the states of the model's rows. Afterstates take no time, and so earn no gain.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...kernels.bellman import Backup, row_values
from ...model.dynamics import Dynamics
from ...runtime.arrays import Array, magnitude
from .. import tuning
from ..chains import expected_visits
from ..pose import pose
from ..problem import Problem
from ..rungs.attempt import has_stalled
from ..solver import Solver


class Gains(NamedTuple):
    """Relative values h, and what Th - h says about the gain of each group."""

    values: Array
    backup: Backup
    gain: Array  # (groups,)
    error: float  # proven by Odoni's bounds, for every group
    residuals: Array  # (states,) Th - h less the gain, or 0 where the state's own rounding explains that
    disagreement: float  # the most that two states of a group differ by in Th - h, beyond their own rounding


def improve_gains(
    model: Dynamics, group: Array, discounts: Sequence[float], tolerance: float, solver: Solver
) -> Iterator[Gains]:
    """Rounds that each add the optimal values, under a slight discount, of the model that pays the residuals.

    Where a round gains little, the states mix too slowly for its discount, and the next of `discounts` takes over.
    It stops when the states of each group agree to `tolerance`, or come no closer. If an episode can end, all states
    must be one group, which is taken to gain 0.
    """
    rows = model.rows
    problem = pose(rows, 1.0, model.ended)
    can_end = bool(rows.ends.any())
    gains = _measure(model, problem, group, np.zeros(rows.n_states), can_end)
    disagreements: list[float] = []
    while True:
        below_the_best = row_values(rows, 1.0, gains.values) - rows.per_row(gains.backup.values)
        discounted = pose(rows.paying(below_the_best + rows.per_row(gains.residuals)), discounts[0], model.ended)
        values = gains.values + solver.settle(discounted, tolerance / 4).values
        if not can_end:
            values = _anchored(problem, group, values, tolerance, solver)
        gains = _measure(model, problem, group, model.stages.extended(values[: model.n_states]), can_end)
        solver.tally.backups += rows.n_rows
        yield gains

        disagreements.append(gains.disagreement)
        if gains.disagreement <= tolerance or has_stalled(disagreements, tuning.IDLE_ROUNDS):
            return
        is_slow = len(disagreements) > 1 and disagreements[-1] > disagreements[-2] * tuning.PROXIMAL_CONTRACTION
        if is_slow and len(discounts) > 1:
            discounts = discounts[1:]


def _measure(model: Dynamics, problem: Problem, group: Array, values: Array, can_end: bool) -> Gains:
    backup = problem.backup(values)
    n_stages = 2 if model.n_afterstates else 1
    states = slice(model.n_states)
    step = (backup.values - values)[states]
    noise = n_stages * problem.own_roundoffs(values, backup.choice)[states]

    # The gain lies within each state's own rounding of its step, so the states with small values tell it best.
    at_least = _highest(group, step - 2 * noise, can_end)
    at_most = -_highest(group, -step - 2 * noise, can_end)
    gain = np.zeros(1) if can_end else (at_least + at_most) / 2
    residuals = step - gain[group[states]]

    size = max(magnitude(values), magnitude(backup.values))
    roundoff = n_stages * problem.roundoff_at(size) + model.reward_error.beside(size)
    return Gains(
        values=values,
        backup=backup,
        gain=gain,
        error=magnitude(residuals) + roundoff,
        residuals=model.padded(np.where(abs(residuals) <= noise, 0.0, residuals), 0.0),
        disagreement=float((at_least - at_most).max(initial=0.0)),
    )


def _highest(group: Array, numbers: Array, with_zero: bool) -> Array:
    """For each group, the highest of the numbers, which belong to the first states."""
    highest = np.full(group.max() + 1, 0.0 if with_zero else -np.inf)
    np.maximum.at(highest, group[: len(numbers)], numbers)
    return highest


def _anchored(problem: Problem, group: Array, values: Array, tolerance: float, solver: Solver) -> Array:
    """Shifted to 0 in one state of each group. Where rounding matters, it is the busiest, whose digits count most."""
    anchored = values - values[_first_in_each(group, np.zeros(len(group)))][group]
    if problem.roundoff(anchored) <= tolerance:
        return anchored
    chain = problem.chain(anchored, problem.backup(anchored).choice)
    visits = expected_visits(chain, tuning.PROXIMAL_DISCOUNTS[0], np.ones(len(group)), solver, tuning.FORCING)
    return values - values[_first_in_each(group, visits)][group]


def _first_in_each(group: Array, score: Array) -> Array:
    """The first state of each group among those with its highest score."""
    best = np.flatnonzero(score == _highest(group, score, with_zero=False)[group])
    first = np.full(group.max() + 1, len(group))
    np.minimum.at(first, group[best], best)
    return first
