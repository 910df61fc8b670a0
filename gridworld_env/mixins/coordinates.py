"""The env's conversions between states, positions, grids and metres."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..base.arrays import Array, Position, read_only
from ..base.frame import Metres, is_point
from ..tiles.codes import N_ASCII, is_number
from ..world.labelled import are_states, is_labelled, read_values
from ..world.layer_map import LayerMap
from ..world.space import State
from ..world.world import World

type Layer = int | State | Mapping[str, Any] | None
"""A layer's number, a decoded state that lies in it, or a dict of `encode`'s keywords. None is the episode's first."""


class Coordinates:
    world: World
    _state: int
    _first_state: int  # of the episode

    @property
    def desc(self) -> Array:
        """(rows, columns): the letters of the map as it is now, as UTF-8 bytes, as in FrozenLake. Read-only."""
        letters = self.world.tileset.letters
        cells = self._layer_map(self._present_layer()).cells
        if len(letters) == N_ASCII:
            return read_only(cells.view("S1"))
        encoded = np.char.encode([_shown(letter) for letter in letters], "utf-8")
        return read_only(encoded[cells])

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
        layer = space.encode_layer(self._first_layer(), heading, items, goal, layout)
        return space.state_at(layer, self.world.frame.cell("position", position))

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
        cells = self.world.frame.cells("position", position)
        states = self.world.space.state_at(self._first_layer(), cells)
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
        is_one = np.ndim(state) == 0
        states = np.array([self._checked_state(state)]) if is_one else self._checked_states(state)
        if (states == space.exit).any():
            raise ValueError(f"state {space.exit} is where exit cells lead, and has no position")
        if is_one:
            return self.world.frame.position(space.cell_of(int(state)))
        return self.world.frame.own_positions(space.positions(states))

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
        return self.world.space.grid(values, self._read_layer(layer))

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
        cells = frame.cells("position", position)
        points = frame.to_metres(np.column_stack(np.divmod(cells, frame.shape[1])))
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
        points = _read_points(point)
        positions = self.world.frame.own.located("the point", points)
        return tuple(positions[0].tolist()) if _is_one(point) else positions

    def _first_layer(self) -> int:
        """The layer that the episode started in."""
        space = self.world.space
        return min(space.layer_of(self._first_state), space.n_layers - 1)

    def _present_layer(self) -> int:
        """The layer that the agent is in, or past an exit, the one that it started in."""
        space = self.world.space
        if self._state == space.exit:
            return self._first_layer()
        return space.layer_of(self._state)

    def _read_layer(self, layer: Layer) -> int:
        space = self.world.space
        first = self._first_layer()
        if layer is None:
            return first
        if isinstance(layer, State):
            return space.encode_layer(first, layer.heading, layer.items, layer.goal, layer.layout)
        if isinstance(layer, Mapping) and layer.keys() <= {"heading", "items", "goal", "layout"}:
            return space.encode_layer(first, **layer)
        if not (isinstance(layer, int | np.integer) and 0 <= layer < space.n_layers):
            raise ValueError(
                f"layer must be a number from 0 to {space.n_layers - 1}, what env.decode gives, or a dict of "
                f"heading, items, goal and layout; not {layer!r}"
            )
        return int(layer)

    def _layer_map(self, layer: Layer = None) -> LayerMap:
        return LayerMap(self.world, self._read_layer(layer))

    def _checked_state(self, state: Any) -> int:
        if not (isinstance(state, int | np.integer) and 0 <= state < self.world.n_states):
            raise ValueError(f"a state must be a whole number from 0 to {self.world.n_states - 1}, not {state!r}")
        return int(state)

    def _checked_states(self, states: Any) -> Array:
        array = np.asarray(states)
        if not are_states(self.world, array):
            raise ValueError(f"expected a list of states, each a whole number from 0 to {self.world.n_states - 1}")
        return array.astype(np.int64)


def _is_one(position: Any) -> bool:
    """Whether it is a pair of numbers, rather than a collection of pairs."""
    if is_point(position):
        return True
    if not np.iterable(position):
        return False
    first = next(iter(position), None)
    return isinstance(first, Real | str)


def _read_points(given: Any) -> Array:
    """(n, 2), from one (x, y) or several."""
    pairs = given
    if _is_one(given):
        pairs = [tuple(given)]
    elif isinstance(given, list):
        pairs = [tuple(point) for point in given]
    points = np.array(pairs, float)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise ValueError(f"a point must be two finite numbers, (x, y), or an (n, 2) array of them, not {given!r:.200}")
    return points


def _shown(letter: str) -> str:
    """A number is shown whole, and a letter that the tileset made up by its first character."""
    return letter if is_number(letter) else letter[0]
