"""Reads values and policies for a model that is no map, through its public `states` and `actions`.

As for a world, it goes by label for results, dicts, functions and pandas objects, and by position for a bare array.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..drawing.arrows import are_ties_or_chances
from ..world.labelled import NO_ACTION, is_a_saved_plan, is_result


class Choices(NamedTuple):
    """A policy, with an entry for each action that it takes in each state, in the order of the states."""

    states: Array
    actions: Array
    weights: Array  # a probability, or 1 for a tie


def read_values(model: Any, given: Any, asked: Array) -> Array:
    """(S,) numbers, with NaN for the states that are left out. A function is called for just the `asked` states."""
    n_states = len(model.states)
    if is_result(given) and is_a_saved_plan(given):
        given = given.values
    if is_result(given):
        _check_has_one_step(given)
        entries: Any = dict(zip(_numbers_of(model, given.states), given.values.tolist(), strict=True))
    else:
        entries = _entries(model, given, asked)
    if entries is None:
        if np.shape(given) != (n_states,):
            raise ValueError(f"values must have shape ({n_states},), not {np.shape(given)}")
        return np.asarray(given, float)
    if any(np.ndim(entry) or isinstance(entry, Mapping) for entry in entries.values()):
        raise ValueError("values must be one number for each state")
    values = np.full(n_states, np.nan)
    values[list(entries)] = np.array(list(entries.values()), float)
    return values


def read_policy(model: Any, given: Any, asked: Array) -> Choices:
    """A function is called for just the `asked` states."""
    action_numbers = {label: number for number, label in enumerate(model.actions)}
    if is_result(given) and is_a_saved_plan(given):
        given = given.policy
    if is_result(given):
        return _choices_of_result(model, given, action_numbers)
    entries = _entries(model, given, asked)
    if entries is None:
        return _choices_of_array(np.asarray(given), len(model.states), len(model.actions))
    rows = np.full((len(model.states), len(model.actions)), np.nan)
    for state, entry in entries.items():
        if entry is not None:
            rows[state] = _row(entry, action_numbers)
    return _choices_of_array(rows, *rows.shape)


def _entries(model: Any, given: Any, asked: Array) -> dict[int, Any] | None:
    """From the numbers of states to what is given for them, or None for a bare array."""
    if hasattr(given, "iloc"):
        if not all(labels.is_unique for labels in given.axes):
            raise ValueError("the pandas object lists a label more than once")
        given = given.to_dict() if given.ndim == 1 else given.to_dict(orient="index")
    if isinstance(given, Mapping) and hasattr(given, "__missing__"):
        given = given.__getitem__
    if isinstance(given, Mapping):
        return dict(zip(_numbers_of(model, given), given.values(), strict=True))
    if callable(given):
        labels = model.states
        return {state: given(labels[state]) for state in asked.tolist()}
    return None


def _numbers_of(model: Any, labels: Any) -> Any:
    if labels == model.states:
        return range(len(labels))
    return [model.index(label) for label in labels]


def _check_has_one_step(result: Any) -> None:
    if np.ndim(result.values) != 1:
        raise ValueError(f"this {type(result).__name__} has values for each step; pass one step's array")


def _choices_of_result(model: Any, result: Any, action_numbers: dict[Any, int]) -> Choices:
    _check_has_one_step(result)
    field = "probabilities" if hasattr(result, "probabilities") else "policy"
    if not hasattr(result, field):
        raise ValueError(f"this {type(result).__name__} has no policy")
    own = _choices_of_array(getattr(result, field), len(result.states), len(result.actions))
    states = np.array(_numbers_of(model, result.states))[own.states]
    actions = np.array([_action_number(label, action_numbers) for label in result.actions])[own.actions]
    order = states.argsort(kind="stable")
    return Choices(states[order], actions[order], own.weights[order])


def _choices_of_array(policy: Array, n_states: int, n_actions: int) -> Choices:
    if policy.shape == (n_states,) and np.isin(policy, [NO_ACTION, *range(n_actions)]).all():
        states = np.flatnonzero(policy != NO_ACTION)
        return Choices(states, policy[states].astype(np.int64), np.ones(len(states)))
    if policy.shape == (n_states, n_actions) and policy.dtype.kind in "biuf":
        weights = np.nan_to_num(policy)
        if are_ties_or_chances(weights[weights.any(axis=1)]):
            states, actions = np.nonzero(weights > 0)
            return Choices(states, actions, weights[states, actions].astype(float))
    raise ValueError(
        f"a policy must be ({n_states},) numbers of actions from 0 to {n_actions - 1}, or ({n_states}, {n_actions}) "
        "ties or probabilities; for the actions' labels pass a dict or a function, and for action values "
        "q.argmax(axis=1)"
    )


def _row(entry: Any, action_numbers: dict[Any, int]) -> Array:
    """(A,) ties or probabilities, from an action's label, from numbers by label, or from a bare row."""
    row = np.zeros(len(action_numbers))
    if isinstance(entry, Mapping) or hasattr(entry, "iloc"):
        for label, weight in entry.items():
            row[_action_number(label, action_numbers)] = weight
    elif isinstance(entry, list | np.ndarray) and np.shape(entry) == row.shape:
        row[:] = entry
    else:
        row[_action_number(entry, action_numbers)] = 1
    return row


def _action_number(label: Any, action_numbers: dict[Any, int]) -> int:
    try:
        return action_numbers[label]
    except KeyError, TypeError:
        known = f"{list(action_numbers)!r:.200}"
        raise ValueError(f"the model has no action {label!r:.200}; its actions are {known}") from None
