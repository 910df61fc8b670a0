"""The rules of one kind of cell. `world/rules.py` says what each of them does to a move."""

from dataclasses import dataclass

import numpy as np

from ..base import checks
from ..base.arrays import Position
from ..base.frame import Metres
from ..base.moves import OFFSETS, Slip, slip_chances

_DIRECTIONS = [move for move in OFFSETS if move != "STAY"]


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
        item: The name of an item that lies here. Entering collects it, once, and `reward` is paid only then.
        needs: The name of an item. The cell is a wall until enough items of that name are held.
        count: How many of them open it; by default all that the map has. They are not used up.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import Tile
        >>> tiles = {"~": Tile(step_reward=-5), "*": Tile(item="gem", reward=20)}
        >>> env = gym.make("GridWorld-v0", layout=["*S~G"], tiles=tiles)
        >>> planners.rollout(env, planners.solve(env)).rewards
        [20.0, -1.0, -5.0, 100.0]
    """

    blocked: bool = False
    reward: float | None = None
    terminal: bool = False
    exit_reward: float | None = None
    teleport: str | Position | Metres | None = None
    step_reward: float | None = None
    slip: Slip | None = None
    one_way: str | None = None
    sealed: bool = False
    item: str | None = None
    needs: str | None = None
    count: int | None = None

    def __post_init__(self) -> None:
        for name in ("teleport", "slip"):
            given = getattr(self, name)
            if np.ndim(given):  # lists and arrays would break comparing tiles
                object.__setattr__(self, name, tuple(given))
        self._check_each_field()
        if self.count is not None:
            object.__setattr__(self, "count", checks.count("a tile's count", self.count))
        self._check_the_fields_agree()

    def _check_each_field(self) -> None:
        for name in ("reward", "exit_reward", "step_reward"):
            reward = getattr(self, name)
            if reward is not None:
                checks.number(f"a tile's {name}", reward)
        if self.slip is not None:
            slip_chances(self.slip)
        if self.one_way is not None and self.one_way not in _DIRECTIONS:
            raise ValueError(f"one_way must be one of {' '.join(_DIRECTIONS)}, not {self.one_way!r}")
        for name in ("blocked", "terminal", "sealed"):
            checks.flag(f"a tile's {name}", getattr(self, name))
        for name in ("item", "needs"):
            item = getattr(self, name)
            is_a_name = isinstance(item, str) and item != ""
            if item is not None and not is_a_name:
                raise ValueError(f"a tile's {name} must be a name, such as 'key', not {item!r}")

    def _check_the_fields_agree(self) -> None:
        if self.count is not None and self.needs is None:
            raise ValueError("a tile's count says how many items open it, so it takes needs=, their name")
        if self.blocked and (self.item or self.needs):
            raise ValueError("a blocked tile is always a wall; for a door or an item, leave out blocked=")
        if self.blocked and (self.reward or self.exit_reward or self.step_reward or self.teleport is not None):
            raise ValueError("a blocked tile is never entered, so it cannot pay or teleport; a bump pays bump_reward=")
        if self.slip and (self.blocked or self.terminal or self.exit_reward is not None):
            raise ValueError("no move starts from a blocked, terminal or exit tile, so it cannot have a slip")
        if self.terminal and (self.exit_reward is not None or self.teleport is not None):
            raise ValueError("a terminal tile ends the episode on entry: it cannot also exit or teleport")

    @property
    def ends(self) -> bool:
        """Whether the episode ends here, on entering or on leaving."""
        return self.terminal or (self.exit_reward is not None and self.teleport is None)

    @property
    def is_pit(self) -> bool:
        """Whether it ends the episode or restarts it, and does not pay. The letter G is a goal even so."""
        if self.ends:
            return self.pay <= 0
        return self.teleport == "S" and self.pay < 0

    @property
    def pay(self) -> float:
        """The tile's own rewards for entering and for leaving, together."""
        return (self.reward or 0.0) + (self.exit_reward or 0.0)


PLAIN = Tile()
