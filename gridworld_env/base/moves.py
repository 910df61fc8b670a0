"""Actions, and where slip sends them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import checks
from .arrays import Position

OFFSETS: dict[str, Position] = {
    "U": (-1, 0),
    "D": (1, 0),
    "L": (0, -1),
    "R": (0, 1),
    "UL": (-1, -1),
    "UR": (-1, 1),
    "DL": (1, -1),
    "DR": (1, 1),
    "STAY": (0, 0),
}
_KEY_CODES = {"R": 0x4000004F, "L": 0x40000050, "D": 0x40000051, "U": 0x40000052}  # SDL's, which pygame uses
HEADINGS = ("R", "D", "L", "U")
"""The ways to face, each a right turn from the last."""
TURNS = {"TURN_LEFT": -1, "TURN_RIGHT": 1, "FORWARD": 0}
"""The actions of an agent with a heading, and how each changes it."""
_TURN_KEYS = {"TURN_LEFT": "L", "TURN_RIGHT": "R", "FORWARD": "U"}
_ROUNDING = 1e-12  # in a sum of chances
type Slip = float | Sequence[float]


def parse_moves(moves: str | int | Sequence[str]) -> tuple[str, ...]:
    """The name of each action, in action order."""
    if isinstance(moves, int | np.integer) and moves in (4, 8):
        return tuple(OFFSETS)[:moves]
    if isinstance(moves, str) and moves.upper() == "STAY":  # one move, and not four letters
        moves = [moves]
    names = tuple(str(name).upper() for name in moves) if np.iterable(moves) else ()
    has_repeats = len(set(names)) < len(names)
    if not names or has_repeats or not set(names) <= set(OFFSETS):
        raise ValueError(
            f"moves must be 4, 8, a string such as 'UDLR', or a list from {' '.join(OFFSETS)} "
            f"with no repeats, not {moves!r}"
        )
    return names


def arrow_keys(move: str) -> tuple[int, ...]:
    """The codes of the keys that are held down to make a move."""
    if move == "STAY":
        return (ord(" "),)
    sides = _TURN_KEYS.get(move, move)
    return tuple(_KEY_CODES[side] for side in sides)


class Way(NamedTuple):
    """What can come of an action: a step, and a number of right turns."""

    step: Position
    turn: int = 0


def stands_still(move: str) -> bool:
    """Whether the move is to stay or to turn. Such a move never slips."""
    return move == "STAY" or bool(TURNS.get(move))


def ways(move: str, heading: int) -> list[Way]:
    """The ways a move can go: ahead, to its left, to its right and back."""
    if stands_still(move):
        return [Way((0, 0), TURNS.get(move, 0))] * 4
    direction = HEADINGS[heading] if move == "FORWARD" else move
    down, right = OFFSETS[direction]
    return [Way((down, right)), Way((-right, down)), Way((right, -down)), Way((-down, -right))]


def slip_chances(slip: Any) -> tuple[float, ...]:
    """The chance of each of a move's four `ways`."""
    if np.ndim(slip) == 0:
        sideways = checks.fraction("slip", slip)
        return 1 - sideways, sideways / 2, sideways / 2, 0.0
    chances = [checks.fraction("slip", chance) for chance in slip]
    if len(chances) != 3 or sum(chances) > 1 + _ROUNDING:
        raise ValueError(f"slip must be a chance, or (left, right, back) adding up to at most 1, not {slip}")
    ahead = 1 - sum(chances)
    if ahead <= _ROUNDING:
        ahead = 0.0
    return ahead, *chances
