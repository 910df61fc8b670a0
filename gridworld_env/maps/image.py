"""Drawings as maps."""

from pathlib import Path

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


def read_image(path: Path, threshold: float | None) -> Map:
    """Pixels darker than `threshold` are walls. Transparent ones count as lying on white paper."""
    red, green, blue, alpha = (np.asarray(band) for band in read_rgba(path, upright=True).split())
    grey = 255 - (255 - (red.astype(np.float32) + green + blue) / 3) * (alpha / np.float32(255))
    marks, plain = {}, np.ones(grey.shape, bool)
    for letter, own, other in ((START, green, red), (GOAL, red, green)):
        tint = (own.astype(np.int16) - np.maximum(other, blue)) * (alpha > 127)
        coloured = tint > _MARK_TINT
        if letter == GOAL:  # brown and orange have more red than anything else too
            coloured &= green.astype(np.int16) - blue < tint // 2
        if (box := _box_of_mark(coloured)) is not None:
            marks[letter] = tuple(np.argwhere(coloured).mean(axis=0).round().astype(int))
            around = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box)
            plain[around] &= tint[around] <= _FRINGE_TINT
    grey[~plain] = grey.max(initial=0, where=plain)
    cells = wall_cells(plain & (grey < (_own_threshold(grey, path) if threshold is None else threshold)))
    for letter, centre in marks.items():
        cells[centre] = letter
    return Map(cells, str(path), needs_start_and_goal=True)


def _box_of_mark(coloured: Array) -> tuple[slice, ...] | None:
    """A mark is one small, roundish spot. Any other use of its colour is part of the drawing."""
    if not coloured.any():
        return None
    box = tuple(slice(at[0], at[-1] + 1) for at in (np.flatnonzero(coloured.any(axis)) for axis in (1, 0)))
    spot = coloured[box]
    is_mark = spot.mean() >= 1 / 3 and max(spot.shape) <= 2 * min(spot.shape) and spot.size <= max(coloured.size / 4, 1)
    return box if is_mark and spot.any(axis=0).all() and spot.any(axis=1).all() else None


def _own_threshold(grey: Array, path: Path) -> float:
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
                f"{tones.max():.0f}, which may be wall or floor; pass threshold= or --threshold, the level below which "
                f"a pixel is wall: {int(tones.min())} for floor, or {int(tones.max()) + 1} for wall"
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
