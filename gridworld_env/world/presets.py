"""Worlds from the literature, as plain arguments of `gym.make`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..base.checks import is_given
from ..tiles.tile import Tile
from .arguments import PIT_STEPS, Arguments


class Preset(NamedTuple):
    about: str
    arguments: dict[str, Any]


def _preset(about: str, rows: str, **arguments: Any) -> Preset:
    return Preset(about, {"layout": rows.split(), "gamma": 0.99, **arguments})


_SHORTEST_PATH: dict[str, Any] = {"goal_reward": None, "gamma": 1.0}
_WINDY_ROWS = ".......... " * 3 + "S......G.. " + ".......... " * 3
_WINDY = {"wind": (0, 0, 0, 1, 1, 1, 2, 2, 1, 0), **_SHORTEST_PATH}
_TWO_EXITS: dict[str, Any] = {"slip": 0.2, "tiles": {"+": Tile(exit_reward=1), "-": Tile(exit_reward=-1)}}
_LAKE: dict[str, Any] = {"moves": "LDRU", "slip": 2 / 3, "step_reward": 0, "goal_reward": 1, "pit_reward": 0}
_FOUR_ROOMS = """
#############
#.....#.....#
#.....#.....#
#...........#
#.....#.....#
#.....#.....#
##.####.....#
#.....###G###
#.....#.....#
#.....#.....#
#...........#
#.....#.....#
#############
"""

PRESETS = {
    "obstacle-3x4": _preset("A pit between the start and the goal", "...G .X.. S..."),
    "teleport-5x5": _preset(
        "Sutton & Barto, Example 3.5: two teleports, no end",
        ".A.B. ..... ...b. ..... .a...",
        tiles={"A": Tile(exit_reward=10, teleport="a"), "B": Tile(exit_reward=5, teleport="b")},
        step_reward=0,
        bump_reward=-1,
        gamma=0.9,
    ),
    "corners-4x4": _preset("Sutton & Barto, Example 4.1: two goals", "G... .... .... ...G", **_SHORTEST_PATH),
    "windy": _preset("Sutton & Barto, Example 6.5: a crosswind", _WINDY_ROWS, **_WINDY),
    "windy-king": _preset(
        "Sutton & Barto, Exercise 6.9: a crosswind and king's moves",
        _WINDY_ROWS,
        moves=8,
        diagonal_cost=1,
        **_WINDY,
    ),
    "cliff": _preset(
        "Sutton & Barto, Example 6.6: cliff walking", "............ " * 3 + "SCCCCCCCCCCG", **_SHORTEST_PATH
    ),
    "dyna-maze": _preset(
        "Sutton & Barto, Example 8.1: the Dyna maze",
        ".......#G ..#....#. S.#....#. ..#...... .....#... .........",
        step_reward=0,
        goal_reward=1,
        gamma=0.95,
    ),
    "aima-4x3": _preset(
        "Russell & Norvig, 2nd and 3rd editions, Figure 17.3",
        "...+ .#.- S...",
        step_reward=-0.04,
        gamma=1.0,
        **_TWO_EXITS,
    ),
    "book-grid": _preset("UC Berkeley CS188's BookGrid", "...+ .#.- S...", step_reward=0, gamma=0.9, **_TWO_EXITS),
    "forbidden-5x5": _preset(
        "Zhao, Figure 3.4: forbidden cells around a target, no end",
        "..... .FF.. ..F.. .FTF. .F...",
        tiles={"F": Tile(reward=-1), "T": Tile(reward=1)},
        moves=("U", "R", "D", "L", "STAY"),
        step_reward=0,
        bump_reward=-1,
        gamma=0.9,
    ),
    "four-rooms": _preset(
        "Sutton, Precup & Singh 1999, Figure 2",
        _FOUR_ROOMS,
        tiles={"G": Tile(exit_reward=1)},
        slip=(1 / 9, 1 / 9, 1 / 9),
        step_reward=0,
        gamma=0.9,
    ),
    "four-rooms-goals": _preset(
        "The four rooms, with a new goal in each episode",
        _FOUR_ROOMS,
        random_goal=True,
        slip=(1 / 9, 1 / 9, 1 / 9),
        step_reward=0,
        goal_reward=1,
        gamma=0.9,
    ),
    "door-key": _preset(
        "A key opens the door to the goal, for an agent with a heading",
        "######## #S..#..# #...#..# #...D..# #...#..# #K..#..# #...#.G# ########",
        heading=True,
    ),
    "coins": _preset(
        "Four coins, of which not all repay the walk",
        "$.......G .###.###. ....$.#.. .##...#.. S.$.#.#.$",
        coin_reward=6,
    ),
    "frozen-lake-4x4": _preset("Gymnasium's FrozenLake-v1", "SFFF FHFH FFFH HFFG", **_LAKE),
    "frozen-lake-8x8": _preset(
        "Gymnasium's FrozenLake8x8-v1",
        "SFFFFFFF FFFFFFFF FFFHFFFF FFFFFHFF FFFHFFFF FHHFFFHF FHFFHFHF FFFHFFFG",
        **_LAKE,
    ),
}
_GOAL_LETTERS = "G+T"
_PIT_LETTERS = "-F"
"""The presets' own letters that stand for goals and pits, and so follow the arguments for those."""


def with_preset(name: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The preset's arguments, overridden by those that were `given`."""
    if name is None:
        return dict(given)
    if name not in PRESETS:
        raise ValueError(f"unknown preset {name!r}; the presets are {', '.join(PRESETS)}")
    own = PRESETS[name].arguments
    if given.get("objective") == "route":  # its rewards take the place of the preset's
        own = _without_rewards(own)
        given = _route_rewards(given) | dict(given)
    own = _with_endings_repaid(own, given)
    own = _with_goals_as_G(own, given)
    own = _without_what_is_replaced(own, given)
    tiles = own["tiles"] | dict(given.get("tiles") or {})
    return {**own, **given, "tiles": tiles}


def _without_rewards(own: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in own.items() if name != "gamma" and not name.endswith("_reward")}


def _route_rewards(given: Mapping[str, Any]) -> dict[str, Any]:
    step_reward = given.get("step_reward", Arguments.step_reward)
    return {"goal_reward": None, "pit_reward": PIT_STEPS * step_reward}


def _with_endings_repaid(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Makes the preset's own goals and pits pay the `goal_reward` and `pit_reward` that were given."""
    step_reward = {**own, **given}.get("step_reward", Arguments.step_reward)
    tiles = dict(own.get("tiles", {}))
    for name, letters in (("goal_reward", _GOAL_LETTERS), ("pit_reward", _PIT_LETTERS)):
        if name not in given:
            continue
        reward = step_reward if given[name] is None else given[name]
        for letter in letters:
            if letter in tiles:
                tiles[letter] = _paying(tiles[letter], reward)
    return {**own, "tiles": tiles}


def _paying(tile: Tile, reward: float) -> Tile:
    """An exit pays on leaving, and any other tile on entering."""
    if tile.exit_reward is None:
        return replace(tile, reward=reward)
    return replace(tile, exit_reward=reward)


def _with_goals_as_G(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Only the letter G can be moved, and only G is a goal even if it does not pay. So a goal may need that letter."""
    layout = own["layout"]
    tiles = dict(own["tiles"])
    for letter in _GOAL_LETTERS:
        if letter in tiles and (_moves_the_goal(given) or tiles[letter].is_pit):
            layout = [row.replace(letter, "G") for row in layout]
            tiles["G"] = tiles[letter]
    return {**own, "layout": layout, "tiles": tiles}


def _without_what_is_replaced(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Drops the preset's arguments that would be refused beside those that were given."""
    replaced = set()
    if _moves_the_goal(given):
        replaced.add("random_goal")
    if "moves" in given:
        replaced.add("heading")
    if any(given.get(name) is not None for name in ("map_file", "shape", "random_layout")):
        replaced.add("layout")
    return {name: value for name, value in own.items() if name not in replaced}


def _moves_the_goal(given: Mapping[str, Any]) -> bool:
    return given.get("goal") is not None or is_given(given.get("random_goal"))
