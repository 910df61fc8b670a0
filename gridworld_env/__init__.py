"""A Gymnasium GridWorld with a known model. Importing this package registers `GridWorld-v0`.

`help(GridWorldEnv)` lists the arguments of `gym.make`. The package `planners` solves the env, and the `plot_` functions
here draw the result. `gridworld_env.jax.make` gives the same worlds to JAX. In these docstrings, S is the number of
states and A the number of actions.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from .base.frame import Metres
from .env import GridWorldEnv
from .maps.generators import maze, rooms, scatter
from .routes.saved import SavedPlan, load_plan
from .tiles.tile import Tile
from .vector import GridWorldVectorEnv
from .world.presets import PRESETS
from .world.space import State

if TYPE_CHECKING:
    from .pictures.animation import Animation, animate
    from .pictures.curves import plot_convergence, plot_learning
    from .pictures.plots import plot_occupancy, plot_policy, plot_q, plot_trajectory, plot_values

__all__ = [
    "PRESETS",
    "Animation",
    "GridWorldEnv",
    "GridWorldVectorEnv",
    "Metres",
    "SavedPlan",
    "State",
    "Tile",
    "animate",
    "load_plan",
    "maze",
    "plot_convergence",
    "plot_learning",
    "plot_occupancy",
    "plot_policy",
    "plot_q",
    "plot_trajectory",
    "plot_values",
    "rooms",
    "scatter",
]


def __getattr__(name: str) -> Any:
    """Loads matplotlib only when a picture is asked for, and JAX only when its env is."""
    if name == "jax":
        return import_module(".jax", __name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for module_name in ("plots", "curves", "animation"):
        module = import_module(f".pictures.{module_name}", __name__)
        if hasattr(module, name):
            break
    return getattr(module, name)


def __dir__() -> list[str]:
    return __all__


def _register(name: str, **arguments: Any) -> None:
    # Many projects claim the plain id, so there is one with a namespace too.
    for env_id in (name, f"gridworld_env/{name}"):
        gymnasium.register(
            env_id,
            entry_point="gridworld_env.env:GridWorldEnv",
            vector_entry_point="gridworld_env.vector:GridWorldVectorEnv",
            kwargs=arguments,
            # Wrappers would hide env.P, so the env does their checks itself.
            order_enforce=False,
            disable_env_checker=True,
        )


_register("GridWorld-v0")
_register("GridWorldOneHot-v0", observation="onehot")
