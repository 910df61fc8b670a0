"""Moving AI benchmark maps."""

import re

from ..base import checks
from ..tiles.legend import Legend
from ..tiles.tile import Tile
from .cells import split_packed
from .map import Map
from .text import spelled

# Here S is swamp and G is ground: neither marks a start or a goal.
_LETTERS = {".": ".", "G": ".", "S": ".", "@": "#", "O": "#", "T": "#", "W": "W"}
_HEADER = re.compile(r"\s*type\s+\w+\s+height\s+(\d+)\s+width\s+(\d+)\s+map\b", re.IGNORECASE)
_FIRST_SCENARIO = re.compile(r"\s*version\s+[\d.]+\s+\d+\s+(\S+)\s+\d+\s+\d+\s+(\d+)\s+(\d+)\s+(\d+)\s+(\d+)")


def is_movingai(text: str) -> bool:
    return re.match(r"\s*type\s+\w+\s+(height|width)", text, re.IGNORECASE) is not None


def refuse_scenarios(text: str, source: str) -> None:
    first = _FIRST_SCENARIO.match(text)
    if first is not None:
        name, x, y, goal_x, goal_y = first.groups()
        raise ValueError(
            f"{source} lists scenarios, and is not a map; for the first of them, open {name} "
            f"with the start at {y},{x} and the goal at {goal_y},{goal_x}"
        )


def parse_movingai(text: str, legend: Legend, source: str) -> Map:
    header = _HEADER.match(text)
    if header is None:
        raise ValueError(f"{source}: expected the four header lines 'type octile', 'height H', 'width W', 'map'")
    height, width = checks.map_shape(source, (int(header[1]), int(header[2])))
    lines = text[header.end() :].splitlines()
    found = split_packed(lines, source, first_line=header[0].count("\n") + 1)
    redefined = {letter: letter for letter in "@OT" if letter in legend.tiles}
    spellings = {**_LETTERS, **redefined, **legend.aliases}
    unknown = set(found.symbols.values()) - spellings.keys()
    if unknown:
        place, letter = found.first(unknown)
        raise ValueError(f"{place} has the unknown letter {letter!r}; the format's letters are {' '.join(_LETTERS)}")
    cells = spelled(found, spellings, source).cells
    if cells.shape != (height, width):
        raise ValueError(
            f"{source}: the header promises {height} rows of {width}, but there are {cells.shape[0]} of "
            f"{cells.shape[1]}; the file is cut off or its header is wrong"
        )
    water = cells == ord("W") if "W" in found.symbols.values() else None
    return Map(cells, source, needs_start_and_goal=True, tiles={"W": Tile(sealed=True)}, water=water)
