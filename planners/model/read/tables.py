"""Reads `P[s][a]` as people write it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ..chances import zero_if_rounding
from ..dynamics import Dynamics
from ..labels import Labels
from ..transitions import UNFLAGGED, Transitions, run_starts
from .build import dynamics_from_transitions
from .enumerator import FORM, explore
from .json_keys import Table, as_before_json
from .pairs import sorted_by_pair

_MOST_UNUSED_ACTIONS = 2**10  # numbers that a table may skip before they count as mere labels
_MALFORMED = (TypeError, ValueError, OverflowError)


def dynamics_from_table(P: Any, first_state: int = 0, first_action: int = 0) -> tuple[Dynamics, Labels]:
    """Numbered states keep their numbers, so any below `first_state` are filled in as endings that nothing reaches."""
    table = as_before_json(_as_dicts(P))
    actions = set[Any]().union(*table.values())
    _check_first("observation", table, first_state)
    _check_first("action", actions, first_action)

    first_state = max(first_state, 0)
    states = range(first_state, first_state + len(table))
    if _are_numbers(actions) and all(state in table for state in states):
        by_number = [table.get(state, {}) for state in range(states.stop)]
        return _read_numbered(by_number, n_actions=int(max(actions, default=0)) + 1)
    return _read_named(table)


def _as_dicts(P: Any) -> Table:
    table = _as_dict(P, "P", "states")
    if not table:
        raise ValueError("P has no states")
    return {state: _as_dict(actions, f"P[{state!r}]", "actions") for state, actions in table.items()}


def _as_dict(items: Any, name: str, kind: str) -> Mapping[Any, Any]:
    if isinstance(items, dict | Mapping):  # dict comes first, since it is far quicker to test for
        return items
    if items is None:
        return {}
    if not isinstance(items, list | tuple | np.ndarray):
        raise ValueError(f"{name} must be a dict or list of {kind}, not {type(items).__name__}")
    return {number: item for number, item in enumerate(items) if item is not None}


def _check_first(kind: str, keys: Collection[Any], first: int) -> None:
    if first > 0 and 0 in keys:
        raise ValueError(
            f"P has an entry 0, but the {kind}s start at {first}, so P may be numbered by "
            f"place or by {kind}; make it a dict with keys from {first}"
        )


def _are_numbers(actions: set[Any]) -> bool:
    stop = len(actions) + _MOST_UNUSED_ACTIONS
    return all(isinstance(action, Integral) and 0 <= int(action) < stop for action in actions)


# States or actions with names


def _read_named(table: Table) -> tuple[Dynamics, Labels]:
    def transitions(state: Any, action: Any) -> Any:
        row = table[state][action]
        return row if row else ()

    def actions_of(state: Any) -> Any:
        if state not in table:
            source, action = _pair_leading_to(state, table)
            raise ValueError(
                f"state {source!r}, action {action!r} leads to {state!r}, and P has no state {state!r}; "
                "if the episode ends there, list it with no actions"
            )
        return table[state]

    dynamics, labels = explore(transitions, table, actions_of, max_states=math.inf, progress=False)
    return dynamics, replace(labels, states=replace(labels.states, is_ordered=True), is_open=False)


def _pair_leading_to(successor: Any, table: Table) -> tuple[Any, Any]:
    for state, rows in table.items():
        for action, row in rows.items():
            if row and successor in [entry[1] for entry in row]:
                return state, action
    raise LookupError(successor)


# States and actions with numbers


class _Columns(NamedTuple):
    probability: Array
    successor: Array
    reward: Array
    flag: Array


def _read_numbered(states: list[Mapping[int, Any]], n_actions: int) -> tuple[Dynamics, Labels]:
    labels = Labels.numbered(len(states), n_actions)
    rows = [() if row is None else row for actions in states for row in actions.values()]
    try:
        widths = _lengths(rows)
        columns = _columns(list(chain.from_iterable(rows)))
    except _MALFORMED:
        raise ValueError(_first_fault(states, labels)) from None
    given = Transitions(
        first_row=run_starts(_lengths(states)),
        action=np.fromiter(chain.from_iterable(states), np.int32),
        first_entry=run_starts(widths),
        successor=columns.successor,
        probability=columns.probability,
        flag=columns.flag,
        reward=columns.reward,
    )
    return dynamics_from_transitions(sorted_by_pair(given, labels), labels, idle_ends=True), labels


def _lengths(items: list[Any]) -> Array:
    return np.fromiter(map(len, items), np.int64, len(items))


def _columns(entries: list[Any]) -> _Columns:
    """It raises one of `_MALFORMED` where an entry does not have the `FORM`."""
    lengths = set(map(len, entries))
    if lengths - {3, 4}:
        raise ValueError
    some_lack_a_flag = 3 in lengths
    padded = [(*entry, False)[:4] for entry in entries] if some_lack_a_flag else entries
    numbers = np.fromiter(chain.from_iterable(padded), np.float64, 4 * len(entries))
    probability, successor, reward, terminated = numbers.reshape(-1, 4).T.copy()

    is_whole = (successor == successor.round()) & (abs(successor) < 2**31)
    is_flag = (terminated == 0) | (terminated == 1)
    if not (is_whole.all() and is_flag.all()):
        raise ValueError
    flag = terminated.astype(np.uint8)
    if some_lack_a_flag:
        flag[_lengths(entries) == 3] = UNFLAGGED
    return _Columns(zero_if_rounding(probability), successor.astype(np.int32), reward, flag)


def _first_fault(states: list[Mapping[int, Any]], labels: Labels) -> str:
    for state, rows in enumerate(states):
        for action, row in rows.items():
            fault = None if row is None else _fault_in(row)
            if fault is not None:
                return f"{labels.states.name(state)}, {labels.actions.name(int(action))}: {fault}"
    return f"P[s][a] must be a list of {FORM}"


def _fault_in(row: Any) -> str | None:
    if not hasattr(row, "__len__") or any(isinstance(entry, Real) for entry in row):
        return f"expected a list of {FORM}, not {row!r}"
    for entry in row:
        try:
            _columns([entry])
        except _MALFORMED:
            return f"expected {FORM} with a valid state number and a true or false flag, not {entry!r}"
    return None
