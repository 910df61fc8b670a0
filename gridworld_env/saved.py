"""The plan that `gridworld solve --out` writes, and reading it back."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array
from .frame import Frame, Placement
from .moves import HEADINGS, TURNS
from .scene import Scene

FORMAT_VERSION = 2


def about_the_map(scene: Scene) -> dict[str, Any]:
    """What a file needs in order to be read without the map."""
    world = scene.world
    arrays = {
        "shape": world.shape,
        "moves": world.moves,
        "layer": scene.layer,
        "items": world.space.positions(scene.board.items),
        "walls": scene.where(lambda tile: tile.blocked),
    }
    arrays["goals"] = scene.tileset.goals[scene.cells] & scene.where(lambda tile: tile.terminal)
    return arrays | ({} if world.frame.placement is None else {"frame": np.array(world.frame.placement)})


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
            vars(self)[name] = (
                array.item() if array.ndim == 0 else tuple(array.tolist()) if name in ("shape", "moves") else array
            )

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
        kept = self._arrays
        if "shape" not in kept:
            raise ValueError("this plan is not for a grid, so it has no positions; read plan.policy[state]")
        frame = Frame(tuple(kept["shape"].tolist()), Placement(*kept["frame"].tolist()) if "frame" in kept else None)
        cell = frame.cell("the position", position)
        state = self._layer(frame, heading, items) * frame.shape[0] * frame.shape[1] + cell
        if "walls" not in kept:  # format 1, where only values of exactly 0 show that nothing is left to do
            if self.values[state] == 0 and not ("q" in kept and kept["q"][state].any()):
                raise ValueError(f"{frame.name(cell)} is in a wall, or the episode is over there")
        elif kept["walls"].flat[cell]:
            raise ValueError(f"{frame.name(cell)} is in a wall")
        elif kept["goals"].flat[cell]:
            return None
        if self.values[state] == -np.inf or ("has_route" in kept and not kept["has_route"][state]):
            raise ValueError(f"{frame.name(cell)} has no route to a goal")
        return int(self.policy[state])

    def _layer(self, frame: Frame, heading: str | None, items: Any) -> int:
        """From that of the rollout's start, where the agent faces right and holds nothing."""
        headings: tuple[str | None, ...] = HEADINGS if self.moves == tuple(TURNS) else (None,)
        if heading not in headings:
            raise ValueError(f"for this plan, heading must be {' or '.join(map(repr, headings))}, not {heading!r}")
        places = [tuple(place) for place in self._arrays.get("items", np.empty(0)).tolist()]
        held = {frame.position(cell) for cell in frame.cells("an item", () if items is None else items)}
        if (places and items is None) or not held <= set(places):
            raise ValueError(f"items must list those that are held, or be empty; this plan's lie at {places}")
        bits = sum(1 << places.index(place) for place in held)
        return int(self._arrays.get("layer", 0)) + bits * len(headings) + headings.index(heading)

    def __repr__(self) -> str:
        return f"SavedPlan({len(self.values):,} states, with {', '.join(self._arrays)})"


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
