"""Searches for the states that a transition function can reach."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...runtime.progress import Progress, Report, progress_bar
from ..chances import BELOW_ZERO
from ..dynamics import Dynamics
from ..labels import Labels
from .findings import Findings

FORM = "(probability, next_state, reward) or (probability, next_state, reward, terminated)"
_NOTHING: Any = object()
_FORBIDDEN = -math.inf
_TRANSITIONS_AT_ONCE = 2**13  # that are held as Python objects, and between two reports

type TransitionFunction = Callable[[Any, Any], Iterable[Any]]
type Actions = Sequence[Any] | Callable[[Any], Iterable[Any]]


def explore(
    transitions: TransitionFunction, starts: Iterable[Any], actions: Actions, max_states: float, progress: Progress
) -> tuple[Dynamics, Labels]:
    """Breadth-first search. It never asks about a state that only endings or moves that cannot happen lead to."""
    found = Findings(starts, None if callable(actions) else actions)
    with progress_bar(progress, task="exploring") as report:
        _search(found, transitions, actions, max_states, report)
    return found.model()


def _search(
    found: Findings, transitions: TransitionFunction, actions: Actions, max_states: float, report: Report
) -> None:
    """This loop is all that the search adds to the user's own function, so it keeps to local names and makes no calls.

    `_locate` counts on that too: it takes an error from any deeper frame for the user's own.
    """
    states = found.states
    number_of = found.number_of
    ending_of = found.ending_of
    chances = found.chances.latest
    successors = found.successors.latest
    rewards = found.rewards.latest
    flagged = found.flagged.latest
    row_stops = found.row_stops.latest
    actions_of = actions if callable(actions) else None
    menu = () if callable(actions) else actions
    listed_actions = found.actions.latest
    state_stops = found.state_stops.latest

    for state in states:  # the list grows as it is read
        action = given = _NOTHING
        try:
            if actions_of is not None:
                menu = tuple(actions_of(state))
                listed_actions.extend(menu)
                state_stops.append(len(listed_actions))
            for action in menu:
                for given in transitions(state, action):
                    if len(given) == 3:
                        chance, label, reward = given
                        terminated = False
                    else:
                        chance, label, reward, terminated = given
                        flagged.append(len(chances))

                    # An impossible or forbidden move leads to state 0. Later it is dropped, and a bad chance is named.
                    if not terminated:
                        successor = number_of.get(label)
                        if successor is None:
                            if BELOW_ZERO <= chance <= 0.0 or reward == _FORBIDDEN:
                                successor = 0
                            else:
                                successor = number_of[label] = len(states)
                                states.append(label)
                    elif terminated in {True}:
                        ending = ending_of[label]
                        successor = ending if chance > 0.0 else 0
                    else:  # it may be a reward in the flag's place
                        raise TypeError(f"the flag is {terminated!r:.80}")

                    chances.append(chance)
                    successors.append(successor)
                    rewards.append(reward)
                row_stops.append(len(chances))
        except Exception as error:
            _locate(error, state, action, given)
            raise
        if len(chances) > _TRANSITIONS_AT_ONCE:
            _check_count(states, max_states)
            found.pack()
            report(number_of[state], f"{len(states):,} states found")
    _check_count(states, max_states)
    found.pack()


def _check_count(states: list[Any], max_states: float) -> None:
    if len(states) > max_states:
        first = ", ".join(f"{state!r:.80}" for state in states[:3])
        last = ", ".join(f"{state!r:.80}" for state in states[-3:])
        raise ValueError(
            f"the model has more than max_states={max_states:,} states. The first found were {first}, and the last "
            f"{last}. If a part of the state grows without end, cap it; otherwise raise max_states"
        )


def _locate(error: Exception, state: Any, action: Any, given: Any) -> None:
    """Says where the user's own code has failed, or else raises an error about what it has `given`."""
    place = f"state {state!r:.200}"
    if action is not _NOTHING:
        place += f", action {action!r:.200}"
    is_from_the_user = error.__traceback__ is not None and error.__traceback__.tb_next is not None
    if is_from_the_user:
        error.add_note(f"This happened at {place}.")
        return
    if action is _NOTHING:
        raise ValueError(f"{place}: its actions must be a list ({error})") from None
    last = "" if given is _NOTHING else f"; the last was {given!r:.200}"
    raise ValueError(
        f"{place}: expected a list of {FORM}, with a hashable state and a true or false flag{last} ({error})"
    ) from None
