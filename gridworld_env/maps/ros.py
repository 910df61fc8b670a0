"""ROS map_server maps: a YAML file that describes an occupancy image."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from .image import read_pixels
from .map import Map, Placement, read_text, wall_cells

_REQUIRED = ("image", "resolution", "origin", "occupied_thresh", "free_thresh")


def read_ros(path: Path, unknown_is_wall: bool) -> Map:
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
    negate = number("negate", keys.get("negate", 0))
    mode = str(keys.get("mode", "trinary")).lower()
    if mode not in ("trinary", "scale", "raw"):
        raise ValueError(f"{path}: mode must be trinary, scale or raw, not {mode!r}")
    image = path.parent / str(keys["image"])
    if not image.is_file():
        raise ValueError(f"{path}: its image {image} does not exist")

    grey, alpha = read_pixels(image)
    grey, known = grey.astype(np.float64), alpha == 255
    if mode == "raw":  # a pixel is a percentage
        occupancy, known = grey / 100, known & (grey <= 100)
    else:
        occupancy = (grey if negate else 255 - grey) / 255
    occupied = known & (occupancy >= occupied_from)
    free = known & (occupancy <= free_up_to) & ~occupied
    return Map(
        wall_cells(~free if unknown_is_wall else occupied),
        str(path),
        needs_start_and_goal=True,
        placement=Placement(x, y, yaw, resolution, rows=len(grey)),
    )


def _read_keys(path: Path) -> dict[str, Any]:
    try:
        keys = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise ValueError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    missing = [key for key in _REQUIRED if not isinstance(keys, dict) or key not in keys]
    if missing:
        raise ValueError(f"{path}: a ROS map needs the missing {', '.join(missing)}")
    return keys
