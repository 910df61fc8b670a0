"""Observations that give a state's number, or the numbers of its parts."""

import numpy as np
from gymnasium import spaces

from ..base.arrays import Array
from ..world.space import StateSpace
from .encoder import Encoder


class IndexEncoder(Encoder):
    def __init__(self, state_space: StateSpace) -> None:
        super().__init__(state_space)
        self.space = spaces.Discrete(state_space.n_states)

    def __call__(self, states: Array) -> Array:
        return states.astype(np.int64)

    def one(self, state: int) -> int:
        return state


class OneHotEncoder(Encoder):
    def __init__(self, state_space: StateSpace) -> None:
        super().__init__(state_space)
        self.space = spaces.Box(0, 1, (state_space.n_states,), np.float32)

    def __call__(self, states: Array) -> Array:
        batch = np.zeros((len(states), self._state_space.n_states), np.float32)
        batch[np.arange(len(states)), states] = 1
        return batch


class CoordsEncoder(Encoder):
    """The row and column, and then whichever vary: the heading, 0 or 1 for each item, the goal, and the layout.

    The exit lies in the row below the map.
    """

    def __init__(self, state_space: StateSpace) -> None:
        super().__init__(state_space)
        height, width = state_space.shape
        highest = [height if state_space.has_exit else height - 1, width - 1]
        if state_space.has_heading:
            highest.append(state_space.n_headings - 1)
        highest += [1] * state_space.most_items
        if state_space.has_goals:
            highest += [height - 1, width - 1]
        if state_space.has_layouts:
            highest.append(len(state_space.boards) - 1)
        self.space = spaces.Box(0, np.maximum(highest, 1), dtype=np.int64)

    def __call__(self, states: Array) -> Array:
        state_space = self._state_space
        height, width = state_space.shape
        if state_space.is_plain:
            return np.column_stack(np.divmod(states, width)).astype(np.int64, copy=False)

        scene, heading, row, col = state_space.split(states)
        is_exit = states == state_space.exit
        parts = state_space.parts(np.where(is_exit, 0, scene))
        columns = [np.where(is_exit, height, row), col]
        if state_space.has_heading:
            columns.append(heading)
        columns += [parts.held >> place & 1 for place in range(state_space.most_items)]
        if state_space.has_goals:
            columns += np.divmod(parts.goal, width)
        if state_space.has_layouts:
            columns.append(parts.layout)
        return np.column_stack(columns).astype(np.int64, copy=False)
