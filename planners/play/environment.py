"""Any model as a Gymnasium env."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ..model.export import MAX_WRITTEN_OUT, outcomes_of
from ..model.limits import short_limit
from ..model.mdp import ENTRY_POINT, MDP
from ..model.read.tables import dynamics_from_table
from ..model.starts import Starts, starts_from_chances
from ..model.transitions import Transitions
from ..runtime import checks
from ..runtime.arrays import Array

Outcome = tuple[float, int, float, bool]


class ModelEnv(gym.Env[int, int]):
    """What `MDP.to_env` returns."""

    def __init__(self, mdp: MDP, max_steps: int | Literal["auto"] | None = "auto", render_mode: None = None) -> None:
        if render_mode is not None:
            raise ValueError("a model has no pictures, so render_mode must be None")
        self.mdp, self.nS, self.nA, self.gamma = mdp, mdp.n_states, mdp.n_actions, mdp.gamma
        self.spec = EnvSpec("planners/Model-v0", ENTRY_POINT, kwargs={"mdp": mdp, "max_steps": max_steps})
        self.default_max_steps = short_limit(self.nS) if max_steps == "auto" else None
        max_steps = self.default_max_steps if max_steps == "auto" else max_steps
        self.max_steps = None if max_steps is None else checks.count("max_steps", max_steps, least=1)
        self.observation_space = gym.spaces.Discrete(self.nS)  # type: ignore[assignment]
        self.action_space = gym.spaces.Discrete(self.nA)  # type: ignore[assignment]
        self._begin_at(own_or_uniform_starts(mdp))
        self.s, self._steps = 0, -1

    @property
    def initial_state_distrib(self) -> Array:
        """The chance of starting in each state. It is read-only; assign a new array to change it."""
        chances = self._starts.distribution(self.nS)
        chances.flags.writeable = False
        return chances

    @initial_state_distrib.setter
    def initial_state_distrib(self, chances: Any) -> None:
        self._begin_at(starts_from_chances(np.array(chances, np.float64), self.nS))

    @cached_property
    def P(self) -> dict[int, dict[int, list[Outcome]]]:
        """`P[s][a]` lists `(probability, next_state, reward, terminated)`. Edits to it change the env."""
        listed, real_rows = self._listed, self.mdp.dynamics.rows.first_row[self.nS]
        widest_junction = np.diff(listed.first_entry[real_rows:]).max(initial=0)
        if self.nS * self.nA + np.count_nonzero(listed.successor >= self.nS) * widest_junction > MAX_WRITTEN_OUT // 8:
            raise ValueError("this model is too large to write out as P; pass the env itself to a planner")
        return {s: {a: self._written_out(self._row(s, a)) for a in range(self.nA)} for s in range(self.nS)}

    def as_mdp(self) -> MDP:
        """The model as the env plays it."""
        mdp = replace(self.mdp, _substitutes=True)
        if "P" not in vars(self):
            return mdp
        table = [{a: self.P[s][a] for a in self._actions(s).tolist()} for s in range(self.nS)]
        edited = dynamics_from_table(table)[0]
        idle = mdp.dynamics.idle[edited.ended[mdp.dynamics.idle]]
        return replace(mdp, dynamics=replace(edited, n_actions=self.nA, idle=idle))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """`options={"start": state}` begins at the state with that label."""
        for name in set(options or ()) - {"start", "minari_autoseed"}:
            raise ValueError(f"reset has no option {name!r}; it takes 'start'")
        super().reset(seed=seed)
        start = (options or {}).get("start")
        if start is None:
            self.s = self._starts.states.item(_pick(self._start_thresholds, self.np_random))
        else:
            starts = self.mdp._starts(start)
            self.s = starts.states.item(draw(starts.chances, self.np_random))
        self._steps = 0
        return self.s, self._info()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._steps < 0:
            raise gym.error.ResetNeeded("call env.reset() before env.step()")
        if not self.action_space.contains(action):
            raise ValueError(f"an action must be a whole number from 0 to {self.nA - 1}, not {action!r}")
        row = self._row(self.s, int(action))
        if "P" in vars(self):
            outcomes = self.P[self.s][int(self.mdp.dynamics.action[row])]
            _, self.s, reward, terminated = outcomes[draw(np.array([each[0] for each in outcomes]), self.np_random)]
        else:
            self.s, reward, terminated = self._sample(row)
            if self.s >= self.nS:  # a junction
                self.s, _, terminated = self._sample(self._row(self.s, 0))
        self._steps += 1
        truncated = self.max_steps is not None and self._steps >= self.max_steps and not terminated
        return self.s, float(reward), bool(terminated), truncated, self._info()

    def _begin_at(self, starts: Starts) -> None:
        self._starts = starts
        self._start_thresholds = starts.chances.cumsum()

    @cached_property
    def _listed(self) -> Transitions:
        return outcomes_of(self.mdp.dynamics)

    def _actions(self, state: int) -> Array:
        part = self.mdp.dynamics
        return part.action[part.rows.first_row[state] : part.rows.first_row[state + 1]]

    def _row(self, state: int, action: int) -> int:
        """That of the first available action, if this one is not."""
        return int(self.mdp.dynamics.rows.first_row[state] + (self._actions(state) == action).argmax())

    def _info(self) -> dict[str, Any]:
        mask = np.zeros(self.nA, np.int8)
        mask[self._actions(self.s)] = 1
        return {"action_mask": mask}

    def _sample(self, row: int) -> tuple[int, float, bool]:
        first_entry, probability, successor, reward, terminated = self._listed
        entry = first_entry[row] + draw(probability[first_entry[row] : first_entry[row + 1]], self.np_random)
        return successor.item(entry), reward.item(entry), terminated.item(entry)

    def _written_out(self, row: int) -> list[Outcome]:
        entries, outcomes = slice(*self._listed.first_entry[row : row + 2]), []
        for chance, successor, reward, ends in zip(
            *(array[entries].tolist() for array in self._listed[1:]), strict=True
        ):
            onward = self._written_out(self._row(successor, 0)) if successor >= self.nS else [(1.0, successor, 0, ends)]
            outcomes += [(chance * share, state, reward, over) for share, state, _, over in onward if chance > 0]
        return outcomes


def own_or_uniform_starts(mdp: MDP) -> Starts:
    """The model's start distribution, or else equal chances for the states where the episode is not over."""
    if mdp.initial_state_distrib is not None:
        return mdp._starts()
    states = np.flatnonzero(~mdp.dynamics.ended | mdp.dynamics.ended.all())
    return Starts(states, np.full(len(states), 1 / len(states)))


def draw(chances: Array, rng: np.random.Generator) -> int:
    return _pick(chances.cumsum(), rng)


def _pick(thresholds: Array, rng: np.random.Generator) -> int:
    return int(thresholds.searchsorted(rng.random() * thresholds[-1], side="right"))
