"""Keep-out and speed masks, as arrays or as files. nav2's are laid over the map by their own frames."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..tiles import WALL, legend
from .files import read_map, ros_file
from .map import Map


def is_file(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def keep_out(file: str | os.PathLike[str], over: Map) -> Array:
    """The cells that a mask marks as occupied. As in nav2, its unknown cells and what lies beyond it bar nothing."""
    if (described_by := ros_file(file)) is not None:
        return _percentages(described_by, over) == 100
    mask = read_map(file, legend(0, 0, 0, {}), unknown_is_wall=False, threshold=None)
    return _of_the_same_shape(mask.cells == WALL, mask.source, over)


def speed_shares(file: str | os.PathLike[str], over: Map) -> Array:
    """The limit is 100% less the mask's percentage, as in nav2's examples; there, a limit of 0 means none."""
    if (described_by := ros_file(file)) is not None:
        percent = _percentages(described_by, over)
        return np.where((percent > 0) & (percent < 100), 1 - percent / 100, 1.0)
    if Path(file).suffix.lower() != ".npy":
        raise ValueError(f"{file}: a speed mask must be a ROS .yaml file, or a .npy array of shares of full speed")
    try:
        return np.lib.format.open_memmap(Path(file).expanduser(), mode="r")
    except ValueError as error:
        raise ValueError(f"{file}: not a readable .npy array, or cut off ({error})") from None


def _percentages(path: Path, over: Map) -> Array:
    """The mask's value under the centre of each of the map's cells, or -1."""
    from .ros import read_occupancy

    mask = read_occupancy(path)
    if over.placement is None or (over.placement, over.cells.shape) == (mask.placement, mask.percent.shape):
        return _of_the_same_shape(mask.percent, str(path), over)
    own = Frame(mask.percent.shape, mask.placement)
    under = own.from_metres(over.frame.to_metres(np.moveaxis(np.indices(over.cells.shape), 0, -1)))
    is_covered, percent = own.holds(under), np.full(over.cells.shape, -1, np.int8)
    if not is_covered.any():
        raise ValueError(f"{path} does not overlap {over.source}; check their origins")
    percent[is_covered] = mask.percent[tuple(under[is_covered].T)]
    return percent


def _of_the_same_shape(mask: Array, source: str, over: Map) -> Array:
    if mask.shape != over.cells.shape:
        raise ValueError(f"{source} has shape {mask.shape}, but {over.source} has shape {over.cells.shape}")
    return mask
