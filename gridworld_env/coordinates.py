"""The env's conversions between states, positions, grids and metres."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import checks
from .arrays import Array, Position
from .maps.map import Placement
from .scene import Scene
from .space import State
from .tiles import is_number
from .world import World

Layer = int | State | Mapping[str, Any] | None
"""A layer's number, a decoded state that lies in it, or a dict of `encode`'s keywords. None is the episode's first."""


class Coordinates:
    world: World
    _state: int
    _first_state: int  # of the episode

    @property
    def desc(self) -> Array:
        """(rows, columns): the letters of the map as it is now, as UTF-8 bytes, as in FrozenLake. Read-only."""
        letters, cells = self.world.tileset.letters, self._scene(self._present_layer()).cells
        shown = (
            cells.view("S1")
            if len(letters) == 128
            else np.char.encode([_shown(each) for each in letters], "utf-8")[cells]
        )
        shown.flags.writeable = False
        return shown

    def decode(self, state: int) -> State:
        """What a state is made of.

        Args:
            state: Its number.

        Returns:
            A record with `position`, `heading`, `items`, `goal` and `layout`.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0", heading=True).decode(16 + 12)[:2]
            ((3, 0), 'D')
        """
        return self.world.space.decode(self._checked_state(state))

    def encode(
        self,
        position: Position,
        heading: str | None = None,
        items: Any = None,
        goal: Position | None = None,
        layout: int | None = None,
    ) -> int:
        """The number of a state. A part that is left out is as at the start of the episode.

        Args:
            position: The agent's (row, col).
            heading: "R", "D", "L" or "U".
            items: The items held, each by the position where it lay or by a name, which stands for all of that name.
            goal: One of the random goals.
            layout: A place in `random_layout`.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0", layout=["SK.DG"]).encode((0, 2), items=["key"])
            7
        """
        space = self.world.space
        layer = space.layer_of(self._layer(None), heading, items, goal, layout)
        return layer * space.n_cells + checks.cell_number("position", position, space.shape)

    def to_state(self, position: Position) -> int:
        """The state at a (row, col), in the layer that the episode starts in.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0").to_state((3, 0))
            12
        """
        return self._layer(None) * self.world.space.n_cells + checks.cell_number("position", position, self.world.shape)

    def to_position(self, state: int) -> Position:
        """The (row, col) of a state.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0").to_position(12)
            (3, 0)
        """
        space = self.world.space
        if self._checked_state(state) == space.exit:
            raise ValueError(f"state {state} is where exit cells lead, and has no position")
        return divmod(int(state) % space.n_cells, space.shape[1])

    def to_grid(self, values: Any, layer: Layer = None) -> Array:
        """Lays one layer's share of an array out like the map.

        Args:
            values: (S, ...), with an entry for each state.
            layer: Its number, a decoded state that lies in it, or a dict of `encode`'s keywords. By default, the
                one that the episode starts in.

        Returns:
            (rows, columns, ...).

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0", layout=["SKG"]).to_grid(range(6), {"items": "key"}).tolist()
            [[3, 4, 5]]
        """
        return self.world.space.grid(values, self._layer(layer))

    def to_metres(self, position: Position) -> tuple[float, float]:
        """The (x, y) of a cell's centre on a ROS map."""
        return self._placement().to_metres(self.to_position(self.to_state(position)))

    def from_metres(self, point: tuple[float, float]) -> Position:
        """The cell of a ROS map that holds the point (x, y)."""
        position = self._placement().from_metres(point)
        checks.cell_number(f"the point {point}, at position", position, self.world.shape)
        return position

    def _layer(self, layer: Layer) -> int:
        space = self.world.space
        first = min(self._first_state // space.n_cells, space.n_layers - 1)
        if layer is None:
            return first
        if isinstance(layer, State):
            return space.layer_of(first, *layer[1:])
        if isinstance(layer, Mapping) and layer.keys() <= set(State._fields[1:]):
            return space.layer_of(first, **layer)
        if not (isinstance(layer, int | np.integer) and 0 <= layer < space.n_layers):
            raise ValueError(
                f"layer must be a number from 0 to {space.n_layers - 1}, what env.decode gives, or a dict of "
                f"heading, items, goal and layout; not {layer!r}"
            )
        return int(layer)

    def _scene(self, layer: Layer = None) -> Scene:
        return Scene(self.world, self._layer(layer))

    def _present_layer(self) -> int:
        """Past an exit, that of the start."""
        space = self.world.space
        return self._layer(None) if self._state == space.exit else self._state // space.n_cells

    def _checked_state(self, state: Any) -> int:
        if not (isinstance(state, int | np.integer) and 0 <= state < self.world.n_states):
            raise ValueError(f"a state must be a whole number from 0 to {self.world.n_states - 1}, not {state!r}")
        return int(state)

    def _placement(self) -> Placement:
        if self.world.placement is None:
            raise ValueError("only a ROS map has a scale in metres")
        return self.world.placement


def _shown(letter: str) -> str:
    return letter if is_number(letter) else letter[0]
