"""Reads `P[s][a]` as people write it."""

from collections.abc import Mapping
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np

from .build import Part, part_from_entries, zero_if_rounding
from .rows import Array

_FORM = "(probability, next_state, reward, terminated)"


def part_from_table(table: Any, first_state: int = 0) -> Part:
    """States keep their numbers, so any below `first_state` are filled in as endings that nothing reaches."""
    states = _in_order(table, "P", "states")
    if not states:
        raise ValueError("P has no states")
    for state, actions in enumerate(states):
        if state < first_state:
            if actions is not None:
                raise ValueError(
                    f"P has a state {state}, but the observations start at {first_state}, so P may be numbered by "
                    f"place or by observation; make it a dict with keys from {first_state}"
                )
            states[state] = [[(1.0, state, 0.0, True)]]
        elif actions is None:
            raise ValueError(f"P has no state {state}; states must be numbered from 0 with no gaps")
    by_state = [_in_order(actions, f"P[{state}]", "actions") for state, actions in enumerate(states)]
    n_actions = max(1, *map(len, by_state))
    rows = [() if row is None else row for actions in by_state for row in actions + [()] * (n_actions - len(actions))]
    try:
        counts = np.fromiter(map(len, rows), np.int64, len(rows)).reshape(-1, n_actions)
        probability, successor, reward, terminated = _columns(list(chain.from_iterable(rows)))
    except (TypeError, ValueError, OverflowError):
        raise ValueError(_first_fault(rows, n_actions)) from None
    return part_from_entries((counts, probability, successor, reward, terminated), 0, len(states))


def _in_order(items: Any, name: str, kind: str) -> list[Any]:
    """The items of a list, or of a dict by number, with None for a number that is missing."""
    if isinstance(items, dict) and list(items) == list(range(len(items))):
        return list(items.values())
    if isinstance(items, list | tuple | np.ndarray):
        return list(items)
    if not isinstance(items, Mapping):
        raise ValueError(f"{name} must be a dict or list of {kind}, not {type(items).__name__}")
    numbered = {}
    for key, item in items.items():
        is_number = key.isdecimal() if isinstance(key, str) else isinstance(key, Integral)  # JSON keys are text
        if not is_number or not 0 <= int(key) < len(items) + 2**20:
            raise ValueError(f"{name} has the key {key!r}; {kind} must be numbered from 0")
        numbered[int(key)] = item
    return [numbered.get(number) for number in range(max(numbered, default=-1) + 1)]


def _columns(entries: list[Any]) -> tuple[Array, Array, Array, Array]:
    if set(map(len, entries)) - {4}:
        raise ValueError
    numbers = np.fromiter(chain.from_iterable(entries), np.float64, 4 * len(entries))
    probability, successor, reward, terminated = numbers.reshape(-1, 4).T.copy()
    whole = (successor == successor.round()) & (abs(successor) < 2**31)
    if not whole.all() or not ((terminated == 0) | (terminated == 1)).all():
        raise ValueError
    return zero_if_rounding(probability), successor.astype(np.int32), reward, terminated != 0


def _first_fault(rows: list[Any], n_actions: int) -> str:
    for number, row in enumerate(rows):
        place = f"state {number // n_actions}, action {number % n_actions}"
        if not hasattr(row, "__len__") or any(isinstance(entry, Real) for entry in row):
            return f"{place}: expected a list of {_FORM}, not {row!r}"
        for entry in row:
            try:
                _columns([entry])
            except (TypeError, ValueError, OverflowError):
                return f"{place}: expected {_FORM} with a valid state number and a true or false flag, not {entry!r}"
    return f"P[s][a] must be a list of {_FORM}"
