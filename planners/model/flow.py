"""How the chance of being in each state moves forward along a policy's chain."""

from functools import cached_property
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .afterstates import Stages
from .dynamics import Dynamics


class Flow:
    """Its arrays are over the states. `visits` counts the steps that are taken from each."""

    def __init__(self, chain: Dynamics) -> None:
        self._chain = chain

    def onward(self, visits: Array) -> Array:
        """How often those steps arrive in each state, with the episode going on."""
        arrivals = self._moves @ self._with_afterstates(visits)
        return arrivals[: self._chain.n_states]

    def endings(self, visits: Array) -> Array:
        """How often they end the episode on arriving in each state."""
        endings = self._chain.endings
        chances = self._with_afterstates(visits)[endings.row] * endings.probability
        return np.bincount(endings.state, chances, self._chain.n_states).astype(float, copy=False)

    def chance_of_ending(self) -> Array:
        """The chance that the step from each state ends the episode."""
        chain = self._chain
        endings = chain.endings
        by_row = np.bincount(endings.row, endings.probability, chain.rows.n_states).astype(float, copy=False)
        if not chain.n_afterstates:
            return by_row
        # As a reward, that chance is added up over both stages by a backup.
        stages = Stages.split(chain.rows._replace(reward=by_row), chain.n_states)
        return stages.q(1.0, np.zeros(chain.n_states))

    @cached_property
    def _moves(self) -> Any:
        return self._chain.rows.matrix().T

    def _with_afterstates(self, visits: Array) -> Array:
        """An afterstate is passed within the step that leads to it."""
        chain = self._chain
        if not chain.n_afterstates:
            return visits
        arrivals = self._moves @ chain.padded(visits, 0.0)
        return np.append(visits, arrivals[chain.n_states :])
