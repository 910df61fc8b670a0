"""Tells input that has labels from bare arrays. Results and pandas objects are known by their attributes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .labels import Labels, Names

ABSENT: Any = object()
"""What a look-up gives for a label that was left out. None would not do, since it can be a label."""


def is_result(given: Any) -> bool:
    """Whether a planner or a learner made it, or `load_plan` opened it."""
    return not is_pandas(given) and (hasattr(given, "_labels") or hasattr(given, "error_bound"))


def labels_of(given: Any) -> Labels | None:
    """The labels of a planner's or a learner's result, and None for anything else."""
    return getattr(given, "_labels", None) if is_result(given) else None


def is_pandas(given: Any) -> bool:
    return hasattr(given, "iloc")


def without_pandas(given: Any, name: str) -> Any:
    """A Series as a dict, and a DataFrame as a dict of its rows. Anything else stays as it is."""
    if not is_pandas(given):
        return given
    for labels in given.axes:
        if not labels.is_unique:
            raise ValueError(f"{name} lists {labels[labels.duplicated()].tolist()[0]!r} more than once")
    return given.to_dict() if given.ndim == 1 else given.to_dict(orient="index")


def look_up(given: Any, name: str) -> Callable[[Any], Any] | None:
    """A dict, a pandas object or a function, as a function of a label that may give ABSENT. None for anything else."""
    given = without_pandas(given, name)
    if not isinstance(given, Mapping):
        return given if callable(given) else None
    if hasattr(given, "__missing__"):
        return given.__getitem__
    return lambda label: given.get(label, ABSENT)


def for_each_state(given: Any, states: Names, name: str) -> Any:
    """A list in the order of `states` if what is given has labels. A bare array stays as it is."""
    entry_of = look_up(given, name)
    if entry_of is None:
        return given
    entries = [entry_of(state) for state in states.labels]
    for number, entry in enumerate(entries):
        if entry is ABSENT:
            raise ValueError(f"{name} has no entry for {states.name(number)}")
    return entries


def places_in(own: Names, wanted: Names) -> Array:
    """The number that each of the `wanted` labels has among a result's `own`, or -1."""
    found = [own.find(label) for label in wanted.labels]
    return np.array([-1 if number is None else number for number in found], np.int64)


def state_places(own: Labels, wanted: Names) -> Array:
    """`places_in` for a result's states. Mere numbers name the same states only in a model of the same size."""
    are_numbers = isinstance(own.states.labels, range) and isinstance(wanted.labels, range)
    may_lack_some = own.is_open and len(own.states) < len(wanted)
    if are_numbers and len(own.states) != len(wanted) and not may_lack_some:
        raise ValueError(
            f"the result is of a model with {len(own.states):,} states, and this one has {len(wanted):,}; "
            "if their numbers do mean the same, pass a function of the state, such as result.action or result.value"
        )
    return places_in(own.states, wanted)


def why_missing(own: Labels, wanted: Names) -> str:
    """The end of a message about a state that a result with these labels lacks."""
    if own.is_open and isinstance(own.states.labels, range) and isinstance(wanted.labels, range):
        return "; if it comes from a log that never got there, pass n_states= and n_actions= to MDP.from_samples"
    return (
        f". A result is read by label: in the result {own.states}, and here {wanted}. "
        "Pass a function that translates the states, or the result's bare array if they are in the same order"
    )
