"""The whole map as a small picture, for convolutional networks."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from ..base.arrays import Array
from ..base.moves import HEADINGS
from ..drawing import palette
from ..tiles.codes import N_CODES
from ..world.space import StateSpace
from .encoder import Encoder

_USUAL_SIDE = 84  # as in Atari, where the map is small enough
_SMALLEST_SIDE = 36  # what the usual three convolutions need
_RED, _GREEN, _BLUE = range(3)
_GREEN_OF_HEADING = (114, 40, 170, 225)


class _Background(NamedTuple):
    scene: int
    cells: Array
    picture: Array


class ImageEncoder(Encoder):
    """In a world with layers every letter has its own shade, and the agent's tells its heading and what it covers."""

    def __init__(self, state_space: StateSpace) -> None:
        super().__init__(state_space)
        self._scale = max(1, _USUAL_SIDE // max(state_space.shape))
        height, width = (max(side * self._scale, _SMALLEST_SIDE) for side in state_space.shape)
        self._shape = (height, width, 3)
        self.space = spaces.Box(0, 255, self._shape, np.uint8)

        tileset = state_space.tileset
        self._colours = palette.letter_colours(tileset)
        self._agent_colours = np.full((len(HEADINGS), N_CODES, 3), palette.AGENT, np.uint8)
        if not state_space.is_plain:
            codes = sorted(tileset.codes[letter] for letter in tileset.tiles)
            self._colours = _made_distinct(self._colours, codes)
            self._agent_colours[:, codes, _RED] = np.arange(len(codes))
            self._agent_colours[:, :, _GREEN] = np.array(_GREEN_OF_HEADING)[:, None]
        self._last_background: _Background | None = None

    def __call__(self, states: Array) -> Array:
        state_space = self._state_space
        scale = self._scale
        images = np.empty((len(states), *self._shape), np.uint8)
        for image, state in zip(images, states.tolist(), strict=True):
            if state == state_space.exit:  # the agent is off the map
                image[:] = self._background(0).picture
                continue
            scene, heading, row, col = state_space.split(state)
            background = self._background(scene)
            colour = self._agent_colours[heading, background.cells[row, col]]
            image[:] = background.picture
            image[row * scale : (row + 1) * scale, col * scale : (col + 1) * scale] = colour
        return images

    def _background(self, scene: int) -> _Background:
        """A scene without the agent. The last one is kept, since most steps stay in it."""
        if self._last_background is None or self._last_background.scene != scene:
            cells = self._state_space.look(scene)
            scaled = self._colours.take(cells, axis=0).repeat(self._scale, 1).repeat(self._scale, 0)
            picture = np.zeros(self._shape, np.uint8)
            picture[: scaled.shape[0], : scaled.shape[1]] = scaled
            self._last_background = _Background(scene, cells, picture)
        return self._last_background


def _made_distinct(colours: Array, codes: list[int]) -> Array:
    """A lookup in which each of the `codes` has lost as much blue as it takes to differ from the others."""
    colours = colours.copy()
    for code in codes:
        while (colours[codes] == colours[code]).all(axis=1).sum() > 1:
            colours[code, _BLUE] -= 1
    return colours
