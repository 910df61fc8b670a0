"""Layouts: what the letters and numbers in a table of cells mean."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..tiles.codes import MOST_OTHER_LETTERS, N_CODES, code_of, is_number
from ..tiles.legend import Legend
from ..tiles.tile import Tile
from .cells import FLOORS, Cells, split, title_hint
from .map import Map

_AS_COSTS = "pass it as costs= or --costs"


class _Survey(NamedTuple):
    """What a table holds, from which the meaning of its numbers is judged."""

    letters: set[str]  # the symbols that are neither numbers nor a space
    numbers: set[str]
    unnamed: set[str]  # the numbers that the user has given no meaning
    has_spaces: bool
    has_floor: bool  # whether a symbol that is no number stands for floor
    has_walls: bool  # whether one stands for a wall

    @property
    def is_binary(self) -> bool:
        """Whether there is a 0, and some numbers are unnamed, and none of those is other than 0 or 1."""
        return "0" in self.numbers and bool(self.unnamed) and self.unnamed <= {"0", "1"}

    @property
    def is_a_mask(self) -> bool:
        """Whether it is left to the numbers to say what is floor and what is wall."""
        if not self.letters:
            return True
        return self.is_binary and not self.has_floor and not self.has_walls


def parse_layout(layout: Any, legend: Legend, source: str = "layout") -> Map:
    """Where no letter stands for floor, 0 does, or else a space. Beside letters, a number is an exit that pays it."""
    cells = split(layout, legend.spellings, source)
    if len(cells.keys) > N_CODES:
        raise ValueError(f"{source} has {len(cells.keys):,} different cells; for a cost in each cell, {_AS_COSTS}")
    symbols = set(cells.symbols.values())
    spellings = dict(legend.spellings)
    if not symbols & FLOORS:
        _refuse_doubtful_padding(cells, source)
        spellings.setdefault(" ", ".")

    survey = _survey(symbols, spellings)
    exits = {}
    if survey.is_a_mask:
        spellings |= _numbers_as_a_mask(survey, spellings, cells)
    elif survey.unnamed and not cells.is_packed:  # among packed letters, a digit is just an unknown letter
        exits = _numbers_as_exits(survey, cells)
        spellings |= {number: number for number in exits}
    return replace(spelled(cells, spellings, source), tiles=exits)


def spelled(cells: Cells, spellings: Mapping[str, str], source: str) -> Map:
    """The map in which each symbol is replaced by the code of the letter that it spells."""
    unknown = set(cells.symbols.values()) - spellings.keys()
    if unknown:
        raise _unknown_symbol(cells, unknown, spellings, source)
    letters = {spellings[symbol] for symbol in cells.symbols.values()}
    others = tuple(sorted(letter for letter in letters if len(letter) > 1 or not letter.isascii()))
    if len(others) > MOST_OTHER_LETTERS:
        raise ValueError(f"{source} has {len(others)} numbers and letters beyond ASCII, past the limit of 128")
    code_of_key = np.zeros(max(cells.symbols) + 1, np.uint8)
    for key, symbol in cells.symbols.items():
        code_of_key[key] = code_of(spellings[symbol], others)
    return Map(code_of_key[cells.grid], source, other_letters=others)


def _survey(symbols: set[str], spellings: Mapping[str, str]) -> _Survey:
    numbers = set(filter(is_number, symbols))
    meanings = {spellings.get(symbol) for symbol in symbols - numbers}
    return _Survey(
        letters=symbols - numbers - {" "},
        numbers=numbers,
        unnamed=numbers - spellings.keys(),
        has_spaces=" " in symbols,
        has_floor=bool(meanings & {".", "F", " "}),
        has_walls="#" in meanings,
    )


def _numbers_as_a_mask(survey: _Survey, spellings: Mapping[str, str], cells: Cells) -> dict[str, str]:
    """The letter of each unnamed number. 0 is floor and the other is wall, unless the user's names say the reverse."""
    nonzero = survey.unnamed - {"0"}
    beyond_one = nonzero - {"1"}
    some_are_named = survey.unnamed != survey.numbers
    if len(nonzero) > 1 or (beyond_one and some_are_named):
        raise _ambiguous(cells, beyond_one, "a wall, like any nonzero number, or a code for something else")

    zero_is_named_wall = spellings.get("0") == "#"
    nonzero_is_named_floor = any(spellings.get(number) == "." for number in survey.numbers - {"0"})
    if zero_is_named_wall or nonzero_is_named_floor:
        return {number: "#" if number == "0" else "." for number in survey.unnamed}
    return {number: "." if number == "0" else "#" for number in survey.unnamed}


def _numbers_as_exits(survey: _Survey, cells: Cells) -> dict[str, Tile]:
    """The tile of each unnamed number, unless the numbers could as well stand for floor or wall."""
    ones_may_be_walls = survey.unnamed == {"1"} and survey.has_spaces and not survey.has_walls
    if survey.is_binary or ones_may_be_walls or not survey.has_floor:
        raise _ambiguous(cells, survey.unnamed, "an exit that pays it, or a code for floor or wall")
    return {number: Tile(exit_reward=float(number)) for number in survey.unnamed}


def _refuse_doubtful_padding(cells: Cells, source: str) -> None:
    """Where blanks stand for floor, those that were dropped around the table may have been cells too."""
    if cells.was_padded and not _is_enclosed(cells.grid):
        raise ValueError(
            f"{source}: the empty cells around the map may be floor or padding; for floor pass tiles={{' ': 'floor'}} "
            "or --letters ' =floor', and otherwise take them out"
        )


def _unknown_symbol(cells: Cells, unknown: set[str], spellings: Mapping[str, str], source: str) -> ValueError:
    place, symbol = cells.first(unknown)
    if len(symbol) > 1:
        hint = "; if this is a list of maps, pass it as random_layout=" if source == "layout" else ""
        return ValueError(f"{place} holds {symbol!r}, which is not one letter or number{hint}{title_hint(place)}")
    letters = " ".join(sorted(set(spellings.values())))
    kind = "floor" if symbol == " " else "wall"
    option = f"{symbol}={kind}"
    return ValueError(
        f"{place} has the unknown letter {symbol!r}; the letters are {letters}, "
        f"and you can name it as in tiles={{{symbol!r}: {kind!r}}} or --letters={option!r}{title_hint(place)}"
    )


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
    row, col = np.argwhere(chosen.cells == code_of(number, chosen.other_letters))[0]
    raise ValueError(
        f"{chosen.source}: row {row}, column {col} holds {number}, which beside a goal may be an exit that pays it or "
        f"the cost of a step; for a cost, {_AS_COSTS} in place of the map, and for an exit pass "
        f"tiles={{{number}: 'exit'}} or --letters={number}=exit"
    )
