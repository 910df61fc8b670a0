"""An env's three ways to render, and what they keep between frames."""

from typing import TYPE_CHECKING, Any

from ..base.arrays import Array
from ..world.layer_map import LayerMap
from ..world.table import LazyTable
from ..world.world import World
from .frames import Painter

if TYPE_CHECKING:
    from .window import Window

_MOST_PAINTERS = 8
_POINTERS = {(0, 1): ">", (1, 0): "v", (0, -1): "<", (-1, 0): "^", None: "@"}


class View:
    def __init__(self, world: World, table: LazyTable) -> None:
        self._table = table
        self._world, self._layer = world, 0
        self._overlay: tuple[Array | None, ...] = ()
        self._painters: dict[int, Painter] = {}  # of the layers that were drawn last
        self._window: Window | None = None

    def set_overlay(self, values: Array | None, policy: Array | None, layer: int) -> None:
        """Draws `layer` at once, so that a bad policy is refused here."""
        self._painters, self._overlay = {layer: self._new_painter(layer, (values, policy))}, (values, policy)

    def render(self, mode: str, state: int, trail: list[int] | None, fps: float) -> Any:
        space, cell = self._world.space, None
        if state != space.exit:
            self._layer, cell = divmod(state, space.n_cells)
        if mode == "ansi":
            return self._text(cell)
        painter = self._painters.pop(self._layer, None) or self._new_painter(self._layer, self._overlay)
        self._painters = dict(list(self._painters.items())[1 - _MOST_PAINTERS :]) | {self._layer: painter}
        frame = painter.frame(cell, trail)
        if mode == "rgb_array":
            return frame
        from .window import Window

        self._window = self._window or Window(frame, fps)
        if self._window.on_screen:
            self._window.show(frame)
        else:
            print(self._text(cell))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None, "_painters": {}}

    def _new_painter(self, layer: int, overlay: tuple[Array | None, ...]) -> Painter:
        layer_map = LayerMap(self._world, layer)
        return Painter(layer_map, self._table, *overlay)

    def _text(self, cell: int | None) -> str:
        layer_map = LayerMap(self._world, self._layer)
        cells = layer_map.cells.copy()
        if cell is not None:
            cells.flat[cell] = ord(_POINTERS[layer_map.facing])
        text = "".join(row.tobytes().decode("latin-1") + "\n" for row in cells)
        return text.translate([letter[0] for letter in layer_map.tileset.letters])
