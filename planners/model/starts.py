"""The one reader of where episodes begin."""

from collections.abc import Hashable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import Array
from .chances import ROW_SUM_TOLERANCE, zero_if_rounding
from .labelled import is_pandas, without_pandas
from .labels import Names


class Starts(NamedTuple):
    """The states that can start, in rising order, and their chances."""

    states: Array
    chances: Array

    def distribution(self, n_states: int) -> Array:
        """(S,): the chance of each state."""
        chances = np.zeros(n_states)
        chances[self.states] = self.chances
        return chances


def read_starts(states: Names, start: Any) -> Starts:
    """From a state, a list of equally likely states, chances by label, or a chance for each state."""
    start = without_pandas(start, "start")
    if isinstance(start, Mapping):
        return _by_label(states, start)
    if _is_one_state(start, states):
        label = states.labels[_start_number(states, start)]
        return _by_label(states, {label: 1.0})
    listed = start if isinstance(start, np.ndarray | range) else list(start)
    if _are_chances(listed, states):
        if _are_all_states(listed, states):
            raise _two_readings(listed, states)
        return starts_from_chances(np.array(listed, np.float64), len(states))
    numbers = np.unique([_start_number(states, state) for state in listed]).astype(np.int64)
    return _checked(numbers, np.full(len(numbers), 1 / max(len(numbers), 1)), len(states))


def chances_by_label(start: Any) -> Mapping[Any, Any]:
    """The starts of a model whose states are yet to be found: from a state, a list of them, or chances by label."""
    start = without_pandas(start, "start")
    is_one_state = isinstance(start, Hashable) and not isinstance(start, range) and not hasattr(start, "__next__")
    if is_one_state:
        return {start: 1.0}
    if isinstance(start, Mapping) and start:
        return start
    try:
        states = dict.fromkeys(start)
    except TypeError:
        states = {}
    may_be_chances = isinstance(start, np.ndarray) and start.dtype.kind == "f"
    if not states or may_be_chances:
        raise ValueError(f"start must be a hashable state, a list of them or a dict of chances, not {start!r:.200}")
    return dict.fromkeys(states, 1 / len(states))


def read_targets(states: Names, targets: Any) -> Array:
    """The (S,) mask of a state, of a list of states, or a mask as it is."""
    if isinstance(targets, np.ndarray) and targets.dtype == bool:
        if targets.shape != (len(states),):
            raise ValueError(f"a mask of targets must have shape ({len(states)},), not {targets.shape}")
        return targets
    if isinstance(targets, Mapping) or is_pandas(targets):
        raise ValueError("targets must be a state, a list of states or a numpy mask; pass a list of the labels")
    is_one = states.find(targets) is not None or isinstance(targets, str | tuple) or not np.iterable(targets)
    if is_one:
        targets = [targets]
    is_target = np.zeros(len(states), bool)
    for state in targets:
        if isinstance(state, bool) and isinstance(states.labels, range):
            raise ValueError("targets holds True or False, which may be a mask or states 1 and 0; pass a numpy mask")
        is_target[states.number(state)] = True
    return is_target


def starts_from_chances(chances: Array, n_states: int) -> Starts:
    """From an array that is known to hold a chance for each state."""
    if chances.shape != (n_states,):
        raise _bad_start(n_states)
    numbers = np.flatnonzero(chances != 0)  # numpy searches a mask faster than it does floats
    return _checked(numbers, chances[numbers], n_states)


def _by_label(states: Names, start: Mapping[Any, Any]) -> Starts:
    numbers = np.array([_start_number(states, state) for state in start], np.int64)
    try:
        chances = np.array(list(start.values()), np.float64).reshape(len(numbers))
    except TypeError, ValueError:
        raise _bad_start(len(states)) from None
    order = np.argsort(numbers)
    return _checked(numbers[order], chances[order], len(states))


def _checked(numbers: Array, chances: Array, n_states: int) -> Starts:
    chances = zero_if_rounding(chances)
    if not ((chances >= 0).all() and abs(chances.sum() - 1) <= ROW_SUM_TOLERANCE):
        raise _bad_start(n_states)
    can_start = chances > 0
    return Starts(numbers[can_start], chances[can_start] / chances.sum())


def _is_one_state(start: Any, states: Names) -> bool:
    """A tuple is a label, or a position by mistake, unless it holds a chance for each state."""
    if states.find(start) is not None or isinstance(start, str) or not np.iterable(start):
        return True
    return isinstance(start, tuple) and not _are_chances(start, states)


def _are_chances(start: Any, states: Names) -> bool:
    """Whether the list reads as a chance for each state. No fraction is the label of a numbered state."""
    if isinstance(start, range):
        return False
    if not isinstance(start, np.ndarray) and not all(isinstance(each, Real | np.bool_) for each in start):
        return False
    numbers = np.asarray(start)
    if numbers.dtype.kind == "f" and isinstance(states.labels, range):
        return True
    if numbers.shape != (len(states),) or numbers.dtype.kind not in "biuf":
        return False
    if abs(numbers.sum() - 1) <= ROW_SUM_TOLERANCE and numbers.min() >= 0:
        return True
    are_small = bool(abs(numbers).max() <= 1)
    return are_small and not _are_all_states(start, states)  # bad chances, which get their own error


def _are_all_states(start: Any, states: Names) -> bool:
    """Whether a list as long as the states names each once, in the label's own type: 1.0 is not the state 1."""
    if len(states) < 2:
        return False
    seen = set()
    is_numbered = isinstance(states.labels, range)  # where False and True stand for 0 and 1
    for each in start:
        number = states.find(each)
        if number is None or number in seen:
            return False
        has_the_type = _kind(each) == _kind(states.labels[number]) or (is_numbered and _kind(each) is bool)
        if not has_the_type:
            return False
        seen.add(number)
    return True


def _kind(number: Any) -> type:
    if isinstance(number, bool | np.bool_):
        return bool
    return int if isinstance(number, Integral) else float


def _two_readings(start: Any, states: Names) -> ValueError:
    given = np.asarray(start).tolist()
    as_states = dict.fromkeys(given, 1 / len(given))
    as_chances = dict(zip(states.labels, map(float, given), strict=True))
    return ValueError(
        f"start={given!r:.200} may list the states or give a chance for each; "
        f"pass {as_states!r:.200} for the first, or {as_chances!r:.200} for the second"
    )


def _bad_start(n_states: int) -> ValueError:
    return ValueError(f"start must be a state, a list of states, or {n_states} probabilities that add up to 1")


def _start_number(states: Names, state: Any) -> int:
    try:
        return states.number(state)
    except ValueError:
        raise ValueError(f"start state {state!r:.200} is not in the model; {states}") from None
