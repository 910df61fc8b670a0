"""Checks of the arguments that the planners share."""

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .model.part import MAX_REWARD
from .model.rows import Array
from .model.starts import start_chances

if TYPE_CHECKING:
    from .model.mdp import MDP

DEFAULT_GAMMA = 0.99


def discount(mdp: "MDP", gamma: float | None, below_one: str = "") -> float:
    """Gamma, or its default. `below_one` names a method that cannot do without a discount."""
    return checked_gamma(gamma if gamma is not None else mdp.gamma, below_one)


def checked_gamma(gamma: float | None, below_one: str = "") -> float:
    gamma = DEFAULT_GAMMA if gamma is None else gamma
    if not isinstance(gamma, Real) or not 0 <= gamma <= 1:
        raise ValueError(f"gamma must be a number from 0 to 1, not {gamma!r}")
    if below_one and gamma == 1:
        raise ValueError(f"{below_one} needs gamma below 1")
    return float(gamma)


def positive(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) <= MAX_REWARD:
        raise ValueError(f"{name} must be a number above 0 and at most {MAX_REWARD:g}, not {value!r}")
    return float(value)


def count(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def is_result(given: Any) -> bool:
    """Whether a planner or a learner made it."""
    return hasattr(given, "error_bound") or hasattr(given, "returns")


def state_values(mdp: "MDP", values: Any, name: str = "values") -> Array:
    """A fresh array with a number, or -inf, for each state. A planner's result stands for its values."""
    try:
        array = np.array(values.values if is_result(values) else values, np.float64)
    except TypeError:
        raise ValueError(f"{name} must be an array of {mdp.n_states} numbers, not a {type(values).__name__}") from None
    if array.shape != (mdp.n_states,):
        raise ValueError(f"{name} must have shape ({mdp.n_states},), not {array.shape}")
    for state in np.flatnonzero(~(abs(array) <= MAX_REWARD**2) & (array != -np.inf))[:1]:
        raise ValueError(f"{name}[{state}], of {mdp._labels.states.name(state)}, is {array[state]}")
    return array


def start_distribution(mdp: "MDP", start: Any) -> Array:
    """(S,), from `start` or by default from the model's own."""
    if start is None and mdp.initial_state_distrib is None:
        raise ValueError("the model has no start distribution of its own; pass start=, a state or (S,) chances")
    return start_chances(mdp._labels.states, mdp.initial_state_distrib if start is None else start)
