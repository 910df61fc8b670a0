"""A world: its maps together with its rules, checked."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.frame import Metres
from ..base.moves import TURNS, Slip, parse_moves, slip_chances
from ..maps.board import RESTART, Board, Positions
from ..maps.costs import Costs, read_costs
from ..maps.map import Map
from ..maps.sources import Sources, choose_maps, placed
from ..maps.terrain import Terrain
from ..tiles.tile import GOAL, START, Tile, legend
from ..tiles.tileset import TileSet
from .space import StateSpace
from .starts import Restarts, Starts, restarts_of, starts_of

OBJECTIVES = ("reward", "route", "auto")
PIT_STEPS = 1e6
"""What a pit costs on a route: so much that the safest way wins, and the shortest only among equally safe ones."""


class World:
    """The arguments of `gym.make` that describe a world; `GridWorldEnv` explains each."""

    def __init__(
        self,
        *,
        layout: Any = None,
        map_file: str | os.PathLike[str] | None = None,
        shape: tuple[int, int] | None = None,
        random_layout: Sequence[Any] | None = None,
        walls: Any = None,
        start: Positions | None = None,
        goal: Positions | None = None,
        random_goal: Positions | bool | None = None,
        unknown: str = "wall",
        threshold: float | None = None,
        resolution: float | None = None,
        origin: Sequence[float] | Metres | None = None,
        radius: float = 0.0,
        clearance: float = 0.0,
        speed: Any = None,
        cell_size: float | None = None,
        objective: Literal["reward", "route", "auto"] = "reward",
        step_reward: float = -1.0,
        goal_reward: float | Literal["auto"] | None = "auto",
        pit_reward: float | Literal["auto"] = "auto",
        coin_reward: float | Literal["auto"] | None = "auto",
        bump_reward: float | None = None,
        costs: Any = None,
        moves: str | int | Sequence[str] = "UDLR",
        heading: bool = False,
        diagonal_cost: float = math.sqrt(2),
        corner_cutting: bool = False,
        slip: Slip = 0.0,
        wind: Sequence[int] | None = None,
        tiles: Mapping[Any, Tile | Mapping[str, Any] | str] | None = None,
        gamma: float | Literal["auto"] = "auto",
    ) -> None:
        self.step_reward = checks.number("step_reward", step_reward)
        self.bump_reward = None if bump_reward is None else checks.number("bump_reward", bump_reward)
        self.moves = tuple(TURNS) if checks.flag("heading", heading) else parse_moves(moves)
        self.diagonal_cost = checks.number("diagonal_cost", diagonal_cost)
        self.corner_cutting = checks.flag("corner_cutting", corner_cutting)
        if self.corner_cutting and radius:
            raise ValueError("corner_cutting lets a move touch a wall, which radius= forbids; leave one of them out")
        self.slip = slip_chances(slip)
        if objective not in OBJECTIVES:
            raise ValueError(f"objective must be one of {', '.join(OBJECTIVES)}, not {objective!r}")
        if costs is None and self.step_reward >= 0 and (clearance or speed is not None):
            raise ValueError("clearance= and speed= multiply what a step costs, so step_reward must be below 0")
        if goal is not None and checks.is_given(random_goal):
            raise ValueError("give only one of goal= and random_goal=")

        if unknown not in ("wall", "free"):
            raise ValueError(f"unknown must be 'wall' or 'free', not {unknown!r}")

        known = legend(0, 0, 0, tiles or {})  # the rewards depend on the kind of map, and the spellings do not
        costs = None if costs is None else read_costs(costs)
        lacking = [START] if start is None else []
        if goal is None and not checks.is_given(random_goal):
            lacking.append(GOAL)
        sources = Sources(layout, map_file, shape, random_layout)
        maps = choose_maps(sources, costs, known, unknown == "wall", threshold, lacking)
        if unknown == "free" and maps[0].placement is None and not (radius or clearance):
            raise ValueError(f"{maps[0].source} has no unknown cells, so leave out unknown=; only a ROS map has them")
        maps = [placed(each, resolution, origin) for each in maps]
        if "W" in known.tiles:
            maps = [replace(each, water=None) for each in maps]
        is_real_map = _is_real(maps[0]) or (costs is not None and costs.is_from_file)
        self.is_route = objective == "route" or (objective == "auto" and is_real_map)
        known = legend(*self._rewards((goal_reward, pit_reward, coin_reward), costs), tiles or {})
        own_tiles = {letter: tile for each in maps for letter, tile in each.tiles.items()}
        self.tileset = tileset = TileSet(own_tiles | known.tiles, maps[0].other_letters)
        terrain = Terrain(walls, speed, costs, radius, clearance, cell_size, unknown == "wall", self.is_route)
        boards = [Board(each, tileset, terrain, start, goal, random_goal) for each in maps]
        used = {"G"} if checks.is_given(random_goal) else set()
        used = used.union(*(board.tiles for board in boards))
        tileset.tiles = {letter: tile for letter, tile in tileset.tiles.items() if letter in used}
        tileset.add_changed_letters()
        self.space = StateSpace(boards, tileset, heading, has_layouts=random_layout is not None)

        self.shape, self.n_states, self.frame = self.space.shape, self.space.n_states, boards[0].frame
        self.cell_length = float(self.frame.placement.resolution if self.frame.placement else self.frame.scale)
        self.radius = radius / self.cell_length  # in cells
        self.water = boards[0].map.water
        self.wind = None if wind is None else self._checked_wind(wind)
        self.costs: Array | None = None  # (layouts, rows, columns)
        if boards[0].costs is not None:
            self.costs = np.array([board.costs for board in boards]) * (-self.step_reward if costs is None else 1)
            for board in boards:
                board.costs = None
        if gamma == "auto":
            is_long = is_real_map or self.costs is not None  # a discount would hide a far goal
            gamma = 1.0 if self.is_route or (is_long and self._is_a_shortest_path_problem()) else 0.99
        self.gamma = checks.fraction("gamma", gamma)

    @cached_property
    def starts(self) -> Starts:
        return starts_of(self.space)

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

    def are_jumps(self, steps: Array) -> Array:
        """Which of (n, 2) changes of position are too long for a move and the wind, and so were teleports."""
        reach = 1 + (0 if self.wind is None else abs(self.wind).max())
        return (abs(steps[:, 0]) > reach) | (abs(steps[:, 1]) > 1)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("starts", "restarts", "table")}

    @property
    def every_step_costs(self) -> bool:
        """Whether every step that does not end the episode pays less than 0."""
        going_on = [tile for tile in self.tileset.tiles.values() if not (tile.blocked or tile.terminal)]
        rewards = [self.bump_reward, -self.diagonal_cost, self.step_reward]
        rewards += [
            pay for tile in going_on for pay in (tile.reward, tile.step_reward, None if tile.ends else tile.exit_reward)
        ]
        if self.costs is not None:
            is_open = self.tileset.per_letter(lambda tile: not (tile.blocked or tile.terminal))
            rewards[2] = -self.costs.min(
                initial=np.inf, where=is_open[np.array([board.cells for board in self.space.boards])]
            )
        return all(reward is None or reward < 0 for reward in rewards)

    def _is_a_shortest_path_problem(self) -> bool:
        return bool(self.tileset.goals.any()) and not self.tileset.hazards.any() and self.every_step_costs

    def _rewards(self, given: tuple[Any, Any, Any], costs: Costs | None) -> tuple[Any, Any, Any]:
        """Of a goal, a pit and a coin: those that are given, and for the others the objective's own."""
        own: tuple[float | None, ...] = 100.0, -100.0, 10.0
        if self.is_route:
            each = np.abs(np.array([self.step_reward]) if costs is None else costs.amounts)
            each = each[np.isfinite(each)]
            own = None, -PIT_STEPS * (float(each.mean()) if each.any() else 1.0), None
        goal, pit, coin = (usual if reward == "auto" else reward for reward, usual in zip(given, own, strict=True))
        return goal, pit, coin

    def _checked_wind(self, wind: Sequence[int]) -> Array:
        pushes = np.asarray(wind)
        if pushes.shape != self.shape[1:] or pushes.dtype.kind not in "iuf" or (pushes != pushes.round()).any():
            raise ValueError(f"wind must be {self.shape[1]} whole numbers, one for each column, not {wind!r}")
        return np.clip(pushes.astype(np.float64), -self.shape[0], self.shape[0]).astype(np.int32)


def _is_real(chosen: Map) -> bool:
    """Whether it is a map to plan routes on, and no small world for a lesson."""
    return chosen.needs_start_and_goal or chosen.placement is not None or max(chosen.cells.shape) > checks.SMALL_SIDE
