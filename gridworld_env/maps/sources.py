"""From the arguments that name a map to the map itself."""

import os
import re
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.frame import Placement, as_metres, is_point
from ..tiles.codes import FLOOR, GOAL, MOST_OTHER_LETTERS, N_ASCII, START, code_of
from ..tiles.legend import Legend
from .costs import Costs
from .files import is_file, is_image, read_map
from .map import Map
from .text import parse_layout, refuse_numbers_beside_a_goal

DEFAULT_LAYOUT = ("...G", ".#..", "....", "S...")
_FURTHEST = 1e12  # beyond it, float64 cannot tell millimetres apart


class Sources(NamedTuple):
    """The arguments that name a map, of which at most one is given."""

    layout: Any
    map_file: Any
    shape: Any
    random_layout: Any


def choose_maps(
    sources: Sources,
    costs: Costs | None,
    legend: Legend,
    unknown_is_wall: bool,
    threshold: float | None,
    lacking: Collection[int],
) -> list[Map]:
    """One map, or those of `random_layout`, which then have one shape and the same code for each letter.

    `lacking` holds those of START and GOAL that the map itself must mark.
    """
    if sum(given is not None for given in sources) > 1:
        raise ValueError("give only one of layout=, map_file=, shape= and random_layout=")
    if threshold is not None:
        _check_threshold(threshold, sources.map_file)

    if sources.map_file is not None:
        maps = [read_map(sources.map_file, legend, unknown_is_wall, threshold, lacking)]
    elif sources.shape is not None:
        maps = [_empty(checks.map_shape("shape", sources.shape), "the map")]
    elif sources.random_layout is not None:
        maps = _parse_layouts(sources.random_layout, legend)
    elif sources.layout is not None:
        _refuse_a_file_name(sources.layout)
        maps = [parse_layout(sources.layout, legend)]
    else:
        maps = [_default_map(costs, legend)]

    for each in maps:
        if each.tiles and (GOAL not in lacking or GOAL in each.cells):
            refuse_numbers_beside_a_goal(each)
    return maps


def placed(chosen: Map, resolution: Any, origin: Any) -> Map:
    """The map with the scale in metres that a ROS file would give it."""
    if resolution is None and origin is None:
        return chosen
    if chosen.placement is not None:
        raise ValueError(f"{chosen.source} has its own resolution and origin, so leave out resolution= and origin=")
    if resolution is None:
        raise ValueError("origin= is in metres, so it needs resolution=, the width of a cell in metres")
    if checks.number("resolution", resolution) <= 0:
        raise ValueError(f"resolution must be above 0, not {resolution}")
    x, y, yaw = _read_origin(origin)
    furthest = max(abs(x), abs(y)) + float(resolution) * max(chosen.cells.shape)
    if furthest >= _FURTHEST:
        raise ValueError(f"resolution and origin put the map more than {_FURTHEST:g} metres out; check their units")
    return replace(chosen, placement=Placement(x, y, yaw, float(resolution)))


def _read_origin(origin: Any) -> list[float]:
    """The x, y and yaw of the lower-left corner."""
    if origin is None:
        return [0.0, 0.0, 0.0]
    if is_point(origin):
        origin = as_metres(origin)
    is_a_sequence = np.iterable(origin) and not isinstance(origin, str | Mapping | Set)
    pose = list(origin) if is_a_sequence else []
    if len(pose) == 2:
        pose.append(0)
    if len(pose) != 3:
        raise ValueError(f"origin must be the (x, y) or (x, y, yaw) of the lower-left corner, not {origin!r:.80}")
    return [checks.number("each part of origin", part) for part in pose]


def _check_threshold(threshold: float, map_file: Any) -> None:
    if not is_image(map_file):
        raise ValueError("threshold= is for a map_file that is an image; a ROS map's thresholds are in its YAML file")
    if not 1 <= checks.number("threshold", threshold) <= 255:
        raise ValueError(f"threshold must be a grey level from 1 to 255, not {threshold}")


def _refuse_a_file_name(layout: Any) -> None:
    if is_file(layout) and re.search(r"\w\.[a-z]{3,4}$", str(layout)) and os.path.isfile(layout):
        raise ValueError(f"layout= takes the rows themselves; to read a file, pass map_file={str(layout)!r}")


def _empty(shape: tuple[int, ...], source: str) -> Map:
    cells = np.full(shape, FLOOR, np.uint8)
    cells[-1, 0] = START
    cells[0, -1] = GOAL
    return Map(cells, source)


def _default_map(costs: Costs | None, legend: Legend) -> Map:
    """Costs give the map their shape, unless they are an array that fits the default layout."""
    default = parse_layout(DEFAULT_LAYOUT, legend)
    if costs is None or (costs.amounts.shape == default.cells.shape and not costs.is_from_file):
        return default
    if costs.cells is None:
        return _empty(costs.amounts.shape, costs.source)
    return Map(costs.cells, costs.source, needs_start_and_goal=True)


def _parse_layouts(layouts: Any, legend: Legend) -> list[Map]:
    if not isinstance(layouts, Sequence | np.ndarray) or isinstance(layouts, str) or not len(layouts):
        raise ValueError(f"random_layout must be a list of layouts, not {layouts!r:.80}")
    if all(isinstance(each, str) and len(each.strip().splitlines()) == 1 for each in layouts):
        raise ValueError(
            "random_layout holds single lines, which may be the rows of one map or maps of one row each; "
            "pass the first as layout=, and put each of the second in a list of its own"
        )
    maps = [parse_layout(each, legend, f"random_layout[{number}]") for number, each in enumerate(layouts)]
    for each in maps:
        if each.cells.shape != maps[0].cells.shape:
            raise ValueError(f"{each.source} has shape {each.cells.shape}, but the first has {maps[0].cells.shape}")
    return _with_the_same_codes(maps)


def _with_the_same_codes(maps: list[Map]) -> list[Map]:
    """Each map has numbered its own letters beyond ASCII, and this numbers them all together."""
    others = tuple(sorted({letter for each in maps for letter in each.other_letters}))
    if not others:
        return maps
    if len(others) > MOST_OTHER_LETTERS:
        raise ValueError(f"random_layout has {len(others)} numbers and letters beyond ASCII, past the limit of 128")
    recoded = []
    for each in maps:
        other_codes = [code_of(letter, others) for letter in each.other_letters]
        new_code = np.array([*range(N_ASCII), *other_codes], np.uint8)
        recoded.append(replace(each, cells=new_code[each.cells], other_letters=others))
    return recoded
