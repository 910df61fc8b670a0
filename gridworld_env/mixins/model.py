"""The env's model, in each form that it offers."""

from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..world import afterstates
from ..world.p_table import PTable, build_P
from ..world.table import LazyTable, Table, build_table
from ..world.transitions import Transitions
from ..world.world import World

_MOST_STATES_KEPT = 2**22  # a larger table would raise the peak of memory, which is during the solve


class Model:
    """`P` and `initial_state_distrib` are built when they are first read. From then on the env obeys edits to them."""

    world: World
    _table: LazyTable
    _P: PTable | None
    _start_distribution: Array | None

    @property
    def P(self) -> PTable:
        """`P[s][a]` lists `(probability, next_state, reward, terminated)`. Edits to it change the world."""
        if self._P is None:
            self._P = build_P(self.world)
        return self._P

    @P.setter
    def P(self, P: PTable) -> None:
        self._P = P

    def transition_arrays(self, states: range) -> Transitions | None:
        """Part of `P` as arrays, without building it; None once `P` is out, since it may have been edited."""
        if self._P is not None:
            return None
        return afterstates.transition_arrays(self.world, states, self.n_afterstates)

    def transition_table(self, states: range) -> Table | None:
        """The same part as a table, which the planners read faster still; None also where a cliff leads to a start."""
        if self._P is not None or len(self.world.restarts.state):
            return None
        if len(states) == self.world.n_states and len(states) <= _MOST_STATES_KEPT:
            return self.table
        return build_table(self.world, states)

    @cached_property
    def n_afterstates(self) -> int:
        """How many afterstates `transition_arrays` has beyond `nS`. They take no time, and lead to a random start."""
        return afterstates.count_afterstates(self.world)

    @property
    def table(self) -> Table:
        """The compact form of the model that `step` reads."""
        return self._table.get()

    @property
    def initial_state_distrib(self) -> Array:
        """The chance of starting in each state. Edits to it change where `reset` starts."""
        if self._start_distribution is None:
            self._start_distribution = self._worlds_start_chances()
        return self._start_distribution

    @initial_state_distrib.setter
    def initial_state_distrib(self, chances: Any) -> None:
        self._start_distribution = np.array(chances, np.float64)

    def start_chances(self) -> Array:
        """The chance of starting in each state, only to be read. Unlike `initial_state_distrib`, it slows no reset."""
        if self._start_distribution is None:
            return self._worlds_start_chances()
        return self._start_distribution

    def _worlds_start_chances(self) -> Array:
        return self.world.starts.distribution(self.world.n_states)

    def _check_P_is_unedited(self) -> None:
        if self._P is not None and build_P(self.world) != self._P:
            raise ValueError("P has been edited, so the map no longer says where a move leads; take a rollout's states")
