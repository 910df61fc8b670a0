"""Layouts: what the letters and numbers in a table of cells mean."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..tiles.codes import N_CODES, is_number
from ..tiles.legend import Legend
from ..tiles.tile import Tile
from .cells import FLOORS, Cells, split, title_hint
from .map import Map

_AS_COSTS = "pass it as costs= or --costs"


def parse_layout(layout: Any, legend: Legend, source: str = "layout") -> Map:
    """Where no letter stands for floor, 0 does, or else a space. Beside letters, a number is an exit that pays it."""
    cells = split(layout, legend.spellings, source)
    if len(cells.keys) > N_CODES:
        raise ValueError(f"{source} has {len(cells.keys):,} different cells; for a cost in each cell, {_AS_COSTS}")
    found = set(cells.symbols.values())
    if cells.was_padded and not found & FLOORS and not _is_enclosed(cells.grid):
        raise ValueError(
            f"{source}: the empty cells around the map may be floor or padding; for floor pass tiles={{' ': 'floor'}} "
            "or --letters ' =floor', and otherwise take them out"
        )
    spellings = dict(legend.spellings)
    numbers = set(filter(is_number, found))
    letters, unnamed = found - numbers - {" "}, numbers - spellings.keys()
    if not found & FLOORS:
        spellings.setdefault(" ", ".")
    meanings = {spellings.get(letter) for letter in found - numbers}
    has_floor, is_binary = bool(meanings & {".", "F", " "}), bool(unnamed) and "0" in numbers and unnamed <= {"0", "1"}

    exits = {}
    if not letters or (is_binary and not has_floor and "#" not in meanings):
        walls = unnamed - {"0"}
        if len(walls) > 1 or (walls - {"1"} and unnamed != numbers):
            raise _ambiguous(cells, walls - {"1"}, "a wall, like any nonzero number, or a code for something else")
        is_inverted = spellings.get("0") == "#" or any(spellings.get(number) == "." for number in numbers - {"0"})
        spellings |= {number: "." if (number == "0") != is_inverted else "#" for number in unnamed}
    elif unnamed and not cells.is_packed:
        lacks_walls = unnamed == {"1"} and "#" not in meanings and " " in found
        if is_binary or lacks_walls or not has_floor:
            raise _ambiguous(cells, unnamed, "an exit that pays it, or a code for floor or wall")
        exits = {number: Tile(exit_reward=float(number)) for number in unnamed}
        spellings |= {number: number for number in unnamed}
    return replace(spelled(cells, spellings, source), tiles=exits)


def spelled(cells: Cells, spellings: Mapping[str, str], source: str) -> Map:
    """With each symbol replaced by the code of the letter that it spells."""
    if unknown := set(cells.symbols.values()) - spellings.keys():
        place, letter = cells.first(unknown)
        if len(letter) > 1:
            hint = "; if this is a list of maps, pass it as random_layout=" if source == "layout" else ""
            raise ValueError(f"{place} holds {letter!r}, which is not one letter or number{hint}{title_hint(place)}")
        kind = "floor" if letter == " " else "wall"
        raise ValueError(
            f"{place} has the unknown letter {letter!r}; the letters are {' '.join(sorted(set(spellings.values())))}, "
            f"and you can name it as in tiles={{{letter!r}: {kind!r}}} or --letters={f'{letter}={kind}'!r}"
            + title_hint(place)
        )
    letters = {spellings[each] for each in cells.symbols.values()}
    others = sorted(letter for letter in letters if len(letter) > 1 or not letter.isascii())
    if len(others) > N_CODES - 128:
        raise ValueError(f"{source} has {len(others)} numbers and letters beyond ASCII, past the limit of 128")
    lookup = np.zeros(max(cells.symbols) + 1, np.uint8)
    for index, each in cells.symbols.items():
        letter = spellings[each]
        lookup[index] = 128 + others.index(letter) if letter in others else ord(letter)
    return Map(lookup[cells.grid], source, other_letters=tuple(others))


def _ambiguous(cells: Cells, numbers: set[str], readings: str) -> ValueError:
    place, number = cells.first(numbers)
    return ValueError(
        f"{place} holds {number}, which may be {readings}. If the numbers are costs, {_AS_COSTS}; otherwise name each, "
        f"as in tiles={{{number}: 'wall'}} or --letters={number}=wall"
    )


def _is_enclosed(grid: Array) -> bool:
    """Whether one letter runs all round, so that what lies outside cannot matter."""
    return len(np.unique(np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]]))) == 1


def refuse_numbers_beside_a_goal(chosen: Map) -> None:
    """With a goal to go to, a number on the way may be an exit or the cost of a step."""
    exits = [letter for letter, tile in chosen.tiles.items() if tile.exit_reward is not None]
    if not exits:
        return
    number = min(exits)
    code = 128 + chosen.other_letters.index(number) if number in chosen.other_letters else ord(number)
    row, col = np.argwhere(chosen.cells == code)[0]
    raise ValueError(
        f"{chosen.source}: row {row}, column {col} holds {number}, which beside a goal may be an exit that pays it or "
        f"the cost of a step; for a cost, {_AS_COSTS} in place of the map, and for an exit pass "
        f"tiles={{{number}: 'exit'}} or --letters={number}=exit"
    )
