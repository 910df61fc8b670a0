"""Reads `P[s][a]` as people write it."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ..dynamics import Dynamics
from ..labels import Labels
from ..transitions import UNFLAGGED, Transitions
from .build import Pairs, zero_if_rounding
from .enumerator import FORM, explore
from .pairs import dynamics_from_rows

_MOST_UNUSED_ACTIONS = 2**10  # numbers that a table may skip before they count as mere labels


def dynamics_from_table(table: Any, first_state: int = 0, first_action: int = 0) -> tuple[Dynamics, Labels]:
    """Numbered states keep their numbers, so any below `first_state` are filled in as endings that nothing reaches."""
    table = _as_dict(table, "P", "states")
    if not table:
        raise ValueError("P has no states")
    table = {state: _as_dict(actions, f"P[{state!r}]", "actions") for state, actions in table.items()}
    table = _as_before_json(table)
    actions = set[Any]().union(*table.values())
    for kind, keys, first in (("observation", table, first_state), ("action", actions, first_action)):
        if first > 0 and 0 in keys:
            raise ValueError(
                f"P has an entry 0, but the {kind}s start at {first}, so P may be numbered by "
                f"place or by {kind}; make it a dict with keys from {first}"
            )
    first_state = max(first_state, 0)
    has_numbers = all(
        isinstance(action, Integral) and 0 <= int(action) < len(actions) + _MOST_UNUSED_ACTIONS for action in actions
    )
    if has_numbers and all(state in table for state in range(first_state, first_state + len(table))):
        return _read_numbered(
            [table.get(state, {}) for state in range(first_state + len(table))], int(max(actions, default=0)) + 1
        )
    return _read_named(table)


def _as_dict(items: Any, name: str, kind: str) -> Mapping[Any, Any]:
    if isinstance(items, dict | Mapping):
        return items
    if items is not None and not isinstance(items, list | tuple | np.ndarray):
        raise ValueError(f"{name} must be a dict or list of {kind}, not {type(items).__name__}")
    return {number: item for number, item in enumerate(() if items is None else items) if item is not None}


def _as_before_json(table: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """JSON turns keys into text, and leaves successors as they are."""
    if any(isinstance(state, str) for state in table):
        try:
            successors = {entry[1] for rows in table.values() for row in rows.values() for entry in row or ()}
        except (TypeError, LookupError):  # the reader names the fault
            return table
        before = {json.dumps(each): each for each in successors - table.keys() if isinstance(each, int | float)}
        if all(map(_is_whole_number, table)) and not any(isinstance(each, str) for each in successors):
            before = {state: int(state) for state in table}
        table = {before.get(state, state): rows for state, rows in table.items()}
    if all(isinstance(state, Integral) for state in table) and all(
        map(_is_whole_number, set[Any]().union(*table.values()))
    ):
        return {state: {int(action): row for action, row in rows.items()} for state, rows in table.items()}
    return table


def _is_whole_number(key: Any) -> bool:
    """As JSON writes one. Any other text, such as "01", was text before too."""
    return isinstance(key, str) and re.fullmatch("0|-?[1-9][0-9]*", key) is not None


def _read_named(table: Mapping[Any, Any]) -> tuple[Dynamics, Labels]:
    def actions_of(state: Any) -> Any:
        if state not in table:
            source, action = next(
                (s, a) for s in table for a, row in table[s].items() if state in [e[1] for e in row or ()]
            )
            raise ValueError(
                f"state {source!r}, action {action!r} leads to {state!r}, and P has no state {state!r}; "
                "if the episode ends there, list it with no actions"
            )
        return table[state]

    part, labels = explore(lambda state, action: table[state][action] or (), table, actions_of, math.inf, False)
    return part, replace(labels, states=replace(labels.states, is_ordered=True), is_open=False)


def _read_numbered(states: list[Mapping[int, Any]], n_actions: int) -> tuple[Dynamics, Labels]:
    pairs = Pairs(np.cumsum([0, *map(len, states)]), np.fromiter(chain.from_iterable(states), np.int32))
    labels = Labels.numbered(len(states), n_actions)
    rows = [() if row is None else row for actions in states for row in actions.values()]
    try:
        first_entry = np.append(0, np.fromiter(map(len, rows), np.int64, len(rows)).cumsum())
        listed = Transitions(first_entry, *_columns(list(chain.from_iterable(rows))))
    except (TypeError, ValueError, OverflowError):
        raise ValueError(_first_fault(pairs, labels, rows)) from None
    return dynamics_from_rows(pairs, listed, labels), labels


def _columns(entries: list[Any]) -> tuple[Array, Array, Array, Array]:
    lengths = set(map(len, entries))
    if lengths - {3, 4}:
        raise ValueError
    padded = [(*entry, False)[:4] for entry in entries] if 3 in lengths else entries
    numbers = np.fromiter(chain.from_iterable(padded), np.float64, 4 * len(entries))
    probability, successor, reward, terminated = numbers.reshape(-1, 4).T.copy()
    whole = (successor == successor.round()) & (abs(successor) < 2**31)
    if not whole.all() or not ((terminated == 0) | (terminated == 1)).all():
        raise ValueError
    flags = terminated.astype(np.uint8)
    if 3 in lengths:
        flags[np.fromiter(map(len, entries), np.int64, len(entries)) == 3] = UNFLAGGED
    return zero_if_rounding(probability), successor.astype(np.int32), reward, flags


def _first_fault(pairs: Pairs, labels: Labels, rows: list[Any]) -> str:
    for number, row in enumerate(rows):
        place = pairs.place(number, labels)
        if not hasattr(row, "__len__") or any(isinstance(entry, Real) for entry in row):
            return f"{place}: expected a list of {FORM}, not {row!r}"
        for entry in row:
            try:
                _columns([entry])
            except (TypeError, ValueError, OverflowError):
                return f"{place}: expected {FORM} with a valid state number and a true or false flag, not {entry!r}"
    return f"P[s][a] must be a list of {FORM}"
