"""Many copies of one world, stepped in a single compiled call."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .base import checks
from .base.arrays import Array
from .base.compiled import compiled
from .env import GridWorldEnv
from .tiles.tileset import GOES_ON, SUCCEEDS
from .world.starts import OPTIONS, draw_starts
from .world.table import whole_table

# SplitMix64 (Steele, Lea & Flood 2014): each copy's random stream is a single word.
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
STATE, STEPS, STREAM = range(3)
"""The rows of the array that holds the copies."""
OVER = -1
"""The step count of a copy whose episode has ended: its next step is a reset, and brings that to 0."""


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
        if autoreset_mode not in [*AutoresetMode, *(modes := [mode.value for mode in AutoresetMode])]:
            raise ValueError(f"autoreset_mode must be an AutoresetMode or one of {modes}, not {autoreset_mode!r}")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._env = env = GridWorldEnv(**arguments)
        if env.render_mode == "human":
            raise ValueError("a vector env renders 'ansi' or 'rgb_array'; for a window, wrap it in HumanRendering")
        self.render_mode = env.render_mode
        self.single_observation_space, self.single_action_space = env.observation_space, env.action_space
        self.observation_space = batch_space(env.observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)

        never = time_limit = int(np.iinfo(np.int64).max)
        if max_episode_steps not in (None, -1):
            time_limit = min(checks.count("max_episode_steps", max_episode_steps), never)
            env.max_steps = None if env.max_steps == env.default_max_steps else env.max_steps
        limits = min(env.max_steps or never, time_limit), time_limit
        thresholds, world = env.table.chance.cumsum(axis=2), env.world
        self._rules = (
            thresholds / thresholds[:, :, -1:],
            env.table.way,
            world.starts.state,
            world.starts.cumulative,
            *world.restarts,
            *limits,
        )
        self._copies = np.zeros((3, self.num_envs), np.int64)
        self._seed(self.np_random_seed or 0, np.ones(self.num_envs, bool))
        self._started, self._before = False, self._copies[STATE].copy()

    @VectorEnv.np_random.setter  # type: ignore[attr-defined, untyped-decorator]
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._copies[STREAM] = generator.integers(2**64, size=self.num_envs, dtype=np.uint64).view(np.int64)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Copy i is seeded with `seed + i`, or `seed[i]`. The options are the single env's, and `reset_mask`."""
        given = checks.reset_options(options, *OPTIONS, "reset_mask")
        chosen = np.array(given.get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise ValueError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        if not (self._started or chosen.all()):
            raise gym.error.ResetNeeded("reset every copy before using a reset_mask")
        world = self._env.world
        draw = partial(draw_starts, world.space, given) if given.keys() & OPTIONS else world.starts.draw
        if seed is not None:
            self._seed(seed, chosen)
        streams = self._copies[STREAM].view(np.uint64)
        streams[chosen] += _INCREMENT
        self._copies[STATE, chosen] = draw(_uniform(streams[chosen]))
        self._copies[STEPS, chosen], self._started = 0, True
        return self._env._observe(self._copies[STATE]), {
            "is_success": np.zeros(self.num_envs, bool),
            "_is_success": chosen,
        }

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        if self.autoreset_mode is AutoresetMode.DISABLED and self._copies[STEPS].min() == OVER:
            raise gym.error.ResetNeeded(f"copy {self._copies[STEPS].argmin()} has ended; reset it with a reset_mask")
        env, actions = self._env, np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(f"expected {self.num_envs} whole-number actions, not {actions.dtype} {actions.shape}")
        reached, rewards = np.empty((2, self.num_envs), np.int64), np.empty(self.num_envs)
        flags = np.ones((5, self.num_envs), bool)
        if self.render_mode is not None:
            self._before = self._copies[STATE].copy()
        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        n_ended = compiled(_step_all, _uniform)(
            *whole_table(env.world)[:4],
            *self._rules,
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

        terminated, truncated, success, ended = flags[0], flags[1], flags[2], flags[3]
        infos: dict[str, Any] = {"is_success": success, "_is_success": flags[4]}
        if n_ended and same_step:
            final, seen = np.full(self.num_envs, None, object), env._observe(reached[1, ended])
            final[ended] = seen if seen.ndim == 1 else np.fromiter(seen, object)
            infos |= {
                "is_success": np.zeros(self.num_envs, bool),  # of the new episode
                "final_obs": final,
                "_final_obs": ended.copy(),
                "final_info": {"is_success": success, "_is_success": ended},
                "_final_info": ended.copy(),
            }
        return (reached[0] if env._observes_index else env._observe(reached[0]), rewards, terminated, truncated, infos)

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        states = np.where(self._copies[STATE] == self._env.world.space.exit, self._before, self._copies[STATE])
        return tuple(self._env._view.render(self.render_mode, state, None, fps=0) for state in states.tolist())

    def _seed(self, seed: int | Sequence[int | None], chosen: Array) -> None:
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} seeds, not {len(seed)}")
        copies = [copy for copy in np.flatnonzero(chosen).tolist() if seed[copy] is not None]
        words = np.array([int(seed[copy] or 0) % 2**64 for copy in copies], np.uint64)
        self._copies[STREAM].view(np.uint64)[copies] = words * _MIX_1  # sets neighbouring seeds far apart


def _uniform(word: Any) -> Any:
    word = (word ^ (word >> np.uint64(30))) * _MIX_1
    word = (word ^ (word >> np.uint64(27))) * _MIX_2
    return ((word ^ (word >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def _step_all(
    successor: Array,
    reward: Array,
    ending: Array,
    pattern: Array,
    thresholds: Array,
    ways: Array,
    starts: Array,
    start_thresholds: Array,
    first_restart: Array,
    restarts: Array,
    restart_endings: Array,
    limit: int,
    time_limit: int,
    same_step: bool,
    copies: Array,
    actions: Array,
    reached: Array,
    rewards: Array,
    flags: Array,
) -> int:
    """Returns how many episodes ended, or -1, with nothing changed, if an action is out of range.

    `reached` receives each copy's state after and before any reset, and `flags` its terminated, truncated,
    success and ended flags.
    """
    index, invalid, n_ended = np.uint64, False, 0
    for i in range(len(actions)):
        invalid |= (actions[i] < 0) | (actions[i] >= len(ways))
    if invalid:
        return -1
    streams = copies[STREAM].view(np.uint64)
    for i in range(len(actions)):  # in a loop of their own, the draws use the processor's vector unit
        streams[i] += _INCREMENT
        rewards[i] = _uniform(streams[i])

    for i in range(len(actions)):
        state, action, steps = index(copies[STATE, i]), index(actions[i]), copies[STEPS, i] + 1
        branch = 0
        for threshold in range(thresholds.shape[2] - 1):
            branch += rewards[i] >= thresholds[pattern[state], action, threshold]
        way = index(ways[action, index(branch)])
        target, paid, ends = np.int64(successor[state, way]), reward[state, way], ending[state, way]
        after, terminated, truncated, success = target, False, False, False
        if ends != GOES_ON or steps == 0 or steps >= limit or target < 0:
            if target < 0:
                restart, count = first_restart[-1 - target], first_restart[-target] - first_restart[-1 - target]
                if count > 1:
                    streams[i] += _INCREMENT
                    restart += int(_uniform(streams[i]) * count)
                after = target = restarts[restart]
                ends = restart_endings[restart]
            if steps > 0:
                terminated, success = ends != GOES_ON, ends == SUCCEEDS
                truncated = steps >= (time_limit if terminated else limit)  # as TimeLimit does
            if steps == 0 or (same_step and (terminated or truncated)):
                streams[i] += _INCREMENT
                after = starts[np.searchsorted(start_thresholds, _uniform(streams[i]), side="right")]
                paid, steps = paid if steps else 0.0, 0
            elif terminated or truncated:
                steps = OVER
            n_ended += terminated or truncated
        copies[STATE, i], copies[STEPS, i] = after, steps
        reached[0, i], reached[1, i], rewards[i] = after, target, paid
        flags[0, i], flags[1, i], flags[2, i], flags[3, i] = (terminated, truncated, success, terminated or truncated)
    return n_ended
