"""Finds the states that a transition function can reach, and numbers them."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from ..progress import Progress, progress_bar
from .build import BELOW_ZERO
from .labels import Labels, in_order
from .pairs import part_from_rows
from .part import Part, Transitions

FORM = "(probability, next_state, reward) or (probability, next_state, reward, terminated)"
_IMPOSSIBLE, _ENDING = -1, -2  # in place of a successor's number
_ENDINGS = {True: _ENDING}  # a look-up, so that a reward in the flag's place is an error
_NOTHING: Any = object()
_OUTCOMES_AT_ONCE = 2**11  # that are held as Python objects, and between two reports


def explore(
    transitions: Callable[[Any, Any], Iterable[Any]],
    starts: Iterable[Any],
    actions: Sequence[Any] | Callable[[Any], Iterable[Any]],
    max_states: float,
    progress: Progress,
) -> tuple[Part, Labels]:
    """Breadth-first search. It never asks about a state that only endings or impossible moves lead to."""
    found = _Found(starts, () if callable(actions) else actions)
    # This loop is all that the search adds to the user's own function, so it keeps to local names.
    states, number, known, last_states = found.states, found.number, found.number.get, found.last_states
    chances, successors, rewards, taken, row_stops, state_stops = found.pending
    actions_of = actions if callable(actions) else None
    with progress_bar(progress, task="exploring") as report:
        for state in states:
            action = outcome = _NOTHING
            try:
                for action in actions if actions_of is None else actions_of(state):  # type: ignore[union-attr]
                    for outcome in transitions(state, action):
                        if len(outcome) == 3:
                            (chance, label, reward), terminated = outcome, False
                        else:
                            chance, label, reward, terminated = outcome
                        if chance <= 0.0 and chance >= BELOW_ZERO:
                            successor = _IMPOSSIBLE
                        elif terminated:
                            successor = _ENDINGS[terminated]
                            last_states.append(found.ending[label])
                        elif (successor := known(label)) is None:  # type: ignore[assignment]
                            successor = number[label] = len(states)
                            states.append(label)
                        chances.append(chance)
                        successors.append(successor)
                        rewards.append(reward)
                    taken.append(action)
                    row_stops.append(len(chances))
            except Exception as error:
                _locate(error, state, action, outcome)
                raise
            state_stops.append(len(taken))
            if len(chances) > _OUTCOMES_AT_ONCE:
                found.pack(max_states)
                report(found.n_packed, f"{len(states):,} states found")
        found.pack(max_states)
    return found.model(sort_actions=callable(actions))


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


class _Found:
    """The states so far, and their transitions: the latest in lists, and the rest packed into arrays."""

    def __init__(self, starts: Iterable[Any], actions: Sequence[Any]) -> None:
        self.states = list(dict.fromkeys(starts))
        self.number = dict(zip(self.states, count()))
        self.action: dict[Any, int] = defaultdict(count(len(actions)).__next__, zip(actions, count()))
        self.ending: dict[Any, int] = defaultdict(count().__next__)
        self.last_states: list[int] = []  # of each ending, by its number in `ending`
        self.pending: tuple[list[Any], ...] = [], [], [], [], [], []
        self.n_packed = 0
        self._packed = [bytearray() for _ in self.pending]

    def pack(self, max_states: float) -> None:
        if len(self.states) > max_states:
            first, last = (
                ", ".join(f"{state!r:.80}" for state in some) for some in (self.states[:3], self.states[-3:])
            )
            raise ValueError(
                f"the model has more than max_states={max_states:,} states. The first found were {first}, and the last "
                f"{last}. If a part of the state grows without end, cap it; otherwise raise max_states"
            )
        chances, successors, rewards, taken, row_stops, state_stops = self.pending
        try:
            columns = chances, successors, rewards, list(map(self.action.__getitem__, taken)), row_stops, state_stops
            pieces = [
                struct.pack(f"{len(column)}{code}", *column) for column, code in zip(columns, "didiii", strict=True)
            ]
        except (struct.error, TypeError, OverflowError):
            raise ValueError(self._first_fault()) from None
        pieces[4:] = (np.diff(np.frombuffer(piece, np.intc), prepend=np.intc(0)).tobytes() for piece in pieces[4:])
        self.n_packed += len(state_stops)
        for packed, piece, column in zip(self._packed, pieces, self.pending, strict=True):
            packed += piece
            column.clear()

    def model(self, sort_actions: bool) -> tuple[Part, Labels]:
        chance, successor, reward, action, n_entries, n_rows = map(np.frombuffer, self._packed, "didiii")
        if not self.action:
            raise ValueError("no state has an action, so there is nothing to plan")
        for label in self.ending:
            if self.number.setdefault(label, len(self.states)) == len(self.states):
                self.states.append(label)
        terminated = successor == _ENDING
        successor[terminated] = np.fromiter(map(self.number.get, self.ending), np.intc)[self.last_states]
        successor[successor == _IMPOSSIBLE] = 0

        states, new_state = in_order("state", self.states)
        actions, new_action = in_order("action", list(self.action), sort_actions)
        owner = np.arange(len(n_rows), dtype=np.intc).repeat(n_rows)
        if new_state is not None:
            owner, successor = new_state[owner], new_state[successor]
        first_entry, labels = np.append(0, n_entries.cumsum()), Labels(states, actions, is_open=True)
        listed = Transitions(first_entry, chance, successor, reward, terminated)
        return part_from_rows(owner, action if new_action is None else new_action[action], listed, labels), labels

    def _first_fault(self) -> str:
        chances, _, rewards, taken, row_stops, state_stops = self.pending
        for row, (action, begin, stop) in enumerate(zip(taken, [0, *row_stops], row_stops, strict=False)):
            state = self.states[self.n_packed + int(np.searchsorted(state_stops, row, side="right"))]
            try:
                hash(action), struct.pack(f"{2 * (stop - begin)}d", *chances[begin:stop], *rewards[begin:stop])
            except (struct.error, TypeError, OverflowError):
                break
        return (
            f"state {state!r:.200}, action {action!r:.200}: an action must be hashable, and the probabilities "
            f"{chances[begin:stop]!r:.200} and rewards {rewards[begin:stop]!r:.200} must be numbers"
        )
