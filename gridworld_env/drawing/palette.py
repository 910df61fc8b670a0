"""Colours, from Okabe and Ito's colour-blind-safe set, and what each cell is drawn as."""

import math
import re

import numpy as np

from ..base.arrays import Array
from ..maps.map import KEPT_OUT, MARGIN, UNKNOWN
from ..tiles.codes import N_CODES
from ..tiles.tile import PLAIN, Tile
from ..tiles.tileset import TileSet, is_an_open_door
from ..world.layer_map import LayerMap

type Colour = tuple[int, int, int]

INK: Colour = (30, 30, 30)
PAPER: Colour = (255, 255, 255)
AGENT: Colour = (0, 114, 178)
TRAIL: Colour = (150, 20, 130)
STREAM: Colour = (45, 65, 95)
START: Colour = (86, 180, 233)
HOPELESS: Colour = (185, 175, 195)
COSTLY: Colour = (125, 70, 20)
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
"""The name and the colour of each reason for a cell to count as a wall."""
HEAT: list[Colour] = [(110, 150, 205), (165, 200, 225), (222, 235, 225), (252, 240, 160), (245, 205, 60)]
"""Low to high values; light throughout, so that walls, arrows and numbers show on it."""


def rgb(colour: Colour) -> tuple[float, float, float]:
    """A colour as matplotlib takes it."""
    red, green, blue = colour
    return red / 255, green / 255, blue / 255


def kind(tileset: TileSet, letter: str) -> str:
    """Which of the `KINDS` a letter is drawn as. It follows from the tile's rules, so a new letter needs none."""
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
        opens_a_door = any(other.needs == tile.item for other in tileset.tiles.values())
        return "key" if opens_a_door else "coin"
    if tile.pay:
        return "bonus" if tile.pay > 0 else "penalty"
    if is_an_open_door(letter):
        return "open door"
    return "floor" if tile == PLAIN else "other"


def cells_of_kind(layer_map: LayerMap, *kinds: str) -> Array:
    """The (rows, columns) mask of the cells that are drawn as any of these kinds."""
    tileset = layer_map.tileset
    is_wanted = np.zeros(N_CODES, bool)
    for letter in tileset.tiles:
        is_wanted[tileset.codes[letter]] = kind(tileset, letter) in kinds
    return is_wanted[layer_map.cells]


def letter_colours(tileset: TileSet) -> Array:
    """A lookup table from a cell's code to its colour."""
    lookup = np.zeros((N_CODES, 3), np.uint8)
    for letter in tileset.tiles:
        lookup[tileset.codes[letter]] = KINDS[kind(tileset, letter)]
    return lookup


def cell_colours(layer_map: LayerMap) -> Array:
    """A (rows, columns, 3) uint8 picture with a pixel for each cell."""
    colours = letter_colours(layer_map.tileset).take(layer_map.cells, axis=0)
    shading = layer_map.board.map.shading
    if shading is not None:
        for shade, (_, colour) in SHADES.items():
            colours[shading == shade] = colour
    return colours


def shrunk(colours: Array, is_solid: Array, factor: int) -> Array:
    """An RGBA picture of the solid cells, with a pixel for each square block of them. A thin wall still shows."""
    alpha = np.where(is_solid, np.uint8(255), np.uint8(0))
    picture = np.dstack([colours, alpha])
    if factor == 1:
        return picture
    parts = block_parts(picture, factor)
    darkest = parts[0].copy()
    lighter_than_any = np.int16(1000)
    least_lightness = np.full(darkest.shape[:2], lighter_than_any)
    n_solid = np.zeros(darkest.shape[:2])
    for part in parts:
        is_opaque = part[..., 3] > 0
        lightness = np.where(is_opaque, part[..., 1], lighter_than_any)  # green is most of it
        np.copyto(darkest, part, where=(lightness < least_lightness)[..., None])
        least_lightness = np.minimum(least_lightness, lightness)
        n_solid += is_opaque
    darkest[..., 3] = np.where(n_solid > 0, 255 * (0.6 + 0.4 * n_solid / factor**2), 0)  # a maze must not turn black
    return darkest


def block_parts(grid: Array, factor: int) -> list[Array]:
    """Cuts a grid into square blocks. For each place within a block, it gives the grid of what all hold there."""
    padding = [(0, 0)] * grid.ndim
    padding[:2] = [(0, -side % factor) for side in grid.shape[:2]]
    padded = np.pad(grid, padding, "edge")
    return [padded[down::factor, right::factor] for down, right in np.ndindex(factor, factor)]


def is_solid(tile: Tile) -> bool:
    """Whether the agent never acts in such a cell, so that it has no value or action worth showing."""
    passes_on = tile.item is not None or (tile.teleport is not None and tile.exit_reward is None)
    return tile.blocked or tile.terminal or tile.needs is not None or passes_on


def acting_cells(layer_map: LayerMap) -> Array:
    """The (rows, columns) mask of the cells that have a value worth showing."""
    return layer_map.where(lambda tile: not is_solid(tile))


def value_range(values: Array) -> tuple[float, float]:
    """The ends of a colour scale. It leaves out infinities, and far-off low values that would flatten the rest."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0, 1.0
    lowest, quartile, highest = np.percentile(finite, [0, 25, 100]).tolist()
    spread_of_most = highest - quartile
    if finite.size > 200 and quartile - lowest > 2 * spread_of_most > 0:
        lowest = float(finite[finite >= quartile - spread_of_most / 2].min())
    if highest - lowest > 1e-9 * abs(highest):
        return lowest, highest
    return lowest - 0.5, highest + 0.5


def number_labels(values: Array) -> list[str]:
    """Short labels, all with the same number of decimals. NaN has none."""
    return _labels(values, _shared_format(values))


def ever_shorter_labels(values: Array) -> list[list[str]]:
    """The `number_labels`, and then shorter ones. The largest value keeps two digits, unless all are whole."""
    choices = [number_labels(values)]
    finite = values[np.isfinite(values)]
    size = abs(finite).max(initial=0)
    if size >= 1e6 or 0 < size < 0.01:
        return choices
    if size <= 1:
        choices.append([re.sub(r"^(-?)0\.", r"\1.", label) for label in choices[0]])
    if 1 <= size < 2:
        choices.append(_labels(values, "z.1f"))
    if size >= 10 or _are_whole(finite):
        choices.append(_labels(values, "z.0f"))
    return choices


def log_labels(values: Array) -> list[str]:
    """Labels of a digit or two, for positive values that vary widely."""
    return [_log_label(value) for value in values.tolist()]


def _labels(values: Array, form: str) -> list[str]:
    return ["" if math.isnan(value) else format(value, form) for value in values.tolist()]


def _shared_format(values: Array) -> str:
    finite = values[np.isfinite(values)]
    size = abs(finite).max(initial=0)
    if size >= 1e6 or 0 < size < 0.01:
        return ".2g"
    if size < 2:
        return "z.2f"
    return "z.0f" if _are_whole(finite) or size >= 200 else "z.1f"


def _are_whole(finite: Array) -> bool:
    """Whether they are, but for a planner's tolerance."""
    return bool((abs(finite - finite.round()) < 1e-5).all())


def _log_label(value: float) -> str:
    if value >= 10:
        return f"{value:.0f}"
    if value < 0.00095:
        return f"{value:.0e}".replace("e-0", "e-")
    label = f"{value:.2g}" if value >= 0.1 else f"{value:.1g}"
    return label.removeprefix("0")
