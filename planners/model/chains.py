"""From a policy in any form to its table of actions, and to the Markov chain that it makes of a model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from .dynamics import Dynamics
from .mdp import MDP
from .policy import Decisions, Policy, read_policy


def as_table(mdp: MDP, policy: Policy) -> Array:
    """(S,) actions or (S, A) probabilities, all of them available, of a policy that is the same at every step."""
    decisions = _read(mdp, policy, has_steps=False)
    if decisions.n_steps is not None:
        raise ValueError(
            "this plan has a policy for each step; pass horizon=, or one step's, "
            "such as plan.policy[0] or a soft plan's probabilities[0]"
        )
    return _only_available(mdp, decisions.table())


def chain_of(mdp: MDP, policy: Policy) -> Dynamics:
    return mdp.dynamics.under(as_table(mdp, policy))


class Period(NamedTuple):
    """A run of steps in which a policy does not change."""

    table: Array
    n_steps: int


def periods_of(mdp: MDP, policy: Policy, horizon: int, backward: bool = False) -> Iterator[Period]:
    """The periods that make up the horizon: one, unless the policy has a table for each step."""
    decisions = _read(mdp, policy, has_steps=True)
    if decisions.n_steps is None:
        yield Period(_only_available(mdp, decisions.table()), horizon)
        return
    if decisions.n_steps < horizon:
        raise ValueError(f"the plan covers {decisions.n_steps:,} steps, fewer than horizon={horizon}")
    for step in reversed(range(horizon)) if backward else range(horizon):
        yield Period(_only_available(mdp, decisions.table(step)), 1)


def _read(mdp: MDP, policy: Policy, has_steps: bool) -> Decisions:
    labels = mdp.labels
    return read_policy(policy, labels.states, labels.actions, _has_no_choice(mdp.dynamics), has_steps=has_steps)


def _has_no_choice(dynamics: Dynamics) -> Array:
    """The mask of the states where all actions do the same: stay put and pay nothing."""
    marks = dynamics.ended.copy()
    marks[dynamics.stuck] = True
    return marks


def _only_available(mdp: MDP, table: Array) -> Array:
    """Where there is no choice, and in a model's own env, an unavailable action becomes the first available one."""
    dynamics = mdp.dynamics
    if dynamics.is_complete:
        return table
    is_strict = ~(_has_no_choice(dynamics) | mdp._substitutes)
    first = dynamics.first_actions()
    if table.ndim == 1:
        is_wrong = ~dynamics.offers(table)
        if (is_wrong & is_strict).any():
            state = (is_wrong & is_strict).argmax()
            raise _unavailable(mdp, state, table[state])
        return np.where(is_wrong, first, table)

    wrong = np.where(mdp.available, 0.0, table)
    faults = np.argwhere((wrong > 0) & is_strict[:, None])
    if len(faults):
        raise _unavailable(mdp, *faults[0])
    table = table - wrong
    table[np.arange(mdp.n_states), first] += wrong.sum(axis=1)
    return table


def _unavailable(mdp: MDP, state: np.integer, action: np.integer) -> ValueError:
    labels = mdp.labels
    return ValueError(
        f"the policy takes {labels.actions.name(action)} in {labels.states.name(state)}, where it is not available"
    )
