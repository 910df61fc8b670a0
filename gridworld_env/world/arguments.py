"""The arguments of `gym.make` that describe a world, with their defaults."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..base.frame import Metres
from ..base.moves import Slip
from ..maps.board import Positions
from ..tiles.tile import Tile

PIT_STEPS = 1e6
"""What a pit costs on a route: so much that the safest way wins, and the shortest only among equally safe ones."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Arguments:
    """They are as the user or a preset gave them, and not yet checked. `GridWorldEnv` explains each."""

    layout: Any = None
    map_file: str | os.PathLike[str] | None = None
    shape: tuple[int, int] | None = None
    random_layout: Sequence[Any] | None = None
    walls: Any = None
    start: Positions | None = None
    goal: Positions | None = None
    random_goal: Positions | bool | None = None
    unknown: str = "wall"
    threshold: float | None = None
    resolution: float | None = None
    origin: Sequence[float] | Metres | None = None
    radius: float = 0.0
    clearance: float = 0.0
    speed: Any = None
    cell_size: float | None = None
    objective: Literal["reward", "route", "auto"] = "reward"
    step_reward: float = -1.0
    goal_reward: float | Literal["auto"] | None = "auto"
    pit_reward: float | Literal["auto"] = "auto"
    coin_reward: float | Literal["auto"] | None = "auto"
    bump_reward: float | None = None
    costs: Any = None
    moves: str | int | Sequence[str] = "UDLR"
    heading: bool = False
    diagonal_cost: float = math.sqrt(2)
    corner_cutting: bool = False
    slip: Slip = 0.0
    wind: Sequence[int] | None = None
    tiles: Mapping[Any, Tile | Mapping[str, Any] | str] | None = None
    gamma: float | Literal["auto"] = "auto"
