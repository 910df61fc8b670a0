"""The tie rule: among actions that tie, take those that get to the best-paying ending soonest.

This file finds the tied rows and their ways out, and `soonest.py` ranks them.
"""

from typing import NamedTuple

import numpy as np

from ...kernels.bellman import Backup, near_best, row_values
from ...kernels.rows import Rows
from ...runtime.arrays import Array
from .. import tuning
from ..end_components import Collapse
from ..pose import Posed
from ..problem import Problem
from ..solver import Solver
from ..team import ALONE
from .soonest import WaysOut, joined, rounded, soonest, soonest_by_sweeps, staying_forever


def break_ties(posed: Posed, values: Array, backup: Backup, margin: float | Array, tol: float, solver: Solver) -> Array:
    """A choice among the model's rows, each with a q no more than `margin` below the state's best.

    The margin is one number, or one for each of the problem's `values`.
    """
    endings = posed.model.endings
    if posed.collapse is None and not posed.problem.team.any(len(endings.row)):
        return backup.choice
    ways_out = WaysOut(endings.row, endings.probability, rounded(endings.reward))
    collapse = posed.collapse
    if collapse is not None and collapse.merges:
        return _with_merged_states(posed.problem, collapse, ways_out, values, backup, margin, solver)
    if collapse is None:
        return _Ties(posed.problem, posed.model.rows, ways_out, solver).choose(values, backup, margin, tol)

    # The problem has the model's own rows in another order, with staying forever as an ending.
    ways_out = joined(ways_out, staying_forever(np.flatnonzero(collapse.internal)))
    ways_out = ways_out._replace(row=collapse.renumbered_rows(ways_out.row))
    choice = _Ties(posed.problem, collapse.rows, ways_out, solver).choose(values, backup, margin, tol)
    return collapse.expand_choice(choice)


class _Ties(NamedTuple):
    """For a problem that has the model's own states."""

    problem: Problem
    rows: Rows  # the problem's, but with chances that no discount has scaled
    ways_out: WaysOut
    solver: Solver

    def choose(self, values: Array, backup: Backup, margin: float | Array, tol: float) -> Array:
        problem = self.problem
        team = problem.team
        if not team.any(self.rows.has_choices):
            return backup.choice

        is_timed = self._values_show_time(values, tol)
        is_unsure = ~is_timed & (values > -np.inf)
        is_unsure[: self.rows.n_states] &= ~problem.ended
        team.exchange(is_unsure)
        n_unsure = np.count_nonzero(is_unsure[: self.rows.n_states])
        if not team.any(n_unsure):
            return backup.choice

        least = np.where(is_unsure, backup.values - margin, np.inf)
        is_tied = near_best(problem.rows, problem.gamma, values, least, 0.0)
        if not team.any(np.count_nonzero(is_tied) > n_unsure):
            return backup.choice

        if team.size == 1 and not is_timed.any():
            choice = soonest_by_sweeps(problem, is_tied, self.ways_out, backup.choice)
            if choice is not None:
                return choice
        ways_out = self.ways_out
        if team.any(is_timed.any()):
            ways_out = joined(ways_out, self._into_timed_states(is_tied, is_timed))
        return soonest(self.rows, is_unsure, is_tied, ways_out, backup.choice, team, self.solver)

    def _values_show_time(self, values: Array, tol: float) -> Array:
        """The states whose greedy action needs no second look.

        Where every step pays the same and there is one prize, a value is a measure of the time to that prize,
        unless it is so close to that of walking forever that the tolerance hides the difference.
        """
        team = self.problem.team
        gamma = self.problem.gamma
        visible = tuning.VISIBLE_STEPS * tol
        steps = self.problem.step_rewards()
        least_step, step = team.extremes(steps.least, steps.most)
        forever = step / (1 - gamma) if gamma < 1 else -np.inf
        prizes = self.ways_out.pay[self.ways_out.pay > forever + tol]
        least_prize, prize = team.extremes(prizes.min(initial=np.inf), prizes.max(initial=-np.inf))
        are_steps_free = gamma == 1 and -step <= visible
        if least_step != step or least_prize != prize or are_steps_free:
            return np.zeros(len(values), bool)
        return values > forever + visible

    def _into_timed_states(self, is_tied: Array, is_timed: Array) -> WaysOut:
        """Getting to such a state is as good as the best prize."""
        best_pay = self.problem.team.largest(self.ways_out.pay.max(initial=-np.inf))
        tied = np.flatnonzero(is_tied)
        chance = row_values(self.rows.select(tied).paying(0.0), 1.0, is_timed.astype(float))
        return WaysOut(tied[chance > 0], chance[chance > 0], np.full(np.count_nonzero(chance), best_pay))


def _with_merged_states(
    problem: Problem,
    collapse: Collapse,
    ways_out: WaysOut,
    values: Array,
    backup: Backup,
    margin: float | Array,
    solver: Solver,
) -> Array:
    """Every move within an end component ties, and where that is worth 0, so does staying there forever."""
    rows = collapse.original
    choice = collapse.expand_choice(backup.choice)
    if not rows.has_choices:
        return choice
    group = collapse.group
    values = values[group]
    margins = np.broadcast_to(margin, collapse.rows.n_states)[group]
    is_unsure = (values > -np.inf) & ~problem.ended[group]
    if not is_unsure.any():
        return choice

    least = np.where(is_unsure, backup.values[group] - margins, np.inf)
    is_tied = near_best(rows, 1.0, values, least, 0.0)
    internal = np.flatnonzero(collapse.internal)
    owner = rows.owners(internal)
    is_tied[internal] = values[owner] > -np.inf
    resting = internal[abs(values[owner]) <= margins[owner]]
    return soonest(rows, is_unsure, is_tied, joined(ways_out, staying_forever(resting)), choice, ALONE, solver)
