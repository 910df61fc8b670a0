"""The map beneath every plot, and the layers that plots share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from ..arrays import Array
from ..scene import Scene
from . import glyphs, palette

COLOURS = LinearSegmentedColormap.from_list("heat", np.divide(palette.HEAT, 255)).with_extremes(
    bad=(0, 0, 0, 0), under="#5b6fb5"
)
FLOOR, HEAT, SOLID, LINES, PATH, MARKS, NUMBERS = np.linspace(0, 1.4, 7).tolist()
"""Drawing order, all below the axes' own ticks and frame."""
_SMALLEST_FONT = 5.5


def rgb(colour: palette.Colour) -> tuple[float, float, float]:
    return colour[0] / 255, colour[1] / 255, colour[2] / 255


def panel_size(scene: Scene) -> tuple[float, float]:
    """Inches for a map with its ticks and colour bar."""
    cell = min(1.0, 8.5 / scene.shape[1], 6.5 / scene.shape[0])
    return max(scene.shape[1] * cell, 1.5) + 2.0, max(scene.shape[0] * cell, 0.8) + 0.8


def map_axes(scene: Scene, ax: Axes | None) -> Axes:
    """Axes that show the map, which is drawn once however many plots share them."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=panel_size(scene), layout="constrained")[1]
    if any(image.get_gid() == "map" for image in ax.images):
        return ax
    colours = palette.cell_colours(scene)
    show(ax, colours, FLOOR).set_gid("map")
    show(ax, np.dstack([colours, scene.where(palette.is_solid) * np.uint8(255)]), SOLID)
    rows, cols = scene.shape
    if max(scene.shape) <= glyphs.DETAILED_SIDE:
        across = [[(-0.5, row - 0.5), (cols - 0.5, row - 0.5)] for row in range(1, rows)]
        down = [[(col - 0.5, -0.5), (col - 0.5, rows - 0.5)] for col in range(1, cols)]
        ax.add_collection(LineCollection(across + down, colors="black", alpha=0.2, linewidths=0.5, zorder=LINES))
    draw_marks(ax, glyphs.marks(scene), MARKS + 0.1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.tick_params(length=0, labelsize=8, colors="0.35")
    ax.set(xlim=(-0.5, cols - 0.5), ylim=(rows - 0.5, -0.5))
    ax.set_aspect(max(1, cols / rows / 30) / max(1, rows / cols / 30))  # a corridor must stay visible
    return ax


def show(ax: Axes, picture: Array, zorder: float, **style: Any) -> Any:
    # Smoothing would blur cells that span several pixels; without it, thin walls on a large map drop out.
    interpolation = "nearest" if max(picture.shape[:2]) <= 200 else "hanning"
    return ax.imshow(
        picture,
        zorder=zorder,
        interpolation=interpolation,
        aspect=ax.get_aspect() if ax.images else "equal",
        **style,
    )


def draw_marks(ax: Axes, marks: Iterable[glyphs.Mark], zorder: float = MARKS) -> None:
    shapes = [(mark.polygon + cell[::-1], rgb(mark.colour)) for mark in marks for cell in mark.cells]
    if shapes:
        polygons, colours = zip(*shapes, strict=True)
        collection = PolyCollection(polygons, facecolors=colours, linewidths=0, zorder=zorder, clip_on=False)
        collection.set_in_layout(False)
        ax.add_collection(collection, autolim=False)


def draw_heat(ax: Axes, grid: Array, shown: Array, norm: Normalize) -> None:
    show(ax, np.ma.masked_array(grid, ~shown | ~np.isfinite(grid)), HEAT, cmap=COLOURS, norm=norm)
    infinite = shown & np.isinf(grid)
    if infinite.any():
        show(ax, infinite[..., None] * np.array([*palette.HOPELESS, 255], np.uint8), HEAT)


def draw_colour_bar(ax: Axes, norm: Normalize, values: Array, label: str) -> None:
    clipped = (np.isfinite(values) & (values < norm.vmin)).any()
    width = 0.16 / max(_box_inches(ax)[0], 0.5)
    bar = ax.figure.colorbar(
        ScalarMappable(norm, COLOURS),
        cax=ax.inset_axes((1 + 0.8 * width, 0, width, 1)),
        extend="min" if clipped else "neither",
    )
    bar.set_label(label, size=9)
    bar.ax.tick_params(labelsize=8)


def draw_numbers(ax: Axes, places: Array, values: Array, room: float = 0.72) -> None:
    """Writes each value at its (row, col), if the longest fits in `room` of a cell's width."""
    cell_points = 72 * 0.9 * _box_inches(ax)[0] / abs(np.diff(ax.get_xlim())[0])
    if not len(values) or cell_points * room < _SMALLEST_FONT * 1.5:
        return
    labels = [
        label.replace("inf", "\N{INFINITY}").replace("-", "\N{MINUS SIGN}") for label in palette.number_labels(values)
    ]
    size = min(11, cell_points * room / (0.6 * max(3, *map(len, labels))))
    if size >= _SMALLEST_FONT:
        for (row, col), label in zip(places.tolist(), labels, strict=True):
            text = ax.text(col, row, label, size=size, ha="center", va="center_baseline", zorder=NUMBERS, gid="number")
            text.set_in_layout(False)


def has_numbers(ax: Axes) -> bool:
    return any(text.get_gid() == "number" for text in ax.texts)


def _box_inches(ax: Axes) -> Array:
    ax.apply_aspect()
    return np.array(ax.bbox.size) / ax.figure.dpi
