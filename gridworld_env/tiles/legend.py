"""What each letter of a map means. A new standard letter is added to the tables here, and nowhere else."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from .codes import is_number, symbol
from .tile import PLAIN, Tile

_ITEMS_AND_DOORS = {
    "K": Tile(item="key"),
    "D": Tile(needs="key", count=1),
    "$": Tile(item="coin"),
}
"""The standard letters that turn into plain floor if a teleport names them as its landing."""
_GROUND = {
    ".": PLAIN,
    "F": PLAIN,
    "S": PLAIN,
    "#": Tile(blocked=True),
    "G": Tile(terminal=True),
    "X": Tile(terminal=True),
    "H": Tile(terminal=True),
    "C": Tile(teleport="S"),
}
"""The other standard letters."""
PAID_BY = {"G": "goal_reward", "X": "pit_reward", "H": "pit_reward", "C": "pit_reward", "$": "coin_reward"}
"""The argument of `gym.make` that gives a standard letter its reward."""
_LETTER_OF_WORD = {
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
KINDS = (*_LETTER_OF_WORD, *_ONE_WAY, "exit")
"""The words by which a user can say what a letter is."""


@dataclass(frozen=True)
class Legend:
    """All that is needed to read a map. The standard rewards are left open, since they depend on the kind of map."""

    tiles: Mapping[str, Tile]
    """The tile of each letter."""
    paid_by: Mapping[str, str]
    """For the letters whose reward is left open, the argument that gives it."""
    spellings: Mapping[str, str]
    """From each symbol that a map may hold to the letter of its tile."""
    aliases: Mapping[str, str]
    """The spellings that the user has made stand for a standard letter."""

    def tiles_paying(self, rewards: Mapping[str, float | None]) -> dict[str, Tile]:
        """The tile of each letter, given the value of each argument in `paid_by`."""
        tiles = dict(self.tiles)
        for letter, argument in self.paid_by.items():
            tiles[letter] = replace(tiles[letter], reward=rewards[argument])
        return tiles


def read_legend(given: Mapping[Any, Any]) -> Legend:
    """The standard letters, with the user's own laid over them."""
    own = {}
    aliases = {}
    for key, meaning in given.items():
        letter = _as_letter(key)
        if isinstance(meaning, str) and meaning in _LETTER_OF_WORD:
            aliases[letter] = _LETTER_OF_WORD[meaning]
        else:
            own[letter] = _as_tile(letter, meaning)

    landings = {tile.teleport: PLAIN for tile in own.values() if isinstance(tile.teleport, str)}
    tiles = _ITEMS_AND_DOORS | landings | _GROUND | own
    replaced = own.keys() | (landings.keys() & _ITEMS_AND_DOORS.keys())
    paid_by = {letter: argument for letter, argument in PAID_BY.items() if letter not in replaced}

    exact = {letter: letter for letter in tiles} | aliases
    lower_case = {spelling.lower(): letter for spelling, letter in exact.items()}
    return Legend(tiles=tiles, paid_by=paid_by, spellings=lower_case | exact, aliases=aliases)


def _as_letter(key: Any) -> str:
    is_one_character = isinstance(key, str) and len(key) == 1
    letter = key if is_one_character else symbol(key)
    if not ((len(letter) == 1 and letter.isprintable()) or is_number(letter)):
        raise ValueError(f"tiles: a letter must be one printable character or a number, not {key!r}")
    return letter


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
