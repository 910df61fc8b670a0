"""A partial observation: the cells around the agent."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from ..base.arrays import Array
from ..tiles.codes import FLOOR, N_CODES, WALL
from ..world.space import StateSpace
from .encoder import MAX_BYTES, Encoder

_RECENT_BYTES = 2**20


class ViewEncoder(Encoder):
    """The codes of the cells around the agent, with what it faces at the top."""

    def __init__(self, state_space: StateSpace, radius: int) -> None:
        super().__init__(state_space)
        self._radius = radius
        self._padded_height = state_space.shape[0] + 2 * radius
        self._padded_width = state_space.shape[1] + 2 * radius
        if (state_space.n_scenes + 1) * self._padded_height * self._padded_width > MAX_BYTES:
            raise ValueError(f"view_radius={radius} would take more than {MAX_BYTES >> 30} GiB; pass a smaller one")
        side = 2 * radius + 1
        self.space = spaces.Box(0, N_CODES - 1, (side, side), np.uint8)

        # For each heading, how far each cell of a view lies in `_padded` from the view's top left corner.
        window = np.arange(side)[:, None] * self._padded_width + np.arange(side)
        if state_space.has_heading:  # the first heading is right, which is one turn from the top
            self._windows = np.stack([np.rot90(window, 1 + heading) for heading in range(state_space.n_headings)])
        else:
            self._windows = window[None]
        self._recent: dict[int, Array] = {}

    def __call__(self, states: Array) -> Array:
        scene, heading, row, col = self._state_space.split(states)
        places = self._windows.take(heading, axis=0)
        places += self._corner(scene, row, col)[:, None, None]
        return self._padded.take(places)

    def one(self, state: int) -> Array:
        """Recent views are kept, since gathering one takes longer than the rest of a step."""
        view = self._recent.get(state)
        if view is None:
            if len(self._recent) * self._windows[0].size > _RECENT_BYTES:
                self._recent.clear()
            scene, heading, row, col = self._state_space.split(state)
            view = self._padded[self._corner(scene, row, col) :].take(self._windows[heading])
            self._recent[state] = view
        return view.copy()

    def __getstate__(self) -> dict[str, Any]:
        attributes: dict[str, Any] = vars(self) | {"_recent": {}}
        attributes.pop("_padded", None)
        return attributes

    def _corner(self, scene: Any, row: Any, col: Any) -> Any:
        """The place in `_padded` of the top left corner of the view from a position."""
        return (scene * self._padded_height + row) * self._padded_width + col

    @cached_property
    def _padded(self) -> Array:
        """Every scene with walls round it, and one of nothing but walls for the exit, as one flat array."""
        state_space = self._state_space
        seen_as = np.arange(N_CODES, dtype=np.uint8)
        seen_as[state_space.tileset.floors] = FLOOR  # all plain floor looks alike
        looks = state_space.looks(np.arange(state_space.n_scenes))
        seen = seen_as[looks].reshape(-1, *state_space.shape)
        rim = (self._radius, self._radius)
        return np.pad(seen, [(0, 1), rim, rim], constant_values=WALL).reshape(-1)
