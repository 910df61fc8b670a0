"""Colours, from Okabe and Ito's colour-blind-safe set, and what each cell is drawn as."""

import numpy as np

from ..base.arrays import Array
from ..maps.map import KEPT_OUT, MARGIN, UNKNOWN
from ..tiles.codes import N_CODES
from ..tiles.tile import PLAIN, Tile
from ..tiles.tileset import TileSet
from ..world.layer_map import LayerMap

Colour = tuple[int, int, int]

INK: Colour = (30, 30, 30)
PAPER: Colour = (255, 255, 255)
AGENT: Colour = (0, 114, 178)
TRAIL: Colour = (150, 20, 130)
STREAM: Colour = (45, 65, 95)
START: Colour = (86, 180, 233)
HOPELESS: Colour = (185, 175, 195)
KINDS: dict[str, Colour] = {
    "floor": (247, 247, 244),
    "wall": (64, 64, 70),
    "goal": (0, 158, 115),
    "pit": (213, 94, 0),
    "teleport": (204, 121, 167),
    "bonus": (160, 220, 200),
    "penalty": (240, 190, 110),
    "key": (240, 228, 66),
    "coin": (230, 159, 0),
    "door": (140, 92, 45),
    "open door": (232, 216, 192),
    "other": (215, 220, 230),
}
SHADES: dict[int, tuple[str, Colour]] = {
    UNKNOWN: ("unknown", (128, 142, 138)),
    KEPT_OUT: ("kept out", (150, 85, 80)),
    MARGIN: ("within the radius", (232, 222, 212)),
}
"""For the cells that only count as walls."""
HEAT: list[Colour] = [(110, 150, 205), (165, 200, 225), (222, 235, 225), (252, 240, 160), (245, 205, 60)]
"""Low to high values; light throughout, so that walls, arrows and numbers show on it."""


def kind(tileset: TileSet, letter: str) -> str:
    tile = tileset.tiles[letter]
    if tile.blocked:
        return "wall"
    if tile.needs:
        return "door"
    if tileset.goals[tileset.codes[letter]]:
        return "goal"
    if tile.is_pit:
        return "pit"
    if tile.teleport is not None:
        return "teleport"
    if tile.item:
        return "key" if any(other.needs == tile.item for other in tileset.tiles.values()) else "coin"
    if tile.pay:
        return "bonus" if tile.pay > 0 else "penalty"
    return "open door" if letter.startswith("/") and len(letter) > 1 else "floor" if tile == PLAIN else "other"


def cells_of_kind(layer_map: LayerMap, *kinds: str) -> Array:
    """A (rows, columns) mask."""
    tileset, lookup = layer_map.tileset, np.zeros(N_CODES, bool)
    lookup[[tileset.codes[letter] for letter in tileset.tiles if kind(tileset, letter) in kinds]] = True
    return lookup[layer_map.cells]


def letter_colours(tileset: TileSet) -> Array:
    """A lookup table from a cell's code to its colour."""
    lookup = np.zeros((N_CODES, 3), np.uint8)
    for letter in tileset.tiles:
        lookup[tileset.codes[letter]] = KINDS[kind(tileset, letter)]
    return lookup


def cell_colours(layer_map: LayerMap) -> Array:
    """A (rows, columns, 3) uint8 picture with a pixel for each cell."""
    colours, shading = letter_colours(layer_map.tileset).take(layer_map.cells, axis=0), layer_map.board.map.shading
    for shade, (_, colour) in SHADES.items() if shading is not None else ():
        colours[shading == shade] = colour
    return colours


def shrunk(layer_map: LayerMap, colours: Array, is_solid: Array, factor: int) -> Array:
    """(rows, columns, 4): the solid cells with one pixel for each block, in which a thin wall still shows."""
    picture = np.dstack([colours, is_solid * np.uint8(255)])
    if factor == 1:
        return picture
    padded = np.pad(picture, [(0, -side % factor) for side in layer_map.shape] + [(0, 0)], "edge")
    darkest = padded[::factor, ::factor].copy()
    least, count = np.full(darkest.shape[:2], 1000), np.zeros(darkest.shape[:2])
    for down, right in np.ndindex(factor, factor):
        part = padded[down::factor, right::factor]
        lightness = np.where(part[..., 3] > 0, part[..., 1], np.int16(1000))
        np.copyto(darkest, part, where=(lightness < least)[..., None])
        least, count = np.minimum(least, lightness), count + (part[..., 3] > 0)
    darkest[..., 3] = np.where(count > 0, 255 * (0.6 + 0.4 * count / factor**2), 0)  # a maze must not turn black
    return darkest


def is_solid(tile: Tile) -> bool:
    """Whether the agent never acts in such a cell, so that it has no value or action worth showing."""
    passes_on = tile.item is not None or (tile.teleport is not None and tile.exit_reward is None)
    return tile.blocked or tile.terminal or tile.needs is not None or passes_on


def value_range(values: Array) -> tuple[float, float]:
    """The ends of a colour scale. It leaves out infinities, and far-off low values that would flatten the rest."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0, 1.0
    lowest, low, highest = np.percentile(finite, [0, 25, 100]).tolist()
    if finite.size > 200 and low - lowest > 2 * (highest - low) > 0:
        lowest = float(finite[finite >= low - (highest - low) / 2].min())
    return (lowest, highest) if highest - lowest > 1e-9 * abs(highest) else (lowest - 0.5, highest + 0.5)


def number_labels(values: Array, is_log: bool = False) -> list[str]:
    """Short labels, all with the same number of decimals, or on a log scale of digits. NaN has none."""
    if is_log:
        forms = [".0f" if value >= 10 else ".2g" if value >= 0.1 else ".1g" for value in values.tolist()]
        return [label.removeprefix("0") or "0" for label in map(format, values.tolist(), forms)]
    size = abs(values[np.isfinite(values)]).max(initial=0)
    form = ".2g" if size >= 1e6 or 0 < size < 0.01 else f"z.{0 if size >= 200 else 1 if size >= 2 else 2}f"
    if size >= 2 and np.array_equal(values, values.round(), equal_nan=True) and size < 1e6:
        form = "z.0f"
    return [format(value, form) * (value == value) for value in values.tolist()]
