"""A world: its maps together with its rules, checked."""

import math
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from . import checks
from .arrays import Array
from .board import RESTART, Board, Positions
from .maps import choose_maps
from .moves import TURNS, Slip, parse_moves, slip_chances
from .space import StateSpace
from .starts import Restarts, Starts, restarts_of, starts_of
from .tiles import Tile, legend
from .tileset import TileSet


class World:
    """The arguments of `gym.make` that describe a world; `GridWorldEnv` explains each."""

    def __init__(
        self,
        *,
        layout: Any = None,
        map_file: str | os.PathLike[str] | None = None,
        shape: tuple[int, int] | None = None,
        random_layout: Sequence[Any] | None = None,
        walls: Positions | None = None,
        start: Positions | None = None,
        goal: Positions | None = None,
        random_goal: Positions | bool | None = None,
        unknown: str = "wall",
        threshold: float | None = None,
        step_reward: float = -1.0,
        goal_reward: float | None = 100.0,
        pit_reward: float = -100.0,
        coin_reward: float = 10.0,
        bump_reward: float | None = None,
        costs: Any = None,
        moves: str | int | Sequence[str] = "UDLR",
        heading: bool = False,
        diagonal_cost: float = math.sqrt(2),
        corner_cutting: bool = False,
        slip: Slip = 0.0,
        wind: Sequence[int] | None = None,
        tiles: Mapping[Any, Tile | Mapping[str, Any] | str] | None = None,
        gamma: float = 0.99,
    ) -> None:
        self.step_reward = checks.number("step_reward", step_reward)
        self.bump_reward = None if bump_reward is None else checks.number("bump_reward", bump_reward)
        self.moves = tuple(TURNS) if checks.flag("heading", heading) else parse_moves(moves)
        self.diagonal_cost = checks.number("diagonal_cost", diagonal_cost)
        self.corner_cutting = checks.flag("corner_cutting", corner_cutting)
        self.slip = slip_chances(slip)
        self.gamma = checks.fraction("gamma", gamma)
        if goal is not None and checks.is_given(random_goal):
            raise ValueError("give only one of goal= and random_goal=")

        known = legend(goal_reward, pit_reward, coin_reward, tiles or {})
        maps = choose_maps(layout, map_file, shape, random_layout, known, unknown, threshold)
        own_tiles = {letter: tile for each in maps for letter, tile in each.tiles.items()}
        self.tileset = tileset = TileSet(own_tiles | known.tiles, maps[0].other_letters)
        boards = [Board(each, tileset, walls, start, goal, random_goal) for each in maps]
        used = {"G"} if checks.is_given(random_goal) else set()
        used = used.union(*(board.tiles for board in boards))
        tileset.tiles = {letter: tile for letter, tile in tileset.tiles.items() if letter in used}
        tileset.add_changed_letters()
        self.space = StateSpace(boards, tileset, heading, has_layouts=random_layout is not None)

        self.shape, self.n_states, self.placement = self.space.shape, self.space.n_states, maps[0].placement
        self.water = None if "W" in known.tiles else maps[0].water
        self.costs = None if costs is None else self._checked_costs(costs)
        self.wind = None if wind is None else self._checked_wind(wind)

    @cached_property
    def starts(self) -> Starts:
        return starts_of(self.space, {})

    @cached_property
    def restarts(self) -> Restarts:
        """They are empty if nothing leads back to a start."""
        if any(RESTART in board.landings.values() for board in self.space.boards):
            return restarts_of(self.space)
        return Restarts(np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0, np.uint8))

    @property
    def n_open_cells(self) -> int:
        """Of the layout that has the most."""
        is_open = self.tileset.per_letter(lambda tile: not tile.blocked)
        return max(int(np.count_nonzero(is_open[board.cells])) for board in self.space.boards)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("starts", "restarts")}

    def _checked_costs(self, costs: Any) -> Array:
        grid = np.array(costs, np.float64)
        if grid.shape != self.shape:
            raise ValueError(f"costs has shape {grid.shape}, but the map has shape {self.shape}")
        blocked = self.tileset.per_letter(lambda tile: tile.blocked)
        grid[np.all([blocked[board.cells] for board in self.space.boards], axis=0)] = 0
        for row, col in np.argwhere(~np.isfinite(grid))[:1]:
            raise ValueError(f"costs[{row}, {col}] is {grid[row, col]}; make the cell a wall instead")
        return grid

    def _checked_wind(self, wind: Sequence[int]) -> Array:
        pushes = np.asarray(wind)
        if pushes.shape != self.shape[1:] or pushes.dtype.kind not in "iuf" or (pushes != pushes.round()).any():
            raise ValueError(f"wind must be {self.shape[1]} whole numbers, one for each column, not {wind!r}")
        return np.clip(pushes.astype(np.float64), -self.shape[0], self.shape[0]).astype(np.int32)
