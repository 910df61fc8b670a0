"""Policies as users give them, and the Markov chains that they make of a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .model.build import ROW_SUM_TOLERANCE, Endings, Part, zero_if_rounding
from .model.mdp import MDP
from .model.rewards import RewardError, expected_rewards
from .model.rows import Array, Index

Policy = Any
"""(S,) actions, (S, A) probabilities, a dict or function from a state to either, or a planner's result."""


def policy_of(policy: Policy) -> Policy:
    """What a planner's result says to do. Anything else is a policy already."""
    if not hasattr(policy, "error_bound"):
        return policy
    if not (hasattr(policy, "probabilities") or hasattr(policy, "policy")):
        raise ValueError("an Evaluation holds values and no policy; pass greedy_policy(model, values)")
    return policy.probabilities if hasattr(policy, "probabilities") else policy.policy


def decision_at(decision: Any, state: int, n_actions: int) -> Array:
    """What a dict or a function said to do in one state, as (A,) valid probabilities."""
    return checked_table([_chances(decision, state, n_actions)], 1, n_actions, first_state=state)[0]


def _chances(decision: Any, state: int, n_actions: int) -> Any:
    """An action, a dict of chances by action, or a chance for each, as the last."""
    if decision is None:
        raise ValueError(f"the policy has no action for state {state}")
    if isinstance(decision, Mapping) and set(decision) <= set(range(n_actions)):
        return [decision.get(action, 0.0) for action in range(n_actions)]
    if np.ndim(decision) == 0:
        return np.arange(n_actions) == checked_table([decision], 1, n_actions, first_state=state)[0]
    if np.shape(decision) != (n_actions,):
        raise ValueError(
            f"in state {state} the policy must give an action or {n_actions} probabilities, not {decision}"
        )
    return decision


def checked_table(policy: Any, n_states: int, n_actions: int, first_state: int = 0) -> Array:
    """A fresh array of (S,) valid actions or (S, A) valid probabilities."""
    expected = f"a policy must be {n_states} actions, or ({n_states}, {n_actions}) probabilities"
    try:
        table = np.asarray(policy)
        numbers = table.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{expected}, or a dict or function that gives them; not {policy!r:.80}") from None
    if table.shape == (n_states,):
        valid = (numbers >= 0) & (numbers < n_actions) & (numbers == numbers.round())
        for state in np.flatnonzero(~valid)[:1]:
            raise ValueError(
                f"the policy's action in state {first_state + state} is {table[state]}; "
                f"the actions are 0 to {n_actions - 1}"
            )
        return numbers.astype(np.int64)
    if table.shape != (n_states, n_actions):
        raise ValueError(f"{expected}, not of shape {table.shape}")
    numbers = zero_if_rounding(numbers)
    totals = numbers.sum(axis=1)
    for state in np.flatnonzero(~((numbers >= 0).all(axis=1) & (abs(totals - 1) <= ROW_SUM_TOLERANCE)))[:1]:
        raise ValueError(
            f"the policy's probabilities in state {first_state + state} must be at least 0 and add up to 1, "
            f"not {numbers[state].tolist()}"
        )
    return numbers / totals[:, None]


def as_table(mdp: MDP, policy: Policy) -> Array:
    """(S,) actions or (S, A) probabilities, all of them available. Ended states need no entry in a dict."""
    if hasattr(policy, "error_bound") and np.ndim(getattr(policy, "policy", 0)) == 2:
        raise ValueError("this plan has a policy for each step; pass one of them, such as plan.policy[0]")
    policy = policy_of(policy)
    if isinstance(policy, Mapping) or callable(policy):
        first_available = mdp.available.argmax(axis=1).tolist()
        ask = policy.get if isinstance(policy, Mapping) else policy
        states = zip(range(mdp.n_states), mdp._ended.tolist(), first_available, strict=True)
        decisions = [action if ended else ask(state) for state, ended, action in states]
        policy = decisions
        if not all(isinstance(decision, int | np.integer) for decision in decisions):
            policy = [_chances(decision, state, mdp.n_actions) for state, decision in enumerate(decisions)]
    table = checked_table(policy, mdp.n_states, mdp.n_actions)
    if not mdp._part.is_complete:
        available, ended = mdp.available, mdp._ended
        table[ended] = (available.argmax(1) if table.ndim == 1 else available / available.sum(1, keepdims=True))[ended]
        taken = table[:, None] == np.arange(mdp.n_actions) if table.ndim == 1 else table > 0
        for state, action in np.argwhere(taken & ~available)[:1]:
            raise ValueError(f"the policy takes action {action} in state {state}, where it is not available")
    return table


def as_choice(mdp: MDP, actions: Array) -> Array:
    """From an available action in each state, to the place of its row among the state's own."""
    part, actions = mdp._part, mdp._part.padded(actions, 0)
    if part.is_complete:
        return actions.astype(Index)
    return (np.flatnonzero(part.action == part.rows.per_row(actions)) - part.rows.first_row[:-1]).astype(Index)


def under_policy(mdp: MDP, policy: Policy) -> MDP:
    """The model with one action in each state: following the policy."""
    part, table = mdp._part, as_table(mdp, policy)
    rows, endings, error = part.rows, part.endings, part.reward_error
    if table.ndim == 1:
        choice = as_choice(mdp, table)
        chain, weight = rows.select(rows.chosen(choice)), rows.mask(choice)
    else:
        real_rows = slice(rows.first_row[mdp.n_states])
        weight = part.padded(table.reshape(-1) if part.is_complete else table.reshape(-1)[part.pairs()[real_rows]], 1)
        reward, mixing_error = expected_rewards(weight, rows.reward, rows.first_row, rows.ends)
        chain = rows.mixed(weight, reward)
        inherited = error.beside(np.inf) * (mixing_error.cancelled > 0)  # which no longer shrinks with the mean
        error = RewardError(
            error.cancelled + mixing_error.cancelled + inherited,
            error.on_free_steps + mixing_error.on_free_steps + inherited * (mixing_error.on_free_steps > 0),
            error.terms + mdp.n_actions,
            max(error.largest, mixing_error.largest),
        )
    row, state, probability, pay = (array[weight[endings.row] > 0] for array in endings)
    endings = Endings(rows.owners(row), state, probability * weight[row], pay)
    action = np.zeros(rows.n_states, np.uint8)
    return replace(mdp, _part=Part(chain, endings, part.ended, action, 1, error, part.n_junctions))
