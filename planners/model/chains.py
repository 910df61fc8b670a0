"""The Markov chain that a policy makes of a model."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..runtime.arrays import Array, Index
from .dynamics import Dynamics, Endings
from .labels import Names
from .mdp import MDP
from .policy import Decisions, Policy, read_policy
from .rewards import RewardError, expected_rewards


def as_table(mdp: MDP, policy: Policy) -> Array:
    """(S,) actions or (S, A) probabilities, all of them available, of a policy that is the same at every step."""
    decisions = _read(mdp, policy)
    if decisions.n_steps is not None:
        raise ValueError("this plan has a policy for each step; pass horizon=, or one step's, such as plan.policy[0]")
    return _only_available(mdp, decisions.table())


def tables_by_step(mdp: MDP, policy: Policy, horizon: int) -> Callable[[int], Array]:
    """The same for each step. It is one object at every step, unless the policy is a plan."""
    decisions = _read(mdp, policy)
    if decisions.n_steps is None:
        table = _only_available(mdp, decisions.table())
        return lambda step: table
    if decisions.n_steps < horizon:
        raise ValueError(f"the plan covers {decisions.n_steps:,} steps, fewer than horizon={horizon}")
    return lru_cache(1)(lambda step: _only_available(mdp, decisions.table(step)))


def chains_by_step(mdp: MDP, table_at: Callable[[int], Array]) -> Callable[[int], Dynamics]:
    """The chain of each step's table. It is made anew only when the table is another."""
    table, chain = None, None

    def chain_at(step: int) -> Dynamics:
        nonlocal table, chain
        if chain is None or table_at(step) is not table:
            table = table_at(step)
            chain = under(mdp, table).dynamics
        return chain

    return chain_at


def under_policy(mdp: MDP, policy: Policy) -> MDP:
    """The model with one action in each state: following the policy."""
    return under(mdp, as_table(mdp, policy))


def under(mdp: MDP, table: Array) -> MDP:
    """The same, for a policy that has been read."""
    part, rows = mdp.dynamics, mdp.dynamics.rows
    if table.ndim == 1:
        choice = as_choice(mdp, table)
        chain = rows.select(rows.chosen(choice))
        weight = rows.mask(choice)
        error = part.reward_error
    else:
        weight = _row_weights(part, table)
        reward, mixing_error = expected_rewards(weight, rows.reward, rows.first_row, rows.ends)
        chain = rows.mixed(weight, reward)
        error = _after_mixing(part.reward_error, mixing_error, mdp.n_actions)
    taken = Endings(*(column[weight[part.endings.row] > 0] for column in part.endings))
    endings = taken._replace(row=rows.owners(taken.row), probability=taken.probability * weight[taken.row])
    action = np.zeros(rows.n_states, np.uint8)
    labels = replace(mdp.labels, actions=Names("action", range(1)))
    return replace(
        mdp, dynamics=Dynamics(chain, endings, part.ended, action, 1, error, part.n_junctions), labels=labels
    )


def as_choice(mdp: MDP, actions: Array) -> Array:
    """From an available action in each state, to the place of its row among the state's own."""
    part = mdp.dynamics
    actions = part.padded(actions, 0)
    if part.is_complete:
        return actions.astype(Index)
    return (np.flatnonzero(part.action == part.rows.per_row(actions)) - part.rows.first_row[:-1]).astype(Index)


def _read(mdp: MDP, policy: Policy) -> Decisions:
    has_no_choice = mdp._ended.copy()
    has_no_choice[mdp.dynamics.stuck] = True
    return read_policy(policy, mdp.labels.states, mdp.labels.actions, has_no_choice)


def _row_weights(part: Dynamics, chances: Array) -> Array:
    weight = chances.reshape(-1)
    if not part.is_complete:
        n_real_rows = part.rows.first_row[part.n_states]
        weight = weight[part.pairs()[:n_real_rows]]
    return part.padded(weight, 1)


def _after_mixing(own: RewardError, mixing: RewardError, n_actions: int) -> RewardError:
    # Where the mean cancels, the error of each reward no longer shrinks with it.
    inherited = own.beside(np.inf) if mixing.cancelled > 0 else 0.0
    return RewardError(
        cancelled=own.cancelled + mixing.cancelled + inherited,
        on_free_steps=own.on_free_steps + mixing.on_free_steps + (inherited if mixing.on_free_steps > 0 else 0.0),
        terms=own.terms + n_actions,
        largest=max(own.largest, mixing.largest),
    )


def _only_available(mdp: MDP, table: Array) -> Array:
    """In an ended state, and in a model's own env, an unavailable action becomes the first available one."""
    part = mdp.dynamics
    if part.is_complete:
        return table
    is_strict = ~(mdp._ended | mdp._substitutes)
    is_strict[part.stuck] = False
    first = part.first_actions()
    if table.ndim == 1:
        matches = part.action == part.rows.per_row(part.padded(table, 0))
        is_wrong = ~np.logical_or.reduceat(matches, part.rows.first_row[:-1].astype(int))[: mdp.n_states]
        if (is_wrong & is_strict).any():
            state = (is_wrong & is_strict).argmax()
            raise _unavailable(mdp, state, table[state])
        return np.where(is_wrong, first, table)
    wrong = table * ~mdp.available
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
