"""The one reader of values."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Array
from ..runtime.checks import is_number
from .dynamics import MAX_REWARD
from .labelled import ABSENT, is_pandas, is_result, labels_of, look_up, state_places, why_missing
from .mdp import MDP
from .policy import action_numbers

type Values = ArrayLike | Mapping[Any, float] | Callable[[Any], float] | Any
"""(S,) numbers, or by label: a result, a dict, a pandas Series or a function."""


def read_values(mdp: MDP, given: Values, name: str = "values") -> Array:
    """A fresh array with a number, or -inf, for each state. Labelled input may leave out the model's endings."""
    if is_result(given):
        given = _from_result(mdp, given, name)
    else:
        value_of = look_up(given, name)
        if value_of is not None:
            given = _from_look_up(mdp, value_of, name)
    try:
        values = np.array(given, np.float64)
    except TypeError, ValueError:
        raise ValueError(f"{name} must be a number for each of the {mdp.n_states} states, not {given!r:.80}") from None
    if values.shape != (mdp.n_states,):
        raise ValueError(f"{name} must have shape ({mdp.n_states},), not {values.shape}")
    is_valid = (abs(values) <= MAX_REWARD**2) | (values == -np.inf)
    if not is_valid.all():
        state = is_valid.argmin()
        raise ValueError(f"{name}[{state}], of {mdp.labels.states.name(state)}, is {values[state]}")
    return values


def _from_result(mdp: MDP, result: Any, name: str) -> Array:
    own = labels_of(result)
    states = mdp.labels.states
    if own is None or own.states == states or result.values.ndim != 1:
        return result.values
    place = state_places(own, states)
    is_missing = (place < 0) & ~mdp.dynamics.as_stated.ended
    if is_missing.any():
        raise ValueError(f"{name} has no entry for {states.name(is_missing.argmax())}{why_missing(own, states)}")
    return np.where(place < 0, 0.0, result.values[place])


def _from_look_up(mdp: MDP, value_of: Callable[[Any], Any], name: str) -> list[Any]:
    values = []
    for state, is_over in zip(mdp.states, mdp.dynamics.as_stated.ended.tolist(), strict=True):
        value = value_of(state)
        if value is ABSENT and not is_over:
            raise ValueError(
                f"{name} has no entry for state {state!r:.200}; if the others are worth 0, pass a defaultdict(float)"
            )
        values.append(0.0 if value is ABSENT else value)
    return values


def read_q(mdp: MDP, given: Any, name: str = "initial_q") -> Array:
    """A fresh array with a number for each available pair, from one number, (S, A) numbers, or a result by label.

    It is 0 where the episode is over.
    """
    dynamics = mdp.dynamics
    if is_number(given):
        q = np.full(dynamics.n_pairs, float(given))
    else:
        q = dynamics.by_pair(_q_of_result(mdp, given, name) if is_result(given) else _q_table(mdp, given, name)).copy()
    q[dynamics.stages.decisions.per_row(dynamics.ended)] = 0
    is_valid = abs(q) <= MAX_REWARD**2
    if not is_valid.all():
        pair = is_valid.argmin()
        state, action = divmod(dynamics.pairs()[pair], mdp.n_actions)
        place = f"{mdp.labels.states.name(state)}, {mdp.labels.actions.name(action)}"
        if np.isfinite(q[pair]):
            raise ValueError(f"{name} is {q[pair]:g} for {place}; it must be no larger in size than {MAX_REWARD**2:g}")
        raise ValueError(f"{name} has no finite number for {place}")
    return q


def _q_table(mdp: MDP, given: Any, name: str) -> Array:
    shape = mdp.n_states, mdp.n_actions
    expected = f"{name} must be a number, an array of shape {shape}, or a result that has q"
    if is_pandas(given):
        raise ValueError(f"{expected}; pass the frame's to_numpy(), in the order of the model's states and actions")
    try:
        table = np.asarray(given, np.float64)
    except TypeError, ValueError:
        raise ValueError(f"{expected}, not {given!r:.80}") from None
    if table.shape != shape:
        raise ValueError(f"{expected}, not of shape {table.shape}")
    return table


def _q_of_result(mdp: MDP, result: Any, name: str) -> Array:
    """(S, A), with NaN where the result lacks the state or the action."""
    if not hasattr(result, "q"):
        raise ValueError(f"{name} must be a result that has q, which a {type(result).__name__} has not")
    own = labels_of(result)
    if own is None:
        return _q_table(mdp, result.q, name)
    place = state_places(own, mdp.labels.states)
    number = action_numbers(own.actions, mdp.labels.actions)
    is_missing = (place < 0) & ~mdp.dynamics.ended
    if is_missing.any():
        states = mdp.labels.states
        raise ValueError(f"{name} has no entry for {states.name(is_missing.argmax())}{why_missing(own, states)}")
    table = np.full((mdp.n_states, mdp.n_actions), np.nan)
    table[np.ix_(place >= 0, number[number >= 0])] = result.q[np.ix_(place[place >= 0], number >= 0)]
    return table
