"""The legends beneath a plot: the key to a map's colours, and the labels of lines."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from ..base.arrays import divide_up
from ..drawing.palette import COSTLY, Colour, rgb
from . import fonts


class _Key(Legend):
    """It remembers its colours, so that a later plot on the same axes can add one."""

    def __init__(self, ax: Axes, colours: dict[str, Colour]) -> None:
        names = list(colours)
        n_columns = _columns(ax, names, fonts.small(), most=6)
        super().__init__(
            ax,
            [_patch(colour) for colour in colours.values()],
            names,
            loc="upper right",
            ncols=n_columns,
            fontsize=fonts.small(),
            borderpad=0,
            columnspacing=1.2,
            **below(ax, 1, 0.35),
        )
        self.colours = colours
        self.n_rows = divide_up(len(names), n_columns)


def draw_key(ax: Axes, colours: dict[str, Colour]) -> None:
    """Names the colours of a map. The axes' own legend is left to the user."""
    ax.add_artist(_Key(ax, colours)).set_clip_on(False)


def add_to_key(ax: Axes, name: str, colour: Colour) -> None:
    """Names one more colour, if the axes have a key."""
    for artist in list(ax.artists):
        if isinstance(artist, _Key) and name not in artist.colours:
            artist.remove()
            draw_key(ax, artist.colours | {name: colour})


def draw_legend(ax: Axes, lines: Sequence[Any], labels: Iterable[Any], most_columns: int, **placing: Any) -> None:
    """Gives the axes a legend in which the user's labels stay text, even with a $ or a leading _."""
    names = [str(label) for label in labels]
    n_columns = _columns(ax, names, fonts.label(), most_columns)
    legend = ax.legend(lines, ["label"] * len(lines), ncols=n_columns, **placing)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)


def below(ax: Axes, x: float, inches: float) -> dict[str, Any]:
    """The arguments that hang a legend beneath the axes, where it covers nothing. Larger text lowers it further."""
    lowered = ax.transAxes + ScaledTranslation(0, -inches * fonts.scale(), ax.figure.dpi_scale_trans)
    return {"bbox_to_anchor": (x, 0), "bbox_transform": lowered, "frameon": False}


def inches_to_clear_the_key(ax: Axes) -> float:
    """How far `below` the axes a legend must hang, so that it covers neither the ticks nor a key."""
    for artist in ax.artists:
        if isinstance(artist, _Key):
            return 0.4 + 0.17 * artist.n_rows
    return 0.2


def _patch(colour: Colour) -> Patch:
    if colour == COSTLY:
        return Patch(facecolor="none", edgecolor=rgb(colour), hatch="/////", linewidth=0.5)
    return Patch(facecolor=rgb(colour), edgecolor="0.5", linewidth=0.5)


def _columns(ax: Axes, names: list[str], font_size: float, most: int) -> int:
    """The most columns with which a legend is about as wide as the axes, or less."""
    room = 1.1 * ax.bbox.width * 72 / ax.figure.dpi
    widths = [font_size * (0.55 * len(name) + 4) for name in names]  # with the handle and the spaces around it
    for n_columns in range(min(most, len(names)), 1, -1):
        if sum(column.max() for column in np.array_split(widths, n_columns)) <= room:
            return n_columns
    return 1
