"""The letters of one world, by their codes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, read_only
from .codes import GOAL, N_ASCII, N_CODES
from .tile import PLAIN, Tile

GOES_ON, ENDS, SUCCEEDS = range(3)
"""What a step does to the episode."""
_ASCII = tuple(map(chr, range(N_ASCII)))


def _unchanged_codes() -> Array:
    return np.arange(N_CODES, dtype=np.uint8)


@dataclass(frozen=True, eq=False)
class TileSet:
    """A *lookup* is an array with an entry for each code, so that `lookup[cells]` has one for each cell."""

    letters: tuple[str, ...]
    """The letter of each code."""
    tiles: Mapping[str, Tile]
    """The tile of each letter that has one."""
    emptied: Array = field(default_factory=_unchanged_codes)
    """A lookup of the code that a cell has once its item is gone."""
    opened: Array = field(default_factory=_unchanged_codes)
    """A lookup of the code that a door has once it is open."""

    def lookup(self, rule: Callable[[Tile], Any], dtype: Any = bool) -> Array:
        """A new lookup of `rule` of each tile. Among floats, None becomes NaN."""
        lookup = np.full(N_CODES, rule(PLAIN), dtype)
        for letter, tile in self.tiles.items():
            lookup[self.codes[letter]] = rule(tile)
        return lookup

    def tile_of(self, code: int) -> Tile:
        return self.tiles[self.letters[code]]

    @cached_property
    def codes(self) -> Mapping[str, int]:
        """The code of each letter."""
        return {letter: code for code, letter in enumerate(self.letters)}

    @cached_property
    def walls(self) -> Array:
        """A lookup of the cells that are always blocked."""
        return read_only(self.lookup(lambda tile: tile.blocked))

    @cached_property
    def floors(self) -> Array:
        """A lookup of the cells that have no rule of their own."""
        return read_only(self.lookup(lambda tile: tile == PLAIN))

    @cached_property
    def goals(self) -> Array:
        """A lookup of the endings that count as success: G, and any other that pays."""
        lookup = self.lookup(lambda tile: tile.ends and tile.pay > 0)
        lookup[GOAL] = self.tiles.get("G", PLAIN).ends
        return read_only(lookup)

    @cached_property
    def hazards(self) -> Array:
        """A lookup of the pits and cliffs."""
        lookup = self.lookup(lambda tile: tile.is_pit)
        lookup[GOAL] = False
        return read_only(lookup)

    @cached_property
    def endings(self) -> Array:
        """A lookup of what being in a cell does to the episode. A wall ends it, though nothing leads into one."""
        ends = self.lookup(lambda tile: tile.blocked or tile.terminal)
        lookup = np.full(N_CODES, GOES_ON, np.uint8)
        lookup[ends] = ENDS
        lookup[ends & self.goals] = SUCCEEDS
        return read_only(lookup)


def make_tileset(tiles: Mapping[str, Tile], other_letters: Sequence[str]) -> TileSet:
    """The tiles whose letters have a code on a map with these letters beyond ASCII."""
    letters = (*_ASCII, *other_letters)
    return TileSet(letters, {letter: tile for letter, tile in tiles.items() if letter in letters})


def tileset_in_play(tileset: TileSet, used: Collection[str]) -> TileSet:
    """Just the `used` letters, and new ones for a cell whose item is gone and for a door that is open."""
    used_tiles = {letter: tile for letter, tile in tileset.tiles.items() if letter in used}
    letters = list(tileset.letters)
    tiles = dict(used_tiles)

    def add(letter: str, tile: Tile) -> int:
        if letter not in letters:
            if len(letters) == N_CODES:
                raise ValueError("the map has too many kinds of item, door and letter beyond ASCII; the limit is 128")
            letters.append(letter)
        if tiles.setdefault(letter, tile) != tile:  # the user has made "." something else
            return add(letter * 2, tile)
        return letters.index(letter)

    emptied = _unchanged_codes()
    opened = _unchanged_codes()
    for letter, tile in used_tiles.items():
        code = tileset.codes[letter]
        if tile.item:
            bare = replace(tile, item=None, reward=None, needs=None, count=None)
            emptied[code] = add("." if bare == PLAIN else f".{letter}", bare)
        if tile.needs:
            opened[code] = add(f"/{letter}", replace(tile, needs=None, count=None))
    return TileSet(tuple(letters), tiles, read_only(emptied), read_only(opened))


def is_an_open_door(letter: str) -> bool:
    """Whether `tileset_in_play` made up this letter for one."""
    return letter.startswith("/") and len(letter) > 1
