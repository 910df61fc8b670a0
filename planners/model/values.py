"""The one reader of values."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Array
from .dynamics import MAX_REWARD
from .labelled import ABSENT, is_result, labels_of, look_up, state_places, why_missing
from .mdp import MDP

Values = ArrayLike | Mapping[Any, float] | Callable[[Any], float] | Any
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
    except (TypeError, ValueError):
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
