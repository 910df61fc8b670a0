"""One map, with its walls, starts, goals, items and teleports in place."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array, Position
from ..base.frame import Metres
from ..tiles.tile import FLOOR, GOAL, PLAIN, START, Tile
from ..tiles.tileset import TileSet
from .map import KEPT_OUT, MARGIN, UNKNOWN, Map
from .terrain import Terrain
from .walls import WHAT_GROWS

RESTART = -1
"""In place of a landing: a cell drawn from the starts."""
Positions = Position | Metres | Collection[Position | Metres]
_COVERED = {
    0: "is in a wall",
    UNKNOWN: "is in a wall, as unknown cells are unless unknown is 'free'",
    KEPT_OUT: "is in a keep-out zone",
    MARGIN: "is within the radius of a wall",
}


class Board:
    def __init__(
        self,
        chosen: Map,
        tileset: TileSet,
        terrain: Terrain,
        start: Positions | None,
        goal: Positions | None,
        random_goal: Any,
    ) -> None:
        has_random_goal = checks.is_given(random_goal)
        for is_moved, mark, name in (
            (start is not None, START, "start"),
            (goal is not None or has_random_goal, GOAL, "goal"),
        ):
            if is_moved:
                chosen.cells[chosen.cells == mark] = FLOOR
            elif chosen.needs_start_and_goal and mark not in chosen.cells:
                raise ValueError(
                    f"{chosen.source} marks no start or goal: pass {name}=(row, col), or --{name} on the command line"
                )
        self.map, self.costs = terrain.fit(chosen, tileset)
        self.source, self.cells, self.frame, self._tileset = chosen.source, self.map.cells, self.map.frame, tileset
        cells = self.cells.reshape(-1)
        self._place_ends(start, goal)

        used = cells.tobytes()
        self.tiles = {letter: tile for letter, tile in tileset.tiles.items() if tileset.codes[letter] in used}
        self.landings = {
            letter: self._landing(letter, tile) for letter, tile in self.tiles.items() if tile.teleport is not None
        }
        self.goals = self._random_goals(random_goal) if has_random_goal else np.empty(0, np.int64)
        has_items = any(tile.item for tile in self.tiles.values())
        self.items = np.flatnonzero(tileset.per_letter(lambda tile: bool(tile.item))[cells] if has_items else [])
        for letter, tile in self.tiles.items():
            if tile.needs and not self.items_named(tile.needs):
                raise ValueError(
                    f"{self.source}: {letter!r} is a door that needs the item {tile.needs!r}, and the map has none; "
                    f"add one, or rename the letter as in tiles={{{letter!r}: 'wall'}} or --letters={letter}=wall"
                )
            if tile.needs and tile.count and tile.count > len(self.items_named(tile.needs)):
                raise ValueError(
                    f"{self.source}: {letter!r} is a door that needs {tile.count} of the item {tile.needs!r}, "
                    f"and the map has {len(self.items_named(tile.needs))}"
                )

    def items_named(self, name: str) -> list[int]:
        """Their places among `items`."""
        has_the_name = self._tileset.per_letter(lambda tile: tile.item == name)
        return np.flatnonzero(has_the_name[self.cells.flat[self.items]]).tolist()

    def open_cells(self, name: str, positions: Positions) -> Array:
        """The distinct cells at `positions`, none of which may be a wall."""
        cells = self.frame.cells(f"{self.source}: {name}", positions)
        if not len(cells):
            raise ValueError(f"{self.source}: {name} is empty; give at least one (row, col)")
        is_wall = self._tileset.per_letter(lambda tile: tile.blocked)
        is_covered = is_wall[self.cells.flat[cells]]
        if not is_covered.any():
            return np.unique(cells)

        cell = cells[is_covered.argmax()]
        given = self.frame.own.name(self.frame.own.cells(name, positions)[is_covered.argmax()])
        shade = 0 if self.map.shading is None else self.map.shading.item(cell)
        covered = _COVERED[shade] if self.frame.fine is None else f"at this cell_size {_COVERED[shade]}"
        nearest = self.map.nearest_free(cell, ~(is_wall | self._tileset.hazards)[self.cells])
        note = WHAT_GROWS if shade == MARGIN else ""
        raise ValueError(f"{self.source}: {name} {given} {covered}; {nearest}{note}")

    def _place_ends(self, start: Positions | None, goal: Positions | None) -> None:
        cells = self.cells.reshape(-1)
        self.starts = np.flatnonzero((cells == START) | (cells.size == 1) & (cells == GOAL))  # a goal may cover it
        if goal is not None:
            goals = self.open_cells("goal", goal)
            self._refuse_sharing_with_a_hazard("goal", goals)
            cells[goals] = GOAL
        floor = self._tileset.per_letter(lambda tile: tile == PLAIN)
        if start is not None:
            self.starts = self.open_cells("start", start)
            self._refuse_sharing_with_a_hazard("start", self.starts)
            cells[self.starts[np.isin(cells[self.starts], list(b".F")) & floor[cells[self.starts]]]] = START
        self.marks_start = len(self.starts) > 0
        if not self.marks_start:
            self.starts = np.flatnonzero(floor[cells])
        if not len(self.starts):
            raise ValueError(f"{self.source} has no floor to start on; mark an S or pass start=")

    def _refuse_sharing_with_a_hazard(self, name: str, cells: Array) -> None:
        shared = cells[self._tileset.hazards[self.cells.flat[cells]]]
        if len(shared) and self.frame.fine is not None:
            raise ValueError(
                f"{self.source}: at this cell_size the {name} {self.frame.name(shared[0])} shares its cell with a "
                "pit or a cliff; move it, or pass a smaller size"
            )

    def _landing(self, letter: str, tile: Tile) -> int:
        if tile.teleport == "S":
            return RESTART
        name, targets = f"the teleport target of {letter!r}", [tile.teleport]
        if isinstance(tile.teleport, str):
            targets = list(np.argwhere(self.cells == self._tileset.codes.get(tile.teleport, 0)))
        if len(targets) != 1:
            raise ValueError(f"{self.source}: {name} is {tile.teleport!r}, which marks {len(targets)} cells, not one")
        return int(self.open_cells(name, targets)[0])  # type: ignore[arg-type]

    def _random_goals(self, given: Any) -> Array:
        """True stands for all plain floor, but for the marked starts and where teleports land."""
        if given is not True:
            return self.open_cells("random_goal", given)
        is_free = self._tileset.per_letter(lambda tile: tile == PLAIN)[self.cells.reshape(-1)]
        is_free[[cell for cell in self.landings.values() if cell != RESTART]] = False
        is_free[self.starts] &= not self.marks_start
        if not is_free.any():
            raise ValueError(f"{self.source} has no floor for a random goal")
        return np.flatnonzero(is_free)
