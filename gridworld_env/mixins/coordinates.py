"""The env's conversions between states, positions, grids and metres."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array, Position
from ..base.frame import Metres, is_point
from ..routes.waypoints import waypoints_of
from ..tiles.codes import is_number
from ..world.labelled import is_labelled, read_path, read_values
from ..world.layer_map import LayerMap
from ..world.space import State
from ..world.world import World

Layer = int | State | Mapping[str, Any] | None
"""A layer's number, a decoded state that lies in it, or a dict of `encode`'s keywords. None is the episode's first."""


class Coordinates:
    world: World
    _state: int
    _first_state: int  # of the episode

    @property
    def desc(self) -> Array:
        """(rows, columns): the letters of the map as it is now, as UTF-8 bytes, as in FrozenLake. Read-only."""
        letters, cells = self.world.tileset.letters, self._layer_map(self._present_layer()).cells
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
        position: Position | Metres,
        heading: str | None = None,
        items: Any = None,
        goal: Position | Metres | None = None,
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
        layer = space.encode_layer(self._layer(None), heading, items, goal, layout)
        return layer * space.n_cells + self.world.frame.cell("position", position)

    def to_state(self, position: Any) -> Any:
        """The state at a position, in the layer that the episode starts in.

        Args:
            position: A (row, col) or `Metres`; or n of them, as a list or an (n, 2) array.

        Returns:
            The state, or (n,) states.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0").to_state((3, 0))
            12
        """
        states = self._layer(None) * self.world.space.n_cells + self.world.frame.cells("position", position)
        return states.item() if _is_one(position) else states

    def to_position(self, state: Any) -> Any:
        """The (row, col) of a state.

        Args:
            state: Its number, or (n,) numbers.

        Returns:
            The (row, col), or an (n, 2) array.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0").to_position([12, 3]).tolist()
            [[3, 0], [0, 3]]
        """
        space = self.world.space
        states = self._checked_states(state) if np.ndim(state) else np.array([self._checked_state(state)])
        if (states == space.exit).any():
            raise ValueError(f"state {space.exit} is where exit cells lead, and has no position")
        frame = self.world.frame
        return frame.own_positions(space.positions(states)) if np.ndim(state) else frame.position(state % space.n_cells)

    def to_grid(self, values: Any, layer: Layer = None) -> Array:
        """Lays one layer's share of an array out like the map.

        Args:
            values: (S, ...), with an entry for each state; or values by label, as `plot_values` takes them.
            layer: Its number, a decoded state that lies in it, or a dict of `encode`'s keywords. By default, the
                one that the episode starts in.

        Returns:
            (rows, columns, ...).

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0", layout=["SKG"]).to_grid(range(6), {"items": "key"}).tolist()
            [[3, 4, 5]]
        """
        if is_labelled(values):
            values = read_values(self.world, values)
        return self.world.space.grid(values, self._layer(layer))

    def to_metres(self, position: Any) -> Any:
        """The centre of a cell, on a map with a scale.

        Args:
            position: A (row, col), or an (n, 2) array of them.

        Returns:
            The (x, y), or an (n, 2) array.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0", layout=["SG"], resolution=2).to_metres((0, 1))
            (3.0, 1.0)
        """
        frame = self.world.frame.own
        points = frame.to_metres(np.column_stack(np.divmod(frame.cells("position", position), frame.shape[1])))
        return tuple(points[0].tolist()) if _is_one(position) else points

    def from_metres(self, point: Any) -> Any:
        """The cell that holds a point, on a map with a scale.

        Args:
            point: An (x, y), or an (n, 2) array of them.

        Returns:
            The (row, col), or an (n, 2) array.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0", layout=["SG"], resolution=2).from_metres((2.5, 0.5))
            (0, 1)
        """
        points = np.array(
            [tuple(point)] if _is_one(point) else [tuple(each) for each in point] if isinstance(point, list) else point,
            float,
        )
        if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
            raise ValueError(
                f"a point must be two finite numbers, (x, y), or an (n, 2) array of them, not {point!r:.200}"
            )
        positions = self.world.frame.own.located("the point", points)
        return tuple(positions[0].tolist()) if _is_one(point) else positions

    def waypoints(self, states: Any, smooth: bool = False) -> Array:
        """The corners of a path: its ends, and the cells where it changes direction.

        Args:
            states: The states along the path, or an `Episode`.
            smooth: Join them by few straight legs at any angle. No leg touches a wall or a hazard, comes within the
                radius of one, or costs more than the piece that it replaces.

        Returns:
            (n, 2): x and y in metres on a map with a scale, and otherwise the map's own rows and columns.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> env = gym.make("GridWorld-v0", shape=(4, 4))
            >>> env.waypoints([12, 8, 4, 0, 1, 2, 3]).tolist()
            [[3, 0], [0, 0], [0, 3]]
            >>> env.waypoints([12, 8, 4, 0, 1, 2, 3], smooth=True).tolist()
            [[3, 0], [0, 3]]
        """
        return waypoints_of(self.world, read_path(self.world, states), checks.flag("smooth", smooth))

    def _layer(self, layer: Layer) -> int:
        space = self.world.space
        first = min(self._first_state // space.n_cells, space.n_layers - 1)
        if layer is None:
            return first
        if isinstance(layer, State):
            return space.encode_layer(first, *layer[1:])
        if isinstance(layer, Mapping) and layer.keys() <= set(State._fields[1:]):
            return space.encode_layer(first, **layer)
        if not (isinstance(layer, int | np.integer) and 0 <= layer < space.n_layers):
            raise ValueError(
                f"layer must be a number from 0 to {space.n_layers - 1}, what env.decode gives, or a dict of "
                f"heading, items, goal and layout; not {layer!r}"
            )
        return int(layer)

    def _layer_map(self, layer: Layer = None) -> LayerMap:
        return LayerMap(self.world, self._layer(layer))

    def _present_layer(self) -> int:
        """Past an exit, that of the start."""
        space = self.world.space
        return self._layer(None) if self._state == space.exit else self._state // space.n_cells

    def _checked_state(self, state: Any) -> int:
        if not (isinstance(state, int | np.integer) and 0 <= state < self.world.n_states):
            raise ValueError(f"a state must be a whole number from 0 to {self.world.n_states - 1}, not {state!r}")
        return int(state)

    def _checked_states(self, states: Any) -> Array:
        array = np.asarray(states)
        if array.ndim != 1 or (
            array.size and not (array.dtype.kind in "iu" and 0 <= array.min() <= array.max() < self.world.n_states)
        ):
            raise ValueError(f"expected a list of states, each a whole number from 0 to {self.world.n_states - 1}")
        return array.astype(np.int64)


def _is_one(position: Any) -> bool:
    """Whether it is a pair of numbers, rather than a collection of pairs."""
    return is_point(position) or (np.iterable(position) and isinstance(next(iter(position), None), Real | str))


def _shown(letter: str) -> str:
    return letter if is_number(letter) else letter[0]
