"""Keep-out and speed masks from files. nav2's are laid over the map by their own frames."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.frame import ROUNDING, Frame
from ..tiles.legend import read_legend
from .files import is_array_file, is_image, read_array, read_map, ros_file
from .map import Map


class _Span(NamedTuple):
    """For each of a map's cells, the first and the last of a mask's rows, or of its columns, that it lies on."""

    first: Array
    last: Array

    def only(self, cells: Array) -> _Span:
        return _Span(self.first[cells], self.last[cells])

    def walk(self) -> Iterator[Array]:
        """Steps through all the spans at once. A short one waits at its last."""
        for step in range((self.last - self.first).max() + 1):
            yield np.minimum(self.first + step, self.last)


def keep_out(file: str | os.PathLike[str], over: Map) -> Array:
    """The cells that touch what a mask marks as occupied. As in nav2, its unknown cells bar nothing."""
    described_by = ros_file(file)
    if described_by is None:
        return _of_the_same_shape(_plain_mask(file), os.fspath(file), over)
    from .ros import read_occupancy

    mask = read_occupancy(described_by)
    is_out = _largest_over(mask.percent == 100, mask.frame, described_by, over)
    if not is_out.any() and not mask.is_blank:
        raise ValueError(
            f"{described_by} keeps nothing out of {over.source}, since no pixel over the map is occupied; "
            "draw the zones in black, or check its origin and occupied_thresh"
        )
    return is_out


def speed_shares(file: str | os.PathLike[str], over: Map) -> Array:
    """Each cell's share of full speed: 100% less the mask's percentage, as in nav2, where a limit of 0 means none."""
    if is_array_file(file):
        return read_array(file)
    described_by = ros_file(file)
    if described_by is None:
        raise ValueError(f"{file}: a speed mask must be a ROS .yaml file, or a .npy array of shares of full speed")
    from .ros import read_occupancy

    mask = read_occupancy(described_by)
    is_graded = (mask.percent > 0) & (mask.percent < 100)
    percent = _largest_over(np.where(is_graded, mask.percent, np.int8(0)), mask.frame, described_by, over)
    if not percent.any() and not mask.is_blank:
        if mask.mode == "trinary":
            raise ValueError(f"{described_by} limits no speed, since a trinary mask has no grades; give it mode: scale")
        raise ValueError(
            f"{described_by} limits no speed on {over.source}, since no pixel over the map lies between its "
            "thresholds; draw the zones in grey, or check its origin"
        )
    return 1 - percent / 100


def _plain_mask(file: str | os.PathLike[str]) -> Array:
    if is_image(file):
        from .image import read_mask_image

        return read_mask_image(Path(file).expanduser())
    mask = read_map(file, read_legend({}), unknown_is_wall=False, threshold=None, lacking=())
    return ~np.isin(mask.cells, list(b".FSG"))


def _largest_over(levels: Array, own: Frame, path: Path, over: Map) -> Array:
    """For each of the map's cells, the highest of the mask's levels that any part of it lies on, or 0."""
    if over.placement is None or over.frame == own:
        return _of_the_same_shape(levels, str(path), over)
    row_span, col_span = _spans(over.frame, own)
    is_covered = (row_span.first <= row_span.last) & (col_span.first <= col_span.last)
    if not is_covered.any():
        raise ValueError(f"{path} does not overlap {over.source}; check their origins")
    rows = row_span.only(is_covered)
    cols = col_span.only(is_covered)
    highest = np.zeros(len(rows.first), levels.dtype)
    for row in rows.walk():
        for col in cols.walk():
            np.maximum(highest, levels[row, col], out=highest)
    laid = np.zeros(over.cells.shape, levels.dtype)
    laid[is_covered] = highest
    return laid


def _spans(frame: Frame, mask: Frame) -> list[_Span]:
    """The span of the mask's rows, and that of its columns, in the box around each cell of `frame`."""
    corner, below, beside = mask.coordinates(frame.to_metres([[0, 0], [1, 0], [0, 1]]))
    rows, cols = np.indices(frame.shape, sparse=True)
    spans = []
    for origin, down, right, size in zip(corner, below - corner, beside - corner, mask.shape, strict=True):
        centre = origin + rows * down + cols * right
        reach = (abs(down) + abs(right)) / 2 - ROUNDING
        first = np.rint(centre - reach).clip(0, size).astype(np.int32)
        last = np.rint(centre + reach).clip(-1, size - 1).astype(np.int32)
        spans.append(_Span(first, last))
    return spans


def _of_the_same_shape(mask: Array, source: str, over: Map) -> Array:
    if mask.shape != over.cells.shape:
        raise ValueError(f"{source} has shape {mask.shape}, but {over.source} has shape {over.cells.shape}")
    return mask
