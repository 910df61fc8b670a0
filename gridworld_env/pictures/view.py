"""An env's three ways to render, and what they keep between frames."""

from typing import TYPE_CHECKING, Any

from ..arrays import Array
from ..world import World
from .frames import Painter

if TYPE_CHECKING:
    from .window import Window


class View:
    def __init__(self, world: World) -> None:
        self._world = world
        self._overlay: tuple[Array | None, ...] = ()
        self._painter: Painter | None = None
        self._window: Window | None = None

    def set_overlay(self, values: Array | None, policy: Array | None) -> None:
        if values is not None and values.ndim != 2:
            raise ValueError("values must have one number for each state")
        self._painter = Painter(self._world, values, policy)
        self._overlay = tuple(None if array is None else array.copy() for array in (values, policy))

    def render(self, mode: str, state: int, trail: list[int] | None, fps: float) -> Any:
        if mode == "ansi":
            return self._text(state)
        self._painter = self._painter or Painter(self._world, *self._overlay)
        frame = self._painter.frame(state, trail)
        if mode == "rgb_array":
            return frame
        from .window import Window

        self._window = self._window or Window(frame, fps)
        if self._window.on_screen:
            self._window.show(frame)
        else:
            print(self._text(state))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None, "_painter": None}

    def _text(self, state: int) -> str:
        cells = self._world.cells.copy()
        cells.reshape(-1)[state : state + 1] = ord("@")
        text = "".join(row.tobytes().decode("latin-1") + "\n" for row in cells)
        return text.translate([letter[0] for letter in self._world.letters])
