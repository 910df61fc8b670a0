"""What every kind of observation offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from ..base.arrays import Array
from ..world.space import StateSpace

MAX_BYTES = 2**32


class Encoder(ABC):
    """Turns states into what the agent sees."""

    space: spaces.Space[Any]
    """Gymnasium's description of one observation."""

    def __init__(self, state_space: StateSpace) -> None:
        self._state_space = state_space

    @abstractmethod
    def __call__(self, states: Array) -> Array:
        """A new array with the observation of each of `states`."""

    def one(self, state: int) -> Any:
        """The observation of a single state."""
        return self(np.array([state]))[0]

    def all(self) -> Array:
        """The observation of every state, if there is room for them."""
        n_states = self._state_space.n_states
        size = n_states * self(np.zeros(1, int)).nbytes
        if size > MAX_BYTES:
            raise ValueError(
                f"all observations would take {size / 2**30:.0f} GiB, past the limit of {MAX_BYTES >> 30}; "
                "pass states= to get them in batches"
            )
        return self(np.arange(n_states))
