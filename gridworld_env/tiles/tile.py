"""What each letter of a map means."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Position
from ..base.frame import Metres
from ..base.moves import OFFSETS, Slip, slip_chances

FLOOR, WALL, START, GOAL, PIT = b".#SGX"
N_CODES = 256
"""A cell is one byte: its letter's ASCII code, or for any other letter a code from 128."""
TRUTHS = {"FALSE": "0", "TRUE": "1"}  # as spreadsheets and pandas write a mask
_STANDARD = {
    "floor": ".",
    "wall": "#",
    "start": "S",
    "goal": "G",
    "pit": "X",
    "cliff": "C",
    "key": "K",
    "door": "D",
    "coin": "$",
}
_ONE_WAY = {"up": "U", "down": "D", "left": "L", "right": "R"}
KINDS = (*_STANDARD, *_ONE_WAY, "exit")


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
        for name in ("reward", "exit_reward", "step_reward"):
            if getattr(self, name) is not None:
                checks.number(f"a tile's {name}", getattr(self, name))
        for name in ("teleport", "slip"):
            if np.ndim(getattr(self, name)):  # lists and arrays would break comparing tiles
                object.__setattr__(self, name, tuple(getattr(self, name)))
        if self.slip is not None:
            slip_chances(self.slip)
        if self.one_way is not None and self.one_way not in list(OFFSETS)[:8]:
            raise ValueError(f"one_way must be one of {' '.join(list(OFFSETS)[:8])}, not {self.one_way!r}")
        for name in ("blocked", "terminal", "sealed"):
            checks.flag(f"a tile's {name}", getattr(self, name))
        for name in ("item", "needs"):
            if getattr(self, name) is not None and not (isinstance(getattr(self, name), str) and getattr(self, name)):
                raise ValueError(f"a tile's {name} must be a name, such as 'key', not {getattr(self, name)!r}")
        if self.count is not None:
            object.__setattr__(self, "count", checks.count("a tile's count", self.count))
            if self.needs is None:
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
        return self.pay <= 0 if self.ends else self.teleport == "S" and self.pay < 0

    @property
    def pay(self) -> float:
        return (self.reward or 0.0) + (self.exit_reward or 0.0)


PLAIN = Tile()


class Legend(NamedTuple):
    tiles: dict[str, Tile]
    spellings: dict[str, str]
    """From each symbol that a map may hold to the letter of its tile."""
    aliases: dict[str, str]
    """Those of them that the user has made stand for a standard letter."""


def symbol(cell: Any) -> str:
    """The one spelling of a letter or a number, so that 1, "+1" and "1.0" are alike."""
    try:
        number = float(TRUTHS.get(cell.strip().upper(), cell) if isinstance(cell, str) else cell)
    except (TypeError, ValueError):
        return str(cell).strip() or " "
    return str(cell) if not math.isfinite(number) else str(int(number)) if number.is_integer() else repr(number)


def is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text) is not None


def legend(goal_reward: float | None, pit_reward: float, coin_reward: float | None, given: Mapping[Any, Any]) -> Legend:
    """The standard letters, with the user's own laid over them."""
    own, aliases = {}, {}
    for key, meaning in given.items():
        letter = key if isinstance(key, str) and len(key) == 1 else symbol(key)
        if not ((len(letter) == 1 and letter.isprintable()) or is_number(letter)):
            raise ValueError(f"tiles: a letter must be one printable character or a number, not {key!r}")
        if isinstance(meaning, str) and meaning in _STANDARD:
            aliases[letter] = _STANDARD[meaning]
        else:
            own[letter] = _as_tile(letter, meaning)
    pit = Tile(reward=checks.number("pit_reward", pit_reward), terminal=True)
    for name, reward in (("goal_reward", goal_reward), ("coin_reward", coin_reward)):
        if reward is not None:
            checks.number(name, reward)
    landings = {tile.teleport: PLAIN for tile in own.values() if isinstance(tile.teleport, str)}
    tiles = {
        "K": Tile(item="key"),
        "D": Tile(needs="key", count=1),
        "$": Tile(item="coin", reward=coin_reward),
        **landings,
        **dict.fromkeys(".FS", PLAIN),
        "#": Tile(blocked=True),
        "G": Tile(reward=goal_reward, terminal=True),
        "X": pit,
        "H": pit,
        "C": Tile(reward=pit_reward, teleport="S"),
        **own,
    }
    spellings = {letter: letter for letter in tiles} | aliases
    return Legend(tiles, {spelling.lower(): letter for spelling, letter in spellings.items()} | spellings, aliases)


def _as_tile(letter: str, meaning: Any) -> Tile:
    names = [field.name for field in fields(Tile)]
    if isinstance(meaning, Tile):
        return meaning
    if isinstance(meaning, Mapping) and set(meaning) <= set(names):
        return Tile(**meaning)
    if isinstance(meaning, str) and meaning in _ONE_WAY:
        return Tile(one_way=_ONE_WAY[meaning])
    if meaning == "exit":
        if not is_number(letter):
            raise ValueError(f"an 'exit' pays its own number, and {letter!r} is none; give it a Tile(exit_reward=)")
        return Tile(exit_reward=float(letter))
    raise ValueError(
        f"tiles[{letter!r}] must be a Tile, a dict of its fields ({', '.join(names)}), "
        f"or one of {', '.join(KINDS)}; not {meaning!r}"
    )
