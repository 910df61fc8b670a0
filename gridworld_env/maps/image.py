"""Drawings as maps."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..base.arrays import Array
from ..tiles.codes import START
from .map import Map, wall_cells
from .pixels import read_rgba

_MID_GREY = 127.5
_LEAST_CONTRAST = 16  # grey levels; less is noise
_PURE_SHARE = 0.15  # of the contrast: a pixel this near the darkest is ink, and this near the lightest paper
_DOUBTFUL_SHARE = 0.01  # of the pixels: so many may be neither, and not on an edge between the two
_DOUBTFUL_LINE = 8  # such pixels in a straight run may be a wall, if it is this long and this share of a side
_MARK_TINT = 40  # how far a colour's own level is above the other two
_FRINGE_TINT = 16  # the same for the soft edge of a spot
_SPOT_SHARE = 1 / 32  # a spot's box covers at most this share of the pixels
_SMALLEST_SPOT = 9  # or in a small image, so many
_ADVICE_FOR_A_MAP = (
    "pass threshold= or --threshold, the level below which a pixel is wall: {floor} for floor, or {wall} for wall"
)
_ADVICE_FOR_A_MASK = "save the mask in black and white, or pass the ROS .yaml file that gives its thresholds"


class _Pixels(NamedTuple):
    """Each array is (rows, columns). Transparent pixels count as lying on white paper."""

    red: Array
    green: Array
    blue: Array
    grey: Array
    has_cutouts: bool  # whether some pixels are more transparent than others


class _Spot(NamedTuple):
    """A green mark for the start, or a red one for the goal."""

    centre: tuple[int, ...]
    mask: Array  # with its soft edge


def read_image(path: Path, threshold: float | None, lacking: Collection[int]) -> Map:
    """Pixels darker than `threshold` are walls. A spot is looked for only for the ends that are `lacking`."""
    pixels = _read_pixels(path)
    spots = {}
    is_spot = np.zeros(pixels.grey.shape, bool)
    for letter in lacking:
        spot = _find_spot(pixels, letter)
        if spot is not None:
            spots[letter] = spot
            is_spot |= spot.mask
    pixels = _erased(pixels, is_spot)

    grey = pixels.grey
    if threshold is None:
        grey = _with_colours_as_ink(pixels)
        threshold = _own_threshold(grey, path, _ADVICE_FOR_A_MAP)
    is_wall = (grey < threshold) & ~is_spot
    cells = wall_cells(is_wall)
    for letter, spot in spots.items():
        _refuse_a_spot_on_a_wall(is_wall, spot.mask, path, letter)
        cells[spot.centre] = letter
    return Map(cells, str(path), needs_start_and_goal=True)


def read_mask_image(path: Path) -> Array:
    """All that is not paper, so that a pale zone and a soft edge bar their cells too. A mask has no spots."""
    pixels = _read_pixels(path)
    grey = _with_colours_as_ink(pixels)
    threshold = _own_threshold(grey, path, _ADVICE_FOR_A_MASK)
    has_one_tone = np.ptp(grey) < _LEAST_CONTRAST
    is_out = (grey < threshold) if has_one_tone else (grey <= grey.max() - _LEAST_CONTRAST)
    if pixels.has_cutouts and not is_out.any():
        raise ValueError(f"{path} keeps nothing out, since it is all white or transparent; draw the zones in black")
    return is_out


def _erased(pixels: _Pixels, spots: Array) -> _Pixels:
    """The pixels with the paper's colour in place of the spots."""
    if not spots.any():
        return pixels
    paper = np.where(spots, -1, pixels.grey).argmax()
    layers = pixels.red, pixels.green, pixels.blue, pixels.grey
    red, green, blue, grey = (np.where(spots, layer.flat[paper], layer) for layer in layers)
    return _Pixels(red, green, blue, grey, pixels.has_cutouts)


def _read_pixels(path: Path) -> _Pixels:
    image = read_rgba(path, upright=True)
    lowest_alpha, highest_alpha = image.getchannel("A").getextrema()
    if lowest_alpha != 255:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    red, green, blue = (np.asarray(image.getchannel(band)) for band in "RGB")
    grey = (red.astype(np.uint16) + green + blue) / np.float32(3)
    return _Pixels(red, green, blue, grey, has_cutouts=lowest_alpha != highest_alpha)


def _find_spot(pixels: _Pixels, letter: int) -> _Spot | None:
    tint = _greenness(pixels) if letter == START else _redness(pixels)
    is_coloured = tint > _MARK_TINT
    box = _box_of_spot(is_coloured)
    if box is None:
        return None
    centre = tuple(np.argwhere(is_coloured).mean(axis=0).round().astype(int))
    around = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box)
    mask = np.zeros(tint.shape, bool)
    mask[around] = tint[around] > _FRINGE_TINT
    return _Spot(centre, mask)


def _greenness(pixels: _Pixels) -> Array:
    return pixels.green.astype(np.int16) - np.maximum(pixels.red, pixels.blue)


def _redness(pixels: _Pixels) -> Array:
    """Brown and orange have more red than anything else too, so they are held below the tint of a mark."""
    tint = pixels.red.astype(np.int16) - np.maximum(pixels.green, pixels.blue)
    is_brown = pixels.green.astype(np.int16) - pixels.blue >= tint // 2
    np.minimum(tint, _MARK_TINT, out=tint, where=is_brown)
    return tint


def _refuse_a_spot_on_a_wall(is_wall: Array, spot: Array, path: Path, letter: int) -> None:
    """A wall that runs into a spot may end there or go on beneath it. One that runs along a whole side does neither."""
    rows, cols = _box_of(spot)
    padded = np.pad(is_wall, 1)
    above_and_below = padded[[rows.start, rows.stop + 1], cols.start + 1 : cols.stop + 1]
    left_and_right = padded[rows.start + 1 : rows.stop + 1, [cols.start, cols.stop + 1]].T
    if any(side.any() and not side.all() for side in (*above_and_below, *left_and_right)):
        name = "start" if letter == START else "goal"
        raise ValueError(
            f"{path}: a wall runs into the {name}'s spot near {(int(rows.start), int(cols.start))}, and may end "
            f"there or go on beneath it; draw the spot clear of the walls, or erase it and pass {name}="
        )


def _box_of(mask: Array) -> tuple[slice, slice]:
    rows = np.flatnonzero(mask.any(axis=1))
    cols = np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(cols[0], cols[-1] + 1)


def _box_of_spot(coloured: Array) -> tuple[slice, ...] | None:
    """A spot is one, small and roundish. Any other use of its colour is part of the drawing."""
    if not coloured.any():
        return None
    box = _box_of(coloured)
    spot = coloured[box]
    is_small = spot.size <= max(coloured.size * _SPOT_SHARE, _SMALLEST_SPOT)
    is_roundish = spot.mean() >= 1 / 3 and max(spot.shape) <= 2 * min(spot.shape)
    is_one = spot.any(axis=0).all() and spot.any(axis=1).all()
    return box if is_small and is_roundish and is_one else None


def _with_colours_as_ink(pixels: _Pixels) -> Array:
    """The grey levels, where every colour but the paper's is as dark as the ink. The lightest pixel is paper."""
    grey = pixels.grey
    bands = pixels.red, pixels.green, pixels.blue
    is_coloured = np.maximum.reduce(bands) - np.minimum.reduce(bands) > _MARK_TINT
    if not is_coloured.any():
        return grey
    paper = grey.argmax()
    differs = np.logical_or.reduce([abs(band.astype(np.int16) - band.item(paper)) > _MARK_TINT for band in bands])
    return np.where(is_coloured & differs, grey.min(), grey)


def _own_threshold(grey: Array, path: Path, advice: str) -> float:
    """Mid-grey if that lies well between ink and paper, and otherwise halfway between them. A third tone is refused."""
    darkest = float(grey.min())
    lightest = float(grey.max())
    if lightest - darkest < _LEAST_CONTRAST:
        return _MID_GREY
    _refuse_a_third_tone(grey, darkest, lightest, path, advice)

    # JPEG's ringing sets the extremes, so the two tones are medians.
    is_dark = grey < (darkest + lightest) / 2
    ink = float(np.median(grey[is_dark]))
    paper = float(np.median(grey[~is_dark]))
    halfway = (ink + paper) / 2
    if abs(_MID_GREY - halfway) < (paper - ink) / 4:
        return _MID_GREY
    return halfway


def _refuse_a_third_tone(grey: Array, darkest: float, lightest: float, path: Path, advice: str) -> None:
    margin = _PURE_SHARE * (lightest - darkest)
    is_between = (darkest + margin < grey) & (grey < lightest - margin)
    if not _is_much(is_between):
        return
    is_doubtful = is_between & ~_is_on_a_slope(grey, margin / 2)
    if _is_much(is_doubtful):
        tones = grey[is_doubtful]
        raise ValueError(
            f"{path}: {len(tones):,} pixels have grey levels from {tones.min():.0f} to "
            f"{tones.max():.0f}, which may be wall or floor; "
            + advice.format(floor=int(tones.min()), wall=int(tones.max()) + 1)
        )


def _is_on_a_slope(grey: Array, least_step: float) -> Array:
    """Whether each pixel has both a darker and a lighter neighbour, as on a soft edge."""
    rows, cols = grey.shape
    padded = np.pad(grey, 1, "edge")
    has_darker = np.zeros(grey.shape, bool)
    has_lighter = np.zeros(grey.shape, bool)
    for down, right in np.ndindex(3, 3):
        step = padded[down : down + rows, right : right + cols] - grey
        has_darker |= step < -least_step
        has_lighter |= step > least_step
    return has_darker & has_lighter


def _is_much(mask: Array) -> bool:
    """Whether the mask covers a real share of the image, or has a line as long as a wall."""
    if not mask.any():
        return False
    return float(mask.mean()) > _DOUBTFUL_SHARE or _has_a_long_run(mask) or _has_a_long_run(mask.T)


def _has_a_long_run(mask: Array) -> bool:
    """Whether some row of the mask has a run as long as a wall."""
    length = max(_DOUBTFUL_LINE, mask.shape[1] // _DOUBTFUL_LINE)
    rows_with_enough = mask[mask.sum(axis=1) >= length]
    edges = np.flatnonzero(np.diff(rows_with_enough, prepend=False, append=False))
    run_lengths = edges[1::2] - edges[::2]
    return bool((run_lengths >= length).any())
