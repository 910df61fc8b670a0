"""The letters of one world, by their codes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array
from .tile import GOAL, N_CODES, PLAIN, Tile

GOES_ON, ENDS, SUCCEEDS = range(3)
"""What a step does to the episode."""


class TileSet:
    """It adds letters of its own, for a cell whose item is gone and for a door that is open."""

    def __init__(self, tiles: Mapping[str, Tile], other_letters: Sequence[str]) -> None:
        self.letters = [*map(chr, range(128)), *other_letters]
        self.tiles = {letter: tile for letter, tile in tiles.items() if letter in self.letters}
        self.codes = {letter: code for code, letter in enumerate(self.letters)}
        self.emptied = np.arange(N_CODES, dtype=np.uint8)
        self.opened = self.emptied.copy()

    def add_changed_letters(self) -> None:
        """Fills `emptied` and `opened`, which lead from a code to that of the changed cell."""
        for letter, tile in list(self.tiles.items()):
            if tile.item:
                bare = replace(tile, item=None, reward=None, needs=None, count=None)
                self.emptied[self.codes[letter]] = self._add("." if bare == PLAIN else f".{letter}", bare)
            if tile.needs:
                self.opened[self.codes[letter]] = self._add(f"/{letter}", replace(tile, needs=None, count=None))

    def per_letter(self, rule: Callable[[Tile], Any], dtype: Any = bool) -> Array:
        """A lookup table from a cell's code to `rule` of its tile. In a float table, None becomes NaN."""
        table = np.full(N_CODES, rule(PLAIN), dtype)
        for letter, tile in self.tiles.items():
            table[self.codes[letter]] = rule(tile)
        return table

    @cached_property
    def goals(self) -> Array:
        """A lookup table of the endings that count as success: G, and any other that pays."""
        table = self.per_letter(lambda tile: tile.ends and tile.pay > 0)
        table[GOAL] = self.tiles.get("G", PLAIN).ends
        return table

    @property
    def hazards(self) -> Array:
        """A lookup table of the pits and cliffs."""
        table = self.per_letter(lambda tile: tile.is_pit)
        table[GOAL] = False
        return table

    @cached_property
    def endings(self) -> Array:
        """A lookup table of what being in a cell does to the episode. Nothing leads into a wall."""
        return self.per_letter(lambda tile: tile.blocked or tile.terminal, np.uint8) << self.goals

    def _add(self, letter: str, tile: Tile) -> int:
        if letter not in self.codes:
            if len(self.letters) == N_CODES:
                raise ValueError("the map has too many kinds of item, door and letter beyond ASCII; the limit is 128")
            self.codes[letter] = len(self.letters)
            self.letters.append(letter)
        if self.tiles.setdefault(letter, tile) != tile:  # the user has made "." something else
            return self._add(letter * 2, tile)
        return self.codes[letter]
