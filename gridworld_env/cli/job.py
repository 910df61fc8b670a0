"""What one `gridworld solve` has worked out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import planners
from planners import MDP, Episode
from planners.engine.reachability import nearness
from planners.kernels.graph import reachable
from planners.model.chains import under_policy

from ..arrays import Array
from ..checks import SMALL_SIDE
from ..env import GridWorldEnv


class Answer(NamedTuple):
    method: str
    solution: Any  # a Solution, or the gathered result of a distributed solve
    seconds: float


class Prospects(NamedTuple):
    """What the policy does on average, with no limit on its steps. None stands for what float64 cannot count."""

    success_probability: float | None
    expected_steps: float | None


@dataclass(frozen=True)
class Job:
    name: str
    env: Any
    """The layer that has the model."""
    mdp: MDP | None
    """None if it was solved across ranks, since no rank may have room for it."""
    answers: list[Answer]
    policy: Array
    """The first answer's, with ties along the route broken by the fewest turns."""
    route: list[int] | None
    """Where that leads if no move slips, if it leads to an ending."""
    episode: Episode

    @property
    def solution(self) -> Any:
        return self.answers[0].solution

    @cached_property
    def starts(self) -> Array:
        """The env's start distribution, or the rollout's start where the env does not list one."""
        chances = (self.env if self.mdp is None else self.mdp).initial_state_distrib
        return 1.0 * (np.arange(len(self.policy)) == self.episode.states[0]) if chances is None else chances

    @property
    def start_value(self) -> float:
        return float(self.starts[self.starts > 0] @ self.solution.values[self.starts > 0])

    @cached_property
    def goals(self) -> Array:
        """(S,): a grid's goals; in another env, the states that its best-paying endings lead to."""
        goals = np.zeros(len(self.policy), bool)
        if isinstance(self.env, GridWorldEnv):
            space = self.env.world.space
            goals[: space.exit] = (
                space.tileset.goals[space.looks(np.arange(space.n_scenes))].repeat(space.n_headings, 0).ravel()
            )
        elif self.mdp is not None:
            endings = self.mdp._part.endings
            goals[endings.state[endings.reward == endings.reward.max(initial=-np.inf)]] = True
        return goals

    @property
    def reached_goal(self) -> bool:
        """By the rollout. Past an exit, the state before tells which."""
        last = self.episode.states[-2:]
        is_past_exit = isinstance(self.env, GridWorldEnv) and last[-1] == self.env.world.space.exit
        return self.episode.terminated and bool(self.goals[last[0] if is_past_exit else last[-1]])

    @cached_property
    def prospects(self) -> Prospects:
        if self.mdp is None:
            return Prospects(None, None)
        try:
            ends = planners.outcomes(self.mdp, self.policy, start=self.starts)
        except planners.ConvergenceError:
            return Prospects(None, None)
        by_exit = isinstance(self.env, GridWorldEnv)
        chance = (np.maximum(ends.endings, ends.ended_from) if by_exit else ends.endings)[self.goals].sum()
        return Prospects(min(round(float(chance), 12), 1.0), ends.expected_steps)

    @cached_property
    def has_route(self) -> Array:
        """(S,): whether the policy can come to a goal from each state."""
        if self.mdp is None:
            return np.ones(len(self.policy), bool)
        chain = under_policy(self.mdp, self.policy)._part
        arrives = chain.padded(self.goals.copy(), False)
        arrives[chain.endings.row[self.goals[chain.endings.state]]] = True
        return nearness(chain.rows, np.ones(len(arrives), bool), arrives)[: chain.n_states] > -np.inf

    @property
    def is_walled_off(self) -> bool:
        """Whether no policy at all leads from the rollout's start to a goal."""
        if self.mdp is None:
            return False
        rows, endings = self.mdp._part.rows, self.mdp._part.endings
        reached = reachable(rows, np.arange(rows.n_states) == self.episode.states[0])
        last_states = endings.state[reached[rows.owners(endings.row)]]
        return not (self.goals[last_states].any() or (self.goals & reached[: len(self.goals)]).any())

    @property
    def path(self) -> Array | None:
        """The waypoints of the route; or of the rollout, where the policy gets to the goal only by slipping."""
        if not isinstance(self.env, GridWorldEnv):
            return None
        if self.route is not None and self.goals[self.route[-2:]].any():
            return self.env.waypoints(self.route).round(9)
        return self.env.waypoints(self.episode).round(9) if self.reached_goal else None

    @property
    def length(self) -> tuple[float, str] | None:
        """How far the rollout went, and the unit. A teleport covers no ground."""
        if not isinstance(self.env, GridWorldEnv):
            return None
        world = self.env.world
        steps = np.diff(world.space.positions(np.array(self.episode.states)), axis=0)
        cells = np.hypot(*steps[~world.are_jumps(steps)].T).sum()
        return float(cells * world.cell_length), "m" if world.frame.placement else "cells"


def is_small_grid(env: Any) -> bool:
    return isinstance(env, GridWorldEnv) and max(env.shape) <= SMALL_SIDE
