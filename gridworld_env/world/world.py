"""A world: its boards together with its rules. It is made from a config, and never changes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, read_only
from ..base.frame import Frame
from ..maps.board import RESTART, make_board, without_moved_marks
from ..tiles.tileset import TileSet, tileset_in_play
from .config import Config, Movement
from .space import StateSpace, make_space
from .starts import NO_RESTARTS, Restarts, Starts, restarts_of, starts_of


@dataclass(frozen=True, eq=False, kw_only=True)
class World:
    space: StateSpace
    movement: Movement
    costs: Array | None
    """(layouts, rows, columns): what a step into each cell costs, unless they all cost the same."""
    wind: Array | None
    """(columns,): the upward push."""
    radius: float
    """The robot's radius, in cells."""
    is_route: bool
    gamma: float

    @property
    def tileset(self) -> TileSet:
        return self.space.tileset

    @property
    def frame(self) -> Frame:
        return self.space.boards[0].frame

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.shape

    @property
    def water(self) -> Array | None:
        """(rows, columns): no move leads into or out of this mask."""
        return self.space.boards[0].map.water

    @property
    def moves(self) -> tuple[str, ...]:
        return self.movement.moves

    @property
    def n_states(self) -> int:
        return self.space.n_states

    @property
    def n_actions(self) -> int:
        return len(self.movement.moves)

    @property
    def n_open_cells(self) -> int:
        """The number of cells that are no wall, in the layout that has the most."""
        is_open = ~self.tileset.walls
        return max(int(np.count_nonzero(is_open[board.cells])) for board in self.space.boards)

    @cached_property
    def starts(self) -> Starts:
        return starts_of(self.space)

    @cached_property
    def restarts(self) -> Restarts:
        """Where a cliff sends the agent. There are none if nothing leads back to a start."""
        if any(RESTART in board.landings.values() for board in self.space.boards):
            return restarts_of(self.space)
        return NO_RESTARTS

    @property
    def every_step_costs(self) -> bool:
        """Whether every step that does not end the episode pays less than 0."""
        rewards = [self._best_step_reward(), self.movement.bump_reward, -self.movement.diagonal_cost]
        for tile in self.tileset.tiles.values():
            if tile.blocked or tile.terminal:
                continue
            rewards += [tile.reward, tile.step_reward]
            if not tile.ends:
                rewards.append(tile.exit_reward)
        return all(reward is None or reward < 0 for reward in rewards)

    def are_jumps(self, steps: Array) -> Array:
        """Which of (n, 2) changes of position are too long for a move and the wind, and so were teleports."""
        strongest_wind = 0 if self.wind is None else abs(self.wind).max()
        return (abs(steps[:, 0]) > 1 + strongest_wind) | (abs(steps[:, 1]) > 1)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the starts and restarts, which can be far larger than the map."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _best_step_reward(self) -> float:
        if self.costs is None:
            return self.movement.step_reward
        goes_on = self.tileset.lookup(lambda tile: not (tile.blocked or tile.terminal))
        cells = np.array([board.cells for board in self.space.boards])
        return -self.costs.min(initial=np.inf, where=goes_on[cells])


def build_world(config: Config) -> World:
    """Fits each map to the robot, puts the ends on it, and numbers the states."""
    boards = []
    costs_by_layout = []
    for chosen in config.maps:
        fitted, costs = config.terrain.fit(without_moved_marks(chosen, config.ends), config.tileset)
        boards.append(make_board(fitted, config.tileset, config.ends))
        costs_by_layout.append(costs)

    used_letters = {letter for board in boards for letter in board.tiles}
    if config.ends.random_goal is not None:
        used_letters.add("G")
    tileset = tileset_in_play(config.tileset, used_letters)
    space = make_space(boards, tileset, config.movement.has_heading, config.has_layouts)

    world = World(
        space=space,
        movement=config.movement,
        costs=_step_costs(config, costs_by_layout),
        wind=None if config.wind is None else _checked_wind(config.wind, space.shape),
        radius=config.terrain.radius / boards[0].frame.cell_length,
        is_route=config.is_route,
        gamma=config.gamma,
    )
    if config.gamma_for_a_shortest_path != config.gamma and _is_a_shortest_path_problem(world):
        return replace(world, gamma=config.gamma_for_a_shortest_path)
    return world


def _step_costs(config: Config, costs_by_layout: Sequence[Array | None]) -> Array | None:
    if not config.terrain.has_costs:
        return None
    costs = np.array(costs_by_layout)
    if config.terrain.costs is None:  # speed and clearance give only multiples of an ordinary step
        costs *= -config.movement.step_reward
    return read_only(costs)


def _checked_wind(wind: Sequence[int], shape: tuple[int, int]) -> Array:
    height, width = shape
    pushes = np.asarray(wind)
    if pushes.shape != (width,) or pushes.dtype.kind not in "iuf" or (pushes != pushes.round()).any():
        raise ValueError(f"wind must be {width} whole numbers, one for each column, not {wind!r}")
    return read_only(pushes.astype(np.float64).clip(-height, height).astype(np.int32))


def _is_a_shortest_path_problem(world: World) -> bool:
    return bool(world.tileset.goals.any()) and not world.tileset.hazards.any() and world.every_step_costs
