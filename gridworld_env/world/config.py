"""From the arguments to a config, in which the files are read and the preset, objective and "auto" are resolved."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.moves import TURNS, parse_moves, slip_chances
from ..maps.board import Ends
from ..maps.costs import Costs, read_costs
from ..maps.map import Map
from ..maps.sources import Sources, choose_maps, placed
from ..maps.terrain import Terrain
from ..tiles.legend import PAID_BY, Legend, read_legend
from ..tiles.tileset import TileSet, make_tileset
from .arguments import PIT_STEPS, Arguments
from .presets import with_preset

OBJECTIVES = ("reward", "route", "auto")
USUAL_GAMMA = 0.99


class Movement(NamedTuple):
    """How the agent moves, and what a move pays where no tile says otherwise."""

    moves: tuple[str, ...]  # the name of each action
    has_heading: bool
    slip: tuple[float, ...]  # the chance of going ahead, left, right and back
    corner_cutting: bool
    step_reward: float
    bump_reward: float | None  # None is the same as a step
    diagonal_cost: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Config:
    """All that `build_world` needs."""

    maps: tuple[Map, ...]
    has_layouts: bool
    """Whether each episode draws one of the maps."""
    tileset: TileSet
    """Every letter that the maps could hold, with its reward."""
    terrain: Terrain
    ends: Ends
    movement: Movement
    wind: Sequence[int] | None
    is_route: bool
    gamma: float
    gamma_for_a_shortest_path: float
    """It holds instead if the finished world has a goal and no hazard, and every step costs."""


def resolve(preset: str | None, given: Mapping[str, Any]) -> Config:
    """The config for the arguments that were `given`, on top of a preset's or else the defaults."""
    arguments = Arguments(**with_preset(preset, given))
    movement = _movement(arguments)
    _check_choices(arguments, movement)
    random_goal = arguments.random_goal if checks.is_given(arguments.random_goal) else None
    ends = Ends(arguments.start, arguments.goal, random_goal)

    legend = read_legend(arguments.tiles or {})
    costs = None if arguments.costs is None else read_costs(arguments.costs)
    maps = _read_maps(arguments, legend, costs, ends)

    is_real_map = _is_real(maps[0], costs)
    is_route = arguments.objective == "route" or (arguments.objective == "auto" and is_real_map)
    tiles = legend.tiles_paying(_tile_rewards(arguments, costs, is_route))
    maps_own_tiles = {letter: tile for each in maps for letter, tile in each.tiles.items()}
    terrain = Terrain(
        walls=arguments.walls,
        speed=arguments.speed,
        costs=costs,
        radius=arguments.radius,
        clearance=arguments.clearance,
        cell_size=arguments.cell_size,
        has_edge=arguments.unknown == "wall",
        is_route=is_route,
    )
    gamma = _gamma(arguments, is_route)
    would_hide_a_far_goal = arguments.gamma == "auto" and (is_real_map or terrain.has_costs)
    return Config(
        maps=tuple(maps),
        has_layouts=arguments.random_layout is not None,
        tileset=make_tileset(maps_own_tiles | tiles, maps[0].other_letters),
        terrain=terrain,
        ends=ends,
        movement=movement,
        wind=arguments.wind,
        is_route=is_route,
        gamma=gamma,
        gamma_for_a_shortest_path=1.0 if would_hide_a_far_goal else gamma,
    )


def refuse_overridden(given: Mapping[str, Any], letters: Collection[str]) -> None:
    """Refuses an argument that another of the user's own arguments replaces, in a world with these `letters`."""
    if "step_reward" in given and given.get("costs") is not None:
        raise ValueError("costs= gives every step its reward, so leave out step_reward=; add it to the costs instead")
    if "moves" in given and given.get("heading"):
        raise ValueError("with heading=True the actions are turn left, turn right and forward, so leave out moves=")
    tiles = given.get("tiles") or {}
    own_letters = {letter for letter, tile in tiles.items() if not isinstance(tile, str)}
    for name in dict.fromkeys(PAID_BY.values()):
        paid_letters = {letter for letter in letters if PAID_BY.get(letter) == name}
        if name in given and paid_letters and paid_letters <= own_letters:
            raise ValueError(f"tiles[{min(paid_letters)!r}] has its own reward, so leave out {name}=")


def _movement(arguments: Arguments) -> Movement:
    has_heading = checks.flag("heading", arguments.heading)
    bump_reward = arguments.bump_reward
    return Movement(
        moves=tuple(TURNS) if has_heading else parse_moves(arguments.moves),
        has_heading=has_heading,
        slip=slip_chances(arguments.slip),
        corner_cutting=checks.flag("corner_cutting", arguments.corner_cutting),
        step_reward=checks.number("step_reward", arguments.step_reward),
        bump_reward=None if bump_reward is None else checks.number("bump_reward", bump_reward),
        diagonal_cost=checks.number("diagonal_cost", arguments.diagonal_cost),
    )


def _check_choices(arguments: Arguments, movement: Movement) -> None:
    """Refuses unknown words, and arguments that contradict each other."""
    if movement.corner_cutting and arguments.radius:
        raise ValueError("corner_cutting lets a move touch a wall, which radius= forbids; leave one of them out")
    if arguments.objective not in OBJECTIVES:
        raise ValueError(f"objective must be one of {', '.join(OBJECTIVES)}, not {arguments.objective!r}")
    multiplies_costs = arguments.clearance or arguments.speed is not None
    if multiplies_costs and arguments.costs is None and movement.step_reward >= 0:
        raise ValueError("clearance= and speed= multiply what a step costs, so step_reward must be below 0")
    if arguments.goal is not None and checks.is_given(arguments.random_goal):
        raise ValueError("give only one of goal= and random_goal=")
    if arguments.unknown not in ("wall", "free"):
        raise ValueError(f"unknown must be 'wall' or 'free', not {arguments.unknown!r}")


def _read_maps(arguments: Arguments, legend: Legend, costs: Costs | None, ends: Ends) -> list[Map]:
    sources = Sources(arguments.layout, arguments.map_file, arguments.shape, arguments.random_layout)
    unknown_is_wall = arguments.unknown == "wall"
    maps = choose_maps(sources, costs, legend, unknown_is_wall, arguments.threshold, ends.left_to_the_map)

    unknown_matters = maps[0].placement is not None or arguments.radius or arguments.clearance
    if not unknown_is_wall and not unknown_matters:
        raise ValueError(f"{maps[0].source} has no unknown cells, so leave out unknown=; only a ROS map has them")
    maps = [placed(each, arguments.resolution, arguments.origin) for each in maps]
    if "W" in legend.tiles:  # the user's own tile takes the place of Moving AI's water
        maps = [replace(each, water=None) for each in maps]
    return maps


def _is_real(chosen: Map, costs: Costs | None) -> bool:
    """Whether it is a map to plan routes on, and no small world for a lesson."""
    if costs is not None and costs.is_from_file:
        return True
    return chosen.needs_start_and_goal or chosen.placement is not None or max(chosen.cells.shape) > checks.SMALL_SIDE


def _tile_rewards(arguments: Arguments, costs: Costs | None, is_route: bool) -> dict[str, float | None]:
    """The rewards of a goal, a pit and a coin: those that are given, and for "auto" the objective's own."""
    rewards: dict[str, float | None] = {"pit_reward": -100.0, "goal_reward": 100.0, "coin_reward": 10.0}
    if is_route:
        pit_reward = -PIT_STEPS * _usual_step_cost(arguments.step_reward, costs)
        rewards = {"pit_reward": pit_reward, "goal_reward": None, "coin_reward": None}
    for name in rewards:
        given = getattr(arguments, name)
        if given != "auto":
            rewards[name] = given
        if rewards[name] is not None or name == "pit_reward":  # only a pit cannot pay like a step
            checks.number(name, rewards[name])
    return rewards


def _usual_step_cost(step_reward: float, costs: Costs | None) -> float:
    amounts = np.array([float(step_reward)]) if costs is None else costs.amounts
    finite = np.abs(amounts[np.isfinite(amounts)])
    return float(finite.mean()) if finite.any() else 1.0


def _gamma(arguments: Arguments, is_route: bool) -> float:
    if arguments.gamma != "auto":
        return checks.fraction("gamma", arguments.gamma)
    return 1.0 if is_route else USUAL_GAMMA
