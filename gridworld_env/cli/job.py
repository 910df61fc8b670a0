"""What one `gridworld solve` has worked out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from planners import Episode
from planners.model.envs import own_start

from ..env import GridWorldEnv

SMALL_SIDE = 20


class Answer(NamedTuple):
    method: str
    solution: Any  # a Solution, or the gathered result of a distributed solve
    seconds: float


@dataclass(frozen=True)
class Job:
    name: str
    env: Any
    """The layer that has the model."""
    answers: list[Answer]
    episode: Episode
    """Of the first answer's policy."""

    @property
    def solution(self) -> Any:
        return self.answers[0].solution

    @property
    def start_value(self) -> float:
        """The mean over the env's starts, or the value of the rollout's where the env does not list them."""
        chances = own_start(self.env, len(self.solution.values))
        if chances is None:
            return float(self.solution.values[self.episode.states[0]])
        starts = np.flatnonzero(chances)
        return float(chances[starts] @ self.solution.values[starts])


def is_small_grid(env: Any) -> bool:
    return isinstance(env, GridWorldEnv) and max(env.shape) <= SMALL_SIDE
