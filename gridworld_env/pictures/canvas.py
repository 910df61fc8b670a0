"""The map beneath every plot, and the layers that plots share."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform

from ..base.arrays import Array
from ..drawing import glyphs, palette
from ..world.layer_map import LayerMap

COLOURS = LinearSegmentedColormap.from_list("heat", np.divide(palette.HEAT, 255)).with_extremes(
    bad=(0, 0, 0, 0), under="#5b6fb5"
)
FLOOR, HEAT, SOLID, LINES, PATH, MARKS, NUMBERS = np.linspace(0, 1.4, 7).tolist()
"""Drawing order, all below the axes' own ticks and frame."""
_SMALLEST_FONT = 5.5


def rgb(colour: palette.Colour) -> tuple[float, float, float]:
    return colour[0] / 255, colour[1] / 255, colour[2] / 255


def panel_size(layer_map: LayerMap) -> tuple[float, float]:
    """Inches for a map with its ticks, colour bar and key."""
    rows, cols = np.ptp(layer_map.known_box, axis=0) + 1
    cell = min(1.0, 8.5 / cols, 6.5 / rows)
    return max(cols * cell, 1.5) + 2.0, max(rows * cell, 0.8) + 0.8 + 0.4 * _has_shades(layer_map)


def map_axes(layer_map: LayerMap, ax: Axes | None) -> Axes:
    """Axes that show the map, which is drawn once however many plots share them. A ROS map's are in metres."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=panel_size(layer_map), layout="compressed")[1]
    if any(image.get_gid() == "map" for image in ax.images):
        return ax
    (rows, cols), frame, to_data = layer_map.shape, layer_map.world.frame, Affine2D()
    if frame.placement is None:
        to_data.translate(0.5, 0.5).scale(frame.scale).translate(-0.5, -0.5)
        ax.set(xlim=(-0.5, cols * frame.scale - 0.5), ylim=(rows * frame.scale - 0.5, -0.5))
    else:
        origin, down, right = frame.to_metres([[0, 0], [1, 0], [0, 1]])
        to_data = Affine2D.from_values(*(right - origin), *(down - origin), *origin)
        x, y = frame.to_metres(list(product(*(layer_map.known_box + np.array([[-0.5], [0.5]])).T))).T
        ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()), xlabel="x (m)", ylabel="y (m)")
    ax.set_aspect(max(1, cols / rows / 30) / max(1, rows / cols / 30))  # a corridor must stay visible
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=not frame.placement, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.tick_params(length=0, labelsize=8, colors="0.35")

    to_pixels = to_data + ax.transData
    colours, factor = palette.cell_colours(layer_map), _cells_a_pixel(ax, to_pixels)
    solid = palette.shrunk(colours, layer_map.where(palette.is_solid), factor)
    _show(ax, _with_colours_bled(solid), factor, SOLID, to_pixels).set_gid("map")
    ax.fill(
        *(np.array([[0, 1, 1, 0], [0, 0, 1, 1]]) * [[cols], [rows]] - 0.5),
        color=rgb(palette.KINDS["floor"]),
        zorder=FLOOR,
        transform=cells(ax),
    )
    if (
        palette.cells_of_kind(layer_map, "bonus", "penalty", "other", "open door")
        | layer_map.where(lambda tile: tile.exit_reward is not None)
    ).any():
        _show(ax, colours[::factor, ::factor], factor, FLOOR + 0.1, cells(ax))
    if max(layer_map.shape) <= glyphs.DETAILED_SIDE:
        across = [[(-0.5, row - 0.5), (cols - 0.5, row - 0.5)] for row in range(1, rows)]
        upright = [[(col - 0.5, -0.5), (col - 0.5, rows - 0.5)] for col in range(1, cols)]
        ax.add_collection(
            LineCollection(
                across + upright, colors="black", alpha=0.2, linewidths=0.5, zorder=LINES, transform=cells(ax)
            )
        )
    draw_marks(ax, glyphs.marks(layer_map), MARKS + 0.1)
    if _has_shades(layer_map):
        shades = [shown for shade, shown in palette.SHADES.items() if np.any(layer_map.board.map.shading == shade)]
        _draw_key(ax, dict([("wall", palette.KINDS["wall"]), *shades]))
    return ax


def cells(ax: Axes) -> Transform:
    """What places (col, row) on axes that show a map."""
    return next(image for image in ax.images if image.get_gid() == "map").get_transform()


def _has_shades(layer_map: LayerMap) -> bool:
    return layer_map.board.map.shading is not None and bool(layer_map.board.map.shading.any())


def _draw_key(ax: Axes, colours: dict[str, palette.Colour]) -> None:
    patches = [Patch(facecolor=rgb(colour), edgecolor="0.5", linewidth=0.5) for colour in colours.values()]
    key = Legend(ax, patches, list(colours), loc="upper right", ncols=5, fontsize=8, borderpad=0, **below(ax, 1, 0.35))
    vars(key)["colours"] = colours
    ax.add_artist(key).set_clip_on(False)  # which leaves the axes' own legend to the user


def below(ax: Axes, x: float, inches: float) -> dict[str, Any]:
    """The arguments that hang a legend beneath the axes, where it covers nothing."""
    lowered = ax.transAxes + ScaledTranslation(0, -inches, ax.figure.dpi_scale_trans)
    return {"bbox_to_anchor": (x, 0), "bbox_transform": lowered, "frameon": False}


def draw_legend(ax: Axes, lines: Sequence[Any], labels: Iterable[Any], **placing: Any) -> Legend:
    """The user's labels stay text, even with a $ or a leading _."""
    legend = ax.legend(lines, ["label"] * len(lines), **placing)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), parse_math=False)
    return legend


def _cells_a_pixel(ax: Axes, to_pixels: Transform) -> int:
    """How many cells along a side are drawn as one, since there are no pixels for more."""
    return max(1, round(1 / _cell_pixels(ax, to_pixels).min()))


def _with_colours_bled(picture: Array) -> Array:
    """Clear pixels take a solid neighbour's colour. Older matplotlib smooths theirs in, which would fade thin walls."""
    padded, bled = np.pad(picture, [(1, 1), (1, 1), (0, 0)]), picture.copy()
    for beside in (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]):
        takes = (picture[..., 3] == 0) & (beside[..., 3] > 0)
        bled[takes, :3] = beside[takes, :3]
    return bled


def _show(ax: Axes, picture: Array, factor: int, zorder: float, transform: Transform, **style: Any) -> Any:
    # Smoothing would blur cells that span several pixels; without it, thin walls on a large map drop out.
    interpolation = "nearest" if _cell_pixels(ax, transform).min() >= 2 else "hanning"
    bottom, right = np.multiply(picture.shape[:2], factor) - 0.5
    style |= {
        "extent": (-0.5, right, bottom, -0.5),
        "origin": "upper",
        "aspect": ax.get_aspect(),
        "transform": transform,
    }
    return ax.imshow(picture, zorder=zorder, interpolation=interpolation, **style)


def draw_marks(ax: Axes, marks: Iterable[glyphs.Mark], zorder: float = MARKS) -> None:
    shapes = [(mark.polygon + cell[::-1], rgb(mark.colour)) for mark in marks for cell in mark.cells]
    if shapes:
        polygons, colours = zip(*shapes, strict=True)
        collection = PolyCollection(
            polygons, facecolors=colours, linewidths=0, zorder=zorder, clip_on=False, transform=cells(ax)
        )
        collection.set_in_layout(False)
        ax.add_collection(collection, autolim=False)


def draw_heat(ax: Axes, grid: Array, shown: Array, norm: Normalize) -> None:
    factor = _cells_a_pixel(ax, cells(ax))
    grid, no_route = np.where(shown, grid, np.nan), grid == -np.inf
    if factor > 1:  # any open cell may stand for its block
        padded = np.pad(grid, [(0, -side % factor) for side in grid.shape], "edge")
        grid = reduce(np.fmax, (padded[down::factor, right::factor] for down, right in np.ndindex(factor, factor)))
    _show(ax, np.ma.masked_invalid(grid), factor, HEAT, cells(ax), cmap=COLOURS, norm=norm)
    if np.isinf(grid).any():
        grey = np.isinf(grid)[..., None] * np.array([*palette.HOPELESS, 255], np.uint8)
        _show(ax, grey, factor, HEAT, cells(ax)).no_route = no_route
        for key in [artist for artist in ax.artists if "no route" not in getattr(artist, "colours", ["no route"])]:
            key.remove()
            _draw_key(ax, vars(key)["colours"] | {"no route": palette.HOPELESS})


def cells_with_no_route(ax: Axes | None) -> Array | None:
    """The cells that a heat map on these axes shows as worth -inf."""
    return next((image.no_route for image in (ax.images if ax else ()) if hasattr(image, "no_route")), None)


def draw_lines(ax: Axes, lines: Iterable[Array]) -> None:
    """Streamlines, given as positions."""
    style: dict[str, Any] = {"colors": [rgb(palette.STREAM)], "linewidths": 0.6, "alpha": 0.75, "zorder": LINES}
    ax.add_collection(LineCollection([line[:, ::-1] for line in lines], transform=cells(ax), **style), autolim=False)


def draw_colour_bar(ax: Axes, norm: Normalize, values: Array, label: str) -> None:
    below, above = ((np.isfinite(values) & beyond).any() for beyond in (values < norm.vmin, values > norm.vmax))
    width = 0.16 / max(_box_inches(ax)[0], 0.5)
    bar = ax.figure.colorbar(
        ScalarMappable(norm, COLOURS),
        cax=ax.inset_axes((1 + 0.8 * width, 0, width, 1)),
        extend="both" if below and above else "min" if below else "max" if above else "neither",
    )
    bar.set_label(label, size=9)
    bar.ax.tick_params(labelsize=8)


def draw_numbers(ax: Axes, places: Array, values: Array, room: float = 0.66, is_log: bool = False) -> None:
    """Writes each value at its (row, col), if the longest fits in `room` of a cell's width."""
    cell_points = 72 * 0.9 * _cell_pixels(ax, cells(ax))[0] / ax.figure.dpi
    if not len(values) or cell_points * room < _SMALLEST_FONT * 1.5:
        return
    labels = [
        label.replace("inf", "\N{INFINITY}").replace("-", "\N{MINUS SIGN}")
        for label in palette.number_labels(values, is_log)
    ]
    size = min(11, cell_points * room / (0.6 * max(3, *map(len, labels))))
    if size >= _SMALLEST_FONT:
        for (row, col), label in zip(places.tolist(), labels, strict=True):
            text = ax.text(
                col,
                row,
                label,
                size=size,
                ha="center",
                va="center_baseline",
                zorder=NUMBERS,
                gid="number",
                transform=cells(ax),
            )
            text.set_in_layout(False)


def has_numbers(ax: Axes) -> bool:
    return any(text.get_gid() == "number" for text in ax.texts)


def _cell_pixels(ax: Axes, to_pixels: Transform) -> Array:
    """A cell's width and height."""
    ax.apply_aspect()
    origin, *neighbours = to_pixels.transform([[0, 0], [1, 0], [0, 1]])
    return np.linalg.norm(np.subtract(neighbours, origin), axis=1)


def _box_inches(ax: Axes) -> Array:
    ax.apply_aspect()
    return np.array(ax.bbox.size) / ax.figure.dpi
