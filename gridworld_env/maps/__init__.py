"""From the arguments that name a map to the map itself."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import checks
from ..tiles import FLOOR, GOAL, N_CODES, START, Legend
from .files import is_image, read_map
from .map import Map
from .text import parse_layout

DEFAULT_LAYOUT = ("...G", ".#..", "....", "S...")


def choose_maps(
    layout: Any, map_file: Any, shape: Any, random_layout: Any, known: Legend, unknown: str, threshold: float | None
) -> list[Map]:
    """One map, or those of `random_layout`, which then have one shape and the same code for each letter."""
    if sum(given is not None for given in (layout, map_file, shape, random_layout)) > 1:
        raise ValueError("give only one of layout=, map_file=, shape= and random_layout=")
    if unknown not in ("wall", "free"):
        raise ValueError(f"unknown must be 'wall' or 'free', not {unknown!r}")
    if threshold is not None and not is_image(map_file):
        raise ValueError("threshold= is for a map_file that is an image; a ROS map's thresholds are in its YAML file")
    if threshold is not None and not 1 <= checks.number("threshold", threshold) <= 255:
        raise ValueError(f"threshold must be a grey level from 1 to 255, not {threshold}")
    if map_file is not None:
        maps = [read_map(map_file, known, unknown == "wall", threshold)]
    elif shape is not None:
        cells = np.full(checks.map_shape("shape", shape), FLOOR, np.uint8)
        cells[-1, 0], cells[0, -1] = START, GOAL
        maps = [Map(cells, "the map")]
    elif random_layout is not None:
        maps = _parse_layouts(random_layout, known)
    elif (
        isinstance(layout, str | os.PathLike) and re.search(r"\w\.[a-z]{3,4}$", str(layout)) and os.path.isfile(layout)
    ):
        raise ValueError(f"layout= takes the rows themselves; to read a file, pass map_file={str(layout)!r}")
    else:
        maps = [parse_layout(DEFAULT_LAYOUT if layout is None else layout, known)]
    if unknown == "free" and maps[0].placement is None:
        raise ValueError(f"{maps[0].source} has no unknown cells, so leave out unknown=; only a ROS map has them")
    return maps


def _parse_layouts(layouts: Any, known: Legend) -> list[Map]:
    if not isinstance(layouts, Sequence | np.ndarray) or isinstance(layouts, str) or not len(layouts):
        raise ValueError(f"random_layout must be a list of layouts, not {layouts!r:.80}")
    if all(isinstance(each, str) and len(each.strip().splitlines()) == 1 for each in layouts):
        raise ValueError(
            "random_layout holds single lines, which may be the rows of one map or maps of one row each; "
            "pass the first as layout=, and put each of the second in a list of its own"
        )
    maps = [parse_layout(each, known, f"random_layout[{number}]") for number, each in enumerate(layouts)]
    for each in maps:
        if each.cells.shape != maps[0].cells.shape:
            raise ValueError(f"{each.source} has shape {each.cells.shape}, but the first has {maps[0].cells.shape}")
    others = sorted({letter for each in maps for letter in each.other_letters})
    if len(others) > N_CODES - 128:
        raise ValueError(f"random_layout has {len(others)} numbers and letters beyond ASCII, past the limit of 128")

    def recoded(each: Map) -> Map:
        code = np.array([*range(128), *(128 + others.index(letter) for letter in each.other_letters)], np.uint8)
        return replace(each, cells=code[each.cells], other_letters=tuple(others))

    return [recoded(each) for each in maps] if others else maps
