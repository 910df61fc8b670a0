"""What each letter of a map means."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from . import checks
from .arrays import Position
from .moves import OFFSETS, Slip, heading_chances

FLOOR, WALL, START, GOAL, PIT = b".#SGX"


@dataclass(frozen=True, kw_only=True)
class Tile:
    """The rules of one kind of cell. `Tile()` is plain floor.

    Attributes:
        blocked: A wall.
        reward: Paid on entering, or on choosing to stay, instead of the step reward.
        terminal: Entering ends the episode.
        exit_reward: Makes an exit cell: any action taken here pays this and ends the episode,
            or, with `teleport`, lands there instead.
        teleport: Where entering (or leaving an exit cell) puts the agent: a position, the letter of
            one cell, or "S" for the start.
        step_reward: Replaces the world's step reward for steps into this cell.
        slip: Replaces the world's slip for moves from this cell.
        one_way: A move name. Moves into or out of the cell against that direction bump.
        sealed: Can be entered only from a cell with the same letter.
    """

    blocked: bool = False
    reward: float | None = None
    terminal: bool = False
    exit_reward: float | None = None
    teleport: str | Position | None = None
    step_reward: float | None = None
    slip: Slip | None = None
    one_way: str | None = None
    sealed: bool = False

    def __post_init__(self) -> None:
        for name in ("reward", "exit_reward", "step_reward"):
            if getattr(self, name) is not None:
                checks.number(f"a tile's {name}", getattr(self, name))
        for name in ("teleport", "slip"):
            if np.ndim(getattr(self, name)):  # lists and arrays would break comparing tiles
                object.__setattr__(self, name, tuple(getattr(self, name)))
        if self.slip is not None:
            heading_chances(self.slip)
        if self.one_way is not None and self.one_way not in list(OFFSETS)[:8]:
            raise ValueError(f"one_way must be one of {' '.join(list(OFFSETS)[:8])}, not {self.one_way!r}")
        if self.terminal and (self.exit_reward is not None or self.teleport is not None):
            raise ValueError("a terminal tile ends the episode on entry: it cannot also exit or teleport")

    @property
    def ends(self) -> bool:
        """Whether the episode ends here, on entering or on leaving."""
        return self.terminal or (self.exit_reward is not None and self.teleport is None)

    @property
    def pay(self) -> float:
        return (self.reward or 0.0) + (self.exit_reward or 0.0)


def tile_set(goal_reward: float | None, pit_reward: float, own: Mapping[str, Tile]) -> dict[str, Tile]:
    """The standard letters, with the user's own laid over them."""
    for letter, tile in own.items():
        if not (isinstance(letter, str) and len(letter) == 1 and "!" <= letter <= "~"):
            raise ValueError(f"tiles: a letter must be one visible ASCII character, not {letter!r}")
        if not isinstance(tile, Tile):
            raise ValueError(f"tiles[{letter!r}] must be a Tile, not {tile!r}")
    pit = Tile(reward=checks.number("pit_reward", pit_reward), terminal=True)
    if goal_reward is not None:
        checks.number("goal_reward", goal_reward)
    landings = {tile.teleport: Tile() for tile in own.values() if isinstance(tile.teleport, str)}
    return {
        **landings,
        **dict.fromkeys(".FS", Tile()),
        "#": Tile(blocked=True),
        "G": Tile(reward=goal_reward, terminal=True),
        "X": pit,
        "H": pit,
        "C": Tile(reward=pit_reward, teleport="S"),
        **own,
    }
