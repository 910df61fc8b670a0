"""What the exits pay, as text for frames."""

from ..tiles.codes import is_number
from ..tiles.tileset import TileSet
from . import palette


def amounts_in_pictures(tileset: TileSet) -> dict[str, str]:
    """By letter: the amount of each exit, and of each other ending whose mark does not tell what it pays."""
    exits = [letter for letter, tile in tileset.tiles.items() if tile.exit_reward is not None]
    return {letter: f"{tileset.tiles[letter].pay:+zg}" for letter in [*exits, *_look_alikes(tileset)]}


def cell_texts(tileset: TileSet) -> list[str]:
    """By code: a cell's letter, or in full a number that the map has, or the amount of an exit among unequal ones."""
    texts = [letter[0] for letter in tileset.letters]
    look_alikes = _look_alikes(tileset)
    for letter, tile in tileset.tiles.items():
        if is_number(letter):
            texts[tileset.codes[letter]] = letter
        elif tile.exit_reward is not None and letter in look_alikes:
            texts[tileset.codes[letter]] = f"{tile.pay:+zg}"
    return texts


def _look_alikes(tileset: TileSet) -> list[str]:
    """The letters of the goals if they pay different amounts, and likewise those of the pits that end the episode."""
    alike: list[str] = []
    for kind in ("goal", "pit"):
        pay = {
            letter: tile.pay
            for letter, tile in tileset.tiles.items()
            if tile.ends and palette.kind(tileset, letter) == kind
        }
        if len(set(pay.values())) > 1:
            alike += pay
    return alike
