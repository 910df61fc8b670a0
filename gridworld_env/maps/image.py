"""Drawings as maps."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..tiles import GOAL, START
from .map import Map, wall_cells
from .pixels import read_rgba

_MID_GREY = 127.5
_LEAST_CONTRAST = 16  # grey levels; less is noise
_PURE_SHARE = 0.15  # of the contrast: a pixel this near the darkest is ink, and this near the lightest paper
_DOUBTFUL_SHARE = 0.01  # of the pixels: so many may be neither, and not on an edge between the two
_DOUBTFUL_LINE = 8  # such pixels in a straight run may be a wall, if it is this long and this share of a side
_MARK_TINT, _FRINGE_TINT = 40, 16  # how far a colour's own level is above the other two
_SPOT_SHARE, _SMALLEST_SPOT = 1 / 32, 9  # a spot's box covers at most this share of the pixels, or so many
_ADVICE_FOR_A_MAP = (
    "pass threshold= or --threshold, the level below which a pixel is wall: {floor} for floor, or {wall} for wall"
)
_ADVICE_FOR_A_MASK = "save the mask in black and white, or pass the ROS .yaml file that gives its thresholds"


class _Pixels(NamedTuple):
    """Each is (rows, columns). Transparent pixels count as lying on white paper."""

    red: Array
    green: Array
    blue: Array
    is_opaque: Array
    grey: Array


def read_image(path: Path, threshold: float | None, lacking: Collection[int]) -> Map:
    """Pixels darker than `threshold` are walls. A spot is looked for only for the ends that are `lacking`."""
    pixels = _read_pixels(path)
    marks = {}
    is_drawing = np.ones(pixels.grey.shape, bool)
    for letter in lacking:
        tint = _tint(pixels, letter)
        box = _box_of_spot(tint > _MARK_TINT)
        if box is not None:
            marks[letter] = tuple(np.argwhere(tint > _MARK_TINT).mean(axis=0).round().astype(int))
            around = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box)
            is_drawing[around] &= tint[around] <= _FRINGE_TINT
    pixels.grey[~is_drawing] = pixels.grey.max(initial=0, where=is_drawing)
    if threshold is None:
        grey = _with_colours_as_ink(pixels)
        threshold = _own_threshold(grey, path, _ADVICE_FOR_A_MAP)
    else:
        grey = pixels.grey
    cells = wall_cells(is_drawing & (grey < threshold))
    for letter, centre in marks.items():
        cells[centre] = letter
    return Map(cells, str(path), needs_start_and_goal=True)


def read_mask_image(path: Path) -> Array:
    """All that is not paper, so that a soft edge bars its cell too. A mask has no spots."""
    grey = _with_colours_as_ink(_read_pixels(path))
    threshold = _own_threshold(grey, path, _ADVICE_FOR_A_MASK)
    if np.ptp(grey) < _LEAST_CONTRAST:
        return grey < threshold
    return grey < grey.max() - _PURE_SHARE * np.ptp(grey)


def _read_pixels(path: Path) -> _Pixels:
    red, green, blue, alpha = (np.asarray(band) for band in read_rgba(path, upright=True).split())
    grey = 255 - (255 - (red.astype(np.float32) + green + blue) / 3) * (alpha / np.float32(255))
    return _Pixels(red, green, blue, alpha > 127, grey)


def _tint(pixels: _Pixels, letter: int) -> Array:
    """How green each pixel is for the start, and how red for the goal."""
    own, other = (pixels.green, pixels.red) if letter == START else (pixels.red, pixels.green)
    tint = (own.astype(np.int16) - np.maximum(other, pixels.blue)) * pixels.is_opaque
    if letter == GOAL:  # brown and orange have more red than anything else too
        is_brown = pixels.green.astype(np.int16) - pixels.blue >= tint // 2
        np.minimum(tint, _MARK_TINT, out=tint, where=is_brown)
    return tint


def _box_of_spot(coloured: Array) -> tuple[slice, ...] | None:
    """A spot is one, small and roundish. Any other use of its colour is part of the drawing."""
    if not coloured.any():
        return None
    box = tuple(slice(at[0], at[-1] + 1) for at in (np.flatnonzero(coloured.any(axis)) for axis in (1, 0)))
    spot = coloured[box]
    is_small = spot.size <= max(coloured.size * _SPOT_SHARE, _SMALLEST_SPOT)
    is_roundish = spot.mean() >= 1 / 3 and max(spot.shape) <= 2 * min(spot.shape)
    is_one = spot.any(axis=0).all() and spot.any(axis=1).all()
    return box if is_small and is_roundish and is_one else None


def _with_colours_as_ink(pixels: _Pixels) -> Array:
    """The grey levels, where a colour that is darker than the paper is as dark as the ink."""
    grey = pixels.grey
    strongest = np.maximum(np.maximum(pixels.red, pixels.green), pixels.blue)
    weakest = np.minimum(np.minimum(pixels.red, pixels.green), pixels.blue)
    is_coloured = (strongest - weakest > _MARK_TINT) & pixels.is_opaque
    if not is_coloured.any():
        return grey
    is_paper = grey >= grey.max() - _PURE_SHARE * np.ptp(grey)
    return np.where(is_coloured & ~is_paper, grey.min(), grey)


def _own_threshold(grey: Array, path: Path, advice: str) -> float:
    """Mid-grey if that lies well between ink and paper, and otherwise halfway between them. A third tone is refused."""
    ink, paper = float(grey.min()), float(grey.max())
    if paper - ink < _LEAST_CONTRAST:
        return _MID_GREY
    margin = _PURE_SHARE * (paper - ink)
    between = (ink + margin < grey) & (grey < paper - margin)
    if _is_much(between):
        padded, (rows, cols) = np.pad(grey, 1, "edge"), grey.shape
        has_darker, has_lighter = np.zeros((2, rows, cols), bool)
        for down, right in np.ndindex(3, 3):
            step = padded[down : down + rows, right : right + cols] - grey
            has_darker |= step < -margin / 2
            has_lighter |= step > margin / 2
        doubtful = between & ~(has_darker & has_lighter)
        if _is_much(doubtful):
            tones = grey[doubtful]
            raise ValueError(
                f"{path}: {len(tones):,} pixels have grey levels from {tones.min():.0f} to "
                f"{tones.max():.0f}, which may be wall or floor; "
                + advice.format(floor=int(tones.min()), wall=int(tones.max()) + 1)
            )
    is_dark = grey < (ink + paper) / 2
    ink, paper = float(np.median(grey[is_dark])), float(np.median(grey[~is_dark]))  # JPEG's ringing sets the extremes
    return _MID_GREY if abs(_MID_GREY - (ink + paper) / 2) < (paper - ink) / 4 else (ink + paper) / 2


def _is_much(pixels: Array) -> bool:
    """Whether the mask covers a real share of the image, or has a line as long as a wall."""
    if pixels.mean() > _DOUBTFUL_SHARE:
        return True
    for lines in (pixels, pixels.T) if pixels.any() else ():
        length = max(_DOUBTFUL_LINE, lines.shape[1] // _DOUBTFUL_LINE)
        edges = np.flatnonzero(np.diff(lines[lines.sum(axis=1) >= length], prepend=False, append=False))
        if (edges[1::2] - edges[::2] >= length).any():
            return True
    return False
