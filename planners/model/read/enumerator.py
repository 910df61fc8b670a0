"""Finds the states that a transition function can reach, and numbers them."""

import math
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ...runtime.progress import Progress, progress_bar
from ..dynamics import Dynamics
from ..labels import Labels, Names, in_order
from ..transitions import GOES_ON, TERMINATES, UNFLAGGED, Transitions
from .build import BELOW_ZERO, Pairs
from .pairs import dynamics_from_rows

FORM = "(probability, next_state, reward) or (probability, next_state, reward, terminated)"
_FLAGS = {True: -1}  # a look-up, so that a reward in the flag's place is an error
_CODES = "didiiii"  # the type of each pending list, as struct and numpy call it
_NOTHING: Any = object()
_FORBIDDEN = -math.inf
_OUTCOMES_AT_ONCE = 2**13  # that are held as Python objects, and between two reports


def explore(
    transitions: Callable[[Any, Any], Iterable[Any]],
    starts: Iterable[Any],
    actions: Sequence[Any] | Callable[[Any], Iterable[Any]],
    max_states: float,
    progress: Progress,
) -> tuple[Dynamics, Labels]:
    """Breadth-first search. It never asks about a state that only endings or moves that cannot happen lead to."""
    found = _Found(starts, actions)
    # This loop is all that the search adds to the user's own function, so it keeps to local names.
    states, number, endings = found.states, found.number, found.endings
    chances, successors, rewards, row_stops, taken, state_stops, flagged = found.pending
    actions_of, menu = (actions, ()) if callable(actions) else (None, actions)
    with progress_bar(progress, task="exploring") as report:
        for state in states:
            action = outcome = _NOTHING
            try:
                if actions_of is not None:
                    taken += (menu := tuple(actions_of(state)))
                    state_stops.append(len(taken))
                for action in menu:
                    for outcome in transitions(state, action):
                        if len(outcome) == 3:
                            chance, label, reward = outcome
                            terminated = False
                        else:
                            chance, label, reward, terminated = outcome
                            flagged.append(len(chances))
                        if terminated:
                            successor: int | None = _FLAGS[terminated] * endings[label] * (chance > 0.0)
                        elif (successor := number.get(label)) is None:
                            # A bad chance is named later.
                            if (chance > 0.0 or not chance >= BELOW_ZERO) and reward != _FORBIDDEN:
                                successor = number[label] = len(states)
                                states.append(label)
                            else:
                                successor = 0  # an impossible or forbidden move, which is dropped later
                        chances.append(chance)
                        successors.append(successor)
                        rewards.append(reward)
                    row_stops.append(len(chances))
            except Exception as error:
                _locate(error, state, action, outcome)
                raise
            if len(chances) > _OUTCOMES_AT_ONCE:
                found.pack(max_states)
                report(number[state], f"{len(states):,} states found")
        found.pack(max_states)
    return found.model()


def _locate(error: Exception, state: Any, action: Any, outcome: Any) -> None:
    """Says where the user's own code has failed, or else raises an error about what it gave."""
    place = f"state {state!r:.200}" + ("" if action is _NOTHING else f", action {action!r:.200}")
    if error.__traceback__ is not None and error.__traceback__.tb_next is not None:
        error.add_note(f"This happened at {place}.")
    elif action is _NOTHING:
        raise ValueError(f"{place}: its actions must be a list ({error})") from None
    else:
        given = "" if outcome is _NOTHING else f"; the last was {outcome!r:.200}"
        raise ValueError(
            f"{place}: expected a list of {FORM}, with a hashable state and a true or false flag{given} ({error})"
        ) from None


def _as_listed(found: dict[Any, int], action: Array, state_stops: Array) -> tuple[Names, Array]:
    """The actions, in the order of a state that lists them all if no other contradicts it; and each row's number."""
    names, new_number = in_order("action", found)
    lengths = np.diff(state_stops, prepend=0)
    if not names.is_ordered and lengths.max() == len(names):
        full = action[: state_stops[lengths.argmax()]][-len(names) :]
        place = np.argsort(full).astype(np.intc)
        if np.isin(np.flatnonzero(np.diff(place[action]) <= 0) + 1, state_stops).all():
            names, new_number = Names("action", tuple(names.labels[number] for number in full)), place
    return names, action if new_number is None else new_number[action]


class _Found:
    """The states so far, and their transitions: the latest in lists, and the rest packed into arrays."""

    def __init__(self, starts: Iterable[Any], actions: Any) -> None:
        self.states = list(dict.fromkeys(starts))
        self.number = dict(zip(self.states, count()))
        self.endings: dict[Any, int] = defaultdict(count(1).__next__)  # a successor of -n is the n-th of these
        self.pending: tuple[list[Any], ...] = [], [], [], [], [], [], []  # `explore` names them
        self._menu = None if callable(actions) else actions
        self._action: dict[Any, int] = defaultdict(count().__next__)
        self._packed, self._n_packed = [bytearray() for _ in self.pending], 0

    def pack(self, max_states: float) -> None:
        if len(self.states) > max_states:
            first, last = (
                ", ".join(f"{state!r:.80}" for state in some) for some in (self.states[:3], self.states[-3:])
            )
            raise ValueError(
                f"the model has more than max_states={max_states:,} states. The first found were {first}, and the last "
                f"{last}. If a part of the state grows without end, cap it; otherwise raise max_states"
            )
        *outcomes, row_stops, taken, state_stops, flagged = self.pending
        try:
            columns = *outcomes, row_stops, list(map(self._action.__getitem__, taken)), state_stops, flagged
            pieces = [
                struct.pack(f"{len(column)}{code}", *column) for column, code in zip(columns, _CODES, strict=True)
            ]
        except (struct.error, TypeError, OverflowError):
            raise ValueError(self._first_fault()) from None
        for stops, of in ((3, 1), (5, 4), (6, 1)):  # they count from the start of the pending lists
            pieces[stops] = (np.frombuffer(pieces[stops], np.intc) + np.intc(len(self._packed[of]) // 4)).tobytes()
        self._n_packed += len(state_stops) if self._menu is None else len(row_stops) // len(self._menu)
        for packed, piece, column in zip(self._packed, pieces, self.pending, strict=True):
            packed += piece
            column.clear()

    def model(self) -> tuple[Dynamics, Labels]:
        chance, successor, reward, row_stops, action, state_stops, flagged = map(np.frombuffer, self._packed, _CODES)
        if self._menu is None and not self._action:
            raise ValueError("no state has an action, so there is nothing to plan")
        terminated = successor < 0
        last_states = list(self.endings)
        for place in np.unique(-1 - successor[terminated]).tolist():
            self.number.setdefault(last_states[place], len(self.number))
        successor[terminated] = np.array([self.number.get(label, 0) for label in last_states])[
            -1 - successor[terminated]
        ]

        states, new_state = in_order("state", self.number)
        if self._menu is None:
            actions, action = _as_listed(dict(self._action), action, state_stops)
        else:
            actions, width = in_order("action", dict(zip(self._menu, count())), is_ordered=True)[0], len(self._menu)
            action, state_stops = np.empty(0, np.intc), np.arange(width, len(row_stops) + 1, width)
        first_row = np.pad(np.append(0, state_stops), (0, len(states) - len(state_stops)), "edge")
        successor = successor if new_state is None else new_state[successor]
        flags = np.full(len(chance), UNFLAGGED, np.uint8)
        flags[flagged] = np.where(terminated[flagged], TERMINATES, GOES_ON)
        listed = Transitions(np.append(0, row_stops), chance, successor, reward, flags)
        labels = Labels(states, actions, is_open=True)
        return dynamics_from_rows(Pairs(first_row, action), listed, labels, new_state), labels

    def _first_fault(self) -> str:
        chances, _, rewards, row_stops, taken, state_stops, _ = self.pending
        for row, (begin, stop) in enumerate(pairwise([0, *row_stops])):
            if self._menu is None:
                place, action = bisect_right(state_stops, row), taken[row]
            else:
                place, action = row // len(self._menu), self._menu[row % len(self._menu)]
            try:
                hash(action), struct.pack(f"{2 * (stop - begin)}d", *chances[begin:stop], *rewards[begin:stop])
            except (struct.error, TypeError, OverflowError):
                break
        state = self.states[self._n_packed + place]
        return (
            f"state {state!r:.200}, action {action!r:.200}: an action must be hashable, and the probabilities "
            f"{chances[begin:stop]!r:.200} and rewards {rewards[begin:stop]!r:.200} must be numbers"
        )
