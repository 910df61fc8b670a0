"""Where episodes begin."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .build import ROW_SUM_TOLERANCE, zero_if_rounding
from .labels import Names
from .rows import Array


def start_chances(states: Names, start: Any) -> Array:
    """(S,), from a state, a dict of chances, a chance for each state, or a list of equally likely states."""
    chances = np.zeros(len(states))
    if isinstance(start, Mapping):
        for state, chance in start.items():
            chances[_start_number(states, state)] = chance
    elif states.find(start) is not None or not _is_a_collection(start, states):
        chances[_start_number(states, start)] = 1
    elif _are_chances(start := start if isinstance(start, np.ndarray | range) else list(start), states):
        chances = np.array(start, np.float64)
    elif len(start):
        chances[[_start_number(states, state) for state in start]] = 1
        chances /= chances.sum()
    chances = zero_if_rounding(chances)
    if chances.shape != (len(states),) or not (chances.min() >= 0 and abs(chances.sum() - 1) <= ROW_SUM_TOLERANCE):
        raise ValueError(f"start must be a state, a list of states, or {len(states)} probabilities that add up to 1")
    return chances / chances.sum()


def _is_a_collection(start: Any, states: Names) -> bool:
    """A tuple is a label, or a position by mistake, unless it holds a chance for each state."""
    is_label = isinstance(start, str) or (isinstance(start, tuple) and not _are_chances(start, states))
    return np.iterable(start) and not is_label


def _are_chances(start: Any, states: Names) -> bool:
    """Whole numbers are states, unless there is one for each state and they are all 0 or 1."""
    if isinstance(start, range):
        return False
    if not isinstance(start, np.ndarray) and not all(isinstance(each, int | float | np.number) for each in start):
        return False
    numbers = np.asarray(start)
    if numbers.shape == (len(states),) and numbers.dtype.kind in "biuf" and abs(numbers).max() <= 1:
        if numbers.dtype.kind in "iu" and sorted(start) == [0, 1] and None not in map(states.find, (0, 1)):
            raise ValueError(
                f"start={numbers.tolist()} may list both states or give a chance for each; "
                f"pass range(2) for the first, or {(1.0 * numbers).tolist()} for the second"
            )
        return numbers.dtype.kind == "f" or numbers.sum() == 1 or len(states) > 2
    return numbers.dtype.kind == "f" and isinstance(states.labels, range)


def _start_number(states: Names, state: Any) -> int:
    try:
        return states.number(state)
    except ValueError:
        raise ValueError(f"start state {state!r:.200} is not in the model; {states}") from None
