"""Values on a map: as colours with a colour bar, and as numbers in the cells."""

from functools import reduce

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from ..base.arrays import Array
from ..drawing import palette
from . import canvas
from .legends import add_to_key

COLOURS = LinearSegmentedColormap.from_list("heat", np.divide(palette.HEAT, 255)).with_extremes(
    bad=(0, 0, 0, 0), under="#5b6fb5"
)
_SMALLEST_FONT = 5.5
_LARGEST_FONT = 11
_NUMBER_ID = "number"


def draw_heat(ax: Axes, grid: Array, shown: Array, norm: Normalize) -> None:
    """Colours the cells that are `shown` by their values. Infinite ones are grey."""
    to_pixels = canvas.cells(ax)
    factor = canvas.cells_a_pixel(ax, to_pixels)
    drawn = np.where(shown, grid, np.nan)
    if factor > 1:  # any open cell may stand for its block
        drawn = reduce(np.fmax, palette.block_parts(drawn, factor))
    canvas.show(ax, np.ma.masked_invalid(drawn), factor, canvas.HEAT, to_pixels, cmap=COLOURS, norm=norm)

    is_infinite = np.isinf(drawn)
    if is_infinite.any():
        grey = np.zeros((*drawn.shape, 4), np.uint8)
        grey[is_infinite] = (*palette.HOPELESS, 255)
        image = canvas.show(ax, grey, factor, canvas.HEAT, to_pixels)
        vars(image)["no_route"] = grid == -np.inf  # for a policy that is drawn on these axes later
        add_to_key(ax, "no route", palette.HOPELESS)


def cells_with_no_route(ax: Axes) -> Array | None:
    """The cells that a heat map on these axes shows as worth -inf."""
    for image in ax.images:
        if hasattr(image, "no_route"):
            return image.no_route
    return None


def draw_colour_bar(ax: Axes, norm: Normalize, values: Array, label: str) -> None:
    ax.apply_aspect()
    axes_inches = ax.bbox.width / ax.figure.dpi
    width = 0.16 / max(axes_inches, 0.5)  # as a share of the axes
    bar = ax.figure.colorbar(
        ScalarMappable(norm, COLOURS),
        cax=ax.inset_axes((1 + 0.8 * width, 0, width, 1)),
        extend=_pointed_ends(norm, values),
    )
    bar.set_label(label, size=9)
    bar.ax.tick_params(labelsize=8)


def draw_numbers(ax: Axes, places: Array, values: Array, room: float = 0.66, is_log: bool = False) -> None:
    """Writes each value at its (row, col), if the longest fits in `room` of a cell's width."""
    to_pixels = canvas.cells(ax)
    cell_points = 72 * 0.9 * canvas.cell_pixels(ax, to_pixels)[0] / ax.figure.dpi
    room_points = cell_points * room
    if not len(values) or room_points < _SMALLEST_FONT * 1.5:  # spares making a large map's labels
        return
    labels = [_typeset(label) for label in palette.number_labels(values, is_log)]
    longest = max(3, *map(len, labels))
    size = min(_LARGEST_FONT, room_points / (0.6 * longest))
    if size < _SMALLEST_FONT:
        return
    for (row, col), label in zip(places.tolist(), labels, strict=True):
        text = ax.text(col, row, label, size=size, ha="center", va="center_baseline", transform=to_pixels)
        text.set(zorder=canvas.NUMBERS, gid=_NUMBER_ID, in_layout=False)


def has_numbers(ax: Axes) -> bool:
    return any(text.get_gid() == _NUMBER_ID for text in ax.texts)


def _pointed_ends(norm: Normalize, values: Array) -> str:
    """Matplotlib's word for the ends of the scale that some finite values lie beyond."""
    finite = values[np.isfinite(values)]
    is_below = (finite < norm.vmin).any()
    is_above = (finite > norm.vmax).any()
    if is_below:
        return "both" if is_above else "min"
    return "max" if is_above else "neither"


def _typeset(label: str) -> str:
    return label.replace("inf", "\N{INFINITY}").replace("-", "\N{MINUS SIGN}")
