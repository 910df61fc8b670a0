"""ROS map_server maps: a YAML file that describes an occupancy image. The rules are nav2's."""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from ..base.arrays import Array
from ..base.frame import Placement
from .map import UNKNOWN, Map, read_text, wall_cells
from .pixels import read_rgba

_REQUIRED = ("image", "resolution", "origin", "occupied_thresh", "free_thresh")
_UNEXPLORED = 205  # the grey that map savers write
_LARGEST_YAML = 2**16


class Occupancy(NamedTuple):
    """What nav2's map server publishes."""

    percent: (
        Array  # (rows, columns): 0 for free, 100 for occupied and -1 for unknown; between them only if it is graded
    )
    is_free: Array
    is_occupied: Array
    placement: Placement
    doubt: str  # about the thresholds, if there is one
    mode: str
    is_blank: bool  # whether the image has one tone, which is free


def read_ros(path: Path, unknown_is_wall: bool) -> Map:
    found = read_occupancy(path)
    if not unknown_is_wall:
        return Map(wall_cells(found.is_occupied), str(path), needs_start_and_goal=True, placement=found.placement)
    if found.doubt:
        warnings.warn(found.doubt, stacklevel=2)
    shading = (~found.is_free & ~found.is_occupied) * np.uint8(UNKNOWN)
    cells = wall_cells(~found.is_free)
    return Map(cells, str(path), needs_start_and_goal=True, placement=found.placement, shading=shading)


def read_occupancy(path: Path) -> Occupancy:
    keys = _read_keys(path)

    def number(key: str, value: Any) -> float:
        try:
            if math.isfinite(float(value)):  # YAML leaves 5e-2 as text
                return float(value)
        except (TypeError, ValueError):
            pass
        raise ValueError(f"{path}: {key} must be a number, not {value!r}")

    resolution, free_up_to, occupied_from = (
        number(key, keys[key]) for key in ("resolution", "free_thresh", "occupied_thresh")
    )
    if resolution <= 0:
        raise ValueError(f"{path}: resolution must be above 0, not {resolution}")
    if not 0 <= free_up_to <= occupied_from <= 1:
        raise ValueError(f"{path}: the thresholds must satisfy 0 <= free_thresh <= occupied_thresh <= 1")
    if not isinstance(keys["origin"], list) or len(keys["origin"]) != 3:
        raise ValueError(f"{path}: origin must be [x, y, yaw], not {keys['origin']!r}")
    x, y, yaw = (number("origin", value) for value in keys["origin"])
    if yaw:
        warnings.warn(
            f"{path}: the origin's yaw of {yaw:g} turns the map here, but nav2's costmaps ignore it", stacklevel=2
        )
    negate = number("negate", keys.get("negate", 0))
    mode = str(keys.get("mode", "trinary")).lower()
    if mode not in ("trinary", "scale", "raw"):
        raise ValueError(f"{path}: mode must be trinary, scale or raw, not {mode!r}")
    image = path.parent / str(keys["image"])
    if not image.is_file():
        raise ValueError(f"{path}: its image {image} does not exist")

    pixels = read_rgba(image, upright=False)
    grey = np.asarray(pixels.convert("L"))
    if mode == "raw":  # a pixel is a percentage, whatever `negate` and its alpha
        occupancy, known = grey / np.float32(100), grey <= 100
    else:
        shade = grey / np.float32(255)
        occupancy = shade if negate else 1 - shade
        known = np.asarray(pixels.getchannel("A")) == 255
    # In float32 as nav2 has it, which decides a level that lies on a threshold.
    free = known & (occupancy <= np.float32(free_up_to))
    occupied = known & (occupancy >= np.float32(occupied_from)) & ~free
    if mode == "raw":
        percent = np.where(known, grey.astype(np.int16), -1)
    else:
        graded = np.rint(100 * (occupancy - free_up_to) / (occupied_from - free_up_to or 1)) if mode == "scale" else -1
        percent = np.select([~known, free, occupied], [-1, 0, 100], graded)
    doubt = ""
    if mode == "trinary" and (count := np.count_nonzero(free & (grey == _UNEXPLORED))):
        doubt = (
            f"{path}: {count:,} pixels have the grey of unexplored space, but free_thresh {free_up_to:g} makes them "
            "floor, as it does in ROS; with free_thresh 0.196 they are unknown"
        )
    is_blank = bool(free.all()) and grey.min() == grey.max()
    return Occupancy(percent.astype(np.int8), free, occupied, Placement(x, y, yaw, resolution), doubt, mode, is_blank)


def yaml_of(image: Path) -> Path | None:
    """The map file beside `image` that names it, without which its greys mean nothing."""
    found = []
    for path in sorted([*image.parent.glob("*.yaml"), *image.parent.glob("*.yml")]):
        with suppress(OSError, ValueError):  # some other YAML file
            if path.stat().st_size <= _LARGEST_YAML and image.samefile(path.parent / str(_read_keys(path)["image"])):
                found.append(path)
    if len(found) > 1:
        raise ValueError(f"{image} is the image of the ROS maps {' and '.join(map(str, found))}; pass one of those")
    return found[0] if found else None


def _read_keys(path: Path) -> dict[str, Any]:
    try:
        keys = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise ValueError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    missing = [key for key in _REQUIRED if not isinstance(keys, dict) or key not in keys]
    if missing:
        raise ValueError(f"{path}: a ROS map needs the missing {', '.join(missing)}")
    return keys
