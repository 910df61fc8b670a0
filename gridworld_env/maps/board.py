"""One map, with its starts, goals, items and teleports in place."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, Position, read_only
from ..base.frame import Frame, Metres
from ..tiles.codes import FLOOR, GOAL, START
from ..tiles.tile import Tile
from ..tiles.tileset import TileSet
from .map import KEPT_OUT, MARGIN, TRUE_WALL, UNKNOWN, Map
from .walls import WHAT_GROWS

RESTART = -1
"""In place of a landing: a cell drawn from the starts."""
type Positions = Position | Metres | Collection[Position | Metres]
_COVERED = {
    TRUE_WALL: "is in a wall",
    UNKNOWN: "is in a wall, as unknown cells are unless unknown is 'free'",
    KEPT_OUT: "is in a keep-out zone",
    MARGIN: "is within the radius of a wall",
}


class Ends(NamedTuple):
    """Where the user has put the start and the goal. None leaves it to the map's own marks."""

    start: Positions | None
    goal: Positions | None
    random_goal: Positions | bool | None  # True stands for all plain floor

    @property
    def left_to_the_map(self) -> list[int]:
        """Those of START and GOAL that the map itself must mark."""
        marks = []
        if self.start is None:
            marks.append(START)
        if self.goal is None and self.random_goal is None:
            marks.append(GOAL)
        return marks


@dataclass(frozen=True, eq=False)
class Board:
    """A map that is ready to be played on. A cell is given by its number."""

    map: Map
    tileset: TileSet
    tiles: Mapping[str, Tile]
    """The tile of each letter that is on this map."""
    starts: Array
    marks_start: bool
    """Whether the starts were chosen. If not, they are all plain floor."""
    goals: Array
    """The cells from which a random goal is drawn, if it is."""
    items: Array
    """The cells where an item lies."""
    landings: Mapping[str, int]
    """For the letter of each teleport, the cell where it lands, or RESTART."""

    @property
    def cells(self) -> Array:
        """(rows, columns): the code of each cell's letter. Read-only."""
        return self.map.cells

    @property
    def frame(self) -> Frame:
        return self.map.frame

    @property
    def source(self) -> str:
        """What error messages call this map."""
        return self.map.source

    def items_named(self, name: str) -> list[int]:
        """The places among `items` of those with this name."""
        has_the_name = self.tileset.lookup(lambda tile: tile.item == name)
        return np.flatnonzero(has_the_name[self.cells.flat[self.items]]).tolist()

    def goal_places(self, cells: Array) -> Array:
        """The places among `goals` of these distinct cells, each of which must be one of them."""
        strangers = np.setdiff1d(cells, self.goals, assume_unique=True)
        if len(strangers):
            raise ValueError(f"{self.source}: {self.frame.position(strangers[0])} is not among the random goals")
        return self.goals.searchsorted(cells)

    def open_cells(self, name: str, positions: Positions) -> Array:
        """The distinct cells at `positions`, none of which may be a wall."""
        return _open_cells(self.map, self.tileset, name, positions)


def without_moved_marks(chosen: Map, ends: Ends) -> Map:
    """The map with floor in place of its own start or goal, where the user has given another."""
    cells = chosen.cells
    for name, mark in (("start", START), ("goal", GOAL)):
        if mark not in ends.left_to_the_map:
            cells = _with_code(cells, cells == mark, FLOOR)
        elif chosen.needs_start_and_goal and mark not in cells:
            raise ValueError(
                f"{chosen.source} marks no start or goal: pass {name}=(row, col), or --{name} on the command line"
            )
    return replace(chosen, cells=cells)


def make_board(chosen: Map, tileset: TileSet, ends: Ends) -> Board:
    """Puts the ends on a map that is `without_moved_marks`, and finds its teleports and items."""
    starts = _marked_starts(chosen)  # before a goal can cover one
    if ends.goal is not None:
        goals = _cells_for_an_end(chosen, tileset, "goal", ends.goal)
        chosen = replace(chosen, cells=_with_code(chosen.cells, goals, GOAL))
    if ends.start is not None:
        starts = _cells_for_an_end(chosen, tileset, "start", ends.start)
        chosen = _with_starts_marked(chosen, tileset, starts)
    marked_starts = starts
    if not len(starts):
        starts = np.flatnonzero(tileset.floors[chosen.cells])
    if not len(starts):
        raise ValueError(f"{chosen.source} has no floor to start on; mark an S or pass start=")

    codes = chosen.cells.tobytes()
    tiles = {letter: tile for letter, tile in tileset.tiles.items() if tileset.codes[letter] in codes}
    landings = {letter: _landing(chosen, tileset, letter) for letter in tiles if tiles[letter].teleport is not None}
    board = Board(
        map=replace(chosen, cells=read_only(chosen.cells.view())),
        tileset=tileset,
        tiles=tiles,
        starts=starts,
        marks_start=len(marked_starts) > 0,
        goals=_random_goals(chosen, tileset, ends.random_goal, marked_starts, landings.values()),
        items=_item_cells(chosen, tileset, tiles),
        landings=landings,
    )
    _check_doors_can_open(board)
    return board


def _with_code(cells: Array, where: Array, code: int) -> Array:
    """A copy with this code in some cells, given as a mask or by their numbers."""
    changed = cells.copy()
    changed.reshape(-1)[where.reshape(-1)] = code
    return changed


def _marked_starts(chosen: Map) -> Array:
    if chosen.cells.size == 1:  # its one mark stands for both ends
        return np.flatnonzero(np.isin(chosen.cells, (START, GOAL)))
    return np.flatnonzero(chosen.cells == START)


def _with_starts_marked(chosen: Map, tileset: TileSet, starts: Array) -> Map:
    """Only plain floor becomes an S. Any other cell keeps its rules."""
    codes = chosen.cells.flat[starts]
    is_floor = np.isin(codes, list(b".F")) & tileset.floors[codes]
    return replace(chosen, cells=_with_code(chosen.cells, starts[is_floor], START))


def _cells_for_an_end(chosen: Map, tileset: TileSet, name: str, positions: Positions) -> Array:
    cells = _open_cells(chosen, tileset, name, positions)
    on_hazards = cells[tileset.hazards[chosen.cells.flat[cells]]]
    if len(on_hazards) and chosen.fine is not None:
        raise ValueError(
            f"{chosen.source}: at this cell_size the {name} {chosen.frame.name(on_hazards[0])} shares its cell with a "
            "pit or a cliff; move it, or pass a smaller size"
        )
    return cells


def _open_cells(chosen: Map, tileset: TileSet, name: str, positions: Any) -> Array:
    frame = chosen.frame
    cells = frame.cells(f"{chosen.source}: {name}", positions)
    if not len(cells):
        raise ValueError(f"{chosen.source}: {name} is empty; give at least one (row, col)")
    is_covered = tileset.walls[chosen.cells.flat[cells]]
    if not is_covered.any():
        return np.unique(cells)

    first = is_covered.argmax()
    given = frame.own.name(frame.own.cells(name, positions)[first])
    shade = TRUE_WALL if chosen.shading is None else chosen.shading.item(cells[first])
    covered = _COVERED[shade]
    if frame.fine is not None:
        covered = f"at this cell_size {covered}"
    is_free = ~(tileset.walls | tileset.hazards)[chosen.cells]
    nearest = chosen.nearest_free(cells[first], is_free)
    note = WHAT_GROWS if shade == MARGIN else ""
    raise ValueError(f"{chosen.source}: {name} {given} {covered}; {nearest}{note}")


def _landing(chosen: Map, tileset: TileSet, letter: str) -> int:
    target = tileset.tiles[letter].teleport
    if target == "S":
        return RESTART
    name = f"the teleport target of {letter!r}"
    positions = [target]
    if isinstance(target, str):
        positions = list(np.argwhere(chosen.cells == tileset.codes.get(target, 0)))
    if len(positions) != 1:
        raise ValueError(f"{chosen.source}: {name} is {target!r}, which marks {len(positions)} cells, not one")
    return int(_open_cells(chosen, tileset, name, positions)[0])


def _random_goals(chosen: Map, tileset: TileSet, given: Any, marked_starts: Array, landings: Collection[int]) -> Array:
    """True stands for all plain floor, but for the marked starts and where teleports land."""
    if given is None:
        return np.empty(0, np.int64)
    if given is not True:
        return _open_cells(chosen, tileset, "random_goal", given)
    is_free = tileset.floors[chosen.cells.reshape(-1)]
    is_free[[cell for cell in landings if cell != RESTART]] = False
    is_free[marked_starts] = False
    if not is_free.any():
        raise ValueError(f"{chosen.source} has no floor for a random goal")
    return np.flatnonzero(is_free)


def _item_cells(chosen: Map, tileset: TileSet, tiles: Mapping[str, Tile]) -> Array:
    if not any(tile.item for tile in tiles.values()):  # spares a pass over a huge map
        return np.empty(0, np.int64)
    has_an_item = tileset.lookup(lambda tile: tile.item is not None)
    return np.flatnonzero(has_an_item[chosen.cells])


def _check_doors_can_open(board: Board) -> None:
    for letter, tile in board.tiles.items():
        if not tile.needs:
            continue
        n_items = len(board.items_named(tile.needs))
        if n_items == 0:
            raise ValueError(
                f"{board.source}: {letter!r} is a door that needs the item {tile.needs!r}, and the map has none; "
                f"add one, or rename the letter as in tiles={{{letter!r}: 'wall'}} or --letters={letter}=wall"
            )
        if tile.count is not None and tile.count > n_items:
            raise ValueError(
                f"{board.source}: {letter!r} is a door that needs {tile.count} of the item {tile.needs!r}, "
                f"and the map has {n_items}"
            )
