"""An env's three ways to render, and what they keep between frames."""

from typing import TYPE_CHECKING, Any

from ..base.arrays import Array
from ..world.layer_map import LayerMap
from ..world.table import LazyTable
from ..world.world import World
from .amounts import cell_texts
from .frames import Overlay, Painter

if TYPE_CHECKING:
    from .window import Window

_MOST_PAINTERS = 8
_POINTERS = {(0, 1): ">", (1, 0): "v", (0, -1): "<", (-1, 0): "^", None: "@"}


class Renderer:
    def __init__(self, world: World, table: LazyTable) -> None:
        self._world = world
        self._table = table
        self._layer = 0  # that of the last frame, which the exit is shown in
        self._overlay = Overlay()
        self._painters: dict[int, Painter] = {}  # by layer, with the one that was used last at the end
        self._window: Window | None = None

    def set_overlay(self, values: Array | None, policy: Array | None, layer: int) -> None:
        """Draws `layer` at once, so that a bad policy is refused here."""
        overlay = Overlay(values, policy)
        self._painters = {layer: self._new_painter(layer, overlay)}
        self._overlay = overlay

    def render(self, mode: str, state: int, trail: list[int] | None, fps: float) -> Any:
        space = self._world.space
        cell = None
        if state != space.exit:
            self._layer, cell = space.layer_and_cell(state)
        if mode == "ansi":
            return self._text(cell)
        frame = self._painter().frame(cell, trail)
        if mode == "rgb_array":
            return frame
        self._show(frame, cell, fps)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None, "_painters": {}}

    def _painter(self) -> Painter:
        """The painter of the present layer. Those of the last few layers are kept."""
        painter = self._painters.pop(self._layer, None)
        if painter is None:
            painter = self._new_painter(self._layer, self._overlay)
        self._painters[self._layer] = painter
        if len(self._painters) > _MOST_PAINTERS:
            oldest = next(iter(self._painters))
            del self._painters[oldest]
        return painter

    def _new_painter(self, layer: int, overlay: Overlay) -> Painter:
        return Painter(LayerMap(self._world, layer), self._table, overlay)

    def _show(self, frame: Array, cell: int | None, fps: float) -> None:
        """Puts the frame in a window, or where there is no screen, prints it as text."""
        from .window import Window

        if self._window is None:
            self._window = Window(frame, fps)
        if self._window.on_screen:
            self._window.show(frame)
        else:
            print(self._text(cell))

    def _text(self, cell: int | None) -> str:
        layer_map = LayerMap(self._world, self._layer)
        texts = cell_texts(layer_map.tileset)
        width = max(map(len, texts))  # the same in every frame, wherever the agent is
        cells = layer_map.cells.copy()
        if cell is not None:
            cells.flat[cell] = ord(_POINTERS[layer_map.facing])
        if width > 1:
            return "".join(" ".join(texts[code].rjust(width) for code in row) + "\n" for row in cells.tolist())
        codes = "".join(row.tobytes().decode("latin-1") + "\n" for row in cells)
        return codes.translate(texts)
