"""Any model as a Gymnasium env."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ..model.chances import draw, draw_by_thresholds
from ..model.limits import short_limit
from ..model.mdp import ENTRY_POINT, MDP, own_or_uniform_starts
from ..model.read.tables import dynamics_from_table
from ..model.starts import Starts, starts_from_chances
from ..model.steps import Outcome, Steps
from ..runtime import checks
from ..runtime.arrays import Array, read_only


class ModelEnv(gym.Env[int, int]):
    """What `MDP.to_env` returns."""

    def __init__(self, mdp: MDP, max_steps: int | Literal["auto"] | None = "auto", render_mode: None = None) -> None:
        if render_mode is not None:
            raise ValueError("a model has no pictures, so render_mode must be None")
        self.mdp = mdp
        self.nS = mdp.n_states
        self.nA = mdp.n_actions
        self.gamma = mdp.gamma
        self.observation_space = gym.spaces.Discrete(self.nS)  # type: ignore[assignment]
        self.action_space = gym.spaces.Discrete(self.nA)  # type: ignore[assignment]
        self.spec = EnvSpec("planners/Model-v0", ENTRY_POINT, kwargs={"mdp": mdp, "max_steps": max_steps})

        self.default_max_steps = None
        if max_steps == "auto":
            max_steps = self.default_max_steps = short_limit(self.nS)
        self.max_steps = None if max_steps is None else checks.count("max_steps", max_steps, least=1)

        self._steps = Steps(mdp.dynamics)
        self._begin_at(own_or_uniform_starts(mdp))
        self.s = 0
        self._n_steps: int | None = None  # None until the first reset

    @property
    def initial_state_distrib(self) -> Array:
        """The chance of starting in each state. It is read-only; assign a new array to change it."""
        return read_only(self._starts.distribution(self.nS))

    @initial_state_distrib.setter
    def initial_state_distrib(self, chances: Any) -> None:
        self._begin_at(starts_from_chances(np.array(chances, np.float64), self.nS))

    @cached_property
    def P(self) -> dict[int, dict[int, list[Outcome]]]:
        """`P[s][a]` lists `(probability, next_state, reward, terminated)`. Edits to it change the env."""
        if not self._steps.can_be_written_out():
            raise ValueError("this model is too large to write out as P; pass the env itself to a planner")
        return {s: {a: self._steps.outcomes(s, a) for a in range(self.nA)} for s in range(self.nS)}

    def as_mdp(self) -> MDP:
        """The model as the env plays it."""
        mdp = replace(self.mdp, _substitutes=True)
        if not self._may_be_edited():
            return mdp
        table = [{a: self.P[s][a] for a in self._steps.available(s).tolist()} for s in range(self.nS)]
        edited, _ = dynamics_from_table(table)
        idle = mdp.dynamics.idle
        return replace(mdp, dynamics=replace(edited, n_actions=self.nA, idle=idle[edited.ended[idle]]))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """`options={"start": state}` begins at the state with that label."""
        if options is None:
            options = {}
        for name in options:
            if name not in ("start", "minari_autoseed"):
                raise ValueError(f"reset has no option {name!r}; it takes 'start'")
        super().reset(seed=seed)
        if options.get("start") is None:
            self.s = self._starts.states.item(draw_by_thresholds(self._start_thresholds, self.np_random))
        else:
            starts = self.mdp._starts(options["start"])
            self.s = starts.states.item(draw(starts.chances, self.np_random))
        self._n_steps = 0
        return self.s, self._info()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._n_steps is None:
            raise gym.error.ResetNeeded("call env.reset() before env.step()")
        if not self.action_space.contains(action):
            raise ValueError(f"an action must be a whole number from 0 to {self.nA - 1}, not {action!r}")
        if self._may_be_edited():
            outcomes = self.P[self.s][self._steps.taken(self.s, int(action))]
            chances = np.array([chance for chance, *_ in outcomes])
            _, self.s, reward, terminated = outcomes[draw(chances, self.np_random)]
        else:
            self.s, reward, terminated = self._steps.sample(self.s, int(action), self.np_random)
        self._n_steps += 1
        truncated = self.max_steps is not None and self._n_steps >= self.max_steps and not terminated
        return self.s, float(reward), bool(terminated), truncated, self._info()

    def _may_be_edited(self) -> bool:
        """Whether `P` has been handed out, after which it is the model."""
        return "P" in vars(self)

    def _begin_at(self, starts: Starts) -> None:
        self._starts = starts
        self._start_thresholds = starts.chances.cumsum()

    def _info(self) -> dict[str, Any]:
        mask = np.zeros(self.nA, np.int8)
        mask[self._steps.available(self.s)] = 1
        return {"action_mask": mask}
