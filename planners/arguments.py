"""Checks of the arguments that the planners share."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from .model.build import MAX_REWARD, ROW_SUM_TOLERANCE, zero_if_rounding
from .model.mdp import MDP
from .model.rows import Array

DEFAULT_GAMMA = 0.99


def discount(mdp: MDP, gamma: float | None, below_one: str = "") -> float:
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


def state_values(mdp: MDP, values: Any, name: str = "values") -> Array:
    """A fresh array with a number, or -inf, for each state. A planner's result stands for its values."""
    try:
        array = np.array(values.values if hasattr(values, "error_bound") else values, np.float64)
    except TypeError:
        raise ValueError(f"{name} must be an array of {mdp.n_states} numbers, not a {type(values).__name__}") from None
    if array.shape != (mdp.n_states,):
        raise ValueError(f"{name} must have shape ({mdp.n_states},), not {array.shape}")
    for state in np.flatnonzero(~(abs(array) <= MAX_REWARD**2) & (array != -np.inf))[:1]:
        raise ValueError(f"{name}[{state}] is {array[state]}")
    return array


def start_distribution(mdp: MDP, start: Any) -> Array:
    """From a state, a chance for each state, a dict of chances, or by default the env's own."""
    start = mdp.initial_state_distrib if start is None else start
    if start is None:
        raise ValueError("the model has no start distribution of its own; pass start=, a state or (S,) chances")
    start = {start: 1.0} if isinstance(start, Integral) else start
    if isinstance(start, Mapping):
        chances = np.zeros(mdp.n_states)
        for state, chance in start.items():
            if count("a start state", state) >= mdp.n_states:
                raise ValueError(f"start state {state} is out of range; the states are 0 to {mdp.n_states - 1}")
            chances[state] = chance
    else:
        chances = np.array(start, np.float64)
    chances = zero_if_rounding(chances)
    if chances.shape != (mdp.n_states,) or not (chances.min() >= 0 and abs(chances.sum() - 1) <= ROW_SUM_TOLERANCE):
        raise ValueError(f"start must be a state number, or {mdp.n_states} probabilities that add up to 1")
    return chances / chances.sum()
