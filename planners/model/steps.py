"""A model one step at a time, as an env has it."""

from functools import cached_property
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .chances import draw
from .dynamics import Dynamics
from .export import MAX_WRITTEN_OUT, transitions_of
from .transitions import Transitions

type Outcome = tuple[float, int, float, bool]
"""An entry of `P`: (probability, next_state, reward, terminated)."""


class Steps:
    """What each action can do in each state. One that is not available acts as the state's first available one.

    A step goes on through any afterstate, so it always arrives in a state.
    """

    def __init__(self, dynamics: Dynamics) -> None:
        self._dynamics = dynamics
        self._n_states = dynamics.n_states

    def available(self, state: int) -> Array:
        """The numbers of the actions that the state has."""
        first_row = self._dynamics.rows.first_row
        return self._dynamics.action[first_row[state] : first_row[state + 1]]

    def taken(self, state: int, action: int) -> int:
        """The available action that this one acts as."""
        return int(self._dynamics.action[self._row(state, action)])

    def sample(self, state: int, action: int, rng: np.random.Generator) -> tuple[int, float, bool]:
        """A random (next_state, reward, terminated)."""
        listed = self._listed
        entry = self._draw_entry(self._row(state, action), rng)
        reward = listed.reward.item(entry)
        successor = listed.successor.item(entry)
        if successor >= self._n_states:
            entry = self._draw_entry(self._row(successor, 0), rng)
            successor = listed.successor.item(entry)
        return successor, reward, listed.flag.item(entry)

    def outcomes(self, state: int, action: int) -> list[Outcome]:
        """`P[state][action]`, without the outcomes that cannot happen."""
        listed = self._listed
        entries = listed.entries(self._row(state, action))
        columns = (listed.probability, listed.successor, listed.reward, listed.flag)
        outcomes = []
        for chance, successor, reward, terminated in zip(*(each[entries].tolist() for each in columns), strict=True):
            if not chance > 0:
                continue
            if successor < self._n_states:
                outcomes.append((chance, successor, reward, terminated))
                continue
            for share, next_state, _, ends in self.outcomes(successor, 0):
                outcomes.append((chance * share, next_state, reward, ends))
        return outcomes

    def can_be_written_out(self) -> bool:
        """Whether the `outcomes` of all states and actions together are few enough to hold as Python objects."""
        listed = self._listed
        widest_afterstate = np.diff(listed.first_entry[self._dynamics.n_pairs :]).max(initial=0)
        n_moves_to_afterstates = np.count_nonzero(listed.successor >= self._n_states)
        size = self._n_states * self._dynamics.n_actions + n_moves_to_afterstates * widest_afterstate
        return bool(size <= MAX_WRITTEN_OUT // 8)

    def __deepcopy__(self, memo: Any) -> Steps:
        return self  # it never changes, and an env that holds it may be copied at every step

    @cached_property
    def _listed(self) -> Transitions:
        return transitions_of(self._dynamics)

    def _row(self, state: int, action: int) -> int:
        place = (self.available(state) == action).argmax()  # it is 0 where none matches
        return int(self._dynamics.rows.first_row[state] + place)

    def _draw_entry(self, row: int, rng: np.random.Generator) -> int:
        entries = self._listed.entries(row)
        return entries.start + draw(self._listed.probability[entries], rng)
