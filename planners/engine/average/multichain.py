"""The best gain from each state of any finite model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...kernels.search import reachable
from ...model.dynamics import Dynamics
from ...model.endings import NO_ENDINGS
from ...runtime.arrays import Array, Index
from .. import tuning
from ..driver import Driver
from ..end_components import EndComponents, collapse_end_components, end_components
from ..pose import Posed, pose
from ..proof.ties import break_ties
from ..refinement import refine
from ..rungs.attempt import Attempt
from ..rungs.ladder import LADDER
from ..solver import Solver
from ..stopping import DEFAULT_TOL, Stopping
from .gains import Gains, improve_gains


class Averages(NamedTuple):
    """Each array begins with an entry for each of the model's states."""

    gains: Array
    values: Array
    choice: Array
    error: float  # of the gains. The policy loses at most twice as much
    is_settled: bool  # whether nothing but rounding is left of that error


type Follow = Callable[[Iterator[Gains]], Gains]
"""Runs rounds for as long as the user allows, and gives the last."""


def within_reach(model: Dynamics, can_start: Array) -> tuple[Dynamics, Array]:
    """The part of the model that episodes can get to from a mask of states, and the numbers of its states."""
    is_inside = reachable(model.rows, model.padded(can_start, False))
    endings = model.endings.only(is_inside[model.rows.owners(model.endings.row)])
    is_inside[endings.state[model.ended[endings.state]]] = True
    return model.within(is_inside), np.flatnonzero(is_inside[: model.n_states])


def with_one_gain(model: Dynamics, aim: float, follow: Follow, solver: Solver) -> Averages:
    """Most models have the same gain in every state. It keeps to one discount, since more would hide a difference."""
    one_group = np.zeros(model.rows.n_states, np.int64)
    tolerance = 2 * tuning.RESIDUAL_SHARE * aim  # the error is half of the disagreement
    found = follow(improve_gains(model, one_group, tuning.PROXIMAL_DISCOUNTS[:1], tolerance, solver))
    margin = min(found.error, max(aim / 2 - found.error, 0.0))  # the bound grows by it, and so still covers the policy
    discounted = pose(model.rows, tuning.PROXIMAL_DISCOUNTS[0], model.ended)
    posed = Posed(model, 1.0, replace(discounted, gamma=1.0))
    return Averages(
        gains=found.gain[one_group],
        values=found.values,
        choice=break_ties(posed, found.values, found.backup, margin, aim, solver),
        error=found.error + margin / 2,
        is_settled=found.disagreement <= tolerance,
    )


def with_several_gains(model: Dynamics, aim: float, follow: Follow, solver: Solver) -> Averages:
    """Every episode ends, or comes to stay in an end component, and each of those has one gain.

    So the best gain is the optimal total of a model that pays only for choosing a component to stay in: its gain.
    """
    components = end_components(model.rows)
    own = _within_components(model, components, aim, follow, solver)

    collapse = collapse_end_components(model.rows, components)
    is_staying = components.internal[collapse.origin]
    pays = np.where(is_staying, own.gains[model.rows.owners(collapse.origin)], 0.0)
    ended = collapse.collapse(model.padded(model.ended, False))
    choosing = Dynamics(collapse.rows.paying(pays), NO_ENDINGS, ended, model.action[collapse.origin], model.n_actions)
    problem = pose(choosing.rows, 1.0, ended)
    driver = Driver(Posed(choosing, 1.0, problem), LADDER, Stopping(default_tol=aim / 2), solver)
    answer = driver.drive(Attempt(problem.start(0.0)))

    chosen = answer.certificate.choice()
    stays = is_staying[collapse.rows.chosen(chosen)][collapse.group]
    choice = np.where(stays, own.choice, collapse.expand_choice(chosen))
    gains = answer.attempt.values[collapse.group]
    return Averages(
        gains=gains,
        values=_relative_values(model, choice, gains, stays, own.values, solver),
        choice=choice,
        error=own.error + max(answer.certificate.error, answer.certificate.loss / 2),
        is_settled=own.is_settled and not answer.failure,
    )


def _within_components(
    model: Dynamics, components: EndComponents, aim: float, follow: Follow, solver: Solver
) -> Averages:
    """The best that an agent can do who never leaves its end component. Other states get zeros."""
    rows = model.rows
    averages = Averages(np.zeros(rows.n_states), np.zeros(rows.n_states), np.zeros(rows.n_states, Index), 0.0, True)
    internal = np.flatnonzero(components.internal)
    if not len(internal):
        return averages
    is_member = np.zeros(rows.n_states, bool)
    is_member[rows.owners(internal)] = True
    members = model.within(is_member, components.internal)
    _, group = np.unique(components.label[is_member], return_inverse=True)
    tolerance = tuning.RESIDUAL_SHARE * aim / 2  # choosing among them adds an error of its own
    found = follow(improve_gains(members, group, tuning.PROXIMAL_DISCOUNTS, tolerance, solver))

    chosen = internal[members.rows.chosen(found.backup.choice)]
    averages.gains[is_member] = found.gain[group]
    averages.values[is_member] = found.values
    averages.choice[is_member] = chosen - rows.first_row[:-1][is_member]
    return averages._replace(error=found.error, is_settled=found.disagreement <= tolerance)


def _relative_values(model: Dynamics, choice: Array, gains: Array, stays: Array, own: Array, solver: Solver) -> Array:
    """A component's `own` where the policy stays in it. Elsewhere, those plus the rewards less the gain on the way."""
    chain = model.rows.following(choice)
    on_the_way = chain.reward - model.padded(gains[: model.n_states], 0.0)
    stopped = chain.without_entries(chain.per_entry(stays)).paying(np.where(stays, own, on_the_way))
    problem = pose(stopped, 1.0, model.ended)
    tolerance = DEFAULT_TOL / tuning.LIKELY_HORIZON
    attempt = solver.settle(problem, tolerance, problem.start(0.0))
    refined = refine(problem, attempt, tolerance, solver)
    return attempt.values if refined is None else refined.values
