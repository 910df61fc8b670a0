"""Opens an image of any depth as 8-bit colours."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..base import checks

_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0  # a TIFF tag, and its value


def read_rgba(path: Path, upright: bool) -> Image.Image:
    """If `upright`, it is turned as its EXIF data say."""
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
            image = ImageOps.exif_transpose(image) if upright else image
        except Image.DecompressionBombError:
            raise ValueError(f"{path}: the image is past the limit of {checks.MAX_CELLS:,} cells") from None
        except (OSError, ValueError, SyntaxError) as error:
            raise ValueError(f"{path}: not a readable image, or cut off ({error})") from None
    if image.mode.startswith("I"):  # Pillow would clip 16 bits, and heeds neither their transparency nor their sense
        levels = np.asarray(image)
        grey = ((65535 - levels if is_inverted else levels) / np.float32(257)).round().astype(np.uint8)
        alpha = (levels != image.info.get("transparency", -1)) * np.uint8(255)
        image = Image.fromarray(np.dstack([grey, alpha]))
    return image.convert("RGBA")
