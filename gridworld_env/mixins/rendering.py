"""The env's frames. The code that draws them loads on first use."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..world.labelled import read_policy, read_values
from ..world.table import LazyTable
from .coordinates import Coordinates

if TYPE_CHECKING:
    from ..drawing.renderer import Renderer


class Rendering(Coordinates):
    render_mode: str | None
    metadata: dict[str, Any]
    _table: LazyTable
    _last_before_exit: int
    _trail: list[int] | None = None

    def set_overlay(self, *, values: Any = None, policy: Any = None, trail: bool = True) -> None:
        """Draws values, a policy's arrows and the episode's trail beneath the agent in later frames.

        Each frame shows those of the layer that the agent is in.

        Args:
            values: In any form that `plot_values` takes.
            policy: In any form that `plot_policy` takes.
            trail: Whether to draw where the agent has been.

        Examples:
            >>> import gymnasium as gym, gridworld_env, planners
            >>> env = gym.make("GridWorld-v0", render_mode="rgb_array")
            >>> solution = planners.solve(env)
            >>> env.set_overlay(values=solution, policy=solution)
            >>> planners.rollout(env, solution).save("rollout.gif")
        """
        if self.render_mode == "ansi":
            raise ValueError('an overlay shows only in pictures; make the env with render_mode="rgb_array" or "human"')
        if values is not None:
            values = read_values(self.world, values).copy()
        if policy is not None:
            policy = read_policy(self.world, policy, range(self.world.n_states)).copy()
            self.to_grid(policy)  # refuses one of the wrong length
        self._renderer.set_overlay(values, policy, self._present_layer())
        self._trail = [self._state] if trail else None

    def render(self) -> Any:
        r"""The present frame: text for "ansi", a (height, width, 3) array for "rgb_array", and otherwise None.

        Examples:
            >>> import gymnasium as gym, gridworld_env
            >>> gym.make("GridWorld-v0", layout=["S.G"], render_mode="ansi").render()
            '@.G\n'
        """
        if self.render_mode is None:
            return None
        state = self._last_before_exit if self._state == self.world.space.exit else self._state
        return self._renderer.render(self.render_mode, state, self._trail, self.metadata["render_fps"])

    def close(self) -> None:
        """Closes the window of `render_mode="human"`."""
        if "_renderer" in vars(self):
            self._renderer.close()

    @cached_property
    def _renderer(self) -> Renderer:
        from ..drawing.renderer import Renderer

        return Renderer(self.world, self._table)
