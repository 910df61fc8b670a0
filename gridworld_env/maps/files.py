"""Reading a map from a file of any supported kind."""

import os
from pathlib import Path

import numpy as np

from ..tiles import Legend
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


def read_map(file: str | os.PathLike[str], legend: Legend, unknown_is_wall: bool, threshold: float | None) -> Map:
    path = Path(file).expanduser()
    suffix = path.suffix.lower()
    if suffix in _ROS_SUFFIXES or is_image(path):
        from .image import read_image  # Pillow and PyYAML load only for the files that need them
        from .ros import read_ros

        if legend.aliases:
            raise ValueError(f"{path} has pixels and no letters, so leave out the name for {min(legend.aliases)!r}")
        described_by = ros_file(path) if threshold is None else None
        return read_image(path, threshold) if described_by is None else read_ros(described_by, unknown_is_wall)
    if suffix == ".npy":
        try:
            array = np.lib.format.open_memmap(path, mode="r")  # so that its size is checked before it is read
        except ValueError as error:
            raise ValueError(f"{path}: not a readable .npy array, or cut off ({error})") from None
        return parse_layout(np.asarray(array), legend, str(path))
    text, source = (read_text(None), "standard input") if file == "-" else (read_text(path), str(path))
    refuse_scenarios(text, source)
    return parse_movingai(text, legend, source) if is_movingai(text) else parse_layout(text, legend, source)
