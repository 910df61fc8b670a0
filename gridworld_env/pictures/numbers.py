"""Numbers and other short labels, written in cells."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.text import Text
from matplotlib.transforms import Transform

from ..base.arrays import Array
from ..drawing import palette
from . import canvas, fonts
from .look import Look

_SMALLEST_FONT = 5.5
_LARGEST_FONT = 11  # at the usual `font.size`
_MOST_NUMBERS = 10_000
_NUMBER_ID = "number"


class Room(NamedTuple):
    """The space that each label has."""

    ax: Axes
    to_pixels: Transform  # from (col, row)
    share: float = 0.6  # of a cell's width and height

    def font_size(self, n_letters: int) -> float:
        """The largest that fits so many letters, with the axes as large as they are now."""
        pixels = canvas.cell_size(self.to_pixels)
        width, height = pixels * self.share * 72 / self.ax.figure.dpi
        return min(width / (fonts.LETTER_WIDTH * n_letters), 1.2 * height)


class _CellText(Text):
    """It takes its size when it is drawn, since the figure's layout changes the cells after they are plotted."""

    def __init__(self, room: Room, n_letters: int, **text: Any) -> None:
        self._room = room
        self._n_letters = n_letters
        self._largest = _LARGEST_FONT * fonts.scale()
        self._fitted = self._size_that_fits()
        super().__init__(size=self._fitted, **text)

    def draw(self, renderer: Any) -> None:
        size = self._size_that_fits()
        if size != self._fitted and self.get_fontsize() == self._fitted:  # a size that the user has set stays
            self._fitted = size
            self.set_fontsize(size)
        super().draw(renderer)

    def _size_that_fits(self) -> float:
        return max(1.0, min(self._largest, self._room.font_size(self._n_letters)))


def draw_numbers(room: Room, places: Array, values: Array, norm: Normalize, look: Look) -> None:
    """Writes each value at its (row, col), as `look.numbers` asks."""
    if may_write(room, len(values), look):
        choices = number_choices(values * look.unit, look, is_log=isinstance(norm, LogNorm))
        write(room, places, choices, look.colours(norm(values)), look)


def may_write(room: Room, count: int, look: Look) -> bool:
    """Whether it is worth making so many labels. It spares making those of a large map."""
    room.ax.apply_aspect()
    if look.numbers is None:
        return 0 < count <= _MOST_NUMBERS and room.font_size(n_letters=2) >= _SMALLEST_FONT
    if look.numbers and count > _MOST_NUMBERS:
        raise ValueError(f"a plot has room for {_MOST_NUMBERS:,} numbers at most, not {count:,}; leave out numbers=")
    return bool(look.numbers) and count > 0


def number_choices(values: Array, look: Look, is_log: bool = False) -> list[list[str]]:
    """The ways to label the values, from the fullest to the shortest. NaN has no label."""
    if isinstance(look.numbers, str):
        template = look.numbers
        choices = [["" if math.isnan(value) else template.format(value + 0.0) for value in values.tolist()]]
    elif is_log:
        choices = [palette.log_labels(values)]
    else:
        choices = palette.ever_shorter_labels(values)
    is_finite = np.isfinite(values).tolist()
    return [list(map(_typeset, labels, is_finite, strict=True)) for labels in choices]


def write(room: Room, places: Array, choices: Sequence[list[str]], backgrounds: Array, look: Look) -> None:
    """Writes the first choice of labels that is easy to read, or else the last, over (n, 4) colours."""
    comfortable = _SMALLEST_FONT * max(1, fonts.scale())
    fitting = (labels for labels in choices if room.font_size(_longest(labels)) >= comfortable)
    labels = next(fitting, choices[-1])
    n_letters = _longest(labels)
    if look.numbers is None and room.font_size(n_letters) < _SMALLEST_FONT:
        return
    for (row, col), label, is_dark in zip(places.tolist(), labels, are_dark(backgrounds), strict=True):
        text = _CellText(room, n_letters, x=col, y=row, text=label, transform=room.to_pixels, parse_math=False)
        text.set(ha="center", va="center_baseline", color="white" if is_dark else "black")
        text.set(zorder=canvas.NUMBERS, gid=_NUMBER_ID, in_layout=False)
        room.ax.add_artist(text)


def has_numbers(ax: Axes) -> bool:
    return any(text.get_gid() == _NUMBER_ID for text in ax.texts)


def are_dark(colours: Array) -> Array:
    """Which of (n, 4) colours would hide black ink. A clear one does not."""
    lightness = colours[:, :3] @ [0.299, 0.587, 0.114]
    return (lightness < 0.42) & (colours[:, 3] > 0.5)


def _longest(labels: list[str]) -> int:
    return max(2, *map(len, labels))


def _typeset(label: str, is_finite: bool) -> str:
    """With a true minus sign, and the sign for infinity."""
    if not is_finite:
        label = label.replace("inf", "\N{INFINITY}", 1)
    return re.sub(r"-(?=[\d.\N{INFINITY}])", "\N{MINUS SIGN}", label)
