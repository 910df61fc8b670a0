"""A played episode, and its animation."""

import base64
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .runtime.arrays import Array
from .runtime.files import replacing

MAX_GIF_FRAMES = 200
MAX_GIF_SIDE = 1024
_GIF_MILLISECONDS = 12_000
_LONGEST_PAUSE = 300  # milliseconds between two frames
_LAST_PAUSE = 1500


@dataclass(frozen=True, eq=False, repr=False)
class Episode:
    """What `rollout` played. In a notebook it shows as its animation.

    Examples:
        >>> import gymnasium as gym, gridworld_env, planners
        >>> env = gym.make("GridWorld-v0", layout=["S.G"], render_mode="rgb_array")
        >>> episode = planners.rollout(env, planners.solve(env))
        >>> episode.states, episode.rewards
        ([0, 1, 2], [-1.0, 100.0])
    """

    states: list[Any]
    """The start, and the state after each step."""
    actions: list[Any]
    """The action of each step."""
    rewards: list[float]
    """What each step paid."""
    terminated: bool
    """Whether the episode came to an ending."""
    truncated: bool
    """Whether a limit on the steps stopped it."""
    frames: list[Array]
    """Empty unless the env renders `rgb_array`. A long episode keeps evenly spaced frames, and the last."""

    @property
    def total_reward(self) -> float:
        """The sum of the rewards, with no discount."""
        return float(sum(self.rewards))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a GIF of at most 200 frames and 1024 pixels a side. A failure leaves an existing file whole.

        Args:
            path: It must end in .gif.

        Examples:
            >>> import gymnasium as gym, gridworld_env, planners
            >>> env = gym.make("GridWorld-v0", layout=["S.G"], render_mode="rgb_array")
            >>> episode = planners.rollout(env, planners.solve(env))
            >>> episode.save("episode.gif")
        """
        if Path(path).suffix.lower() != ".gif":
            raise ValueError(f"an episode is saved as a GIF, so {path} must end in .gif")
        if not self.frames:
            raise ValueError('the episode has no frames; make the env with render_mode="rgb_array" and roll out again')
        with replacing(path) as scratch:
            scratch.write_bytes(self._gif())

    def __repr__(self) -> str:
        ending = "terminated" if self.terminated else "truncated"
        return f"Episode({len(self.actions):,} steps, total_reward={self.total_reward:.6g}, {ending})"

    def _repr_html_(self) -> str | None:
        if not self.frames:
            return None
        encoded = base64.b64encode(self._gif()).decode()
        return f'<img src="data:image/gif;base64,{encoded}"><br><code>{self!r}</code>'

    def _gif(self) -> bytes:
        from PIL import Image

        # One palette for all frames is faster than one each, and keeps colours from flickering.
        palette = Image.fromarray(np.concatenate(self._spread(4))).quantize(255, Image.Quantize.FASTOCTREE)
        pictures = []
        for frame in self._spread(MAX_GIF_FRAMES):
            picture = Image.fromarray(frame)
            picture.thumbnail((MAX_GIF_SIDE, MAX_GIF_SIDE))
            pictures.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))

        first, *others = pictures
        pause = min(_LONGEST_PAUSE, _GIF_MILLISECONDS // len(pictures))
        duration = [pause] * len(others) + [_LAST_PAUSE] if others else _LAST_PAUSE
        buffer = io.BytesIO()
        first.save(buffer, "GIF", save_all=True, append_images=others, duration=duration, loop=0, optimize=False)
        return buffer.getvalue()

    def _spread(self, count: int) -> list[Array]:
        """At most so many frames, evenly spaced from the first to the last."""
        places = np.linspace(0, len(self.frames) - 1, count).round().astype(int)
        return [self.frames[place] for place in np.unique(places)]
