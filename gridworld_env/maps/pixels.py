"""Opens an image of any depth as 8-bit colours."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..base import checks

_PHOTOMETRIC = 262  # a TIFF tag
_WHITE_IS_ZERO = 0  # one of its values


def read_rgba(path: Path, upright: bool) -> Image.Image:
    """The image in a file. If `upright`, it is turned as its EXIF data say."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_CELLS is the limit here
        try:
            image: Image.Image = Image.open(file)
            if image.width * image.height > checks.MAX_CELLS:
                raise Image.DecompressionBombError
            if image.mode == "F" or (image.mode, image.format) == ("I", "TIFF"):
                raise ValueError("32-bit pixels have no fixed white; save it with 8 or 16 bits")
            is_inverted = getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO
            image.load()
            if upright:
                image = ImageOps.exif_transpose(image)
        except Image.DecompressionBombError:
            raise ValueError(f"{path}: the image is past the limit of {checks.MAX_CELLS:,} cells") from None
        except (OSError, ValueError, SyntaxError) as error:
            raise ValueError(f"{path}: not a readable image, or cut off ({error})") from None
    if image.mode.startswith("I"):
        image = _from_16_bits(image, is_inverted)
    return image.convert("RGBA")


def _from_16_bits(image: Image.Image, is_inverted: bool) -> Image.Image:
    """Pillow would clip 16 bits, and heeds neither their transparency nor their sense."""
    levels = np.asarray(image)
    is_opaque = levels != image.info.get("transparency", -1)
    if is_inverted:
        levels = 65535 - levels
    grey = (levels / np.float32(257)).round().astype(np.uint8)
    alpha = np.where(is_opaque, np.uint8(255), np.uint8(0))
    return Image.fromarray(np.dstack([grey, alpha]))
