"""Reading a map from a file of any supported kind."""

import os
from collections.abc import Collection
from pathlib import Path

from .map import Map, read_text
from .movingai import is_movingai, parse_movingai
from .text import parse_layout

_IMAGE_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def read_map(file: str | os.PathLike[str], letters: Collection[str], unknown_is_wall: bool) -> Map:
    path = Path(file).expanduser()
    suffix = path.suffix.lower()
    # Pillow and PyYAML load only for the files that need them.
    if suffix in (".yaml", ".yml"):
        from .ros import read_ros

        return read_ros(path, unknown_is_wall)
    if suffix in _IMAGE_SUFFIXES:
        from .image import read_image

        return read_image(path)
    text = read_text(path)
    return parse_movingai(text, str(path)) if is_movingai(text) else parse_layout(text, letters, str(path))
