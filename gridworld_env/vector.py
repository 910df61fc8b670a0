"""Many copies of one world, stepped in a single compiled call."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from . import checks
from .arrays import Array
from .compiled import compiled
from .env import GridWorldEnv
from .table import restart_ends
from .world import RESTART

# SplitMix64 (Steele, Lea & Flood 2014): each copy's random stream is a single word.
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class GridWorldVectorEnv(VectorEnv[Any, Any, Any]):
    """What `gym.make_vec("GridWorld-v0")` returns. It takes the single env's arguments too."""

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
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._env = env = GridWorldEnv(**arguments)
        if env.render_mode == "human":
            raise ValueError(
                "a vector env renders 'ansi' or 'rgb_array'; for a window, wrap it in HumanRendering"
            )
        self.render_mode = env.render_mode
        self.single_observation_space, self.single_action_space = env.observation_space, env.action_space
        self.observation_space = batch_space(env.observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)

        self._limit = env.max_steps or np.iinfo(np.int64).max
        if max_episode_steps not in (None, -1):
            self._limit = min(self._limit, checks.count("max_episode_steps", max_episode_steps))
        self._is_goal = np.append(env.world.goal_letters[env.world.cells], False)
        self._restart_ends = restart_ends(env.world)
        self._thresholds = env.table.chance.cumsum(axis=2)
        self._thresholds /= self._thresholds[:, :, -1:]
        self._states = np.zeros(self.num_envs, np.int64)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._over = np.zeros(self.num_envs, bool)
        self._streams = np.random.SeedSequence().generate_state(self.num_envs, np.uint64)
        self._started = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Copy i is seeded with `seed + i`, or `seed[i]`. The options are `reset_mask` and `start`."""
        options = options or {}
        chosen = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise ValueError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        if not (self._started or chosen.all()):
            raise gym.error.ResetNeeded("reset every copy before using a reset_mask")
        world = self._env.world
        starts = world.starts if options.get("start") is None else world.open_cells("start", options["start"])
        if seed is not None:
            self._seed(seed, chosen)
        self._streams[chosen] += _INCREMENT
        self._states[chosen] = starts[(_uniform(self._streams[chosen]) * len(starts)).astype(int)]
        self._steps[chosen], self._over[chosen], self._started = 0, False, True
        return self._env._encode(self._states), {}

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        if self.autoreset_mode is AutoresetMode.DISABLED and self._over.any():
            raise gym.error.ResetNeeded(f"copy {self._over.argmax()} has ended; reset it with a reset_mask")
        env, actions = self._env, np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(
                f"expected {self.num_envs} whole-number actions, not {actions.dtype} {actions.shape}"
            )
        actions = np.ascontiguousarray(actions, np.int64)
        if actions.view(np.uint64).max() >= env.nA:
            copy = np.argmax(actions.view(np.uint64) >= env.nA)
            raise ValueError(f"copy {copy}: an action must be from 0 to {env.nA - 1}, not {actions[copy]}")

        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        reached, rewards = np.empty(self.num_envs, np.int64), np.empty(self.num_envs)
        terminated, truncated, success = (np.empty(self.num_envs, bool) for _ in range(3))
        table = env.table
        compiled(_step_all, _uniform)(
            (*table[:4], self._thresholds, table.direction),
            (env.world.starts, self._restart_ends, self._is_goal, self._limit, same_step),
            (self._states, self._steps, self._over, self._streams),
            actions,
            (reached, rewards, terminated, truncated, success),
        )

        ended, infos = terminated | truncated, {}
        if ended.any():
            infos = {"is_success": success, "_is_success": ended}
            if same_step:
                final = np.full(self.num_envs, None, object)
                seen = env._encode(reached[ended])
                final[ended] = seen if seen.ndim == 1 else np.fromiter(seen, object)
                infos = {
                    "final_obs": final,
                    "_final_obs": ended.copy(),
                    "final_info": infos,
                    "_final_info": ended.copy(),
                }
        return env._encode(self._states), rewards, terminated, truncated, infos

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(
            self._env._view.render(self.render_mode, state, None, fps=0) for state in self._states.tolist()
        )

    def _seed(self, seed: int | Sequence[int | None], chosen: Array) -> None:
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} seeds, not {len(seed)}")
        copies = [copy for copy in np.flatnonzero(chosen).tolist() if seed[copy] is not None]
        words = np.array([int(seed[copy] or 0) % 2**64 for copy in copies], np.uint64)
        self._streams[copies] = words * _MIX_1  # sets neighbouring seeds far apart


def _uniform(word: Any) -> Any:
    word = (word ^ (word >> np.uint64(30))) * _MIX_1
    word = (word ^ (word >> np.uint64(27))) * _MIX_2
    return ((word ^ (word >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def _step_all(table: Any, rules: Any, copies: Any, actions: Array, results: Any) -> None:
    successor, reward, ending, pattern, thresholds, direction = table
    starts, restart_ends, is_goal, limit, same_step = rules
    states, steps, over, streams = copies
    reached, rewards, terminated, truncated, success = results
    for i in range(len(states)):
        state, action = np.uint64(states[i]), np.uint64(actions[i])
        streams[i] += _INCREMENT
        draw, branch = _uniform(streams[i]), 0
        for threshold in range(thresholds.shape[2] - 1):
            branch += draw >= thresholds[pattern[state], action, threshold]
        way = np.uint64(direction[action, branch])
        target, paid, ends = successor[state, way], reward[state, way], ending[state, way]
        start = 0
        if len(starts) > 1:
            streams[i] += _INCREMENT
            start = int(_uniform(streams[i]) * len(starts))
            if target == RESTART:
                target, ends = starts[start], restart_ends[start]
                streams[i] += _INCREMENT
                start = int(_uniform(streams[i]) * len(starts))

        live = not over[i]  # a copy that ended on the last step spends this one on its reset
        reached[i], rewards[i], terminated[i] = target, paid if live else 0.0, live & ends
        truncated[i] = live & (steps[i] + 1 >= limit) & (not ends)
        success[i] = terminated[i] & (is_goal[target] | is_goal[state])
        ended = terminated[i] | truncated[i]
        resets = ended if same_step else not live
        states[i] = starts[start] if resets else target
        steps[i] = 0 if resets else steps[i] + 1
        over[i] = ended & (not same_step)
