"""ROS map_server maps: a YAML file that describes an occupancy image. The rules are nav2's."""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from ..base.arrays import Array
from ..base.frame import Frame, Placement
from .map import UNKNOWN, Map, read_text, wall_cells
from .pixels import read_rgba

_REQUIRED = ("image", "resolution", "origin", "occupied_thresh", "free_thresh")
_UNEXPLORED = 205  # the grey that map savers write
_LARGEST_YAML = 2**16


class Occupancy(NamedTuple):
    """What nav2's map server publishes."""

    percent: Array  # 0 for free, 100 for occupied and -1 for unknown; between them only if it is graded
    is_free: Array
    is_occupied: Array
    placement: Placement
    doubt: str  # a warning about the thresholds, or nothing
    mode: str
    is_blank: bool  # whether the image has one tone, which is free

    @property
    def frame(self) -> Frame:
        return Frame(self.percent.shape, self.placement)


class _Description(NamedTuple):
    """What a map's YAML file says, once it is checked."""

    image: Path
    placement: Placement
    free_up_to: float
    occupied_from: float
    negate: bool
    mode: str


def read_ros(path: Path, unknown_is_wall: bool) -> Map:
    found = read_occupancy(path)
    if not unknown_is_wall:
        return Map(wall_cells(found.is_occupied), str(path), needs_start_and_goal=True, placement=found.placement)
    if found.doubt:
        warnings.warn(found.doubt, stacklevel=2)
    shading = np.zeros(found.is_free.shape, np.uint8)
    shading[~found.is_free & ~found.is_occupied] = UNKNOWN
    cells = wall_cells(~found.is_free)
    return Map(cells, str(path), needs_start_and_goal=True, placement=found.placement, shading=shading)


def read_occupancy(path: Path) -> Occupancy:
    description = _read_description(path)
    pixels = read_rgba(description.image, upright=False)
    grey = np.asarray(pixels.convert("L"))
    if description.mode == "raw":  # a pixel is a percentage, whatever `negate` and its alpha
        occupancy = grey / np.float32(100)
        is_known = grey <= 100
    else:
        lightness = grey / np.float32(255)
        occupancy = lightness if description.negate else 1 - lightness
        is_known = np.asarray(pixels.getchannel("A")) == 255

    # In float32 as nav2 has it, which decides a level that lies on a threshold.
    is_free = is_known & (occupancy <= np.float32(description.free_up_to))
    is_occupied = is_known & (occupancy >= np.float32(description.occupied_from)) & ~is_free
    if description.mode == "raw":
        percent = np.where(is_known, grey.astype(np.int16), -1)
    else:
        percent = np.select([~is_known, is_free, is_occupied], [-1, 0, 100], _grades(occupancy, description))
    return Occupancy(
        percent=percent.astype(np.int8),
        is_free=is_free,
        is_occupied=is_occupied,
        placement=description.placement,
        doubt=_doubt(path, description, grey, is_free),
        mode=description.mode,
        is_blank=bool(is_free.all()) and grey.min() == grey.max(),
    )


def yaml_of(image: Path) -> Path | None:
    """The map file beside `image` that names it, without which its greys mean nothing."""
    found = []
    for path in sorted([*image.parent.glob("*.yaml"), *image.parent.glob("*.yml")]):
        with suppress(OSError, ValueError):  # some other YAML file
            if _describes(path, image):
                found.append(path)
    if len(found) > 1:
        raise ValueError(f"{image} is the image of the ROS maps {' and '.join(map(str, found))}; pass one of those")
    return found[0] if found else None


def _describes(path: Path, image: Path) -> bool:
    if path.stat().st_size > _LARGEST_YAML:
        return False
    return image.samefile(path.parent / str(_read_keys(path)["image"]))


def _grades(occupancy: Array, description: _Description) -> Array | int:
    """The percentage of the pixels that lie between the thresholds. In a trinary map they are unknown."""
    if description.mode != "scale":
        return -1
    span = description.occupied_from - description.free_up_to
    return np.rint(100 * (occupancy - description.free_up_to) / (span or 1))


def _doubt(path: Path, description: _Description, grey: Array, is_free: Array) -> str:
    if description.mode != "trinary":
        return ""
    count = np.count_nonzero(is_free & (grey == _UNEXPLORED))
    if count == 0:
        return ""
    return (
        f"{path}: {count:,} pixels have the grey of unexplored space, but free_thresh {description.free_up_to:g} "
        "makes them floor, as it does in ROS; with free_thresh 0.196 they are unknown"
    )


def _read_description(path: Path) -> _Description:
    keys = _read_keys(path)
    resolution = _number(path, "resolution", keys["resolution"])
    free_up_to = _number(path, "free_thresh", keys["free_thresh"])
    occupied_from = _number(path, "occupied_thresh", keys["occupied_thresh"])
    if resolution <= 0:
        raise ValueError(f"{path}: resolution must be above 0, not {resolution}")
    if not 0 <= free_up_to <= occupied_from <= 1:
        raise ValueError(f"{path}: the thresholds must satisfy 0 <= free_thresh <= occupied_thresh <= 1")

    if not isinstance(keys["origin"], list) or len(keys["origin"]) != 3:
        raise ValueError(f"{path}: origin must be [x, y, yaw], not {keys['origin']!r}")
    x, y, yaw = (_number(path, "origin", value) for value in keys["origin"])
    if yaw:
        warnings.warn(
            f"{path}: the origin's yaw of {yaw:g} turns the map here, but nav2's costmaps ignore it", stacklevel=2
        )

    negate = bool(_number(path, "negate", keys.get("negate", 0)))
    mode = str(keys.get("mode", "trinary")).lower()
    if mode not in ("trinary", "scale", "raw"):
        raise ValueError(f"{path}: mode must be trinary, scale or raw, not {mode!r}")
    image = path.parent / str(keys["image"])
    if not image.is_file():
        raise ValueError(f"{path}: its image {image} does not exist")
    return _Description(image, Placement(x, y, yaw, resolution), free_up_to, occupied_from, negate, mode)


def _number(path: Path, key: str, value: Any) -> float:
    with suppress(TypeError, ValueError):
        number = float(value)  # YAML leaves 5e-2 as text
        if math.isfinite(number):
            return number
    raise ValueError(f"{path}: {key} must be a number, not {value!r}")


def _read_keys(path: Path) -> dict[str, Any]:
    try:
        keys = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise ValueError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    missing = [key for key in _REQUIRED if not isinstance(keys, dict) or key not in keys]
    if missing:
        raise ValueError(f"{path}: a ROS map needs the missing {', '.join(missing)}")
    return keys
