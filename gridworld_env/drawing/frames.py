"""`rgb_array` frames: the agent, drawn with numpy over a cached background."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..base.arrays import Array
from ..world.layer_map import LayerMap
from ..world.table import LazyTable
from . import costs, glyphs, palette
from .amounts import amounts_in_pictures
from .arrows import policy_marks
from .paths import path_of

_LARGEST_CELL = 64
_USUAL_SIDE = 800
_LARGEST_SIDE = 1024
_SMALLEST_SIDE = 16
_SMALLEST_AGENT = 20
_SMALLEST_CELL_WITH_NUMBERS = 40
_SMALLEST_CELL_WITH_AMOUNTS = 16
_SMALLEST_CELL_WITH_LINES = 8
_STRIPE_PERIOD = 10
_OVERSAMPLING = 4


class Overlay(NamedTuple):
    """What is drawn beneath the agent."""

    values: Array | None = None  # (S,)
    policy: Array | None = None  # (S,) or (S, A)


class Painter:
    """Draws the frames of one layer. Sizes are in pixels."""

    def __init__(self, layer_map: LayerMap, table: LazyTable, overlay: Overlay) -> None:
        self._layer_map = layer_map
        longest = max(layer_map.shape)
        self._cell = min(_LARGEST_CELL, max(1, _USUAL_SIDE // longest), _LARGEST_SIDE / longest)
        self._size = (np.array(layer_map.shape) * self._cell).round().astype(int).clip(min=_SMALLEST_SIDE)
        self._has_numbers = overlay.values is not None and self._cell >= _SMALLEST_CELL_WITH_NUMBERS
        self._background = self._draw_background(table, overlay)

        shape = glyphs.DISC if layer_map.facing is None else glyphs.turned(glyphs.POINTED_AGENT, layer_map.facing)
        body = max(self._cell, _SMALLEST_AGENT) * shape
        self._agent = [(_coverage(body * 1.15), palette.PAPER), (_coverage(body), palette.AGENT)]

        # The background with as much of a trail as has been drawn.
        self._canvas = self._background
        self._trail: list[int] = []
        self._steps_drawn = 0

    def frame(self, cell: int | None, trail: list[int] | None) -> Array:
        """A new picture with the agent in this cell, if any, and a trail through those states."""
        beneath = self._background if trail is None else self._with_trail(trail)
        picture = beneath.copy()
        if cell is not None:
            position = np.array(divmod(cell, self._layer_map.shape[1]))
            for coverage, colour in self._agent:
                _blend(picture, self._pixels(position), coverage, colour)
        return picture

    def _pixels(self, positions: Array) -> Array:
        """The (y, x) of the centre of each (row, col)."""
        return ((positions + 0.5) * self._size / self._layer_map.shape).astype(int)

    def _draw_background(self, table: LazyTable, overlay: Overlay) -> Array:
        layer_map = self._layer_map
        values = None if overlay.values is None else layer_map.grid(overlay.values)
        image = self._draw_cells(values)
        self._draw_costs(image)
        arrows: list[glyphs.Mark] = []
        if overlay.policy is not None:
            no_route = None if values is None else values == -np.inf
            arrows, lines = policy_marks(layer_map, table, overlay.policy, self._has_numbers, no_route)
            self._draw_lines(image, lines)
        if values is not None and self._has_numbers:
            self._draw_numbers(image, values)

        picture = np.array(image)
        if self._cell >= _SMALLEST_CELL_WITH_LINES:
            self._darken_edges(picture)
        self._draw_marks(picture, [*arrows, *glyphs.marks(layer_map)])
        return self._with_amounts(picture)

    def _draw_cells(self, values: Array | None) -> Image.Image:
        colours = palette.cell_colours(self._layer_map)
        is_acting = palette.acting_cells(self._layer_map)
        if values is not None:
            colours[is_acting] = _heat(values[is_acting])
        height, width = self._size.tolist()
        image = Image.fromarray(colours).resize((width, height), Image.Resampling.NEAREST)
        if self._cell < 1:  # thin walls would drop out
            cells_a_pixel = int(np.ceil(1 / self._cell))
            walls = Image.fromarray(palette.shrunk(colours, ~is_acting, cells_a_pixel))
            walls = walls.resize((width, height), Image.Resampling.NEAREST)
            image.paste(walls, mask=walls)
        return image

    def _draw_costs(self, image: Image.Image) -> None:
        span = costs.cost_range(self._layer_map)
        if span is None:
            return
        whole_map = np.array([(0, 0), np.subtract(self._layer_map.shape, 1)])
        ink = costs.stripes(self._layer_map, span, whole_map, (image.height, image.width), _STRIPE_PERIOD)
        image.paste(palette.COSTLY, mask=Image.fromarray((255 * ink).astype(np.uint8)))

    def _with_amounts(self, picture: Array) -> Array:
        """Writes what the exits pay, in the cells that show no value."""
        layer_map = self._layer_map
        amounts = amounts_in_pictures(layer_map.tileset)
        if not amounts or self._cell < _SMALLEST_CELL_WITH_AMOUNTS:
            return picture
        image = Image.fromarray(picture)
        pen = ImageDraw.Draw(image)
        for letter, amount in amounts.items():
            is_solid = palette.is_solid(layer_map.tileset.tiles[letter])
            if self._has_numbers and not is_solid:
                continue
            size = max(9, self._cell / 3) * min(1, 4 / len(amount))
            font = ImageFont.load_default(size)
            lowered = 0.3 if is_solid else 0.08  # beneath the mark, which is in the middle or in a corner
            cells = np.argwhere(layer_map.cells == layer_map.tileset.codes[letter])
            for y, x in self._pixels(cells + np.array([lowered, 0])):
                pen.text((x, y), amount, palette.INK, font, anchor="mm", stroke_width=1, stroke_fill=palette.PAPER)
        return np.array(image)

    def _draw_lines(self, image: Image.Image, lines: list[Array]) -> None:
        pen = ImageDraw.Draw(image)
        for line in lines:
            xy = self._pixels(line)[:, ::-1]
            pen.line(xy.ravel().tolist(), palette.STREAM)

    def _draw_numbers(self, image: Image.Image, values: Array) -> None:
        is_acting = palette.acting_cells(self._layer_map)
        pen = ImageDraw.Draw(image)
        font = ImageFont.load_default(self._cell / 4.5)
        centres = self._pixels(np.argwhere(is_acting))
        for (y, x), label in zip(centres, palette.number_labels(values[is_acting]), strict=True):
            pen.text((x, y), label, palette.INK, font, anchor="mm")

    def _darken_edges(self, picture: Array) -> None:
        """Draws the lines between the cells."""
        cell = int(self._cell)
        for edges in (picture[::cell], picture[:, ::cell]):
            edges -= edges // 8

    def _draw_marks(self, picture: Array, marks: list[glyphs.Mark]) -> None:
        inset = 0
        if not glyphs.is_detailed(self._layer_map):  # a landmark at the edge must stay in view
            inset = min(self._size.min() // 2, self._size.max() // 80)
        for mark in marks:
            coverage = _coverage(mark.polygon * self._cell)
            for centre in self._pixels(mark.cells).clip(inset, self._size - inset):
                _blend(picture, centre, coverage, mark.colour)

    def _with_trail(self, trail: list[int]) -> Array:
        """The background under the trail, to which only the steps since the last frame are added."""
        if trail is not self._trail:  # each episode has a list of its own
            self._canvas = self._background.copy()
            self._trail = trail
            self._steps_drawn = 0
        path = path_of(self._layer_map, np.array(trail[self._steps_drawn :]))
        self._steps_drawn = len(trail) - 1
        if len(path.points) > 1:
            shift = int(glyphs.PATH_SHIFT * self._cell) if self._has_numbers else 0
            for stretch in np.split(self._pixels(path.points) + shift, np.flatnonzero(path.is_jump) + 1):
                self._draw_stretch(stretch)
        return self._canvas

    def _draw_stretch(self, corners: Array) -> None:
        """Runs a square brush along straight lines through (n, 2) pixels."""
        lengths = abs(np.diff(corners, axis=0)).max(axis=1)
        at_corner = np.append(0, lengths.cumsum())
        along = np.arange(at_corner[-1] + 1)
        y = np.interp(along, at_corner, corners[:, 0]).round().astype(int)
        x = np.interp(along, at_corner, corners[:, 1]).round().astype(int)
        thickness = max(2, int(self._cell) // 14)
        brush = np.arange(thickness) - thickness // 2
        rows = (y[:, None, None] + brush[:, None]).clip(0, self._size[0] - 1)
        cols = (x[:, None, None] + brush).clip(0, self._size[1] - 1)
        self._canvas[rows, cols] = palette.TRAIL


def _heat(values: Array) -> Array:
    """(n, 3): the colour of each value."""
    stops = np.linspace(*palette.value_range(values), len(palette.HEAT))
    colours = np.column_stack([np.interp(values, stops, channel) for channel in np.transpose(palette.HEAT)])
    colours[np.isinf(values)] = palette.HOPELESS
    colours[np.isnan(values)] = palette.KINDS["floor"]
    return colours


def _coverage(polygon: Array) -> Array:
    """How much of each pixel, in a square about the origin, the polygon covers."""
    half = int(abs(polygon).max()) + 1
    side = 2 * half * _OVERSAMPLING
    image = Image.new("L", (side, side))
    corners = (polygon + half) * _OVERSAMPLING
    ImageDraw.Draw(image).polygon(corners.ravel().tolist(), fill=255)
    return np.asarray(image.reduce(_OVERSAMPLING), np.float32)[..., None] / 255


def _blend(picture: Array, centre: Array, coverage: Array, colour: palette.Colour) -> None:
    """Paints a colour through a square of `coverage`, which may reach past the picture's edge."""
    top, left = (centre - len(coverage) // 2).tolist()
    patch = picture[max(top, 0) : top + len(coverage), max(left, 0) : left + len(coverage)]
    coverage = coverage[max(-top, 0) :, max(-left, 0) :]
    coverage = coverage[: patch.shape[0], : patch.shape[1]]
    patch[:] = patch + coverage * (np.array(colour, np.float32) - patch)
