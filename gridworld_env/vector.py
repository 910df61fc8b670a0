"""Many copies of one world, stepped in a single compiled call."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .base import checks
from .base.arrays import Array
from .base.compiled import compiled
from .env import GridWorldEnv
from .world import batch
from .world.batch import AFTER_RESET, BEFORE_RESET, ENDED, OVER, STATE, STEPS, STREAM, SUCCEEDED, TERMINATED, TRUNCATED
from .world.starts import OPTIONS, draw_starts

_NEVER = int(np.iinfo(np.int64).max)
_ALL_TRUE = ENDED + 1  # a further row of the flags, which the step leaves alone


class GridWorldVectorEnv(VectorEnv[Any, Any, Any]):
    """Many copies of one world, stepped in one compiled call. It is what `gym.make_vec("GridWorld-v0")` returns.

    Args:
        num_envs: The number of copies.
        autoreset_mode: An `AutoresetMode`, or "NextStep", "SameStep" or "Disabled".
        max_episode_steps: A limit in place of the default `max_steps`.
        **arguments: Those of `GridWorldEnv`.

    Examples:
        >>> import gymnasium as gym, gridworld_env
        >>> envs = gym.make_vec("GridWorld-v0", 3)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1, 3])[0].tolist()
        [8, 12, 13]
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": GridWorldEnv.metadata["render_fps"],
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **arguments: Any,
    ) -> None:
        self.num_envs = checks.count("num_envs", num_envs)
        self.autoreset_mode = _read_autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        env = GridWorldEnv(**arguments)
        if env.render_mode == "human":
            raise ValueError("a vector env renders 'ansi' or 'rgb_array'; for a window, wrap it in HumanRendering")
        self._env = env
        self.render_mode = env.render_mode
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)

        self._limit, self._time_limit = _limits(env, max_episode_steps)
        self._table: batch.BatchTable | None = batch.batch_table_of(env.world, env.table)
        self._copies = np.zeros((3, self.num_envs), np.int64)
        self._seed(self.np_random_seed or 0, np.ones(self.num_envs, bool))
        self._has_started = False
        self._states_before = self._copies[STATE].copy()  # a frame shows these for the copies that have left by an exit

    @VectorEnv.np_random.setter  # type: ignore[attr-defined, untyped-decorator]
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random = generator
        self._np_random_seed = -1  # Gymnasium's mark for an unknown seed
        self._streams()[:] = generator.integers(2**64, size=self.num_envs, dtype=np.uint64)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Copy i is seeded with `seed + i`, or `seed[i]`. The options are the single env's, and `reset_mask`."""
        given = checks.reset_options(options, *OPTIONS, "reset_mask")
        chosen = np.array(given.get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise ValueError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        if not (self._has_started or chosen.all()):
            raise gym.error.ResetNeeded("reset every copy before using a reset_mask")
        if seed is not None:
            self._seed(seed, chosen)

        streams = self._streams()
        streams[chosen] += batch.INCREMENT
        draws = batch.uniform(streams[chosen])
        world = self._env.world
        if given.keys() & OPTIONS:
            self._copies[STATE, chosen] = draw_starts(world.space, given, draws)
        else:
            self._copies[STATE, chosen] = world.starts.draw(draws)
        self._copies[STEPS, chosen] = 0
        self._has_started = True
        infos = {"is_success": np.zeros(self.num_envs, bool), "_is_success": chosen}
        return self._env._observe(self._copies[STATE]), infos

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        if not self._has_started:
            raise gym.error.ResetNeeded("call reset() before step()")
        if self.autoreset_mode is AutoresetMode.DISABLED and self._copies[STEPS].min() == OVER:
            raise gym.error.ResetNeeded(f"copy {self._copies[STEPS].argmin()} has ended; reset it with a reset_mask")
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(f"expected {self.num_envs} whole-number actions, not {actions.dtype} {actions.shape}")
        env = self._env
        if self._table is None:
            self._table = batch.batch_table_of(env.world, env.table)
        if self.render_mode is not None:
            self._states_before = self._copies[STATE].copy()

        reached = np.empty((2, self.num_envs), np.int64)
        rewards = np.empty(self.num_envs)
        flags = np.ones((_ALL_TRUE + 1, self.num_envs), bool)
        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        n_ended = compiled(batch.step_all, batch.uniform)(
            *self._table,
            self._limit,
            self._time_limit,
            same_step,
            self._copies,
            np.ascontiguousarray(actions, np.int64),
            reached,
            rewards,
            flags,
        )
        if n_ended < 0:
            copy = np.argmax((actions < 0) | (actions >= env.nA))
            raise ValueError(f"copy {copy}: an action must be from 0 to {env.nA - 1}, not {actions[copy]}")

        infos: dict[str, Any] = {"is_success": flags[SUCCEEDED], "_is_success": flags[_ALL_TRUE]}
        if n_ended and same_step:
            infos |= self._final_infos(reached[BEFORE_RESET], flags[ENDED], flags[SUCCEEDED])
        observations = reached[AFTER_RESET]
        if not env._observes_index:
            observations = env._observe(observations)
        return observations, rewards, flags[TERMINATED], flags[TRUNCATED], infos

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        states = self._copies[STATE]
        shown = np.where(states == self._env.world.space.exit, self._states_before, states)
        return tuple(self._env._renderer.render(self.render_mode, state, None, fps=0) for state in shown.tolist())

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the table, which the next step builds again."""
        return vars(self) | {"_table": None}

    def _final_infos(self, last_states: Array, has_ended: Array, has_succeeded: Array) -> dict[str, Any]:
        """What Gymnasium reports of the episodes that have ended, when their copies are reset in the same step."""
        observations = self._env._observe(last_states[has_ended])
        if observations.ndim > 1:
            observations = np.fromiter(observations, object)
        final_observations = np.full(self.num_envs, None, object)
        final_observations[has_ended] = observations
        return {
            "is_success": np.zeros(self.num_envs, bool),  # of the new episode
            "final_obs": final_observations,
            "_final_obs": has_ended.copy(),
            "final_info": {"is_success": has_succeeded, "_is_success": has_ended},
            "_final_info": has_ended.copy(),
        }

    def _streams(self) -> Array:
        """A view of each copy's random stream."""
        return self._copies[STREAM].view(np.uint64)

    def _seed(self, seed: int | Sequence[int | None], chosen: Array) -> None:
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} seeds, not {len(seed)}")
        seed_of_copy = {copy: int(each) for copy, each in enumerate(seed) if each is not None and chosen[copy]}
        self._streams()[list(seed_of_copy)] = batch.streams_for(list(seed_of_copy.values()))


def _read_autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    names = [mode.value for mode in AutoresetMode]
    if not isinstance(given, AutoresetMode) and given not in names:
        raise ValueError(f"autoreset_mode must be an AutoresetMode or one of {names}, not {given!r}")
    return AutoresetMode(given)


def _limits(env: GridWorldEnv, max_episode_steps: int | None) -> tuple[int, int]:
    """The `limit` and the `time_limit` of `step_all`. The env's default limit gives way to `max_episode_steps`."""
    own_limit = env.max_steps or _NEVER
    if max_episode_steps in (None, -1):
        return min(own_limit, _NEVER), _NEVER
    time_limit = min(checks.count("max_episode_steps", max_episode_steps), _NEVER)
    if env.max_steps == env.default_max_steps:
        return time_limit, time_limit
    return min(own_limit, time_limit), time_limit
