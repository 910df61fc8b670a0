"""The plan that `gridworld solve --out` writes, and reading it back."""

import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array, Position
from ..base.frame import Frame, Metres, Placement, as_metres, is_point
from ..base.moves import HEADINGS, TURNS
from ..maps.map import Ground
from ..maps.walls import obstacles
from ..world.layer_map import LayerMap
from ..world.space import Numbering
from .legs import leg_cost

FORMAT_VERSION = 2


def about_the_map(layer_map: LayerMap) -> dict[str, Any]:
    """What a file needs in order to be read without the map."""
    world = layer_map.world
    frame = world.frame
    chosen = layer_map.board.map
    ground = chosen.fine_ground or Ground(obstacles(chosen, layer_map.tileset), chosen.water)
    arrays = {
        "shape": world.shape,
        "moves": world.moves,
        "layer": layer_map.layer,
        "items": frame.own_positions(world.space.positions(layer_map.board.items)),
        "walls": layer_map.where(lambda tile: tile.blocked),
        "obstacles": ground.obstacles,
        "goals": layer_map.tileset.goals[layer_map.cells] & layer_map.where(lambda tile: tile.terminal),
    }
    if ground.water is not None:
        arrays["water"] = ground.water
    if frame.placement is not None:
        arrays["frame"] = np.array(frame.placement)
    if frame.fine is not None:
        arrays["map_shape"] = frame.fine.shape
        arrays["scale"] = frame.scale
    return arrays


class SavedPlan:
    """What `load_plan` returns. Every other array in the file is an attribute too, such as `q` or `walls`.

    Examples:
        >>> import numpy as np
        >>> from gridworld_env import load_plan
        >>> np.savez("plan.npz", values=[-1.0, 0.0], policy=[3, 0], shape=[1, 2], moves=list("UDLR"))
        >>> load_plan("plan.npz").action_at((0, 0))
        3
    """

    values: Array
    """(S,): the value of each state."""
    policy: Array
    """(S,): the action for each state."""
    moves: tuple[str, ...]
    """The name of each action, if the plan is for a grid."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        for array in arrays.values():
            array.flags.writeable = False
        self._arrays = {"format_version": np.array(1), **arrays}
        for name, array in self._arrays.items():
            vars(self)[name] = _as_attribute(name, array)

    def action_at(self, position: Any, heading: str | None = None, items: Any = None) -> int | None:
        """The action to take at a place. Where goals or maps are random, it is for those of the saved rollout.

        Args:
            position: A (row, col), or `Metres`.
            heading: "R", "D", "L" or "U". A plan for an agent with a heading needs it.
            items: The positions where the items that are held lay. A plan for a map with items needs it, even if empty.

        Returns:
            The action's number, which `moves` names; or None at a goal.

        Raises:
            ValueError: The place is off the map, in a wall, or has no route to a goal.
        """
        frame = self._frame()
        cell = frame.cell("the position", position)
        state = self._state_at(frame, cell, heading, items)
        if "walls" not in self._arrays:
            if self._is_over(np.array([state])).item():
                raise ValueError(f"{frame.name(cell)} is in a wall, or the episode is over there")
        elif self._arrays["walls"].flat[cell]:
            raise ValueError(f"{frame.name(cell)} is in a wall or too near one; plan.nearest gives a place to go to")
        elif self._arrays["goals"].flat[cell]:
            return None
        if not self._has_route(np.array([state])).item():
            raise ValueError(f"{frame.name(cell)} has no route to a goal")
        return int(self.policy[state])

    def nearest(self, position: Any, heading: str | None = None, items: Any = None) -> Position | Metres:
        """The nearest place that has a route, for a robot that has drifted. It is in plain sight of the robot.

        Args:
            position: A (row, col), or `Metres`.
            heading: As for `action_at`.
            items: Likewise.

        Returns:
            A place of the same kind, which `action_at` accepts. It is the position itself if that has a route.

        Raises:
            ValueError: The position is off the map, or no place in sight of it has a route.
        """
        frame = self._frame()
        states = self._state_at(frame, np.arange(math.prod(frame.shape)), heading, items)
        is_closed = self._arrays["walls"].ravel() if "walls" in self._arrays else self._is_over(states)
        has_route = (~is_closed & self._has_route(states)).reshape(frame.shape)
        if not has_route.any():
            raise ValueError("no place in this plan has a route to a goal")
        cell = frame.cell("the position", position)
        own_cell = frame.own.cell("the position", position)
        in_metres = is_point(position)
        if has_route.flat[cell]:
            return as_metres(position) if in_metres else frame.own.position(own_cell)

        here = np.array(frame.own.position(own_cell))
        exactly_here = here
        if in_metres:
            exactly_here = frame.own.coordinates(np.array(tuple(as_metres(position))))
        places = _places_on_the_rim(has_route, frame, in_metres)
        squared_distances = ((places - exactly_here) ** 2).sum(axis=1)
        places = places[squared_distances.argsort(kind="stable")]
        found = self._first_in_sight(places, here, frame.own)
        if in_metres:
            return Metres(*frame.own.to_metres(found).round(9))
        return found.item(0), found.item(1)

    def _first_in_sight(self, places: Array, here: Array, own: Frame) -> Array:
        """The first of `places` that can be seen from `here`. From within a wall none can, and it is the first."""
        is_obstacle = self._arrays.get("obstacles")
        if is_obstacle is None or is_obstacle[tuple(here)]:
            return places[0]
        if "water" in self._arrays:
            water = self._arrays["water"]
            is_obstacle = is_obstacle | (water != water[tuple(here)])
        costs = np.where(is_obstacle, np.inf, 0.0)
        cells = np.floor(places + 0.5).astype(np.int64)
        for place, cell in zip(places, cells, strict=True):
            if leg_cost(costs, here, cell) < np.inf:
                return place
        raise ValueError(
            f"no place in sight of {own.name(np.ravel_multi_index(here, own.shape))} has a route; "
            f"the nearest, {own.name(np.ravel_multi_index(cells[0], own.shape))}, lies behind an obstacle"
        )

    def _frame(self) -> Frame:
        arrays = self._arrays
        if "shape" not in arrays:
            raise ValueError("this plan is not for a grid, so it has no positions; read plan.policy[state]")
        shape = tuple(arrays["shape"].tolist())
        placement = Placement(*arrays["frame"].tolist()) if "frame" in arrays else None
        if "scale" not in arrays:
            return Frame(shape, placement)
        scale = arrays["scale"].item()
        own_placement = None
        if placement is not None:
            own_placement = placement._replace(resolution=placement.resolution / scale)
        fine = Frame(tuple(arrays["map_shape"].tolist()), own_placement)
        return Frame(shape, placement, fine, scale)

    def _has_route(self, states: Array) -> Array:
        has_route = self.values[states] > -np.inf
        if "has_route" in self._arrays:
            has_route &= self._arrays["has_route"][states]
        return has_route

    def _is_over(self, states: Array) -> Array:
        """In format 1, only values of exactly 0 show that nothing is left to do."""
        is_over = self.values[states] == 0
        if "q" in self._arrays:
            is_over &= ~self._arrays["q"][states].any(axis=1)
        return is_over

    def _state_at(self, frame: Frame, cell: Any, heading: str | None, items: Any) -> Any:
        """The state in a cell, or in each of an array of them, with the goal and the map of the saved rollout."""
        headings: tuple[str | None, ...] = HEADINGS if self.moves == tuple(TURNS) else (None,)
        if heading not in headings:
            raise ValueError(f"for this plan, heading must be {' or '.join(map(repr, headings))}, not {heading!r}")
        numbering = Numbering(n_cells=math.prod(frame.shape), n_headings=len(headings))
        scene, _ = numbering.scene_and_heading(int(self._arrays.get("layer", 0)))  # in it, nothing is held
        state = numbering.state_at(numbering.layer_with(scene, headings.index(heading)), cell)
        for place in self._places_of(frame, items):
            state = numbering.with_item(state, place)
        return state

    def _places_of(self, frame: Frame, items: Any) -> list[int]:
        """The place among the plan's items of each that is held."""
        positions = [tuple(position) for position in self._arrays.get("items", np.empty(0)).tolist()]
        held = set()
        if items is not None:
            held = {frame.position(cell) for cell in frame.cells("an item", items)}
        if (positions and items is None) or not held <= set(positions):
            raise ValueError(f"items must list those that are held, or be empty; this plan's lie at {positions}")
        return [positions.index(position) for position in held]

    def __repr__(self) -> str:
        return f"SavedPlan({len(self.values):,} states, with {', '.join(self._arrays)})"


def _as_attribute(name: str, array: Array) -> Any:
    if array.ndim == 0:
        return array.item()
    if name in ("shape", "moves"):
        return tuple(array.tolist())
    return array


def _places_on_the_rim(has_route: Array, frame: Frame, in_metres: bool) -> Array:
    """(n, 2), in the map's own cells: a place in each cell that has a route and a neighbour without one."""
    padded = np.pad(has_route, 1, constant_values=True)
    is_inside = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    rim = np.argwhere(has_route & ~is_inside)
    if in_metres:  # the middle of the part that is on the map, which a coarse cell may overhang
        first = np.maximum(frame.to_own(rim - 0.5), -0.5)
        last = np.minimum(frame.to_own(rim + 0.5), np.subtract(frame.own.shape, 0.5))
        return (first + last) / 2
    places = frame.own_positions(rim)
    return places[has_route.flat[frame.cells("a place", places)]]


def load_plan(path: str | os.PathLike[str]) -> SavedPlan:
    """Opens what `gridworld solve --out` wrote, in this release or an earlier one. It needs neither numba nor the map.

    Args:
        path: The `.npz` file.

    Examples:
        >>> import gridworld_env
        >>> from gridworld_env import load_plan
        >>> from gridworld_env.cli import main
        >>> status = main(["solve", "--out", "plan.npz"])
        World: ...
        >>> plan = load_plan("plan.npz")
        >>> plan.moves[plan.action_at((0, 2))]
        'R'
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file))
        except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
            raise ValueError(f"{path}: not a readable .npz file, or cut off ({error})") from None
    if arrays.get("format_version", 1) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {arrays['format_version']}, from a later release; upgrade gridworld-planners"
        )
    if not {"values", "policy"} <= arrays.keys():
        raise ValueError(f"{path} holds no values and policy, so gridworld solve --out did not write it")
    return SavedPlan(arrays)
