"""Values and policies, iteration by iteration."""

import html
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.animation import HTMLWriter, PillowWriter
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ..base.arrays import Array
from ..base.files import replacing
from ..drawing import palette
from ..mixins.coordinates import Layer
from . import canvas, heat
from .envs import layer_map_of
from .look import read_look
from .numbers import Room, draw_numbers
from .plots import per_cell, plot_policy

MAX_FRAMES = 60
# Matplotlib's player takes its icons from a web font. These stand in, so that the page needs no network.
_ICONS = {
    "minus": "&minus;",
    "fast-backward": "|&lt;",
    "step-backward": "&lt;",
    "play fa-flip-horizontal": "&#9668;",
    "pause": "| |",
    "play": "&#9658;",
    "step-forward": "&gt;",
    "fast-forward": "&gt;|",
    "plus": "+",
}


def animate(
    env: Any,
    values: Any,
    policies: Any = None,
    *,
    titles: str | Sequence[str] = "iteration",
    layer: Layer = None,
    numbers: bool | str | None = None,
    cmap: Any = None,
    colorbar: bool | str = True,
) -> Animation:
    """Animates values, and optionally policies, such as those of a history.

    Of more than 60 iterations it shows each of the first 20, and then ever fewer up to the last.

    Args:
        env: A GridWorld, or Gymnasium's FrozenLake or CliffWalking.
        values: (K, S): a row for each iteration.
        policies: K policies, in any form that `plot_policy` takes.
        titles: A word to number, or a title for each iteration.
        layer: In a world with layers, the one to draw.
        numbers: True, False, or a format such as ".1f". By default the cells have numbers while those fit.
        cmap: A matplotlib colour map, or its name.
        colorbar: False for none, or its label.

    Returns:
        An `Animation`, which plays in a notebook and has `save`.

    Examples:
        >>> import gymnasium as gym, planners
        >>> from gridworld_env import animate
        >>> env = gym.make("GridWorld-v0", layout=["S.G"])
        >>> history = planners.value_iteration(env, history=True).history
        >>> animate(env, history.values, history.policies, titles="sweep").save("sweeps.gif")
    """
    return Animation(env, values, policies, titles, layer, numbers=numbers, cmap=cmap, colorbar=colorbar)


def shown_iterations(count: int) -> list[int]:
    """The iterations that get a frame: all, or else the first few, where most happens, and then ever fewer."""
    if count <= MAX_FRAMES:
        return list(range(count))
    n_early = MAX_FRAMES // 3
    later = np.geomspace(n_early, count - 1, MAX_FRAMES - n_early).round().astype(int)
    return sorted({*range(n_early), *later.tolist()})


class _Frame(NamedTuple):
    title: str
    values: Array  # (rows, columns)
    policy: Any  # as the user gave it, or None


class Animation:
    """What `animate` returns. It plays in a notebook.

    Examples:
        >>> import gymnasium as gym
        >>> from gridworld_env import animate
        >>> animation = animate(gym.make("GridWorld-v0", layout=["SG"]), [[0, 0], [100, 0]])
        >>> "data:image/png" in animation._repr_html_()
        True
    """

    def __init__(
        self,
        env: Any,
        values: Any,
        policies: Any,
        titles: str | Sequence[str],
        layer: Layer,
        *,
        numbers: bool | str | None = None,
        cmap: Any = None,
        colorbar: bool | str = True,
    ) -> None:
        self._look = read_look(numbers, cmap, colorbar, "value")
        self._has_own_label = isinstance(colorbar, str)
        self._env = env
        self._layer_map = layer_map_of(env, layer)
        if not hasattr(values, "__len__"):
            raise ValueError("values must be an array with a row for each iteration, such as solution.history.values")
        count = len(values)
        if isinstance(titles, str):
            titles = [f"{titles} {k}" for k in range(count)]
        if policies is None:
            policies = [None] * count
        if count == 0 or len(titles) != count or len(policies) != count:
            raise ValueError("values must hold at least one iteration, and policies and titles one for each")
        self._frames = [
            _Frame(titles[k], per_cell(self._layer_map, values[k], f"values[{k}]"), policies[k])
            for k in shown_iterations(count)
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a GIF, or a self-contained page with a slider. A failure leaves an existing file whole.

        Args:
            path: It must end in .gif or .html.

        Examples:
            >>> import gymnasium as gym
            >>> from gridworld_env import animate
            >>> animation = animate(gym.make("GridWorld-v0", layout=["SG"]), [[0, 0], [100, 0]])
            >>> animation.save("sweeps.html")
        """
        target = Path(path)
        if target.suffix.lower() not in (".gif", ".html", ".htm"):
            raise ValueError(f"{path} must end in .gif or .html")
        with replacing(target) as scratch:
            if target.suffix.lower() == ".gif":
                self._record(PillowWriter(self._fps()), scratch)
            else:
                head = f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{html.escape(target.stem)}</title>\n'
                scratch.write_text(head + self._repr_html_(), encoding="utf-8")

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "player.html")
            self._record(HTMLWriter(self._fps(), embed_frames=True, default_mode="once", embed_limit=1000), page)
            player = re.sub(r"<link\b[^>]*>", "", page.read_text())
        return re.sub(r'<i class="fa fa-([^"]+)">\s*</i>', lambda icon: _ICONS.get(icon[1], icon[1]), player)

    def _fps(self) -> int:
        return max(2, len(self._frames) // 8)

    def _record(self, writer: Any, path: Path) -> None:
        layer_map = self._layer_map
        shown = palette.acting_cells(layer_map)
        figure = Figure(canvas.panel_size(layer_map), layout="compressed")
        ax = canvas.map_axes(layer_map, figure.subplots())

        # All frames share one scale, for which a sample of a large map's cells is enough.
        stride = 1 + shown.size // 10**5
        sample = np.concatenate([frame.values[shown][::stride] for frame in self._frames])
        norm = Normalize(*palette.value_range(sample))
        look = self._look
        if not self._has_own_label:
            look = heat.as_cost_to_go(look, layer_map.world, sample, layer_map.world.gamma)
        heat.draw_colour_bar(ax, norm, sample, look)

        lasting = set(ax.get_children())
        with writer.saving(figure, path, dpi=90):
            for frame in self._frames:
                ax.set_title(frame.title, parse_math=False)
                heat.draw_heat(ax, frame.values, shown, norm, look)
                draw_numbers(Room(ax, canvas.cells(ax)), np.argwhere(shown), frame.values[shown], norm, look)
                if frame.policy is not None:
                    plot_policy(self._env, frame.policy, ax, layer=layer_map.layer)
                writer.grab_frame()
                figure.set_layout_engine("none")  # later frames must not shift
                for artist in set(ax.get_children()) - lasting:
                    artist.remove()
