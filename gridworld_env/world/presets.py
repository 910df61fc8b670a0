"""Worlds from the literature, as plain arguments of `gym.make`."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from ..base.checks import is_given
from ..tiles.tile import Tile
from .world import PIT_STEPS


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
_ENDING_LETTERS = [*product(["goal_reward"], "G+T"), *product(["pit_reward"], "-F")]
"""The presets' own letters that stand for goals and pits, and so follow the arguments for those."""


def with_preset(name: str | None, arguments: dict[str, Any]) -> dict[str, Any]:
    """The preset's arguments, overridden by those given."""
    if name is None:
        return arguments
    if name not in PRESETS:
        raise ValueError(f"unknown preset {name!r}; the presets are {', '.join(PRESETS)}")
    base = dict(PRESETS[name].arguments)
    tiles = dict(base.get("tiles", {}))
    if arguments.get("objective") == "route":
        base = {key: value for key, value in base.items() if key != "gamma" and not key.endswith("_reward")}
        arguments = {"goal_reward": None, "pit_reward": PIT_STEPS * arguments.get("step_reward", -1)} | arguments
    moves_goal = arguments.get("goal") is not None or is_given(arguments.get("random_goal"))
    if moves_goal:
        base.pop("random_goal", None)
    if "moves" in arguments:
        base.pop("heading", None)
    for argument, letter in _ENDING_LETTERS:
        if letter in tiles and argument in arguments:
            pay = (base | arguments).get("step_reward", -1) if arguments[argument] is None else arguments[argument]
            tiles[letter] = replace(
                tiles[letter], **{"reward" if tiles[letter].exit_reward is None else "exit_reward": pay}
            )
        if letter in tiles and argument == "goal_reward" and (moves_goal or tiles[letter].is_pit):  # G need not pay
            base["layout"], tiles["G"] = [row.replace(letter, "G") for row in base["layout"]], tiles[letter]
    if any(arguments.get(name) is not None for name in ("map_file", "shape", "random_layout")):
        del base["layout"]
    return {**base, **arguments, "tiles": tiles | dict(arguments.get("tiles") or {})}
