"""What the user calls the states and the actions."""

import pickle
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from ..runtime.arrays import Array

_SHOWN = 6


@dataclass(frozen=True)
class Names:
    """The labels of the states, or of the actions, in the order of their numbers."""

    kind: str
    labels: Sequence[Any]  # a range for a numbered model, and otherwise a tuple
    is_ordered: bool = field(default=True, compare=False)  # by the user, and not by the accident of a search
    aliases: tuple[str, ...] = ()  # the names that an env gives to its numbers

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, label: Any) -> int | None:
        """The number of a label, or None if there is no such label."""
        if getattr(label, "ndim", None) == 0:
            label = label.item()
        if isinstance(label, str) and label in self.aliases:
            return self.aliases.index(label)
        if isinstance(self.labels, range):
            is_whole = isinstance(label, int) or (isinstance(label, float) and label.is_integer())
            return self.labels.index(int(label)) if is_whole and int(label) in self.labels else None
        try:
            return self._numbers.get(label)
        except TypeError:  # it is not hashable
            return None

    def number(self, label: Any) -> int:
        """The number of a label, which must be known. An array or list stands for the tuple of its items."""
        number = self.find(label)
        if number is None:
            number = self.find(hashable(label))
        if number is None:
            raise ValueError(f"the model has no {self.kind} {label!r:.200}; {self}")
        return number

    def check_ordered(self) -> None:
        """Refuses labels in an order that the user did not choose, before they stand for numbers by their places."""
        if not self.is_ordered:
            raise ValueError(
                f"the policy's {self.kind}s have names and this env or model has numbers, and nothing says which is "
                f"which ({self}, in no order of yours); give the policy as a dict or function over the numbers"
            )

    def name(self, number: Any) -> str:
        return f"{self.kind} {self.labels[number]!r:.200}"

    def __str__(self) -> str:
        if isinstance(self.labels, range):
            named = f", or {' '.join(self.aliases)}" if self.aliases else ""
            return f"the {self.kind}s are {self.labels.start} to {self.labels.stop - 1}{named}"
        shown = ", ".join(f"{label!r:.80}" for label in self.labels[:_SHOWN])
        more = f" and {len(self) - _SHOWN:,} more" if len(self) > _SHOWN else ""
        return f"the {self.kind}s are {shown}{more}"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_numbers"}

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return dict(zip(self.labels, range(len(self)), strict=True))


@dataclass(frozen=True)
class Labels:
    """What a model or a result calls its states and its actions."""

    states: Names
    actions: Names
    is_open: bool = False  # whether these are just the states that were found, among the more that an env may have
    key: Callable[[Any], Hashable] | bytes | None = None  # of a simulator; pickled, it stays bytes until it is used
    seed: int | None = None  # that the simulator was reset with

    @classmethod
    @lru_cache(16)
    def numbered(cls, n_states: int, n_actions: int) -> Labels:
        return cls(Names("state", range(n_states)), Names("action", range(n_actions)))

    @property
    def are_numbers(self) -> bool:
        """Whether the labels say nothing that the numbers do not."""
        return not self.is_open and isinstance(self.states.labels, range) and isinstance(self.actions.labels, range)

    def key_function(self) -> Callable[[Any], Hashable] | None:
        return pickle.loads(self.key) if isinstance(self.key, bytes) else self.key

    def __getstate__(self) -> dict[str, Any]:
        """A key is mostly a lambda, which plain pickle refuses. One that cannot be pickled at all is left behind."""
        if not callable(self.key):
            return vars(self)
        import cloudpickle

        with suppress(pickle.PicklingError, TypeError):
            return vars(replace(self, key=cloudpickle.dumps(self.key)))
        return vars(replace(self, key=None))


def hashable(observation: Any) -> Any:
    """Arrays and lists as tuples, and dicts as tuples of their items in the order of the keys."""
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.tolist()
    if isinstance(observation, Mapping):
        observation = sorted(observation.items())
    return tuple(map(hashable, observation)) if isinstance(observation, list | tuple) else observation


def in_order(kind: str, found: dict[Any, int], is_ordered: bool = False) -> tuple[Names, Array | None]:
    """The names of the labels that were numbered as they were `found`, and the new numbers if those have changed.

    Whole numbers that are in no order yet are sorted, so that where they run from 0 each is its own number.
    """
    types = set(map(type, found))
    are_whole_numbers = all(issubclass(each, Integral) and not issubclass(each, bool) for each in types)
    if not are_whole_numbers:
        names = Names(kind, tuple(found), is_ordered)
        vars(names)["_numbers"] = found  # spares making it again
        return names, None
    try:
        numbers = np.fromiter(found, np.int64, len(found))
    except OverflowError:
        numbers = np.fromiter(found, object, len(found))
    places = np.arange(len(found))
    order = places if is_ordered else np.argsort(numbers, kind="stable")
    labels = numbers[order]
    names = Names(kind, range(len(found)) if (labels == places).all() else tuple(labels.tolist()))
    if (order == places).all():
        return names, None
    new_number = np.empty(len(found), np.int32)
    new_number[order] = places
    return names, new_number
