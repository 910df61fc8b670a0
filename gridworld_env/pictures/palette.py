"""Colours, from Okabe and Ito's colour-blind-safe set, and what each cell is drawn as."""

import numpy as np

from ..arrays import Array
from ..scene import Scene
from ..tiles import N_CODES, PLAIN, Tile
from ..tileset import TileSet

Colour = tuple[int, int, int]

INK: Colour = (30, 30, 30)
PAPER: Colour = (255, 255, 255)
AGENT: Colour = (0, 114, 178)
TRAIL: Colour = (213, 94, 0)
START: Colour = (86, 180, 233)
TURN: Colour = (170, 50, 140)
HOPELESS: Colour = (165, 160, 170)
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
    if tile.ends or (tile.teleport == "S" and tile.pay < 0):
        return "pit"
    if tile.teleport is not None:
        return "teleport"
    if tile.item:
        return "key" if any(other.needs == tile.item for other in tileset.tiles.values()) else "coin"
    if tile.pay:
        return "bonus" if tile.pay > 0 else "penalty"
    return "open door" if letter.startswith("/") and len(letter) > 1 else "floor" if tile == PLAIN else "other"


def cells_of_kind(scene: Scene, *kinds: str) -> Array:
    """A (rows, columns) mask."""
    tileset, lookup = scene.tileset, np.zeros(N_CODES, bool)
    lookup[[tileset.codes[letter] for letter in tileset.tiles if kind(tileset, letter) in kinds]] = True
    return lookup[scene.cells]


def letter_colours(tileset: TileSet) -> Array:
    """A lookup table from a cell's code to its colour."""
    lookup = np.zeros((N_CODES, 3), np.uint8)
    for letter in tileset.tiles:
        lookup[tileset.codes[letter]] = KINDS[kind(tileset, letter)]
    return lookup


def cell_colours(scene: Scene) -> Array:
    """A (rows, columns, 3) uint8 picture with a pixel for each cell."""
    return letter_colours(scene.tileset).take(scene.cells, axis=0)


def is_solid(tile: Tile) -> bool:
    """Whether the agent never acts in such a cell, so that it has no value or action worth showing."""
    passes_on = tile.item is not None or (tile.teleport is not None and tile.exit_reward is None)
    return tile.blocked or tile.terminal or tile.needs is not None or passes_on


def value_range(values: Array) -> tuple[float, float]:
    """The ends of a colour scale. It leaves out infinities, and a few far-off values that would flatten the rest."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0, 1.0
    lowest, low, highest = np.percentile(finite, [0, 5, 100]).tolist()
    if finite.size > 200 and 2 * (low - lowest) > highest - low > 0:
        lowest = float(finite[finite >= low - (highest - low) / 4].min())
    return (lowest, highest) if highest - lowest > 1e-9 * abs(highest) else (lowest - 0.5, highest + 0.5)


def number_labels(values: Array) -> list[str]:
    """Short labels, all with the same number of decimals."""
    size = abs(values[np.isfinite(values)]).max(initial=0)
    form = ".2g" if size >= 1e6 or 0 < size < 0.01 else f"z.{0 if size >= 200 else 1 if size >= 2 else 2}f"
    if size >= 2 and (values == values.round()).all() and size < 1e6:
        form = "z.0f"
    return [format(value, form) for value in values.tolist()]
