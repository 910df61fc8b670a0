"""The map as it looks in one layer, for pictures and reports."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, Position
from ..base.moves import HEADINGS, OFFSETS, TURNS
from ..maps.map import UNKNOWN
from ..tiles.tile import Tile
from .world import World


class LayerMap:
    def __init__(self, world: World, layer: int) -> None:
        scene, heading = world.space.scene_and_heading(layer)
        self.world = world
        self.layer = layer
        self.shape = world.shape
        self.tileset = world.tileset
        self.board = world.space.board_of(layer)
        self.cells = world.space.look(scene)
        """(rows, columns): the codes, with items gone, doors open and the goal in place."""
        self.facing = OFFSETS[HEADINGS[heading]] if world.space.has_heading else None
        """The step that leads forward, if the agent has a heading."""
        self.offsets = np.array([_offset(move, heading) for move in world.moves])
        """(A, 2): where each action leads, or for a turn, where the agent then faces."""

    @cached_property
    def known_box(self) -> Array:
        """(2, 2): the first and the last position worth drawing, which leaves out a wide rim of unknown space."""
        shading = self.board.map.shading
        last = np.subtract(self.shape, 1)
        if shading is None:
            return np.array([[0, 0], last])
        is_known = shading != UNKNOWN
        rows = np.flatnonzero(is_known.any(axis=1))
        cols = np.flatnonzero(is_known.any(axis=0))
        top_left = np.array([rows[0], cols[0]])
        bottom_right = np.array([rows[-1], cols[-1]])
        margin = (bottom_right - top_left).max() // 20
        return np.array([top_left - margin, bottom_right + margin]).clip(0, last)

    @property
    def side(self) -> int:
        """The longer side of the `known_box`, in cells."""
        return int(np.ptp(self.known_box, axis=0).max()) + 1

    @property
    def has_diagonal_moves(self) -> bool:
        return bool(self.offsets.all(axis=1).any())

    def where(self, rule: Callable[[Tile], Any]) -> Array:
        """The (rows, columns) mask of cells whose tile meets `rule`."""
        return self.tileset.lookup(rule)[self.cells]

    def grid(self, by_state: Any) -> Array:
        """This layer's share of an (S, ...) array, as (rows, columns, ...)."""
        return self.world.space.grid(by_state, self.layer)


def _offset(move: str, heading: int) -> Position:
    if move not in TURNS:
        return OFFSETS[move]
    new_heading = (heading + TURNS[move]) % len(HEADINGS)
    return OFFSETS[HEADINGS[new_heading]]
