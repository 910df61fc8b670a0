"""What one `gridworld solve` has worked out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import planners
from planners import MDP, Episode
from planners.kernels.search import reachable

from ..arrays import Array
from ..checks import SMALL_SIDE
from ..env import GridWorldEnv
from ..routes import arrivals, can_reach_a_goal


class Answer(NamedTuple):
    method: str
    solution: Any  # a Solution, or the gathered result of a distributed solve
    seconds: float


class Prospects(NamedTuple):
    """What the policy does on average, with no limit on its steps. None stands for what float64 cannot count."""

    success_probability: float | None
    expected_steps: float | None
    expected_bumps: float | None = None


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
    """The states from the rollout's start to a goal, if that policy has such a path."""
    episode: Episode
    """It has no steps if no goal is within reach."""
    smooth: bool = False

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
            endings = self.mdp.dynamics.endings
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
        if not isinstance(self.env, GridWorldEnv):
            return Prospects(_as_chance(ends.endings[self.goals].sum()), ends.expected_steps)
        assert ends.visits is not None
        arrives = np.maximum(ends.endings, ends.ended_from)[self.goals].sum()  # an exit is left, and a goal entered
        chances = self.env.bump_chances(self.policy)
        bumps = ends.visits[chances > 0] @ chances[chances > 0]
        return Prospects(_as_chance(arrives), ends.expected_steps, float(bumps))

    @cached_property
    def has_route(self) -> Array:
        """(S,): whether the policy can come to a goal from each state."""
        if self.mdp is None:
            return arrivals(self.env.world, self.policy)
        return planners.can_reach(self.mdp, self.goals, self.policy)

    @property
    def is_walled_off(self) -> bool:
        """Whether no policy at all leads from the rollout's start to a goal."""
        if self.mdp is None:
            return not can_reach_a_goal(self.env.world, self.episode.states[0])
        rows, endings = self.mdp.dynamics.rows, self.mdp.dynamics.endings
        reached = reachable(rows, np.arange(rows.n_states) == self.episode.states[0])
        last_states = endings.state[reached[rows.owners(endings.row)]]
        return not (self.goals[last_states].any() or (self.goals & reached[: len(self.goals)]).any())

    @cached_property
    def path(self) -> Array | None:
        """The waypoints of the route."""
        return None if self.route is None else self.env.waypoints(self.route, self.smooth).round(9)

    @property
    def unit(self) -> str | None:
        if not isinstance(self.env, GridWorldEnv):
            return None
        return "m" if self.env.world.frame.placement else "cells"

    @property
    def length(self) -> float | None:
        """How far the rollout went."""
        return self._walked(self.episode.states) if isinstance(self.env, GridWorldEnv) else None

    @property
    def route_length(self) -> float | None:
        """How far it is along `path`."""
        if self.route is None or self.path is None:
            return None
        if not self.smooth:
            return self._walked(self.route)
        return self._walked(self.route) + _length_of(self.path) - _length_of(self.env.waypoints(self.route))

    def _walked(self, states: list[int]) -> float:
        """A teleport covers no ground."""
        world = self.env.world
        steps = np.diff(world.space.positions(np.array(states)), axis=0)
        return float(np.hypot(*steps[~world.are_jumps(steps)].T).sum() * world.cell_length)


def _as_chance(total: float) -> float:
    return min(round(float(total), 12), 1.0)


def _length_of(waypoints: Array) -> float:
    return float(np.hypot(*np.diff(waypoints, axis=0).T).sum())


def is_small_grid(env: Any) -> bool:
    return isinstance(env, GridWorldEnv) and max(env.shape) <= SMALL_SIDE
