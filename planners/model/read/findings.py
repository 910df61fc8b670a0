"""Holds what a search has found in little memory, and in the end numbers it and makes a model of it."""

import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ..dynamics import Dynamics
from ..labels import Labels, Names, in_order
from ..transitions import BY_PLACE, GOES_ON, TERMINATES, UNFLAGGED, Transitions, rows_for_every_pair
from .build import dynamics_from_transitions
from .pairs import sorted_by_pair

_FLOAT = "d"  # as both struct and numpy call these types
_INT = "i"
_CANNOT_PACK = (struct.error, TypeError, OverflowError)


class _Column:
    """Numbers that grow at one end. The latest are in a list, which is quick to add to, and the rest in bytes."""

    def __init__(self, code: str) -> None:
        self.latest: list[Any] = []
        self.n_packed = 0
        self._code = code
        self._packed = bytearray()

    def pack(self, numbers: list[Any] | None = None, offset: int = 0) -> None:
        """Adds the latest to the bytes, or the `numbers` that stand for them, each plus `offset`."""
        if numbers is None:
            numbers = self.latest
        piece = struct.pack(f"{len(numbers)}{self._code}", *numbers)  # far quicker than numpy reads a list
        if offset:
            piece = (np.frombuffer(piece, self._code) + np.intc(offset)).tobytes()
        self._packed += piece

    def forget_latest(self) -> None:
        self.n_packed += len(self.latest)
        self.latest.clear()

    def array(self) -> Array:
        """A view of all that have been packed."""
        return np.frombuffer(self._packed, self._code)


class Findings:
    """The states so far, numbered as they were found, and their transitions.

    The search adds to the `latest` of each column. A place that it notes counts within another column's `latest`.
    """

    def __init__(self, starts: Iterable[Any], menu: Sequence[Any] | None) -> None:
        """`menu` has the actions of every state, or is None where each state lists its own."""
        self.states = list(dict.fromkeys(starts))
        self.number_of = dict(zip(self.states, count()))
        # A state that only endings lead to is not searched. So until the end, endings lead to -1, -2 and so on.
        self.ending_of: dict[Any, int] = defaultdict(count(-1, -1).__next__)

        self.chances = _Column(_FLOAT)
        self.successors = _Column(_INT)
        self.rewards = _Column(_FLOAT)
        self.flagged = _Column(_INT)  # the places of the transitions that have a flag
        self.row_stops = _Column(_INT)  # where each row's transitions stop

        self._menu = menu
        self.actions = _Column(_INT)  # with no menu, that of each row; the latest are labels
        self.state_stops = _Column(_INT)  # with no menu, where each state's rows stop
        self._action_number: dict[Any, int] = defaultdict(count().__next__)

    def pack(self) -> None:
        """Moves the latest of each column into its bytes, and so checks that they are numbers."""
        try:
            self.chances.pack()
            self.successors.pack()
            self.rewards.pack()
            self.actions.pack(list(map(self._action_number.__getitem__, self.actions.latest)))
        except _CANNOT_PACK:
            raise ValueError(self._first_fault()) from None
        self.flagged.pack(offset=self.chances.n_packed)
        self.row_stops.pack(offset=self.chances.n_packed)
        self.state_stops.pack(offset=self.actions.n_packed)

        by_transition = (self.chances, self.successors, self.rewards, self.flagged)
        for column in (*by_transition, self.row_stops, self.actions, self.state_stops):
            column.forget_latest()

    def model(self) -> tuple[Dynamics, Labels]:
        """The model of all that has been packed."""
        if self._menu is None and not self._action_number:
            raise ValueError("no state has an action, so there is nothing to plan")
        successor = self.successors.array()
        terminated = successor < 0
        successor[terminated] = self._number_last_states(successor[terminated])
        state_names, new_state = in_order("state", self.number_of)
        if new_state is not None:
            successor = new_state[successor]

        if self._menu is None:
            first_row = np.append(0, self.state_stops.array())
            action_names, action = _as_listed(dict(self._action_number), self.actions.array(), first_row)
        else:
            first_row = rows_for_every_pair(len(self.states), len(self._menu))
            action_names, _ = in_order("action", dict(zip(self._menu, count())), is_ordered=True)
            action = BY_PLACE

        n_unsearched = len(state_names) - len(self.states)
        given = Transitions(
            first_row=np.pad(first_row, (0, n_unsearched), "edge"),
            action=action,
            first_entry=np.append(0, self.row_stops.array()),
            successor=successor,
            probability=self.chances.array(),
            flag=self._flags(terminated),
            reward=self.rewards.array(),
        )
        labels = Labels(state_names, action_names, is_open=True)
        return dynamics_from_transitions(sorted_by_pair(given, labels, new_state), labels, idle_ends=True), labels

    def _number_last_states(self, endings: Array) -> Array:
        """From the numbers of `ending_of`, to those of the states. Any that the search has not found are added."""
        last_states = list(self.ending_of)
        places = -1 - endings
        numbers = np.zeros(len(last_states), np.intc)
        for place in np.unique(places).tolist():
            numbers[place] = self.number_of.setdefault(last_states[place], len(self.number_of))
        return numbers[places]

    def _flags(self, terminated: Array) -> Array:
        flagged = self.flagged.array()
        flags = np.full(len(terminated), UNFLAGGED, np.uint8)
        flags[flagged] = np.where(terminated[flagged], TERMINATES, GOES_ON)
        return flags

    def _first_fault(self) -> str:
        """A message about the first of the latest rows that cannot be packed."""
        for row, (begin, stop) in enumerate(pairwise([0, *self.row_stops.latest])):
            state, action = self._latest_pair(row)
            chances = self.chances.latest[begin:stop]
            rewards = self.rewards.latest[begin:stop]
            if not _can_pack(action, chances + rewards):
                break
        return (
            f"state {state!r:.200}, action {action!r:.200}: an action must be hashable, and the probabilities "
            f"{chances!r:.200} and rewards {rewards!r:.200} must be numbers"
        )

    def _latest_pair(self, row: int) -> tuple[Any, Any]:
        """The labels of the state and the action that one of the latest rows stands for."""
        if self._menu is None:
            state = self.state_stops.n_packed + bisect_right(self.state_stops.latest, row)
            return self.states[state], self.actions.latest[row]
        state, action = divmod(self.row_stops.n_packed + row, len(self._menu))
        return self.states[state], self._menu[action]


def _can_pack(action: Any, numbers: list[Any]) -> bool:
    try:
        hash(action)
        struct.pack(f"{len(numbers)}{_FLOAT}", *numbers)
    except _CANNOT_PACK:
        return False
    return True


def _as_listed(found: dict[Any, int], action: Array, first_row: Array) -> tuple[Names, Array]:
    """The actions' names in their final order, and the number in that order of each row's `action`."""
    names, new_number = in_order("action", found)
    order = None if names.is_ordered else _order_of_all(action, first_row, len(names))
    if order is not None:
        names = Names("action", tuple(names.labels[number] for number in order))
        new_number = np.argsort(order).astype(np.intc)
    return names, action if new_number is None else new_number[action]


def _order_of_all(action: Array, first_row: Array, n_actions: int) -> Array | None:
    """The actions as a state has them that lists them all. None if no state does, or another contradicts it."""
    lengths = np.diff(first_row)
    fullest = lengths.argmax()
    if lengths[fullest] != n_actions:
        return None
    order = action[first_row[fullest] : first_row[fullest + 1]]
    place = np.argsort(order).astype(np.intc)
    steps_back = np.flatnonzero(np.diff(place[action]) <= 0) + 1
    return order if np.isin(steps_back, first_row).all() else None  # only a new state may step back
