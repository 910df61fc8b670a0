"""Some rows of the map with a rim around them, so that a cell's neighbours can be read without a search."""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Array, Position

type Target = Callable[[Array], Array]
"""A cell for each origin. From an array over the patch, it picks what each origin finds there."""


class Patch:
    """The *origins* are the cells of `rows`. Arrays over them, or over the patch, are (scenes, rows, columns).

    Beyond the map's edge, the rim repeats the nearest cell.
    """

    def __init__(self, looks: Array, shape: tuple[int, int], rows: range, reach: int) -> None:
        """`looks` has the code of each cell in each scene. `reach` is the most rows that a move can cross."""
        self._height, self._width = shape
        self._rows = rows
        self._reach = reach
        self.row = np.arange(rows.start, rows.stop)[None, :, None]
        self.col = np.arange(self._width)
        with_rim = np.arange(rows.start - reach, rows.stop + reach, dtype=np.int32).clip(0, self._height - 1)
        cols_with_rim = np.arange(-1, self._width + 1, dtype=np.int32).clip(0, self._width - 1)
        self.cell = with_rim[None, :, None] * np.int32(self._width) + cols_with_rim
        self.code = looks.take(self.cell[0], axis=1).astype(np.intp)  # numpy would convert them for each lookup

    def here(self, array: Array) -> Array:
        """The `Target` that is the origin itself."""
        return self.beside((0, 0))(array)

    def beside(self, step: Position) -> Target:
        down, right = step
        top = self._reach + down
        rows = slice(top, top + len(self._rows))
        cols = slice(1 + right, 1 + right + self._width)
        return lambda array: array[:, rows, cols]

    def at(self, row: Array, col: Array) -> Target:
        """By the map's own rows and columns, which must be within reach."""
        scene = np.arange(len(self.code))[:, None, None]
        own_row = row - self._rows.start + self._reach
        return lambda array: np.broadcast_to(array, self.code.shape)[scene, own_row, col + 1]

    def leaves_the_map(self, step: Position) -> Array:
        down, right = step
        to_row = self.row + down
        to_col = self.col + right
        return (to_row < 0) | (to_row >= self._height) | ((to_col < 0) | (to_col >= self._width))
