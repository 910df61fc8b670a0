"""The rung for models in which every action leads to an afterstate."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...kernels.bellman import bellman_operator, row_values
from ...model.afterstates import Stages
from ...runtime.arrays import NOWHERE, Array, Index, numbering
from .. import tuning
from ..ordering import as_numbered
from ..pose import pose
from ..problem import Problem
from .attempt import Attempt, Budget, has_stalled
from .climbing import Tally, climb
from .krylov import krylov
from .macqueen import macqueen
from .topological import dense

_FOR_A_CHAIN = (dense, macqueen, krylov)


def afterstates(problem: Problem, start: Attempt, budget: Budget) -> Iterator[Attempt]:
    """Inexact policy iteration. A policy's chain runs from afterstate to afterstate, over just those that it uses.

    That is an ordinary chain, and often a small one, which the other rungs evaluate.
    """
    stages = problem.two_stages
    if stages is None or problem.temperature is not None:
        return
    n_states = stages.decisions.n_states
    gamma = problem.gamma**2  # the problem's discount is the root of the model's
    values = start.values[:n_states]
    tally = Tally()
    residuals: list[float] = []
    while not has_stalled(residuals, tuning.KRYLOV_ROUNDS):
        extended = stages.extended(values)
        backup = bellman_operator(stages.decisions, gamma, extended)
        means = extended[n_states:]
        yield Attempt(np.append(values, problem.gamma * means), backup.residual, tally.backups + problem.rows.n_rows)

        residuals.append(backup.residual)
        # An improvement about squares the error, so evaluating further than that is wasted.
        share = (
            tuning.AFTERSTATE_FORCING * min(backup.residual / residuals[0], 1) if stages.decisions.has_choices else 0.0
        )
        tally = Tally()
        goal = max(share * backup.residual, budget.tolerance / 2)
        values = _evaluate(stages, gamma, backup.choice, means, goal, tally)


def _evaluate(stages: Stages, gamma: float, choice: Array, means: Array, goal: float, tally: Tally) -> Array:
    """The states' values under `choice`, from a guess at each afterstate's mean, down to a residual of `goal`."""
    decisions = stages.decisions.following(choice)
    n_states = decisions.n_states
    is_used = np.zeros(len(means), bool)
    is_used[decisions.successor - Index(n_states)] = True
    used = np.flatnonzero(is_used)
    next_afterstate = np.full(n_states, NOWHERE, Index)
    next_afterstate[decisions.per_entry(np.arange(n_states))] = numbering(is_used)[
        decisions.successor - Index(n_states)
    ]

    moves = stages.afterstates.select(used)
    rewards = row_values(moves, 1.0, decisions.reward)
    chain = pose(moves.renumbered(next_afterstate).paying(rewards), gamma)
    # A new chain comes in every round, and finding an order for each would cost more than it saves.
    chain = replace(chain, ordering=partial(as_numbered, chain.rows.n_states))
    extended = np.append(np.zeros(n_states), means)
    if len(used):
        for _, attempt in climb(chain, _FOR_A_CHAIN, Attempt(means[used]), Budget(goal), tally):
            extended[n_states + used] = attempt.values
    return row_values(decisions, gamma, extended)
