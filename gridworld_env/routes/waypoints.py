"""The corners of a path, and the few straight legs that can replace them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..base.arrays import Array
from ..base.compiled import compiled
from ..base.frame import ROUNDING, Frame
from ..maps.walls import obstacles
from ..tiles.tile import PLAIN
from ..world.world import World
from . import legs

_MOST_INTERPRETED_STEPS = 300  # loading numba takes longer than straightening so many


def waypoints_of(world: World, states: Array, smooth: bool) -> Array:
    """(n, 2): in metres on a map with a scale, and otherwise in the map's own rows and columns."""
    states = states[states < world.space.exit]
    positions = world.space.positions(states)
    has_moved = _has_moved(positions)
    states = states[has_moved]
    positions = positions[has_moved]
    if smooth:
        check_can_smooth(world)
    if len(positions) > 2:
        kept = _straightened(world, world.space.scene_of(states[0]), positions) if smooth else _is_a_corner(positions)
        positions = positions[kept]
    return _for_the_user(world, positions)


def check_can_smooth(world: World) -> None:
    if world.wind is not None:
        raise ValueError("the wind would bend a straight leg, so a path in it cannot be smoothed")


def _is_a_corner(positions: Array) -> Array:
    """Whether each position is the first, the last, or one where the direction changes."""
    return np.concatenate([[True], np.diff(positions, 2, axis=0).any(axis=1), [True]])


def _for_the_user(world: World, positions: Array) -> Array:
    """From the world's cells to the map's own, or to metres."""
    frame = world.frame
    if frame.fine is not None:
        positions = frame.to_own(positions)
        if not world.radius:  # a radius holds only at the centres, and keeps them on the map unless beyond it is free
            positions = _on_the_map(positions, frame)
    return positions if frame.placement is None else frame.own.to_metres(positions)


def _on_the_map(points: Array, frame: Frame) -> Array:
    """The last coarse cells may overhang the map. What lies past its last centres moves in, within the same cells."""
    first, last = frame.to_own(np.array([[0, 0], np.subtract(frame.shape, 1)]))
    inside = frame.scale / 2 - ROUNDING
    lowest = np.minimum(0, first + inside)
    highest = np.maximum(np.subtract(frame.own.shape, 1), last - inside)
    if ((lowest <= points) & (points <= highest)).all():
        return points
    cut = [points[0]]
    for begin, end in pairwise(points):
        cut += _crossings(begin, end, np.array([lowest, highest]))
        cut.append(end)
    moved = np.clip(cut, lowest, highest)
    return moved[_has_moved(moved.round(9))]


def _crossings(begin: Array, end: Array, bounds: Array) -> list[Array]:
    """The points, in order, at which a leg crosses the row or the column of any of the (n, 2) `bounds`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (bounds - begin) / (end - begin)
    within_the_leg = np.unique(shares[(shares > 0) & (shares < 1)])
    return [begin + share * (end - begin) for share in within_the_leg]


def _has_moved(positions: Array) -> Array:
    """Whether each position differs from the one before. The first does."""
    has_moved = np.ones(len(positions), bool)
    has_moved[1:] = np.diff(positions, axis=0).any(axis=1)
    return has_moved


def _straightened(world: World, scene: int, path: Array) -> Array:
    """The places along the path that remain as waypoints."""
    layout = int(world.space.parts(scene).layout)
    costs = _costs_of_crossing(world, scene, layout, end=tuple(path[-1]))
    is_obstacle = obstacles(world.space.boards[layout].map, world.tileset)
    if world.water is not None:
        is_other_ground = world.water != world.water[tuple(path[0])]
        is_obstacle |= is_other_ground
        costs[is_other_ground] = np.inf
    corners = _jutting_corners(is_obstacle) if world.radius else np.empty((2, 0))

    # No leg may skip an item, a door or a teleport, nor stand in for a jump.
    costs_on_the_path = costs[tuple(path.T)]
    ends_a_jump = _is_an_end_of_a_jump(world, path)
    is_fixed = (costs_on_the_path == np.inf) | ends_a_jump
    is_fixed[-1] = True
    next_fixed = _next_marked(is_fixed)
    next_turn = _next_marked(_is_a_corner(path) | ends_a_jump)

    pull_straight = legs.pull_straight
    if len(path) > _MOST_INTERPRETED_STEPS:
        pull_straight = compiled(legs.pull_straight, legs.is_a_shortcut, legs.leg_cost, legs.keeps_clear)
    return pull_straight(costs, corners, world.radius, path, _spent(path, costs_on_the_path), next_turn, next_fixed)


def _is_an_end_of_a_jump(world: World, path: Array) -> Array:
    is_jump = world.are_jumps(np.diff(path, axis=0))
    return np.append(is_jump, False) | np.append(False, is_jump)


def _spent(path: Array, costs_on_the_path: Array) -> Array:
    """What the path has cost by each of its cells, counted as a leg's cost is."""
    under_foot = np.nan_to_num(costs_on_the_path, posinf=0.0)
    mean_costs = (under_foot[:-1] + under_foot[1:]) / 2
    lengths = np.hypot(*np.diff(path, axis=0).T)
    return np.append(0, (mean_costs * lengths).cumsum())


def _costs_of_crossing(world: World, scene: int, layout: int, end: tuple[int, ...]) -> Array:
    """(rows, columns), with inf wherever more happens than a step: walls, hazards, items, doors and other goals."""
    tileset = world.tileset
    cells = world.space.look(scene)
    usual = abs(world.movement.step_reward) if world.costs is None else world.costs[layout]
    own = -tileset.lookup(lambda tile: tile.step_reward, float)[cells]
    costs = np.where(np.isnan(own), usual, own)
    is_ground = tileset.lookup(lambda tile: replace(tile, step_reward=None) == PLAIN)[cells]
    if world.water is not None:
        is_ground |= world.water & (cells == ord("W"))
    is_ground[end] |= tileset.goals[cells[end]]
    costs[~is_ground] = np.inf
    return costs


def _next_marked(is_marked: Array) -> Array:
    """For each place but the last, the first marked one after it."""
    marked = np.flatnonzero(is_marked)
    return marked[marked.searchsorted(np.arange(len(is_marked) - 1), side="right")]


def _jutting_corners(is_obstacle: Array) -> Array:
    """(2, n) rows and columns. A leg that is clear at both ends comes nearest to an obstacle at one of these."""
    padded = np.pad(is_obstacle, 1).astype(np.int8)
    top_left = padded[:-1, :-1]
    top_right = padded[:-1, 1:]
    bottom_left = padded[1:, :-1]
    bottom_right = padded[1:, 1:]
    around = top_left + top_right + bottom_left + bottom_right
    juts = (around == 1) | ((around == 2) & (top_left == bottom_right))
    return np.array(np.nonzero(juts)) - 0.5
