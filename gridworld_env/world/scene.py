"""One layer of a world, as pictures and reports need it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.moves import HEADINGS, OFFSETS, TURNS
from ..maps.map import UNKNOWN
from ..tiles.tile import Tile
from .world import World


class Scene:
    def __init__(self, world: World, layer: int) -> None:
        space = world.space
        number, heading = divmod(layer, space.n_headings)
        self.world, self.layer, self.shape, self.tileset = world, layer, world.shape, world.tileset
        self.board = space.boards[space.parts(number)[0]]
        self.cells = space.looks(np.array([number])).reshape(world.shape)
        self.facing = OFFSETS[HEADINGS[heading]] if space.n_headings > 1 else None
        # Where each action leads, or for a turn, where the agent then faces.
        self.offsets = np.array(
            [OFFSETS[HEADINGS[(heading + TURNS[move]) % 4] if move in TURNS else move] for move in world.moves]
        )

    @cached_property
    def known_box(self) -> Array:
        """(2, 2): the first and the last position worth drawing, which leaves out a wide rim of unknown space."""
        shading, last = self.board.map.shading, np.subtract(self.shape, 1)
        if shading is None:
            return np.array([[0, 0], last])
        box = np.transpose([np.flatnonzero((shading != UNKNOWN).any(axis))[[0, -1]] for axis in (1, 0)])
        return (box + np.ptp(box, axis=0).max() // 20 * np.array([[-1], [1]])).clip(0, last)

    @property
    def side(self) -> int:
        """The longer side of that."""
        return int(np.ptp(self.known_box, axis=0).max()) + 1

    def where(self, rule: Callable[[Tile], Any]) -> Array:
        """The (rows, columns) mask of cells whose tile meets `rule`."""
        return self.tileset.lookup(rule)[self.cells]

    def grid(self, by_state: Any) -> Array:
        """This layer's share of an (S, ...) array, as (rows, columns, ...)."""
        return self.world.space.grid(by_state, self.layer)
