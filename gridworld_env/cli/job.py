"""What one `gridworld solve` has worked out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import planners
from planners import MDP, Episode

from ..base.arrays import Array
from ..env import GridWorldEnv
from ..routes.route import arrivals, can_reach_a_goal
from .planning import Answer


class Prospects(NamedTuple):
    """What the policy does on average, with no limit on its steps. None stands for what float64 cannot count."""

    success_probability: float | None
    expected_steps: float | None
    expected_bumps: float | None = None


@dataclass(frozen=True)
class Job:
    name: str
    env: Any
    """The `model_owner`."""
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

    @property
    def is_grid(self) -> bool:
        return isinstance(self.env, GridWorldEnv)

    @property
    def is_route(self) -> bool:
        """Whether the world's objective is a route."""
        return self.is_grid and self.env.world.is_route

    @property
    def start(self) -> int:
        """The state that the rollout began in."""
        return self.episode.states[0]

    @cached_property
    def start_chances(self) -> Array:
        """The env's start distribution, or the rollout's start where the env does not list one."""
        model = self.env if self.mdp is None else self.mdp
        chances = model.initial_state_distrib
        if chances is None:
            chances = np.zeros(len(self.policy))
            chances[self.start] = 1
        return chances

    @property
    def start_value(self) -> float:
        can_start = self.start_chances > 0
        return float(self.start_chances[can_start] @ self.solution.values[can_start])

    @cached_property
    def goals(self) -> Array:
        """(S,): a grid's goals; in another env, the states that its best-paying endings lead to."""
        if self.is_grid:
            return self.env.world.space.states_on(self.env.world.tileset.goals)
        assert self.mdp is not None  # only grids are solved across ranks
        return _best_endings(self.mdp)

    @property
    def reached_goal(self) -> bool:
        """Whether the rollout did."""
        if not self.episode.terminated:
            return False
        last = self.episode.states[-1]
        if self.is_grid and last == self.env.world.space.exit:  # the state before tells which exit it was
            last = self.episode.states[-2]
        return bool(self.goals[last])

    @cached_property
    def prospects(self) -> Prospects:
        if self.mdp is None:
            return Prospects(None, None)
        try:
            ends = planners.outcomes(self.mdp, self.policy, start=self.start_chances)
        except planners.ConvergenceError:
            return Prospects(None, None)
        if not self.is_grid:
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
            return arrivals(self.env.table, self.policy)
        return planners.can_reach(self.mdp, self.goals, self.policy)

    @property
    def is_walled_off(self) -> bool:
        """Whether no policy at all leads from the rollout's start to a goal."""
        if self.mdp is None:
            return not can_reach_a_goal(self.env.table, self.start)
        return not planners.can_reach(self.mdp, self.goals)[self.start]

    @cached_property
    def waypoints(self) -> Array | None:
        """The waypoints of the route, if there is one."""
        if self.route is None:
            return None
        return self.env.waypoints(self.route, self.smooth).round(9)

    @property
    def unit(self) -> str | None:
        if not self.is_grid:
            return None
        return "m" if self.env.world.frame.placement else "cells"

    @property
    def length(self) -> float | None:
        """How far the rollout went."""
        return self._walked(self.episode.states) if self.is_grid else None

    @property
    def route_length(self) -> float | None:
        """How far it is along the `waypoints`."""
        if self.route is None or self.waypoints is None:
            return None
        walked = self._walked(self.route)
        if not self.smooth:
            return walked
        # The length of a teleport is in both sets of waypoints, and cancels out.
        return walked + _length_of(self.waypoints) - _length_of(self.env.waypoints(self.route))

    def _walked(self, states: list[int]) -> float:
        """The length of a path, in which a teleport covers no ground."""
        world = self.env.world
        steps = np.diff(world.space.positions(np.array(states)), axis=0)
        walked = steps[~world.are_jumps(steps)]
        return float(np.hypot(*walked.T).sum() * world.frame.cell_length)


def _best_endings(mdp: MDP) -> Array:
    """(S,): whether one of the best-paying steps that end the episode leads to each state."""
    env: Any = mdp.to_env()
    endings = set()
    for state, by_action in env.P.items():
        entries = [entry for listed in by_action.values() for entry in listed]
        effects = {(successor, reward, terminated) for _, successor, reward, terminated in entries}
        is_already_over = effects == {(state, 0, True)}
        if not is_already_over:
            endings |= {(successor, reward) for successor, reward, terminated in effects if terminated}
    best = max((reward for _, reward in endings), default=None)
    is_best = np.zeros(mdp.n_states, bool)
    is_best[[successor for successor, reward in endings if reward == best]] = True
    return is_best


def _as_chance(total: float) -> float:
    return min(round(float(total), 12), 1.0)


def _length_of(waypoints: Array) -> float:
    return float(np.hypot(*np.diff(waypoints, axis=0).T).sum())
