"""The same worlds as pure JAX functions, with gymnax's interface. It needs the extra `[jax]`."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .base import checks
from .base.arrays import Array
from .env import GridWorldEnv
from .observations.numbers import IndexEncoder, OneHotEncoder
from .tiles.tileset import GOES_ON, SUCCEEDS
from .world.batch import batch_table_of
from .world.starts import scene_of_restart

try:
    import jax
    import jax.numpy as jnp
    from flax import struct
    from gymnax.environments import environment, spaces
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'gridworld_env.jax needs {error.name}; install the extra with pip install "gridworld-planners[jax]"',
        name=error.name,
    ) from error

__all__ = ["EnvParams", "EnvState", "GridWorldJaxEnv", "make"]

_MAX_OBSERVATION_BYTES = 2**30
_NEVER = int(np.iinfo(np.int32).max)
_N_DRAWS = 2**31  # a draw is a whole number below this, since a float32 would have only 23 random bits
_GYMNAX_IS_LEGACY = not hasattr(environment.Environment, "is_truncated")  # which came with version 1


def make(*, legacy_step: bool | None = None, **arguments: Any) -> tuple[GridWorldJaxEnv, EnvParams]:
    """Makes a world for JAX, as `gymnax.make` would.

    Args:
        legacy_step: Whether `step` returns one flag, `done`, as it did before gymnax 1 and as rejax expects, in place
            of `terminated` and `truncated`. By default it does as the installed gymnax does.
        **arguments: Those of `GridWorldEnv`.

    Returns:
        The env, and its parameters.

    Examples:
        >>> import jax, gridworld_env.jax
        >>> env, params = gridworld_env.jax.make(layout=["SG"])
        >>> key = jax.random.key(0)
        >>> observation, state = env.reset(key, params)
        >>> observation, state, reward, *_, info = env.step(key, state, 3, params)
        >>> float(reward), bool(info["terminated"])
        (100.0, True)
    """
    is_legacy = _GYMNAX_IS_LEGACY if legacy_step is None else checks.flag("legacy_step", legacy_step)
    env = GridWorldJaxEnv(GridWorldEnv(**arguments), is_legacy)
    return env, env.default_params


class _Arrays(NamedTuple):
    """The world's `BatchTable` on the device, with its chances as thresholds for draws."""

    successor: Any
    reward: Any
    ending: Any
    pattern: Any
    thresholds: Any  # (patterns, actions, branches - 1)
    ways: Any
    starts: Any
    start_thresholds: Any  # None if all starts are equally likely
    first_restart: Any
    restarts: Any
    restart_endings: Any
    observations: Any  # None if an observation is only the state's number, plain or one-hot


class _Draws(NamedTuple):
    """The random numbers of one step."""

    branch: Any
    restart: Any
    start: Any


@struct.dataclass
class EnvState(environment.EnvState):
    """Where an episode stands."""

    time: Any
    """The number of steps that it has taken."""
    index: Any
    """The state's number in `env.model`, and so its place in a planner's values and policy."""
    terminated: Any
    """Whether it has ended. Only `step_env` returns such a state, since `step` goes on to the next episode."""


@struct.dataclass
class EnvParams(environment.EnvParams):
    """The time limit and the world's arrays. As an argument of a jitted function, they stay out of the program."""

    max_steps_in_episode: int = _NEVER
    """When to truncate. It starts as the model's `max_steps`."""
    arrays: Any = struct.field(default=None, repr=False)


class GridWorldJaxEnv(environment.Environment):
    """A gymnax env that samples from the table of a `GridWorldEnv`. It is what `make` returns.

    Attributes:
        model: The Gymnasium env, for planning and grading. Edits to its `P` do not reach this env.
        legacy_step: Whether `step` returns `done` in place of `terminated` and `truncated`.
    """

    def __init__(self, model: GridWorldEnv, legacy_step: bool) -> None:
        super().__init__()
        self.model = model
        self.legacy_step = legacy_step
        limit = min(model.max_steps or _NEVER, _NEVER)
        self._params = EnvParams(max_steps_in_episode=limit, arrays=_arrays_of(model))

    @property
    def default_params(self) -> EnvParams:
        return self._params

    @property
    def name(self) -> str:
        return "GridWorld-v0"

    @property
    def num_actions(self) -> int:
        return self.model.nA

    @partial(jax.jit, static_argnames="self")
    def step(self, key: Any, state: EnvState, action: Any, params: EnvParams | None = None) -> tuple[Any, ...]:
        """Takes an action, and starts the next episode if this one is over.

        gymnax's own `step` makes a whole reset each time, and then chooses between two observations. This one
        chooses between two numbers of states. Compiled code cannot raise, so an action out of range pays NaN.

        Returns:
            The observation, the state, the reward, `terminated`, `truncated` and an info dict; or with `legacy_step`,
                `done` in place of the two flags.
        """
        if params is None:
            params = self.default_params
        draws = _draws(key)
        reached, reward, info = self._move(draws, state, action, params)
        done = info["terminated"] | info["truncated"]
        state = EnvState(
            time=jnp.where(done, 0, reached.time),
            index=jnp.where(done, _start(params.arrays, draws.start), reached.index),
            terminated=jnp.zeros((), bool),
        )
        observation = self.get_obs(state, params)
        if self.legacy_step:
            return observation, state, reward, done, info
        return observation, state, reward, info["terminated"], info["truncated"], info

    def step_env(self, key: Any, state: EnvState, action: Any, params: EnvParams) -> tuple[Any, ...]:
        """Takes an action, and never resets."""
        reached, reward, info = self._move(_draws(key), state, action, params)
        return info["final_observation"], reached, reward, self.is_terminal(reached, params), info

    def reset_env(self, key: Any, params: EnvParams) -> tuple[Any, EnvState]:
        index = _start(params.arrays, _draws(key).start)
        state = EnvState(time=jnp.zeros((), jnp.int32), index=index, terminated=jnp.zeros((), bool))
        return self.get_obs(state, params), state

    def get_obs(self, state: EnvState, params: EnvParams | None = None, key: Any = None) -> Any:
        if params is None:
            params = self.default_params
        if isinstance(self.model._observe, IndexEncoder):
            return state.index
        if isinstance(self.model._observe, OneHotEncoder):
            return jax.nn.one_hot(state.index, self.model.nS, dtype=jnp.float32)
        return params.arrays.observations[state.index]

    def is_terminated(self, state: EnvState, params: EnvParams) -> Any:
        return state.terminated

    def is_truncated(self, state: EnvState, params: EnvParams) -> Any:
        """As in the Gymnasium env, an episode that ends on its last step is not also truncated."""
        return jnp.logical_not(state.terminated) & (state.time >= params.max_steps_in_episode)

    def is_terminal(self, state: EnvState, params: EnvParams) -> Any:
        """Before gymnax 1, this counted the time limit too."""
        if self.legacy_step:
            return state.terminated | self.is_truncated(state, params)
        return state.terminated

    def action_space(self, params: EnvParams | None = None) -> Any:
        return _discrete(self.model.nA)

    def observation_space(self, params: EnvParams | None = None) -> Any:
        if isinstance(self.model._observe, IndexEncoder):
            return _discrete(self.model.nS)
        box: Any = self.model.observation_space
        dtype = jax.dtypes.canonicalize_dtype(box.dtype)
        return spaces.Box(box.low.astype(dtype), box.high.astype(dtype), box.shape, dtype)

    def state_space(self, params: EnvParams) -> Any:
        return spaces.Dict(
            {
                "time": _discrete(params.max_steps_in_episode),
                "index": _discrete(self.model.nS),
                "terminated": _discrete(2),
            }
        )

    def _move(self, draws: _Draws, state: EnvState, action: Any, params: EnvParams) -> tuple[Any, Any, dict[str, Any]]:
        """The state that an action reaches, its reward, and the info."""
        action = jnp.asarray(action)
        if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
            raise ValueError(
                f"an action must be one whole number, not {action.dtype} {action.shape}; for many copies, use jax.vmap"
            )
        successor, reward, ending = _transition(params.arrays, draws, state.index, action)
        is_an_action = (action >= 0) & (action < self.model.nA)
        reached = EnvState(time=state.time + 1, index=successor, terminated=ending != GOES_ON)
        info = {
            "terminated": reached.terminated,
            "truncated": self.is_truncated(reached, params),
            "is_success": ending == SUCCEEDS,
            "discount": jnp.where(reached.terminated, 0, 1).astype(reward.dtype),
            "final_observation": self.get_obs(reached, params),
        }
        return reached, jnp.where(is_an_action, reward, jnp.nan), info


def _discrete(count: int) -> Any:
    space = spaces.Discrete(count)
    space.dtype = jnp.int32  # before gymnax 1 it was int64, which JAX warns of and does not give
    return space


def _draws(key: Any) -> _Draws:
    """The compiler drops the draws that a world has no use for."""
    words = [jax.random.bits(key, (3,), jnp.uint32)[place] >> 1 for place in range(3)]
    return _Draws(*words)


def _transition(arrays: _Arrays, draws: _Draws, index: Any, action: Any) -> tuple[Any, Any, Any]:
    """The successor, reward and ending of one step."""
    branch = 0
    for threshold in range(arrays.thresholds.shape[2]):
        branch += draws.branch >= arrays.thresholds[arrays.pattern[index], action, threshold]
    way = arrays.ways[action, branch]
    successor = arrays.successor[index, way]
    ending = arrays.ending[index, way]
    if len(arrays.restarts):
        is_restart = successor < 0
        scene = jnp.where(is_restart, scene_of_restart(successor), 0)
        first = arrays.first_restart[scene]
        restart = first + _below(arrays.first_restart[scene + 1] - first, draws.restart)
        successor = jnp.where(is_restart, arrays.restarts[restart], successor)
        ending = jnp.where(is_restart, arrays.restart_endings[restart], ending)
    return successor, arrays.reward[index, way], ending


def _start(arrays: _Arrays, draw: Any) -> Any:
    if len(arrays.starts) == 1:
        return arrays.starts[0]
    if arrays.start_thresholds is None:
        return arrays.starts[_below(len(arrays.starts), draw)]
    return arrays.starts[jnp.searchsorted(arrays.start_thresholds, draw, side="right", method="scan_unrolled")]


def _below(count: Any, draw: Any) -> Any:
    """One of the whole numbers below `count`, all equally likely."""
    return draw.astype(jnp.int32) % count


def _arrays_of(model: GridWorldEnv) -> _Arrays:
    observations = _observations_of(model)
    table = batch_table_of(model.world, model.table)
    chances = model.world.starts.chance
    are_equally_likely = np.allclose(chances, chances[0], rtol=1e-12, atol=0)
    arrays = _Arrays(
        successor=table.successor,
        reward=table.reward,
        ending=table.ending,
        pattern=table.pattern,
        thresholds=_thresholds(table.thresholds),
        ways=table.ways,
        starts=table.starts.astype(np.int32),
        start_thresholds=None if are_equally_likely else _thresholds(table.start_thresholds),
        first_restart=table.first_restart.astype(np.int32),
        restarts=table.restarts.astype(np.int32),
        restart_endings=table.restart_endings,
        observations=observations,
    )
    return jax.device_put(arrays)


def _thresholds(cumulative: Array) -> Array:
    """The least draw that passes each sum of chances. None passes the last, which is left out."""
    return (cumulative[..., :-1] * _N_DRAWS).round().astype(np.uint32)


def _observations_of(model: GridWorldEnv) -> Array | None:
    if isinstance(model._observe, IndexEncoder | OneHotEncoder):
        return None
    box: Any = model.observation_space
    size = model.nS * math.prod(box.shape) * box.dtype.itemsize
    if size > _MAX_OBSERVATION_BYTES:
        raise ValueError(
            f"the observations of all {model.nS:,} states would take {size / 2**30:.2f} GiB, past the JAX env's limit "
            f'of {_MAX_OBSERVATION_BYTES >> 30}; choose a smaller observation=, or "index", which takes no room'
        )
    return model.observations()
