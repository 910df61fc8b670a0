"""Images as maps."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from .. import checks
from ..arrays import Array
from .map import Map, wall_cells


def read_image(path: Path) -> Map:
    """Dark pixels are walls. Transparent ones count as lying on white paper."""
    grey, alpha = read_pixels(path)
    darkness = (255 - grey) * (alpha / np.float32(255))
    return Map(wall_cells(darkness > 127.5), str(path), needs_start_and_goal=True)


def read_pixels(path: Path) -> tuple[Array, Array]:
    """Each pixel's grey level (the mean of its colours) and alpha, both from 0 to 255."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_CELLS is the limit here
        try:
            image: Image.Image = Image.open(file)
            if image.width * image.height > checks.MAX_CELLS:
                raise Image.DecompressionBombError
            if image.mode == "F" or (image.mode, image.format) == ("I", "TIFF"):
                raise ValueError("32-bit pixels have no fixed white; save it with 8 or 16 bits")
            image = ImageOps.exif_transpose(image)
        except Image.DecompressionBombError:
            raise ValueError(f"{path}: the image is past the limit of {checks.MAX_CELLS:,} cells") from None
        except (OSError, ValueError, SyntaxError) as error:
            raise ValueError(f"{path}: not a readable image, or cut off ({error})") from None
    if image.mode.startswith("I"):  # 16 bits, which convert() would clip instead of scaling
        return np.asarray(image) / np.float32(257), np.full((image.height, image.width), 255, np.uint8)
    red, green, blue, alpha = (np.asarray(band) for band in image.convert("RGBA").split())
    return (red.astype(np.float32) + green + blue) / 3, alpha
