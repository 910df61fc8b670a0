"""Layouts: rows of letters, or an array of walls."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from .. import checks
from ..arrays import Array
from ..tiles import FLOOR, WALL
from .map import Map


def parse_layout(layout: Any, letters: Collection[str], source: str = "layout") -> Map:
    lines = layout.splitlines() if isinstance(layout, str | bytes) else layout
    if not np.iterable(lines) or isinstance(lines, Mapping):
        raise ValueError(f"{source} must be rows of text or a 2-D array, not {layout!r}")
    lines = lines if isinstance(lines, np.ndarray) else list(lines)
    if len(lines) and np.asarray(lines[0]).dtype.kind in "biuf":
        return Map(_walls_from_numbers(lines, source), source)
    spellings = {letter.lower(): letter for letter in letters} | {letter: letter for letter in letters}
    return Map(parse_rows([_as_text(line) for line in lines], spellings, source), source)


def parse_rows(lines: list[str], spellings: Mapping[str, str], source: str, first_line: int = 1) -> Array:
    """The cells of `lines`, with each character replaced by the letter that it spells."""
    lines = [line.lstrip("\ufeff").rstrip() for line in lines]
    filled = [number for number, line in enumerate(lines) if line]
    if not filled:
        raise ValueError(f"{source} has no rows")
    indented = lines[filled[0] : filled[-1] + 1]
    rows = [line.lstrip() for line in indented]
    shape = checks.map_shape(source, (len(rows), len(rows[0])))

    def place(row: int) -> str:
        return f"{source}, line {first_line + filled[0] + row}: row {row}"

    for row, text in enumerate(rows):
        if len(text) != shape[1]:
            raise ValueError(f"{place(row)} has {len(text)} cells, but row 0 has {shape[1]}")
        if len(indented[row].expandtabs(4)) != len(indented[0].expandtabs(4)):
            raise ValueError(f"{place(row)} is indented differently from row 0; write '.' for floor, not a space")

    meaning = bytes(ord(spellings.get(chr(code), "\0")) for code in range(256))
    text = "".join(rows)
    cells = text.encode("ascii", "replace").translate(meaning)
    if b"\0" in cells or not text.isascii():
        index = min(text.index(character) for character in set(text) - set(spellings))
        row, col = divmod(index, shape[1])
        raise ValueError(
            f"{place(row)}, column {col} has the unknown letter {text[index]!r}; "
            f"the letters are {' '.join(sorted(set(spellings.values())))}, and tiles= adds your own"
        )
    return np.frombuffer(cells, np.uint8).reshape(shape).copy()


def wall_cells(blocked: Array) -> Array:
    return np.where(blocked, np.uint8(WALL), np.uint8(FLOOR))


def _as_text(line: Any) -> str:
    if isinstance(line, str):
        return line
    if isinstance(line, np.ndarray) and line.dtype == "S1":
        line = line.tobytes()
    if isinstance(line, bytes):
        return line.decode(errors="replace")
    return "".join(map(_as_text, line)) if np.iterable(line) else str(line)


def _walls_from_numbers(rows: Any, source: str) -> Array:
    if np.ndim(rows[0]) != 1:
        raise ValueError(f"{source} must be a 2-D array")
    checks.map_shape(source, (len(rows), len(rows[0])))
    for row, numbers in enumerate(rows):
        if np.shape(numbers) != np.shape(rows[0]):
            raise ValueError(f"{source}: row {row} has {np.size(numbers)} cells, but row 0 has {len(rows[0])}")
    grid = np.asarray(rows)
    if grid.dtype.kind not in "biuf" or np.isnan(grid).any():
        raise ValueError(f"{source} must hold only numbers, 0 for floor and any other for a wall")
    return wall_cells(grid != 0)
