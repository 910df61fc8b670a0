"""`rgb_array` frames: the agent, drawn with numpy over a cached background."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..base.arrays import Array
from ..world.layer_map import LayerMap
from ..world.table import LazyTable
from . import glyphs, palette
from .arrows import policy_marks
from .paths import path_of

_LARGEST_CELL = 64
_USUAL_SIDE, MAX_SIDE, _SMALLEST_SIDE = 800, 1024, 16
_OVERSAMPLING = 4


class Painter:
    def __init__(
        self, layer_map: LayerMap, table: LazyTable, values: Array | None = None, policy: Array | None = None
    ) -> None:
        self._table = table
        self._shape = layer_map.shape
        longest = max(layer_map.shape)
        self._cell = min(_LARGEST_CELL, max(1, _USUAL_SIDE // longest), MAX_SIDE / longest)
        self._size = np.maximum((np.array(layer_map.shape) * self._cell).round().astype(int), _SMALLEST_SIDE)
        self._has_numbers = values is not None and self._cell >= 40
        self._background = self._draw_background(layer_map, values, policy)
        body = max(self._cell, 20) * (
            glyphs.DISC if layer_map.facing is None else glyphs.turned(glyphs.POINTED_AGENT, layer_map.facing)
        )
        self._agent = [(_coverage(body * 1.15), palette.PAPER), (_coverage(body), palette.AGENT)]
        self._layer_map = layer_map
        self._canvas, self._trail, self._drawn = self._background, list[int](), 0

    def frame(self, cell: int | None, trail: list[int] | None) -> Array:
        picture = (self._background if trail is None else self._with_trail(trail)).copy()
        if cell is not None:
            centre = self._pixels(np.array(divmod(cell, self._shape[1])))
            for coverage, colour in self._agent:
                _blend(picture, centre, coverage, colour)
        return picture

    def _pixels(self, positions: Array) -> Array:
        return ((positions + 0.5) * self._size / self._shape).astype(int)

    def _draw_background(self, layer_map: LayerMap, values: Array | None, policy: Array | None) -> Array:
        colours, is_solid = palette.cell_colours(layer_map), layer_map.where(palette.is_solid)
        values, shown = None if values is None else layer_map.grid(values), ~is_solid
        if values is not None:
            colours[shown] = _heat(values[shown])
        size = int(self._size[1]), int(self._size[0])
        image = Image.fromarray(colours).resize(size, Image.Resampling.NEAREST)
        if self._cell < 1:
            walls = Image.fromarray(palette.shrunk(layer_map, colours, is_solid, int(np.ceil(1 / self._cell))))
            image.paste(walls := walls.resize(size, Image.Resampling.NEAREST), mask=walls)
        no_route = None if values is None else values == -np.inf
        arrows, lines = (
            ([], []) if policy is None else policy_marks(layer_map, self._table, policy, self._has_numbers, no_route)
        )
        for line in lines:
            ImageDraw.Draw(image).line(self._pixels(line)[:, ::-1].ravel().tolist(), palette.STREAM)
        if values is not None and self._has_numbers:
            pen, font = ImageDraw.Draw(image), ImageFont.load_default(self._cell / 4.5)
            for (y, x), label in zip(
                self._pixels(np.argwhere(shown)), palette.number_labels(values[shown]), strict=True
            ):
                pen.text((x, y), label, palette.INK, font, anchor="mm")

        picture = np.array(image)
        if self._cell >= 8:
            for rules in (picture[:: int(self._cell)], picture[:, :: int(self._cell)]):
                rules -= rules // 8
        for cells, polygon, colour in [*arrows, *glyphs.marks(layer_map)]:
            coverage = _coverage(polygon * self._cell)
            inset = 0 if max(self._shape) <= glyphs.DETAILED_SIDE else min(self._size.min() // 2, max(self._size) // 80)
            for centre in self._pixels(cells).clip(inset, self._size - inset):  # keeps landmarks in view
                _blend(picture, centre, coverage, colour)
        return picture

    def _with_trail(self, trail: list[int]) -> Array:
        """The background under the trail, to which only the steps since the last frame are added."""
        if trail is not self._trail:
            self._canvas, self._trail, self._drawn = self._background.copy(), trail, 0
        states, self._drawn = np.array(trail[self._drawn :]), len(trail) - 1
        path = path_of(self._layer_map, states)
        shift = int(glyphs.PATH_SHIFT * self._cell) * self._has_numbers
        for points in (
            np.split(self._pixels(path.points) + shift, np.flatnonzero(path.is_jump) + 1)
            if len(path.points) > 1
            else ()
        ):
            along = np.append(0, abs(np.diff(points, axis=0)).max(axis=1).cumsum())
            y, x = (np.interp(np.arange(along[-1] + 1), along, axis).round().astype(int) for axis in points.T)
            brush = np.arange(max(2, self._cell // 14), dtype=int)
            brush -= len(brush) // 2
            rows, cols = y[:, None, None] + brush[:, None], x[:, None, None] + brush
            self._canvas[rows.clip(0, self._size[0] - 1), cols.clip(0, self._size[1] - 1)] = palette.TRAIL
        return self._canvas


def _heat(values: Array) -> Array:
    stops = np.linspace(*palette.value_range(values), len(palette.HEAT))
    colours = np.column_stack([np.interp(values, stops, channel) for channel in np.transpose(palette.HEAT)])
    colours[np.isinf(values)], colours[np.isnan(values)] = palette.HOPELESS, palette.KINDS["floor"]
    return colours


def _coverage(polygon: Array) -> Array:
    """How much of each pixel, in a square about the origin, the polygon covers."""
    half = int(abs(polygon).max()) + 1
    image = Image.new("L", (2 * half * _OVERSAMPLING,) * 2)
    ImageDraw.Draw(image).polygon(((polygon + half) * _OVERSAMPLING).ravel().tolist(), fill=255)
    return np.asarray(image.reduce(_OVERSAMPLING), np.float32)[..., None] / 255


def _blend(picture: Array, centre: Array, coverage: Array, colour: palette.Colour) -> None:
    top, left = (centre - len(coverage) // 2).tolist()
    patch = picture[max(top, 0) : top + len(coverage), max(left, 0) : left + len(coverage)]
    coverage = coverage[max(-top, 0) :, max(-left, 0) :][: patch.shape[0], : patch.shape[1]]
    patch[:] = patch + coverage * (np.array(colour, np.float32) - patch)
