"""A model's transitions one by one: what every reader makes, and what an env plays."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import Array
from .labels import Labels

GOES_ON, TERMINATES, UNFLAGGED = range(3)
"""What a transition's flag says about the episode. The first two are False and True."""

BY_PLACE = np.empty(0, np.int32)
"""As the `action` of rows, it says that each state's rows are its actions 0, 1 and so on."""
_NO_FLAGS = np.empty(0, np.uint8)
_NO_REWARDS = np.empty(0)


class Transitions(NamedTuple):
    """Each state owns a run of rows, one for each action, and each row a run of entries, one for each transition.

    Unlike `Rows`, they need not be valid, and they include the transitions that end the episode or cannot happen.
    A reader gives either the `reward` of each entry or the `expected` reward of each row.
    """

    first_row: Array  # (states + 1,)
    action: Array  # (rows,) or BY_PLACE
    first_entry: Array  # (rows + 1,)
    successor: Array  # (entries,)
    probability: Array  # (entries,)
    flag: Array = _NO_FLAGS  # (entries,) bools or bytes; empty where all are UNFLAGGED
    reward: Array = _NO_REWARDS  # (entries,)
    expected: Array = _NO_REWARDS  # (rows,) -inf where the action is not available

    @classmethod
    def from_counts(
        cls, counts: Array, probability: Array, successor: Array, reward: Array, terminated: Array
    ) -> Transitions:
        """From `P` as flat arrays, in which `counts[s, a]` consecutive entries belong to state s and action a."""
        return cls(
            first_row=rows_for_every_pair(*counts.shape),
            action=BY_PLACE,
            first_entry=run_starts(counts),
            successor=successor,
            probability=probability,
            flag=terminated,
            reward=reward,
        )

    @property
    def n_states(self) -> int:
        return len(self.first_row) - 1

    @property
    def n_rows(self) -> int:
        return len(self.first_entry) - 1

    @property
    def terminated(self) -> Array:
        """(entries,): whether the flag says that the episode ends."""
        return self.flag if self.flag.dtype == bool else self.flag == TERMINATES

    def entries(self, row: int) -> slice:
        return slice(self.first_entry[row], self.first_entry[row + 1])

    def has_entries(self) -> Array:
        """(states,): whether any of the state's rows has an entry."""
        return np.diff(self.first_entry[self.first_row]) > 0

    def name(self, row: Any, labels: Labels, first_state: int = 0) -> str:
        """The state and the action of a row, for a message."""
        state = int(self.first_row.searchsorted(row, side="right")) - 1
        action = self.action[row] if len(self.action) else row - self.first_row[state]
        return f"{labels.states.name(first_state + state)}, {labels.actions.name(action)}"

    def with_only(self, kept: Array | slice, first_entry: Array) -> Transitions:
        """With just the `kept` entries, which `first_entry` divides among the rows."""
        return self._replace(
            first_entry=first_entry,
            successor=self.successor[kept],
            probability=self.probability[kept],
            flag=self.flag[kept],
            reward=self.reward[kept],
        )

    def with_staying(self, states: Array) -> Transitions:
        """With a first row in each of these states, which stays there, pays nothing and ends."""
        at_row = self.first_row[states]
        at_entry = self.first_entry[at_row]
        return Transitions(
            first_row=self.first_row + states.searchsorted(np.arange(self.n_states + 1)),
            action=np.insert(self.action, at_row, 0) if len(self.action) else BY_PLACE,
            first_entry=run_starts(np.insert(np.diff(self.first_entry), at_row, 1)),
            successor=np.insert(self.successor, at_entry, states),
            probability=np.insert(self.probability, at_entry, 1.0),
            flag=np.insert(self.flag, at_entry, TERMINATES),
            reward=np.insert(self.reward, at_entry, 0.0),
        )


def run_starts(counts: Array) -> Array:
    """Where each run begins, and where the last one stops. Unlike `offsets`, it has room for a model too large."""
    return np.append(0, counts.cumsum())


def rows_for_every_pair(n_states: int, n_actions: int) -> Array:
    """The `first_row` of a model that lists every action in every state."""
    return np.arange(0, n_states * n_actions + 1, n_actions)
