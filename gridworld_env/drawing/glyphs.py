"""The marks drawn on cells, as polygons in cell units: x to the right, y down, and the centre at 0."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Position
from ..base.moves import OFFSETS
from ..maps.board import RESTART
from ..tiles.tile import PLAIN
from ..world.layer_map import LayerMap
from . import palette

DETAILED_SIDE = 48
"""The longest map on which every cell gets its mark."""
_MOST_LANDMARKS = 30  # of one kind
CORNER = np.array([-0.32, -0.32])
"""Where a small mark goes, so that the middle of the cell is left for its value."""


class Mark(NamedTuple):
    cells: Array  # (n, 2) positions
    polygon: Array  # (corners, 2)
    colour: palette.Colour


def _round(corners: int, radius: float, inner: float | None = None) -> Array:
    """A regular polygon, or a star if every second corner lies at the `inner` radius."""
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


_BOW = np.array([-0.2, 0])
_KEY_SHAFT = np.array(
    [
        [-0.1, -0.05],
        [0.38, -0.05],
        [0.38, 0.19],
        [0.3, 0.19],
        [0.3, 0.05],
        [0.23, 0.05],
        [0.23, 0.15],
        [0.15, 0.15],
        [0.15, 0.05],
        [-0.1, 0.05],
    ]
)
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


_LANDMARKS = {"key": DIAMOND * 0.8, "coin": DISC * 0.7, "door": _round(4, 0.3), "goal": STAR * 1.3}
_BADGES = [_round(3, 0.13), _round(4, 0.13), _round(5, 0.11), -_round(3, 0.13), _round(8, 0.13, 0.06)]
_SMALL = 0.42  # the size of a mark in a corner
_MOST_GUSTS = 3


def is_detailed(layer_map: LayerMap) -> bool:
    """Whether the map is small enough for every cell to get its mark."""
    return max(layer_map.shape) <= DETAILED_SIDE


def marks(layer_map: LayerMap) -> Iterator[Mark]:
    """What tells starts, goals, pits, teleports, one-way cells and wind apart without relying on colour."""
    if not is_detailed(layer_map):
        yield from _landmarks(layer_map)
        return
    starts = _marked_starts(layer_map)
    yield from _outlined(starts, DISC * _SMALL, palette.START, CORNER)
    yield Mark(starts, _LETTER_S * _SMALL + CORNER, palette.INK)
    badges = cycle(_BADGES)
    for letter in layer_map.tileset.tiles:
        yield from _letter_marks(layer_map, letter, badges)
    if layer_map.world.wind is not None:
        yield from _wind_marks(layer_map, layer_map.world.wind)


def _marked_starts(layer_map: LayerMap) -> Array:
    """The (n, 2) positions of the starts, or none where any floor is one."""
    board = layer_map.board
    if not board.marks_start:
        return np.empty((0, 2), int)
    return np.column_stack(np.divmod(board.starts, layer_map.shape[1]))


def _landmarks(layer_map: LayerMap) -> Iterator[Mark]:
    """On a large map, only what there are few of gets a mark, and that is many cells wide."""
    size = layer_map.side / 30
    starts = _marked_starts(layer_map)
    if len(starts) <= _MOST_LANDMARKS:
        yield from _outlined(starts, DISC * size, palette.START)
        yield Mark(starts, _LETTER_S * size, palette.INK)
    for kind, shape in _LANDMARKS.items():
        cells = np.argwhere(palette.cells_of_kind(layer_map, kind))
        if len(cells) <= _MOST_LANDMARKS:
            yield from _outlined(cells, shape * size, palette.KINDS[kind])


def _letter_marks(layer_map: LayerMap, letter: str, badges: Iterator[Array]) -> Iterator[Mark]:
    """The marks of one letter's cells. A letter whose rules have no picture takes the next of the `badges`."""
    tileset = layer_map.tileset
    tile = tileset.tiles[letter]
    kind = palette.kind(tileset, letter)
    colour = palette.KINDS[kind]
    cells = np.argwhere(layer_map.cells == tileset.codes[letter])
    if kind in _FIGURES:
        for polygon, ink in _FIGURES[kind]:
            yield Mark(cells, polygon, ink)
    elif kind in _SHAPES and palette.is_solid(tile):
        yield Mark(cells, _SHAPES[kind], palette.PAPER)
    elif kind in ("bonus", "penalty"):
        yield from _outlined(cells, DISC * _SMALL, colour, CORNER)
        yield Mark(cells, _SHAPES[kind] * 0.28 + CORNER, palette.INK)
    elif kind in _SHAPES:
        yield from _outlined(cells, _SHAPES[kind] * _SMALL, colour, CORNER)
    elif kind == "other" and replace(tile, one_way=None) != PLAIN:
        yield from _outlined(cells, next(badges), colour, CORNER * [-1, 1])

    landing = layer_map.board.landings.get(letter, RESTART)
    if kind == "teleport" and landing != RESTART:
        yield from _link(layer_map, cells, landing, palette.is_solid(tile))
    if tile.one_way:
        yield Mark(cells, turned(_CHEVRON * 1.6, OFFSETS[tile.one_way]) - CORNER, palette.INK)


def _wind_marks(layer_map: LayerMap, wind: Array) -> Iterator[Mark]:
    """A chevron for each row that the wind pushes by."""
    is_open = layer_map.where(lambda tile: not tile.blocked)
    for gust in range(_MOST_GUSTS):
        shift = np.array([0.34, 0.38 - 0.1 * gust])
        for down, is_blowing in ((-1, wind > gust), (1, wind < -gust)):
            yield Mark(np.argwhere(is_open & is_blowing), turned(_CHEVRON, (down, 0)) + shift, palette.AGENT)


def _link(layer_map: LayerMap, cells: Array, landing: int, is_solid: bool) -> Iterator[Mark]:
    """A row of dots from each teleport to where it lands, which bows out so that it misses the marks in between."""
    target = np.array(divmod(landing, layer_map.shape[1]))
    colour = palette.KINDS["teleport"]
    yield Mark(target[None], DISC * 0.3 + CORNER, colour)
    if len(cells) > _MOST_LANDMARKS:
        return
    for cell in cells:
        down, right = target - cell
        length = np.hypot(down, right)
        along = np.linspace(0, 1, int(7 * length) + 2)[1:-1, None]
        sideways = np.array([right, -down]) / max(length, 1)
        dots = along * [down, right] + sideways * 0.5 * along * (1 - along)
        if is_solid:  # its own mark fills the cell
            dots = dots[abs(dots + CORNER).max(axis=1) > 0.45]
        yield Mark(cell + dots, DISC * 0.09 + CORNER, colour)


def _outlined(cells: Array, polygon: Array, colour: palette.Colour, shift: Array | float = 0.0) -> Iterator[Mark]:
    """The polygon on top of a slightly larger one in ink."""
    rim = polygon + 0.22 * abs(polygon).max() * polygon / np.hypot(*polygon.T)[:, None]
    yield Mark(cells, rim + shift, palette.INK)
    yield Mark(cells, polygon + shift, colour)
