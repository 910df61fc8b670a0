"""The window of `render_mode="human"`."""

from matplotlib import pyplot

from ..base.arrays import Array

_DPI = 100


class Window:
    def __init__(self, frame: Array, fps: float) -> None:
        self._pause = 1 / fps
        height, width, _ = frame.shape
        title = f"GridWorld {len(pyplot.get_fignums()) + 1}"
        self._figure = pyplot.figure(title, figsize=(width / _DPI, height / _DPI), dpi=_DPI)
        self.on_screen = self._figure.canvas.required_interactive_framework is not None
        ax = self._figure.add_axes((0, 0, 1, 1))
        ax.set_axis_off()
        self._image = ax.imshow(frame)
        if self.on_screen:
            self._figure.show()
        else:
            self.close()

    def show(self, frame: Array) -> None:
        if pyplot.fignum_exists(self._figure.number):  # closing the window lets the program run on
            self._image.set_data(frame)
            self._figure.canvas.draw_idle()
            self._figure.canvas.start_event_loop(self._pause)

    def close(self) -> None:
        pyplot.close(self._figure)
