"""Policies as users give them, and the Markov chains that they make of a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .arguments import is_result
from .model.build import ROW_SUM_TOLERANCE, zero_if_rounding
from .model.labels import Labels, Names
from .model.mdp import MDP
from .model.part import Endings, Part
from .model.rewards import RewardError, expected_rewards
from .model.rows import Array, Index
from .results import Result

Policy = Array | Sequence[Any] | Mapping[Any, Any] | Callable[[Any], Any] | Result
"""(S,) action numbers, (S, A) probabilities, a planner's result, or a dict or function over the states' labels.

A dict or function gives an action's label, a dict of chances by label, or (A,) probabilities.
"""


def table_of(policy: Any) -> Any:
    """What a planner's result says to do. Anything else is a policy already."""
    if not is_result(policy):
        return policy
    if not (hasattr(policy, "probabilities") or hasattr(policy, "policy")):
        raise ValueError("an Evaluation holds values and no policy; pass greedy_policy(model, values)")
    return policy.probabilities if hasattr(policy, "probabilities") else policy.policy


def is_schedule(policy: Any, labels: Labels) -> bool:
    """Whether it is (horizon, S) actions, one row for each step."""
    table, shape = table_of(policy), (len(labels.states), len(labels.actions))
    if not (isinstance(table, np.ndarray) and table.ndim == 2 and table.dtype.kind in "iu"):
        return False
    if table is policy and table.shape == shape == shape[::-1] and table.max() <= 1:
        raise ValueError("this policy could be actions by step or probabilities; pass the plan itself, or floats")
    return table is not policy or table.shape[1] == shape[0]


def for_model(policy: Any, labels: Labels, step: int | None = None) -> Any:
    """An array, or a function of a state's label. A result of another model is read by label, if they have any."""
    table = table_of(policy) if step is None else table_of(policy)[step]
    if isinstance(table, Mapping):
        return lambda state: table[state] if state in table or hasattr(table, "__missing__") else None
    own = policy._labels if isinstance(policy, Result) else labels
    if (own.states, own.actions) == (labels.states, labels.actions) or (own.are_numbers and labels.are_numbers):
        return table
    states, actions = _counterparts(own.states, labels.states), _counterparts(labels.actions, own.actions)

    def decide(state: Any) -> Any:
        if (number := states(state)) is None:
            return None
        chances = {table[number]: 1.0} if table.ndim == 1 else dict(enumerate(table[number]))
        chosen = {own.actions.labels[action]: chance for action, chance in chances.items() if chance > 0}
        return {label if (n := actions(label)) is None else labels.actions.labels[n]: p for label, p in chosen.items()}

    return decide


def _counterparts(wanted: Names, given: Names) -> Callable[[Any], int | None]:
    """From a label of `given` to a number in `wanted`. Plain numbers stand for as many labels of another kind."""
    numbered, other = (wanted, given) if isinstance(wanted.labels, range) else (given, wanted)
    if not isinstance(numbered.labels, range) or len(wanted) != len(given) or isinstance(other.labels[0], int):
        return wanted.find
    other.check_ordered()
    return given.find


def decision_at(decision: Any, state: Any, actions: Names) -> int | Array:
    """What a dict or a function said to do in one state, as an action's number or as (A,) valid probabilities."""
    if (number := actions.find(decision)) is not None:
        return number
    if decision is None:
        raise ValueError(f"the policy has no action for state {state!r}")
    chances = decision
    if isinstance(decision, Mapping):
        if len(decision) == 1 and 1 in decision.values():
            return decision_at(next(iter(decision)), state, actions)
        chances = np.zeros(len(actions))
        for action, chance in decision.items():
            chances[decision_at(action, state, actions)] = chance
    elif not np.iterable(decision) or isinstance(decision, str) or getattr(decision, "ndim", 1) == 0:
        raise ValueError(f"the policy's action in state {state!r} is {_plain(decision)!r}; {actions}")
    elif np.shape(chances) != (len(actions),):
        raise ValueError(
            f"in state {state!r} the policy must give an action or {len(actions)} probabilities, not {decision}"
        )
    return checked_table([chances], Labels(Names("state", (state,)), actions))[0]


def _plain(number: Any) -> Any:
    return number.item() if hasattr(number, "item") else number


def checked_table(policy: Any, labels: Labels) -> Array:
    """A fresh array of (S,) valid actions or (S, A) valid probabilities."""
    states, n_states, n_actions = labels.states, len(labels.states), len(labels.actions)
    expected = f"a policy must be {n_states} actions, or ({n_states}, {n_actions}) probabilities"
    try:
        table = np.asarray(policy)
        numbers = table.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{expected}, as numbers; or a dict or function over labels; not {policy!r:.80}") from None
    if table.shape == (n_states,):
        valid = (numbers >= 0) & (numbers < n_actions) & (numbers == numbers.round())
        for state in np.flatnonzero(~valid)[:1]:
            raise ValueError(
                f"the policy's action in {states.name(state)} is {table[state]}; the actions are 0 to {n_actions - 1}"
            )
        return numbers.astype(np.int64)
    if table.shape != (n_states, n_actions):
        raise ValueError(f"{expected}, not of shape {table.shape}")
    numbers = zero_if_rounding(numbers)
    totals = numbers.sum(axis=1)
    for state in np.flatnonzero(~((numbers >= 0).all(axis=1) & (abs(totals - 1) <= ROW_SUM_TOLERANCE)))[:1]:
        raise ValueError(
            f"the policy's probabilities in {states.name(state)} must be at least 0 and add up to 1, "
            f"not {numbers[state].tolist()}"
        )
    return numbers / totals[:, None]


def as_table(mdp: MDP, policy: Policy, step: int | None = None) -> Array:
    """(S,) actions or (S, A) probabilities, all of them available. Ended states need no entry in a dict."""
    if step is None and np.ndim(getattr(policy, "policy", 0)) == 2:
        raise ValueError("this plan has a policy for each step; pass horizon=, or one step's, such as plan.policy[0]")
    labels, given = mdp._labels, for_model(policy, mdp._labels, step)
    if callable(given):
        states = zip(mdp.states, mdp._ended.tolist(), strict=True)
        given = [0 if ended else decision_at(given(state), state, labels.actions) for state, ended in states]
        if not all(isinstance(decision, int) for decision in given):
            every = np.arange(mdp.n_actions)
            given = [every == decision if isinstance(decision, int) else decision for decision in given]
    table = checked_table(given, labels)
    return table if mdp._part.is_complete else _only_available(mdp, table)


def _only_available(mdp: MDP, table: Array) -> Array:
    """In an ended state, and in a model's own env, an unavailable action becomes the first available one."""
    part, is_free = mdp._part, mdp._ended | mdp._substitutes
    first = part.first_actions()
    if table.ndim == 1:
        matches = part.action == part.rows.per_row(part.padded(table, 0))
        is_wrong = ~np.logical_or.reduceat(matches, part.rows.first_row[:-1].astype(int))[: mdp.n_states]
        faults = [(state, table[state]) for state in np.flatnonzero(is_wrong & ~is_free)[:1]]
        table[is_wrong] = first[is_wrong]
    else:
        wrong = table * ~mdp.available
        faults = list(np.argwhere((wrong > 0) & ~is_free[:, None])[:1])
        table -= wrong
        table[np.arange(mdp.n_states), first] += wrong.sum(axis=1)
    for state, action in faults:
        raise ValueError(
            f"the policy takes {mdp._labels.actions.name(action)} in {mdp._labels.states.name(state)}, "
            "where it is not available"
        )
    return table


def as_choice(mdp: MDP, actions: Array) -> Array:
    """From an available action in each state, to the place of its row among the state's own."""
    part, actions = mdp._part, mdp._part.padded(actions, 0)
    if part.is_complete:
        return actions.astype(Index)
    return (np.flatnonzero(part.action == part.rows.per_row(actions)) - part.rows.first_row[:-1]).astype(Index)


def under_policy(mdp: MDP, policy: Policy, step: int | None = None) -> MDP:
    """The model with one action in each state: following the policy."""
    part, table = mdp._part, as_table(mdp, policy, step)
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
    labels = replace(mdp._labels, actions=Names("action", range(1)))
    return replace(mdp, _part=Part(chain, endings, part.ended, action, 1, error, part.n_junctions), _labels=labels)
