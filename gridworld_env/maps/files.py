"""Reading a map from a file of any supported kind."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..tiles.legend import Legend
from .map import Map, read_text
from .movingai import is_movingai, parse_movingai, refuse_scenarios
from .text import parse_layout

_ROS_SUFFIXES = {".yaml", ".yml"}
_IMAGE_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def is_image(file: str | os.PathLike[str] | None) -> bool:
    return file is not None and Path(file).suffix.lower() in _IMAGE_SUFFIXES


def ros_file(file: str | os.PathLike[str]) -> Path | None:
    """The YAML file that this is, or that describes this image."""
    path = Path(file).expanduser()
    if not is_image(path):
        return path if path.suffix.lower() in _ROS_SUFFIXES else None
    from .ros import yaml_of

    return yaml_of(path)


def is_file(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def has_pixels(file: str | os.PathLike[str]) -> bool:
    return Path(file).suffix.lower() in _ROS_SUFFIXES or is_image(file)


def is_array_file(file: str | os.PathLike[str]) -> bool:
    return Path(file).suffix.lower() == ".npy"


def read_array(file: str | os.PathLike[str]) -> Array:
    """The array of a .npy file. It is only mapped into memory, so that its size is checked before it is read."""
    try:
        return np.asarray(np.lib.format.open_memmap(Path(file).expanduser(), mode="r"))
    except (ValueError, EOFError) as error:
        raise ValueError(f"{file}: not a readable .npy array, or cut off ({error})") from None


def read_table(file: str | os.PathLike[str]) -> tuple[str, str]:
    """The text of a file or of standard input, and what to call it."""
    if file == "-":
        return read_text(None), "standard input"
    path = Path(file).expanduser()
    return read_text(path), str(path)


def read_map(
    file: str | os.PathLike[str],
    legend: Legend,
    unknown_is_wall: bool,
    threshold: float | None,
    lacking: Collection[int],
) -> Map:
    """The map in a file. `lacking` holds those of START and GOAL that an image's spots may have to give."""
    path = Path(file).expanduser()
    if has_pixels(path):
        from .image import read_image  # Pillow and PyYAML load only for the files that need them
        from .ros import read_ros

        if legend.aliases:
            raise ValueError(f"{path} has pixels and no letters, so leave out the name for {min(legend.aliases)!r}")
        described_by = ros_file(path) if threshold is None else None
        if described_by is None:
            return read_image(path, threshold, lacking)
        return read_ros(described_by, unknown_is_wall)
    if is_array_file(path):
        return parse_layout(read_array(path), legend, str(path))
    text, source = read_table(file)
    refuse_scenarios(text, source)
    if is_movingai(text):
        return parse_movingai(text, legend, source)
    return parse_layout(text, legend, source)
