"""The map beneath every plot, and how pictures, marks and lines are placed on it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, Transform

from ..base.arrays import Array
from ..drawing import costs, glyphs, palette
from ..drawing.palette import rgb
from ..world.layer_map import LayerMap
from . import fonts
from .legends import draw_key

FLOOR, HEAT, SOLID, LINES, PATH, MARKS, NUMBERS = np.linspace(0, 1.4, 7).tolist()
"""Drawing order, all below the axes' own ticks and frame."""
_MAP_ID = "map"
_STRIPES_DPI = 150
_STRIPES_AN_INCH = 11
_THINNEST = 30  # a map that is more times as long as it is wide gets stretched


def panel_size(layer_map: LayerMap) -> tuple[float, float]:
    """The width and height in inches for a map with its ticks, colour bar and key."""
    rows, cols = np.ptp(layer_map.known_box, axis=0) + 1
    cell = min(1.0, 8.5 / cols, 6.5 / rows)
    width = max(cols * cell, 1.5) + 2.0 * fonts.scale()
    height = max(rows * cell, 0.8) + 0.8 * fonts.scale()
    if _key(layer_map, costs.cost_range(layer_map)):
        height += 0.4 * fonts.scale()
    return width, height


def map_axes(layer_map: LayerMap, ax: Axes | None) -> Axes:
    """Axes that show the map, which is drawn once however many plots share them. A ROS map's are in metres."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=panel_size(layer_map), layout="compressed")
    if any(image.get_gid() == _MAP_ID for image in ax.images):
        return ax

    to_data = _span_cells(ax, layer_map) if layer_map.world.frame.placement is None else _span_metres(ax, layer_map)
    _style_axes(ax, layer_map)
    _draw_cells(ax, layer_map, to_data + ax.transData)
    if glyphs.is_detailed(layer_map):
        _draw_cell_edges(ax, layer_map.shape)
    draw_marks(ax, glyphs.marks(layer_map), MARKS + 0.1)
    span = costs.cost_range(layer_map)
    if span is not None:
        _draw_costs(ax, layer_map, span)
    key = _key(layer_map, span)
    if key:
        draw_key(ax, key)
    return ax


def cells(ax: Axes) -> Transform:
    """What places (col, row) on axes that show a map."""
    return next(image for image in ax.images if image.get_gid() == _MAP_ID).get_transform()


def cell_pixels(ax: Axes, to_pixels: Transform) -> Array:
    """A cell's width and height."""
    ax.apply_aspect()
    return cell_size(to_pixels)


def cell_size(to_pixels: Transform) -> Array:
    """`cell_pixels`, on axes that have their aspect already."""
    origin, *neighbours = to_pixels.transform([[0, 0], [1, 0], [0, 1]])
    return np.linalg.norm(np.subtract(neighbours, origin), axis=1)


def cells_a_pixel(ax: Axes, to_pixels: Transform) -> int:
    """How many cells along a side are drawn as one, since there are no pixels for more."""
    return max(1, round(1 / cell_pixels(ax, to_pixels).min()))


def show(ax: Axes, picture: Array, factor: int, zorder: float, to_pixels: Transform, **style: Any) -> AxesImage:
    """Lays a picture over the map. Each of its pixels stands for `factor` cells along a side."""
    # Smoothing would blur cells that span several pixels; without it, thin walls on a large map drop out.
    interpolation = "nearest" if cell_pixels(ax, to_pixels).min() >= 2 else "hanning"
    bottom, right = np.multiply(picture.shape[:2], factor) - 0.5
    return ax.imshow(
        picture,
        extent=(-0.5, right, bottom, -0.5),
        origin="upper",
        aspect=ax.get_aspect(),
        transform=to_pixels,
        zorder=zorder,
        interpolation=interpolation,
        **style,
    )


def draw_marks(ax: Axes, marks: Iterable[glyphs.Mark], zorder: float = MARKS, on_dark: bool = False) -> None:
    polygons = []
    colours = []
    for mark in marks:
        for position in mark.cells:
            polygons.append(mark.polygon + position[::-1])
            colours.append(rgb(mark.colour))
    if not polygons:
        return
    collection = PolyCollection(
        polygons, facecolors=colours, linewidths=0, zorder=zorder, clip_on=False, transform=cells(ax)
    )
    collection.set_in_layout(False)
    if on_dark:
        collection.set_path_effects([withStroke(linewidth=1.5, foreground="white")])
    ax.add_collection(collection, autolim=False)


def draw_lines(ax: Axes, lines: Iterable[Array], on_dark: bool = False) -> None:
    """Draws streamlines, which are given as positions."""
    xy = [line[:, ::-1] for line in lines]
    collection = LineCollection(
        xy, colors=[rgb(palette.STREAM)], linewidths=0.6, alpha=0.75, zorder=LINES, transform=cells(ax)
    )
    if on_dark:
        collection.set_path_effects([withStroke(linewidth=1.5, foreground="white")])
    ax.add_collection(collection, autolim=False)


def _span_cells(ax: Axes, layer_map: LayerMap) -> Affine2D:
    """Makes the axes count the map's own cells, and returns what takes a (col, row) there."""
    rows, cols = layer_map.shape
    scale = layer_map.world.frame.scale
    ax.set(xlim=(-0.5, cols * scale - 0.5), ylim=(rows * scale - 0.5, -0.5))
    return Affine2D().translate(0.5, 0.5).scale(scale).translate(-0.5, -0.5)


def _span_metres(ax: Axes, layer_map: LayerMap) -> Affine2D:
    """Makes the axes count metres, and returns what takes a (col, row) there."""
    frame = layer_map.world.frame
    top, left = layer_map.known_box[0] - 0.5
    bottom, right = layer_map.known_box[1] + 0.5
    x, y = frame.to_metres([[top, left], [top, right], [bottom, left], [bottom, right]]).T
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()), xlabel="x (m)", ylabel="y (m)")
    origin, next_row, next_col = frame.to_metres([[0, 0], [1, 0], [0, 1]])
    return Affine2D.from_values(*(next_col - origin), *(next_row - origin), *origin)


def _style_axes(ax: Axes, layer_map: LayerMap) -> None:
    rows, cols = layer_map.shape
    taller = max(1, cols / rows / _THINNEST)
    wider = max(1, rows / cols / _THINNEST)
    ax.set_aspect(taller / wider)
    counts_cells = layer_map.world.frame.placement is None
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=counts_cells, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.tick_params(length=0, labelsize=fonts.small(), colors="0.35")


def _draw_cells(ax: Axes, layer_map: LayerMap, to_pixels: Transform) -> None:
    """The solid cells lie above any heat map, and the floor beneath it."""
    colours = palette.cell_colours(layer_map)
    factor = cells_a_pixel(ax, to_pixels)
    solid = palette.shrunk(colours, layer_map.where(palette.is_solid), factor)
    show(ax, _with_colours_bled(solid), factor, SOLID, to_pixels).set_gid(_MAP_ID)

    bottom, right = np.subtract(layer_map.shape, 0.5)
    x = [-0.5, right, right, -0.5]
    y = [-0.5, -0.5, bottom, bottom]
    ax.fill(x, y, color=rgb(palette.KINDS["floor"]), zorder=FLOOR, transform=cells(ax))

    is_exit = layer_map.where(lambda tile: tile.exit_reward is not None)
    is_coloured_floor = is_exit | palette.cells_of_kind(layer_map, "bonus", "penalty", "other", "open door")
    if is_coloured_floor.any():
        show(ax, colours[::factor, ::factor], factor, FLOOR + 0.1, cells(ax))


def _draw_cell_edges(ax: Axes, shape: tuple[int, int]) -> None:
    rows, cols = shape
    across = [[(-0.5, row - 0.5), (cols - 0.5, row - 0.5)] for row in range(1, rows)]
    upright = [[(col - 0.5, -0.5), (col - 0.5, rows - 0.5)] for col in range(1, cols)]
    edges = LineCollection(
        across + upright, colors="black", alpha=0.2, linewidths=0.5, zorder=LINES, transform=cells(ax)
    )
    ax.add_collection(edges)


def _draw_costs(ax: Axes, layer_map: LayerMap, span: costs.CostRange) -> None:
    """The stripes lie above any heat map, and beneath the solid cells."""
    box = layer_map.known_box
    inches = (np.ptp(box, axis=0) + 1) * cell_pixels(ax, cells(ax))[::-1] / ax.figure.dpi
    height, width = np.ceil(inches * _STRIPES_DPI).astype(int).tolist()
    ink = costs.stripes(layer_map, span, box, (height, width), _STRIPES_DPI / _STRIPES_AN_INCH)
    picture = np.empty((height, width, 4), np.uint8)
    picture[..., :3] = palette.COSTLY
    picture[..., 3] = 255 * ink
    top, left = box[0] - 0.5
    bottom, right = box[1] + 0.5
    ax.imshow(
        picture,
        extent=(left, right, bottom, top),
        origin="upper",
        aspect=ax.get_aspect(),
        transform=cells(ax),
        zorder=(HEAT + SOLID) / 2,
        interpolation="hanning",
    )


def _key(layer_map: LayerMap, span: costs.CostRange | None) -> dict[str, palette.Colour]:
    """The name and the colour of each shade that the map has, beside a plain wall, and of its costs."""
    key = {}
    shading = layer_map.board.map.shading
    if shading is not None:
        key = {name: colour for shade, (name, colour) in palette.SHADES.items() if shade in shading}
    if key:
        key = {"wall": palette.KINDS["wall"]} | key
    if span is not None:
        key[f"dearer steps, up to {span.most:.3g}"] = palette.COSTLY
    return key


def _with_colours_bled(picture: Array) -> Array:
    """Clear pixels take a solid neighbour's colour. Older matplotlib smooths theirs in, which would fade thin walls."""
    padded = np.pad(picture, [(1, 1), (1, 1), (0, 0)])
    bled = picture.copy()
    for beside in (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]):
        takes = (picture[..., 3] == 0) & (beside[..., 3] > 0)
        bled[takes, :3] = beside[takes, :3]
    return bled
