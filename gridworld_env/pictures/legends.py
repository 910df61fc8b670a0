"""The legends beneath a plot: the key to a map's colours, and the labels of lines."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from ..drawing.palette import Colour, rgb


class _Key(Legend):
    """It remembers its colours, so that a later plot on the same axes can add one."""

    def __init__(self, ax: Axes, colours: dict[str, Colour]) -> None:
        patches = [Patch(facecolor=rgb(colour), edgecolor="0.5", linewidth=0.5) for colour in colours.values()]
        placing = below(ax, 1, 0.35)
        super().__init__(ax, patches, list(colours), loc="upper right", ncols=5, fontsize=8, borderpad=0, **placing)
        self.colours = colours


def draw_key(ax: Axes, colours: dict[str, Colour]) -> None:
    """Names the colours of a map. The axes' own legend is left to the user."""
    ax.add_artist(_Key(ax, colours)).set_clip_on(False)


def add_to_key(ax: Axes, name: str, colour: Colour) -> None:
    """Names one more colour, if the axes have a key."""
    for artist in list(ax.artists):
        if isinstance(artist, _Key) and name not in artist.colours:
            artist.remove()
            draw_key(ax, artist.colours | {name: colour})


def draw_legend(ax: Axes, lines: Sequence[Any], labels: Iterable[Any], **placing: Any) -> None:
    """Gives the axes a legend in which the user's labels stay text, even with a $ or a leading _."""
    legend = ax.legend(lines, ["label"] * len(lines), **placing)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), parse_math=False)


def below(ax: Axes, x: float, inches: float) -> dict[str, Any]:
    """The arguments that hang a legend beneath the axes, where it covers nothing."""
    lowered = ax.transAxes + ScaledTranslation(0, -inches, ax.figure.dpi_scale_trans)
    return {"bbox_to_anchor": (x, 0), "bbox_transform": lowered, "frameon": False}
