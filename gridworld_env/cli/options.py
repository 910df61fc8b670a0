"""The command line's arguments."""

import argparse
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from ..base.frame import Metres
from ..tiles.codes import is_number
from ..tiles.legend import KINDS

METHODS = {
    "vi": "value_iteration",
    "pi": "policy_iteration",
    "mpi": "modified_policy_iteration",
    "auto": "solve",
}
WORLD_OPTIONS = (
    "map_file",
    "preset",
    "start",
    "goal",
    "letters",
    "unknown",
    "threshold",
    "slip",
    "moves",
    "max_steps",
    "step_reward",
    "goal_reward",
    "pit_reward",
    "coin_reward",
    "bump_reward",
    "heading",
    "objective",
    "radius",
    "clearance",
    "keepout",
    "speed",
    "cell_size",
    "metres",
    "resolution",
    "origin",
    "costs",
)
"""The options that describe a grid world. They are in the namespace only if they were given."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # so that -1e3 and -1,0 are values, not options

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="gridworld", description="Plans on grid worlds, with proven error bounds.")
    parser.add_argument("--version", action="version", version=version("gridworld-planners"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("presets", help="list the worlds from the literature")
    solve = commands.add_parser("solve", help="solve a world and roll its policy out")
    _add_world_options(solve)
    _add_robot_options(solve)
    _add_planning_options(solve)
    _add_output_options(solve)

    options = parser.parse_args(argv)
    in_metres = "metres" in options  # which may come after the positions, so they are read only now
    for name in ("start", "goal"):
        if name in options:
            positions = [_position(f"--{name}", text, in_metres) for text in getattr(options, name)]
            setattr(options, name, positions)
    return options


def _add_world_options(solve: argparse.ArgumentParser) -> None:
    # Options that are left out stay out, so that a preset's own values hold.
    add = solve.add_argument_group("world", argument_default=argparse.SUPPRESS).add_argument
    add("map_file", nargs="?", metavar="MAP", help="a table of cells (- for stdin), Moving AI .map, ROS .yaml or image")
    add("--preset", metavar="NAME", help="one of `gridworld presets`")
    add("--env", metavar="ID", default=None, help="any Gymnasium env with a P, such as Taxi")
    add("--start", action="append", metavar="ROW,COL", help="or X,Y with --metres; may be repeated")
    add("--goal", action="append", metavar="ROW,COL", help="or X,Y with --metres; may be repeated")
    add(
        "--letters",
        type=_letters,
        action="extend",
        metavar="CHARS=KIND",
        help=f"what the map's own characters, or a number, are: {', '.join(KINDS)}; may be repeated",
    )
    add(
        "--unknown", choices=("wall", "free"), help="what a ROS map's unknown cells are, and all beyond the edge (wall)"
    )
    add("--threshold", type=float, metavar="GREY", help="in an image, the level from 1 to 255 below which is wall")
    add("--slip", type=_slip, metavar="P", help="the chance of going sideways, or LEFT,RIGHT,BACK (0)")
    add("--moves", type=_moves, help="4, 8, or an order such as LDRU or U,R,D,L,STAY (4)")
    add("--heading", action="store_true", help="the actions are turn left, turn right and forward")
    add("--step-reward", type=float, metavar="R", help="(-1)")
    add("--goal-reward", type=_goal_reward, metavar="R", help="or none, to pay like a step (100)")
    add("--pit-reward", type=float, metavar="R", help="(-100)")
    add("--coin-reward", type=float, metavar="R", help="(10)")
    add("--bump-reward", type=float, metavar="R", help="(as a step)")
    add(
        "--max-steps",
        type=int,
        metavar="N",
        help="the rollout's limit (10 for each open cell, at least 1000)",
    )
    add(
        "--objective",
        choices=("route", "reward"),
        help="route: least risk of a pit, then shortest (for a real map, unless a gamma or reward says otherwise)",
    )


def _add_robot_options(solve: argparse.ArgumentParser) -> None:
    add = solve.add_argument_group(
        "robot",
        "Lengths are in metres on a map with a scale, and otherwise in cells.",
        argument_default=argparse.SUPPRESS,
    ).add_argument
    add("--metres", action="store_true", help="--start and --goal are X,Y in metres")
    add("--resolution", type=float, metavar="M", help="the width of a cell in metres, for a map with no YAML file")
    add("--origin", type=_origin, metavar="X,Y", help="that map's lower-left corner, and perhaps a yaw (0,0)")
    add("--costs", metavar="FILE", help="each cell's cost, as .npy, a table or packed digits; it can stand for the MAP")
    add("--radius", type=float, metavar="R", help="walls, pits, water and the edge grow by this much (0)")
    add("--clearance", type=float, metavar="C", help="a step costs more within this distance beyond the radius (0)")
    add("--keepout", metavar="FILE", help="a mask of further walls, such as nav2's keep-out mask")
    add("--speed", metavar="FILE", help="a nav2 speed mask, or a .npy array of shares of full speed")
    add("--cell-size", type=float, metavar="S", help="plan on coarser cells")


def _add_planning_options(solve: argparse.ArgumentParser) -> None:
    add = solve.add_argument_group("planning").add_argument
    add("--gamma", type=float, help="the discount (the world's own: 1 for a route, and mostly 0.99)")
    add(
        "--method",
        type=_method,
        choices=(*METHODS, "both"),
        help="value, policy or modified policy iteration, the fastest, or vi and pi (both if the map is small)",
    )
    add("--tol", type=float, help="the error bound to prove (1e-6)")
    add("--seed", type=int, default=0, help="for the rollout (0)")
    add("--distributed", action="store_true", help="share the map's rows among the ranks of mpiexec")


def _add_output_options(solve: argparse.ArgumentParser) -> None:
    add = solve.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object instead of text")
    add("--gif", type=Path, metavar="FILE", help="the rollout, animated")
    add("--plot", type=Path, metavar="FILE", help="values, policy and path, as .png, .svg, .pdf or .jpg")
    add("--html", type=Path, metavar="FILE", help="the iterations, as a page with a slider")
    add("--out", type=Path, metavar="FILE", help="values, policy and the rest, as .npz")
    add("--path", type=Path, metavar="FILE", help="the route's waypoints, as .csv or .json")
    add("--smooth", action="store_true", help="join the waypoints by few straight legs at any angle")
    add("--strict", action="store_true", help="exit with status 1 if the policy cannot reach a goal")


def _position(option: str, text: str, in_metres: bool) -> tuple[int, int] | Metres:
    try:
        first, second = text.strip("() ").split(",")
        return Metres(float(first), float(second)) if in_metres else (int(first), int(second))
    except ValueError:
        expected = "X,Y, such as 2.5,-1" if in_metres else "ROW,COL, such as 3,0, or X,Y with --metres"
        raise ValueError(f"{option}: expected {expected}; not {text!r}") from None


def _origin(text: str) -> list[float]:
    try:
        return [float(part) for part in text.strip("()[] ").split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected X,Y or X,Y,YAW, not {text!r}") from None


def _letters(text: str) -> list[tuple[str, str]]:
    letters, _, kind = text.rpartition("=")
    if not letters or kind not in KINDS:
        raise argparse.ArgumentTypeError(f"expected CHARS=KIND, with KIND one of {', '.join(KINDS)}; not {text!r}")
    if is_number(letters):  # one cell's content, and not a letter for each digit
        return [(letters, kind)]
    return [(letter, kind) for letter in letters]


def _slip(text: str) -> Any:
    try:
        chances = [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a chance, or LEFT,RIGHT,BACK, not {text!r}") from None
    return chances if len(chances) > 1 else chances[0]


def _moves(text: str) -> Any:
    if text.isdecimal():
        return int(text)
    if "," in text:
        return text.split(",")
    return text


def _goal_reward(text: str) -> float | None:
    try:
        return None if text.lower() == "none" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or none, not {text!r}") from None


def _method(text: str) -> str:
    """The short name of a method, which may also be given by its function's name."""
    for short_name, function in METHODS.items():
        if text.replace("-", "_") == function:
            return short_name
    return text.lower()
