"""Splits any table into cells: packed or separated text, lists, or an array."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..tiles.codes import TRUTHS, is_number, symbol

FLOORS = {".", "F", "0"}
type Place = Callable[[int], str]
"""What an error message calls a row."""


@dataclass(frozen=True)
class Cells:
    """A table in which each distinct content has a small number as its *key*."""

    grid: Array  # (rows, columns) of keys
    keys: Array  # those that occur, in rising order
    contents: Array  # what the cells with each key hold
    place: Place
    is_packed: bool = False  # whether each character is a cell
    was_padded: bool = False  # whether blanks around the table were dropped

    @cached_property
    def symbols(self) -> dict[int, str]:
        """The one spelling of what each key stands for."""
        symbols = {}
        for key, content in zip(self.keys.tolist(), self.contents.tolist(), strict=True):
            text = _decoded(content)
            symbols[key] = text if self.is_packed else symbol(text)
        return symbols

    def first(self, symbols: Collection[str]) -> tuple[str, str]:
        """The first cell that holds one of `symbols`: where it is, and which."""
        keys = [key for key, each in self.symbols.items() if each in symbols]
        at = int(np.isin(self.grid, keys).argmax())
        row, col = divmod(at, self.grid.shape[1])
        return f"{self.place(row)}, column {col}", self.symbols[self.grid.item(at)]


def split(layout: Any, known: Collection[str], source: str) -> Cells:
    """The cells of a layout in any form. A character that is among the `known` letters never separates cells."""

    def place(row: int) -> str:
        return f"{source}: row {row}"

    if isinstance(layout, np.ndarray) and layout.ndim == 2 and layout.shape[1] > 1:
        return _from_array(layout, source, place)
    lines = layout.splitlines() if isinstance(layout, str | bytes) else layout
    if not np.iterable(lines) or isinstance(lines, Mapping):
        raise ValueError(f"{source} must be rows of text or a 2-D array, not {layout!r}")
    rows = [_as_line(line) for line in lines]
    if all(isinstance(row, str) for row in rows):
        return _from_text(rows, known, source)
    if not all(map(np.iterable, rows)):
        raise ValueError(f"{source} must be rows of text or a 2-D array")
    return _from_rows([list(row) if isinstance(row, str) else row for row in rows], source, place)


def split_packed(lines: list[str], source: str, first_line: int = 1, keeps_spaces: bool = False) -> Cells:
    """One character a cell. White space around the rows is dropped, unless a space is a letter."""
    if not keeps_spaces and _has_blank_cells_at_its_sides(lines):
        lines = _without_common_blanks(lines)
        keeps_spaces = True
    kept_width = _usual([len(line) for line in lines if line.strip()]) if keeps_spaces else 0
    lines = [line[:kept_width] + line[kept_width:].rstrip() for line in lines]
    is_filled = [bool(line.strip()) or 0 < len(line) == kept_width for line in lines]
    span, place = _between_blanks(is_filled, source, first_line)

    indented = lines[span]
    rows = indented if keeps_spaces else [line.lstrip() for line in indented]
    shape = _shape(rows, source, place)
    for row, line in enumerate(indented):
        if len(line.expandtabs(4)) != len(indented[0].expandtabs(4)):
            raise ValueError(f"{place(row)} is indented differently from row 0; write '.' for floor, not a space")

    # Each character's code point serves as its key, so a huge map needs no sorting.
    grid = np.frombuffer("".join(rows).encode("utf-32-le", "replace"), "<u4").reshape(shape)
    occurs = np.zeros(grid.max() + 1, bool)
    occurs[grid] = True
    keys = np.flatnonzero(occurs)
    return Cells(grid, keys, np.array([chr(key) for key in keys], object), place, is_packed=True)


def title_hint(place: str) -> str:
    """What to add to a message about this place, if it is the first line of a text."""
    if re.search(r"line \d+: row 0\b", place):
        return ". If that line is a title, delete it"
    return ""


def _has_blank_cells_at_its_sides(lines: list[str]) -> bool:
    """Whether blanks stand for floor, and the rows are equally long only with those at their ends."""
    filled = [line for line in lines if line.strip()]
    if len(set(map(len, filled))) != 1:
        return False
    margins = {(len(line.lstrip()), len(line.rstrip())) for line in filled}
    if len(margins) == 1:
        return False
    return not any(mark in line for mark in (*FLOORS, "\t") for line in filled)


def _without_common_blanks(lines: list[str]) -> list[str]:
    """Cuts off the blanks that all rows have at their sides, and empties the lines before and after the rows."""
    filled = [row for row, line in enumerate(lines) if line.strip()]
    left = min(len(lines[row]) - len(lines[row].lstrip()) for row in filled)
    right = max(len(lines[row].rstrip()) for row in filled)
    return [line[left:right] if filled[0] <= row <= filled[-1] else "" for row, line in enumerate(lines)]


def _decoded(content: Any) -> Any:
    return content.decode(errors="replace") if isinstance(content, bytes) else content


def _as_line(row: Any) -> Any:
    """A row of text as a string, even if it comes as bytes, or as a list of just that string."""
    if isinstance(row, list | tuple | np.ndarray) and len(row) == 1 and isinstance(row[0], str | bytes):
        row = row[0]
    return _decoded(row)


def _from_text(lines: list[str], known: Collection[str], source: str) -> Cells:
    lines = [line.lstrip("\ufeff") for line in lines]
    filled = [line.strip() for line in lines if line.strip()]
    sample = filled[len(filled) // 2] if filled else ""  # a line in the middle is no title
    separator = _separator(lines, sample, known)
    lines = _without_titles(lines, sample, separator, known)

    if separator is not None:
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"{source}: not a table of cells ({error})") from None
        return _from_separated(rows, known, source)
    if " " in known or " " not in sample:
        return split_packed(lines, source, keeps_spaces=" " in known)
    return _from_spaced(lines, known, source)


def _separator(lines: list[str], sample: str, known: Collection[str]) -> str | None:
    """The character other than a space that separates the cells, if there is one."""
    for mark in ";\t,":
        if mark in sample and mark not in known:
            return mark
    if "\t" not in known and _has_blank_columns(lines):
        return "\t"
    return None


def _without_titles(lines: list[str], sample: str, separator: str | None, known: Collection[str]) -> list[str]:
    """Empties the titles and comments above the table. The lines keep their numbers, for messages."""
    lines = list(lines)
    for number, line in enumerate(lines):
        if not line.strip():
            continue
        if _could_be_a_row(line.strip(), sample, separator) or not _has_a_word(line, known):
            break
        lines[number] = ""
    return lines


def _from_spaced(lines: list[str], known: Collection[str], source: str) -> Cells:
    """Text with spaces, which either separate the cells or are cells themselves."""
    rows = [line.split() for line in lines]
    words = set[str]().union(*rows)
    if not all(map(_is_cell, words)):
        cells = split_packed(lines, source)
        blank_row = " " * cells.grid.shape[1]
        return replace(cells, was_padded=blank_row in lines)
    if words <= set("#SGXHC"):
        raise ValueError(
            f"{source}: the spaces may be floor or may separate the cells; for floor pass tiles={{' ': 'floor'}} "
            "or --letters ' =floor', and otherwise take them out"
        )
    return _from_separated(rows, known, source)


def _is_cell(text: str) -> bool:
    return len(text) == 1 or is_number(text) or text.upper() in (*TRUTHS, "INF", "NAN")


def _has_blank_columns(lines: list[str]) -> bool:
    """Whether tabs separate cells that are mostly empty, as in a paste from a spreadsheet."""
    rows = [line.split("\t") for line in lines if line]
    is_table = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    return is_table and all(_is_cell(cell.strip() or " ") for row in rows for cell in row)


def _could_be_a_row(line: str, sample: str, separator: str | None) -> bool:
    """Whether the line is shaped like the `sample` row. One with a bad cell must get an error, and not be dropped."""
    fields = [field.strip(' "') for field in line.split(separator)]
    words = [field for field in fields if field]
    has_repeats = len(set(words)) < len(words)  # the names of columns would all differ
    if len(fields) == len(sample.split(separator)) and (has_repeats or any(map(_is_cell, fields))):
        return True
    is_spaced = " " in sample and all(map(_is_cell, sample.split()))
    if separator is not None or is_spaced:
        return False
    return len(line) == len(sample) and (" " in sample or " " not in line)


def _has_a_word(line: str, known: Collection[str]) -> bool:
    """One strange letter may be a slip of the hand, but two in a word are prose."""
    return any(len(set(word).difference(known)) > 1 for word in re.findall(r"[^\W\d_]{3,}", line))


def _from_separated(rows: list[list[str]], known: Collection[str], source: str) -> Cells:
    """Spreadsheets pad a table with empty rows and columns, which are cells only where the space is a known letter."""
    rows = _without_numbering([[cell.strip() for cell in row] for row in rows], known, source)
    if " " in known:
        span, place = _between_blanks([len(row) > 0 for row in rows], source)
        return _from_rows(rows[span], source, place)
    span, place = _between_blanks([any(row) for row in rows], source)
    filled_cols = {col for row in rows for col, cell in enumerate(row) if cell}
    left = min(filled_cols)
    right = max(filled_cols) + 1
    cells = _from_rows([row[left:right] for row in rows[span]], source, place)
    return replace(cells, was_padded=sum(map(len, rows)) > cells.grid.size)


def _without_numbering(rows: list[list[str]], known: Collection[str], source: str) -> list[list[str]]:
    """pandas numbers the columns in a first row, and the rows in a first column."""
    filled = [row for row in rows if row]
    if len(filled) < 2:
        return rows
    header, *body = filled
    if header[0] == "" and _counts_up(header[1:]) and _counts_up([row[0] for row in body]):
        return [[] if row is header else row[1:] for row in rows]
    if len(header) > 2 and _counts_up(header) and header[-1] not in known:
        raise ValueError(
            f"{source}: the first row, {','.join(header[:4])}..., may number the columns or may be cells; delete it "
            "(in pandas, pass header=False), write costs as 0.0,1.0,..., or name its numbers, "
            f"as in tiles={{{header[-1]}: 'wall'}} or --letters={header[-1]}=wall"
        )
    return rows


def _counts_up(cells: list[str]) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells))


def _from_rows(rows: Sequence[Any], source: str, place: Place) -> Cells:
    _shape(rows, source, place)
    try:
        grid = np.array(rows)
    except ValueError:
        raise ValueError(f"{source} must hold one letter or number in each cell") from None
    return _from_array(grid, source, place)


def _from_array(grid: Array, source: str, place: Place) -> Cells:
    if grid.ndim != 2:
        raise ValueError(f"{source} has shape {grid.shape}, but a map is 2-D; pass several maps as random_layout=")
    checks.map_shape(source, grid.shape)
    if grid.dtype == object:
        grid = grid.astype(str)
    distinct = np.unique(grid)
    return Cells(distinct.searchsorted(grid), np.arange(len(distinct)), distinct, place)


def _between_blanks(is_filled: list[bool], source: str, first_line: int = 1) -> tuple[slice, Place]:
    """The lines from the first that is filled to the last, and what a message calls each of those."""
    if not any(is_filled):
        raise ValueError(f"{source} has no rows")
    first = is_filled.index(True)
    stop = len(is_filled) - is_filled[::-1].index(True)

    def place(row: int) -> str:
        return f"{source}, line {first_line + first + row}: row {row}"

    return slice(first, stop), place


def _shape(rows: Sequence[Any], source: str, place: Place) -> tuple[int, int]:
    """The rows and columns. Of ragged rows, the odd one out takes the blame."""
    lengths = list(map(len, rows))
    width = _usual(lengths)
    for row, length in enumerate(lengths):
        if length != width:
            raise ValueError(
                f"{place(row)} has {length} cells, but row {lengths.index(width)} has {width}{title_hint(place(row))}"
            )
    return checks.map_shape(source, (len(rows), width))


def _usual(lengths: list[int]) -> int:
    """The commonest length other than 0, or 0 if there is none."""
    counts = Counter(length for length in lengths if length)
    return max(counts, key=counts.__getitem__, default=0)
