"""A world: a map together with its rules, checked."""

import math
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from . import checks
from .arrays import Array, Position
from .maps import is_image, read_map
from .maps.map import Map
from .maps.text import parse_layout
from .moves import Slip, heading_chances, parse_moves
from .tiles import FLOOR, GOAL, N_CODES, START, WALL, Legend, Tile, legend

DEFAULT_LAYOUT = ("...G", ".#..", "....", "S...")
RESTART = -1
"""Stands for a state drawn from the starts, where a world has several."""
Positions = Position | Collection[Position]


class World:
    """The arguments of `gym.make` that describe a world; docs/environment.md explains each."""

    def __init__(
        self,
        *,
        layout: Any = None,
        map_file: str | os.PathLike[str] | None = None,
        shape: tuple[int, int] | None = None,
        walls: Positions | None = None,
        start: Positions | None = None,
        goal: Positions | None = None,
        unknown: str = "wall",
        threshold: float | None = None,
        step_reward: float = -1.0,
        goal_reward: float | None = 100.0,
        pit_reward: float = -100.0,
        bump_reward: float | None = None,
        costs: Any = None,
        moves: str | int | Sequence[str] = "UDLR",
        diagonal_cost: float = math.sqrt(2),
        corner_cutting: bool = False,
        slip: Slip = 0.0,
        wind: Sequence[int] | None = None,
        tiles: Mapping[Any, Tile | Mapping[str, Any] | str] | None = None,
        gamma: float = 0.99,
    ) -> None:
        self.step_reward = checks.number("step_reward", step_reward)
        self.bump_reward = None if bump_reward is None else checks.number("bump_reward", bump_reward)
        self.moves = parse_moves(moves)
        self.diagonal_cost = checks.number("diagonal_cost", diagonal_cost)
        self.corner_cutting = checks.flag("corner_cutting", corner_cutting)
        self.slip = heading_chances(slip)
        self.gamma = checks.fraction("gamma", gamma)

        known = legend(goal_reward, pit_reward, tiles or {})
        chosen = _choose_map(layout, map_file, shape, known, unknown, threshold)
        if unknown == "free" and chosen.placement is None:
            raise ValueError(f"{chosen.source} has no unknown cells, so leave out unknown=; only a ROS map has them")
        ends = (start, START), (goal, GOAL)
        if chosen.needs_start_and_goal and any(given is None and mark not in chosen.cells for given, mark in ends):
            raise ValueError(
                f"{chosen.source} marks no start or goal: pass start=(row, col) and goal=(row, col), "
                "or --start and --goal on the command line"
            )
        self.source, self.placement, self.cells = chosen.source, chosen.placement, chosen.cells
        self.water = None if "W" in known.tiles else chosen.water
        self.shape: tuple[int, int] = self.cells.shape
        self.letters = (*map(chr, range(128)), *chosen.other_letters)
        self.codes = {letter: code for code, letter in enumerate(self.letters)}
        self.tiles = {letter: tile for letter, tile in (chosen.tiles | known.tiles).items() if letter in self.codes}
        self._place(walls, start, goal)
        used = self.cells.tobytes()
        self.tiles = {letter: tile for letter, tile in self.tiles.items() if self.codes[letter] in used}

        self.costs = None if costs is None else self._checked_costs(costs)
        self.wind = None if wind is None else self._checked_wind(wind)
        self.landings = {
            letter: self._landing(letter, tile.teleport)
            for letter, tile in self.tiles.items()
            if tile.teleport is not None
        }
        has_exits = any(tile.ends and not tile.terminal for tile in self.tiles.values())
        self.n_states = self.cells.size + has_exits

    def per_letter(self, rule: Callable[[Tile], Any], dtype: Any = bool) -> Array:
        """A lookup table from a cell's code to `rule` of its tile. In a float table, None becomes NaN."""
        table = np.full(N_CODES, rule(Tile()), dtype)
        for letter, tile in self.tiles.items():
            table[self.codes[letter]] = rule(tile)
        return table

    def where(self, rule: Callable[[Tile], Any]) -> Array:
        """The (rows, columns) mask of cells whose tile meets `rule`."""
        return self.per_letter(rule)[self.cells]

    @cached_property
    def goal_letters(self) -> Array:
        """A lookup table of the endings that count as success: G, and any other that pays."""
        table = self.per_letter(lambda tile: tile.ends and tile.pay > 0)
        table[GOAL] = self.tiles.get("G", Tile()).ends
        return table

    def open_cells(self, name: str, positions: Positions) -> Array:
        """The distinct states at `positions`, none of which may be a wall."""
        states = np.unique(checks.cell_numbers(f"{self.source}: {name}", positions, self.shape))
        if not len(states):
            raise ValueError(f"{self.source}: {name} is empty; give at least one (row, col)")
        blocked = states[self.per_letter(lambda tile: tile.blocked)[self.cells.flat[states]]]
        if len(blocked):
            hint = "; unknown cells count as walls unless unknown is 'free'" if self.placement else ""
            raise ValueError(f"{self.source}: {name} {divmod(int(blocked[0]), self.shape[1])} is in a wall{hint}")
        return states

    def _place(self, walls: Positions | None, start: Positions | None, goal: Positions | None) -> None:
        cells = self.cells.reshape(-1)
        for given, letter in ((start, START), (goal, GOAL)):
            if given is not None:
                cells[cells == letter] = FLOOR
        if walls is not None:
            added = checks.cell_numbers(f"{self.source}: wall", walls, self.shape)
            for name, letter in (("start", START), ("goal", GOAL)):
                for state in added[cells[added] == letter]:
                    position = divmod(int(state), self.shape[1])
                    raise ValueError(f"{self.source}: walls= covers the {name} at {position}; move it with {name}=")
            cells[added] = WALL
        marked = np.flatnonzero((cells == START) | (cells.size == 1) & (cells == GOAL))  # a goal may cover it
        if goal is not None:
            cells[self.open_cells("goal", goal)] = GOAL

        floor = self.per_letter(lambda tile: tile == Tile())
        if start is not None:
            self.starts = self.open_cells("start", start)
            cells[self.starts[np.isin(cells[self.starts], list(b".F")) & floor[cells[self.starts]]]] = START
        else:
            self.starts = marked
        self.marks_start = len(self.starts) > 0
        if not self.marks_start:
            self.starts = np.flatnonzero(floor[cells])
        if not len(self.starts):
            raise ValueError(f"{self.source} has no floor to start on; mark an S or pass start=")

    def _landing(self, letter: str, teleport: str | Position) -> int:
        if teleport == "S":
            return int(self.starts[0]) if len(self.starts) == 1 else RESTART
        name = f"the teleport target of {letter!r}"
        targets = np.argwhere(self.cells == self.codes.get(teleport, 0)) if isinstance(teleport, str) else [teleport]
        if len(targets) != 1:
            raise ValueError(f"{self.source}: {name} is {teleport!r}, which marks {len(targets)} cells, not one")
        return int(self.open_cells(name, list(targets))[0])

    def _checked_costs(self, costs: Any) -> Array:
        grid = np.array(costs, np.float64)
        if grid.shape != self.shape:
            raise ValueError(f"costs has shape {grid.shape}, but the map has shape {self.shape}")
        grid[self.where(lambda tile: tile.blocked)] = 0
        for row, col in np.argwhere(~np.isfinite(grid))[:1]:
            raise ValueError(f"costs[{row}, {col}] is {grid[row, col]}; make the cell a wall instead")
        return grid

    def _checked_wind(self, wind: Sequence[int]) -> Array:
        pushes = np.asarray(wind)
        if pushes.shape != self.shape[1:] or pushes.dtype.kind not in "iuf" or (pushes != pushes.round()).any():
            raise ValueError(f"wind must be {self.shape[1]} whole numbers, one for each column, not {wind!r}")
        return np.clip(pushes.astype(np.float64), -self.shape[0], self.shape[0]).astype(np.int32)


def _choose_map(layout: Any, map_file: Any, shape: Any, known: Legend, unknown: str, threshold: float | None) -> Map:
    if sum(given is not None for given in (layout, map_file, shape)) > 1:
        raise ValueError("give only one of layout=, map_file= and shape=")
    if unknown not in ("wall", "free"):
        raise ValueError(f"unknown must be 'wall' or 'free', not {unknown!r}")
    if threshold is not None and not is_image(map_file):
        raise ValueError("threshold= is for a map_file that is an image; a ROS map's thresholds are in its YAML file")
    if threshold is not None and not 1 <= checks.number("threshold", threshold) <= 255:
        raise ValueError(f"threshold must be a grey level from 1 to 255, not {threshold}")
    if map_file is not None:
        return read_map(map_file, known, unknown == "wall", threshold)
    if shape is not None:
        cells = np.full(checks.map_shape("shape", shape), FLOOR, np.uint8)
        cells[-1, 0], cells[0, -1] = START, GOAL
        return Map(cells, "the map")
    if isinstance(layout, str | os.PathLike) and re.search(r"\w\.[a-z]{3,4}$", str(layout)) and os.path.isfile(layout):
        raise ValueError(f"layout= takes the rows themselves; to read a file, pass map_file={str(layout)!r}")
    return parse_layout(DEFAULT_LAYOUT if layout is None else layout, known)
