"""The cost of a step into each cell, from an array or a file."""

from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..tiles.codes import FLOOR, GOAL, START
from .cells import split, title_hint
from .files import has_pixels, is_array_file, is_file, read_array, read_table

_LETTER_COSTS = {".": 1.0, "S": 1.0, "G": 1.0, "#": np.inf}
_MARKS = {"S": START, "G": GOAL}


class Costs(NamedTuple):
    amounts: Array  # (rows, columns), with inf for a wall
    source: str
    is_from_file: bool
    cells: Array | None = None  # the map that a table's S and G make, if it has letters

    def check(self, is_wall: Array, may_pay: bool) -> None:
        """Refuses NaN, and unless `may_pay` a cost below 0, round which a route would circle. Walls do not count."""
        is_valid = self.amounts > -np.inf if may_pay else self.amounts >= 0
        faults = np.argwhere(~is_valid & ~is_wall)
        if len(faults):
            row, col = faults[0]
            expected = "a number" if may_pay else "at least 0"
            raise ValueError(
                f"{self.source}[{row}, {col}] is {self.amounts[row, col]:g}; a cost must be {expected}, "
                "or inf for a wall"
            )


def read_costs(given: Any) -> Costs:
    if not is_file(given):
        return Costs(_amounts(given, "costs"), "costs", is_from_file=False)
    if has_pixels(given):
        raise ValueError(f"{given}: pixels have no fixed cost; save the costs as a .npy array or a table of numbers")
    if is_array_file(given):
        return Costs(_amounts(read_array(given), str(given)), str(given), is_from_file=True)
    return _from_text(*read_table(given))


def _amounts(given: Any, source: str) -> Array:
    expected = f"{source} must be a 2-D array of numbers, with a cost for each cell"
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError(f"{expected}; its rows differ in length") from None
    if array.ndim != 2:
        raise ValueError(f"{expected}, not of shape {array.shape}")
    checks.map_shape(source, array.shape)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{expected}, not of {array.dtype}")
    try:
        amounts = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{expected}: {error}") from None
    if np.ma.is_masked(given):  # as a raster marks the cells with no data
        amounts[given.mask] = np.inf
    return amounts


def _from_text(text: str, source: str) -> Costs:
    cells = split(text, _LETTER_COSTS.keys(), source)
    amounts = np.zeros(cells.keys[-1] + 1)
    letters = np.full(len(amounts), FLOOR, np.uint8)
    for key, content in zip(cells.keys.tolist(), cells.contents.tolist(), strict=True):
        try:
            amounts[key] = _LETTER_COSTS[content] if content in _LETTER_COSTS else float(content)
        except ValueError:
            place, symbol = cells.first({cells.symbols[key]})
            held = "nothing" if symbol == " " else repr(symbol)
            raise ValueError(
                f"{place} holds {held}; a cost is a number, inf or # for a wall, or one of . S G for 1"
                + title_hint(place)
            ) from None
        letters[key] = _MARKS.get(content, FLOOR)
    marks = letters[cells.grid] if (letters != FLOOR).any() else None
    return Costs(amounts[cells.grid], source, is_from_file=True, cells=marks)
