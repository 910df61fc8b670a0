"""The ways of showing a state to an agent."""

import numpy as np
from gymnasium import Space, spaces

from .arrays import Array
from .pictures import palette
from .world import World

ENCODINGS = ("index", "coords", "onehot", "image")
MAX_BYTES = 2**32
_IMAGE_SIDE = 84  # as in Atari, where the map is small enough
_SMALLEST_IMAGE_SIDE = 36  # what the usual three convolutions need


class Encoder:
    def __init__(self, world: World, encoding: str) -> None:
        if encoding not in ENCODINGS:
            raise ValueError(f"observation must be one of {', '.join(ENCODINGS)}, not {encoding!r}")
        self.encoding, self._shape, self._n_states = encoding, world.shape, world.n_states
        self.space: Space[np.int64] | Space[Array]
        if encoding == "index":
            self.space = spaces.Discrete(world.n_states)
        elif encoding == "coords":
            last_row = (world.n_states - 1) // world.shape[1]
            self.space = spaces.Box(0, np.maximum([last_row, world.shape[1] - 1], 1), dtype=np.int64)
        elif encoding == "onehot":
            self.space = spaces.Box(0, 1, (world.n_states,), np.float32)
        else:
            self._scale = max(1, _IMAGE_SIDE // max(world.shape))
            picture = palette.cell_colours(world).repeat(self._scale, 0).repeat(self._scale, 1)
            padding = [(0, max(0, _SMALLEST_IMAGE_SIDE - side)) for side in picture.shape[:2]]
            self._background = np.pad(picture, [*padding, (0, 0)])
            self.space = spaces.Box(0, 255, self._background.shape, np.uint8)

    def __call__(self, states: Array) -> Array:
        """A new array with the observation of each of `states`."""
        if self.encoding == "index":
            return states.astype(np.int64)
        if self.encoding == "onehot":
            batch = np.zeros((len(states), self._n_states), np.float32)
            batch[np.arange(len(states)), states] = 1
            return batch
        positions = np.empty((len(states), 2), np.int64)
        np.divmod(states, self._shape[1], out=(positions[:, 0], positions[:, 1]))
        if self.encoding == "coords":
            return positions
        images = np.repeat(self._background[None], len(states), axis=0)
        for image, (top, left) in zip(images, (positions * self._scale).tolist(), strict=True):
            if top < self._shape[0] * self._scale:  # past an exit, the agent is off the map
                image[top : top + self._scale, left : left + self._scale] = palette.AGENT
        return images

    def all(self) -> Array:
        size = self._n_states * self(np.zeros(1, int)).nbytes
        if size > MAX_BYTES:
            raise ValueError(
                f"all observations would take {size / 2**30:.0f} GiB, past the limit of {MAX_BYTES >> 30}; "
                "pass states= to get them in batches"
            )
        return self(np.arange(self._n_states))
