"""The marks drawn on cells, as polygons in cell units: x to the right, y down, and the centre at 0."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Position
from ..base.moves import OFFSETS
from ..tiles.tile import PLAIN
from ..world.layer_map import LayerMap
from . import palette

DETAILED_SIDE = 48
"""The longest map on which every cell gets its mark."""
_LANDMARKS = 30
CORNER = np.array([-0.32, -0.32])


class Mark(NamedTuple):
    cells: Array  # (n, 2) positions
    polygon: Array  # (corners, 2)
    colour: palette.Colour


def _round(corners: int, radius: float, inner: float | None = None) -> Array:
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    length = np.resize([radius, inner or radius], corners)
    return np.column_stack([length * np.sin(angle), -length * np.cos(angle)])


def turned(polygon: Array, heading: Position | Array) -> Array:
    """A polygon that points right, turned toward (down, right)."""
    down, right = np.divide(heading, np.hypot(*heading))
    return polygon @ np.array([[right, down], [-down, right]])


DISC = _round(40, 0.3)
STAR = _round(10, 0.38, 0.16)
DIAMOND = _round(4, 0.36)
_ARM = np.array([[0.07, -0.07], [0.36, -0.07], [0.36, 0.07]])
CROSS = np.concatenate([turned(_ARM, heading) for heading in ((1, 1), (1, -1), (-1, -1), (-1, 1))])
_CHEVRON = np.array([[-0.04, -0.1], [0.05, 0], [-0.04, 0.1], [-0.08, 0.1], [0.01, 0], [-0.08, -0.1]])


_BAR = np.array([[-0.3, -0.09], [0.3, -0.09], [0.3, 0.09], [-0.3, 0.09]])
_SHAPES = {"goal": STAR, "pit": CROSS, "teleport": DIAMOND, "bonus": turned(CROSS, (1, 1)), "penalty": _BAR}


def _box(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


_BOW, _BIT = np.array([-0.2, 0]), [[-0.1, -0.05], [0.38, -0.05], [0.38, 0.19], [0.3, 0.19], [0.3, 0.05], [0.23, 0.05]]
_KEY_SHAFT = np.array([*_BIT, [0.23, 0.15], [0.15, 0.15], [0.15, 0.05], [-0.1, 0.05]])
_FIGURES: dict[str, list[tuple[Array, palette.Colour]]] = {
    "key": [(_KEY_SHAFT, palette.INK), (DISC * 0.6 + _BOW, palette.INK), (DISC * 0.27 + _BOW, palette.KINDS["key"])],
    "coin": [
        (DISC * 1.05, palette.INK),
        (DISC * 0.92, palette.KINDS["key"]),
        (_box(-0.04, -0.15, 0.04, 0.15), palette.INK),
    ],
    "door": [
        (DISC * 0.42 + [0, -0.1], palette.PAPER),
        (np.array([[0, -0.18], [0.12, 0.25], [-0.12, 0.25]]), palette.PAPER),
    ],
    "open door": [(_box(-0.5, y, 0.5, y + 0.07), palette.KINDS["door"]) for y in (-0.5, 0.43)],
}
POINTED_AGENT = np.array([[0.36, 0], [-0.26, 0.3], [-0.14, 0], [-0.26, -0.3]])
_HALF_S = [
    [0.12, -0.19],
    [-0.08, -0.19],
    [-0.12, -0.15],
    [-0.12, -0.01],
    [-0.08, 0.03],
    [0.06, 0.03],
    [0.06, 0.13],
    [-0.12, 0.13],
]
_LETTER_S = np.concatenate([_HALF_S, np.negative(_HALF_S)])
PATH_SHIFT = 0.39
"""How far down and right of the cells' centres a path runs, where numbers are written there."""


def _outlined(cells: Array, polygon: Array, colour: palette.Colour, shift: Array | float = 0.0) -> Iterator[Mark]:
    rim = polygon + 0.22 * abs(polygon).max() * polygon / np.hypot(*polygon.T)[:, None]
    yield Mark(cells, rim + shift, palette.INK)
    yield Mark(cells, polygon + shift, colour)


def marks(layer_map: LayerMap) -> Iterator[Mark]:
    """What tells starts, goals, pits, teleports, one-way cells and wind apart without relying on colour."""
    starts = np.column_stack(np.divmod(layer_map.board.starts, layer_map.shape[1]))[
        : None if layer_map.board.marks_start else 0
    ]
    if max(layer_map.shape) > DETAILED_SIDE:
        size = layer_map.side / 30
        if len(starts) <= _LANDMARKS:
            yield from _outlined(starts, DISC * size, palette.START)
            yield Mark(starts, _LETTER_S * size, palette.INK)
        for kind, shape in (
            ("key", DIAMOND * 0.8),
            ("coin", DISC * 0.7),
            ("door", _round(4, 0.3)),
            ("goal", STAR * 1.3),
        ):
            if len(cells := np.argwhere(palette.cells_of_kind(layer_map, kind))) <= _LANDMARKS:
                yield from _outlined(cells, shape * size, palette.KINDS[kind])
        return

    yield from _outlined(starts, DISC * 0.42, palette.START, CORNER)
    yield Mark(starts, _LETTER_S * 0.42 + CORNER, palette.INK)
    badges = cycle([_round(3, 0.13), _round(4, 0.13), _round(5, 0.11), -_round(3, 0.13), _round(8, 0.13, 0.06)])
    for letter, tile in layer_map.tileset.tiles.items():
        cells, kind = (
            np.argwhere(layer_map.cells == layer_map.tileset.codes[letter]),
            palette.kind(layer_map.tileset, letter),
        )
        if kind in _FIGURES:
            yield from (Mark(cells, polygon, colour) for polygon, colour in _FIGURES[kind])
        elif kind in _SHAPES and palette.is_solid(tile):
            yield Mark(cells, _SHAPES[kind], palette.PAPER)
        elif kind in ("bonus", "penalty"):
            yield from _outlined(cells, DISC * 0.42, palette.KINDS[kind], CORNER)
            yield Mark(cells, _SHAPES[kind] * 0.28 + CORNER, palette.INK)
        elif kind in _SHAPES:  # the middle of the cell is for its own value
            yield from _outlined(cells, _SHAPES[kind] * 0.42, palette.KINDS[kind], CORNER)
        if kind == "teleport" and layer_map.board.landings.get(letter, -1) >= 0:
            yield from _link(layer_map, cells, layer_map.board.landings[letter], palette.is_solid(tile))
        if kind == "other" and replace(tile, one_way=None) != PLAIN:  # each such letter gets a shape of its own
            yield from _outlined(cells, next(badges), palette.KINDS[kind], CORNER * [-1, 1])
        if tile.one_way:
            yield Mark(cells, turned(_CHEVRON * 1.6, OFFSETS[tile.one_way]) - CORNER, palette.INK)
    if layer_map.world.wind is not None:
        open_cells = layer_map.where(lambda tile: not tile.blocked)
        for gust in range(3):
            for down in (-1, 1):
                cells = np.argwhere(open_cells & (-down * layer_map.world.wind > gust))
                yield Mark(cells, turned(_CHEVRON, (down, 0)) + np.array([0.34, 0.38 - 0.1 * gust]), palette.AGENT)


def _link(layer_map: LayerMap, cells: Array, landing: int, is_solid: bool) -> Iterator[Mark]:
    """A row of dots from each teleport to where it lands, which bows out so that it misses the marks in between."""
    target, colour = np.array(divmod(landing, layer_map.shape[1])), palette.KINDS["teleport"]
    yield Mark(target[None], DISC * 0.3 + CORNER, colour)
    for cell in cells if len(cells) <= _LANDMARKS else ():
        way = target - cell
        along = np.linspace(0, 1, int(7 * np.hypot(*way)) + 2)[1:-1, None]
        bow = np.array([way[1], -way[0]]) / max(np.hypot(*way), 1) * 0.5 * along * (1 - along)
        dots = along * way + bow
        dots = dots[abs(dots + CORNER).max(axis=1) > 0.45] if is_solid else dots  # its own mark fills the cell
        yield Mark(cell + dots, DISC * 0.09 + CORNER, colour)
