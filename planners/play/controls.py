"""Translates between a policy's labels for actions and the actions that an env takes."""

from numbers import Integral
from typing import Any

import gymnasium as gym

from ..model.labels import Labels, Names
from ..model.read.envs import with_action_names
from ..model.read.wrappers import model_owner
from .environment import ModelEnv


class Controls:
    """The `state` that its methods take serves only for their messages."""

    actions: Names  # the labels that a policy may give

    def __init__(self, env: Any, own: Labels | None) -> None:
        """`own` are the labels of the result that is played, if they are more than numbers."""
        owner = model_owner(env)
        self._space = env.action_space
        self._plays_a_model = isinstance(owner, ModelEnv)
        self.actions = owner.mdp.labels.actions if self._plays_a_model else _labels_for(self._space, owner, own)

    def env_action(self, label: Any, state: Any) -> Any:
        """What the env takes for this action. Labels that are no numbers go by their order."""
        space = self._space
        if self._plays_a_model:
            return self.actions.number(label)
        if not isinstance(space, gym.spaces.Discrete):
            return label
        if not isinstance(label, Integral) and len(self.actions) == space.n:
            self.actions.check_ordered()
            return int(space.start) + self.actions.number(label)
        if not _is_in(space, label):
            raise ValueError(
                f"the policy's action in state {state!r} is {label!r}, but the env's start at {space.start} "
                f"and stop at {space.start + space.n - 1}"
            )
        return label

    def label(self, env_action: Any, state: Any) -> Any:
        """The other way round, for what an agent gives. A network's 0-d array or tensor stands for its number."""
        number = env_action.item() if getattr(env_action, "ndim", None) == 0 else env_action
        if not _is_in(self._space, number):
            raise ValueError(
                f"the agent must give one action of {self._space}, but in state {state!r} gave {env_action!r:.80}"
            )
        return self.actions.labels[int(number)] if self._plays_a_model else number


def _is_in(space: Any, action: Any) -> bool:
    return isinstance(action, Integral) and space.start <= action < space.start + space.n


def _labels_for(space: Any, owner: Any, own: Labels | None) -> Names:
    """The result's own labels, unless the env has names for its actions and knows all of those."""
    if not isinstance(space, gym.spaces.Discrete):
        if own is None:
            raise ValueError(f"rollout needs a single Gymnasium env with discrete actions, not {space}")
        return own.actions
    stop = int(space.start + space.n)
    numbers = range(stop) if space.start >= 0 else tuple(range(space.start, stop))
    of_the_env = with_action_names(Names("action", numbers), owner)
    if own is None:
        return of_the_env
    if of_the_env.aliases and all(of_the_env.find(label) is not None for label in own.actions.labels):
        return of_the_env
    return own.actions
