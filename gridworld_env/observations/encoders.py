"""The ways of showing a state to an agent."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from ..base import checks
from ..base.arrays import Array
from ..base.moves import HEADINGS
from ..drawing import palette
from ..tiles.codes import FLOOR, N_CODES, WALL
from ..tiles.tile import PLAIN
from ..world.world import World

MAX_BYTES = 2**32
_RECENT_BYTES = 2**20
_IMAGE_SIDE = 84  # as in Atari, where the map is small enough
_SMALLEST_IMAGE_SIDE = 36  # what the usual three convolutions need


class Encoder(ABC):
    space: spaces.Space[Any]

    def __init__(self, world: World) -> None:
        self._states, self._tileset = world.space, world.tileset

    @abstractmethod
    def __call__(self, states: Array) -> Array:
        """A new array with the observation of each of `states`."""

    def one(self, state: int) -> Any:
        return self(np.array([state]))[0]

    def all(self) -> Array:
        size = self._states.n_states * self(np.zeros(1, int)).nbytes
        if size > MAX_BYTES:
            raise ValueError(
                f"all observations would take {size / 2**30:.0f} GiB, past the limit of {MAX_BYTES >> 30}; "
                "pass states= to get them in batches"
            )
        return self(np.arange(self._states.n_states))

    def _split(self, states: Any) -> tuple[Any, Any, Any, Any]:
        """The scene, heading, row and column. Past an exit, the scene is the one after the last."""
        layer, cell = divmod(states, self._states.n_cells)
        return *divmod(layer, self._states.n_headings), *divmod(cell, self._states.shape[1])


class _Index(Encoder):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.space = spaces.Discrete(world.n_states)

    def __call__(self, states: Array) -> Array:
        return states.astype(np.int64)

    def one(self, state: int) -> int:
        return state


class _OneHot(Encoder):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.space = spaces.Box(0, 1, (world.n_states,), np.float32)

    def __call__(self, states: Array) -> Array:
        batch = np.zeros((len(states), self._states.n_states), np.float32)
        batch[np.arange(len(states)), states] = 1
        return batch


class _Coords(Encoder):
    """The row and column, and then whichever vary: the heading, 0 or 1 for each item, the goal, and the layout."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        states, (height, width) = self._states, world.shape
        high = [height - 1 + (states.n_states > states.exit), width - 1]
        high += [len(HEADINGS) - 1] * (states.n_headings > 1) + [1] * states.item_cells.shape[1]
        high += [height - 1, width - 1] * states.has_goals + [len(states.boards) - 1] * states.has_layouts
        self.space = spaces.Box(0, np.maximum(high, 1), dtype=np.int64)

    def __call__(self, states: Array) -> Array:
        space = self._states
        if space.is_plain:
            return np.column_stack(np.divmod(states, space.shape[1])).astype(np.int64, copy=False)
        scene, heading, row, col = self._split(states)
        layout, goal, held = space.parts(scene % space.n_scenes)
        columns = [row + space.shape[0] * (states == space.exit), col] + [heading] * (space.n_headings > 1)
        columns += [held >> bit & 1 for bit in range(space.item_cells.shape[1])]
        columns += [*np.divmod(goal, space.shape[1])] * space.has_goals + [layout] * space.has_layouts
        return np.column_stack(columns).astype(np.int64, copy=False)


class _Image(Encoder):
    """In a world with layers every letter has its own shade, and the agent's tells its heading and what it covers."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._scale, is_plain = max(1, _IMAGE_SIDE // max(world.shape)), world.space.is_plain
        self._colours = palette.letter_colours(world.tileset)
        self._agent = np.tile(np.array(palette.AGENT, np.uint8), (len(HEADINGS), N_CODES, 1))
        if not is_plain:
            codes = sorted(world.tileset.codes[letter] for letter in world.tileset.tiles)
            for code in codes:
                while (self._colours[codes] == self._colours[code]).all(axis=1).sum() > 1:
                    self._colours[code, 2] -= 1
            self._agent[:, codes, 0] = np.arange(len(codes))
            self._agent[..., 1] = np.array([114, 40, 170, 225])[:, None]
        sides = [max(side * self._scale, _SMALLEST_IMAGE_SIDE) for side in world.shape]
        self.space = spaces.Box(0, 255, (*sides, 3), np.uint8)
        self._last: tuple[int, Array, Array] | None = None

    def __call__(self, states: Array) -> Array:
        images, scale = np.empty((len(states), *(self.space.shape or ())), np.uint8), self._scale
        for image, scene, heading, row, col in zip(
            images, *(part.tolist() for part in self._split(states)), strict=True
        ):
            cells, image[:] = self._background(scene % self._states.n_scenes)
            if scene < self._states.n_scenes:  # past an exit, the agent is off the map
                image[row * scale : (row + 1) * scale, col * scale : (col + 1) * scale] = self._agent[
                    heading, cells[row, col]
                ]
        return images

    def _background(self, scene: int) -> tuple[Array, Array]:
        if self._last is None or self._last[0] != scene:
            cells = self._states.looks(np.array([scene])).reshape(self._states.shape)
            picture = np.zeros(self.space.shape or (), np.uint8)
            scaled = self._colours.take(cells, axis=0).repeat(self._scale, 1).repeat(self._scale, 0)
            picture[: len(scaled), : scaled.shape[1]] = scaled
            self._last = scene, cells, picture
        return self._last[1:]


class _View(Encoder):
    """The codes of the cells around the agent, with what it faces at the top."""

    def __init__(self, world: World, radius: int) -> None:
        super().__init__(world)
        self._radius, side = radius, 2 * radius + 1
        self._height, self._width = (length + 2 * radius for length in world.shape)
        if (self._states.n_scenes + 1) * self._height * self._width > MAX_BYTES:
            raise ValueError(f"view_radius={radius} would take more than {MAX_BYTES >> 30} GiB; pass a smaller one")
        window = np.arange(side)[:, None] * self._width + np.arange(side)
        turns = [1 + heading for heading in range(len(HEADINGS))] if self._states.n_headings > 1 else [0]
        self._windows = np.stack([np.rot90(window, turn) for turn in turns])
        self._recent: dict[int, Array] = {}
        self.space = spaces.Box(0, N_CODES - 1, (side, side), np.uint8)

    def __call__(self, states: Array) -> Array:
        scene, heading, row, col = self._split(states)
        places = self._windows.take(heading, axis=0)
        places += ((scene * self._height + row) * self._width + col)[:, None, None]
        return self._walled.take(places)

    def one(self, state: int) -> Array:
        if (view := self._recent.get(state)) is None:  # gathering a view takes longer than the rest of a step
            if len(self._recent) * self._windows[0].size > _RECENT_BYTES:
                self._recent.clear()
            scene, heading, row, col = self._split(state)
            corner = (scene * self._height + row) * self._width + col
            view = self._recent[state] = self._walled[corner:].take(self._windows[heading])
        return view.copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_walled"} | {"_recent": {}}

    @cached_property
    def _walled(self) -> Array:
        """Every scene with walls round it, and one of nothing but walls for the exit. All plain floor looks alike."""
        space, radius = self._states, self._radius
        seen = np.where(self._tileset.lookup(lambda tile: tile == PLAIN), FLOOR, np.arange(N_CODES)).astype(np.uint8)
        looks = seen[space.looks(np.arange(space.n_scenes))].reshape(-1, *space.shape)
        return np.pad(looks, [(0, 1), (radius, radius), (radius, radius)], constant_values=WALL).reshape(-1)


_ENCODERS = {"index": _Index, "coords": _Coords, "onehot": _OneHot, "image": _Image}


def make_encoder(world: World, observation: str, view_radius: int | None) -> Encoder:
    if observation == "view":
        return _View(world, 2 if view_radius is None else checks.count("view_radius", view_radius))
    if observation not in _ENCODERS:
        raise ValueError(f"observation must be one of {', '.join(_ENCODERS)}, view; not {observation!r}")
    if view_radius is not None:
        raise ValueError('view_radius= is the reach of observation="view"; pass that too, or leave it out')
    return _ENCODERS[observation](world)  # type: ignore[abstract]
